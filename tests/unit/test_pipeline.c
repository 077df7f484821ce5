/* Properties of the pipeline model, on random instructions and random machines. */
#include "../random/dice.h"

#include "sim/timing/pipeline.h"
#include "sim/timing/timing.h"
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

enum { MACHINES = 200, STEPS = 1500 };

enum {
    NOP = 0x00000013,
    FENCE_I = 0x0000100f,
    VLSE8_V8 = 0x0ab50407, /* vlse8.v v8, (a0), a1 */
    VDIV_V8 = 0x870c2457,  /* vdiv.vv v8, v16, v24 */
    E8_M8 = 0x03,
    E32_M8 = 0x13,
};

/* An instruction as the model meets it. */
struct event {
    struct insn insn;
    uint64_t pc;
    struct vector_config config;
    unsigned outcome;
};

/* ---- Machines ---- */

static ob_machine *open_machine(unsigned xlen, unsigned vlen, unsigned latency)
{
    char text[512];
    snprintf(text, sizeof text,
             "[machine]\nformat = 1\n"
             "[core]\nisa = rv%ugcv_zba_zbb_zbc_zbs\nvlen = %u\n"
             "[ram]\nbase = 0\nsize = 1M\nlatency = %u\n"
             "[timing]\nmodel = in-order\n",
             xlen, vlen, latency);
    ob_machine *machine;
    assert_int_equal(machine_parse(&machine, text, "test", NULL, NULL), OB_OK);
    return machine;
}

static uint64_t roll_parameter(struct dice *dice, int least, int most, int fallback)
{
    int choices[] = {least, most, fallback, between(dice, least, most)};
    return (uint64_t)ONE_OF(dice, choices);
}

static ob_machine *roll_machine(struct dice *dice)
{
    unsigned xlen = 32U << below(dice, 2), vlen = 128U << below(dice, 4);
    ob_machine *machine = open_machine(xlen, vlen, 7 * below(dice, 2));
#define X(key, least, most, fallback) \
    machine->timing.key = roll_parameter(dice, least, most, fallback);
    TIMING_PARAMETERS(X)
#undef X
    return machine;
}

/* ---- Instructions ---- */

/* Mostly with registers that are multiples of 8, which collide often and suit any LMUL. */
static struct insn roll_insn(struct dice *dice, const struct isa *isa)
{
    enum { LOW_REGISTER_BITS = 7 << 7 | 7 << 15 | 7 << 20 };
    uint32_t bits = (uint32_t)roll(dice);
    if (one_in(dice, 10))
        return decode(isa, bits);
    if (!one_in(dice, 4))
        bits &= ~(uint32_t)LOW_REGISTER_BITS;
    const struct row *row = &isa_table[below(dice, (unsigned)isa_table_size)];
    while (row->funct3s && !(row->funct3s >> bit_field(bits, 14, 12) & 1))
        bits += 1 << 12;
    return decode(isa, row->match | (bits & ~row_mask(row)));
}

static struct vector_config roll_config(struct dice *dice, const struct isa *isa)
{
    unsigned vtype = vtype_accept(isa, below(dice, one_in(dice, 8) ? 256 : 32));
    unsigned vlmax = vtype_vlmax(isa, vtype);
    unsigned vl = one_in(dice, 2) ? vlmax : below(dice, vlmax + 1);
    return (struct vector_config){(uint16_t)vtype, (uint16_t)vl};
}

static struct event roll_event(struct dice *dice, const struct isa *isa)
{
    struct event event = {.insn = roll_insn(dice, isa)};
    event.pc = 2 * below(dice, 64);
    event.config = roll_config(dice, isa);
    event.outcome = event.insn.kind == KIND_BRANCH      ? one_in(dice, 2)
                    : insn_divides_vectors(&event.insn) ? below(dice, 65)
                                                        : insn_is_jump(&event.insn);
    return event;
}

static unsigned step(const ob_machine *machine, struct pipeline *state, const struct event *event,
                     uint32_t by_cause[OB_CAUSE_COUNT])
{
    return pipeline_step(machine, state, &event->insn, event->pc, event->config, event->outcome,
                         by_cause);
}

/* The most that the engines can add to the clock for it. */
static unsigned surcharge(const ob_machine *machine, const struct event *event)
{
    const struct insn *insn = &event->insn;
    unsigned latency = insn->row->unit == UNIT_MEMORY ? (unsigned)machine->regions[0].latency : 0;
    if (insn->kind == KIND_INTEGER && function_divides(insn->function))
        return (unsigned)machine->timing.divide_per_bit * machine->isa.xlen;
    if (!insn_is_vector(insn))
        return latency;

    struct vector_layout layout = vector_layout_of(&machine->isa, insn, event->config.vtype);
    unsigned elements = insn_ignores_vtype(insn)          ? layout.vlmax
                        : insn->function == FN_MASK_BYTES ? (event->config.vl + 7U) / 8
                                                          : event->config.vl;
    return layout.legal
               ? latency * vector_transfers(&machine->timing, insn, elements, MAX(layout.d.size, 1))
               : 0;
}

static void for_random_machines(void (*check)(struct dice *, const ob_machine *))
{
    for (uint64_t seed = 0; seed < MACHINES; seed++) {
        struct dice dice = {hash_mix(seed, 0)};
        ob_machine *machine = roll_machine(&dice);
        check(&dice, machine);
        ob_machine_free(machine);
    }
}

/* ---- Properties ---- */

/*
 * `excess` is the most by which any run that ends here exceeds its worst cases. Instructions come
 * in bursts, in which an estimate that is one cycle short would add up.
 */
static void check_worst_case(struct dice *dice, const ob_machine *machine)
{
    struct pipeline state = {0};
    int64_t excess = 0;
    for (unsigned i = 0; i < STEPS / 4; i++) {
        struct event event = roll_event(dice, &machine->isa);
        unsigned most = one_in(dice, 2) ? event.config.vl : machine->isa.vlen;
        unsigned worst = pipeline_worst_case(machine, &event.insn, most);
        for (unsigned left = one_in(dice, 4) ? 40 : 1; left > 0; left--) {
            excess = MAX(excess, 0) + step(machine, &state, &event, NULL);
            excess += (int64_t)surcharge(machine, &event) - worst;
            assert_true(excess <= (int64_t)machine->timing.run_ahead);
        }
    }
}

static void no_run_exceeds_its_worst_case(void **unused)
{
    (void)unused;
    for_random_machines(check_worst_case);
}

/* What a trap would wait for, or else the next fetch. */
static unsigned backlog(const ob_machine *machine, struct pipeline state)
{
    unsigned fetch = MAX(MAX(state.next_block, state.fetch_room[0]), NOW) - NOW;
    unsigned drain = pipeline_flush(machine, &state, NULL) - (unsigned)machine->timing.mispredict;
    return MAX(fetch, drain);
}

/* The same bound by induction, which a large backlog cannot hide a mistake from. */
static void check_backlog(struct dice *dice, const ob_machine *machine)
{
    struct pipeline state = {0};
    for (unsigned i = 0; i < STEPS; i++) {
        struct event event = roll_event(dice, &machine->isa);
        unsigned allowed =
            backlog(machine, state) + pipeline_worst_case(machine, &event.insn, event.config.vl);
        unsigned cycles = step(machine, &state, &event, NULL) + surcharge(machine, &event);
        assert_in_range(cycles + backlog(machine, state), 0, allowed);
        assert_in_range(backlog(machine, state), 0, machine->timing.run_ahead);
    }
}

static void no_step_adds_more_work_than_its_worst_case(void **unused)
{
    (void)unused;
    for_random_machines(check_backlog);
}

static void check_causes(struct dice *dice, const ob_machine *machine)
{
    struct pipeline watched = {0}, unwatched = {0};
    uint32_t by_cause[OB_CAUSE_COUNT] = {0}, total = 0;
    for (unsigned i = 0; i < STEPS; i++) {
        struct event event = roll_event(dice, &machine->isa);
        bool traps = one_in(dice, 50);
        unsigned cycles = traps ? pipeline_flush(machine, &watched, by_cause)
                                : step(machine, &watched, &event, by_cause);
        assert_int_equal(cycles, traps ? pipeline_flush(machine, &unwatched, NULL)
                                       : step(machine, &unwatched, &event, NULL));
        assert_memory_equal(&watched, &unwatched, sizeof watched);

        uint64_t sum = 0;
        for (size_t cause = 0; cause < OB_CAUSE_COUNT; cause++)
            sum += by_cause[cause];
        assert_int_equal(sum, total += cycles);
        assert_in_range(by_cause[OB_CAUSE_DISPATCH], 0, i + 1);
    }
}

static void causes_add_up_and_change_nothing(void **unused)
{
    (void)unused;
    for_random_machines(check_causes);
}

static void check_forgetting(struct dice *dice, const ob_machine *machine)
{
    struct event fence = {.insn = decode(&machine->isa, FENCE_I)};
    struct pipeline fresh = {0}, used = {0};
    step(machine, &fresh, &fence, NULL);
    for (unsigned i = 0; i < STEPS; i++) {
        struct event event = roll_event(dice, &machine->isa);
        step(machine, &used, &event, NULL);
        if (one_in(dice, 20)) {
            step(machine, &used, &fence, NULL);
            assert_memory_equal(&used, &fresh, sizeof used);
        }
    }
}

static void a_drained_pipeline_keeps_no_history(void **unused)
{
    (void)unused;
    for_random_machines(check_forgetting);
}

/* Brent's method: the state to look out for is renewed at each power of two. */
static bool loop_settles(const ob_machine *machine, const struct event *body, size_t length)
{
    struct pipeline state = {0}, earlier = {0};
    for (unsigned pass = 1; pass <= 256; pass++) {
        for (size_t i = 0; i < length; i++)
            step(machine, &state, &body[i], NULL);
        if (memcmp(&state, &earlier, sizeof state) == 0)
            return true;
        if (is_power_of_two(pass))
            earlier = state;
    }
    return false;
}

static void loops_settle_into_states_that_recur(void **unused)
{
    (void)unused;
    ob_machine *machine = open_machine(32, 128, 0);
    struct dice dice = {0};
    for (unsigned i = 0; i < 1000; i++) {
        struct event body[16];
        size_t length = 1 + below(&dice, COUNT_OF(body));
        for (size_t j = 0; j < length; j++) {
            body[j] = roll_event(&dice, &machine->isa);
            body[j].pc = 4 * j;
        }
        assert_true(loop_settles(machine, body, length));
    }
    ob_machine_free(machine);
}

/* ---- Single instructions ---- */

/* From an empty pipeline until it is empty again, by cause. */
static void run_alone(const ob_machine *machine, uint32_t bits, struct vector_config config,
                      uint32_t by_cause[OB_CAUSE_COUNT])
{
    struct pipeline state = {0};
    struct event event = {.insn = decode(&machine->isa, bits), .config = config, .outcome = 32};
    memset(by_cause, 0, OB_CAUSE_COUNT * sizeof *by_cause);
    step(machine, &state, &event, by_cause);
    pipeline_flush(machine, &state, by_cause);
}

static void long_operations_count_in_full_against_their_unit(void **unused)
{
    (void)unused;
    enum { FILL_AND_DRAIN = 8 };
    ob_machine *machine = open_machine(64, 1024, 0);
    uint32_t by_cause[OB_CAUSE_COUNT];
    for (uint64_t lead = 16; lead <= MAX_RUN_AHEAD; lead *= 2) {
        machine->timing.run_ahead = lead;

        /* A line for each element, and three cycles more for each register. */
        run_alone(machine, VLSE8_V8, (struct vector_config){E8_M8, 1024}, by_cause);
        assert_in_range(by_cause[OB_CAUSE_MEMORY], 1024 + 8 * 3, 1024 + 8 * 3 + FILL_AND_DRAIN);
        assert_int_equal(by_cause[OB_CAUSE_VECTOR], 0);

        run_alone(machine, VDIV_V8, (struct vector_config){E32_M8, 256}, by_cause);
        assert_in_range(by_cause[OB_CAUSE_VECTOR], 8 * 13, 8 * 13 + FILL_AND_DRAIN);
        assert_int_equal(by_cause[OB_CAUSE_MEMORY], 0);
    }
    ob_machine_free(machine);
}

static void a_plain_instruction_has_a_small_worst_case(void **unused)
{
    (void)unused;
    ob_machine *machine = open_machine(32, 128, 0);
    struct insn nop = decode(&machine->isa, NOP);
    assert_in_range(pipeline_worst_case(machine, &nop, 128), 1, 4);
    ob_machine_free(machine);
}

/* ---- Blame ---- */

/* The cause of the most cycles, dispatch aside, in a loop of these instructions. */
static ob_cause main_cause(const uint32_t *body, size_t length)
{
    ob_machine *machine = open_machine(32, 128, 0);
    struct pipeline state = {0};
    uint32_t by_cause[OB_CAUSE_COUNT] = {0};
    for (size_t i = 0; i < 100 * length; i++) {
        struct event event = {decode(&machine->isa, body[i % length]), 4 * i, {E32_M8, 32}};
        event.outcome = insn_divides_vectors(&event.insn) ? 32 : insn_is_jump(&event.insn);
        step(machine, &state, &event, by_cause);
    }
    ob_machine_free(machine);

    ob_cause worst = OB_CAUSE_FETCH;
    for (ob_cause cause = worst; cause < OB_CAUSE_COUNT; cause++)
        if (by_cause[cause] > by_cause[worst])
            worst = cause;
    assert_true(by_cause[worst] > 0);
    return worst;
}

#define MAIN_CAUSE(...) main_cause((uint32_t[]){__VA_ARGS__}, COUNT_OF(((uint32_t[]){__VA_ARGS__})))

static void waits_are_blamed_on_the_bottleneck(void **unused)
{
    (void)unused;
    enum {
        RET = 0x00008067,
        LUI_A0 = 0x00001537,
        LUI_A1 = 0x000015b7,
        LUI_A2 = 0x00001637,
        LUI_A3 = 0x000016b7,
        MUL_CHAIN = 0x02a50533,  /* mul a0, a0, a0 */
        LOAD_CHAIN = 0x00052503, /* lw a0, (a0) */
        VLE32_V16 = 0x02056807,  /* vle32.v v16, (a0) */
        VSE32_V8 = 0x02056427,   /* vse32.v v8, (a0) */
        VADD_V8 = 0x030c0457,    /* vadd.vv v8, v16, v24 */
        VMV_X_V8 = 0x428025d7,   /* vmv.x.s a1, v8 */
    };
    assert_int_equal(MAIN_CAUSE(LUI_A0, LUI_A1, LUI_A2, LUI_A3), OB_CAUSE_FETCH);
    assert_int_equal(MAIN_CAUSE(RET), OB_CAUSE_BRANCH);
    assert_int_equal(MAIN_CAUSE(MUL_CHAIN), OB_CAUSE_HAZARD);
    assert_int_equal(MAIN_CAUSE(LOAD_CHAIN), OB_CAUSE_MEMORY);
    assert_int_equal(MAIN_CAUSE(VLE32_V16, VADD_V8, VMV_X_V8), OB_CAUSE_MEMORY);
    assert_int_equal(MAIN_CAUSE(VDIV_V8, VSE32_V8), OB_CAUSE_VECTOR);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_run_exceeds_its_worst_case),
        cmocka_unit_test(no_step_adds_more_work_than_its_worst_case),
        cmocka_unit_test(causes_add_up_and_change_nothing),
        cmocka_unit_test(a_drained_pipeline_keeps_no_history),
        cmocka_unit_test(loops_settle_into_states_that_recur),
        cmocka_unit_test(long_operations_count_in_full_against_their_unit),
        cmocka_unit_test(a_plain_instruction_has_a_small_worst_case),
        cmocka_unit_test(waits_are_blamed_on_the_bottleneck),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
