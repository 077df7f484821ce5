/*
 * A kernel that gets its data from the host. The compiler vectorises it.
 *
 *     outboard run -m coral examples/scale.c --in input=i16:1,2,3,4,5,6,7,8 --in gain=f32:0.5 \
 *         --print output
 */
#include <stdint.h>

enum { LENGTH = 8 };

int16_t input[LENGTH];
float gain = 1;
float output[LENGTH];

int main(void)
{
    for (int i = 0; i < LENGTH; i++)
        output[i] = gain * (float)input[i];
    return 0;
}
