#include "base/plugin.h"

#include "base/error.h"
#include "base/path.h"
#include <dlfcn.h>

const void *plugin_symbol(const char *name, ob_error *error)
{
    /* LLVM cannot be unloaded safely, so the handle is never closed. */
    void *plugin =
        dlopen(path_of_resource(PLUGIN_FILE).text, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    const void *symbol = plugin ? dlsym(plugin, name) : NULL;
    if (!symbol)
        error_set(error, OB_ERROR_SYSTEM, "%s", dlerror());
    return symbol;
}
