#include "profile/profile.h"

#include <stdlib.h>

#define KEY_TO(type, field) sizeof(type), offsetof(type, field)

static const struct {
    size_t offset, row_size, key_size;
} layouts[] = {
    {offsetof(ob_profile, strings), KEY_TO(struct string, text)},
    {offsetof(ob_profile, events), sizeof(string_id), 0},
    {offsetof(ob_profile, images), KEY_TO(struct profile_image, path)},
    {offsetof(ob_profile, sources), KEY_TO(struct source, text)},
    {offsetof(ob_profile, functions), KEY_TO(struct function, symbol)},
    {offsetof(ob_profile, frames), sizeof(struct frame), sizeof(struct frame)},
    {offsetof(ob_profile, locations), KEY_TO(struct location, frame)},
    {offsetof(ob_profile, stacks), sizeof(struct stack), sizeof(struct stack)},
    {offsetof(ob_profile, threads), sizeof(struct thread), 0},
    {offsetof(ob_profile, counts), KEY_TO(struct count, values)},
    {offsetof(ob_profile, lanes), KEY_TO(struct lane, track)},
};

static struct table *table_of(const ob_profile *profile, size_t index)
{
    return (struct table *)((const char *)profile + layouts[index].offset);
}

bool profile_open(ob_profile *profile, size_t event_count)
{
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        struct table *table = table_of(profile, i);
        size_t values = table == &profile->counts ? event_count * sizeof(uint64_t) : 0;
        if (!table_open(table, layouts[i].row_size + values, layouts[i].key_size))
            return false;
    }
    return true;
}

void profile_close(ob_profile *profile)
{
    for (uint32_t i = 0; i < profile->strings.count; i++)
        free(profile->strings.at[i].text);
    for (uint32_t i = 0; i < profile->lanes.count; i++)
        free(profile->lanes.at[i].track.spans);
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        table_close(table_of(profile, i));
    free(profile->path);
}

bool profile_ran_out_of_memory(const ob_profile *profile)
{
    bool failed = false;
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        failed |= table_of(profile, i)->failed;
    return failed;
}

string_id profile_intern(ob_profile *profile, const char *text)
{
    if (!text || !*text)
        return 0;
    uint64_t hash = 0;
    for (const char *at = text; *at; at++)
        hash = hash_mix(hash, (uint8_t)*at);
    string_id found;
    for (; (found = table_find(&profile->strings.table, &hash)); hash++)
        if (strcmp(profile->strings.at[found].text, text) == 0)
            return found;

    char *copy = strdup(text);
    profile->strings.table.failed |= !copy;
    found = copy ? table_intern(&profile->strings.table, &hash) : 0;
    if (found)
        profile->strings.at[found].text = copy;
    else
        free(copy);
    return found;
}
