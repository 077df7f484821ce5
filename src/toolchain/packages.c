/* Where Debian puts headers and libraries. What is missing is named by its package. */
#include "toolchain/toolchain.h"

#include "base/error.h"
#include <unistd.h>

#define PICOLIBC "/usr/lib/picolibc/riscv64-unknown-elf"
#define LIBGCC "/usr/lib/gcc/riscv64-unknown-elf/*/libgcc.a"
#define ARM_PICOLIBC "/usr/lib/picolibc/arm-none-eabi"
#define ARM_LIBGCC "/usr/lib/gcc/arm-none-eabi/*/libgcc.a"
#define MIPS_LIBGCC "/usr/lib/gcc-cross/%s-linux-gnu/*/libgcc.a"
/* The headers have nothing of Arm in them that matters, and Debian has none for RISC-V. */
#define CXX_HEADERS "/usr/include/newlib/c++/*/arm-none-eabi"

static ob_status missing(const char *what, const char *package, ob_error *error)
{
    return FAIL(error, OB_ERROR_NOT_FOUND, "cannot find %s; install the package %s", what, package);
}

static bool exists(const struct path *path)
{
    return access(path->text, R_OK) == 0;
}

ob_status packages_find(struct path *path, const char *pattern, const char *what,
                        const char *package, ob_error *error)
{
    glob_t matches;
    if (glob(pattern, 0, NULL, &matches) != 0)
        return missing(what, package, error);
    *path = path_format("%s", matches.gl_pathv[matches.gl_pathc - 1]);
    globfree(&matches);
    return OB_OK;
}

/* The folder that holds the last match. */
static bool find_parent(struct path *folder, const char *pattern)
{
    if (packages_find(folder, pattern, "", "", NULL) != OB_OK)
        return false;
    *strrchr(folder->text, '/') = '\0';
    return true;
}

ob_status packages_add_c_headers(struct strings *command, const struct build *build,
                                 ob_error *error)
{
    enum family_kind family = build->machine->family->kind;
    const char *picolibc = family == FAMILY_ARM ? ARM_PICOLIBC : PICOLIBC;
    strings_add(command, "-nostdlibinc");
    if (family == FAMILY_MIPS) {
        strings_add(command, "-idirafter%s", path_of_resource("device/runtime/newlib").text);
        strings_add(command, "-idirafter%s/libc/include", build->newlib.text);
    } else if (access(path_format("%s/include/stdio.h", picolibc).text, R_OK) == 0) {
        strings_add(command, "-idirafter%s/include", picolibc);
    } else {
        return missing("the C library", path_format("picolibc-%s", basename(picolibc)).text, error);
    }
    strings_add(command, "-idirafter%s", path_of_resource("device/include").text);
    libraries_add_headers(command, path_of_resource("device").text);
    return OB_OK;
}

ob_status packages_add_cxx_headers(struct strings *command, bool needed, ob_error *error)
{
    struct path folder;
    if (!find_parent(&folder, CXX_HEADERS))
        return needed ? missing("the C++ headers", "libstdc++-arm-none-eabi-dev", error) : OB_OK;
    strings_add(command, "-stdlib++-isystem%s", path_of_resource("device/runtime/c++").text);
    strings_add(command, "-stdlib++-isystem%s", folder.text);
    strings_add(command, "-stdlib++-isystem%s/arm-none-eabi", folder.text);
    return OB_OK;
}

static ob_status add_riscv_folders(struct strings *command, const struct flavour *flavour,
                                   enum libc libc, ob_error *error)
{
    /* The builds that there may be, best first. One with F or D is only of use to that ABI. */
    static const char *const builds[] = {"imafdc", "imfd", "imafc", "imf", "imac", "im", "iafd",
                                         "ifd",    "iaf",  "if",    "iac", "ia",   "i"};
    struct path libgcc;
    if (!find_parent(&libgcc, LIBGCC))
        return missing("libgcc", "gcc-riscv64-unknown-elf", error);

    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        struct isa needs;
        struct path name = path_format("rv%u%s", flavour->isa.xlen, builds[i]);
        struct path folder = path_format(
            PICOLIBC "/lib/%s%s/%s", libc == LIBC_FULL ? "release/" : "", name.text, flavour->abi);
        TRY(isa_parse(&needs, name.text, error));
        if (!isa_has(&flavour->isa, needs.extensions) || !exists(&folder))
            continue;
        /* GCC keeps its default build one level up. */
        struct path own = path_format("%s/%s/%s", libgcc.text, name.text, flavour->abi);
        strings_add(command, "-L%s", folder.text);
        strings_add(command, "-L%s", exists(&own) ? own.text : libgcc.text);
        return OB_OK;
    }
    return FAIL(error, OB_ERROR_NOT_FOUND, "picolibc has no build for %s with the ABI %s",
                flavour->march.text, flavour->abi);
}

static ob_status add_arm_folders(struct strings *command, const struct build *build, enum libc libc,
                                 ob_error *error)
{
    const char *abi = build->flavour.abi;
    struct path libgcc, multilib = strcmp(abi, "soft") == 0
                                       ? path_format("%s", build->machine->variant->multilib)
                                       : path_format("thumb/v7e-m+fp/%s", abi);
    if (!find_parent(&libgcc, ARM_LIBGCC))
        return missing("libgcc", "gcc-arm-none-eabi", error);
    strings_add(command, "-L" ARM_PICOLIBC "/lib/%s%s", libc == LIBC_FULL ? "release/" : "",
                multilib.text);
    strings_add(command, "-L%s/%s", libgcc.text, multilib.text);
    return OB_OK;
}

static ob_status add_mips_folder(struct strings *command, bool big_endian, ob_error *error)
{
    const char *name = big_endian ? "mips" : "mipsel";
    struct path libgcc;
    if (!find_parent(&libgcc, path_format(MIPS_LIBGCC, name).text))
        return missing("libgcc", path_format("libgcc-12-dev-%s-cross", name).text, error);
    strings_add(command, "-L%s", libgcc.text);
    return OB_OK;
}

ob_status packages_add_folders(struct strings *command, const struct build *build, enum libc libc,
                               ob_error *error)
{
    switch (build->machine->family->kind) {
    case FAMILY_ARM: return add_arm_folders(command, build, libc, error);
    case FAMILY_MIPS: return add_mips_folder(command, build->flavour.big_endian, error);
    default: return add_riscv_folders(command, &build->flavour, libc, error);
    }
}
