#include "profile/recorder.h"

#include "base/error.h"
#include "image/image.h"
#include "profile/packing.h"
#include "profile/profile.h"
#include <assert.h>
#include <elf.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_LOADS = 1024, /* at one time */
    MAX_THREADS = 4096,
    MAX_STRAYS = 4096, /* locations outside every image */
    MAX_STACKS = 1 << 19,
    MAX_COUNTS = 1 << 21,       /* past this, new ones lose their stacks */
    MAX_PLACED_COUNTS = 3 << 20 /* and past this their locations too */
};

struct load {
    uint32_t image, lane; /* no lane for a whole program */
    ob_range text;
    uint64_t linked, data, thunks, since;
};

struct handle {
    uint64_t value;
    thread_id thread;
};

/* The thread that a hart is running. */
struct turn {
    uint32_t lane;
    thread_id thread;
    uint64_t since;
};

/* The function that a location is in. It is remembered, since finding it takes a search. */
struct owner {
    location_id location;
    string_id name;
    uint64_t function; /* its address */
};

struct recorder {
    ob_profile profile;
    const ob_image *files[MAX_IMAGES + 1]; /* by image */
    struct load loads[MAX_LOADS];          /* oldest first */
    size_t load_count, stray_count;
    TABLE(struct handle) handles;
    TABLE(struct turn) turns;
    TABLE(struct owner) owners;
};

ob_status recorder_open(struct recorder **result, const struct recording *recording,
                        ob_error *error)
{
    size_t count = 0;
    while (recording->events[count])
        count++;
    assert(count >= 1 && count <= MAX_EVENTS);

    struct recorder *recorder = calloc(1, sizeof *recorder);
    *result = NULL;
    if (!recorder || !profile_open(&recorder->profile, count) ||
        !table_open(&recorder->handles.table, sizeof(struct handle), sizeof(uint64_t)) ||
        !table_open(&recorder->turns.table, sizeof(struct turn), sizeof(uint32_t)) ||
        !table_open(&recorder->owners.table, sizeof(struct owner), sizeof(location_id))) {
        recorder_free(recorder);
        return OUT_OF_MEMORY(error);
    }
    ob_profile *profile = &recorder->profile;
    for (size_t i = 0; i < count; i++) {
        uint32_t row = table_append(&profile->events.table);
        profile->events.at[row] = profile_intern(profile, recording->events[i]);
    }
    profile->about.machine = profile_intern(profile, recording->machine);
    profile->about.program = profile_intern(profile, recording->program);
    profile->about.period = recording->period;
    profile->about.hertz = recording->hertz;
    *result = recorder;
    return OB_OK;
}

void recorder_free(struct recorder *recorder)
{
    if (!recorder)
        return;
    profile_close(&recorder->profile);
    table_close(&recorder->handles.table);
    table_close(&recorder->turns.table);
    table_close(&recorder->owners.table);
    free(recorder);
}

/* ---- Lanes ---- */

static uint32_t find_lane(ob_profile *profile, enum lane_kind kind, unsigned number)
{
    struct lane key = {kind, number};
    return profile->lanes.count <= MAX_LANES ? table_intern(&profile->lanes.table, &key)
                                             : table_find(&profile->lanes.table, &key);
}

static void add_span(ob_profile *profile, uint32_t lane, uint64_t start, uint64_t end,
                     uint32_t label, uint64_t bytes)
{
    if (lane && !track_add(&profile->lanes.at[lane].track, start, end, label, bytes))
        profile->lanes.table.failed = true;
}

/* ---- Images ---- */

static uint32_t add_image(struct recorder *recorder, const struct placement *placement)
{
    ob_profile *profile = &recorder->profile;
    const ob_image *file = placement->image;
    const char *name = placement->name ? placement->name : file ? basename(file->name) : "[module]";
    if (profile->images.count >= MAX_IMAGES) {
        name = "[other images]";
        file = NULL;
    }
    struct profile_image key = {profile_intern(profile, name)};
    for (uint32_t i = 1; i < profile->images.count; i++)
        if (recorder->files[i] == file && profile->images.at[i].name == key.name)
            return i;

    key.checksum = file ? checksum(file->file.data, file->file.size) : 0;
    uint32_t index = table_intern(&profile->images.table, &key);
    if (index && file) {
        recorder->files[index] = file;
        profile->images.at[index] = (struct profile_image){
            key.name,           key.checksum, profile_intern(profile, file->name),
            file->architecture, file->xlen,   file->big_endian};
    }
    return index;
}

/* The first row of modules on the timeline that is not in use. */
static uint32_t free_module_lane(struct recorder *recorder)
{
    bool in_use[MAX_LANES + 1] = {0};
    for (size_t i = 0; i < recorder->load_count; i++)
        in_use[recorder->loads[i].lane] = true;
    for (unsigned number = 0;; number++) {
        uint32_t lane = find_lane(&recorder->profile, LANE_MODULES, number);
        if (!lane || !in_use[lane])
            return lane;
    }
}

static void show_load(ob_profile *profile, struct load *load, uint64_t until)
{
    if (until > load->since)
        add_span(profile, load->lane, load->since, until, profile->images.at[load->image].name, 0);
    load->since = until;
}

static void end_load(struct recorder *recorder, size_t index, uint64_t time)
{
    struct load *load = &recorder->loads[index];
    show_load(&recorder->profile, load, time);
    memmove(load, load + 1, (--recorder->load_count - index) * sizeof *load);
}

void recorder_load(struct recorder *recorder, const struct placement *placement, uint64_t time)
{
    if (recorder->load_count == MAX_LOADS) /* unloads are going missing; spare the program */
        end_load(recorder, 1, time);
    struct load load = {add_image(recorder, placement),
                        placement->text.size ? free_module_lane(recorder) : 0,
                        placement->text,
                        placement->linked,
                        placement->data,
                        placement->thunks,
                        time};
    recorder->loads[recorder->load_count++] = load;
}

void recorder_unload(struct recorder *recorder, uint64_t text, uint64_t data, uint64_t time)
{
    for (size_t i = recorder->load_count; i-- > 0;)
        if (recorder->loads[i].text.address == text && recorder->loads[i].data == data) {
            end_load(recorder, i, time);
            return;
        }
}

void recorder_unload_modules(struct recorder *recorder, uint64_t time)
{
    for (size_t i = recorder->load_count; i-- > 0;)
        if (recorder->loads[i].text.size)
            end_load(recorder, i, time);
}

/* ---- Locations ---- */

/* The image is 0 if the address is in none. */
static struct location resolve(struct recorder *recorder, uint64_t address)
{
    for (size_t i = recorder->load_count; i-- > 0;) {
        const struct load *load = &recorder->loads[i];
        const ob_image *file = recorder->files[load->image];
        size_t size;
        if (range_holds(load->text.address, load->text.size, address, 1))
            return (struct location){address - load->text.address + load->linked, load->image};
        if (range_holds(load->data, load->thunks, address, 1))
            return (struct location){address - load->data, load->image,
                                     profile_intern(&recorder->profile, "[thunks]")};
        if (!load->text.size && file && image_bytes_at(file, address, &size))
            return (struct location){address, load->image};
    }
    return (struct location){address};
}

location_id recorder_label(struct recorder *recorder, const char *name)
{
    struct location key = {.label = profile_intern(&recorder->profile, name)};
    return table_intern(&recorder->profile.locations.table, &key);
}

location_id recorder_locate(struct recorder *recorder, uint64_t address)
{
    struct table *locations = &recorder->profile.locations.table;
    struct location key = resolve(recorder, address);
    location_id known = table_find(locations, &key);
    if (known)
        return known;
    if (!recorder->files[key.image] && recorder->stray_count++ >= MAX_STRAYS)
        key.address = 0;
    return table_intern(locations, &key);
}

static struct owner owner_of(struct recorder *recorder, location_id id)
{
    ob_profile *profile = &recorder->profile;
    uint32_t row = table_find(&recorder->owners.table, &id);
    if (row || !(row = table_intern(&recorder->owners.table, &id)))
        return recorder->owners.at[row];

    struct location location = profile->locations.at[id];
    const ob_image *file = recorder->files[location.image];
    const struct symbol *symbol =
        file ? image_function_at(file, location.address | (file->architecture == EM_ARM)) : NULL;
    return recorder->owners.at[row] =
               symbol ? (struct owner){id, profile_demangle(profile, symbol->name), symbol->address}
                      : (struct owner){id};
}

/* ---- Stacks ---- */

stack_id recorder_call(struct recorder *recorder, stack_id caller, location_id site)
{
    ob_profile *profile = &recorder->profile;
    struct stack key = {caller, site};
    stack_id known = table_find(&profile->stacks.table, &key);
    if (known)
        return known;
    unsigned depth = 1;
    for (stack_id at = caller; at; at = profile->stacks.at[at].caller)
        depth++;
    if (depth > MAX_STACK_DEPTH || profile->stacks.count >= MAX_STACKS)
        return caller;
    return table_intern(&profile->stacks.table, &key);
}

stack_id recorder_bridge(struct recorder *recorder, stack_id stack, location_id callee,
                         location_id next)
{
    const struct location *locations = recorder->profile.locations.at;
    struct owner from = owner_of(recorder, callee), to = owner_of(recorder, next);
    bool within = from.function == to.function && locations[callee].image == locations[next].image;
    return from.name && !locations[callee].label && !within ? recorder_call(recorder, stack, callee)
                                                            : stack;
}

/* ---- Threads ---- */

static thread_id new_thread(ob_profile *profile)
{
    if (profile->threads.count <= MAX_THREADS)
        return table_append(&profile->threads.table);
    profile->threads.at[MAX_THREADS].name = profile_intern(profile, "[other threads]");
    return MAX_THREADS;
}

thread_id recorder_thread(struct recorder *recorder, uint64_t handle)
{
    uint32_t row = table_find(&recorder->handles.table, &handle);
    if (row || !handle)
        return recorder->handles.at[row].thread;
    thread_id thread = new_thread(&recorder->profile);
    if (thread != MAX_THREADS && (row = table_intern(&recorder->handles.table, &handle)))
        recorder->handles.at[row].thread = thread;
    return thread;
}

bool recorder_knows_thread(const struct recorder *recorder, uint64_t handle)
{
    return table_find(&recorder->handles.table, &handle);
}

void recorder_name_thread(struct recorder *recorder, uint64_t handle, const char *name)
{
    ob_profile *profile = &recorder->profile;
    thread_id thread = recorder_thread(recorder, handle);
    if (!thread || thread == MAX_THREADS || !*name)
        return;
    string_id old = profile->threads.at[thread].name;
    if (old && strcmp(profile_text(profile, old), name) != 0) {
        thread = new_thread(profile);
        recorder->handles.at[table_find(&recorder->handles.table, &handle)].thread = thread;
    }
    if (thread && thread != MAX_THREADS)
        profile->threads.at[thread].name = profile_intern(profile, name);
}

static string_id default_thread_name(struct recorder *recorder, uint64_t handle)
{
    enum { SMALL_NUMBER = 1024 };
    const struct symbol *symbol = NULL;
    for (uint32_t i = 1; i < recorder->profile.images.count && !symbol; i++)
        if (recorder->files[i] && handle >= SMALL_NUMBER)
            symbol = image_object_at(recorder->files[i], handle);
    char name[sizeof(struct source_name) + 32];
    if (!symbol || symbol->code)
        snprintf(name, sizeof name, handle < SMALL_NUMBER ? "thread %" PRIu64 : "0x%" PRIx64,
                 handle);
    else
        snprintf(name, sizeof name, handle == symbol->address ? "%s" : "%s+%" PRIu64,
                 symbol_source_name(symbol->name).text, handle - symbol->address);
    return profile_intern(&recorder->profile, name);
}

/* ---- Counts ---- */

static uint64_t *values_of(struct recorder *recorder, struct count *key)
{
    struct table *counts = &recorder->profile.counts;
    if (counts->count >= MAX_COUNTS && !table_find(counts, key)) {
        struct stack rest = {STACK_EMPTY, recorder_label(recorder, "[too many stacks]")};
        key->stack = table_intern(&recorder->profile.stacks.table, &rest);
        if (counts->count >= MAX_PLACED_COUNTS && !table_find(counts, key))
            *key = (struct count){key->hart, key->thread, STACK_EMPTY, rest.site};
    }
    return profile_count(&recorder->profile, table_intern(counts, key))->values;
}

void recorder_count(struct recorder *recorder, unsigned hart, thread_id thread, stack_id stack,
                    location_id location, const uint64_t *values)
{
    uint64_t *sums = values_of(recorder, &(struct count){hart, thread, stack, location});
    for (unsigned i = 0; i < profile_event_count(&recorder->profile); i++)
        sums[i] += values[i];
}

/* How far before the address that it returns to a call starts. */
static unsigned call_length(const ob_image *file, uint64_t next)
{
    size_t room;
    const uint8_t *bytes = image_bytes_at(file, next - 4, &room);
    uint64_t word = bytes && room >= 4 ? load_le(bytes, 4) : 0;
    switch (file->architecture) {
    case EM_MIPS: return 8;                                        /* with its delay slot */
    case EM_ARM: return (word & 0xd000f800) == 0xd000f000 ? 4 : 2; /* bl */
    default: return (word & 0xff7) == 0x0e7 ? 4 : 2;               /* jal ra, or jalr ra */
    }
}

static stack_id stack_of_sample(struct recorder *recorder, location_id callee, uint64_t link)
{
    const ob_profile *profile = &recorder->profile;
    link &= ~(uint64_t)1;
    struct location next = resolve(recorder, link);
    uint32_t image = next.image;
    if (!link || !recorder->files[image])
        return STACK_EMPTY;
    location_id site =
        recorder_locate(recorder, link - call_length(recorder->files[image], next.address));
    struct owner from = owner_of(recorder, site), to = owner_of(recorder, callee);
    bool within = from.function == to.function && profile->locations.at[callee].image == image;
    return from.name && !within ? recorder_call(recorder, STACK_EMPTY, site) : STACK_EMPTY;
}

void recorder_sample(struct recorder *recorder, unsigned hart, thread_id thread, uint64_t pc,
                     uint64_t link)
{
    location_id location = recorder_locate(recorder, pc);
    struct count key = {hart, thread, stack_of_sample(recorder, location, link), location};
    values_of(recorder, &key)[0]++;
}

void recorder_lose(struct recorder *recorder, uint64_t samples)
{
    recorder->profile.about.lost += samples;
}

/* ---- The timeline ---- */

static void end_turn(ob_profile *profile, struct turn *turn, uint64_t time)
{
    if (turn->thread && time > turn->since)
        add_span(profile, turn->lane, turn->since, time, turn->thread, 0);
    turn->since = time;
}

static void switch_thread(struct recorder *recorder, const struct event *event)
{
    uint32_t lane = find_lane(&recorder->profile, LANE_THREADS, event->lane);
    uint32_t row = table_intern(&recorder->turns.table, &lane);
    thread_id thread = recorder_thread(recorder, event->subject);
    if (!row || thread == recorder->turns.at[row].thread)
        return;
    end_turn(&recorder->profile, &recorder->turns.at[row], event->start);
    recorder->turns.at[row].thread = thread;
}

static string_id label_of(struct recorder *recorder, const struct event *event)
{
    static const char *const directions[] = {"transfer", "in", "out"};
    static const char *const phases[] = {"pipe-up", "steady state", "pipe-down"};
    ob_profile *profile = &recorder->profile;
    switch (event->kind) {
    case EVENT_IDLE: return profile_intern(profile, LABEL_IDLE);
    case EVENT_DMA_WAIT: return profile_intern(profile, "[DMA wait]");
    case EVENT_TRANSFER: return profile_intern(profile, directions[event->subject % 3]);
    case EVENT_PHASE: return profile_intern(profile, phases[event->subject % 3]);
    default: break;
    }
    string_id name = owner_of(recorder, recorder_locate(recorder, event->subject)).name;
    return name ? name
                : profile_intern(profile,
                                 event->kind == EVENT_KERNEL ? "[kernel]" : LABEL_INTERRUPT);
}

void recorder_event(void *context, const struct event *event)
{
    static const enum lane_kind lanes[] = {
        [EVENT_KERNEL] = LANE_KERNELS,   [EVENT_INTERRUPT] = LANE_PAUSES,
        [EVENT_IDLE] = LANE_PAUSES,      [EVENT_DMA_WAIT] = LANE_PAUSES,
        [EVENT_TRANSFER] = LANE_CHANNEL, [EVENT_PHASE] = LANE_PHASES};
    struct recorder *recorder = context;
    ob_profile *profile = &recorder->profile;
    if (event->kind == EVENT_THREAD)
        switch_thread(recorder, event);
    else
        add_span(profile, find_lane(profile, lanes[event->kind], event->lane), event->start,
                 event->end, label_of(recorder, event), event->bytes);
}

void recorder_kernel(struct recorder *recorder, const struct event *event, const char *name)
{
    ob_profile *profile = &recorder->profile;
    add_span(profile, find_lane(profile, LANE_KERNELS, event->lane), event->start, event->end,
             profile_intern(profile, name), 0);
}

/* ---- The end ---- */

static void close_timeline(struct recorder *recorder, uint64_t time)
{
    ob_profile *profile = &recorder->profile;
    for (uint32_t i = 1; i < recorder->turns.count; i++)
        end_turn(profile, &recorder->turns.at[i], time);
    for (size_t i = 0; i < recorder->load_count; i++)
        show_load(profile, &recorder->loads[i], time);
    for (uint32_t i = 1; i < profile->lanes.count; i++)
        track_reduce(&profile->lanes.at[i].track, MAX_TRACK_SPANS);
}

static void add_names(struct recorder *recorder)
{
    ob_profile *profile = &recorder->profile;
    for (uint32_t i = 1; i < recorder->handles.count; i++) {
        struct handle handle = recorder->handles.at[i];
        if (!profile->threads.at[handle.thread].name)
            profile->threads.at[handle.thread].name = default_thread_name(recorder, handle.value);
    }
    for (uint32_t i = 1; i < profile->images.count; i++)
        if (recorder->files[i])
            profile_symbolise(profile, i, recorder->files[i]);
    for (uint32_t i = 1; i < profile->locations.count; i++) {
        struct location *location = &profile->locations.at[i];
        const char *name = location->image ? "[no symbols]" : "[unknown]";
        if (!location->frame)
            location->frame = profile_bare_frame(profile, location->image,
                                                 location->label ? location->label
                                                                 : profile_intern(profile, name));
    }
}

static ob_status complete(struct recorder *recorder, const struct ending *ending, ob_error *error)
{
    ob_profile *profile = &recorder->profile;
    profile->about.duration = ending->time;
    profile->about.outcome = profile_intern(profile, ending->outcome);
    close_timeline(recorder, ending->time);
    add_names(recorder);
    if (profile_ran_out_of_memory(profile) || recorder->handles.table.failed ||
        recorder->turns.table.failed || recorder->owners.table.failed)
        return OUT_OF_MEMORY(error);
    return OB_OK;
}

ob_status recorder_save(struct recorder *recorder, const struct ending *ending, const char *path,
                        ob_error *error)
{
    TRY(complete(recorder, ending, error));
    return profile_write(&recorder->profile, path, error);
}

ob_status recorder_finish(ob_profile *profile, struct recorder *recorder,
                          const struct ending *ending, ob_error *error)
{
    TRY(complete(recorder, ending, error));
    *profile = recorder->profile;
    recorder->profile = (ob_profile){0};
    return OB_OK;
}
