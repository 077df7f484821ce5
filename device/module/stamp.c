/*
 * The start of a module's header, which `outboard pack` links and then completes. This way the
 * compiler says what a module is for, in the same words in which it tells the loader.
 */
#include "outboard/module_format.h"

__attribute__((used, section(".ob.header"))) static const ob_module_header ob_module_stamp = {
    .magic = OB_MODULE_MAGIC,
    .format = OB_MODULE_FORMAT,
    .cpu = OB_THIS_CPU,
    .float_abi = OB_THIS_FLOAT_ABI,
    .features = OB_THIS_FEATURES,
};
