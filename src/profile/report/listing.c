/* The code that a profile holds: its instructions as text, and its functions' lines of source. */
#include "profile/report/report.h"

#include "base/file.h"
#include "plugin/disassembler.h"
#include <elf.h>

enum { MAX_LINE_LENGTH = 400, MAX_CLOSING_LINES = 6 };

/* ---- Instructions ---- */

void lister_open(struct lister *lister, const ob_profile *profile)
{
    *lister = (struct lister){profile};
}

void lister_close(struct lister *lister)
{
    if (lister->state)
        lister->disassembler->close(lister->state);
    lister->state = NULL;
}

static void *open_for(const struct disassembler *disassembler, const struct profile_image *image)
{
    switch (image->architecture) {
    case EM_RISCV:
        return disassembler->open(image->xlen == 32 ? "riscv32" : "riscv64",
                                  "+m,+a,+f,+d,+c,+v,+zifencei,+zba,+zbb,+zbc,+zbs");
    case EM_ARM: return disassembler->open("thumbv7em", "+fp-armv8d16");
    case EM_MIPS: return disassembler->open(image->big_endian ? "mips" : "mipsel", "+mips32r2");
    default: return NULL;
    }
}

/* LLVM gives a branch's distance as its last operand. This puts the address there. */
static void resolve_branch(struct assembler_text *listed, unsigned architecture, uint64_t pc)
{
    char *text = listed->text, *operand = strrchr(text, ' '), *end;
    size_t letters = strcspn(text, " .");
    bool is_branch = architecture == EM_ARM
                         ? strncmp(text, "cb", 2) == 0 ||
                               (*text == 'b' && letters <= 3 && text[1] != 'i' && text[1] != 'f')
                         : (*text == 'b' && (architecture == EM_MIPS
                                                 ? text[1] != 'r'
                                                 : strchr("elgn", text[1]) && text[2] != 'x')) ||
                               strncmp(text, "j ", 2) == 0 || strncmp(text, "jal ", 4) == 0;
    if (!is_branch || !operand++)
        return;
    uint64_t distance = (uint64_t)strtoll(operand + (*operand == '#'), &end, 0);
    if (*end)
        return;
    uint64_t from = architecture == EM_ARM                    ? pc + 4
                    : architecture == EM_MIPS && *text == 'j' ? pc & ~low_mask(28)
                                                              : pc;
    snprintf(operand, (size_t)(text + sizeof listed->text - operand), "0x%" PRIx64,
             from + distance);
}

struct assembler_text lister_text(struct lister *lister, const struct location *location)
{
    const struct profile_image *image = &lister->profile->images.at[location->image];
    struct assembler_text listed = {""}, raw = {""};
    unsigned length = MIN(location->length, sizeof location->bits);
    if (!length)
        return listed;
    if (lister->image != location->image) {
        lister_close(lister);
        lister->image = location->image;
        lister->disassembler = plugin_symbol(DISASSEMBLER_SYMBOL, NULL);
        lister->state = lister->disassembler ? open_for(lister->disassembler, image) : NULL;
    }
    if (!lister->state ||
        !lister->disassembler->decode(lister->state, (const uint8_t *)&location->bits, length,
                                      location->address, raw.text, sizeof raw.text)) {
        snprintf(listed.text, sizeof listed.text, ".insn 0x%0*" PRIx32, 2 * (int)length,
                 image->big_endian ? __builtin_bswap32(location->bits) : location->bits);
        return listed;
    }
    for (char *blank = raw.text; (blank = strpbrk(blank, "\t\n"));)
        *blank = ' ';
    snprintf(listed.text, sizeof listed.text, "%s", trim(raw.text));
    resolve_branch(&listed, image->architecture, location->address);
    return listed;
}

static int by_address(const void *left, const void *right, void *locations)
{
    const struct location *a = (const struct location *)locations + *(const location_id *)left;
    const struct location *b = (const struct location *)locations + *(const location_id *)right;
    if (a->image != b->image)
        return a->image < b->image ? -1 : 1;
    return (a->address > b->address) - (a->address < b->address);
}

location_id *locations_in_order(const ob_profile *profile)
{
    location_id *order = calloc(profile->locations.count, sizeof *order);
    for (location_id i = 0; order && i < profile->locations.count; i++)
        order[i] = i;
    if (order)
        qsort_r(order, profile->locations.count, sizeof *order, by_address, profile->locations.at);
    return order;
}

/* ---- Source ---- */

const char *next_line(const char *line)
{
    const char *end = line ? strchr(line, '\n') : NULL;
    return end && end[1] ? end + 1 : NULL;
}

const char *source_line(const ob_profile *profile, uint32_t source, uint32_t line)
{
    string_id text = profile->sources.at[source].text;
    const char *at = text && line ? profile_text(profile, text) : NULL;
    for (uint32_t i = 1; i < line && at; i++)
        at = next_line(at);
    return at;
}

int line_length(const char *line)
{
    size_t length = strcspn(line, "\n");
    if (length > MAX_LINE_LENGTH)
        for (length = MAX_LINE_LENGTH; length && (line[length] & 0xc0) == 0x80;)
            length--;
    return (int)length;
}

/* The closing brace of an inlined function has no code. It is the next that is indented as little.
 */
static void reach_brace(struct extent *extent, const ob_profile *profile)
{
    const char *line = source_line(profile, extent->source, extent->first);
    size_t indent = line ? strspn(line, " \t") : 0;
    for (uint32_t number = extent->first;
         line && number - extent->first <= extent->last - extent->first + MAX_CLOSING_LINES;
         number++, line = next_line(line)) {
        size_t blanks = strspn(line, " \t");
        if (number < extent->last || blanks > indent || line[blanks] == '\n')
            continue;
        if (line[blanks] == '}')
            extent->last = number;
        return;
    }
}

bool extents_gather(extent_table *extents, const ob_profile *profile, const bool *marks)
{
    if (!table_open(&extents->table, sizeof(struct extent), offsetof(struct extent, first)))
        return false;
    for (const struct frame *frame = profile->frames.at + 1;
         frame < profile->frames.at + profile->frames.count; frame++) {
        if (!marks[frame->function] || !frame->line || !profile->sources.at[frame->source].text)
            continue;
        const struct function *function = &profile->functions.at[frame->function];
        uint32_t row =
            table_intern(&extents->table, &(struct extent){frame->function, frame->source});
        struct extent *extent = &extents->at[row];
        if (!extent->first)
            extent->first =
                function->source == frame->source && function->line ? function->line : frame->line;
        extent->first = MIN(extent->first, frame->line);
        extent->last = MAX(extent->last, frame->line);
    }
    for (uint32_t i = 1; i < extents->count; i++)
        reach_brace(&extents->at[i], profile);
    return !extents->table.failed;
}
