/*
 * record FILE PERIOD EVENT...: makes a profile from a script on stdin, so that tests know every
 * count in it. Numbers may be hex. A STACK is addresses or [labels], outermost first.
 *
 *     load TIME ELF [TEXT SIZE LINKED DATA]     unload TIME TEXT DATA
 *     count HART THREAD VALUE... STACK          name THREAD NAME
 *     sample HART THREAD PC LINK                lose SAMPLES
 *     event KIND LANE START END SUBJECT BYTES   end TIME OUTCOME
 */
#include "base/text.h"
#include "profile/recorder.h"
#include <stdio.h>
#include <stdlib.h>

enum { MAX_FILES = 64 };

struct script {
    struct recorder *recorder;
    size_t event_count;
    char *rest; /* of the line */
    ob_image *files[MAX_FILES];
    size_t file_count;
    ob_error error;
};

static char *word(struct script *script)
{
    return strtok_r(NULL, " \n", &script->rest);
}

static uint64_t number(struct script *script)
{
    const char *text = word(script);
    return text ? strtoull(text, NULL, 0) : 0;
}

static bool load(struct script *script)
{
    uint64_t time = number(script);
    const char *path = word(script);
    ob_image **file = &script->files[script->file_count++ % MAX_FILES];
    bool found = ob_image_open(file, path, &script->error) == OB_OK;
    struct placement placement = {*file, found ? NULL : path};
    placement.text.address = number(script);
    placement.text.size = number(script);
    placement.linked = number(script);
    placement.data = number(script);
    recorder_load(script->recorder, &placement, time);
    return found || placement.text.size;
}

static void count(struct script *script)
{
    struct recorder *recorder = script->recorder;
    unsigned hart = (unsigned)number(script);
    thread_id thread = recorder_thread(recorder, number(script));
    uint64_t values[MAX_EVENTS];
    for (size_t i = 0; i < script->event_count; i++)
        values[i] = number(script);
    stack_id stack = STACK_EMPTY;
    location_id location = 0;
    for (const char *place; (place = word(script));) {
        stack = location ? recorder_call(recorder, stack, location) : STACK_EMPTY;
        location = *place == '[' ? recorder_label(recorder, place)
                                 : recorder_locate(recorder, strtoull(place, NULL, 0));
    }
    recorder_count(recorder, hart, thread, stack, location, values);
}

static bool perform(struct script *script, const char *command, const char *path)
{
    static const char *const kinds[] = {"thread", "kernel",   "interrupt", "idle",
                                        "wait",   "transfer", "phase",     NULL};
    struct recorder *recorder = script->recorder;
    if (strcmp(command, "load") == 0)
        return load(script);
    if (strcmp(command, "count") == 0)
        return count(script), true;

    int kind = strcmp(command, "event") == 0 ? word_index(kinds, word(script)) : -1;
    uint64_t first = number(script), n[4];
    if (strcmp(command, "name") == 0)
        return recorder_name_thread(recorder, first, trim(script->rest)), true;
    if (strcmp(command, "end") == 0)
        return recorder_save(recorder, &(struct ending){first, word(script)}, path,
                             &script->error) == OB_OK;
    for (size_t i = 0; i < COUNT_OF(n); i++)
        n[i] = number(script);
    if (kind >= 0)
        recorder_event(recorder, &(struct event){kind, (unsigned)first, n[0], n[1], n[2], n[3]});
    else if (strcmp(command, "unload") == 0)
        recorder_unload(recorder, n[0], n[1], first);
    else if (strcmp(command, "sample") == 0)
        recorder_sample(recorder, (unsigned)first, recorder_thread(recorder, n[0]), n[1], n[2]);
    else if (strcmp(command, "lose") == 0)
        recorder_lose(recorder, first);
    else
        return false;
    return true;
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    struct script script = {.event_count = (size_t)argc - 3};
    struct recording recording = {"virt32", "scripted", (const char *const *)argv + 3,
                                  strtoull(argv[2], NULL, 0)};
    bool good = recorder_open(&script.recorder, &recording, &script.error) == OB_OK;
    char *line = NULL;
    for (size_t size = 0; good && getline(&line, &size, stdin) > 0;) {
        const char *command = strtok_r(line, " \n", &script.rest);
        good = !command || perform(&script, command, argv[1]);
    }
    if (!good)
        fprintf(stderr, "%s: %s\n", line ? line : "", script.error.message);
    free(line);
    recorder_free(script.recorder);
    for (size_t i = 0; i < MAX_FILES; i++)
        ob_image_free(script.files[i]);
    return !good;
}
