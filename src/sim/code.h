/*
 * The decoded code. Each address is decoded once, into a site, which the interpreter, the timing
 * model and the JIT all read; so they agree on the program even while memory changes under them.
 * A site also collects the profile on which the JIT speculates.
 */
#ifndef SIM_CODE_H
#define SIM_CODE_H

#include "base/arena.h"
#include "machine/machine.h"
#include "sim/isa/vector.h"
#include "sim/memory.h"

struct engine;
struct hart;
struct sim;

/*
 * Native code runs from `pc` and says where it stopped. An odd pc asks for the interpreter. On
 * x86-64 it preserves no registers, so C code calls it only through jit_enter.
 */
struct native_result {
    uint64_t cycles, pc;
};
typedef struct native_result native_fn(struct hart *hart, uint64_t cycles, uint64_t pc);

struct jump_target {
    struct site *site;
    struct jump_target *next;
};

enum { MAX_JUMP_TARGETS = 256 };

/* The vector configurations that an instruction has set, or run under. */
struct config_profile {
    uint16_t vtype;
    uint16_t partial_vl; /* the largest vl below VLMAX */
    bool full, partial;  /* vl has been VLMAX; it has been less */
    bool vtype_varies, partial_varies;
};

#define SLIDE_VARIES UINT32_MAX

struct profile {
    uint32_t went[2]; /* how often it fell through and jumped; or set a partial and a full vl */
    struct jump_target *targets;
    uint16_t target_count;
    span_set spans; /* a bit for each span that it has accessed */
    struct config_profile config;
    uint32_t slide;  /* its amount at a full vl, plus one; 0 if unseen; or SLIDE_VARIES */
    uint8_t vxrms;   /* a bit for each rounding mode that it has used */
    uint8_t awkward; /* how often it has met a float that native code leaves to the interpreter */
};

static inline void profile_note_awkward(struct profile *profile)
{
    profile->awkward += profile->awkward < UINT8_MAX;
}

struct site {
    uint64_t pc;
    struct insn insn;
    bool unfetchable;
    bool breakpoint; /* it has had one, and may still */
    bool traced, grows_stack;

    /* Where control went last, without and with a jump. A hint: check its pc. */
    struct site *successor[2];
    const struct site *listed_by; /* the last to list it as a target */
    struct block *block;          /* the interpreter's, starting here */

    struct vector_config config; /* the last one, for which `layout` holds */
    struct vector_layout layout;
    struct profile profile;

    native_fn *native;               /* code_not_compiled until there is a translation */
    struct translation *translation; /* starting here */
    uint32_t heat, hot_at; /* interpreted visits, and the count at which the JIT is told */
    uint32_t cooled_at;    /* the heat when a translation last covered it */
    bool queued, wanted;   /* in the JIT's queue; and still hot */
    bool optimised;        /* its translation is LLVM's */
    bool refused;          /* by the quick tier */
    uint8_t rebuilds;      /* of its quick one */
    bool called;           /* it is a function's entry */
    bool seam;             /* a region that was too large was cut here */

    struct site *chain; /* in its bucket */
};

struct code {
    struct arena arena; /* sites, and everything that points to one */
    struct site **buckets;
    struct site *newest;
    struct stretch *stretches; /* what the sites were decoded from, newest first */
    uint32_t hot_at;           /* for new sites */

    uint64_t lowest, highest; /* of the pcs that have been decoded */
    bool doomed;              /* to be cleared as soon as nothing is running it */
};

bool code_open(struct code *code);
void code_close(struct code *code);
void code_clear(struct code *code);

/* Never fails: when the arena runs low the code is doomed, with room to spare until it is gone. */
struct site *code_site(struct engine *engine, uint64_t pc);
void *code_allocate(struct engine *engine, size_t size);

/* NULL if `pc` has not been decoded. */
struct site *code_find(const struct code *code, uint64_t pc);

/* Whether any site differs from what is in memory now. */
bool code_is_stale(const struct code *code);

/* Whether the range may hold decoded code. */
static inline bool code_overlaps(const struct code *code, uint64_t address, uint64_t size)
{
    return code->newest &&
           ranges_overlap(code->lowest, code->highest - code->lowest + 4, address, size);
}

/* Reads the instruction at `pc` as the core would. */
bool code_fetch(const struct hart *hart, uint64_t pc, uint32_t *bits);

/* Decodes it, and makes no site. It is illegal if it cannot be fetched. */
struct insn code_peek(const struct hart *hart, uint64_t pc);

native_fn code_not_compiled;

static inline uint64_t site_next_pc(const struct site *site, unsigned xlen)
{
    return (site->pc + site->insn.length) & low_mask(xlen);
}

static inline uint64_t site_target_pc(const struct site *site, unsigned xlen)
{
    return (site->pc + (uint64_t)site->insn.imm) & low_mask(xlen);
}

static inline bool insn_jumps_to_itself(const struct insn *insn)
{
    return (insn->kind == KIND_JAL || insn->kind == KIND_BRANCH) && insn->imm == 0;
}

/* Calls and returns, by the hints that the specification gives to return-address predictors. */
static inline bool insn_is_call(const struct insn *insn)
{
    return (insn->kind == KIND_JAL || insn->kind == KIND_JALR) && (insn->rd == 1 || insn->rd == 5);
}

static inline bool insn_is_return(const struct insn *insn)
{
    return insn->kind == KIND_JALR && insn->rd == 0 && (insn->rs1 == 1 || insn->rs1 == 5);
}

#endif
