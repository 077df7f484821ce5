#include "cli/data_source.h"

#include "cli/messages.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum form { FORM_RAW_FILE, FORM_TYPED_FILE, FORM_LITERAL, FORM_NUMBERS, FORM_ADDRESS };

/* The first is enough to tell a list of numbers from a name. */
static bool starts_with_number(const char *text)
{
    char word[128], *end;
    uint64_t whole;
    snprintf(word, sizeof word, "%.*s", (int)strcspn(text, ","), text);
    (void)strtod(word, &end);
    return (end != word && !*end) || ob_number_parse(&whole, word + (*word == '-'));
}

static enum form form_of(const char *text)
{
    if (*text == '&')
        return FORM_ADDRESS;
    bool exists = access(text, F_OK) == 0;
    if (!exists && strcspn(text, ":") < strcspn(text, "/."))
        return FORM_LITERAL;
    if (!exists && starts_with_number(text))
        return FORM_NUMBERS;
    return ob_array_file_is_typed(text) ? FORM_TYPED_FILE : FORM_RAW_FILE;
}

static ob_status parse_as(ob_array *array, ob_type type, const char *values, ob_error *error)
{
    char *text = text_of("%s:%s", ob_type_name(type), values);
    ob_status status = ob_array_parse(array, text, error);
    free(text);
    return status;
}

static ob_status address_of(ob_array *array, const ob_image *image, const char *name,
                            ob_error *error)
{
    ob_symbol symbol;
    ob_status status = ob_image_symbol(&symbol, image, name, error);
    if (status != OB_OK)
        return status;
    char text[32];
    snprintf(text, sizeof text, "%llu", (unsigned long long)symbol.address);
    return parse_as(array, ob_image_pointer_type(image), text, error);
}

/* Suggests the first type in which the numbers can be read and fill the variable. */
static bool ask_for_type(const struct data_option *option, const ob_symbol *symbol)
{
    static const ob_type types[] = {OB_I32, OB_U32, OB_F32, OB_I64, OB_U64,
                                    OB_F64, OB_I16, OB_U16, OB_I8,  OB_U8};
    ob_type guess = strchr(option->file, '.') ? OB_F32 : OB_I32;
    for (size_t i = sizeof types / sizeof *types; i-- > 0;) {
        ob_array array;
        if (parse_as(&array, types[i], option->file, NULL) == OB_OK &&
            ob_layout_bytes(&array.layout) == symbol->room)
            guess = types[i];
        ob_array_free(&array);
    }
    return complain("%s %s: no debug information says what numbers '%s' holds; give a type, as in "
                    "%s=%s:%s",
                    data_option_name(option), option->text, option->symbol, option->symbol,
                    ob_type_name(guess), option->file);
}

/* ---- Whether it suits the variable. `own` is the variable's layout, or NULL. ---- */

static bool fills(const struct data_option *option, const ob_layout *given, bool typed,
                  const ob_symbol *symbol, const ob_layout *own)
{
    size_t size = ob_layout_bytes(given);
    if (symbol->size ? size == symbol->size : size && size <= symbol->room)
        return true;
    char theirs[64] = "", ours[64] = "";
    if (typed)
        snprintf(theirs, sizeof theirs, " (%zu of %s)", ob_layout_count(given),
                 ob_type_name(given->type));
    if (own)
        snprintf(ours, sizeof ours, " (%zu of %s)", ob_layout_count(own), ob_type_name(own->type));
    return complain("%s %s: %s has %zu bytes%s, and '%s' holds %llu%s", data_option_name(option),
                    option->text, option->file, size, theirs, option->symbol,
                    (unsigned long long)symbol->room, ours);
}

static bool is_float(ob_type type)
{
    return type == OB_F32 || type == OB_F64;
}

bool type_suits(ob_type given, ob_type own)
{
    bool floats = is_float(given) || is_float(own);
    return given == OB_U8 || ob_type_size(own) == 1 ||
           (floats ? given == own : ob_type_size(given) == ob_type_size(own));
}

void warn_of_format(const char *path, ob_type own)
{
    if (ob_type_size(own) > 1 && names_another_format(path))
        complain("warning: %s is taken to be raw bytes, whatever its name says; use a .npy file",
                 path);
}

/* The bytes of a small integer make a float that is nearly zero, which any tolerance would pass. */
static bool check_type(const struct data_option *option, ob_type given, ob_type own)
{
    if (type_suits(given, own))
        return true;
    if ((is_float(given) || is_float(own)) && option->role == DATA_EXPECT)
        return complain("--expect %s: %s holds %s and '%s' is %s; give the values as %s",
                        option->text, option->file, ob_type_name(given), option->symbol,
                        ob_type_name(own), ob_type_name(own));
    complain("warning: %s holds %s and '%s' is %s; its bytes %s unconverted", option->file,
             ob_type_name(given), option->symbol, ob_type_name(own),
             option->role == DATA_IN ? "go in" : "are compared");
    return true;
}

struct shape_text {
    char text[OB_MAX_RANK * sizeof "x18446744073709551615"];
};

static struct shape_text shape_text(const ob_layout *layout)
{
    struct shape_text result = {0};
    for (size_t axis = 0, used = 0; axis < layout->rank; axis++)
        used += (size_t)snprintf(result.text + used, sizeof result.text - used, "%s%zu",
                                 axis ? "x" : "", layout->shape[axis]);
    return result;
}

/* Another rank is the usual way to fill a flat buffer. The same one, reordered, is a mistake. */
static void warn_of_shape(const struct data_option *option, const ob_layout *given,
                          const ob_layout *own)
{
    if (given->rank == own->rank && ob_type_size(given->type) == ob_type_size(own->type) &&
        memcmp(given->shape, own->shape, own->rank * sizeof *own->shape) != 0)
        complain(
            "warning: %s is %s and '%s' is %s; its elements are taken in order, not transposed",
            option->file, shape_text(given).text, option->symbol, shape_text(own).text);
}

bool data_source_read(ob_array *array, const struct data_option *option, const ob_image *image,
                      const ob_symbol *symbol)
{
    const char *text = option->file;
    enum form form = form_of(text);
    ob_layout layout;
    const ob_layout *own = ob_image_layout(&layout, image, symbol) ? &layout : NULL;
    if (form == FORM_NUMBERS && !own)
        return ask_for_type(option, symbol);

    /* A wrong file may be a huge one. */
    ob_layout ahead;
    if ((form == FORM_RAW_FILE || form == FORM_TYPED_FILE) &&
        ob_array_peek(&ahead, text, NULL) == OB_OK && ob_layout_bytes(&ahead) > symbol->room)
        return fills(option, &ahead, form == FORM_TYPED_FILE, symbol, own);

    ob_error error;
    ob_status status = form == FORM_ADDRESS   ? address_of(array, image, text + 1, &error)
                       : form == FORM_NUMBERS ? parse_as(array, own->type, text, &error)
                       : form == FORM_LITERAL ? ob_array_parse(array, text, &error)
                                              : ob_array_load(array, text, &error);
    if (!data_succeeded(option, status, &error) ||
        !fills(option, &array->layout, form != FORM_RAW_FILE, symbol, own))
        return false;
    if (!own)
        return true;
    warn_of_format(text, own->type);
    warn_of_shape(option, &array->layout, own);
    if (!check_type(option, array->layout.type, own->type))
        return false;

    /* Bytes are compared as whatever the program says they are, unless they may be pixels. */
    bool is_bytes = array->layout.type == OB_U8 && (form != FORM_TYPED_FILE || is_float(own->type));
    if (is_bytes || form == FORM_NUMBERS)
        array->layout = *own;
    if (is_bytes)
        ob_image_reorder(image, array);
    return true;
}
