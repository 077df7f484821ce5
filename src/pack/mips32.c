/*
 * MIPS32, by the o32 ABI. As on RV32, the code is compiled for fixed addresses and each lui of an
 * address becomes a load from the table; and each jump becomes a branch. The base is in gp, the one
 * register that clang can be made to leave alone.
 */
#include "pack/packer.h"

#include "base/error.h"

enum { GP = 28, THUNK_SIZE = 24, HOME_AREA = 16, ERET = 0x42000018 };

static enum use use_of(unsigned type)
{
    switch (type) {
    case R_MIPS_NONE:
    case R_MIPS_JALR: return USE_NONE;
    case R_MIPS_26:
    case R_MIPS_PC16: return USE_CALL;
    case R_MIPS_32: return USE_POINTER;
    case R_MIPS_HI16:
    case R_MIPS_LO16: return USE_ADDRESS;
    default: return USE_UNKNOWN;
    }
}

/* Code that sets gp has relocations by which it is refused. */
static struct instruction examine(uint32_t word)
{
    return (struct instruction){4, false, word == ERET};
}

/* An upper half is completed by the next lower half for the same symbol. */
static int32_t addend(const struct object *object, const struct object_section *section,
                      size_t index, bool clear)
{
    struct relocation own = object_relocation(object, section, index);
    uint32_t word = object_word(object, section, own.offset);
    if (clear)
        object_set_word(object, section, own.offset, own.type == R_MIPS_32 ? 0 : word & ~0xffffU);
    if (own.type != R_MIPS_HI16)
        return own.type == R_MIPS_32 ? (int32_t)word : (int16_t)word;
    while (++index < section->relocation_count) {
        struct relocation next = object_relocation(object, section, index);
        if (next.type == R_MIPS_LO16 && next.symbol == own.symbol)
            return (int32_t)((word << 16) + (uint32_t)addend(object, section, index, false));
    }
    return (int32_t)(word << 16);
}

/* What is used of libgcc needs no table. If it were marked so, the linker would add veneers. */
static void prepare(struct object *object)
{
    enum { STO_PIC = 0x20 };
    object->header->e_flags &= ~(uint32_t)(EF_MIPS_PIC | EF_MIPS_CPIC);
    for (size_t i = 0; i < object->symbol_count; i++)
        object->symbols[i].st_other &= (unsigned char)~STO_PIC;
}

/* Whether an instruction sets gp, as a shared library's does, or reaches small data through it. */
static bool uses_gp(uint32_t word)
{
    enum { ADDIU = 9, LUI = 15, FIRST_ACCESS = 32 };
    unsigned opcode = word >> 26;
    return opcode == LUI ? (word >> 16 & 31) == GP
                         : (opcode == ADDIU || opcode >= FIRST_ACCESS) && (word >> 21 & 31) == GP;
}

static ob_status check_firmware(const ob_image *firmware, ob_error *error)
{
    for (const struct symbol *at = firmware->symbols;
         at < firmware->symbols + firmware->symbol_count; at++) {
        size_t size = 0;
        const uint8_t *code = image_bytes_at(firmware, at->address, &size);
        if (!at->code || at->address == firmware->entry)
            continue;
        for (size_t offset = 0; offset + 4 <= MIN(size, at->size); offset += 4)
            if (uses_gp((uint32_t)load_ordered(code + offset, 4, firmware->big_endian)))
                return FAIL(error, OB_ERROR_UNSUPPORTED,
                            "'%s' in %s uses gp, where a module keeps its base; leave it out, or "
                            "compile it with -G0 -mno-abicalls",
                            at->name, firmware->name);
    }
    return OB_OK;
}

/* The lower half is 0, but the linker wants one. */
static void write_stub(FILE *out, size_t import)
{
    fprintf(out,
            "    lui $t9, %%hi(" IMPORT_LABEL ".%zu)\n"
            "    jr $t9\n"
            "    addiu $t9, $t9, %%lo(" IMPORT_LABEL ".%zu)\n",
            import, import);
}

/* Only a call can find the pc. The thunks start at the base. */
static void write_thunk(FILE *out, size_t thunk)
{
    fprintf(out,
            "    move $t8, $ra\n"
            "    bal 1f\n"
            "    lw $t9, 8($ra)\n"
            "1:  jr $t9\n"
            "    addiu $v1, $ra, -%zu\n"
            "    .word .Lgate%zu\n",
            thunk * THUNK_SIZE + 12, thunk);
}

static void write_gate(FILE *out, const struct gate *gate)
{
    unsigned size = HOME_AREA + gate->stack_bytes + 8;
    fprintf(out,
            "    beq $v1, $gp, " FUNCTION_LABEL ".%zu\n"
            "    move $ra, $t8\n"
            "    addiu $sp, $sp, -%u\n"
            "    sw $ra, %u($sp)\n"
            "    sw $gp, %u($sp)\n"
            "    .cfi_def_cfa_offset %u; .cfi_offset $ra, -4; .cfi_offset $gp, -8\n",
            gate->function, size, size - 4, size - 8, size);
    for (unsigned at = HOME_AREA; at < HOME_AREA + gate->stack_bytes; at += 4)
        fprintf(out, "    lw $t8, %u($sp)\n    sw $t8, %u($sp)\n", size + at, at);
    fprintf(out,
            "    jal " FUNCTION_LABEL ".%zu\n"
            "    move $gp, $v1\n"
            "    lw $ra, %u($sp)\n"
            "    lw $gp, %u($sp)\n"
            "    jr $ra\n"
            "    addiu $sp, $sp, %u\n",
            gate->function, size - 4, size - 8, size);
}

static const char *rewrite_jump(struct patch *patch)
{
    enum { JAL = 3, B = 0x10000000, BAL = 0x04110000 };
    uint32_t next = patch->address + 4;
    int32_t words = (int32_t)((patch->word & 0x3ffffff) - (next >> 2 & 0x3ffffff));
    patch->word = (patch->word >> 26 == JAL ? BAL : B) | (uint16_t)words;
    return words == (int16_t)words
               ? NULL
               : "calls further than the 128 KiB that a branch reaches; split the module in two";
}

/* The instruction that adds the lower half stays as it is. */
static const char *rewrite(struct layout *layout, struct patch *patch)
{
    const uint32_t addiu = 0x24000000, lw = 0x8c000000;
    uint32_t upper = patch->word << 16, registers = GP << 21 | (patch->word & 31 << 16);
    if (patch->type == R_MIPS_26)
        return rewrite_jump(patch);
    if (patch->type != R_MIPS_HI16)
        return NULL;
    if (patch->origin == ORIGIN_RAM && upper == MODULE_BASE_ADDRESS) {
        patch->word = addiu | registers;
        return NULL;
    }
    int32_t slot = layout_slot(layout, patch->origin, upper);
    patch->word = lw | registers | (uint16_t)slot;
    return slot < INT16_MIN ? TABLE_IS_FULL : NULL;
}

const struct cpu cpu_mips32 = {
    .base_register = "gp",
    /* A jump table would be pointers, and so cost RAM. Emulated TLS would escape the survey. */
    .options = (const char *const[]){"-fno-pic", "-mno-abicalls", "-G0", "-mno-long-calls",
                                     "-fno-jump-tables", "-fno-emulated-tls", NULL},
    .helpers = "module/module_mips.c",
    .register_bytes = HOME_AREA,
    .largest_by_value = UINT32_MAX,
    .other_isa_flags = 0x80, /* microMIPS and MIPS16 */
    .use_of = use_of,
    .examine = examine,
    .addend = addend,
    .prepare = prepare,
    .check_firmware = check_firmware,
    .preamble = ".set noreorder\n.macro call function\njal \\function\nnop\n.endm\n",
    .call = "call",
    .prologue = "    addiu $sp, $sp, -24\n"
                "    sw $ra, 20($sp)\n"
                "    .cfi_def_cfa_offset 24; .cfi_offset $ra, -4\n",
    .epilogue = "    lw $ra, 20($sp)\n"
                "    jr $ra\n"
                "    addiu $sp, $sp, 24\n",
    .write_stub = write_stub,
    .write_thunk = write_thunk,
    .write_gate = write_gate,
    .rewrite = rewrite,
};
