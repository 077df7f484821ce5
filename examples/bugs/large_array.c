/* A local array is larger than the stack. Try it on coral. */
volatile int rows = 3;

__attribute__((noinline)) int blur(void)
{
    volatile int window[64][64];
    window[rows][0] = 1;
    return window[3][0];
}

int main(void)
{
    return blur() - 1;
}
