/* Harts as GDB's threads. Thread 0 means "any", so hart N is thread N + 1. */
#include "run/debugger/requests.h"

static unsigned hart_count(const struct debugger *debugger)
{
    const struct target *target = &debugger->session->target;
    return target->ops.hart_count && target->ops.select_hart ? target->ops.hart_count(target->self)
                                                             : 1;
}

void debugger_select(struct debugger *debugger, unsigned hart)
{
    const struct target *target = &debugger->session->target;
    debugger->hart = hart;
    if (target->ops.hart_count && target->ops.select_hart)
        target->ops.select_hart(target->self, hart);
}

bool debugger_take_thread(const struct debugger *debugger, struct fields *fields, unsigned *hart)
{
    uint64_t thread = 0;
    if (!fields_take(fields, "-1") &&
        (!fields_take_number(fields, &thread) || thread > hart_count(debugger)))
        return false;
    if (thread)
        *hart = (unsigned)thread - 1;
    return true;
}

bool request_thread(struct debugger *debugger, struct fields *fields)
{
    unsigned hart = debugger->hart;
    bool for_steps = fields_take(fields, "c");
    if ((!for_steps && !fields_take(fields, "g")) ||
        !debugger_take_thread(debugger, fields, &hart) || fields_left(fields))
        return false;
    if (for_steps)
        debugger->stepped_hart = hart;
    else
        debugger_select(debugger, hart);
    packet_add(&debugger->reply, "OK");
    return true;
}

bool request_current_thread(struct debugger *debugger, struct fields *fields)
{
    packet_add(&debugger->reply, "QC%x", debugger->hart + 1);
    return !fields_left(fields);
}

bool request_thread_alive(struct debugger *debugger, struct fields *fields)
{
    packet_add(&debugger->reply, "OK");
    return debugger_take_thread(debugger, fields, &(unsigned){0}) && !fields_left(fields);
}

bool request_threads(struct debugger *debugger, struct fields *fields)
{
    for (unsigned hart = 0; hart < hart_count(debugger); hart++)
        packet_add(&debugger->reply, "%c%x", hart ? ',' : 'm', hart + 1);
    return !fields_left(fields);
}

bool request_thread_name(struct debugger *debugger, struct fields *fields)
{
    unsigned hart = debugger->hart;
    if (!debugger_take_thread(debugger, fields, &hart) || fields_left(fields))
        return false;
    struct short_text name;
    snprintf(name.text, sizeof name.text, "hart %u", hart);
    packet_add_hex(&debugger->reply, name.text, strlen(name.text));
    return true;
}
