/* NumPy's .npy format, versions 1.0 to 3.0: a magic string, a Python dictionary, then the data. */
#include "array/formats.h"

#include "base/error.h"
#include "base/text.h"
#include <stdio.h>
#include <stdlib.h>

#define MAGIC "\x93NUMPY"
enum { MAGIC_SIZE = 6, ALIGNMENT = 64, MAX_HEADER = 65535 };

/* ORDER: ob_type. */
static const char *const type_codes[] = {"u1", "i1", "u2", "i2", "u4", "i4",
                                         "u8", "i8", "f4", "f8", NULL};

struct header {
    ob_layout layout;
    bool big_endian, column_major;
    size_t size; /* in the file */
};

/* The text of a key's value and all that follows it, or "" if the key is missing. */
static const char *value_of(const char *dictionary, const char *key)
{
    const char *at = strstr(dictionary, key);
    if (!at)
        return "";
    at += strlen(key);
    at += strspn(at, "'\" ");
    return *at == ':' ? at + 1 + strspn(at + 1, " ") : "";
}

static ob_status malformed(ob_error *error)
{
    return FAIL(error, OB_ERROR_FORMAT, "its .npy header is malformed");
}

static ob_status parse_shape(ob_layout *layout, const char *text, ob_error *error)
{
    if (*text++ != '(')
        return malformed(error);
    for (text += strspn(text, " "); *text != ')'; text += strspn(text, "L, ")) {
        char *end;
        if (*text < '0' || *text > '9')
            return malformed(error);
        if (layout->rank == OB_MAX_RANK)
            return FAIL(error, OB_ERROR_FORMAT, "it has more than the limit of %d dimensions",
                        OB_MAX_RANK);
        layout->shape[layout->rank++] = strtoull(text, &end, 10);
        text = end;
    }
    return OB_OK;
}

static ob_status parse_header(struct header *header, const char *text, ob_error *error)
{
    const char *type = value_of(text, "descr"), *order = value_of(text, "fortran_order");
    *header = (struct header){.column_major = starts_with(order, "True")};
    if (!*type || (!header->column_major && !starts_with(order, "False")))
        return malformed(error);
    TRY(parse_shape(&header->layout, value_of(text, "shape"), error));
    if (*type == '[')
        return FAIL(error, OB_ERROR_FORMAT,
                    "it holds records; save their bytes with array.tofile() or .view('u1')");

    char code[16];
    header->big_endian = type[1] == '>';
    type += 1 + strspn(type + 1, "<>|=");
    snprintf(code, sizeof code, "%.*s", (int)strcspn(type, "'\""), type);
    int index = strcmp(code, "b1") == 0 ? OB_U8 : -1;
    for (int i = 0; type_codes[i]; i++)
        if (strcmp(code, type_codes[i]) == 0)
            index = i;
    if (index < 0)
        return FAIL(error, OB_ERROR_FORMAT,
                    "its dtype is '%s'; use .astype() or .view() to make it bool, an integer, "
                    "float32 or float64",
                    code);
    header->layout.type = (ob_type)index;
    return OB_OK;
}

/* Copies the elements into row-major order and the host's byte order. */
static void unpack(uint8_t *out, const uint8_t *in, const struct header *header)
{
    const ob_layout *layout = &header->layout;
    size_t size = ob_type_size(layout->type), count = ob_layout_count(layout);
    if (!header->column_major && !header->big_endian) {
        memcpy(out, in, count * size);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        size_t from = header->column_major ? 0 : i, rest = i;
        for (size_t axis = layout->rank; header->column_major && axis-- > 0;) {
            from = from * layout->shape[axis] + rest % layout->shape[axis];
            rest /= layout->shape[axis];
        }
        store_le(out + i * size, size, load_ordered(in + from * size, size, header->big_endian));
    }
}

static ob_status read_header(struct header *header, const struct bytes *file, ob_error *error)
{
    if (file->size < MAGIC_SIZE + 6 || memcmp(file->data, MAGIC, MAGIC_SIZE) != 0)
        return FAIL(error, OB_ERROR_FORMAT,
                    "it is not a .npy file; if it is raw bytes, give it another ending");
    unsigned version = file->data[MAGIC_SIZE];
    if (version < 1 || version > 3)
        return FAIL(error, OB_ERROR_FORMAT, "it is .npy version %u, and 1 to 3 are known", version);

    size_t length_size = version == 1 ? 2 : 4, start = MAGIC_SIZE + 2 + length_size;
    size_t length = load_le(file->data + MAGIC_SIZE + 2, length_size);
    if (length > MAX_HEADER)
        return FAIL(error, OB_ERROR_FORMAT, "its .npy header is larger than the limit of %s bytes",
                    grouped(MAX_HEADER).text);
    if (length > file->size - start)
        return FAIL(error, OB_ERROR_FORMAT, "its .npy header is truncated");
    char *text = strndup((const char *)file->data + start, length);
    if (!text)
        return OUT_OF_MEMORY(error);
    ob_status status = parse_header(header, text, error);
    free(text);
    header->size = start + length;
    return status;
}

static ob_status check_promise(const struct header *header, size_t file_size, ob_error *error)
{
    size_t promised = ob_layout_bytes(&header->layout), present = file_size - header->size;
    if (promised != present)
        return FAIL(error, OB_ERROR_FORMAT, "its header promises %s bytes of data, and %s follow",
                    grouped(promised).text, grouped(present).text);
    return OB_OK;
}

ob_status npy_peek(ob_layout *layout, FILE *in, size_t file_size, ob_error *error)
{
    uint8_t start[ALIGNMENT + MAX_HEADER];
    struct header header;
    TRY(read_header(&header, &(struct bytes){start, fread(start, 1, sizeof start, in)}, error));
    *layout = header.layout;
    return check_promise(&header, file_size, error);
}

ob_status npy_decode(ob_array *array, const struct bytes *file, ob_error *error)
{
    struct header header;
    TRY(read_header(&header, file, error));
    TRY(check_promise(&header, file->size, error));
    TRY(ob_array_create(array, &header.layout, error));
    unpack(array->data, file->data + header.size, &header);
    return OB_OK;
}

ob_status npy_encode(struct bytes *file, const ob_array *array, ob_error *error)
{
    const ob_layout *layout = &array->layout;
    char text[256 + 24 * OB_MAX_RANK], *end = text;
    end += sprintf(end, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                   ob_type_size(layout->type) == 1 ? '|' : '<', type_codes[layout->type]);
    for (size_t i = 0; i < layout->rank; i++)
        end += sprintf(end, "%s%zu", i ? ", " : "", layout->shape[i]);
    end += sprintf(end, "%s), }", layout->rank == 1 ? "," : "");
    size_t start = MAGIC_SIZE + 4;
    while ((start + (size_t)(end - text) + 1) % ALIGNMENT)
        *end++ = ' ';
    *end++ = '\n';

    size_t length = (size_t)(end - text), size = ob_layout_bytes(layout);
    file->size = start + length + size;
    file->data = malloc(file->size);
    if (!file->data)
        return OUT_OF_MEMORY(error);
    memcpy(file->data, MAGIC "\1", MAGIC_SIZE + 2); /* its NUL is the minor version */
    store_le(file->data + MAGIC_SIZE + 2, 2, length);
    memcpy(file->data + start, text, length);
    memcpy(file->data + start + length, array->data, size);
    return OB_OK;
}
