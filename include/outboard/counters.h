/* What a target counts: in all, by cause, and by instruction and chain of calls. */
#ifndef OUTBOARD_COUNTERS_H
#define OUTBOARD_COUNTERS_H

#include <outboard/base.h>

#define OB_MAX_FALLBACKS 16

/* Of the transfers that harts have started. */
typedef struct ob_dma_counts {
    uint64_t transfers, bytes;
    uint64_t cycles; /* for which they keep their engines busy */
} ob_dma_counts;

typedef struct ob_counters {
    uint64_t instructions, cycles; /* since `start` */

    /* How the simulator ran them. These are OB_UNKNOWN on other targets. */
    uint64_t compiled;    /* as native code */
    uint64_t interpreted; /* by the interpreter */
    uint64_t fallbacks;   /* by the interpreter's routine, called from native code */
    struct {
        const char *name; /* NULL past the last */
        uint64_t count;
    } fallback_reasons[OB_MAX_FALLBACKS];

    /* The JIT's work since the target was opened. */
    uint64_t regions, code_bytes;
    double compile_seconds;

    /* The most of the stack that has been in use, if the target samples. Else OB_UNKNOWN. */
    uint64_t stack_used;

    ob_dma_counts dma; /* all 0 on other targets */
} ob_counters;

/* What the core was doing in a cycle. docs/timing.md says more. */
typedef enum ob_cause {
    OB_CAUSE_DISPATCH, /* something was dispatched */
    OB_CAUSE_FETCH,
    OB_CAUSE_HAZARD,
    OB_CAUSE_MEMORY,
    OB_CAUSE_VECTOR,
    OB_CAUSE_BRANCH,
    OB_CAUSE_IDLE, /* in wfi */
    OB_CAUSE_DMA,  /* stalled by a DMA engine */
    OB_CAUSE_COUNT
} ob_cause;

/* Where the cycles of some part of a run went. */
typedef struct ob_usage {
    uint64_t instructions, cycles;
    uint64_t by_cause[OB_CAUSE_COUNT];  /* these add up to `cycles` */
    uint64_t lanes_used, lanes_offered; /* vl and VLMAX, summed over vector instructions */
    uint64_t external; /* accesses to whatever has a latency; a vector's count as one */
    uint64_t calls;    /* in a profile: how often a call or a trap has led here */
} ob_usage;

#define OB_INTERRUPT (OB_UNKNOWN - 1)

/* A call, a tail call or an exception. An interrupt or a new thread begins a chain of its own. */
typedef struct ob_call {
    uint64_t site; /* of the instruction that made it; OB_INTERRUPT; or OB_UNKNOWN for a thread */
    uint64_t callee;
} ob_call;

/* What one instruction has cost, when reached in one way. */
typedef struct ob_sample {
    unsigned hart;
    uint64_t pc;
    /*
     * Innermost first, if the target keeps them. A function that recurs is there at its outermost
     * call, and of several tail calls in a row only the last is.
     */
    const ob_call *calls;
    size_t depth;
    bool marked; /* between ob_region_begin and ob_region_end */
    ob_usage usage;
    /*
     * What the instruments' thread variable held, or OB_UNKNOWN past 1,023 values. With none, the
     * sp that the thread began with, or 0 for the one that the hart began in.
     */
    uint64_t thread;
    bool beneath; /* in something that the instruments' region has called */
    bool partial; /* there was no room for some of the calls, or for the exact pc */
} ob_sample;

typedef void ob_sample_fn(void *context, const ob_sample *sample);

/* "dispatch", "fetch" and so on. */
OB_API const char *ob_cause_name(ob_cause cause);

OB_API void ob_usage_add(ob_usage *sum, const ob_usage *more);

#endif
