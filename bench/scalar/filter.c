/* Single-precision filters: a cascade of biquads, and a 32-tap FIR. */
#include "../bench.h"

enum { SAMPLES = 1024, TAPS = 32 };

struct biquad {
    float b0, b1, b2, a1, a2, z1, z2;
};

static float input[SAMPLES + TAPS], middle[SAMPLES + TAPS], output[SAMPLES], taps[TAPS];
static struct biquad stages[4];

static void prepare(void)
{
    for (size_t i = 0; i < COUNT_OF(input); i++)
        input[i] = (float)(int16_t)next_random() / 32768;
    for (size_t i = 0; i < TAPS; i++)
        taps[i] = (float)(next_random() % 100) / 1600;
    for (size_t i = 0; i < COUNT_OF(stages); i++)
        stages[i] = (struct biquad){0.2F, 0.4F, 0.2F, -0.37F + 0.05F * (float)i, 0.2F, 0, 0};
}

KERNEL void cascade(struct biquad *first, size_t count, const float *in, float *out)
{
    for (size_t i = 0; i < SAMPLES + TAPS; i++) {
        float x = in[i];
        for (struct biquad *s = first; s < first + count; s++) {
            float y = s->b0 * x + s->z1;
            s->z1 = s->b1 * x - s->a1 * y + s->z2;
            s->z2 = s->b2 * x - s->a2 * y;
            x = y;
        }
        out[i] = x;
    }
}

KERNEL void convolve(const float *in, const float *weights, size_t count, float *out)
{
    for (size_t i = 0; i < SAMPLES; i++) {
        float sum = 0;
        for (size_t tap = 0; tap < count; tap++)
            sum += in[i + tap] * weights[tap];
        out[i] = sum > 1 ? 1 : sum < -1 ? -1 : sum;
    }
}

static uint32_t work(uint32_t round)
{
    cascade(stages, COUNT_OF(stages) - round % 2, input, middle);
    convolve(middle, taps, TAPS - round % 2, output);
    return sample(output, sizeof output, round);
}
