/* A length in bytes is taken for a count of words. Try it on coral. */
_Alignas(32) int samples[4096];
volatile unsigned length = sizeof samples;

__attribute__((noinline)) int sum(const volatile int *values, unsigned count)
{
    int total = 0;
    for (unsigned i = 4; i < count; i += 8)
        total += values[i];
    return total;
}

int main(void)
{
    return sum(samples, length) + 1;
}
