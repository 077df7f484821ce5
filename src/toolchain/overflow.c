/*
 * Measures a program that was linked without limits. Its sections may run from one memory into the
 * next, so where each belongs is told by the script's rules and not by its address.
 */
#include "toolchain/toolchain.h"

#include "base/error.h"
#include "image/sections.h"

/* What a program asks of one memory. */
struct demand {
    uint64_t size;
    struct section widest, most_aligned;
    const struct symbol *largest; /* NULL if it has no symbols */
};

/* The memory that OB_IN has asked for; NULL for any other section. */
static const struct region *named_memory(const ob_machine *machine, const char *section)
{
    for (size_t i = 0; i < machine->region_count; i++)
        if (section[0] == '.' && strcmp(section + 1, machine->regions[i].name) == 0)
            return &machine->regions[i];
    return NULL;
}

static bool holds_variables(const struct section *section)
{
    static const char *const constants[] = {".text", ".rodata", ".got", ".init_array", NULL};
    return section->writable && word_index(constants, section->name) < 0;
}

static void count_section(struct demand *demand, const ob_image *image,
                          const struct section *section, uint64_t end)
{
    demand->size = MAX(demand->size, end);
    if (section->size > demand->widest.size)
        demand->widest = *section;
    if (section->alignment > demand->most_aligned.alignment)
        demand->most_aligned = *section;
    for (const struct symbol *at = image->symbols; at < image->symbols + image->symbol_count; at++)
        if (at->section_end == section->address + section->size &&
            at->size > (demand->largest ? demand->largest->size : 0))
            demand->largest = at;
}

static struct demand measure(const ob_image *image, const ob_machine *machine,
                             const struct region *memory)
{
    const struct toolchain *toolchain = &machine->toolchain;
    struct demand demand = {0};
    for (struct section section = {0}; image_next_section(image, &section);) {
        const struct region *named = named_memory(machine, section.name);
        bool is_data = !named && holds_variables(&section);
        const struct region *home = named ? named : is_data ? toolchain->data : toolchain->code;
        if (home == memory)
            count_section(&demand, image, &section, section.address + section.size - memory->base);
        else if (is_data && section.bytes && toolchain->data_from == memory)
            count_section(&demand, image, &section, round_up(demand.size, 64) + section.size);
    }
    return demand;
}

static void append_room(const struct demand *demand, const struct region *memory, ob_error *error)
{
    error_append(error, " bytes and %s has %s", shouted(memory->name).text,
                 grouped(memory->size).text);
    if (demand->largest)
        error_append(error, " (largest: %s %s)", symbol_source_name(demand->largest->name).text,
                     grouped(demand->largest->size).text);

    /* The script itself aligns to 64. Beyond that, padding may outweigh the symbols. */
    uint64_t alignment = demand->most_aligned.alignment;
    if (alignment > 64 &&
        (alignment >= memory->size / 32 || !demand->largest || alignment > demand->largest->size))
        error_append(error, ". That includes padding, since something in %s is aligned to %s bytes",
                     demand->most_aligned.name, grouped(alignment).text);
}

static bool describe_sections(const struct demand *demand, const struct region *memory,
                              ob_error *error)
{
    const struct section *widest = &demand->widest;
    if (demand->size <= memory->size)
        return false;
    if (widest->size > memory->size)
        error_set(error, OB_ERROR_FIT, "%s needs %s", widest->name, grouped(widest->size).text);
    else
        error_set(error, OB_ERROR_FIT, "%s, with what lies beside it, needs %s", widest->name,
                  grouped(demand->size).text);
    append_room(demand, memory, error);
    return true;
}

static bool describe_heap_and_stack(const struct demand *demand, const struct build *build,
                                    ob_error *error)
{
    const struct region *memory = build->machine->toolchain.data;
    uint64_t variables = round_up(demand->size, 16), heap = build->options.heap_size;
    uint64_t stack = build->options.stack_size ? build->options.stack_size : MIN_STACK;
    uint64_t total = add_saturating(add_saturating(variables, heap), stack);
    if (total <= script_stack_end(build->machine) - memory->base)
        return false;
    error_set(error, OB_ERROR_FIT, "the variables (%s)", grouped(variables).text);
    if (heap)
        error_append(error, ", the heap (%s)", grouped(heap).text);
    error_append(error, " and the stack (%s) need %s", grouped(stack).text, grouped(total).text);
    append_room(demand, memory, error);
    return true;
}

const struct region *overflow_describe(const ob_image *image, const struct build *build,
                                       ob_error *error)
{
    const ob_machine *machine = build->machine;
    for (const struct region *at = machine->regions; at < machine->regions + machine->region_count;
         at++) {
        struct demand demand = measure(image, machine, at);
        if (describe_sections(&demand, at, error) ||
            (at == machine->toolchain.data && describe_heap_and_stack(&demand, build, error)))
            return at;
    }
    return NULL;
}
