/*
 * Thumb-2, by ELF for the Arm Architecture and the AAPCS. GCC has a mode for this CPU in which all
 * addresses come from a table at r9, so no instruction has to be changed.
 */
#include "pack/packer.h"

static enum use use_of(unsigned type)
{
    switch (type) {
    case R_ARM_NONE:
    case R_ARM_V4BX: return USE_NONE;
    case R_ARM_THM_PC22: /* bl */
    case R_ARM_THM_JUMP24:
    case R_ARM_THM_JUMP19:
    case R_ARM_THM_PC11:
    case R_ARM_THM_PC9: return USE_CALL;
    case R_ARM_ABS32:
    case R_ARM_TARGET1: return USE_POINTER;
    case R_ARM_GOT32: return USE_ADDRESS;
    case R_ARM_REL32:
    case R_ARM_THM_PC8:
    case R_ARM_THM_PC12:
    case R_ARM_THM_ALU_PREL_11_0: return USE_DISTANCE;
    default: return USE_UNKNOWN;
    }
}

/* A handler is an ordinary function here, so none ends a trap. */
static struct instruction examine(uint32_t word)
{
    uint16_t first = (uint16_t)word, second = (uint16_t)(word >> 16);
    bool has_r9 = second >> 12 == 9;
    bool pushes = first == 0xe92d && second >> 9 & 1;
    bool stores = (first == 0xf84d || first == 0xf8cd) && has_r9;
    bool stores_pair = (first & 0xff5f) == 0xe94d && (has_r9 || (second >> 8 & 15) == 9);
    return (struct instruction){first >= 0xe800 ? 4 : 2, pushes || stores || stores_pair};
}

static int32_t addend(const struct object *object, const struct object_section *section,
                      size_t index, bool clear)
{
    uint32_t offset = object_relocation(object, section, index).offset;
    uint32_t word = object_word(object, section, offset);
    if (clear)
        object_set_word(object, section, offset, 0);
    return (int32_t)word;
}

static void write_stub(FILE *out, size_t import)
{
    fprintf(out,
            "    ldr.w ip, 1f\n"
            "    ldr.w pc, [r9, ip]\n"
            "1:  .word " IMPORT_LABEL ".%zu(GOT)\n",
            import);
}

static void write_thunk(FILE *out, size_t thunk)
{
    fprintf(out,
            "    ldr.w ip, 1f\n"
            "    ldr.w pc, 2f\n"
            "1:  .word ob.base\n"
            "2:  .word .Lgate%zu + 1\n",
            thunk);
}

static void write_gate(FILE *out, const struct gate *gate)
{
    unsigned size = gate->stack_bytes;
    fprintf(out,
            "    cmp ip, r9\n"
            "    beq.w " FUNCTION_LABEL ".%zu\n"
            "    push {r9, lr}\n"
            "    .cfi_def_cfa_offset 8; .cfi_offset r9, -8; .cfi_offset lr, -4\n"
            "    mov r9, ip\n",
            gate->function);
    if (size)
        fprintf(out, "    sub sp, #%u\n    .cfi_def_cfa_offset %u\n", size, size + 8);
    for (unsigned at = 0; at < size; at += 4)
        fprintf(out, "    ldr ip, [sp, #%u]\n    str ip, [sp, #%u]\n", size + 8 + at, at);
    fprintf(out, "    bl " FUNCTION_LABEL ".%zu\n", gate->function);
    if (size)
        fprintf(out, "    add sp, #%u\n    .cfi_def_cfa_offset 8\n", size);
    fputs("    pop {r9, pc}\n", out);
}

/* The linker keeps no relocations for its table, only for the code that reads it. */
static const char *rewrite(struct layout *layout, struct patch *patch)
{
    if (patch->type == R_ARM_GOT32)
        layout_add_pointer(layout, patch->origin, patch->word);
    return NULL;
}

const struct cpu cpu_thumb2 = {
    .base_register = "r9",
    /* Functions that are folded into one lose their debug information. */
    .options = (const char *const[]){"-fPIC", "-msingle-pic-base", "-mpic-register=r9",
                                     "-mno-pic-data-is-text-relative", "-fno-ipa-icf", NULL},
    .register_bytes = 16,
    .largest_by_value = UINT32_MAX,
    .float_abi_flags = EF_ARM_ABI_FLOAT_HARD,
.use_of = use_of,
    .examine = examine,
    .addend = addend,
    .preamble = ".syntax unified\n.thumb\n",
    .call = "bl",
    .prologue = "    push {r4, lr}\n"
                "    .cfi_def_cfa_offset 8; .cfi_offset r4, -8; .cfi_offset lr, -4\n",
    .epilogue = "    pop {r4, pc}\n",
    .write_stub = write_stub,
    .write_thunk = write_thunk,
    .write_gate = write_gate,
    .rewrite = rewrite,
};
