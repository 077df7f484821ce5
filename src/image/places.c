/* From a pc to its function, file and line. */
#include "image/debug.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>
#include <unistd.h>

void debug_open(struct debug *debug, const ob_image *image)
{
    *debug = (struct debug){image};
    if (image->elf)
        *debug = (struct debug){image, dwarf_begin_elf(image->elf, DWARF_C_READ, NULL),
                                dwarf_getcfi_elf(image->elf)};
}

void debug_close(struct debug *debug)
{
    if (debug->next)
        debug_close(debug->next);
    free(debug->next);
    dwarf_cfi_end(debug->exception_frames);
    dwarf_end(debug->dwarf);
    *debug = (struct debug){0};
}

struct debug *debug_holding(struct debug *debug, uint64_t *pc)
{
    uint64_t linked = *pc;
    const ob_image *image = image_holding(debug->image, &linked);
    struct debug *at = debug;
    for (; at && at->image != image; at = at->next)
        if (!at->next && (at->next = malloc(sizeof *at->next)))
            debug_open(at->next, image);
    *pc = at ? linked : *pc;
    return at ? at : debug;
}

/* The function that holds a pc, and then each that is inlined in the one before. */
struct nest {
    uint64_t pc;
    const struct symbol *symbol;
    Dwarf_Die entries[MAX_INLINED];
    size_t count;
};

bool debug_is_dropped(const char *function, const struct symbol *symbol)
{
    /* A Thumb function at 0 has the address 1. */
    return !symbol || symbol->address > 1 || !function || !strstr(symbol->name, function);
}

static bool is_real(const struct nest *nest, Dwarf_Die *function)
{
    Dwarf_Addr start;
    return dwarf_lowpc(function, &start) != 0 || start != 0 ||
           !debug_is_dropped(dwarf_diename(function), nest->symbol);
}

static void descend(struct nest *nest, Dwarf_Die *scope, unsigned depth)
{
    Dwarf_Die child;
    size_t before = nest->count;
    if (depth == MAX_DWARF_DEPTH || nest->count == MAX_INLINED || dwarf_child(scope, &child) != 0)
        return;
    do {
        int tag = dwarf_tag(&child);
        bool is_function =
            tag == DW_TAG_inlined_subroutine || (tag == DW_TAG_subprogram && is_real(nest, &child));
        if (tag != DW_TAG_namespace &&
            ((!is_function && tag != DW_TAG_lexical_block) || dwarf_haspc(&child, nest->pc) <= 0))
            continue;
        if (is_function)
            nest->entries[nest->count++] = child;
        descend(nest, &child, depth + 1);
    } while (nest->count == before && dwarf_siblingof(&child, &child) == 0);
}

/* Assembly has lines but no functions, so a unit without one will do if no other has the pc. */
static bool find_unit(struct debug *debug, struct nest *nest, Dwarf_Die *found)
{
    Dwarf_Die unit;
    bool any = false;
    for (Dwarf_CU *at = NULL;
         debug->dwarf && !nest->count &&
         dwarf_get_units(debug->dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;) {
        if (dwarf_haspc(&unit, nest->pc) <= 0)
            continue;
        descend(nest, &unit, 0);
        if (nest->count || dwarf_srclang(&unit) == DW_LANG_Mips_Assembler) {
            *found = unit;
            any = true;
        }
    }
    return any;
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &value) == 0 ? value : 0;
}

size_t debug_places(struct debug *debug, uint64_t pc, struct place places[MAX_INLINED])
{
    struct nest nest = {pc, image_function_at(debug->image, pc)};
    Dwarf_Die unit;
    debug = debug_holding(debug, &nest.pc);
    places[0] = (struct place){nest.symbol ? nest.symbol->name : NULL};
    if (!find_unit(debug, &nest, &unit))
        return 1;

    Dwarf_Attribute attribute;
    Dwarf_Files *files = NULL;
    Dwarf_Line *row = dwarf_getsrc_die(&unit, nest.pc);
    int line = 0;
    dwarf_getsrcfiles(&unit, &files, NULL);
    dwarf_lineno(row, &line);
    struct place place = {places[0].function, row ? dwarf_linesrc(row, NULL, NULL) : NULL,
                          dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute)),
                          (unsigned)line};
    places[0] = place;
    for (size_t i = 0; i < nest.count; i++) {
        Dwarf_Die *entry = &nest.entries[nest.count - 1 - i];
        const char *name = dwarf_diename(entry);
        places[i] = place;
        places[i].function = name ? name : place.function;
        place.file = dwarf_filesrc(files, number_of(entry, DW_AT_call_file), NULL, NULL);
        place.line = (unsigned)number_of(entry, DW_AT_call_line);
    }
    return MAX(nest.count, 1);
}

struct path place_path(const struct place *place)
{
    return place->folder && *place->file != '/' ? path_format("%s/%s", place->folder, place->file)
                                                : path_format("%s", place->file);
}

struct path place_shown_path(const struct place *place)
{
    struct path whole = place_path(place), real, here;
    if (!realpath(whole.text, real.text) || !getcwd(here.text, sizeof here.text))
        return path_format("%s", place->file + (starts_with(place->file, "./") ? 2 : 0));
    size_t length = strlen(here.text);
    bool beneath = starts_with(real.text, here.text) && real.text[length] == '/';
    return path_format("%s", real.text + (beneath ? length + 1 : 0));
}

/* The C library comes with debug information, so its folders have to give it away. */
bool is_library_source(const char *file)
{
    static const char *const folders[] = {"/newlib/",        "../semihost/",   "../picocrt/",
                                          "/picolibc/",      "/libgcc/",       "/include/c++/",
                                          "device/runtime/", "device/dma/",    "device/tile/",
                                          "device/vision/",  "device/include/"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (strstr(file, folders[i]))
            return true;
    return false;
}
