/* Builds device/runner around one module, with just the exports that it needs. */
#include "run/modules/modules.h"

#include "base/error.h"
#include "pack/packer.h"
#include "toolchain/toolchain.h"
#include <ctype.h>

struct runner {
    const ob_packed *packed;
    ob_build_options options; /* the caller's */
    struct strings missing;   /* imports that the linker could not find */
    struct strings absent;    /* optional imports that it could not find */
    struct strings said;
};

static bool is_identifier(const char *name)
{
    const char *at = name;
    while (isalnum((unsigned char)*at) || *at == '_')
        at++;
    return *name && !*at && !isdigit((unsigned char)*name);
}

static ob_status check_module(const ob_packed *packed, const ob_machine *machine, ob_error *error)
{
    const ob_packed_contents *module = &packed->contents;
    unsigned cpu = module_cpu_of(machine);
    bool has_main = false;
    if (packed->header.cpu != cpu)
        return FAIL(error, OB_ERROR_ARGUMENT,
                    "%s is for %s, and %s is %s; choose its machine with -m and --set, or pack it "
                    "again",
                    packed->path, module->cpu, machine->name,
                    cpu ? module_cpu_name(cpu) : ob_machine_isa(machine));
    for (size_t i = 0; i < module->export_count; i++)
        has_main |= strcmp(module->exports[i].name, "main") == 0;
    if (!has_main)
        return FAIL(error, OB_ERROR_NOT_FOUND,
                    "%s has no main to run; give it one, or run a firmware that loads it, with "
                    "--flash %s",
                    packed->path, packed->path);
    for (size_t i = 0; i < module->import_count; i++)
        if (!is_identifier(module->imports[i].name))
            return FAIL(error, OB_ERROR_NOT_FOUND,
                        "%s imports '%s', which is no name of the C library's; run it under a "
                        "firmware of your own, with --flash",
                        packed->path, module->imports[i].name);
    return OB_OK;
}

/* ORDER: device/runner/runner.c */
static ob_status write_tables(const char *file, const struct runner *runner, const char *path,
                              ob_error *error)
{
    const ob_packed_contents *module = &runner->packed->contents;
    struct draft draft;
    TRY(draft_open(&draft, file, 0666, error));
    FILE *out = draft.out;
    fputs(".globl ob_module_exports, ob_runner_path, ob_runner_ram, ob_runner_ram_end\n"
          ".section .rodata\n.balign 4\nob_module_exports:\n",
          out);
    for (size_t i = 0; i < runner->absent.count; i++)
        fprintf(out, ".weak %s\n", runner->absent.items[i]);
    for (size_t i = 0; i < module->import_count; i++)
        fprintf(out, ".word .Lname%zu, %s\n", i, module->imports[i].name);
    fputs(".word 0, 0\n", out);
    for (size_t i = 0; i < module->import_count; i++)
        fprintf(out, ".Lname%zu: .asciz \"%s\"\n", i, module->imports[i].name);
    fputs("ob_runner_path: .byte ", out);
    for (; *path; path++)
        fprintf(out, "%u,", (unsigned char)*path);
    /* Once the table is past, the rest is aligned. */
    fprintf(out, "0\n.bss\n.balign %u\n.zero %u\nob_runner_ram: .zero %u\nob_runner_ram_end:\n",
            module->ram_align, -module->table_size & (module->ram_align - 1), module->ram_size);
    fprintf(out, ".type ob_runner_ram, %%object\n.size ob_runner_ram, %u\n", module->ram_size);
    return draft_finish(&draft, error);
}

/* What the linker says of a table that the user never saw is of no use. */
static void listen(void *context, const char *line)
{
    static const char mark[] = "undefined symbol: ";
    struct runner *runner = context;
    const ob_packed_contents *module = &runner->packed->contents;
    const char *name = strstr(line, mark);
    for (size_t i = 0; name && i < module->import_count; i++)
        if (strcmp(name + strlen(mark), module->imports[i].name) == 0)
            strings_add(module->imports[i].optional ? &runner->absent : &runner->missing, "%s",
                        module->imports[i].name);
    strings_add(&runner->said, "%s", line);
}

static ob_status report(const struct runner *runner, ob_status status, ob_error *error)
{
    const ob_build_options *options = &runner->options;
    for (size_t i = 0; i < runner->said.count && !runner->missing.count && options->notice; i++)
        options->notice(options->context, runner->said.items[i]);
    if (!runner->missing.count)
        return status;
    error_set(error, OB_ERROR_NOT_FOUND,
              "%s imports what the C library does not have: ", runner->packed->path);
    error_append_words(error, (const char *const *)runner->missing.items);
    error_append(error, ". Name a source that defines it after the module, or run a firmware of "
                        "your own, with --flash");
    return OB_ERROR_NOT_FOUND;
}

static ob_status link_runner(ob_image **image, struct runner *runner, const ob_machine *machine,
                             const char *path, ob_error *error)
{
    struct strings arguments = {0};
    struct build build;
    ADD(&arguments, "-lob_runner", "-lob_module", "-lob_fat", "-Wl,--error-limit=0");
    strings_add_all(&arguments, runner->options.arguments);
    ob_build_options options = runner->options;
    options.arguments = (const char *const *)arguments.items;
    options.notice = listen;
    options.context = runner;
    ob_status status =
        arguments.failed ? OUT_OF_MEMORY(error) : build_open(&build, machine, &options, error);
    if (status == OB_OK) {
        struct path tables = path_format("%s/tables.s", build.scratch.text);
        ADD(&arguments, "-x", "none", tables.text);
        build.options.arguments = (const char *const *)arguments.items;
        build.name = runner->packed->path;
        status = arguments.failed ? OUT_OF_MEMORY(error)
                                  : write_tables(tables.text, runner, path, error);
        if (status == OB_OK)
            status = link_program(image, &build,
                                  path_format("%s/runner.elf", build.scratch.text).text, error);
        build_close(&build);
    }
    strings_free(&arguments);
    return status;
}

/* A weak reference takes nothing from a library, so an import is weak only once it is absent. */
static ob_status build_runner(ob_image **image, struct runner *runner, const ob_machine *machine,
                              const char *path, ob_error *error)
{
    ob_status status = link_runner(image, runner, machine, path, error);
    if (status != OB_OK && runner->absent.count && !runner->missing.count) {
        strings_free(&runner->said);
        status = link_runner(image, runner, machine, path, error);
    }
    return report(runner, status, error);
}

/* Where the loader will put it all is known, so the module's symbols are there from the start. */
static ob_status add_instance(ob_image *image, const ob_machine *machine, const ob_packed *packed,
                              const ob_volume *volume, const char *path, ob_error *error)
{
    const ob_volume_contents *contents = ob_volume_describe(volume);
    const struct symbol *ram = image_find(image, "ob_runner_ram");
    const ob_volume_entry *entry = contents->entries, *end = entry + contents->entry_count;
    while (entry < end && strcasecmp(entry->path, path) != 0)
        entry++;
    if (entry == end || entry->piece_count != 1)
        return FAIL(error, OB_ERROR_NOT_FOUND, "the volume does not have %s in one piece at '%s'",
                    packed->path, path);
    if (!ram)
        return FAIL(error, OB_ERROR_ARGUMENT, "the firmware for %s needs its symbols; leave -s out",
                    packed->path);
    TRY(ob_image_add_volume(image, machine, volume, NULL, error));
    return image_add_module(
        image,
        side_file_open(path_format("%s" OB_SIDE_FILE_ENDING, packed->path).text, &packed->header),
        &packed->header, (uint32_t)(machine_volume(machine).address + entry->pieces->address),
        (uint32_t)ram->address, error);
}

ob_status ob_build_runner(ob_image **image, const ob_machine *machine, const ob_packed *packed,
                          const ob_volume *volume, const char *path, const ob_build_options *build,
                          ob_error *error)
{
    const struct cpu *cpu = cpu_numbered(packed->header.cpu);
    struct runner runner = {packed, OB_BUILD_OPTIONS_INIT};
    *image = NULL;
    TRY(options_adopt(&runner.options, sizeof runner.options, build, error));
    TRY(check_module(packed, machine, error));
    TRY(volume_check_room(machine, volume, error));
    ob_status status = build_runner(image, &runner, machine, path, error);
    if (status == OB_OK && cpu->check_firmware)
        status = cpu->check_firmware(*image, error);
    if (status == OB_OK)
        status = add_instance(*image, machine, packed, volume, path, error);
    strings_free(&runner.missing);
    strings_free(&runner.absent);
    strings_free(&runner.said);
    if (status != OB_OK) {
        ob_image_free(*image);
        *image = NULL;
    }
    return status;
}
