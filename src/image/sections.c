#include "image/sections.h"

#include <gelf.h>

static void each_segment(const ob_image *image, void (*visit)(void *, const struct section *),
                         void *context)
{
    for (const struct segment *at = image->segments; at < image->segments + image->segment_count;
         at++) {
        unsigned flags = 0;
        GElf_Phdr header;
        for (int i = 0; gelf_getphdr(image->elf, i, &header); i++)
            if (header.p_type == PT_LOAD &&
                range_holds(header.p_vaddr, header.p_memsz, at->virtual, 1))
                flags |= header.p_flags;
        bool code = flags & PF_X;
        if (at->file_size)
            visit(context, &(struct section){code ? "code" : "data", at->virtual, at->file_size,
                                             at->bytes, code, flags & PF_W});
        if (at->memory_size > at->file_size)
            visit(context, &(struct section){"zeros", at->virtual + at->file_size,
                                             at->memory_size - at->file_size, .writable = true});
    }
}

bool image_next_section(const ob_image *image, struct section *section)
{
    size_t names = 0;
    elf_getshdrstrndx(image->elf, &names);
    for (Elf_Scn *at = section->position; (at = elf_nextscn(image->elf, at));) {
        GElf_Shdr header;
        if (!gelf_getshdr(at, &header) || !(header.sh_flags & SHF_ALLOC) || !header.sh_size)
            continue;
        bool zeros = header.sh_type == SHT_NOBITS;
        if (zeros && header.sh_flags & SHF_TLS) /* it only describes room in another section */
            continue;
        const char *name = elf_strptr(image->elf, names, header.sh_name);
        *section = (struct section){.name = name ? name : "",
                                    .address = header.sh_addr,
                                    .size = header.sh_size,
                                    .bytes = zeros ? NULL : image->file.data + header.sh_offset,
                                    .code = !zeros && header.sh_flags & SHF_EXECINSTR,
                                    .writable = header.sh_flags & SHF_WRITE,
                                    .position = at,
                                    .alignment = header.sh_addralign};
        return true;
    }
    return false;
}

void image_each_section(const ob_image *image, void (*visit)(void *context, const struct section *),
                        void *context)
{
    struct section section = {0};
    while (image_next_section(image, &section))
        visit(context, &section);
    if (!section.position)
        each_segment(image, visit, context);
}

const char *image_section_at(const ob_image *image, uint64_t address)
{
    struct section best = {0};
    for (struct section section = {0}; image_next_section(image, &section);)
        if (section.address + section.size > address &&
            (!best.size || section.address < best.address))
            best = section;
    return best.name;
}

/* Debug sections have the marks too, at offsets that would pass for low addresses. */
static bool is_in_code(const ob_image *image, const GElf_Sym *entry)
{
    GElf_Shdr home;
    return entry->st_shndx < SHN_LORESERVE &&
           gelf_getshdr(elf_getscn(image->elf, entry->st_shndx), &home) &&
           home.sh_flags & SHF_EXECINSTR;
}

void image_each_mapping(const ob_image *image,
                        void (*visit)(void *context, uint64_t address, bool code), void *context)
{
    for (Elf_Scn *at = NULL; (at = elf_nextscn(image->elf, at));) {
        GElf_Shdr header;
        GElf_Sym entry;
        Elf_Data *table = gelf_getshdr(at, &header) && header.sh_type == SHT_SYMTAB
                              ? elf_getdata(at, NULL)
                              : NULL;
        for (int i = 0; table && gelf_getsym(table, i, &entry); i++) {
            const char *name = elf_strptr(image->elf, header.sh_link, entry.st_name);
            if (name && name[0] == '$' && (name[1] == 'x' || name[1] == 't' || name[1] == 'd') &&
                is_in_code(image, &entry))
                visit(context, entry.st_value, name[1] != 'd');
        }
    }
}

bool image_may_be_compressed(const ob_image *image)
{
    GElf_Ehdr header;
    return !gelf_getehdr(image->elf, &header) || header.e_flags & EF_RISCV_RVC;
}

/* ---- Attributes, as the RISC-V ELF psABI 1.0 lays them out ---- */

enum { TAG_FILE = 1, TAG_ARCHITECTURE = 5 };

static const uint8_t *skip_number(const uint8_t *at, const uint8_t *end)
{
    while (at < end && *at++ & 0x80)
        continue;
    return at;
}

/* An odd tag has a string, and an even one a number. */
static const char *find_architecture(const uint8_t *at, const uint8_t *end)
{
    while (at < end) {
        uint8_t tag = *at;
        at = skip_number(at, end);
        const uint8_t *string_end = memchr(at, 0, (size_t)(end - at));
        if (tag % 2 && !string_end)
            return NULL;
        if (tag == TAG_ARCHITECTURE)
            return (const char *)at;
        at = tag % 2 ? string_end + 1 : skip_number(at, end);
    }
    return NULL;
}

const char *image_claimed_isa(const ob_image *image)
{
    /* A version letter, a length, the vendor, a tag and another length. */
    enum { VENDOR = 1 + 4, TAG = VENDOR + sizeof "riscv", ATTRIBUTES = TAG + 1 + 4 };
    size_t size;
    const uint8_t *bytes = image_section(image, ".riscv.attributes", &size);
    if (!bytes || size < ATTRIBUTES || bytes[0] != 'A' ||
        memcmp(bytes + VENDOR, "riscv", sizeof "riscv") != 0 || bytes[TAG] != TAG_FILE)
        return NULL;
    return find_architecture(bytes + ATTRIBUTES, bytes + size);
}
