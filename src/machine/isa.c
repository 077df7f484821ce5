#include "machine/isa.h"

#include "base/error.h"
#include "base/text.h"
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

const char *const quirk_names[] = {
    "coral-instructions",
    "coral-csrs",
    "coral-mtval",
    "ebreak-halts",
    "untaken-branches-fault",
    "vill-keeps-vtype",
    "irq-always-wakes",
    "vstart-stays",
    NULL,
};

/* In canonical order. A name with no bit of its own only abbreviates others. */
static const struct extension_row {
    const char *name;
    unsigned bit, implies;
    /* Compilers list such a subset beside the whole, and we have only the whole. */
    unsigned part_of;
} extensions[] = {
    {"i", EXT_I, EXT_ZICSR}, /* machine mode cannot do without CSRs */
    {"m", EXT_M, 0},
    {"a", EXT_A, 0},
    {"f", EXT_F, 0},
    {"d", EXT_D, EXT_F},
    {"g", 0, EXT_I | EXT_M | EXT_A | EXT_D | EXT_ZIFENCEI},
    {"c", EXT_C, 0},
    {"b", 0, EXT_ZBA | EXT_ZBB | EXT_ZBS},
    {"v", EXT_V, EXT_ZVE64D},
    {"zicntr", 0, EXT_ZICSR},
    {"zicsr", EXT_ZICSR, 0},
    {"zifencei", EXT_ZIFENCEI, 0},
    {"zmmul", .part_of = EXT_M},
    {"zaamo", .part_of = EXT_A},
    {"zalrsc", .part_of = EXT_A},
    {"zca", .part_of = EXT_C},
    {"zcd", .part_of = EXT_C},
    {"zcf", .part_of = EXT_C},
    {"zba", EXT_ZBA, 0},
    {"zbb", EXT_ZBB, 0},
    {"zbc", EXT_ZBC, 0},
    {"zbs", EXT_ZBS, 0},
    {"zve32x", EXT_ZVE32X, 0},
    {"zve32f", EXT_ZVE32F, EXT_ZVE32X | EXT_F},
    {"zve64x", EXT_ZVE64X, EXT_ZVE32X},
    {"zve64f", EXT_ZVE64F, EXT_ZVE64X | EXT_ZVE32F},
    {"zve64d", EXT_ZVE64D, EXT_ZVE64F | EXT_D},
};

static unsigned with_implied(unsigned set)
{
    for (unsigned before = 0; set != before;) {
        before = set;
        for (size_t i = 0; i < COUNT_OF(extensions); i++)
            if (set & extensions[i].bit)
                set |= extensions[i].implies;
    }
    return set;
}

/* Steps over a version such as "2p1". */
static const char *skip_version(const char *text)
{
    const char *end = text + strspn(text, "0123456789");
    if (end > text && *end == 'p' && isdigit((unsigned char)end[1]))
        end += 1 + strspn(end + 1, "0123456789");
    return end;
}

/* Reads the extension at `text`. Returns what follows it, or NULL if it is not one of ours. */
static const char *parse_extension(struct isa *isa, const char *text,
                                   const struct extension_row **row)
{
    bool is_word = *text == 'z';
    if (starts_with(text, "zvl")) {
        char *end;
        unsigned long bits = strtoul(text + 3, &end, 10);
        if (*end != 'b' || !is_power_of_two(bits) || bits > MAX_VLEN)
            return NULL;
        isa->vlen = MAX(isa->vlen, (unsigned)bits);
        return skip_version(end + 1);
    }
    for (size_t i = 0; i < COUNT_OF(extensions); i++) {
        size_t length = strlen(extensions[i].name);
        if (strncmp(text, extensions[i].name, length) != 0)
            continue;
        const char *end = skip_version(text + length);
        if (is_word && *end && *end != '_')
            continue;
        isa->extensions |= extensions[i].bit | extensions[i].implies;
        *row = &extensions[i];
        return end;
    }
    return NULL;
}

ob_status isa_parse(struct isa *isa, const char *text, ob_error *error)
{
    char lower[256] = {0};
    if (strlen(text) >= sizeof lower)
        return FAIL(error, OB_ERROR_FORMAT, "the ISA string is too long");
    for (size_t i = 0; text[i]; i++)
        lower[i] = (char)tolower((unsigned char)text[i]);

    bool narrow = starts_with(lower, "rv32");
    if ((!narrow && !starts_with(lower, "rv64")) || (lower[4] != 'i' && lower[4] != 'g'))
        return FAIL(error, OB_ERROR_FORMAT, "'%s' must start with rv32i, rv32g, rv64i or rv64g",
                    text);
    isa->xlen = narrow ? 32 : 64;
    isa->extensions = isa->vlen = 0;

    for (const char *at = lower + 4; *(at += strspn(at, "_"));) {
        const struct extension_row *row = NULL;
        const char *next = parse_extension(isa, at, &row);
        if (row && row->part_of & ~isa->extensions)
            return FAIL(error, OB_ERROR_FORMAT, "a core can have %s only as a part of %s; add that",
                        row->name, extension_name(row->part_of));
        if (!next) {
            int length = strchr("zsx", *at) ? (int)strcspn(at, "_") : 1;
            error_set(error, OB_ERROR_FORMAT, "unknown extension '%.*s'; the choices are ", length,
                      at);
            for (size_t i = 0; i < COUNT_OF(extensions); i++)
                if (!extensions[i].part_of)
                    error_append(error, "%s, ", extensions[i].name);
            error_append(error, "zvl%db to zvl%db", MIN_VLEN, MAX_VLEN);
            return OB_ERROR_FORMAT;
        }
        at = next;
    }
    isa->extensions = with_implied(isa->extensions);
    return OB_OK;
}

struct isa_text isa_format(const struct isa *isa)
{
    unsigned implied_vectors = 0;
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (isa->extensions & extensions[i].bit)
            implied_vectors |= extensions[i].implies & -EXT_ZVE32X;

    struct isa_text result;
    int length = snprintf(result.text, sizeof result.text, "rv%u", isa->xlen);
    for (size_t i = 0; i < COUNT_OF(extensions); i++) {
        const char *name = extensions[i].name;
        if (isa->extensions & ~implied_vectors & extensions[i].bit)
            length += snprintf(result.text + length, sizeof result.text - (size_t)length, "%s%s",
                               name[1] ? "_" : "", name);
    }
    return result;
}

const char *extension_name(enum extension extension)
{
    const struct extension_row *row = extensions;
    while (row->bit != extension)
        row++;
    return row->name;
}
