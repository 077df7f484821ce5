/* Building the program for a chain, and moving images to and from it. */
#include "tile/tiling.h"

#include <stdlib.h>

enum { ROW_ALIGNMENT = 16, IMAGE_ALIGNMENT = 64, SHARED_HEAP = 1 << 20 };

static ob_status check_input(const ob_tiling_input *input, const ob_tiling_input *first,
                             ob_error *error)
{
    const size_t *shape = input->layout.shape, *wanted = first->layout.shape;
    if (input->layout.rank < 2 || input->layout.rank > 3 || !ob_layout_count(&input->layout))
        return FAIL(error, OB_ERROR_ARGUMENT,
                    "%s is not an image; that needs the shape HEIGHTxWIDTH or "
                    "HEIGHTxWIDTHxCHANNELS, with a pixel or more",
                    input->name);
    if (shape[0] > OB_TILE_MAX_SIDE || shape[1] > OB_TILE_MAX_SIDE)
        return FAIL(error, OB_ERROR_FIT, "%s is %zux%zu, and a side is at most %s", input->name,
                    shape[1], shape[0], grouped(OB_TILE_MAX_SIDE).text);
    if (shape[0] != wanted[0] || shape[1] != wanted[1])
        return FAIL(error, OB_ERROR_ARGUMENT, "%s is %zux%zu, and needs to be %zux%zu like %s",
                    input->name, shape[1], shape[0], wanted[1], wanted[0], first->name);
    return OB_OK;
}

static ob_status take_inputs(ob_tiling *tiling, const ob_tiling_input *inputs, size_t count,
                             ob_error *error)
{
    if (!count || count > OB_TILE_MAX_IMAGES)
        return FAIL(error, OB_ERROR_ARGUMENT, "a chain takes 1 to %d images", OB_TILE_MAX_IMAGES);
    for (size_t i = 0; i < count; i++) {
        TRY(check_input(&inputs[i], inputs, error));
        tiling->inputs[tiling->input_count++] = inputs[i];
    }
    tiling->job.height = (int32_t)inputs->layout.shape[0];
    tiling->job.width = (int32_t)inputs->layout.shape[1];
    return OB_OK;
}

/* ---- The program ---- */

/* The largest writable memory that is not set aside for tiles. */
static const struct region *memory_for_frames(const ob_machine *machine)
{
    const struct region *best = machine->toolchain.data;
    for (const struct region *at = machine->regions; at < machine->regions + machine->region_count;
         at++)
        if (best && at->type == REGION_MEMORY && at->access & ACCESS_WRITE &&
            at != machine->toolchain.scratch && at->size > best->size)
            best = at;
    return best;
}

static void add_operation(struct strings *arguments, const struct operation *operation)
{
    strings_add(arguments, "-Wl,--undefined=%s", operation->maker);
    if (!operation->symbol)
        return;
    strings_add(arguments, "-Wl,--undefined=%s", operation->symbol);
    /* The compiler would take -a.c for an option, and @a.c for a file of them. */
    struct path file =
        path_format("%s%s", strchr("-@", *operation->file) ? "./" : "", operation->file);
    if (word_index((const char *const *)arguments->items, file.text) < 0)
        strings_add(arguments, "%s", file.text);
}

static ob_status build_program(ob_tiling *tiling, const char *name, const ob_build_options *given,
                               ob_error *error)
{
    const ob_machine *machine = tiling->session->machine;
    const struct toolchain *toolchain = &machine->toolchain;
    ob_build_options options = OB_BUILD_OPTIONS_INIT;
    TRY(options_adopt(&options, sizeof options, given, error));
    if (toolchain->data && !options.heap_size && memory_for_frames(machine) == toolchain->data)
        options.heap_size = MIN(SHARED_HEAP, toolchain->data->size / 64);
    if (toolchain->data && !options.stack_size && toolchain->scratch == toolchain->data)
        options.stack_size = MIN(toolchain->stack, toolchain->data->size / 8);

    struct strings arguments = {0};
    strings_add(&arguments, "-lob_frames");
    for (size_t i = 0; i < tiling->job.step_count && !arguments.failed; i++)
        add_operation(&arguments, &tiling->operations[i]);
    for (const char *const *at = options.arguments; at && *at; at++)
        strings_add(&arguments, "%s", *at);
    strings_add(&arguments, "-lob_board");
    strings_add(&arguments, "-lob_tile");
    strings_add(&arguments, "-lob_vision");
    options.arguments = (const char *const *)arguments.items;
    options.output = name;
    ob_status status = arguments.failed
                           ? OUT_OF_MEMORY(error)
                           : ob_build_image(&tiling->program, machine, &options, error);
    strings_free(&arguments);
    return status;
}

/* ---- Where the images go ---- */

static uint64_t address_of(const ob_tiling *tiling, const char *name)
{
    const struct symbol *symbol = image_find(tiling->program, name);
    return symbol ? symbol->address : 0;
}

/* Above the program's own things and its heap, and below its stack and scratch memory. */
static ob_range room_in(const ob_tiling *tiling, const struct region *memory)
{
    const ob_image *program = tiling->program;
    const struct toolchain *toolchain = &tiling->session->machine->toolchain;
    uint64_t start = memory->base, end = memory->base + memory->size;
    for (const struct segment *at = program->segments;
         at < program->segments + program->segment_count; at++)
        if (range_holds(memory->base, memory->size, at->virtual, at->memory_size))
            start = MAX(start, at->virtual + at->memory_size);
    if (memory == toolchain->data) {
        start = MAX(start, address_of(tiling, "__heap_end__"));
        end = address_of(tiling,
                         memory == toolchain->scratch ? "__scratch_start__" : "__stack_start__");
    }
    start = round_up(start, IMAGE_ALIGNMENT);
    return (ob_range){start, end > start ? end - start : 0};
}

static size_t weights_size(const struct ob_frames_step *step)
{
    return sizeof(int16_t) * step->width * step->height;
}

static size_t size_of(const ob_tiling *tiling, const struct ob_frames_image *image)
{
    return (size_t)image->stride * (size_t)tiling->job.height;
}

static ob_status place_images(ob_tiling *tiling, ob_error *error)
{
    struct ob_frames_job *job = &tiling->job;
    const ob_machine *machine = tiling->session->machine;
    const struct region *memory = memory_for_frames(machine);
    ob_range room = room_in(tiling, memory);
    uint64_t used = 0;
    for (struct ob_frames_step *step = job->steps; step < job->steps + job->step_count; step++)
        if (weights_size(step)) {
            step->data = room.address + used;
            used += round_up(weights_size(step), IMAGE_ALIGNMENT);
        }
    for (struct ob_frames_image *at = job->images; at < job->images + job->image_count; at++) {
        size_t row = (size_t)job->width * ob_tile_type_size((ob_tile_type)at->type);
        at->address = room.address + used;
        at->stride = (uint32_t)round_up(row, ROW_ALIGNMENT);
        used += round_up(size_of(tiling, at), IMAGE_ALIGNMENT);
    }
    if (used <= room.size)
        return OB_OK;
    return FAIL(error, OB_ERROR_FIT,
                "%s does not fit %s: at %dx%d the chain's images need %s bytes, and %s has %s "
                "free. Raise %s.size with --set.",
                tiling->inputs->name, machine->name, job->width, job->height, grouped(used).text,
                shouted(memory->name).text, grouped(room.size).text, memory->name);
}

/* ---- The API ---- */

static ob_status load_program(ob_tiling *tiling, ob_error *error)
{
    TRY(ob_session_load(tiling->session, tiling->program, error));
    for (size_t i = 0; i < tiling->job.step_count; i++) {
        const struct ob_frames_step *step = &tiling->job.steps[i];
        if (weights_size(step))
            TRY(ob_session_write(tiling->session, step->data, tiling->operations[i].weights,
                                 weights_size(step), error));
    }
    return OB_OK;
}

static ob_status prepare(ob_tiling *tiling, const char *operations, const ob_tiling_input *inputs,
                         size_t input_count, const ob_build_options *build, ob_error *error)
{
    TRY(operations_parse(tiling, operations, error));
    for (size_t i = 0; i < tiling->job.step_count; i++)
        tiling->names[i] = tiling->operations[i].text;
    TRY(take_inputs(tiling, inputs, input_count, error));
    TRY(build_program(tiling, operations, build, error));
    TRY(chain_resolve(tiling, error));
    TRY(place_images(tiling, error));
    return load_program(tiling, error);
}

ob_status ob_tiling_open(ob_tiling **tiling, ob_session *session, const char *operations,
                         const ob_tiling_input *inputs, size_t input_count,
                         const ob_build_options *build, ob_error *error)
{
    if (!(*tiling = calloc(1, sizeof **tiling)))
        return OUT_OF_MEMORY(error);
    (*tiling)->session = session;
    session->tile_chain = (*tiling)->names;
    ob_status status = prepare(*tiling, operations, inputs, input_count, build, error);
    if (status != OB_OK) {
        ob_tiling_free(*tiling);
        *tiling = NULL;
    }
    return status;
}

void ob_tiling_free(ob_tiling *tiling)
{
    if (!tiling)
        return;
    if (tiling->program && tiling->session->image == tiling->program)
        session_unload(tiling->session);
    tiling->session->tile_chain = NULL;
    ob_image_free(tiling->program);
    strings_free(&tiling->texts);
    free(tiling);
}

const ob_image *ob_tiling_program(const ob_tiling *tiling)
{
    return tiling->program;
}

const char *ob_tiling_source(const ob_tiling *tiling, size_t index)
{
    for (size_t i = 0; i < tiling->job.step_count; i++)
        if (tiling->operations[i].file && !index--)
            return tiling->operations[i].file;
    return NULL;
}

bool ob_tiling_output(ob_layout *layout, const ob_tiling *tiling, size_t index)
{
    const struct ob_frames_job *job = &tiling->job;
    if (index >= job->image_count - tiling->input_count)
        return false;
    *layout = pixel_layout((ob_tile_type)job->images[tiling->input_count + index].type,
                           (size_t)job->width, (size_t)job->height);
    return true;
}

static void give_notice(const ob_session *session, const char *name, bool is_due, const char *text)
{
    if (is_due)
        session_notice(session, "%s: %s", name, text);
}

ob_status ob_tiling_write(ob_tiling *tiling, size_t index, const ob_array *array, ob_error *error)
{
    const ob_layout *layout = &array->layout;
    const ob_tiling_input *input = index < tiling->input_count ? &tiling->inputs[index] : NULL;
    if (!input || layout->type != input->layout.type || layout->rank != input->layout.rank ||
        memcmp(layout->shape, input->layout.shape, layout->rank * sizeof *layout->shape) != 0)
        return FAIL(error, OB_ERROR_ARGUMENT, "the chain has no input %zu of that layout", index);

    const struct ob_frames_image *image = &tiling->job.images[index];
    ob_session *session = tiling->session;
    uint8_t *rows = calloc(1, size_of(tiling, image));
    if (!rows)
        return OUT_OF_MEMORY(error);
    struct conversion done = pixels_convert(rows, image->stride, (ob_tile_type)image->type, array);
    give_notice(session, input->name, done.to_grey, "colour is converted to grey");
    give_notice(session, input->name, done.to_8_bits, "16 bits are scaled to 8");
    give_notice(session, input->name, done.drops_alpha, "transparency is ignored");
    ob_status status =
        ob_session_write(session, image->address, rows, size_of(tiling, image), error);
    free(rows);
    return status;
}

/* The rim that an undefined border leaves unwritten comes out as zeros. */
ob_status ob_tiling_read(ob_tiling *tiling, size_t index, void *data, ob_error *error)
{
    ob_layout layout;
    if (!ob_tiling_output(&layout, tiling, index))
        return FAIL(error, OB_ERROR_ARGUMENT, "the chain has no output %zu", index);
    const struct ob_frames_image *image = &tiling->job.images[tiling->input_count + index];
    size_t pixel = ob_tile_type_size((ob_tile_type)image->type), row = layout.shape[1] * pixel;
    size_t rim = tiling->unwritten_x * pixel;
    const size_t *findings = &tiling->session->result.finding_count, found_before = *findings;
    memset(data, 0, ob_layout_bytes(&layout));
    for (size_t y = tiling->unwritten_y; y + tiling->unwritten_y < layout.shape[0] && 2 * rim < row;
         y++) {
        ob_range range = {image->address + y * image->stride + rim, row - 2 * rim};
        char name[64];
        snprintf(name, sizeof name, "row %zu of output %zu", y, index + 1);
        if (*findings == found_before) /* one row tells as much as all */
            ob_session_check_range(tiling->session, name, range);
        TRY(ob_session_read(tiling->session, range.address, (uint8_t *)data + y * row + rim,
                            range.size, error));
    }
    return OB_OK;
}
