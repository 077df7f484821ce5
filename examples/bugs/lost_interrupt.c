/* It waits for an interrupt that it has not enabled. */
volatile int ready;

int main(void)
{
    while (!ready)
        __asm__ volatile("wfi");
    return 0;
}
