#include "sim/timing/walk.h"

#include "sim/board.h"
#include <assert.h>
#include <outboard/markers.h>

static const struct site *site_at(const struct walker *walker, uint64_t pc)
{
    const struct site *site = code_find(&walker->hart->engine->code, pc);
    assert(site);
    return site;
}

static ob_usage *add_cycles(const struct walker *walker, const uint32_t by_cause[OB_CAUSE_COUNT])
{
    ob_usage *usage = tally_at(walker->hart->tally, walker->at.scope, walker->at.pc);
    for (size_t cause = 0; cause < OB_CAUSE_COUNT; cause++)
        usage->by_cause[cause] += walker->times * by_cause[cause];
    return usage;
}

static bool has_lanes(const struct insn *insn)
{
    return insn_is_vector(insn) && !insn_ignores_vtype(insn) && insn->function != FN_TO_SCALAR &&
           insn->function != FN_FROM_SCALAR;
}

/* A vector access counts once, and has no size. */
static void count_events(uint64_t *events, const struct insn *insn, uint64_t times)
{
    bool stores = insn->kind == KIND_STORE || insn->kind == KIND_VSTORE;
    if (insn->kind == KIND_LOAD || insn->kind == KIND_STORE)
        events[(stores ? COUNT_STORES_BY_SIZE : COUNT_LOADS_BY_SIZE) + bit_length(insn->row->size) -
               1] += times;
    if (insn_accesses_memory(insn))
        events[stores ? COUNT_STORES : COUNT_LOADS] += times;
    else if (insn->row->unit != UNIT_SYSTEM)
        events[insn_is_jump(insn)    ? COUNT_JUMPS
               : insn_is_float(insn) ? COUNT_FLOAT
                                     : COUNT_INTEGER] += times;
}

static void charge(struct walker *walker, const struct insn *insn, unsigned outcome)
{
    const ob_machine *machine = walker->hart->sim->machine;
    struct position *at = &walker->at;
    uint32_t by_cause[OB_CAUSE_COUNT] = {[OB_CAUSE_DISPATCH] = !walker->hart->timed};
    if (walker->hart->timed)
        walker->cost += pipeline_step(machine, &at->state, insn, at->pc, at->config, outcome,
                                      walker->times ? by_cause : NULL);
    if (!walker->times)
        return;
    ob_usage *usage = add_cycles(walker, by_cause);
    usage->instructions += walker->times;
    usage->calls += at->scope & SCOPE_ENTERED ? walker->times : 0;
    count_events(walker->hart->events, insn, walker->times);
    if (has_lanes(insn)) {
        usage->lanes_used += walker->times * at->config.vl;
        usage->lanes_offered += walker->times * vtype_vlmax(&machine->isa, at->config.vtype);
    }
}

/* Runs one instruction through the model, and moves past it. Neither marker is in its region. */
static void pass(struct walker *walker, const struct site *site, unsigned outcome)
{
    const struct insn *insn = &site->insn;
    const struct isa *isa = &walker->hart->sim->machine->isa;
    struct position *at = &walker->at;
    if (insn->bits == OB_MARKER_END)
        at->scope &= ~(scope)SCOPE_MARKED;
    charge(walker, insn, outcome);
    at->scope &= ~(scope)SCOPE_ENTERED;
    if (insn->bits == OB_MARKER_BEGIN)
        at->scope |= SCOPE_MARKED;

    at->pc = site_next_pc(site, isa->xlen);
    if (insn->kind == KIND_JALR || jump_may_cross(walker->hart, site)) {
        at->pc = site->pc | 1;
    } else if (insn_is_jump(insn) && outcome) {
        at->pc = site_target_pc(site, isa->xlen);
    } else if (insn_configures_dynamically(insn) && !outcome) {
        at->pc |= 1;
        at->config = (struct vector_config){UINT16_MAX, 0};
    } else if (insn->kind == KIND_VSET) {
        at->config = vector_configure(isa, insn, at->config, UINT64_MAX, 0);
    }
}

void walk_path(struct walker *walker, unsigned path)
{
    const struct site *site = site_at(walker, walker->at.pc);
    if (insn_divides_vectors(&site->insn)) {
        unsigned step = division_step(vtype_element_size(walker->at.config.vtype));
        pass(walker, site, (path - FIRST_DIVISION) * step);
        return;
    }
    for (unsigned left = bit_length(path) - 1; left > 0;) {
        site = site_at(walker, walker->at.pc);
        pass(walker, site, insn_decides(&site->insn) && path >> --left & 1);
    }
}

void walk_straight(struct walker *walker, uint64_t pc)
{
    while (walker->at.pc != pc) {
        const struct site *site = site_at(walker, walker->at.pc);
        assert(!insn_decides(&site->insn) && !insn_divides_vectors(&site->insn));
        pass(walker, site, false);
    }
}

void walk_trap(struct walker *walker, uint64_t pc)
{
    uint32_t by_cause[OB_CAUSE_COUNT] = {0};
    walker->at.pc = pc;
    if (walker->hart->timed)
        walker->cost += pipeline_flush(walker->hart->sim->machine, &walker->at.state, by_cause);
    if (walker->hart->tallied)
        add_cycles(walker, by_cause);
}
