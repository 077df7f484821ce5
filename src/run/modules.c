/* Puts a volume in flash, and finds which modules a program has loaded from it. */
#include "run/modules.h"

#include "base/error.h"
#include "pack/packer.h"
#include "run/session.h"
#include <dirent.h>
#include <inttypes.h>
#include <stdlib.h>

#define MODULE_LIST "ob_modules" /* ORDER: device/module/outboard/module.h */

enum { MAX_INSTANCES = 256 };

/* ---- The volume ---- */

ob_status volume_check_room(const ob_machine *machine, const ob_volume *volume, ob_error *error)
{
    size_t size = ob_volume_describe(volume)->image_size;
    ob_range room = machine_volume(machine);
    if (!room.size)
        return FAIL(error, OB_ERROR_FIT,
                    "%s has no memory called flash to hold a volume; add one, as in --set "
                    "flash.base=0x40000000 --set flash.size=1M",
                    machine->name);
    if (size > room.size)
        return FAIL(error, OB_ERROR_FIT,
                    "the volume has %s bytes, and the flash of %s has room for %s; leave some "
                    "files out, or raise flash.size with --set",
                    grouped(size).text, machine->name, grouped(room.size).text);
    return OB_OK;
}

ob_status ob_image_add_volume(ob_image *image, const ob_machine *machine, const ob_volume *volume,
                              const char *const *folders, ob_error *error)
{
    const ob_volume_contents *contents = ob_volume_describe(volume);
    size_t size = contents->image_size;
    uint64_t address = machine_volume(machine).address;
    TRY(volume_check_room(machine, volume, error));
    if (image->volume)
        return FAIL(error, OB_ERROR_ARGUMENT, "%s has a volume already", image->name);
    for (size_t i = 0; i < image->segment_count; i++)
        if (ranges_overlap(image->segments[i].physical, image->segments[i].file_size, address,
                           size))
            return FAIL(error, OB_ERROR_FIT,
                        "%s reaches 0x%" PRIx64
                        ", where the volume goes; make it smaller, or raise "
                        "flash.size with --set",
                        image->name, address);
    struct segment *segments =
        reallocarray(image->segments, image->segment_count + 1, sizeof *segments);
    if (segments)
        image->segments = segments;
    for (; folders && *folders; folders++)
        strings_add(&image->side_folders, "%s", *folders);
    if (!segments || image->side_folders.failed || !(image->volume = malloc(size)))
        return OUT_OF_MEMORY(error);
    memcpy(image->volume, contents->image, size);
    segments[image->segment_count++] =
        (struct segment){address, address, size, size, image->volume};
    return OB_OK;
}

/* ---- An instance's symbols ---- */

static uint64_t id_of(const ob_module_header *header)
{
    return load_le(header->image.id, sizeof header->image.id);
}

static ob_image *stand_in(const ob_image *image, const ob_module_header *header)
{
    ob_image *module = calloc(1, sizeof *module);
    if (!module)
        return NULL;
    *module = (ob_image){.xlen = image->xlen, .symbols = calloc(1, sizeof *module->symbols)};
    if (!module->symbols || asprintf(&module->name, "%.*s, whose side file is missing",
                                     (int)sizeof header->image.name, header->image.name) < 0) {
        module->name = NULL;
        ob_image_free(module);
        return NULL;
    }
    module->symbols[module->symbol_count++] =
        (struct symbol){module->name, MODULE_FILE_ADDRESS, header->data,
                        MODULE_FILE_ADDRESS + header->data, .code = true};
    return module;
}

/* Those that are in no section stand for imports. */
static void move_symbols(ob_image *module)
{
    size_t count = 0;
    for (size_t i = 0; i < module->symbol_count; i++) {
        struct symbol symbol = module->symbols[i];
        const struct move *move = &module->moves[symbol.address >= MODULE_BASE_ADDRESS];
        if (!symbol.section_end)
            continue;
        symbol.address += move->range.address - move->linked_at;
        symbol.section_end += move->range.address - move->linked_at;
        module->symbols[count++] = symbol;
    }
    module->symbol_count = count;
}

ob_status image_add_module(ob_image *image, ob_image *side_file, const ob_module_header *header,
                           uint32_t file, uint32_t ram, ob_error *error)
{
    ob_image *module = side_file ? side_file : stand_in(image, header);
    if (!module)
        return OUT_OF_MEMORY(error);
    module->build_id = id_of(header);
    module->moves[MOVE_CODE] = (struct move){{file, header->data}, MODULE_FILE_ADDRESS};
    module->moves[MOVE_DATA] =
        (struct move){{ram, header->ram_size}, MODULE_BASE_ADDRESS - (uint64_t)header->base};
    move_symbols(module);
    module->module = image->module;
    image->module = module;
    return OB_OK;
}

/* ---- What the loader has loaded ---- */

/* By its build id, since either file may have been renamed. */
static ob_image *search_folder(const char *path, const ob_module_header *header)
{
    DIR *folder = opendir(path);
    ob_image *found = NULL;
    for (const struct dirent *entry; folder && !found && (entry = readdir(folder));)
        if (ends_with(entry->d_name, OB_SIDE_FILE_ENDING))
            found = side_file_open(path_format("%s/%s", path, entry->d_name).text, header);
    if (folder)
        closedir(folder);
    return found;
}

static ob_image *find_side_file(const ob_image *image, const ob_module_header *header)
{
    const char *slash = strrchr(image->name, '/');
    ob_image *found = NULL;
    for (size_t i = 0; i < image->side_folders.count && !found; i++)
        found = search_folder(image->side_folders.items[i], header);
    if (!found && slash)
        found = search_folder(path_format("%.*s/", (int)(slash - image->name), image->name).text,
                              header);
    return found ? found : search_folder(".", header);
}

static bool is_known(const ob_image *image, const ob_module_header *header, uint64_t file,
                     uint64_t ram)
{
    uint64_t in_ram = ram;
    const ob_image *with_code = image_holding(image, &file),
                   *with_data = image_holding(image, &in_ram);
    return with_code->build_id == id_of(header) && file == MODULE_FILE_ADDRESS &&
           (!header->ram_size || (with_data->build_id == id_of(header) &&
                                  with_data->moves[MOVE_DATA].range.address == ram));
}

/* The program may have overwritten any of this. */
void modules_discover(ob_session *session)
{
    ob_image *image = &session->with_modules;
    const struct symbol *list = session->image == image ? image_find(image, MODULE_LIST) : NULL;
    uint32_t words[3]; /* ORDER: ob_module */
    if (!list || !guest_read(session, list->address, words, sizeof *words))
        return;
    for (unsigned i = 0; i < MAX_INSTANCES && words[0]; i++) {
        uint8_t stored[sizeof(ob_module_header)];
        if (!guest_read(session, word_in_order(image->big_endian, words[0]), words, sizeof words))
            return;
        uint32_t file = word_in_order(image->big_endian, words[1]),
                 ram = word_in_order(image->big_endian, words[2]);
        if (!guest_read(session, file, stored, sizeof stored) ||
            memcmp(stored, OB_MODULE_MAGIC, strlen(OB_MODULE_MAGIC)) != 0)
            return;
        ob_module_header header = module_header_from(stored);
        if (!is_known(image, &header, file, ram))
            image_add_module(image, find_side_file(image, &header), &header, file, ram, NULL);
    }
}

/* The caller's image is not ours to change, so modules are added to a shallow copy. */
const ob_image *modules_expect(ob_session *session, const ob_image *image)
{
    if (!image_find(image, MODULE_LIST))
        return image;
    session->with_modules = *image;
    session->callers_modules = image->module;
    return &session->with_modules;
}

void modules_forget(ob_session *session)
{
    for (ob_image *module; (module = session->with_modules.module) != session->callers_modules;) {
        session->with_modules.module = module->module;
        module->module = NULL;
        ob_image_free(module);
    }
    session->callers_modules = session->with_modules.module = NULL;
}

/* ---- For profiles ---- */

static const ob_image *side_file_of(struct side_files *files, const ob_image *program,
                                    const ob_image_identity *identity)
{
    enum { MAX_SIDE_FILES = 1024 };
    struct table *table = &files->found.table;
    const ob_module_header header = {.image = *identity};
    uint64_t id = id_of(&header);
    if (!table->rows && !table_open(table, sizeof(struct side_file), sizeof id))
        return NULL;
    uint32_t row = table_find(table, &id);
    if (!row && table->count <= MAX_SIDE_FILES && (row = table_intern(table, &id)))
        files->found.at[row].image = find_side_file(program, &header);
    return files->found.at[row].image;
}

static uint64_t size_of_thunks(const ob_image *side_file)
{
    const struct symbol *first = side_file ? image_find(side_file, THUNK_LABEL ".0") : NULL;
    return first ? first->section_end - MODULE_BASE_ADDRESS : 0;
}

void side_files_record(struct side_files *files, struct recorder *recorder, const ob_image *program,
                       const ob_image_event *event, uint64_t time)
{
    const ob_image_identity *identity = &event->image;
    struct path name = path_format("%.*s", (int)sizeof identity->name, identity->name);
    if (event->kind == OB_IMAGE_UNLOADED) {
        recorder_unload(recorder, event->code, event->base, time);
        return;
    }
    const ob_image *side_file = side_file_of(files, program, identity);
    struct placement placement = {side_file,           name.text,   {event->code, identity->size},
                                  MODULE_FILE_ADDRESS, event->base, size_of_thunks(side_file)};
    recorder_load(recorder, &placement, time);
}

void side_files_free(struct side_files *files)
{
    for (uint32_t i = 1; i < files->found.count; i++)
        ob_image_free(files->found.at[i].image);
    table_close(&files->found.table);
}
