/* Finds a back end by its name. */
#include "target/target.h"

#include "base/error.h"
#include <strings.h>

static const struct back_end {
    const char *form; /* as users type it */
    target_open_fn *open;
} back_ends[] = {
    {"sim", target_open_sim},
    {"qemu", target_open_qemu},
    {"gdb:HOST:PORT", target_open_gdb},
    {"coral:HOST:PORT", target_open_bridge},
};

ob_status target_open(struct target *target, const ob_machine *machine, const char *name,
                      const struct target_options *options, ob_error *error)
{
    name = name ? name : machine->variant ? "qemu" : "sim";
    size_t length = strcspn(name, ":") + 1; /* with the colon, or the NUL */
    for (const struct back_end *at = back_ends; at < back_ends + COUNT_OF(back_ends); at++)
        if (strncasecmp(name, at->form, length) == 0)
            return at->open(target, machine, name[length - 1] ? name + length : "", options, error);

    error_set(error, OB_ERROR_ARGUMENT, "there is no target '%s'; the choices are", name);
    for (size_t i = 0; i < COUNT_OF(back_ends); i++)
        error_append(error, "%s %s", i ? "," : "", back_ends[i].form);
    return OB_ERROR_ARGUMENT;
}
