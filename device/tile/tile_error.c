/* Errors in words. A program that does not ask for them does not carry them. */
#include "tiler.h"

/* %i, %v, %x and %y stand for the error's numbers, and %t for its value as a type. */
static const char *const error_texts[] = {
    [OB_TILE_OK] = "no error",
    [OB_TILE_BAD_SETUP] = ("a set-up needs sides of 1 to 16777216, an engine, scratch memory, a "
                           "mode, and kernels that each have a function and an operand"),
    [OB_TILE_TOO_LONG] =
        "a chain has at most 16 kernels, 12 inputs and outputs, and 32 images in all",
    [OB_TILE_BAD_CHAIN] = "kernel %i has to take the %v images that come before it, in their types",
    [OB_TILE_BAD_HALO] = "kernel %i needs halos of 0 to %v",
    [OB_TILE_BAD_BORDER] = "border %v is not supported; use replicate, constant or undefined",
    [OB_TILE_BAD_CONSTANT] = "the border's constant has to fit %t, which kernel %i reads",
    [OB_TILE_NO_SCRATCH] = "a tile of %xx%y needs %v bytes of scratch memory",
    [OB_TILE_NO_CHANNEL] = "it needs %v DMA channels, and fewer are free",
    [OB_TILE_NOT_CREATED] = "the tiler has to be created first",
    [OB_TILE_BAD_COUNT] = "the chain needs %v images: its inputs, then its outputs",
    [OB_TILE_BAD_SIZE] = "image %i needs %xx%y pixels",
    [OB_TILE_BAD_TYPE] = "image %i needs pixels of %t",
    [OB_TILE_BAD_STRIDE] = "image %i needs a stride of at least %v bytes",
    [OB_TILE_IN_PLACE] =
        ("image %i needs memory of its own, since it would overwrite another output, "
         "or an input that is yet to be read"),
    [OB_TILE_DMA_FAILED] = ("a transfer failed; the images and the scratch memory have to be where "
                            "the engine can reach them"),
    [OB_TILE_KERNEL_FAILED] = "kernel %i returned %v for the tile at %x,%y",
};

static char *put_number(char *out, int32_t value)
{
    uint32_t rest = value < 0 ? -(uint32_t)value : (uint32_t)value, unit = 1;
    if (value < 0)
        *out++ = '-';
    while (rest / unit > 9)
        unit *= 10;
    for (; unit; unit /= 10)
        *out++ = (char)('0' + rest / unit % 10);
    return out;
}

static char *put_field(char *out, const ob_tile_error *error, char field)
{
    switch (field) {
    case 'i': return put_number(out, error->index);
    case 'x': return put_number(out, error->x);
    case 'y': return put_number(out, error->y);
    case 'v': return put_number(out, error->value);
    default:
        *out = "uif?"[error->value >> 8 & 3];
        return put_number(out + 1, 8 * (error->value & 0xff));
    }
}

const char *ob_tile_explain(char text[OB_TILE_ERROR_TEXT], const ob_tile_error *error)
{
    char *out = text;
    for (const char *at = error_texts[error->status]; *at; at++)
        if (*at == '%')
            out = put_field(out, error, *++at);
        else
            *out++ = *at;
    *out = '\0';
    return text;
}
