/* Bytes that are built up in memory: LEB128 numbers and gzip, as our file and pprof's both use. */
#ifndef PROFILE_PACKING_H
#define PROFILE_PACKING_H

#include "base/util.h"

/* Start with zeros. Running out of memory is remembered, to be checked once. */
struct packer {
    uint8_t *data; /* from malloc */
    size_t size, capacity;
    bool failed;
};

void pack_bytes(struct packer *packer, const void *bytes, size_t size);
void pack_number(struct packer *packer, uint64_t number);
void pack_gzipped(struct packer *packer, const struct packer *plain);

/* It stops once past `limit`. Returns NULL, or what is wrong with the stream: "is truncated". */
const char *pack_gunzipped(struct packer *packer, const uint8_t *stream, size_t size, size_t limit);

/* CRC-32. */
uint32_t checksum(const void *bytes, size_t size);

#endif
