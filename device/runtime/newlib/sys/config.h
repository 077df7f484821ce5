/* newlib would have programs reach its state through gp, which they do not set. */
#include_next <sys/config.h>

#undef __ATTRIBUTE_IMPURE_PTR__
#define __ATTRIBUTE_IMPURE_PTR__
