/* A 32-bit ELF file that is edited in place: an object, or a program that kept its relocations. */
#ifndef PACK_OBJECT_H
#define PACK_OBJECT_H

#include "base/text.h"
#include <libelf.h>

struct object_section {
    const char *name;
    Elf32_Shdr *header;
    uint8_t *bytes; /* NULL if it is all zeros, or takes no memory */
    Elf_Data *relocations;
    size_t relocation_count;
};

/* A string table with room to grow. */
struct object_names {
    Elf_Data *data;
    size_t capacity;
};

struct object {
    int descriptor;
    Elf *elf;
    Elf32_Ehdr *header;
    bool big_endian;
    struct object_section *sections;
    size_t section_count;
    Elf32_Sym *symbols; /* with room for twice as many again */
    size_t symbol_count;
    Elf_Data *symbol_data;
    struct object_names symbol_names, section_names;
    struct strings owned;
};

/* Close it whatever happens. */
ob_status object_open(struct object *object, const char *path, ob_error *error);
ob_status object_save(struct object *object, ob_error *error);
void object_close(struct object *object);

struct relocation {
    unsigned type;
    uint32_t offset; /* in its section */
    const Elf32_Sym *symbol;
    int32_t addend; /* 0 on a CPU that keeps it in the instruction */
};

struct relocation object_relocation(const struct object *object,
                                    const struct object_section *section, size_t index);

/* Points a relocation at another symbol. */
void object_retarget(const struct object_section *section, size_t index, size_t symbol,
                     int32_t addend);

void object_retype(const struct object_section *section, size_t index, unsigned type);

/* Adds the global symbol PREFIX.NUMBER: a label at `place` or, if that is NULL, a reference. */
size_t object_add_symbol(struct object *object, const char *prefix, size_t number,
                         const Elf32_Sym *place);

/* Returns what a section's sh_name is for that name. There is room for a few. */
uint32_t object_add_section_name(struct object *object, const char *name);

const char *object_symbol_name(const struct object *object, const Elf32_Sym *symbol);

/* The defined symbol of that name, preferring a global one; NULL if there is none. */
const Elf32_Sym *object_find(const struct object *object, const char *name);

/* NULL for a symbol that is undefined, absolute or common. */
const struct object_section *object_home(const struct object *object, const Elf32_Sym *symbol);

/* The name of the function or variable at an offset; or else that of the section. */
const char *object_name_at(const struct object *object, const struct object_section *section,
                           uint32_t offset);

/* What there is of the four bytes at an offset, in the file's byte order. */
uint32_t object_word(const struct object *object, const struct object_section *section,
                     uint32_t offset);
void object_set_word(const struct object *object, const struct object_section *section,
                     uint32_t offset, uint32_t word);

#endif
