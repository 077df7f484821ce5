/* A session's life, and direct access to its target. */
#include "run/session.h"

#include "base/error.h"
#include "run/debugger/debugger.h"
#include "run/diagnosis/diagnosis.h"
#include "run/modules/modules.h"
#include "run/profiler/profiler.h"
#include "sim/sim.h"
#include "toolchain/toolchain.h"
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void session_notice(const ob_session *session, const char *format, ...)
{
    char text[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (session->options.notice)
        session->options.notice(session->options.context, text);
}

static void pass_notice_on(void *session, const char *text)
{
    session_notice(session, "%s", text);
}

static void add_to_perf_map(void *context, uint64_t pc, uintptr_t code, size_t size)
{
    const ob_image *image = ((ob_session *)context)->image;
    const struct symbol *function = image ? image_function_at(image, pc) : NULL;
    struct path name =
        function ? path_format("%s", function->name) : path_format("guest 0x%" PRIx64, pc);
    int map = open(path_format("/tmp/perf-%d.map", getpid()).text,
                   O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0644);
    if (map < 0)
        return;
    dprintf(map, "%" PRIxPTR " %zx %.*s\n", code, size, (int)strcspn(name.text, "\n"), name.text);
    close(map);
}

static ob_status adopt_target(ob_session *session, const struct target_options *options,
                              ob_error *error)
{
    struct target own = {.self = session->options.target};
    const ob_target_ops *ops = &own.ops;
    TRY(options_adopt(&own.ops, sizeof own.ops, session->options.target_ops, error));
    bool is_bus =
        !ops->start && !ops->wait && machine_device(session->machine, REGION_CORAL_CONTROL);
    if (!ops->read || !ops->write || (!is_bus && (!ops->start || !ops->wait)))
        return FAIL(
            error, OB_ERROR_ARGUMENT,
            "a target needs read, write, start and wait; only on Coral do the first two suffice");
    if (is_bus)
        return target_open_coral(&session->target, session->machine, &own, options, error);
    session->target = own;
    return OB_OK;
}

static ob_status attach(ob_session *session, ob_error *error)
{
    const ob_session_options *options = &session->options;
    TRY(files_open(&session->files, options->folder, error)); /* first: it is always closed */
    if (options->thread_symbol && !options->profile)
        return FAIL(error, OB_ERROR_ARGUMENT,
                    "--thread-symbol is for a profile, and there is none; add --profile FILE");
    if (options->sample_period && !options->profile)
        return FAIL(error, OB_ERROR_ARGUMENT,
                    "--sample needs a file for its profile; add --profile FILE");
    if (options->sample_period)
        TRY(sampler_check(session->machine, options->sample_period, error));
    bool is_exact = options->profile && !options->sample_period;
    if (options->profile)
        TRY(ob_file_check_writable(options->profile, error));
    struct sim_options sim = {options->engine,
                              options->code_limit,
                              pass_notice_on,
                              options->perf_map ? add_to_perf_map : NULL,
                              .context = session,
                              .threads = options->check ? 1 : options->threads,
                              .listen = is_exact ? exact_listen : NULL,
                              .tally = is_exact          ? TALLY_CALLS
                                       : !options->usage ? TALLY_NOTHING
                                       : options->region ? TALLY_REGION
                                                         : TALLY_INSTRUCTIONS};
    struct target_options own = {&sim, options, &session->halt_reason};
    return options->target_ops
               ? adopt_target(session, &own, error)
               : target_open(&session->target, session->machine, options->target_name, &own, error);
}

ob_status ob_session_open(ob_session **result, const ob_machine *machine,
                          const ob_session_options *options, ob_error *error)
{
    ob_session_options own = OB_SESSION_OPTIONS_INIT;
    *result = NULL;
    TRY(options_adopt(&own, sizeof own, options, error));
    ob_session *session = calloc(1, sizeof *session);
    if (!session)
        return OUT_OF_MEMORY(error);
    session->machine = machine;
    session->options = own;
    ob_status status = attach(session, error);
    if (status == OB_OK && own.profile && !own.sample_period && !session->target.ops.sample)
        status =
            FAIL(error, OB_ERROR_UNSUPPORTED,
                 "only the simulator can count every cycle for a profile; add --sample CYCLES");
    if (status == OB_OK)
        *result = session;
    else
        ob_session_free(session);
    return status;
}

bool ob_session_is_simulated(const ob_session *session)
{
    /* Of our own targets, no other can count every cycle. */
    return !session->options.target_ops && session->target.ops.sample;
}

struct debug *session_debug(ob_session *session)
{
    if (!session->debug.image)
        debug_open(&session->debug, session->image);
    return &session->debug;
}

const struct listing *session_listing(ob_session *session)
{
    if (!session->listing.image)
        listing_open(&session->listing, session->image);
    return &session->listing;
}

void session_unload(ob_session *session)
{
    profiler_unload(session);
    inputs_forget(session);
    findings_free(session);
    strings_free(&session->notes);
    debug_close(&session->debug);
    listing_close(&session->listing);
    modules_forget(session);
    session->image = NULL;
}

ob_status ob_session_end_series(ob_session *session, ob_error *error)
{
    debugger_dismiss(session);
    ob_status profiled = profiler_end_series(session, error);
    ob_status traced = tracer_close(session, profiled == OB_OK ? error : NULL);
    return profiled == OB_OK ? traced : profiled;
}

void ob_session_stop_compiling(ob_session *session)
{
    if (session->target.ops.stop_compiling)
        session->target.ops.stop_compiling(session->target.self);
}

void ob_session_free(ob_session *session)
{
    if (!session)
        return;
    ob_session_end_series(session, NULL);
    if (session->target.ops.close)
        session->target.ops.close(session->target.self);
    session_unload(session);
    free(session->usage.ranges);
    free(session->usage.bounds);
    free(session->breakpoints);
    strings_free(&session->arguments);
    files_close(&session->files);
    free(session);
}

ob_status ob_session_write(ob_session *session, uint64_t address, const void *data, size_t size,
                           ob_error *error)
{
    return session->target.ops.write(session->target.self, address, data, size, error);
}

ob_status ob_session_read(ob_session *session, uint64_t address, void *data, size_t size,
                          ob_error *error)
{
    return session->target.ops.read(session->target.self, address, data, size, error);
}

ob_status ob_session_select_hart(ob_session *session, unsigned hart, ob_error *error)
{
    const struct target *target = &session->target;
    unsigned count = target->ops.hart_count ? target->ops.hart_count(target->self) : 1;
    if (hart >= count && hart != OB_NO_HART)
        return FAIL(error, OB_ERROR_ARGUMENT, "there is no hart %u: %s has %u", hart,
                    session->machine->name, count);
    if (target->ops.select_hart)
        target->ops.select_hart(target->self, hart);
    return OB_OK;
}

ob_status ob_session_map(void **memory, ob_session *session, ob_range range, ob_error *error)
{
    if (!session->target.ops.map)
        return FAIL(error, OB_ERROR_UNSUPPORTED, "only the simulator's memory can be mapped");
    *memory = session->target.ops.map(session->target.self, range);
    return *memory ? OB_OK
                   : FAIL(error, OB_ERROR_FIT,
                          "the %s bytes at 0x%" PRIx64 " do not lie in one memory of %s",
                          grouped(range.size).text, range.address, session->machine->name);
}

static ob_range translate(const ob_session *session, uint64_t address)
{
    const struct target *target = &session->target;
    return target->ops.translate ? target->ops.translate(target->self, address)
                                 : (ob_range){address, UINT64_MAX};
}

const struct region *session_region_at(const ob_session *session, uint64_t address)
{
    const ob_machine *machine = session->machine;
    ob_range physical = translate(session, address);
    for (const struct region *at = machine->regions; at < machine->regions + machine->region_count;
         at++)
        if (physical.size && range_holds(at->base, at->size, physical.address, 1))
            return at;
    return NULL;
}

uint64_t session_memory_run(const ob_session *session, uint64_t address, uint64_t size)
{
    uint64_t run = 0;
    for (uint64_t more = 1; run < size && more && address + run >= address; run += more) {
        ob_range physical = translate(session, address + run);
        more =
            machine_memory_run(session->machine, physical.address, MIN(physical.size, size - run));
    }
    return run;
}

ob_status ob_session_get_register(uint64_t *value, ob_session *session, unsigned number,
                                  ob_error *error)
{
    if (!session->target.ops.get_register)
        return FAIL(error, OB_ERROR_UNSUPPORTED, "this target cannot read registers");
    return session->target.ops.get_register(session->target.self, number, value, error);
}

ob_status ob_session_set_irq(ob_session *session, bool level, ob_error *error)
{
    if (!session->target.ops.set_irq)
        return FAIL(error, OB_ERROR_UNSUPPORTED, "this target has no interrupt line");
    session->target.ops.set_irq(session->target.self, level);
    return OB_OK;
}

bool session_registers(ob_session *session, uint64_t x[32])
{
    for (unsigned reg = 0; reg < session->machine->family->register_count; reg++)
        if (ob_session_get_register(&x[reg], session, reg, NULL) != OB_OK)
            return false;
    return true;
}

const ob_traps *session_traps(const ob_session *session)
{
    static const ob_traps none;
    const struct target *target = &session->target;
    return target->ops.traps ? target->ops.traps(target->self) : &none;
}

ob_counters session_counters(const ob_session *session)
{
    ob_counters counters = {.instructions = OB_UNKNOWN,
                            .cycles = OB_UNKNOWN,
                            .compiled = OB_UNKNOWN,
                            .interpreted = OB_UNKNOWN,
                            .fallbacks = OB_UNKNOWN,
                            .stack_used = OB_UNKNOWN};
    if (session->target.ops.count)
        session->target.ops.count(session->target.self, &counters);
    return counters;
}
