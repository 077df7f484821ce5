/*
 * gmon.out, by glibc's sys/gmon_out.h: histograms over one image's addresses, and the arcs between
 * its functions. Numbers are in the image's byte order and pointers in its width.
 */
#include "profile/report/report.h"

enum { TAG_HISTOGRAM, TAG_ARC };
enum { VERSION = 1, BIN_BYTES = 2, MAX_BIN = UINT16_MAX, MAX_GAP = 4096, UNIT_SIZE = 15 };

struct arc {
    uint64_t from, to; /* addresses */
    uint64_t value;
    uint32_t callee;
};

struct gmon {
    const struct selection *selection;
    const ob_profile *profile;
    uint32_t image;
    uint64_t *costs;
    location_id *order;
    TABLE(struct arc) arcs;
    FILE *out;
};

static void put(const struct gmon *gmon, uint64_t value, unsigned size)
{
    bool big_endian = gmon->profile->images.at[gmon->image].big_endian;
    for (unsigned i = 0; i < size; i++)
        fputc((int)(value >> 8 * (big_endian ? size - 1 - i : i) & 0xff), gmon->out);
}

static void put_address(const struct gmon *gmon, uint64_t address)
{
    put(gmon, address, gmon->profile->images.at[gmon->image].xlen == 64 ? 8 : 4);
}

static uint64_t address_of(const struct gmon *gmon, location_id location)
{
    return gmon->profile->locations.at[location].address;
}

static bool is_ours(const struct gmon *gmon, location_id location)
{
    return gmon->profile->locations.at[location].image == gmon->image;
}

/* ---- Histograms ---- */

static uint64_t value_at(const struct gmon *gmon, location_id location)
{
    size_t events = profile_event_count(gmon->profile);
    return gmon->costs[location * 2 * events + gmon->selection->event];
}

/* A bin has 16 bits, so one may have to stand for a power of ten. The unit then says so. */
struct scale {
    uint64_t divisor, rate;
    char unit[UNIT_SIZE + 1];
};

static struct scale scale_for(const struct gmon *gmon, uint64_t largest)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
    struct scale scale = {1, 1};
    unsigned digits = 0;
    for (; largest / scale.divisor >= MAX_BIN; digits++)
        scale.divisor *= 10;
    for (; digits % 3; digits++)
        scale.rate *= 10;
    snprintf(scale.unit, sizeof scale.unit, "%s%s", prefixes[digits / 3],
             event_name(gmon->profile, gmon->selection->event));
    return scale;
}

/* What rounding takes from one bin goes to the next, so that a function's sum stays right. */
static void put_histogram(const struct gmon *gmon, const location_id *first, const location_id *end,
                          const struct scale *scale)
{
    uint64_t low = first < end ? address_of(gmon, *first) / BIN_BYTES : 0;
    uint64_t high = first < end ? address_of(gmon, end[-1]) / BIN_BYTES + 1 : 1;
    uint64_t carry = scale->divisor / 2;
    put(gmon, TAG_HISTOGRAM, 1);
    put_address(gmon, low * BIN_BYTES);
    put_address(gmon, high * BIN_BYTES);
    put(gmon, high - low, 4);
    put(gmon, scale->rate, 4);
    fwrite(scale->unit, 1, UNIT_SIZE, gmon->out);
    fputc(event_name(gmon->profile, gmon->selection->event)[0], gmon->out);
    for (uint64_t bin = low; bin < high; bin++) {
        for (; first < end && address_of(gmon, *first) / BIN_BYTES == bin; first++)
            carry += value_at(gmon, *first);
        put(gmon, MIN(carry / scale->divisor, MAX_BIN), 2);
        carry %= scale->divisor;
    }
}

static void put_histograms(struct gmon *gmon)
{
    location_id *first = gmon->order, *end = first;
    uint64_t largest = 0;
    for (uint32_t i = 0; i < gmon->profile->locations.count; i++)
        if (is_ours(gmon, gmon->order[i]) && value_at(gmon, gmon->order[i])) {
            largest = MAX(largest, value_at(gmon, gmon->order[i]));
            *end++ = gmon->order[i];
        }
    struct scale scale = scale_for(gmon, largest);
    do {
        location_id *next = first + (first < end);
        while (next < end && address_of(gmon, *next) - address_of(gmon, next[-1]) <= MAX_GAP)
            next++;
        put_histogram(gmon, first, next, &scale);
        first = next;
    } while (first < end);
}

/* ---- Arcs ---- */

static void add_arc(struct gmon *gmon, location_id site, location_id callee, uint64_t value)
{
    if (!value || !is_ours(gmon, site) || !is_ours(gmon, callee))
        return;
    struct arc key = {address_of(gmon, site), address_of(gmon, callee)};
    uint32_t row = table_intern(&gmon->arcs.table, &key);
    gmon->arcs.at[row].value += value;
    gmon->arcs.at[row].callee = outermost_function(gmon->profile, callee);
}

/* Where a RISC-V `jal ra` or `c.jal` goes. OB_UNKNOWN for any other instruction. */
static uint64_t call_target(const struct location *location, unsigned xlen)
{
    uint64_t bits = location->bits;
    if (location->length == 4 && (bits & 0xfff) == 0x0ef) {
        uint64_t offset =
            (bits >> 11 & 0x100000) | (bits & 0xff000) | (bits >> 9 & 0x800) | (bits >> 20 & 0x7fe);
        return location->address + (uint64_t)sign_extend(offset, 21);
    }
    if (location->length == 2 && (bits & 0xe003) == 0x2001 && xlen == 32) {
        uint64_t offset = (bits >> 1 & 0xb40) | (bits << 2 & 0x400) | (bits << 1 & 0x80) |
                          (bits << 3 & 0x20) | (bits >> 7 & 0x10) | (bits >> 2 & 0xe);
        return location->address + (uint64_t)sign_extend(offset, 12);
    }
    return OB_UNKNOWN;
}

/*
 * Recursion does not deepen a stack, so a function's calls to itself have been counted as its
 * caller's. This moves them back: there are as many as the instruction that makes them has run.
 */
static void separate_recursion(struct gmon *gmon, unsigned instructions)
{
    const ob_profile *profile = gmon->profile;
    FOR_COUNTS (count, gmon->selection) {
        const struct location *call = &profile->locations.at[count->location];
        uint64_t target = call_target(call, profile->images.at[gmon->image].xlen);
        struct arc outer = {address_of(gmon, profile->stacks.at[count->stack].site), target};
        uint32_t row = table_find(&gmon->arcs.table, &outer);
        if (!row || gmon->arcs.at[row].callee != outermost_function(profile, count->location))
            continue;
        uint64_t calls = MIN(count->values[instructions], gmon->arcs.at[row].value);
        gmon->arcs.at[row].value -= calls;
        row = table_intern(&gmon->arcs.table, &(struct arc){call->address, target});
        gmon->arcs.at[row].value += calls;
    }
}

/*
 * gprof shares a function's time among its callers by their numbers of calls. Where calls were not
 * counted, what each arc cost takes their place, which makes those shares right.
 */
static bool put_arcs(struct gmon *gmon)
{
    const ob_profile *profile = gmon->profile;
    const struct stack *stacks = profile->stacks.at;
    int calls = event_named(profile, "calls"), instructions = event_named(profile, "instructions");
    FOR_COUNTS (count, gmon->selection) {
        uint64_t value = count->values[calls < 0 ? gmon->selection->event : (unsigned)calls];
        add_arc(gmon, stacks[count->stack].site, count->location, value);
        for (stack_id at = count->stack; at && calls < 0; at = stacks[at].caller)
            add_arc(gmon, stacks[stacks[at].caller].site, stacks[at].site, value);
    }
    if (calls >= 0 && instructions >= 0)
        separate_recursion(gmon, (unsigned)instructions);
    uint64_t divisor = calls < 0 ? selection_total(gmon->selection) / UINT32_MAX + 1 : 1;
    for (const struct arc *arc = gmon->arcs.at + 1; arc < gmon->arcs.at + gmon->arcs.count; arc++) {
        put(gmon, TAG_ARC, 1);
        put_address(gmon, arc->from);
        put_address(gmon, arc->to);
        put(gmon, MIN(MAX(arc->value / divisor, 1), UINT32_MAX), 4);
    }
    return !gmon->arcs.table.failed;
}

/* The first image that has anything left after the filters. */
static uint32_t image_to_write(const struct selection *selection)
{
    uint32_t first = 0;
    FOR_COUNTS (count, selection) {
        uint32_t image = selection->profile->locations.at[count->location].image;
        first = image && (!first || image < first) ? image : first;
    }
    return first;
}

ob_status write_gmon(const ob_report *report, FILE *out, ob_error *error)
{
    const struct selection *chosen = &report->chosen;
    struct gmon gmon = {chosen, chosen->profile, image_to_write(chosen), .out = out};
    if (!gmon.image)
        return FAIL(error, OB_ERROR_ARGUMENT, "gmon needs counts in an image, and %s has none%s",
                    gmon.profile->path, chosen->unfiltered ? " that pass the filters" : "");
    bool good = (gmon.costs = costs_by_location(chosen)) &&
                (gmon.order = locations_in_order(gmon.profile)) &&
                table_open(&gmon.arcs.table, sizeof(struct arc), offsetof(struct arc, value));
    if (good) {
        fputs("gmon", out);
        put(&gmon, VERSION, 4);
        fwrite((char[12]){0}, 1, 12, out);
        put_histograms(&gmon);
        good = put_arcs(&gmon);
    }
    table_close(&gmon.arcs.table);
    free(gmon.costs);
    free(gmon.order);
    return good ? OB_OK : OUT_OF_MEMORY(error);
}
