/* The instruction table's own consistency. */
#include "sim/isa/insn.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static unsigned funct3s(const struct row *row)
{
    return row->funct3s             ? row->funct3s
           : row_mask(row) & 0x7000 ? 1U << bit_field(row->match, 14, 12)
                                    : 0xff;
}

static void no_two_rows_match_one_encoding(void **state)
{
    (void)state;
    for (const struct row *a = isa_table; a < isa_table + isa_table_size; a++) {
        assert_int_equal(a->match & ~row_mask(a), 0);
        for (const struct row *b = a + 1; b < isa_table + isa_table_size; b++)
            if (!((a->match ^ b->match) & row_mask(a) & row_mask(b)) && funct3s(a) & funct3s(b) &&
                strcmp(a->name, "fence.tso") != 0)
                fail_msg("%s overlaps %s", a->name, b->name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_two_rows_match_one_encoding)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
