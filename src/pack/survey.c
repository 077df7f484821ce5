/* Follows the references from a module's exports, and decides what becomes of each. */
#include "pack/packer.h"

#include "base/error.h"
#include <stdlib.h>

/* ORDER: HOME_NAMES */
enum home { HOME_NONE, HOME_CODE, HOME_CONSTANTS, HOME_DATA, HOME_ZEROS };

enum { SECTOR_SIZE = 512, LAST_PRIORITY = 65536 };

struct fate {
    enum home home;         /* none unless it is used */
    const char *needs_base; /* what it reaches through the base register; or NULL */
};

struct survey {
    struct plan *plan;
    struct object *object;
    size_t own_symbols;       /* those after them have been added */
    struct fate *fates;       /* for each section */
    size_t *numbers;          /* for each symbol: 1 + the index of its import or function */
    size_t *used, used_count; /* sections, in the order in which they were found */
};

static void *allocate(struct survey *survey, size_t count, size_t size)
{
    return strings_adopt(&survey->plan->owned, calloc(count + 1, size));
}

/* The plan outlives the object. */
static const char *name_of(struct survey *survey, const Elf32_Sym *symbol)
{
    const char *copy =
        strings_adopt(&survey->plan->owned, strdup(object_symbol_name(survey->object, symbol)));
    return copy ? copy : "";
}

static size_t *number_of(const struct survey *survey, const Elf32_Sym *symbol)
{
    return &survey->numbers[symbol - survey->object->symbols];
}

static struct fate *fate_of(const struct survey *survey, const struct object_section *section)
{
    return &survey->fates[section - survey->object->sections];
}

static bool is_code(const struct object_section *section)
{
    return section && section->header->sh_flags & SHF_EXECINSTR;
}

static bool is_import(const struct survey *survey, const Elf32_Sym *symbol)
{
    return symbol->st_shndx == SHN_UNDEF && symbol != survey->object->symbols;
}

/* ---- Sections ---- */

static enum home choose_home(const struct survey *survey, const struct object_section *section)
{
    if (is_code(section))
        return HOME_CODE;
    if (section->header->sh_type == SHT_NOBITS)
        return HOME_ZEROS;
    for (size_t i = 0; i < section->relocation_count; i++) {
        struct relocation relocation = object_relocation(survey->object, section, i);
        if (survey->plan->cpu->use_of(relocation.type) == USE_POINTER &&
            relocation.symbol->st_shndx != SHN_ABS)
            return HOME_DATA;
    }
    return section->header->sh_flags & SHF_WRITE ? HOME_DATA : HOME_CONSTANTS;
}

/* Has the symbol's section kept, and says where it goes. */
static enum home use_symbol(struct survey *survey, const Elf32_Sym *symbol)
{
    const struct object_section *section = object_home(survey->object, symbol);
    if (!section)
        return symbol->st_shndx == SHN_COMMON ? HOME_ZEROS : HOME_NONE;
    struct fate *fate = fate_of(survey, section);
    if (!fate->home) {
        fate->home = choose_home(survey, section);
        survey->used[survey->used_count++] = symbol->st_shndx;
    }
    return fate->home;
}

static bool is_flash(enum home home)
{
    return home == HOME_CODE || home == HOME_CONSTANTS;
}

/* An assembler marks where the constants among the code start with $d. */
static bool is_among_constants(const struct object *object, const struct object_section *section,
                               uint32_t offset)
{
    const Elf32_Sym *last = NULL;
    for (const Elf32_Sym *at = object->symbols; at < object->symbols + object->symbol_count; at++)
        if (object_home(object, at) == section && *object_symbol_name(object, at) == '$' &&
            at->st_value <= offset && (!last || at->st_value >= last->st_value))
            last = at;
    return last && object_symbol_name(object, last)[1] == 'd';
}

/* The first instruction in a range that saves the base, or ends a trap. */
static bool find_instruction(uint32_t *at, const struct survey *survey,
                             const struct object_section *section, uint32_t end, bool saves_base)
{
    for (struct instruction one; *at < end; *at += one.length) {
        one = survey->plan->cpu->examine(object_word(survey->object, section, *at));
        if ((saves_base ? one.saves_base : one.ends_trap) &&
            !is_among_constants(survey->object, section, *at))
            return true;
    }
    return false;
}

/* ---- Functions ---- */

/* The function whose start a relocation refers to; NULL if it is a label, or not code at all. */
static const Elf32_Sym *function_in(const struct survey *survey,
                                    const struct object_section *section, size_t index)
{
    const struct object *object = survey->object;
    const struct cpu *cpu = survey->plan->cpu;
    struct relocation relocation = object_relocation(object, section, index);
    const Elf32_Sym *symbol = relocation.symbol;
    unsigned type = ELF32_ST_TYPE(symbol->st_info);
    if (!is_code(object_home(object, symbol)) || type == STT_OBJECT)
        return NULL;
    if (type != STT_SECTION)
        return type == STT_FUNC || ELF32_ST_BIND(symbol->st_info) != STB_LOCAL ? symbol : NULL;
    int32_t offset = cpu->addend ? cpu->addend(object, section, index, false) : relocation.addend;
    for (const Elf32_Sym *at = object->symbols; at < object->symbols + survey->own_symbols; at++)
        if (at->st_shndx == symbol->st_shndx && ELF32_ST_TYPE(at->st_info) == STT_FUNC &&
            at->st_value >> 1 == (uint32_t)offset >> 1)
            return at;
    return NULL;
}

/* Pointers to a function have to be equal, whichever of its names they were made from. */
static struct function *add_function(struct survey *survey, const Elf32_Sym *symbol)
{
    struct plan *plan = survey->plan;
    struct object *object = survey->object;
    use_symbol(survey, symbol);
    if (!*number_of(survey, symbol)) {
        object_add_symbol(object, FUNCTION_LABEL, plan->function_count, symbol);
        plan->functions[plan->function_count++] = (struct function){name_of(survey, symbol)};
        for (size_t i = 0; i < survey->own_symbols; i++)
            if (object->symbols[i].st_shndx == symbol->st_shndx &&
                object->symbols[i].st_value == symbol->st_value)
                survey->numbers[i] = plan->function_count;
    }
    return &plan->functions[*number_of(survey, symbol) - 1];
}

static ob_status add_thunk(struct function **result, struct survey *survey, const Elf32_Sym *symbol,
                           ob_error *error)
{
    struct function *function = *result = add_function(survey, symbol);
    uint32_t at = symbol->st_value & ~1U;
    if (function->has_thunk)
        return OB_OK;
    if (ELF32_ST_TYPE(symbol->st_info) != STT_FUNC)
        return FAIL(error, OB_ERROR_BUILD,
                    "'%s' is among the code, and is not marked as a plain function; give it "
                    "`.type %s, %%function` or, if it is data, put it in .rodata",
                    function->name, function->name);
    if (find_instruction(&at, survey, object_home(survey->object, symbol), at + symbol->st_size,
                         false))
        return FAIL(error, OB_ERROR_BUILD,
                    "'%s' returns from a trap, and so cannot be entered through a thunk; make it a "
                    "plain function, and have the firmware's handler call it",
                    function->name);
    if (survey->plan->thunk_count == MAX_THUNKS)
        return FAIL(error, OB_ERROR_FIT,
                    "'%s' is one more than the %s functions that a module may export or take the "
                    "address of; export fewer, or split the module in two",
                    function->name, grouped(MAX_THUNKS).text);
    function->has_thunk = true;
    function->thunk = survey->plan->thunk_count++;
    function->thunk_label = object_add_symbol(survey->object, THUNK_LABEL, function->thunk, NULL);
    return OB_OK;
}

/* ---- Imports ---- */

/* What only looks like an import. */
static const char *why_not_imported(const char *name)
{
    if (strcmp(name, "__dso_handle") == 0)
        return "a static object's destructor would be left with the firmware; destroy the object "
               "in a function with __attribute__((destructor))";
    if (strcmp(name, "__cxa_throw") == 0 || strcmp(name, "__cxa_begin_catch") == 0 ||
        strcmp(name, "__cxa_end_cleanup") == 0 || strcmp(name, "_Unwind_Resume") == 0)
        return "an exception cannot pass through a module, which has no unwind tables; compile "
               "with -fno-exceptions";
    if (starts_with(name, "__start_") || starts_with(name, "__stop_"))
        return "a module has no sections of its own naming; gather the entries in an array";
    if (strcmp(name, "_gp_disp") == 0)
        return "that is for a shared library; compile it with `outboard pack -c` or, if it is "
               "libgcc's, do without it: -fcx-limited-range, pow for __builtin_powi, no -ftrapv";
    return NULL;
}

static ob_status add_import(struct import **import, struct survey *survey, const Elf32_Sym *symbol,
                            ob_error *error)
{
    struct plan *plan = survey->plan;
    if (!*number_of(survey, symbol)) {
        if (plan->import_count == MAX_IMPORTS)
            return FAIL(error, OB_ERROR_FIT, "a module has at most %s imports; split it in two",
                        grouped(MAX_IMPORTS).text);
        plan->imports[plan->import_count] = (struct import){
            name_of(survey, symbol), ELF32_ST_BIND(symbol->st_info) == STB_WEAK,
            object_add_symbol(survey->object, IMPORT_LABEL, plan->import_count, NULL)};
        *number_of(survey, symbol) = ++plan->import_count;
    }
    *import = &plan->imports[*number_of(survey, symbol) - 1];
    return OB_OK;
}

/* ---- References ---- */

#define NOT_FOR_MODULES "compile it with `outboard pack -c`, or import it from the firmware"

/* Why a reference cannot be made to work, or NULL. */
static const char *objection(const struct survey *survey, enum use use, enum home from,
                             enum home to, const Elf32_Sym *symbol, bool is_function)
{
    const struct object_section *section = object_home(survey->object, symbol);
    bool imported = is_import(survey, symbol);
    const char *name = object_symbol_name(survey->object, symbol);
    if (ELF32_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
        return "the loader runs no resolver; choose the function in a constructor, and call it "
               "through a pointer";
    if (ELF32_ST_TYPE(symbol->st_info) == STT_TLS && strcmp(name, "errno") == 0)
        return "the C library's is thread-local, which a module's cannot be; leave -lc out, or do "
               "without that function";
    if (ELF32_ST_TYPE(symbol->st_info) == STT_TLS ||
        (section && section->header->sh_flags & SHF_TLS))
        return "a module has no thread-local variables; make it an ordinary one, of which each "
               "instance has its own";
    if (imported && why_not_imported(name))
        return why_not_imported(name);
    if (use == USE_POINTER && from == HOME_CODE && to == HOME_CODE && !is_function)
        return "the address of a label is in its code, which is never patched; take labels only "
               "from a static table that is volatile, and compile with -fno-jump-tables";
    if (use == USE_POINTER && from == HOME_CODE && symbol->st_shndx != SHN_ABS)
        return "the address is in its code, which is never patched; " NOT_FOR_MODULES;
    if (use != USE_POINTER && use != USE_DISTANCE && from != HOME_CODE)
        return "a module's code cannot be in RAM; leave out the section attribute";
    if (use == USE_CALL && to != HOME_CODE && !imported)
        return "a branch cannot leave the module's code; call it through a pointer";
    if (use == USE_DISTANCE && (!is_flash(from) || !is_flash(to) || is_function))
        return "the distance between them is not fixed in a module; " NOT_FOR_MODULES;
    if (use == USE_UNKNOWN || (use == USE_NEARBY && symbol->st_shndx == SHN_ABS))
        return "that is a kind of reference which a module cannot have; " NOT_FOR_MODULES;
    return NULL;
}

static const char *target_name(const struct survey *survey, const struct relocation *relocation)
{
    const char *name = object_symbol_name(survey->object, relocation->symbol);
    const struct object_section *section = object_home(survey->object, relocation->symbol);
    return *name || !section
               ? name
               : object_name_at(survey->object, section, (uint32_t)relocation->addend);
}

static ob_status follow(struct survey *survey, const struct object_section *section, size_t index,
                        ob_error *error)
{
    const struct cpu *cpu = survey->plan->cpu;
    struct relocation relocation = object_relocation(survey->object, section, index);
    const Elf32_Sym *symbol = relocation.symbol;
    enum use use = cpu->use_of(relocation.type);
    if (use == USE_NONE)
        return OB_OK;
    struct fate *fate = fate_of(survey, section);
    enum home to = use_symbol(survey, symbol);
    const Elf32_Sym *pointee = use == USE_CALL ? NULL : function_in(survey, section, index);
    const char *reason = objection(survey, use, fate->home, to, symbol, pointee);
    if (reason)
        return FAIL(error, OB_ERROR_BUILD, "'%s' refers to '%s', but %s",
                    object_name_at(survey->object, section, relocation.offset),
                    target_name(survey, &relocation), reason);
    bool stays_in_flash = is_flash(to) && !pointee && use != USE_ADDRESS;
    if (!stays_in_flash && !fate->needs_base)
        fate->needs_base = target_name(survey, &relocation);

    if (pointee) {
        struct function *function;
        TRY(add_thunk(&function, survey, pointee, error));
        if (pointee != symbol && cpu->addend)
            cpu->addend(survey->object, section, index, true);
        object_retarget(section, index, function->thunk_label,
                        pointee == symbol ? relocation.addend : 0);
    } else if (is_import(survey, symbol)) {
        struct import *import;
        TRY(add_import(&import, survey, symbol, error));
        if (use == USE_CALL && !import->stub)
            import->stub = object_add_symbol(survey->object, STUB_LABEL,
                                             (size_t)(import - survey->plan->imports), NULL);
        object_retarget(section, index, use == USE_CALL ? import->stub : import->label,
                        relocation.addend);
    }
    return OB_OK;
}

static ob_status follow_all(struct survey *survey, ob_error *error)
{
    for (size_t i = 0; i < survey->used_count; i++) {
        const struct object_section *section = &survey->object->sections[survey->used[i]];
        if (is_flash(fate_of(survey, section)->home) && section->header->sh_addralign > SECTOR_SIZE)
            return FAIL(error, OB_ERROR_BUILD,
                        "'%s' is aligned to %s bytes, and a file only to %d; ask for less, or make "
                        "it a variable",
                        object_name_at(survey->object, section, 0),
                        grouped(section->header->sh_addralign).text, SECTOR_SIZE);
        for (size_t index = 0; index < section->relocation_count; index++)
            TRY(follow(survey, section, index, error));
    }
    return OB_OK;
}

/* ---- Code from libraries, which may use the base register while nothing needs it ---- */

static bool spread_need(struct survey *survey, const struct object_section *section)
{
    for (size_t i = 0; i < section->relocation_count; i++) {
        struct relocation call = object_relocation(survey->object, section, i);
        const struct object_section *callee = object_home(survey->object, call.symbol);
        if (survey->plan->cpu->use_of(call.type) == USE_CALL && callee &&
            fate_of(survey, callee)->needs_base) {
            fate_of(survey, section)->needs_base = target_name(survey, &call);
            return true;
        }
    }
    return false;
}

static ob_status check_base_register(struct survey *survey, ob_error *error)
{
    for (bool spread = true; spread;) {
        spread = false;
        for (size_t i = survey->used_count; i-- > 0;)
            if (!survey->fates[survey->used[i]].needs_base)
                spread |= spread_need(survey, &survey->object->sections[survey->used[i]]);
    }
    for (size_t i = 0; i < survey->used_count; i++) {
        const struct object_section *section = &survey->object->sections[survey->used[i]];
        const char *need = fate_of(survey, section)->needs_base;
        uint32_t at = 0;
        if (need && is_code(section) &&
            find_instruction(&at, survey, section, section->header->sh_size, true))
            return FAIL(
                error, OB_ERROR_BUILD,
                "'%s' uses %s for itself, but a module needs it to reach '%s'; " NOT_FOR_MODULES,
                object_name_at(survey->object, section, at), survey->plan->cpu->base_register,
                need);
    }
    return OB_OK;
}

/* ---- Where it all starts ---- */

static ob_status add_export(struct survey *survey, const Elf32_Sym *symbol, ob_error *error)
{
    struct plan *plan = survey->plan;
    struct function *function = NULL;
    const char *name = name_of(survey, symbol);
    for (size_t i = 0; i < plan->export_count; i++)
        if (strcmp(plan->exports[i].name, name) == 0)
            return OB_OK;
    enum home home = use_symbol(survey, symbol);
    if (!home || ELF32_ST_TYPE(symbol->st_info) == STT_TLS)
        return FAIL(error, OB_ERROR_BUILD,
                    "'%s' is %s, and cannot be exported; make it an ordinary variable", name,
                    home ? "thread-local" : "only a number");
    if (home == HOME_CODE && ELF32_ST_TYPE(symbol->st_info) != STT_OBJECT)
        TRY(add_thunk(&function, survey, symbol, error));
    plan->exports[plan->export_count++] = (struct export){name, function};
    return OB_OK;
}

static bool is_global(const Elf32_Sym *symbol)
{
    return symbol && ELF32_ST_BIND(symbol->st_info) != STB_LOCAL && symbol->st_shndx != SHN_UNDEF;
}

static bool is_marked(const struct survey *survey, const Elf32_Sym *symbol)
{
    return ELF32_ST_VISIBILITY(symbol->st_other) == STV_PROTECTED || /* ORDER: OB_EXPORT */
           strcmp(object_symbol_name(survey->object, symbol), "main") == 0;
}

/* Sources are compiled with hidden symbols, and the C library is not. */
static bool is_users(const struct survey *survey, const Elf32_Sym *symbol)
{
    return *object_symbol_name(survey->object, symbol) != '_' && symbol->st_shndx != SHN_ABS &&
           (!survey->plan->has_c_library || ELF32_ST_VISIBILITY(symbol->st_other) == STV_HIDDEN);
}

static ob_status add_exports_if(bool (*wanted)(const struct survey *, const Elf32_Sym *),
                                struct survey *survey, ob_error *error)
{
    for (size_t i = 0; i < survey->own_symbols; i++)
        if (is_global(&survey->object->symbols[i]) && wanted(survey, &survey->object->symbols[i]))
            TRY(add_export(survey, &survey->object->symbols[i], error));
    return OB_OK;
}

static ob_status add_exports(struct survey *survey, ob_error *error)
{
    for (const char *const *name = survey->plan->options->exports; name && *name; name++) {
        const Elf32_Sym *symbol = object_find(survey->object, *name);
        if (!is_global(symbol))
            return FAIL(error, OB_ERROR_NOT_FOUND,
                        "there is no '%s' to export; check its spelling, and that it is not static",
                        *name);
        TRY(add_export(survey, symbol, error));
    }
    TRY(add_exports_if(is_marked, survey, error));
    return survey->plan->export_count ? OB_OK : add_exports_if(is_users, survey, error);
}

/* As in .init_array.00101. One with no priority comes last, and .preinit_array first. */
static long priority_of(const struct object_section *section)
{
    const char *dot = strrchr(section->name, '.');
    if (section->header->sh_type == SHT_PREINIT_ARRAY)
        return -1;
    return dot && dot > section->name ? strtol(dot + 1, NULL, 10) : LAST_PRIORITY;
}

static int by_priority(const void *one, const void *other)
{
    const struct object_section *a = *(void *const *)one, *b = *(void *const *)other;
    long difference = priority_of(a) - priority_of(b);
    return difference ? (difference > 0) - (difference < 0) : (a > b) - (a < b);
}

/* The tables are dropped, so that they take no RAM and their functions need no thunks. */
static ob_status add_sequence(struct sequence *sequence, struct survey *survey, bool at_end,
                              ob_error *error)
{
    struct plan *plan = survey->plan;
    const struct object *object = survey->object;
    const struct object_section **tables = allocate(survey, object->section_count, sizeof(void *));
    size_t table_count = 0;
    if (!tables)
        return OUT_OF_MEMORY(error);
    for (size_t i = 0; i < object->section_count; i++) {
        unsigned type = object->sections[i].header->sh_type;
        if (at_end ? type == SHT_FINI_ARRAY : type == SHT_INIT_ARRAY || type == SHT_PREINIT_ARRAY) {
            tables[table_count++] = &object->sections[i];
            sequence->count += object->sections[i].relocation_count;
        }
    }
    if (!(sequence->calls = allocate(survey, sequence->count, sizeof *sequence->calls)))
        return OUT_OF_MEMORY(error);
    qsort(tables, table_count, sizeof(void *), by_priority);
    for (size_t i = 0, done = 0; i < table_count; i++)
        for (size_t index = 0; index < tables[i]->relocation_count; index++, done++) {
            const Elf32_Sym *symbol = function_in(survey, tables[i], index);
            if (!symbol)
                return FAIL(error, OB_ERROR_BUILD,
                            "%s names something that is not a function of the module's; call it "
                            "from one that is",
                            tables[i]->name);
            sequence->calls[at_end ? sequence->count - 1 - done : done] =
                (size_t)(add_function(survey, symbol) - plan->functions);
        }
    if (!sequence->count)
        return OB_OK;
    sequence->function = plan->function_count++;
    plan->functions[sequence->function] =
        (struct function){at_end ? "fini" : "init", true, true, plan->thunk_count++};
    plan->exports[plan->export_count++] = (struct export){at_end ? OB_MODULE_FINI : OB_MODULE_INIT,
                                                          &plan->functions[sequence->function]};
    return OB_OK;
}

/* Nothing refers to these, so they would be dropped without a word. */
static ob_status check_old_tables(const struct object *object, ob_error *error)
{
    for (const struct object_section *at = object->sections;
         at < object->sections + object->section_count; at++)
        if (at->relocation_count &&
            (starts_with(at->name, ".ctors") || starts_with(at->name, ".dtors")))
            return FAIL(error, OB_ERROR_BUILD,
                        "what is in %s would never run; use __attribute__((constructor)) or "
                        "((destructor)), and compile with `outboard pack -c`",
                        at->name);
    return OB_OK;
}

static ob_status check_instruction_set(const struct survey *survey, ob_error *error)
{
    const struct object *object = survey->object;
    for (const Elf32_Sym *at = object->symbols; at < object->symbols + survey->own_symbols; at++)
        if (ELF32_ST_TYPE(at->st_info) == STT_FUNC &&
            at->st_other & survey->plan->cpu->other_isa_flags)
            return FAIL(error, OB_ERROR_BUILD,
                        "'%s' is in another instruction set, and no call in a module can switch; "
                        "leave that attribute out",
                        object_symbol_name(object, at));
    return OB_OK;
}

/* The script then needs to know no other names. */
static void rename_sections(struct survey *survey)
{
    static const char *const homes[] = {HOME_NAMES};
    uint32_t names[COUNT_OF(homes)];
    for (size_t i = 0; i < COUNT_OF(homes); i++)
        names[i] = object_add_section_name(survey->object, homes[i]);
    for (size_t i = 0; i < survey->object->section_count; i++) {
        Elf32_Shdr *header = survey->object->sections[i].header;
        if (header->sh_flags & SHF_ALLOC)
            header->sh_name = names[survey->fates[i].home];
    }
}

ob_status survey_object(struct plan *plan, struct object *object, ob_error *error)
{
    struct survey survey = {plan, object, object->symbol_count};
    survey.fates = allocate(&survey, object->section_count, sizeof *survey.fates);
    survey.used = allocate(&survey, object->section_count, sizeof *survey.used);
    survey.numbers = allocate(&survey, object->symbol_count, sizeof *survey.numbers);
    plan->imports = allocate(&survey, object->symbol_count, sizeof *plan->imports);
    plan->functions = allocate(&survey, object->symbol_count + 2, sizeof *plan->functions);
    plan->exports = allocate(&survey, object->symbol_count + 2, sizeof *plan->exports);
    if (plan->owned.failed)
        return OUT_OF_MEMORY(error);

    TRY(check_old_tables(object, error));
    TRY(check_instruction_set(&survey, error));
    TRY(add_exports(&survey, error));
    TRY(add_sequence(&plan->init, &survey, false, error));
    TRY(add_sequence(&plan->fini, &survey, true, error));
    if (!plan->export_count)
        return FAIL(error, OB_ERROR_BUILD,
                    "it would have no exports and no constructors; make something not static");
    TRY(follow_all(&survey, error));
    TRY(check_base_register(&survey, error));
    rename_sections(&survey);
    if (plan->cpu->prepare)
        plan->cpu->prepare(object);
    return plan->owned.failed ? OUT_OF_MEMORY(error) : OB_OK;
}
