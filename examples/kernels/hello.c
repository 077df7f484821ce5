/*
 * Each work-item says where it runs.
 *
 *     outboard launch examples/kernels/hello.c hello --global 8 --local 2
 */
#include <outboard/kernel.h>

OB_KERNEL(hello)
{
    ob_print("item %zu of group %zu, on hart %u\n", ob_global_id(0), ob_group_id(0), ob_hart());
}
