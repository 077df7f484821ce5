/* Numbers and words, as users type them and as messages show them. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "base/util.h"
#include <locale.h>
#include <outboard/base.h>

/*
 * Between these two, this thread reads and writes numbers with a decimal point, whatever the locale
 * of the program that we are in.
 */
locale_t plain_locale_enter(void);
void plain_locale_leave(locale_t former);

/* As strtod, in that locale. */
double real_parse(const char *text, char **end);

/* Returned by value, so that `grouped(n).text` can be an argument to printf. */
struct short_text {
    char text[32];
};

/* "11,204". */
struct short_text grouped(uint64_t value);

/* A short name in capitals, as messages show a memory's name. */
struct short_text shouted(const char *name);

static inline bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Whether `text` ends with `ending`, in any letter case. */
bool ends_with(const char *text, const char *ending);

/* The bytes of the UTF-8 character at `text`; 0 if it is a control character, or is malformed. */
size_t utf8_length(const char *text, size_t room);

/* Cuts the blanks off both ends, in place. */
char *trim(char *text);

/* The index of `word`, in any letter case, in a NULL-terminated list; -1 if it is not there. */
int word_index(const char *const *words, const char *word);

/* Adds "a, b, c" to an error's message. */
void error_append_words(ob_error *error, const char *const *words);

/* Finds the candidate that a mistyped word was most likely meant to be. */
struct nearest {
    const char *word;
    const char *best; /* NULL while none is close enough to suggest */
    unsigned distance;
};

void nearest_offer(struct nearest *nearest, const char *candidate);

/* A growing list of owned strings. Running out of memory is remembered, to be checked once. */
struct strings {
    char **items; /* NULL-terminated */
    size_t count;
    bool failed;
};

void strings_add(struct strings *list, const char *format, ...) PRINTF_LIKE(2);
/* `words` is NULL, or ends with a NULL. */
void strings_add_all(struct strings *list, const char *const *words);
/* Takes anything from malloc, or NULL, to be freed with the strings. Returns it, or NULL. */
void *strings_adopt(struct strings *list, void *memory);
void strings_extend(struct strings *list, const struct strings *more);
void strings_free(struct strings *list);

#endif
