/*
 * The loader. A module's thunks and its address table are data like any other, so all that is done
 * here for any CPU is to copy the data and add addresses to some of its words.
 */
#include "outboard/module.h"

#include <stdbool.h>

typedef uint32_t __attribute__((may_alias)) any_word;

/* A pointer in a packed struct. */
typedef struct __attribute__((packed, may_alias)) {
    uint32_t value;
} unaligned_word;

ob_module *ob_modules;

__attribute__((weak, noinline)) void ob_image_changed(const ob_image_event *event)
{
    __asm__ volatile("" : : "r"(event) : "memory");
}

/* Has the core fetch the thunks that were just stored. A Cortex-M7 with caches needs its own. */
#ifndef OB_MODULE_SYNC
#define OB_MODULE_SYNC synchronise
static inline void synchronise(const unsigned char *start, size_t size)
{
    (void)start, (void)size;
#if defined __thumb2__
    __asm__ volatile("dsb\n\tisb" : : : "memory");
#elif defined __riscv
    __asm__ volatile(".insn i 0x0f, 1, x0, x0, 0" : : : "memory"); /* fence.i, whatever -march is */
#elif defined __mips__
    for (size_t at = 0; size && at < size + 16; at += 16)
        __asm__ volatile("synci 0(%0)" : : "r"(start + (at < size ? at : size - 1)) : "memory");
    __asm__ volatile("sync\n\tla $2, 1f\n\tjr.hb $2\n\tnop\n1:" : : : "$2", "memory");
#endif
}
#endif

/* ---- Checking the file ---- */

/* zlib's, four bits at a time. */
static uint32_t crc32_of(const unsigned char *bytes, uint32_t size)
{
    static const uint32_t table[] = {
        0x00000000, 0x1db71064, 0x3b6e20c8, 0x26d930ac, 0x76dc4190, 0x6b6b51f4,
        0x4db26158, 0x5005713c, 0xedb88320, 0xf00f9344, 0xd6d6a3e8, 0xcb61b38c,
        0x9b64c2b0, 0x86d3d2d4, 0xa00ae278, 0xbdbdf21c,
    };
    uint32_t crc = UINT32_MAX;
    while (size--) {
        crc ^= *bytes++;
        crc = crc >> 4 ^ table[crc & 15];
        crc = crc >> 4 ^ table[crc & 15];
    }
    return ~crc;
}

static const void *part_of(const ob_module_header *header, uint32_t offset)
{
    return (const char *)header + offset;
}

/* The CRC says nothing of whoever computed it, so the offsets are checked as well. */
static bool is_in_bounds(const ob_module_header *header, uint32_t end)
{
    return (header->base | header->data | header->fixups | header->exports) % 4 == 0 &&
           header->data <= header->fixups && header->fixups <= header->exports &&
           header->exports <= header->names && header->names < end &&
           *(const char *)part_of(header, end - 1) == '\0' &&
           header->fixups - header->data <= header->ram_size;
}

static ob_module_status check(const ob_module_header *header, size_t size)
{
    if ((uintptr_t)header % 4)
        return OB_MODULE_MISALIGNED;
    if (size < sizeof *header)
        return OB_MODULE_TRUNCATED;
    if (((const unaligned_word *)header->magic)->value !=
        ((const unaligned_word *)OB_MODULE_MAGIC)->value)
        return OB_MODULE_NOT_A_MODULE;
    if (header->format != OB_MODULE_FORMAT)
        return OB_MODULE_WRONG_FORMAT;
    if (header->cpu != OB_THIS_CPU || header->features & ~(uint32_t)OB_THIS_FEATURES)
        return OB_MODULE_WRONG_CPU;
    if (header->float_abi != OB_THIS_FLOAT_ABI)
        return OB_MODULE_WRONG_FLOAT_ABI;
    if (header->image.size > size)
        return OB_MODULE_TRUNCATED;

    uint32_t end = header->image.size - 4;
    if (header->image.size < sizeof *header || !is_in_bounds(header, end) ||
        crc32_of(part_of(header, 0), end) != ((const unaligned_word *)part_of(header, end))->value)
        return OB_MODULE_DAMAGED;
    return (uintptr_t)header & (header->file_align - 1) ? OB_MODULE_MISALIGNED : OB_MODULE_OK;
}

/* ---- Names ---- */

/* The file ends in a NUL and the CRC. */
static bool holds_name(const ob_module_header *header, uint32_t offset)
{
    return offset < header->image.size - 4;
}

static bool is_same(const char *name, const char *other)
{
    for (; *name == *other; name++, other++)
        if (!*name)
            return true;
    return false;
}

void *ob_module_find(const ob_module *module, const char *name)
{
    const ob_module_header *header = module->file;
    if (!header)
        return NULL;
    for (uint32_t at = header->exports; header->names - at >= sizeof(ob_module_export);
         at += sizeof(ob_module_export)) {
        const ob_module_export *entry = part_of(header, at);
        if (holds_name(header, entry->name) && is_same(part_of(header, entry->name), name))
            return (void *)((entry->place & OB_EXPORT_IN_FILE ? (uintptr_t)header
                                                              : (uintptr_t)module->ram) +
                            entry->place / 4);
    }
    return NULL;
}

/* ---- Instances ---- */

static ob_module_status fix_up(ob_module *module, const ob_module_header *header,
                               const ob_module_symbol *symbols)
{
    uintptr_t address = (uintptr_t)module->ram;
    for (uint32_t at = header->fixups; at < header->exports; at += 4) {
        uint32_t fixup = *(const uint32_t *)part_of(header, at);
        uint32_t kind = fixup % 4, offset = fixup / 4;
        if (kind == OB_FIXUP_ADD) {
            if (offset + 4 > header->ram_size)
                return OB_MODULE_DAMAGED;
            ((unaligned_word *)(module->ram + offset))->value += (uint32_t)address;
        } else if (kind == OB_FIXUP_FILE) {
            address = (uintptr_t)header;
        } else {
            if (!holds_name(header, offset))
                return OB_MODULE_DAMAGED;
            const char *name = part_of(header, offset);
            address = 0;
            for (const ob_module_symbol *symbol = symbols; symbol && symbol->name; symbol++)
                if (is_same(symbol->name, name))
                    address = symbol->address;
            if (!address && kind == OB_FIXUP_IMPORT) {
                module->missing = name;
                return OB_MODULE_MISSING_IMPORT;
            }
        }
    }
    return OB_MODULE_OK;
}

static void announce(const ob_module *module, uint32_t kind)
{
    const ob_module_header *header = module->file;
    /* NOLINTNEXTLINE(clang-analyzer-*): a module that is on the list has its file */
    uint32_t base = (uint32_t)(uintptr_t)module->ram + header->base;
    ob_image_event event = {kind, (uint32_t)(uintptr_t)header, base, header->image};
    ob_image_changed(&event);
}

static void call_if_exported(const ob_module *module, const char *name)
{
    void (*function)(void) = (void (*)(void))(uintptr_t)ob_module_find(module, name);
    if (function)
        function();
}

/* Volatile, or a compiler would turn it into calls to a C library. */
static void fill(const ob_module *module, const ob_module_header *header, uint32_t copied,
                 uint32_t rest)
{
    volatile any_word *ram = (volatile any_word *)module->ram;
    const any_word *data = part_of(header, header->data);
    for (uint32_t i = 0, count = header->ram_size / 4; i < count; i++)
        ram[i] = i < copied / 4 ? data[i] : rest;
}

ob_module_status ob_module_load(ob_module *module, const void *file, size_t size, void *ram,
                                size_t ram_size, const ob_module_symbol *symbols)
{
    const ob_module_header *header = file;
    ob_module_unload(module);
    module->missing = NULL;
    ob_module_status status = check(header, size);
    if (status != OB_MODULE_OK)
        return status;

    size_t gap = -((uintptr_t)ram + header->base) & ((header->base_align - 1) | 3);
    if (gap > ram_size || header->ram_size > ram_size - gap)
        return OB_MODULE_NO_ROOM;
    module->ram = (unsigned char *)ram + gap;
    fill(module, header, header->fixups - header->data, 0);
    status = fix_up(module, header, symbols);
    if (status != OB_MODULE_OK)
        return status;
    OB_MODULE_SYNC(module->ram, header->fixups - header->data);

    module->file = header;
    module->next = ob_modules;
    ob_modules = module;
    announce(module, OB_IMAGE_LOADED);
    call_if_exported(module, OB_MODULE_INIT);
    return OB_MODULE_OK;
}

/* Where the list points to the module; or its end, which holds NULL. */
static ob_module **link_to(const ob_module *module)
{
    ob_module **link = &ob_modules;
    while (*link && *link != module)
        link = &(*link)->next;
    return link;
}

void ob_module_unload(ob_module *module)
{
    if (*link_to(module)) {
        call_if_exported(module, OB_MODULE_FINI);
        announce(module, OB_IMAGE_UNLOADED);
        *link_to(module) = module->next; /* a destructor may have unloaded others */
        fill(module, module->file, 0, UINT32_MAX);
        OB_MODULE_SYNC(module->ram, module->file->fixups - module->file->data);
    }
    module->file = NULL;
}
