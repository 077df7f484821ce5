/* A table is searched further than it has been filled. This needs --check. */
volatile int used = 6, wanted = 100;

__attribute__((noinline)) void fill(int *squares, int count)
{
    for (int i = 0; i < count; i++)
        squares[i] = i * i;
}

__attribute__((noinline)) int find(const int *values, int count, int value)
{
    for (int i = 0; i < count; i++)
        if (values[i] == value)
            return i;
    return -1;
}

int main(void)
{
    int squares[16];
    fill(squares, used);
    return find(squares, 16, wanted) >= 0;
}
