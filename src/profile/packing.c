#include "profile/packing.h"

#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

enum { GZIP_WINDOW = 16 + MAX_WBITS, MEMORY_LEVEL = 8, CHUNK = 1 << 16 };

static bool make_room(struct packer *packer, size_t size)
{
    if (packer->capacity - packer->size >= size)
        return true;
    size_t capacity = 2 * packer->capacity + size;
    uint8_t *data = realloc(packer->data, capacity);
    packer->failed |= !data;
    if (data) {
        packer->data = data;
        packer->capacity = capacity;
    }
    return data != NULL;
}

void pack_bytes(struct packer *packer, const void *bytes, size_t size)
{
    if (!size || !make_room(packer, size))
        return;
    memcpy(packer->data + packer->size, bytes, size);
    packer->size += size;
}

void pack_number(struct packer *packer, uint64_t number)
{
    if (!make_room(packer, 10))
        return;
    for (; number >= 0x80; number >>= 7)
        packer->data[packer->size++] = (uint8_t)(number | 0x80);
    packer->data[packer->size++] = (uint8_t)number;
}

static int step(struct packer *packer, z_stream *stream, int (*work)(z_stream *, int), int flush)
{
    if (!make_room(packer, CHUNK))
        return Z_MEM_ERROR;
    stream->next_out = packer->data + packer->size;
    stream->avail_out = CHUNK;
    int result = work(stream, flush);
    packer->size += CHUNK - stream->avail_out;
    return result;
}

void pack_gzipped(struct packer *packer, const struct packer *plain)
{
    z_stream stream = {.next_in = plain->data, .avail_in = (unsigned)plain->size};
    int result = deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                              Z_DEFAULT_STRATEGY);
    while (result == Z_OK)
        result = step(packer, &stream, deflate, Z_FINISH);
    deflateEnd(&stream);
    packer->failed |= plain->failed || result != Z_STREAM_END || stream.total_in != plain->size;
}

const char *pack_gunzipped(struct packer *packer, const uint8_t *bytes, size_t size, size_t limit)
{
    z_stream stream = {.next_in = bytes, .avail_in = (unsigned)size};
    int result = inflateInit2(&stream, GZIP_WINDOW);
    while (result == Z_OK && packer->size <= limit)
        result = step(packer, &stream, inflate, Z_NO_FLUSH);
    inflateEnd(&stream);
    packer->failed |= result == Z_MEM_ERROR;
    switch (result) {
    case Z_OK: return NULL;
    case Z_BUF_ERROR: return "is truncated";
    case Z_STREAM_END: return stream.avail_in ? "is corrupt: something follows its end" : NULL;
    default: return "is corrupt: it fails its checksum";
    }
}

uint32_t checksum(const void *bytes, size_t size)
{
    return (uint32_t)crc32_z(0, bytes, size);
}
