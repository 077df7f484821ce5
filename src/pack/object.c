/* These files come straight from the linker, so their tables are taken to agree with each other. */
#include "pack/object.h"

#include "base/error.h"
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_ADDED_NAME = 32, ADDED_SECTION_NAMES = 8 };

static ob_status refused(ob_error *error)
{
    return FAIL(error, OB_ERROR_BUILD, "cannot edit the linker's output: %s", elf_errmsg(-1));
}

/* Gives a section's data a buffer of our own. */
static bool enlarge(struct object *object, Elf_Data *data, size_t capacity)
{
    void *buffer = strings_adopt(&object->owned, calloc(capacity, 1));
    if (buffer)
        data->d_buf = memcpy(buffer, data->d_buf, data->d_size);
    return buffer;
}

static bool open_names(struct object_names *names, struct object *object, size_t section,
                       size_t more)
{
    names->data = elf_getdata(elf_getscn(object->elf, section), NULL);
    if (!names->data)
        return false;
    names->capacity = names->data->d_size + more * MAX_ADDED_NAME;
    return enlarge(object, names->data, names->capacity);
}

static bool read_section(struct object *object, size_t index)
{
    Elf_Scn *position = elf_getscn(object->elf, index);
    struct object_section *section = &object->sections[index];
    const Elf32_Shdr *header = section->header = elf32_getshdr(position);
    Elf_Data *data = elf_getdata(position, NULL);
    if (!header)
        return false;
    section->name = (const char *)object->section_names.data->d_buf + header->sh_name;
    if (!data)
        return true;
    if (header->sh_flags & SHF_ALLOC)
        section->bytes = data->d_buf;
    if (header->sh_type == SHT_REL || header->sh_type == SHT_RELA) {
        object->sections[header->sh_info].relocations = data;
        object->sections[header->sh_info].relocation_count = data->d_size / header->sh_entsize;
    }
    if (header->sh_type != SHT_SYMTAB)
        return true;
    object->symbol_data = data;
    object->symbol_count = data->d_size / sizeof(Elf32_Sym);
    if (!enlarge(object, data, 3 * data->d_size))
        return false;
    object->symbols = data->d_buf;
    return open_names(&object->symbol_names, object, header->sh_link, 2 * object->symbol_count);
}

ob_status object_open(struct object *object, const char *path, ob_error *error)
{
    *object = (struct object){open(path, O_RDWR | O_CLOEXEC)};
    elf_version(EV_CURRENT);
    object->elf = elf_begin(object->descriptor, ELF_C_RDWR, NULL);
    object->header = elf32_getehdr(object->elf);
    if (!object->header)
        return refused(error);
    object->big_endian = object->header->e_ident[EI_DATA] == ELFDATA2MSB;
    object->section_count = object->header->e_shnum;
    if (!object->section_count)
        return FAIL(error, OB_ERROR_FIT,
                    "a module has at most 65,279 sections, which is some 20,000 functions; split "
                    "it in two");
    object->sections =
        strings_adopt(&object->owned, calloc(object->section_count, sizeof *object->sections));
    bool ok = object->sections && open_names(&object->section_names, object,
                                             object->header->e_shstrndx, ADDED_SECTION_NAMES);
    for (size_t i = 0; ok && i < object->section_count; i++)
        ok = read_section(object, i);
    return ok && object->symbols ? OB_OK : refused(error);
}

ob_status object_save(struct object *object, ob_error *error)
{
    bool is_laid_out = object->header->e_type == ET_EXEC;
    elf_flagelf(object->elf, ELF_C_SET, ELF_F_DIRTY | (is_laid_out ? ELF_F_LAYOUT : 0));
    return elf_update(object->elf, ELF_C_WRITE) < 0 ? refused(error) : OB_OK;
}

void object_close(struct object *object)
{
    elf_end(object->elf);
    if (object->descriptor >= 0)
        close(object->descriptor);
    strings_free(&object->owned);
    *object = (struct object){-1};
}

/* ---- Relocations ---- */

static bool has_addends(const struct object_section *section)
{
    return section->relocations->d_type == ELF_T_RELA;
}

/* An Elf32_Rela starts as an Elf32_Rel does. */
static Elf32_Rel *entry_at(const struct object_section *section, size_t index)
{
    size_t size = has_addends(section) ? sizeof(Elf32_Rela) : sizeof(Elf32_Rel);
    return (Elf32_Rel *)((char *)section->relocations->d_buf + index * size);
}

struct relocation object_relocation(const struct object *object,
                                    const struct object_section *section, size_t index)
{
    const Elf32_Rel *entry = entry_at(section, index);
    return (struct relocation){ELF32_R_TYPE(entry->r_info),
                               entry->r_offset - section->header->sh_addr,
                               &object->symbols[ELF32_R_SYM(entry->r_info)],
                               has_addends(section) ? ((const Elf32_Rela *)entry)->r_addend : 0};
}

void object_retarget(const struct object_section *section, size_t index, size_t symbol,
                     int32_t addend)
{
    Elf32_Rel *entry = entry_at(section, index);
    entry->r_info = ELF32_R_INFO(symbol, ELF32_R_TYPE(entry->r_info));
    if (has_addends(section))
        ((Elf32_Rela *)entry)->r_addend = addend;
}

void object_retype(const struct object_section *section, size_t index, unsigned type)
{
    Elf32_Rel *entry = entry_at(section, index);
    entry->r_info = ELF32_R_INFO(ELF32_R_SYM(entry->r_info), type);
}

/* ---- Names ---- */

static uint32_t add_name(const struct object_names *names, const char *name)
{
    size_t at = names->data->d_size;
    names->data->d_size +=
        1 + (size_t)snprintf((char *)names->data->d_buf + at, names->capacity - at, "%s", name);
    return (uint32_t)at;
}

size_t object_add_symbol(struct object *object, const char *prefix, size_t number,
                         const Elf32_Sym *place)
{
    char name[MAX_ADDED_NAME];
    snprintf(name, sizeof name, "%s.%zu", prefix, number);
    object->symbols[object->symbol_count] = (Elf32_Sym){
        .st_name = add_name(&object->symbol_names, name),
        .st_value = place ? place->st_value : 0,
        .st_info = ELF32_ST_INFO(STB_GLOBAL, place ? ELF32_ST_TYPE(place->st_info) : STT_NOTYPE),
        .st_shndx = place ? place->st_shndx : SHN_UNDEF,
    };
    object->symbol_data->d_size += sizeof(Elf32_Sym);
    return object->symbol_count++;
}

uint32_t object_add_section_name(struct object *object, const char *name)
{
    return add_name(&object->section_names, name);
}

const char *object_symbol_name(const struct object *object, const Elf32_Sym *symbol)
{
    return (const char *)object->symbol_names.data->d_buf + symbol->st_name;
}

const Elf32_Sym *object_find(const struct object *object, const char *name)
{
    for (const Elf32_Sym *at = object->symbols + object->symbol_count; at-- > object->symbols;)
        if (at->st_shndx != SHN_UNDEF && strcmp(object_symbol_name(object, at), name) == 0)
            return at;
    return NULL;
}

const struct object_section *object_home(const struct object *object, const Elf32_Sym *symbol)
{
    return symbol->st_shndx != SHN_UNDEF && symbol->st_shndx < object->section_count
               ? &object->sections[symbol->st_shndx]
               : NULL;
}

const char *object_name_at(const struct object *object, const struct object_section *section,
                           uint32_t offset)
{
    uint32_t address = section->header->sh_addr + offset;
    for (const Elf32_Sym *at = object->symbols; at < object->symbols + object->symbol_count; at++)
        if (object_home(object, at) == section &&
            range_holds(at->st_value & ~1U, at->st_size, address, 1))
            return object_symbol_name(object, at);
    return section->name;
}

/* ---- Contents ---- */

uint32_t object_word(const struct object *object, const struct object_section *section,
                     uint32_t offset)
{
    uint32_t word = 0;
    if (section->bytes && offset < section->header->sh_size)
        memcpy(&word, section->bytes + offset, MIN(4, section->header->sh_size - offset));
    return (uint32_t)load_ordered(&word, 4, object->big_endian);
}

void object_set_word(const struct object *object, const struct object_section *section,
                     uint32_t offset, uint32_t word)
{
    if (section->bytes && range_holds(0, section->header->sh_size, offset, 4))
        store_ordered(section->bytes + offset, 4, word, object->big_endian);
}
