/* For the tests of the API: exits with the number that it reads. */
#include <stdio.h>

int main(void)
{
    int number = 0;
    for (int digit; (digit = getchar()) != EOF;)
        number = 10 * number + digit - '0';
    return number;
}
