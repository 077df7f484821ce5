/* The instruction set and calling convention of a build, and the options that ask for them. */
#include "toolchain/toolchain.h"

#include "base/error.h"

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

/* Only a link needs libraries to agree with. */
static ob_status choose_for_variant(struct flavour *flavour, const ob_machine *machine,
                                    const struct request *request, ob_error *error)
{
    const struct variant *variant = machine->variant;
    const char *abi = request->float_abi              ? request->float_abi
                      : machine->toolchain.soft_float ? "soft"
                                                      : "hard";
    bool is_soft = strcmp(abi, "soft") == 0;
    *flavour = (struct flavour){machine->isa, machine->isa_text,
                                .big_endian = request->byte_order ? request->byte_order == ORDER_BIG
                                                                  : machine->big_endian};
    snprintf(flavour->abi, sizeof flavour->abi, "%s", abi);
    if (!is_soft && !variant->fpu)
        return FAIL(error, OB_ERROR_ARGUMENT, "%s has no FPU, so it cannot have -mfloat-abi=%s",
                    machine->name, abi);
    if (is_soft && !variant->multilib && request->links && !request->own_libraries)
        return FAIL(error, OB_ERROR_ARGUMENT,
                    "Debian has libgcc for %s only with hard float; leave soft float out, or link "
                    "with -nostdlib",
                    machine->family->name);
    if (flavour->big_endian && variant->family != FAMILY_MIPS)
        return FAIL(error, OB_ERROR_ARGUMENT, "%s is little-endian only", machine->name);
    return OB_OK;
}

ob_status flavour_choose(struct flavour *flavour, const ob_machine *machine,
                         const struct request *request, ob_error *error)
{
    const char *march = request->march, *mabi = request->mabi;
    if (machine->variant)
        return choose_for_variant(flavour, machine, request, error);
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
    const char *integers = isa->xlen == 32 ? "ilp32" : "lp64";
    const char *floats = isa_has(isa, EXT_D) ? "d" : isa_has(isa, EXT_F) ? "f" : "";
    snprintf(flavour->abi, sizeof flavour->abi, "%s%s", mabi ? mabi : integers, mabi ? "" : floats);
    return OB_OK;
}

/* Debian's libraries for Arm have GCC's short enums. Its libgcc for MIPS has to be called by t9. */
void flavour_add_options(struct strings *command, const struct build *build)
{
    const struct flavour *flavour = &build->flavour;
    const struct variant *variant = build->machine->variant;
    if (!variant) {
        strings_add(command, "--target=riscv%u-unknown-elf", build->machine->isa.xlen);
        strings_add(command, "-march=%s", flavour->march.text);
        strings_add(command, "-mabi=%s", flavour->abi);
        ADD(command, "-mcmodel=medany");
    } else if (variant->family == FAMILY_ARM) {
        ADD(command, "--target=arm-none-eabi", "-mthumb", "-fshort-enums");
        strings_add(command, "-mcpu=%s", variant->cpu);
        strings_add(command, "-mfloat-abi=%s", flavour->abi);
        strings_add(command, "-mfpu=%s", strcmp(flavour->abi, "soft") == 0 ? "none" : variant->fpu);
    } else {
        /* For bare MIPS, clang would leave the link to the host's gcc. */
        strings_add(command, "--target=%s-linux-gnu", flavour->big_endian ? "mips" : "mipsel");
        ADD(command, "-Ulinux", "-U__linux", "-U__linux__", "-U__gnu_linux__", "-Uunix", "-U__unix",
            "-U__unix__");
        strings_add(command, "-march=%s", variant->cpu);
        ADD(command, "-mno-abicalls", "-fno-pic", "-G0", "-mlong-calls", "-mfp32", "-femulated-tls",
            "-Wl,--build-id=none", "-Qunused-arguments");
    }
}
