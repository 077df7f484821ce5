#include "cli/module_text.h"

#include "cli/messages.h"
#include <stdio.h>

static void print_size(uint32_t size, const char *what)
{
    show("  %11s  %s", grouped(size).text, what);
}

static void print_sizes(const ob_packed_contents *module)
{
    uint32_t copied = module->ram_size - module->zeros_size;
    putchar('\n');
    show("Flash: %s bytes, aligned to %u", grouped(module->file_size).text, module->file_align);
    print_size(module->code_size, "code and constants");
    print_size(module->file_size - module->code_size, "header, first values, fixups and names");
    putchar('\n');
    show("RAM: %s bytes for each instance, aligned to %u", grouped(module->ram_size).text,
         module->ram_align);
    print_size(module->table_size, "address table");
    if (module->side_file)
        print_size(module->thunk_size, "thunks");
    print_size(copied - module->table_size - module->thunk_size,
               module->side_file ? "data" : "thunks and data");
    print_size(module->zeros_size, "bss");
}

void print_module(const char *path, const ob_packed_contents *module)
{
    show("%s: a module of format %u for %s", path, module->format, module->cpu);
    show("  packed for    %s", module->machine);
    show("  float ABI     %s", module->float_abi);
    show("  build id      %s", module->id);
    show("  side file     %s%s" OB_SIDE_FILE_ENDING,
         module->side_file ? "" : "none with that id at ", path);
    show("  constructors  %s", module->has_constructors ? "yes" : "no");
    show("  destructors   %s", module->has_destructors ? "yes" : "no");
    print_sizes(module);
    printf("\nImports: %zu\n", module->import_count);
    for (size_t i = 0; i < module->import_count; i++)
        show("  %s%s", module->imports[i].name, module->imports[i].optional ? " (optional)" : "");
    printf("\nExports: %zu\n", module->export_count);
    for (const ob_packed_export *at = module->exports; at < module->exports + module->export_count;
         at++)
        show("  %s  %s",
             at->is_function   ? "function"
             : at->is_constant ? "constant"
                               : "variable",
             at->name);
}
