/* What every back end but the simulator has to refuse. */
#include "target/target.h"

#include "base/error.h"

ob_status target_refuse_option(const char *option, const char *where, ob_error *error)
{
    return FAIL(error, OB_ERROR_UNSUPPORTED,
                "%s needs the simulator, and cannot work %s; leave it out", option, where);
}

ob_status target_check_options(const ob_session_options *options, const char *where,
                               ob_error *error)
{
    const char *option = options->check                      ? "--check"
                         : options->region                   ? "--region"
                         : options->usage                    ? "--stats"
                         : options->engine != OB_ENGINE_AUTO ? "--engine"
                                                             : NULL;
    return option ? target_refuse_option(option, where, error) : OB_OK;
}
