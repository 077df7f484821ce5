#ifndef CRC_H
#define CRC_H

#include <stdint.h>

/* The CRC-32 of zlib and Ethernet. */
uint32_t crc_of(const char *text);

#endif
