/* A session: one program on one target. Load once, then write, run and read as often as needed. */
#ifndef OUTBOARD_SESSION_H
#define OUTBOARD_SESSION_H

#include <outboard/machine.h>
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

    ob_engine engine;
    size_t code_limit; /* bytes of compiled code to keep; 0 for 64 MiB */

    /* A target of your own in place of the simulator. Freeing the session closes it. */
    const ob_target_ops *target_ops;
    void *target;

    /* The only folder whose files the program may reach; NULL for none. */
    const char *directory;

    /* The program's stdout (stream 1) and stderr (2). NULL discards them. */
    void (*output)(void *context, int stream, const void *bytes, size_t size);
    /*
     * Its stdin; NULL is an empty one. Returns how many bytes it gave, 0 at the end, or -1 if none
     * came within `seconds`.
     */
    ptrdiff_t (*input)(void *context, void *bytes, size_t size, double seconds);
    ob_notice_fn *notice;
    void *context;

    /* Names generated code for Linux's perf, by adding to /tmp/perf-PID.map. */
    bool perf_map;

    /* Has each result say where the cycles went. The simulator is slower for it. */
    bool usage;
    /*
     * The function, with all that it calls, that a result's `region` is to be. NULL: the markers.
     */
    const char *region;

    bool unguarded_stack; /* lets the program run past the end of its stack */
    bool check;           /* looks for the bugs that hardware hides, in the interpreter */

    /* Called a few times a second during a run, on the caller's thread. May be NULL. */
    void (*progress)(void *context, const ob_counters *counters, double seconds);

    unsigned threads; /* host threads to run a kernel's harts on; 0 for one */
    /* Told of each command in a buffer: before one that runs a kernel or syncs, after any other. */
    void (*commanded)(void *context, const ob_command *command);

    /* "sim", "gdb:HOST:PORT" or "coral:HOST:PORT". NULL is the machine's usual target. */
    const char *target_name;
    double patience; /* seconds for which a remote target may stall; 0 for a minute */
    void (*moving)(void *context, const ob_transit *transit); /* may be NULL */

    /*
     * A file to write each run's profile to, or each series', however that ends; and the variable
     * whose value tells the program's threads apart. Either may be NULL.
     */
    const char *profile, *thread_symbol;
    /* Unless it is 0, the profile is made by the program's sampler, at this mean period in cycles.
     */
    uint64_t sample_period;
} ob_session_options;

#define OB_SESSION_OPTIONS_INIT  \
    {sizeof(ob_session_options), \
     OB_ENGINE_AUTO,             \
     0,                          \
     NULL,                       \
     NULL,                       \
     NULL,                       \
     NULL,                       \
     NULL,                       \
     NULL,                       \
     NULL,                       \
     false,                      \
     false,                      \
     NULL,                       \
     false,                      \
     false,                      \
     NULL,                       \
     0,                          \
     NULL,                       \
     NULL,                       \
     0,                          \
     NULL,                       \
     NULL,                       \
     NULL,                       \
     0}

typedef struct ob_run_options {
    size_t size; /* of this struct, so that it can grow */

    const char *const *arguments; /* argv[1] onwards, NULL-terminated; NULL for none */
    uint64_t max_cycles;          /* counted from the program's start; 0 for no limit */
    double timeout;               /* seconds on the host, counted from this call; 0 for none */

    /*
     * A file to write a line to for each instruction: in that function, from and to those cycles.
     */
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

#define OB_RUN_OPTIONS_INIT \
    {sizeof(ob_run_options), NULL, 0, 0, NULL, NULL, 0, 0, NULL, NULL, false}

typedef enum ob_outcome {
    OB_OUTCOME_EXIT,
    OB_OUTCOME_FAULT,
    OB_OUTCOME_LIMIT, /* the program has not ended, and can be resumed */
    OB_OUTCOME_CHECK  /* it ended, but a check of its results failed */
} ob_outcome;

typedef enum ob_limit {
    OB_LIMIT_NONE,
    OB_LIMIT_CYCLES,
    OB_LIMIT_TIME,
    OB_LIMIT_ASLEEP,      /* in wfi, which only ob_session_set_irq can end */
    OB_LIMIT_INTERRUPTED, /* by ob_session_interrupt, or by the debugger */
    OB_LIMIT_SPINNING     /* at a jump to itself, which likewise only an interrupt can end */
} ob_limit;

/* A place in the program. Everything but the pc may be unknown: NULL, or 0. */
typedef struct ob_frame {
    uint64_t pc;
    const char *function, *file;
    unsigned line;
    bool inlined;     /* into the next frame */
    bool trapped;     /* a trap came at this pc, and the frames before are its handler's */
    uint64_t repeats; /* how many more times over it is there */
    uint64_t omitted; /* frames left out between it and the next */
} ob_frame;

typedef struct ob_register {
    const char *name;
    uint64_t value;
    const char *meaning; /* what lies at that address, or NULL */
} ob_register;

/*
 * What went wrong, and where. All that it points to is valid until the session's next run or load.
 */
typedef struct ob_fault {
    const char *cause; /* "illegal instruction", "load access fault" and so on */
    uint64_t pc;       /* OB_UNKNOWN after a limit, on a target that cannot tell */
    uint64_t address;  /* the one accessed or jumped to, else the pc */
    unsigned hart;
    const char *function, *file; /* NULL if unknown */
    unsigned line;               /* 0 if unknown */

    /* Each is NULL if there is nothing to say. */
    const char *instruction; /* disassembled */
    const char *detail;      /* as in "the address is 12 bytes past the end of DTCM" */
    const char *advice;

    const ob_frame *backtrace; /* innermost first */
    size_t depth;
    const ob_register *registers; /* those that matter */
    size_t register_count;

    /* Whether the hart was running a kernel, and which instance of which slice. */
    bool in_kernel;
    uint64_t instance, slice;

    /* For a finding: where the value came from, or the transfer was started. Else all zeros. */
    ob_frame origin;

    /*
     * After a fault, the last trap if it was another. After a limit, the one that the program is
     * stuck in. Else NULL.
     */
    const struct ob_fault *trap;
    const char *summary; /* of such a trap, or of a result's first exception */

    const char *report; /* all of this as lines of text, to follow a summary */

    /* After a launch: the hart's work-group, and how many of these the range uses. Else 0. */
    unsigned dimensions;
    uint64_t work_group[3];
} ob_fault;

typedef struct ob_result {
    ob_outcome outcome;
    int64_t exit_code; /* the program's own, after an exit */
    ob_limit limit;
    /*
     * After a fault, or an exit from the handler of one. After a limit it has no cause, and says
     * where the program was.
     */
    ob_fault fault;
    const char *summary;      /* of that, in a sentence; else empty */
    const ob_fault *findings; /* of the checks */
    size_t finding_count;
    ob_counters counters;
    uint64_t command_offset; /* after a command buffer: of the command at which it ended */
    uint64_t stack_size;     /* 0 if it is not known */
    double seconds;          /* on the host */

    /* If the session's options ask for them. With no region named or marked, that one is NULL. */
    const ob_usage *usage, *region;
    const char *region_name; /* NULL for the markers */

    /* Those that the program's own handlers dealt with. The first is an ecall only if all are. */
    uint64_t exceptions;
    const ob_fault *first_exception;
} ob_result;

/* The machine must outlive the session. `options` may be NULL. */
OB_API ob_status ob_session_open(ob_session **session, const ob_machine *machine,
                                 const ob_session_options *options, ob_error *error);
OB_API void ob_session_free(ob_session *session);

/*
 * Puts an image in memory and forgets earlier inputs. The image must live for as long as it is the
 * loaded one. Loading it again restores its variables and keeps what was compiled for it.
 */
OB_API ob_status ob_session_load(ob_session *session, const ob_image *image, ob_error *error);

/* Takes only the names and lines from an image whose code is in memory already, or will be. */
OB_API ob_status ob_session_describe(ob_session *session, const ob_image *image, ob_error *error);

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

/*
 * A pointer to a range of the simulator's memory itself, which is good until the session is freed.
 */
OB_API ob_status ob_session_map(void **memory, ob_session *session, ob_range range,
                                ob_error *error);

OB_API ob_status ob_session_get_register(uint64_t *value, ob_session *session, unsigned number,
                                         ob_error *error);

/*
 * Resets the core and runs the program from its entry point. Memory keeps its contents, as it does
 * on hardware. A fault or a limit is a result, not an error. `options` may be NULL. The result
 * belongs to the session and is valid until its next run or load.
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
OB_API ob_status ob_session_check_output(ob_session *session, const char *name, size_t size,
                                         ob_error *error);

/* The same for a range of memory, which the finding calls `name`. */
OB_API void ob_session_check_range(ob_session *session, const char *name, ob_range range);

/* Has the trace and the profile appear, and tells GDB of an exit. Freeing the session does this
 * too. */
OB_API ob_status ob_session_end_series(ob_session *session, ob_error *error);

/*
 * For a process that exits with the session open, since LLVM's destructors must not run under a
 * compilation. The session still works, in the interpreter.
 */
OB_API void ob_session_stop_compiling(ob_session *session);

/* Ends the current run. Safe from another thread or a signal handler. */
OB_API void ob_session_interrupt(ob_session *session);

/* Drives the core's external interrupt line. */
OB_API ob_status ob_session_set_irq(ob_session *session, bool level, ob_error *error);

/* "dispatch", "fetch" and so on. */
OB_API const char *ob_cause_name(ob_cause cause);

OB_API void ob_usage_add(ob_usage *sum, const ob_usage *more);

/* The status that `outboard run` exits with for this result. */
OB_API int ob_result_exit_status(const ob_result *result);

/* Writes the result as one JSON object. The file appears whole or not at all. */
OB_API ob_status ob_result_save(const ob_result *result, const char *path, ob_error *error);

#endif
