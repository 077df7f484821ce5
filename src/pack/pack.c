/* Runs the steps that packer.h lists, in the toolchain's scratch folder. */
#include "pack/packer.h"

#include "base/error.h"
#include "toolchain/toolchain.h"
#include <stdlib.h>

struct packing {
    struct build build;
    const char *const *arguments; /* the user's */
    const char *output;
    struct plan plan;
    struct path stamp, combined, linked;
};

static bool has_word(const char *const *words, const char *word)
{
    for (; words && *words; words++)
        if (strcmp(*words, word) == 0)
            return true;
    return false;
}

/* Frees `arguments`. */
static ob_status run_compiler(struct build *build, struct strings *arguments, const char *output,
                              ob_error *error)
{
    struct strings said = {0};
    ob_status status = arguments->failed ? OUT_OF_MEMORY(error) : OB_OK;
    build->options.arguments = (const char *const *)arguments->items;
    build->request = request_parse(build->options.arguments);
    if (status == OB_OK)
        status = build_compile(build, output, &said, error);
    link_relay(build, &said, true);
    strings_free(&said);
    strings_free(arguments);
    return status;
}

/* ---- Compiling ---- */

/* Ours come last, since a module cannot do without them. Debug information costs it nothing. */
static void add_compiler_options(struct strings *list, const char *const *users,
                                 const struct cpu *cpu)
{
    ADD(list, "-fvisibility=hidden", "-D__PICOLIBC_ERRNO_FUNCTION=__errno");
    strings_add_all(list, users);
    strings_add_all(list, cpu->options);
    ADD(list, "-ffunction-sections", "-fdata-sections", "-fno-lto", "-g");
}

/* The user's options that choose the CPU, for code that is not the user's. */
static void add_cpu_options(struct strings *list, const struct packing *packing)
{
    for (const char *const *word = packing->arguments; *word; word++)
        if ((starts_with(*word, "-m") && strcmp(*word, "-mllvm") != 0 &&
             strcmp(*word, "-meabi") != 0) ||
            strcmp(*word, "-EB") == 0 || strcmp(*word, "-EL") == 0)
            ADD(list, *word);
    strings_add_all(list, packing->plan.cpu->options);
}

/* Has the compiler say what the module is for, which may be no CPU that has modules. */
static ob_status stamp(struct packing *packing, ob_error *error)
{
    struct strings list = {0};
    struct object object;
    add_cpu_options(&list, packing);
    ADD(&list, "-g0", "-c", path_of_resource("device/module/stamp.c").text);
    TRY(run_compiler(&packing->build, &list, packing->stamp.text, error));
    ob_status status = object_open(&object, packing->stamp.text, error);
    if (status == OB_OK && !module_header_from(layout_header_section(&object)->bytes).cpu)
        status = FAIL(error, OB_ERROR_UNSUPPORTED, NO_SUCH_CPU "; choose another -mcpu or -march");
    object_close(&object);
    return status;
}

/* The list of dependencies is the module's, and not that of an object which the user never sees. */
static void add_dependency_options(struct strings *list, const struct packing *packing)
{
    const char *dot = strrchr(packing->output, '.');
    int stem =
        (int)(dot && !strchr(dot, '/') ? (size_t)(dot - packing->output) : strlen(packing->output));
    if (!packing->build.request.lists_dependencies)
        return;
    strings_add(list, "-MF%.*s.d", stem, packing->output);
    if (!packing->build.request.names_target)
        ADD(list, "-MQ", packing->output);
}

static ob_status add_helpers(struct strings *list, const struct build *build, const struct cpu *cpu,
                             ob_error *error)
{
    struct strings sources = {0}, options = {0};
    if (!cpu->helpers)
        return OB_OK;
    ADD(&sources, cpu->helpers);
    strings_add_all(&options, cpu->options);
    ADD(list, "-Wl,--start-lib", build_object_of(build, cpu->helpers).text, "-Wl,--end-lib");
    ob_status status = build_objects(&sources, &options, build, error);
    strings_free(&sources);
    strings_free(&options);
    return status;
}

static ob_status combine(struct packing *packing, ob_error *error)
{
    struct build *build = &packing->build;
    struct strings list = {0};
    add_dependency_options(&list, packing);
    add_compiler_options(&list, packing->arguments, packing->plan.cpu);
    ADD(&list, "-r", "-nostdlib", "-Wl,--unique,--no-gc-sections"); /* the survey does that */
    for (const char *const *name = packing->plan.options->exports; name && *name; name++)
        strings_add(&list, "-Wl,--undefined=%s", *name); /* it may be in an archive */
    ADD(&list, "-x", "none", "-Wno-unused-command-line-argument");
    ob_status status = add_helpers(&list, build, packing->plan.cpu, error);
    ADD(&list, "-lgcc");
    if (status == OB_OK)
        status = packages_add_folders(&list, build, LIBC_FULL, error);
    if (status == OB_OK)
        return run_compiler(build, &list, packing->combined.text, error);
    strings_free(&list);
    return status;
}

static ob_status survey(struct packing *packing, ob_error *error)
{
    struct object object;
    ob_status status = object_open(&object, packing->combined.text, error);
    if (status == OB_OK && (status = survey_object(&packing->plan, &object, error)) == OB_OK)
        status = object_save(&object, error);
    object_close(&object);
    return status;
}

/* ---- Linking ---- */

static ob_status generate(const struct path *path, void (*write)(FILE *, const struct plan *),
                          const struct plan *plan, ob_error *error)
{
    struct draft draft;
    TRY(draft_open(&draft, path->text, 0666, error));
    write(draft.out, plan);
    return draft_finish(&draft, error);
}

static ob_status link_with_glue(struct object *linked, struct packing *packing, ob_error *error)
{
    struct build *build = &packing->build;
    struct path glue = path_format("%s/glue.s", build->scratch.text);
    struct path script = path_format("%s/module.ld", build->scratch.text);
    TRY(generate(&glue, glue_write, &packing->plan, error));
    TRY(generate(&script, glue_write_script, &packing->plan, error));

    struct strings list = {0};
    add_cpu_options(&list, packing);
    ADD(&list, "-g0", packing->stamp.text, packing->combined.text, glue.text, "-nostdlib", "-T",
        script.text, "-Wl,--emit-relocs,-e,0");
    TRY(run_compiler(build, &list, packing->linked.text, error));
    return object_open(linked, packing->linked.text, error);
}

/* Few functions that have a thunk take arguments on the stack, so one link is mostly enough. */
static ob_status link_module(struct object *linked, struct packing *packing, ob_error *error)
{
    bool again;
    TRY(link_with_glue(linked, packing, error));
    TRY(firmware_check(&packing->plan, linked, error));
    TRY(arguments_measure(&again, &packing->plan, linked, error));
    if (!again)
        return OB_OK;
    object_close(linked);
    return link_with_glue(linked, packing, error);
}

/*
 * The module appears last, so that make never takes a build that failed for one that is done. But
 * it takes its room on the disk first, so that an old module is not left with a new side file.
 */
static ob_status save(const struct bytes *file, const struct packing *packing, ob_error *error)
{
    struct draft draft;
    TRY(draft_open(&draft, packing->output, 0666, error));
    if (fwrite(file->data, 1, file->size, draft.out) != file->size || fflush(draft.out) != 0)
        return draft_finish(&draft, error); /* which says why */
    ob_status status =
        file_copy(packing->linked.text, path_format("%s" OB_SIDE_FILE_ENDING, packing->output).text,
                  0666, error);
    if (status == OB_OK)
        return draft_finish(&draft, error);
    draft_discard(&draft);
    return status;
}

static ob_status finish(struct object *linked, const struct packing *packing, ob_error *error)
{
    const char *output = packing->output;
    struct bytes file = {0};
    ob_status status = layout_module(&file, &packing->plan, linked, basename(output),
                                     packing->build.machine->name, error);
    if (status == OB_OK && (status = object_save(linked, error)) == OB_OK)
        status = save(&file, packing, error);
    free(file.data);
    return status;
}

static ob_status check_request(const struct packing *packing, ob_error *error)
{
    const struct build *build = &packing->build;
    struct path side_file = path_format("%s" OB_SIDE_FILE_ENDING, packing->output);
    if (build->request.own_script || build->options.stack_size || build->options.heap_size)
        return FAIL(error, OB_ERROR_ARGUMENT,
                    "a module has no linker script, stack or heap of its own; those are the "
                    "firmware's");
    if (strcmp(packing->output, "-") == 0)
        return FAIL(error, OB_ERROR_ARGUMENT,
                    "a module has a side file, so it cannot go to stdout; name a file");
    if (packing->plan.has_c_library && *build->newlib.text)
        return FAIL(error, OB_ERROR_ARGUMENT,
                    "the C library of %s cannot go in a module; leave -lc out, and import from the "
                    "firmware",
                    build->machine->name);
    TRY(request_check_output(packing->arguments, packing->output, error));
    TRY(request_check_output(packing->arguments, side_file.text, error));
    TRY(ob_file_check_writable(packing->output, error));
    return ob_file_check_writable(side_file.text, error);
}

static ob_status make_module(struct packing *packing, ob_error *error)
{
    struct object linked = {-1};
    packing->stamp = path_format("%s/stamp.o", packing->build.scratch.text);
    packing->combined = path_format("%s/combined.o", packing->build.scratch.text);
    packing->linked = path_format("%s/module.elf", packing->build.scratch.text);
    packing->plan.has_c_library = has_word(packing->arguments, "-lc");
    TRY(check_request(packing, error));
    TRY(combine(packing, error));
    ob_status status = stamp(packing, error);
    if (status == OB_OK && (status = survey(packing, error)) == OB_OK &&
        (status = link_module(&linked, packing, error)) == OB_OK)
        status = finish(&linked, packing, error);
    if (status != OB_OK)
        error_prefix(error, "cannot pack %s: ", packing->output);
    object_close(&linked);
    strings_free(&packing->plan.owned);
    return status;
}

/* With -c, -S, -E and so on, there is only the compiler to run. */
static ob_status compile_only(const struct packing *packing, ob_error *error)
{
    struct strings list = {0};
    ob_build_options options = packing->build.options;
    add_compiler_options(&list, packing->arguments, packing->plan.cpu);
    options.arguments = (const char *const *)list.items;
    ob_status status =
        list.failed ? OUT_OF_MEMORY(error) : ob_build(packing->build.machine, &options, error);
    strings_free(&list);
    return status;
}

const struct cpu *cpu_numbered(unsigned number)
{
    /* ORDER: the OB_CPU numbers */
    static const struct cpu *const cpus[] = {NULL, &cpu_thumb2, &cpu_rv32, &cpu_mips32,
                                             &cpu_mips32};
    return cpus[number];
}

ob_status ob_pack(const ob_machine *machine, const ob_build_options *build,
                  const ob_pack_options *options, ob_error *error)
{
    ob_pack_options own = OB_PACK_OPTIONS_INIT;
    struct packing packing = {.plan = {cpu_numbered(module_cpu_of(machine)), &own}};
    TRY(options_adopt(&own, sizeof own, options, error));
    if (!packing.plan.cpu)
        return FAIL(error, OB_ERROR_UNSUPPORTED,
                    "%s is %s, and " NO_SUCH_CPU "; choose another machine with -m", machine->name,
                    ob_machine_isa(machine));
    TRY(build_open(&packing.build, machine, build, error));
    packing.arguments = packing.build.options.arguments;
    packing.output = packing.build.name =
        packing.build.options.output ? packing.build.options.output : "a.obm";
    ob_status status =
        packing.build.request.links ? make_module(&packing, error) : compile_only(&packing, error);
    build_close(&packing.build);
    return status;
}
