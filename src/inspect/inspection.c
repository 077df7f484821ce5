/* Sets what an image needs against what machines have. */
#include "inspect/inspection.h"

#include "base/error.h"
#include "inspect/listing.h"
#include "toolchain/fit.h"
#include <elf.h>
#include <inttypes.h>
#include <stdlib.h>

struct inspection {
    ob_inspection shown; /* ORDER: first, since the caller has only this. */
    const ob_image *image;
    struct footprint footprint;
    struct needs needs;

    struct placement placement;
    ob_fit fit, *built_in;
    ob_extension_use extensions[MAX_NEEDS];
    struct strings owned;
};

static bool is_riscv(const ob_image *image)
{
    return image->architecture == EM_RISCV && !image->big_endian;
}

static void separate(ob_error *text, const char *separator)
{
    if (text->message[0])
        error_append(text, "%s", separator);
}

/* ---- By memory ---- */

/* A linker marks tables of pointers as writable wherever they go, so only zeros tell. */
static void say_forbidden(ob_error *reason, const ob_memory_use *use, const struct region *memory)
{
    for (const ob_part *part = use->parts; part < use->parts + use->part_count; part++) {
        bool is_code = part->kind == OB_PART_CODE,
             is_written = part->kind == OB_PART_ZEROS || part->kind == OB_PART_STACK;
        if ((is_code && !(memory->access & ACCESS_EXECUTE)) ||
            (is_written && !(memory->access & ACCESS_WRITE))) {
            separate(reason, "; ");
            error_append(reason, "%s is in %s, which cannot be %s", part->name, use->name,
                         is_code ? "executed" : "written");
            return;
        }
    }
}

static bool can_grow(const ob_machine *machine, const struct region *memory, uint64_t size)
{
    for (const struct region *at = machine->regions; at < machine->regions + machine->region_count;
         at++)
        if (at != memory && ranges_overlap(memory->base, size, at->base, at->size))
            return false;
    return size <= UINT32_MAX;
}

/* Returns whether the memories that it names in `settings` would be enough. */
static bool say_too_small(ob_error *reason, ob_error *settings, const struct placement *placement,
                          const ob_machine *machine)
{
    bool enough = true;
    for (size_t i = 0; placement->memories[i]; i++) {
        const ob_memory_use *use = &placement->uses[i];
        uint64_t needed = use->size + use->excess, kib = divide_up(needed, 1024);
        if (!use->excess)
            continue;
        separate(reason, "; ");
        error_append(reason, "it needs %s bytes of %s, which has %s", grouped(needed).text,
                     use->name, grouped(use->size).text);
        error_append(settings, " --set %s.size=%" PRIu64 "K", placement->memories[i]->name, kib);
        enough &= can_grow(machine, placement->memories[i], 1024 * kib);
    }
    return enough;
}

static void say_misplaced(ob_error *reason, const struct placement *placement)
{
    const ob_memory_use *outside = &placement->uses[placement->count - 1];
    for (size_t i = 0; placement->memories[i]; i++)
        say_forbidden(reason, &placement->uses[i], placement->memories[i]);
    if (!outside->part_count)
        return;
    separate(reason, "; ");
    error_append(reason, "%s is at 0x%" PRIx64 ", outside memory", outside->parts->name,
                 outside->parts->address);
}

static void judge_memory(ob_fit *fit, struct inspection *inspection, const ob_machine *machine)
{
    struct strings *owned = &inspection->owned;
    struct placement placement;
    ob_error reason = {0}, settings = {0};
    footprint_place(&placement, &inspection->footprint, machine, owned);
    bool can_be_set = say_too_small(&reason, &settings, &placement, machine);
    size_t length = strlen(reason.message);
    say_misplaced(&reason, &placement);
    if (reason.message[length])
        fit->advice = "It was linked for other addresses: build it for this machine.";
    else if (length && can_be_set)
        fit->advice =
            owned_copy(owned, path_format("There is room with%s.", settings.message).text);

    /* The loader has the last word, since it minds the entry point and the segments' padding. */
    if (reason.message[0] || (image_check_core(inspection->image, machine, NULL) == OB_OK &&
                              image_check_fit(inspection->image, machine, &reason) != OB_OK))
        fit->memory = owned_copy(owned, reason.message);
}

/* ---- By extensions ---- */

/* Unknown instructions do not count. Coral's own runtime has some, behind a test of misa. */
static void say_lacking(ob_error *reason, const struct needs *needs, const struct isa *isa)
{
    for (const struct need *at = needs->items; at < needs->items + needs->count; at++)
        if (!(isa->extensions & at->extension) && !(isa->quirks & at->quirk) &&
            !need_is_unknown(at))
            error_append(reason, "%s%s", reason->message[0] ? ", " : "the core lacks ",
                         at->quirk ? "Coral's instructions" : at->use.name);
    if (isa->vlen && needs->claimed_vlen > isa->vlen) {
        separate(reason, "; ");
        error_append(reason, "it was compiled for a VLEN of %u or more, and the core's is %u",
                     needs->claimed_vlen, isa->vlen);
    }
}

static ob_fit judge(struct inspection *inspection, const ob_machine *machine)
{
    const ob_image *image = inspection->image;
    ob_fit fit = {owned_copy(&inspection->owned, machine->name)};
    ob_error reason = {0};
    if (image_check_core(image, machine, &reason) == OB_OK)
        say_lacking(&reason, &inspection->needs, &machine->isa);
    if (reason.message[0])
        fit.extensions = owned_copy(&inspection->owned, reason.message);
    for (size_t i = 0; i < inspection->needs.count; i++)
        if (need_is_unknown(&inspection->needs.items[i]))
            fit.advice = "The unknown instructions will trap if they are reached.";
    judge_memory(&fit, inspection, machine);
    return fit;
}

static void judge_built_in(void *context, const ob_machine *machine)
{
    struct inspection *inspection = context;
    size_t *count = &inspection->shown.built_in_count;
    ob_fit *fits = reallocarray(inspection->built_in, *count + 1, sizeof *fits);
    inspection->owned.failed |= !fits;
    if (!fits)
        return;
    inspection->shown.built_in = inspection->built_in = fits;
    fits[(*count)++] = judge(inspection, machine);
}

/* ---- The whole ---- */

static const char *recorded_name(const ob_image *image, struct strings *owned)
{
    ob_machine *machine;
    if (!image->machine_text)
        return NULL;
    if (machine_parse(&machine, image->machine_text, image->name, NULL, NULL) != OB_OK)
        return "one that this release cannot read";
    const char *name = owned_copy(owned, machine->name);
    ob_machine_free(machine);
    return name;
}

static ob_status inspect_code(struct inspection *inspection, ob_error *error)
{
    ob_inspection *shown = &inspection->shown;
    struct needs *needs = &inspection->needs;
    TRY(needs_of(needs, inspection->image, &inspection->owned, error));
    shown->needed_isa = needs->isa;
    shown->claimed_isa = needs->claimed_isa;
    shown->extensions = inspection->extensions;
    for (size_t i = 0; i < needs->count; i++)
        inspection->extensions[shown->extension_count++] = needs->items[i].use;
    return OB_OK;
}

static void inspect_memory(struct inspection *inspection, const ob_machine *machine)
{
    struct placement *placement = &inspection->placement;
    footprint_place(placement, &inspection->footprint, machine, &inspection->owned);
    for (size_t i = 0; i < placement->count; i++)
        find_largest_symbols(&placement->uses[i], inspection->image, &inspection->owned);
    inspection->shown.memories = placement->uses;
    inspection->shown.memory_count =
        placement->count - !placement->uses[placement->count - 1].part_count;
    if (machine) {
        inspection->fit = judge(inspection, machine);
        inspection->shown.fit = &inspection->fit;
    }
}

static ob_status inspect(struct inspection *inspection, const ob_image *image,
                         const ob_machine *machine, ob_error *error)
{
    struct strings *owned = &inspection->owned;
    inspection->image = image;
    inspection->footprint = footprint_of(image, owned);
    inspection->shown = (ob_inspection){
        .architecture = image_architecture_name(image),
        .word_bits = image->xlen,
        .entry = image->entry,
        .entry_name = owned_copy(owned, address_name(image, image->entry).text),
        .recorded_machine = recorded_name(image, owned),
        .stripped = !image->symbol_count,
    };
    if (is_riscv(image))
        TRY(inspect_code(inspection, error));
    if (image_family(image))
        TRY(ob_machine_each(judge_built_in, inspection, error));
    inspect_memory(inspection, machine);
    return owned->failed ? OUT_OF_MEMORY(error) : OB_OK;
}

ob_status ob_inspection_open(ob_inspection **result, const ob_image *image,
                             const ob_machine *machine, ob_error *error)
{
    struct inspection *inspection = calloc(1, sizeof *inspection);
    *result = NULL;
    if (!inspection)
        return OUT_OF_MEMORY(error);
    ob_status status = inspect(inspection, image, machine, error);
    if (status == OB_OK)
        *result = &inspection->shown;
    else
        ob_inspection_free(&inspection->shown);
    return status;
}

void ob_inspection_free(ob_inspection *shown)
{
    struct inspection *inspection = (struct inspection *)shown;
    if (!inspection)
        return;
    strings_free(&inspection->owned);
    free(inspection->built_in);
    free(inspection);
}
