/* What a legal vector load or store moves, and between where. */
#ifndef SIM_INTERP_TRANSFER_H
#define SIM_INTERP_TRANSFER_H

#include "sim/interp/vector.h"

struct transfer {
    enum direction direction;
    uint64_t base, stride;
    const uint8_t *offsets; /* in place of the stride, unless their size is 0 */
    size_t offset_size;
    size_t count, size, fields;
    uint8_t *data;
    size_t field_bytes; /* from one field's register group to the next */
};

static inline struct transfer transfer_of(struct hart *hart, const struct insn *insn,
                                          const struct vector_layout *layout)
{
    size_t size = MAX(layout->d.size, 1), fields = insn_segment_fields(insn);
    return (struct transfer){
        .direction = insn->kind == KIND_VLOAD ? LOADS : STORES,
        .base = hart_x(hart, insn->rs1),
        .stride = insn->function == FN_STRIDED ? hart->x[insn->rs2] : fields * size,
        .offsets = hart_v(hart, layout->a.reg),
        .offset_size = layout->a.size,
        .count = insn->function == FN_WHOLE        ? layout->vlmax
                 : insn->function == FN_MASK_BYTES ? (hart->vl + 7) / 8
                                                   : hart->vl,
        .size = size,
        .fields = fields,
        .data = hart_v(hart, layout->d.reg),
        .field_bytes = (size_t)layout->d.count * (hart->isa.vlen / 8),
    };
}

/* Of an element's first field. It has yet to be wrapped to XLEN. */
static ALWAYS_INLINE uint64_t transfer_address(const struct transfer *t, size_t index)
{
    return t->base +
           (t->offset_size ? element(t->offsets, t->offset_size, index) : index * t->stride);
}

#endif
