#include "run/session.h"
ob_status debugger_attend(ob_session *s, const char *a, uint64_t l, ob_stop *stop, ob_error *e)
{
    (void)a;
    return session_wait(s, l, false, stop, e);
}
