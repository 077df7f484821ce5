/* A profile's life: its recorder, its threads and its clock. */
#include "run/profiler/state.h"

#include "base/error.h"
#include <stdlib.h>

enum { MAX_THREAD_NAME = 64 };

static void profiler_close(ob_session *session)
{
    if (!session->profiler)
        return;
    recorder_free(session->profiler->recorder);
    side_files_free(&session->profiler->side_files);
    free(session->profiler);
    session->profiler = NULL;
}

static ob_status profiler_open(ob_session *session, ob_error *error)
{
    profiler_close(session);
    if (!(session->profiler = calloc(1, sizeof *session->profiler)))
        return OUT_OF_MEMORY(error);
    uint64_t period = session->options.sample_period;
    const struct recording recording = {session->machine->name, session->image->name,
                                        period ? ring_events : exact_events, period,
                                        session->machine->frequency};
    ob_status status = recorder_open(&session->profiler->recorder, &recording, error);
    if (status != OB_OK)
        profiler_close(session);
    return status;
}

/* ---- Threads ---- */

ob_status profiler_prepare(ob_session *session, ob_error *error)
{
    const char *name = session->options.thread_symbol;
    ob_symbol symbol;
    session->thread_variable = (ob_range){0};
    if (!name)
        return OB_OK;
    if (ob_image_symbol(&symbol, session->image, name, error) != OB_OK) {
        error_prefix(error, "--thread-symbol: ");
        return OB_ERROR_NOT_FOUND;
    }
    uint64_t size = symbol.size ? symbol.size : session_word_size(session);
    if (image_find(session->image, symbol.name)->code || size > sizeof(uint64_t))
        return FAIL(error, OB_ERROR_ARGUMENT,
                    "--thread-symbol takes a pointer or a number that is the running thread's own, "
                    "such as pxCurrentTCB, and '%s' is neither",
                    name);
    session->thread_variable = (ob_range){symbol.address, size};
    return OB_OK;
}

/* A sampled thread may have ended, and its block be something else, by the time that it is read. */
static bool is_text(const char *name)
{
    while ((unsigned char)*name >= ' ')
        name++;
    return !*name;
}

/* What has been counted under the handle so far is its earlier owner's. */
void profiler_name_thread(ob_session *session, uint64_t handle)
{
    struct profiler *profiler = session->profiler;
    ob_range place = profiler->thread_name;
    char name[MAX_THREAD_NAME + 1] = "";
    if (!place.size || !handle ||
        !guest_read(session, handle + place.address, name, MIN(place.size, MAX_THREAD_NAME)) ||
        !is_text(name))
        return;
    thread_id before = recorder_thread(profiler->recorder, handle);
    recorder_name_thread(profiler->recorder, handle, name);
    if (recorder_thread(profiler->recorder, handle) == before || session->buffer.size)
        return;
    profiler->former.handle = handle;
    profiler->former.thread = before;
    usage_collect(session);
    profiler->former.handle = 0;
}

/* ---- Runs ---- */

void profiler_unload(ob_session *session)
{
    struct profiler *profiler = session->profiler;
    if (profiler && !profiler->in_series) {
        profiler_close(session);
    } else if (profiler && profiler->program) {
        recorder_unload(profiler->recorder, 0, 0, profiler->time);
        profiler->program = NULL;
    }
}

/* A start and a command buffer each count from 0, but a load leaves the core's clock running. */
static uint64_t first_cycle(ob_session *session)
{
    bool is_exact_run = !session->options.sample_period && !session->buffer.size;
    uint64_t cycles = is_exact_run ? session_counters(session).cycles : 0;
    return cycles == OB_UNKNOWN ? 0 : cycles;
}

ob_status profiler_begin(ob_session *session, bool in_series, ob_error *error)
{
    if (!session->options.profile)
        return OB_OK;
    if (!session->profiler || !(session->profiler->in_series || session->progress.profiled_until))
        TRY(profiler_open(session, error));
    struct profiler *profiler = session->profiler;
    if (!profiler->program && session->image != &session->blank) {
        profiler->program = session->image;
        profiler->thread_name = image_pointee_name(session->image, session->thread_variable);
        /* The firmware that is built around a module goes by that module's name elsewhere. */
        struct placement whole = {session->image, session->callers_modules ? "[firmware]" : NULL};
        recorder_load(profiler->recorder, &whole, profiler->time);
    }
    bool is_resumed = session->progress.profiled_until;
    if (!is_resumed && !profiler->setback && profiler->outcome &&
        strcmp(profiler->outcome, "exit") != 0)
        profiler->setback = profiler->outcome;
    profiler->in_series = in_series;
    profiler->clock = is_resumed ? session->progress.profiled_until : first_cycle(session);
    profiler->is_paused = session->tile_chain && !session->progress.in_frame;
    return OB_OK;
}

static ob_status save(ob_session *session, ob_error *error)
{
    const struct profiler *profiler = session->profiler;
    struct ending ending = {profiler->time,
                            profiler->setback ? profiler->setback : profiler->outcome};
    return recorder_save(profiler->recorder, &ending, session->options.profile, error);
}

/* With no result, the run itself has failed. */
ob_status profiler_end(ob_session *session, const ob_result *result, ob_error *error)
{
    /* ORDER: ob_outcome */
    static const char *const outcomes[] = {"exit", "fault", "limit", "exit"};
    struct profiler *profiler = session->profiler;
    if (!profiler)
        return OB_OK;
    if (session->options.sample_period) {
        profiler->time = session->progress.profiled_until = sampled_end(session);
    } else {
        usage_collect(session);
        uint64_t cycles = session_counters(session).cycles;
        session->progress.profiled_until = cycles == OB_UNKNOWN ? profiler->clock : cycles;
        profiler->time = profiler_time(profiler, session->progress.profiled_until);
    }
    profiler->is_paused = true;
    profiler->outcome = result ? outcomes[result->outcome] : "error";
    return profiler->in_series ? OB_OK : save(session, error);
}

ob_status profiler_end_series(ob_session *session, ob_error *error)
{
    if (!session->profiler || !session->profiler->in_series)
        return OB_OK;
    ob_status status = save(session, error);
    profiler_close(session);
    return status;
}
