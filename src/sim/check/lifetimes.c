/* Memory that is given out or given back, on the stack or the heap, counts as never written. */
#include "sim/check/shadow.h"

#include "sim/stack.h"

/* The most stack between one allocator and another that it calls. */
enum { ALLOCATOR_FRAMES = 512 };

static void forget(struct hart *hart, uint64_t address, uint64_t size)
{
    const struct shadow_memory *memory = size ? memory_holding(hart->shadow, address, size) : NULL;
    if (memory)
        shadow_memory_set(memory, (ob_range){address, size}, false);
}

/* ---- The stack ---- */

/* Any addition to sp, or copy to it, but a plain push; and whatever else makes room. */
static bool moves_sp(const struct site *site)
{
    const struct insn *insn = &site->insn;
    if (insn->kind != KIND_INTEGER || insn->rd != X_SP || insn_has(insn, WORD | UNSIGNED_WORD) ||
        (insn_pushes_frame(insn) && insn->imm < 0))
        return false;
    return site->grows_stack || insn->function == FN_ADD || insn->function == FN_SUB ||
           (insn->function >= FN_SH1ADD && insn->function <= FN_SH3ADD);
}

static bool adjusts_sp(const struct insn *insn)
{
    return insn->function == FN_ADD || insn->function == FN_SUB ? insn->rs1 == X_SP
                                                                : insn->rs2 == X_SP;
}

/* Drops those that lie below `sp`, and says whether the innermost that is left ends just there. */
static bool is_at_alloca(struct hart_shadow *shadow, uint64_t sp)
{
    for (; shadow->alloca_depth; shadow->alloca_depth--) {
        uint64_t bottom = shadow->allocas[(shadow->alloca_depth - 1) % KEPT_ALLOCAS];
        if (bottom >= sp)
            return bottom == sp;
    }
    return false;
}

/*
 * A copy to sp may be a switch to a stack that lies inside this one, so it gives something back
 * only if it undoes an alloca. And `la sp, top` ends in an addition that releases nothing.
 */
static void follow_sp(struct hart *hart, const struct site *site)
{
    struct hart_shadow *shadow = hart->shadow;
    uint64_t old = hart_x(hart, X_SP), new = hart_wrap(hart, sp_after(&site->insn, hart->x));
    if (new < old && site->grows_stack && !is_at_alloca(shadow, new))
        shadow->allocas[shadow->alloca_depth++ % KEPT_ALLOCAS] = new;
    if (new <= old || !range_holds(hart->stack.start, hart->stack.size, old, new - old))
        return;
    if (adjusts_sp(&site->insn) ? site->pc != shadow->after_upper_sp : is_at_alloca(shadow, old))
        forget(hart, old, new - old);
    is_at_alloca(shadow, new);
}

/* ---- The heap ---- */

static const ob_heap_function *allocator_at(const struct checker *checker, uint64_t pc)
{
    for (size_t i = 0; i < checker->allocator_count; i++)
        if (checker->allocators[i].entry == pc)
            return &checker->allocators[i];
    return NULL;
}

static ob_range *piece_for(const struct hart *hart, uint64_t address)
{
    return &hart->shadow->checker->pieces[hash_mix(0, address) % MAX_PIECES];
}

/* Returns its size, or OB_UNKNOWN. */
static uint64_t take_piece(struct hart *hart, uint64_t address)
{
    ob_range *piece = piece_for(hart, address);
    if (!address || piece->address != address)
        return address ? OB_UNKNOWN : 0;
    piece->address = 0;
    return piece->size;
}

/* An allocator that another calls is ignored: picolibc's calloc counts on malloc to clear. */
static void enter_allocator(struct hart *hart, const ob_heap_function *allocator,
                            uint64_t return_pc)
{
    struct request *request = &hart->shadow->request;
    uint64_t a = hart_x(hart, X_A0), b = hart_x(hart, X_A0 + 1), sp = hart_x(hart, X_SP);
    bool gives_back = allocator->kind == OB_LIKE_FREE || allocator->kind == OB_LIKE_REALLOC;
    uint64_t old_size = gives_back ? take_piece(hart, a) : 0;
    if (request->sp - sp < ALLOCATOR_FRAMES)
        return;
    switch (allocator->kind) {
    case OB_LIKE_MALLOC: *request = (struct request){return_pc, sp, a}; break;
    case OB_LIKE_CALLOC: *request = (struct request){return_pc, sp, a * b, a * b}; break;
    case OB_LIKE_REALLOC:
    case OB_LIKE_MEMALIGN: *request = (struct request){return_pc, sp, b, MIN(old_size, b)}; break;
    case OB_LIKE_FREE: forget(hart, a, old_size == OB_UNKNOWN ? 0 : old_size); break;
    }
}

static void leave_allocator(struct hart *hart)
{
    struct request *request = &hart->shadow->request;
    uint64_t address = hart_x(hart, X_A0);
    if (address) {
        *piece_for(hart, address) = (ob_range){address, request->size};
        forget(hart, address + request->written, request->size - request->written);
    }
    *request = (struct request){0};
}

static void follow_jump(struct hart *hart, const struct site *site)
{
    const struct insn *insn = &site->insn;
    const struct request *request = &hart->shadow->request;
    uint64_t to = insn->kind == KIND_JAL
                      ? site_target_pc(site, hart->isa.xlen)
                      : hart_wrap(hart, hart->x[insn->rs1] + (uint64_t)insn->imm);
    const ob_heap_function *allocator;
    if (to == request->return_pc && request->sp && request->sp == hart_x(hart, X_SP))
        leave_allocator(hart);
    else if (!insn_is_return(insn) && (allocator = allocator_at(hart->shadow->checker, to)))
        enter_allocator(hart, allocator,
                        insn->rd ? site_next_pc(site, hart->isa.xlen) : hart_x(hart, X_RA));
}

bool may_change_lifetimes(const struct hart *hart, const struct site *site)
{
    const struct checker *checker = hart->shadow->checker;
    if (site->insn.kind == KIND_JAL)
        return allocator_at(checker, site_target_pc(site, hart->isa.xlen));
    return site->insn.kind == KIND_JALR ? checker->allocator_count > 0 : moves_sp(site);
}

void follow_lifetimes(struct hart *hart, const struct site *site)
{
    if (insn_is_jump(&site->insn))
        follow_jump(hart, site);
    else if (moves_sp(site))
        follow_sp(hart, site);
}
