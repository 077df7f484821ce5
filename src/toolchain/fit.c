#include "toolchain/fit.h"

#include "base/error.h"
#include "image/sections.h"
#include <inttypes.h>

static void append_largest(const ob_image *image, uint64_t address, uint64_t size, ob_error *error)
{
    const struct symbol *largest = NULL;
    for (const struct symbol *at = image->symbols; at < image->symbols + image->symbol_count; at++)
        if (range_holds(address, size, at->address, 1) && at->size > (largest ? largest->size : 0))
            largest = at;
    if (largest)
        error_append(error, " (largest: %s %s)", symbol_source_name(largest->name).text,
                     grouped(largest->size).text);
}

/* `start` is where the segment's bytes go, and `seen_at` where the program sees them. */
static ob_status check_range(const ob_image *image, const ob_machine *machine, uint64_t start,
                             uint64_t size, uint64_t seen_at, ob_error *error)
{
    if (machine_memory_run(machine, start, size) == size)
        return OB_OK;
    const char *section = image_section_at(image, seen_at), *what = section ? section : "a segment";
    const struct region *memory = machine_memory_at(machine, start);
    if (!memory)
        return FAIL(error, OB_ERROR_FIT, "%s is at 0x%" PRIx64 ", outside memory", what, start);
    error_set(error, OB_ERROR_FIT, "%s needs %s bytes and %s has %s", what, grouped(size).text,
              shouted(memory->name).text, grouped(memory->base + memory->size - start).text);
    if (start != memory->base)
        error_append(error, " from 0x%" PRIx64 " on", start);
    append_largest(image, seen_at, size, error);
    return OB_ERROR_FIT;
}

const struct family *image_family(const ob_image *image)
{
    const struct family *family = family_of_elf(image->architecture);
    return family && (!image->big_endian || family->kind == FAMILY_MIPS) &&
                   (image->xlen == 32 || family->kind == FAMILY_RISCV)
               ? family
               : NULL;
}

ob_status image_check_architecture(const ob_image *image, ob_error *error)
{
    if (image_family(image))
        return OB_OK;
    return FAIL(
        error, OB_ERROR_FORMAT,
        "%s is a program for %s, not for RISC-V, Cortex-M or MIPS32; build one with `outboard cc`",
        image->name, image_architecture_name(image));
}

ob_status image_check_core(const ob_image *image, const ob_machine *machine, ob_error *error)
{
    if (image_family(image) != machine->family)
        return FAIL(error, OB_ERROR_FIT, "it is for %s, not for %s", image_architecture_name(image),
                    machine->family->name);
    return image->xlen == machine->isa.xlen
               ? OB_OK
               : FAIL(error, OB_ERROR_FIT, "it is RV%u and the core is RV%u", image->xlen,
                      machine->isa.xlen);
}

static ob_status check_writable(const ob_machine *machine, const char *what, uint64_t address,
                                ob_error *error)
{
    const struct region *memory = machine_memory_at(machine, address);
    if (!memory || memory->access & ACCESS_WRITE)
        return OB_OK;
    return FAIL(error, OB_ERROR_FIT, "%s is at 0x%" PRIx64 ", in %s, which the core cannot write",
                what, address, shouted(memory->name).text);
}

/* Names tell, where flags do not: tables of constructors and of addresses are marked writable. */
static ob_status check_variables(const ob_image *image, const ob_machine *machine, ob_error *error)
{
    static const char *const names[] = {".data", ".sdata", ".bss", ".sbss", ".noinit", NULL};
    struct section section = {0};
    while (image_next_section(image, &section))
        if (section.writable && word_index(names, section.name) >= 0)
            TRY(check_writable(machine, section.name, section.address, error));

    /* With no sections to go by, only zero fill is surely variables. */
    for (size_t i = 0; i < image->segment_count && !section.name; i++) {
        const struct segment *at = &image->segments[i];
        if (at->memory_size > at->file_size)
            TRY(check_writable(machine, "its bss", at->virtual + at->file_size, error));
    }
    return OB_OK;
}

/* Only for our start-up code: to someone else's, __stack_end__ may be the bottom. */
static ob_status check_stack(const ob_image *image, const ob_machine *machine, ob_error *error)
{
    const struct symbol *end = image_landmark(image, "__stack_end__");
    if (!end || !image_landmark(image, "ob_arguments"))
        return OB_OK;
    uint64_t top = (end->address - 1) & low_mask(image->xlen);
    if (!machine_memory_at(machine, top))
        return FAIL(error, OB_ERROR_FIT, "the top of its stack is at 0x%" PRIx64 ", outside memory",
                    top);
    return check_writable(machine, "the top of its stack", top, error);
}

/* Its message gives only the cause. `check` adds the names of the image and the machine. */
typedef ob_status misfit_fn(const ob_image *image, const ob_machine *machine, ob_error *error);

static ob_status find_memory_misfit(const ob_image *image, const ob_machine *machine,
                                    ob_error *error)
{
    TRY(image_check_core(image, machine, error));
    for (const struct segment *at = image->segments; at < image->segments + image->segment_count;
         at++) {
        if (machine->hart_memory &&
            range_holds(CODE_WINDOW.address, CODE_WINDOW.size, at->virtual, at->memory_size))
            continue;
        TRY(check_range(image, machine, at->physical, at->file_size, at->virtual, error));
        if (at->memory_size > at->file_size)
            TRY(check_range(image, machine, at->virtual, at->memory_size, at->virtual, error));
    }
    TRY(check_variables(image, machine, error));
    return check_stack(image, machine, error);
}

static ob_status find_misfit(const ob_image *image, const ob_machine *machine, ob_error *error)
{
    TRY(find_memory_misfit(image, machine, error));
    const struct region *memory = machine_memory_at(machine, image->entry);
    bool has_halves = isa_has(&machine->isa, EXT_C) || machine->family->kind == FAMILY_ARM;
    bool aligned = image->entry % (has_halves ? 2 : 4) == 0;
    if (memory && memory->access & ACCESS_EXECUTE && aligned)
        return OB_OK;
    return FAIL(error, OB_ERROR_FIT, "its entry point 0x%" PRIx64 " is %s", image->entry,
                !memory   ? "outside memory"
                : aligned ? "in a memory that cannot be executed"
                          : "misaligned");
}

struct survey {
    const ob_image *image;
    const ob_machine *refused;
    misfit_fn *find;
    struct strings fitting;
};

static void try_machine(void *context, const ob_machine *machine)
{
    struct survey *survey = context;
    /* A machine can fit under the name of the one that does not, if that one has been changed. */
    bool was_changed = strcmp(machine->name, survey->refused->name) == 0;
    if (survey->find(survey->image, machine, NULL) == OB_OK)
        strings_add(&survey->fitting, "%s%s", machine->name, was_changed ? " with no --set" : "");
}

static ob_status check(const ob_image *image, const ob_machine *machine, misfit_fn *find,
                       ob_error *error)
{
    if (find(image, machine, error) == OB_OK)
        return OB_OK;
    struct survey survey = {image, machine, find};
    ob_machine_each(try_machine, &survey, NULL);
    error_prefix(error, "%s does not fit %s: ", image->name, machine->name);
    bool has_kernels = machine->hart_memory && find_memory_misfit(image, machine, NULL) == OB_OK;
    error_append(error, survey.fitting.count ? ". Try"
                        : has_kernels        ? ". If it has kernels, use outboard launch"
                                             : ". No built-in machine fits it");
    for (size_t i = 0; i < survey.fitting.count; i++)
        error_append(error, "%s -m %s", i ? " or" : "", survey.fitting.items[i]);
    error_append(error, ".");
    strings_free(&survey.fitting);
    return OB_ERROR_FIT;
}

ob_status image_check_memory(const ob_image *image, const ob_machine *machine, ob_error *error)
{
    return check(image, machine, find_memory_misfit, error);
}

ob_status image_check_fit(const ob_image *image, const ob_machine *machine, ob_error *error)
{
    TRY(image_check_architecture(image, error));
    ob_status status = check(image, machine, find_misfit, error);
    if (status != OB_OK && image->machine_text && strcmp(image->machine_text, machine->text) != 0)
        error_append(error, " To run it on this machine, rebuild it with the same -m and --set.");
    return status;
}
