/* An odd number never reaches the base case. */
volatile int start = 7;

__attribute__((noinline)) int count_down(int n)
{
    return n == 0 ? 0 : count_down(n - 2) * 3 + start;
}

int main(void)
{
    return count_down(start) + 1;
}
