/* What the tests of the public API start from. Sources are named from tests/, where they run. */
#ifndef TESTS_UNIT_SET_UP_H
#define TESTS_UNIT_SET_UP_H

#include "../must.h"
#include <outboard/outboard.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#ifdef __SANITIZE_THREAD__
enum { UNDER_TSAN = true };
#else
enum { UNDER_TSAN = false };
#endif

/* `setting` may be NULL. */
static inline ob_machine *open_machine(const char *name, const char *setting)
{
    ob_machine *machine;
    MUST(ob_machine_open, &machine, name, (const char *[]){setting, NULL});
    return machine;
}

static inline ob_image *build_image(const ob_machine *machine, const char *const *arguments)
{
    ob_image *image;
    ob_build_options options = OB_BUILD_OPTIONS_INIT;
    options.arguments = arguments;
    MUST(ob_build_image, &image, machine, &options);
    return image;
}

#define BUILD(machine, ...) build_image(machine, (const char *[]){__VA_ARGS__, NULL})

/* ThreadSanitizer cannot see what native code does, and so always gets the interpreter. */
static inline ob_session_options session_options(ob_engine engine, unsigned threads)
{
    ob_session_options options = OB_SESSION_OPTIONS_INIT;
    options.engine = UNDER_TSAN ? OB_ENGINE_INTERP : engine;
    options.threads = threads;
    return options;
}

static inline void assert_says(const char *text, const char *words)
{
    if (!strstr(text, words))
        fail_msg("'%s' is not in: %s", words, text);
}

#endif
