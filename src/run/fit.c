/* Whether an image fits a machine, and which machine an image is for. */
#include "run/session.h"

#include "base/error.h"
#include <elf.h>
#include <inttypes.h>

static void append_largest(const ob_image *image, uint64_t address, uint64_t size, ob_error *error)
{
    const struct symbol *largest = NULL;
    for (const struct symbol *at = image->symbols; at < image->symbols + image->symbol_count; at++)
        if (range_holds(address, size, at->address, 1) && at->size > (largest ? largest->size : 0))
            largest = at;
    if (largest)
        error_append(error, " (largest: %s %s)", largest->name, grouped(largest->size).text);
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

static ob_status check_architecture(const ob_image *image, ob_error *error)
{
    if (image->architecture == EM_RISCV && !image->big_endian)
        return OB_OK;
    return FAIL(error, OB_ERROR_FORMAT,
                "%s is a program for %s, not for RISC-V; build one with `outboard cc`", image->name,
                image_architecture_name(image));
}

/* Says only what is wrong, and not with what. */
static ob_status find_misfit(const ob_image *image, const ob_machine *machine, ob_error *error)
{
    if (image->xlen != machine->isa.xlen)
        return FAIL(error, OB_ERROR_FIT, "it is RV%u and the core is RV%u", image->xlen,
                    machine->isa.xlen);
    for (const struct segment *at = image->segments; at < image->segments + image->segment_count;
         at++) {
        TRY(check_range(image, machine, at->physical, at->file_size, at->virtual, error));
        if (at->memory_size > at->file_size)
            TRY(check_range(image, machine, at->virtual, at->memory_size, at->virtual, error));
    }
    const struct region *memory = machine_memory_at(machine, image->entry);
    bool aligned = image->entry % (isa_has(&machine->isa, EXT_C) ? 2 : 4) == 0;
    if (memory && memory->access & ACCESS_EXECUTE && aligned)
        return OB_OK;
    return FAIL(error, OB_ERROR_FIT, "its entry point 0x%" PRIx64 " is %s", image->entry,
                !memory   ? "outside memory"
                : aligned ? "in a memory that cannot be executed"
                          : "misaligned");
}

struct survey {
    const ob_image *image;
    struct strings fitting;
};

static void try_machine(void *context, const ob_machine *machine)
{
    struct survey *survey = context;
    if (find_misfit(survey->image, machine, NULL) == OB_OK)
        strings_add(&survey->fitting, "%s", machine->name);
}

ob_status image_check_fit(const ob_image *image, const ob_machine *machine, ob_error *error)
{
    TRY(check_architecture(image, error));
    if (find_misfit(image, machine, error) == OB_OK)
        return OB_OK;
    struct survey survey = {.image = image};
    ob_machine_each(try_machine, &survey, NULL);
    error_prefix(error, "%s does not fit %s: ", image->name, machine->name);
    error_append(error, survey.fitting.count ? ". Try" : ". No built-in machine fits it");
    for (size_t i = 0; i < survey.fitting.count; i++)
        error_append(error, "%s -m %s", i ? " or" : "", survey.fitting.items[i]);
    error_append(error, ".");
    strings_free(&survey.fitting);
    return OB_ERROR_FIT;
}

ob_status ob_machine_for_image(ob_machine **machine, const ob_image *image,
                               const char *const *settings, ob_error *error)
{
    *machine = NULL;
    TRY(check_architecture(image, error));
    if (image->machine_text)
        return machine_parse(machine, image->machine_text,
                             path_format("the machine recorded in %s", image->name).text, settings,
                             error);

    TRY(ob_machine_open(machine, image->xlen == 32 ? "virt32" : "virt64", settings, error));
    ob_status status = image_check_fit(image, *machine, error);
    if (status != OB_OK) {
        ob_machine_free(*machine);
        *machine = NULL;
    }
    return status;
}
