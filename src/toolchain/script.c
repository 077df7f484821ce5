/* The linker script that is made from a machine. docs/compiling.md lists its symbols. */
#include "toolchain/toolchain.h"

#include <inttypes.h>

#define UNLIMITED ((uint64_t)1 << 40)

static void write_memories(FILE *out, const ob_machine *machine, bool unlimited)
{
    fputs("MEMORY {\n", out);
    for (const struct region *at = machine->regions; at < machine->regions + machine->region_count;
         at++)
        if (at->type == REGION_MEMORY)
            fprintf(out, "    %s : ORIGIN = 0x%" PRIx64 ", LENGTH = 0x%" PRIx64 "\n", at->name,
                    at->base, unlimited ? UNLIMITED : at->size);
    const struct toolchain *toolchain = &machine->toolchain;
    fprintf(out, "}\nREGION_ALIAS(CODE, %s)\nREGION_ALIAS(DATA, %s)\n", toolchain->code->name,
            toolchain->data->name);
}

/*
 * Sections without a suffix are kept, so that the host can name what the program never does. The
 * GOT stands alone, since lld would take a .data that held it for constants. Whatever may
 * begin a segment begins a line of Coral's bus, as its loader expects.
 */
static const char code_sections[] =
    "    .text : { KEEP(*(.text.start ._init .text.init)) KEEP(*(.text)) *(.text.*) } > CODE\n"
    "    .rodata : ALIGN(16) {\n"
    "        KEEP(*(.rodata .srodata)) *(.rodata.* .srodata.* .data.rel.ro*)\n"
    "    } > CODE\n"
    "    .got : ALIGN(16) { *(.got .got.*) } > CODE\n"
    "    .init_array : ALIGN(16) {\n"
    "        __preinit_array_start = .; KEEP(*(.preinit_array)) __preinit_array_end = .;\n"
    "        __init_array_start = .;\n"
    "        KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*))) KEEP(*(.init_array))\n"
    "        __init_array_end = .;\n"
    "        __fini_array_start = .;\n"
    "        KEEP(*(SORT_BY_INIT_PRIORITY(.fini_array.*))) KEEP(*(.fini_array))\n"
    "        __fini_array_end = .;\n"
    "    } > CODE\n"
    "    /DISCARD/ : { *(.eh_frame .ARM.exidx* .ARM.extab* .MIPS.abiflags .reginfo .pdr) }\n";

/* What OB_IN puts in the memory that has the code, or in each of the others. */
static void write_placed_sections(FILE *out, const ob_machine *machine, bool with_code)
{
    for (const struct region *at = machine->regions; at < machine->regions + machine->region_count;
         at++)
        if (at->type == REGION_MEMORY && (at == machine->toolchain.code) == with_code)
            fprintf(out, "    .%s : ALIGN(16) { KEEP(*(.%s .%s.* %s)) } > %s\n", at->name, at->name,
                    at->name, at->sections, at->name);
}

/*
 * lld puts a section that is not named here after the last one of its kind. So each area ends in a
 * section of its own, and the data is stored at an address, which such a section inherits, rather
 * than in a memory, which it does not. The most aligned data comes first, where it needs no
 * padding. That is usually `tohost`, so that watching it leaves the rest of the memory in one
 * piece. Stored data does not touch .bss, or GNU strip would take the empty sections between them
 * for part of both, and make a segment that reaches from the flash to the RAM.
 */
static void write_data_sections(FILE *out, const struct toolchain *toolchain)
{
    if (toolchain->data_from)
        fprintf(out, "    .data_source : ALIGN(64) { __data_stored__ = .; } > %s\n",
                toolchain->data_from->name);
    fprintf(out,
            "    .data : %sALIGN(64) {\n"
            "        __data_start__ = .;\n"
            "        *(SORT_BY_ALIGNMENT(.htif .tohost .data .data.*)) KEEP(*(.data))\n"
            "        __global_pointer$ = . + 0x800;\n"
            "        KEEP(*(.sdata)) *(.sdata.*)\n"
            "    } > DATA\n"
            "    .data_end : ALIGN(MAX(16, MAX(ALIGNOF(.tdata), ALIGNOF(.tbss)))) {\n"
            "        __tls_base = .;\n"
            "    } > DATA\n"
            "    .tdata : { *(.tdata .tdata.*) } > DATA\n"
            "    __data_source__ = LOADADDR(.data);\n"
            "    __data_end__ = ALIGN(__tls_base + SIZEOF(.tdata), 4);\n"
            "    .tbss : ALIGN(4) { *(.tbss .tbss.*) } > DATA\n"
            "    .bss %s(NOLOAD) : ALIGN(16) {\n"
            "        . = MAX(., ADDR(.tbss) + SIZEOF(.tbss));\n"
            "        KEEP(*(.sbss .bss)) *(.sbss.* .bss.* COMMON)\n"
            "        . = ALIGN(16);\n"
            "        __bss_end__ = .;\n"
            "    } > DATA AT > DATA\n"
            "    __bss_start__ = __data_end__;\n"
            "    .noinit (NOLOAD) : { KEEP(*(.noinit)) *(.noinit.*) } > DATA\n"
            "    .heap (NOLOAD) : ALIGN(16) { __heap_start__ = .; } > DATA\n"
            "    " MACHINE_SECTION " 0 : { *(" MACHINE_SECTION ") }\n",
            toolchain->data_from ? "AT(__data_stored__) " : "",
            toolchain->data_from ? "ALIGN(ADDR(.tbss) + 1, ALIGNOF(.bss)) " : "");
}

uint64_t script_stack_end(const ob_machine *machine)
{
    const struct region *data = machine->toolchain.data;
    uint64_t end = data->base + data->size;
    /* At the very end of the address space it would be 0, and compare below all the rest. */
    return end & low_mask(machine->isa.xlen) ? end : end - 16;
}

static bool has_scratch(const struct build *build)
{
    return build->libraries & libraries_named("board");
}

/*
 * In a memory of its own, scratch is what variables leave. Below the stack it is what --heap
 * leaves, or else seven eighths of the room.
 */
static void write_scratch(FILE *out, const struct toolchain *toolchain, uint64_t heap_size)
{
    const struct region *memory = toolchain->scratch;
    if (memory != toolchain->data) {
        fprintf(out, "__scratch_end__ = MAX(__scratch_start__, 0x%" PRIx64 ");\n",
                memory->base + MIN(memory->size, toolchain->scratch_size));
        return;
    }
    fputs("__scratch_end__ = __stack_start__;\n", out);
    fprintf(out,
            "__scratch_start__ = __scratch_end__ - MIN(0x%" PRIx64
            ", (__scratch_end__ - MIN(__scratch_end__, __heap_start__ + 0x%" PRIx64 "))%s);\n",
            toolchain->scratch_size, heap_size, heap_size ? "" : " / 128 * 112");
}

/* The stack is at the top. By default it leaves at least half of what is free to the heap. */
static void write_heap_and_stack(FILE *out, const struct build *build)
{
    const ob_machine *machine = build->machine;
    const ob_build_options *options = &build->options;
    fprintf(out, "__stack_end__ = 0x%" PRIx64 ";\n", script_stack_end(machine));
    if (options->stack_size)
        fprintf(out, "__stack_size__ = ALIGN(0x%" PRIx64 ", 16);\n", options->stack_size);
    else
        fprintf(out,
                "PROVIDE(__stack_size__ = MAX(%d, MIN(0x%" PRIx64
                ", (__stack_end__ - __heap_start__ - 0x%" PRIx64 ") / %d) & ~15));\n",
                MIN_STACK, machine->toolchain.stack, options->heap_size,
                options->heap_size ? 1 : 2);
    fputs("__stack_start__ = __stack_end__ - __stack_size__;\n", out);
    if (has_scratch(build))
        write_scratch(out, &machine->toolchain, options->heap_size);
    if (options->heap_size)
        fprintf(out, "__heap_end__ = __heap_start__ + 0x%" PRIx64 ";\n", options->heap_size);
    else
        fprintf(out, "__heap_end__ = MAX(__heap_start__, %s);\n",
                has_scratch(build) && machine->toolchain.scratch == machine->toolchain.data
                    ? "__scratch_start__"
                    : "__stack_start__");
}

/* The limits that the linker does not keep by itself. */
static void write_limits(FILE *out, const struct toolchain *toolchain)
{
    fprintf(out,
            "ASSERT(__stack_size__ <= LENGTH(DATA) && __heap_end__ <= __stack_start__,\n"
            "       \"%s " NO_ROOM " the variables, the heap and the stack together\")\n",
            toolchain->data->name);
    if (toolchain->data_from)
        fprintf(out,
                "ASSERT(__data_source__ + __data_end__ - __data_start__ <= 0x%" PRIx64 ",\n"
                "       \"%s " NO_ROOM " the variables' first values\")\n",
                toolchain->data_from->base + toolchain->data_from->size,
                toolchain->data_from->name);
}

void script_write(FILE *out, const struct build *build)
{
    const ob_machine *machine = build->machine;
    fputs("ENTRY(_start)\n", out);
    write_memories(out, machine, build->unlimited);
    fputs("SECTIONS {\n", out);
    if (machine->hart_memory) /* ORDER: OB_LOCAL in device/include/outboard/kernel.h */
        fprintf(out, "    .local (NOLOAD) : { *(.local) } > %s\n", machine->hart_memory->name);
    write_placed_sections(out, machine, false);
    fputs(code_sections, out);
    write_placed_sections(out, machine, true);
    if (has_scratch(build) && machine->toolchain.scratch != machine->toolchain.data)
        fprintf(out, "    .scratch_start (NOLOAD) : ALIGN(16) { __scratch_start__ = .; } > %s\n",
                machine->toolchain.scratch->name);
    write_data_sections(out, &machine->toolchain);
    fputs("}\n", out);
    if (machine->family->kind == FAMILY_ARM) /* picolibc needs to know where lld counts from */
        fputs("__arm32_tls_tcb_offset = MAX(8, MAX(ALIGNOF(.tdata), ALIGNOF(.tbss)));\n", out);
    ob_range volume = machine_volume(machine);
    if (volume.size)
        fprintf(out,
                "PROVIDE(__volume_start__ = 0x%" PRIx64 ");\nPROVIDE(__volume_end__ = 0x%" PRIx64
                ");\n",
                volume.address, volume.address + volume.size);
    write_heap_and_stack(out, build);
    if (!build->unlimited)
        write_limits(out, &machine->toolchain);
}
