/* A launcher's life: its share-out of memory, its windows, and the program that it has loaded. */
#include "launch/launcher.h"

#include "base/error.h"
#include "image/sections.h"
#include "run/diagnosis/diagnosis.h"
#include <inttypes.h>
#include <stdlib.h>

enum { DEFAULT_STACK = 512 << 10, MAX_STACK = 256 << 20, PAGE = 4096, BUFFER_ALIGNMENT = 256 };
enum { WINDOW_FOR_CODE, WINDOW_FOR_STATE, WINDOW_FOR_STACK };

ob_status ob_machine_for_kernels(ob_machine **machine, const ob_image *image,
                                 const char *const *settings, ob_error *error)
{
    return image->machine_text ? ob_machine_for_image(machine, image, settings, error)
                               : ob_machine_open(machine, "refsi", settings, error);
}

void launcher_forget(ob_launcher *launcher, ob_range range)
{
    const struct target *target = &launcher->session->target;
    if (launcher->session->findings)
        target->ops.forget(target->self, range);
}

/* ---- Opening ---- */

ob_status ob_machine_check_launch(const ob_machine *machine, ob_error *error)
{
    if (!machine->hart_memory)
        return FAIL(error, OB_ERROR_UNSUPPORTED,
                    "%s has no command processor to launch kernels with; try -m refsi",
                    machine->name);
    if (machine->isa.xlen != 64 || !isa_has(&machine->isa, EXT_M))
        return FAIL(error, OB_ERROR_UNSUPPORTED, "kernels need RV64 with M, and %s is %s",
                    machine->name, machine->isa_text.text);
    const struct region *memory = machine->toolchain.data;
    if (!memory || memory == machine->hart_memory || !(memory->access & ACCESS_EXECUTE))
        return FAIL(
            error, OB_ERROR_UNSUPPORTED,
            "kernels need toolchain.data of %s to be a memory that can be executed, and not "
            "the harts' own",
            machine->name);
    return OB_OK;
}

/* A hart's share is where the command processor puts a slice's thread data, which is the state. */
static ob_status share_out(ob_launcher *launcher, ob_error *error)
{
    const ob_machine *machine = launcher->session->machine;
    const struct region *own = machine->hart_memory, *large = machine->toolchain.data;
    launcher->group_memory = (ob_range){own->base, own->size / 2};
    launcher->shares = own->base + own->size / 2;
    launcher->share_size = own->size / 2 / machine->harts & ~(uint64_t)15;
    TRY(ob_allocator_open(&launcher->allocator, (ob_range){large->base, large->size}, error));
    TRY(ob_allocator_allocate(&launcher->control, launcher->allocator, sizeof(struct control), PAGE,
                              error));
    ob_status status = ob_allocator_allocate(&launcher->stacks, launcher->allocator,
                                             machine->harts * launcher->stack_size, PAGE, error);
    if (status != OB_OK)
        error_prefix(error,
                     "cannot give %" PRIu64 " harts a stack of %s bytes each: ", machine->harts,
                     grouped(launcher->stack_size).text);
    return status;
}

ob_status ob_launcher_open(ob_launcher **result, ob_session *session, uint64_t stack_size,
                           ob_error *error)
{
    *result = NULL;
    TRY(ob_machine_check_launch(session->machine, error));
    if (stack_size > MAX_STACK)
        return FAIL(error, OB_ERROR_FIT, "a hart's stack can have at most %dM", MAX_STACK >> 20);
    ob_launcher *launcher = calloc(1, sizeof *launcher);
    if (!launcher)
        return OUT_OF_MEMORY(error);
    launcher->session = session;
    launcher->stack_size = stack_size ? round_up(stack_size, 16) : DEFAULT_STACK;
    ob_status status = share_out(launcher, error);
    if (status == OB_OK)
        *result = launcher;
    else
        ob_launcher_free(launcher);
    return status;
}

void ob_launcher_free(ob_launcher *launcher)
{
    if (!launcher)
        return;
    while (launcher->fenced)
        ob_launcher_release(launcher, launcher->fenced->buffer.address, NULL);
    ob_allocator_free(launcher->allocator);
    free(launcher);
}

/* ---- Loading ---- */

/* From the lowest byte that the image has in `area` to the highest. */
static ob_range extent_in(const ob_image *image, ob_range area)
{
    uint64_t start = UINT64_MAX, end = 0;
    for (const struct segment *at = image->segments; at < image->segments + image->segment_count;
         at++)
        if (range_holds(area.address, area.size, at->virtual, 1)) {
            start = MIN(start, at->virtual);
            end = MAX(end, at->virtual + at->memory_size);
        }
    return end ? (ob_range){start, end - start} : (ob_range){area.address, 0};
}

static uint64_t used_of(const ob_image *image, ob_range area)
{
    ob_range extent = extent_in(image, area);
    return extent.address + extent.size - area.address;
}

static ob_status claim(ob_launcher *launcher, ob_range range, ob_error *error)
{
    if (launcher->claimed.size)
        ob_allocator_release(launcher->allocator, launcher->claimed.address, NULL);
    launcher->claimed.size = 0;
    if (range.size)
        TRY(ob_allocator_claim(launcher->allocator, range, error));
    launcher->claimed = range;
    return OB_OK;
}

/* A program of the same size keeps the last one's place, and so its compiled code. */
static ob_status back_code_window(ob_launcher *launcher, uint64_t size, ob_error *error)
{
    ob_range *mapped = &launcher->mapped;
    if (size == mapped->size)
        return OB_OK;
    if (mapped->size)
        ob_allocator_release(launcher->allocator, mapped->address, NULL);
    mapped->size = 0;
    if (size)
        TRY(ob_allocator_allocate(&mapped->address, launcher->allocator, size, PAGE, error));
    mapped->size = size;
    return OB_OK;
}

static ob_status make_room(ob_launcher *launcher, const ob_image *image, ob_error *error)
{
    const ob_machine *machine = launcher->session->machine;
    const struct region *large = machine->toolchain.data;
    launcher->group_memory_used = used_of(image, launcher->group_memory);
    launcher->share_used =
        add_saturating(THREAD_VARIABLES - OB_STATE_ADDRESS, image->thread_variables.memory_size);
    if (used_of(image, (ob_range){machine->hart_memory->base, machine->hart_memory->size}) >
        launcher->group_memory.size)
        return FAIL(error, OB_ERROR_FIT,
                    "its local variables take more than the %s bytes there are",
                    grouped(launcher->group_memory.size).text);
    if (launcher->share_used > launcher->share_size)
        return FAIL(error, OB_ERROR_FIT,
                    "its state and thread-local variables take %s bytes, and a hart has %s",
                    grouped(launcher->share_used).text, grouped(launcher->share_size).text);
    uint64_t mapped =
        machine_memory_at(machine, CODE_WINDOW.address) ? 0 : used_of(image, CODE_WINDOW);
    TRY(claim(launcher, extent_in(image, (ob_range){large->base, large->size}), error));
    return back_code_window(launcher, round_up(mapped, PAGE), error);
}

static ob_status open_windows(ob_launcher *launcher, ob_error *error)
{
    struct commands *commands = &launcher->commands;
    const ob_result *result;
    ob_range buffer;
    commands_open_window(commands, WINDOW_FOR_CODE,
                         (ob_range){CODE_WINDOW.address, launcher->mapped.size},
                         launcher->mapped.address, 0);
    commands_open_window(commands, WINDOW_FOR_STATE,
                         (ob_range){OB_STATE_ADDRESS, launcher->share_size}, launcher->shares,
                         launcher->share_size);
    commands_open_window(commands, WINDOW_FOR_STACK, (ob_range){STACK_WINDOW, launcher->stack_size},
                         launcher->stacks, launcher->stack_size);
    TRY(commands_place(&buffer, launcher, error));
    TRY(session_configure(&result, launcher->session, buffer, error));
    return result->outcome == OB_OUTCOME_FAULT
               ? FAIL(error, OB_ERROR_FIT, "cannot lay out the memory of %s for kernels: %s",
                      launcher->session->machine->name, result->fault.detail)
               : OB_OK;
}

static ob_status write_image(ob_launcher *launcher, const ob_image *image, ob_error *error)
{
    ob_session *session = launcher->session;
    const struct segment *variables = &image->thread_variables;
    for (unsigned hart = 0; hart < session->machine->harts; hart++) {
        uint64_t own =
            launcher->shares + hart * launcher->share_size + THREAD_VARIABLES - OB_STATE_ADDRESS;
        TRY(session_zero(session, own, variables->memory_size, error));
        if (variables->file_size)
            TRY(ob_session_write(session, own, variables->bytes, variables->file_size, error));
    }
    return session_copy_segments(session, image, error);
}

static void note_local_variables(void *launcher, const struct section *section)
{
    if (strcmp(section->name, ".local") == 0)
        ((ob_launcher *)launcher)->local_variables = (ob_range){section->address, section->size};
}

static ob_status describe(ob_launcher *launcher, const ob_image *image, ob_error *error)
{
    const struct symbol *global_pointer = image_find(image, "__global_pointer$");
    launcher->global_pointer = global_pointer ? global_pointer->address : 0;
    launcher->is_for_slices = image_find(image, "kernel_exit"); /* from RefSi's tutorial */
    launcher->local_variables = (ob_range){0};
    image_each_section(image, note_local_variables, launcher);

    const struct conventions symbols = {
        .abort = image_find(image, "abort"),
        .console = image_landmark(image, "ob_console"),
        .stack = {STACK_WINDOW, launcher->stack_size},
        .stubs = {CONTROL(launcher, stubs), sizeof(uint32_t[STUB_COUNT][MAX_STUB])},
    };
    TRY(session_describe(launcher->session, image, &symbols, error));
    return session_set_breakpoints(launcher->session, NULL, 0, error); /* which leaves abort's */
}

ob_status ob_launcher_load(ob_launcher *launcher, const ob_image *image, ob_error *error)
{
    const ob_machine *machine = launcher->session->machine;
    TRY(image_check_architecture(image, error));
    TRY(image_check_memory(image, machine, error));
    launcher->image = NULL;
    ob_status status = make_room(launcher, image, error);
    if (status != OB_OK) {
        error_prefix(error, "%s does not fit %s: ", image->name, machine->name);
        return status;
    }
    TRY(describe(launcher, image, error));
    TRY(open_windows(launcher, error));
    TRY(write_image(launcher, image, error));
    launcher->image = image;
    return OB_OK;
}

/* ---- Buffers ---- */

static ob_status take_fenced(uint64_t *address, ob_launcher *launcher, uint64_t size,
                             ob_error *error)
{
    uint64_t start, whole = add_saturating(size, 2 * (uint64_t)BUFFER_MARGIN);
    TRY(ob_allocator_allocate(&start, launcher->allocator, whole, BUFFER_ALIGNMENT, error));
    struct fenced *fenced = malloc(sizeof *fenced);
    if (!fenced) {
        ob_allocator_release(launcher->allocator, start, NULL);
        return OUT_OF_MEMORY(error);
    }
    *address = start + BUFFER_MARGIN;
    *fenced = (struct fenced){{*address, size}, launcher->fenced};
    launcher->fenced = fenced;
    launcher_forget(launcher, (ob_range){start, whole});
    return OB_OK;
}

/* Returns where the allocator's block for that buffer starts. */
static uint64_t unfence(ob_launcher *launcher, uint64_t address)
{
    for (struct fenced **link = &launcher->fenced, *at; (at = *link); link = &at->next)
        if (at->buffer.address == address) {
            *link = at->next;
            free(at);
            return address - BUFFER_MARGIN;
        }
    return address;
}

void launcher_fence_arguments(ob_launcher *launcher, const ob_launch *launch)
{
    findings_unfence(launcher->session);
    for (size_t i = 0; i < launch->argument_count; i++)
        for (const struct fenced *at = launcher->fenced; at; at = at->next)
            if (launch->arguments[i].kind == OB_ARGUMENT_BUFFER &&
                launch->arguments[i].address - at->buffer.address <= at->buffer.size)
                findings_fence(launcher->session, (struct fence){at->buffer, i + 1});
}

ob_status ob_launcher_allocate(uint64_t *address, ob_launcher *launcher, const void *data,
                               size_t size, ob_error *error)
{
    if (!launcher->image) /* until then the checks would not see it written */
        return FAIL(error, OB_ERROR_ARGUMENT, "load a program before making buffers");
    TRY(launcher->session->findings
            ? take_fenced(address, launcher, size, error)
            : ob_allocator_allocate(address, launcher->allocator, size, BUFFER_ALIGNMENT, error));
    if (data)
        return ob_session_write(launcher->session, *address, data, size, error);
    TRY(session_zero(launcher->session, *address, size, error));
    launcher_forget(launcher, (ob_range){*address, size});
    return OB_OK;
}

ob_status ob_launcher_release(ob_launcher *launcher, uint64_t address, ob_error *error)
{
    if (address == launcher->control || address == launcher->stacks ||
        (launcher->claimed.size && address == launcher->claimed.address) ||
        (launcher->mapped.size && address == launcher->mapped.address))
        return FAIL(error, OB_ERROR_ARGUMENT, "there is no buffer at 0x%" PRIx64, address);
    return ob_allocator_release(launcher->allocator, unfence(launcher, address), error);
}
