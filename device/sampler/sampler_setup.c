/* It has a file to itself, so that automatic.c can tell whether the program calls it. */
#include "state.h"

bool ob_sampler_setup(const ob_sampler_config *config)
{
    return ob_sampler_attach(config);
}
