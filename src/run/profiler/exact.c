/* Exact profiles: from the simulator's addresses and events to the recorder's. */
#include "run/profiler/state.h"

#include "profile/profile.h"
#include <inttypes.h>
#include <outboard/tile_signals.h>
#include <stdio.h>

enum { CYCLES, INSTRUCTIONS, FIRST_STALL, EXTERNAL = FIRST_STALL + OB_CAUSE_COUNT - 1, CALLS };

/* ORDER: ob_cause, which has dispatch first. */
const char *const exact_events[] = {"cycles",       "instructions", "stall-fetch",  "stall-hazard",
                                    "stall-memory", "stall-vector", "stall-branch", "idle",
                                    "dma-wait",     "external",     "calls",        NULL};
_Static_assert(COUNT_OF(exact_events) == CALLS + 2, "each cause has a name");

/* ---- Counts ---- */

static location_id locate(const ob_session *session, uint64_t pc)
{
    struct recorder *recorder = session->profiler->recorder;
    return pc == OB_INTERRUPT                 ? recorder_label(recorder, LABEL_INTERRUPT)
           : session_is_in_stubs(session, pc) ? recorder_label(recorder, "[launch]")
                                              : recorder_locate(recorder, pc);
}

static stack_id stack_of(const ob_session *session, const ob_sample *sample)
{
    struct recorder *recorder = session->profiler->recorder;
    stack_id stack = STACK_EMPTY;
    location_id callee = 0;
    size_t left = sample->depth;
    enum { SPARE = 5 }; /* for a call and two bridges, what is left out, and a wait */
    for (size_t depth = 0; left && depth + SPARE <= MAX_STACK_DEPTH; depth++) {
        ob_call call = sample->calls[--left];
        if (call.site != OB_UNKNOWN) {
            location_id site = locate(session, call.site);
            stack_id bridged = recorder_bridge(recorder, stack, callee, site);
            depth += bridged != stack;
            stack = recorder_call(recorder, bridged, site);
        }
        callee = locate(session, call.callee);
    }
    stack = recorder_bridge(recorder, stack, callee, locate(session, sample->pc));
    return sample->partial || left
               ? recorder_call(recorder, stack, recorder_label(recorder, "[calls left out]"))
               : stack;
}

static void name_by_stack(const ob_session *session, uint64_t sp)
{
    const struct symbol *room = image_object_at(session->image, sp - 1);
    char name[sizeof(struct source_name) + 32];
    snprintf(name, sizeof name, "stack 0x%" PRIx64 "%s%s", sp, room ? " in " : "",
             room ? symbol_source_name(room->name).text : "");
    recorder_name_thread(session->profiler->recorder, sp, name);
}

static thread_id thread_of(const ob_session *session, uint64_t handle)
{
    const struct profiler *profiler = session->profiler;
    if (handle == OB_UNKNOWN)
        recorder_name_thread(profiler->recorder, handle, "[other threads]");
    else if (handle && !session->thread_variable.size &&
             !recorder_knows_thread(profiler->recorder, handle))
        name_by_stack(session, handle);
    return handle && handle == profiler->former.handle
               ? profiler->former.thread
               : recorder_thread(profiler->recorder, handle);
}

/* Between kernels, a hart waits at no instruction. */
static void count_idle(const ob_session *session, const ob_sample *sample, thread_id thread,
                       stack_id stack)
{
    struct recorder *recorder = session->profiler->recorder;
    uint64_t values[MAX_EVENTS] = {0};
    values[CYCLES] = values[FIRST_STALL + OB_CAUSE_IDLE - 1] =
        sample->usage.by_cause[OB_CAUSE_IDLE];
    stack = sample->usage.instructions ? recorder_call(recorder, stack, locate(session, sample->pc))
                                       : STACK_EMPTY;
    recorder_count(recorder, sample->hart, thread, stack, recorder_label(recorder, LABEL_IDLE),
                   values);
}

void exact_count(ob_session *session, const ob_sample *sample)
{
    const struct profiler *profiler = session->profiler;
    const ob_usage *usage = &sample->usage;
    if (!profiler || profiler->is_paused)
        return;
    uint64_t idle = usage->by_cause[OB_CAUSE_IDLE];
    uint64_t values[MAX_EVENTS] = {
        usage->cycles - idle,
        usage->instructions, [EXTERNAL] = usage->external, [CALLS] = usage->calls};
    for (unsigned cause = 1; cause < OB_CAUSE_COUNT; cause++)
        values[FIRST_STALL + cause - 1] = cause == OB_CAUSE_IDLE ? 0 : usage->by_cause[cause];

    thread_id thread = thread_of(session, sample->thread);
    stack_id stack = stack_of(session, sample);
    if (values[CYCLES] || values[INSTRUCTIONS] || values[CALLS])
        recorder_count(profiler->recorder, sample->hart, thread, stack, locate(session, sample->pc),
                       values);
    if (idle)
        count_idle(session, sample, thread, stack);
}

/* ---- Events ---- */

static void change_phase(struct profiler *profiler, const struct event *signal)
{
    static const enum phase phases[] = {[OB_SIGNAL_PIPE_UP] = PHASE_PIPE_UP,
                                        [OB_SIGNAL_STEADY] = PHASE_STEADY,
                                        [OB_SIGNAL_PIPE_DOWN] = PHASE_PIPE_DOWN};
    profiler->phase.end = profiler_time(profiler, signal->start);
    if (profiler->in_phase)
        recorder_event(profiler->recorder, &profiler->phase);
    profiler->in_phase = signal->subject < COUNT_OF(phases);
    if (profiler->in_phase)
        profiler->phase = (struct event){EVENT_PHASE, signal->lane, profiler->phase.end,
                                         .subject = phases[signal->subject]};
}

/* Each tile goes through the whole chain, so its kernels take turns. */
static void time_tile(ob_session *session, const struct event *signal)
{
    struct profiler *profiler = session->profiler;
    if (!session->progress.in_frame)
        return;
    if (signal->subject == OB_SIGNAL_TILE_START) {
        profiler->tile_start = profiler_time(profiler, signal->start);
        return;
    }
    struct event span = {EVENT_KERNEL, 0, profiler->tile_start,
                         profiler_time(profiler, signal->start)};
    if (!session->tile_chain[profiler->tile_step])
        profiler->tile_step = 0;
    recorder_kernel(profiler->recorder, &span, session->tile_chain[profiler->tile_step++]);
}

/* Phases are the first hart's, and frames are for programs, which have only that. */
static void take_signal(ob_session *session, const struct event *signal)
{
    struct profiler *profiler = session->profiler;
    if (signal->lane)
        return;
    if (signal->subject >= OB_SIGNAL_TILE_START) {
        time_tile(session, signal);
        return;
    }
    change_phase(profiler, signal);
    if (signal->subject < OB_SIGNAL_FRAME_START || !session->tile_chain)
        return;
    usage_collect(session);
    profiler->time = profiler_time(profiler, signal->start);
    profiler->clock = signal->start;
    profiler->tile_step = 0;
    session->progress.in_frame = signal->subject == OB_SIGNAL_FRAME_START;
    profiler->is_paused = !session->progress.in_frame;
}

void exact_listen(void *context, const struct event *announced)
{
    ob_session *session = context;
    const struct profiler *profiler = session->profiler;
    struct event event = *announced;
    if (profiler && event.kind == EVENT_SIGNAL)
        take_signal(session, &event);
    if (!profiler || profiler->is_paused || event.kind == EVENT_SIGNAL)
        return;
    if (event.kind == EVENT_THREAD)
        profiler_name_thread(session, event.subject);
    event.start = profiler_time(profiler, event.start);
    event.end = profiler_time(profiler, event.end);
    if (event.kind == EVENT_KERNEL && session_is_in_stubs(session, event.subject))
        recorder_kernel(profiler->recorder, &event, session->kernel);
    else
        recorder_event(profiler->recorder, &event);
}

/* What has been counted so far belongs to whatever was loaded until now. */
void exact_follow_module(ob_session *session)
{
    enum { FIRST_ARGUMENT = 10 };
    struct profiler *profiler = session->profiler;
    ob_image_event event;
    uint64_t address;
    if (!profiler || ob_session_get_register(&address, session, FIRST_ARGUMENT, NULL) != OB_OK ||
        !guest_read(session, address, &event, sizeof event) ||
        (event.kind != OB_IMAGE_LOADED && event.kind != OB_IMAGE_UNLOADED))
        return;
    usage_collect(session);
    side_files_record(&profiler->side_files, profiler->recorder, session->image, &event,
                      profiler_time(profiler, session_counters(session).cycles));
}
