/*
 * The driver. It uses the public API and nothing else. Unlike the library it has global state and
 * prints, because its interface has no place for a context or a message.
 */
#ifndef REFSIDRV_DRIVER_H
#define REFSIDRV_DRIVER_H

#include <outboard/outboard.h>
#include <refsidrv/refsidrv.h>
#include <stdio.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* NULL-terminated, and one allocation with its strings. */
typedef const char **word_list;

/* What the environment asks for. */
struct settings {
    const char *machine;
    word_list changes, elves;
    ob_session_options session;
    ob_run_options run;
    bool stats, queue, debug;
    const char *spike_log;
};

enum { MAX_MAP_ENTRIES = 16, MAX_IMAGES = 64 };

struct RefSiDevice {
    struct settings settings;
    ob_machine *machine;
    ob_session *session; /* NULL while it is closed */
    ob_allocator *allocator;

    refsi_device_info_t info;
    refsi_memory_map_entry map[MAX_MAP_ENTRIES];
    char *isa; /* from malloc */

    ob_image *images[MAX_IMAGES]; /* one for each of the settings' ELF files */
    size_t image_count, described;

    ob_range buffer;
    uint64_t registers[OB_CMP_REGISTER_COUNT]; /* as the commands have left them */
    ob_command launch;                         /* the last that ran a kernel */

    bool started;
    FILE *spike_log;

    uint64_t buffer_count;
    ob_result total;
    ob_usage total_usage;
};

/* ---- settings.c ---- */

bool settings_read(struct settings *settings);
void settings_free(struct settings *settings);

/* ---- device.c ---- */

bool device_open(refsi_device_t device);
void device_close(refsi_device_t device);

/* All that the user sees of closing it: the end of the logs, and the totals. */
void device_sign_off(refsi_device_t device);

/* Carries out `device->buffer`. */
bool device_execute(refsi_device_t device);

/* ---- description.c ---- */

/* Fills in the device's `info` and `map` from its machine, and opens its allocator. */
bool device_describe(refsi_device_t device);

/* ---- log.c: what REFSI_DEBUG and SPIKE_SIM_LOG turn on ---- */

void log_line(refsi_device_t device, const char *format, ...) __attribute__((format(printf, 2, 3)));
void log_command(refsi_device_t device, const ob_command *command);
void log_instruction(void *device, const ob_step *step, const char *text);

/* ---- report.c ---- */

/* Writes a line to stderr, after "outboard: " and after any output so far. Returns false. */
bool complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Complains about `subject` unless the status is OB_OK. */
bool succeeded(const char *subject, ob_status status, const ob_error *error);

/* Tells of whatever has gone wrong in the buffer. Returns true if nothing has. */
bool report_result(refsi_device_t device, const ob_result *result);

/* ---- totals.c ---- */

void totals_add(refsi_device_t device, const ob_result *result);
void totals_print(refsi_device_t device);

#endif
