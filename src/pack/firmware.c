/* Finds at pack time what the loader would only find on the device. */
#include "pack/packer.h"

#include "base/error.h"

#define TABLE_NAME "ob_module_exports" /* ORDER: device/module/outboard/module.h */

/* The name at an address in the firmware; NULL if there is none. */
static const char *name_at(const ob_image *firmware, uint64_t address)
{
    size_t size;
    const uint8_t *bytes = address ? image_bytes_at(firmware, address, &size) : NULL;
    return bytes && memchr(bytes, 0, size) ? (const char *)bytes : NULL;
}

/* The names in its table or, if it has no table of that name, those of its global symbols. */
static void list_offers(struct strings *offers, const ob_image *firmware)
{
    const struct symbol *table = image_find(firmware, TABLE_NAME);
    size_t size = 0;
    const uint8_t *entries = table ? image_bytes_at(firmware, table->address, &size) : NULL;
    for (size_t at = 0; entries && at + 8 <= size; at += 8) {
        const char *name = name_at(firmware, load_ordered(entries + at, 4, firmware->big_endian));
        if (!name)
            break;
        strings_add(offers, "%s", name);
    }
    for (size_t i = 0; !entries && i < firmware->symbol_count; i++)
        if (firmware->symbols[i].global)
            strings_add(offers, "%s", firmware->symbols[i].name);
}

static bool is_offered(const struct strings *offers, struct nearest *nearest)
{
    for (size_t i = 0; i < offers->count; i++) {
        if (strcmp(offers->items[i], nearest->word) == 0)
            return true;
        nearest_offer(nearest, offers->items[i]);
    }
    return false;
}

static ob_status check_imports(const struct plan *plan, const struct strings *offers,
                               ob_error *error)
{
    enum { MAX_NAMED = 12 };
    const ob_image *firmware = plan->options->firmware;
    size_t missing = 0;
    for (const struct import *at = plan->imports; at < plan->imports + plan->import_count; at++) {
        struct nearest nearest = {at->name};
        if (at->optional || is_offered(offers, &nearest) || ++missing > MAX_NAMED)
            continue;
        if (missing == 1)
            error_set(error, OB_ERROR_NOT_FOUND, "%s does not export", firmware->name);
        error_append(error, "%s '%s'", missing > 1 ? "," : "", at->name);
        if (nearest.best)
            error_append(error, " (did you mean '%s'?)", nearest.best);
    }
    if (missing > MAX_NAMED)
        error_append(error, " and %zu more", missing - MAX_NAMED);
    if (missing)
        error_append(error, "; add %s to " TABLE_NAME ", or define %s in the module",
                     missing > 1 ? "them" : "it", missing > 1 ? "them" : "it");
    return missing ? OB_ERROR_NOT_FOUND : OB_OK;
}

ob_status firmware_check(const struct plan *plan, const struct object *linked, ob_error *error)
{
    const ob_image *firmware = plan->options->firmware;
    if (!firmware)
        return OB_OK;
    if (firmware->architecture != linked->header->e_machine || firmware->xlen != 32 ||
        firmware->big_endian != linked->big_endian)
        return FAIL(error, OB_ERROR_ARGUMENT,
                    "%s is for another CPU (%s, %u-bit, %s-endian); choose its machine with -m",
                    firmware->name, image_architecture_name(firmware), firmware->xlen,
                    firmware->big_endian ? "big" : "little");
    if ((elf32_getehdr(firmware->elf)->e_flags ^ linked->header->e_flags) &
        plan->cpu->float_abi_flags)
        return FAIL(
            error, OB_ERROR_ARGUMENT,
            "%s has another float ABI; give the -mabi or -mfloat-abi that it was built with",
            firmware->name);
    if (!firmware->symbol_count)
        return FAIL(error, OB_ERROR_NOT_FOUND,
                    "%s has no symbols to check against; use a build that was not stripped",
                    firmware->name);
    if (plan->cpu->check_firmware)
        TRY(plan->cpu->check_firmware(firmware, error));

    struct strings offers = {0};
    list_offers(&offers, firmware);
    ob_status status = offers.failed ? OUT_OF_MEMORY(error) : check_imports(plan, &offers, error);
    strings_free(&offers);
    return status;
}
