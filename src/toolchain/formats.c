/* The small C library's printf silently shows "*float*" for %f, and half of a %lld. */
#include "toolchain/toolchain.h"

#include "base/error.h"
#include <ctype.h>

enum { MAX_WARNINGS = 5, MAX_QUOTED = 60, ESCAPE = 0x1b };

/* Whether the percent sign at `start` is only part of a sentence: "5% a day", "% faster". */
static bool is_prose(const char *format, const char *start, const char *letter)
{
    return start[1] == ' ' && ((start > format && isdigit((unsigned char)start[-1])) ||
                               (letter == start + 2 && isalpha((unsigned char)letter[1])));
}

/* The first conversion that needs floats or 64 bits, and its length; or NULL. */
static const char *unsupported_conversion(const char *format, bool long_is_64, int *length)
{
    for (const char *start = format; (start = strchr(start, '%'));) {
        const char *size = start + 1 + strspn(start + 1, "-+ #0123456789.*");
        const char *letter = size + strspn(size, "lLjhzt");
        bool wide = !long_is_64 && (strncmp(size, "ll", 2) == 0 || *size == 'j');
        *length = (int)(letter + 1 - start);
        if (*letter && (strchr("fFeEgGaA", *letter) || (wide && strchr("diuoxX", *letter))) &&
            !is_prose(format, start, letter))
            return start;
        start = letter + (*letter != '\0');
    }
    return NULL;
}

/* The length of the UTF-8 character at `at`; 0 if there is none that a message would hold. */
static size_t character_length(const char *at, size_t room)
{
    unsigned char first = (unsigned char)*at;
    if (first < 0x80)
        return isprint(first) || isspace(first) || first == ESCAPE || first == '\a' ||
               first == '\b';
    return utf8_length(at, room);
}

/* Its first line, with nothing that a terminal would act on. */
static void append_quoted(ob_error *warning, const char *text)
{
    size_t length = MIN(strcspn(text, "\r\n"), MAX_QUOTED);
    for (size_t i = 0; i < length; i++)
        error_append(warning, iscntrl((unsigned char)text[i]) ? "\\%03o" : "%c", text[i]);
}

static void warn(const char *format, const char *conversion, int length, const ob_machine *machine,
                 const ob_build_options *options)
{
    ob_error warning;
    error_set(&warning, OB_OK,
              "warning: printf on %s is integer-only, and will get %.*s wrong in \"", machine->name,
              length, conversion);
    append_quoted(&warning, format);
    error_append(&warning, "\". Build with %s--set toolchain.libc=full and about 10K more of %s",
                 machine_device(machine, REGION_CORAL_CONTROL) ? "-m coral-highmem, or with " : "",
                 machine->toolchain.code->name);
    options->notice(options->context, warning.message);
}

void formats_warn(const ob_image *image, const ob_machine *machine, const ob_build_options *options)
{
    size_t size, warnings = 0;
    const char *data = image_section(image, ".rodata", &size);
    if (!data || !options->notice ||
        (!image_find(image, "__i_vfprintf") && !image_find(image, "__i_vfscanf")))
        return;
    for (size_t start = 0, end = 0; end < size && warnings < MAX_WARNINGS; end++) {
        size_t step = character_length(data + end, size - end);
        if (step) {
            end += step - 1;
            continue;
        }
        int length;
        const char *conversion =
            data[end] ? NULL : unsupported_conversion(data + start, image->xlen == 64, &length);
        if (conversion) {
            warn(data + start, conversion, length, machine, options);
            warnings++;
        }
        start = end + 1;
    }
}
