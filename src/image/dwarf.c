/* What debug information, if any, says of names: variables' types, and where functions lie. */
#include "image/debug.h"

#include "base/error.h"
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>

static Dwarf *open_dwarf(const ob_image *image)
{
    return dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
}

static bool lives_at(Dwarf_Die *variable, uint64_t address)
{
    Dwarf_Attribute location, indexed;
    Dwarf_Op *ops;
    size_t count;
    if (!dwarf_attr(variable, DW_AT_location, &location) ||
        dwarf_getlocation(&location, &ops, &count) != 0 || count != 1)
        return false;
    Dwarf_Addr value = ops->number;
    return (ops->atom == DW_OP_addr ||
            (ops->atom == DW_OP_addrx && dwarf_getlocation_attr(&location, ops, &indexed) == 0 &&
             dwarf_formaddr(&indexed, &value) == 0)) &&
           value == address;
}

static bool find_variable(Dwarf_Die *found, Dwarf_Die *scope, uint64_t address, unsigned depth)
{
    Dwarf_Die child;
    if (depth == MAX_DWARF_DEPTH || dwarf_child(scope, &child) != 0)
        return false;
    do {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_variable && lives_at(&child, address)) {
            *found = child;
            return true;
        }
        if ((tag == DW_TAG_namespace || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block) &&
            find_variable(found, &child, address, depth + 1))
            return true;
    } while (dwarf_siblingof(&child, &child) == 0);
    return false;
}

/* Replaces an entry by its type, with typedefs and qualifiers peeled off. */
static bool follow_type(Dwarf_Die *entry)
{
    Dwarf_Attribute type;
    return dwarf_attr_integrate(entry, DW_AT_type, &type) && dwarf_formref_die(&type, entry) &&
           dwarf_peel_type(entry, entry) == 0;
}

static bool get_number(Dwarf_Word *value, Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_attr(entry, name, &attribute) && dwarf_formudata(&attribute, value) == 0;
}

static bool add_dimensions(ob_layout *layout, Dwarf_Die *array)
{
    Dwarf_Die range;
    if (dwarf_child(array, &range) != 0)
        return false;
    do {
        Dwarf_Word count;
        if (layout->rank == OB_MAX_RANK)
            return false;
        if (get_number(&count, &range, DW_AT_count))
            layout->shape[layout->rank++] = count;
        else if (get_number(&count, &range, DW_AT_upper_bound))
            layout->shape[layout->rank++] = count + 1;
        else
            return false;
    } while (dwarf_siblingof(&range, &range) == 0);
    return true;
}

static bool describe(ob_layout *layout, const ob_image *image, Dwarf_Die *entry)
{
    *layout = (ob_layout){0};
    do {
        if (!follow_type(entry))
            return false;
    } while (dwarf_tag(entry) == DW_TAG_array_type && add_dimensions(layout, entry));

    if (dwarf_tag(entry) == DW_TAG_pointer_type) {
        layout->type = ob_image_pointer_type(image);
        return true;
    }
    if (dwarf_tag(entry) == DW_TAG_enumeration_type && !follow_type(entry))
        return false;
    Dwarf_Word encoding, size;
    if (!get_number(&encoding, entry, DW_AT_encoding) ||
        !get_number(&size, entry, DW_AT_byte_size) || !is_power_of_two(size) || size > 8)
        return false;
    bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    if (encoding == DW_ATE_float)
        layout->type = size == 4 ? OB_F32 : OB_F64;
    else
        layout->type = (ob_type)(2 * (bit_length(size) - 1) + is_signed);
    return encoding != DW_ATE_complex_float;
}

static bool find_variable_at(Dwarf_Die *found, Dwarf *dwarf, uint64_t address)
{
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL;
         dwarf && dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;)
        if (find_variable(found, &unit, address, 0))
            return true;
    return false;
}

bool ob_image_layout(ob_layout *layout, const ob_image *image, const ob_symbol *symbol)
{
    uint64_t address = symbol->address;
    Dwarf *dwarf = open_dwarf(image_holding(image, &address));
    Dwarf_Die variable;
    bool found = find_variable_at(&variable, dwarf, address) &&
                 describe(layout, image, &variable) && ob_layout_bytes(layout) == symbol->size;
    dwarf_end(dwarf);
    return found;
}

static ob_range find_name_member(const ob_image *image, Dwarf_Die *structure)
{
    Dwarf_Die member;
    if (dwarf_child(structure, &member) != 0)
        return (ob_range){0};
    do {
        const char *name = dwarf_diename(&member);
        Dwarf_Die type = member;
        Dwarf_Word offset;
        ob_layout layout;
        if (name && strcasestr(name, "name") &&
            get_number(&offset, &member, DW_AT_data_member_location) &&
            describe(&layout, image, &type) && layout.rank == 1 && layout.type <= OB_I8)
            return (ob_range){offset, layout.shape[0]};
    } while (dwarf_siblingof(&member, &member) == 0);
    return (ob_range){0};
}

ob_range image_pointee_name(const ob_image *image, ob_range pointer)
{
    Dwarf *dwarf = pointer.size ? open_dwarf(image) : NULL;
    Dwarf_Die entry;
    ob_range name = {0};
    if (find_variable_at(&entry, dwarf, pointer.address) && follow_type(&entry) &&
        dwarf_tag(&entry) == DW_TAG_pointer_type && follow_type(&entry))
        name = find_name_member(image, &entry);
    dwarf_end(dwarf);
    return name;
}

/* Replaces an entry by one of its children: the `index`th that has this tag and, if given, name. */
static bool descend(Dwarf_Die *entry, int tag, const char *name, size_t index)
{
    for (int status = dwarf_child(entry, entry); status == 0;
         status = dwarf_siblingof(entry, entry)) {
        const char *own = dwarf_hasattr(entry, DW_AT_name) ? dwarf_diename(entry) : NULL;
        if (dwarf_tag(entry) == tag && (!name || (own && strcmp(own, name) == 0)) && index-- == 0)
            return true;
    }
    return false;
}

bool image_pointee_type(ob_type *type, const ob_image *image, uint64_t pc, const char *function,
                        size_t index)
{
    Dwarf *dwarf = open_dwarf(image);
    Dwarf_Die entry;
    ob_layout layout;
    bool found = false;
    for (Dwarf_CU *at = NULL;
         !found && dwarf && dwarf_get_units(dwarf, at, &at, NULL, NULL, &entry, NULL) == 0;)
        found = dwarf_haspc(&entry, pc) > 0 && descend(&entry, DW_TAG_subprogram, function, 0) &&
                descend(&entry, DW_TAG_formal_parameter, NULL, index) && follow_type(&entry) &&
                dwarf_tag(&entry) == DW_TAG_pointer_type && describe(&layout, image, &entry);
    dwarf_end(dwarf);
    if (found)
        *type = layout.type;
    return found;
}

struct range_list {
    ob_range *items;
    size_t count;
    bool failed;
};

static void add_range(struct range_list *list, uint64_t start, uint64_t size)
{
    ob_range *items = reallocarray(list->items, list->count + 1, sizeof *items);
    list->failed |= !items;
    if (items)
        (list->items = items)[list->count++] = (ob_range){start, size};
}

static void find_copies(struct range_list *list, Dwarf_Die *scope, const char *name, unsigned depth)
{
    Dwarf_Die child;
    if (depth == MAX_DWARF_DEPTH || dwarf_child(scope, &child) != 0)
        return;
    do {
        int tag = dwarf_tag(&child);
        const char *own = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine
                              ? dwarf_diename(&child)
                              : NULL;
        Dwarf_Addr base, start, end;
        if (!own || strcmp(own, name) != 0)
            find_copies(list, &child, name, depth + 1);
        else
            for (ptrdiff_t at = 0; (at = dwarf_ranges(&child, at, &base, &start, &end)) > 0;)
                if (start) /* where the linker leaves what it has dropped */
                    add_range(list, start, end - start);
    } while (dwarf_siblingof(&child, &child) == 0);
}

ob_status image_function_ranges(ob_range **ranges, size_t *count, const ob_image *image,
                                const char *name, ob_error *error)
{
    if (image->module && image_function_ranges(ranges, count, image->module, name, NULL) == OB_OK)
        return OB_OK;

    struct range_list list = {0};
    Dwarf *dwarf = open_dwarf(image);
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL;
         dwarf && dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;)
        find_copies(&list, &unit, name, 0);
    dwarf_end(dwarf);
    const struct move *move = &image->moves[MOVE_CODE];
    for (size_t i = 0; i < list.count; i++)
        list.items[i].address += move->range.address - move->linked_at;

    ob_symbol symbol;
    ob_status status = ob_image_symbol(&symbol, image, name, error);
    if (status == OB_OK && image_find(image, symbol.name)->code)
        add_range(&list, symbol.address, symbol.room);
    else if (status == OB_OK)
        status = FAIL(error, OB_ERROR_ARGUMENT, "'%s' in %s is not a function", name, image->name);
    *ranges = list.items;
    *count = list.count;
    return list.failed ? OUT_OF_MEMORY(error) : list.count ? OB_OK : status;
}
