#include "bridge/slave.h"

/* ---- Version 1. A transfer is over as soon as it has begun, so no status is ever busy. ---- */

static void transfer(struct slave *slave, bool writes)
{
    uint8_t *status = &slave->registers[writes ? V1_WRITE_STATUS : V1_READ_STATUS];
    uint32_t address = (uint32_t)load_le(&slave->registers[V1_ADDRESS], 4),
             lines = (uint32_t)load_le(&slave->registers[V1_LENGTH], 2) + 1;
    uint8_t read[V1_BUFFER];
    if (*status != V1_IDLE)
        return;
    bool ok = lines <= V1_BUFFER / LINE &&
              slave->bus(slave->context, writes, address, writes ? slave->to_write : read, lines);
    *status = ok ? V1_DONE : V1_BUS_ERROR;
    for (uint32_t i = 0; ok && !writes && i < lines * LINE; i++)
        slave->to_drain[slave->filled++ % V1_BUFFER] = read[i];
}

static void write_register(struct slave *slave, uint32_t number, uint8_t value)
{
    if (number < V1_COMMAND) {
        slave->registers[number] = value;
    } else if (number == V1_BYTE_PORT) {
        slave->to_write[slave->written++ % V1_BUFFER] = value;
    } else if (number == V1_COMMAND && value == V1_CLEAR) {
        slave->registers[V1_READ_STATUS] = slave->registers[V1_WRITE_STATUS] = V1_IDLE;
    } else if (number == V1_COMMAND && value == V1_START_READ) {
        transfer(slave, false);
    } else if (number == V1_COMMAND && value == V1_START_WRITE) {
        transfer(slave, true);
        slave->written = 0;
    }
}

static uint8_t read_register(struct slave *slave, uint32_t number)
{
    store_le(&slave->registers[V1_WAITING], 2, (slave->filled - slave->drained) % V1_BUFFER);
    return number < sizeof slave->registers ? slave->registers[number] : 0;
}

static void write_packed(struct slave *slave, uint32_t address, const uint8_t *data, uint32_t lines)
{
    store_le(&slave->registers[V1_ADDRESS], 4, address);
    store_le(&slave->registers[V1_LENGTH], 2, lines - 1);
    memcpy(slave->to_write, data, MIN(lines * LINE, V1_BUFFER));
    write_register(slave, V1_COMMAND, V1_START_WRITE);
}

static size_t drain(struct slave *slave, struct bridge_reply *reply, uint8_t *data, uint32_t size)
{
    reply->success = size <= MAX_PAYLOAD;
    for (uint32_t i = 0; reply->success && i < size; i++)
        data[i] = slave->to_drain[slave->drained++ % V1_BUFFER];
    return reply->success ? size : 0;
}

static size_t answer_v1(struct slave *slave, const struct bridge_request *request,
                        struct bridge_reply *reply, uint8_t *data)
{
    uint32_t number = request->address;
    switch (request->type) {
    case V1_WRITE_REGISTER: write_register(slave, number, (uint8_t)request->data); break;
    case V1_WRITE_PAIR:
        write_register(slave, number, (uint8_t)request->data);
        write_register(slave, number + 1, (uint8_t)(request->data >> 8));
        break;
    case V1_READ_REGISTER: reply->data = read_register(slave, number); break;
    case V1_READ_PAIR:
        reply->data = read_register(slave, number) | (unsigned)read_register(slave, number + 1)
                                                         << 8;
        break;
    case V1_POLL: reply->data = read_register(slave, number) == request->data; break;
    case V1_WRITE: write_packed(slave, request->address, data, request->count); break;
    case V1_DRAIN: return drain(slave, reply, data, request->count);
    default: break;
    }
    return 0;
}

/* ---- Version 2. It has no way to report a bus error. ---- */

static size_t answer_v2(struct slave *slave, const struct bridge_request *request,
                        struct bridge_reply *reply, uint8_t *data)
{
    reply->success = request->count < V2_MAX_LINES;
    if (!reply->success)
        return 0;
    uint32_t lines = request->count + 1;
    slave->bus(slave->context, request->type == V2_WRITE, request->address, data, lines);
    return request->type == V2_READ ? (size_t)lines * LINE : 0;
}

/* ---- Either ---- */

/* Version 2 takes version 1's payload too, and drops it. */
uint64_t slave_payload_size(const struct slave *slave, const struct bridge_request *request)
{
    uint64_t size = (uint64_t)request->count * LINE;
    return request->type == V1_WRITE                          ? size
           : request->type == V2_WRITE && slave->version != 1 ? size + LINE
                                                              : 0;
}

size_t slave_answer(struct slave *slave, const struct bridge_request *request,
                    struct bridge_reply *reply, uint8_t data[MAX_PAYLOAD])
{
    unsigned version = request->type == V2_WRITE || request->type == V2_READ ? 2 : 1;
    *reply = (struct bridge_reply){0, true};
    if (request->type == IDLE_CLOCKS && request->data == WHICH_IS_BEST && !slave->version)
        reply->data = 2;
    if (slave->version && slave->version != version)
        return 0;
    return (version == 1 ? answer_v1 : answer_v2)(slave, request, reply, data);
}
