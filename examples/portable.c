/*
 * One source for every machine and every target, with the same output on each:
 *
 *     outboard run -m stm32f4 examples/portable.c --in samples=3,-1,4,-1,5,-9,2,6 --print totals
 */
#include <stdint.h>
#include <stdio.h>

enum { COUNT = 8 };

int16_t samples[COUNT] = {1, 2, 3, 4, 5, 6, 7, 8};
int32_t totals[COUNT];

int main(void)
{
    int32_t sum = 0;
    for (int i = 0; i < COUNT; i++)
        totals[i] = sum += samples[i] * samples[i];
    printf("The energy of %d samples is %ld.\n", COUNT, (long)sum);
    return sum == 0;
}
