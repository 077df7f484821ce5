/* Nobody has registered the callback. */
void (*volatile on_done)(int status);

__attribute__((noinline)) int finish(void)
{
    on_done(0);
    return 0;
}

int main(void)
{
    return finish() + 1;
}
