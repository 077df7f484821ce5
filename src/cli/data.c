#include "cli/data.h"

#include "cli/data_source.h"
#include "cli/messages.h"
#include <stdio.h>
#include <string.h>

enum { DIFFERENCES_SHOWN = 8 };

/* ORDER: enum data_role. */
static const struct {
    const char *name, *form;
    enum file_role file;
} roles[] = {
    {"--in", "SYMBOL=FILE, SYMBOL=TYPE:VALUE or SYMBOL=&SYMBOL", FILE_DATA_IN},
    {"--out", "SYMBOL=FILE or SYMBOL=FILE:TYPE", FILE_DATA_OUT},
    {"--print", "SYMBOL or SYMBOL:TYPE"},
    {"--expect", "SYMBOL=FILE or SYMBOL=TYPE:VALUE", FILE_INPUT},
};

/* Cuts a final ":TYPE" or ":TYPE:SHAPE" off the text, and returns it. A C++ name keeps its "::". */
static char *cut_layout(char *text)
{
    for (char *colon = text; (colon = strchr(colon, ':')); colon += strspn(colon, ":"))
        if (colon[1] != ':' && !strpbrk(colon, "/.")) {
            *colon = '\0';
            return colon + 1;
        }
    return NULL;
}

static struct data_option parse(const struct parser *parser, enum data_role role)
{
    char *file = text_of("%s", parser->value), *symbol = strsep(&file, "=");
    struct data_option option = {role, parser->value, symbol};
    if (!*symbol || (role == DATA_PRINT ? file != NULL : !file || !*file))
        refuse_value(parser, roles[role].form);
    if (role == DATA_PRINT) {
        option.layout = cut_layout(symbol);
    } else if (role == DATA_OUT) {
        option.layout = cut_layout(file);
        option.file = output_path(file);
    } else {
        option.file = input_path(file);
    }
    return option;
}

bool take_data_option(struct parser *parser, struct data_options *options)
{
    for (enum data_role role = DATA_IN; role <= DATA_EXPECT; role++)
        if (take_value(parser, roles[role].name)) {
            options->items = resize(options->items, options->count + 1, sizeof *options->items);
            options->items[options->count++] = parse(parser, role);
            return true;
        }
    return take_real(parser, "--tolerance", &options->tolerance);
}

void data_add_files(const struct data_options *options, struct files *files)
{
    for (size_t i = 0; i < options->count; i++) {
        const struct data_option *option = &options->items[i];
        files_add(files, roles[option->role].file, option->file, data_option_name(option));
    }
}

const char *data_option_name(const struct data_option *option)
{
    return roles[option->role].name;
}

bool data_succeeded(const struct data_option *option, ob_status status, const ob_error *error)
{
    return succeeded_for(data_option_name(option), option->text, status, error);
}

/* ---- Before the run ---- */

/*
 * The layout in which to see a symbol: the one given, or else its own from debug information, or
 * else bytes. A type with no shape takes the whole symbol, in its own shape if that agrees.
 */
static bool choose_layout(ob_layout *layout, const struct data_option *option,
                          const ob_image *image, const ob_symbol *symbol)
{
    ob_layout own;
    ob_error error;
    bool has_own = ob_image_layout(&own, image, symbol);
    *layout = has_own ? own : (ob_layout){.type = OB_U8};
    if (option->layout &&
        !data_succeeded(option, ob_layout_parse(layout, option->layout, &error), &error))
        return false;

    size_t size = ob_type_size(layout->type);
    if (!layout->rank && has_own && size == ob_type_size(own.type)) {
        own.type = layout->type;
        *layout = own;
    } else if (!layout->rank && (symbol->size || option->role != DATA_PRINT)) {
        if (symbol->size % size)
            return complain("%s %s: '%s' has %llu bytes, which is not a whole number of %s",
                            data_option_name(option), option->text, option->symbol,
                            (unsigned long long)symbol->size, ob_type_name(layout->type));
        *layout = (ob_layout){layout->type, 1, {(size_t)symbol->room / size}};
    }
    return (ob_layout_bytes(layout) && ob_layout_bytes(layout) <= symbol->room) ||
           complain("%s %s: '%s' has only %llu bytes", data_option_name(option), option->text,
                    option->symbol, (unsigned long long)symbol->room);
}

static bool write_input(const struct data_option *option, ob_session *session)
{
    const ob_array *array = &option->array;
    ob_error error;
    ob_status status = ob_session_write_symbol(session, option->symbol, array->data,
                                               ob_layout_bytes(&array->layout), &error);
    return data_succeeded(option, status, &error);
}

static bool prepare(struct data_option *option, ob_session *session, const ob_image *image)
{
    ob_symbol symbol;
    ob_layout layout;
    ob_error error;
    if (!data_succeeded(option, ob_image_symbol(&symbol, image, option->symbol, &error), &error))
        return false;
    if (option->role == DATA_IN) {
        if (!data_source_read(&option->array, option, image, &symbol))
            return false;
        ob_image_reorder(image, &option->array);
        return write_input(option, session);
    }

    if (option->role == DATA_EXPECT) {
        if (!data_source_read(&option->expected, option, image, &symbol))
            return false;
        layout = option->expected.layout;
    } else if (!choose_layout(&layout, option, image, &symbol)) {
        return false;
    }
    if (option->role == DATA_OUT)
        warn_of_format(option->file, layout.type);
    return data_succeeded(option, ob_array_create(&option->array, &layout, &error), &error) &&
           data_succeeded(
               option,
               ob_session_read_symbol(session, option->symbol, option->array.data, 1, &error),
               &error) &&
           (option->role != DATA_OUT ||
            (data_succeeded(option, ob_file_check_writable(option->file, &error), &error) &&
             data_succeeded(option, ob_array_check_file(option->file, &layout, &error), &error)));
}

bool data_prepare(struct data_options *options, ob_session *session, const ob_image *image)
{
    options->image = image;
    for (size_t i = 0; i < options->count; i++)
        if (!prepare(&options->items[i], session, image))
            return false;
    return true;
}

bool data_repeat(const struct data_options *options, ob_session *session)
{
    for (size_t i = 0; i < options->count; i++)
        if (options->items[i].role == DATA_IN && !write_input(&options->items[i], session))
            return false;
    return true;
}

/* ---- After the run ---- */

/* A row to a line, if there is more than one. */
static void print_array(const char *name, const ob_array *array)
{
    const ob_layout *layout = &array->layout;
    size_t row = layout->rank > 1 ? layout->shape[layout->rank - 1] : 0;
    char text[OB_MAX_ELEMENT_TEXT];
    printf("%s =", name);
    for (size_t i = 0, count = ob_layout_count(layout); i < count; i++)
        printf("%s %s", row && i % row == 0 ? "\n " : "", ob_array_format(text, array, i));
    putchar('\n');
}

static void print_subscripts(const ob_layout *layout, size_t index)
{
    size_t stride = ob_layout_count(layout);
    for (size_t axis = 0; axis < layout->rank; axis++) {
        stride /= layout->shape[axis];
        fprintf(stderr, "[%zu]", index / stride % layout->shape[axis]);
    }
}

static bool meets_expectation(const struct data_option *option, double tolerance)
{
    size_t count = ob_layout_count(&option->array.layout), differences = 0,
           first[DIFFERENCES_SHOWN];
    for (size_t i = 0; i < count; i++)
        if (!ob_array_agrees(&option->array, &option->expected, i, tolerance) &&
            differences++ < DIFFERENCES_SHOWN)
            first[differences - 1] = i;
    if (!differences)
        return true;
    complain("'%s' differs from %s in %zu of %zu elements:", option->symbol, option->file,
             differences, count);
    for (size_t i = 0; i < differences && i < DIFFERENCES_SHOWN; i++) {
        char got[OB_MAX_ELEMENT_TEXT], wanted[OB_MAX_ELEMENT_TEXT];
        fprintf(stderr, "  %s", option->symbol);
        print_subscripts(&option->array.layout, first[i]);
        fprintf(stderr, " is %s, expected %s\n", ob_array_format(got, &option->array, first[i]),
                ob_array_format(wanted, &option->expected, first[i]));
    }
    return false;
}

bool data_collect(struct data_options *options, ob_session *session, const ob_result *result,
                  bool *matched)
{
    bool ok = true;
    bool exited = (result->outcome == OB_OUTCOME_EXIT || result->outcome == OB_OUTCOME_CHECK) &&
                  !result->fault.cause;
    for (size_t i = 0; i < options->count; i++) {
        struct data_option *option = &options->items[i];
        ob_error error;
        if (option->role == DATA_IN || (!exited && option->role != DATA_PRINT))
            continue;
        size_t size = ob_layout_bytes(&option->array.layout);
        if (!data_succeeded(
                option,
                ob_session_read_symbol(session, option->symbol, option->array.data, size, &error),
                &error) ||
            (exited &&
             !data_succeeded(option, ob_session_check_symbol(session, option->symbol, size, &error),
                             &error))) {
            ok = false;
            continue;
        }
        /* A raw file has the bytes as they are in memory. */
        if (option->role != DATA_OUT || ob_array_file_is_typed(option->file))
            ob_image_reorder(options->image, &option->array);
        if (option->role == DATA_PRINT)
            print_array(option->symbol, &option->array);
        else if (option->role == DATA_OUT)
            ok &=
                data_succeeded(option, ob_array_save(&option->array, option->file, &error), &error);
        else if (!meets_expectation(option, options->tolerance))
            *matched = false;
    }
    return ok;
}
