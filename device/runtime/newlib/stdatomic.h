/* newlib's uses these types without declaring them. */
#include <stdint.h>

#include_next <stdatomic.h>
