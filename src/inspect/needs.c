/* The extensions that an image's instructions need, and those that the file says they may. */
#include "inspect/inspection.h"

#include "base/error.h"
#include "inspect/code_map.h"
#include "inspect/listing.h"
#include "sim/isa/vector.h"
#include <ctype.h>
#include <stdlib.h>

/* Asking LLVM about an instruction is slow, so it is done once for each of so many opcodes. */
enum { MAX_FOREIGN_OPCODES = 64 };

/* ORDER: each comes before those that include it. */
static const enum extension vector_extensions[] = {EXT_ZVE32X, EXT_ZVE32F, EXT_ZVE64X,
                                                   EXT_ZVE64F, EXT_ZVE64D, EXT_V};

struct census {
    struct needs *needs;
    struct code_map map;
    struct isa vector_cores[COUNT_OF(vector_extensions)]; /* the least with each */
    unsigned vtype; /* VTYPE_ILLEGAL where it cannot be read off the code */

    struct listing listing; /* opened on first need */
    struct {
        uint32_t opcode;
        const char *extension;
    } foreign[MAX_FOREIGN_OPCODES];
    size_t foreign_count;
};

static void count(struct needs *needs, uint64_t pc, const char *name, unsigned extension,
                  unsigned quirk)
{
    size_t i = 0;
    while (i < needs->count && strcmp(needs->items[i].use.name, name) != 0)
        i++;
    if (i == MAX_NEEDS)
        return;
    if (i == needs->count)
        needs->items[needs->count++] = (struct need){{name, 0, pc}, extension, quirk};
    needs->items[i].use.count++;
}

static void count_extension(struct needs *needs, uint64_t pc, enum extension extension)
{
    count(needs, pc, extension_name(extension), extension, 0);
}

/* ---- Vectors, where the extension depends on vtype as well as on the instruction ---- */

static bool is_legal(const struct isa *isa, const struct insn *insn, unsigned vtype)
{
    if (vtype != VTYPE_ILLEGAL)
        return vtype_accept(isa, vtype) == vtype &&
               (insn->kind == KIND_VSET || vector_layout_of(isa, insn, vtype).legal);
    for (unsigned sew = 0; sew < 4; sew++)
        if (is_legal(isa, insn, sew << 3))
            return true;
    return false;
}

/* 0 if there is none. */
static unsigned least_vector_extension(const struct census *census, const struct insn *insn,
                                       unsigned vtype)
{
    for (size_t i = 0; i < COUNT_OF(vector_extensions); i++)
        if (is_legal(&census->vector_cores[i], insn, vtype))
            return vector_extensions[i];
    return 0;
}

static void count_vector(struct census *census, uint64_t pc, const struct insn *insn)
{
    if (insn->kind == KIND_VSET)
        census->vtype = insn->rs2_role == ROLE_X || insn->imm >= VTYPE_ILLEGAL
                            ? VTYPE_ILLEGAL
                            : (unsigned)insn->imm;
    unsigned vtype = insn_ignores_vtype(insn) ? VTYPE_ILLEGAL : census->vtype;
    unsigned extension = least_vector_extension(census, insn, vtype);
    if (!extension && vtype != VTYPE_ILLEGAL && insn_is_float(insn) &&
        vtype_element_size(vtype) < 4)
        count(census->needs, pc, "zvfh", 0, 0);
    else
        count_extension(census->needs, pc, extension ? extension : EXT_ZVE32X);
}

/* ---- The census ---- */

static const char *foreign_extension(struct census *census, const struct insn *insn)
{
    enum { OPCODE_AND_FUNCTIONS = 0xfe00707f, COMPRESSED_OPCODE = 0xfc63 };
    uint32_t opcode = insn->bits & (insn->length == 2 ? COMPRESSED_OPCODE : OPCODE_AND_FUNCTIONS);
    for (size_t i = 0; i < census->foreign_count; i++)
        if (census->foreign[i].opcode == opcode)
            return census->foreign[i].extension;
    if (census->foreign_count == MAX_FOREIGN_OPCODES ||
        (insn->length == 4 && (insn->bits & 3) != 3))
        return NULL;
    if (!census->listing.image)
        listing_open(&census->listing, census->map.image);

    /* What LLVM knows with no further extension is for a more privileged mode than ours. */
    struct listed listed = listing_line(&census->listing, 0, insn->bits);
    census->foreign[census->foreign_count].opcode = opcode;
    return census->foreign[census->foreign_count++].extension =
               listed.length ? NULL
                             : listing_foreign_extension(&census->listing, insn->bits, &listed);
}

static void count_instruction(struct census *census, uint64_t pc, const struct insn *insn)
{
    if (insn->kind == KIND_ILLEGAL) {
        const char *name = foreign_extension(census, insn);
        count(census->needs, pc, name ? name : UNKNOWN_EXTENSION, 0, 0);
        return;
    }
    if (insn_has(insn, ONLY_CORAL))
        count(census->needs, pc, "coral", 0, QUIRK_CORAL_INSTRUCTIONS);
    else if (insn->kind == KIND_VSET || insn_is_vector(insn))
        count_vector(census, pc, insn);
    else
        for (unsigned rest = insn->row->extensions; rest; rest &= rest - 1)
            count_extension(census->needs, pc, rest & -rest);
    if (insn->length == 2)
        count_extension(census->needs, pc, EXT_C);
}

static void count_area(struct census *census, const struct code_area *area)
{
    for (uint64_t offset = 0; offset < area->section.size; offset++) {
        if (area->marks[offset] == MARK_INSIDE)
            continue;
        struct insn insn = {.kind = KIND_ILLEGAL};
        if (area->marks[offset] == MARK_INSTRUCTION) {
            insn = code_map_decode(&census->map, area, offset);
            count_instruction(census, area->section.address + offset, &insn);
        }
        /* Only what falls through keeps vtype for certain. */
        if (insn.kind == KIND_ILLEGAL || insn.kind == KIND_JAL || insn.kind == KIND_JALR)
            census->vtype = VTYPE_ILLEGAL;
    }
}

/* Ours in the order of their bits, and then the others. */
static int by_extension(const void *first, const void *second)
{
    const struct need *a = first, *b = second;
    if (a->extension != b->extension)
        return !a->extension || (b->extension && a->extension > b->extension) ? 1 : -1;
    return strcmp(a->use.name, b->use.name);
}

/* ---- As strings ---- */

static const char *spell_needs(const struct needs *needs, unsigned xlen, struct strings *owned)
{
    struct isa isa = {.xlen = xlen, .extensions = EXT_I};
    for (size_t i = 0; i < needs->count; i++)
        isa.extensions |= needs->items[i].extension;
    isa_parse(&isa, isa_format(&isa).text, NULL); /* for what they imply */
    ob_error text = {0};
    error_append(&text, "%s", isa_format(&isa).text);
    for (const struct need *at = needs->items; at < needs->items + needs->count; at++)
        if (!at->extension && !at->quirk && !need_is_unknown(at))
            error_append(&text, "_%s", at->use.name);
    return owned_copy(owned, text.message);
}

/* The length of an extension's name, less a final version such as "2p1". */
static size_t without_version(const char *word, size_t length)
{
    size_t at = length;
    while (at && isdigit((unsigned char)word[at - 1]))
        at--;
    if (at == length || at < 2 || word[at - 1] != 'p' || !isdigit((unsigned char)word[at - 2]))
        return length;
    for (at--; at && isdigit((unsigned char)word[at - 1]);)
        at--;
    return at;
}

static void read_claim(struct needs *needs, const char *claim, struct strings *owned)
{
    bool has_vectors = false;
    for (size_t i = 0; i < needs->count; i++)
        has_vectors |=
            needs->items[i].extension == EXT_V || needs->items[i].extension >= EXT_ZVE32X;

    ob_error text = {0};
    for (const char *word = claim; *word; word += strspn(word, "_")) {
        size_t length = strcspn(word, "_"), name = without_version(word, length);
        error_append(&text, "%s%.*s", word != claim && name > 1 ? "_" : "", (int)name, word);
        if (has_vectors && starts_with(word, "zvl"))
            needs->claimed_vlen = MAX(needs->claimed_vlen, (unsigned)strtoul(word + 3, NULL, 10));
        word += length;
    }
    needs->claimed_isa = owned_copy(owned, text.message);
}

static ob_status take_census(struct census *census, const ob_image *image, ob_error *error)
{
    for (size_t i = 0; i < COUNT_OF(vector_extensions); i++) {
        const char *name = extension_name(vector_extensions[i]);
        TRY(isa_parse(&census->vector_cores[i],
                      path_format("rv%ui_%s_zvl%db", image->xlen, name, MIN_VLEN).text, error));
    }
    TRY(code_map_open(&census->map, image, error));
    TRY(code_map_find_instructions(&census->map, error));
    for (size_t i = 0; i < census->map.area_count; i++)
        count_area(census, &census->map.areas[i]);
    return OB_OK;
}

ob_status needs_of(struct needs *needs, const ob_image *image, struct strings *owned,
                   ob_error *error)
{
    struct census census = {needs, .vtype = VTYPE_ILLEGAL};
    *needs = (struct needs){0};
    ob_status status = take_census(&census, image, error);
    listing_close(&census.listing);
    code_map_close(&census.map);
    TRY(status);

    qsort(needs->items, needs->count, sizeof *needs->items, by_extension);
    for (struct need *at = needs->items; at < needs->items + needs->count; at++)
        at->use.place = owned_copy(owned, address_name(image, at->use.address).text);
    needs->isa = spell_needs(needs, image->xlen, owned);
    const char *claim = image_claimed_isa(image);
    if (claim)
        read_claim(needs, claim, owned);
    return OB_OK;
}
