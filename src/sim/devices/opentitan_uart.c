/* OpenTitan's UART, as Coral's SoC has it. It sends at once and raises no interrupt. */
#include "sim/board.h"

enum {
    STATUS = 0x14,
    READ_DATA = 0x18,
    WRITE_DATA = 0x1c,
    FIFO_CONTROL = 0x20,
    FIFO_STATUS = 0x24
};
enum { TX_EMPTY = 1 << 2, TX_IDLE = 1 << 3, RX_IDLE = 1 << 4, RX_EMPTY = 1 << 5 };
enum { RX_RESET = 1, RX_LEVEL_SHIFT = 16 };

static bool uart_read(struct device *device, struct hart *by, uint64_t offset, unsigned size,
                      uint64_t *value)
{
    struct opentitan_uart *uart = &device->state.opentitan;
    uint32_t word;
    if (offset >= sizeof uart->registers)
        return device_refuse(device, by, "it has no register there");
    switch (offset & ~3U) {
    case STATUS:
        word = TX_EMPTY | TX_IDLE | RX_IDLE | (serial_poll(device, &uart->line) ? 0 : RX_EMPTY);
        break;
    case FIFO_STATUS: word = (uint32_t)serial_poll(device, &uart->line) << RX_LEVEL_SHIFT; break;
    case READ_DATA: word = serial_take(&uart->line); break;
    default: word = uart->registers[offset / 4];
    }
    *value = word >> offset % 4 * 8 & low_mask(8 * size);
    return true;
}

static bool uart_write(struct device *device, struct hart *by, uint64_t offset, unsigned size,
                       uint64_t value)
{
    struct opentitan_uart *uart = &device->state.opentitan;
    (void)size;
    if (offset >= sizeof uart->registers || offset % 4)
        return device_refuse(device, by, "it has no register there");
    if (offset == WRITE_DATA)
        serial_send(device, &uart->line, (uint8_t)value);
    else if (offset == FIFO_CONTROL && value & RX_RESET)
        serial_take(&uart->line);
    else
        uart->registers[offset / 4] = (uint32_t)value;
    return true;
}

const struct device_model opentitan_uart_model = {uart_read, uart_write, NULL, false};
