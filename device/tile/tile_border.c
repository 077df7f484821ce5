/* Fills in what kernels find beyond the frame. No transfer can hide this, so it has to be quick. */
#include "tiler.h"

#include <string.h>

#ifdef __riscv_vector
#include <riscv_vector.h>

static void copy_across(uint8_t *to, const uint8_t *from, size_t count)
{
    for (size_t vl; count; count -= vl, to += vl, from += vl) {
        vl = __riscv_vsetvl_e8m8(count);
        __riscv_vse8_v_u8m8(to, __riscv_vle8_v_u8m8(from, vl), vl);
    }
}

static void copy_down(uint8_t *to, const uint8_t *from, size_t stride, size_t count)
{
    for (size_t vl; count; count -= vl, to += vl * stride, from += vl * stride) {
        vl = __riscv_vsetvl_e8m1(count);
        vuint8m1_t column = __riscv_vlse8_v_u8m1(from, (ptrdiff_t)stride, vl);
        __riscv_vsse8_v_u8m1(to, (ptrdiff_t)stride, column, vl);
    }
}

static void fill_down(uint8_t *to, uint8_t byte, size_t stride, size_t count)
{
    for (size_t vl; count; count -= vl, to += vl * stride) {
        vl = __riscv_vsetvl_e8m1(count);
        __riscv_vsse8_v_u8m1(to, (ptrdiff_t)stride, __riscv_vmv_v_x_u8m1(byte, vl), vl);
    }
}
#else
static void copy_across(uint8_t *to, const uint8_t *from, size_t count)
{
    memcpy(to, from, count);
}

static void copy_down(uint8_t *to, const uint8_t *from, size_t stride, size_t count)
{
    for (size_t i = 0; i < count; i++)
        to[i * stride] = from[i * stride];
}

static void fill_down(uint8_t *to, uint8_t byte, size_t stride, size_t count)
{
    for (size_t i = 0; i < count; i++)
        to[i * stride] = byte;
}
#endif

/* A pixel that is no number has the constant in each byte. */
static void put_constant(void *pixel, ob_tile_type type, int32_t constant)
{
    if (type == OB_TILE_F32)
        *(float *)pixel = (float)constant;
    else if (type == OB_TILE_U32 || type == OB_TILE_I32)
        *(int32_t *)pixel = constant;
    else if (type == OB_TILE_U16 || type == OB_TILE_I16)
        *(uint16_t *)pixel = (uint16_t)constant;
    else
        memset(pixel, constant, ob_tile_type_size(type));
}

/* Each of these goes outwards from an edge, by `step` bytes at a time. */

static void add_columns(const ob_tile_setup *setup, const ob_tile_image *image, uint8_t *edge,
                        ptrdiff_t step, int32_t count)
{
    bool repeats = setup->border == OB_TILE_REPLICATE;
    size_t size = ob_tile_type_size(image->type);
    for (uint8_t *to = edge; count--;) {
        to += step;
        if (!repeats)
            put_constant(to, image->type, setup->constant);
        for (size_t byte = 0; byte < size; byte++)
            if (repeats)
                copy_down(to + byte, edge + byte, image->stride, (size_t)image->height);
            else
                fill_down(to + byte, to[byte], image->stride, (size_t)image->height);
    }
}

static void add_rows(const ob_tile_setup *setup, ob_tile_type type, uint8_t *edge, size_t bytes,
                     ptrdiff_t step, int32_t count)
{
    if (count && setup->border == OB_TILE_CONSTANT) {
        edge += step, count--;
        put_constant(edge, type, setup->constant);
        for (size_t done = ob_tile_type_size(type); done < bytes; done *= 2)
            copy_across(edge + done, edge, done < bytes - done ? done : bytes - done);
    }
    for (; count--; edge += step)
        copy_across(edge + step, edge, bytes);
}

static __attribute__((noinline)) void
add_sides(const ob_tile_setup *setup, const ob_tile_image *image, const ob_tile_box *sides)
{
    ptrdiff_t size = (ptrdiff_t)ob_tile_type_size(image->type), stride = (ptrdiff_t)image->stride;
    uint8_t *first = image->pixels;
    add_columns(setup, image, first, -size, sides->left);
    add_columns(setup, image, first + (image->width - 1) * size, size, sides->right);
    if (!sides->top && !sides->bottom)
        return;
    size_t bytes = (size_t)((sides->left + image->width + sides->right) * size);
    first -= sides->left * size;
    add_rows(setup, image->type, first, bytes, -stride, sides->top);
    add_rows(setup, image->type, first + (image->height - 1) * stride, bytes, stride,
             sides->bottom);
}

/* Most often it is one column of bytes, repeated on one side or on both. */
void ob_tile_extend(const ob_tile_setup *setup, const ob_tile_image *image,
                    const ob_tile_box *sides)
{
    uint8_t *first = image->pixels, *last = first + image->width - 1;
    size_t stride = image->stride, rows = (size_t)image->height;
    if (setup->border != OB_TILE_REPLICATE || ob_tile_type_size(image->type) != 1 || sides->top ||
        sides->bottom || (sides->left | sides->right) != 1) {
        add_sides(setup, image, sides);
        return;
    }
    if (sides->left)
        copy_down(first - 1, first, stride, rows);
    if (sides->right)
        copy_down(last + 1, last, stride, rows);
}
