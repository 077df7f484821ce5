#include "sim/trace.h"

#include "sim/board.h"
#include "sim/csr.h"
#include "sim/interp/transfer.h"
#include "sim/traps.h"
#include <stdlib.h>

enum { MAX_REGISTERS = 16 };

struct trace {
    ob_change changes[MAX_GROUP_BYTES + MAX_REGISTERS];
    uint8_t bytes[2 * MAX_GROUP_BYTES];
    size_t change_count, byte_count;
    uint32_t fflags, vxsat, vl; /* beforehand */
    uint64_t address;           /* of an atomic */
};

struct trace *trace_open(void)
{
    return malloc(sizeof(struct trace));
}

/* A store that carries on from the last one joins it. */
static void add(struct trace *trace, bool in_memory, uint64_t place, const void *bytes, size_t size)
{
    ob_change *last = &trace->changes[trace->change_count - (trace->change_count > 0)];
    uint8_t *copy = memcpy(trace->bytes + trace->byte_count, bytes, size);
    trace->byte_count += size;
    if (in_memory && trace->change_count && last->in_memory && last->place + last->size == place)
        last->size += size;
    else
        trace->changes[trace->change_count++] = (ob_change){in_memory, place, copy, size};
}

static void add_csr(struct hart *hart, unsigned number)
{
    uint64_t value;
    if (csr_read(hart, number, &value))
        add(hart->sim->trace, false, OB_REGISTER_CSR + number, &value, hart->isa.xlen / 8);
}

static void add_vector_stores(struct hart *hart, const struct insn *insn)
{
    struct vector_layout layout = vector_layout_of(&hart->isa, insn, hart->vtype);
    struct transfer t = transfer_of(hart, insn, &layout);
    for (size_t i = hart->vstart; i < t.count && layout.legal; i++)
        for (size_t field = 0; field < t.fields && is_active(hart, insn, i); field++)
            add(hart->sim->trace, true, hart_wrap(hart, transfer_address(&t, i) + field * t.size),
                t.data + field * t.field_bytes + i * t.size, t.size);
}

/* What is stored is taken from the registers, since a device would not give it back. */
void trace_before(struct hart *hart, const struct site *site)
{
    const struct insn *insn = &site->insn;
    struct trace *trace = hart->sim->trace;
    trace->change_count = trace->byte_count = 0;
    trace->fflags = hart->fflags;
    trace->vxsat = hart->vxsat;
    trace->vl = hart->vl;
    trace->address = hart_wrap(hart, hart->x[insn->rs1] + (uint64_t)insn->imm);
    if (insn->kind == KIND_VSTORE)
        add_vector_stores(hart, insn);
    else if (insn->kind == KIND_STORE ||
             (insn->function == FN_SC &&
              hart->reservation == bus_locate(hart->sim, hart, trace->address).physical))
        add(trace, true, trace->address,
            insn->rs2_role == ROLE_F ? &hart->f[insn->rs2] : &hart->x[insn->rs2], insn->row->size);
}

static void add_results(struct hart *hart, const struct site *site)
{
    const struct insn *insn = &site->insn;
    struct trace *trace = hart->sim->trace;
    if (insn->rd_role == ROLE_X && insn->rd)
        add(trace, false, insn->rd, &hart->x[insn->rd], hart->isa.xlen / 8);
    if (insn->rd_role == ROLE_F) {
        size_t size = insn_is_vector(insn) ? site->layout.sew : insn->row->size;
        add(trace, false, OB_REGISTER_F0 + insn->rd, &hart->f[insn->rd], size);
    }
    if (insn->rd_role >= ROLE_V && insn->kind != KIND_VSTORE)
        for (unsigned i = 0; i < site->layout.d.count * insn_segment_fields(insn); i++)
            add(trace, false, OB_REGISTER_V0 + 16 * (insn->rd + i), hart_v(hart, insn->rd + i),
                hart->isa.vlen / 8);

    uint64_t stored;
    if (insn->kind == KIND_ATOMIC && insn->function != FN_LR && insn->function != FN_SC &&
        bus_locate(hart->sim, hart, trace->address).host &&
        bus_access(hart->sim, hart, LOADS, (ob_range){trace->address, insn->row->size}, &stored,
                   NULL) == OB_OK)
        add(trace, true, trace->address, &stored, insn->row->size);

    if (insn->kind == KIND_VSET || hart->vl != trace->vl)
        add_csr(hart, CSR_VL);
    if (insn->kind == KIND_VSET)
        add_csr(hart, CSR_VTYPE);
    if (insn->kind == KIND_CSR && insn_writes_csr(insn))
        add_csr(hart, (unsigned)insn->imm);
    else if (hart->fflags != trace->fflags || hart->vxsat != trace->vxsat)
        add_csr(hart, hart->vxsat != trace->vxsat ? CSR_VXSAT : CSR_FFLAGS);
}

void trace_after(struct hart *hart, const struct site *site, bool completed)
{
    const ob_wait *wait = hart->sim->wait;
    struct trace *trace = hart->sim->trace;
    ob_step step = {hart->id, hart->cycles - hart->sim->origin.cycles, site->pc, site->insn.bits,
                    site->insn.length};
    ob_trap trap;
    if (!wait->traced || (!completed && hart->raised.cause >= CAUSE_STACK_OVERFLOW))
        return;
    if (completed) {
        add_results(hart, site);
        step.changes = trace->changes;
        step.change_count = trace->change_count;
    } else {
        trap_describe(hart, &trap, hart->raised.cause, hart->raised.value);
        step.trap = &trap;
    }
    wait->traced(wait->context, &step);
}
