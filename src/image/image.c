/* What an image's header and segments say, once it has been read. */
#include "image/image.h"

#include <elf.h>

uint64_t ob_image_entry(const ob_image *image)
{
    return image->entry;
}

uint64_t image_code_address(const ob_image *image, uint64_t pointer)
{
    return image->architecture == EM_ARM ? pointer & ~(uint64_t)1 : pointer;
}

void ob_image_reorder(const ob_image *image, ob_array *array)
{
    size_t size = ob_type_size(array->layout.type), count = ob_layout_count(&array->layout);
    for (uint8_t *at = array->data; image->big_endian && count--; at += size)
        store_ordered(at, size, load_le(at, size), true);
}

ob_type ob_image_pointer_type(const ob_image *image)
{
    return image->xlen == 32 ? OB_U32 : OB_U64;
}

const uint8_t *image_bytes_at(const ob_image *image, uint64_t address, size_t *size)
{
    for (const struct segment *at = image->segments; at < image->segments + image->segment_count;
         at++)
        if (range_holds(at->virtual, at->file_size, address, 1)) {
            *size = at->file_size - (address - at->virtual);
            return at->bytes + (address - at->virtual);
        }
    return NULL;
}

const char *image_architecture_name(const ob_image *image)
{
    switch (image->architecture) {
    case EM_RISCV: return image->big_endian ? "big-endian RISC-V" : "RISC-V";
    case EM_386: return "x86";
    case EM_X86_64: return "x86-64";
    case EM_ARM: return image->big_endian ? "big-endian Arm" : "Arm";
    case EM_AARCH64: return "AArch64";
    case EM_MIPS:
        return image->xlen == 64 ? "MIPS64" : image->big_endian ? "big-endian MIPS" : "MIPS";
    default: return "another architecture";
    }
}

uint64_t image_stored_at(const ob_image *image, uint64_t address)
{
    for (const struct segment *at = image->segments; at < image->segments + image->segment_count;
         at++)
        if (range_holds(at->virtual, at->file_size, address, 1))
            return address - at->virtual + at->physical;
    return address;
}
