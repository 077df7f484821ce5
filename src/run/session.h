/* One program on one target. Everything in this folder works through the target interface alone. */
#ifndef RUN_SESSION_H
#define RUN_SESSION_H

#include "base/text.h"
#include "image/debug.h"
#include "inspect/listing.h"
#include "run/host/files.h"
#include "target/target.h"
#include "toolchain/fit.h"
#include <stdatomic.h>

/* An input that start-up code overwrites. It is written again at the constructors and at main. */
struct deferred_input {
    uint64_t address;
    size_t size;
    struct deferred_input *next;
    uint8_t data[];
};

enum { NULL_PAGE = 4096 };

/* The symbols through which a program and its host talk. Any may be NULL. */
struct conventions {
    const struct symbol *main, *abort;
    const struct symbol *constructors; /* what runs them, or else the first of them */
    const struct symbol *tohost, *fromhost, *fromhost_ready; /* HTIF */
    const struct symbol *ret, *exit;                         /* Coral's runtime */
    const struct symbol *arguments, *console, *stack_end;    /* our own */
    const struct symbol *host_flags, *trap_record;           /* our own, on Coral */
    const struct symbol *sampler, *ring_full;                /* only if it is sampled */
    const struct symbol *image_changed;                      /* only if its profile is exact */
    ob_range stack, heap;                                    /* of size 0 if they are not known */
    bool starts_at_null;
    uint64_t null_code; /* how much of the null page holds functions */

    /* Under a launcher, which gives each hart an ob_state: its code that leads to a kernel. */
    ob_range stubs;
    ob_range local_memory[2]; /* of its latest launch: the variables, and the arguments */
};

/* How far a run has got. A new one starts from all zeros. */
struct progress {
    bool reached_constructors, reached_main;
    bool asked_for_arguments;
    bool htif_unsure;   /* tohost may hold half of a command */
    bool htif_warned;   /* of a command that makes no sense */
    bool trap_recorded; /* with its registers, by our runtime */
    bool exited;        /* by a host call */
    bool abnormally;
    int64_t exit_code;
    uint64_t aborted; /* a bit for each hart that has called abort */

    ob_usage whole, region;  /* of the samples that have been collected */
    uint64_t profiled_until; /* the cycle */
    bool in_frame;           /* of `outboard tile` */
};

struct usage {
    ob_range *ranges; /* of the function that is the region, if one is */
    size_t range_count;
    uint64_t *bounds; /* of every function, for a region or a profile */
    size_t bound_count;
};

struct ob_session {
    const ob_machine *machine;
    ob_session_options options;
    struct target target;

    const ob_image *image;
    ob_image blank;                  /* is the image under a command buffer that has none */
    ob_image with_modules;           /* is the image of a program that loads modules */
    const ob_image *callers_modules; /* those of `with_modules` that are not ours to free */
    ob_range buffer;                 /* of commands, if that is what is running */
    struct conventions symbols;
    struct deferred_input *inputs; /* oldest first */

    struct debug debug; /* see session_debug */
    struct listing listing;
    struct findings *findings; /* NULL unless it checks */
    struct tracer *tracer;     /* NULL unless this run or series is traced */
    struct debugger *debugger; /* NULL unless it is debugged */
    struct profiler *profiler; /* NULL unless it is profiled */
    uint64_t *breakpoints;     /* the debugger's */
    size_t breakpoint_count;

    /* For the profile. */
    ob_range thread_variable;
    const char *kernel; /* to which the launcher's stubs lead */
    /* The operations of `outboard tile`, up to a NULL. With them, a profile has only frames. */
    const char *const *tile_chain;

    struct strings arguments;
    struct guest_files files;
    struct progress progress;
    ob_trap at_abort[MAX_HARTS]; /* the pc and registers; by the exit, the way back may be lost */
    _Atomic int halt_reason;     /* an ob_limit */
    atomic_bool progress_is_due;
    double started_at;
    ob_error failure; /* of the target, in an access whose caller cannot pass one on */

    ob_result result;
    struct usage usage;
    struct strings notes; /* all that the result points to */
    ob_error summary;
};

/* ---- load.c ---- */

/* Takes only the names of an image, and the caller's conventions. It writes no memory. */
ob_status session_describe(ob_session *session, const ob_image *image,
                           const struct conventions *symbols, ob_error *error);
ob_status session_zero(ob_session *session, uint64_t address, uint64_t size, ob_error *error);
ob_status session_copy_segments(ob_session *session, const ob_image *image, ob_error *error);

/* ---- announce.c ---- */

/* Before a load. It does nothing unless the target asks to be told. */
ob_status session_announce(ob_session *session, ob_error *error);

/* ---- inputs.c ---- */

/* At a breakpoint: writes the deferred inputs, if `pc` is one of the places for that. */
ob_status inputs_apply(ob_session *session, uint64_t pc, ob_error *error);
ob_status inputs_write(ob_session *session, ob_error *error);
void inputs_forget(ob_session *session);

/* Tells our runtime on Coral, if that is what the program has, what its host wants of it. */
ob_status host_flags_apply(ob_session *session, ob_error *error);

/* Hands argv to our own start-up code, if that is what the program has. */
ob_status arguments_apply(ob_session *session, ob_error *error);

/* ---- run.c ---- */

/*
 * Lets the core go on, or take one step, and serves its host calls. It returns once the program has
 * exited, or at a stop that is not the session's own business.
 */
ob_status session_wait(ob_session *session, uint64_t cycle_limit, bool step, ob_stop *stop,
                       ob_error *error);

/* Executes a command buffer that runs no kernel, and so has no place in a trace or a profile. */
ob_status session_configure(const ob_result **result, ob_session *session, ob_range buffer,
                            ob_error *error);

/* Tells the target what to look out for. `until`, unless NULL, gets the cycle when that changes. */
ob_status session_instrument(ob_session *session, uint64_t *until, ob_error *error);

/* Replaces the debugger's breakpoints. The session adds its own. */
ob_status session_set_breakpoints(ob_session *session, const uint64_t *addresses, size_t count,
                                  ob_error *error);

/* ---- trace.c: each but tracer_write does nothing unless the run is traced ---- */

ob_status tracer_open(ob_session *session, const ob_run_options *options, ob_error *error);
ob_status tracer_close(ob_session *session, ob_error *error);

/* In place of closing it, between the runs of a series. */
ob_status tracer_pause(ob_session *session, ob_error *error);

/* Fills in what is to be traced for now, and returns the cycle at which that changes. */
uint64_t tracer_plan(const ob_session *session, ob_instruments *instruments);

void tracer_write(void *context, const ob_step *step);

/* ---- session.c ---- */

/* Tells the user of something that does not end the run, if the session's options say how. */
void session_notice(const ob_session *session, const char *format, ...) PRINTF_LIKE(2);

/* The memory or device at an address, and how much of a range is memory, through any window. */
const struct region *session_region_at(const ob_session *session, uint64_t address);
uint64_t session_memory_run(const ob_session *session, uint64_t address, uint64_t size);

/* Returns false unless the target has them all. */
bool session_registers(ob_session *session, uint64_t x[32]);

/* Each is OB_UNKNOWN if the target cannot count it. */
ob_counters session_counters(const ob_session *session);

/* Empty if the target keeps no record of traps. */
const ob_traps *session_traps(const ob_session *session);

/* The image's debug information and its disassembler, each opened on first need. */
struct debug *session_debug(ob_session *session);
const struct listing *session_listing(ob_session *session);

/* Drops all that depends on the loaded image. */
void session_unload(ob_session *session);

static inline bool session_is_in_stubs(const ob_session *session, uint64_t pc)
{
    return range_holds(session->symbols.stubs.address, session->symbols.stubs.size, pc, 1);
}

static inline size_t session_word_size(const ob_session *session)
{
    return session->machine->isa.xlen / 8;
}

/* Whether the core runs on while the host works. Only a host call then holds it in one place. */
static inline bool session_is_polled(const ob_session *session)
{
    return session->target.ops.set_doorbell && !session->target.ops.set_breakpoints;
}

/* With no breakpoint to say that the sampler's ring is full, the host has to keep looking. */
static inline bool session_polls_ring(const ob_session *session)
{
    return session->symbols.sampler && session_is_polled(session);
}

/* Whether it is behind a server, where bytes are slow to move and breakpoints are few. */
static inline bool session_is_remote(const ob_session *session)
{
    return session->target.ops.expect;
}

static inline void session_exit(ob_session *session, int64_t code)
{
    session->progress.exited = true;
    session->progress.exit_code = code;
}

#endif
