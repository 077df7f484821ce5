/* Which files of device/runtime a program is linked with. */
#include "toolchain/toolchain.h"

enum part_kind { PART_START, PART_LIBRARY, PART_SEMIHOSTING, PART_HTIF, PART_KERNELS };

/*
 * The script keeps some of whatever a linked file refers to, even from a function that is dropped.
 * So most parts are linked only if they are called, like a library's members.
 */
enum part_use { USE_ALWAYS, USE_IF_CALLED, USE_AS_SUPPORT };

/* Sets of families. */
enum {
    ON_RISCV = 1 << FAMILY_RISCV,
    ON_ARM = 1 << FAMILY_ARM,
    ON_MIPS = 1 << FAMILY_MIPS,
    WITH_PICOLIBC = ON_RISCV | ON_ARM,
};

/* The files of device/runtime. */
static const struct part {
    const char *source;
    enum part_kind kind;
    enum part_use use;
    unsigned families; /* 0 for all */
} parts[] = {
    {"start.S", PART_START, USE_ALWAYS, ON_RISCV},
    {"start_cortex_m.S", PART_START, USE_ALWAYS, ON_ARM},
    {"start_mips.S", PART_START, USE_ALWAYS, ON_MIPS},
    {"system.c", PART_LIBRARY, USE_ALWAYS},
    {"semihosting.c", PART_SEMIHOSTING, USE_ALWAYS, WITH_PICOLIBC},
    {"uhi.c", PART_LIBRARY, USE_ALWAYS, ON_MIPS},
    {"htif.c", PART_HTIF, USE_ALWAYS},
    {"no_main.c", PART_KERNELS, USE_IF_CALLED},
    {"console.c", PART_LIBRARY, USE_IF_CALLED, WITH_PICOLIBC},
    {"streams.c", PART_LIBRARY, USE_IF_CALLED, WITH_PICOLIBC},
    {"clock.c", PART_HTIF, USE_AS_SUPPORT},
    {"clock.c", PART_LIBRARY, USE_AS_SUPPORT, ON_MIPS},
    {"rename.c", PART_SEMIHOSTING, USE_AS_SUPPORT, WITH_PICOLIBC},
    {"atomics.c", PART_LIBRARY, USE_AS_SUPPORT},
    {"cxx.c", PART_LIBRARY, USE_AS_SUPPORT},
    {"containers.c", PART_LIBRARY, USE_AS_SUPPORT},
    {"tree.c", PART_LIBRARY, USE_AS_SUPPORT},
};

static bool is_wanted(const struct part *part, const struct build *build)
{
    bool semihosted = build->machine->toolchain.runtime == RUNTIME_SEMIHOSTING;
    if (part->families && !(part->families >> build->machine->family->kind & 1))
        return false;
    if (part->kind == PART_START)
        return !build->request.own_start;
    if (part->kind == PART_KERNELS && !build->machine->hart_memory)
        return false;
    return !build->request.own_libraries && (part->use != USE_AS_SUPPORT || build->with_support) &&
           part->kind != (semihosted ? PART_HTIF : PART_SEMIHOSTING);
}

ob_status runtime_add(struct strings *link, struct build *build, ob_error *error)
{
    struct strings sources = {0};
    for (unsigned i = 0; i < COUNT_OF(parts); i++) {
        struct path source = path_format("runtime/%s", parts[i].source);
        if (!is_wanted(&parts[i], build))
            continue;
        if (!(build->compiled_parts >> i & 1))
            strings_add(&sources, "%s", source.text);
        build->compiled_parts |= 1U << i;
        if (parts[i].use == USE_ALWAYS)
            ADD(link, build_object_of(build, source.text).text);
        else
            ADD(link, "-Wl,--start-lib", build_object_of(build, source.text).text, "-Wl,--end-lib");
    }
    ob_status status = build_objects(&sources, NULL, build, error);
    strings_free(&sources);
    return status;
}
