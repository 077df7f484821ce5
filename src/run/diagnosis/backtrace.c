/* The chain of calls: by debug information where there is some, and else by reading the code. */
#include "run/diagnosis/scene.h"

#include "run/diagnosis/prologue.h"
#include "sim/code.h"
#include "sim/hart.h"
#include <stdlib.h>

enum {
    MAX_CALLS = 1 << 20,
    INNER_SHOWN = 20, /* a longer chain has its middle left out */
    OUTER_SHOWN = 8,
    SEARCH_BYTES = 16384, /* for a function's prologue */
    THUMB_PROLOGUE_BYTES = 32,
    DWARF_CSRS = 4096,
};

bool fetch_instruction(ob_session *session, uint64_t pc, uint32_t *bits)
{
    const struct region *memory = session_region_at(session, pc);
    *bits = 0;
    return memory && memory->access & ACCESS_EXECUTE &&
           (guest_read(session, pc, bits, 4) || guest_read(session, pc, bits, 2));
}

struct insn instruction_at(ob_session *session, uint64_t pc)
{
    uint32_t bits;
    fetch_instruction(session, pc, &bits);
    return decode(&session->machine->isa, session->machine->variant ? 0 : bits);
}

/* ---- From a function to its caller ---- */

static struct frame_effect effect_at(ob_session *session, uint64_t pc)
{
    uint32_t bits;
    fetch_instruction(session, pc, &bits);
    return frame_effect_of(session->machine, &bits, session->image->big_endian);
}

/* On MIPS a delay slot comes between. */
bool follows_call(ob_session *session, uint64_t pc)
{
    unsigned slot = session->machine->family->kind == FAMILY_MIPS ? 4 : 0;
    for (unsigned length = 2; length <= 4; length += 2) {
        struct frame_effect effect = effect_at(session, pc - slot - length);
        if (effect.length == length && effect.calls && pc % 2 == 0)
            return true;
    }
    return false;
}

static bool read_word(void *session, uint64_t address, uint64_t *word)
{
    return guest_read_number(session, address, session_word_size(session), word);
}

static bool read_register(void *session, unsigned number, uint64_t *value)
{
    return number >= DWARF_CSRS &&
           ob_session_get_register(value, session, OB_REGISTER_CSR + number - DWARF_CSRS, NULL) ==
               OB_OK;
}

/* With no symbol, the nearest push will do. A return comes first if the function has no frame. */
static uint64_t function_start(ob_session *session, uint64_t pc, bool may_be_leaf)
{
    const struct symbol *function = image_function_at(session->image, pc - !may_be_leaf);
    if (function && function->size)
        return function->address;
    unsigned step = session->machine->family->kind == FAMILY_MIPS ? 4 : 2;
    for (uint64_t back = step; back < SEARCH_BYTES && back <= pc; back += step) {
        struct frame_effect effect = effect_at(session, pc - back);
        bool begins =
            session->machine->family->kind == FAMILY_ARM ? effect.saves_ra : effect.pushes;
        if (begins || (may_be_leaf && effect.returns))
            return pc - back;
    }
    return pc;
}

/* Thumb code makes room for its variables only after it has saved lr. */
static bool unwind_by_prologue(ob_session *session, const struct activation *callee, bool innermost,
                               struct activation *caller)
{
    const struct family *family = session->machine->family;
    uint64_t size = 0, saved_at = 0; /* below the caller's sp */
    uint64_t start = function_start(session, callee->pc, innermost), end = start + SEARCH_BYTES;
    for (uint64_t pc = start; pc < MIN(callee->pc, end);) {
        struct frame_effect effect = effect_at(session, pc);
        size += effect.pushes;
        if (effect.saves_ra && !saved_at) {
            saved_at = size - (uint64_t)effect.ra_offset;
            end = family->kind == FAMILY_ARM ? pc + THUMB_PROLOGUE_BYTES : pc;
        }
        pc += effect.length;
    }
    *caller = (struct activation){callee->registers[family->ra], .known = 1U << family->sp};
    uint64_t sp = caller->registers[family->sp] = callee->registers[family->sp] + size;
    return saved_at ? read_word(session, sp - saved_at, &caller->pc) : innermost;
}

/* Every step has to land just after a call, and further up the stack, so a smashed one ends it. */
static bool is_credible(ob_session *session, const struct activation *callee, bool innermost,
                        struct activation *caller)
{
    unsigned sp = session->machine->family->sp;
    caller->pc = image_code_address(session->image, caller->pc);
    return caller->known >> sp & 1 && follows_call(session, caller->pc) &&
           caller->registers[sp] + innermost > callee->registers[sp];
}

/*
 * Compilers make a frame only on the paths that need one, and clang's rules do not say so. But if
 * ra follows a call in another function, this one has made no call since, and has to return there.
 * On Arm that does not hold, since a callee may return without restoring lr.
 */
static bool contradicts_ra(ob_session *session, const struct activation *innermost,
                           const struct activation *caller)
{
    const struct family *family = session->machine->family;
    const struct symbol *function = image_function_at(session->image, innermost->pc);
    uint64_t ra = innermost->registers[family->ra];
    return family->kind != FAMILY_ARM && caller->pc != ra && function && function->size &&
           image_function_at(session->image, ra - 1) != function && follows_call(session, ra);
}

/* After a jump to nowhere, or in an epilogue that the rules leave out, ra alone leads back. */
static bool step_out(ob_session *session, struct activation *at, bool innermost)
{
    const struct stack_reader reader = {read_word, read_register, session};
    struct activation callee = *at;
    uint32_t bits;
    if (fetch_instruction(session, callee.pc, &bits) &&
        ((debug_unwind(session_debug(session), callee.pc - !innermost, &callee, &reader, at) &&
          is_credible(session, &callee, innermost, at)) ||
         (unwind_by_prologue(session, &callee, innermost, at) &&
          is_credible(session, &callee, innermost, at))) &&
        !(innermost && contradicts_ra(session, &callee, at)))
        return true;
    *at = callee;
    at->pc = callee.registers[session->machine->family->ra];
    return innermost && is_credible(session, &callee, true, at) &&
           image_function_at(session->image, at->pc - 1) !=
               image_function_at(session->image, callee.pc);
}

/* ---- From a handler to the code that it interrupted ---- */

struct climb {
    ob_session *session;
    struct activation at;
    bool exact; /* the pc is that of an instruction yet to run, and not a return address */
    const ob_traps *traps;
    size_t traps_left;
    unsigned traps_passed; /* a bit for each */
};

static struct activation activation_of(const ob_trap *trap)
{
    struct activation at = {trap->pc, .known = UINT32_MAX};
    memcpy(at.registers, trap->x, sizeof at.registers);
    return at;
}

/* From an open trap, only those before it lie further up. */
static struct climb climb_from(ob_session *session, const ob_trap *start)
{
    const ob_traps *traps = session_traps(session);
    struct climb climb = {session, activation_of(start), true, traps, traps->depth};
    for (size_t i = 0; i < traps->depth && !climb.traps_passed; i++)
        if (is_same_trap(&traps->open[i], start)) {
            climb.traps_left = i;
            climb.traps_passed = 1U << i;
        }
    return climb;
}

static const struct symbol *function_of(const struct climb *climb)
{
    return image_function_at(climb->session->image, climb->at.pc - !climb->exact);
}

/*
 * A handler was not called, and nor was a function that it jumps to. That one seems to return to
 * whatever ra held at the trap. `caller` may be NULL.
 */
static bool is_in_handler(const struct climb *climb, const ob_trap *trap,
                          const struct activation *caller)
{
    const ob_image *image = climb->session->image;
    const struct symbol *function = function_of(climb);
    if (trap->handler == OB_UNKNOWN)
        return false;
    return (function ? function == image_function_at(image, trap->handler)
                     : climb->at.pc == trap->handler) ||
           (caller && caller->pc == trap->x[X_RA] &&
            (!function || function != image_function_at(image, trap->pc)));
}

static bool is_in_main(const struct climb *climb)
{
    const ob_image *module = climb->session->callers_modules;
    const struct symbol *main = module ? image_find(module, "main") : climb->session->symbols.main;
    return main && range_holds(main->address, main->size, climb->at.pc - !climb->exact, 1);
}

static bool climb_on(struct climb *climb)
{
    struct activation caller = climb->at;
    bool called = !is_in_main(climb) && step_out(climb->session, &caller, climb->exact);
    for (size_t i = climb->traps_left; i-- > 0;)
        if (is_in_handler(climb, &climb->traps->open[i], called ? &caller : NULL)) {
            climb->at = activation_of(&climb->traps->open[i]);
            climb->traps_left = i;
            climb->traps_passed |= 1U << i;
            return climb->exact = true;
        }
    if (called) {
        climb->at = caller;
        climb->exact = false;
    }
    return called;
}

/* Only a chain that goes all the way up, through code that has names, rules anything out. */
unsigned backtrace_live_traps(ob_session *session, uint64_t pc)
{
    const ob_image *image = session->image;
    ob_trap now = {.pc = pc};
    if (!session_registers(session, now.x))
        return UINT_MAX;
    struct climb climb = climb_from(session, &now);
    for (size_t depth = 0; depth < MAX_CALLS && climb.traps_left && climb_on(&climb);)
        depth++;
    const struct symbol *top = function_of(&climb);
    bool is_whole = top && (is_in_main(&climb) || (!climb.exact && top->address == image->entry));
    return climb.traps_passed | (is_whole ? 0 : (1U << climb.traps_left) - 1);
}

uint64_t backtrace_frame_top(const struct scene *scene)
{
    struct activation at = activation_of(&scene->at);
    unsigned sp = scene->session->machine->family->sp;
    return step_out(scene->session, &at, true) ? at.registers[sp] : scene->at.x[sp];
}

/* ---- Frames ---- */

static ob_frame frame_for(ob_session *session, uint64_t pc, const struct place *place)
{
    const char *file = place->file ? notes_keep(session, place_shown_path(place).text) : NULL;
    return (ob_frame){pc, place->function, file, place->line};
}

size_t frames_at(ob_session *session, uint64_t pc, ob_frame frames[MAX_INLINED])
{
    struct place places[MAX_INLINED];
    size_t count = debug_places(session_debug(session), pc, places);
    for (size_t i = 0; i < count; i++)
        frames[i] = frame_for(session, pc, &places[i]);
    return count;
}

ob_frame frame_at(ob_session *session, uint64_t pc)
{
    ob_frame frames[MAX_INLINED];
    frames_at(session, pc, frames);
    return frames[0];
}

struct call {
    uint64_t pc, repeats;
    bool exact;
};

/* The first calls, and the last in a ring. */
struct chain {
    struct call calls[INNER_SHOWN + OUTER_SHOWN];
    size_t count;
    uint64_t omitted;
};

static struct call *call_at(struct chain *chain, size_t index)
{
    return &chain->calls[index < INNER_SHOWN ? index
                                             : INNER_SHOWN + (index - INNER_SHOWN) % OUTER_SHOWN];
}

static void add_call(struct chain *chain, const struct climb *climb)
{
    uint64_t pc = climb->at.pc;
    if (chain->count > 1 && call_at(chain, chain->count - 1)->pc == pc) {
        call_at(chain, chain->count - 1)->repeats++;
        return;
    }
    struct call *call = call_at(chain, chain->count);
    chain->omitted += chain->count++ >= COUNT_OF(chain->calls) ? 1 + call->repeats : 0;
    *call = (struct call){pc, 0, climb->exact};
}

static void follow_calls(struct scene *scene, struct chain *chain)
{
    struct climb climb = climb_from(scene->session, &scene->at);
    add_call(chain, &climb);
    for (size_t depth = 0; depth < MAX_CALLS && scene->has_registers && climb_on(&climb); depth++)
        add_call(chain, &climb);
}

void backtrace_take(struct scene *scene)
{
    ob_session *session = scene->session;
    struct chain chain = {0};
    ob_frame *frames =
        strings_adopt(&session->notes, calloc(COUNT_OF(chain.calls) * MAX_INLINED, sizeof *frames));
    if (!frames)
        return;
    follow_calls(scene, &chain);

    size_t depth = 0;
    for (size_t i = 0; i < chain.count; i++) {
        if (i == INNER_SHOWN && chain.omitted) {
            frames[depth - 1].omitted = chain.omitted;
            i = chain.count - OUTER_SHOWN;
        }
        /* A return address may already belong to the next line, or to the next function. */
        const struct call *call = call_at(&chain, i);
        struct place places[MAX_INLINED];
        size_t count = debug_places(session_debug(session), call->pc - !call->exact, places);
        for (size_t inner = 0; inner < count; inner++) {
            frames[depth] = frame_for(session, call->pc, &places[inner]);
            frames[depth].trapped = i && call->exact && !inner;
            frames[depth++].inlined = inner + 1 < count;
        }
        frames[depth - 1].repeats = call->repeats;
    }
    scene->fault->backtrace = frames;
    scene->fault->depth = depth;
}

void backtrace_drop_callers(ob_fault *fault)
{
    for (size_t i = 0; i < fault->depth; i++)
        if (!fault->backtrace[i].inlined)
            fault->depth = i + 1;
}
