#include "run/diagnosis/prologue.h"

#include "sim/code.h"
#include "sim/hart.h"

static struct frame_effect riscv_effect(const struct isa *isa, uint32_t bits)
{
    struct insn insn = decode(isa, bits);
    bool pushes = insn.kind == KIND_INTEGER && insn.function == FN_ADD && insn.rd == X_SP &&
                  insn.rs1 == X_SP && insn.imm < 0;
    return (struct frame_effect){insn.length,
                                 insn_is_call(&insn),
                                 insn_is_return(&insn),
                                 pushes ? -(uint64_t)insn.imm : 0,
                                 insn.kind == KIND_STORE && insn.rs1 == X_SP && insn.rs2 == X_RA &&
                                     insn.rs2_role == ROLE_X,
                                 insn.imm};
}

/* lr is the highest of the registers that a push can have. */
static struct frame_effect thumb_push(unsigned length, unsigned others, bool with_lr)
{
    int64_t below_lr = 4 * (int64_t)__builtin_popcount(others);
    return (struct frame_effect){length, .pushes = (uint64_t)below_lr + (with_lr ? 4 : 0),
                                 .saves_ra = with_lr, .ra_offset = below_lr};
}

static struct frame_effect narrow_thumb_effect(uint16_t bits)
{
    if ((bits & 0xfe00) == 0xb400)
        return thumb_push(2, bits & 0xff, bits & 0x100);
    return (struct frame_effect){2, .calls = (bits & 0xff87) == 0x4780,          /* blx */
                                 .returns = bits == 0x4770 || bits >> 8 == 0xbd, /* bx lr, pop */
                                 .pushes = (bits & 0xff80) == 0xb080 ? 4U * (bits & 0x7f) : 0};
}

static struct frame_effect wide_thumb_effect(uint16_t first, uint16_t second)
{
    struct frame_effect effect = {4, .calls = first >> 11 == 0x1e && (second & 0xd000) == 0xd000,
                                  .returns = first == 0xe8bd && second >> 15};
    uint32_t immediate = (first >> 10 & 1U) << 11 | (second >> 12 & 7U) << 8 | (second & 0xffU);
    bool is_to_sp = (second & 0x8f00) == 0x0d00;
    if (first == 0xe92d) /* push.w */
        return thumb_push(4, second & 0x1fff, second & 0x4000);
    if (first == 0xf84d && (second & 0xfff) == 0xd04) /* str rt, [sp, #-4]! */
        return thumb_push(4, second >> 12 != 14, second >> 12 == 14);
    if ((first & 0xffbf) == 0xed2d) /* vpush */
        effect.pushes = 4 * (uint64_t)(second & 0xff);
    else if ((first & 0xfbff) == 0xf2ad && is_to_sp) /* subw */
        effect.pushes = immediate;
    else if ((first & 0xfbff) == 0xf1ad && is_to_sp) /* sub.w, of a byte that may be rotated */
        effect.pushes = immediate < 0x400 ? immediate & 0xff
                                          : (0x80 | (immediate & 0x7f)) << (32 - (immediate >> 7));
    return effect;
}

static struct frame_effect mips_effect(uint32_t bits)
{
    enum { JAL = 3, JALR = 9, BAL = 0x0411, JR_RA = 0x03e00008, ADDIU_SP = 0x27bd, SW_RA = 0xafbf };
    int64_t immediate = sign_extend(bits, 16);
    return (struct frame_effect){4,
                                 bits >> 26 == JAL || bits >> 16 == BAL ||
                                     (bits & 0xfc00003f) == JALR,
                                 bits == JR_RA,
                                 bits >> 16 == ADDIU_SP && immediate < 0 ? (uint64_t)-immediate : 0,
                                 bits >> 16 == SW_RA,
                                 immediate};
}

struct frame_effect frame_effect_of(const ob_machine *machine, const void *bytes, bool big_endian)
{
    uint32_t bits = (uint32_t)load_ordered(bytes, 4, big_endian);
    switch (machine->family->kind) {
    case FAMILY_ARM:
        return thumb_is_wide((uint16_t)bits)
                   ? wide_thumb_effect((uint16_t)bits, (uint16_t)(bits >> 16))
                   : narrow_thumb_effect((uint16_t)bits);
    case FAMILY_MIPS: return mips_effect(bits);
    default: return riscv_effect(&machine->isa, bits);
    }
}
