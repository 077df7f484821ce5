/* All that a program can ask of its host. The first argument says how it is to end. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

volatile int early;
int late[5], sum, seen_early;
_Thread_local int own = 7;

__attribute__((constructor)) static void construct(void)
{
    seen_early = early;
    puts("constructed");
    late[0] = -1;
}

__attribute__((noinline)) static int descend(const volatile int *nowhere, int depth)
{
    return depth ? descend(nowhere, depth - 1) * 3 + nowhere[depth] : *nowhere;
}

static int end(char how)
{
    static const char constant[] = "not to be changed";
    switch (how) {
    case 'l': return descend((const int *)0x18010, 2);
    case 's': return *(volatile char *)&constant[5] = 0;
    case 'i': __asm__ volatile("csrr t0, cycle" : : : "t0"); return 0;
    case 'j': return ((int (*)(void))0x40000)() + 1;
    case 'e': __asm__ volatile("li a7, 93\n\tecall" : : : "a7"); return 0;
    case 'h':
        while (early >= 0)
            sum++;
        return 0;
    default: return how - '0';
    }
}

int main(int argc, char **argv)
{
    char text[24] = {0};
    for (int i = 0; i < 5; i++)
        sum += late[i];
    for (int i = 1; i < argc; i++)
        puts(argv[i]);
    read(STDIN_FILENO, text + 1, 20);
    read(open("file.txt", O_RDONLY), text, 1);
    fputs("!\n", stderr);
    printf("%s|%d %d %d", text, seen_early, sum, own++);
    return argc > 1 ? end(*argv[1]) : 0;
}
