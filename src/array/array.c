/* Element types, layouts, and elements as text. */
#include "array/formats.h"

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

/* ORDER: ob_type. */
static const char *const type_names[] = {"u8",  "i8",  "u16", "i16", "u32", "i32",
                                         "u64", "i64", "f32", "f64", NULL};

const char *ob_type_name(ob_type type)
{
    return type_names[type];
}

size_t ob_type_size(ob_type type)
{
    return type == OB_F32 ? 4 : type == OB_F64 ? 8 : (size_t)1 << type / 2;
}

static bool is_float(ob_type type)
{
    return type_names[type][0] == 'f';
}

static bool is_signed(ob_type type)
{
    return type_names[type][0] == 'i';
}

/* Reads the type that `*text` starts with, and leaves `*text` at the colon or the end. */
static ob_status parse_type(ob_type *type, const char **text, ob_error *error)
{
    int length = (int)strcspn(*text, ":");
    char word[8];
    snprintf(word, sizeof word, "%.*s", length, *text);
    int index = word_index(type_names, trim(word));
    if (index < 0) {
        error_set(error, OB_ERROR_ARGUMENT, "unknown type '%.*s'; the choices are ", length, *text);
        error_append_words(error, type_names);
        return OB_ERROR_ARGUMENT;
    }
    *type = (ob_type)index;
    *text += length;
    return OB_OK;
}

ob_status ob_layout_parse(ob_layout *layout, const char *text, ob_error *error)
{
    *layout = (ob_layout){0};
    TRY(parse_type(&layout->type, &text, error));
    for (const char *at = text; *at; layout->rank++) {
        int length = (int)strcspn(++at, "xX");
        uint64_t extent;
        if (layout->rank == OB_MAX_RANK)
            return FAIL(error, OB_ERROR_ARGUMENT, "a shape has at most %d dimensions", OB_MAX_RANK);
        if (!ob_number_parse(&extent, path_format("%.*s", length, at).text) || !extent)
            return FAIL(error, OB_ERROR_ARGUMENT, "'%s' is not a shape such as 1024 or 32x32",
                        text + 1);
        layout->shape[layout->rank] = extent;
        at += length;
    }
    return OB_OK;
}

static size_t times(size_t a, size_t b)
{
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

size_t ob_layout_count(const ob_layout *layout)
{
    size_t count = 1;
    for (size_t i = 0; i < layout->rank; i++)
        count = times(count, layout->shape[i]);
    return count;
}

size_t ob_layout_bytes(const ob_layout *layout)
{
    return times(ob_layout_count(layout), ob_type_size(layout->type));
}

ob_status ob_array_create(ob_array *array, const ob_layout *layout, ob_error *error)
{
    size_t size = ob_layout_bytes(layout);
    *array = (ob_array){.layout = *layout};
    if (size > MAX_ARRAY_BYTES)
        return FAIL(error, OB_ERROR_FIT, "the array is larger than the limit of 4 GiB");
    array->data = calloc(size + 1, 1);
    return array->data ? OB_OK : OUT_OF_MEMORY(error);
}

void ob_array_free(ob_array *array)
{
    if (!array)
        return;
    free(array->data);
    array->data = NULL;
}

static bool parse_float(void *element, ob_type type, const char *text)
{
    char *end;
    double value;
    locale_t former = plain_locale_enter();
    errno = 0;
    if (type == OB_F32)
        value = *(float *)element = strtof(text, &end);
    else
        value = *(double *)element = strtod(text, &end);
    bool overflows = errno == ERANGE && isinf(value);
    plain_locale_leave(former);
    return end != text && !*end && !overflows;
}

/* Hex may give the bits of a negative number: i8:0xff is -1. */
static bool parse_integer(void *element, ob_type type, const char *text)
{
    bool negative = *text == '-';
    uint64_t magnitude, most = low_mask(8 * (unsigned)ob_type_size(type));
    if (!ob_number_parse(&magnitude, text + (negative || *text == '+')))
        return false;
    if (negative)
        most = is_signed(type) ? most / 2 + 1 : 0;
    else if (is_signed(type) && strncasecmp(text, "0x", 2) != 0)
        most /= 2;
    store_le(element, ob_type_size(type), negative ? -magnitude : magnitude);
    return magnitude <= most;
}

/* Reads "TYPE" or "TYPE:SHAPE" from before `values`, which is the last colon. */
static ob_status parse_heading(ob_layout *layout, const char *text, const char *values,
                               ob_error *error)
{
    char *heading = strndup(text, (size_t)(values - text));
    ob_status status = heading ? ob_layout_parse(layout, heading, error) : OUT_OF_MEMORY(error);
    free(heading);
    TRY(status);
    if (!*values)
        return FAIL(error, OB_ERROR_ARGUMENT, "a value must follow the type, as in u32:7");

    size_t count = 1;
    for (const char *at = values; *at; at++)
        count += *at == ',';
    if (!layout->rank)
        layout->shape[layout->rank++] = count;
    if (ob_layout_count(layout) != count)
        return FAIL(error, OB_ERROR_ARGUMENT, "%.*s takes %zu values, not %zu",
                    (int)(values - text), text, ob_layout_count(layout), count);
    return OB_OK;
}

ob_status ob_array_parse(ob_array *array, const char *text, ob_error *error)
{
    const char *colon = strrchr(text, ':'), *values = colon ? colon : text + strlen(text);
    ob_layout layout;
    array->data = NULL;
    TRY(parse_heading(&layout, text, values, error));
    TRY(ob_array_create(array, &layout, error));

    text = values;
    for (uint8_t *element = array->data; *text++; element += ob_type_size(layout.type)) {
        char word[128];
        int length = (int)strcspn(text, ",");
        if (snprintf(word, sizeof word, "%.*s", length, text) >= (int)sizeof word ||
            !(is_float(layout.type) ? parse_float : parse_integer)(element, layout.type,
                                                                   trim(word))) {
            ob_array_free(array);
            return FAIL(error, OB_ERROR_ARGUMENT, "'%s' is not a number that fits %s", word,
                        type_names[layout.type]);
        }
        text += length;
    }
    return OB_OK;
}

static int128_t integer_at(const ob_array *array, size_t index)
{
    size_t size = ob_type_size(array->layout.type);
    uint64_t bits = load_le((const uint8_t *)array->data + index * size, size);
    return is_signed(array->layout.type) ? sign_extend(bits, 8 * (unsigned)size) : (int128_t)bits;
}

static double float_at(const ob_array *array, size_t index)
{
    return array->layout.type == OB_F32 ? ((const float *)array->data)[index]
                                        : ((const double *)array->data)[index];
}

const char *ob_array_format(char text[OB_MAX_ELEMENT_TEXT], const ob_array *array, size_t index)
{
    ob_type type = array->layout.type;
    if (is_signed(type)) {
        snprintf(text, OB_MAX_ELEMENT_TEXT, "%" PRId64, (int64_t)integer_at(array, index));
    } else if (!is_float(type)) {
        snprintf(text, OB_MAX_ELEMENT_TEXT, "%" PRIu64, (uint64_t)integer_at(array, index));
    } else {
        double value = float_at(array, index);
        locale_t former = plain_locale_enter();
        for (int digits = 6; digits <= 17; digits++) {
            snprintf(text, OB_MAX_ELEMENT_TEXT, "%.*g", digits, value);
            if ((type == OB_F32 ? strtof(text, NULL) : strtod(text, NULL)) == value)
                break;
        }
        plain_locale_leave(former);
    }
    return text;
}

bool ob_array_agrees(const ob_array *a, const ob_array *b, size_t index, double tolerance)
{
    if (!is_float(a->layout.type))
        return fabs((double)(integer_at(a, index) - integer_at(b, index))) <= tolerance;
    double x = float_at(a, index), y = float_at(b, index);
    return x == y || (isnan(x) && isnan(y)) || fabs(x - y) <= tolerance;
}
