/* For the tests of the API: a loop whose length the host chooses. */
#include <stdint.h>

#ifndef FACTOR
#define FACTOR 3
#endif

uint32_t count, sleeps, total;
float reciprocal;
__attribute__((section(".data"))) uint32_t runs;

int main(void)
{
    if (sleeps)
        __asm__ volatile("wfi");
    for (uint32_t i = 0; i < count; i++)
        total = total * FACTOR + i;
    reciprocal = 1 / (float)count;
    runs++;
    return 0;
}
