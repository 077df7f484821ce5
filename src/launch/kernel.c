/* Finds a kernel in an image, and reads off its code whether it has a barrier. */
#include "launch/launcher.h"

#include "base/error.h"
#include "sim/isa/insn.h"
#include <stdlib.h>

#define ENTRY "ob_entry_"
#define SIGNATURE "ob_signature_"

enum { X_A0 = 10, X_A7 = 17, MAX_LISTED = 24 };

/* ---- Barriers. It follows direct calls, and so misses one that only a pointer leads to. ---- */

struct search {
    const ob_image *image;
    struct isa isa;
    bool *seen; /* for each symbol */
    const struct symbol **pending;
    size_t pending_count;
};

static void visit_later(struct search *search, uint64_t pc)
{
    const struct symbol *function = image_function_at(search->image, pc);
    if (!function || search->seen[function - search->image->symbols])
        return;
    search->seen[function - search->image->symbols] = true;
    search->pending[search->pending_count++] = function;
}

/* Follows li and mv in address order, ignoring branches. Any other result counts as 0. */
static void note_result(int32_t values[32], const struct insn *insn)
{
    bool adds = insn->kind == KIND_INTEGER && insn->function == FN_ADD;
    int32_t first = values[insn->rs1],
            second = insn->rs2_role == ROLE_X ? values[insn->rs2] : insn->imm;
    if (insn->rd_role == ROLE_X && insn->rd)
        values[insn->rd] = !adds ? 0 : !insn->rs1 ? second : !second ? first : 0;
}

static bool calls_barrier(struct search *search, const struct symbol *function)
{
    size_t size;
    const uint8_t *code = image_bytes_at(search->image, function->address, &size);
    int32_t values[32] = {0};
    struct insn last = {.kind = KIND_ILLEGAL};
    size = code ? MIN(size, function->size) : 0;
    for (size_t at = 0; at + 2 <= size; at += last.length) {
        struct insn insn =
            decode(&search->isa, (uint32_t)load_le(code + at, size - at < 4 ? 2 : 4));
        uint64_t pc = function->address + at;
        if (insn.kind == KIND_JAL && at + (size_t)insn.imm >= size)
            visit_later(search, pc + (uint64_t)insn.imm);
        if (insn.kind == KIND_JALR && last.kind == KIND_AUIPC && last.rd == insn.rs1)
            visit_later(search, pc - last.length + (uint64_t)last.imm + (uint64_t)insn.imm);
        if (insn.kind == KIND_SYSTEM && insn.function == FN_ECALL &&
            values[X_A7] == OB_CALL_BARRIER && values[X_A0] != OB_BARRIER_AT_END)
            return true;
        note_result(values, &insn);
        last = insn;
    }
    return false;
}

static ob_status find_barrier(ob_kernel *kernel, ob_error *error)
{
    const ob_image *image = kernel->image;
    struct search search = {image, isa_with_everything(image->xlen),
                            calloc(image->symbol_count, sizeof *search.seen),
                            (const struct symbol **)calloc(image->symbol_count, sizeof(void *))};
    bool ok = search.seen && search.pending;
    if (ok)
        visit_later(&search, kernel->entry);
    while (search.pending_count && !kernel->has_barrier)
        kernel->has_barrier = calls_barrier(&search, search.pending[--search.pending_count]);
    free(search.seen);
    free(search.pending);
    return ok ? OB_OK : OUT_OF_MEMORY(error);
}

/* ---- Names ---- */

/* The name that it was given in OB_KERNEL; NULL if the symbol is not such a kernel's. */
static const char *declared_name(const struct symbol *symbol)
{
    return starts_with(symbol->name, SIGNATURE) ? symbol->name + strlen(SIGNATURE) : NULL;
}

/* Any function of the user's that others can call may be an entry point. */
static const char *bare_name(const struct symbol *symbol, struct debug *debug)
{
    struct place places[MAX_INLINED];
    if (!symbol->code || !symbol->global || (symbol->name[0] == '_' && symbol->name[1] != 'Z'))
        return NULL;
    const char *file = places[debug_places(debug, symbol->address, places) - 1].file;
    return file && is_library_source(file) ? NULL : symbol->name;
}

/* Lists the bare entry points or, if `debug` is NULL, the kernels from OB_KERNEL. */
static size_t append_names(const ob_image *image, struct debug *debug, ob_error *error)
{
    size_t count = 0;
    for (size_t i = 0; i < image->symbol_count && count <= MAX_LISTED; i++) {
        const struct symbol *symbol = &image->symbols[i];
        const char *name = debug ? bare_name(symbol, debug) : declared_name(symbol);
        if (name && count++ == MAX_LISTED)
            error_append(error, " and more");
        else if (name)
            error_append(error, count > 1 ? ", %s" : "; it has %s", symbol_source_name(name).text);
    }
    return count;
}

static ob_status refuse_name(const ob_image *image, const char *name, ob_error *error)
{
    struct debug debug;
    debug_open(&debug, image);
    error_set(error, OB_ERROR_NOT_FOUND, "%s has no kernel '%s'", image->name, name);
    if (!append_names(image, NULL, error) && !append_names(image, &debug, error))
        error_append(error, image->symbol_count
                                ? ", or any other; define one with OB_KERNEL"
                                : ", or any symbol at all; use a build that was not stripped");
    debug_close(&debug);
    return OB_ERROR_NOT_FOUND;
}

static ob_status read_declared(ob_kernel *kernel, const struct symbol *signature, ob_error *error)
{
    const ob_image *image = kernel->image;
    size_t size;
    const uint8_t *bytes = image_bytes_at(image, signature->address, &size);
    const struct symbol *entry =
        image_find(image, path_format(ENTRY "%s", declared_name(signature)).text);
    if (!entry || !bytes || signature->size > size || signature->size % 2 != 1 ||
        bytes[0] != OB_SIGNATURE_FORMAT)
        return FAIL(error, OB_ERROR_FORMAT,
                    "%s declares %s in a way that this release cannot read; build it again",
                    image->name, declared_name(signature));
    *kernel = (ob_kernel){image,     declared_name(signature), entry->address, false,
                          bytes + 1, signature->size / 2};
    return OB_OK;
}

ob_status ob_kernel_find(ob_kernel *kernel, const ob_image *image, const char *name,
                         ob_error *error)
{
    ob_symbol bare;
    *kernel = (ob_kernel){image};
    TRY(image_check_architecture(image, error));
    const struct symbol *signature = image_find(image, path_format(SIGNATURE "%s", name).text);
    if (signature)
        TRY(read_declared(kernel, signature, error));
    else if (ob_image_symbol(&bare, image, name, NULL) == OB_OK &&
             image_find(image, bare.name)->code)
        *kernel = (ob_kernel){image, bare.name, bare.address};
    else
        return refuse_name(image, name, error);
    return find_barrier(kernel, error);
}

bool ob_kernel_element_type(ob_type *type, const ob_kernel *kernel, size_t index)
{
    return kernel->parameters &&
           image_pointee_type(type, kernel->image, kernel->entry, kernel->name, index);
}
