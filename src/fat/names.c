/* Long names are UTF-16. Short ones are 8.3, and we take their code page to be mtools's 850. */
#include "fat/fat.h"

#include <wctype.h>

enum { LOWER_BASE = 0x08, LOWER_EXTENSION = 0x10 }; /* in ENTRY_CASE */
enum { STANDS_FOR_E5 = 0x05 };

#define NO_CONVERTER ((iconv_t)(intptr_t)-1)

ob_status alphabet_open(struct alphabet *alphabet, ob_error *error)
{
    *alphabet = (struct alphabet){iconv_open("UTF-8", "UTF-16LE"), iconv_open("UTF-16LE", "UTF-8"),
                                  iconv_open("UTF-16LE", "CP850"),
                                  newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL)};
    if (alphabet->from_long == NO_CONVERTER || alphabet->to_long == NO_CONVERTER ||
        alphabet->from_short == NO_CONVERTER || !alphabet->cases)
        return FAIL(error, OB_ERROR_SYSTEM,
                    "the C library lacks iconv's UTF-16 or CP850, or the locale C.UTF-8");
    return OB_OK;
}

void alphabet_close(struct alphabet *alphabet)
{
    iconv_t converters[] = {alphabet->from_long, alphabet->to_long, alphabet->from_short};
    for (size_t i = 0; i < COUNT_OF(converters); i++)
        if (converters[i] != NO_CONVERTER)
            iconv_close(converters[i]);
    if (alphabet->cases)
        freelocale(alphabet->cases);
}

/* Returns the bytes that it gave: 0 if the text is malformed or too long. */
static size_t convert(iconv_t converter, void *to, size_t room, const void *from, size_t size)
{
    char *in = (char *)from, *out = to;
    return iconv(converter, &in, &size, &out, &room) == (size_t)-1 ? 0 : out - (char *)to;
}

struct units {
    uint16_t at[MAX_PARTS * UNITS_PER_PART];
    size_t count;
};

static struct units units_of(iconv_t converter, const void *text, size_t size)
{
    struct units units;
    units.count = convert(converter, units.at, sizeof units.at, text, size) / 2;
    return units;
}

static struct name text_of(const struct alphabet *alphabet, const struct units *units)
{
    struct name name;
    name.text[convert(alphabet->from_long, name.text, sizeof name.text - 1, units->at,
                      2 * units->count)] = '\0';
    return name;
}

struct name name_folded(const struct alphabet *alphabet, const char *name)
{
    struct units units = units_of(alphabet->to_long, name, strlen(name));
    for (size_t i = 0; i < units.count; i++)
        units.at[i] = towupper_l(units.at[i], alphabet->cases);
    return text_of(alphabet, &units);
}

/* ---- Reading ---- */

static size_t unpadded(const uint8_t *text, size_t size)
{
    while (size && text[size - 1] == ' ')
        size--;
    return size;
}

struct name name_of_entry(const struct alphabet *alphabet, const uint8_t *entry)
{
    uint8_t text[ENTRY_ATTRIBUTES + 1];
    bool is_label = entry[ENTRY_ATTRIBUTES] & IS_LABEL;
    size_t base = unpadded(entry, is_label ? ENTRY_ATTRIBUTES : ENTRY_EXTENSION);
    size_t extension = is_label ? 0 : unpadded(entry + ENTRY_EXTENSION, 3);
    memcpy(text, entry, base);
    text[base] = '.';
    memcpy(text + base + 1, entry + ENTRY_EXTENSION, extension);
    if (text[0] == STANDS_FOR_E5)
        text[0] = DELETED;

    struct units units = units_of(alphabet->from_short, text, base + !!extension + extension);
    for (size_t i = 0; i < units.count; i++)
        if (entry[ENTRY_CASE] & (i < base ? LOWER_BASE : LOWER_EXTENSION))
            units.at[i] = towlower_l(units.at[i], alphabet->cases);
    return text_of(alphabet, &units);
}

struct name name_of_record(const struct alphabet *alphabet, const struct record *record)
{
    size_t parts = record->count - 1;
    struct units units = {.count = 0};
    for (size_t i = 0; i < parts * UNITS_PER_PART; i++, units.count++) {
        const uint8_t *part = record->entries[parts - 1 - i / UNITS_PER_PART];
        if (!(units.at[i] = fat_read16(part + fat_unit_offset(i % UNITS_PER_PART))))
            break;
    }
    struct name name = text_of(alphabet, &units);
    return *name.text ? name : name_of_entry(alphabet, record->entries[parts]);
}

/* ---- Writing ---- */

bool name_is_short_character(char character)
{
    return character > ' ' && character < 0x7f && !strchr("\"*+,./:;<=>?[\\]|", character);
}

static ob_status check_name(const char *name, const struct units *units, ob_error *error)
{
    if (!units->count || units->count > MAX_NAME_LENGTH)
        return FAIL(error, OB_ERROR_UNSUPPORTED,
                    "a name in FAT is 1 to %d characters of valid UTF-8", MAX_NAME_LENGTH);
    for (const char *at = name; *at; at++)
        if ((uint8_t)*at < ' ' || strchr("\"*:<>?\\|", *at))
            return FAIL(error, OB_ERROR_UNSUPPORTED,
                        "a name in FAT has no control character, and none of \" * : < > ? \\ |");
    if (strchr(". ", name[strlen(name) - 1]))
        return FAIL(error, OB_ERROR_UNSUPPORTED,
                    "a name in FAT does not end with a dot or a space");
    return OB_OK;
}

/* Fills one field of a short name. Returns whether nothing was lost but letter case. */
static bool shorten(uint8_t *field, size_t size, const char *from, const char *end)
{
    bool exact = true;
    size_t used = 0;
    memset(field, ' ', size);
    for (; from < end && used < size; from++) {
        exact &= name_is_short_character(*from);
        if (name_is_short_character(*from))
            field[used++] = *from >= 'a' && *from <= 'z' ? *from - 'a' + 'A' : *from;
        else if (*from != ' ' && *from != '.' && (*from & 0xc0) != 0x80)
            field[used++] = '_';
    }
    return exact && from == end;
}

void record_tie(struct record *record)
{
    for (unsigned i = 0; i < record->count - 1; i++)
        record->entries[i][ENTRY_CHECKSUM] = fat_checksum(record->entries[record->count - 1]);
}

ob_status record_create(struct record *record, bool *exact, const struct alphabet *alphabet,
                        const char *name, ob_error *error)
{
    struct units units = units_of(alphabet->to_long, name, strlen(name));
    TRY(check_name(name, &units, error));

    uint8_t entry[ENTRY_SIZE] = {0};
    const char *end = name + strlen(name), *dot = strrchr(name + strspn(name, ". "), '.');
    *exact = shorten(entry, ENTRY_EXTENSION, name, dot ? dot : end);
    *exact &= shorten(entry + ENTRY_EXTENSION, 3, dot ? dot + 1 : end, end);

    /* A short name alone will do if it reads back the same, with either field in lower case. */
    unsigned parts = divide_up(units.count, UNITS_PER_PART);
    for (unsigned flags = 0; *exact && parts && flags <= (LOWER_BASE | LOWER_EXTENSION);
         flags += LOWER_BASE) {
        entry[ENTRY_CASE] = flags;
        if (strcmp(name_of_entry(alphabet, entry).text, name) == 0)
            parts = 0;
        else
            entry[ENTRY_CASE] = 0;
    }

    *record = (struct record){.count = parts + 1};
    memcpy(record->entries[parts], entry, ENTRY_SIZE);
    for (size_t i = 0; i < (size_t)parts * UNITS_PER_PART; i++) {
        unsigned number = i / UNITS_PER_PART + 1;
        uint8_t *part = record->entries[parts - number];
        part[0] = number | (number == parts ? LAST_PART : 0);
        part[ENTRY_ATTRIBUTES] = IS_PART;
        store_le(part + fat_unit_offset(i % UNITS_PER_PART), 2,
                 i < units.count    ? units.at[i]
                 : i == units.count ? 0
                                    : 0xffff);
    }
    record_tie(record);
    return OB_OK;
}

void record_number(struct record *record, unsigned number)
{
    uint8_t *entry = record->entries[record->count - 1];
    char ending[16];
    size_t length = snprintf(ending, sizeof ending, "~%u", number);
    size_t base = unpadded(entry, ENTRY_EXTENSION);
    memcpy(entry + MIN(base, ENTRY_EXTENSION - length), ending, length);
    record_tie(record);
}
