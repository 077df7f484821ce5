/*
 * A profile under construction. The simulator and the sampler's collector both fill one:
 *
 *     recorder_open(&recorder, &(struct recording){...}, error);
 *     recorder_load(recorder, &(struct placement){image}, 0);
 *     stack = recorder_call(recorder, STACK_EMPTY, recorder_locate(recorder, site));
 *     recorder_count(recorder, hart, thread, stack, recorder_locate(recorder, pc), values);
 *     recorder_event(recorder, &(struct event){EVENT_TRANSFER, channel, start, end});
 *     recorder_save(recorder, &(struct ending){cycles, "exit"}, path, error);
 *     recorder_free(recorder);
 *
 * An address means whatever is loaded there when the recorder is given it. So hand over a module's
 * counts before unloading it, or keep the locations, which stay good for ever.
 *
 * Memory is bounded whatever comes in: past a limit, counts go to a stack, thread or location whose
 * name says so, and totals stay exact. Running out of memory is remembered until recorder_save.
 * A recorder is for one thread at a time.
 */
#ifndef PROFILE_RECORDER_H
#define PROFILE_RECORDER_H

#include "event/event.h"
#include <outboard/image.h>

struct recorder;

enum { MAX_EVENTS = 16 };

struct recording {
    const char *machine, *program; /* as reports name them */

    /*
     * What is counted, ending with NULL. Reports show the first unless asked for another. Any name
     * will do, but these are understood:
     *   cycles, instructions
     *   samples       of a sampled profile, in which it comes first
     *   stall-CAUSE   cycles, by cause; with `idle` and `dma-wait` they are part of `cycles`
     *   calls         counted at the callee's first instruction; gprof shows them
     */
    const char *const *events;

    uint64_t period; /* the mean cycles between samples; 0 for an exact profile */
    uint64_t hertz;  /* cycles in a second; 0 if that is not known */
};

ob_status recorder_open(struct recorder **recorder, const struct recording *recording,
                        ob_error *error);
void recorder_free(struct recorder *recorder);

/* ---- Images ---- */

struct placement {
    const ob_image *image; /* has to last until recorder_save. NULL if the file is not at hand */
    const char *name;      /* NULL for the last part of the image's own */

    /* For code that does not run where it was linked. Leave `text` empty for code that does. */
    ob_range text;   /* where it is */
    uint64_t linked; /* the address that the image has for the first byte of that */
    uint64_t data;   /* where this instance's data is, which tells instances apart */
    uint64_t thunks; /* how many bytes of that are code, at its start */
};

/*
 * Where images overlap, the later hides the earlier. All loads of one file under one name count as
 * one image. One that has a `text` shows on the timeline until it is unloaded.
 */
void recorder_load(struct recorder *recorder, const struct placement *placement, uint64_t time);

/* Ends the latest load with this text address and data. For a whole program, both are 0. */
void recorder_unload(struct recorder *recorder, uint64_t text, uint64_t data, uint64_t time);

/* Ends every load that has a `text`, when there is no telling which of them are still there. */
void recorder_unload_modules(struct recorder *recorder, uint64_t time);

/* ---- Locations, stacks and threads. Each is a small number, and asking twice gives the same. */

typedef uint32_t location_id, stack_id, thread_id;

enum { STACK_EMPTY = 0 };

/* The instruction at `address`. One that is in no image is "[unknown]". */
location_id recorder_locate(struct recorder *recorder, uint64_t address);

/*
 * What is not code, but shows as a function. Count idle time at LABEL_IDLE, with the instruction
 * that waits pushed on its stack. Start a handler's stack with LABEL_INTERRUPT.
 */
location_id recorder_label(struct recorder *recorder, const char *name);
#define LABEL_IDLE "[idle]"
#define LABEL_INTERRUPT "[interrupt]"

/* The stack inside a call that was made at `site`. One that is as deep as can be stays as it is. */
stack_id recorder_call(struct recorder *recorder, stack_id caller, location_id site);

/*
 * For a stack whose last call went to `callee`, and that goes on at `next`. If that is in another
 * function, the calls between have been left out, and the callee's entry stands for them. A
 * `callee` of 0 is none.
 */
stack_id recorder_bridge(struct recorder *recorder, stack_id stack, location_id callee,
                         location_id next);

/* `handle` is whatever tells threads apart, such as the address of a task's block; 0 for none. */
thread_id recorder_thread(struct recorder *recorder, uint64_t handle);
bool recorder_knows_thread(const struct recorder *recorder, uint64_t handle);

/*
 * At any time. Without a name, a thread is called after the variable that it points to, or by its
 * number. A second, different name means that the handle now belongs to a new thread.
 */
void recorder_name_thread(struct recorder *recorder, uint64_t handle, const char *name);

/* ---- Counts ---- */

/* Adds one value for each of the recording's events. */
void recorder_count(struct recorder *recorder, unsigned hart, thread_id thread, stack_id stack,
                    location_id location, const uint64_t *values);

/*
 * Adds 1 to the first event. `link` is the link register as it was, Thumb bit and all, or 0. It is
 * dropped where it cannot be the caller: outside all code, or in the function that holds `pc`.
 */
void recorder_sample(struct recorder *recorder, unsigned hart, thread_id thread, uint64_t pc,
                     uint64_t link);

/* Samples for which the ring had no room. Reports show them beside the total. */
void recorder_lose(struct recorder *recorder, uint64_t samples);

/* ---- The timeline ---- */

/* An event_fn, whose context is the recorder. */
void recorder_event(void *recorder, const struct event *event);

/* An EVENT_KERNEL whose name is known, and need not be that of the function at its address. */
void recorder_kernel(struct recorder *recorder, const struct event *event, const char *name);

/* ---- The end ---- */

struct ending {
    uint64_t time;       /* threads that still run, and modules still loaded, end here */
    const char *outcome; /* "exit", or else a word for why the run was cut short; may be NULL */
};

/*
 * Adds names, lines, code and sources from the images, and writes the file. Recording may go on
 * afterwards, and a later save holds everything.
 */
ob_status recorder_save(struct recorder *recorder, const struct ending *ending, const char *path,
                        ob_error *error);

/* In place of the last save: hands the profile over. The recorder can then only be freed. */
struct ob_profile;
ob_status recorder_finish(struct ob_profile *profile, struct recorder *recorder,
                          const struct ending *ending, ob_error *error);

#endif
