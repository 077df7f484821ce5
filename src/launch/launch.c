/* One launch: from a range of work-items to the harts' states and a command buffer. */
#include "launch/launcher.h"

#include "base/error.h"
#include <inttypes.h>

enum { STATE_MAGIC = 0x69536552, REFSI_STATE_SIZE = 192 };

_Static_assert(offsetof(struct ob_state, global_pointer) == REFSI_STATE_SIZE &&
                   sizeof(struct ob_state) <= THREAD_VARIABLES - OB_STATE_ADDRESS,
               "the state starts as RefSi's does, and ends before what follows it");

/* A launch that has been checked. */
struct plan {
    ob_launch launch;
    struct ob_state state;
    uint64_t group_size; /* in work-items */
    unsigned harts;
};

/* ---- The range ---- */

static ob_status add_dimension(struct plan *plan, unsigned axis, uint64_t *items, ob_error *error)
{
    const ob_launch *launch = &plan->launch;
    bool used = axis < launch->dimensions;
    uint64_t global = used ? launch->global[axis] : 1, local = used ? launch->local[axis] : 1;
    if (!global || !local)
        return FAIL(error, OB_ERROR_ARGUMENT, "the %s size is 0 in %c", global ? "local" : "global",
                    "xyz"[axis]);
    if (global % local)
        return FAIL(error, OB_ERROR_ARGUMENT,
                    "in %c, the local size %" PRIu64 " does not divide the global size %" PRIu64
                    "; every work-group has to be whole",
                    "xyz"[axis], local, global);
    if (__builtin_mul_overflow(*items, global, items))
        return FAIL(error, OB_ERROR_FIT, "the range has more work-items than 64 bits can count");
    if (used && global - 1 > UINT64_MAX - launch->offset[axis])
        return FAIL(error, OB_ERROR_FIT, "in %c, the offset takes the global ids beyond 64 bits",
                    "xyz"[axis]);
    if ((plan->group_size *= local) > UINT32_MAX)
        return FAIL(error, OB_ERROR_FIT, "a work-group has more items than 32 bits can count");
    plan->state.group_count[axis] = global / local;
    plan->state.local_size[axis] = local;
    plan->state.global_offset[axis] = used ? launch->offset[axis] : 0;
    return OB_OK;
}

static ob_status choose_abi(struct plan *plan, ob_error *error)
{
    ob_launch *launch = &plan->launch;
    const ob_kernel *kernel = launch->kernel;
    /* OB_KERNEL's entry suits any convention, and a group of one has nobody to wait for. */
    bool needs_harts = kernel->has_barrier && (!kernel->parameters || plan->group_size > 1);
    if (launch->abi == OB_ABI_AUTO && needs_harts)
        launch->abi = OB_ABI_WI;
    if (launch->abi != OB_ABI_WI && needs_harts && kernel->parameters)
        return FAIL(error, OB_ERROR_ARGUMENT,
                    "%s has a barrier, and so needs a hart for each work-item; use --abi wi",
                    kernel->name);
    if (launch->abi == OB_ABI_WI && plan->group_size > MAX_HARTS)
        return FAIL(error, OB_ERROR_FIT,
                    "%s needs a hart for each of a work-group's %s items, and a machine can have "
                    "%d harts; make the local size smaller",
                    kernel->name, grouped(plan->group_size).text, MAX_HARTS);
    plan->harts = launch->abi == OB_ABI_WI ? (unsigned)plan->group_size : 1;
    return OB_OK;
}

static ob_status plan_open(struct plan *plan, const ob_launch *launch, ob_error *error)
{
    uint64_t items = 1;
    *plan = (struct plan){OB_LAUNCH_INIT, .group_size = 1};
    TRY(options_adopt(&plan->launch, sizeof plan->launch, launch, error));
    launch = &plan->launch;
    if (!launch->kernel)
        return FAIL(error, OB_ERROR_ARGUMENT, "the launch names no kernel");
    if (launch->dimensions < 1 || launch->dimensions > 3)
        return FAIL(error, OB_ERROR_ARGUMENT, "a range has 1, 2 or 3 dimensions, not %u",
                    launch->dimensions);
    for (unsigned axis = 0; axis < 3; axis++)
        TRY(add_dimension(plan, axis, &items, error));
    TRY(choose_abi(plan, error));
    return arguments_check(launch, error);
}

ob_status ob_launch_check(unsigned *harts, const ob_launch *launch, ob_error *error)
{
    struct plan plan;
    TRY(plan_open(&plan, launch, error));
    *harts = plan.harts;
    return OB_OK;
}

/* ---- On this device ---- */

static ob_status settle(struct plan *plan, const ob_launcher *launcher, ob_error *error)
{
    const ob_machine *machine = launcher->session->machine;
    ob_launch *launch = &plan->launch;
    const ob_kernel *kernel = launch->kernel;
    if (kernel->image != launcher->image || kernel->image != launcher->session->image)
        return FAIL(error, OB_ERROR_ARGUMENT, "%s is in %s, which the launcher has not loaded",
                    kernel->name, kernel->image->name);
    if (plan->harts > machine->harts)
        return FAIL(error, OB_ERROR_FIT,
                    "%s needs a hart for each of a work-group's %u items, and %s has %" PRIu64
                    " harts; raise core.harts, or make the local size smaller",
                    kernel->name, plan->harts, machine->name, machine->harts);
    if (launch->abi == OB_ABI_AUTO)
        launch->abi = launcher->is_for_slices && !kernel->parameters ? OB_ABI_SLICE : OB_ABI_WG;
    /* There is one copy of the static local variables, so groups that have them take turns. */
    if (launch->abi != OB_ABI_WI && !launcher->local_variables.size)
        plan->harts = (unsigned)machine->harts;
    return OB_OK;
}

/* A bare entry point that runs whole groups finds room for local memory by itself. */
static ob_status write_arguments(ob_launcher *launcher, const ob_launch *launch, ob_error *error)
{
    struct argument_block packed;
    bool shared = launch->abi == OB_ABI_WI;
    uint64_t used = shared ? launcher->group_memory_used : launcher->share_used;
    ob_range room =
        shared ? launcher->group_memory : (ob_range){OB_STATE_ADDRESS, launcher->share_size};
    room = (ob_range){room.address + used, room.size - used};
    TRY(arguments_pack(&packed, launch, shared || launch->kernel->parameters ? &room : NULL,
                       error));
    launcher->session->symbols.local_memory[0] = launcher->local_variables;
    launcher->session->symbols.local_memory[1] = packed.local;
    launcher_forget(launcher, (ob_range){CONTROL(launcher, arguments), MAX_ARGUMENT_BYTES});
    return ob_session_write(launcher->session, CONTROL(launcher, arguments), packed.bytes,
                            packed.size, error);
}

/* RUN_KERNEL_SLICE copies one state to every hart. Under the other conventions, this does. */
static ob_status write_states(ob_launcher *launcher, struct plan *plan, ob_error *error)
{
    ob_session *session = launcher->session;
    const struct region *dma = machine_device(session->machine, REGION_REFSI_DMA);
    struct ob_state *state = &plan->state;
    state->dimensions = plan->launch.dimensions;
    state->self = OB_STATE_ADDRESS;
    state->entry = plan->launch.kernel->entry;
    state->arguments = CONTROL(launcher, arguments);
    state->magic = STATE_MAGIC;
    state->size = REFSI_STATE_SIZE;
    state->whole_groups = plan->launch.abi != OB_ABI_WI;
    state->global_pointer = launcher->global_pointer;
    state->dma = dma ? dma->base : 0;
    if (plan->launch.abi == OB_ABI_SLICE)
        return ob_session_write(session, CONTROL(launcher, state), state, sizeof *state, error);
    for (state->hart = 0; state->hart < plan->harts; state->hart++)
        TRY(ob_session_write(session, launcher->shares + state->hart * launcher->share_size, state,
                             sizeof *state, error));
    return OB_OK;
}

/* To the checks, local memory starts unwritten, whatever an earlier kernel has left there. */
static void forget_local_memory(ob_launcher *launcher, unsigned harts)
{
    ob_range group = launcher->group_memory;
    uint64_t used = launcher->group_memory_used;
    launcher_forget(launcher, (ob_range){group.address + used, group.size - used});
    launcher_forget(launcher, (ob_range){launcher->stacks, harts * launcher->stack_size});
    for (unsigned hart = 0; hart < harts; hart++)
        launcher_forget(launcher, (ob_range){launcher->shares + hart * launcher->share_size +
                                                 launcher->share_used,
                                             launcher->share_size - launcher->share_used});
}

/* ---- Commands ---- */

static void add_run(struct commands *commands, const struct plan *plan, uint64_t instances,
                    uint64_t slice)
{
    enum { ONE_ARGUMENT = 1 << 8 };
    const uint64_t payload[] = {instances, slice};
    if (plan->launch.abi == OB_ABI_SLICE)
        commands_add(commands, OB_COMMAND_RUN_KERNEL_SLICE, plan->harts, 2, payload);
    else
        commands_add(commands, OB_COMMAND_RUN_INSTANCES, plan->harts | ONE_ARGUMENT, 2, payload);
}

/* A slice is the groups that differ only in x. */
static void add_slices(struct commands *commands, const struct plan *plan)
{
    const uint64_t *groups = plan->state.group_count;
    uint64_t slices = groups[1] * groups[2], at_once = (slices - 1) / MAX_RUNS + 1;
    for (uint64_t slice = 0, count; slice < slices; slice += count) {
        count = MIN(at_once, slices - slice);
        add_run(commands, plan, count * groups[0], slice);
    }
}

static void add_commands(ob_launcher *launcher, const struct plan *plan)
{
    struct commands *commands = &launcher->commands;
    ob_abi abi = plan->launch.abi;
    enum stub stub = abi == OB_ABI_WI                                      ? STUB_ITEM
                     : abi == OB_ABI_WG || plan->launch.kernel->parameters ? STUB_GROUP
                                                                           : STUB_SLICE;
    commands_set(commands, OB_CMP_ENTRY,
                 CONTROL(launcher, stubs) + stub * sizeof(uint32_t[MAX_STUB]));
    commands_set(commands, OB_CMP_RETURN, CONTROL(launcher, return_point));
    commands_set(commands, OB_CMP_STACK_TOP, STACK_WINDOW + launcher->stack_size);
    if (abi == OB_ABI_SLICE) {
        commands_set(commands, OB_CMP_UNIFORM_BLOCK, CONTROL(launcher, arguments));
        commands_set(commands, OB_CMP_THREAD_DATA,
                     sizeof(struct ob_state) << 40 | offsetof(struct control, state) << 16);
    }
    if (abi == OB_ABI_WI)
        add_run(commands, plan, plan->harts, 0);
    else
        add_slices(commands, plan);
}

ob_status ob_launcher_run(const ob_result **result, ob_launcher *launcher, const ob_launch *launch,
                          const ob_run_options *options, ob_error *error)
{
    struct plan plan;
    *result = NULL;
    TRY(plan_open(&plan, launch, error));
    TRY(settle(&plan, launcher, error));
    TRY(stubs_write(launcher, error));
    TRY(write_arguments(launcher, &plan.launch, error));
    TRY(write_states(launcher, &plan, error));
    forget_local_memory(launcher, plan.harts);
    launcher_fence_arguments(launcher, &plan.launch);
    add_commands(launcher, &plan);
    launcher->session->kernel = plan.launch.kernel->name;
    ob_range buffer;
    TRY(commands_place(&buffer, launcher, error));
    return ob_session_execute(result, launcher->session, buffer, options, error);
}
