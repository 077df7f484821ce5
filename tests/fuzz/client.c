#include "client.h"

#include "base/error.h"
#include "target/target.h"

static bool go_on(void *context, const ob_stop *stop)
{
    (void)context, (void)stop;
    return true;
}

static ob_status load_and_run(const struct target *target, const ob_machine *machine,
                              uint32_t instruction, ob_error *error)
{
    const uint32_t program[33] = {instruction};
    const ob_target_ops *ops = &target->ops;
    uint64_t code = machine->toolchain.code->base, data = machine->toolchain.data->base + 0x1000;
    uint8_t bytes[300];
    if (ops->expect)
        TRY(ops->expect(target->self,
                        &(ob_program){false, &(uint64_t){code + 8}, 1, true, code, code + 0x20},
                        error));
    TRY(ops->write(target->self, code, program, sizeof program, error));
    TRY(ops->write(target->self, data + 1, program + 1, 4, error));
    if (ops->set_breakpoints)
        TRY(ops->set_breakpoints(target->self, &(uint64_t){code + 0x10}, 1, error));
    TRY(ops->set_doorbell(target->self, (ob_range){data + 16, 8}, error));
    TRY(ops->start(target->self, code, error));
    TRY(ops->wait(target->self, &(ob_wait){UINT64_MAX, .serve = go_on}, &(ob_stop){0}, error));
    return ops->read(target->self, data + 3, bytes, sizeof bytes, error);
}

bool client_visit(const ob_machine *machine, const char *target_name, uint32_t instruction)
{
    struct target target;
    ob_error error = {0};
    ob_session_options session = OB_SESSION_OPTIONS_INIT;
    atomic_int ending = 0;
    struct target_options options = {.session = &session, .ending = &ending};
    if (!succeeded(target_open(&target, machine, target_name, &options, &error), &error))
        return false;
    bool worked = succeeded(load_and_run(&target, machine, instruction, &error), &error);
    target.ops.close(target.self);
    return worked;
}
