/* A range of an image: as users name it, and the bytes that the file has for it. */
#include "base/error.h"
#include "base/text.h"
#include "image/sections.h"
#include <ctype.h>
#include <elf.h>
#include <inttypes.h>
#include <outboard/inspect.h>
#include <stdlib.h>

#define MAX_RANGE ((uint64_t)4 << 30)

struct section_search {
    const char *name;
    ob_range range;
};

static void match_section(void *context, const struct section *section)
{
    struct section_search *search = context;
    if (!search->range.size && strcmp(section->name, search->name) == 0)
        search->range = (ob_range){section->address, section->size};
}

static ob_status find_named(ob_range *range, const ob_image *image, const char *name,
                            ob_error *error)
{
    ob_symbol symbol;
    ob_status status = ob_image_symbol(&symbol, image, name, error);
    if (status == OB_OK) {
        /* The lowest bit of an Arm function's address says that it is Thumb code. */
        bool is_thumb = image->architecture == EM_ARM && image_find(image, symbol.name)->code;
        *range = (ob_range){symbol.address & ~(uint64_t)is_thumb, symbol.room};
        return OB_OK;
    }
    struct section_search search = {name};
    image_each_section(image, match_section, &search);
    *range = search.range;
    return range->size ? OB_OK : status;
}

static ob_status parse_number(uint64_t *value, const char *text, ob_error *error)
{
    if (ob_number_parse(value, text))
        return OB_OK;
    return FAIL(error, OB_ERROR_ARGUMENT, "'%s' is not a number such as 64, 0x40 or 4K", text);
}

static ob_status parse_address(uint64_t *address, const ob_image *image, char *text,
                               ob_error *error)
{
    char *plus = strchr(text, '+');
    uint64_t offset = 0;
    ob_range named = {0};
    if (plus) {
        *plus = '\0';
        TRY(parse_number(&offset, plus + 1, error));
    }
    TRY(!*text || isdigit((unsigned char)*text) ? parse_number(&named.address, text, error)
                                                : find_named(&named, image, text, error));
    *address = add_saturating(named.address, offset);
    return OB_OK;
}

static ob_status parse_range(ob_range *range, const ob_image *image, char *text, ob_error *error)
{
    char *dots = strstr(text, ".."), *colon = strrchr(text, ':');
    if (dots) {
        uint64_t end;
        *dots = '\0';
        TRY(parse_address(&range->address, image, text, error));
        TRY(parse_address(&end, image, dots + 2, error));
        range->size = end - range->address;
        return end >= range->address ? OB_OK
                                     : FAIL(error, OB_ERROR_ARGUMENT, "it ends before it starts");
    }
    if (colon && (colon == text || colon[-1] != ':')) { /* a C++ name keeps its "::" */
        *colon = '\0';
        TRY(parse_number(&range->size, colon + 1, error));
        return parse_address(&range->address, image, text, error);
    }
    if (!*text || isdigit((unsigned char)*text) || strchr(text, '+'))
        return FAIL(error, OB_ERROR_ARGUMENT, "a range is SYMBOL, ADDRESS:LENGTH or FROM..TO");
    return find_named(range, image, text, error);
}

ob_status ob_image_range(ob_range *range, const ob_image *image, const char *text, ob_error *error)
{
    char *copy = strdup(text);
    ob_status status = copy ? parse_range(range, image, copy, error) : OUT_OF_MEMORY(error);
    free(copy);
    TRY(status);
    if (!range->size)
        return FAIL(error, OB_ERROR_ARGUMENT,
                    "it has no bytes; give a length, as in 0x%" PRIx64 ":64", range->address);
    if (range->size > MAX_RANGE)
        return FAIL(error, OB_ERROR_ARGUMENT, "it is longer than the limit of 4 GiB");
    if (range->size - 1 > UINT64_MAX - range->address)
        return FAIL(error, OB_ERROR_ARGUMENT, "it runs past the last address");
    return OB_OK;
}

/* How many bytes the image has from `address` on, in one piece. `bytes` gets NULL for zeros. */
static uint64_t find_piece(const uint8_t **bytes, const ob_image *image, uint64_t address)
{
    const struct segment *end = image->segments + image->segment_count;
    size_t size;
    if ((*bytes = image_bytes_at(image, address, &size)))
        return size;
    for (const struct segment *at = image->segments; at < end; at++)
        if (range_holds(at->physical, at->file_size, address, 1)) {
            *bytes = at->bytes + (address - at->physical);
            return at->file_size - (address - at->physical);
        }
    for (const struct segment *at = image->segments; at < end; at++)
        if (range_holds(at->virtual, at->memory_size, address, 1))
            return at->memory_size - (address - at->virtual);
    return 0;
}

ob_status ob_image_read(const ob_image *image, uint64_t address, void *data, size_t size,
                        ob_error *error)
{
    for (size_t done = 0, part; done < size; done += part) {
        const uint8_t *bytes;
        uint64_t piece = find_piece(&bytes, image, address + done);
        if (!piece)
            return FAIL(error, OB_ERROR_FIT, "%s has nothing at 0x%" PRIx64, image->name,
                        address + done);
        part = MIN(piece, size - done);
        if (data && bytes)
            memcpy((uint8_t *)data + done, bytes, part);
        else if (data)
            memset((uint8_t *)data + done, 0, part);
    }
    return OB_OK;
}
