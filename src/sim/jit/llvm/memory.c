/* Range checks, and scalar loads and stores. The address map is built into the code. */
#include "sim/jit/llvm/lifter.h"

static struct window window_of(const struct lifter *l, const struct span *span)
{
    return (struct window){
        x_constant(l, span->base), x_constant(l, MIN(span->size, low_mask(l->xlen))),
        span->per_hart
            ? load(&l->ir, l->ir.pointer, at(&l->ir, l->hart, plan_host_field(l->plan, span)))
            : constant_pointer(&l->ir, (uintptr_t)span->host),
        x_constant(l, span->latency)};
}

static const struct span *step_span(const struct lifter *l, unsigned index)
{
    return &l->plan->map.spans[insn_direction(&l->step->insn)][index];
}

static value is_within(const struct ir *ir, value address, const struct window *window)
{
    return compare(ir, LLVMIntULT, subtract(ir, address, window->base), window->size);
}

struct window window_for(struct lifter *l, value address)
{
    const struct ir *ir = &l->ir;
    struct window chosen = {0};
    bool slow = false;
    for (unsigned i = 1; i < MAX_SPANS; i++) {
        if (!(l->step->spans >> i & 1))
            continue;
        struct window next = window_of(l, step_span(l, i));
        value inside = chosen.base ? is_within(ir, address, &next) : NULL;
        chosen = !inside ? next
                         : (struct window){choose(ir, inside, next.base, chosen.base),
                                           choose(ir, inside, next.size, chosen.size),
                                           choose(ir, inside, next.host, chosen.host),
                                           choose(ir, inside, next.latency, chosen.latency)};
        slow |= step_span(l, i)->latency;
    }
    if (!slow)
        chosen.latency = NULL;
    return chosen;
}

value window_holds(struct lifter *l, const struct window *window, value offsets, value size)
{
    const struct ir *ir = &l->ir;
    value fits = compare(ir, LLVMIntULE, size, window->size);
    value ends = choose(ir, fits, plus(ir, subtract(ir, window->size, size), 1), x_constant(l, 0));
    return compare(ir, LLVMIntULT, offsets,
                   lane_count(offsets) ? splat(ir, ends, lane_count(offsets)) : ends);
}

value range_holds_now(struct lifter *l, const struct range_check *check)
{
    const struct ir *ir = &l->ir;
    struct window window = window_of(l, &l->plan->map.spans[check->direction][check->span]);
    value address = get(l, check->at.base);
    if (check->at.index)
        address = add(ir, address, times(ir, get(l, check->at.index), 1U << check->at.shift));
    return window_holds(l, &window, subtract(ir, plus(ir, address, check->at.offset), window.base),
                        x_constant(l, check->size));
}

value latency_at(struct lifter *l, value address)
{
    const struct ir *ir = &l->ir;
    value latency = NULL;
    for (const struct span *span = l->plan->map.spans[LOADS];
         span < l->plan->map.spans[LOADS] + MAX_SPANS; span++)
        if (span->latency) {
            struct window window = window_of(l, span);
            latency = choose(ir, is_within(ir, address, &window), window.latency,
                             latency ? latency : x_constant(l, 0));
        }
    return latency;
}

value access_pointer(struct lifter *l, value size, value *latency)
{
    const struct ir *ir = &l->ir;
    const struct step *step = l->step;
    value base = get(l, step->insn.rs1), address = plus(ir, base, step->insn.imm);
    struct window window = window_for(l, address);
    value offset = subtract(ir, address, window.base);
    *latency = window.latency;
    if (step->leader)
        return at(ir, l->pointers[step->leader - l->plan->steps], step->from_leader);
    if (!step->checked)
        guard(l, window_holds(l, &window, plus(ir, offset, step->check_from),
                              step->check_size ? x_constant(l, step->check_size) : size));
    if (!is_power_of_two(step->spans))
        return at_offset(ir, window.host, resize(ir, offset, 64, false));

    /* The host adds the immediate for free, unless the guest's sum might wrap around. */
    const struct span *span = step_span(l, bit_length(step->spans) - 1);
    if (span->per_hart)
        return l->pointers[step - l->plan->steps] =
                   at_offset(ir, window.host, resize(ir, offset, 64, false));
    bool may_wrap =
        l->xlen == 32 && (span->base < 2048 || span->base + span->size > UINT32_MAX - 2048);
    uintptr_t bias = (uintptr_t)span->host - span->base;
    value pointer =
        at_offset(ir, constant_pointer(ir, bias), resize(ir, may_wrap ? address : base, 64, false));
    return l->pointers[step - l->plan->steps] =
               may_wrap ? pointer : at(ir, pointer, step->insn.imm);
}

void lift_access(struct lifter *l)
{
    const struct ir *ir = &l->ir;
    const struct insn *insn = &l->step->insn;
    unsigned size = insn->row->size;
    value latency, pointer = access_pointer(l, x_constant(l, size), &latency);
    if (insn->kind == KIND_STORE) {
        commit(l);
        store(ir,
              insn_is_float(insn) ? get_float_bits(l, insn->rs2, size)
                                  : resize(ir, get(l, insn->rs2), 8 * size, false),
              pointer);
    } else if (insn_is_float(insn)) {
        set(l, REG_F + insn->rd, load(ir, float_type(ir, size), pointer));
    } else {
        set(l, insn->rd,
            resize(ir, load(ir, integer_type(ir, 8 * size), pointer), l->xlen,
                   insn_has(insn, SIGNED_A)));
    }
    clock_charge(l, latency);
}
