/*
 * RV32, by the RISC-V ELF psABI. No compiler keeps code and data apart on this CPU, so the code is
 * compiled for fixed addresses, and each lui of an address becomes a load from the table. The base
 * is in s11, which firmware preserves without being asked, and gp stays the firmware's own.
 */
#include "pack/packer.h"

enum { S11 = 27, THUNK_SIZE = 16, MRET = 0x30200073, SRET = 0x10200073 };

static enum use use_of(unsigned type)
{
    switch (type) {
    case R_RISCV_NONE:
    case R_RISCV_RELAX:
    case R_RISCV_ALIGN:
    case R_RISCV_PCREL_LO12_I: /* its symbol is the auipc */
    case R_RISCV_PCREL_LO12_S: return USE_NONE;
    case R_RISCV_CALL:
    case R_RISCV_CALL_PLT:
    case R_RISCV_JAL:
    case R_RISCV_BRANCH:
    case R_RISCV_RVC_BRANCH:
    case R_RISCV_RVC_JUMP: return USE_CALL;
    case R_RISCV_32: return USE_POINTER;
    case R_RISCV_HI20:
    case R_RISCV_LO12_I:
    case R_RISCV_LO12_S: return USE_ADDRESS;
    case R_RISCV_PCREL_HI20: return USE_NEARBY;
    case R_RISCV_ADD32:
    case R_RISCV_SUB32:
    case R_RISCV_32_PCREL: return USE_DISTANCE;
    default: return USE_UNKNOWN;
    }
}

static struct instruction examine(uint32_t word)
{
    if ((word & 3) != 3) /* c.swsp */
        return (struct instruction){2, (word & 0xe07f) == (0xc002 | S11 << 2)};
    return (struct instruction){4, (word & 0x1fff07f) == (0x12023 | S11 << 20), /* sw at sp */
                                word == MRET || word == SRET};
}

static void write_stub(FILE *out, size_t import)
{
    fprintf(out, "    lui t1, %%hi(" IMPORT_LABEL ".%zu)\n    jr t1\n", import);
}

static void write_thunk(FILE *out, size_t thunk)
{
    fprintf(out,
            "    .option push; .option norvc\n"
            "    auipc t1, 0\n"
            "    lw t2, 12(t1)\n"
            "    jr t2\n"
            "    .word .Lgate%zu\n"
            "    .option pop\n",
            thunk);
}

/* The thunks start at the base. */
static void write_gate(FILE *out, const struct gate *gate)
{
    unsigned size = (unsigned)round_up(gate->stack_bytes + 8, 16);
    for (size_t left = gate->thunk * THUNK_SIZE; left; left -= MIN(left, 2048))
        fprintf(out, "    addi t1, t1, -%zu\n", MIN(left, 2048));
    fprintf(out,
            "    bne t1, s11, 1f\n"
            "    tail " FUNCTION_LABEL ".%zu\n"
            "1:  addi sp, sp, -%u\n"
            "    sw ra, %u(sp)\n"
            "    sw s11, %u(sp)\n"
            "    .cfi_def_cfa_offset %u; .cfi_offset ra, -4; .cfi_offset s11, -8\n"
            "    mv s11, t1\n",
            gate->function, size, size - 4, size - 8, size);
    for (unsigned at = 0; at < gate->stack_bytes; at += 4)
        fprintf(out, "    lw t1, %u(sp)\n    sw t1, %u(sp)\n", size + at, at);
    fprintf(out,
            "    call " FUNCTION_LABEL ".%zu\n"
            "    lw ra, %u(sp)\n"
            "    lw s11, %u(sp)\n"
            "    addi sp, sp, %u\n"
            "    ret\n",
            gate->function, size - 4, size - 8, size);
}

/* The instruction that adds the lower 12 bits stays as it is. */
static const char *rewrite(struct layout *layout, struct patch *patch)
{
    enum { ADDI = 0x13, LW = 0x2003, RD = 31 << 7 };
    uint32_t upper = patch->word & ~0xfffU, registers = S11 << 15 | (patch->word & RD);
    if (patch->type == R_RISCV_PCREL_HI20 && patch->origin != ORIGIN_FILE)
        upper += patch->address;
    else if (patch->type != R_RISCV_HI20)
        return NULL;

    uint32_t from_base = upper - MODULE_BASE_ADDRESS;
    if (patch->origin == ORIGIN_RAM && from_base + 2048 < 4096) {
        patch->word = from_base << 20 | registers | ADDI;
        return NULL;
    }
    int32_t slot = layout_slot(layout, patch->origin, upper);
    patch->word = (uint32_t)slot << 20 | registers | LW;
    return slot < -2048 ? TABLE_IS_FULL : NULL;
}

const struct cpu cpu_rv32 = {
    .base_register = "s11",
    /* A jump table would be pointers, and so cost RAM. */
    .options = (const char *const[]){"-fno-pic", "-mcmodel=medlow", "-ffixed-x27",
                                     "-fno-jump-tables", NULL},
    .register_bytes = 32,
    .largest_by_value = 8,
    .float_abi_flags = EF_RISCV_FLOAT_ABI,
    .use_of = use_of,
    .examine = examine,
    .preamble = "",
    .call = "call",
    .prologue = "    addi sp, sp, -16\n"
                "    sw ra, 12(sp)\n"
                "    .cfi_def_cfa_offset 16; .cfi_offset ra, -4\n",
    .epilogue = "    lw ra, 12(sp)\n"
                "    addi sp, sp, 16\n"
                "    ret\n",
    .write_stub = write_stub,
    .write_thunk = write_thunk,
    .write_gate = write_gate,
    .rewrite = rewrite,
};
