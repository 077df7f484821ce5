/* A kernel's arguments: whether they suit it, and how they lie in memory. */
#include "launch/launcher.h"

#include "base/error.h"

enum { LOCAL_ALIGNMENT = 128 }; /* that of OpenCL's widest type */

static bool suits(const ob_argument *argument, unsigned kind, unsigned size)
{
    if (argument->kind != OB_ARGUMENT_VALUE)
        return kind == OB_PARAMETER_POINTER;
    bool is_float = argument->type == OB_F32 || argument->type == OB_F64;
    return argument->size == size && ob_type_size(argument->type) == size &&
           is_float == (kind == OB_PARAMETER_FLOAT);
}

static void append_parameter(ob_error *error, unsigned kind, unsigned size)
{
    if (kind == OB_PARAMETER_POINTER)
        error_append(error, "a pointer");
    else if (kind == OB_PARAMETER_FLOAT)
        error_append(error, "f%u", 8 * size);
    else
        error_append(error, "i%u or u%u", 8 * size, 8 * size);
}

static ob_status refuse_count(const ob_kernel *kernel, size_t given, ob_error *error)
{
    size_t count = kernel->parameter_count;
    error_set(error, OB_ERROR_ARGUMENT, "%s takes %zu argument%s, not %zu", kernel->name, count,
              count == 1 ? "" : "s", given);
    for (size_t i = 0; i < count; i++) {
        error_append(error, i ? ", " : ": ");
        append_parameter(error, kernel->parameters[2 * i], kernel->parameters[2 * i + 1]);
    }
    return OB_ERROR_ARGUMENT;
}

static ob_status refuse_type(const ob_kernel *kernel, size_t index, const ob_argument *given,
                             ob_error *error)
{
    error_set(error, OB_ERROR_ARGUMENT, "argument %zu of %s has to be ", index + 1, kernel->name);
    append_parameter(error, kernel->parameters[2 * index], kernel->parameters[2 * index + 1]);
    if (given->kind != OB_ARGUMENT_VALUE)
        error_append(error, ", not %s",
                     given->kind == OB_ARGUMENT_BUFFER ? "a buffer" : "local memory");
    else
        error_append(error, ", not %s%s",
                     given->size == ob_type_size(given->type) ? "" : "several of ",
                     ob_type_name(given->type));
    return OB_ERROR_ARGUMENT;
}

ob_status arguments_check(const ob_launch *launch, ob_error *error)
{
    const ob_kernel *kernel = launch->kernel;
    if (!kernel->parameters)
        return OB_OK;
    if (launch->argument_count != kernel->parameter_count)
        return refuse_count(kernel, launch->argument_count, error);
    for (size_t i = 0; i < launch->argument_count; i++)
        if (!suits(&launch->arguments[i], kernel->parameters[2 * i], kernel->parameters[2 * i + 1]))
            return refuse_type(kernel, i, &launch->arguments[i], error);
    return OB_OK;
}

/* Each is aligned to its size, rounded up to a power of two. */
static bool pack(struct argument_block *packed, const void *value, uint64_t size)
{
    if (!size || size > MAX_ARGUMENT_BYTES)
        return !size;
    size_t start = round_up(packed->size, (uint64_t)1 << bit_length(size - 1));
    if (start + size > MAX_ARGUMENT_BYTES)
        return false;
    memset(packed->bytes + packed->size, 0, start - packed->size);
    memcpy(packed->bytes + start, value, size);
    packed->size = start + size;
    return true;
}

ob_status arguments_pack(struct argument_block *packed, const ob_launch *launch,
                         const ob_range *room, ob_error *error)
{
    uint64_t used = 0;
    packed->size = 0;
    for (size_t i = 0; i < launch->argument_count; i++) {
        const ob_argument *argument = &launch->arguments[i];
        uint64_t word = argument->kind == OB_ARGUMENT_BUFFER ? argument->address : argument->size;
        if (argument->kind == OB_ARGUMENT_LOCAL && room) {
            word = round_up(room->address + used, LOCAL_ALIGNMENT);
            used = add_saturating(word - room->address, argument->size);
            if (used > room->size)
                return FAIL(error, OB_ERROR_FIT,
                            "with argument %zu, %s needs %s bytes of local memory, and a "
                            "work-group has %s",
                            i + 1, launch->kernel->name, grouped(used).text,
                            grouped(room->size).text);
        }
        if (!(argument->kind == OB_ARGUMENT_VALUE ? pack(packed, argument->value, argument->size)
                                                  : pack(packed, &word, sizeof word)))
            return FAIL(error, OB_ERROR_FIT,
                        "the arguments of %s take more than %s bytes; put some in a buffer",
                        launch->kernel->name, grouped(MAX_ARGUMENT_BYTES).text);
    }
    packed->local = (ob_range){room ? room->address : 0, used};
    return OB_OK;
}
