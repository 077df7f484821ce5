/* A range of an image as instructions, among its labels and its lines of source. */
#include "base/error.h"
#include "image/debug.h"
#include "inspect/code_map.h"
#include "inspect/listing.h"
#include "inspect/quote.h"
#include <elf.h>
#include <inttypes.h>
#include <outboard/inspect.h>
#include <stdlib.h>

struct disassembly {
    const ob_image *image;
    struct code_map map;
    struct listing listing;
    struct debug debug;

    struct place place;  /* of the last instruction that had one */
    struct bytes source; /* that place's file; empty if it cannot be read */
    struct path name;    /* of that file */
    struct quote quote;
};

static void add_source(ob_code_line *line, struct disassembly *disassembly)
{
    struct place places[MAX_INLINED], *last = &disassembly->place;
    debug_places(&disassembly->debug, line->address, places);
    if (!places->file || !places->line)
        return;
    bool same_file = last->file && strcmp(last->file, places->file) == 0;
    if (same_file && last->line == places->line && !line->label)
        return;
    if (!same_file) {
        free(disassembly->source.data);
        disassembly->source = quote_read_source(place_path(places).text);
        disassembly->name = place_shown_path(places);
    }
    *last = *places;
    line->file = disassembly->name.text;
    line->line = last->line;
    disassembly->quote = quote_line(&disassembly->source, last->line);
    line->source = disassembly->quote.exists ? disassembly->quote.text : NULL;
}

/* A linker script's marks share addresses with functions, whose names say more. */
static const char *label_at(const ob_image *image, uint64_t address)
{
    const struct symbol *best = NULL;
    for (const struct symbol *at = image->symbols; at < image->symbols + image->symbol_count; at++)
        if (at->address == address && at->section_end > address &&
            (!best || at->size >= best->size))
            best = at;
    return best ? best->name : NULL;
}

static struct listed as_number(const char *directive, const ob_code_line *line)
{
    struct listed listed = {0};
    snprintf(listed.text, sizeof listed.text, "%s 0x%0*" PRIx32, directive, 2 * (int)line->length,
             line->bits);
    return listed;
}

/* Takes up to `most` bytes of data, and stops at a label or where code starts again. */
static struct listed list_data(ob_code_line *line, const struct disassembly *disassembly,
                               unsigned most)
{
    unsigned length = 1;
    while (length < most && code_map_mark(&disassembly->map, line->address + length) == MARK_DATA &&
           !label_at(disassembly->image, line->address + length))
        length++;
    line->length = length == 3 ? 2 : length;
    line->bits &= (uint32_t)low_mask(8 * line->length);
    return as_number(length == 1 ? ".byte" : length == 4 ? ".word" : ".short", line);
}

/* The last instruction is shown whole, even if the range ends inside it. */
static struct listed list_next(ob_code_line *line, struct disassembly *disassembly, uint64_t left)
{
    unsigned room = sizeof line->bits;
    while (ob_image_read(disassembly->image, line->address, &line->bits, room, NULL) != OB_OK)
        room--;
    line->length = (line->bits & 3) == 3 ? 4 : disassembly->map.alignment;
    if (line->length > room || line->address % 2 ||
        code_map_mark(&disassembly->map, line->address) == MARK_DATA)
        return list_data(line, disassembly, (unsigned)MIN(room, left));

    line->bits &= (uint32_t)low_mask(8 * line->length);
    add_source(line, disassembly);
    if (line->length == 4 && (line->bits & 3) != 3) /* LLVM would take it for two compressed ones */
        return as_number(".insn", line);
    struct listed listed = listing_line(&disassembly->listing, line->address, line->bits);
    if (!listed.length)
        listing_foreign_extension(&disassembly->listing, line->bits, &listed);
    return listed;
}

static void list_range(struct disassembly *disassembly, ob_range range, ob_code_line_fn *visit,
                       void *context)
{
    struct listed start = address_name(disassembly->image, range.address);
    for (uint64_t done = 0; done < range.size;) {
        ob_code_line line = {.address = range.address + done};
        line.label = label_at(disassembly->image, line.address);
        if (!done && !line.label && start.text[0])
            line.label = start.text;
        struct listed listed = list_next(&line, disassembly, range.size - done);
        line.text = listed.text;
        visit(context, &line);
        done += line.length;
    }
}

ob_status ob_image_disassemble(const ob_image *image, ob_range range, ob_code_line_fn *visit,
                               void *context, ob_error *error)
{
    if (image->architecture != EM_RISCV)
        return FAIL(error, OB_ERROR_UNSUPPORTED,
                    "%s is for %s, and only RISC-V can be disassembled; try llvm-objdump -d",
                    image->name, image_architecture_name(image));
    TRY(ob_image_read(image, range.address, NULL, range.size, error));

    struct disassembly disassembly = {image};
    ob_status status = code_map_open(&disassembly.map, image, error);
    listing_open(&disassembly.listing, image);
    debug_open(&disassembly.debug, image);
    if (status == OB_OK)
        list_range(&disassembly, range, visit, context);
    free(disassembly.source.data);
    debug_close(&disassembly.debug);
    listing_close(&disassembly.listing);
    code_map_close(&disassembly.map);
    return status;
}
