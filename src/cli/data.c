#include "cli/data.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DIFFERENCES_SHOWN = 8 };

/* ORDER: enum data_role. */
static const struct {
    const char *name, *form;
} roles[] = {
    {"--in", "SYMBOL=FILE, SYMBOL=TYPE:VALUE or SYMBOL=&SYMBOL"},
    {"--out", "SYMBOL=FILE or SYMBOL=FILE:TYPE"},
    {"--print", "SYMBOL or SYMBOL:TYPE"},
    {"--expect", "SYMBOL=FILE or SYMBOL=TYPE:VALUE"},
};

struct data_options data_options_for(char **arguments)
{
    size_t count = 1;
    while (*arguments++)
        count++;
    struct data_options options = {.items = calloc(count, sizeof *options.items)};
    if (!options.items)
        abort();
    return options;
}

bool take_data_option(struct parser *parser, struct data_options *options)
{
    for (enum data_role role = DATA_IN; role <= DATA_EXPECT; role++)
        if (take_value(parser, roles[role].name)) {
            options->items[options->count++] =
                (struct data_option){.role = role, .text = parser->value};
            return true;
        }
    return take_real(parser, "--tolerance", &options->tolerance);
}

static bool went_well(const struct data_option *option, ob_status status, const ob_error *error)
{
    return status == OB_OK ||
           complain("%s %s: %s", roles[option->role].name, option->text, error->message);
}

/* ---- Before the run ---- */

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

/*
 * The layout in which to see a symbol: the one given, or else its own from debug information, or
 * else bytes. A type with no shape takes the whole symbol, in its own shape if that agrees.
 */
static bool choose_layout(ob_layout *layout, const struct data_option *option, const char *given,
                          const ob_image *image, const ob_symbol *symbol)
{
    ob_layout own;
    ob_error error;
    bool has_own = ob_image_layout(&own, image, symbol);
    *layout = has_own ? own : (ob_layout){.type = OB_U8};
    if (given && !went_well(option, ob_layout_parse(layout, given, &error), &error))
        return false;

    size_t size = ob_type_size(layout->type);
    if (!layout->rank && has_own && size == ob_type_size(own.type)) {
        own.type = layout->type;
        *layout = own;
    } else if (!layout->rank && (symbol->size || option->role != DATA_PRINT)) {
        if (symbol->size % size)
            return complain("%s %s: '%s' has %llu bytes, which is not a whole number of %s",
                            roles[option->role].name, option->text, option->symbol,
                            (unsigned long long)symbol->size, ob_type_name(layout->type));
        *layout = (ob_layout){layout->type, 1, {(size_t)symbol->room / size}};
    }
    return (ob_layout_bytes(layout) && ob_layout_bytes(layout) <= symbol->room) ||
           complain("%s %s: '%s' has only %llu bytes", roles[option->role].name, option->text,
                    option->symbol, (unsigned long long)symbol->room);
}

static ob_status address_of(ob_array *array, const ob_image *image, const char *name,
                            ob_error *error)
{
    ob_symbol symbol;
    ob_status status = ob_image_symbol(&symbol, image, name, error);
    if (status != OB_OK)
        return status;
    char text[32];
    snprintf(text, sizeof text, "%s:%llu", ob_type_name(ob_image_pointer_type(image)),
             (unsigned long long)symbol.address);
    return ob_array_parse(array, text, error);
}

/* Reads the right-hand side of an --in or an --expect, which has to fill the symbol exactly. */
static bool read_value(ob_array *array, const struct data_option *option, const ob_image *image,
                       const ob_symbol *symbol)
{
    const char *source = option->file;
    bool literal = strcspn(source, ":") < strcspn(source, "/.") && access(source, F_OK) != 0;
    ob_error error;
    if (!went_well(option,
                   *source == '&' ? address_of(array, image, source + 1, &error)
                   : literal      ? ob_array_parse(array, source, &error)
                                  : ob_array_load(array, source, &error),
                   &error))
        return false;

    size_t size = ob_layout_bytes(&array->layout);
    ob_layout own;
    if (symbol->size ? size == symbol->size : size && size <= symbol->room)
        return true;
    char theirs[64] = "", ours[64] = "";
    if (literal || ob_array_file_is_typed(source))
        snprintf(theirs, sizeof theirs, " (%zu of %s)", ob_layout_count(&array->layout),
                 ob_type_name(array->layout.type));
    if (ob_image_layout(&own, image, symbol))
        snprintf(ours, sizeof ours, " (%zu of %s)", ob_layout_count(&own), ob_type_name(own.type));
    return complain("%s %s: %s has %zu bytes%s, and '%s' holds %llu%s", roles[option->role].name,
                    option->text, source, size, theirs, option->symbol,
                    (unsigned long long)symbol->room, ours);
}

static bool is_float(ob_type type)
{
    return type == OB_F32 || type == OB_F64;
}

/*
 * The bytes of an integer make a poor float, and the other way round. Raw bytes are what they are.
 */
static void warn_of_other_kind(const struct data_option *option, const ob_image *image,
                               const ob_symbol *symbol)
{
    ob_layout own;
    ob_type type = option->array.layout.type;
    if (ob_array_file_is_typed(option->file) && type != OB_U8 &&
        ob_image_layout(&own, image, symbol) && ob_type_size(own.type) > 1 &&
        (is_float(type) || is_float(own.type)) && type != own.type)
        complain("warning: %s holds %s and '%s' is %s; its bytes go in unconverted", option->file,
                 ob_type_name(type), option->symbol, ob_type_name(own.type));
}

static bool prepare(struct data_option *option, ob_session *session, const ob_image *image)
{
    option->symbol = strdup(option->text);
    option->file = option->symbol ? strchr(option->symbol, '=') : NULL;
    if (option->file)
        *option->file++ = '\0';
    if (!option->symbol || !*option->symbol ||
        (option->role == DATA_PRINT ? option->file != NULL : !option->file || !*option->file))
        return complain("%s takes %s, not '%s'", roles[option->role].name, roles[option->role].form,
                        option->text);
    bool takes_value = option->role == DATA_IN || option->role == DATA_EXPECT;
    const char *given =
        takes_value ? NULL : cut_layout(option->file ? option->file : option->symbol);

    ob_symbol symbol;
    ob_layout layout;
    ob_error error;
    if (!went_well(option, ob_image_symbol(&symbol, image, option->symbol, &error), &error))
        return false;
    if (option->role == DATA_IN) {
        if (!read_value(&option->array, option, image, &symbol))
            return false;
        warn_of_other_kind(option, image, &symbol);
        return went_well(option,
                         ob_session_write_symbol(session, option->symbol, option->array.data,
                                                 ob_layout_bytes(&option->array.layout), &error),
                         &error);
    }

    if (option->role == DATA_EXPECT) {
        if (!read_value(&option->expected, option, image, &symbol))
            return false;
        /* Raw bytes are compared as whatever the program says they are. */
        if (option->expected.layout.type == OB_U8 && !ob_array_file_is_typed(option->file) &&
            ob_image_layout(&layout, image, &symbol))
            option->expected.layout = layout;
        layout = option->expected.layout;
    } else if (!choose_layout(&layout, option, given, image, &symbol)) {
        return false;
    }
    return went_well(option, ob_array_create(&option->array, &layout, &error), &error) &&
           went_well(option,
                     ob_session_read_symbol(session, option->symbol, option->array.data, 1, &error),
                     &error) &&
           (option->role != DATA_OUT ||
            (went_well(option, ob_check_writable(option->file, &error), &error) &&
             went_well(option, ob_array_file_accepts(option->file, &layout, &error), &error)));
}

bool data_prepare(struct data_options *options, ob_session *session, const ob_image *image)
{
    for (size_t i = 0; i < options->count; i++)
        if (!prepare(&options->items[i], session, image))
            return false;
    return true;
}

/* ---- After the run ---- */

/* A row to a line, if there is more than one. */
static void print_array(const char *name, const ob_array *array)
{
    const ob_layout *layout = &array->layout;
    size_t row = layout->rank > 1 ? layout->shape[layout->rank - 1] : 0;
    char text[OB_ELEMENT_TEXT];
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
        char got[OB_ELEMENT_TEXT], wanted[OB_ELEMENT_TEXT];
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
    bool exited = result->outcome == OB_OUTCOME_EXIT || result->outcome == OB_OUTCOME_CHECK,
         ok = true;
    for (struct data_option *option = options->items; option < options->items + options->count;
         option++) {
        ob_error error;
        if (option->role == DATA_IN || (!exited && option->role != DATA_PRINT))
            continue;
        size_t size = ob_layout_bytes(&option->array.layout);
        if (!went_well(
                option,
                ob_session_read_symbol(session, option->symbol, option->array.data, size, &error),
                &error) ||
            (exited &&
             !went_well(option, ob_session_check_output(session, option->symbol, size, &error),
                        &error)))
            ok = false;
        else if (option->role == DATA_PRINT)
            print_array(option->symbol, &option->array);
        else if (option->role == DATA_OUT)
            ok &= went_well(option, ob_array_save(&option->array, option->file, &error), &error);
        else if (!meets_expectation(option, options->tolerance))
            *matched = false;
    }
    return ok;
}
