/* Each line of stdin is a call and its paths. Prints a 1 for each that works, and else a 0. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int opens(const char *path, int flags)
{
    int file = open(path, flags, 0666);
    return file >= 0 && close(file) == 0;
}

static int works(const char *call, const char *path, const char *other)
{
    if (strcmp(call, "remove") == 0)
        return remove(path) == 0;
#ifdef HAS_RENAME
    if (strcmp(call, "rename") == 0)
        return rename(path, other) == 0;
#else
    (void)other;
#endif
    return opens(path, strcmp(call, "read") == 0     ? O_RDONLY
                       : strcmp(call, "append") == 0 ? O_WRONLY | O_CREAT | O_APPEND
                                                     : O_WRONLY | O_CREAT | O_TRUNC);
}

int main(void)
{
    static char line[8192];
    while (fgets(line, sizeof line, stdin)) {
        const char *call = strtok(line, " \n"), *path = strtok(NULL, " \n");
        putchar('0' + works(call, path, strtok(NULL, " \n")));
    }
    return 0;
}
