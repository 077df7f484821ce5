/*
 * The JIT against the interpreter, on random programs. Both are stopped at the same random cycles,
 * and have to agree there on every register and both counters, and at the end on all memory.
 *
 *     engines MACHINE FIRST_SEED SEEDS [SECTION.KEY=VALUE]...
 */
#include "program.h"

#include "../must.h"
#include "sim/board.h"
#include <inttypes.h>

enum { FRAGMENTS = 6, RUNS = 10, MAX_CYCLES = 50000000 };

static void complain(void *context, const char *text)
{
    (void)context;
    fprintf(stderr, "%s\n", text);
    exit(1);
}

/* By turns: compile everything at first use, compile at random moments, and that with no room. */
static struct sim_options options_for(uint64_t seed)
{
    struct sim_options options = {.engine = OB_ENGINE_JIT, .notice = complain};
    if (seed % 3)
        options = (struct sim_options){OB_ENGINE_AUTO, seed % 3 == 2 ? 96 << 10 : 0, complain,
                                       .jitter = seed};
    options.tally = seed % 5 < 2 ? TALLY_CALLS : TALLY_NOTHING;
    return options;
}

static struct sim *boot(const struct program *program, const ob_machine *machine,
                        struct sim_options options, bool guards_stack, bool checks)
{
    struct sim *sim;
    size_t records = (program->record_count + 1) * sizeof(struct record);
    MUST(sim_open, &sim, machine, &options);
    MUST(sim_write, sim, ORIGIN, program->memory, RAM_AT);
    MUST(sim_write, sim, ORIGIN + RECORDS_AT, program->memory + RECORDS_AT, records);
    uint64_t bounds[256]; /* anywhere will do, to make tail calls of some jumps */
    for (size_t i = 0; i < COUNT_OF(bounds); i++)
        bounds[i] = ORIGIN + 200 * i;
    /* These programs treat sp as any other register, and so may overflow a wide stack. */
    ob_instruments instruments = {{1 << 12, 3U << 30},
                                  guards_stack,
                                  checks,
                                  .bounds = bounds,
                                  .bound_count = COUNT_OF(bounds),
                                  .region = &(ob_range){ORIGIN + 2000, 8000},
                                  .region_count = 1};
    MUST(sim_instrument, sim, &instruments);
    sim_boot(sim, ORIGIN);
    return sim;
}

static bool memories_agree(const struct program *program, const struct sim *ours,
                           const struct sim *theirs)
{
    const struct region *ram = machine_memory_at(ours->machine, ORIGIN + RAM_AT);
    const uint8_t *a = ours->memories[ram - ours->machine->regions],
                  *b = theirs->memories[ram - ours->machine->regions];
    for (size_t i = 0; i < program->record_count; i++)
        if (!records_agree(program, i, (const struct record *)(a + RECORDS_AT - RAM_AT) + i,
                           (const struct record *)(b + RECORDS_AT - RAM_AT) + i))
            return false;
    return same("the rest of RAM", 0, memcmp(a, b, ram->size + MEMORY_SLACK) != 0, 0);
}

struct digest {
    uint64_t instructions, cycles, hash;
};

static void digest_sample(void *context, const ob_sample *sample)
{
    struct digest *digest = context;
    uint64_t weight =
        hash_mix(hash_mix(sample->pc, sample->marked + 2U * sample->beneath), sample->thread);
    for (size_t i = 0; i < sample->depth; i++)
        weight = hash_mix(hash_mix(weight, sample->calls[i].site), sample->calls[i].callee);
    digest->instructions += sample->usage.instructions;
    digest->cycles += sample->usage.cycles;
    digest->hash += (weight = hash_mix(weight, 1)) * sample->usage.lanes_used;
    digest->hash += (weight = hash_mix(weight, 1)) * sample->usage.external;
    digest->hash += (weight = hash_mix(weight, 1)) * sample->usage.calls;
    for (size_t cause = 0; cause < OB_CAUSE_COUNT; cause++)
        digest->hash += (weight = hash_mix(weight, 1)) * sample->usage.by_cause[cause];
}

/* Each has to account for every cycle, and both in the same way. */
static bool tallies_agree(struct sim *ours, struct sim *theirs)
{
    struct digest a = {0}, b = {0};
    sim_sample(ours, digest_sample, &a);
    sim_sample(theirs, digest_sample, &b);
    return (!ours->harts->tally ||
            (same("tallied cycles", 0, a.cycles, ours->harts->cycles) &&
             same("tallied instructions", 0, a.instructions, ours->harts->retired))) &&
           (!theirs->harts->tally ||
            (same("tally", 0, a.hash, b.hash) &&
             same("room", 0, ours->harts->stack.room, theirs->harts->stack.room)));
}

static bool engines_agree(struct program *program, const ob_machine *machine, uint64_t seed,
                          ob_counters *total)
{
    struct sim *ours = boot(program, machine, options_for(seed), seed % 4 == 1, false);
    /* At times only one keeps a tally, or checks, since that must change nothing either. */
    struct sim *theirs =
        boot(program, machine,
             (struct sim_options){OB_ENGINE_INTERP,
                                  .tally = seed % 5 == 0 ? TALLY_CALLS : TALLY_NOTHING},
             seed % 4 == 1, seed % 4 < 2);
    ob_wait wait = {0};
    ob_stop stop;
    bool agree;
    do {
        wait.cycle_limit += 1 + below(&program->dice, machine->timing.model ? 60000 : 6000);
        MUST(sim_run, ours, &wait, &stop);
        MUST(sim_run, theirs, &wait, &stop);
        agree = harts_agree(ours->harts, theirs->harts);
    } while (agree && stop.reason == OB_STOP_CYCLE_LIMIT && wait.cycle_limit < MAX_CYCLES);
    if (!agree)
        printf("at pc 0x%" PRIx64 ", cycle %" PRIu64 "\n", theirs->harts->pc,
               theirs->harts->cycles);
    agree &= memories_agree(program, ours, theirs) && tallies_agree(ours, theirs);

    ob_counters counters;
    sim_count(ours, &counters);
    total->instructions += counters.instructions;
    total->compiled += counters.compiled;
    total->regions += counters.regions;
    sim_close(ours);
    sim_close(theirs);
    return agree;
}

int main(int argc, char **argv)
{
    struct series series = series_from_arguments(argc, argv);
    static struct program program;
    ob_machine *machine = series.machine;
    ob_counters total = {0};
    size_t failures = 0;
    setvbuf(stdout, NULL, _IOLBF, 0);
    program.isa = &machine->isa;
    for (uint64_t seed = series.first; seed < series.first + series.count; seed++) {
        program.style = seed % 2 ? WILD : TAME;
        program.dice.state = hash_mix(seed, 0);
        program_generate(&program, FRAGMENTS, RUNS);
        if (!engines_agree(&program, machine, seed, &total)) {
            printf("seed %" PRIu64 " fails\n", seed);
            failures++;
        }
        program_free(&program);
    }
    printf("%" PRIu64 " instructions, %" PRIu64 " of them compiled, in %" PRIu64
           " regions; %zu failures\n",
           total.instructions, total.compiled, total.regions, failures);
    ob_machine_free(machine);
    /* Agreement means little if the interpreter did the work on both sides. */
    return failures || 5 * total.compiled < total.instructions;
}
