/*
 * Element-wise integer and fixed-point instructions, in three steps: bring the operands to one
 * width, apply the function to every element, and commit the active ones. Each step is a plain loop
 * over one element size, which the compiler turns into host vector code.
 */
#include "sim/interp/vector.h"

#include "sim/isa/integer.h"
#include "sim/timing/timing.h"

/* clang-format off */
#define WRAPPING_FUNCTIONS(X)                                                                   \
    X(ADD) X(SUB) X(AND) X(OR) X(XOR) X(SLL) X(SRL) X(SRA) X(MIN) X(MINU) X(MAX) X(MAXU) X(MUL) \
    X(MULH) X(MULHU) X(MULHSU) X(DIV) X(DIVU) X(REM) X(REMU) X(MACC) X(MSAC) X(EQ) X(NE) X(LT)  \
    X(LTU) X(GE) X(GEU) X(ADC) X(SBC) X(CARRY) X(BORROW) X(MERGE) X(FIRST) X(SECOND)
#define FIXED_POINT_FUNCTIONS(X)                                                                \
    X(SADD) X(SADDU) X(SSUB) X(SSUBU) X(AADD) X(AADDU) X(ASUB) X(ASUBU) X(SMUL) X(SSRL) X(SSRA) \
    X(CLIP) X(CLIPU)
/* clang-format on */

/* Loops run in whole chunks, so buffers have room for the last one, as a register group does. */
enum { CHUNK = 16 };

struct buffer {
    _Alignas(CHUNK) uint8_t bytes[MAX_GROUP_BYTES];
};

struct operands {
    const uint8_t *a, *b, *c;
    size_t count;
};

#define FOR_EACH_IN_CHUNKS(i, count, size)                              \
    for (size_t first_ = 0; first_ < (count); first_ += CHUNK / (size)) \
        for (size_t i = first_; i < first_ + CHUNK / (size); i++)

static ALWAYS_INLINE void extend(uint8_t *restrict to, size_t to_size, const uint8_t *restrict from,
                                 size_t from_size, size_t count, bool is_signed)
{
    if (from_size >= to_size)
        __builtin_unreachable();
    if (is_signed)
        FOR_EACH_IN_CHUNKS (i, count, to_size)
            set_element(
                to, to_size, i,
                (uint64_t)sign_extend(element(from, from_size, i), 8 * (unsigned)from_size));
    else
        FOR_EACH_IN_CHUNKS (i, count, to_size)
            set_element(to, to_size, i, element(from, from_size, i));
}

/* A source's elements at `width`: the register group itself, if it has that width already. */
static ALWAYS_INLINE const uint8_t *source(struct hart *hart, struct vector_operand operand,
                                           size_t width, bool is_signed, struct buffer *buffer)
{
    const uint8_t *group = hart_v(hart, operand.reg);
    if (operand.size >= width || !operand.count)
        return group;
    WITH_CONSTANT_SIZE(operand.size,
                       extend(buffer->bytes, width, group, SIZE, hart->vl, is_signed));
    return buffer->bytes;
}

static ALWAYS_INLINE const uint8_t *splat(struct hart *hart, const struct site *site, size_t width,
                                          struct buffer *buffer)
{
    unsigned bits = 8U * site->layout.sew;
    uint64_t value = vector_scalar(hart, site);
    value = insn_has(&site->insn, SIGNED_B) ? (uint64_t)sign_extend(value, bits)
                                            : value & low_mask(bits);
    size_t count = hart->vl;
    FOR_EACH_IN_CHUNKS (i, count, width)
        set_element(buffer->bytes, width, i, value);
    return buffer->bytes;
}

static ALWAYS_INLINE const uint8_t *carries(const struct hart *hart, const struct insn *insn,
                                            size_t width, struct buffer *buffer)
{
    size_t count = hart->vl;
    FOR_EACH_IN_CHUNKS (i, count, width)
        set_element(buffer->bytes, width, i, insn->uses_v0 & mask_bit(hart->v, i));
    return buffer->bytes;
}

static ALWAYS_INLINE void apply_wrapping(enum function function, size_t width,
                                         uint8_t *restrict out, struct operands in)
{
    FOR_EACH_IN_CHUNKS (i, in.count, width)
        set_element(out, width, i,
                    integer_apply(function, 8 * (unsigned)width, element(in.a, width, i),
                                  element(in.b, width, i), element(in.c, width, i)));
}

/* Only active elements may set vxsat. */
static ALWAYS_INLINE void apply_fixed_point(struct hart *hart, const struct insn *insn,
                                            enum function function, size_t width,
                                            uint8_t *restrict out, struct operands in)
{
    bool saturated = false;
    enum fixed_rounding mode = hart->vxrm;
    for (size_t i = hart->vstart; i < in.count; i++)
        set_element(out, width, i,
                    !is_active(hart, insn, i)
                        ? 0
                        : fixed_apply(function, 8 * (unsigned)width, element(in.a, width, i),
                                      element(in.b, width, i), mode, &saturated));
    hart->vxsat |= saturated;
}

static ALWAYS_INLINE void commit_elements(struct hart *hart, const struct site *site, size_t size,
                                          size_t width, const uint8_t *restrict results)
{
    uint8_t *restrict group = hart_v(hart, site->layout.d.reg);
    size_t start = hart->vstart, count = hart->vl;
    if (insn_is_masked(&site->insn)) {
        for (size_t i = start; i < count; i++)
            set_element(group, size, i,
                        mask_bit(hart->v, i) ? element(results, width, i)
                                             : element(group, size, i));
    } else if (start == 0 && count * width % CHUNK == 0) {
        FOR_EACH_IN_CHUNKS (i, count, width)
            set_element(group, size, i, element(results, width, i));
    } else {
        for (size_t i = start; i < count; i++)
            set_element(group, size, i, element(results, width, i));
    }
}

static ALWAYS_INLINE void commit_mask(struct hart *hart, const struct site *site, size_t width,
                                      const uint8_t *results)
{
    uint8_t *mask = hart_v(hart, site->layout.d.reg);
    size_t start = hart->vstart, count = hart->vl;
    for (size_t first = start & ~(size_t)7; first < count; first += 8) {
        unsigned bits = 0, end = (unsigned)MIN(count - first, 8);
        for (unsigned i = 0; i < end; i++)
            bits |= (unsigned)results[(first + i) * width] << i;
        unsigned active = ((1U << end) - 1) & 0xffU << (start > first ? start - first : 0);
        if (insn_is_masked(&site->insn))
            active &= hart->v[first / 8];
        mask[first / 8] = (uint8_t)((mask[first / 8] & ~active) | (bits & active));
    }
}

static ALWAYS_INLINE void run(struct hart *hart, struct site *site, size_t width)
{
    const struct insn *insn = &site->insn;
    const struct vector_layout *layout = &site->layout;
    struct buffer a, b, c, results;
    struct operands in = {.count = hart->vl};
    in.a = source(hart, layout->a, width, insn_has(insn, SIGNED_A), &a);
    in.b = layout->b.count ? source(hart, layout->b, width, insn_has(insn, SIGNED_B), &b)
                           : splat(hart, site, width, &b);
    in.c =
        insn_has(insn, V0_OPERAND) ? carries(hart, insn, width, &c) : hart_v(hart, layout->d.reg);
    if (insn_has(insn, SWAPPED))
        in = (struct operands){in.b, in.a, in.c, in.count};
    else if (insn_has(insn, VD_MULTIPLIES))
        in = (struct operands){in.c, in.b, in.a, in.count};

    switch (insn->function) {
#define X(name) \
    case FN_##name: apply_wrapping(FN_##name, width, results.bytes, in); break;
        WRAPPING_FUNCTIONS(X)
#undef X
#define X(name)                                                             \
    case FN_##name:                                                         \
        site->profile.vxrms |= (uint8_t)(1U << hart->vxrm);                 \
        apply_fixed_point(hart, insn, FN_##name, width, results.bytes, in); \
        break;
        FIXED_POINT_FUNCTIONS(X)
#undef X
    default: __builtin_unreachable();
    }

    if (layout->d.size == width)
        commit_elements(hart, site, width, width, results.bytes);
    else if (layout->d.size && width > 1)
        commit_elements(hart, site, width / 2, width, results.bytes);
    else
        commit_mask(hart, site, width, results.bytes);
}

/* Mirrors clock_divide in jit/llvm/clock.c. */
static uint64_t dividend_magnitudes(struct hart *hart, const struct site *site)
{
    unsigned size = site->layout.sew;
    bool is_signed = site->insn.function == FN_DIV || site->insn.function == FN_REM;
    uint64_t all = 0;
    for (size_t i = hart->vstart; i < hart->vl; i++) {
        uint64_t value = element(hart_v(hart, site->layout.a.reg), size, i);
        if (is_active(hart, &site->insn, i))
            all |= is_signed && value >> (8 * size - 1) ? -value & low_mask(8 * size) : value;
    }
    return all;
}

void vector_integer(struct hart *hart, struct site *site)
{
    if (UNLIKELY(function_divides(site->insn.function)) && hart->node)
        timing_divide(hart, site, dividend_magnitudes(hart, site));
    WITH_CONSTANT_SIZE(site->layout.width, run(hart, site, SIZE));
}
