/* One seeded trial of device/tile: a chain, and what a plain loop over whole images makes of it. */
#ifndef TESTS_TILES_TRIAL_H
#define TESTS_TILES_TRIAL_H

#include <outboard/vision.h>
#include <stdbool.h>

#ifndef MAX_PIXELS
#define MAX_PIXELS 1500
#endif

enum { MAX_STEPS = 4 };

enum operation {
    ADD,
    SUBTRACT,
    ABSDIFF,
    THRESHOLD,
    MAGNITUDE,
    NARROW,
    BOX,
    GAUSSIAN,
    SOBEL,
    MEDIAN,
    ERODE,
    DILATE,
    CONVOLVE,
    MIX, /* the test's own, with any operands and any halo */
    OPERATION_COUNT
};

struct step {
    enum operation operation;
    ob_tile_kernel kernel;
    ob_vision_overflow overflow;
    ob_vision_range range;
    ob_vision_matrix matrix; /* NARROW has its shift here too */
    int16_t weights[OB_VISION_MAX_SIDE * OB_VISION_MAX_SIDE];
    uint32_t total; /* MIX reduces the frame to this */
};

struct trial {
    ob_tile_setup setup;
    struct step steps[MAX_STEPS];
    ob_tile_image images[OB_TILE_MAX_IMAGES];
    size_t input_count, image_count;
};

/* ---- dice.c ---- */

void seed_dice(uint32_t seed);
uint32_t roll(void);
int32_t between(int32_t least, int32_t most);
bool one_in(int32_t odds);

/* From 1 to `most`, and as often under 10 as from 10 to 100. */
int32_t any_scale(int32_t most);

/* ---- chains.c ---- */

/* Fills in the steps, their count, and the images' types. */
void choose_chain(struct trial *trial);

size_t count_of(const ob_tile_type types[OB_TILE_MAX_OPERANDS]);
int32_t load_pixel(const ob_tile_image *image, int32_t x, int32_t y);
void store_pixel(const ob_tile_image *image, int32_t x, int32_t y, int32_t value);

static inline uint32_t stir(uint32_t hash, int32_t value)
{
    return (hash ^ hash >> 15) * 0x2c1b3c6dU + (uint32_t)value;
}

/* ---- reference.c ---- */

struct answer {
    ob_tile_box written; /* all of the frame, unless the border is undefined */
    ob_tile_image outputs[OB_TILE_MAX_OPERANDS];
    uint32_t totals[MAX_STEPS];
};

/* Its images are valid until the next call. */
struct answer reference(const struct trial *trial);

/* ---- transfers.c ---- */

/* Whether a list of transfers of 1 to 3 dimensions moves its bytes and no others. */
bool try_transfers(ob_dma *dma);

#endif
