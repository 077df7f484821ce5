/*
 * Gives every location in an image its function, line and inlined frames. A profile has tens of
 * thousands, so this sorts them and passes over the symbols and the debug information once.
 */
#include "profile/profile.h"

#include "image/debug.h"
#include <dlfcn.h>
#include <dwarf.h>
#include <elf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>

enum { MAX_SCOPE_DEPTH = MAX_INLINE_DEPTH - 1, MAX_LISTED_SIZE = 1 << 20 };

/* A location, and what has been found out about it. */
struct spot {
    uint64_t address;
    location_id location;
    const struct symbol *symbol;
    uint32_t function, outer; /* from debug information */
    uint32_t source, line;
    bool described;
};

struct file_name {
    const char *name; /* libdw's, which stays where it is */
    uint32_t source;
};

struct symboliser {
    ob_profile *profile;
    uint32_t index;
    const ob_image *image;
    TABLE(struct spot) spots; /* sorted by address, after row 0 */
    TABLE(struct file_name) names;
    Dwarf_Die unit;
};

/* The lowest bit of an Arm function's address says that it is Thumb code. */
static uint64_t start_of(const ob_image *image, const struct symbol *symbol)
{
    return image->architecture == EM_ARM ? symbol->address & ~(uint64_t)1 : symbol->address;
}

static int by_address(const void *left, const void *right)
{
    const struct spot *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

static struct spot *first_from(const struct symboliser *symboliser, uint64_t address)
{
    uint32_t low = 1, high = symboliser->spots.count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (symboliser->spots.at[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return symboliser->spots.at + low;
}

#define FOR_SPOTS(spot, symboliser, start, end)                                                  \
    for (struct spot *spot = first_from(symboliser, start), *last = first_from(symboliser, end); \
         spot < last; spot++)

/* ---- Symbols ---- */

string_id profile_demangle(ob_profile *profile, const char *symbol)
{
    if (!starts_with(symbol, "_Z"))
        return profile_intern(profile, symbol);

    /* Opened on first need, since linking it would slow the start of every run. */
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    char *(*demangle)(const char *, char *, size_t *, int *) =
        library ? dlsym(library, "__cxa_demangle") : NULL;
    char *name = demangle ? demangle(symbol, NULL, NULL, NULL) : NULL;
    string_id string = profile_intern(profile, name ? name : symbol_source_name(symbol).text);
    free(name);
    return string;
}

/* A function with a size beats a label, and otherwise the nearer and then the global one wins. */
static bool is_better(const ob_image *image, const struct symbol *new, const struct symbol *old)
{
    if (!old || !new->size != !old->size)
        return !old || new->size;
    uint64_t start = start_of(image, new), old_start = start_of(image, old);
    return start != old_start ? start > old_start : new->global && !old->global;
}

/* A label reaches as far as the next symbol. */
static uint64_t end_of(const ob_image *image, const struct symbol *symbol)
{
    uint64_t start = start_of(image, symbol), end = symbol->section_end;
    if (symbol->size)
        return MIN(add_saturating(start, symbol->size), end);
    for (const struct symbol *at = image->symbols; at < image->symbols + image->symbol_count; at++)
        if (at->section_end && (start_of(image, at) > start || (at->size && at->address == start)))
            end = MIN(end, start_of(image, at));
    return end;
}

static void gather_spots(struct symboliser *symboliser)
{
    const ob_profile *profile = symboliser->profile;
    const ob_image *image = symboliser->image;
    symboliser->spots.count = 1;
    for (location_id i = 1; i < profile->locations.count; i++)
        if (profile->locations.at[i].image == symboliser->index &&
            !profile->locations.at[i].label) {
            uint32_t row = table_append(&symboliser->spots.table);
            symboliser->spots.at[row] = (struct spot){profile->locations.at[i].address, i};
        }
    qsort(symboliser->spots.at + 1, symboliser->spots.count - 1, sizeof(struct spot), by_address);

    for (const struct symbol *at = image->symbols; at < image->symbols + image->symbol_count; at++)
        if (at->code)
            FOR_SPOTS (spot, symboliser, start_of(image, at), end_of(image, at)) {
                if (is_better(image, at, spot->symbol))
                    spot->symbol = at;
            }
}

/* ---- Instructions ---- */

static unsigned instruction_length(const ob_image *image, const uint8_t *bytes)
{
    switch (image->architecture) {
    case EM_RISCV: return (bytes[0] & 3) == 3 ? 4 : 2;
    case EM_ARM: return bytes[1] >= 0xe8 ? 4 : 2; /* Thumb-2 */
    default: return 4;
    }
}

/* Returns its length, or 0 if the image does not have it. */
static unsigned add_instruction(struct symboliser *symboliser, uint64_t address)
{
    ob_profile *profile = symboliser->profile;
    size_t room;
    const uint8_t *bytes = image_bytes_at(symboliser->image, address, &room);
    unsigned length = bytes && room >= 2 ? instruction_length(symboliser->image, bytes) : 0;
    if (!length || length > room)
        return 0;
    location_id id =
        table_intern(&profile->locations.table, &(struct location){address, symboliser->index});
    profile->locations.at[id].length = length;
    profile->locations.at[id].bits = (uint32_t)load_le(bytes, length);
    return length;
}

static void add_instructions(struct symboliser *symboliser)
{
    const struct symbol *listed = NULL;
    for (uint32_t i = 1; i < symboliser->spots.count; i++) {
        const struct spot *spot = &symboliser->spots.at[i];
        if (!spot->symbol)
            add_instruction(symboliser, spot->address);
        if (!spot->symbol || spot->symbol == listed)
            continue;
        listed = spot->symbol;
        uint64_t start = start_of(symboliser->image, listed);
        uint64_t size = MIN(end_of(symboliser->image, listed) - start, MAX_LISTED_SIZE);
        for (uint64_t done = 0, length = 1; done < size && length; done += length)
            length = add_instruction(symboliser, start + done);
    }
}

/* ---- Debug information ---- */

static uint32_t number_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &value) == 0
               ? (uint32_t)value
               : 0;
}

static const char *string_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static uint32_t source_named(struct symboliser *symboliser, const char *name)
{
    uint32_t row = table_intern(&symboliser->names.table, &(struct file_name){name});
    if (row && !symboliser->names.at[row].source)
        symboliser->names.at[row].source =
            profile_add_source(symboliser->profile, string_of(&symboliser->unit, DW_AT_comp_dir),
                               name, symboliser->image);
    return symboliser->names.at[row].source;
}

/* After link-time inlining, the attribute and its list of files may belong to another unit. */
static uint32_t source_of(struct symboliser *symboliser, Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (!dwarf_attr_integrate(entry, name, &attribute) ||
        !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return 0;
    return source_named(symboliser, dwarf_filesrc(files, number_of(entry, name), NULL, NULL));
}

static uint32_t add_function(ob_profile *profile, struct function function, const char *symbol)
{
    uint32_t index = table_intern(&profile->functions.table, &function);
    if (index && !profile->functions.at[index].symbol)
        profile->functions.at[index].symbol = profile_intern(profile, symbol);
    return index;
}

/* `symbol` is that of a function that is not inlined, for which GCC may leave out the C++ name. */
static uint32_t function_of(struct symboliser *symboliser, Dwarf_Die *entry,
                            const struct symbol *symbol)
{
    const char *name = string_of(entry, DW_AT_linkage_name);
    if (!name && symbol && starts_with(symbol->name, "_Z"))
        name = symbol->name;
    if (!name && !(name = string_of(entry, DW_AT_name)))
        name = symbol ? symbol->name : "[no name]";
    struct function function = {profile_demangle(symboliser->profile, name), symboliser->index,
                                source_of(symboliser, entry, DW_AT_decl_file),
                                number_of(entry, DW_AT_decl_line)};
    return add_function(symboliser->profile, function, name);
}

/* The first spot in the code of a scope; NULL if it has none. */
static struct spot *first_in(const struct symboliser *symboliser, Dwarf_Die *scope)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(scope, at, &base, &start, &end)) > 0;)
        FOR_SPOTS (spot, symboliser, start, end) {
            if (!start && dwarf_tag(scope) == DW_TAG_subprogram &&
                debug_is_dropped(dwarf_diename(scope), spot->symbol))
                break;
            return spot;
        }
    return NULL;
}

static void add_line(struct symboliser *symboliser, struct spot *spot)
{
    Dwarf_Line *row = dwarf_getsrc_die(&symboliser->unit, spot->address);
    int line = 0;
    dwarf_lineno(row, &line);
    spot->source = row ? source_named(symboliser, dwarf_linesrc(row, NULL, NULL)) : 0;
    spot->line = (uint32_t)line;
    spot->described = true;
}

/* Inner scopes come later, and paint over those around them. */
static void paint(struct symboliser *symboliser, Dwarf_Die *scope, uint32_t function,
                  uint32_t outer)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(scope, at, &base, &start, &end)) > 0;)
        FOR_SPOTS (spot, symboliser, start, end) {
            if (!function && (spot->described || !start))
                continue;
            if (!outer)
                add_line(symboliser, spot);
            spot->function = function;
            spot->outer = outer;
        }
}

static void descend(struct symboliser *symboliser, Dwarf_Die *scope, uint32_t function,
                    uint32_t outer, unsigned depth)
{
    Dwarf_Die child;
    if (depth == MAX_SCOPE_DEPTH || dwarf_child(scope, &child) != 0)
        return;
    do {
        int tag = dwarf_tag(&child);
        bool inlined = tag == DW_TAG_inlined_subroutine && function;
        const struct spot *first =
            inlined || tag == DW_TAG_subprogram ? first_in(symboliser, &child) : NULL;
        if (first) {
            struct frame call = {function, source_of(symboliser, &child, DW_AT_call_file),
                                 number_of(&child, DW_AT_call_line), outer};
            uint32_t frame = inlined ? table_intern(&symboliser->profile->frames.table, &call) : 0;
            uint32_t callee = function_of(symboliser, &child, inlined ? NULL : first->symbol);
            paint(symboliser, &child, callee, frame);
            descend(symboliser, &child, callee, frame, depth + 1);
        } else if (tag == DW_TAG_lexical_block) {
            descend(symboliser, &child, function, outer, depth + 1);
        } else if (tag != DW_TAG_inlined_subroutine) { /* namespaces, and lambdas' classes */
            descend(symboliser, &child, 0, 0, depth + 1);
        }
    } while (dwarf_siblingof(&child, &child) == 0);
}

static void read_debug_information(struct symboliser *symboliser)
{
    struct debug debug;
    debug_open(&debug, symboliser->image);
    Dwarf_Die *unit = &symboliser->unit;
    for (Dwarf_CU *at = NULL;
         debug.dwarf && dwarf_get_units(debug.dwarf, at, &at, NULL, NULL, unit, NULL) == 0;) {
        if (!first_in(symboliser, unit))
            continue;
        if (dwarf_srclang(unit) == DW_LANG_Mips_Assembler) /* which has lines but no functions */
            paint(symboliser, unit, 0, 0);
        else
            descend(symboliser, unit, 0, 0, 0);
    }
    debug_close(&debug);
}

/* ---- Frames ---- */

uint32_t profile_bare_frame(ob_profile *profile, uint32_t image, string_id name)
{
    struct frame frame = {add_function(profile, (struct function){name, image}, NULL)};
    return table_intern(&profile->frames.table, &frame);
}

static void add_frames(struct symboliser *symboliser)
{
    ob_profile *profile = symboliser->profile;
    const struct symbol *symbol = NULL;
    uint32_t plain = 0;
    for (uint32_t i = 1; i < symboliser->spots.count; i++) {
        const struct spot *spot = &symboliser->spots.at[i];
        if (!spot->function && !spot->symbol)
            continue;
        if (!spot->function && spot->symbol != symbol) {
            symbol = spot->symbol;
            struct function function = {profile_demangle(profile, symbol->name), symboliser->index};
            plain = add_function(profile, function, symbol->name);
        }
        struct frame frame = {spot->function ? spot->function : plain, spot->source, spot->line,
                              spot->outer};
        profile->locations.at[spot->location].frame = table_intern(&profile->frames.table, &frame);
    }
}

void profile_symbolise(ob_profile *profile, uint32_t index, const ob_image *image)
{
    struct symboliser symboliser = {profile, index, image};
    if (table_open(&symboliser.spots.table, sizeof(struct spot), 0) &&
        table_open(&symboliser.names.table, sizeof(struct file_name), sizeof(const char *))) {
        gather_spots(&symboliser);
        add_instructions(&symboliser);
        gather_spots(&symboliser);
        read_debug_information(&symboliser);
        add_frames(&symboliser);
    }
    profile->frames.table.failed |= symboliser.spots.table.failed || symboliser.names.table.failed;
    table_close(&symboliser.spots.table);
    table_close(&symboliser.names.table);
}
