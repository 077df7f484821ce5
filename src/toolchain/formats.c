/*
 * The small C library's printf shows "*float*" for %f and drops the upper half of a %lld, unasked.
 */
#include "toolchain/toolchain.h"

#include "base/error.h"
#include "image/image.h"
#include <ctype.h>

enum { MOST_WARNINGS = 5 };

/* The first conversion that needs floats or 64 bits, and its length; or NULL. */
static const char *unsupported_conversion(const char *format, bool long_is_64, int *length)
{
    for (const char *start = format; (start = strchr(start, '%'));) {
        const char *size = start + 1 + strspn(start + 1, "-+#0123456789.*");
        const char *letter = size + strspn(size, "lLjhzt");
        bool wide = !long_is_64 && (strncmp(size, "ll", 2) == 0 || *size == 'j');
        *length = (int)(letter + 1 - start);
        if (*letter && (strchr("fFeEgGaA", *letter) || (wide && strchr("diuoxX", *letter))))
            return start;
        start = letter + (*letter != '\0');
    }
    return NULL;
}

static bool is_text(char character)
{
    return isprint((unsigned char)character) || isspace((unsigned char)character);
}

void warn_of_formats(const ob_image *image, const ob_machine *machine,
                     const ob_build_options *options)
{
    size_t size, warnings = 0;
    const char *data = image_section(image, ".rodata", &size);
    if (!data || !options->notice ||
        (!image_find(image, "__i_vfprintf") && !image_find(image, "__i_vfscanf")))
        return;
    for (size_t start = 0, end = 0; end < size && warnings < MOST_WARNINGS; end++) {
        if (is_text(data[end]))
            continue;
        int length;
        const char *conversion =
            data[end] ? NULL : unsupported_conversion(data + start, image->xlen == 64, &length);
        if (conversion) {
            ob_error warning;
            error_set(&warning, OB_OK,
                      "warning: printf on %s is integer-only, and will get %.*s wrong in \"%.*s\". "
                      "Build with -m coral-highmem, "
                      "or with --set toolchain.libc=full and about 10K more of %s",
                      machine->name, length, conversion,
                      (int)MIN(strcspn(data + start, "\r\n"), 60), data + start,
                      machine->toolchain.code->name);
            options->notice(options->context, warning.message);
            warnings++;
        }
        start = end + 1;
    }
}
