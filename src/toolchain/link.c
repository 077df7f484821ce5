/* Links a program, and turns what the linker says of a failure into a cause and a way out. */
#include "toolchain/toolchain.h"

#include "base/error.h"
#include "image/sections.h"
#include "toolchain/fit.h"
#include <stdlib.h>

#define OVERFLOWED "' will not fit in region '"
#define PLACED ".ob_in." /* ORDER: OB_IN in device/include/outboard/device.h */

/* The first line that has `text` in it; NULL if there is none. */
static const char *line_with(const struct strings *lines, const char *text)
{
    for (size_t i = 0; i < lines->count; i++)
        if (strstr(lines->items[i], text))
            return lines->items[i];
    return NULL;
}

/* Returns whether there is anything more to link that might define what the linker misses. */
static bool add_missing(struct build *build, const struct strings *said)
{
    bool had_support = build->with_support;
    unsigned had_libraries = build->libraries;
    for (size_t i = 0; i < said->count; i++)
        if (sampler_gives_way(build, said->items[i]))
            return true;
    if (*build->newlib.text && newlib_provide(build, said, false))
        return true;
    for (size_t i = 0; i < said->count; i++)
        if (libraries_missed(said->items[i]))
            build->libraries |= libraries_missed(said->items[i]);
        else if (strstr(said->items[i], "undefined symbol") ||
                 strstr(said->items[i], "undefined hidden symbol"))
            build->with_support = true;
    return build->with_support != had_support || build->libraries != had_libraries ||
           (*build->newlib.text && newlib_provide(build, said, true));
}

/*
 * Support for C++, atomics and clocks would slow every build down, so unless a source is C++ it is
 * compiled only once something has proved to be missing. So are the libraries. What comes from
 * stdin comes only once.
 */
static ob_status link_draft(struct build *build, const char *draft, struct strings *said,
                            ob_error *error)
{
    build->with_support |= build->request.has_cxx || build->request.reads_stdin;
    ob_status status = build_compile(build, draft, said, error);
    while (status == OB_ERROR_BUILD && !build->request.own_libraries &&
           !build->request.reads_stdin && add_missing(build, said)) {
        strings_free(said);
        status = build_compile(build, draft, said, error);
    }
    return status;
}

/* ---- A program that is too large ---- */

/* Links again, in silence. NULL if that fails. */
static ob_image *link_trial(struct build *build)
{
    struct path draft = path_format("%s/trial.elf", build->scratch.text);
    struct strings said = {0};
    ob_image *image = NULL;
    build->is_trial = true;
    if (link_draft(build, draft.text, &said, NULL) == OB_OK)
        ob_image_open(&image, draft.text, NULL);
    strings_free(&said);
    return image;
}

struct survey {
    const struct build *build;
    char fitting[MAX_VALUE];
};

/* Another library and another layout change the size, so only a link can tell. */
static void try_machine(void *context, const ob_machine *machine)
{
    struct survey *survey = context;
    const struct build *failed = survey->build;
    const struct isa *ours = &failed->machine->isa, *theirs = &machine->isa;
    bool has_same_core = machine->variant == failed->machine->variant &&
                         ours->xlen == theirs->xlen && ours->extensions == theirs->extensions &&
                         ours->quirks == theirs->quirks;
    if (*survey->fitting || !has_same_core || strcmp(machine->name, failed->machine->name) == 0)
        return;

    struct build build;
    ob_build_options options = failed->options;
    options.verbose = false;
    options.notice = NULL;
    if (build_open(&build, machine, &options, NULL) != OB_OK)
        return;
    build.name = failed->name;
    build.with_support = failed->with_support;
    build.libraries = failed->libraries;
    ob_image *image = link_trial(&build);
    if (image)
        memcpy(survey->fitting, machine->name, sizeof survey->fitting);
    ob_image_free(image);
    build_close(&build);
}

/* A memory for variables that is larger than `full`; NULL if there is none. */
static const struct region *larger_memory(const ob_machine *machine, const struct region *full)
{
    for (const struct region *at = machine->regions; at < machine->regions + machine->region_count;
         at++)
        if (at->access & ACCESS_WRITE && at->size > full->size)
            return at;
    return NULL;
}

static void append_way_out(const struct build *build, const struct region *full, ob_error *error)
{
    bool has_variables = full == build->machine->toolchain.data;
    const struct region *larger = larger_memory(build->machine, full);
    struct survey survey = {build};
    ob_machine_each(try_machine, &survey, NULL);
    if (*survey.fitting)
        error_append(error, ". Try -m %s", survey.fitting);
    else
        error_append(error, ". Raise %s.size with --set", full->name);
    if (has_variables && (build->options.stack_size || build->options.heap_size))
        error_append(error, ", or lower --stack or --heap");
    else if (has_variables && larger && !*survey.fitting)
        error_append(error, ", or move variables with OB_IN(%s)", larger->name);
    error_append(error, ".");
}

static bool explain_too_large(struct build *build, ob_error *error)
{
    build->unlimited = true;
    ob_image *image = build->request.reads_stdin ? NULL : link_trial(build);
    const struct region *full = image ? overflow_describe(image, build, error) : NULL;
    ob_image_free(image);
    if (!full)
        return false;
    error_prefix(error, "%s does not fit %s: ", build->name, build->machine->name);
    append_way_out(build, full, error);
    return true;
}

/* The limits of someone else's script cannot be lifted, so the linker's figure has to do. */
static bool explain_own_overflow(const struct build *build, const char *line, ob_error *error)
{
    char section[64], region[64], excess[24];
    const char *start = line ? strstr(line, "section '") : NULL;
    if (!start || sscanf(start, "section '%63[^']" OVERFLOWED "%63[^']': overflowed by %23[0-9]",
                         section, region, excess) != 3)
        return false;
    error_set(error, OB_ERROR_FIT,
              "%s does not fit its linker script: %s needs %s bytes more than %s has. Raise that "
              "region's LENGTH, and choose a machine that has the room with -m or --set.",
              build->name, section, grouped(strtoull(excess, NULL, 10)).text, region);
    return true;
}

/* Returns false if the linker has some other complaint, or this one cannot be put better. */
static bool explain_misfit(struct build *build, const struct strings *said, ob_error *error)
{
    const char *overflow = line_with(said, OVERFLOWED);
    if (line_with(said, "undefined symbol") || line_with(said, "duplicate symbol"))
        return false;
    if (build->request.own_script)
        return explain_own_overflow(build, overflow, error);
    return (overflow || line_with(said, NO_ROOM)) && explain_too_large(build, error);
}

/* ---- Other failures ---- */

static void append_advice(const struct build *build, const struct strings *said, ob_error *error)
{
    bool is_foreign =
        line_with(said, "different floating-point ABI") || line_with(said, "is incompatible with");
    if (is_foreign && build->machine->variant)
        error_append(error,
                     ": an object is for another machine or byte order, and %s is %s with %s "
                     "float; compile with the same -m and --set",
                     build->machine->name, build->flavour.march.text, build->flavour.abi);
    else if (is_foreign)
        error_append(error,
                     ": an object is for another machine, and %s is RV%u with the ABI %s; compile "
                     "with the same -m, or link with the object's -mabi",
                     build->machine->name, build->machine->isa.xlen, build->flavour.abi);
    else if (!build->request.own_start && line_with(said, "duplicate symbol: _start"))
        error_append(error,
                     ": the program has its own _start; add -nostartfiles to leave ours out");
    else if (build->request.own_script && (line_with(said, "undefined symbol: __bss_") ||
                                           line_with(said, "undefined symbol: __stack_end__")))
        error_append(error, ": our start-up code needs the linker script to define __bss_start__, "
                            "__bss_end__ and __stack_end__; or bring your own, with -nostartfiles");
    else if (line_with(said, "R_RISCV_PCREL_HI20 out of range"))
        error_append(error, ": on RV64, code reaches only what is within 2 GiB of it; take large "
                            "arrays from malloc, and reach a distant memory through a pointer");
}

/* The compiler's warnings come first, and are of use even when the linker's words are not. */
void link_relay(const struct build *build, const struct strings *said, bool with_linker)
{
    for (size_t i = 0; i < said->count && build->options.notice; i++) {
        if (!with_linker && starts_with(said->items[i], "ld.lld"))
            break;
        if (!strstr(said->items[i], "linking abicalls code")) /* libgcc's, and we call it as such */
            build->options.notice(build->options.context, said->items[i]);
    }
}

/* ---- A program that links ---- */

static ob_status refuse_placement(const struct build *build, const char *memory, ob_error *error)
{
    const ob_machine *machine = build->machine;
    if (build->request.own_script)
        return FAIL(error, OB_ERROR_BUILD,
                    "%s uses OB_IN(%s), so its linker script has to place *(.%s.*)", build->name,
                    memory, memory);
    error_set(error, OB_ERROR_BUILD,
              "%s uses OB_IN(%s), and %s has no such memory; the choices are", build->name, memory,
              machine->name);
    for (size_t i = 0, count = 0; i < machine->region_count; i++)
        if (machine->regions[i].type == REGION_MEMORY)
            error_append(error, "%s %s", count++ ? "," : "", machine->regions[i].name);
    return OB_ERROR_BUILD;
}

/* A section that a script places loses its own name. */
static ob_status check_placements(const ob_image *image, const struct build *build, ob_error *error)
{
    for (struct section section = {0}; image_next_section(image, &section);) {
        const char *name = section.name, *end = strstr(name, PLACED);
        if (end && end > name)
            return refuse_placement(
                build, path_format("%.*s", (int)(end - name - 1), name + 1).text, error);
    }
    return OB_OK;
}

static ob_status check_program(ob_image *image, const struct build *build, ob_error *error)
{
    TRY(ob_image_rename(image, build->name, error));
    TRY(check_placements(image, build, error));
    TRY(image_check_memory(image, build->machine, error));
    if (build->machine->toolchain.libc == LIBC_SMALL)
        formats_warn(image, build->machine, &build->options);
    return OB_OK;
}

ob_status link_program(ob_image **image, struct build *build, const char *draft, ob_error *error)
{
    struct strings said = {0};
    ob_status status = link_draft(build, draft, &said, error);
    if (status == OB_ERROR_BUILD && explain_misfit(build, &said, error))
        status = OB_ERROR_FIT;
    else if (status == OB_ERROR_BUILD)
        append_advice(build, &said, error);
    link_relay(build, &said, status != OB_ERROR_FIT);
    strings_free(&said);
    TRY(status);
    TRY(ob_image_open(image, draft, error));
    return check_program(*image, build, error);
}
