/*
 * A profile in memory: tables whose rows refer to each other by number, as they do in the file.
 * Row 0 of each is blank, and stands for none. A row that refers to its own table refers backwards.
 */
#ifndef PROFILE_PROFILE_H
#define PROFILE_PROFILE_H

#include "base/table.h"
#include "event/track.h"
#include "profile/recorder.h"

typedef uint32_t string_id;

/* What a file may hold. docs/limits.md lists them. */
enum { MAX_STACK_DEPTH = 256, MAX_INLINE_DEPTH = 64 };
enum { MAX_IMAGES = 1024, MAX_LANES = 1024, MAX_ROWS = 1 << 22 /* in any other table */ };

struct string {
    uint64_t hash;
    char *text;
};

struct about {
    string_id machine, program, outcome;
    uint64_t period, hertz, lost, duration;
};

struct profile_image {
    string_id name;
    uint32_t checksum;     /* the file's CRC-32 */
    string_id path;        /* 0 if the file was not at hand */
    uint32_t architecture; /* e_machine */
    uint32_t xlen, big_endian;
};

struct source {
    string_id path;
    string_id text;    /* 0 if it could not be read */
    uint32_t checksum; /* of the text */
    uint32_t stale;    /* it was newer than the image when the profile was made */
};

/* All the copies of a function, inlined or not, are one. */
struct function {
    string_id name;
    uint32_t image;
    uint32_t source, line; /* of its definition */
    string_id symbol;      /* what the linker calls it */
};

struct frame {
    uint32_t function, source, line;
    uint32_t outer; /* the frame that it is inlined into */
};

struct location {
    uint64_t address; /* in the image as it was linked */
    uint32_t image;
    string_id label; /* of what is not code */
    uint32_t frame;
    uint32_t length, bits; /* of the instruction, if it is known; the bytes are in memory's order */
};

struct stack {
    stack_id caller;
    location_id site;
};

struct thread {
    string_id name;
};

struct count {
    uint32_t hart;
    thread_id thread;
    stack_id stack;
    location_id location;
    uint64_t values[]; /* one for each event */
};

/* ORDER: as the file numbers them. */
enum lane_kind {
    LANE_PHASES,
    LANE_THREADS,
    LANE_KERNELS,
    LANE_PAUSES, /* interrupts and waits */
    LANE_CHANNEL,
    LANE_MODULES,
    LANE_KINDS
};

/* The labels of its spans are threads in LANE_THREADS, and strings in all others. */
struct lane {
    uint32_t kind, number;
    struct track track;
};

typedef struct ob_profile {
    char *path;
    struct about about;
    TABLE(struct string) strings;
    TABLE(string_id) events; /* so event n is row n + 1 */
    TABLE(struct profile_image) images;
    TABLE(struct source) sources;
    TABLE(struct function) functions;
    TABLE(struct frame) frames;
    TABLE(struct location) locations;
    TABLE(struct stack) stacks;
    TABLE(struct thread) threads;
    struct table counts; /* of struct count */
    TABLE(struct lane) lanes;
} ob_profile;

/* It has to be closed even after a failure. */
bool profile_open(ob_profile *profile, size_t event_count);
void profile_close(ob_profile *profile);
bool profile_ran_out_of_memory(const ob_profile *profile);

/* NULL and "" are string 0. */
string_id profile_intern(ob_profile *profile, const char *text);

static inline const char *profile_text(const ob_profile *profile, string_id string)
{
    return string ? profile->strings.at[string].text : "";
}

static inline unsigned profile_event_count(const ob_profile *profile)
{
    return profile->events.count - 1;
}

static inline struct count *profile_count(const ob_profile *profile, uint32_t index)
{
    return table_row(&profile->counts, index);
}

/* ---- file.c ---- */

ob_status profile_write(const ob_profile *profile, const char *path, ob_error *error);

/* Checks every reference, so that nothing else has to. Close it even after a failure. */
ob_status profile_read(ob_profile *profile, const char *path, ob_error *error);

/* ---- open.c ---- */

/* Finishes a recording, and opens it as if it had been saved at `path`. */
ob_status profile_adopt(ob_profile **profile, struct recorder *recorder,
                        const struct ending *ending, const char *path, ob_error *error);

/* ---- symbolise.c ---- */

/* Gives frames to an image's locations, and makes locations of the rest of their functions. */
void profile_symbolise(ob_profile *profile, uint32_t index, const ob_image *image);

/* A frame for code of which only a name is known. */
uint32_t profile_bare_frame(ob_profile *profile, uint32_t image, string_id name);

/* A symbol as its source spells it, with the types of its parameters if it is C++. */
string_id profile_demangle(ob_profile *profile, const char *symbol);

/* ---- sources.c ---- */

/* Adds a source file with its text, unless it is there. A relative one is in `folder`. */
uint32_t profile_add_source(ob_profile *profile, const char *folder, const char *file,
                            const ob_image *image);

/* Whether the file at the source's path now says something else. One that is gone does not. */
bool profile_source_has_changed(const ob_profile *profile, const struct source *source);

#endif
