/* Says how two runs differ. */
#include "program.h"

#include "sim/hart.h"
#include <inttypes.h>
#include <stdio.h>

enum { MAX_SHOWN = 4 };

static void compare_words(const char *name, const void *before, const void *ours,
                          const void *theirs, size_t size)
{
    for (size_t at = 0, shown = 0; at < size && shown < MAX_SHOWN; at += 8) {
        uint64_t a = load_le((const uint8_t *)ours + at, 8),
                 b = load_le((const uint8_t *)theirs + at, 8);
        if (a == b)
            continue;
        printf("  %s, word %zu: was %016" PRIx64 ", is %016" PRIx64 ", should be %016" PRIx64 "\n",
               name, at / 8, load_le((const uint8_t *)before + at, 8), a, b);
        shown++;
    }
}

static void print_instruction(const struct insn *insn, uint32_t place)
{
    printf("  %08x: %08x  %-12s rd %2u  rs1 %2u  rs2 %2u  imm %d  funct3 %u  fields %u%s\n",
           ORIGIN + place, insn->bits, insn->row->name, insn->rd, insn->rs1, insn->rs2, insn->imm,
           insn->funct3, insn->fields, insn->uses_v0 ? "  v0" : "");
}

bool records_agree(const struct program *program, size_t index, const struct record *ours,
                   const struct record *theirs)
{
    if (memcmp(ours, theirs, sizeof *ours) == 0)
        return true;
    const struct record *before = record_in(program->memory, index);
    const struct fragment *fragment = &program->fragments[index];
    printf("record %zu differs (%s), from vtype 0x%02" PRIx64 ", vl %" PRIu64 ", fcsr 0x%02" PRIx64
           ", vxrm %" PRIu64 ", vstart %u\n",
           index, fragment->subject.row ? fragment->subject.row->name : "a fragment", before->vtype,
           before->vl, before->fcsr, before->vxrm, fragment->vstart);
#define COMPARE(field) \
    compare_words(#field, &before->field, &ours->field, &theirs->field, sizeof ours->field)
    COMPARE(x), COMPARE(f), COMPARE(v), COMPARE(scratch), COMPARE(mscratch);
    COMPARE(vl), COMPARE(vtype), COMPARE(vstart), COMPARE(vxrm), COMPARE(vxsat), COMPARE(fcsr);
    COMPARE(traps), COMPARE(cause), COMPARE(value), COMPARE(history);
#undef COMPARE
    for (uint32_t place = fragment->start; place < fragment->end;) {
        struct insn insn = decode(program->isa, (uint32_t)load_le(program->memory + place, 4));
        if (insn.bits)
            print_instruction(&insn, place);
        place += insn.length;
    }
    return false;
}

bool same(const char *name, size_t index, uint64_t ours, uint64_t theirs)
{
    if (ours != theirs)
        printf("%s[%zu] is 0x%" PRIx64 ", should be 0x%" PRIx64 "\n", name, index, ours, theirs);
    return ours == theirs;
}

bool harts_agree(const struct hart *ours, const struct hart *theirs)
{
#define SAME(field) same(#field, 0, ours->field, theirs->field)
    bool agree = SAME(pc) && SAME(cycles) && SAME(retired) && SAME(vl) && SAME(vtype) &&
                 SAME(vstart) && SAME(vxrm) && SAME(vxsat) && SAME(frm) && SAME(fflags) &&
                 SAME(reservation) && SAME(csrs.mepc) && SAME(csrs.mcause) && SAME(csrs.mtval) &&
                 SAME(csrs.mie) && SAME(stop.reason);
#undef SAME
    for (unsigned reg = 0; reg < 32; reg++)
        agree &= same("x", reg, hart_x(ours, reg), hart_x(theirs, reg)) &&
                 same("f", reg, ours->f[reg], theirs->f[reg]);
    for (size_t at = 0; at < 4 * (size_t)ours->isa.vlen && agree; at += 8)
        agree = same("v, word ", at / 8, load_le(ours->v + at, 8), load_le(theirs->v + at, 8));
    return agree;
}
