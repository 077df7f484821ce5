/* The words for each status. Firmware that never shows them can leave this file out. */
#include "outboard/module.h"

const char *ob_module_explain(ob_module_status status)
{
    switch (status) {
    case OB_MODULE_OK: return "is loaded";
    case OB_MODULE_NOT_A_MODULE: return "is not a module";
    case OB_MODULE_WRONG_FORMAT: return "is in a format that this loader does not know";
    case OB_MODULE_WRONG_CPU: return "is for another CPU, or for one with more features";
    case OB_MODULE_WRONG_FLOAT_ABI: return "has another float ABI than the firmware";
    case OB_MODULE_TRUNCATED: return "is truncated";
    case OB_MODULE_DAMAGED: return "is damaged";
    case OB_MODULE_MISALIGNED: return "lies at an address that is not aligned enough";
    case OB_MODULE_NO_ROOM: return "needs more RAM";
    case OB_MODULE_MISSING_IMPORT: return "imports what the firmware does not export";
    }
    return "cannot be loaded";
}
