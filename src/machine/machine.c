#include "machine/machine.h"

#include "base/error.h"
#include "machine/entries.h"
#include <stdlib.h>

/* Opens the machine in `text` or, if that is NULL, the one called `name`. */
static ob_status open_machine(ob_machine **result, const char *text, const char *name,
                              const char *const *settings, ob_error *error)
{
    ob_machine *machine = calloc(1, sizeof *machine);
    struct entries *entries = calloc(1, sizeof *entries);
    ob_status status = !machine || !entries ? OUT_OF_MEMORY(error)
                       : text               ? entries_parse(entries, text, name, error)
                                            : entries_read(entries, name, error);
    for (; status == OB_OK && settings && *settings; settings++)
        status = entries_set(entries, *settings, error);
    if (status == OB_OK)
        status = entries_interpret(machine, entries, error);
    if (status == OB_OK) {
        strings_extend(&machine->files, &entries->files);
        status = machine->files.failed ? OUT_OF_MEMORY(error) : OB_OK;
    }
    entries_free(entries);
    if (status != OB_OK) {
        ob_machine_free(machine);
        machine = NULL;
    }
    *result = machine;
    return status;
}

ob_status machine_parse(ob_machine **machine, const char *text, const char *origin,
                        const char *const *settings, ob_error *error)
{
    return open_machine(machine, text, origin, settings, error);
}

ob_status ob_machine_open(ob_machine **machine, const char *name, const char *const *settings,
                          ob_error *error)
{
    return open_machine(machine, NULL, name, settings, error);
}

ob_status ob_machine_vary(ob_machine **variant, const ob_machine *machine,
                          const char *const *settings, ob_error *error)
{
    TRY(open_machine(variant, machine->text, machine->name, settings, error));
    strings_extend(&(*variant)->files, &machine->files);
    if (!(*variant)->files.failed)
        return OB_OK;
    ob_machine_free(*variant);
    *variant = NULL;
    return OUT_OF_MEMORY(error);
}

void ob_machine_free(ob_machine *machine)
{
    if (!machine)
        return;
    strings_free(&machine->files);
    free(machine->text);
    free(machine);
}

ob_status ob_machine_each(void (*visit)(void *context, const ob_machine *machine), void *context,
                          ob_error *error)
{
    struct strings names = {0};
    builtin_machine_names(&names);
    ob_status status = names.failed ? OUT_OF_MEMORY(error) : OB_OK;
    for (size_t i = 0; i < names.count && status == OB_OK; i++) {
        ob_machine *machine;
        status = ob_machine_open(&machine, names.items[i], NULL, error);
        if (status == OB_OK)
            visit(context, machine);
        ob_machine_free(machine);
    }
    strings_free(&names);
    return status;
}

const char *ob_machine_name(const ob_machine *machine)
{
    return machine->name;
}

const char *ob_machine_description(const ob_machine *machine)
{
    return machine->description;
}

const char *ob_machine_isa(const ob_machine *machine)
{
    return machine->isa_text.text;
}

unsigned ob_machine_harts(const ob_machine *machine)
{
    return (unsigned)machine->harts;
}

unsigned ob_machine_vlen(const ob_machine *machine)
{
    return machine->isa.vlen;
}

const char *ob_machine_text(const ob_machine *machine)
{
    return machine->text;
}

const char *ob_machine_file(const ob_machine *machine, size_t index)
{
    return index < machine->files.count ? machine->files.items[index] : NULL;
}

bool ob_machine_region(ob_region *region, const ob_machine *machine, size_t index)
{
    if (index >= machine->region_count)
        return false;
    const struct region *own = &machine->regions[index];
    *region = (ob_region){own->name, region_type_names[own->type], own->base, own->size};
    return true;
}

const struct region *machine_memory_at(const ob_machine *machine, uint64_t address)
{
    for (size_t i = 0; i < machine->region_count; i++) {
        const struct region *region = &machine->regions[i];
        if (region->type == REGION_MEMORY && range_holds(region->base, region->size, address, 1))
            return region;
    }
    return NULL;
}

const struct region *machine_device(const ob_machine *machine, enum region_type type)
{
    for (size_t i = 0; i < machine->region_count; i++)
        if (machine->regions[i].type == type)
            return &machine->regions[i];
    return NULL;
}

const struct region *machine_dma(const ob_machine *machine)
{
    const struct region *refsi = machine_device(machine, REGION_REFSI_DMA);
    return refsi ? refsi : machine_device(machine, REGION_CORAL_DMA);
}

ob_range machine_volume(const ob_machine *machine)
{
    for (const struct region *at = machine->regions; at < machine->regions + machine->region_count;
         at++) {
        bool is_shared = at == machine->toolchain.code || at == machine->toolchain.data_from;
        uint64_t skipped = is_shared ? at->size / 2 : 0;
        if (at->type == REGION_MEMORY && strcmp(at->name, "flash") == 0)
            return (ob_range){at->base + skipped, at->size - skipped};
    }
    return (ob_range){0};
}

uint64_t machine_memory_run(const ob_machine *machine, uint64_t address, uint64_t size)
{
    uint64_t run = 0;
    while (run < size && address + run >= address) {
        const struct region *memory = machine_memory_at(machine, address + run);
        if (!memory)
            break;
        run = memory->base + memory->size - address;
    }
    return MIN(run, size);
}
