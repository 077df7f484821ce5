/* What a program carries for its host, in sections that take no memory and survive stripping. */
#include "toolchain/toolchain.h"

static void write_machine(FILE *out, const ob_machine *machine)
{
    fputs(".section " MACHINE_SECTION ", \"\", %progbits\n.byte ", out);
    for (const char *at = machine->text; *at; at++)
        fprintf(out, "%u,", (unsigned char)*at);
    fputs("0\n", out);
}

/* Such a reference neither needs its symbol to be defined nor keeps it from being dropped. */
static void write_landmark(FILE *out, const char *name, unsigned size)
{
    fprintf(out, ".weak %s\n.dc.a %s, %u\n.asciz \"%s\"\n", name, name, size, name);
}

static void write_landmarks(FILE *out, const ob_machine *machine)
{
    /* ORDER: find_conventions in run/load.c */
    static const char *const names[] = {
        "main",         "__libc_init_array", "tohost",          "fromhost",      "fromhost_ready",
        "_ret",         "ob_arguments",      "__stack_start__", "__stack_end__", "__heap_start__",
        "__heap_end__", "ob_host_flags",     "ob_trap_record",  "ob_unhandled",
    };
    fprintf(out, ".section " LANDMARK_SECTION ", \"\", %%progbits\n.byte %d\n", LANDMARK_FORMAT);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        write_landmark(out, names[i], 0);
    /* ORDER: device/runtime/console.c */
    write_landmark(out, "ob_console", machine->toolchain.libc == LIBC_SMALL ? 64 : 256);
}

void records_write(FILE *out, const struct build *build)
{
    write_machine(out, build->machine);
    write_landmarks(out, build->machine);
    /* lld puts variables that a script does not name after these, but only if they exist. */
    if (!build->request.own_script)
        fputs(".data\n.bss\n", out);
}
