#include "sim/accelerator/processor.h"

#include "base/error.h"
#include "base/text.h"
#include "sim/accelerator/kernel.h"
#include "sim/board.h"
#include <inttypes.h>

enum { CHUNK = 8, ANY_COUNT = -1, BY_ARGUMENTS = -2 };

struct processor {
    struct sim *sim;
    uint64_t registers[OB_CMP_REGISTER_COUNT];
    struct window_setting
        written[OB_WINDOW_COUNT]; /* as WRITE_REG64 has set them; LOAD_REG64 has no effect */
    bool windows_changed;         /* since the harts' maps were laid out */

    bool has_buffer, in_kernel;
    ob_range buffer;
    uint64_t offset, next_offset;
    struct kernel kernel;
    ob_error failure;
};

ob_status processor_open(struct processor **result, struct sim *sim, ob_error *error)
{
    struct processor *processor = *result = pages_map(0, sizeof *processor);
    if (!processor)
        return OUT_OF_MEMORY(error);
    processor->sim = sim;
    return kernel_open(&processor->kernel, sim)
               ? OB_OK
               : FAIL(error, OB_ERROR_SYSTEM, "cannot start %u threads; ask for fewer",
                      sim->engine_count);
}

void processor_close(struct processor *processor)
{
    if (processor)
        kernel_close(&processor->kernel);
    pages_unmap(processor, sizeof *processor);
}

static void show_windows_to_harts(struct processor *processor)
{
    if (processor->windows_changed)
        sim_remap(processor->sim);
    processor->windows_changed = false;
}

void processor_abandon(struct processor *processor)
{
    processor->has_buffer = processor->in_kernel = false;
    show_windows_to_harts(processor);
}

void processor_begin(struct processor *processor, ob_range buffer)
{
    processor->has_buffer = true;
    processor->in_kernel = false;
    processor->failure.status = OB_OK;
    processor->buffer = buffer;
    processor->offset = processor->next_offset = 0;
}

bool processor_has_buffer(const struct processor *processor)
{
    return processor->has_buffer;
}

/* ---- Registers and windows ---- */

static bool replace(uint64_t *setting, uint64_t value)
{
    bool changes = *setting != value;
    *setting = value;
    return changes;
}

/* Returns whether the window has to be switched off for it. */
static bool set_window(struct window_setting *window, unsigned first_register, uint64_t value)
{
    unsigned power = value & 31;
    switch (first_register) {
    case OB_CMP_WINDOW_BASE: return replace(&window->base, value);
    case OB_CMP_WINDOW_TARGET: return replace(&window->target, value);
    case OB_CMP_WINDOW_SCALE:
        return replace(&window->scale, power ? ((value >> 32) + 1) << (power - 1) : 0);
    default:
        window->size = (value >> 32) + 1;
        window->per_hart = value & OB_WINDOW_PER_HART;
        return true;
    }
}

static ob_status open_window(struct processor *processor, unsigned index, uint64_t mode,
                             ob_error *error)
{
    const struct window_setting *window = &processor->written[index];
    ob_status status = bit_field(mode, 2, 1) > 1 ? FAIL(error, OB_ERROR_UNSUPPORTED,
                                                        "its mode is neither shared nor per-hart")
                                                 : bus_check_window(processor->sim, window, error);
    if (status == OB_OK)
        processor->sim->windows[index] = *window;
    else
        error_prefix(error, "window %u cannot be switched on: ", index);
    return status;
}

/* Changing a window's setting switches it off, until its mode is written with the active bit. */
static ob_status write_register(struct processor *processor, ob_command *command, ob_error *error)
{
    unsigned number = command->operand, index = number % OB_WINDOW_COUNT;
    uint64_t value = command->payload[0];
    if (number >= OB_CMP_WINDOW_BASE &&
        set_window(&processor->written[index], number - index, value)) {
        processor->sim->windows[index].size = 0;
        processor->windows_changed = true;
    }
    if (number - index == OB_CMP_WINDOW_MODE && value & OB_WINDOW_ACTIVE)
        TRY(open_window(processor, index, value, error));
    processor->registers[number] = value;
    return OB_OK;
}

static ob_status move_word(struct processor *processor, enum direction direction, uint64_t address,
                           uint64_t *word, ob_error *error)
{
    return bus_access(processor->sim, NULL, direction, (ob_range){address, CHUNK}, word, error);
}

static ob_status load_register(struct processor *processor, ob_command *command, ob_error *error)
{
    TRY(move_word(processor, LOADS, command->payload[0], &command->value, error));
    processor->registers[command->operand] = command->value;
    return OB_OK;
}

static ob_status store_register(struct processor *processor, ob_command *command, ob_error *error)
{
    command->value = processor->registers[command->operand];
    return move_word(processor, STORES, command->payload[0], &command->value, error);
}

static ob_status store_immediate(struct processor *processor, ob_command *command, ob_error *error)
{
    return move_word(processor, STORES, command->operand, command->payload, error);
}

/* ---- Copies ---- */

static ob_status check_range(struct sim *sim, const struct hart *hart, const char *name,
                             ob_range range, ob_error *error)
{
    struct bus_place place = bus_locate(sim, hart, range.address);
    if (!place.region)
        return FAIL(error, OB_ERROR_FIT,
                    "its %s, 0x%" PRIx64 ", is in no memory, device or window that it can reach",
                    name, range.address);
    if (range.size > place.room)
        return FAIL(error, OB_ERROR_FIT,
                    "its %s, %s bytes at 0x%" PRIx64
                    ", runs past the end of %s or of the window on it",
                    name, grouped(range.size).text, range.address, place.region->name);
    return OB_OK;
}

/* Forwards, so that a copy onto the words just after its source repeats them. */
static ob_status copy(struct sim *sim, struct hart *reader, ob_range from, struct hart *writer,
                      uint64_t to, ob_error *error)
{
    uint8_t words[4096];
    TRY(check_range(sim, reader, "source", from, error));
    TRY(check_range(sim, writer, "destination", (ob_range){to, from.size}, error));
    uint64_t gap =
        bus_locate(sim, writer, to).physical - bus_locate(sim, reader, from.address).physical;
    uint64_t most = gap && gap < sizeof words ? MAX(gap / CHUNK, 1) * CHUNK : sizeof words;
    for (uint64_t done = 0, part; done < from.size; done += part) {
        part = MIN(from.size - done, most);
        TRY(bus_access(sim, reader, LOADS, (ob_range){from.address + done, part}, words, error));
        TRY(bus_access(sim, writer, STORES, (ob_range){to + done, part}, words, error));
    }
    return OB_OK;
}

static ob_status copy_words(struct processor *processor, ob_command *command, ob_error *error)
{
    struct sim *sim = processor->sim;
    uint64_t unit = command->payload[2], id = bit_field(unit, 15, 0);
    bool as_hart = bit_field(unit, 31, 24) == OB_UNIT_HART;
    if (as_hart && id >= sim->hart_count)
        return FAIL(error, OB_ERROR_ARGUMENT, "it names hart %" PRIu64 ", and %s has %u", id,
                    sim->machine->name, sim->hart_count);
    if (command->payload[0] % CHUNK)
        return FAIL(error, OB_ERROR_ARGUMENT, "its source, 0x%" PRIx64 ", is not a multiple of 8",
                    command->payload[0]);
    return copy(sim, as_hart ? &sim->harts[id] : NULL,
                (ob_range){command->payload[0], (uint64_t)command->operand * CHUNK}, NULL,
                command->payload[1], error);
}

/* ---- Kernels ---- */

static ob_status prepare_kernel(struct processor *processor, const ob_command *command,
                                struct kernel_start *start, ob_error *error)
{
    struct sim *sim = processor->sim;
    const uint64_t *registers = processor->registers;
    unsigned harts = command->operand & 0xff;
    *start = (struct kernel_start){command->payload[0], harts ? harts : sim->hart_count,
                                   (uint32_t)registers[OB_CMP_ENTRY], registers[OB_CMP_RETURN],
                                   registers[OB_CMP_STACK_TOP]};
    if (harts > sim->hart_count)
        return FAIL(error, OB_ERROR_ARGUMENT, "it asks for %u harts, and %s has %u; see core.harts",
                    harts, sim->machine->name, sim->hart_count);
    if (start->entry % 2)
        return FAIL(error, OB_ERROR_ARGUMENT, "its entry point, 0x%" PRIx64 ", is odd",
                    start->entry);
    if (start->instances && start->entry == start->return_pc)
        return FAIL(error, OB_ERROR_ARGUMENT,
                    "ENTRY_PT_FN and RETURN_ADDR are both 0x%" PRIx64
                    ", so nothing would run; write the kernel's address to ENTRY_PT_FN",
                    start->entry);
    for (unsigned id = 0; id < MIN(start->harts, start->instances); id++)
        TRY(bus_check_hart(sim, &sim->harts[id], error));
    return OB_OK;
}

static void begin_kernel(struct processor *processor, const struct kernel_start *start)
{
    show_windows_to_harts(processor);
    kernel_begin(&processor->kernel, start);
    processor->in_kernel = true;
}

static ob_status run_instances(struct processor *processor, ob_command *command, ob_error *error)
{
    struct kernel_start start;
    TRY(prepare_kernel(processor, command, &start, error));
    start.argument_count = (unsigned)command->count - 1;
    memcpy(start.arguments, command->payload + 1, sizeof start.arguments);
    begin_kernel(processor, &start);
    return OB_OK;
}

/* Each hart has a share of memory, with its copy of the thread data first and its stack last. */
static ob_status run_slice(struct processor *processor, ob_command *command, ob_error *error)
{
    struct sim *sim = processor->sim;
    struct kernel_start start;
    TRY(prepare_kernel(processor, command, &start, error));
    const struct region *memory = sim->machine->hart_memory;
    uint64_t shares = memory->base + memory->size / 2,
             share = memory->size / 2 / start.harts & ~(uint64_t)15;
    uint64_t uniform = bit_field(processor->registers[OB_CMP_UNIFORM_BLOCK], 47, 0),
             where = processor->registers[OB_CMP_THREAD_DATA];
    ob_range data = {uniform + bit_field(where, 39, 16), where >> 40};
    if (data.size > share)
        return FAIL(error, OB_ERROR_FIT,
                    "its thread data has %s bytes, and a hart's share of %s has %s",
                    grouped(data.size).text, memory->name, grouped(share).text);
    for (unsigned id = 0; id < start.harts && data.size; id++)
        TRY(copy(sim, &sim->harts[id], data, NULL, shares + id * share, error));

    start.argument_count = 3;
    start.arguments[0] = command->payload[1];
    start.arguments[1] = uniform;
    start.arguments[2] = data.size ? shares : 0;
    start.last_argument_step = data.size ? share : 0;
    if (!start.sp) {
        start.sp = shares + share;
        start.sp_step = share;
    }
    begin_kernel(processor, &start);
    return OB_OK;
}

/* ---- The buffer ---- */

static ob_status finish(struct processor *processor, ob_command *command, ob_error *error)
{
    (void)command, (void)error;
    processor->next_offset = processor->buffer.size;
    return OB_OK;
}

/* ORDER: as in ob_opcode. */
static const struct command_row {
    const char *name;
    int count;
    bool names_register, told_before, touches_code;
    ob_status (*perform)(struct processor *processor, ob_command *command, ob_error *error);
} commands[OB_COMMAND_COUNT] = {
    {"NOP", ANY_COUNT, false, false, false, NULL},
    {"FINISH", ANY_COUNT, false, false, false, finish},
    {"WRITE_REG64", 1, true, false, false, write_register},
    {"LOAD_REG64", 1, true, false, false, load_register},
    {"STORE_REG64", 1, true, false, true, store_register},
    {"STORE_IMM64", 1, false, false, true, store_immediate},
    {"COPY_MEM64", 3, false, false, true, copy_words},
    {"RUN_KERNEL_SLICE", 2, false, true, false, run_slice},
    {"RUN_INSTANCES", BY_ARGUMENTS, false, true, false, run_instances},
    {"SYNC_CACHE", 0, false, true, true, NULL},
};

const char *ob_command_name(unsigned opcode)
{
    return opcode < OB_COMMAND_COUNT ? commands[opcode].name : NULL;
}

static ob_status fetch(struct processor *processor, ob_command *command, ob_error *error)
{
    ob_range buffer = processor->buffer;
    struct bus_place place = bus_locate(processor->sim, NULL, buffer.address);
    uint64_t left = buffer.size - processor->offset;
    if (!place.host || buffer.size > place.room)
        return FAIL(error, OB_ERROR_FIT, "the buffer's %s bytes do not lie in one memory",
                    grouped(buffer.size).text);
    if (left < CHUNK)
        return FAIL(error, OB_ERROR_FORMAT, "the buffer ends in the middle of a header");

    const uint8_t *chunks = place.host + processor->offset;
    uint64_t header = load_le(chunks, CHUNK);
    if (!ob_command_decode(command, header))
        return FAIL(error, OB_ERROR_FORMAT,
                    "0x%016" PRIx64
                    " is not a header, which has bits 31 and 30 set and bits 7 to 0 clear",
                    header);
    if (command->opcode >= OB_COMMAND_COUNT)
        return FAIL(error, OB_ERROR_FORMAT, "there is no opcode %u", command->opcode);
    if (command->count >= left / CHUNK)
        return FAIL(error, OB_ERROR_FORMAT,
                    "%s has %zu payload chunks, and the buffer ends after %" PRIu64,
                    commands[command->opcode].name, command->count, left / CHUNK - 1);
    memcpy(command->payload, chunks + CHUNK, MIN(command->count * CHUNK, sizeof command->payload));
    processor->next_offset = processor->offset + (1 + command->count) * CHUNK;
    return OB_OK;
}

static ob_status perform(struct processor *processor, ob_command *command, ob_error *error)
{
    const struct command_row *row = &commands[command->opcode];
    const ob_wait *wait = processor->sim->wait;
    int count =
        row->count == BY_ARGUMENTS ? 1 + (int)bit_field(command->operand, 10, 8) : row->count;
    if (count != ANY_COUNT && command->count != (size_t)count)
        return FAIL(error, OB_ERROR_FORMAT, "it takes %d payload chunks, not %zu", count,
                    command->count);
    if (row->names_register && command->operand >= OB_CMP_REGISTER_COUNT)
        return FAIL(error, OB_ERROR_FORMAT, "there is no register %" PRIu32, command->operand);
    if (row->told_before && wait->commanded)
        wait->commanded(wait->context, command);
    processor->sim->code_suspect |= row->touches_code;
    if (row->perform)
        TRY(row->perform(processor, command, error));
    if (!row->told_before && wait->commanded)
        wait->commanded(wait->context, command);
    return OB_OK;
}

static ob_status take_command(struct processor *processor, ob_error *error)
{
    ob_command command = {0};
    processor->offset = processor->next_offset;
    TRY(fetch(processor, &command, error));
    ob_status status = perform(processor, &command, error);
    if (status != OB_OK)
        error_prefix(error, "%s: ", commands[command.opcode].name);
    return status;
}

static void run_commands(struct processor *processor, ob_stop *stop)
{
    struct sim *sim = processor->sim;
    for (;;) {
        if (processor->in_kernel)
            sim_revalidate_code(sim);
        if (processor->in_kernel && !kernel_run(&processor->kernel, stop))
            return;
        processor->in_kernel = false;
        sim->selected = NULL;
        if (processor->failure.status != OB_OK) {
            *stop = (ob_stop){OB_STOP_REFUSED, .cause = processor->failure.message};
            return;
        }
        if (processor->next_offset == processor->buffer.size) {
            stop->reason = OB_STOP_FINISHED;
            return;
        }
        if (atomic_load_explicit(&sim->halt_requested, memory_order_relaxed) &&
            atomic_exchange(&sim->halt_requested, false)) {
            stop->reason = OB_STOP_HALTED;
            return;
        }
        take_command(processor, &processor->failure);
        if (processor->in_kernel && sim->wait->step) {
            *stop = (ob_stop){OB_STOP_STEPPED, .pc = sim->harts->pc, .in_kernel = true};
            sim->selected = sim->harts;
            return;
        }
    }
}

void processor_run(struct processor *processor, ob_stop *stop)
{
    *stop = (ob_stop){0};
    run_commands(processor, stop);
    stop->command_offset = processor->offset;
}
