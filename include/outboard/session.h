/* A session: one program on one target. Load once, then write, run and read as often as needed. */
#ifndef OUTBOARD_SESSION_H
#define OUTBOARD_SESSION_H

#include <outboard/machine.h>
#include <outboard/result.h>
#include <outboard/target.h>

typedef struct ob_session ob_session;

/* The choice changes how fast a program runs, and nothing that the program can observe. */
typedef enum ob_engine {
    OB_ENGINE_AUTO,   /* interpret, and compile what gets hot in the background */
    OB_ENGINE_INTERP, /* never compile */
    OB_ENGINE_JIT     /* compile at first use and wait for it: for tests */
} ob_engine;

/* How far a long read or write of a remote target's memory has got. */
typedef struct ob_transit {
    ob_range range;
    uint64_t done; /* bytes; 0 in the first report, and all of them in the last */
    bool writes;
} ob_transit;

typedef struct ob_session_options {
    size_t size; /* of this struct, so that it can grow */

    /* ---- Where the program runs ---- */

    /* "sim", "qemu", "gdb:HOST:PORT" or "coral:HOST:PORT". NULL is the machine's usual target. */
    const char *target_name;
    double patience; /* seconds for which a remote target may stall; 0 for a minute */

    /* A target of your own, in place of those. Freeing the session closes it. */
    const ob_target_ops *target_ops;
    void *target;

    ob_engine engine;
    size_t code_limit; /* bytes of compiled code to keep; 0 for 64 MiB */
    unsigned threads;  /* host threads to run a kernel's harts on; 0 for one */
    bool perf_map;     /* names generated code for Linux's perf, by adding to /tmp/perf-PID.map */

    const char *folder; /* the only one whose files the program may reach; NULL for none */

    /* ---- What is watched ---- */

    bool unguarded_stack; /* lets the program run past the end of its stack */
    bool check;           /* looks for the bugs that hardware hides, in the interpreter */

    bool usage;         /* has each result say where the cycles went, which slows the simulator */
    const char *region; /* the function that a result's `region` is of; NULL for the markers */

    const char *profile;       /* a file for each run's profile, or each series'; NULL for none */
    const char *thread_symbol; /* the variable whose value tells threads apart in it; may be NULL */
    uint64_t sample_period;    /* the mean cycles between the program's samples; 0 counts exactly */

    /* ---- Callbacks. Each may be NULL ---- */

    /* The program's stdout (stream 1) and stderr (2). */
    void (*output)(void *context, int stream, const void *bytes, size_t size);
    /* Its stdin. Returns how many bytes it gave, 0 at the end, or -1 if none came in time. */
    ptrdiff_t (*input)(void *context, void *bytes, size_t size, double seconds);
    ob_notice_fn *notice;
    /* Called a few times a second during a run, on the caller's thread. */
    void (*progress)(void *context, const ob_counters *counters, double seconds);
    void (*moving)(void *context, const ob_transit *transit);
    /* Told of each command in a buffer: before one that runs a kernel or syncs, after any other. */
    void (*commanded)(void *context, const ob_command *command);
    void *context;
} ob_session_options;

#define OB_SESSION_OPTIONS_INIT OB_INIT(ob_session_options)

typedef struct ob_run_options {
    size_t size; /* of this struct, so that it can grow */

    const char *const *arguments; /* argv[1] onwards, NULL-terminated; NULL for none */
    uint64_t max_cycles;          /* counted from the program's start; 0 for no limit */
    double timeout;               /* seconds on the host, counted from this call; 0 for none */

    /* A file that gets a line for each instruction in that function, between those cycles. */
    const char *trace, *trace_function;
    uint64_t trace_from, trace_to; /* 0 for no limit */

    /* "PORT" or "HOST:PORT", on which to wait for GDB before the first instruction. */
    const char *gdb;

    /* Told of each instruction that a trace has or would have, with its disassembly. */
    void (*traced)(void *context, const ob_step *step, const char *text);

    /*
     * Leaves the trace and the profile open and GDB connected for the next run, until
     * ob_session_end_series. The trace's name and a profile's images have to last as long. GDB is
     * waited for only once in a series.
     */
    bool in_series;
} ob_run_options;

#define OB_RUN_OPTIONS_INIT OB_INIT(ob_run_options)

/* The machine must outlive the session. `options` may be NULL. */
OB_API ob_status ob_session_open(ob_session **session, const ob_machine *machine,
                                 const ob_session_options *options, ob_error *error);
OB_API void ob_session_free(ob_session *session);

/* Whether its target is Outboard's own simulator, which leaves nothing outside the process. */
OB_API bool ob_session_is_simulated(const ob_session *session);

/*
 * Puts an image in memory and forgets earlier inputs. The image must live for as long as it is the
 * loaded one. Loading it again restores its variables and keeps what was compiled for it.
 */
OB_API ob_status ob_session_load(ob_session *session, const ob_image *image, ob_error *error);

/* Takes only the names and lines from an image whose code is in memory already, or will be. */
OB_API ob_status ob_session_load_symbols(ob_session *session, const ob_image *image,
                                         ob_error *error);

/* Whether memory has the image's code, as the selected hart or the host sees it. */
OB_API bool ob_session_holds(ob_session *session, const ob_image *image);

/*
 * Writes or reads the first `size` bytes of a symbol. A value that start-up code would overwrite
 * is remembered, and written again each time that a run reaches its constructors and main.
 */
OB_API ob_status ob_session_write_symbol(ob_session *session, const char *name, const void *data,
                                         size_t size, ob_error *error);
OB_API ob_status ob_session_read_symbol(ob_session *session, const char *name, void *data,
                                        size_t size, ob_error *error);

/* Plain accesses to the machine's bus, as its host would make them. */
OB_API ob_status ob_session_write(ob_session *session, uint64_t address, const void *data,
                                  size_t size, ob_error *error);
OB_API ob_status ob_session_read(ob_session *session, uint64_t address, void *data, size_t size,
                                 ob_error *error);

/* Has those go through a hart's windows and private registers; or no hart's, with OB_NO_HART. */
OB_API ob_status ob_session_select_hart(ob_session *session, unsigned hart, ob_error *error);

/* A pointer to a range of the simulator's own memory, which lasts as long as the session. */
OB_API ob_status ob_session_map(void **memory, ob_session *session, ob_range range,
                                ob_error *error);

OB_API ob_status ob_session_get_register(uint64_t *value, ob_session *session, unsigned number,
                                         ob_error *error);

/*
 * Resets the core and runs the program from its entry point. Memory keeps its contents, as it does
 * on hardware. A fault or a limit is a result, not an error. `options` may be NULL. The result
 * belongs to the session and is valid until its next run or load. After an error it is NULL, unless
 * all that failed was the writing of the trace or the profile.
 */
OB_API ob_status ob_session_run(const ob_result **result, ob_session *session,
                                const ob_run_options *options, ob_error *error);

/*
 * Has the machine's command processor carry out a buffer that is in its memory. Nothing is reset,
 * and the counts are this buffer's own. A command that fails is a fault, and a kernel's exit with a
 * status is an exit; either abandons the rest of the buffer, and leaves the device fit for the
 * next.
 */
OB_API ob_status ob_session_execute(const ob_result **result, ob_session *session, ob_range buffer,
                                    const ob_run_options *options, ob_error *error);

/* Goes on after a limit, or after the core was started through its control registers. */
OB_API ob_status ob_session_resume(const ob_result **result, ob_session *session,
                                   const ob_run_options *options, ob_error *error);

/*
 * With `check` on, adds a finding to the last result if any of the symbol's first `size` bytes is
 * undefined. It is for the variables that the caller takes as the program's output.
 */
OB_API ob_status ob_session_check_symbol(ob_session *session, const char *name, size_t size,
                                         ob_error *error);

/* The same for a range of memory, which the finding calls `name`. */
OB_API void ob_session_check_range(ob_session *session, const char *name, ob_range range);

/* Has the trace and the profile appear, and tells GDB of an exit. So does freeing the session. */
OB_API ob_status ob_session_end_series(ob_session *session, ob_error *error);

/*
 * For a process that exits with the session open, since LLVM's destructors must not run under a
 * compilation. The session still works, in the interpreter.
 */
OB_API void ob_session_stop_compiling(ob_session *session);

/* Ends the current run, or else the next. Safe from another thread or a signal handler. */
OB_API void ob_session_interrupt(ob_session *session);

/* Drives the core's external interrupt line. */
OB_API ob_status ob_session_set_irq(ob_session *session, bool level, ob_error *error);

#endif
