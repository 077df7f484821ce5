/* Vector loads and stores. */
#include "sim/interp/transfer.h"

#include "sim/board.h"
#include "sim/timing/pipeline.h"
#include "sim/timing/timing.h"

/* All in one go, if it is one run of plain memory. */
static bool copy_run(struct hart *hart, struct site *site, const struct transfer *t)
{
    if (!insn_is_contiguous(&site->insn) || t->fields > 1 || site->insn.uses_v0 || hart->vstart)
        return false;
    size_t bytes = t->count * t->size;
    const struct span *span = memory_plain_span(hart, site, t->direction, t->base, bytes);
    if (!span)
        return false;
    uint8_t *host = span->host + (t->base - span->base);
    memcpy(t->direction == LOADS ? t->data : host, t->direction == LOADS ? host : t->data, bytes);
    return true;
}

static ALWAYS_INLINE bool move_element(struct hart *hart, struct site *site,
                                       enum direction direction, const struct span **span,
                                       uint64_t address, uint8_t *slot, size_t size)
{
    uint64_t offset = address - (*span)->base, value = load_le(slot, size);
    if (LIKELY(offset < (*span)->quick_size)) {
        if (direction == STORES)
            store_le((*span)->host + offset, size, value);
        else
            store_le(slot, size, load_le((*span)->host + offset, size));
        return true;
    }
    const struct span *plain = memory_plain_span(hart, site, direction, address, size);
    if (plain)
        *span = plain;
    if (!memory_access(hart, site, direction, address, (unsigned)size, &value))
        return false;
    store_le(slot, size, value);
    return true;
}

/* Returns how many elements are done, which is fewer than all if one raised something. */
static ALWAYS_INLINE size_t move_elements(struct hart *hart, struct site *site,
                                          const struct transfer *t, size_t size)
{
    const struct span *span = hart->map.spans[LOADS];
    const uint64_t wrap = low_mask(hart->isa.xlen);
    for (size_t i = hart->vstart; i < t->count; i++) {
        if (!is_active(hart, &site->insn, i))
            continue;
        uint64_t address = transfer_address(t, i);
        for (size_t field = 0; field < t->fields; field++)
            if (!move_element(hart, site, t->direction, &span, (address + field * size) & wrap,
                              t->data + field * t->field_bytes + i * size, size))
                return i;
    }
    return t->count;
}

bool vector_access(struct hart *hart, struct site *site)
{
    const struct insn *insn = &site->insn;
    struct transfer t = transfer_of(hart, insn, &site->layout);
    size_t done = t.count;
    if (!copy_run(hart, site, &t))
        WITH_CONSTANT_SIZE(t.size, done = move_elements(hart, site, &t, SIZE));
    if (done < t.count) {
        if (insn->function != FN_FAULT_FIRST || done == 0 ||
            hart->raised.cause == CAUSE_WATCHPOINT) {
            vector_restart_at(hart, done);
            return false;
        }
        hart->vl = (uint32_t)done;
    }
    if (hart->timed)
        timing_surcharge(hart, site,
                         (uint64_t)memory_latency(hart, t.base) *
                             vector_transfers(&hart->sim->machine->timing, insn, (unsigned)done,
                                              (unsigned)t.size));
    return true;
}
