#include "inspect/listing.h"

#include "base/plugin.h"
#include "machine/family.h"
#include "plugin/disassembler.h"
#include "sim/csr.h"
#include <elf.h>
#include <inttypes.h>

static void *open_with(const struct listing *listing, const char *extension)
{
    const ob_image *image = listing->image;
    return listing->disassembler->open(image->architecture, image->xlen, image->big_endian,
                                       extension);
}

void listing_open(struct listing *listing, const ob_image *image)
{
    *listing = (struct listing){image, plugin_symbol(DISASSEMBLER_SYMBOL, NULL), NULL};
    listing->state = listing->disassembler ? open_with(listing, NULL) : NULL;
}

void listing_close(struct listing *listing)
{
    if (listing->state)
        listing->disassembler->close(listing->state);
    *listing = (struct listing){0};
}

static struct listed ask_llvm(const struct listing *listing, void *state, uint64_t pc,
                              uint32_t bits)
{
    struct listed listed = {0};
    char text[sizeof listed.text] = "";
    if (state)
        listed.length = (unsigned)listing->disassembler->decode(state, (const uint8_t *)&bits,
                                                                sizeof bits, pc, text, sizeof text);
    snprintf(listed.text, sizeof listed.text, "%s", trim(text));
    return listed;
}

static struct listed other_line(const struct listing *listing, uint64_t pc, uint32_t bits)
{
    struct listed listed = ask_llvm(listing, listing->state, pc, bits);
    bool is_short = listing->image->architecture == EM_ARM && !thumb_is_wide((uint16_t)bits);
    if (!listed.length)
        snprintf(listed.text, sizeof listed.text,
                 is_short ? ".short 0x%04" PRIx64 : ".word 0x%08" PRIx64,
                 load_ordered(&bits, is_short ? 2 : 4, listing->image->big_endian));
    return listed;
}

struct listed listing_line(const struct listing *listing, uint64_t pc, uint32_t bits)
{
    if (listing->image->architecture == EM_ARM || listing->image->architecture == EM_MIPS)
        return other_line(listing, pc, bits);
    struct isa isa = isa_with_everything(listing->image->xlen);
    struct insn insn = decode(&isa, bits);
    struct listed listed = ask_llvm(listing, listing->state, pc, bits);
    if (!listed.length && insn.kind == KIND_ILLEGAL) {
        snprintf(listed.text, sizeof listed.text, ".insn 0x%0*" PRIx32, 2 * insn.length, insn.bits);
    } else if (!listed.length) {
        snprintf(listed.text, sizeof listed.text, "%s", insn.row->name);
        listed.length = insn.length;
    } else if (insn.kind == KIND_BRANCH || insn.kind == KIND_JAL) {
        /* LLVM gives the distance, as the last operand. */
        uint64_t target = (pc + (uint64_t)insn.imm) & low_mask(isa.xlen);
        struct listed name = address_name(listing->image, target);
        char *operand = strrchr(listed.text, ' ') + 1;
        snprintf(operand, (size_t)(listed.text + sizeof listed.text - operand),
                 name.text[0] ? "0x%" PRIx64 " <%.96s>" : "0x%" PRIx64 "%s", target, name.text);
    }
    return listed;
}

const char *listing_foreign_extension(const struct listing *listing, uint32_t bits,
                                      struct listed *listed)
{
    static const char *const names[] = {
        "zicond", "zfhmin", "zfh",   "zfa",  "zfbfmin", "zcb",    "zbkb",     "zbkx",     "zknd",
        "zkne",   "zknh",   "zksed", "zksh", "zabha",   "zawrs",  "zicbom",   "zicboz",   "zimop",
        "zvkb",   "zvbb",   "zvbc",  "zvkg", "zvkned",  "zvknhb", "zvfbfmin", "zvfbfwma", "h"};
    for (size_t i = 0; i < COUNT_OF(names) && listing->state; i++) {
        void *state = open_with(listing, names[i]);
        struct listed found = ask_llvm(listing, state, 0, bits);
        if (state)
            listing->disassembler->close(state);
        if (found.length) {
            *listed = found;
            return names[i];
        }
    }
    return NULL;
}

static const char *csr_name(unsigned number)
{
    switch (number) {
    case CSR_FFLAGS: return "fflags";
    case CSR_FRM: return "frm";
    case CSR_FCSR: return "fcsr";
    case CSR_VSTART: return "vstart";
    case CSR_VXSAT: return "vxsat";
    case CSR_VXRM: return "vxrm";
    case CSR_VCSR: return "vcsr";
    case CSR_VL: return "vl";
    case CSR_VTYPE: return "vtype";
    case CSR_MSTATUS: return "mstatus";
    case CSR_MIE: return "mie";
    case CSR_MIP: return "mip";
    case CSR_MTVEC: return "mtvec";
    case CSR_MSCRATCH: return "mscratch";
    case CSR_MEPC: return "mepc";
    case CSR_MCAUSE: return "mcause";
    case CSR_MTVAL: return "mtval";
    case CSR_MCYCLE: return "mcycle";
    case CSR_MINSTRET: return "minstret";
    default: return NULL;
    }
}

struct short_text register_name(unsigned number)
{
    static const char *const names[OB_REGISTER_CSR] = {
        "zero", "ra",  "sp",  "gp",  "tp",   "t0",   "t1",  "t2",  "s0",   "s1",  "a0",
        "a1",   "a2",  "a3",  "a4",  "a5",   "a6",   "a7",  "s2",  "s3",   "s4",  "s5",
        "s6",   "s7",  "s8",  "s9",  "s10",  "s11",  "t3",  "t4",  "t5",   "t6",  "pc",
        "ft0",  "ft1", "ft2", "ft3", "ft4",  "ft5",  "ft6", "ft7", "fs0",  "fs1", "fa0",
        "fa1",  "fa2", "fa3", "fa4", "fa5",  "fa6",  "fa7", "fs2", "fs3",  "fs4", "fs5",
        "fs6",  "fs7", "fs8", "fs9", "fs10", "fs11", "ft8", "ft9", "ft10", "ft11"};
    const char *known =
        number < OB_REGISTER_CSR ? names[number] : csr_name(number - OB_REGISTER_CSR);
    struct short_text name;
    if (known)
        snprintf(name.text, sizeof name.text, "%s", known);
    else if (number >= OB_REGISTER_V0)
        snprintf(name.text, sizeof name.text, "v%u", (number - OB_REGISTER_V0) / 16);
    else
        snprintf(name.text, sizeof name.text, "csr0x%03x", number - OB_REGISTER_CSR);
    return name;
}

struct listed address_name(const ob_image *image, uint64_t address)
{
    const struct symbol *symbol = image_object_at(image, address);
    struct listed name = {0};
    if (symbol || (symbol = image_function_at(image, address)))
        snprintf(name.text, sizeof name.text,
                 address == symbol->address ? "%.128s"
                 : symbol->code             ? "%.128s+0x%" PRIx64
                                            : "%.128s+%" PRIu64,
                 symbol->name, address - symbol->address);
    return name;
}
