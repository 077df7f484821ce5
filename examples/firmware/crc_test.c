/* crc_test TEXT EXPECTED */
#include "crc.h"

#include <stdlib.h>

int main(int argc, char **argv)
{
    return argc != 3 || crc_of(argv[1]) != strtoul(argv[2], NULL, 0);
}
