/* The commands that a build runs, and the scratch folder that they work in. */
#include "toolchain/toolchain.h"

#include "base/error.h"
#include <errno.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdlib.h>

/* What every compilation has. The user's options come later, and so override it. */
static ob_status begin_command(struct strings *command, const struct build *build, ob_error *error)
{
    ADD(command, build->compiler.text);
    flavour_add_options(command, build);
    ADD(command, "-ftls-model=local-exec", "-O2", "-g", "-Qunused-arguments");
    return packages_add_c_headers(command, build, error);
}

struct path build_object_of(const struct build *build, const char *source)
{
    const char *name = basename(source);
    return path_format("%s/%.*s.o", build->scratch.text, (int)strcspn(name, "."), name);
}

/* Programs for Coral's SoC print on the last of its UARTs. NULL on any other machine. */
static const struct region *console_uart(const ob_machine *machine)
{
    for (size_t i = machine->region_count; i-- && machine->toolchain.runtime == RUNTIME_CORAL;)
        if (machine->regions[i].type == REGION_OPENTITAN_UART)
            return &machine->regions[i];
    return NULL;
}

static ob_status begin_runtime_command(struct strings *command, const struct build *build,
                                       const char *device, ob_error *error)
{
    static const char *const hosts[] = {"SEMIHOSTING", "HTIF", "CORAL"}; /* ORDER: enum runtime */
    const struct toolchain *toolchain = &build->machine->toolchain;
    TRY(begin_command(command, build, error));
    ADD(command, "-c", "-Os", "-ffunction-sections", "-fdata-sections",
        "-fdebug-compilation-dir=.");
    strings_add(command, "-DOB_RUNTIME_%s", hosts[toolchain->runtime]);
    strings_add(command, "-DOB_FREQUENCY=%" PRIu64, build->machine->frequency);
    if (console_uart(build->machine))
        strings_add(command, "-DOB_UART=0x%" PRIx64, console_uart(build->machine)->base);
    if (toolchain->libc == LIBC_SMALL)
        ADD(command, "-DOB_SMALL_LIBC");
    /* The compiler runs in the scratch folder, where a relative OUTBOARD_HOME leads nowhere. */
    strings_add(command, "-I%s/include", device);
    libraries_add_headers(command, device);
    return OB_OK;
}

/* With -v, the commands that are shown have to be the whole story. */
ob_status build_objects(const struct strings *sources, const struct strings *options,
                        const struct build *build, ob_error *error)
{
    struct path device;
    if (!realpath(path_of_resource("device").text, device.text))
        return FAIL(error, OB_ERROR_NOT_FOUND, "cannot find the start-up code in %s",
                    path_of_resource("device/runtime").text);

    struct strings command = {.failed = sources->failed};
    ob_status status = begin_runtime_command(&command, build, device.text, error);
    if (options)
        strings_extend(&command, options);
    uint64_t key = cache_key(&command, device.text);
    size_t first = command.count;
    for (size_t i = 0; i < sources->count; i++)
        if (build->options.verbose ||
            !cache_fetch(key, build_object_of(build, sources->items[i]).text))
            strings_add(&command, "%s/%s", device.text, sources->items[i]);
    if (status == OB_OK && (command.count > first || command.failed))
        status = process_run(&command, build->scratch.text, NULL, build, error);
    for (size_t i = first; status == OB_OK && i < command.count; i++)
        cache_store(key, build_object_of(build, command.items[i]).text);
    strings_free(&command);
    return status;
}

static ob_status generate(struct strings *link, const struct build *build, const char *name,
                          void (*write)(FILE *, const struct build *), ob_error *error)
{
    struct path path = path_format("%s/%s", build->scratch.text, name);
    struct draft draft;
    TRY(draft_open(&draft, path.text, 0666, error));
    write(draft.out, build);
    ADD(link, path.text);
    return draft_finish(&draft, error);
}

static ob_status add_linker(struct strings *command, const struct build *build, ob_error *error)
{
    struct path linker;
    TRY(path_of_program(&linker, "ld.lld-19", "lld-19", error));
    strings_add(command, "--ld-path=%s", linker.text);
    ADD(command, "-nostdlib", "-x", "none");
    ADD(command, "-Wl,--no-mmap-output-file"); /* or a full disk is a bus error */
    if (*build->newlib.text && build->request.links)
        ADD(command, "-static", "-Wl,--no-eh-frame-hdr");
    return OB_OK;
}

static ob_status add_c_library(struct strings *command, struct build *build, ob_error *error)
{
    const ob_machine *machine = build->machine;
    if (*build->newlib.text) {
        TRY(newlib_link(command, build, error));
        ADD(command, "-lgcc");
        return OB_OK;
    }
    ADD(command, "-lc", "-lgcc");
    if (!machine->variant && machine->isa.xlen == 32 && machine->toolchain.libc == LIBC_FULL)
        ADD(command, "-Wl,--wrap=__udivdi3,--wrap=__umoddi3"); /* ORDER: runtime/system.c */
    if (machine->toolchain.runtime == RUNTIME_SEMIHOSTING)
        ADD(command, "-lsemihost");
    return OB_OK;
}

static ob_status add_link_options(struct strings *command, struct build *build, ob_error *error)
{
    const ob_machine *machine = build->machine;
    const struct request *request = &build->request;
    /* What describes a dropped function would otherwise point at address 0, which may be code. */
    static const char *const described[] = {"addr", "frame", "info", "line"};
    for (size_t i = 0; i < COUNT_OF(described); i++)
        strings_add(command, "-Wl,-z,dead-reloc-in-nonalloc=.debug_%s=0x%sfff00000", described[i],
                    machine->isa.xlen == 64 ? "ffffffff" : "");
    /* So that the same sources give the same bytes. */
    strings_add(command, "-fdebug-prefix-map=%s=.", build->scratch.text);
    TRY(generate(command, build, "records.s", records_write, error));
    if (!request->own_script) {
        if (!machine->toolchain.data)
            return FAIL(error, OB_ERROR_FIT, "%s has no writable memory for variables and a stack",
                        machine->name);
        ADD(command, "-T");
        TRY(generate(command, build, build->unlimited ? "unlimited.ld" : "layout.ld", script_write,
                     error));
    } else if (build->options.stack_size || build->options.heap_size) {
        return FAIL(error, OB_ERROR_ARGUMENT,
                    "--stack and --heap shape the generated linker script; with your own, set the "
                    "sizes there");
    }
    if (!request->own_start || !request->own_libraries)
        TRY(runtime_add(command, build, error));
    TRY(libraries_add(command, build, error));
    TRY(packages_add_folders(command, build, build->machine->toolchain.libc, error));
    return request->own_libraries ? OB_OK : add_c_library(command, build, error);
}

/* A program is linked as a draft, whose name must not get into a list of dependencies. */
static void add_draft_options(struct strings *command, const struct build *build)
{
    if (build->request.lists_dependencies && !build->request.names_target)
        ADD(command, "-MQ", build->name);
    if (build->is_trial)
        ADD(command, "-MF", "/dev/null", "-Wl,-Map=/dev/null");
    if (build->unlimited) /* sections may then overlap, and be out of each other's reach */
        ADD(command, "-Wl,--no-check-sections,--noinhibit-exec");
}

static ob_status add_options(struct strings *command, struct build *build, ob_error *error)
{
    const struct request *request = &build->request;
    TRY(begin_command(command, build, error));
    TRY(packages_add_cxx_headers(command, request->has_cxx, error));
    ADD(command, "-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics");
    /* Someone else's start-up code and script have not been written with it in mind. */
    if (request->links && !(request->own_start && request->own_libraries))
        ADD(command, "-Wl,--gc-sections");
    if (request->links) /* or lld wants the constructors' table and .tdata side by side */
        ADD(command, "-Wl,-z,norelro");
    for (size_t i = 0; i < build->machine->files.count; i++) /* so that make sees an edit */
        if (file_is_regular(build->machine->files.items[i]))
            ADD(command, "-Xclang",
                path_format("-fdepfile-entry=%s", build->machine->files.items[i]).text);
    request_pass_on(command, build->options.arguments, request->own_libraries);
    if (request->links || request->combines)
        TRY(add_linker(command, build, error));
    if (!request->links)
        return OB_OK;
    add_draft_options(command, build);
    return add_link_options(command, build, error);
}

ob_status build_compile(struct build *build, const char *output, struct strings *held,
                        ob_error *error)
{
    struct strings command = {0};
    ob_status status = add_options(&command, build, error);
    if (output) { /* even here, @ would name a file of options */
        ADD(&command, "-o");
        strings_add(&command, "%s%s", *output == '@' ? "./" : "", output);
    }
    if (status == OB_OK)
        status = process_run(&command, NULL, held, build, error);
    strings_free(&command);
    return status;
}

ob_status build_open(struct build *build, const ob_machine *machine,
                     const ob_build_options *options, ob_error *error)
{
    *build = (struct build){.machine = machine, .options = OB_BUILD_OPTIONS_INIT};
    TRY(options_adopt(&build->options, sizeof build->options, options, error));
    build->request = request_parse(build->options.arguments);
    build->libraries = build->request.libraries;
    if (build->options.sample_period) {
        TRY(sampler_check(machine, build->options.sample_period, error));
        build->libraries |= libraries_named("sampler");
    }
    if (!build->request.first_input && !build->request.asks)
        return FAIL(error, OB_ERROR_ARGUMENT, "there is nothing to build: name a source file");
    TRY(flavour_choose(&build->flavour, machine, &build->request, error));
    TRY(path_of_program(&build->compiler, "clang-19", "clang-19", error));

    /* clang takes each % in a temporary file's path for a digit, and ends a prefix map at an =. */
    const char *temporary = getenv("TMPDIR");
    bool is_usable = temporary && *temporary == '/' && !strpbrk(temporary, "%=");
    build->scratch = path_format("%s/outboard-XXXXXX", is_usable ? temporary : "/tmp");
    if (!mkdtemp(build->scratch.text))
        return FAIL(error, OB_ERROR_FILE, "cannot make the folder %s: %s", build->scratch.text,
                    strerror(errno));
    ob_status status = machine->family->kind == FAMILY_MIPS ? newlib_open(build, error) : OB_OK;
    if (status != OB_OK)
        build_close(build);
    return status;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    return remove(path);
}

/* The files that -v has shown commands for are left for the user to look at. */
void build_close(const struct build *build)
{
    if (!build->options.verbose || !build->request.links)
        nftw(build->scratch.text, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}
