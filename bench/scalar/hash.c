/* Hashing: an add-rotate-xor compression function, a table-driven CRC and a multiplicative hash. */
#include "../bench.h"

static uint32_t message[1024], crc_table[256];

static void prepare(void)
{
    fill_randomly(message, sizeof message);
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
        crc_table[byte] = crc;
    }
}

static uint32_t rotate(uint32_t x, int by)
{
    return x >> by | x << (32 - by);
}

KERNEL void compress(uint32_t state[8], const uint32_t block[16])
{
    uint32_t w[64];
    memcpy(w, block, 64);
    for (int i = 16; i < 64; i++)
        w[i] = w[i - 16] + w[i - 7] +
               (rotate(w[i - 15], 7) ^ rotate(w[i - 15], 18) ^ w[i - 15] >> 3) +
               (rotate(w[i - 2], 17) ^ rotate(w[i - 2], 19) ^ w[i - 2] >> 10);
    uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
    uint32_t e = state[4], f = state[5], g = state[6], h = state[7];
    for (int i = 0; i < 64; i++) {
        uint32_t t = h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + ((e & f) ^ (~e & g)) +
                     crc_table[i] + w[i];
        uint32_t u = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
        h = g, g = f, f = e, e = d + t, d = c, c = b, b = a, a = t + u;
    }
    state[0] += a, state[1] += b, state[2] += c, state[3] += d;
    state[4] += e, state[5] += f, state[6] += g, state[7] += h;
}

KERNEL uint32_t crc_of(const uint8_t *bytes, size_t size, uint32_t crc)
{
    while (size--)
        crc = crc >> 8 ^ crc_table[(crc ^ *bytes++) & 255];
    return crc;
}

KERNEL uint32_t multiply_hash(const uint32_t *words, size_t count, uint32_t hash)
{
    for (size_t i = 0; i < count; i++)
        hash = rotate(hash ^ rotate(words[i] * 0xcc9e2d51, 17) * 0x1b873593, 19) * 5 + 0xe6546b64;
    return hash;
}

static uint32_t work(uint32_t round)
{
    uint32_t state[8] = {round};
    for (size_t i = 0; i < COUNT_OF(message); i += 16)
        compress(state, message + i);
    return multiply_hash(message, COUNT_OF(message),
                         crc_of((const uint8_t *)message, 2048, state[0]));
}
