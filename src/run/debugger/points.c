/*
 * Breakpoints and watchpoints. GDB takes them all out at each stop and puts them back to resume,
 * and a change can cost the compiled code. So the target hears only of the net change.
 */
#include "run/debugger/requests.h"

#include "base/error.h"

static bool is_watchpoint(const struct point *point)
{
    return point->type >= POINT_WRITE;
}

static bool has_room_for(const struct debugger *debugger, const struct point *point)
{
    size_t alike = 0;
    for (size_t i = 0; i < debugger->point_count; i++)
        alike += is_watchpoint(&debugger->points[i]) == is_watchpoint(point);
    return alike < (is_watchpoint(point) ? MAX_GDB_WATCHPOINTS : MAX_GDB_BREAKPOINTS);
}

static int compare(const struct point *a, const struct point *b)
{
    const uint64_t left[] = {a->type, a->range.address, a->range.size};
    const uint64_t right[] = {b->type, b->range.address, b->range.size};
    return memcmp(left, right, sizeof left);
}

/* Points are kept sorted, so the same set is the same list. GDB may repeat either request. */
static bool change(struct debugger *debugger, const struct point *point, bool inserts)
{
    struct point *at = debugger->points, *end = at + debugger->point_count;
    while (at < end && compare(at, point) < 0)
        at++;
    bool present = at < end && compare(at, point) == 0;
    if (inserts && !present) {
        if (!has_room_for(debugger, point))
            return false;
        memmove(at + 1, at, (size_t)(end - at) * sizeof *at);
        *at = *point;
        debugger->point_count++;
    } else if (!inserts && present) {
        memmove(at, at + 1, (size_t)(end - at - 1) * sizeof *at);
        debugger->point_count--;
    }
    packet_add(&debugger->reply, "OK");
    return true;
}

static bool request_change(struct debugger *debugger, struct fields *fields, bool inserts)
{
    uint64_t type;
    ob_range range;
    if (!fields_take_number(fields, &type) || !fields_take(fields, ",") ||
        !fields_take_pair(fields, &range.address, &range.size) || fields_left(fields))
        return false;
    if (type > (debugger->session->target.ops.set_watchpoints ? POINT_ACCESS : POINT_HARDWARE))
        return true; /* with the empty reply, which says that there is no such type */

    /* A breakpoint's size is that of the instruction which a lesser target would overwrite. */
    struct point point = {(enum point_type)type, range};
    if (!is_watchpoint(&point))
        point.range.size = 1;
    return point.range.size && point.range.size - 1 <= UINT64_MAX - range.address &&
           change(debugger, &point, inserts);
}

bool request_insert(struct debugger *debugger, struct fields *fields)
{
    return request_change(debugger, fields, true);
}

bool request_remove(struct debugger *debugger, struct fields *fields)
{
    return request_change(debugger, fields, false);
}

ob_status debugger_apply_points(struct debugger *debugger, bool step, ob_error *error)
{
    const struct target *target = &debugger->session->target;
    uint64_t breakpoints[MAX_GDB_BREAKPOINTS];
    ob_watchpoint watchpoints[MAX_GDB_WATCHPOINTS];
    size_t breakpoint_count = 0, watchpoint_count = 0;
    for (size_t i = 0; i < debugger->point_count; i++) {
        const struct point *point = &debugger->points[i];
        if (is_watchpoint(point))
            watchpoints[watchpoint_count++] = (ob_watchpoint){
                point->range, point->type != POINT_WRITE, point->type != POINT_READ};
        else
            breakpoints[breakpoint_count++] = point->range.address;
    }
    TRY(session_set_breakpoints(debugger->session, breakpoints, breakpoint_count, error));

    /* GDB gets past a watched access by a step with none set, and then wants them all again. */
    if (!target->ops.set_watchpoints || (step && !watchpoint_count))
        return OB_OK;
    return target->ops.set_watchpoints(target->self, watchpoints, watchpoint_count, error);
}

const struct point *debugger_watchpoint_at(const struct debugger *debugger, uint64_t address)
{
    for (size_t i = 0; i < debugger->point_count; i++) {
        const struct point *point = &debugger->points[i];
        if (is_watchpoint(point) &&
            range_holds(point->range.address, point->range.size, address, 1))
            return point;
    }
    return NULL;
}
