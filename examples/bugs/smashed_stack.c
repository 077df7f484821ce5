/* A name is copied into a buffer that is too small for it, and over the return address. */
#include <stdio.h>

const char *volatile name = "a name of quite some length, for a buffer";

__attribute__((noinline)) void greet(void)
{
    char buffer[8], *to = buffer;
    for (const char *from = name; (*to++ = *from++);)
        continue;
    puts(buffer);
}

int main(void)
{
    greet();
    return 0;
}
