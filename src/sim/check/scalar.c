/* What each scalar instruction does with undefined bits. */
#include "sim/check/observer.h"

#include "sim/board.h"
#include "sim/check/rules.h"
#include "sim/check/vector.h"

static const struct value nothing;

/* An immediate, if the operand is not a register. */
static struct value operand(const struct hart *hart, const struct insn *insn, enum role role,
                            unsigned reg)
{
    return (struct value){role == ROLE_X   ? hart->x[reg]
                          : role == ROLE_F ? hart->f[reg]
                                           : (uint64_t)insn->imm,
                          scalar_doubt(hart, role, reg)};
}

static struct value first(const struct hart *hart, const struct insn *insn)
{
    return operand(hart, insn, insn->rs1_role, insn->rs1);
}

static struct value second(const struct hart *hart, const struct insn *insn)
{
    return operand(hart, insn, insn->rs2_role, insn->rs2);
}

/* ---- Effects ---- */

static void finish(struct hart *hart, bool completed)
{
    const struct scalar_effect *effect = &hart->shadow->scalar;
    if (!completed)
        return;
    set_scalar_doubt(hart->shadow, effect->reg, effect->result);
    if (effect->size)
        shadow_store(hart, effect->address, effect->size, effect->stored);
}

void expect_scalar_result(struct hart *hart, const struct insn *insn, struct doubt result)
{
    if (insn->rd_role == ROLE_X)
        result.undefined = hart_wrap(hart, result.undefined);
    hart->shadow->scalar = (struct scalar_effect){scalar_number(insn->rd_role, insn->rd), result};
    hart->shadow->finish = finish;
}

/* An x register gets its sign extended, and an f register a box that is defined. */
static void expect_sized_result(struct hart *hart, const struct insn *insn, struct doubt result)
{
    expect_scalar_result(hart, insn,
                         doubt_extended(result, 8U * insn->row->size, insn->rd_role == ROLE_X));
}

/* This adds to the result, so that has to be expected first. */
static void expect_store(struct hart *hart, const struct site *site, uint64_t address,
                         struct doubt stored)
{
    struct scalar_effect *effect = &hart->shadow->scalar;
    effect->address = address;
    effect->size = site->insn.row->size;
    effect->stored = doubt_extended(stored, 8 * effect->size, false);
    check_store(hart, site, address, effect->size, effect->stored);
}

/* ---- Arithmetic ---- */

static struct doubt integer_result(const struct hart *hart, const struct insn *insn)
{
    if (insn->rs2_role == ROLE_X && insn->rs1 == insn->rs2 && function_cancels(insn->function))
        return NO_DOUBT;
    unsigned width = insn_has(insn, WORD) ? 32 : hart->isa.xlen;
    struct value a = first(hart, insn), b = second(hart, insn);
    if (!a.doubt.undefined && !b.doubt.undefined)
        return NO_DOUBT;
    if (insn_has(insn, UNSIGNED_WORD))
        a = value_extended(a, 32, false);
    struct doubt result = doubt_of_result(insn->function, width, a, b, nothing);
    return doubt_extended(result, width, width < hart->isa.xlen);
}

/* Nothing that this can raise lets it run again, so there is no need to wait. */
static void observe_integer(struct hart *hart, const struct site *site)
{
    const struct insn *insn = &site->insn;
    if (insn->rd == X_SP)
        follow_lifetimes(hart, site);
    if (hart->shadow->doubtful != 1)
        set_scalar_doubt(hart->shadow, insn->rd, integer_result(hart, insn));
}

static void observe_upper(struct hart *hart, const struct site *site)
{
    if (site->insn.rd == X_SP)
        hart->shadow->after_upper_sp = site_next_pc(site, hart->isa.xlen);
    set_scalar_doubt(hart->shadow, site->insn.rd, NO_DOUBT);
}

static void observe_float(struct hart *hart, const struct site *site)
{
    const struct insn *insn = &site->insn;
    struct value c = operand(hart, insn, insn->row->format->rs3, insn->rs3);
    struct doubt result = doubt_of_result(insn->function, 8U * insn->row->source_size,
                                          first(hart, insn), second(hart, insn), c);
    bool widens = insn->row->size > insn->row->source_size;
    expect_sized_result(hart, insn, widens ? doubt_spread(result) : result);
}

/* ---- Memory ---- */

static ALWAYS_INLINE uint64_t checked_address(struct hart *hart, const struct site *site)
{
    const struct insn *insn = &site->insn;
    if (UNLIKELY(hart->shadow->scalars[insn->rs1].undefined))
        check_use(hart, site, OB_MISUSE_ADDRESS, hart->shadow->scalars[insn->rs1]);
    return hart_wrap(hart, hart->x[insn->rs1] + (uint64_t)insn->imm);
}

static void observe_load(struct hart *hart, const struct site *site)
{
    const struct insn *insn = &site->insn;
    uint64_t address = checked_address(hart, site);
    size_t size = insn->row->size;
    if (LIKELY(load_is_dull(hart->shadow, address, size) &&
               !scalar_doubt(hart, insn->rd_role, insn->rd).undefined))
        return;
    expect_scalar_result(hart, insn,
                         doubt_extended(shadow_load(hart, site, address, size), 8 * (unsigned)size,
                                        insn_has(insn, SIGNED_A)));
}

static void observe_store(struct hart *hart, const struct site *site)
{
    const struct insn *insn = &site->insn;
    uint64_t address = checked_address(hart, site);
    struct doubt stored = scalar_doubt(hart, insn->rs2_role, insn->rs2);
    if (LIKELY(!stored.undefined && store_is_dull(hart->shadow, address, insn->row->size)))
        return;
    expect_scalar_result(hart, insn, NO_DOUBT);
    expect_store(hart, site, address, stored);
}

static void observe_atomic(struct hart *hart, const struct site *site)
{
    const struct insn *insn = &site->insn;
    uint64_t address = checked_address(hart, site);
    unsigned size = insn->row->size;
    if (insn->function == FN_SC) {
        expect_scalar_result(hart, insn, NO_DOUBT);
        if (hart->reservation == bus_locate(hart->sim, hart, address).physical)
            expect_store(hart, site, address, second(hart, insn).doubt);
        return;
    }
    const struct shadow_memory *memory = memory_holding(hart->shadow, address, size);
    struct value old = {memory ? load_le(memory->host + (address - memory->base), size) : 0,
                        shadow_load(hart, site, address, size)};
    expect_sized_result(hart, insn, old.doubt);
    if (insn->function != FN_LR)
        expect_store(hart, site, address,
                     doubt_of_result(insn->function, 8 * size, old, second(hart, insn), nothing));
}

/* ---- Control ---- */

static void observe_branch(struct hart *hart, const struct site *site)
{
    const struct insn *insn = &site->insn;
    struct doubt a = first(hart, insn).doubt, b = second(hart, insn).doubt;
    struct doubt outcome = integer_result(hart, insn);
    if (outcome.undefined)
        check_use(hart, site, OB_MISUSE_BRANCH,
                  (struct doubt){a.undefined | b.undefined, outcome.origin});
}

/* A jump through a register, or a vset. */
static void observe_steering(struct hart *hart, const struct site *site)
{
    const struct insn *insn = &site->insn;
    check_use(hart, site, OB_MISUSE_ADDRESS,
              either_doubt(first(hart, insn).doubt, second(hart, insn).doubt));
    expect_scalar_result(hart, insn, NO_DOUBT);
}

static bool calls_or_returns(const struct insn *insn)
{
    return insn_is_call(insn) || (insn->kind == KIND_JALR && insn->rs1 == X_RA);
}

static void observe_jump(struct hart *hart, const struct site *site)
{
    if (hart->sim->dma && calls_or_returns(&site->insn))
        follow_call(hart, site);
    follow_lifetimes(hart, site);
    observe_steering(hart, site);
}

/* CSRs have no shadow, so what comes from one is defined. */
static void observe_other(struct hart *hart, const struct site *site)
{
    expect_scalar_result(hart, &site->insn, NO_DOUBT);
}

void observe_before(struct hart *hart, const struct site *site)
{
    static void (*const observers[])(struct hart *, const struct site *) = {
        [KIND_INTEGER] = observe_integer, [KIND_LUI] = observe_upper,
        [KIND_AUIPC] = observe_upper,     [KIND_LOAD] = observe_load,
        [KIND_STORE] = observe_store,     [KIND_BRANCH] = observe_branch,
        [KIND_JAL] = observe_jump,        [KIND_JALR] = observe_jump,
        [KIND_FENCE] = observe_other,     [KIND_ATOMIC] = observe_atomic,
        [KIND_FLOAT] = observe_float,     [KIND_CSR] = observe_other,
        [KIND_SYSTEM] = observe_other,    [KIND_VSET] = observe_steering,
        [KIND_VLOAD] = observe_vector,    [KIND_VSTORE] = observe_vector,
        [KIND_VINTEGER] = observe_vector, [KIND_VFLOAT] = observe_vector,
        [KIND_VREDUCE] = observe_vector,  [KIND_VMASK] = observe_vector,
        [KIND_VPERMUTE] = observe_vector, [KIND_ILLEGAL] = observe_other,
    };
    _Static_assert(COUNT_OF(observers) == KIND_ILLEGAL + 1, "one for each kind");
    observers[site->insn.kind](hart, site);
}

static uint64_t bit_for(enum role role, unsigned reg)
{
    return (uint64_t)1 << scalar_number(role, reg);
}

uint64_t insn_concerns(const struct hart *hart, const struct site *site)
{
    const struct insn *insn = &site->insn;
    bool is_upper = insn->kind == KIND_LUI || insn->kind == KIND_AUIPC;
    if (insn_is_vector(insn) || may_change_lifetimes(hart, site) ||
        (is_upper && insn->rd == X_SP) || (hart->sim->dma && calls_or_returns(insn)))
        return UINT64_MAX;
    uint64_t named = bit_for(insn->rd_role, insn->rd) | bit_for(insn->rs1_role, insn->rs1) |
                     bit_for(insn->rs2_role, insn->rs2) |
                     bit_for(insn->row->format->rs3, insn->rs3);
    return named & ~(uint64_t)1;
}
