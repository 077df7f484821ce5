/* module-format-1.obm is this, packed for virt32 with -Os. */
#include <stdio.h>

const char *const words[] = {"format", "one"};
__attribute__((visibility("protected"))) volatile int number, *volatile where = &number;
__attribute__((weak)) int absent(void);

__attribute__((constructor)) static void start(void)
{
    *where = 1;
}

int main(int argc, char **argv)
{
    printf("%s %s %d %s\n", words[argc - 1], words[argc % 2], number, argv[argc - 1]);
    return absent ? absent() : 0;
}
