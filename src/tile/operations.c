/* The list of operations, as users type it. */
#include "tile/tiling.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

/* Each takes the words after the name, one at a time. Returns false for one that it cannot use. */
typedef bool parameter_fn(struct ob_frames_step *step, const char *word, unsigned index);

static bool is_word(const char *word, const char *wanted)
{
    return strcasecmp(word, wanted) == 0;
}

static bool parse_integer(int32_t *value, const char *word)
{
    uint64_t size;
    if (!ob_number_parse(&size, word + (*word == '-')) || size >= INT32_MAX)
        return false;
    *value = *word == '-' ? -(int32_t)size : (int32_t)size;
    return true;
}

static bool take_result(struct ob_frames_step *step, const char *word, unsigned index)
{
    (void)index;
    step->result = is_word(word, "u8") ? OB_TILE_U8 : OB_TILE_I16;
    return is_word(word, "u8") || is_word(word, "i16") || is_word(word, "s16");
}

static bool take_policy(struct ob_frames_step *step, const char *word, unsigned index)
{
    if (is_word(word, "wrap"))
        step->overflow = OB_VISION_WRAP;
    return is_word(word, "wrap") || is_word(word, "saturate") || take_result(step, word, index);
}

/* One number is OpenVX's binary threshold, which is strict. Two are its range, which is not. */
static bool take_bound(struct ob_frames_step *step, const char *word, unsigned index)
{
    int32_t bound;
    if (index > 1 || !parse_integer(&bound, word))
        return false;
    step->range = index ? (ob_vision_range){step->range.lowest - 1, bound, UINT8_MAX, 0}
                        : (ob_vision_range){bound + 1, INT32_MAX, UINT8_MAX, 0};
    return step->range.lowest <= step->range.highest;
}

static bool take_shift(struct ob_frames_step *step, const char *word, unsigned index)
{
    uint64_t shift;
    if (index || !ob_number_parse(&shift, word) || shift > 7)
        return false;
    step->shift = (uint8_t)shift;
    return true;
}

static bool take_scale(struct ob_frames_step *step, const char *word, unsigned index)
{
    uint64_t scale;
    if (!ob_number_parse(&scale, word))
        return take_result(step, word, index);
    step->shift = (uint8_t)(bit_length(scale) - 1);
    return is_power_of_two(scale) && scale <= (uint64_t)1 << 31;
}

enum { EITHER }; /* u8 or i16 */

/* device/frames/frames.c has a function for each. */
static const struct builtin {
    const char *name;
    unsigned inputs, outputs;
    ob_tile_type takes, gives; /* EITHER gives i16 if that is asked for, or is taken */
    parameter_fn *take;
    const char *form;
} builtins[] = {
    {"add", 2, 1, EITHER, EITHER, take_policy, "add[:wrap][:i16]"},
    {"subtract", 2, 1, EITHER, EITHER, take_policy, "subtract[:wrap][:i16]"},
    {"absdiff", 2, 1, EITHER, EITHER, take_result, "absdiff[:i16]"},
    {"threshold", 1, 1, EITHER, OB_TILE_U8, take_bound,
     "threshold:128 or threshold:LOWEST:HIGHEST"},
    {"box3x3", 1, 1, OB_TILE_U8, OB_TILE_U8},
    {"gaussian3x3", 1, 1, OB_TILE_U8, OB_TILE_U8},
    {"sobel3x3", 1, 2, OB_TILE_U8, OB_TILE_I16},
    {"magnitude", 2, 1, OB_TILE_I16, OB_TILE_I16},
    {"median3x3", 1, 1, OB_TILE_U8, OB_TILE_U8},
    {"erode3x3", 1, 1, OB_TILE_U8, OB_TILE_U8},
    {"dilate3x3", 1, 1, OB_TILE_U8, OB_TILE_U8},
    {"convolve", 1, 1, OB_TILE_U8, EITHER, take_scale,
     "convolve:MATRIX.npy[:SCALE][:i16], where the scale is a power of two"},
    {"narrow", 1, 1, OB_TILE_I16, OB_TILE_U8, take_shift, "narrow[:SHIFT], by 0 to 7 bits"},
};

ob_status builtin_signature(struct signature *signature, const struct operation *operation,
                            struct ob_frames_step *step, const ob_tile_type offered[2],
                            ob_error *error)
{
    const struct builtin *builtin = operation->builtin;
    ob_tile_type asked = step->result;
    bool is_wide = asked == OB_TILE_I16;
    for (unsigned i = 0; i < builtin->inputs; i++) {
        ob_tile_type type = builtin->takes;
        if (type == EITHER)
            type = offered[i] == OB_TILE_I16 ? OB_TILE_I16 : OB_TILE_U8;
        signature->inputs[i] = step->inputs[i] = type;
        is_wide |= type == OB_TILE_I16;
    }
    step->result = builtin->gives != EITHER ? builtin->gives : is_wide ? OB_TILE_I16 : OB_TILE_U8;
    for (unsigned i = 0; i < builtin->outputs; i++)
        signature->outputs[i] = step->result;

    if (asked && asked != step->result)
        return FAIL(error, OB_ERROR_ARGUMENT, "%s takes i16, and so gives it; put narrow after it",
                    operation->text);
    /* Most likely the bound was meant for a picture of 16 bits, which is about to be scaled. */
    if (builtin->take == take_bound && !is_wide && step->range.lowest > UINT8_MAX + 1)
        return FAIL(error, OB_ERROR_ARGUMENT,
                    "%s takes u8, which ends at 255; for deeper pixels give it i16 in a .npy file",
                    operation->text);
    return OB_OK;
}

/* ---- Matrices ---- */

static bool is_side(size_t side)
{
    return side % 2 && side <= OB_VISION_MAX_SIDE;
}

static ob_status read_matrix(struct operation *operation, struct ob_frames_step *step,
                             ob_error *error)
{
    ob_array matrix;
    if (!ob_array_file_is_typed(operation->file))
        return FAIL(error, OB_ERROR_FORMAT, "%s has no type or shape; use a .png or .npy file",
                    operation->file);
    TRY(ob_array_peek(&matrix.layout, operation->file, error));
    const size_t *shape = matrix.layout.shape;
    if (matrix.layout.rank != 2 || !is_side(shape[0]) || !is_side(shape[1]))
        return FAIL(error, OB_ERROR_ARGUMENT, "a matrix needs two odd sides of up to %d",
                    OB_VISION_MAX_SIDE);
    step->height = (uint8_t)shape[0];
    step->width = (uint8_t)shape[1];
    TRY(ob_array_load(&matrix, operation->file, error));
    ob_status status = OB_OK;
    size_t count = MIN(ob_layout_count(&matrix.layout), COUNT_OF(operation->weights));
    for (size_t i = 0; i < count && status == OB_OK; i++) {
        char text[OB_MAX_ELEMENT_TEXT];
        double weight = real_parse(ob_array_format(text, &matrix, i), NULL);
        if (weight >= INT16_MIN && weight <= INT16_MAX && weight == (int16_t)weight)
            operation->weights[i] = (int16_t)weight;
        else
            status = FAIL(error, OB_ERROR_ARGUMENT,
                          "the weight %s is not a whole number from -32768 to 32767; multiply them "
                          "by a power of two, and give that as the scale, as in convolve:%s:256",
                          text, operation->file);
    }
    ob_array_free(&matrix);
    return status;
}

/* ---- The list ---- */

static char *keep(ob_tiling *tiling, const char *start, const char *text)
{
    strings_add(&tiling->texts, "%s%s", start, text);
    return tiling->texts.failed ? NULL : tiling->texts.items[tiling->texts.count - 1];
}

static ob_status refuse_name(const char *name, ob_error *error)
{
    struct nearest nearest = {name};
    for (size_t i = 0; i < COUNT_OF(builtins); i++)
        nearest_offer(&nearest, builtins[i].name);
    error_set(error, OB_ERROR_ARGUMENT, "there is no operation '%s'; ", name);
    if (nearest.best)
        error_append(error, "did you mean %s? ", nearest.best);
    error_append(error, "%s choices are", nearest.best ? "The" : "the");
    for (size_t i = 0; i < COUNT_OF(builtins); i++)
        error_append(error, " %s,", builtins[i].name);
    error_append(error, " or a C file");
    return OB_ERROR_ARGUMENT;
}

static ob_status parse_builtin(struct operation *operation, struct ob_frames_step *step, char *rest,
                               ob_error *error)
{
    const struct builtin *builtin = operation->builtin;
    bool has_matrix = builtin->take == take_scale;
    bool ok = rest || !(has_matrix || builtin->take == take_bound);
    if (ok && has_matrix)
        ok = ends_with(operation->file = trim(strsep(&rest, ":")), ".npy");
    for (unsigned i = 0; ok && rest; i++)
        ok = builtin->take && builtin->take(step, trim(strsep(&rest, ":")), i);
    if (!ok)
        return FAIL(error, OB_ERROR_ARGUMENT, "it is written as %s",
                    builtin->form ? builtin->form : builtin->name);
    return has_matrix ? read_matrix(operation, step, error) : OB_OK;
}

/* Unless it is named, the kernel of blur-2.c is blur_2. */
static const char *kernel_in(ob_tiling *tiling, const char *file)
{
    char *name = keep(tiling, "", basename(file));
    if (name)
        *strrchr(name, '.') = '\0';
    for (char *at = name; at && *at; at++)
        if (!isalnum((unsigned char)*at))
            *at = '_';
    return name;
}

static ob_status parse_operation(ob_tiling *tiling, const char *text, ob_error *error)
{
    struct operation *operation = &tiling->operations[tiling->job.step_count];
    struct ob_frames_step *step = &tiling->job.steps[tiling->job.step_count++];
    char *rest = keep(tiling, "", operation->text = text);
    if (!rest)
        return OUT_OF_MEMORY(error);
    const char *name = trim(strsep(&rest, ":"));
    if (ob_build_recognises(name)) {
        operation->file = name;
        operation->maker = "ob_frames_own";
        operation->symbol = rest ? trim(rest) : kernel_in(tiling, name);
        return OB_OK;
    }
    for (size_t i = 0; i < COUNT_OF(builtins); i++)
        if (is_word(name, builtins[i].name))
            operation->builtin = &builtins[i];
    if (!operation->builtin)
        return refuse_name(name, error);
    operation->maker = keep(tiling, "ob_frames_", operation->builtin->name);
    ob_status status = parse_builtin(operation, step, rest, error);
    if (status != OB_OK)
        error_prefix(error, "%s: ", text);
    return status;
}

ob_status operations_parse(ob_tiling *tiling, const char *list, ob_error *error)
{
    for (char *rest = keep(tiling, "", list); rest;) {
        if (tiling->job.step_count == OB_TILE_MAX_KERNELS)
            return FAIL(error, OB_ERROR_ARGUMENT, "a chain has at most %d operations",
                        OB_TILE_MAX_KERNELS);
        TRY(parse_operation(tiling, trim(strsep(&rest, ",")), error));
    }
    return tiling->texts.failed ? OUT_OF_MEMORY(error) : OB_OK;
}
