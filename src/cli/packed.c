#include "cli/packed.h"

#include "cli/cargo.h"
#include "cli/summary.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- inspect ---- */

static void print_size(uint32_t size, const char *what)
{
    show("  %11s  %s", grouped(size).text, what);
}

static void print_sizes(const ob_packed_contents *module)
{
    uint32_t copied = module->ram_size - module->zeros_size;
    putchar('\n');
    show("Flash: %s bytes, aligned to %u", grouped(module->file_size).text, module->file_align);
    print_size(module->code_size, "code and constants");
    print_size(module->file_size - module->code_size, "header, first values, fixups and names");
    putchar('\n');
    show("RAM: %s bytes for each instance, aligned to %u", grouped(module->ram_size).text,
         module->ram_align);
    print_size(module->table_size, "address table");
    if (module->side_file)
        print_size(module->thunk_size, "thunks");
    print_size(copied - module->table_size - module->thunk_size,
               module->side_file ? "data" : "thunks and data");
    print_size(module->zeros_size, "bss");
}

void print_packed(const char *path, const ob_packed_contents *module)
{
    show("%s: a module of format %u for %s", path, module->format, module->cpu);
    show("  packed for    %s", module->machine);
    show("  float ABI     %s", module->float_abi);
    show("  build id      %s", module->id);
    show("  side file     %s%s" OB_SIDE_FILE_ENDING,
         module->side_file ? "" : "none with that id at ", path);
    show("  constructors  %s", module->has_constructors ? "yes" : "no");
    show("  destructors   %s", module->has_destructors ? "yes" : "no");
    print_sizes(module);
    printf("\nImports: %zu\n", module->import_count);
    for (size_t i = 0; i < module->import_count; i++)
        show("  %s%s", module->imports[i].name, module->imports[i].optional ? " (optional)" : "");
    printf("\nExports: %zu\n", module->export_count);
    for (const ob_packed_export *at = module->exports; at < module->exports + module->export_count;
         at++)
        show("  %s  %s",
             at->is_function   ? "function"
             : at->is_constant ? "constant"
                               : "variable",
             at->name);
}

/* ---- run ---- */

/* One file may be an image, to a copy of which the others are added. `first` may be NULL. */
static bool make_volume(ob_volume **volume, const struct list *flash, const ob_volume_item *first)
{
    struct cargo cargo = {0};
    const char *image = NULL;
    ob_error error;
    for (size_t i = 0; i < flash->count; i++)
        if (!image && ob_volume_recognises(flash->items[i]))
            image = flash->items[i];
        else if (!cargo_add(&cargo, "", flash->items[i]))
            return false;
    if (!cargo_read(&cargo))
        return false;
    if (first) {
        cargo.items = reallocarray(cargo.items, cargo.count + 1, sizeof *cargo.items);
        if (!cargo.items)
            abort();
        cargo.items[cargo.count++] = *first;
    }
    if (!image)
        return succeeded(ob_volume_create(volume, NULL, cargo.items, cargo.count, &error), &error);
    return succeeded(ob_volume_open(volume, image, &error), &error) &&
           (!cargo.count ||
            succeeded(ob_volume_place(*volume, cargo.items, cargo.count, &error), &error));
}

bool open_module(struct job *job, const struct list *flash, ob_machine **machine, ob_image **image)
{
    const char *const *settings = job->machine.settings.items;
    ob_packed *packed;
    ob_volume *volume;
    ob_error error;
    if (!succeeded(ob_packed_open(&packed, job->program, &error), &error) ||
        !succeeded(job->machine.name ? ob_machine_open(machine, job->machine.name, settings, &error)
                                     : ob_machine_for_packed(machine, packed, settings, &error),
                   &error))
        return false;

    /* Its own name may be one that FAT cannot hold. */
    const ob_packed_contents *module = ob_packed_describe(packed);
    ob_volume_item item = {"MAIN.OBM", module->file, module->file_size};
    struct list others = list_for((char **)job->inputs.items);
    for (size_t i = 0; i < job->inputs.count; i++)
        if (job->inputs.items[i] != job->program)
            list_add(&others, job->inputs.items[i]);
    job->build.arguments = others.items;
    job->build.notice = print_line;
    return make_volume(&volume, flash, &item) &&
           succeeded(
               ob_build_runner(image, *machine, packed, volume, item.path, &job->build, &error),
               &error);
}

bool add_flash(const struct list *flash, const ob_machine *machine, ob_image *image)
{
    ob_volume *volume;
    ob_error error;
    if (!flash->count)
        return true;
    const char **folders = calloc(2 * flash->count + 1, sizeof *folders);
    if (!folders)
        abort();
    for (size_t i = 0; i < flash->count; i++) {
        const char *equals = strchr(flash->items[i], '=');
        const char *file = equals ? equals + 1 : flash->items[i], *slash = strrchr(file, '/');
        folders[2 * i] = file; /* it may be one itself */
        folders[2 * i + 1] = slash ? strndup(file, (size_t)(slash + 1 - file)) : ".";
    }
    bool ok = make_volume(&volume, flash, NULL) &&
              succeeded(ob_image_add_volume(image, machine, volume, folders, &error), &error);
    free(folders);
    return ok;
}
