/* What the files of this library share. */
#ifndef OB_TILER_H
#define OB_TILER_H

#include <outboard/tile.h>
#include <stdbool.h>

/* None of this runs for each pixel, so a machine file may keep it out of a small, fast memory. */
#ifdef OB_BOARD
#pragma clang section text = ".text.ob_tiler"
#endif

enum plane_role { PLANE_BETWEEN, PLANE_INPUT, PLANE_OUTPUT };

static inline int32_t tile_min(int32_t a, int32_t b)
{
    return a < b ? a : b;
}

static inline int32_t tile_max(int32_t a, int32_t b)
{
    return a > b ? a : b;
}

static inline ob_tile_status tile_fail(ob_tiler *tiler, ob_tile_status status, size_t index,
                                       size_t value)
{
    tiler->error.index = (int32_t)index;
    tiler->error.value = (int32_t)value;
    return tiler->error.status = status;
}

/* tile_chain.c: checks the set-up, and makes the stages and the planes. */
ob_tile_status ob_tile_wire(ob_tiler *tiler);

/*
 * tile_border.c: `image` is a plane's part that lies in the frame. This adds to each of its sides
 * as many pixels as `sides` says.
 */
void ob_tile_extend(const ob_tile_setup *setup, const ob_tile_image *image,
                    const ob_tile_box *sides);

#endif
