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

/*
 * A value to be written again at the constructors and at main, since start-up code overwrites it.
 */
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
    uint64_t *bounds; /* of every function, likewise */
    size_t bound_count;
};

struct ob_session {
    const ob_machine *machine;
    ob_session_options options;
    struct target target;

    const ob_image *image;
    ob_image blank;                  /* stands in for it under a command buffer */
    ob_image with_modules;           /* or for a program that loads modules */
    const ob_image *callers_modules; /* those in that which are not the session's to free */
    ob_range buffer;                 /* of commands, if that is what is running */
    struct conventions symbols;
    struct deferred_input *inputs; /* oldest first */

    struct debug debug; /* these two are opened on first need */
    struct listing listing;
    struct findings *findings; /* NULL unless it checks */
    struct tracer *tracer;     /* NULL unless this run or series is traced */
    struct debugger *debugger; /* likewise, unless it is debugged */
    struct profiler *profiler; /* likewise, unless it is profiled */
    uint64_t *breakpoints;     /* the debugger's */
    size_t breakpoint_count;

    /* For the profile. */
    ob_range thread_variable;
    const char *kernel;   /* to which the launcher's stubs lead */
    bool profiles_frames; /* it leaves out all but those of `outboard tile` */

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

ob_status session_describe(ob_session *session, const ob_image *image,
                           const struct conventions *symbols, ob_error *error);
ob_status session_zero(ob_session *session, uint64_t address, uint64_t size, ob_error *error);
ob_status session_copy_segments(ob_session *session, const ob_image *image, ob_error *error);

/* ---- program.c ---- */

ob_status program_announce(ob_session *session, ob_error *error);

/* ---- modules.c ---- */

/* What is to be the session's image, if this one is loaded. */
const ob_image *modules_expect(ob_session *session, const ob_image *image);

/* Adds to that any modules that the program has loaded by now. */
void modules_discover(ob_session *session);
void modules_forget(ob_session *session);

/* ---- inputs.c ---- */

/* At a breakpoint: writes the deferred inputs, if `pc` is one of the places for that. */
ob_status inputs_apply(ob_session *session, uint64_t pc, ob_error *error);
ob_status inputs_write(ob_session *session, ob_error *error);
void inputs_forget(ob_session *session);

/* Tells our runtime on Coral, if that is what the program has, what its host wants of it. */
ob_status host_flags_apply(ob_session *session, ob_error *error);

/* Hands argv to our own start-up code, if that is what the program has. */
ob_status arguments_apply(ob_session *session, ob_error *error);

/* ---- guest.c: the program's memory, for host calls. Each returns false for a bad address. ---- */

bool guest_read(ob_session *session, uint64_t address, void *data, size_t size);
bool guest_write(ob_session *session, uint64_t address, const void *data, size_t size);
bool guest_read_number(ob_session *session, uint64_t address, size_t size, uint64_t *value);
bool guest_write_number(ob_session *session, uint64_t address, size_t size, uint64_t value);

/* At most `length` bytes, up to a NUL. */
bool guest_read_path(ob_session *session, uint64_t address, uint64_t length, struct path *path);

/* Between memory and one of its files, at `position` or, if that is negative, the file's own. */
int64_t guest_send(ob_session *session, uint64_t handle, uint64_t address, uint64_t size,
                   int64_t position);
int64_t guest_receive(ob_session *session, uint64_t handle, uint64_t address, uint64_t size,
                      int64_t position);

/* Its stdin. Waits until there is some, the input ends, or the run is halted. */
size_t guest_input(ob_session *session, void *bytes, size_t size);
void guest_output(ob_session *session, int stream, const void *bytes, size_t size);

/* A UART's two directions, as an ob_wait has them. The second gives -1 if nothing is waiting. */
void guest_transmit_byte(void *session, uint8_t byte);
int guest_receive_byte(void *session);

/*
 * Lays argv out for `address`: argc, the pointers and two NULLs, in words of `word` bytes; the
 * strings.
 */
size_t arguments_size(const struct strings *arguments, size_t word);
bool guest_write_arguments(ob_session *session, uint64_t address, size_t word);

/* ---- semihosting.c, uhi.c, htif.c: each returns false if the core must not simply go on ---- */

bool semihosting_serve(ob_session *session);
bool uhi_serve(ob_session *session);
bool htif_serve(ob_session *session);

static inline size_t htif_word_size(const struct symbol *symbol)
{
    return symbol->size == 4 ? 4 : 8;
}

/* ---- run.c ---- */

/*
 * Lets the core go on, or take one step, and serves its host calls. It returns once the program has
 * exited, or at a stop that is not the session's own business.
 */
ob_status session_wait(ob_session *session, uint64_t cycle_limit, bool step, ob_stop *stop,
                       ob_error *error);

/* Tells the target what to look out for. `until`, unless NULL, gets the cycle when that changes. */
ob_status session_instrument(ob_session *session, uint64_t *until, ob_error *error);

/* Replaces the debugger's breakpoints. The session adds its own. */
ob_status session_set_breakpoints(ob_session *session, const uint64_t *addresses, size_t count,
                                  ob_error *error);

/* ---- debugger.c ---- */

/* In place of session_wait: lets GDB drive the run to its end, and gives the last stop. */
ob_status debugger_attend(ob_session *session, const ob_run_options *options, uint64_t cycle_limit,
                          ob_stop *stop, ob_error *error);

/* At the end of a series. */
void debugger_dismiss(ob_session *session);

/* ---- findings.c: each does nothing unless the session checks ---- */

/* After a load. */
ob_status findings_prepare(ob_session *session, ob_error *error);
void findings_free(ob_session *session);

/* A kernel's buffer, with a margin on either side that nothing should store to. */
struct fence {
    ob_range buffer;
    size_t argument; /* from 1 */
};

enum { BUFFER_MARGIN = 4096 };

void findings_fence(ob_session *session, struct fence fence);
void findings_unfence(ob_session *session);

/* Fills in what the target has to know. */
void findings_plan(const ob_session *session, ob_instruments *instruments);

/* When the session's notes have been freed, before a run or more of one. */
void findings_forget(ob_session *session);

void findings_add(void *context, const ob_finding *finding);

/* For bytes that the program is giving to the host. */
void findings_check_output(ob_session *session, uint64_t address, uint64_t size);

/* Adds them to the session's result, which an exit then no longer is. */
void findings_describe(ob_session *session);

/* ---- trace.c: each but the last does nothing unless the run is traced ---- */

ob_status tracer_open(ob_session *session, const ob_run_options *options, ob_error *error);
ob_status tracer_close(ob_session *session, ob_error *error);

/* In place of closing it, between the runs of a series. */
ob_status tracer_pause(ob_session *session, ob_error *error);

/* Fills in what is to be traced for now, and returns the cycle at which that changes. */
uint64_t tracer_plan(const ob_session *session, ob_instruments *instruments);

void tracer_write(void *context, const ob_step *step);

/* ---- usage.c ---- */

ob_status usage_prepare(ob_session *session, const ob_image *image, ob_error *error);
void usage_plan(const ob_session *session, ob_instruments *instruments);

/* Takes the target's samples, for the statistics and the profile. */
void usage_collect(ob_session *session);

/* Adds to the session's result, if its options ask. */
void usage_describe(ob_session *session);

/* ---- remains.c ---- */

/* On a target without registers, completes a fault's stop from what is in memory. */
void remains_gather(ob_session *session, ob_stop *stop);

/* ---- traps.c ---- */

/* There are none if the target keeps no record. */
const ob_traps *session_traps(const ob_session *session);

/* Fills in the stop's trap from that record. */
void traps_choose(ob_session *session, ob_stop *stop);

/* Adds the exceptions that did not end the run to the session's result. */
void traps_describe_handled(ob_session *session, const ob_stop *stop);

/* ---- outcome.c ---- */

/* Fails if the stop is none that a run can end with. */
ob_status outcome_check(const ob_session *session, const ob_stop *stop,
                        const ob_run_options *options, ob_error *error);

/* Fills in the session's result from how the target stopped. */
void outcome_describe(ob_session *session, const ob_stop *stop, const ob_run_options *options);

const char *trap_name(uint64_t cause);

/* ---- session.c ---- */

/* The memory or device at an address, and how much of a range is memory, through any window. */
const struct region *session_region_at(const ob_session *session, uint64_t address);
uint64_t session_memory_run(const ob_session *session, uint64_t address, uint64_t size);

/* Returns false unless the target has them all. */
bool session_registers(ob_session *session, uint64_t x[32]);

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

ob_counters session_counters(const ob_session *session);

#endif
