#include "cli/operands.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define FORMS "in:FILE, out:FILE:TYPE:SHAPE, inout:FILE, local:BYTES or TYPE:VALUE"

bool is_operand(const char *word)
{
    size_t length = strcspn(word, ":/.");
    return *word != '-' && word[length] == ':' && word[length + 1] != ':';
}

static bool went_well_for(const struct operand *operand, ob_status status, const ob_error *error)
{
    return status == OB_OK || complain("%s: %s", operand->text, error->message);
}

/* ---- Before the run ---- */

/* What follows the prefix; NULL if the text has another. */
static char *after(const char *text, const char *prefix)
{
    if (strncasecmp(text, prefix, strlen(prefix)) != 0)
        return NULL;
    char *rest = strdup(text + strlen(prefix));
    if (!rest)
        abort();
    return rest;
}

/* The file's own name may have colons in it. */
static bool read_output(struct operand *operand)
{
    ob_error error;
    char *shape = strrchr(operand->file, ':'),
         *type = shape ? memrchr(operand->file, ':', (size_t)(shape - operand->file)) : NULL;
    if (!type || type == operand->file)
        return complain("%s: an output needs a file, a type and a shape, as in out:c.npy:f32:32x32",
                        operand->text);
    *type = '\0';
    return went_well_for(operand, ob_layout_parse(&operand->array.layout, type + 1, &error),
                         &error);
}

static bool read_input(struct operand *operand)
{
    ob_error error;
    if (!*operand->file)
        return complain("%s needs a file after it", operand->text);
    return went_well_for(operand, ob_array_load(&operand->array, operand->file, &error), &error);
}

static bool read_local(const struct operand *operand, ob_argument *argument)
{
    *argument = ob_local_argument(0);
    return (ob_number_parse(&argument->size, strchr(operand->text, ':') + 1) && argument->size) ||
           complain("%s: local memory takes a number of bytes, as in local:256", operand->text);
}

static bool read_value(struct operand *operand, ob_argument *argument)
{
    ob_error error;
    if (ob_array_parse(&operand->array, operand->text, &error) != OB_OK)
        return complain("%s: %s\nAn argument is " FORMS ".", operand->text, error.message);
    *argument = ob_value_argument(operand->array.layout.type, operand->array.data);
    argument->size = ob_layout_bytes(&operand->array.layout);
    return true;
}

static bool read_operand(struct operand *operand, ob_argument *argument)
{
    *argument = ob_buffer_argument(0);
    if ((operand->saved = (operand->file = after(operand->text, "out:"))))
        return read_output(operand);
    if ((operand->saved = (operand->file = after(operand->text, "inout:"))) ||
        (operand->file = after(operand->text, "in:")))
        return read_input(operand);
    return strncasecmp(operand->text, "local:", strlen("local:")) == 0
               ? read_local(operand, argument)
               : read_value(operand, argument);
}

static bool can_be_saved(const struct operands *earlier, const struct operand *operand,
                         const struct job *job)
{
    ob_error error;
    for (const struct operand *other = earlier->items; other < operand; other++)
        if (other->saved && strcmp(other->file, operand->file) == 0)
            return complain("%s and %s would both be saved as %s; name another file", other->text,
                            operand->text, operand->file);
    return job_spares_inputs(job, operand->text, operand->file) &&
           went_well_for(operand, ob_file_check_writable(operand->file, &error), &error) &&
           went_well_for(operand,
                         ob_array_file_accepts(operand->file, &operand->array.layout, &error),
                         &error);
}

static bool is_spared(const struct operand *operand, const char *option, const char *output)
{
    return !output ||
           (strcmp(output, operand->file) != 0 && !is_same_file(output, operand->file)) ||
           complain("%s would overwrite the file of %s; name another", option, operand->text);
}

bool operands_read(struct operands *operands, const struct list *words, const struct job *job)
{
    *operands =
        (struct operands){calloc(words->count + 1, sizeof *operands->items),
                          calloc(words->count + 1, sizeof *operands->arguments), words->count};
    if (!operands->items || !operands->arguments)
        abort();
    for (size_t i = 0; i < words->count; i++) {
        struct operand *operand = &operands->items[i];
        operand->text = words->items[i];
        if (!read_operand(operand, &operands->arguments[i]) ||
            (operand->saved && !can_be_saved(operands, operand, job)) ||
            (operand->file && !(is_spared(operand, "--json", job->json) &&
                                is_spared(operand, "--trace", job->limits.trace))))
            return false;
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
        if (!went_well_for(operand,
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
    return went_well_for(operand, ob_session_map(&array.data, session, range, &error), &error) &&
           went_well_for(operand, ob_array_save(&array, operand->file, &error), &error);
}

bool operands_save(const struct operands *operands, ob_session *session, const ob_result *result)
{
    bool ok = true;
    for (size_t i = 0; i < operands->count && !*result->summary; i++)
        if (operands->items[i].saved)
            ok &= save(&operands->items[i], session, operands->arguments[i].address);
    return ok;
}
