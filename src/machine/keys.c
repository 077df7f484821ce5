/* What the keys of a machine file mean, and the rules that they must keep between them. */
#include "machine/entries.h"

#include "base/error.h"
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define GIB ((uint64_t)1 << 30)

const char *const region_type_names[] = {
    "memory",        "uart16550", "opentitan-uart", "finisher",       "clint", "plic",
    "coral-control", "coral-dma", "refsi-dma",      "refsi-counters", NULL};
static const uint64_t device_sizes[] = {
    [REGION_UART16550] = 0x100,      [REGION_CLINT] = 0x10000,         [REGION_FINISHER] = 0x1000,
    [REGION_CORAL_CONTROL] = 0x1000, [REGION_OPENTITAN_UART] = 0x1000, [REGION_PLIC] = 0x4000000,
    [REGION_CORAL_DMA] = 0x1000,     [REGION_REFSI_COUNTERS] = 0x200};
static const char *const timing_models[] = {"none", "in-order", NULL};
static const char *const libc_names[] = {"full", "small", NULL};
static const char *const runtime_names[] = {"semihosting", "htif", "coral", NULL};

/* Every other section is a memory or a device. */
static const char *const fixed_sections[] = {"machine",  "core", "timing", "toolchain",
                                             "commands", "qemu", NULL};

/* A memory's name is also that of a linker section, so it cannot be one that compilers use. */
static const char *const taken_names[] = {"text",  "data", "rodata", "bss",   "sdata",   "sbss",
                                          "tdata", "tbss", "heap",   "stack", "srodata", NULL};

/*
 * Reads one section. Asking for a key also declares it, so that whatever was never asked for is an
 * unknown key, and the keys that were are the valid choices. The first mistake sticks.
 */
struct section {
    const struct entries *entries;
    const char *name;
    const char *keys[64];
    size_t key_count;
    ob_status status;
    ob_error *error;
};

#define REFUSE(section, entry, ...)                                \
    do {                                                           \
        error_set((section)->error, OB_ERROR_FORMAT, __VA_ARGS__); \
        (section)->status = entry_blame(entry, (section)->error);  \
    } while (0)

static const struct entry *get(struct section *section, const char *key)
{
    section->keys[section->key_count++] = key;
    return section->status == OB_OK ? entries_find(section->entries, section->name, key) : NULL;
}

static void get_text(struct section *section, const char *key, char value[MAX_VALUE])
{
    const struct entry *entry = get(section, key);
    if (entry)
        memcpy(value, entry->value, MAX_VALUE);
}

static const struct entry *get_number(struct section *section, const char *key, uint64_t *value,
                                      uint64_t least, uint64_t most)
{
    const struct entry *entry = get(section, key);
    if (entry && !ob_number_parse(value, entry->value))
        REFUSE(section, entry, "%s = '%s' is not a number; write it as 4096, 0x1000 or 4K", key,
               entry->value);
    else if (entry && entry->value[0] == '0' && isdigit((unsigned char)entry->value[1]) &&
             *value >= 8)
        REFUSE(section, entry,
               "%s = %s could be in any base; start hex with 0x, and decimal with no 0", key,
               entry->value);
    else if (entry && (*value < least || *value > most))
        REFUSE(section, entry, "%s = %s is out of range; it takes %s to %s", key, entry->value,
               grouped(least).text, grouped(most).text);
    return entry;
}

/* Here a K is 1,000, where in a size it is 1,024. */
static void get_hertz(struct section *section, const char *key, uint64_t *value, uint64_t least,
                      uint64_t most)
{
    static const char *const units[] = {"", "Hz", "K", "kHz", "M", "MHz", "G", "GHz", NULL};
    static const double factors[] = {1, 1e3, 1e6, 1e9};
    const struct entry *entry = get(section, key);
    if (!entry)
        return;
    char *end;
    double number = real_parse(entry->value, &end);
    int unit = word_index(units, end + strspn(end, " "));
    double hertz = unit < 0 ? NAN : round(number * factors[unit / 2]);
    if (hertz >= (double)least && hertz <= (double)most)
        *value = (uint64_t)hertz;
    else
        REFUSE(section, entry,
               "%s cannot be '%s'; it takes %s to %s hertz, written as 48000000 or 48 MHz", key,
               entry->value, grouped(least).text, grouped(most).text);
}

static unsigned choose(struct section *section, const struct entry *entry, const char *word,
                       const char *const *choices)
{
    int index = word_index(choices, word);
    if (index >= 0)
        return (unsigned)index;
    REFUSE(section, entry, "%s cannot be '%s'; the choices are ", entry->key, word);
    error_append_words(section->error, choices);
    return 0;
}

/* The first choice is the default. */
static unsigned get_choice(struct section *section, const char *key, const char *const *choices)
{
    const struct entry *entry = get(section, key);
    return entry ? choose(section, entry, entry->value, choices) : 0;
}

/* Any number of the choices, as a bit for each. */
static unsigned get_choices(struct section *section, const char *key, const char *const *choices)
{
    const struct entry *entry = get(section, key);
    if (!entry)
        return 0;
    struct entry copy = *entry;
    unsigned set = 0;
    char *rest;
    for (char *word = strtok_r(copy.value, " \t,", &rest); word;
         word = strtok_r(NULL, " \t,", &rest))
        set |= 1U << choose(section, entry, word, choices);
    return set;
}

/* Refuses the keys that nobody asked for. */
static ob_status finish(struct section *section)
{
    for (size_t i = 0; i < section->entries->count && section->status == OB_OK; i++) {
        const struct entry *entry = &section->entries->items[i];
        if (strcmp(entry->section, section->name) == 0 &&
            word_index(section->keys, entry->key) < 0) {
            REFUSE(section, entry, "[%s] has no key '%s'; the choices are ", section->name,
                   entry->key);
            error_append_words(section->error, section->keys);
        }
    }
    return section->status;
}

static ob_status missing(struct section *section, const char *key, const char *example)
{
    const struct entry *first = entries_find(section->entries, section->name, NULL);
    REFUSE(section, first ? first : entries_find(section->entries, "machine", "name"),
           "[%s] needs a line such as %s = %s", section->name, key, example);
    return section->status;
}

static ob_status read_identity(ob_machine *machine, struct section section)
{
    uint64_t format;
    get_number(&section, "format", &format, 1, MACHINE_FORMAT);
    get_text(&section, "name", machine->name);
    get_text(&section, "description", machine->description);
    const struct entry *parent = get(&section, "extends"); /* a file's own is gone by now */
    if (parent)
        REFUSE(&section, parent, "only a file can extend a machine");
    return finish(&section);
}

static void get_frequency(struct section *section, ob_machine *machine)
{
    machine->frequency = 100000000;
    get_hertz(section, "frequency", &machine->frequency, 1000, 100000000000);
}

/* The simulator cannot run it, so there is little to say of it. */
static ob_status read_other_core(ob_machine *machine, struct section *section)
{
    static const char *const orders[] = {"little", "big", NULL};
    machine->family = &core_families[machine->variant->family];
    machine->isa = (struct isa){.xlen = 32};
    machine->harts = 1;
    snprintf(machine->isa_text.text, sizeof machine->isa_text.text, "%s", machine->variant->name);
    if (machine->family->kind == FAMILY_MIPS)
        machine->big_endian = get_choice(section, "endian", orders);
    get_frequency(section, machine);
    return finish(section);
}

static ob_status refuse_isa(const struct entry *string, ob_error *error)
{
    for (const struct variant *at = variants; at->name && strncasecmp(string->value, "rv", 2) != 0;
         at++)
        error_append(error, "%s%s", at == variants ? ", or be one of " : ", ", at->name);
    return entry_blame(string, error);
}

static ob_status read_core(ob_machine *machine, struct section section)
{
    struct isa *isa = &machine->isa;
    const struct entry *string = get(&section, "isa");
    if (string && (machine->variant = variant_named(string->value)))
        return read_other_core(machine, &section);
    if (string && isa_parse(isa, string->value, section.error) != OB_OK)
        return refuse_isa(string, section.error);

    uint64_t least = MAX(isa->vlen, MIN_VLEN), vlen = least;
    const struct entry *length = get_number(&section, "vlen", &vlen, 0, UINT64_MAX);
    if (section.status == OB_OK && length &&
        (!is_power_of_two(vlen) || vlen < least || vlen > MAX_VLEN)) {
        REFUSE(&section, length, "vlen cannot be %s; the choices are ", length->value);
        for (uint64_t choice = least; choice <= MAX_VLEN; choice *= 2)
            error_append(section.error, "%" PRIu64 "%s", choice, choice < MAX_VLEN ? ", " : "");
    }
    isa->vlen = isa_has(isa, EXT_ZVE32X) ? (unsigned)vlen : 0;
    isa->quirks = get_choices(&section, "quirks", quirk_names);
    machine->isa_text = isa_format(isa);
    machine->harts = 1;
    const struct entry *harts = get_number(&section, "harts", &machine->harts, 1, MAX_HARTS);
    if (section.status == OB_OK && machine->harts > 1 &&
        !entries_find(section.entries, "commands", NULL))
        REFUSE(&section, harts,
               "only a command processor can start more harts than one; see -m refsi");
    get_frequency(&section, machine);
    TRY(finish(&section));
    return string ? OB_OK : missing(&section, "isa", "rv32imc");
}

static ob_status read_timing(ob_machine *machine, struct section section)
{
    struct timing_parameters *timing = &machine->timing;
    timing->model = get_choice(&section, "model", timing_models);
#define X(key, least, most, fallback) \
    timing->key = fallback;           \
    get_number(&section, #key, &timing->key, least, most);
    TIMING_PARAMETERS(X)
#undef X
    return finish(&section);
}

static void get_access(struct section *section, unsigned *access)
{
    static const char *const choices[] = {"rwx", "rw", "rx", "r", NULL};
    const char *letters = choices[get_choice(section, "access", choices)];
    *access = ACCESS_READ | (strchr(letters, 'w') ? ACCESS_WRITE : 0) |
              (strchr(letters, 'x') ? ACCESS_EXECUTE : 0);
}

/* They go into a linker script as they are, so they may be nothing but names. */
static void get_section_names(struct section *section, char names[MAX_VALUE])
{
    get_text(section, "sections", names);
    for (char *at = names; *at && section->status == OB_OK; at++)
        if (*at == ',')
            *at = ' ';
        else if (!isalnum((unsigned char)*at) && !strchr("._* \t", *at))
            REFUSE(section, entries_find(section->entries, section->name, "sections"),
                   "'%c' cannot be in a section's name; write them as in .extdata .extbss", *at);
}

static void get_dma(struct section *section, struct region *region)
{
    struct dma_parameters *dma = &region->dma;
    *dma = (struct dma_parameters){1, 16, 100, 4};
    if (region->type == REGION_REFSI_DMA) {
        get_number(section, "channels", &dma->channels, 1, MAX_DMA_CHANNELS);
        region->size = dma->channels * REFSI_DMA_CHANNEL_SIZE;
    }
    get_number(section, "bandwidth", &dma->bandwidth, 1, 4096);
    get_number(section, "transfer_cycles", &dma->transfer_cycles, 0, 1000000);
    get_number(section, "row_cycles", &dma->row_cycles, 0, 10000);
}

/* Of the entries that place a region, the one that was written last, and so is likely at fault. */
static const struct entry *placement(const struct entries *entries, const struct region *region)
{
    const struct entry *base = entries_find(entries, region->name, "base");
    const struct entry *size = entries_find(entries, region->name, "size");
    return size && size->age > base->age ? size : base;
}

static ob_status check_placement(const ob_machine *machine, const struct region *region,
                                 struct section *section)
{
    const struct entry *own = placement(section->entries, region);
    uint64_t top = low_mask(machine->isa.xlen), last = region->base + (region->size - 1);
    if (last > top || last < region->base)
        REFUSE(section, own, "[%s] runs past the end of the %u-bit address space", region->name,
               machine->isa.xlen);
    /* An aligned access, or a line of Coral's bus, then never straddles two regions. */
    else if ((region->base | region->size) % 16)
        REFUSE(section, own, "the base and size of [%s] must be multiples of 16", region->name);

    for (const struct region *other = machine->regions; other < region; other++) {
        const struct entry *theirs = placement(section->entries, other);
        if (section->status != OB_OK)
            break;
        if (ranges_overlap(region->base, region->size, other->base, other->size))
            REFUSE(section, theirs->age > own->age ? theirs : own,
                   "[%s] (0x%" PRIx64 " to 0x%" PRIx64 ") overlaps [%s] (0x%" PRIx64
                   " to 0x%" PRIx64 "); move or shrink one of them",
                   region->name, region->base, last, other->name, other->base,
                   other->base + other->size - 1);
        else if ((region->type == other->type && region->type >= REGION_CLINT) ||
                 (region->dma.channels && other->dma.channels))
            REFUSE(section, own, "a machine has one %s, and [%s] is that already",
                   region->dma.channels ? "DMA engine" : region_type_names[region->type],
                   other->name);
    }
    return section->status;
}

static bool resembles_a_region(const struct section *section)
{
    struct nearest nearest = {section->name};
    for (size_t i = 0; i < section->entries->count; i++)
        if (strcmp(section->entries->items[i].key, "base") == 0)
            nearest_offer(&nearest, section->entries->items[i].section);
    return nearest.best;
}

static ob_status refuse_section(struct section *section, const struct entry *first)
{
    REFUSE(section, first, "unknown section [%s]; the choices are ", section->name);
    error_append_words(section->error, fixed_sections);
    for (size_t i = 0; i < section->entries->count; i++)
        if (strcmp(section->entries->items[i].key, "base") == 0)
            error_append(section->error, ", %s", section->entries->items[i].section);
    error_append(section->error, ", or a new memory or device, which needs a base");
    return section->status;
}

static ob_status read_region(ob_machine *machine, struct section section)
{
    const struct entry *first = entries_find(section.entries, section.name, NULL);
    if (machine->region_count == MAX_REGIONS)
        REFUSE(&section, first, "a machine has at most %d memories and devices", MAX_REGIONS);
    else if (word_index(taken_names, section.name) >= 0)
        REFUSE(&section, first, "[%s] would clash with the linker's .%s; choose another name",
               section.name, section.name);
    TRY(section.status);

    struct region *region = &machine->regions[machine->region_count++];
    memcpy(region->name, first->section, MAX_NAME);
    region->type = get_choice(&section, "type", region_type_names);
    region->size = device_sizes[region->type];
    const struct entry *base = get_number(&section, "base", &region->base, 0, UINT64_MAX);
    if (region->type == REGION_MEMORY) {
        get_number(&section, "size", &region->size, 16, 64 * GIB);
        get_access(&section, &region->access);
        get_number(&section, "latency", &region->latency, 0, 1000);
        get_section_names(&section, region->sections);
    } else if (region->type == REGION_CLINT) {
        region->divider = 1;
        get_number(&section, "divider", &region->divider, 1, 1000000);
    } else if (region->type == REGION_CORAL_DMA || region->type == REGION_REFSI_DMA) {
        get_dma(&section, region);
    }
    if (section.status == OB_OK && !base && !entries_find(section.entries, section.name, "type") &&
        (!region->size || !first->line || resembles_a_region(&section)))
        return refuse_section(&section, first);
    TRY(finish(&section));
    if (!base || !region->size)
        return base ? missing(&section, "size", "64K") : missing(&section, "base", "0x20000000");
    return check_placement(machine, region, &section);
}

/* The named memory, or else the first, among those that allow `access`. */
static const struct region *get_memory(struct section *section, const char *key,
                                       const ob_machine *machine, unsigned access)
{
    const char *names[MAX_REGIONS + 1] = {0};
    const struct region *memories[MAX_REGIONS] = {0};
    size_t count = 0;
    for (size_t i = 0; i < machine->region_count; i++)
        if (machine->regions[i].access & access) {
            memories[count] = &machine->regions[i];
            names[count++] = machine->regions[i].name;
        }
    return memories[get_choice(section, key, names)];
}

/* Debian has libgcc for MIPS only with hard float. */
static bool get_soft_float(struct section *section, const struct variant *variant)
{
    const char *const choices[] = {variant->fpu ? "hard" : "soft",
                                   variant->fpu && variant->multilib ? "soft" : NULL, NULL};
    return *choices[get_choice(section, "float", choices)] == 's';
}

static ob_status read_toolchain(ob_machine *machine, struct section section)
{
    struct toolchain *toolchain = &machine->toolchain;
    toolchain->code = get_memory(&section, "code", machine, ACCESS_EXECUTE);
    toolchain->data = get_memory(&section, "data", machine, ACCESS_WRITE);
    toolchain->data_from = get_memory(&section, "data_from", machine, ACCESS_READ);
    if (!entries_find(section.entries, section.name, "data_from") ||
        toolchain->data_from == toolchain->data)
        toolchain->data_from = NULL;
    toolchain->stack = (uint64_t)1 << 20;
    get_number(&section, "stack", &toolchain->stack, 16, GIB);
    toolchain->scratch = get_memory(&section, "scratch", machine, ACCESS_WRITE);
    if (!entries_find(section.entries, section.name, "scratch"))
        toolchain->scratch = toolchain->data;
    toolchain->scratch_size = toolchain->scratch == toolchain->data ? (uint64_t)1 << 20 : GIB;
    get_number(&section, "scratch_size", &toolchain->scratch_size, 1, GIB);
    if (machine->family->kind != FAMILY_MIPS)
        toolchain->libc = get_choice(&section, "libc", libc_names);
    if (machine->family->kind == FAMILY_RISCV)
        toolchain->runtime = get_choice(&section, "runtime", runtime_names);
    if (machine->family->kind == FAMILY_ARM)
        get_hertz(&section, "tim5", &toolchain->tim5, 1, UINT32_MAX);
    if (machine->variant)
        toolchain->soft_float = get_soft_float(&section, machine->variant);
    TRY(finish(&section));
    if (!toolchain->code)
        REFUSE(&section, entries_find(section.entries, "machine", "name"),
               "there is no memory to run code from; add a section with a base and a size");
    return section.status;
}

static ob_status read_commands(ob_machine *machine, struct section section)
{
    static const char *const processors[] = {"refsi", NULL};
    if (!entries_find(section.entries, section.name, NULL))
        return OB_OK;
    get_choice(&section, "type", processors);
    machine->hart_memory = get_memory(&section, "hart_memory", machine, ACCESS_WRITE);
    TRY(finish(&section));
    return machine->hart_memory ? OB_OK : missing(&section, "hart_memory", "tcdm");
}

/* The board goes on QEMU's command line, where a comma would begin an option. */
static ob_status read_qemu(ob_machine *machine, struct section section)
{
    struct qemu_board *qemu = &machine->qemu;
    const struct entry *first = entries_find(section.entries, section.name, NULL);
    if (!first)
        return OB_OK;
    if (!machine->variant)
        REFUSE(&section, first, "only Arm and MIPS have [qemu]; reach others with --target gdb:");
    get_text(&section, "board", qemu->board);
    if (qemu->board[strspn(qemu->board, "abcdefghijklmnopqrstuvwxyz0123456789-_.")])
        REFUSE(&section, entries_find(section.entries, section.name, "board"),
               "'%s' is not the name of a board; QEMU's -machine help lists them", qemu->board);
    get_number(&section, "memory", &qemu->memory, 1 << 20, 2 * GIB);
    qemu->shift = 3;
    get_number(&section, "shift", &qemu->shift, 0, 10);
    TRY(finish(&section));
    return *qemu->board ? OB_OK : missing(&section, "board", "netduinoplus2");
}

ob_status entries_interpret(ob_machine *machine, const struct entries *entries, ob_error *error)
{
#define SECTION(title) ((struct section){.entries = entries, .name = (title), .error = error})
    TRY(read_identity(machine, SECTION("machine")));
    /* A misspelt [core] is better reported as an unknown section than as a missing one. */
    bool has_core = entries_find(entries, "core", NULL) != NULL;
    machine->family = &core_families[FAMILY_RISCV];
    machine->isa.xlen = 64;
    if (has_core)
        TRY(read_core(machine, SECTION("core")));
    for (const struct entry *at = entries->items; at < entries->items + entries->count; at++)
        if (entries_find(entries, at->section, NULL) == at &&
            word_index(fixed_sections, at->section) < 0)
            TRY(read_region(machine, SECTION(at->section)));
    if (!has_core)
        return missing(&SECTION("core"), "isa", "rv32imc");
    TRY(read_timing(machine, SECTION("timing")));
    TRY(read_toolchain(machine, SECTION("toolchain")));
    TRY(read_commands(machine, SECTION("commands")));
    TRY(read_qemu(machine, SECTION("qemu")));
#undef SECTION
    machine->text = entries_format(entries);
    return machine->text ? OB_OK : OUT_OF_MEMORY(error);
}
