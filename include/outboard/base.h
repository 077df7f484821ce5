/* Errors, and the other things that every part of the API shares. */
#ifndef OUTBOARD_BASE_H
#define OUTBOARD_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define OB_API extern "C" __attribute__((visibility("default")))
#else
#define OB_API extern __attribute__((visibility("default")))
#endif

#define OB_VERSION "0.1.0"

/* Options start with their size, so that they can grow. This sets that, and zeroes the rest. */
#ifdef __cplusplus
#define OB_INIT(type)                  \
    [] {                               \
        type options{};                \
        options.size = sizeof options; \
        return options;                \
    }()
#else
#define OB_INIT(type) {.size = sizeof(type)}
#endif

/* A count or an address that the target cannot give. */
#define OB_UNKNOWN UINT64_MAX

typedef enum ob_status {
    OB_OK,
    OB_ERROR_ARGUMENT,    /* the request makes no sense as given */
    OB_ERROR_FILE,        /* a file cannot be read or written */
    OB_ERROR_FORMAT,      /* a file's contents are wrong */
    OB_ERROR_NOT_FOUND,   /* no such symbol, machine or tool */
    OB_ERROR_FIT,         /* an address or a size is outside what holds it */
    OB_ERROR_BUILD,       /* the compiler or the linker refused */
    OB_ERROR_UNSUPPORTED, /* this target cannot do that */
    OB_ERROR_SYSTEM       /* the host is out of memory, threads or the like */
} ob_status;

typedef struct ob_error {
    ob_status status;
    char message[1024]; /* the thing, the cause and, where there is one, the way out */
} ob_error;

typedef struct ob_range {
    uint64_t address, size;
} ob_range;

/* Receives something worth telling the user that is not a failure. There is no final newline. */
typedef void ob_notice_fn(void *context, const char *text);

/* Reads a number as Outboard spells them: 4096, 0x4000_0000 or 64K, and likewise M and G. */
OB_API bool ob_number_parse(uint64_t *value, const char *text);

/*
 * Names come from files, and must not drive a terminal. This puts a question mark in place of each
 * byte that is not UTF-8, or is of a control character other than those `allowed`.
 */
OB_API void ob_text_make_printable(char *text, const char *allowed);

/* The one of a NULL-terminated list that a mistyped word was meant to be; NULL if none is close. */
OB_API const char *ob_text_nearest(const char *word, const char *const *candidates);

/* Checks, without touching it, that a file could be written at `path`. */
OB_API ob_status ob_file_check_writable(const char *path, ob_error *error);

#endif
