#include "guest.h"

#include "../random/program.h"
#include "sim/board.h"
#include "sim/csr.h"

enum { ROM = 0x50000000, ROM_SIZE = 1024, RAM = 0x60000000, RAM_SIZE = 8192, MAX_BODY_SIZE = 512 };
enum { T0 = 5, X_MIDDLE = 8, X_EDGE = 9, X_DEVICES = 18 };
enum { HANDLER = 0, SEED_LENGTH = 12, CYCLES = 1000 };

static ob_machine *machines[4];
static uint8_t noise[RAM_SIZE];

/* It goes on after the instruction that trapped, or somewhere in the ROM if that was not in it. */
static void write_handler(struct assembler *a)
{
    emit(a, "csrrs", T0, 0, 0, CSR_MEPC);
    emit(a, "addi", T0, T0, 0, 4);
    emit(a, "andi", T0, T0, 0, ROM_SIZE - 1);
    emit(a, "lui", T0 + 1, 0, 0, ROM);
    emit(a, "or", T0, T0, T0 + 1, 0);
    emit(a, "csrrw", 0, T0, 0, CSR_MEPC);
    emit(a, "mret", 0, 0, 0, 0);
}

/* Returns the place to start at. Each trip has fresh pointers to the RAM and to the devices. */
static uint32_t write_loop(struct assembler *a, const ob_machine *machine, struct bytes body)
{
    write_handler(a);
    uint32_t start = a->here;
    emit_address(a, T0, HANDLER);
    emit(a, "csrrw", 0, T0, 0, CSR_MTVEC);
    emit_number(a, T0, MSTATUS_FS | MSTATUS_VS);
    emit(a, "csrrs", 0, T0, 0, CSR_MSTATUS);
    emit(a, "vsetvli", T0, 0, 0, 0x10);

    uint32_t top = a->here;
    emit_number(a, X_MIDDLE, RAM + RAM_SIZE / 2);
    emit_number(a, X_EDGE, RAM + RAM_SIZE - 16);
    for (unsigned i = 0, reg = X_DEVICES; i < machine->region_count; i++)
        if (machine->regions[i].type != REGION_MEMORY)
            emit_number(a, reg++, (int32_t)machine->regions[i].base);
    memcpy(a->bytes + a->here, body.data, body.size);
    a->here += (body.size + 3) & ~3U;
    while (a->here < a->end)
        emit(a, "jal", 0, 0, 0, (int32_t)(top - a->here));
    return start;
}

static struct sim *boot(const ob_machine *machine, struct sim_options options, bool checks,
                        struct bytes body)
{
    struct sim *sim;
    uint8_t rom[ROM_SIZE] = {0};
    uint32_t start =
        write_loop(&(struct assembler){&machine->isa, rom, 0, ROM_SIZE}, machine, body);
    MUST(sim_open, &sim, machine, &options);
    if (options.engine != OB_ENGINE_INTERP)
        sim->engines->code.hot_at = 4; /* visits: soon, but only in the loop */
    MUST(sim_write, sim, ROM, rom, sizeof rom);
    MUST(sim_write, sim, RAM, noise, sizeof noise);
    MUST(sim_instrument, sim, &(ob_instruments){.checks = checks});
    sim_boot(sim, ROM + start);
    for (unsigned reg = 1; reg < 32; reg++)
        MUST(sim_set_register, sim, reg, load_le(noise + 8 * reg, 8));
    return sim;
}

bool guest_run(const uint8_t *data, size_t size, ob_engine engine)
{
    /* A tally and the checks must change nothing. */
    unsigned choice = take_choice(&data, &size, 4 * COUNT_OF(machines));
    const ob_machine *machine = machines[choice / 4];
    struct bytes body = {(uint8_t *)data, MIN(size, MAX_BODY_SIZE)};
    struct sim_options options = {engine, .tally = choice & 1 ? TALLY_CALLS : TALLY_NOTHING};
    struct sim *ours = boot(machine, options, false, body);
    struct sim *theirs = boot(machine, (struct sim_options){OB_ENGINE_INTERP}, choice & 2, body);

    ob_stop stop;
    ob_wait wait = {machine->timing.model ? 3 * CYCLES : CYCLES};
    MUST(sim_run, ours, &wait, &stop);
    MUST(sim_run, theirs, &wait, &stop);
    bool agree = harts_agree(ours->harts, theirs->harts);
    fflush(stdout);
    assert(agree);
    ob_range ram = {RAM, RAM_SIZE};
    assert(memcmp(sim_map(ours, ram), sim_map(theirs, ram), RAM_SIZE) == 0);

    ob_counters counters;
    sim_count(ours, &counters);
    sim_close(ours);
    sim_close(theirs);
    return counters.compiled;
}

/* ---- Seeds ---- */

/* One that the core has, and that neither leaves the loop nor ends the run. */
static uint32_t roll_instruction(struct dice *dice, const struct isa *isa, bool with_vectors)
{
    enum {
        LOAD = 0x03,
        LOAD_FP = 0x07,
        STORE = 0x23,
        STORE_FP = 0x27,
        ATOMIC = 0x2f,
        VECTOR = 0x57
    };
    enum { BRANCH = 0x63, RS1 = 31 << 15 };
    for (;;) {
        const struct row *row = &isa_table[below(dice, isa_table_size)];
        uint32_t bits = row->match | ((uint32_t)roll(dice) & ~row_mask(row)), opcode = bits & 0x7f;
        bool moves_floats = opcode == LOAD_FP || opcode == STORE_FP;
        if (opcode == BRANCH)
            bits = encode(row, 0, below(dice, 32), below(dice, 32), 8);
        if (moves_floats || opcode == LOAD || opcode == STORE || opcode == ATOMIC)
            bits = (bits & ~RS1) | X_MIDDLE << 15;
        if (opcode <= BRANCH && decode(isa, bits).row == row &&
            (with_vectors || (!moves_floats && opcode != VECTOR && opcode != ATOMIC)))
            return bits;
    }
}

void guest_prepare(bool with_vectors)
{
    /* Nothing says what unfenced changes to code do, so no memory is both written and run. */
#define MEMORIES                                                                                 \
    "rom.base=0x50000000", "rom.size=1K", "rom.access=rx", "ram.base=0x60000000", "ram.size=8K", \
        "ram.access=rw"
    machines[0] = machine_named("virt32", (const char *[]){MEMORIES, NULL});
    machines[1] = machine_named("virt64", (const char *[]){MEMORIES, "core.vlen=256", NULL});
    machines[2] =
        machine_named("coral-soc", (const char *[]){MEMORIES, "extmem.access=rw", "ddr.access=rw",
                                                    "ddr.size=8K", NULL});
    machines[3] =
        machine_named("vision", (const char *[]){MEMORIES, "local.access=rx", "toolchain.data=ram",
                                                 "ddr.size=8K", NULL});
#undef MEMORIES

    struct dice dice = {0};
    roll_values(&dice, EDGY_INTEGERS, 8, noise, RAM_SIZE / 2);
    roll_values(&dice, EDGY_FLOATS, 4, noise + RAM_SIZE / 2, RAM_SIZE / 2);
    for (unsigned choice = 0; choice < 4 * COUNT_OF(machines); choice += with_vectors ? 5 : 1) {
        struct packer seed = {0};
        pack_number(&seed, choice);
        for (int i = 0; i < SEED_LENGTH; i++)
            pack_bytes(
                &seed,
                &(uint32_t){roll_instruction(&dice, &machines[choice / 4]->isa, with_vectors)}, 4);
        add_packed_seed(&seed);
    }
}
