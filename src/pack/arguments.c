/*
 * A gate pushes a frame between a function and its caller, and so has to copy the arguments that
 * are on the stack. This finds a number of bytes that is enough, on any of the three ABIs.
 */
#include "pack/packer.h"

#include "base/error.h"
#include "image/debug.h"
#include <dwarf.h>
#include <elfutils/libdw.h>

static bool find_function(Dwarf_Die *found, Dwarf_Die *scope, uint32_t address, unsigned depth)
{
    Dwarf_Die child;
    if (depth == MAX_DWARF_DEPTH || dwarf_child(scope, &child) != 0)
        return false;
    do {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_subprogram && dwarf_haspc(&child, address) > 0) {
            *found = child;
            return true;
        }
        if (tag == DW_TAG_namespace && find_function(found, &child, address, depth + 1))
            return true;
    } while (dwarf_siblingof(&child, &child) == 0);
    return false;
}

/* With -g1, a function has an entry and its parameters have none. Clang's has no line either. */
static bool is_terse(Dwarf_Die *function, Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    const char *producer = dwarf_formstring(dwarf_attr(unit, DW_AT_producer, &attribute));
    return (producer && strstr(producer, " -g1")) ||
           !(dwarf_hasattr_integrate(function, DW_AT_decl_line) ||
             dwarf_hasattr_integrate(function, DW_AT_artificial));
}

/* A copy that has been optimised may have lost parameters, which its origin still has. */
static bool find_declaration(Dwarf_Die *function, Dwarf *dwarf, uint32_t address)
{
    Dwarf_Die unit;
    Dwarf_Attribute origin;
    bool found = false;
    for (Dwarf_CU *at = NULL;
         dwarf && !found && dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;)
        found = dwarf_srclang(&unit) != DW_LANG_Mips_Assembler && dwarf_haspc(&unit, address) > 0 &&
                find_function(function, &unit, address, 0);
    return found && !is_terse(function, &unit) &&
           (!dwarf_attr(function, DW_AT_abstract_origin, &origin) ||
            dwarf_formref_die(&origin, function));
}

/*
 * A C++ compiler's own thunk adjusts `this` or the result, and is described without parameters. Its
 * name is that of the method, after one or two offsets: _ZThn8_N1C1fEi is for _ZN1C1fEi.
 */
static const Elf32_Sym *described_as(const struct object *linked, const char *name,
                                     const Elf32_Sym *label)
{
    if (!starts_with(name, "_ZT") || !name[3] || !strchr("hvc", name[3]))
        return label;
    return object_find(linked,
                       path_format("_Z%s", name + 3 + strspn(name + 3, "hvcn_0123456789")).text);
}

static bool type_of(Dwarf_Die *type, Dwarf_Die *entry)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &attribute), type) &&
           dwarf_peel_type(type, type) == 0;
}

/* A result that is not a plain word may come back through a pointer, the first argument. */
static uint64_t hidden_bytes(Dwarf_Die *function)
{
    Dwarf_Die type;
    if (!type_of(&type, function))
        return 0;
    int tag = dwarf_tag(&type);
    return tag == DW_TAG_pointer_type || (tag == DW_TAG_base_type && dwarf_bytesize(&type) <= 4)
               ? 0
               : 4;
}

/* Lays the parameters out as if no float had a register. Returns why it cannot, or NULL. */
static const char *add_up(uint64_t *total, Dwarf_Die *function, const struct cpu *cpu)
{
    Dwarf_Die child, type;
    *total = hidden_bytes(function);
    for (int end = dwarf_child(function, &child); !end; end = dwarf_siblingof(&child, &child)) {
        Dwarf_Word size;
        if (dwarf_tag(&child) == DW_TAG_unspecified_parameters)
            return "takes any number of arguments";
        if (dwarf_tag(&child) != DW_TAG_formal_parameter)
            continue;
        if (!type_of(&type, &child) || dwarf_aggregate_size(&type, &size) != 0)
            return "has a parameter of unknown size";
        if (size > cpu->largest_by_value)
            size = 4;
        else if (dwarf_tag(&type) == DW_TAG_base_type &&
                 !dwarf_hasattr_integrate(function, DW_AT_prototyped))
            size = MAX(size, 8); /* it may be a float that comes as a double */
        uint64_t unit = size >= 8 ? 8 : 4;
        *total = round_up(*total, unit) + round_up(size, 4);
    }
    return NULL;
}

static ob_status measure(struct function *function, const Elf32_Sym *symbol, Dwarf *dwarf,
                         const struct plan *plan, ob_error *error)
{
    Dwarf_Die entry;
    uint64_t total = 0;
    const char *doubt = symbol && find_declaration(&entry, dwarf, symbol->st_value & ~1U)
                            ? add_up(&total, &entry, plan->cpu)
                            : "has no debug information that gives its parameters";
    uint64_t bytes = total - MIN(total, plan->cpu->register_bytes);
    if (doubt && plan->options->stack_arguments == OB_UNKNOWN)
        return FAIL(error, OB_ERROR_BUILD,
                    "'%s' is exported or has its address taken, and it %s, so a call from the "
                    "firmware could lose some. Give the most bytes of arguments that the firmware "
                    "passes it on the stack, as in --stack-arguments 32",
                    function->name, doubt);
    if (doubt)
        bytes = MAX(bytes, plan->options->stack_arguments);
    if (bytes > MAX_STACK_ARGUMENTS)
        return FAIL(error, OB_ERROR_BUILD,
                    "'%s' is exported or has its address taken, and takes more than %s bytes of "
                    "arguments on the stack; pass a pointer instead",
                    function->name, grouped(MAX_STACK_ARGUMENTS).text);
    function->stack_bytes = (uint32_t)round_up(bytes, 8);
    return OB_OK;
}

ob_status arguments_measure(bool *any, struct plan *plan, const struct object *linked,
                            ob_error *error)
{
    Dwarf *dwarf = dwarf_begin(linked->descriptor, DWARF_C_READ);
    ob_status status = OB_OK;
    *any = false;
    for (size_t i = 0; i < plan->function_count && status == OB_OK; i++) {
        struct function *function = &plan->functions[i];
        if (!function->has_thunk || function->is_glue)
            continue;
        const Elf32_Sym *label = object_find(linked, path_format(FUNCTION_LABEL ".%zu", i).text);
        status = measure(function, described_as(linked, function->name, label), dwarf, plan, error);
        *any |= function->stack_bytes > 0;
    }
    dwarf_end(dwarf);
    return status;
}
