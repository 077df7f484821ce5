#include "rsp/packet.h"

#include <stdarg.h>
#include <stdio.h>

/* Returns where the bytes are to go, or NULL. */
static char *make_room(struct packet *packet, size_t size)
{
    packet->overflowed |= size > PACKET_LIMIT - packet->size;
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

bool fields_take(struct fields *fields, const char *text)
{
    size_t length = strlen(text);
    if (length > fields_left(fields) || memcmp(fields->at, text, length) != 0)
        return false;
    fields->at += length;
    return true;
}

static bool take_digit(struct fields *fields, unsigned *digit)
{
    int next = fields_left(fields) ? *fields->at : 0, letter = next | ('a' - 'A');
    if (next >= '0' && next <= '9')
        *digit = (unsigned)(next - '0');
    else if (letter >= 'a' && letter <= 'f')
        *digit = (unsigned)(letter - 'a' + 10);
    else
        return false;
    fields->at++;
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
