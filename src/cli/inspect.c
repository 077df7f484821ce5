/* outboard inspect */
#include "cli/dump.h"
#include "cli/elf_text.h"
#include "cli/messages.h"
#include "cli/module_text.h"
#include "cli/options.h"
#include "cli/volume_text.h"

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
    "example: outboard cc examples/dot.c -o dot.elf\n"
    "         outboard inspect -m coral dot.elf\n"
    "         outboard inspect dot.elf --disassemble main --dump .rodata\n";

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
};

static bool take_view(struct parser *parser, struct request *request)
{
    struct view view;
    if (take_text(parser, "--dump", &view.range))
        view.print = dump_image;
    else if (take_text(parser, "--disassemble", &view.range))
        view.print = disassemble_image;
    else
        return false;
    request->views = resize(request->views, request->view_count + 1, sizeof *request->views);
    request->views[request->view_count++] = view;
    return true;
}

static bool names_a_machine(const struct request *request)
{
    return request->machine.name || request->machine.settings.count;
}

/* ---- ELF files ---- */

/* A view needs no machine, so one is then opened only to check what the user has said of it. */
static ob_status open_machine(ob_machine **machine, const struct request *request,
                              const ob_image *image, ob_error *error)
{
    const struct machine_choice *choice = &request->machine;
    *machine = NULL;
    if (choice->name)
        return ob_machine_open(machine, choice->name, choice->settings.items, error);
    if (request->view_count && !choice->settings.count)
        return OB_OK;
    return ob_machine_nearest(machine, image, choice->settings.items, error);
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
    if (ob_image_open(&image, request->path, &error) != OB_OK ||
        open_machine(&machine, request, image, &error) != OB_OK)
        return command_failure(&error);
    if (!machine && request->machine.settings.count) {
        complain("no built-in machine suits %s, so --set needs -m", request->path);
        return STATUS_FAILURE;
    }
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
    if (request->view_count || names_a_machine(request)) {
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
    if (names_a_machine(request)) {
        complain("%s is a module, and needs no machine to be inspected", request->path);
        return STATUS_USAGE;
    }
    if (!succeeded(ob_packed_open(&packed, request->path, &error), &error))
        return STATUS_FAILURE;
    const ob_packed_contents *module = ob_packed_describe(packed);
    if (!request->view_count)
        print_module(request->path, module);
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
    if (request->view_count || names_a_machine(request)) {
        complain(
            "%s is a profile, and inspect takes no options for one; see outboard report --help",
            request->path);
        return STATUS_USAGE;
    }
    char *words[] = {"--summary", "--", (char *)request->path, NULL};
    return report_command.perform(&(struct parser){&report_command, words});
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

static int perform(struct parser *parser)
{
    struct request request = {0};
    while (parser_next(parser))
        if (!take_view(parser, &request) && !take_machine(parser, &request.machine))
            take_only_file(parser, &request.path);
    if (!request.path)
        refuse_without(parser, "a file");

    const struct kind *kind = kinds;
    while (kind->recognises && !kind->recognises(request.path))
        kind++;
    return kind->inspect(&request);
}

const struct command inspect_command = {"inspect", "show what a program needs, and what is in it",
                                        help, perform};
