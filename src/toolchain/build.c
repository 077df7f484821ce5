/* The compiler driver: it reads just enough of the user's options to know what to add to them. */
#include "toolchain/toolchain.h"

#include "base/error.h"
#include <elf.h>
#include <errno.h>
#include <ftw.h>
#include <stdlib.h>

static const char *const c_endings[] = {".c", ".i", ".s", ".sx", ".o", ".a", NULL};
static const char *const cxx_endings[] = {".cc", ".cpp", ".cxx", ".c++", ".cp", ".ii", NULL};

/* What the user's options ask for. */
struct request {
    bool links, has_input, has_cxx;
    bool own_script, own_start, own_libraries;
    bool names_output; /* in a dependency file */
    const char *march, *mabi;
};

struct build {
    const ob_machine *machine;
    ob_build_options options;
    struct request request;
    struct flavour flavour;
    struct path compiler, scratch;
};

static bool ends_with_any(const char *path, const char *const *endings)
{
    for (; *endings; endings++)
        if (ends_with(path, *endings))
            return true;
    return false;
}

static bool is_linked(const char *path)
{
    Elf32_Ehdr header; /* as far as e_type, both classes are alike */
    FILE *in = fopen(path, "re");
    if (!in)
        return false;
    bool has_header = fread(&header, sizeof header, 1, in) == 1;
    fclose(in);
    return has_header && memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_type == ET_EXEC;
}

bool ob_build_takes(const char *path)
{
    if (ends_with(path, ".o")) /* riscv-dv gives this ending to executables */
        return !is_linked(path);
    return ends_with_any(path, c_endings) || ends_with_any(path, cxx_endings);
}

static bool is_one_of(const char *option, const char *const *options)
{
    while (*options && strcmp(option, *options) != 0)
        options++;
    return *options;
}

#define IS(option, ...) is_one_of(option, (const char *const[]){__VA_ARGS__, NULL})

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static struct request read_request(const char *const *arguments)
{
    struct request request = {.links = true};
    for (const char *at; arguments && (at = *arguments); arguments++) {
        bool is_input = at[0] != '-' || !at[1];
        request.has_input |= is_input;
        request.has_cxx |= is_input && ends_with_any(at, cxx_endings);
        request.links &= !IS(at, "-c", "-S", "-E", "-M", "-MM", "-fsyntax-only");
        request.names_output |= IS(at, "-MD", "-MMD", "-M", "-MM");
        request.own_start |= IS(at, "-nostartfiles", "-nostdlib");
        request.own_libraries |= IS(at, "-nodefaultlibs", "-nostdlib");
        request.own_script |=
            starts_with(at, "-T") || starts_with(at, "-Wl,-T") || starts_with(at, "-Wl,--script");
        if (starts_with(at, "-march="))
            request.march = at + strlen("-march=");
        else if (starts_with(at, "-mabi="))
            request.mabi = at + strlen("-mabi=");
    }
    return request;
}

#define ADD(command, ...) add_all(command, (const char *const[]){__VA_ARGS__, NULL})

static void add_all(struct strings *command, const char *const *words)
{
    for (; words && *words; words++)
        strings_add(command, "%s", *words);
}

/* What every compilation has. The user's options come later, and so override it. */
static ob_status begin_command(struct strings *command, const struct build *build, ob_error *error)
{
    ADD(command, build->compiler.text);
    strings_add(command, "--target=riscv%u-unknown-elf", build->machine->isa.xlen);
    strings_add(command, "-march=%s", build->flavour.march.text);
    strings_add(command, "-mabi=%s", build->flavour.abi);
    ADD(command, "-mcmodel=medany", "-ftls-model=local-exec", "-O2", "-g", "-Qunused-arguments");
    return add_c_headers(command, error);
}

static ob_status run(struct strings *command, ob_status so_far, const char *folder,
                     const struct build *build, ob_error *error)
{
    ob_status status =
        so_far == OB_OK ? process_run(command, folder, &build->options, error) : so_far;
    strings_free(command);
    return status;
}

/* Compiles device/runtime for this machine, and adds the objects to the link. */
static ob_status add_runtime(struct strings *link, const struct build *build, ob_error *error)
{
    static const char *const hosts[] = {"SEMIHOSTING", "HTIF", "CORAL"}; /* ORDER: enum runtime */
    const struct toolchain *toolchain = &build->machine->toolchain;
    const char *sources[] = {"start.S", "system.c", "console.c", "cxx.c",
                             toolchain->runtime == RUNTIME_SEMIHOSTING ? "semihosting.c"
                                                                       : "htif.c"};
    struct path folder;
    if (!realpath(path_of_resource("device/runtime").text, folder.text))
        return FAIL(error, OB_ERROR_NOT_FOUND, "cannot find the start-up code in %s",
                    path_of_resource("device/runtime").text);

    struct strings command = {0};
    ob_status status = begin_command(&command, build, error);
    ADD(&command, "-c", "-Os", "-ffunction-sections", "-fdata-sections");
    strings_add(&command, "-DOB_RUNTIME_%s", hosts[toolchain->runtime]);
    if (toolchain->libc == LIBC_SMALL)
        ADD(&command, "-DOB_SMALL_LIBC");
    size_t end = build->request.own_libraries ? 1 : COUNT_OF(sources);
    for (size_t i = build->request.own_start; i < end; i++) {
        strings_add(&command, "%s/%s", folder.text, sources[i]);
        strings_add(link, "%s/%.*s.o", build->scratch.text, (int)strcspn(sources[i], "."),
                    sources[i]);
    }
    return run(&command, status, build->scratch.text, build, error);
}

static ob_status generate(struct strings *link, const struct build *build, const char *name,
                          void (*write)(FILE *, const ob_machine *, const ob_build_options *),
                          ob_error *error)
{
    struct path path = path_format("%s/%s", build->scratch.text, name);
    FILE *out = fopen(path.text, "we");
    if (out)
        write(out, build->machine, &build->options);
    if (!out || fclose(out) != 0)
        return FAIL(error, OB_ERROR_FILE, "cannot write %s: %s", path.text, strerror(errno));
    ADD(link, path.text);
    return OB_OK;
}

static ob_status add_link_options(struct strings *command, const struct build *build,
                                  ob_error *error)
{
    const ob_machine *machine = build->machine;
    const struct request *request = &build->request;
    struct path linker;
    TRY(find_program(&linker, "ld.lld-19", "lld-19", error));
    strings_add(command, "--ld-path=%s", linker.text);
    ADD(command, "-nostdlib", "-x", "none");
    /* What describes a dropped function would otherwise point at address 0, which may be code. */
    static const char *const described[] = {"addr", "frame", "info", "line"};
    for (size_t i = 0; i < COUNT_OF(described); i++)
        strings_add(command, "-Wl,-z,dead-reloc-in-nonalloc=.debug_%s=0x%sfff00000", described[i],
                    machine->isa.xlen == 64 ? "ffffffff" : "");
    TRY(generate(command, build, "machine.s", write_machine_record, error));
    if (!request->own_script) {
        if (!machine->toolchain.data)
            return FAIL(error, OB_ERROR_FIT, "%s has no writable memory for variables and a stack",
                        machine->name);
        ADD(command, "-T");
        TRY(generate(command, build, "layout.ld", write_linker_script, error));
    } else if (build->options.stack_size || build->options.heap_size) {
        return FAIL(error, OB_ERROR_ARGUMENT,
                    "--stack and --heap shape the generated linker script; with your own, set the "
                    "sizes there");
    }
    if (!request->own_start || !request->own_libraries)
        TRY(add_runtime(command, build, error));
    TRY(add_library_folders(command, &build->flavour, machine->toolchain.libc, error));
    if (!request->own_libraries)
        ADD(command, "-lc", "-lgcc");
    if (!request->own_libraries && machine->isa.xlen == 32 && machine->toolchain.libc == LIBC_FULL)
        ADD(command, "-Wl,--wrap=__udivdi3,--wrap=__umoddi3"); /* ORDER: runtime/system.c */
    if (!request->own_libraries && machine->toolchain.runtime == RUNTIME_SEMIHOSTING)
        ADD(command, "-lsemihost");
    return OB_OK;
}

static ob_status add_options(struct strings *command, const struct build *build, ob_error *error)
{
    const struct request *request = &build->request;
    TRY(begin_command(command, build, error));
    TRY(add_cxx_headers(command, request->has_cxx, error));
    ADD(command, "-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics");
    /* Someone else's start-up code and script have not been written with it in mind. */
    if (request->links && !(request->own_start && request->own_libraries))
        ADD(command, "-Wl,--gc-sections");
    /* picolibc keeps its maths in libc. Debian's libm is an empty RV64 object, even for RV32. */
    for (const char *const *argument = build->options.arguments; *argument; argument++)
        if (!IS(*argument, "-lm"))
            ADD(command, *argument);
    return request->links ? add_link_options(command, build, error) : OB_OK;
}

/* `output` may be NULL. */
static ob_status compile(const struct build *build, const char *output, ob_error *error)
{
    struct strings command = {0};
    ob_status status = add_options(&command, build, error);
    if (output)
        ADD(&command, "-o", output);
    return run(&command, status, NULL, build, error);
}

static ob_status open_build(struct build *build, const ob_machine *machine,
                            const ob_build_options *options, ob_error *error)
{
    *build = (struct build){.machine = machine, .options = OB_BUILD_OPTIONS_INIT};
    TRY(options_adopt(&build->options, sizeof build->options, options, error));
    build->request = read_request(build->options.arguments);
    if (!build->request.has_input)
        return FAIL(error, OB_ERROR_ARGUMENT, "there is nothing to build: name a source file");
    TRY(flavour_choose(&build->flavour, machine, build->request.march, build->request.mabi, error));
    TRY(find_program(&build->compiler, "clang-19", "clang-19", error));

    const char *temporary = getenv("TMPDIR");
    build->scratch =
        path_format("%s/outboard-XXXXXX", temporary && *temporary == '/' ? temporary : "/tmp");
    if (!mkdtemp(build->scratch.text))
        return FAIL(error, OB_ERROR_FILE, "cannot make the folder %s: %s", build->scratch.text,
                    strerror(errno));
    return OB_OK;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    return remove(path);
}

/* The files that -v has shown commands for are left for the user to look at. */
static void close_build(const struct build *build)
{
    if (!build->options.verbose || !build->request.links)
        nftw(build->scratch.text, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static ob_status link_program(ob_image **image, const struct build *build, const char *draft,
                              ob_error *error)
{
    TRY(compile(build, draft, error));
    TRY(ob_image_open(image, draft, error));
    if (build->machine->toolchain.libc == LIBC_SMALL)
        warn_of_formats(*image, build->machine, &build->options);
    return OB_OK;
}

/* A compiler that fails removes its output, so it is given a draft to write. */
static ob_status build_file(const struct build *build, ob_error *error)
{
    const struct request *request = &build->request;
    const char *output = build->options.output ? build->options.output
                         : request->links      ? "a.elf"
                                               : NULL;
    if (!request->links && (!output || request->names_output || IS(output, "-")))
        return compile(build, output, error);
    for (const char *const *argument = build->options.arguments; *argument; argument++)
        if (strcmp(*argument, output) == 0)
            return FAIL(error, OB_ERROR_ARGUMENT, "%s is an input, and would be overwritten",
                        output);
    TRY(ob_check_writable(output, error));

    struct path draft = path_format("%s/output", build->scratch.text);
    struct bytes file;
    ob_image *image = NULL;
    ob_status status = request->links ? link_program(&image, build, draft.text, error)
                                      : compile(build, draft.text, error);
    ob_image_free(image);
    TRY(status);
    TRY(file_read(&file, draft.text, SIZE_MAX / 2, error));
    status = file_write(output, file.data, file.size, request->links ? 0777 : 0666, error);
    free(file.data);
    return status;
}

ob_status ob_build(const ob_machine *machine, const ob_build_options *options, ob_error *error)
{
    struct build build;
    TRY(open_build(&build, machine, options, error));
    ob_status status = build_file(&build, error);
    close_build(&build);
    return status;
}

ob_status ob_build_image(ob_image **image, const ob_machine *machine,
                         const ob_build_options *options, ob_error *error)
{
    struct build build;
    *image = NULL;
    TRY(open_build(&build, machine, options, error));
    ob_status status =
        build.request.links
            ? link_program(image, &build, path_format("%s/program.elf", build.scratch.text).text,
                           error)
            : FAIL(error, OB_ERROR_ARGUMENT, "these options stop short of linking a program");
    close_build(&build);
    return status;
}
