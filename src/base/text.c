#include "base/text.h"

#include "base/error.h"
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

bool ob_number_parse(uint64_t *value, const char *text)
{
    if (!isdigit((unsigned char)*text))
        return false;
    char joined[64], *end = joined;
    for (const char *at = text; *at; at++) {
        if (end == joined + sizeof joined - 1)
            return false;
        if (*at != '_' || !isxdigit((unsigned char)at[1]))
            *end++ = *at;
    }
    *end = '\0';
    errno = 0;
    uint64_t number = strtoull(joined, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    if (errno)
        return false;

    static const char *const units[] = {"K", "M", "G", "KB", "MB", "GB", "KiB", "MiB", "GiB", NULL};
    unsigned shift = 0;
    if (*end) {
        int unit = word_index(units, end + strspn(end, " "));
        if (unit < 0)
            return false;
        shift = 10 * (1 + (unsigned)unit % 3);
    }
    if (number > UINT64_MAX >> shift)
        return false;
    *value = number << shift;
    return true;
}

locale_t plain_locale_enter(void)
{
    return uselocale(newlocale(LC_ALL_MASK, "C", NULL));
}

void plain_locale_leave(locale_t former)
{
    freelocale(uselocale(former));
}

double real_parse(const char *text, char **end)
{
    locale_t former = plain_locale_enter();
    double number = strtod(text, end);
    plain_locale_leave(former);
    return number;
}

struct short_text grouped(uint64_t value)
{
    char digits[24];
    int count = snprintf(digits, sizeof digits, "%" PRIu64, value);
    struct short_text result = {0};
    char *out = result.text;
    for (int i = 0; i < count; i++) {
        if (i > 0 && (count - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return result;
}

struct short_text shouted(const char *name)
{
    struct short_text result = {0};
    for (size_t i = 0; name[i] && i + 1 < sizeof result.text; i++)
        result.text[i] = (char)toupper((unsigned char)name[i]);
    return result;
}

bool ends_with(const char *text, const char *ending)
{
    size_t length = strlen(text), tail = strlen(ending);
    return length >= tail && strcasecmp(text + length - tail, ending) == 0;
}

char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text;
}

size_t utf8_length(const char *text, size_t room)
{
    static const uint32_t least[] = {[2] = 0xa0, 0x800, 0x10000};
    unsigned char first = (unsigned char)*text;
    if (first < 0x80)
        return first >= ' ' && first != 0x7f;
    size_t length = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
    uint32_t code = first & 0xffU >> length; /* a bit too many, which has to be 0 */
    for (size_t i = 1; i < length; i++) {
        if (i >= room || (text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    bool is_surrogate = code >= 0xd800 && code < 0xe000;
    return first >= 0xc0 && code >= least[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

void ob_text_make_printable(char *text, const char *allowed)
{
    for (char *at = text; *at;) {
        size_t length = utf8_length(at, SIZE_MAX);
        if (!length && !strchr(allowed, *at))
            *at = '?';
        at += length ? length : 1;
    }
}

int word_index(const char *const *words, const char *word)
{
    for (int i = 0; words[i]; i++)
        if (strcasecmp(words[i], word) == 0)
            return i;
    return -1;
}

void error_append_words(ob_error *error, const char *const *words)
{
    for (size_t i = 0; words[i]; i++)
        error_append(error, "%s%s", i ? ", " : "", words[i]);
}

enum { MAX_COMPARED = 127 };

/* Levenshtein distance, blind to letter case. */
static unsigned edit_distance(const char *a, const char *b)
{
    size_t columns = strnlen(b, MAX_COMPARED), rows = strnlen(a, MAX_COMPARED);
    unsigned row[MAX_COMPARED + 1] = {0};
    for (unsigned j = 0; j <= columns; j++)
        row[j] = j;
    for (size_t i = 0; i < rows; i++) {
        unsigned diagonal = row[0]++;
        for (size_t j = 1; j <= columns; j++) {
            bool differs = tolower((unsigned char)a[i]) != tolower((unsigned char)b[j - 1]);
            unsigned replace = diagonal + differs;
            diagonal = row[j];
            row[j] = MIN(replace, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[columns];
}

void nearest_offer(struct nearest *nearest, const char *candidate)
{
    unsigned distance = edit_distance(nearest->word, candidate);
    bool close =
        distance <= (strlen(nearest->word) + 1) / 2 || strcasestr(candidate, nearest->word) != NULL;
    if (close && (!nearest->best || distance < nearest->distance)) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}

const char *ob_text_nearest(const char *word, const char *const *candidates)
{
    struct nearest nearest = {word};
    while (*candidates)
        nearest_offer(&nearest, *candidates++);
    return nearest.best;
}

void *strings_adopt(struct strings *list, void *memory)
{
    char **items = memory ? reallocarray(list->items, list->count + 2, sizeof *items) : NULL;
    if (!items) {
        free(memory);
        list->failed = true;
        return NULL;
    }
    items[list->count++] = memory;
    items[list->count] = NULL;
    list->items = items;
    return memory;
}

void strings_add(struct strings *list, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    strings_adopt(list, vasprintf(&text, format, arguments) >= 0 ? text : NULL);
    va_end(arguments);
}

void strings_add_all(struct strings *list, const char *const *words)
{
    for (; words && *words; words++)
        strings_add(list, "%s", *words);
}

void strings_extend(struct strings *list, const struct strings *more)
{
    strings_add_all(list, (const char *const *)more->items);
    list->failed |= more->failed;
}

void strings_free(struct strings *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct strings){0};
}
