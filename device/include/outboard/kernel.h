/*
 * For kernels, which `outboard launch` runs once for each work-item of a range:
 *
 *     OB_KERNEL(scale, float *values, float gain)
 *     {
 *         values[ob_global_id(0)] *= gain;
 *     }
 *
 * docs/launching.md says more.
 */
#ifndef OUTBOARD_KERNEL_H
#define OUTBOARD_KERNEL_H

#include <outboard/kernel_state.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

/* A fault or a debugger shows the line that uses one of these, and no line of this file. */
#define OB_INLINE_ static inline __attribute__((always_inline, nodebug))

#define OB_STATE_ ((struct ob_state *)OB_STATE_ADDRESS)

#define OB_CALL_(number, argument)                        \
    __asm__ volatile("mv a0, %1\n\tli a7, %0\n\tecall"    \
                     :                                    \
                     : "i"(number), "r"((long)(argument)) \
                     : "a0", "a7", "memory")

/* ---- Where this work-item is. Past the last dimension an id is 0 and a size 1. ---- */

OB_INLINE_ unsigned ob_dimensions(void)
{
    return OB_STATE_->dimensions;
}

OB_INLINE_ size_t ob_local_id(unsigned dimension)
{
    return dimension < 3 ? OB_STATE_->local_id[dimension] : 0;
}

OB_INLINE_ size_t ob_local_size(unsigned dimension)
{
    return dimension < 3 ? OB_STATE_->local_size[dimension] : 1;
}

OB_INLINE_ size_t ob_group_id(unsigned dimension)
{
    return dimension < 3 ? OB_STATE_->group_id[dimension] : 0;
}

OB_INLINE_ size_t ob_group_count(unsigned dimension)
{
    return dimension < 3 ? OB_STATE_->group_count[dimension] : 1;
}

OB_INLINE_ size_t ob_global_id(unsigned dimension)
{
    return ob_group_id(dimension) * ob_local_size(dimension) + ob_local_id(dimension) +
           (dimension < 3 ? OB_STATE_->global_offset[dimension] : 0);
}

OB_INLINE_ size_t ob_global_size(unsigned dimension)
{
    return ob_group_count(dimension) * ob_local_size(dimension);
}

OB_INLINE_ unsigned ob_hart(void)
{
    unsigned long id;
    __asm__("csrr %0, mhartid" : "=r"(id));
    return (unsigned)id;
}

/* ---- The host ---- */

/* Like printf. What one call prints is never mixed with other harts' output. */
static inline __attribute__((format(printf, 1, 2))) void ob_print(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char text[vsnprintf(NULL, 0, format, arguments) + 1];
    va_end(arguments);
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    OB_CALL_(OB_CALL_PRINT, text);
}

/* Stops every hart, and ends the launch with that status, or with 1 in place of 0. */
OB_INLINE_ __attribute__((noreturn)) void ob_fail(int status)
{
    OB_CALL_(OB_CALL_EXIT, status ? status : 1);
    __builtin_unreachable();
}

/* ---- The work-group ---- */

/* Declares a variable that the items of a group share. It starts with no value. */
#define OB_LOCAL static __attribute__((used, section(".local")))

/* Waits for every item of the group. It goes by its line, since a compiler may copy the call. */
#define ob_barrier() ob_barrier_(__LINE__)

OB_INLINE_ void ob_barrier_(long tag)
{
    if (!OB_STATE_->whole_groups) {
        OB_CALL_(OB_CALL_BARRIER, tag);
    } else if (ob_local_size(0) * ob_local_size(1) * ob_local_size(2) > 1) {
        OB_CALL_(OB_CALL_PRINT, "ob_barrier needs a hart for each work-item: use --abi wi\n");
        ob_fail(1);
    }
}

/* ---- DMA. Each hart has an engine of its own. ---- */

enum { OB_COPY_CONTROL_, OB_COPY_STARTED_, OB_COPY_DONE_, OB_COPY_FROM_, OB_COPY_TO_ };
enum { OB_COPY_SIZES_ = 5, OB_COPY_FROM_STRIDES_ = 8, OB_COPY_TO_STRIDES_ = 10 };
enum { OB_COPY_START_ = 1, OB_COPY_DIMENSION_ = 1 << 4, OB_COPY_STRIDED_ = 3 << 6 };

#define OB_DMA_ ((volatile uint64_t *)(uintptr_t)OB_STATE_->dma)

OB_INLINE_ uint32_t ob_copy_(void *to, const void *from, size_t bytes, uint64_t control)
{
    OB_DMA_[OB_COPY_FROM_] = (uintptr_t)from;
    OB_DMA_[OB_COPY_TO_] = (uintptr_t)to;
    OB_DMA_[OB_COPY_SIZES_] = bytes;
    __asm__ volatile("" : : : "memory");
    OB_DMA_[OB_COPY_CONTROL_] = control | OB_COPY_START_;
    return (uint32_t)OB_DMA_[OB_COPY_STARTED_];
}

/* Each starts a transfer and returns its number. Strides are in bytes, from start to start. */
OB_INLINE_ uint32_t ob_copy(void *to, const void *from, size_t bytes)
{
    return ob_copy_(to, from, bytes, OB_COPY_DIMENSION_);
}

OB_INLINE_ uint32_t ob_copy_rows(void *to, size_t to_stride, const void *from, size_t from_stride,
                                 size_t bytes, size_t rows)
{
    OB_DMA_[OB_COPY_SIZES_ + 1] = rows;
    OB_DMA_[OB_COPY_FROM_STRIDES_] = from_stride;
    OB_DMA_[OB_COPY_TO_STRIDES_] = to_stride;
    return ob_copy_(to, from, bytes, 2 * OB_COPY_DIMENSION_ | OB_COPY_STRIDED_);
}

/* Waits for that transfer, and for all that this hart started before it. */
OB_INLINE_ void ob_copy_wait(uint32_t transfer)
{
    OB_DMA_[OB_COPY_DONE_] = transfer;
    __asm__ volatile("" : : : "memory");
}

/* ---- From an entry point to the work-items ---- */

/* Counts through the dimensions from `first` on. Returns 0 once it is back at the start. */
#define OB_COUNT_ON_(id, sizes, first)                             \
    for (unsigned dimension = first; dimension < 3; dimension++) { \
        if (++(id)[dimension] < (sizes)[dimension])                \
            return 1;                                              \
        (id)[dimension] = 0;                                       \
    }                                                              \
    return 0

/* Returns how many items the hart is to run in each row. */
OB_INLINE_ uint32_t ob_first_row_(void)
{
    struct ob_state *state = OB_STATE_;
    if (state->whole_groups)
        return (uint32_t)state->local_size[0];
    state->local_id[0] = state->hart % state->local_size[0];
    state->local_id[1] = state->hart / state->local_size[0] % state->local_size[1];
    state->local_id[2] = state->hart / state->local_size[0] / state->local_size[1];
    return 1;
}

/* A hart that is one item waits for the rest, since the next group takes over their memory. */
OB_INLINE_ int ob_next_row_(void)
{
    struct ob_state *state = OB_STATE_;
    if (state->whole_groups) {
        OB_COUNT_ON_(state->local_id, state->local_size, 1);
    }
    /* The host reads the tag off the code, to tell this from a barrier of the user's. */
    __asm__ volatile("li a0, %0\n\tli a7, %1\n\tecall"
                     :
                     : "i"(OB_BARRIER_AT_END), "i"(OB_CALL_BARRIER)
                     : "a0", "a7", "memory");
    OB_COUNT_ON_(state->group_id, state->group_count, 0);
}

/* OB_EACH_(f, x, y) is f(p, x) f(pp, y), for up to 24 of them. */
#define OB_EACH_(f, ...) __VA_OPT__(OB_SCAN9_(OB_SCAN9_(OB_SCAN9_(OB_STEP_(f, p, __VA_ARGS__)))))
#define OB_STEP_(f, id, first, ...) \
    f(id, first) __VA_OPT__(OB_AGAIN_ OB_LATER_(f, id##p, __VA_ARGS__))
#define OB_AGAIN_() OB_STEP_
#define OB_LATER_ ()
#define OB_SCAN9_(...) OB_SCAN3_(OB_SCAN3_(__VA_ARGS__))
#define OB_SCAN3_(...) OB_SCAN_(OB_SCAN_(OB_SCAN_(__VA_ARGS__)))
#define OB_SCAN_(...) __VA_ARGS__
#define OB_REST_(first, ...) __VA_ARGS__
#define OB_APPLY_(f, ...) f(__VA_ARGS__)

/* A value of the type that a declaration such as `float gain` has. In C, any pointer is void *. */
#ifdef __cplusplus
template <class T> T ob_value_for_(void (*)(T));
#define OB_VALUE_(declaration) ob_value_for_((void (*)(declaration))0)
#define OB_EXPORT_ extern "C" __attribute__((used, retain))
#else
#define OB_CASE_(type) void (*)(type) : (type)0
#define OB_SIGNS_(type) OB_CASE_(signed type), OB_CASE_(unsigned type)
#define OB_VALUE_(declaration)         \
    _Generic((void (*)(declaration))0, \
        OB_CASE_(_Bool),               \
        OB_CASE_(char),                \
        OB_SIGNS_(char),               \
        OB_SIGNS_(short),              \
        OB_SIGNS_(int),                \
        OB_SIGNS_(long),               \
        OB_SIGNS_(long long),          \
        OB_CASE_(float),               \
        OB_CASE_(double),              \
        default: (void *)0)
#define OB_EXPORT_ __attribute__((used, retain))
#endif

#define OB_IS_(value, example) (__builtin_classify_type(value) == __builtin_classify_type(example))
#define OB_DESCRIBE_(id, declaration)                                    \
    ,                                                                    \
        OB_IS_(OB_VALUE_(declaration), (void *)0) ? OB_PARAMETER_POINTER \
        : OB_IS_(OB_VALUE_(declaration), 0.0)     ? OB_PARAMETER_FLOAT   \
                                                  : OB_PARAMETER_INTEGER,    \
        sizeof(__typeof__(OB_VALUE_(declaration)))
#define OB_MEMBER_(id, declaration) __typeof__(OB_VALUE_(declaration)) id;
#define OB_PASS_(id, declaration) , arguments_.id

/* Begins a kernel. Its name is followed by its parameters, which are pointers and numbers. */
#define OB_KERNEL(name, ...)                                                               \
    static void name(__VA_ARGS__);                                                         \
    struct ob_arguments_##name {                                                           \
        OB_EACH_(OB_MEMBER_, __VA_ARGS__)                                                  \
    };                                                                                     \
    OB_EXPORT_ const unsigned char ob_signature_##name[] = {                               \
        OB_SIGNATURE_FORMAT OB_EACH_(OB_DESCRIBE_, __VA_ARGS__)};                          \
    OB_EXPORT_ void ob_entry_##name(const struct ob_arguments_##name *packed_)             \
    {                                                                                      \
        __attribute__((unused)) const struct ob_arguments_##name arguments_ = *packed_;    \
        const uint32_t count_ = ob_first_row_(), first_ = count_ > 1 ? 0 : ob_local_id(0); \
        do {                                                                               \
            __asm__ volatile("" : : : "memory"); /* a fault has to find the group's id */  \
            for (uint32_t item_ = 0; item_ < count_; item_++) {                            \
                OB_STATE_->local_id[0] = first_ + item_;                                   \
                name(OB_APPLY_(OB_REST_, 0 OB_EACH_(OB_PASS_, __VA_ARGS__)));              \
            }                                                                              \
        } while (ob_next_row_());                                                          \
    }                                                                                      \
    static void name(__VA_ARGS__)

#endif
