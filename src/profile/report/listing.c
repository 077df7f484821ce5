/* The instructions that a profile holds, in order and as text. */
#include "profile/report/report.h"

#include "base/file.h"
#include "base/plugin.h"
#include "plugin/disassembler.h"
#include <elf.h>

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

/* By its mnemonic. Bit operations and breakpoints start with a b too. */
static bool is_branch(const char *text, unsigned architecture)
{
    if (architecture == EM_ARM)
        return starts_with(text, "cb") ||
               (*text == 'b' && strcspn(text, " .") <= 3 && text[1] != 'i' && text[1] != 'f');
    if (*text != 'b')
        return starts_with(text, "j ") || starts_with(text, "jal ");
    return architecture == EM_MIPS ? text[1] != 'r' : strchr("elgn", text[1]) && text[2] != 'x';
}

/* LLVM gives a branch's distance as its last operand. This puts the address there. */
static void resolve_branch(struct assembler_text *listed, unsigned architecture, uint64_t pc)
{
    char *text = listed->text, *operand = strrchr(text, ' '), *end;
    if (!is_branch(text, architecture) || !operand++)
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
        if (lister->disassembler)
            lister->state = lister->disassembler->open(image->architecture, image->xlen,
                                                       image->big_endian, NULL);
    }
    if (!lister->state ||
        !lister->disassembler->decode(lister->state, (const uint8_t *)&location->bits, length,
                                      location->address, raw.text, sizeof raw.text)) {
        snprintf(listed.text, sizeof listed.text, ".insn 0x%0*" PRIx32, 2 * (int)length,
                 image->big_endian ? __builtin_bswap32(location->bits) : location->bits);
        return listed;
    }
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
