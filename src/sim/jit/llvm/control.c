/* Control flow: blocks and their edges, calls, and the ways out of a region. */
#include "sim/jit/llvm/join.h"

#include "sim/timing/timing.h"
#include <assert.h>
#include <stdlib.h>

#define ALL_REGS (reg_bit(REG_COUNT) - 1)

/* ---- Ways out ---- */

static void give_back(struct lifter *l, value clock, value pc)
{
    LLVMBuildAggregateRet(l->ir.builder, (value[]){clock, pc}, 2);
}

/* Leaves everything but the clock in the hart, and forgets it. */
static void hand_over(struct lifter *l)
{
    write_back(l, ALL_REGS);
    clock_retire(l, 0);
    if (l->state.decisions)
        store(&l->ir, l->state.path, HART_FIELD(l, path));
    l->state = (struct state){.clock = clock_now(l), .path = constant(l->ir.i32, PATH_EMPTY)};
}

static void take_side_exit(struct lifter *l, uint64_t pc)
{
    const struct ir *ir = &l->ir;
    hand_over(l);
    label from = here(ir);
    if (!l->side_exit) {
        l->side_exit = new_label(ir);
        move_to(ir, l->side_exit);
        l->side_exit_clock = LLVMBuildPhi(ir->builder, ir->i64, "");
        l->side_exit_pc = LLVMBuildPhi(ir->builder, ir->i64, "");
        store(ir, constant_pointer(ir, (uintptr_t)l->plan->translation), HART_FIELD(l, departed));
        give_back(l, l->side_exit_clock, l->side_exit_pc);
        move_to(ir, from);
    }
    merge_also(l->side_exit_clock, l->state.clock, from);
    merge_also(l->side_exit_pc, constant(ir->i64, pc | 1), from);
    jump(ir, l->side_exit);
}

static void set_checkpoint(struct lifter *l, uint64_t pc)
{
    l->checkpoint = (struct checkpoint){true, pc, l->state, .exit = NULL};
}

static label checkpoint_exit(struct lifter *l)
{
    struct checkpoint *checkpoint = &l->checkpoint;
    assert(checkpoint->valid);
    if (!checkpoint->exit) {
        struct state state = l->state;
        label place = here(&l->ir);
        checkpoint->exit = new_label(&l->ir);
        move_to(&l->ir, checkpoint->exit);
        l->state = checkpoint->state;
        take_side_exit(l, checkpoint->pc);
        l->state = state;
        move_to(&l->ir, place);
    }
    return checkpoint->exit;
}

void guard(struct lifter *l, value condition)
{
    if (condition != constant(l->ir.i1, true))
        expect(&l->ir, condition, checkpoint_exit(l));
}

void commit(struct lifter *l)
{
    clear_suspects(l);
    l->checkpoint.valid = false;
}

static value native_at(const struct lifter *l, native_fn *const *slot)
{
    return load(&l->ir, l->ir.pointer, constant_pointer(&l->ir, (uintptr_t)slot));
}

static value call_native(struct lifter *l, value native, value pc)
{
    value result = call(&l->ir, l->result_type, native, LIST(l->hart, l->state.clock, pc));
    LLVMAddCallSiteAttribute(result, LLVMAttributeFunctionIndex, preserves_nothing(&l->ir));
    return result;
}

static void take_link(struct lifter *l, const struct edge *edge)
{
    clock_settle(l, edge->pc);
    hand_over(l);
    value result = call_native(l, native_at(l, edge->native), constant(l->ir.i64, edge->pc));
    LLVMSetTailCallKind(result, LLVMTailCallKindMustTail);
    LLVMBuildRet(l->ir.builder, result);
}

/* ---- Edges ---- */

/* Lets the block begin only if it cannot run past the deadline before the next check. */
static void check_deadline(struct lifter *l, const struct plan_block *block)
{
    const struct ir *ir = &l->ir;
    clock_settle(l, block->pc);
    set_checkpoint(l, block->pc);
    l->state.clock = plus(ir, l->state.clock, l->state.lag + block->reach);
    l->state.lag = -(int64_t)block->reach;
    l->checkpoint.state = l->state;
    value deadline = LLVMBuildLoad2(ir->builder, ir->i64, HART_FIELD(l, deadline), "");
    LLVMSetVolatile(deadline, true);
    guard(l, compare(ir, LLVMIntULE, l->state.clock, deadline));
}

static void enter_block(struct lifter *l, uint32_t index, float frequency, bool checked)
{
    const struct plan_block *block = &l->plan->blocks[index];
    bool coming_round = l->joins[index].top;
    if (block->predecessors > 1 || !l->checkpoint.suspect_count)
        commit(l);
    if (checked || block->heads_loop)
        check_deadline(l, block);
    for (const struct range_check *check = block->hoisted;
         check < block->hoisted + block->hoisted_count; check++) {
        regset inputs = reg_bit(check->at.base) | reg_bit(check->at.index);
        if (!coming_round || block->loop_hands_over || block->loop_is_entered_twice ||
            block->loop_writes & inputs)
            guard(l, range_holds_now(l, check));
    }
    if (block->heads_loop)
        join_prepare(l, block);
    l->checkpoint.valid = l->checkpoint.suspect_count;
    join_arrive(l, index, frequency);
}

static void take_edge(struct lifter *l, const struct plan_block *block, const struct edge *edge)
{
    float total = 0;
    for (uint32_t i = 0; i < block->edge_count; i++)
        total += (float)block->edges[i].weight;
    if (edge->kind != EDGE_BLOCK)
        commit(l);
    if (edge->kind == EDGE_BLOCK)
        enter_block(l, edge->block, block->frequency * (float)edge->weight / total,
                    block_hands_over(block));
    else if (edge->kind == EDGE_LINK)
        take_link(l, edge);
    else
        take_side_exit(l, edge->pc);
}

/* ---- Endings ---- */

static value jalr_target(struct lifter *l)
{
    const struct insn *insn = &l->step->insn;
    return masked_by(&l->ir, plus(&l->ir, get(l, insn->rs1), insn->imm), ~(uint64_t)1);
}

/* The same, for a jump to who knows where, which might have to trap. */
static value checked_jalr_target(struct lifter *l)
{
    value target = jalr_target(l);
    if (!isa_has(&l->plan->isa, EXT_C))
        guard(l, compare_to(&l->ir, LLVMIntEQ, masked_by(&l->ir, target, 2), 0));
    store(&l->ir, x_constant(l, l->step->pc), HART_FIELD(l, jumped_from));
    return resize(&l->ir, target, 64, false);
}

/* Finishes a jal or a jalr to `target`, which may be that of a known edge. */
static void finish_jump(struct lifter *l, value target, const struct edge *known)
{
    set(l, l->step->insn.rd, x_constant(l, step_next_pc(l->plan, l->step)));
    clock_count_instruction(l);
    clock_decide(l, true);
    if (l->step->crosses || l->step->insn.kind == KIND_JALR)
        clock_resolve(l, target, false, known);
}

static void finish_vset(struct lifter *l, struct knowledge known, value vl)
{
    const struct ir *ir = &l->ir;
    const struct insn *insn = &l->step->insn;
    if (known.vl_is_lanes)
        vl = constant(ir->i32, known.lanes);
    set(l, REG_VL, vl);
    set(l, REG_VTYPE, constant(ir->i32, known.vtype));
    set(l, insn->rd, resize(ir, vl, l->xlen, false));
    clock_count_instruction(l);
    if (!insn_decides(insn))
        return;
    bool outcome =
        known.vl_is_lanes &&
        vset_outcome(&l->plan->isa, insn, (struct vector_config){known.vtype, known.lanes});
    clock_decide(l, outcome);
    if (!outcome)
        clock_resolve(l, plus(ir, times(ir, vl, 1 << 16), known.vtype), true, NULL);
}

/* The vl that a vset asks for. */
static value wanted_vl(struct lifter *l)
{
    const struct insn *insn = &l->step->insn;
    if (insn->rs1_role == ROLE_IMMEDIATE || insn->rs1 || insn->rd)
        return insn->rs1_role == ROLE_IMMEDIATE ? x_constant(l, insn->rs1)
               : insn->rs1                      ? get(l, insn->rs1)
                                                : x_constant(l, UINT64_MAX);
    struct knowledge known = l->step->known;
    return known.vl_is_lanes ? x_constant(l, known.lanes)
                             : resize(&l->ir, get(l, REG_VL), l->xlen, false);
}

static void lift_static_vset(struct lifter *l)
{
    const struct ir *ir = &l->ir;
    unsigned vtype = (unsigned)l->step->insn.imm;
    value wanted = wanted_vl(l), vlmax = x_constant(l, vtype_vlmax(&l->plan->isa, vtype));
    value vl = choose(ir, compare(ir, LLVMIntULT, wanted, vlmax), wanted, vlmax);
    finish_vset(l, (struct knowledge){.vtype = (uint16_t)vtype}, resize(ir, vl, 32, false));
}

/* Whether `wanted` gives the class of vl that the edge is for. */
static value vl_matches(struct lifter *l, value wanted, struct knowledge known)
{
    bool widest = known.lanes == vtype_vlmax(&l->plan->isa, known.vtype);
    LLVMIntPredicate relation = known.vl_is_lanes ? widest ? LLVMIntUGE : LLVMIntEQ
                                : widest          ? LLVMIntULT
                                                  : LLVMIntULE;
    return compare_to(&l->ir, relation, wanted, known.lanes);
}

/* What has to hold for a branch, a vset or a discovery to take this edge. */
static value edge_condition(struct lifter *l, const struct plan_block *block,
                            const struct edge *edge)
{
    const struct ir *ir = &l->ir;
    switch (block->ending) {
    case END_BRANCH: {
        const struct insn *insn = &l->step->insn;
        value taken =
            integer_function(ir, insn->function, get(l, insn->rs1), get(l, insn->rs2), NULL);
        return edge == block->edges ? invert(ir, taken) : taken;
    }
    case END_VSET: return vl_matches(l, wanted_vl(l), edge->known);
    case END_CALLEE: return compare_to(ir, LLVMIntEQ, get(l, block->callee_register), edge->callee);
    case END_CONFIG: return vl_matches(l, get(l, REG_VL), edge->known);
    default: return compare_to(ir, LLVMIntEQ, get(l, REG_VXRM), edge->known.vxrm);
    }
}

/* Tries the edges in turn. Where none fits, or one was never seen taken, the interpreter looks. */
static void lift_fork(struct lifter *l, const struct plan_block *block)
{
    const struct ir *ir = &l->ir;
    const struct edge *edges = block->edges, *end = edges + block->edge_count;
    if (block->ending == END_VSET && l->step->insn.rs2_role == ROLE_X)
        guard(l, compare_to(ir, LLVMIntEQ, get(l, l->step->insn.rs2), edges->known.vtype));
    if (block->ending == END_CONFIG && edges < end)
        guard(l, compare_to(ir, LLVMIntEQ, get(l, REG_VTYPE), edges->known.vtype));
    bool exhaustive =
        block->ending == END_CALLEE ||
        (block->edge_count == 2 && edges[0].kind != EDGE_EXIT && edges[1].kind != EDGE_EXIT &&
         (block->ending == END_BRANCH || (block->ending != END_VXRM && block_takes_any_vl(block))));
    label otherwise = exhaustive ? NULL : checkpoint_exit(l);
    if (l->checkpoint.suspect_count)
        checkpoint_exit(l); /* once, for all the edges */

    for (const struct edge *edge = edges; edge < end; edge++) {
        if (edge->kind == EDGE_EXIT)
            continue;
        bool last = edge + 1 == end || edge[1].kind == EDGE_EXIT;
        label taken = new_label(ir), rest = last ? otherwise : new_label(ir);
        if (!rest)
            jump(ir, taken);
        else
            weigh(ir, LLVMBuildCondBr(ir->builder, edge_condition(l, block, edge), taken, rest), 2,
                  last ? (uint32_t[]){1 << 20, 1} : (uint32_t[]){edge->weight, edge[1].weight});

        struct state before = l->state;
        struct checkpoint checkpoint = l->checkpoint;
        move_to(ir, taken);
        if (block->ending == END_VSET) {
            finish_vset(l, edge->known, resize(ir, wanted_vl(l), 32, false));
        } else if (block->ending == END_BRANCH) {
            clock_count_instruction(l);
            clock_decide(l, edge != edges);
        }
        take_edge(l, block, edge);
        if (last)
            return;
        l->state = before;
        l->checkpoint = checkpoint;
        move_to(ir, rest);
    }
    jump(ir, otherwise);
}

static void lift_switch(struct lifter *l, const struct plan_block *block)
{
    const struct ir *ir = &l->ir;
    uint64_t lowest = UINT64_MAX, spread = 0;
    for (uint32_t i = 0; i < block->edge_count; i++) {
        lowest = MIN(lowest, block->edges[i].pc);
        spread |= block->edges[i].pc - block->edges[0].pc;
    }
    /* Rotating makes the cases dense, and sends a misaligned target to the default. */
    unsigned unit = spread ? (unsigned)__builtin_ctzll(spread) : 0;
    const struct insn *insn = &l->step->insn;
    value offset = plus(ir, get(l, insn->rs1), insn->imm - (int64_t)lowest);
    value key = intrinsic(ir, "fshr", LIST(offset, offset, x_constant(l, unit)));
    value cases = LLVMBuildSwitch(ir->builder, key, checkpoint_exit(l), block->edge_count);

    uint32_t weights[1 + MAX_JUMP_TARGETS] = {0};
    struct state before = l->state;
    for (uint32_t i = 0; i < block->edge_count; i++) {
        const struct edge *edge = &block->edges[i];
        move_to(ir, new_label(ir));
        LLVMAddCase(cases, x_constant(l, (edge->pc - lowest) >> unit), here(ir));
        weights[1 + i] = edge->weight;
        l->state = before;
        finish_jump(l, constant(ir->i64, edge->pc), edge);
        take_edge(l, block, edge);
    }
    weigh(ir, cases, 1 + block->edge_count, weights);
}

static value likely_choice(const struct ir *ir, value condition, value yes, value no)
{
    value choice = choose(ir, condition, yes, no);
    weigh(ir, choice, 2, (uint32_t[]){1 << 20, 1});
    return choice;
}

/* The native code for a pc that is only known at run time, or the stub that says there is none. */
static value look_up_native(struct lifter *l, value pc)
{
    const struct ir *ir = &l->ir;
    _Static_assert(sizeof(struct entry_point) == 16, "the index is scaled by a shift");
    value entry =
        at_offset(ir, constant_pointer(ir, (uintptr_t)l->plan->entry_points),
                  times(ir, masked_by(ir, pc, (uint64_t)(ENTRY_POINT_COUNT - 1) << 2), 4));
    value native = load(ir, ir->pointer, at(ir, entry, offsetof(struct entry_point, native)));
    value found = compare(ir, LLVMIntEQ, load(ir, ir->i64, entry), plus(ir, pc, 1));
    return likely_choice(ir, found, native,
                         constant_pointer(ir, (uintptr_t)l->plan->helpers->not_compiled));
}

static value result_field(const struct lifter *l, value result, unsigned index)
{
    return LLVMBuildExtractValue(l->ir.builder, result, index, "");
}

static value came_back(const struct lifter *l, value result)
{
    return compare_to(&l->ir, LLVMIntEQ, result_field(l, result, 1),
                      step_next_pc(l->plan, l->step));
}

/* Carries on if a helper has got the hart to the next instruction, and else passes its word up. */
static void continue_after(struct lifter *l, value result)
{
    const struct ir *ir = &l->ir;
    label abandon = new_label(ir), place = here(ir);
    move_to(ir, abandon);
    LLVMBuildRet(ir->builder, result);
    move_to(ir, place);
    expect(ir, came_back(l, result), abandon);
    l->state.clock = result_field(l, result, 0);
}

/* A guest call is a host call. If the callee stops short, a helper runs it to its return. */
static void lift_call(struct lifter *l, const struct plan_block *block)
{
    const struct ir *ir = &l->ir;
    uint64_t direct = step_target_pc(l->plan, l->step);
    value target = block->callee ? constant(ir->i64, direct) : checked_jalr_target(l);
    finish_jump(l, target, NULL);
    clock_settle(l, direct);
    hand_over(l);
    value result = call_native(
        l, block->callee ? native_at(l, block->callee) : look_up_native(l, target), target);

    label elsewhere = new_label(ir), back = new_label(ir);
    value clock = result_field(l, result, 0);
    expect(ir, came_back(l, result), elsewhere);
    label at_once = here(ir);
    jump(ir, back);

    move_to(ir, elsewhere);
    continue_after(l, call(ir, l->result_type,
                           constant_pointer(ir, (uintptr_t)l->plan->helpers->resume),
                           LIST(l->hart, clock, result_field(l, result, 1),
                                constant(ir->i64, step_next_pc(l->plan, l->step)))));
    label eventually = here(ir);
    jump(ir, back);

    move_to(ir, back);
    clock = merge(ir, clock, at_once);
    merge_also(clock, l->state.clock, eventually);
    l->state.clock = clock;
    take_edge(l, block, block->edges);
}

static void lift_fallback(struct lifter *l, const struct plan_block *block)
{
    const struct ir *ir = &l->ir;
    hand_over(l);
    value result =
        call(ir, l->result_type, constant_pointer(ir, (uintptr_t)l->plan->helpers->fall_back),
             LIST(l->hart, l->state.clock, constant_pointer(ir, (uintptr_t)l->step->site),
                  constant(ir->i32, l->step->fallback), constant(ir->i32, block->edge_count)));
    if (!block->edge_count) {
        LLVMBuildRet(ir->builder, result);
        return;
    }
    continue_after(l, result);
    take_edge(l, block, block->edges);
}

static void lift_leave(struct lifter *l)
{
    value target = checked_jalr_target(l);
    finish_jump(l, target, NULL);
    hand_over(l);
    give_back(l, l->state.clock, target);
}

/* ---- Blocks ---- */

static void lift_step(struct lifter *l)
{
    const struct insn *insn = &l->step->insn;
    switch (insn->kind) {
    case KIND_JAL:
        finish_jump(l, constant(l->ir.i64, step_target_pc(l->plan, l->step)), NULL);
        return;
    case KIND_VSET: lift_static_vset(l); return;
    case KIND_LUI: set(l, insn->rd, x_constant(l, (uint64_t)insn->imm)); break;
    case KIND_AUIPC: set(l, insn->rd, x_constant(l, l->step->pc + (uint64_t)insn->imm)); break;
    case KIND_INTEGER: lift_integer(l); break;
    case KIND_LOAD:
    case KIND_STORE: lift_access(l); break;
    case KIND_FLOAT: lift_float(l); break;
    case KIND_CSR: lift_csr(l); break;
    case KIND_VLOAD:
    case KIND_VSTORE: lift_vector_access(l); break;
    case KIND_VINTEGER:
    case KIND_VFLOAT: lift_vector_arithmetic(l); break;
    case KIND_VREDUCE: lift_vector_reduction(l); break;
    case KIND_VMASK: lift_vector_mask(l); break;
    case KIND_VPERMUTE: lift_vector_permutation(l); break;
    default: /* a fence; one thread sees its own accesses in order */
        if (l->plan->threaded)
            LLVMBuildFence(l->ir.builder, LLVMAtomicOrderingSequentiallyConsistent, false, "");
    }
    clock_count_instruction(l);
}

static void lift_block(struct lifter *l, const struct plan_block *block)
{
    bool last_step_ends_it = block->ending != END_FALL && block->ending < END_CONFIG;
    for (uint32_t i = 0; i < block->step_count; i++) {
        l->step = &block->steps[i];
        if (!spreads_nans(&l->step->insn))
            clear_suspects(l);
        if (!l->step->fallback)
            clock_prepare(l);
        if (l->step->may_exit && !l->checkpoint.valid)
            set_checkpoint(l, l->step->pc);
        if (i + last_step_ends_it < block->step_count)
            lift_step(l);
    }
    /* The test for NaNs can wait past a branch, so that an unrolled loop makes it once. */
    if (block->ending != END_BRANCH)
        clear_suspects(l);
    if (block->ending >= END_CONFIG && !l->checkpoint.valid)
        set_checkpoint(l, block->end_pc);

    switch (block->ending) {
    case END_FALL: take_edge(l, block, block->edges); break;
    case END_SWITCH: lift_switch(l, block); break;
    case END_LEAVE: lift_leave(l); break;
    case END_CALL: lift_call(l, block); break;
    case END_FALLBACK: lift_fallback(l, block); break;
    default: lift_fork(l, block); break;
    }
}

/* Refusing to start is not the plan's fault, so it is not counted as a side exit. */
static void lift_entry(struct lifter *l)
{
    const struct ir *ir = &l->ir;
    const struct plan *plan = l->plan;
    label entry = new_label(ir), refuse = new_label(ir);
    l->state = (struct state){.clock = LLVMGetParam(ir->function, 1),
                              .path = constant(ir->i32, PATH_EMPTY)};
    move_to(ir, refuse);
    give_back(l, l->state.clock, constant(ir->i64, plan->blocks[0].pc | 1));

    move_to(ir, entry);
    if (plan->needs) {
        value ready = masked_by(ir, load(ir, ir->i32, HART_FIELD(l, ready)), plan->needs);
        expect(ir, compare_to(ir, LLVMIntEQ, ready, plan->needs), refuse);
    }
    if (plan->calls) {
        value stack = intrinsic_of(ir, "stacksave", 1, &(type){ir->pointer}, 0, NULL);
        expect(ir,
               compare(ir, LLVMIntUGT, stack, load(ir, ir->pointer, HART_FIELD(l, stack_limit))),
               refuse);
    }
    enter_block(l, 0, 1, true);
}

bool lift_plan(struct lifter *l)
{
    const struct plan *plan = l->plan;
    l->joins = calloc(plan->block_count, sizeof *l->joins);
    l->arrivals = calloc(plan->edge_count + 1, sizeof *l->arrivals);
    l->pointers = calloc(plan->step_count + 1, sizeof *l->pointers);
    bool ok = l->pointers && l->joins && l->arrivals;
    if (ok)
        lift_entry(l);
    for (uint32_t i = 0; ok && i < plan->block_count; i++) {
        join_open(l, i);
        lift_block(l, &plan->blocks[i]);
    }
    free(l->pointers);
    free(l->arrivals);
    free(l->joins);
    return ok;
}
