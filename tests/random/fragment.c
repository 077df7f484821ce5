/* Random control flow. It is structured, so that every fragment comes to an end. */
#include "program.h"

#include "sim/hart.h"

enum { MAX_FUNCTIONS = 8 };

/* X_LOOPS holds a byte for each loop that is running: the trips that it has left. */
struct nest {
    struct writer w;
    unsigned depth;
    struct function_entry {
        uint32_t place, reserved;
        unsigned depth, vtype;
    } functions[MAX_FUNCTIONS];
    size_t function_count;
};

unsigned roll_vtype(struct dice *dice, const struct isa *isa)
{
    for (;;) {
        unsigned vtype = below(dice, 256);
        if (vtype_accept(isa, vtype) == vtype)
            return vtype;
    }
}

static void write_sequence(struct nest *nest, int most);

/* Where ways meet, they have to agree on vtype, or else the code after them is mostly illegal. */
static void restore_vtype(struct writer *w, unsigned vtype)
{
    bool careless = w->program->style == WILD && one_in(w->dice, 6);
    if (w->vtype != vtype && !careless)
        emit(w->a, "vsetvli", roll_free_register(w), below(w->dice, 32) * one_in(w->dice, 2), 0,
             vtype & VTYPE_ILLEGAL ? 0x3f : (int32_t)vtype);
    w->vtype = vtype;
}

static void write_nested(struct nest *nest, int most)
{
    unsigned vtype = nest->w.vtype;
    nest->depth++;
    write_sequence(nest, most);
    nest->depth--;
    restore_vtype(&nest->w, vtype);
}

/* Returns the place of a jump, taken on some condition, that is still to be aimed. */
static uint32_t write_condition(struct writer *w)
{
    static const char *const branches[] = {"beq", "bne", "blt", "bge", "bltu", "bgeu"};
    unsigned left = roll_free_register(w), right = below(w->dice, 32);
    if (one_in(w->dice, 2)) {
        emit(w->a, "andi", left, X_LOOPS, 0, between(w->dice, 1, 7));
        right = 0;
    }
    emit(w->a, ONE_OF(w->dice, branches), 0, left, right, 8);
    return emit(w->a, "jal", 0, 0, 0, 0);
}

static void write_choice(struct nest *nest)
{
    struct assembler *a = nest->w.a;
    uint32_t skip = write_condition(&nest->w);
    write_nested(nest, 3);
    if (one_in(nest->w.dice, 2)) {
        uint32_t to_end = emit(a, "jal", 0, 0, 0, 0);
        aim(a, skip, a->here);
        write_nested(nest, 3);
        skip = to_end;
    }
    aim(a, skip, a->here);
}

static void write_switch(struct nest *nest)
{
    struct writer *w = &nest->w;
    unsigned index = roll_free_register(w), table;
    do
        table = roll_free_register(w);
    while (table == index);
    emit(w->a, "slli", index, X_LOOPS, 0, 2);
    emit(w->a, "andi", index, index, 0, 12);
    emit(w->a, "auipc", table, 0, 0, 0);
    emit(w->a, "add", table, table, index, 0);
    emit(w->a, "jalr", 0, table, 0, 12);
    uint32_t cases = w->a->here;
    for (int i = 0; i < 4; i++)
        emit(w->a, "jal", 0, 0, 0, 0);
    for (uint32_t i = 0; i < 4; i++) {
        aim(w->a, cases + 4 * i, w->a->here);
        write_nested(nest, 1); /* and fall through */
    }
}

/* A pointer that walks through the scratch memory or, in a wild program, off a memory's end. */
static unsigned start_walk(struct writer *w)
{
    unsigned pointer = roll_free_register(w);
    if (w->program->style == WILD && one_in(w->dice, 4))
        emit_address(w->a, pointer,
                     (one_in(w->dice, 2) ? MEMORY_SIZE : RAM_AT) - below(w->dice, 200));
    else
        emit(w->a, "addi", pointer, X_RECORD, 0, -2048);
    w->reserved |= 1U << pointer;
    return pointer;
}

static void write_loop(struct nest *nest)
{
    struct writer *w = &nest->w;
    struct assembler *a = w->a;
    uint32_t reserved = w->reserved;
    unsigned pointer = start_walk(w), temporary = roll_free_register(w), vtype = w->vtype;
    emit(a, "slli", X_LOOPS, X_LOOPS, 0, 8);
    emit(a, "addi", X_LOOPS, X_LOOPS, 0, between(w->dice, 1, 12));
    uint32_t side_entry = one_in(w->dice, 8) ? write_condition(w) : 0, top = a->here;

    /* Strips, of which the last are short. */
    if (a->isa->vlen && !side_entry && one_in(w->dice, 2)) {
        w->vtype = roll_vtype(w->dice, a->isa);
        emit(a, "andi", temporary, X_LOOPS, 0, 255);
        emit(a, "slli", temporary, temporary, 0,
             (int32_t)MAX(bit_length(vtype_vlmax(a->isa, w->vtype)), 3) - 3);
        emit(a, "vsetvli", roll_free_register(w), temporary, 0, (int32_t)w->vtype);
    }
    for (int count = between(w->dice, 0, 3); count > 0; count--)
        write_access(w, pointer);
    write_nested(nest, 4);
    if (side_entry) {
        aim(a, side_entry, a->here);
        write_nested(nest, 2);
    }
    emit(a, "addi", pointer, pointer, 0, between(w->dice, -8, 24));
    emit(a, "addi", X_LOOPS, X_LOOPS, 0, -1);
    emit(a, "andi", temporary, X_LOOPS, 0, 255);
    if (a->here - top < 4000) {
        aim(a, emit(a, "bne", 0, temporary, 0, 0), top);
    } else {
        emit(a, "beq", 0, temporary, 0, 8);
        aim(a, emit(a, "jal", 0, 0, 0, 0), top);
    }
    emit(a, "srli", X_LOOPS, X_LOOPS, 0, 8);
    w->reserved = reserved;
    if (w->vtype & VTYPE_ILLEGAL)
        restore_vtype(w, vtype);
}

static uint32_t define_function(struct nest *nest)
{
    struct writer *w = &nest->w;
    uint32_t over = emit(w->a, "jal", 0, 0, 0, 0), place = w->a->here;
    emit_store(w->a, X_RA, X_RECORD, FIELD(return_addresses[nest->depth]));
    write_nested(nest, 4);
    emit_load(w->a, X_RA, X_RECORD, FIELD(return_addresses[nest->depth]));
    emit(w->a, "jalr", 0, X_RA, 0, 0);
    aim(w->a, over, w->a->here);
    if (nest->function_count < MAX_FUNCTIONS)
        nest->functions[nest->function_count++] =
            (struct function_entry){place, w->reserved, nest->depth, w->vtype};
    return place;
}

static void write_call(struct nest *nest)
{
    struct writer *w = &nest->w;
    if (w->reserved >> X_RA & 1)
        return;
    uint32_t callee = 0;
    for (const struct function_entry *old = nest->functions;
         old < nest->functions + nest->function_count; old++)
        if (old->depth >= nest->depth && !(w->reserved & ~old->reserved) && old->vtype == w->vtype)
            callee = old->place;
    if (!callee || one_in(w->dice, 3))
        callee = define_function(nest);
    if (one_in(w->dice, 2)) {
        aim(w->a, emit(w->a, "jal", X_RA, 0, 0, 0), callee);
    } else {
        unsigned pointer = roll_free_register(w);
        emit_address(w->a, pointer, callee);
        emit(w->a, "jalr", X_RA, pointer, 0, 0);
    }
}

static void write_sequence(struct nest *nest, int most)
{
    static void (*const constructs[])(struct nest *) = {
        write_choice, write_choice, write_switch, write_loop, write_loop, write_loop, write_call};
    struct writer *w = &nest->w;
    for (int count = between(w->dice, 1, most); count > 0; count--) {
        if (nest->depth < MAX_DEPTH && one_in(w->dice, 3 + 2 * nest->depth)) {
            ONE_OF(w->dice, constructs)(nest);
            continue;
        }
        unsigned vtype = w->vtype;
        write_instruction(w);
        if (w->vtype & VTYPE_ILLEGAL)
            restore_vtype(w, vtype);
    }
}

void write_fragment(struct program *program, struct fragment *fragment, unsigned vtype, bool calm)
{
    struct nest nest = {.w = {program, &program->code, &program->dice, vtype, calm,
                              1 << X_RECORD | 1 << X_LOOPS,
                              (unsigned)between(&program->dice, 5, 28)}};
    if (program->style == SINGLES)
        fragment->subject = write_instruction(&nest.w);
    else
        write_sequence(&nest, 14);
    fragment->vstart = nest.w.vstart;
}
