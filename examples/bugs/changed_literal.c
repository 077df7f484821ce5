/* A string literal is cut up in place. This needs --check on a machine that keeps it in RAM. */
#include <stdio.h>
#include <string.h>

char *volatile setting = "gain=3";

int main(void)
{
    char *name = setting, *sign = strchr(name, '=');
    *sign = '\0';
    puts(name);
    return 0;
}
