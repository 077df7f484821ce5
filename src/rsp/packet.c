#include "rsp/packet.h"

#include <stdarg.h>
#include <stdio.h>

/* Returns where the bytes are to go, or NULL. */
static char *make_room(struct packet *packet, size_t size)
{
    packet->overflowed |= size > MAX_PACKET_SIZE - packet->size;
    if (packet->overflowed)
        return NULL;
    packet->size += size;
    return packet->data + packet->size - size;
}

void packet_add(struct packet *packet, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(packet->data + packet->size, sizeof packet->data - packet->size, format,
                         arguments);
    va_end(arguments);
    make_room(packet, (size_t)size);
}

void packet_add_bytes(struct packet *packet, const void *bytes, size_t size)
{
    char *place = make_room(packet, size);
    if (place)
        memcpy(place, bytes, size);
}

void packet_add_hex(struct packet *packet, const void *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    char *place = make_room(packet, 2 * size);
    for (size_t i = 0; place && i < size; i++) {
        uint8_t byte = ((const uint8_t *)bytes)[i];
        *place++ = digits[byte >> 4];
        *place++ = digits[byte & 15];
    }
}

void fields_skip_item(struct fields *fields)
{
    while (fields_left(fields) && *fields->at++ != ';')
        continue;
}

bool fields_take(struct fields *fields, const char *text)
{
    size_t length = strlen(text);
    if (length > fields_left(fields) || memcmp(fields->at, text, length) != 0)
        return false;
    fields->at += length;
    return true;
}

/* By a table, since whether data's next digit is a letter cannot be predicted. */
static bool take_digit(struct fields *fields, unsigned *digit)
{
    static const uint8_t one_more[256] = {
        ['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['A'] = 11,
        12,        13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16};
    if (!fields_left(fields) || !one_more[(uint8_t)*fields->at])
        return false;
    *digit = one_more[(uint8_t)*fields->at++] - 1U;
    return true;
}

bool fields_take_number(struct fields *fields, uint64_t *number)
{
    const char *start = fields->at;
    *number = 0;
    for (unsigned digit; take_digit(fields, &digit); *number = *number << 4 | digit)
        if (*number >> 60)
            return false;
    return fields->at != start;
}

bool fields_take_pair(struct fields *fields, uint64_t *first, uint64_t *second)
{
    return fields_take_number(fields, first) && fields_take(fields, ",") &&
           fields_take_number(fields, second);
}

bool fields_take_hex(struct fields *fields, void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        unsigned high, low;
        if (!take_digit(fields, &high) || !take_digit(fields, &low))
            return false;
        ((uint8_t *)bytes)[i] = (uint8_t)(high << 4 | low);
    }
    return true;
}
