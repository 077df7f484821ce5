/* Which machine an image is for. */
#include "inspect/inspection.h"

#include "base/error.h"
#include "base/file.h"
#include "toolchain/fit.h"

ob_status ob_machine_for_image(ob_machine **machine, const ob_image *image,
                               const char *const *settings, ob_error *error)
{
    *machine = NULL;
    TRY(image_check_architecture(image, error));
    if (image->machine_text)
        return machine_parse(machine, image->machine_text,
                             path_format("the machine recorded in %s", image->name).text, settings,
                             error);

    static const char *const usual[] = {
        [FAMILY_RISCV] = "virt32", [FAMILY_ARM] = "stm32f4", [FAMILY_MIPS] = "malta"};
    TRY(ob_machine_open(machine, image->xlen == 32 ? usual[image_family(image)->kind] : "virt64",
                        settings, error));
    ob_status status = image_check_fit(image, *machine, error);
    if (status != OB_OK) {
        ob_machine_free(*machine);
        *machine = NULL;
    }
    return status;
}

/* ---- The nearest, for an image that fits none ---- */

struct search {
    const ob_image *image;
    struct footprint footprint;
    struct strings owned;
    const char *best;
    size_t best_score;
};

/* A part scores for starting in a memory that allows its use, and again for ending there. */
static void score_machine(void *context, const ob_machine *machine)
{
    struct search *search = context;
    size_t score = 0;
    for (size_t i = 0; i < search->footprint.count; i++) {
        const ob_part *part = &search->footprint.parts[i];
        const struct region *memory = machine_memory_at(machine, part->address);
        unsigned access = part->kind == OB_PART_CODE ? ACCESS_EXECUTE
                          : part->kind == OB_PART_DATA || part->kind == OB_PART_STORED
                              ? ACCESS_READ
                              : ACCESS_WRITE;
        if (memory && memory->access & access)
            score += 1 + (machine_memory_run(machine, part->address, part->size) == part->size);
    }
    if (image_check_core(search->image, machine, NULL) == OB_OK && score > search->best_score) {
        search->best = owned_copy(&search->owned, machine->name);
        search->best_score = score;
    }
}

ob_status ob_machine_nearest(ob_machine **machine, const ob_image *image,
                             const char *const *settings, ob_error *error)
{
    *machine = NULL;
    if (!image_family(image))
        return OB_OK;
    if (image->machine_text)
        return ob_machine_for_image(machine, image, settings, error);
    if (ob_machine_for_image(machine, image, settings, NULL) == OB_OK)
        return OB_OK;

    struct search search = {image};
    search.footprint = footprint_of(image, &search.owned);
    ob_status status = ob_machine_each(score_machine, &search, error);
    if (status == OB_OK && search.owned.failed)
        status = OUT_OF_MEMORY(error);
    if (status == OB_OK && search.best)
        status = ob_machine_open(machine, search.best, settings, error);
    strings_free(&search.owned);
    return status;
}
