/* Follows the images down a chain, by the device's rules, to settle their types. */
#include "tile/tiling.h"

struct walk {
    ob_tiling *tiling;
    ob_tile_type handed[OB_TILE_MAX_OPERANDS + 1]; /* by the operations so far, up to a 0 */
    const struct operation *giver;
    size_t made;  /* how many of the handed images are a kernel's outputs; they come first */
    size_t taken; /* inputs that the chain needs so far, which may be more than it has */
};

static size_t count_of(const ob_tile_type *types)
{
    size_t count = 0;
    while (ob_tile_type_size(types[count]))
        count++;
    return count;
}

/* An ob_tile_kernel is two pointers and then its types. */
static ob_status read_signature(struct signature *signature, const ob_tiling *tiling,
                                const struct operation *operation, struct ob_frames_step *step,
                                ob_error *error)
{
    const struct symbol *kernel = image_find(tiling->program, operation->symbol);
    size_t word = session_word_size(tiling->session);
    size_t list = OB_TILE_MAX_OPERANDS * sizeof(ob_tile_type), size = 0;
    const uint8_t *bytes = kernel ? image_bytes_at(tiling->program, kernel->address, &size) : NULL;
    if (!bytes || !kernel->global || kernel->size != 3 * word + 2 * list || size < kernel->size ||
        !image_function_at(tiling->program, load_le(bytes, word)))
        return FAIL(error, OB_ERROR_NOT_FOUND,
                    "%s has no kernel called %s; begin its function with OB_TILE_KERNEL(%s, "
                    ".inputs = {OB_TILE_U8}, .outputs = {OB_TILE_U8}), or name another as %s:NAME",
                    operation->file, operation->symbol, operation->symbol, operation->file);
    step->data = kernel->address;
    memcpy(signature->inputs, bytes + 2 * word, list);
    memcpy(signature->outputs, bytes + 2 * word + list, list);
    if (!count_of(signature->inputs) && !count_of(signature->outputs))
        return FAIL(error, OB_ERROR_ARGUMENT, "%s needs .inputs or .outputs", operation->text);
    return OB_OK;
}

static ob_tile_type offered_at(const struct walk *walk, size_t operand)
{
    size_t handed = count_of(walk->handed), input = walk->taken + operand - handed;
    if (operand < handed)
        return walk->handed[operand];
    return input < walk->tiling->input_count && walk->tiling->inputs[input].layout.type == OB_I16
               ? OB_TILE_I16
               : OB_TILE_U8;
}

static void append_types(ob_error *error, const ob_tile_type *types)
{
    for (size_t i = 0; i < count_of(types); i++)
        error_append(error, "%s %s", i ? " and" : "", pixel_name(types[i]).text);
    error_append(error, "%s", count_of(types) ? "" : " nothing");
}

static ob_status refuse_link(const struct walk *walk, const struct operation *operation,
                             const struct signature *signature, ob_error *error)
{
    error_set(error, OB_ERROR_ARGUMENT, "%s gives", walk->giver->text);
    append_types(error, walk->handed);
    error_append(error, ", and %s takes", operation->text);
    append_types(error, signature->inputs);
    if (walk->handed[0] == OB_TILE_I16 && walk->handed[1] == OB_TILE_I16)
        error_append(error, "; put magnitude between them");
    else if (walk->handed[0] == OB_TILE_I16 && signature->inputs[0] == OB_TILE_U8)
        error_append(error, "; put narrow between them");
    return OB_ERROR_ARGUMENT;
}

static ob_status add_image(ob_tiling *tiling, ob_tile_type type, ob_error *error)
{
    if (tiling->job.image_count == OB_TILE_MAX_IMAGES)
        return FAIL(error, OB_ERROR_ARGUMENT, "a chain has at most %d inputs and outputs",
                    OB_TILE_MAX_IMAGES);
    tiling->job.images[tiling->job.image_count++].type = type;
    return OB_OK;
}

static ob_status follow(struct walk *walk, const struct operation *operation,
                        struct ob_frames_step *step, ob_error *error)
{
    struct signature signature = {0};
    ob_tile_type offered[] = {offered_at(walk, 0), offered_at(walk, 1)};
    ob_symbol maker;
    TRY(ob_image_symbol(&maker, walk->tiling->program, operation->maker, error));
    step->maker = maker.address;
    if (operation->builtin)
        TRY(builtin_signature(&signature, operation, step, offered, error));
    else
        TRY(read_signature(&signature, walk->tiling, operation, step, error));

    size_t handed = count_of(walk->handed);
    if (walk->giver && memcmp(walk->handed, signature.inputs, handed * sizeof *walk->handed) != 0)
        return refuse_link(walk, operation, &signature, error);
    for (size_t i = handed; i < count_of(signature.inputs); i++, walk->taken++)
        TRY(add_image(walk->tiling, signature.inputs[i], error));
    size_t gives = count_of(signature.outputs);
    walk->made = gives ? gives : walk->made;
    memcpy(walk->handed, gives ? signature.outputs : signature.inputs, sizeof walk->handed);
    walk->giver = operation;
    return OB_OK;
}

ob_status chain_resolve(ob_tiling *tiling, ob_error *error)
{
    struct walk walk = {tiling};
    struct ob_frames_job *job = &tiling->job;
    for (size_t i = 0; i < job->step_count; i++)
        TRY(follow(&walk, &tiling->operations[i], &job->steps[i], error));
    if (walk.taken != tiling->input_count)
        return FAIL(error, OB_ERROR_ARGUMENT, "the chain takes %zu image%s, and was given %zu",
                    walk.taken, walk.taken == 1 ? "" : "s", tiling->input_count);
    for (size_t i = 0; i < tiling->input_count; i++)
        TRY(pixels_check(&tiling->inputs[i], (ob_tile_type)job->images[i].type, error));
    for (size_t i = 0; i < walk.made; i++)
        TRY(add_image(tiling, walk.handed[i], error));
    return OB_OK;
}
