#include "toolchain/toolchain.h"

#include "base/error.h"
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#define PICOLIBC "/usr/lib/picolibc/riscv64-unknown-elf"
#define LIBGCC "/usr/lib/gcc/riscv64-unknown-elf/*/libgcc.a"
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

/* The folder that holds the last match. */
static bool find_parent(struct path *folder, const char *pattern)
{
    glob_t matches;
    if (glob(pattern, 0, NULL, &matches) != 0)
        return false;
    const char *match = matches.gl_pathv[matches.gl_pathc - 1];
    *folder = path_format("%.*s", (int)(strrchr(match, '/') - match), match);
    globfree(&matches);
    return true;
}

ob_status find_program(struct path *path, const char *name, const char *package, ob_error *error)
{
    const char *folders = getenv("PATH");
    for (folders = folders ? folders : "/usr/bin"; *folders; folders += strspn(folders, ":")) {
        int length = (int)strcspn(folders, ":");
        *path = path_format("%.*s/%s", length, folders, name);
        if (*folders == '/' && access(path->text, X_OK) == 0)
            return OB_OK;
        folders += length;
    }
    return missing(name, package, error);
}

ob_status add_c_headers(struct strings *command, ob_error *error)
{
    if (access(PICOLIBC "/include/stdio.h", R_OK) != 0)
        return missing("the C library", "picolibc-riscv64-unknown-elf", error);
    strings_add(command, "-nostdlibinc");
    strings_add(command, "-idirafter" PICOLIBC "/include");
    strings_add(command, "-idirafter%s", path_of_resource("device/include").text);
    add_library_headers(command, path_of_resource("device").text);
    return OB_OK;
}

ob_status add_cxx_headers(struct strings *command, bool needed, ob_error *error)
{
    struct path folder;
    if (!find_parent(&folder, CXX_HEADERS))
        return needed ? missing("the C++ headers", "libstdc++-arm-none-eabi-dev", error) : OB_OK;
    strings_add(command, "-stdlib++-isystem%s", path_of_resource("device/runtime/c++").text);
    strings_add(command, "-stdlib++-isystem%s", folder.text);
    strings_add(command, "-stdlib++-isystem%s/arm-none-eabi", folder.text);
    return OB_OK;
}

ob_status add_library_folders(struct strings *command, const struct flavour *flavour,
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

/* The length of the extension at `text`, with its version. */
static size_t extension_length(const char *text)
{
    if (strchr("zsx", *text))
        return strcspn(text, "_");
    size_t length = 1 + strspn(text + 1, "0123456789");
    return length > 1 && text[length] == 'p' ? length + 1 + strspn(text + length + 1, "0123456789")
                                             : length;
}

/* Leaves out the extensions that we do not know, which are the compiler's to judge. */
static bool parse_known_part(struct isa *isa, const char *march)
{
    size_t length = strnlen(march, strlen("rv32"));
    length += march[length] ? extension_length(march + length) : 0;
    struct path known = path_format("%.*s", (int)length, march);
    for (const char *at = march + length; *(at += strspn(at, "_")); at += length) {
        length = extension_length(at);
        struct path more = path_format("%s_%.*s", known.text, (int)length, at);
        if (isa_parse(isa, more.text, NULL) == OB_OK)
            known = more;
    }
    return isa_parse(isa, known.text, NULL) == OB_OK;
}

ob_status flavour_choose(struct flavour *flavour, const ob_machine *machine, const char *march,
                         const char *mabi, ob_error *error)
{
    if (!march || !parse_known_part(&flavour->isa, march))
        flavour->isa = machine->isa;
    const struct isa *isa = &flavour->isa;
    if (isa->xlen != machine->isa.xlen)
        return FAIL(error, OB_ERROR_ARGUMENT,
                    "-march=%s does not suit %s, which is RV%u; choose a machine with -m", march,
                    machine->name, machine->isa.xlen);

    /* No more than the least VLEN is promised, so that a program is right for any. */
    flavour->march = isa_format(isa);
    size_t length = strlen(flavour->march.text);
    if (isa_has(isa, EXT_ZVE32X))
        snprintf(flavour->march.text + length, sizeof flavour->march.text - length, "_zvl%db",
                 MIN_VLEN);
    snprintf(flavour->abi, sizeof flavour->abi, "%s%s",
             mabi              ? mabi
             : isa->xlen == 32 ? "ilp32"
                               : "lp64",
             mabi                  ? ""
             : isa_has(isa, EXT_D) ? "d"
             : isa_has(isa, EXT_F) ? "f"
                                   : "");
    return OB_OK;
}
