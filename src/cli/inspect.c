/* outboard inspect */
#include "cli/dump.h"
#include "cli/packed.h"
#include "cli/summary.h"
#include "cli/volume.h"

#include <stdio.h>
#include <stdlib.h>

static const char help[] =
    "usage: outboard inspect [-m MACHINE] FILE [OPTIONS]\n"
    "\n"
    "Shows what an ELF file takes of each memory, its largest symbols, the extensions that its\n"
    "code needs, and the machines that it fits. The program does not have to fit.\n"
    "Of a module, it shows the sizes, imports and exports; and of a FAT image, the files and the\n"
    "pieces that they are in.\n"
    "Of a profile, it shows the events, images, threads, timeline and sources.\n"
    "\n"
    "  -m MACHINE               a name or a machine file (default: the one it was built for)\n"
    "  --set SECTION.KEY=VALUE  change one value of the machine\n"
    "  --dump RANGE             show those bytes in hex instead\n"
    "  --disassemble RANGE      show them as instructions, with labels and lines of source\n"
    "\n"
    "RANGE is a SYMBOL, a section, ADDRESS:LENGTH or FROM..TO. A symbol may stand for an address.\n"
    "\n"
    "example: outboard inspect -m coral kernel.elf\n"
    "         outboard inspect kernel.elf --disassemble main --dump weights:64\n";

/* A --dump or a --disassemble. */
struct view {
    ob_status (*print)(const ob_image *image, const char *range);
    const char *range;
};

struct request {
    const char *path;
    struct machine_choice machine;
    struct view *views;
    size_t view_count;
    bool help;
};

static struct view *views_for(char **arguments)
{
    size_t count = 1;
    while (*arguments++)
        count++;
    struct view *views = calloc(count, sizeof *views);
    if (!views)
        abort();
    return views;
}

static bool parse(struct request *request, char **arguments)
{
    struct parser parser = {.rest = arguments};
    while (parser_has_more(&parser) && !request->help) {
        if (take_help(&parser))
            request->help = true;
        else if (take_value(&parser, "--dump"))
            request->views[request->view_count++] = (struct view){dump_image, parser.value};
        else if (take_value(&parser, "--disassemble"))
            request->views[request->view_count++] = (struct view){disassemble_image, parser.value};
        else if (take_machine(&parser, &request->machine))
            continue;
        else if (**parser.rest == '-' || request->path)
            return complain("inspect does not take '%s'; see outboard inspect --help",
                            *parser.rest);
        else
            request->path = *parser.rest++;
    }
    return !parser.failed && (request->help || request->path ||
                              complain("inspect needs a file; see outboard inspect --help"));
}

/* ---- ELF files ---- */

/* A view needs no machine, so one is then opened only to check what the user has said of it. */
static bool open_machine(ob_machine **machine, const struct request *request, const ob_image *image)
{
    const struct machine_choice *choice = &request->machine;
    ob_error error;
    *machine = NULL;
    if (choice->name)
        return succeeded(ob_machine_open(machine, choice->name, choice->settings.items, &error),
                         &error);
    if (request->view_count && !choice->settings.count)
        return true;
    return succeeded(ob_machine_nearest(machine, image, choice->settings.items, &error), &error) &&
           (*machine || !choice->settings.count ||
            complain("no built-in machine suits %s, so --set needs -m", request->path));
}

static int print_views(const struct request *request, const ob_image *image)
{
    for (const struct view *at = request->views; at < request->views + request->view_count; at++) {
        ob_status status = at->print(image, at->range);
        if (status != OB_OK)
            return status == OB_ERROR_ARGUMENT ? STATUS_USAGE : STATUS_FAILURE;
    }
    return 0;
}

static int inspect_elf(const struct request *request)
{
    ob_image *image;
    ob_machine *machine;
    ob_inspection *inspection;
    ob_error error;
    if (!succeeded(ob_image_open(&image, request->path, &error), &error) ||
        !open_machine(&machine, request, image))
        return STATUS_FAILURE;
    if (request->view_count)
        return print_views(request, image);
    if (!succeeded(ob_inspection_open(&inspection, image, machine, &error), &error))
        return STATUS_FAILURE;
    print_inspection(request->path, inspection);
    return 0;
}

/* ---- FAT images ---- */

static int inspect_volume(const struct request *request)
{
    ob_volume *volume;
    ob_error error;
    if (request->view_count || request->machine.name || request->machine.settings.count) {
        complain("%s is a FAT image, and inspect takes no options for one", request->path);
        return STATUS_USAGE;
    }
    if (!succeeded(ob_volume_open(&volume, request->path, &error), &error))
        return STATUS_FAILURE;
    print_volume(request->path, ob_volume_describe(volume));
    return 0;
}

/* ---- Modules ---- */

static int inspect_module(const struct request *request)
{
    ob_packed *packed;
    ob_error error;
    if (request->machine.name || request->machine.settings.count) {
        complain("%s is a module, and needs no machine to be inspected", request->path);
        return STATUS_USAGE;
    }
    if (!succeeded(ob_packed_open(&packed, request->path, &error), &error))
        return STATUS_FAILURE;
    const ob_packed_contents *module = ob_packed_describe(packed);
    if (!request->view_count)
        print_packed(request->path, module);
    else if (module->side_file)
        return print_views(request, module->side_file);
    else
        complain("the symbols of %s are in its side file, and no %s" OB_SIDE_FILE_ENDING
                 " has its build id; put that beside it, or pack it again",
                 request->path, request->path);
    return request->view_count ? STATUS_FAILURE : 0;
}

/* ---- Profiles ---- */

static int inspect_profile(const struct request *request)
{
    if (request->view_count || request->machine.name || request->machine.settings.count) {
        complain(
            "%s is a profile, and inspect takes no options for one; see outboard report --help",
            request->path);
        return STATUS_USAGE;
    }
    return command_report((char *[]){"--summary", (char *)request->path, NULL});
}

/* ---- Kinds of file ---- */

static int refuse_source(const struct request *request)
{
    complain("%s has yet to be built; give it to outboard cc, and inspect the result",
             request->path);
    return STATUS_FAILURE;
}

/* The first that recognises the file takes it. The last takes all the rest. */
static const struct kind {
    bool (*recognises)(const char *path);
    int (*inspect)(const struct request *request);
} kinds[] = {
    {ob_build_recognises, refuse_source},
    {ob_packed_recognises, inspect_module},
    {ob_profile_recognises, inspect_profile},
    {ob_volume_recognises, inspect_volume},
    {NULL, inspect_elf},
};

static int perform(struct request *request, char **arguments)
{
    if (!parse(request, arguments))
        return STATUS_USAGE;
    if (request->help)
        return fputs(help, stdout) < 0;
    const struct kind *kind = kinds;
    while (kind->recognises && !kind->recognises(request->path))
        kind++;
    return kind->inspect(request);
}

int command_inspect(char **arguments)
{
    struct request request = {.machine = {NULL, list_for(arguments)},
                              .views = views_for(arguments)};
    int status = perform(&request, arguments);
    free(request.views);
    return status;
}
