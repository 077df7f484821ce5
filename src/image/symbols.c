/* Finds symbols by name and by address. */
#include "image/image.h"

#include "base/error.h"
#include "base/text.h"
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

const ob_image *image_holding(const ob_image *image, uint64_t *address)
{
    for (const ob_image *module = image->module; module; module = module->module)
        for (const struct move *at = module->moves; at < module->moves + MOVE_COUNT; at++)
            if (range_holds(at->range.address, at->range.size, *address, 1)) {
                *address += at->linked_at - at->range.address;
                return module;
            }
    return image;
}

static const ob_image *holder_of(const ob_image *image, uint64_t address)
{
    return image_holding(image, &address);
}

const struct symbol *image_find(const ob_image *image, const char *name)
{
    const struct symbol *in_module = image->module ? image_find(image->module, name) : NULL;
    if (in_module)
        return in_module;
    /* ELF lists the local symbols first. */
    for (size_t i = image->symbol_count; i-- > 0;)
        if (strcmp(image->symbols[i].name, name) == 0)
            return &image->symbols[i];
    return NULL;
}

const struct symbol *image_landmark(const ob_image *image, const char *name)
{
    const struct symbol *symbol = image_find(image, name);
    for (size_t i = 0; i < image->landmark_count && !symbol; i++)
        if (strcmp(image->landmarks[i].name, name) == 0)
            symbol = &image->landmarks[i];
    return symbol;
}

const struct symbol *image_function_at(const ob_image *image, uint64_t pc)
{
    const struct symbol *best = NULL;
    image = holder_of(image, pc);
    for (size_t i = 0; i < image->symbol_count; i++) {
        const struct symbol *symbol = &image->symbols[i];
        if (!symbol->code || symbol->address > pc || pc >= symbol->section_end)
            continue;
        if (pc - symbol->address < symbol->size)
            return symbol;
        if (!best || symbol->address >= best->address)
            best = symbol;
    }
    return best && !best->size ? best : NULL;
}

const struct symbol *image_object_at(const ob_image *image, uint64_t address)
{
    image = holder_of(image, address);
    for (size_t i = image->symbol_count; i-- > 0;)
        if (range_holds(image->symbols[i].address, image->symbols[i].size, address, 1))
            return &image->symbols[i];
    return NULL;
}

/* ---- Names in the source. The C++ ones follow section 5.1 of the Itanium ABI. ---- */

/* Reads a length and that many letters, as in "5table", and any ABI tags. NULL if it is not one. */
static const char *read_identifier(const char *at, const char **word, size_t *length)
{
    char *end;
    if (*at < '1' || *at > '9')
        return NULL;
    *length = strtoul(at, &end, 10);
    *word = end;
    if (strnlen(end, *length) < *length)
        return NULL;
    for (at = end + *length; at[0] == 'B' && isdigit((unsigned char)at[1]);) {
        size_t tag = strtoul(at + 1, &end, 10);
        at = end + strnlen(end, tag);
    }
    return at;
}

static void add_identifier(struct source_name *name, const char *word, size_t length)
{
    size_t used = strlen(name->text);
    if (!starts_with(word, "_GLOBAL__N")) /* a namespace without a name */
        snprintf(name->text + used, sizeof name->text - used, "%s%.*s", used ? "::" : "",
                 (int)length, word);
}

/* "5table" or "N2ns5tableE". It fails on operators, constructors and members of templates. */
static bool read_qualified(struct source_name *name, const char *at)
{
    bool nested = *at == 'N';
    const char *word;
    size_t length;
    at += strspn(at, "NVKRO");
    do {
        at = read_identifier(at + (*at == 'L'), &word, &length);
        if (!at)
            return false;
        add_identifier(name, word, length);
    } while (nested && *at != 'E');
    return true;
}

/*
 * "4mainE7counter", and then a number if the function has several. The function's parameters can be
 * any type at all, so the variable is found as the identifier that ends the name.
 */
static bool read_local(struct source_name *name, const char *at)
{
    if (!read_qualified(name, at))
        *name = (struct source_name){0};
    while ((at = strchr(at, 'E'))) {
        const char *word;
        size_t length;
        const char *rest = read_identifier(++at, &word, &length);
        if (rest && !rest[strspn(rest, "_.0123456789")]) {
            size_t bare = name->text[0] ? strlen(name->text) + strlen("::") : 0;
            add_identifier(name, word, length);
            name->bare = MIN(bare, strlen(name->text));
            return true;
        }
    }
    return false;
}

struct source_name symbol_source_name(const char *symbol)
{
    struct source_name name = {0};
    if (starts_with(symbol, "_Z") &&
        (symbol[2] == 'Z' ? read_local(&name, symbol + 3) : read_qualified(&name, symbol + 2)))
        return name;

    /* For a static variable in C, clang writes function.name and GCC name.0. */
    name = (struct source_name){0};
    snprintf(name.text, sizeof name.text, "%s", symbol);
    char *dot = strchr(name.text, '.');
    if (dot && !dot[1 + strspn(dot + 1, "0123456789")])
        *dot = '\0';
    else if (dot)
        name.bare = (size_t)(dot + 1 - name.text);
    return name;
}

/* ---- Looking a name up ---- */

/* ORDER: from the best match to none. */
enum match { MATCH_GLOBAL, MATCH_EXACT, MATCH_SOURCE, MATCH_BARE, MATCH_NONE };

static enum match match_of(const struct symbol *symbol, const char *name)
{
    if (strcmp(symbol->name, name) == 0)
        return symbol->global ? MATCH_GLOBAL : MATCH_EXACT;
    if (!starts_with(symbol->name, "_Z") && !strchr(symbol->name, '.'))
        return MATCH_NONE;
    struct source_name own = symbol_source_name(symbol->name);
    return strcmp(own.text, name) == 0              ? MATCH_SOURCE
           : strcmp(own.text + own.bare, name) == 0 ? MATCH_BARE
                                                    : MATCH_NONE;
}

/* Empty if there is none near enough. */
static struct source_name nearest_name(const ob_image *image, const char *name)
{
    struct nearest nearest = {.word = name};
    struct source_name best = {0};
    for (size_t i = 0; i < image->symbol_count; i++) {
        struct source_name own = symbol_source_name(image->symbols[i].name);
        nearest_offer(&nearest, own.text + own.bare);
        nearest_offer(&nearest, own.text);
        if (nearest.best && nearest.best != best.text) {
            snprintf(best.text, sizeof best.text, "%s", nearest.best);
            nearest.best = best.text;
        }
    }
    return best;
}

static ob_status unknown_symbol(const ob_image *image, const char *name, ob_error *error)
{
    if (!image->symbol_count)
        return FAIL(error, OB_ERROR_NOT_FOUND,
                    "%s has no symbol '%s', or any other: use a build that was not stripped",
                    image->name, name);
    struct source_name nearest = nearest_name(image, name);
    error_set(error, OB_ERROR_NOT_FOUND, "%s has no symbol '%s'", image->name, name);
    if (nearest.text[0])
        error_append(error, "; did you mean '%s'?", nearest.text);
    else
        error_append(error, " (a compiler may remove a variable that is static)");
    return OB_ERROR_NOT_FOUND;
}

static ob_status look_up(const struct symbol **result, const ob_image *image, const char *name,
                         ob_error *error)
{
    const struct symbol *found = NULL, *rival = NULL;
    enum match best = MATCH_NONE;
    for (size_t i = 0; i < image->symbol_count; i++) {
        const struct symbol *symbol = &image->symbols[i];
        enum match match = match_of(symbol, name);
        if (match < best) {
            best = match;
            found = symbol;
            rival = NULL;
        } else if (found && match == best && symbol->address != found->address) {
            rival = symbol;
        }
    }
    if (rival)
        return FAIL(error, OB_ERROR_ARGUMENT,
                    "'%s' is ambiguous in %s: it could be %s at 0x%llx or %s at 0x%llx", name,
                    image->name, found->name, (unsigned long long)found->address, rival->name,
                    (unsigned long long)rival->address);
    *result = found;
    return found ? OB_OK : unknown_symbol(image, name, error);
}

/* The bytes between a label and the next symbol or the end of its section. */
static uint64_t room_after(const ob_image *image, const struct symbol *label)
{
    uint64_t end = MAX(label->section_end, label->address);
    for (size_t i = 0; i < image->symbol_count; i++) {
        const struct symbol *other = &image->symbols[i];
        /* A global pointer lands in the middle of whatever happens to be there. */
        if (other->section_end && other->address > label->address &&
            !strstr(other->name, "global_pointer"))
            end = MIN(end, other->address);
    }
    return end - label->address;
}

ob_status ob_image_symbol(ob_symbol *symbol, const ob_image *image, const char *name,
                          ob_error *error)
{
    const struct symbol *found = NULL;
    if (image->module && ob_image_symbol(symbol, image->module, name, NULL) == OB_OK)
        return OB_OK;
    ob_status status = look_up(&found, image, name, error);
    if (!found) /* with a module, what is wrong with the name there matters more */
        return image->module ? ob_image_symbol(symbol, image->module, name, error) : status;
    *symbol = (ob_symbol){found->name, found->address, found->size,
                          found->size ? found->size : room_after(image, found)};
    return OB_OK;
}
