/* The firmware under which `outboard run` calls a module's main. */
#include <errno.h>
#include <outboard/fat.h>
#include <outboard/module.h>
#include <stdlib.h>
#include <string.h>

#include "../runtime/host.h"

enum { CANNOT_RUN = 125 };

/* ORDER: src/run/modules/runner.c, which writes these for each module. */
extern const ob_module_symbol ob_module_exports[];
extern const char ob_runner_path[];
extern unsigned char ob_runner_ram[], ob_runner_ram_end[];

extern const char __volume_start__[], __volume_end__[];

static ob_module module;

/* With no stdio, which the module may not need. */
static int refuse(const char *why, const char *more)
{
    const char *const words[] = {"outboard: the module ", why, more, "\n"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        ob_host_write(OB_STDERR, words[i], strlen(words[i]));
    return CANNOT_RUN;
}

#ifdef __PICOLIBC__
/* A module has no thread-local variables, so it gets at errno as it would under newlib. */
int *__errno(void)
{
    return &errno;
}
#endif

/*
 * After any handlers that the module gave to atexit, and also if it calls exit. To unload it would
 * wipe the variables that the host is to read.
 */
static void destroy(void)
{
    void (*destructors)(void) = (void (*)(void))(uintptr_t)ob_module_find(&module, OB_MODULE_FINI);
    if (destructors)
        destructors();
}

/* The host stops here to write its inputs, since a breakpoint in the module could spoil its CRC. */
__attribute__((noinline)) int ob_runner_enter(int argc, char **argv)
{
    return ((int (*)(int, char **))(uintptr_t)ob_module_find(&module, "main"))(argc, argv);
}

int main(int argc, char **argv)
{
    ob_fat fat;
    ob_fat_span file;
    ob_fat_status found = ob_fat_mount(&fat, __volume_start__, __volume_end__ - __volume_start__);
    if (found != OB_FAT_OK || (found = ob_fat_mmap(&file, &fat, ob_runner_path)) != OB_FAT_OK)
        return refuse("cannot be mapped: ", ob_fat_explain(found));

    atexit(destroy);
    ob_module_status status = ob_module_load(&module, file.data, file.size, ob_runner_ram,
                                             ob_runner_ram_end - ob_runner_ram, ob_module_exports);
    if (status != OB_MODULE_OK)
        return refuse(ob_module_explain(status),
                      status == OB_MODULE_DAMAGED
                          ? "; set no breakpoint in it before ob_image_changed"
                          : "; give run the options that pack was given");
    return ob_runner_enter(argc, argv);
}
