#include "cli/launch_arguments.h"

#include "cli/data_source.h"
#include "cli/messages.h"
#include <string.h>
#include <strings.h>

#define FORMS "in:FILE, out:FILE:TYPE:SHAPE, inout:FILE, local:BYTES or TYPE:VALUE"

bool is_operand(const char *word)
{
    size_t length = strcspn(word, ":/.");
    return *word != '-' && word[length] == ':' && word[length + 1] != ':';
}

/* ---- Before the run ---- */

/* What follows the prefix; NULL if the text has another. */
static const char *after(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* FILE:TYPE:SHAPE. The file's own name may have colons in it. */
static bool read_output(struct operand *operand, const char *text)
{
    ob_error error;
    const char *shape = strrchr(text, ':');
    const char *type = shape ? memrchr(text, ':', (size_t)(shape - text)) : NULL;
    if (!type || type == text)
        return complain("%s: an output needs a file, a type and a shape, as in out:c.npy:f32:32x32",
                        operand->text);
    operand->file = output_path(text_of("%.*s", (int)(type - text), text));
    operand->saved = true;
    return succeeded_for(NULL, operand->text,
                         ob_layout_parse(&operand->array.layout, type + 1, &error), &error);
}

static bool read_input(struct operand *operand, const char *file, bool saved)
{
    ob_error error;
    if (!*file)
        return complain("%s needs a file after it", operand->text);
    if (saved && strcmp(file, "-") == 0)
        return complain("%s: stdin cannot be replaced; name a file", operand->text);
    operand->file = input_path(file);
    operand->saved = saved;
    return succeeded_for(NULL, operand->text, ob_array_load(&operand->array, operand->file, &error),
                         &error);
}

static bool read_local(const struct operand *operand, const char *size, ob_argument *argument)
{
    *argument = ob_argument_local(0);
    return (ob_number_parse(&argument->size, size) && argument->size) ||
           complain("%s: local memory takes a number of bytes, as in local:256", operand->text);
}

static bool read_value(struct operand *operand, ob_argument *argument)
{
    ob_error error;
    if (ob_array_parse(&operand->array, operand->text, &error) != OB_OK)
        return complain("%s: %s\nAn argument is " FORMS ".", operand->text, error.message);
    *argument = ob_argument_value(operand->array.layout.type, operand->array.data);
    argument->size = ob_layout_bytes(&operand->array.layout);
    return true;
}

static bool read_operand(struct operand *operand, ob_argument *argument)
{
    const char *rest;
    *argument = ob_argument_buffer(0);
    if ((rest = after(operand->text, "in:")))
        return read_input(operand, rest, false);
    if ((rest = after(operand->text, "inout:")))
        return read_input(operand, rest, true);
    if ((rest = after(operand->text, "out:")))
        return read_output(operand, rest);
    if ((rest = after(operand->text, "local:")))
        return read_local(operand, rest, argument);
    return read_value(operand, argument);
}

static bool can_be_saved(const struct operand *operand)
{
    ob_error error;
    return succeeded_for(NULL, operand->text, ob_file_check_writable(operand->file, &error),
                         &error) &&
           succeeded_for(NULL, operand->text,
                         ob_array_check_file(operand->file, &operand->array.layout, &error),
                         &error);
}

bool operands_read(struct operands *operands, const struct list *words, struct files *files)
{
    *operands =
        (struct operands){allocate(words->count, sizeof *operands->items),
                          allocate(words->count, sizeof *operands->arguments), words->count};
    for (size_t i = 0; i < words->count; i++) {
        struct operand *operand = &operands->items[i];
        operand->text = words->items[i];
        if (!read_operand(operand, &operands->arguments[i]) ||
            (operand->saved && !can_be_saved(operand)))
            return false;
        files_add(files, operand->saved ? FILE_DATA_OUT : FILE_DATA_IN, operand->file,
                  operand->text);
    }
    return files_are_apart(files);
}

/* NumPy makes f64 and i64 unless it is told otherwise. */
bool operands_check(const struct operands *operands, const ob_kernel *kernel)
{
    for (size_t i = 0; i < operands->count; i++) {
        const struct operand *operand = &operands->items[i];
        ob_type given = operand->array.layout.type, own;
        if (!operand->file || !ob_kernel_element_type(&own, kernel, i))
            continue;
        warn_of_format(operand->file, own);
        if (type_suits(given, own))
            continue;
        if (operand->saved && operand->array.data)
            return complain(
                "%s: the file holds %s and %s takes %s, so it would be spoilt; convert it",
                operand->text, ob_type_name(given), kernel->name, ob_type_name(own));
        complain("warning: %s is %s and %s takes %s; its bytes are not converted", operand->text,
                 ob_type_name(given), kernel->name, ob_type_name(own));
    }
    return true;
}

bool operands_place(struct operands *operands, ob_launcher *launcher)
{
    for (size_t i = 0; i < operands->count; i++) {
        struct operand *operand = &operands->items[i];
        ob_error error;
        if (!operand->file)
            continue;
        if (!succeeded_for(NULL, operand->text,
                           ob_launcher_allocate(&operands->arguments[i].address, launcher,
                                                operand->array.data,
                                                ob_layout_bytes(&operand->array.layout), &error),
                           &error))
            return false;
        ob_array_free(&operand->array);
    }
    return true;
}

/* ---- After it ---- */

static bool save(const struct operand *operand, ob_session *session, uint64_t address)
{
    ob_array array = operand->array;
    ob_range range = {address, ob_layout_bytes(&array.layout)};
    ob_error error;
    ob_session_check_range(session, operand->file, range);
    return succeeded_for(NULL, operand->text, ob_session_map(&array.data, session, range, &error),
                         &error) &&
           succeeded_for(NULL, operand->text, ob_array_save(&array, operand->file, &error), &error);
}

bool operands_save(const struct operands *operands, ob_session *session, const ob_result *result)
{
    bool ok = true;
    for (size_t i = 0; i < operands->count && !*result->summary; i++)
        if (operands->items[i].saved)
            ok &= save(&operands->items[i], session, operands->arguments[i].address);
    return ok;
}
