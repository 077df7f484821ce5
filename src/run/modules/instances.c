/* The symbols of a module that is somewhere in memory, which come from its side file. */
#include "run/modules/modules.h"

#include "base/error.h"
#include "pack/packer.h"
#include <dirent.h>
#include <stdlib.h>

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

/* Symbols that are in no section stand for imports. */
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
    module->build_id = module_id(header);
    module->moves[MOVE_CODE] = (struct move){{file, header->data}, MODULE_FILE_ADDRESS};
    module->moves[MOVE_DATA] =
        (struct move){{ram, header->ram_size}, MODULE_BASE_ADDRESS - (uint64_t)header->base};
    move_symbols(module);
    module->module = image->module;
    image->module = module;
    return OB_OK;
}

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

ob_image *side_file_find(const ob_image *image, const ob_module_header *header)
{
    ob_image *found = NULL;
    for (size_t i = 0; i < image->side_folders.count && !found; i++)
        found = search_folder(image->side_folders.items[i], header);
    if (!found)
        found = search_folder(path_folder(image->name).text, header);
    return found ? found : search_folder(".", header);
}
