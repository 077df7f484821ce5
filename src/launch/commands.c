/* Writes command buffers. */
#include "launch/launcher.h"

#include "base/error.h"
#include <assert.h>

void commands_add(struct commands *commands, ob_opcode opcode, uint32_t operand, size_t count,
                  const uint64_t *payload)
{
    assert(commands->count + count < COUNT_OF(commands->chunks));
    commands->chunks[commands->count++] = ob_command_header(opcode, count, operand);
    for (size_t i = 0; i < count; i++)
        commands->chunks[commands->count++] = payload[i];
}

void commands_set(struct commands *commands, unsigned number, uint64_t value)
{
    commands_add(commands, OB_COMMAND_WRITE_REG64, number, 1, &value);
}

void commands_open_window(struct commands *commands, unsigned index, ob_range window,
                          uint64_t target, uint64_t scale)
{
    uint64_t mode = (window.size - 1) << 32 | OB_WINDOW_ACTIVE | (scale ? OB_WINDOW_PER_HART : 0);
    commands_set(commands, OB_CMP_WINDOW_BASE + index, window.address);
    commands_set(commands, OB_CMP_WINDOW_TARGET + index, target);
    commands_set(commands, OB_CMP_WINDOW_SCALE + index, scale ? (scale - 1) << 32 | 1 : 0);
    commands_set(commands, OB_CMP_WINDOW_MODE + index, window.size ? mode : 0);
}

ob_status commands_place(ob_range *buffer, ob_launcher *launcher, ob_error *error)
{
    struct commands *commands = &launcher->commands;
    commands_add(commands, OB_COMMAND_FINISH, 0, 0, NULL);
    *buffer =
        (ob_range){CONTROL(launcher, commands.chunks), commands->count * sizeof *commands->chunks};
    commands->count = 0;
    return ob_session_write(launcher->session, buffer->address, commands->chunks, buffer->size,
                            error);
}
