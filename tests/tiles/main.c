/*
 * tile_trials FIRST_SEED SEEDS: streams random frames through random chains, and compares each with
 * the reference. It builds for any machine, and for the host, where the CPU copy finishes late.
 */
#include "trial.h"

#include <outboard/board.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { UNTOUCHED = 0x5a, GUARD = 32, MAX_PADDING = 16 };
enum { TALLEST = 300, FRAME_ROOM = 4 * MAX_PIXELS + TALLEST * MAX_PADDING + 3 * GUARD };

uint32_t seeds[2] = {1, 100}; /* for --in, where there are no arguments */

static uint32_t frames[OB_TILE_MAX_IMAGES][FRAME_ROOM / 4];
static struct trial trial;
static ob_tiler tiler;

static void require(bool holds, const char *what)
{
    char text[OB_TILE_ERROR_TEXT];
    const ob_tile_setup *setup = &trial.setup;
    if (holds)
        return;
    printf("%s (%s): %dx%d in tiles of %dx%d, mode %d, border %d, operations", what,
           ob_tile_explain(text, &tiler.error), (int)setup->width, (int)setup->height,
           (int)tiler.plan.width, (int)tiler.plan.height, setup->mode, setup->border);
    for (size_t i = 0; i < setup->kernel_count; i++)
        printf(" %d", trial.steps[i].operation);
    puts("");
    exit(1);
}

static bool is_untouched(const uint8_t *from, const uint8_t *end)
{
    while (from < end && *from == UNTOUCHED)
        from++;
    return from >= end;
}

/* ---- Setting up ---- */

static void choose_setup(ob_tile_setup *setup)
{
    setup->height = one_in(2) ? any_scale(TALLEST) : between(8, 40);
    setup->width =
        one_in(2) ? any_scale(MAX_PIXELS / setup->height) : between(1, MAX_PIXELS / setup->height);
    setup->border = (ob_tile_border)between(OB_TILE_REPLICATE, OB_TILE_UNDEFINED);
    setup->constant = between(0, 255);
    setup->mode =
        one_in(2) ? OB_TILE_DOUBLE : (ob_tile_mode)between(OB_TILE_DOUBLE, OB_TILE_DIRECT);
    setup->tile_width = one_in(4) ? any_scale(setup->width + 1) : 0;
    setup->tile_height = one_in(4) ? any_scale(setup->height + 1) : 0;
}

/* From the very least that the tiler says it needs. Returns false if the machine has not that. */
static bool choose_scratch(ob_tile_setup *setup)
{
    int32_t most = (int32_t)ob_board_scratch_size() - 3 * GUARD;
    setup->scratch = (uint8_t *)ob_board_scratch() + between(GUARD, 2 * GUARD);
    setup->scratch_size = 0;
    require(ob_tile_create(&tiler, setup) == OB_TILE_NO_SCRATCH, "no scratch memory was enough");
    int32_t least = tiler.error.value, size = least + (one_in(8) ? 0 : any_scale(32 * MAX_PIXELS));
    setup->scratch_size = (size_t)(size < most ? size : most);
    return least <= most;
}

static uint8_t *end_of(const ob_tile_image *image)
{
    return ob_tile_row(image, image->height);
}

/* Arithmetic goes wrong at the ends of a type's range, and with small numbers it shows rounding. */
static void scribble(const ob_tile_image *image)
{
    static const int32_t edges[] = {0, 0, 1, -1, -1, INT16_MAX, INT16_MIN, 128};
    int32_t flavour = between(0, 3);
    for (int32_t y = 0; y < image->height; y++)
        for (int32_t x = 0; x < image->width; x++) {
            int32_t value = (int32_t)roll();
            store_pixel(image, x, y,
                        flavour > 1 ? value
                        : flavour   ? value % 700
                                    : edges[value & 7]);
        }
}

/* Each frame has new strides and alignments. Only kernels need theirs to suit the pixels. */
static void choose_images(void)
{
    for (size_t i = 0; i < trial.image_count; i++) {
        ob_tile_image *image = &trial.images[i];
        size_t size = ob_tile_type_size(image->type);
        size_t grain = trial.setup.mode == OB_TILE_DIRECT && size != 3 ? size : 1;
        size_t padding = one_in(2) ? 0 : (size_t)between(0, MAX_PADDING) & -grain;
        image->pixels = (uint8_t *)frames[i] + GUARD + ((size_t)between(0, GUARD) & -grain);
        image->width = trial.setup.width;
        image->height = trial.setup.height;
        image->stride = (size_t)image->width * size + padding;
        memset(frames[i], UNTOUCHED, (size_t)(end_of(image) + GUARD - (uint8_t *)frames[i]));
        if (i < trial.input_count)
            scribble(image);
        else if (one_in(12))
            image->pixels = NULL;
    }
}

/* ---- Checking ---- */

static void check_output(const ob_tile_image *image, const ob_tile_image *wanted, ob_tile_box box)
{
    size_t size = ob_tile_type_size(image->type), left = (size_t)box.left * size;
    size_t bytes = (size_t)(box.right - box.left) * size;
    const uint8_t *gap = (uint8_t *)image->pixels - GUARD;
    for (int32_t y = box.top; y < box.bottom && box.left < box.right; y++) {
        const uint8_t *row = (uint8_t *)ob_tile_row(image, y) + left;
        require(memcmp(row, (uint8_t *)ob_tile_row(wanted, y) + left, bytes) == 0,
                "an output is wrong");
        require(is_untouched(gap, row), "bytes between rows were written");
        gap = row + bytes;
    }
    require(is_untouched(gap, end_of(image) + GUARD), "bytes after an output were written");
}

static void try_frame(void)
{
    choose_images();
    struct answer answer = reference(&trial);
    for (size_t i = 0; i < trial.setup.kernel_count; i++)
        trial.steps[i].total = 0;
    require(ob_tile_process(&tiler, trial.images, trial.image_count) == OB_TILE_OK, "process");
    for (size_t i = trial.input_count; i < trial.image_count; i++)
        if (trial.images[i].pixels)
            check_output(&trial.images[i], &answer.outputs[i - trial.input_count], answer.written);
    for (size_t i = 0; i < trial.setup.kernel_count; i++)
        require(trial.steps[i].total == answer.totals[i], "a reduction is wrong");
}

static bool try_chain(ob_dma *dma)
{
    ob_tile_kernel kernels[MAX_STEPS];
    ob_tile_setup setup = {.kernels = kernels, .dma = dma};
    choose_chain(&trial);
    for (; setup.kernel_count < trial.setup.kernel_count; setup.kernel_count++)
        kernels[setup.kernel_count] = trial.steps[setup.kernel_count].kernel;
    choose_setup(&setup);
    if (!choose_scratch(&setup))
        return false;

    uint8_t *start = setup.scratch, *end = start + setup.scratch_size;
    memset(start - GUARD, UNTOUCHED, GUARD);
    memset(end, UNTOUCHED, GUARD);
    require(ob_tile_create(&tiler, &setup) == OB_TILE_OK, "create");
    trial.setup = tiler.setup;
    do
        try_frame();
    while (one_in(5));
    ob_tile_delete(&tiler);
    require(is_untouched(start - GUARD, start) && is_untouched(end, end + GUARD),
            "bytes around the scratch memory were written");
    require(!dma->open, "a channel is still open");
    return true;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc && i <= 2; i++)
        seeds[i - 1] = (uint32_t)strtoul(argv[i], NULL, 10);
    for (uint32_t seed = seeds[0]; seed < seeds[0] + seeds[1]; seed++) {
        printf("seed %u: ", (unsigned)seed);
        seed_dice(seed);
        require(try_transfers(ob_board_dma()), "transfers went wrong");
        bool was_run = try_chain(ob_board_dma());
        bool is_wide = (size_t)trial.setup.width > trial.setup.scratch_size;
        puts(!was_run ? "skipped" : is_wide ? "right, with rows wider than scratch" : "right");
    }
    return 0;
}
