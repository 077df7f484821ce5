/* Blocks and their edges, calls, and the ways out. It keeps the same rules as llvm/control.c. */
#include "sim/jit/quick/emitter.h"

#include "sim/jit/quick/quick.h"
#include <stdlib.h>
#include <sys/mman.h>

/* No step or edge takes more, with its stubs; the largest is an access that tries every span. */
enum { MAX_BYTES_EACH = 64 * MAX_SPANS, MAX_LOOSE_ENDS_EACH = 8 };

static void jump_later(struct emitter *e, enum condition condition, const struct plan_block *block,
                       uint64_t pc)
{
    e->loose_ends[e->loose_end_count++] =
        (struct loose_end){x86_jump(&e->x, condition), block, pc, e->uncounted};
}

void emit_side_exit(struct emitter *e, enum condition condition)
{
    jump_later(e, condition, NULL, e->step->pc | 1);
}

/* At one cycle per instruction, the clock is the count. */
static void count_instructions(struct emitter *e)
{
    if (e->uncounted)
        x86_alu_number(&e->x, 8, ALU_ADD, e->plan->timed ? HART_FIELD(retired) : in(CLOCK),
                       e->uncounted);
    e->uncounted = 0;
}

/* Pushing the hart also aligns the stack. */
static void emit_call(struct emitter *e, struct operand callee)
{
    x86_bytes(&e->x, X86_PUSH + HART, 1);
    x86_op(&e->x, 4, X86_INDIRECT, INDIRECT_CALL, callee);
    x86_bytes(&e->x, X86_POP + HART, 1);
    x86_op(&e->x, 8, X86_LOAD, CLOCK, in(RAX));
    e->cache = (struct cache){0};
}

void emit_helper_call(struct emitter *e, uintptr_t helper)
{
    x86_number(&e->x, RAX, helper);
    emit_call(e, in(RAX));
}

/* The pc is in RDX. */
static void give_back(struct emitter *e)
{
    x86_op(&e->x, 8, X86_LOAD, RAX, in(CLOCK));
    x86_bytes(&e->x, X86_RET, 1);
}

/* Brings a timed machine's clock up to the pc in RDX, which is still there afterwards. */
static void settle(struct emitter *e, enum decision decision)
{
    if (!plan_walks_nodes(e->plan))
        return;
    x86_number(&e->x, RCX, decision);
    emit_helper_call(e, (uintptr_t)e->plan->helpers->settle);
}

static void settle_at(struct emitter *e, uint64_t pc, enum decision decision)
{
    if (plan_walks_nodes(e->plan))
        x86_number(&e->x, RDX, pc);
    settle(e, decision);
}

/* The profile goes on growing, for LLVM's sake. */
static void note_outcome(struct emitter *e, bool outcome)
{
    x86_number(&e->x, RAX, (uintptr_t)&e->step->site->profile.went[outcome]);
    x86_op(&e->x, 4, X86_INDIRECT, INDIRECT_INC, at(RAX, 0));
}

/* ---- Edges ---- */

static void check_deadline(struct emitter *e, const struct plan_block *block)
{
    x86_op(&e->x, 8, X86_LEA, RAX, at(CLOCK, block->reach));
    x86_alu(&e->x, 8, ALU_CMP, RAX, HART_FIELD(deadline));
    jump_later(e, IF_ABOVE, NULL, block->pc | 1);
}

static void burn_fuel(struct emitter *e, const struct plan_block *block)
{
    x86_number(&e->x, RAX, (uintptr_t)e->fuel);
    x86_alu_number(&e->x, 4, ALU_SUB, at(RAX, 0), (int32_t)MIN(block->reach, 100));
    jump_later(e, IF_NEGATIVE, NULL, block->pc);
}

/* `next` is the block that will be emitted right here, if any. */
static void take_edge(struct emitter *e, const struct edge *edge, const struct plan_block *next)
{
    count_instructions(e);
    if (edge->kind == EDGE_EXIT) {
        jump_later(e, ALWAYS, NULL, edge->pc | 1);
    } else if (edge->kind == EDGE_LINK) {
        x86_number(&e->x, RDX, edge->pc);
        x86_number(&e->x, RAX, (uintptr_t)edge->native);
        x86_op(&e->x, 4, X86_INDIRECT, INDIRECT_JMP, at(RAX, 0));
    } else if (&e->plan->blocks[edge->block] != next) {
        jump_later(e, ALWAYS, &e->plan->blocks[edge->block], 0);
    }
}

/* ---- Endings ---- */

static void compare_pc(struct emitter *e, uint64_t pc)
{
    x86_number(&e->x, RCX, pc);
    x86_alu(&e->x, 8, ALU_CMP, RDX, in(RCX));
}

/* Leaves the jump's target in RDX. */
static void find_target(struct emitter *e)
{
    const struct insn *insn = &e->step->insn;
    if (insn->kind == KIND_JAL) {
        x86_number(&e->x, RDX, step_target_pc(e->plan, e->step));
        return;
    }
    x86_op(&e->x, e->word, X86_LEA, RDX, at(read_x(e, insn->rs1), insn->imm));
    x86_alu_number(&e->x, e->word, ALU_AND, in(RDX), ~1);
    if (!isa_has(&e->plan->isa, EXT_C)) {
        x86_number(&e->x, RCX, 2);
        x86_op(&e->x, 4, X86_TEST, RCX, in(RDX));
        emit_side_exit(e, IF_NOT_EQUAL);
    }
    x86_number(&e->x, RCX, e->step->pc);
    x86_op(&e->x, 8, X86_STORE, RCX, HART_FIELD(jumped_from));
}

static void finish_jump(struct emitter *e)
{
    write_number(e, e->step->insn.rd, step_next_pc(e->plan, e->step));
    e->uncounted++;
    count_instructions(e);
    note_outcome(e, true);
    settle(e, DECIDED_TAKEN);
}

static void take_branch(struct emitter *e, const struct edge *edge, bool taken,
                        const struct plan_block *next)
{
    e->uncounted++;
    note_outcome(e, taken);
    settle_at(e, edge->pc, taken ? DECIDED_TAKEN : DECIDED_NOT_TAKEN);
    take_edge(e, edge, next);
}

static void emit_branch(struct emitter *e, const struct plan_block *block)
{
    static const enum condition conditions[] = {IF_EQUAL, IF_NOT_EQUAL, 0,        0,
                                                IF_LESS,  IF_NOT_LESS,  IF_BELOW, IF_NOT_BELOW};
    const struct insn *insn = &e->step->insn;
    enum host_reg a = read_x(e, insn->rs1);
    if (insn->rs2)
        x86_alu(&e->x, e->word, ALU_CMP, a, in(read_x(e, insn->rs2)));
    else
        x86_alu_number(&e->x, e->word, ALU_CMP, in(a), 0);

    /* The way that leads to the next block comes last. */
    const struct edge *edges = block->edges;
    bool last = edges[0].kind == EDGE_EXIT ||
                (edges[1].kind == EDGE_BLOCK && &e->plan->blocks[edges[1].block] == block + 1);
    enum condition to_last = conditions[insn->funct3] ^ !last;
    if (edges[!last].kind == EDGE_EXIT) {
        emit_side_exit(e, to_last ^ 1);
    } else {
        struct emitter before = *e;
        uint8_t *skip = x86_jump(&e->x, to_last);
        take_branch(e, &edges[!last], !last, NULL);
        x86_land(skip, e->x.next);
        e->uncounted = before.uncounted;
        e->cache = before.cache;
    }
    take_branch(e, &edges[last], last, block + 1);
}

static void emit_switch(struct emitter *e, const struct plan_block *block)
{
    find_target(e);
    struct emitter before = *e;
    for (const struct edge *edge = block->edges; edge < block->edges + block->edge_count; edge++) {
        compare_pc(e, edge->pc);
        uint8_t *other = x86_jump(&e->x, IF_NOT_EQUAL);
        finish_jump(e);
        take_edge(e, edge, NULL);
        x86_land(other, e->x.next);
        e->uncounted = before.uncounted;
        e->cache = before.cache;
    }
    emit_side_exit(e, ALWAYS);
}

/* Carries on if a helper has got the hart to the next instruction, and else passes its word up. */
static void return_unless_back(struct emitter *e)
{
    compare_pc(e, step_next_pc(e->plan, e->step));
    uint8_t *back = x86_jump(&e->x, IF_EQUAL);
    x86_bytes(&e->x, X86_RET, 1);
    x86_land(back, e->x.next);
}

static void go_on_after_call(struct emitter *e, const struct plan_block *block)
{
    if (block->edges->kind == EDGE_BLOCK)
        check_deadline(e, &e->plan->blocks[block->edges->block]);
    take_edge(e, block->edges, block + 1);
}

/* Leaves in RAX the native code for the pc in RDX, or the stub that says there is none. */
static void look_up_native(struct emitter *e)
{
    x86_op(&e->x, 4, X86_LOAD, RCX, in(RDX));
    x86_alu_number(&e->x, 4, ALU_AND, in(RCX), (ENTRY_POINT_COUNT - 1) << 2);
    x86_number(&e->x, R8, (uintptr_t)e->plan->entry_points);
    x86_number(&e->x, RAX, (uintptr_t)e->plan->helpers->not_compiled);
    x86_op(&e->x, 8, X86_LEA, R9, at(RDX, 1));
    x86_alu(&e->x, 8, ALU_CMP, R9, indexed(R8, RCX, 2, offsetof(struct entry_point, tag)));
    x86_op(&e->x, 8, X86_CMOV + IF_EQUAL, RAX,
           indexed(R8, RCX, 2, offsetof(struct entry_point, native)));
}

static void emit_guest_call(struct emitter *e, const struct plan_block *block)
{
    find_target(e);
    finish_jump(e);
    if (block->callee)
        x86_number(&e->x, RAX, (uintptr_t)block->callee);
    else
        look_up_native(e);
    emit_call(e, block->callee ? at(RAX, 0) : in(RAX));
    compare_pc(e, step_next_pc(e->plan, e->step));
    uint8_t *at_once = x86_jump(&e->x, IF_EQUAL);
    emit_helper_call(e, (uintptr_t)e->plan->helpers->resume);
    return_unless_back(e);
    x86_land(at_once, e->x.next);
    go_on_after_call(e, block);
}

static void emit_fallback(struct emitter *e, const struct plan_block *block)
{
    count_instructions(e);
    x86_number(&e->x, RDX, (uintptr_t)e->step->site);
    x86_number(&e->x, RCX, e->step->fallback);
    x86_number(&e->x, R8, block->edge_count);
    emit_helper_call(e, (uintptr_t)e->plan->helpers->fall_back);
    if (!block->edge_count) {
        x86_bytes(&e->x, X86_RET, 1);
        return;
    }
    return_unless_back(e);
    go_on_after_call(e, block);
}

static void emit_fall(struct emitter *e, const struct plan_block *block)
{
    const struct edge *edge = block->edges;
    if (e->step->insn.kind == KIND_JAL) {
        find_target(e);
        finish_jump(e);
    } else {
        emit_step(e);
        e->uncounted++;
        if (edge->kind != EDGE_BLOCK || e->plan->blocks[edge->block].heads_loop)
            settle_at(e, edge->pc, UNDECIDED);
    }
    take_edge(e, edge, block + 1);
}

/* ---- Blocks ---- */

static bool is_reached_only_from(const struct plan *plan, const struct plan_block *block,
                                 const struct plan_block *from)
{
    for (uint32_t i = 0;
         i < from->edge_count && block->predecessors == 1 && from->ending != END_SWITCH; i++)
        if (from->edges[i].kind == EDGE_BLOCK && &plan->blocks[from->edges[i].block] == block)
            return true;
    return false;
}

static void emit_block(struct emitter *e, const struct plan_block *block)
{
    bool is_entry = block == e->plan->blocks;
    e->uncounted = 0;
    if (is_entry || !is_reached_only_from(e->plan, block, block - 1))
        e->cache = (struct cache){0};
    if (is_entry || block->heads_loop) {
        check_deadline(e, block);
        burn_fuel(e, block);
    }
    for (e->step = block->steps; e->step + 1 < block->steps + block->step_count; e->step++) {
        emit_step(e);
        e->uncounted++;
    }
    switch (block->ending) {
    case END_BRANCH: emit_branch(e, block); break;
    case END_SWITCH: emit_switch(e, block); break;
    case END_CALL: emit_guest_call(e, block); break;
    case END_FALLBACK: emit_fallback(e, block); break;
    case END_LEAVE:
        find_target(e);
        finish_jump(e);
        give_back(e);
        break;
    default: emit_fall(e, block); break;
    }
}

static void emit_entry_checks(struct emitter *e)
{
    const struct plan *plan = e->plan;
    if (plan->needs) {
        x86_number(&e->x, RAX, plan->needs);
        x86_op(&e->x, 4, X86_TEST, RAX, HART_FIELD(ready));
        jump_later(e, IF_EQUAL, NULL, plan->blocks[0].pc | 1);
    }
    if (plan->calls) {
        x86_alu(&e->x, 8, ALU_CMP, RSP, HART_FIELD(stack_limit));
        jump_later(e, IF_NOT_ABOVE, NULL, plan->blocks[0].pc | 1);
    }
}

static void tie_loose_ends(struct emitter *e, uint8_t *const *tops)
{
    uint8_t *side_exit = e->x.next;
    x86_number(&e->x, RAX, (uintptr_t)e->plan->translation);
    x86_op(&e->x, 8, X86_STORE, RAX, HART_FIELD(departed));
    give_back(e);
    for (const struct loose_end *end = e->loose_ends; end < e->loose_ends + e->loose_end_count;
         end++) {
        x86_land(end->jump, end->block ? tops[end->block - e->plan->blocks] : e->x.next);
        if (end->block)
            continue;
        e->uncounted = end->uncounted;
        count_instructions(e);
        x86_number(&e->x, RDX, end->pc);
        x86_land(x86_jump(&e->x, ALWAYS), side_exit);
    }
}

static bool map_pages(struct quick_pages *pages)
{
    void *writable = mmap(NULL, QUICK_CAPACITY, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (writable == MAP_FAILED)
        return false;
    /* Resizing a shared mapping from nothing makes a second view of it. */
    void *executable = mremap(writable, 0, QUICK_CAPACITY, MREMAP_MAYMOVE);
    *pages = (struct quick_pages){writable, executable == MAP_FAILED ? NULL : executable, 0};
    if (pages->executable && mprotect(executable, QUICK_CAPACITY, PROT_READ | PROT_EXEC) == 0)
        return true;
    quick_release(pages);
    return false;
}

void quick_release(struct quick_pages *pages)
{
    pages_unmap(pages->writable, QUICK_CAPACITY);
    pages_unmap(pages->executable, QUICK_CAPACITY);
    *pages = (struct quick_pages){0};
}

bool quick_compile(struct quick_pages *pages, const struct plan *plan, int32_t *fuel,
                   struct native_code *code)
{
    size_t parts = plan->step_count + plan->edge_count + 1;
    if ((!pages->writable && !map_pages(pages)) ||
        pages->used + parts * MAX_BYTES_EACH > QUICK_CAPACITY)
        return false;
    uint8_t *start = pages->writable + pages->used,
            **tops = calloc(plan->block_count, sizeof *tops);
    struct emitter e = {{start},
                        plan,
                        fuel,
                        plan->isa.xlen / 8,
                        .loose_ends = malloc(parts * MAX_LOOSE_ENDS_EACH * sizeof *e.loose_ends)};
    bool ok = tops && e.loose_ends;
    if (ok) {
        emit_entry_checks(&e);
        for (uint32_t i = 0; i < plan->block_count; i++) {
            tops[i] = e.x.next;
            emit_block(&e, &plan->blocks[i]);
        }
        tie_loose_ends(&e, tops);
        size_t length = (size_t)(e.x.next - start);
        *code = (struct native_code){(native_fn *)(pages->executable + pages->used), length,
                                     round_up(length, 64), NULL};
        pages->used += code->size;
    }
    free(e.loose_ends);
    free(tops);
    return ok;
}
