#include "run/session.h"
ob_status findings_prepare(ob_session *s, ob_error *e)
{
    (void)s;
    (void)e;
    return OB_OK;
}
void findings_free(ob_session *s)
{
    (void)s;
}
void findings_plan(const ob_session *s, ob_instruments *i)
{
    (void)s;
    (void)i;
}
void findings_forget(ob_session *s)
{
    (void)s;
}
void findings_add(void *c, const ob_finding *f)
{
    (void)c;
    (void)f;
}
void findings_check_output(ob_session *s, uint64_t a, uint64_t n)
{
    (void)s;
    (void)a;
    (void)n;
}
void findings_describe(ob_session *s)
{
    (void)s;
}
ob_status ob_session_check_output(ob_session *s, const char *n, size_t z, ob_error *e)
{
    (void)s;
    (void)n;
    (void)z;
    (void)e;
    return OB_OK;
}
