/* Everything in a program but its fragments. */
#include "program.h"

#include "../must.h"
#include "sim/csr.h"
#include "sim/isa/softfloat.h"
#include <assert.h>

enum { T0 = 5, T1 = 6, T2 = 7 };

struct series series_from_arguments(int argc, char **argv)
{
    struct series series;
    if (argc < 4 || !ob_number_parse(&series.first, argv[2]) ||
        !ob_number_parse(&series.count, argv[3])) {
        fprintf(stderr, "usage: %s MACHINE FIRST_SEED SEEDS [SECTION.KEY=VALUE]...\n", argv[0]);
        exit(2);
    }
    /* The code cannot be written, since nothing says what unfenced changes to it do. */
    const char *all[32] = {
        "rom.base=0x80000000",    "rom.size=4M",      "rom.access=rx",
        "ram.base=0x80400000",    "ram.size=28M",     "finisher.type=finisher",
        "finisher.base=0x100000", "clint.type=clint", "clint.base=0x2000000",
        "clint.divider=1",
    };
    size_t count = 0;
    while (all[count])
        count++;
    for (int i = 4; i < argc && count + 1 < COUNT_OF(all); i++)
        all[count++] = argv[i];
    MUST(ob_machine_open, &series.machine, argv[1], all);
    return series;
}

static void csr_from_record(struct assembler *a, unsigned csr, size_t field)
{
    emit_load(a, T0, X_RECORD, field);
    emit(a, "csrrw", 0, T0, 0, (int32_t)csr);
}

static void csr_to_record(struct assembler *a, unsigned csr, size_t field)
{
    emit(a, "csrrs", T0, 0, 0, (int32_t)csr);
    emit_store(a, T0, X_RECORD, field);
}

static void move_vectors(struct assembler *a, const char *name)
{
    emit(a, "addi", T0, X_RECORD, 0, FIELD(v));
    for (unsigned reg = 0; reg < 32; reg += 8) {
        emit_whole(a, name, reg, 8, T0);
        emit(a, "addi", T0, T0, 0, (int32_t)a->isa->vlen);
    }
}

static void write_load(struct assembler *a)
{
    if (a->isa->vlen) {
        move_vectors(a, "vlre");
        emit_load(a, T0, X_RECORD, FIELD(vl));
        emit_load(a, T1, X_RECORD, FIELD(vtype));
        emit(a, "vsetvl", 0, T0, T1, 0);
        csr_from_record(a, CSR_VXRM, FIELD(vxrm));
        csr_from_record(a, CSR_VXSAT, FIELD(vxsat));
    }
    for (unsigned reg = 0; reg < 32 && isa_has(a->isa, EXT_F); reg++)
        emit(a, isa_has(a->isa, EXT_D) ? "fld" : "flw", reg, X_RECORD, 0, (int32_t)FIELD(f[reg]));
    if (isa_has(a->isa, EXT_F))
        csr_from_record(a, CSR_FCSR, FIELD(fcsr));
    csr_from_record(a, CSR_MSCRATCH, FIELD(mscratch));
    for (unsigned reg = 1; reg < 32; reg++)
        if (reg != X_RECORD && reg != X_LOOPS)
            emit_load(a, reg, X_RECORD, FIELD(x[reg]));
}

static void write_save(struct assembler *a)
{
    for (unsigned reg = 1; reg < 32; reg++)
        emit_store(a, reg, X_RECORD, FIELD(x[reg]));
    csr_to_record(a, CSR_MSCRATCH, FIELD(mscratch));
    for (unsigned reg = 0; reg < 32 && isa_has(a->isa, EXT_F); reg++)
        emit(a, isa_has(a->isa, EXT_D) ? "fsd" : "fsw", 0, X_RECORD, reg, (int32_t)FIELD(f[reg]));
    if (isa_has(a->isa, EXT_F))
        csr_to_record(a, CSR_FCSR, FIELD(fcsr));
    if (a->isa->vlen) {
        csr_to_record(a, CSR_VL, FIELD(vl));
        csr_to_record(a, CSR_VTYPE, FIELD(vtype));
        csr_to_record(a, CSR_VXRM, FIELD(vxrm));
        csr_to_record(a, CSR_VXSAT, FIELD(vxsat));
        csr_to_record(a, CSR_VSTART, FIELD(vstart));
        emit(a, "csrrw", 0, 0, 0, CSR_VSTART);
        move_vectors(a, "vsr");
    }
}

static void mix_into_history(struct assembler *a, unsigned csr)
{
    emit_load(a, T1, X_RECORD, FIELD(history));
    emit(a, "slli", T0, T1, 0, 5);
    emit(a, "add", T1, T1, T0, 0);
    emit(a, "csrrs", T0, 0, 0, (int32_t)csr);
    emit(a, "add", T1, T1, T0, 0);
    emit_store(a, T1, X_RECORD, FIELD(history));
}

/* Sets the timer again, for a time that depends on where this interrupt landed. */
static void write_timer_service(struct assembler *a)
{
    mix_into_history(a, CSR_MINSTRET);
    emit(a, "andi", T1, T1, 0, 0x7ff);
    emit(a, "slli", T1, T1, 0, 3);
    emit_number(a, T0, CLINT + 0xbff8);
    emit(a, "lw", T0, T0, 0, 0);
    emit(a, "add", T1, T1, T0, 0);
    emit_number(a, T0, CLINT + 0x4000);
    emit(a, "sw", 0, T0, T1, 0);
}

/* Skips the instruction that trapped. */
static void write_exception_service(struct assembler *a)
{
    csr_to_record(a, CSR_MCAUSE, FIELD(cause));
    csr_to_record(a, CSR_MTVAL, FIELD(value));
    emit_load(a, T0, X_RECORD, FIELD(traps));
    emit(a, "addi", T0, T0, 0, 1);
    emit_store(a, T0, X_RECORD, FIELD(traps));
    emit(a, "csrrs", T0, 0, 0, CSR_MEPC);
    emit(a, "lbu", T1, T0, 0, 0);
    emit(a, "ori", T1, T1, 0, -4);
    emit(a, "sltiu", T1, T1, 0, -1); /* 1 if it is compressed */
    emit(a, "addi", T0, T0, 0, 4);
    emit(a, "sub", T0, T0, T1, 0);
    emit(a, "sub", T0, T0, T1, 0);
    emit(a, "csrrw", 0, T0, 0, CSR_MEPC);
}

static void write_handler(struct assembler *a)
{
    emit_store(a, T0, X_RECORD, FIELD(spills[0]));
    emit_store(a, T1, X_RECORD, FIELD(spills[1]));
    mix_into_history(a, CSR_MEPC);
    emit(a, "csrrs", T0, 0, 0, CSR_MCAUSE);
    uint32_t to_timer = emit(a, "blt", 0, T0, 0, 0);
    write_exception_service(a);
    uint32_t to_end = emit(a, "jal", 0, 0, 0, 0);
    aim(a, to_timer, a->here);
    write_timer_service(a);
    aim(a, to_end, a->here);
    emit_load(a, T0, X_RECORD, FIELD(spills[0]));
    emit_load(a, T1, X_RECORD, FIELD(spills[1]));
    emit(a, "mret", 0, 0, 0, 0);
}

/* Returns the place to which a fragment jumps when it is done. */
static uint32_t write_frame(struct assembler *a, enum style style)
{
    enum { FS_ON = 0x2000, VS_ON = 0x200, MIE_TIMER = 0x80, FINISHER_PASS = 0x5555 };
    uint32_t to_start = emit(a, "jal", 0, 0, 0, 0), handler = a->here;
    write_handler(a);
    aim(a, to_start, a->here);
    emit_address(a, X_RECORD, RECORDS_AT + offsetof(struct record, x));
    emit_address(a, T0, handler);
    emit(a, "csrrw", 0, T0, 0, CSR_MTVEC);
    emit_number(a, T0, style == WILD ? MIE_TIMER : 0);
    emit(a, "csrrw", 0, T0, 0, CSR_MIE);
    /* Given VS, QEMU runs whole-register instructions even on a core that has no vectors. */
    emit_number(a, T0, FS_ON | (a->isa->vlen ? VS_ON : 0) | MSTATUS_MIE);
    emit(a, "csrrs", 0, T0, 0, CSR_MSTATUS);

    uint32_t next = a->here;
    emit_load(a, X_LOOPS, X_RECORD, FIELD(entry));
    uint32_t to_end = emit(a, "beq", 0, X_LOOPS, 0, 0);
    write_load(a);
    emit(a, "jalr", 0, X_LOOPS, 0, 0);

    uint32_t done = a->here;
    write_save(a);
    emit_number(a, T0, sizeof(struct record));
    emit(a, "add", X_RECORD, X_RECORD, T0, 0);
    aim(a, emit(a, "jal", 0, 0, 0, 0), next);

    aim(a, to_end, a->here);
    emit_number(a, T0, FINISHER);
    emit_number(a, T2, FINISHER_PASS);
    emit(a, "sw", 0, T0, T2, 0);
    emit(a, "jal", 0, 0, 0, 0);
    return done;
}

static void fill_record(struct program *program, struct record *record, unsigned vtype, bool calm)
{
    struct dice *dice = &program->dice;
    const struct isa *isa = program->isa;
    enum flavour floats = calm ? CALM_FLOATS : EDGY_FLOATS;
    unsigned size = one_in(dice, 2) && isa_has(isa, EXT_D) ? 8 : 4;
    roll_values(dice, floats, size, record->scratch, SCRATCH_SIZE);
    for (unsigned reg = 0; reg < 32; reg++) {
        record->x[reg] = roll_value(dice, EDGY_INTEGERS, isa->xlen / 8);
        record->f[reg] = float_box(roll_value(dice, floats, size), size);
        roll_values(dice, calm ? floats : EDGY_INTEGERS, vtype_element_size(vtype & 0x1f),
                    record->v + reg * isa->vlen / 8, isa->vlen / 8);
    }
    unsigned vlmax = vtype_vlmax(isa, vtype);
    record->vtype = vtype & VTYPE_ILLEGAL ? 0x3f : vtype;
    record->vl = one_in(dice, 2) ? vlmax : below(dice, vlmax + 1);
    record->vxrm = below(dice, 4);
    record->vxsat = one_in(dice, 8);
    unsigned modes = calm ? 4 : program->style != TAME && one_in(dice, 20) ? 8 : 5;
    record->fcsr = below(dice, modes) << 5 | (one_in(dice, 4) ? below(dice, 32) : 0);
}

void program_generate(struct program *program, size_t fragment_count, size_t runs)
{
    _Static_assert(RECORDS_AT + (MAX_RECORDS + 1) * sizeof(struct record) < MEMORY_SIZE - (2 << 20),
                   "QEMU puts its device tree in the last 2 MiB");
    assert(fragment_count * runs <= MAX_RECORDS && isa_table_size <= COUNT_OF(program->uses));
    struct dice *dice = &program->dice;
    program->memory = calloc(1, MEMORY_SIZE);
    assert(program->memory);
    for (enum flavour flavour = 0; flavour < FLAVOUR_COUNT; flavour++)
        for (unsigned size = 1; size <= 8; size *= 2)
            roll_values(dice, flavour, size, program->memory + pool_place(flavour, size),
                        POOL_SIZE);

    struct assembler *a = &program->code;
    *a = (struct assembler){program->isa, program->memory, 0, POOLS_AT};
    uint32_t done = write_frame(a, program->style);
    program->record_count = 0;
    for (size_t i = 0; i < fragment_count; i++) {
        bool calm = one_in(dice, program->style == SINGLES ? 4 : 2);
        unsigned vtype = program->style == SINGLES && one_in(dice, 40)
                             ? VTYPE_ILLEGAL
                             : roll_vtype(dice, program->isa);
        struct fragment fragment = {.start = a->here};
        write_fragment(program, &fragment, vtype, calm);
        fragment.end = a->here;
        emit_address(a, X_LOOPS, done);
        emit(a, "jalr", 0, X_LOOPS, 0, 0);
        for (size_t run = 0; run < runs; run++) {
            struct record *record = record_in(program->memory, program->record_count);
            bool strays = program->style == WILD && one_in(dice, 8);
            fill_record(program, record, strays ? roll_vtype(dice, program->isa) : vtype,
                        calm != strays);
            record->entry = ORIGIN + fragment.start;
            program->fragments[program->record_count++] = fragment;
        }
    }
}

void program_free(struct program *program)
{
    free(program->memory);
}
