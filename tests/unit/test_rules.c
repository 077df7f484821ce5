/* The checker's rules: a bit that they call defined is the same whatever the undefined ones are. */
#include "sim/check/rules.h"

#include "sim/isa/integer.h"
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static uint64_t random_bits(void)
{
    static uint64_t count;
    return hash_mix(hash_mix(0, count++), 0);
}

/* The rules are most delicate with few undefined bits, and with operands that are close. */
static uint64_t sparse_bits(unsigned width)
{
    uint64_t run = low_mask(1 + random_bits() % width) << random_bits() % width;
    return random_bits() % 3 ? run & random_bits() : 0;
}

static uint64_t any_outcome(struct value value)
{
    return value.bits ^ (value.doubt.undefined & random_bits());
}

static void try_function(enum function function, unsigned width)
{
    uint64_t common = random_bits() % 2 ? random_bits() : 0;
    uint64_t c_bits = function >= FN_ADC ? 1 : UINT64_MAX;
    struct value a = {common ^ sparse_bits(width), {sparse_bits(width)}},
                 b = {common ^ sparse_bits(width), {sparse_bits(width)}},
                 c = {random_bits() & c_bits, {sparse_bits(width) & c_bits}};
    uint64_t defined = ~doubt_of_result(function, width, a, b, c).undefined & low_mask(width);
    uint64_t result = integer_apply(function, width, a.bits, b.bits, c.bits);
    for (int i = 0; i < 16; i++) {
        uint64_t other =
            integer_apply(function, width, any_outcome(a), any_outcome(b), any_outcome(c));
        if ((result ^ other) & defined)
            fail_msg("function %d at width %u", function, width);
    }
    if (!(a.doubt.undefined | b.doubt.undefined | c.doubt.undefined))
        assert_int_equal(defined, low_mask(width));
}

static void defined_bits_do_not_vary(void **state)
{
    (void)state;
    for (enum function function = 0; function <= FN_MERGE; function++)
        for (unsigned width = 8; width <= 64; width *= 2)
            for (int i = 0; i < 1000; i++)
                try_function(function, width);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(defined_bits_do_not_vary)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
