#include "run/profiler/side_files.h"

#include "pack/packer.h"
#include "run/modules/modules.h"

static const ob_image *side_file_of(struct side_files *files, const ob_image *program,
                                    const ob_image_identity *identity)
{
    enum { MAX_SIDE_FILES = 1024 };
    struct table *table = &files->found.table;
    const ob_module_header header = {.image = *identity};
    uint64_t id = module_id(&header);
    if (!table->rows && !table_open(table, sizeof(struct side_file), sizeof id))
        return NULL;
    uint32_t row = table_find(table, &id);
    if (!row && table->count <= MAX_SIDE_FILES && (row = table_intern(table, &id)))
        files->found.at[row].image = side_file_find(program, &header);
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
