#include "cli/elf_text.h"

#include "cli/messages.h"
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { BAR_WIDTH = 40, SYMBOLS_WHEN_IT_FITS = 5 };

/* ---- Memory ---- */

static size_t cell_of(const ob_memory_use *use, uint64_t address)
{
    uint64_t offset = address - use->base;
    return offset < use->size ? (size_t)((unsigned __int128)offset * BAR_WIDTH / use->size)
                              : BAR_WIDTH;
}

/* The bar is a map. Where parts share a cell, a section shows before the stack and the heap. */
static void draw_bar(char bar[BAR_WIDTH + 1], const ob_memory_use *use)
{
    static const char marks[] = ".-=#";
    memset(bar, marks[0], BAR_WIDTH);
    bar[BAR_WIDTH] = '\0';
    for (const ob_part *part = use->parts; part < use->parts + use->part_count; part++) {
        const char *mark = &marks[part->kind == OB_PART_HEAP    ? 1
                                  : part->kind == OB_PART_STACK ? 2
                                                                : 3];
        size_t last = cell_of(use, part->address + part->size - 1);
        for (size_t cell = cell_of(use, part->address); cell <= last && cell < BAR_WIDTH; cell++)
            if (strchr(marks, bar[cell]) < mark)
                bar[cell] = *mark;
    }
}

static void print_bar(const ob_memory_use *use)
{
    char bar[BAR_WIDTH + 1];
    draw_bar(bar, use);
    show("%-8s [%s]%s %s of %s bytes, %.1f%%", use->name, bar, use->excess ? ">" : "",
         grouped(use->used).text, grouped(use->size).text,
         100 * (double)use->used / (double)use->size);
}

static void print_part(const ob_memory_use *use, const ob_part *part)
{
    char stored[48] = "", past[64] = "";
    uint64_t offset = part->address - use->base;
    if (part->kind == OB_PART_STORED)
        snprintf(stored, sizeof stored, ", to be copied to 0x%08" PRIx64, part->runs_at);
    if (use->name && offset >= use->size)
        snprintf(past, sizeof past, ", all past the end");
    else if (use->name && part->size > use->size - offset)
        snprintf(past, sizeof past, ", %s past the end",
                 grouped(part->size - (use->size - offset)).text);
    show("  0x%08" PRIx64 " %13s  %s%s%s", part->address, grouped(part->size).text, part->name,
         stored, past);
}

static void print_memory(const ob_memory_use *use, bool has_machine)
{
    putchar('\n');
    if (use->name)
        print_bar(use);
    else
        show("%s: %s bytes", has_machine ? "Outside memory" : "Memory", grouped(use->used).text);
    for (size_t i = 0; i < use->part_count; i++)
        print_part(use, &use->parts[i]);

    size_t most = use->name && !use->excess ? SYMBOLS_WHEN_IT_FITS : OB_MAX_LARGEST;
    for (size_t i = 0; i < use->largest_count && i < most; i++)
        show("  %-10s %13s  %s", i ? "" : "largest:", grouped(use->largest[i].size).text,
             use->largest[i].name);
}

/* ---- Extensions and machines ---- */

static void print_extensions(const ob_inspection *inspection)
{
    puts("\nExtensions");
    show("  needed   %s%s", inspection->needed_isa,
         inspection->stripped ? " (an estimate, with no symbols to tell code from data)" : "");
    show("  claimed  %s",
         inspection->claimed_isa ? inspection->claimed_isa : "nothing, in .riscv.attributes");
    for (size_t i = 0; i < inspection->extension_count; i++) {
        const ob_extension_use *use = &inspection->extensions[i];
        show("  %-8s %9s %-13s first at 0x%08" PRIx64 "%s%s", use->name, grouped(use->count).text,
             use->count == 1 ? "instruction," : "instructions,", use->address,
             *use->place ? " " : "", use->place);
    }
}

static bool fits(const ob_fit *fit)
{
    return !fit->memory && !fit->extensions;
}

static void print_built_in(const ob_inspection *inspection)
{
    puts("\nBuilt-in machines");
    for (size_t i = 0; i < inspection->built_in_count; i++) {
        const ob_fit *fit = &inspection->built_in[i];
        if (fits(fit))
            show("  %-14s fits", fit->machine);
        if (fit->extensions)
            show("  %-14s no: %s", fit->machine, fit->extensions);
        if (fit->memory)
            show("  %-14s no: %s", fit->extensions ? "" : fit->machine, fit->memory);
    }
}

/* It comes last, where the eye lands. */
static void print_verdict(const char *path, const ob_fit *fit)
{
    putchar('\n');
    show(fits(fit) ? "%s fits %s." : "%s does not fit %s:", path, fit->machine);
    if (fit->extensions)
        show("  %s", fit->extensions);
    if (fit->memory)
        show("  %s", fit->memory);
    if (fit->advice)
        show("%s", fit->advice);
}

void print_inspection(const char *path, const ob_inspection *inspection)
{
    show("%s: %s, %u-bit%s", path, inspection->architecture, inspection->word_bits,
         inspection->stripped ? ", stripped" : "");
    show("  entry point       0x%08" PRIx64 "%s%s", inspection->entry,
         *inspection->entry_name ? " " : "", inspection->entry_name);
    show("  recorded machine  %s",
         inspection->recorded_machine ? inspection->recorded_machine : "none");
    if (inspection->fit) {
        putchar('\n');
        show("Memory of %s (# sections, - heap, = stack, . free)", inspection->fit->machine);
    }
    for (size_t i = 0; i < inspection->memory_count; i++)
        print_memory(&inspection->memories[i], inspection->fit);
    if (inspection->needed_isa) {
        print_extensions(inspection);
        print_built_in(inspection);
    }
    if (inspection->fit)
        print_verdict(path, inspection->fit);
}
