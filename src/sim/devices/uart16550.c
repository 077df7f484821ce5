/* A 16550 UART with byte-wide registers. It sends at once and raises no interrupt. */
#include "sim/board.h"

enum {
    DATA,
    INTERRUPT_ENABLE,
    INTERRUPT_ID,
    LINE_CONTROL,
    MODEM_CONTROL,
    LINE_STATUS,
    MODEM_STATUS
};

enum {
    FIFO_ENABLE = 0x01,
    ID_NONE_PENDING = 0x01,
    ID_FIFO_ENABLED = 0xc0,
    LINE_DIVISOR_LATCH = 0x80,
    MODEM_LOOPBACK = 0x10,
    MODEM_CONNECTED = 0xb0,
    STATUS_DATA_READY = 0x01,
    STATUS_TRANSMITTER_IDLE = 0x60,
};

static bool reaches_divisor(const struct uart16550 *uart, uint64_t index)
{
    return index <= INTERRUPT_ENABLE && uart->registers[LINE_CONTROL] & LINE_DIVISOR_LATCH;
}

static bool uart_read(struct device *device, struct hart *by, uint64_t offset, unsigned size,
                      uint64_t *value)
{
    (void)by, (void)size;
    struct uart16550 *uart = &device->state.uart;
    uint64_t index = offset & 7;
    if (reaches_divisor(uart, index)) {
        *value = uart->divisor[index];
    } else if (index == DATA) {
        *value = serial_take(&uart->line);
    } else if (index == INTERRUPT_ID) {
        *value = ID_NONE_PENDING | (uart->registers[index] & FIFO_ENABLE ? ID_FIFO_ENABLED : 0);
    } else if (index == LINE_STATUS) {
        *value =
            STATUS_TRANSMITTER_IDLE | (serial_poll(device, &uart->line) ? STATUS_DATA_READY : 0);
    } else {
        *value = index == MODEM_STATUS ? MODEM_CONNECTED : uart->registers[index];
    }
    return true;
}

static bool uart_write(struct device *device, struct hart *by, uint64_t offset, unsigned size,
                       uint64_t value)
{
    (void)by, (void)size;
    struct uart16550 *uart = &device->state.uart;
    uint64_t index = offset & 7;
    if (reaches_divisor(uart, index)) {
        uart->divisor[index] = (uint8_t)value;
    } else if (index != DATA) {
        uart->registers[index] = (uint8_t)value;
    } else if (uart->registers[MODEM_CONTROL] & MODEM_LOOPBACK) {
        uart->line.received = (uint8_t)value;
        uart->line.has_received = true;
    } else {
        serial_send(device, &uart->line, (uint8_t)value);
    }
    return true;
}

const struct device_model uart16550_model = {uart_read, uart_write, NULL, false};
