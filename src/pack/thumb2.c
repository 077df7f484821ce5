/*
 * Thumb-2, by ELF for the Arm Architecture and the AAPCS. The code is compiled for fixed addresses,
 * which it builds with movw and movt. Each movw becomes a load of a page's address from the table,
 * and each movt adds the offset in that page.
 */
#include "pack/packer.h"

/* A load reaches only upwards, so r9 points this far below the base. */
enum { PAGE_SIZE = 4096 };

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
    case R_ARM_THM_MOVW_ABS_NC:
    case R_ARM_THM_MOVT_ABS: return USE_ADDRESS;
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
    return (struct instruction){thumb_is_wide(first) ? 4 : 2, pushes || stores || stores_pair};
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

/*
 * The lower half of an address and the symbol give the whole, and the upper half does not. So a
 * movt is linked as a movw too, of a kind that no code has come with.
 */
static void prepare(struct object *object)
{
    for (const struct object_section *section = object->sections;
         section < object->sections + object->section_count; section++)
        for (size_t i = 0; i < section->relocation_count; i++) {
            struct relocation relocation = object_relocation(object, section, i);
            if (relocation.type == R_ARM_THM_MOVT_ABS && relocation.symbol->st_shndx != SHN_ABS)
                object_retype(section, i, R_ARM_THM_MOVW_PREL_NC);
        }
}

static void write_stub(FILE *out, size_t import)
{
    fprintf(out, "    movw ip, :lower16:" IMPORT_LABEL ".%zu\n    bx ip\n", import);
}

/* The thunks start at the base. A pointer to one, as to any Thumb code, is odd. */
static void write_thunk(FILE *out, size_t thunk)
{
    fprintf(out,
            "    ldr.w ip, 1f\n"
            "    ldr.w pc, 2f\n"
            "1:  .word " THUNK_LABEL ".0 - %d\n"
            "2:  .word .Lgate%zu + 1\n",
            PAGE_SIZE + 1, thunk);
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

/* The 12 bits of an immediate are spread over both halves of an instruction. */
static uint32_t spread(uint32_t bits)
{
    return bits >> 11 << 10 | (bits >> 8 & 7) << 28 | (bits & 0xff) << 16;
}

static uint16_t immediate_of(uint32_t word)
{
    return (uint16_t)((word & 15) << 12 | (word >> 10 & 1) << 11 | (word >> 28 & 7) << 8 |
                      (word >> 16 & 0xff));
}

/* For a number that is 8 bits, shifted left. */
static uint32_t rotated(uint32_t number)
{
    unsigned shift = bit_length(number) - 8;
    return (32 - shift) << 7 | (number >> shift & 0x7f);
}

/* None of these sets the flags or changes in length, so an IT block still works. */
static const char *rewrite(struct layout *layout, struct patch *patch)
{
    enum { ADDW = 0xf200, ADD_TO_R9 = 0xf109, LDR_AT_R9 = 0xf8d9 };
    bool was_movt = patch->type == R_ARM_THM_MOVW_PREL_NC;
    if (!was_movt && patch->type != R_ARM_THM_MOVW_ABS_NC)
        return NULL;
    uint32_t rd = patch->word >> 24 & 15,
             lower = immediate_of(patch->word) + (was_movt ? patch->address : 0);
    uint32_t address = patch->symbol + (uint32_t)(int16_t)(lower - patch->symbol);
    uint32_t page = address & -PAGE_SIZE, from_r9 = page - MODULE_BASE_ADDRESS + PAGE_SIZE;
    if (was_movt) {
        patch->word = ADDW | rd | rd << 24 | spread(address - page);
    } else if (patch->origin == ORIGIN_RAM && from_r9 && from_r9 < 256 * PAGE_SIZE) {
        patch->word = ADD_TO_R9 | rd << 24 | spread(rotated(from_r9));
    } else {
        int32_t slot = PAGE_SIZE + layout_slot(layout, patch->origin, page);
        patch->word = LDR_AT_R9 | rd << 28 | (uint32_t)slot << 16;
        return slot < 0 ? TABLE_IS_FULL : NULL;
    }
    return NULL;
}

const struct cpu cpu_thumb2 = {
    .base_register = "r9",
    /* No address is then in a literal pool, even at -Oz; and memcpy is imported by that name. */
    .options =
        (const char *const[]){"-fno-pic", "-ffixed-r9", "-mexecute-only", "-meabi", "gnu", NULL},
    .register_bytes = 16,
    .largest_by_value = UINT32_MAX,
    .float_abi_flags = EF_ARM_ABI_FLOAT_HARD,
    .use_of = use_of,
    .examine = examine,
    .addend = addend,
    .prepare = prepare,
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
