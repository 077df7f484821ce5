/* How a run ended: its outcome, its counts, and an account of whatever went wrong. */
#ifndef OUTBOARD_RESULT_H
#define OUTBOARD_RESULT_H

#include <outboard/counters.h>
#include <stdio.h>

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

/* What went wrong, and where. All that it points to lasts until the session's next run or load. */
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

/* The status that `outboard run` exits with for this result. */
OB_API int ob_result_exit_status(const ob_result *result);

/* Writes the result as one JSON object. The file appears whole or not at all. */
OB_API ob_status ob_result_save(const ob_result *result, const char *path, ob_error *error);

/* Writes the table of `outboard run --stats`, for a result from the simulator. */
OB_API ob_status ob_result_write_stats(const ob_result *result, FILE *out, ob_error *error);

#endif
