/* Finds symbols by name and by address. */
#include "image/image.h"

#include "base/error.h"
#include "base/text.h"
#include <stdio.h>

const struct symbol *image_find(const ob_image *image, const char *name)
{
    /* ELF lists the local symbols first. */
    for (size_t i = image->symbol_count; i-- > 0;)
        if (strcmp(image->symbols[i].name, name) == 0)
            return &image->symbols[i];
    return NULL;
}

const struct symbol *image_function_at(const ob_image *image, uint64_t pc)
{
    const struct symbol *best = NULL;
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
    for (size_t i = image->symbol_count; i-- > 0;)
        if (range_holds(image->symbols[i].address, image->symbols[i].size, address, 1))
            return &image->symbols[i];
    return NULL;
}

/* "a::b" as C++ mangles it: "1a1b". */
static void mangle(char *out, size_t capacity, const char *name)
{
    *out = '\0';
    for (size_t used = 0; *name && used < capacity; name += strspn(name, ":")) {
        size_t length = strcspn(name, ":");
        used += (size_t)snprintf(out + used, capacity - used, "%zu%.*s", length, (int)length, name);
        name += length;
    }
}

/* Whether `symbol` is what a compiler made of `name`: mangled, or a function's static variable. */
static bool stands_for(const char *symbol, const char *name, const char *mangled)
{
    if (strncmp(symbol, "_Z", 2) == 0) {
        bool nested = symbol[2] == 'N';
        const char *rest = symbol + 2 + strspn(symbol + 2, "NL");
        size_t length = strlen(mangled);
        return strncmp(rest, mangled, length) == 0 && (!nested || rest[length] == 'E');
    }
    const char *dot = strchr(symbol, '.');
    size_t length = strlen(name);
    return dot && (strcmp(dot + 1, name) == 0 || /* clang: function.name; GCC: name.0 */
                   (dot == symbol + length && strncmp(symbol, name, length) == 0 &&
                    dot[1 + strspn(dot + 1, "0123456789")] == '\0'));
}

static ob_status unknown_symbol(const ob_image *image, const char *name, ob_error *error)
{
    if (!image->symbol_count)
        return FAIL(error, OB_ERROR_NOT_FOUND,
                    "%s has no symbol '%s', or any other: use a build that was not stripped",
                    image->name, name);
    struct nearest nearest = {.word = name};
    for (size_t i = 0; i < image->symbol_count; i++)
        nearest_offer(&nearest, image->symbols[i].name);
    error_set(error, OB_ERROR_NOT_FOUND, "%s has no symbol '%s'", image->name, name);
    if (nearest.best)
        error_append(error, "; did you mean '%s'?", nearest.best);
    else
        error_append(error, " (a compiler may remove a variable that is static)");
    return OB_ERROR_NOT_FOUND;
}

static ob_status look_up(const struct symbol **result, const ob_image *image, const char *name,
                         ob_error *error)
{
    const struct symbol *exact = image_find(image, name), *found = exact;
    char mangled[256];
    if (!exact)
        mangle(mangled, sizeof mangled, name);
    for (size_t i = 0; i < image->symbol_count && !(exact && exact->global); i++) {
        const struct symbol *symbol = &image->symbols[i];
        if (exact ? strcmp(symbol->name, name) != 0 : !stands_for(symbol->name, name, mangled))
            continue;
        if (found && found->address != symbol->address)
            return FAIL(error, OB_ERROR_ARGUMENT,
                        "'%s' is ambiguous in %s: it could be %s at 0x%llx or %s at 0x%llx", name,
                        image->name, found->name, (unsigned long long)found->address, symbol->name,
                        (unsigned long long)symbol->address);
        found = symbol;
    }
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
    const struct symbol *found;
    TRY(look_up(&found, image, name, error));
    *symbol = (ob_symbol){found->name, found->address, found->size,
                          found->size ? found->size : room_after(image, found)};
    return OB_OK;
}
