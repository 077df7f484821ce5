/* From a module that is linked at made-up addresses to its file. */
#include "pack/packer.h"

#include "base/error.h"
#include <stdlib.h>

/* A word of the RAM, at an offset from the base, and the made-up address that it holds. */
struct pointer {
    int origin;
    int32_t offset;
    uint32_t address;
};

/* The sections of the file, or of the RAM, as one piece. */
struct span {
    uint32_t start, stored, size, align;
};

struct layout {
    const struct plan *plan;
    struct object *linked;
    struct span flash, ram;
    struct pointer *pointers, *slots; /* the slots lie below the base, from the top down */
    size_t pointer_count, slot_count;
};

static bool takes_memory(const struct object_section *section)
{
    return section->header->sh_flags & SHF_ALLOC && section->header->sh_size;
}

static bool is_in_ram(const struct object_section *section)
{
    return section->header->sh_addr >= MODULE_BASE_ADDRESS;
}

/* ---- Addresses ---- */

static bool is_label(const struct object *linked, const Elf32_Sym *symbol, const char *prefix)
{
    return starts_with(object_symbol_name(linked, symbol), prefix);
}

static int origin_of(const struct object *linked, const Elf32_Sym *symbol)
{
    const struct object_section *section = object_home(linked, symbol);
    if (is_label(linked, symbol, IMPORT_LABEL))
        return ORIGIN_IMPORT + (int)((symbol->st_value - IMPORT_ADDRESS) / IMPORT_SPACING);
    return !section ? ORIGIN_NONE : is_in_ram(section) ? ORIGIN_RAM : ORIGIN_FILE;
}

static uint32_t table_size(const struct layout *layout)
{
    return 4 * (uint32_t)layout->slot_count;
}

/* What the loader has to add the origin's real address to. */
static uint32_t offset_from_origin(const struct layout *layout, int origin, uint32_t address)
{
    if (origin >= ORIGIN_IMPORT)
        return address - IMPORT_ADDRESS - (uint32_t)(origin - ORIGIN_IMPORT) * IMPORT_SPACING;
    return origin == ORIGIN_FILE ? address - MODULE_FILE_ADDRESS
                                 : address - MODULE_BASE_ADDRESS + table_size(layout);
}

int32_t layout_slot(struct layout *layout, int origin, uint32_t address)
{
    for (const struct pointer *at = layout->slots; at < layout->slots + layout->slot_count; at++)
        if (at->origin == origin && at->address == address)
            return at->offset;
    struct pointer slot = {origin, -4 - (int32_t)table_size(layout), address};
    layout->slots[layout->slot_count++] = layout->pointers[layout->pointer_count++] = slot;
    return slot.offset;
}

static ob_status relocate(struct layout *layout, const struct object_section *section,
                          ob_error *error)
{
    const struct cpu *cpu = layout->plan->cpu;
    for (size_t i = 0; i < section->relocation_count; i++) {
        struct relocation at = object_relocation(layout->linked, section, i);
        struct patch patch = {at.type, section->header->sh_addr + at.offset,
                              object_word(layout->linked, section, at.offset), at.symbol->st_value,
                              origin_of(layout->linked, at.symbol)};
        const char *reason = NULL;
        if (patch.origin == ORIGIN_NONE)
            continue;
        if (!is_in_ram(section))
            reason = cpu->rewrite(layout, &patch);
        else if (cpu->use_of(at.type) == USE_POINTER)
            layout->pointers[layout->pointer_count++] = (struct pointer){
                patch.origin, (int32_t)(patch.address - MODULE_BASE_ADDRESS), patch.word};
        if (reason)
            return FAIL(error, OB_ERROR_FIT, "'%s' %s",
                        object_name_at(layout->linked, section, at.offset), reason);
        object_set_word(layout->linked, section, at.offset, patch.word);
    }
    return OB_OK;
}

static int by_origin(const void *one, const void *other)
{
    const struct pointer *a = one, *b = other;
    return a->origin != b->origin ? a->origin - b->origin : a->offset - b->offset;
}

/* ---- The file ---- */

/* Returns how many relocations there are. */
static size_t measure(struct layout *layout)
{
    size_t count = 0;
    for (size_t i = 0; i < layout->linked->section_count; i++) {
        const struct object_section *section = &layout->linked->sections[i];
        struct span *span = is_in_ram(section) ? &layout->ram : &layout->flash;
        if (!takes_memory(section))
            continue;
        uint32_t end = section->header->sh_addr + section->header->sh_size - span->start;
        span->size = MAX(span->size, end);
        span->stored = MAX(span->stored, section->bytes ? end : 0);
        span->align = MAX(span->align, section->header->sh_addralign);
        count += section->relocation_count;
    }
    return count;
}

static void copy_sections(uint8_t *to, const struct layout *layout, const struct span *span)
{
    for (size_t i = 0; i < layout->linked->section_count; i++) {
        const struct object_section *section = &layout->linked->sections[i];
        if (takes_memory(section) && section->bytes && is_in_ram(section) == (span == &layout->ram))
            memcpy(to + section->header->sh_addr - span->start, section->bytes,
                   section->header->sh_size);
    }
}

struct writer {
    uint8_t *file;
    bool big_endian;
    uint32_t at, name_at;
};

static void put_word_at(const struct writer *writer, uint32_t at, uint32_t word)
{
    store_ordered(writer->file + at, 4, word, writer->big_endian);
}

static void put_word(struct writer *writer, uint32_t word)
{
    put_word_at(writer, writer->at, word);
    writer->at += 4;
}

static uint32_t put_name(struct writer *writer, const char *name)
{
    uint32_t at = writer->name_at;
    writer->name_at =
        (uint32_t)((uint8_t *)stpcpy((char *)writer->file + at, name) + 1 - writer->file);
    return at;
}

/* Leaves the pointers in the order of their fixups, and returns how many fixups there are. */
static uint32_t sort_pointers(struct layout *layout)
{
    size_t count = layout->pointer_count;
    qsort(layout->pointers, count, sizeof *layout->pointers, by_origin);
    for (size_t i = 0; i < layout->pointer_count; i++)
        count += layout->pointers[i].origin != (i ? layout->pointers[i - 1].origin : ORIGIN_RAM);
    return (uint32_t)count;
}

static void put_fixups(struct writer *writer, const struct layout *layout, uint32_t data)
{
    int origin = ORIGIN_RAM;
    for (const struct pointer *at = layout->pointers; at < layout->pointers + layout->pointer_count;
         at++) {
        if (at->origin != origin && at->origin == ORIGIN_FILE) {
            put_word(writer, OB_FIXUP_FILE);
        } else if (at->origin != origin) {
            const struct import *import = &layout->plan->imports[at->origin - ORIGIN_IMPORT];
            put_word(writer, 4 * put_name(writer, import->name) +
                                 (import->optional ? OB_FIXUP_OPTIONAL : OB_FIXUP_IMPORT));
        }
        origin = at->origin;
        uint32_t offset = table_size(layout) + (uint32_t)at->offset;
        put_word(writer, 4 * offset + OB_FIXUP_ADD);
        put_word_at(writer, data + offset, offset_from_origin(layout, origin, at->address));
    }
}

static void put_exports(struct writer *writer, const struct layout *layout)
{
    const struct plan *plan = layout->plan;
    for (const struct export *at = plan->exports; at < plan->exports + plan->export_count; at++) {
        const Elf32_Sym *symbol = object_find(
            layout->linked,
            at->function ? path_format(THUNK_LABEL ".%zu", at->function->thunk).text : at->name);
        int origin = origin_of(layout->linked, symbol);
        put_word(writer, put_name(writer, at->name));
        put_word(writer, 4 * offset_from_origin(layout, origin, symbol->st_value) +
                             (origin == ORIGIN_FILE ? OB_EXPORT_IN_FILE : 0) +
                             (at->function ? OB_EXPORT_FUNCTION : 0));
    }
}

static size_t size_of_names(const struct plan *plan, const char *machine)
{
    size_t size = strlen(machine) + 1;
    for (size_t i = 0; i < plan->import_count; i++)
        size += strlen(plan->imports[i].name) + 1;
    for (size_t i = 0; i < plan->export_count; i++)
        size += strlen(plan->exports[i].name) + 1;
    return size;
}

/* Of all that was linked, so that it changes even if only a line's number does. */
static uint64_t build_id(const struct object *linked)
{
    uint64_t hash = 0;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(linked->elf, section));) {
        const Elf_Data *data = elf_getdata(section, NULL);
        for (size_t i = 0; data && data->d_buf && i < data->d_size; i++)
            hash = hash_mix(hash, ((const uint8_t *)data->d_buf)[i]);
    }
    return hash;
}

const struct object_section *layout_header_section(const struct object *object)
{
    const struct object_section *section = object->sections;
    while (strcmp(section->name, MODULE_HEADER_SECTION) != 0)
        section++;
    return section;
}

static ob_status write_file(struct bytes *file, struct layout *layout, const char *name,
                            const char *machine, ob_error *error)
{
    const struct object *linked = layout->linked;
    uint8_t *stamp = layout_header_section(linked)->bytes;
    ob_module_header header = module_header_from(stamp);
    uint64_t id = build_id(linked);
    header.file_align = layout->flash.align;
    header.base_align = layout->ram.align;
    header.base = table_size(layout);
    header.ram_size = header.base + round_up(layout->ram.size, 4);
    header.data = round_up(layout->flash.size, 4);
    header.fixups = header.data + header.base + round_up(layout->ram.stored, 4);
    header.exports = header.fixups + 4 * sort_pointers(layout);
    header.names =
        header.exports + (uint32_t)(layout->plan->export_count * sizeof(ob_module_export));
    header.image.size = header.names + round_up(size_of_names(layout->plan, machine), 4) + 4;
    memcpy(header.image.id, &id, sizeof header.image.id);
    memcpy(header.image.name, name, MIN(strlen(name), sizeof header.image.name));
    module_header_to(stamp, &header);

    *file = (struct bytes){calloc(header.image.size, 1), header.image.size};
    if (!file->data)
        return OUT_OF_MEMORY(error);
    struct writer writer = {file->data, linked->big_endian, header.fixups, header.names};
    copy_sections(file->data, layout, &layout->flash);
    copy_sections(file->data + header.data + header.base, layout, &layout->ram);
    put_name(&writer, machine);
    put_fixups(&writer, layout, header.data);
    put_exports(&writer, layout);
    put_word_at(&writer, header.image.size - 4, module_crc(file));
    return OB_OK;
}

/* A disassembler would show them in place of the names that the user knows. */
static void hide_labels(struct object *linked)
{
    for (Elf32_Sym *at = linked->symbols; at < linked->symbols + linked->symbol_count; at++)
        if (is_label(linked, at, FUNCTION_LABEL) || is_label(linked, at, STUB_LABEL))
            at->st_name = 0;
}

ob_status layout_module(struct bytes *file, const struct plan *plan, struct object *linked,
                        const char *name, const char *machine, ob_error *error)
{
    struct layout layout = {
        plan, linked, {MODULE_FILE_ADDRESS, .align = 4}, {MODULE_BASE_ADDRESS, .align = 4}};
    size_t most = measure(&layout) + 1;
    if ((uint64_t)layout.flash.size + layout.ram.size > MAX_MODULE_SIZE / 2)
        return FAIL(error, OB_ERROR_FIT,
                    "a module has at most %s bytes of code, constants and variables; keep large "
                    "data in files of their own",
                    grouped(MAX_MODULE_SIZE / 2).text);
    struct strings owned = {0};
    layout.pointers = strings_adopt(&owned, calloc(most, sizeof *layout.pointers));
    layout.slots = strings_adopt(&owned, calloc(most, sizeof *layout.slots));

    ob_status status = owned.failed ? OUT_OF_MEMORY(error) : OB_OK;
    for (size_t i = 0; i < linked->section_count && status == OB_OK; i++)
        if (takes_memory(&linked->sections[i]))
            status = relocate(&layout, &linked->sections[i], error);
    if (status == OB_OK)
        status = write_file(file, &layout, name, machine, error);
    hide_labels(linked);
    strings_free(&owned);
    return status;
}
