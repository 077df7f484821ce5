/* Copies stdin to the file named by its argument, and then that file to stdout. */
#include <stdio.h>

int main(int argc, char **argv)
{
    char line[32] = "";
    FILE *file = fopen(argv[argc - 1], "w");
    if (!file)
        return 3;
    for (int character; (character = getchar()) != EOF;)
        fputc(character, file);
    fclose(file);
    if (!(file = fopen(argv[argc - 1], "r")))
        return 4;
    if (fseek(file, 2, SEEK_SET) == 0 && fgets(line, sizeof line, file))
        fputs(line, stdout);
    return fclose(file);
}
