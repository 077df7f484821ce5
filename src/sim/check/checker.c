#include "sim/check/checker.h"
struct checker *checker_open(struct sim *s)
{
    (void)s;
    return NULL;
}
void checker_close(struct checker *c)
{
    (void)c;
}
bool checker_protect(struct checker *c, const ob_range *r, size_t n)
{
    (void)c;
    (void)r;
    (void)n;
    return true;
}
void checker_reset(struct checker *c)
{
    (void)c;
}
void checker_define_register(struct checker *c, const struct hart *h, unsigned n)
{
    (void)h;
    (void)c;
    (void)n;
}
void checker_set_memory(struct checker *c, ob_range r, bool w)
{
    (void)c;
    (void)r;
    (void)w;
}
bool checker_find_undefined(struct checker *c, ob_range r, ob_finding *f)
{
    (void)c;
    (void)r;
    (void)f;
    return false;
}
void checker_copy_memory(struct checker *c, uint64_t t, uint64_t f, uint64_t n)
{
    (void)c;
    (void)t;
    (void)f;
    (void)n;
}
