#include "image/sections.h"

#include "base/error.h"
#include <gelf.h>
#include <stdlib.h>

/* A linker marks all of .rodata writable if it has put tables of relocated pointers there. */
static bool is_constant(const ob_image *image, const GElf_Shdr *header)
{
    if (!(header->sh_flags & SHF_ALLOC) || header->sh_type == SHT_NOBITS || !header->sh_size)
        return false;
    const char *name = image_section_at(image, header->sh_addr);
    return !(header->sh_flags & SHF_WRITE) || (name && strcmp(name, ".rodata") == 0);
}

ob_status image_constant_ranges(ob_range **ranges, size_t *count, const ob_image *image,
                                ob_error *error)
{
    size_t room = 0;
    elf_getshdrnum(image->elf, &room);
    *count = 0;
    *ranges = calloc(room + 1, sizeof **ranges);
    if (!*ranges)
        return OUT_OF_MEMORY(error);
    GElf_Shdr header;
    for (size_t i = 0; i < room; i++)
        if (gelf_getshdr(elf_getscn(image->elf, i), &header) && is_constant(image, &header))
            (*ranges)[(*count)++] = (ob_range){header.sh_addr, header.sh_size};
    return OB_OK;
}
