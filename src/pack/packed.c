/* Reads a module's file, with the checks that the loader makes and a few more. */
#include "pack/packed.h"

#include "base/error.h"
#include <stdlib.h>
#include <zlib.h>

_Static_assert(sizeof(ob_module_header) == 76, "the header has no padding");

ob_module_header module_header_from(const void *bytes)
{
    ob_module_header header;
    memcpy(&header, bytes, sizeof header);
    uint32_t *words[] = {&header.features,   &header.image.size, &header.file_align,
                         &header.base_align, &header.ram_size,   &header.base,
                         &header.data,       &header.fixups,     &header.exports,
                         &header.names};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        *words[i] = (uint32_t)load_ordered(words[i], 4, header.cpu == OB_CPU_MIPS32_BIG);
    return header;
}

void module_header_to(void *bytes, const ob_module_header *header)
{
    ob_module_header swapped = module_header_from(header);
    memcpy(bytes, &swapped, sizeof swapped);
}

uint32_t module_crc(const struct bytes *file)
{
    return (uint32_t)crc32_z(0, file->data, file->size - 4);
}

unsigned module_cpu_of(const ob_machine *machine)
{
    switch (machine->family->kind) {
    case FAMILY_ARM: return OB_CPU_THUMB2;
    case FAMILY_MIPS: return machine->big_endian ? OB_CPU_MIPS32_BIG : OB_CPU_MIPS32_LITTLE;
    default: return machine->isa.xlen == 32 ? OB_CPU_RV32 : 0;
    }
}

const char *module_cpu_name(unsigned cpu)
{
    /* ORDER: the OB_CPU numbers */
    static const char *const names[] = {NULL, "Thumb-2", "RV32", "little-endian MIPS32",
                                        "big-endian MIPS32"};
    return cpu < COUNT_OF(names) ? names[cpu] : NULL;
}

ob_image *side_file_open(const char *path, const ob_module_header *header)
{
    ob_image *image = NULL;
    size_t size;
    if (!file_is_regular(path) || ob_image_open(&image, path, NULL) != OB_OK)
        return NULL;
    const void *copy = image_section(image, MODULE_HEADER_SECTION, &size);
    if (copy && size == sizeof *header &&
        memcmp(module_header_from(copy).image.id, header->image.id, sizeof header->image.id) == 0)
        return image;
    ob_image_free(image);
    return NULL;
}

/* ---- Checks ---- */

static uint32_t word_at(const ob_packed *packed, size_t offset)
{
    return (uint32_t)load_ordered(packed->file.data + offset, 4,
                                  packed->header.cpu == OB_CPU_MIPS32_BIG);
}

static ob_status damaged(const ob_packed *packed, const char *how, ob_error *error)
{
    return FAIL(error, OB_ERROR_FORMAT, "%s is damaged: %s; copy or pack it again", packed->path,
                how);
}

static bool parts_are_sound(const ob_packed *packed)
{
    const ob_module_header *header = &packed->header;
    return module_cpu_name(header->cpu) && header->float_abi <= OB_FLOAT_ABI_DOUBLE &&
           is_power_of_two(header->file_align) && is_power_of_two(header->base_align) &&
           header->base_align <= MAX_MODULE_SIZE && header->ram_size <= MAX_MODULE_SIZE &&
           (header->base | header->data | header->fixups | header->exports) % 4 == 0 &&
           sizeof *header <= header->data && header->data <= header->fixups &&
           header->fixups <= header->exports && header->exports <= header->names &&
           header->names < header->image.size - 4 && !packed->file.data[header->image.size - 5] &&
           header->base <= header->fixups - header->data &&
           header->fixups - header->data <= header->ram_size;
}

static ob_status read_header(ob_packed *packed, ob_error *error)
{
    const struct bytes *file = &packed->file;
    const ob_module_header *header = &packed->header;
    if (!file->size ||
        memcmp(file->data, OB_MODULE_MAGIC, MIN(file->size, sizeof header->magic)) != 0)
        return FAIL(error, OB_ERROR_FORMAT, "%s is %snot a module; make one with `outboard pack`",
                    packed->path, file->size ? "" : "empty, ");
    if (file->size >= sizeof *header)
        packed->header = module_header_from(file->data);
    if (file->size >= sizeof *header && header->format != OB_MODULE_FORMAT)
        return FAIL(error, OB_ERROR_FORMAT,
                    "%s is a module of format %u, and this Outboard knows %d; pack it again",
                    packed->path, header->format, OB_MODULE_FORMAT);
    if (file->size < MAX(sizeof *header, header->image.size))
        return FAIL(error, OB_ERROR_FORMAT,
                    "%s is truncated: it ends after %s bytes; copy or pack it again", packed->path,
                    grouped(file->size).text);
    struct bytes own = {file->data, header->image.size};
    if (own.size < sizeof *header || module_crc(&own) != word_at(packed, own.size - 4))
        return damaged(packed, "its CRC is wrong", error);
    return parts_are_sound(packed) ? OB_OK : damaged(packed, "its header makes no sense", error);
}

/* ---- Imports and exports ---- */

/* NULL if it is outside the file. */
static const char *name_at(const ob_packed *packed, uint32_t offset)
{
    return offset < packed->header.image.size - 4 ? (const char *)packed->file.data + offset : NULL;
}

/* Names that shared their bytes would make a small file take hours to sort and to list. */
static ob_status count_name(ob_packed *packed, const char *name, ob_error *error)
{
    packed->name_bytes += strlen(name) + 1;
    return packed->name_bytes <= packed->file.size ? OB_OK
                                                   : damaged(packed, "its names overlap", error);
}

/* Both kinds of entry start with their name. */
static int by_name(const void *one, const void *other)
{
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

static ob_status read_imports(ob_packed *packed, ob_error *error)
{
    const ob_module_header *header = &packed->header;
    size_t *count = &packed->contents.import_count;
    packed->imports = calloc((header->exports - header->fixups) / 4 + 1, sizeof *packed->imports);
    if (!packed->imports)
        return OUT_OF_MEMORY(error);
    for (uint32_t at = header->fixups; at < header->exports; at += 4) {
        uint32_t kind = word_at(packed, at) % 4, offset = word_at(packed, at) / 4;
        if (kind == OB_FIXUP_ADD ? offset + 4 > header->ram_size : !name_at(packed, offset))
            return damaged(packed, "a fixup is out of bounds", error);
        if (kind < OB_FIXUP_IMPORT)
            continue;
        TRY(count_name(packed, name_at(packed, offset), error));
        packed->imports[(*count)++] =
            (ob_packed_import){name_at(packed, offset), kind == OB_FIXUP_OPTIONAL};
    }
    qsort(packed->imports, *count, sizeof *packed->imports, by_name);
    return OB_OK;
}

static ob_status read_exports(ob_packed *packed, ob_error *error)
{
    const ob_module_header *header = &packed->header;
    ob_packed_contents *contents = &packed->contents;
    size_t count = (header->names - header->exports) / sizeof(ob_module_export);
    packed->exports = calloc(count + 1, sizeof *packed->exports);
    if (!packed->exports)
        return OUT_OF_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        size_t at = header->exports + i * sizeof(ob_module_export);
        const char *name = name_at(packed, word_at(packed, at));
        uint32_t place = word_at(packed, at + 4);
        if (!name || place / 4 > (place & OB_EXPORT_IN_FILE ? header->data : header->ram_size))
            return damaged(packed, "an export is out of bounds", error);
        TRY(count_name(packed, name, error));
        if (strcmp(name, OB_MODULE_INIT) == 0)
            contents->has_constructors = true;
        else if (strcmp(name, OB_MODULE_FINI) == 0)
            contents->has_destructors = true;
        else
            packed->exports[contents->export_count++] =
                (ob_packed_export){name, place & OB_EXPORT_FUNCTION, place & OB_EXPORT_IN_FILE};
    }
    qsort(packed->exports, contents->export_count, sizeof *packed->exports, by_name);
    return OB_OK;
}

/* ---- The whole ---- */

static void describe(ob_packed *packed)
{
    static const char *const float_abis[] = {"soft", "single", "double"}; /* ORDER: OB_FLOAT_ABI */
    const ob_module_header *header = &packed->header;
    ob_packed_contents *contents = &packed->contents;
    size_t thunk_size = 0;
    contents->file = packed->file.data;
    contents->format = header->format;
    contents->cpu = module_cpu_name(header->cpu);
    contents->float_abi = float_abis[header->float_abi];
    contents->machine = name_at(packed, header->names);
    for (size_t i = 0; i < sizeof header->image.id; i++)
        snprintf(contents->id + 2 * i, 3, "%02x", header->image.id[i]);
    contents->file_size = header->image.size;
    contents->code_size = header->data - (uint32_t)sizeof *header;
    contents->file_align = header->file_align;
    contents->ram_size = header->ram_size;
    contents->ram_align = header->base_align;
    contents->zeros_size = header->ram_size - (header->fixups - header->data);
    contents->imports = packed->imports;
    contents->exports = packed->exports;
    contents->side_file = packed->side_file;
    contents->table_size = header->base;
    if (packed->side_file)
        image_section(packed->side_file, ".thunks", &thunk_size);
    contents->thunk_size = (uint32_t)thunk_size;
}

static ob_status read_packed(ob_packed *packed, const char *path, ob_error *error)
{
    if (!(packed->path = strdup(path)))
        return OUT_OF_MEMORY(error);
    TRY(file_read(&packed->file, path, MAX_MODULE_SIZE, error));
    TRY(read_header(packed, error));
    TRY(read_imports(packed, error));
    TRY(read_exports(packed, error));
    packed->side_file =
        side_file_open(path_format("%s" OB_SIDE_FILE_ENDING, path).text, &packed->header);
    describe(packed);
    return OB_OK;
}

ob_status ob_packed_open(ob_packed **packed, const char *path, ob_error *error)
{
    *packed = calloc(1, sizeof **packed);
    ob_status status = *packed ? read_packed(*packed, path, error) : OUT_OF_MEMORY(error);
    if (status != OB_OK) {
        ob_packed_free(*packed);
        *packed = NULL;
    }
    return status;
}

void ob_packed_free(ob_packed *packed)
{
    if (!packed)
        return;
    ob_image_free(packed->side_file);
    free(packed->imports);
    free(packed->exports);
    free(packed->file.data);
    free(packed->path);
    free(packed);
}

const ob_packed_contents *ob_packed_describe(const ob_packed *packed)
{
    return &packed->contents;
}

bool ob_packed_recognises(const char *path)
{
    char magic[sizeof OB_MODULE_MAGIC - 1];
    return ends_with(path, ".obm") || (file_peek(magic, sizeof magic, path) &&
                                       memcmp(magic, OB_MODULE_MAGIC, sizeof magic) == 0);
}

struct search {
    const char *name;
    bool found;
};

static void compare_name(void *context, const ob_machine *machine)
{
    struct search *search = context;
    search->found |= strcmp(machine->name, search->name) == 0;
}

/* The name is never taken for a path: it comes from the file. */
ob_status ob_machine_for_packed(ob_machine **machine, const ob_packed *packed,
                                const char *const *settings, ob_error *error)
{
    struct search search = {packed->contents.machine};
    *machine = NULL;
    if (packed->side_file && packed->side_file->machine_text)
        return ob_machine_for_image(machine, packed->side_file, settings, error);
    TRY(ob_machine_each(compare_name, &search, error));
    return search.found
               ? ob_machine_open(machine, search.name, settings, error)
               : FAIL(error, OB_ERROR_NOT_FOUND,
                      "%s was packed for '%s', which is not built in; give its file with -m",
                      packed->path, search.name);
}
