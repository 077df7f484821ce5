/*
 * What the checker knows of memory and of a hart's registers: which bits are defined, and where the
 * others came from.
 */
#ifndef SIM_CHECK_SHADOW_H
#define SIM_CHECK_SHADOW_H

#include "sim/code.h"
#include "sim/devices/dma.h"

/*
 * The instruction that brought an undefined value in. Addresses are cut to 32 bits, which is enough
 * to find them again among a machine's few memories. All zeros is memory that nothing has touched.
 */
struct origin {
    uint32_t pc;     /* odd for an agnostic vector operation */
    uint32_t detail; /* then its ob_origin, perhaps with SPILLED; else the address that it loaded */
};

enum { SPILLED = 1 << 8 };

static inline struct origin agnostic_origin(uint64_t pc, ob_origin kind)
{
    return (struct origin){(uint32_t)pc | 1, kind};
}

static inline bool origin_is_agnostic(struct origin origin)
{
    return origin.pc & 1;
}

/* The shadow of one value. Its origin means nothing unless some bit is undefined. */
struct doubt {
    uint64_t undefined;
    struct origin origin;
};

#define NO_DOUBT ((struct doubt){0})

/* The first of the two that has any. */
static inline struct doubt either_doubt(struct doubt a, struct doubt b)
{
    return a.undefined ? a : b;
}

/* ---- The shadow of an array of bytes ---- */

enum { GRANULE = 4 }; /* the bytes that share an origin */

struct shadow {
    uint8_t *defined; /* bit for bit, so that pages which the host has yet to touch are unwritten */
    struct origin *origins;
};

/* These two take 1, 2, 4 or 8 bytes. */
static ALWAYS_INLINE struct doubt shadow_get(struct shadow shadow, size_t offset, size_t size)
{
    uint64_t undefined = ~load_le(shadow.defined + offset, size) & low_mask(8 * (unsigned)size);
    if (LIKELY(!undefined))
        return NO_DOUBT;
    size_t first = offset + (unsigned)__builtin_ctzll(undefined) / 8;
    return (struct doubt){undefined, shadow.origins[first / GRANULE]};
}

static ALWAYS_INLINE void shadow_set(struct shadow shadow, size_t offset, size_t size,
                                     struct doubt doubt)
{
    store_le(shadow.defined + offset, size, ~doubt.undefined);
    if (doubt.undefined & low_mask(8 * (unsigned)size))
        for (size_t at = offset / GRANULE; at <= (offset + size - 1) / GRANULE; at++)
            shadow.origins[at] = doubt.origin;
}

/* How many bytes from `offset` on are wholly defined, up to `size`. It reads up to 7 further. */
static inline size_t shadow_defined_run(struct shadow shadow, size_t offset, size_t size)
{
    for (size_t done = 0; done < size; done += 8) {
        uint64_t undefined = ~load_le(shadow.defined + offset + done, 8);
        if (undefined)
            return MIN(size, done + (unsigned)__builtin_ctzll(undefined) / 8);
    }
    return size;
}

/* ---- Memory, which the harts share ---- */

/* A memory, or the part of one that a window shows. */
struct shadow_memory {
    uint64_t base, size;
    const uint8_t *host; /* the memory itself */
    struct shadow shadow;
    uint8_t *marks;   /* for each byte, the transfers in flight; NULL without DMA */
    ob_range guarded; /* one range round all the constants that the core could overwrite */
};

/* For a range within the memory. */
static inline bool is_guarded(const struct shadow_memory *memory, uint64_t address, size_t size)
{
    return address + (size - 1) - memory->guarded.address < memory->guarded.size + (size - 1);
}

/* A byte's mark counts its transfers in two halves. One that reaches 15 stays there for good. */
enum { MARK_READ = 0x01, MARK_WRITTEN = 0x10 };

/* Whether an access may race with a transfer. It reads up to 7 marks further. */
static ALWAYS_INLINE bool meets_flight(const struct shadow_memory *memory, enum direction direction,
                                       size_t offset, size_t size)
{
    uint64_t matter = direction == LOADS ? 0xf0f0f0f0f0f0f0f0 : UINT64_MAX;
    for (size_t done = 0; memory->marks && done < size; done += 8)
        if (load_le(memory->marks + offset + done, 8) & matter &
            low_mask(8 * (unsigned)MIN(size - done, 8)))
            return true;
    return false;
}

/* Whether a store within the memory is sure to meet no constant, and no transfer. */
static ALWAYS_INLINE bool store_is_harmless(const struct shadow_memory *memory, uint64_t address,
                                            size_t size)
{
    return !is_guarded(memory, address, size) &&
           !meets_flight(memory, STORES, address - memory->base, size);
}

struct flight {
    struct dma_copy copy;
    struct hart *hart;
    unsigned channel;
    uint32_t number;
    ob_transfer transfer;
};

enum { MAX_REPORTS = 1 << 13, MAX_FLIGHTS = 1 << 14, MAX_PIECES = 1 << 16 };

struct checker {
    struct sim *sim;
    struct shadow_memory memories[MAX_REGIONS];
    size_t memory_count;
    ob_range *constants;
    size_t constant_count;
    uint64_t reported[2 * MAX_REPORTS]; /* a set of hashes */
    size_t report_count;
    struct flight *flights; /* oldest first */
    size_t flight_count;
    uint64_t null_size;
    ob_heap_function allocators[OB_MAX_HEAP_FUNCTIONS];
    size_t allocator_count;
    ob_range *pieces; /* of the heap that are in use, by a hash of the address; a clash loses one */
};

/* ---- A hart ---- */

/* What a scalar instruction will have changed, if it completes. */
struct scalar_effect {
    unsigned reg; /* 0 for none */
    struct doubt result;
    uint64_t address;
    unsigned size; /* 0 unless it stores */
    struct doubt stored;
};

/* The same for a vector instruction. The active elements of its body are defined unless listed. */
struct vector_effect {
    const struct site *site;
    struct vector_layout layout;
    size_t start, end; /* the body */
    bool masked;
    uint8_t mask[MAX_VLENB]; /* v0 as it was, if so */
    size_t listed_count;
    struct listed_element {
        uint16_t field, index;
        struct doubt doubt;
    } listed[MAX_GROUP_BYTES];
};

enum { KEPT_CALLS = 32, KEPT_ALLOCAS = 64 };

/* A call to an allocator, of whose result the first `written` bytes are to be left as they are. */
struct request {
    uint64_t return_pc, sp; /* both 0 if there is none */
    uint64_t size, written;
};

struct hart_shadow {
    /* A bit for each scalar register that has undefined bits. That of x0 is always set. */
    uint64_t doubtful;
    /* Unless NULL, it applies the effect of the instruction in progress. */
    void (*finish)(struct hart *hart, bool completed);

    struct checker *checker;
    struct shadow_memory views[MAX_REGIONS + OB_WINDOW_COUNT]; /* the memories, then its windows */
    size_t view_count;
    const struct shadow_memory *recent; /* where its last access went */
    uint64_t after_upper_sp;            /* the pc that follows the last lui or auipc to sp */
    struct doubt scalars[SCALAR_REGISTERS];
    struct scalar_effect scalar;

    uint32_t landed[MAX_DMA_CHANNELS];
    struct open_call {
        uint64_t pc, sp;
    } calls[KEPT_CALLS]; /* a ring of the innermost */
    size_t call_depth;

    uint64_t null_size; /* the checker's */
    struct request request;
    uint64_t allocas[KEPT_ALLOCAS]; /* a ring of where the innermost have left sp */
    size_t alloca_depth;

    uint32_t doubtful_vectors; /* a bit for each register that may have undefined bits */
    uint8_t v_defined[32 * MAX_VLENB + 8];
    struct origin v_origins[32 * MAX_VLENB / GRANULE];
    struct vector_effect vector;
};

static inline void set_scalar_doubt(struct hart_shadow *shadow, unsigned reg, struct doubt doubt)
{
    if (!reg)
        return;
    shadow->scalars[reg] = doubt;
    shadow->doubtful &= ~((uint64_t)1 << reg);
    shadow->doubtful |= (uint64_t)(doubt.undefined != 0) << reg;
}

static inline struct doubt scalar_doubt(const struct hart *hart, enum role role, unsigned reg)
{
    return hart->shadow->scalars[scalar_number(role, reg)];
}

/* ---- shadow.c. Whatever is not memory counts as defined. ---- */

bool shadow_memory_open(struct shadow_memory *memory, const struct region *region,
                        const uint8_t *host, bool has_dma);
void shadow_memory_close(struct shadow_memory *memory);

/* What a window at `base` shows of a memory. */
struct shadow_memory shadow_memory_view(const struct shadow_memory *memory, uint64_t base,
                                        ob_range part);

/* The range has to lie within the memory. */
void shadow_memory_set(const struct shadow_memory *memory, ob_range range, bool written);

/* NULL unless one memory holds the whole range. */
const struct shadow_memory *shadow_memory_find(const struct hart_shadow *shadow, uint64_t address,
                                               uint64_t size);

/* The same, but quick if it is the memory that the hart used last. */
static ALWAYS_INLINE const struct shadow_memory *memory_holding(struct hart_shadow *shadow,
                                                                uint64_t address, uint64_t size)
{
    const struct shadow_memory *memory = shadow->recent;
    if (LIKELY(range_holds(memory->base, memory->size, address, size)))
        return memory;
    memory = shadow_memory_find(shadow, address, size);
    shadow->recent = memory ? memory : shadow->recent;
    return memory;
}

/* Whether the range is all memory, all defined, and no transfer's destination. */
static ALWAYS_INLINE bool load_is_dull(struct hart_shadow *shadow, uint64_t address, size_t size)
{
    const struct shadow_memory *memory = memory_holding(shadow, address, size);
    return memory && address >= shadow->null_size &&
           shadow_defined_run(memory->shadow, address - memory->base, size) == size &&
           !meets_flight(memory, LOADS, address - memory->base, size);
}

/* These two take 1, 2, 4 or 8 bytes. A load becomes the origin of bytes that have none. */
struct doubt shadow_load(struct hart *hart, const struct site *site, uint64_t address, size_t size);
void shadow_store(struct hart *hart, uint64_t address, size_t size, struct doubt doubt);

/* ---- misuse.c ---- */

ob_finding finding_from(const struct hart_shadow *shadow, ob_misuse misuse, struct origin origin);

/* Tells the listener, if there is one, unless it has been told of the same mistake. */
void report_finding(struct hart *hart, ob_finding finding, const ob_wait *listener);

/* Tells the host, if there is any doubt. */
void check_use(struct hart *hart, const struct site *site, ob_misuse misuse, struct doubt doubt);

/* Before a load, and before a store, of 1, 2, 4 or 8 bytes. */
void check_load(struct hart *hart, const struct site *site, uint64_t address, size_t size);
void check_store(struct hart *hart, const struct site *site, uint64_t address, size_t size,
                 struct doubt doubt);

/* Before a transfer that the hart is starting. Like a store, it must not overwrite a constant. */
void check_destination(struct hart *hart, const struct dma_copy *copy);

/* Whether a store of defined bytes there needs no check, and leaves the shadow as it is. */
static ALWAYS_INLINE bool store_is_dull(struct hart_shadow *shadow, uint64_t address, size_t size)
{
    const struct shadow_memory *memory = memory_holding(shadow, address, size);
    return memory && store_is_harmless(memory, address, size) &&
           shadow_defined_run(memory->shadow, address - memory->base, size) == size;
}

/* ---- flights.c ---- */

/* Before a call or a return. */
void follow_call(struct hart *hart, const struct site *site);

void check_flights(struct hart *hart, const struct site *site, enum direction direction,
                   uint64_t address, size_t size);

/* ---- lifetimes.c ---- */

/* Whether follow_lifetimes has to see the instruction, before it runs. */
bool may_change_lifetimes(const struct hart *hart, const struct site *site);
void follow_lifetimes(struct hart *hart, const struct site *site);

/* ---- scalar.c ---- */

/* Has the instruction in progress leave this in its rd, which is a scalar register. */
void expect_scalar_result(struct hart *hart, const struct insn *insn, struct doubt result);

#endif
