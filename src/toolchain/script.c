/* The files that a build makes from a machine. docs/compiling.md lists the symbols defined here. */
#include "toolchain/toolchain.h"

#include "image/image.h"
#include <inttypes.h>

enum { LEAST_STACK = 128 };

static void write_memories(FILE *out, const ob_machine *machine)
{
    fputs("MEMORY {\n", out);
    for (const struct region *at = machine->regions; at < machine->regions + machine->region_count;
         at++)
        if (at->type == REGION_MEMORY)
            fprintf(out, "    %s : ORIGIN = 0x%" PRIx64 ", LENGTH = 0x%" PRIx64 "\n", at->name,
                    at->base, at->size);
    const struct toolchain *toolchain = &machine->toolchain;
    fprintf(out, "}\nREGION_ALIAS(CODE, %s)\nREGION_ALIAS(DATA, %s)\n", toolchain->code->name,
            toolchain->data->name);
}

/* Sections without a suffix are kept, so that the host can name what the program never does. */
static const char code_sections[] =
    "    .text : { KEEP(*(.text.start ._init .text.init)) KEEP(*(.text)) *(.text.*) } > CODE\n"
    "    .rodata : ALIGN(16) { KEEP(*(.rodata .srodata)) *(.rodata.* .srodata.* .data.rel.ro*) } > "
    "CODE\n"
    "    .init_array : ALIGN(8) {\n"
    "        __preinit_array_start = .; KEEP(*(.preinit_array)) __preinit_array_end = .;\n"
    "        __init_array_start = .;\n"
    "        KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*))) KEEP(*(.init_array))\n"
    "        __init_array_end = .;\n"
    "        __fini_array_start = .;\n"
    "        KEEP(*(SORT_BY_INIT_PRIORITY(.fini_array.*))) KEEP(*(.fini_array))\n"
    "        __fini_array_end = .;\n"
    "    } > CODE\n"
    "    /DISCARD/ : { *(.eh_frame) }\n";

/* What OB_IN puts in each memory. */
static void write_placed_sections(FILE *out, const ob_machine *machine)
{
    for (const struct region *at = machine->regions; at < machine->regions + machine->region_count;
         at++)
        if (at->type == REGION_MEMORY)
            fprintf(out, "    .%s : ALIGN(16) { KEEP(*(.%s .%s.* %s)) } > %s\n", at->name, at->name,
                    at->name, at->sections, at->name);
}

/* `tohost` comes first, so that watching it leaves the rest of the memory in one piece. */
static void write_data_sections(FILE *out, const struct toolchain *toolchain)
{
    struct path stored = path_format("> DATA%s%s", toolchain->data_from ? " AT > " : "",
                                     toolchain->data_from ? toolchain->data_from->name : "");
    fprintf(out,
            "    .data : ALIGN(64) {\n"
            "        __data_start__ = .;\n"
            "        *(.htif .tohost) KEEP(*(.data)) *(.data.* .got .got.*)\n"
            "        __global_pointer$ = . + 0x800;\n"
            "        KEEP(*(.sdata)) *(.sdata.*)\n"
            "        . = ALIGN(64);\n"
            "        __tls_base = .;\n"
            "    } %s\n"
            "    .tdata : { *(.tdata .tdata.*) } %s\n"
            "    __data_source__ = LOADADDR(.data);\n"
            "    __data_end__ = ALIGN(__tls_base + SIZEOF(.tdata), 4);\n"
            "    .tbss : ALIGN(4) { *(.tbss .tbss.*) } > DATA\n"
            "    .bss (NOLOAD) : ALIGN(16) {\n"
            "        . = MAX(., ADDR(.tbss) + SIZEOF(.tbss));\n"
            "        KEEP(*(.sbss .bss)) *(.sbss.* .bss.* COMMON)\n"
            "        . = ALIGN(16);\n"
            "        __bss_end__ = .;\n"
            "    } > DATA AT > DATA\n"
            "    __bss_start__ = __data_end__;\n",
            stored.text, stored.text);
}

/* The stack is at the top. By default it leaves at least half of what is free to the heap. */
static void write_heap_and_stack(FILE *out, const struct toolchain *toolchain,
                                 const ob_build_options *options)
{
    fputs("__heap_start__ = __bss_end__;\n__stack_end__ = ORIGIN(DATA) + LENGTH(DATA);\n", out);
    if (options->stack_size)
        fprintf(out, "__stack_size__ = ALIGN(0x%" PRIx64 ", 16);\n", options->stack_size);
    else
        fprintf(out,
                "PROVIDE(__stack_size__ = MAX(%d, MIN(0x%" PRIx64
                ", (__stack_end__ - __heap_start__ - 0x%" PRIx64 ") / %d) & ~15));\n",
                LEAST_STACK, toolchain->stack, options->heap_size, options->heap_size ? 1 : 2);
    fputs("__stack_start__ = __stack_end__ - __stack_size__;\n", out);
    if (options->heap_size)
        fprintf(out, "__heap_end__ = __heap_start__ + 0x%" PRIx64 ";\n", options->heap_size);
    else
        fputs("__heap_end__ = MAX(__heap_start__, __stack_start__);\n", out);
    fprintf(out,
            "ASSERT(__stack_size__ <= LENGTH(DATA) && __heap_end__ <= __stack_start__,\n"
            "       \"%s has no room for the variables, the heap and the stack together; lower "
            "--stack or --heap, or raise %s.size with --set\")\n",
            toolchain->data->name, toolchain->data->name);
}

void write_linker_script(FILE *out, const ob_machine *machine, const ob_build_options *options)
{
    fputs("ENTRY(_start)\n", out);
    write_memories(out, machine);
    fprintf(out, "SECTIONS {\n%s", code_sections);
    write_placed_sections(out, machine);
    write_data_sections(out, &machine->toolchain);
    fputs("}\n", out);
    write_heap_and_stack(out, &machine->toolchain, options);
}

void write_machine_record(FILE *out, const ob_machine *machine, const ob_build_options *options)
{
    (void)options;
    fputs(".section " MACHINE_SECTION ", \"\", @progbits\n.byte ", out);
    for (const char *at = machine->text; *at; at++)
        fprintf(out, "%u,", (unsigned char)*at);
    fputs("0\n", out);
}
