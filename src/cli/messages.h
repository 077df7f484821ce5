/* Outboard's own words. Control characters, which a name from a file may have, are taken out. */
#ifndef CLI_MESSAGES_H
#define CLI_MESSAGES_H

#include <outboard/outboard.h>

/* Writes a line to stdout. */
void show(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Writes a line to stderr, after "outboard: " and after any output so far. Returns false. */
bool complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Complains unless the status is OB_OK. */
bool succeeded(ob_status status, const ob_error *error);

/* The same, and says what was typed. `option` is NULL if the value stood alone. */
bool succeeded_for(const char *option, const char *value, ob_status status, const ob_error *error);

/* An ob_notice_fn that complains. */
void print_notice(void *context, const char *text);

/* A line on stderr that lasts until the next one, or until it is cleared. */
void progress_show(const char *format, ...) __attribute__((format(printf, 1, 2)));
void progress_clear(void);

/* Returns the errno of the first write to stdout that was seen to fail, or 0. */
int flush_stdout(void);

struct number_text {
    char text[32];
};

/* "11,204". */
struct number_text grouped(uint64_t value);

#endif
