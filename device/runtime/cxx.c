/*
 * What C++ code and the header-only standard library call at run time, under their mangled names so
 * that a program in C never needs a C++ compiler. Where they would throw, they abort.
 */
#include "export.h"

#include <stdlib.h>
#include <string.h>

#define ALIGNED "St11align_val_t"
#define NOTHROW "RKSt9nothrow_t"

REPLACEABLE void *__dso_handle;
REPLACEABLE const char nothrow __asm__("_ZSt7nothrow");

__attribute__((noreturn)) static void give_up(const char *reason)
{
    static const char start[] = "C++ would throw: ";
    ob_host_write(OB_STDERR, start, sizeof start - 1);
    ob_host_write(OB_STDERR, reason, strlen(reason));
    ob_host_write(OB_STDERR, "\n", 1);
    abort();
}

static void out_of_memory(void)
{
    give_up("out of memory");
}

static void misuse(void)
{
    give_up("a bad call or cast");
}

static void *allocate_or_null(size_t size)
{
    return malloc(size ? size : 1);
}

static void *or_give_up(void *memory)
{
    if (!memory)
        out_of_memory();
    return memory;
}

static void *allocate(size_t size)
{
    return or_give_up(allocate_or_null(size));
}

static void *allocate_aligned(size_t size, size_t alignment)
{
    return or_give_up(aligned_alloc(alignment, size));
}

static void release(void *memory)
{
    free(memory);
}

EXPORT(allocate, "_Znw" SIZE_T);
EXPORT(allocate, "_Zna" SIZE_T);
EXPORT(allocate_or_null, "_Znw" SIZE_T NOTHROW);
EXPORT(allocate_or_null, "_Zna" SIZE_T NOTHROW);
EXPORT(allocate_aligned, "_Znw" SIZE_T ALIGNED);
EXPORT(allocate_aligned, "_Zna" SIZE_T ALIGNED);
EXPORT(release, "_ZdlPv");
EXPORT(release, "_ZdaPv");
EXPORT(release, "_ZdlPv" SIZE_T);
EXPORT(release, "_ZdaPv" SIZE_T);
EXPORT(release, "_ZdlPv" NOTHROW);
EXPORT(release, "_ZdaPv" NOTHROW);
EXPORT(release, "_ZdlPv" ALIGNED);
EXPORT(release, "_ZdaPv" ALIGNED);
EXPORT(release, "_ZdlPv" SIZE_T ALIGNED);
EXPORT(release, "_ZdaPv" SIZE_T ALIGNED);

/* make_shared asks this only after it has compared addresses, which without RTTI settles it. */
static int is_same_type(void)
{
    return 0;
}

EXPORT(is_same_type, "_ZNSt19_Sp_make_shared_tag5_S_eqERKSt9type_info");
EXPORT(out_of_memory, "_ZSt17__throw_bad_allocv");
EXPORT(out_of_memory, "_ZSt28__throw_bad_array_new_lengthv");
EXPORT(misuse, "__cxa_pure_virtual");
EXPORT(misuse, "_ZSt9terminatev");
EXPORT(misuse, "_ZSt16__throw_bad_castv");
EXPORT(misuse, "_ZSt25__throw_bad_function_callv");
EXPORT(give_up, "_ZSt19__throw_logic_errorPKc");
EXPORT(give_up, "_ZSt19__throw_range_errorPKc");
EXPORT(give_up, "_ZSt20__throw_domain_errorPKc");
EXPORT(give_up, "_ZSt20__throw_length_errorPKc");
EXPORT(give_up, "_ZSt20__throw_out_of_rangePKc");
EXPORT(give_up, "_ZSt21__throw_runtime_errorPKc");
EXPORT(give_up, "_ZSt22__throw_overflow_errorPKc");
EXPORT(give_up, "_ZSt24__throw_invalid_argumentPKc");
EXPORT(give_up, "_ZSt24__throw_out_of_range_fmtPKcz");
