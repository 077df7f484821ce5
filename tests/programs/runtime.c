/* What a C program expects of its surroundings. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int constructed;
static _Thread_local int per_thread = 5, also_per_thread;

__attribute__((constructor)) static void construct(void)
{
    constructed = 1;
}

static void say_goodbye(void)
{
    printf("bye");
}

int main(int argc, char **argv)
{
    char *copy = malloc(100);
    if (!copy || atexit(say_goodbye) != 0)
        abort();
    memcpy(copy, argv[argc - 1], strlen(argv[argc - 1]) + 1);
    per_thread += argc;
    also_per_thread += argc;
    printf("%d %s %d %d %d %d\n", argc, copy, constructed, per_thread, also_per_thread,
           (int)(1000 * sqrtf((float)argc)));
    free(copy);
    return 42;
}
