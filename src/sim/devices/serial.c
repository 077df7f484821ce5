/* The line between a UART and the host's console. */
#include "sim/board.h"

/*
 * A program that is sending reads the status once per byte, and one that is waiting for input reads
 * it again and again. Only the second kind is worth asking the host for, and ever less often.
 */
bool serial_poll(struct device *device, struct serial_line *line)
{
    const ob_wait *wait = device->sim->wait;
    uint32_t polls = line->polls++;
    if (line->has_received || !wait || !wait->receive || !polls ||
        (!is_power_of_two(polls) && polls % 4096))
        return line->has_received;
    int byte = wait->receive(wait->context);
    line->has_received = byte >= 0;
    line->received = line->has_received ? (uint8_t)byte : 0;
    return line->has_received;
}

uint8_t serial_take(struct serial_line *line)
{
    line->has_received = false;
    line->polls = 1;
    return line->received;
}

void serial_send(struct device *device, struct serial_line *line, uint8_t byte)
{
    const ob_wait *wait = device->sim->wait;
    if (wait && wait->transmit)
        wait->transmit(wait->context, byte);
    line->polls = 0;
}
