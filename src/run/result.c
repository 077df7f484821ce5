/* A result as an exit status, and as JSON. docs/formats.md lists the keys. */
#include "run/result.h"

#include "base/error.h"
#include "base/file.h"
#include <inttypes.h>
#include <stdlib.h>

enum { RESULT_FORMAT = 1, STATUS_LIMIT = 124, STATUS_FAULT = 126 };

int ob_result_exit_status(const ob_result *result)
{
    if (result->outcome != OB_OUTCOME_EXIT)
        return result->outcome == OB_OUTCOME_LIMIT ? STATUS_LIMIT : STATUS_FAULT;
    /* A process has eight bits to say it in, and a failure must not come out as success. */
    int status = (int)(result->exit_code & 0xff);
    return status || !result->exit_code ? status : 1;
}

static json_t *count(uint64_t value)
{
    return value == OB_UNKNOWN ? json_null() : json_integer((json_int_t)value);
}

static json_t *address(uint64_t value)
{
    return json_sprintf("0x%" PRIx64, value);
}

/* A name from an ELF file need not be UTF-8, and is null if it is not. */
static json_t *text(const char *value)
{
    json_t *string = value ? json_string(value) : NULL;
    return string ? string : json_null();
}

static json_t *line(unsigned number)
{
    return number ? json_integer(number) : json_null();
}

static json_t *backtrace(const ob_fault *fault)
{
    json_t *frames = json_array();
    for (size_t i = 0; i < fault->depth; i++) {
        const ob_frame *frame = &fault->backtrace[i];
        json_array_append_new(
            frames,
            json_pack("{s:o, s:o, s:o, s:o, s:b, s:b, s:o, s:o}", "pc", address(frame->pc),
                      "function", text(frame->function), "file", text(frame->file), "line",
                      line(frame->line), "inlined", frame->inlined, "trapped", frame->trapped,
                      "repeats", count(frame->repeats), "omitted", count(frame->omitted)));
    }
    return frames;
}

static json_t *place(const ob_fault *fault)
{
    json_t *registers = json_object();
    for (size_t i = 0; i < fault->register_count; i++)
        json_object_set_new(registers, fault->registers[i].name,
                            address(fault->registers[i].value));
    json_t *object = json_pack(
        "{s:o, s:i, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "pc",
        fault->pc == OB_UNKNOWN ? json_null() : address(fault->pc), "hart", (int)fault->hart,
        "function", text(fault->function), "file", text(fault->file), "line", line(fault->line),
        "instruction", text(fault->instruction), "detail", text(fault->detail), "advice",
        text(fault->advice), "registers", registers, "backtrace", backtrace(fault));
    if (fault->in_kernel)
        json_object_set_new(object, "instance", count(fault->instance));
    if (fault->dimensions)
        json_object_set_new(object, "work_group",
                            json_pack("[o, o, o]", count(fault->work_group[0]),
                                      count(fault->work_group[1]), count(fault->work_group[2])));
    return object;
}

static json_t *fault_of(const ob_fault *fault)
{
    json_t *object =
        json_pack("{s:s, s:o}", "cause", fault->cause, "address", address(fault->address));
    json_object_update_new(object, place(fault));
    if (fault->origin.function || fault->origin.file)
        json_object_set_new(object, "origin",
                            json_pack("{s:o, s:o, s:o, s:o}", "pc", address(fault->origin.pc),
                                      "function", text(fault->origin.function), "file",
                                      text(fault->origin.file), "line", line(fault->origin.line)));
    if (fault->trap)
        json_object_set_new(object, "last_trap", fault_of(fault->trap));
    return object;
}

static json_t *engine(const ob_counters *counters)
{
    json_t *reasons = json_object();
    for (size_t i = 0; i < OB_MAX_FALLBACKS && counters->fallback_reasons[i].name; i++)
        json_object_set_new(reasons, counters->fallback_reasons[i].name,
                            count(counters->fallback_reasons[i].count));
    return json_pack("{s:o, s:o, s:o, s:o, s:f}", "compiled", count(counters->compiled),
                     "interpreted", count(counters->interpreted), "fallbacks", reasons, "regions",
                     count(counters->regions), "compile_seconds", counters->compile_seconds);
}

static json_t *usage_of(const ob_usage *usage)
{
    json_t *causes = json_object();
    for (ob_cause cause = 0; cause < OB_CAUSE_COUNT; cause++)
        json_object_set_new(causes, ob_cause_name(cause), count(usage->by_cause[cause]));
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "instructions", count(usage->instructions),
                     "cycles", count(usage->cycles), "by_cause", causes, "lanes_used",
                     count(usage->lanes_used), "lanes_offered", count(usage->lanes_offered));
}

json_t *result_to_json(const ob_result *result)
{
    static const char *const outcomes[] = {"exit", "fault", "limit", "check"};
    static const char *const limits[] = {"none",   "cycles",      "time",
                                         "asleep", "interrupted", "spinning"};
    json_int_t code =
        result->outcome == OB_OUTCOME_EXIT ? result->exit_code : ob_result_exit_status(result);
    json_t *root = json_pack("{s:i, s:s, s:I, s:o, s:o, s:f}", "format", RESULT_FORMAT, "outcome",
                             outcomes[result->outcome], "exit_code", code, "instructions",
                             count(result->counters.instructions), "cycles",
                             count(result->counters.cycles), "seconds", result->seconds);
    if (result->fault.cause) {
        json_object_set_new(root, "fault", fault_of(&result->fault));
    } else if (result->outcome == OB_OUTCOME_LIMIT) {
        json_t *limit = json_pack("{s:s}", "kind", limits[result->limit]);
        json_object_update_new(limit, place(&result->fault));
        if (result->fault.trap)
            json_object_set_new(limit, "trap", fault_of(result->fault.trap));
        json_object_set_new(root, "limit", limit);
    } else if (result->fault.in_kernel) {
        json_object_set_new(root, "exit", place(&result->fault));
    }
    if (result->first_exception)
        json_object_set_new(root, "exceptions",
                            json_pack("{s:o, s:o}", "handled", count(result->exceptions), "first",
                                      fault_of(result->first_exception)));
    if (result->finding_count)
        json_object_set_new(root, "findings", json_array());
    for (size_t i = 0; i < result->finding_count; i++)
        json_array_append_new(json_object_get(root, "findings"), fault_of(&result->findings[i]));
    if (result->counters.stack_used != OB_UNKNOWN)
        json_object_set_new(root, "stack",
                            json_pack("{s:o, s:o}", "used", count(result->counters.stack_used),
                                      "size", count(result->stack_size)));
    if (result->counters.dma.transfers)
        json_object_set_new(root, "dma",
                            json_pack("{s:o, s:o, s:o}", "transfers",
                                      count(result->counters.dma.transfers), "bytes",
                                      count(result->counters.dma.bytes), "cycles",
                                      count(result->counters.dma.cycles)));
    if (result->usage)
        json_object_set_new(root, "usage", usage_of(result->usage));
    if (result->region) {
        json_t *region = json_pack("{s:o}", "function", text(result->region_name));
        json_object_update_new(region, usage_of(result->region));
        json_object_set_new(root, "region", region);
    }
    if (result->counters.compiled != OB_UNKNOWN)
        json_object_set_new(root, "engine", engine(&result->counters));
    return root;
}

ob_status result_write(json_t *root, const char *path, ob_error *error)
{
    char *json = json_dumps(root, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    json_decref(root);
    if (!json)
        return OUT_OF_MEMORY(error);
    size_t length = strlen(json);
    json[length] = '\n';
    ob_status status = file_write(path, json, length + 1, 0666, error);
    free(json);
    return status;
}

ob_status ob_result_save(const ob_result *result, const char *path, ob_error *error)
{
    return result_write(result_to_json(result), path, error);
}
