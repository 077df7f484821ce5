/* Tells a target that cannot watch every instruction where a program's host calls and traps are. */
#include "run/session.h"

#include "image/sections.h"

enum { MAX_HOST_CALLS = 128 };

struct search {
    const ob_image *image;
    uint64_t found[MAX_HOST_CALLS];
    size_t count;
    bool has_marks;
};

/* The last mark at or before an address, of those by which an assembler tells code from data. */
struct mark {
    uint64_t before, address;
    bool exists, is_code;
};

static void note_mark(void *context, uint64_t address, bool code)
{
    struct mark *mark = context;
    if (address <= mark->before && (!mark->exists || address >= mark->address))
        *mark = (struct mark){mark->before, address, true, code};
}

/* The same bits may be a constant, or the second half of another instruction. */
static bool is_thumb_call(struct search *search, const struct section *section, uint64_t offset)
{
    struct mark mark = {section->address + offset};
    if (load_le(section->bytes + offset, 2) != THUMB_HOST_CALL)
        return false;
    image_each_mapping(search->image, note_mark, &mark);
    search->has_marks &= mark.exists && mark.address >= section->address;
    if (!mark.exists || mark.address < section->address)
        return true;
    uint64_t at = mark.address - section->address;
    while (mark.is_code && at < offset)
        at += thumb_is_wide((uint16_t)load_le(section->bytes + at, 2)) ? 4 : 2;
    return mark.is_code && at == offset;
}

static bool is_host_call(struct search *search, const struct section *section, uint64_t offset)
{
    const uint8_t *bytes = section->bytes + offset;
    uint64_t left = section->size - offset;
    switch (image_family(search->image)->kind) {
    case FAMILY_ARM: return is_thumb_call(search, section, offset);
    case FAMILY_MIPS:
        return left >= 4 && offset % 4 == 0 &&
               load_ordered(bytes, 4, search->image->big_endian) == MIPS_HOST_CALL;
    default:
        return offset >= 4 && left >= 8 &&
               memcmp(bytes - 4, riscv_host_call, sizeof riscv_host_call) == 0;
    }
}

static void search_section(void *context, const struct section *section)
{
    struct search *search = context;
    for (uint64_t offset = 0; section->code && section->bytes && offset + 2 <= section->size &&
                              search->count < MAX_HOST_CALLS;
         offset += 2)
        if (is_host_call(search, section, offset))
            search->found[search->count++] = section->address + offset;
}

/* Cortex-M's vector table is the first thing that is loaded, whether that is in flash or RAM. */
static uint64_t find_vectors(const ob_image *image)
{
    uint64_t lowest = UINT64_MAX;
    for (const struct segment *at = image->segments; at < image->segments + image->segment_count;
         at++)
        if (at->file_size)
            lowest = MIN(lowest, at->physical);
    return lowest;
}

ob_status session_announce(ob_session *session, ob_error *error)
{
    const struct target *target = &session->target;
    const ob_image *image = session->image;
    if (!target->ops.expect)
        return OB_OK;
    const struct symbol *unhandled = image_landmark(image, "ob_unhandled");
    struct search search = {image, .has_marks = true};
    image_each_section(image, search_section, &search);
    ob_program program = {image->big_endian,     search.found,
                          search.count,          search.has_marks,
                          find_vectors(image),   unhandled ? unhandled->address : OB_UNKNOWN,
                          session->symbols.stack};
    return target->ops.expect(target->self, &program, error);
}
