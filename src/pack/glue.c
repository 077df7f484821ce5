/* What is linked with a module's own code: stubs, thunks and gates, and the script. */
#include "pack/packer.h"

#include <ctype.h>

/* Backtraces show it as NAME.ROLE. Nothing but an identifier is let into the assembly. */
static struct path name_for(const char *name, const char *role, size_t number)
{
    int length = 0;
    while (length < 100 && (isalnum((unsigned char)name[length]) || name[length] == '_'))
        length++;
    return path_format("%s%.*s.%s%zu", length && !isdigit((unsigned char)*name) ? "" : "_", length,
                       name, role, number);
}

static void write_label(FILE *out, const char *prefix, size_t number)
{
    fprintf(out, ".globl %s.%zu\n.type %s.%zu, %%function\n%s.%zu:\n", prefix, number, prefix,
            number, prefix, number);
}

static void begin_function(FILE *out, const struct path *name)
{
    fprintf(out, ".type %s, %%function\n%s:\n    .cfi_startproc\n", name->text, name->text);
}

static void end_function(FILE *out, const struct path *name)
{
    fprintf(out, "    .cfi_endproc\n.size %s, . - %s\n\n", name->text, name->text);
}

static void write_stub(FILE *out, const struct plan *plan, size_t import)
{
    struct path name = name_for(plan->imports[import].name, "stub", import);
    fputs(".balign 4\n", out);
    write_label(out, STUB_LABEL, import);
    begin_function(out, &name);
    plan->cpu->write_stub(out, import);
    end_function(out, &name);
}

static void write_sequence(FILE *out, const struct plan *plan, const struct sequence *sequence)
{
    if (!sequence->count)
        return;
    struct path name = path_format("module.%s", plan->functions[sequence->function].name);
    write_label(out, FUNCTION_LABEL, sequence->function);
    begin_function(out, &name);
    fputs(plan->cpu->prologue, out);
    for (size_t i = 0; i < sequence->count; i++)
        fprintf(out, "    %s " FUNCTION_LABEL ".%zu\n", plan->cpu->call, sequence->calls[i]);
    fputs(plan->cpu->epilogue, out);
    end_function(out, &name);
}

static void write_gate(FILE *out, const struct plan *plan, size_t index)
{
    const struct function *function = &plan->functions[index];
    struct path name = name_for(function->name, "gate", function->thunk);
    fprintf(out, ".Lgate%zu:\n", function->thunk);
    begin_function(out, &name);
    plan->cpu->write_gate(out, &(struct gate){function->thunk, index, function->stack_bytes});
    end_function(out, &name);
}

void glue_write(FILE *out, const struct plan *plan)
{
    fprintf(out, ".file \"glue.s\"\n.cfi_sections .debug_frame\n%s", plan->cpu->preamble);
    fputs(".section .ob.text, \"ax\", %progbits\n.balign 4\n", out);
    for (size_t i = 0; i < plan->import_count; i++)
        if (plan->imports[i].stub)
            write_stub(out, plan, i);
    write_sequence(out, plan, &plan->init);
    write_sequence(out, plan, &plan->fini);
    for (size_t i = 0; i < plan->function_count; i++)
        if (plan->functions[i].has_thunk)
            write_gate(out, plan, i);

    fputs(".section .ob.thunks, \"aw\", %progbits\n.balign 4\n", out);
    for (size_t i = 0; i < plan->thunk_count; i++) {
        write_label(out, THUNK_LABEL, i);
        plan->cpu->write_thunk(out, i);
    }
}

/* Each part of the RAM is sorted, so that little of it is padding. */
void glue_write_script(FILE *out, const struct plan *plan)
{
    fprintf(out,
            "SECTIONS {\n"
            "    " MODULE_HEADER_SECTION " %#x : { KEEP(*(" MODULE_HEADER_SECTION ")) }\n"
            "    .text : { *(.ob.text) }\n"
            "    .rodata : { *(.ob.rodata) }\n"
            "    . = %#x;\n"
            "    .thunks : { *(.ob.thunks) }\n"
            "    .data : { *(SORT_BY_ALIGNMENT(.ob.data)) }\n"
            "    .bss : { *(SORT_BY_ALIGNMENT(.ob.bss)) *(COMMON) }\n"
            "    /DISCARD/ : { *(.ob.unused .ARM.exidx* .MIPS.abiflags .reginfo .pdr .got) }\n"
            "}\n",
            MODULE_FILE_ADDRESS, MODULE_BASE_ADDRESS);
    for (size_t i = 0; i < plan->import_count; i++)
        fprintf(out, IMPORT_LABEL ".%zu = %#zx;\n", i, IMPORT_ADDRESS + i * IMPORT_SPACING);
}
