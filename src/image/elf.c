/* Reads an executable's segments and symbol table. */
#include "image/image.h"

#include "base/error.h"
#include "image/sections.h"
#include <gelf.h>
#include <stdlib.h>

#define MAX_IMAGE_SIZE ((size_t)4 << 30)
enum { MAX_SEGMENTS = 4096, MAX_SECTIONS = 65536, MAX_UNPACKED_SIZE = 1 << 30 };

static ob_status truncated(const ob_image *image, const char *what, ob_error *error)
{
    return FAIL(error, OB_ERROR_FORMAT, "%s is truncated or corrupt: %s past its %s bytes",
                image->name, what, grouped(image->file.size).text);
}

static ob_status corrupt(const ob_image *image, ob_error *error)
{
    return FAIL(error, OB_ERROR_FORMAT, "%s is corrupt: %s", image->name, elf_errmsg(-1));
}

static ob_status over_limit(const ob_image *image, uint64_t limit, const char *what,
                            ob_error *error)
{
    return FAIL(error, OB_ERROR_FORMAT, "%s has more than the limit of %s %s", image->name,
                grouped(limit).text, what);
}

static bool in_file(const ob_image *image, uint64_t offset, uint64_t size)
{
    return !size || range_holds(0, image->file.size, offset, size);
}

static ob_status read_header(ob_image *image, GElf_Ehdr *header, ob_error *error)
{
    const struct bytes *file = &image->file;
    if (file->size < SELFMAG || memcmp(file->data, ELFMAG, SELFMAG) != 0)
        return FAIL(error, OB_ERROR_FORMAT, "%s is %s", image->name,
                    file->size ? "not an ELF file" : "empty, not an ELF file");
    if (file->size < sizeof(Elf64_Ehdr))
        return truncated(image, "its header lies", error);

    elf_version(EV_CURRENT);
    image->elf = elf_memory((char *)file->data, file->size);
    if (!image->elf || !gelf_getehdr(image->elf, header))
        return corrupt(image, error);
    if (!in_file(image, header->e_phoff, (uint64_t)header->e_phnum * header->e_phentsize))
        return truncated(image, "its segment table lies", error);
    if (!in_file(image, header->e_shoff, (uint64_t)header->e_shnum * header->e_shentsize))
        return truncated(image, "its section table lies", error);
    if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
        return FAIL(error, OB_ERROR_FORMAT, "%s is not an executable%s", image->name,
                    header->e_type == ET_REL ? " but an object file; link it with `outboard cc`"
                                             : "");

    image->xlen = header->e_ident[EI_CLASS] == ELFCLASS32 ? 32 : 64;
    image->big_endian = header->e_ident[EI_DATA] == ELFDATA2MSB;
    image->architecture = header->e_machine;
    image->entry = image_code_address(image, header->e_entry);
    return OB_OK;
}

/* Visits each section whose header can be read. Start with NULL. */
static Elf_Scn *next_section(const ob_image *image, Elf_Scn *section, GElf_Shdr *header)
{
    while ((section = elf_nextscn(image->elf, section)) && !gelf_getshdr(section, header))
        continue;
    return section;
}

static const char *section_name(const ob_image *image, const GElf_Shdr *header)
{
    size_t names;
    const char *name = elf_getshdrstrndx(image->elf, &names) == 0
                           ? elf_strptr(image->elf, names, header->sh_name)
                           : NULL;
    return name ? name : "";
}

/* What libelf would allocate for a compressed section: the standard kind, or GNU's .zdebug. */
static uint64_t unpacked_size(const ob_image *image, Elf_Scn *section, const GElf_Shdr *header)
{
    static const char gnu_mark[] = "ZLIB\0\0"; /* with the top of its big-endian size */
    const uint8_t *bytes = image->file.data + header->sh_offset;
    GElf_Chdr standard;
    if (header->sh_flags & SHF_COMPRESSED)
        return gelf_getchdr(section, &standard) ? standard.ch_size : 0;
    return !(header->sh_flags & SHF_ALLOC) && header->sh_size >= 4 + 8 &&
                   memcmp(bytes, gnu_mark, sizeof gnu_mark) == 0
               ? load_ordered(bytes + 4, 8, true)
               : 0;
}

/* After this, going through all the sections costs about as much as the file's size suggests. */
static ob_status check_sections(const ob_image *image, ob_error *error)
{
    uint64_t stored = 0, unpacked = 0;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = next_section(image, section, &header));) {
        if (elf_ndxscn(section) >= MAX_SECTIONS)
            return over_limit(image, MAX_SECTIONS, "sections", error);
        if (header.sh_type == SHT_NOBITS || !header.sh_size)
            continue;
        if (!in_file(image, header.sh_offset, header.sh_size))
            return truncated(image, "a section lies", error);
        if ((stored += header.sh_size) > image->file.size)
            return FAIL(error, OB_ERROR_FORMAT, "%s is corrupt: its sections overlap", image->name);
        unpacked = add_saturating(unpacked, unpacked_size(image, section, &header));
        if (unpacked > MAX_UNPACKED_SIZE)
            return over_limit(image, MAX_UNPACKED_SIZE,
                              "bytes of compressed debug information; strip it", error);
    }
    return OB_OK;
}

/*
 * Linkers like to map the ELF headers too, just below the first section, which on a bare-metal
 * machine is often just below memory. No such program needs them.
 */
static void drop_mapped_headers(const ob_image *image, GElf_Phdr *segment)
{
    uint64_t skip = segment->p_filesz;
    struct section section = {0};
    while (image_next_section(image, &section))
        if (section.address >= segment->p_vaddr)
            skip = MIN(skip, section.address - segment->p_vaddr);
    if (!section.position) /* with no sections, nothing says where the headers end */
        return;
    segment->p_offset += skip;
    segment->p_paddr += skip;
    segment->p_vaddr += skip;
    segment->p_filesz -= skip;
    segment->p_memsz -= skip;
}

static ob_status read_segments(ob_image *image, size_t count, ob_error *error)
{
    if (count > MAX_SEGMENTS)
        return over_limit(image, MAX_SEGMENTS, "segments", error);
    image->segments = calloc(count + 1, sizeof *image->segments);
    if (!image->segments)
        return OUT_OF_MEMORY(error);
    uint64_t loaded = 0;
    bool has_mapped_headers = false;
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr header;
        if (!gelf_getphdr(image->elf, (int)i, &header))
            return corrupt(image, error);
        if (header.p_type == PT_INTERP &&
            (image->architecture == EM_RISCV || image->architecture == EM_ARM ||
             image->architecture == EM_MIPS))
            return FAIL(error, OB_ERROR_FORMAT,
                        "%s is dynamically linked, for an operating system; build it for bare "
                        "metal with `outboard cc`",
                        image->name);
        if (header.p_type != PT_LOAD && header.p_type != PT_TLS)
            continue;
        if (!in_file(image, header.p_offset, header.p_filesz))
            return truncated(image, "a segment lies", error);
        if (header.p_filesz > header.p_memsz)
            return FAIL(error, OB_ERROR_FORMAT,
                        "%s is corrupt: segment %zu is larger in the file than in memory",
                        image->name, i);
        if ((loaded += header.p_filesz) > MAX_IMAGE_SIZE) /* segments may share bytes */
            return over_limit(image, MAX_IMAGE_SIZE, "bytes to load", error);
        if (header.p_offset == 0 && header.p_filesz && !has_mapped_headers) {
            has_mapped_headers = true;
            drop_mapped_headers(image, &header);
        }
        /* MIPS reaches physical memory through the top three bits of an address. */
        if (image->architecture == EM_MIPS && !(header.p_paddr >> 29))
            header.p_paddr |= header.p_vaddr >> 29 << 29;
        if (header.p_memsz)
            *(header.p_type == PT_TLS ? &image->thread_variables
                                      : &image->segments[image->segment_count++]) =
                (struct segment){header.p_paddr, header.p_vaddr, header.p_filesz, header.p_memsz,
                                 image->file.data + (header.p_filesz ? header.p_offset : 0)};
    }
    if (!image->segment_count)
        return FAIL(error, OB_ERROR_FORMAT, "%s has nothing to load", image->name);
    return OB_OK;
}

/* Whether this is something that a person named, rather than an assembler's bookkeeping. */
static bool is_named_place(const GElf_Sym *entry, const char *name)
{
    unsigned type = GELF_ST_TYPE(entry->st_info);
    return name && *name && *name != '$' && !starts_with(name, ".L") &&
           entry->st_shndx != SHN_UNDEF &&
           (type == STT_NOTYPE || type == STT_OBJECT || type == STT_FUNC);
}

static ob_status read_symbols(ob_image *image, Elf_Scn *table, size_t names, ob_error *error)
{
    Elf_Data *data = elf_getdata(table, NULL);
    if (!data)
        return corrupt(image, error);
    size_t count = data->d_size / gelf_fsize(image->elf, ELF_T_SYM, 1, EV_CURRENT);
    image->symbols = calloc(count + 1, sizeof *image->symbols);
    if (!image->symbols)
        return OUT_OF_MEMORY(error);

    GElf_Sym entry;
    for (size_t i = 0; i < count && gelf_getsym(data, (int)i, &entry); i++) {
        const char *name = elf_strptr(image->elf, names, entry.st_name);
        if (!is_named_place(&entry, name))
            continue;
        GElf_Shdr home = {0};
        if (entry.st_shndx < SHN_LORESERVE)
            gelf_getshdr(elf_getscn(image->elf, entry.st_shndx), &home);
        if (entry.st_value < home.sh_addr) /* as lld's __dso_handle is */
            home = (GElf_Shdr){0};
        image->symbols[image->symbol_count++] = (struct symbol){
            .name = name,
            .address = GELF_ST_TYPE(entry.st_info) == STT_FUNC
                           ? image_code_address(image, entry.st_value)
                           : entry.st_value,
            .size = entry.st_size,
            .section_end = home.sh_addr + home.sh_size,
            .global = GELF_ST_BIND(entry.st_info) != STB_LOCAL,
            .code = home.sh_flags & SHF_EXECINSTR && GELF_ST_TYPE(entry.st_info) != STT_OBJECT,
        };
    }
    return OB_OK;
}

/* What the program does not define was linked as address 0. */
static void read_landmarks(ob_image *image)
{
    size_t size, word = image->xlen / 8;
    const char *record = image_section(image, LANDMARK_SECTION, &size);
    if (!record || record[0] != LANDMARK_FORMAT || record[size - 1] != '\0')
        return;
    for (size_t at = 1; at + 2 * word < size && image->landmark_count < MAX_LANDMARKS;) {
        struct symbol landmark = {
            record + at + 2 * word,
            image_code_address(image, load_ordered(record + at, word, image->big_endian)),
            load_ordered(record + at + word, word, image->big_endian)};
        if (landmark.address)
            image->landmarks[image->landmark_count++] = landmark;
        at += 2 * word + strlen(landmark.name) + 1;
    }
}

static ob_status read_sections(ob_image *image, ob_error *error)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = next_section(image, section, &header));)
        if (header.sh_type == SHT_SYMTAB && header.sh_size && !image->symbols)
            TRY(read_symbols(image, section, header.sh_link, error));
    size_t size;
    const char *record = image_section(image, MACHINE_SECTION, &size);
    image->machine_text = record && memchr(record, 0, size) ? record : NULL;
    read_landmarks(image);
    return OB_OK;
}

static ob_status read_image(ob_image *image, const char *path, ob_error *error)
{
    GElf_Ehdr header;
    TRY(ob_image_rename(image, path, error));
    TRY(file_read(&image->file, path, MAX_IMAGE_SIZE, error));
    TRY(read_header(image, &header, error));
    TRY(check_sections(image, error));
    TRY(read_segments(image, header.e_phnum, error));
    return read_sections(image, error);
}

ob_status ob_image_open(ob_image **image, const char *path, ob_error *error)
{
    *image = calloc(1, sizeof **image);
    ob_status status = *image ? read_image(*image, path, error) : OUT_OF_MEMORY(error);
    if (status != OB_OK) {
        ob_image_free(*image);
        *image = NULL;
    }
    return status;
}

void ob_image_free(ob_image *image)
{
    if (!image)
        return;
    ob_image_free(image->module);
    strings_free(&image->side_folders);
    free(image->volume);
    elf_end(image->elf);
    free(image->symbols);
    free(image->segments);
    free(image->file.data);
    free(image->name);
    free(image);
}

ob_status ob_image_rename(ob_image *image, const char *name, ob_error *error)
{
    char *copy = strdup(name);
    if (!copy)
        return OUT_OF_MEMORY(error);
    free(image->name);
    image->name = copy;
    return OB_OK;
}

const void *image_section(const ob_image *image, const char *name, size_t *size)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = next_section(image, section, &header));)
        if (header.sh_type != SHT_NOBITS && header.sh_size &&
            strcmp(section_name(image, &header), name) == 0) {
            *size = header.sh_size;
            return image->file.data + header.sh_offset;
        }
    return NULL;
}
