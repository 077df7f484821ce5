/* The hart's registers as LLVM values: loaded when first read, and stored only when need be. */
#include "sim/jit/llvm/lifter.h"

#include "sim/isa/softfloat.h"

enum { VXSAT_BYTES = 16 };

static value place_of(const struct lifter *l, unsigned reg)
{
    static const size_t others[] = {
        offsetof(struct hart, vl),    offsetof(struct hart, vtype), offsetof(struct hart, vxrm),
        offsetof(struct hart, vxsat), offsetof(struct hart, node),
    };
    size_t offset = reg < REG_F    ? offsetof(struct hart, x) + 8 * (size_t)(reg - REG_X)
                    : reg < REG_VL ? offsetof(struct hart, f) + 8 * (size_t)(reg - REG_F)
                    : reg < REG_V  ? others[reg - REG_VL]
                                   : offsetof(struct hart, v) + (size_t)l->vlenb * (reg - REG_V);
    return at(&l->ir, l->hart, (int64_t)offset);
}

/* ---- Scalars ---- */

static bool has_doubles(const struct lifter *l)
{
    return isa_has(&l->plan->isa, EXT_D);
}

type scalar_type(const struct lifter *l, unsigned reg)
{
    return reg < REG_F        ? l->x_type
           : reg < REG_VL     ? float_type(&l->ir, has_doubles(l) ? 8 : 4)
           : reg == REG_VXSAT ? LLVMVectorType(l->ir.i32, VXSAT_BYTES / 4)
           : reg == REG_NODE  ? l->ir.pointer
                              : l->ir.i32;
}

static value spread_vxsat(const struct lifter *l, value bit)
{
    return LLVMBuildInsertElement(l->ir.builder, LLVMConstNull(scalar_type(l, REG_VXSAT)), bit,
                                  constant(l->ir.i32, 0), "");
}

value get(struct lifter *l, unsigned reg)
{
    value *held = &l->state.scalars[reg];
    if (reg == REG_X)
        return x_constant(l, 0);
    if (!*held)
        *held = reg == REG_VXSAT ? spread_vxsat(l, load(&l->ir, l->ir.i32, place_of(l, reg)))
                                 : load(&l->ir, scalar_type(l, reg), place_of(l, reg));
    return *held;
}

void set(struct lifter *l, unsigned reg, value v)
{
    if (reg == REG_X)
        return;
    l->state.scalars[reg] = v;
    l->state.dirty |= reg_bit(reg);
}

value get_float_bits(struct lifter *l, unsigned reg, unsigned size)
{
    const struct ir *ir = &l->ir;
    value bits = resize(ir, as_integer(ir, get(l, REG_F + reg)), 8 * size, false);
    bool needs_box = size == 8 && element_bits(get(l, REG_F + reg)) == 32;
    return needs_box ? either(ir, bits, constant(ir->i64, float_box(0, 4))) : bits;
}

value get_float(struct lifter *l, unsigned reg, unsigned size)
{
    const struct ir *ir = &l->ir;
    value *held = &l->state.scalars[REG_F + reg], place = place_of(l, REG_F + reg);
    if (size == 4 && has_doubles(l) && !*held) {
        guard(l, compare_to(ir, LLVMIntEQ, load(ir, ir->i32, at(ir, place, 4)), UINT32_MAX));
        *held = load(ir, float_type(ir, 4), place);
    } else if (size == 4 && element_bits(get(l, REG_F + reg)) == 64) {
        guard(l, compare_to(ir, LLVMIntUGE, as_integer(ir, *held), float_box(0, 4)));
        *held = as_float(ir, get_float_bits(l, reg, 4));
    }
    return element_bits(get(l, REG_F + reg)) == 8 * size
               ? *held
               : as_float(ir, get_float_bits(l, reg, size));
}

void note_saturation(struct lifter *l, value excess)
{
    const struct ir *ir = &l->ir;
    unsigned lanes = VXSAT_BYTES * 8 / element_bits(excess), spare = -lane_count(excess) % lanes;
    if (spare)
        excess =
            concatenate(ir, excess, LLVMConstNull(LLVMVectorType(element_type(excess), spare)));
    /* By halves while it can, which keeps to the host's widest vectors for longest. */
    while (lane_count(excess) % (2 * lanes) == 0) {
        unsigned half = lane_count(excess) / 2;
        excess = either(ir, slice(ir, excess, 0, half), slice(ir, excess, half, half));
    }
    value sticky = get(l, REG_VXSAT);
    for (unsigned first = 0; first < lane_count(excess); first += lanes)
        sticky = either(ir, sticky, cast(ir, slice(ir, excess, first, lanes), LLVMTypeOf(sticky)));
    set(l, REG_VXSAT, sticky);
}

value get_vxsat(struct lifter *l)
{
    return resize(&l->ir, any_lane(&l->ir, compare_to(&l->ir, LLVMIntNE, get(l, REG_VXSAT), 0)), 32,
                  false);
}

void set_vxsat(struct lifter *l, value bit)
{
    set(l, REG_VXSAT, spread_vxsat(l, bit));
}

static void write_scalar_back(struct lifter *l, unsigned reg)
{
    const struct ir *ir = &l->ir;
    value v = reg == REG_VXSAT ? get_vxsat(l) : l->state.scalars[reg];
    store(ir, v, place_of(l, reg));
    if (reg >= REG_F && reg < REG_VL && has_doubles(l) && element_bits(v) == 32)
        store(ir, constant(ir->i32, UINT32_MAX), at(ir, place_of(l, reg), 4));
}

/* ---- Vectors ---- */

static unsigned byte_count(value vector)
{
    return lane_count(vector) * element_bits(vector) / 8;
}

static type vector_type(const struct ir *ir, unsigned bytes, unsigned size)
{
    return LLVMVectorType(integer_type(ir, 8 * size), bytes / size);
}

/* Some bytes of a value, as elements of `size`, which divides `bytes`. */
static value bytes_of(const struct ir *ir, value group, unsigned offset, unsigned bytes,
                      unsigned size)
{
    unsigned unit = (byte_count(group) | offset) % size ? 1 : size;
    value units = cast(ir, group, vector_type(ir, byte_count(group), unit));
    return cast(ir, slice(ir, units, offset / unit, bytes / unit), vector_type(ir, bytes, size));
}

static value join_bytes(const struct ir *ir, value a, value b)
{
    if (a && element_bits(a) != element_bits(b)) {
        a = cast(ir, a, vector_type(ir, byte_count(a), 1));
        b = cast(ir, b, vector_type(ir, byte_count(b), 1));
    }
    return concatenate(ir, a, b);
}

/* How many bytes from the start of `reg` on are in one value, without a gap. */
static unsigned held_run(const struct lifter *l, unsigned reg, regset among)
{
    const struct piece *pieces = &l->state.vectors[reg];
    unsigned run = pieces->length;
    for (unsigned i = 1;
         run == i * l->vlenb && reg + i < 32 && among & reg_bit(REG_V + reg + i) &&
         pieces[i].group == pieces->group && pieces[i].offset == pieces->offset + run;
         i++)
        run += pieces[i].length;
    return run;
}

static void hold(struct lifter *l, unsigned reg, value group)
{
    for (unsigned offset = 0, bytes = byte_count(group); offset < bytes;
         offset += l->vlenb, reg++) {
        struct piece piece = {group, (uint16_t)offset, (uint16_t)MIN(bytes - offset, l->vlenb)};
        if (piece.length >= l->state.vectors[reg].length)
            l->state.vectors[reg] = piece;
    }
}

value get_vector(struct lifter *l, unsigned reg, unsigned lanes, unsigned size)
{
    const struct ir *ir = &l->ir;
    const struct piece *pieces = &l->state.vectors[reg];
    unsigned bytes = lanes * size;
    if (held_run(l, reg, VECTOR_REGS) >= bytes)
        return bytes_of(ir, pieces->group, pieces->offset, bytes, size);

    value whole = NULL;
    for (unsigned done = 0, run; done < bytes; done += run) {
        unsigned index = done / l->vlenb;
        bool held = done % l->vlenb == 0 && pieces[index].length;
        run = held ? held_run(l, reg + index, VECTOR_REGS) : (index + 1) * l->vlenb - done;
        while (!held && done + run < bytes && !pieces[(done + run) / l->vlenb].length)
            run += l->vlenb;
        run = MIN(run, bytes - done);
        unsigned unit = run % size ? 1 : size;
        whole = join_bytes(
            ir, whole,
            held ? bytes_of(ir, pieces[index].group, pieces[index].offset, run, unit)
                 : load(ir, vector_type(ir, run, unit), at(ir, place_of(l, REG_V + reg), done)));
    }
    whole = cast(ir, whole, vector_type(ir, bytes, size));
    hold(l, reg, whole);
    return whole;
}

void set_vector(struct lifter *l, unsigned reg, value elements)
{
    const struct ir *ir = &l->ir;
    elements = as_integer(ir, elements);
    unsigned bytes = byte_count(elements), last = reg + (bytes - 1) / l->vlenb;
    unsigned covered = bytes - (last - reg) * l->vlenb, size = element_bits(elements) / 8;

    /* What is held beyond the new elements has to be kept only if the hart does not have it. */
    struct piece *old = &l->state.vectors[last];
    if (old->length > covered && l->state.dirty & reg_bit(REG_V + last)) {
        unsigned rest = old->length - covered;
        elements = join_bytes(
            ir, elements,
            bytes_of(ir, old->group, old->offset + covered, rest, rest % size ? 1 : size));
    }
    old->length = 0;
    hold(l, reg, elements);
    l->state.dirty |= reg_bit(REG_V + last + 1) - reg_bit(REG_V + reg);
}

static value mask_bytes(struct lifter *l, unsigned reg, unsigned lanes)
{
    unsigned bytes = (lanes + 7) / 8;
    value packed = get_vector(l, reg, bytes, 1);
    /* LLVM 19 would fold a load into the cast, and it miscompiles loads of i1 vectors. */
    if (element_bits(behind_casts(packed)) != 1)
        packed = LLVMBuildFreeze(l->ir.builder, packed, "");
    return cast(&l->ir, packed, LLVMVectorType(l->ir.i1, 8 * bytes));
}

value get_mask(struct lifter *l, unsigned reg, unsigned lanes)
{
    return slice(&l->ir, mask_bytes(l, reg, lanes), 0, lanes);
}

void set_mask(struct lifter *l, unsigned reg, value bits)
{
    const struct ir *ir = &l->ir;
    unsigned lanes = lane_count(bits), spare = -lanes % 8;
    if (spare)
        bits = concatenate(ir, bits, slice(ir, mask_bytes(l, reg, lanes), lanes, spare));
    set_vector(l, reg, cast(ir, bits, vector_type(ir, (lanes + spare) / 8, 1)));
}

/* ---- Both ---- */

void write_back(struct lifter *l, regset registers)
{
    registers &= l->state.dirty;
    l->state.dirty &= ~registers;
    FOR_EACH_REG (reg, registers & SCALAR_REGS)
        write_scalar_back(l, reg);
    FOR_EACH_REG (reg, registers & VECTOR_REGS) {
        const struct piece *piece = &l->state.vectors[reg - REG_V];
        unsigned run = held_run(l, reg - REG_V, registers), size = element_bits(piece->group) / 8;
        store(&l->ir, bytes_of(&l->ir, piece->group, piece->offset, run, run % size ? 1 : size),
              place_of(l, reg));
        registers &= -reg_bit(reg + (run + l->vlenb - 1) / l->vlenb);
    }
}

regset held_registers(const struct state *state)
{
    regset held = 0;
    for (unsigned reg = 0; reg < REG_COUNT; reg++)
        if (reg < REG_V ? state->scalars[reg] != NULL : state->vectors[reg - REG_V].length > 0)
            held |= reg_bit(reg);
    return held;
}
