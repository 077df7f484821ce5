/*
 * pprof's gzipped protocol buffer, by its profile.proto. Its tables number their rows from 1 and
 * keep strings apart, as ours do, so rows keep their numbers.
 */
#include "profile/report/report.h"

#include "profile/packing.h"

enum { VARINT = 0, DELIMITED = 2 };

enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD,
    PROFILE_DEFAULT_TYPE = 14
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_STRING };
enum { MAPPING_ID = 1, MAPPING_LIMIT = 3, MAPPING_FILE = 5, HAS_FUNCTIONS = 7, HAS_INLINES = 10 };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYMBOL, FUNCTION_FILE, FUNCTION_LINE };

/* Strings of our own follow the profile's, and the harts' numbers follow them. */
enum word { WORD_COUNT, WORD_CYCLES, WORD_THREAD, WORD_HART, WORDS };
static const char *const words[WORDS] = {"count", "cycles", "thread", "hart"};

struct encoder {
    const struct selection *selection;
    const ob_profile *profile;
    struct packer whole, message, part;
    TABLE(uint32_t) harts;
    bool *used; /* by location */
};

static void put_number(struct packer *out, unsigned field, uint64_t number)
{
    pack_number(out, field << 3 | VARINT);
    pack_number(out, number);
}

static void put_bytes(struct packer *out, unsigned field, const void *bytes, size_t size)
{
    pack_number(out, field << 3 | DELIMITED);
    pack_number(out, size);
    pack_bytes(out, bytes, size);
}

/* Leaves `inner` empty, for the next. */
static void put_nested(struct packer *out, unsigned field, struct packer *inner)
{
    put_bytes(out, field, inner->data, inner->size);
    out->failed |= inner->failed;
    inner->size = 0;
}

static void put_pair(struct encoder *encoder, struct packer *out, unsigned field, uint64_t first,
                     uint64_t second)
{
    _Static_assert(TYPE_NAME == 1 && LABEL_KEY == 1 && LINE_FUNCTION == 1, "one shape serves all");
    put_number(&encoder->part, 1, first);
    put_number(&encoder->part, 2, second);
    put_nested(out, field, &encoder->part);
}

static uint64_t word(const struct encoder *encoder, uint64_t index)
{
    return encoder->profile->strings.count + index;
}

static void put_location_id(struct encoder *encoder, location_id location)
{
    encoder->used[location] = true;
    pack_number(&encoder->part, location + 1);
}

static void put_sample(struct encoder *encoder, const struct count *count)
{
    const ob_profile *profile = encoder->profile;
    struct packer *sample = &encoder->message;
    put_location_id(encoder, count->location);
    for (stack_id at = count->stack; at; at = profile->stacks.at[at].caller)
        put_location_id(encoder, profile->stacks.at[at].site);
    put_nested(sample, SAMPLE_LOCATIONS, &encoder->part);
    for (unsigned i = 0; i < profile_event_count(profile); i++)
        pack_number(&encoder->part, count->values[i]);
    put_nested(sample, SAMPLE_VALUES, &encoder->part);
    if (count->thread)
        put_pair(encoder, sample, SAMPLE_LABEL, word(encoder, WORD_THREAD),
                 profile->threads.at[count->thread].name);
    if (encoder->harts.count > 2)
        put_pair(encoder, sample, SAMPLE_LABEL, word(encoder, WORD_HART),
                 word(encoder, WORDS - 1 + table_find(&encoder->harts.table, &count->hart)));
    put_nested(&encoder->whole, PROFILE_SAMPLE, sample);
}

static void put_code(struct encoder *encoder)
{
    const ob_profile *profile = encoder->profile;
    struct packer *message = &encoder->message;
    for (uint32_t i = 1; i < profile->images.count; i++) {
        put_number(message, MAPPING_ID, i);
        put_number(message, MAPPING_LIMIT, low_mask(profile->images.at[i].xlen == 64 ? 64 : 32));
        put_number(message, MAPPING_FILE, profile->images.at[i].name);
        for (unsigned field = HAS_FUNCTIONS; field <= HAS_INLINES; field++)
            put_number(message, field, true);
        put_nested(&encoder->whole, PROFILE_MAPPING, message);
    }
    for (location_id i = 0; i < profile->locations.count; i++) {
        if (!encoder->used[i])
            continue;
        put_number(message, LOCATION_ID, i + 1);
        put_number(message, LOCATION_MAPPING, profile->locations.at[i].image);
        put_number(message, LOCATION_ADDRESS, profile->locations.at[i].address);
        for (const struct frame *frame = frame_shown(encoder->selection, i);
             frame && frame->function; frame = frame_outside(profile, frame))
            put_pair(encoder, message, LOCATION_LINE, frame->function, frame->line);
        put_nested(&encoder->whole, PROFILE_LOCATION, message);
    }
    for (uint32_t i = 1; i < profile->functions.count; i++) {
        const struct function *function = &profile->functions.at[i];
        put_number(message, FUNCTION_ID, i);
        put_number(message, FUNCTION_NAME, function->name);
        put_number(message, FUNCTION_SYMBOL, function->symbol);
        put_number(message, FUNCTION_FILE, profile->sources.at[function->source].path);
        put_number(message, FUNCTION_LINE, function->line);
        put_nested(&encoder->whole, PROFILE_FUNCTION, message);
    }
}

static void put_string(struct encoder *encoder, const char *text)
{
    put_bytes(&encoder->whole, PROFILE_STRING, text, strlen(text));
}

static void put_strings(struct encoder *encoder)
{
    for (string_id i = 0; i < encoder->profile->strings.count; i++) {
        const char *text = profile_text(encoder->profile, i);
        put_string(encoder, strchr(text, '\n') ? "" : text); /* pprof has no use for sources */
    }
    for (size_t i = 0; i < WORDS; i++)
        put_string(encoder, words[i]);
    for (uint32_t i = 1; i < encoder->harts.count; i++)
        put_string(encoder, grouped(encoder->harts.at[i]).text);
}

static void put_profile(struct encoder *encoder)
{
    const ob_profile *profile = encoder->profile;
    struct packer *whole = &encoder->whole;
    for (uint32_t i = 1; i < profile->events.count; i++)
        put_pair(encoder, whole, PROFILE_SAMPLE_TYPE, profile->events.at[i],
                 word(encoder, WORD_COUNT));
    put_number(whole, PROFILE_DEFAULT_TYPE, profile->events.at[encoder->selection->event + 1]);
    put_pair(encoder, whole, PROFILE_PERIOD_TYPE, word(encoder, WORD_CYCLES),
             word(encoder, WORD_COUNT));
    put_number(whole, PROFILE_PERIOD, MAX(profile->about.period, 1));
    FOR_COUNTS (count, encoder->selection)
        table_intern(&encoder->harts.table, &count->hart);
    FOR_COUNTS (count, encoder->selection)
        put_sample(encoder, count);
    put_code(encoder);
    put_strings(encoder);
}

ob_status write_pprof(const ob_report *report, FILE *out, ob_error *error)
{
    struct encoder encoder = {&report->chosen, report->chosen.profile};
    struct packer file = {0};
    encoder.used = calloc(encoder.profile->locations.count, sizeof *encoder.used);
    bool good =
        encoder.used && table_open(&encoder.harts.table, sizeof(uint32_t), sizeof(uint32_t));
    if (good) {
        put_profile(&encoder);
        pack_gzipped(&file, &encoder.whole);
        good = !file.failed && !encoder.harts.table.failed;
    }
    if (good)
        fwrite(file.data, 1, file.size, out);
    table_close(&encoder.harts.table);
    free(encoder.used);
    free(encoder.whole.data);
    free(encoder.message.data);
    free(encoder.part.data);
    free(file.data);
    return good ? OB_OK : OUT_OF_MEMORY(error);
}
