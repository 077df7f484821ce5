/* A module for firmware.c. */
#include "work.h"

#include <outboard/module.h>

OB_EXPORT uint32_t draw_fire(uint32_t state)
{
    return work(state, 5);
}
