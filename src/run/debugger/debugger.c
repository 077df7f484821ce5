/* GDB's visit from beginning to end: the connection, and which function answers each request. */
#include "run/debugger/requests.h"

#include "base/error.h"
#include "base/net.h"
#include "image/sections.h"
#include "pack/packed.h"
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define PATIENCE 0.05 /* seconds between looks at whether the run has been halted */

void debugger_say(struct debugger *debugger, const char *text)
{
    struct packet packet = {0};
    struct path line = path_format("%.*s\n", PATH_MAX - 2, text);
    ob_text_make_printable(line.text, "\n");
    packet_add(&packet, "O");
    packet_add_hex(&packet, line.text, strlen(line.text));
    link_send(&debugger->link, &packet);
}

void debugger_refuse(struct debugger *debugger)
{
    const struct packet refusal = {3, .data = "E01"}; /* GDB makes nothing of the number */
    link_send(&debugger->link, &refusal);
}

bool debugger_send_part(struct debugger *debugger, struct fields *fields, const void *document,
                        size_t size)
{
    uint64_t offset, length;
    if (!fields_take_pair(fields, &offset, &length) || fields_left(fields) || offset > size)
        return false;
    length = MIN(MIN(length, MAX_DATA - 1), size - offset);
    packet_add(&debugger->reply, offset + length < size ? "m" : "l");
    packet_add_bytes(&debugger->reply, (const char *)document + offset, length);
    return true;
}

/* ---- Requests about the connection itself ---- */

static bool request_features(struct debugger *debugger, struct fields *fields)
{
    (void)fields;
    packet_add(&debugger->reply,
               "PacketSize=%x;QStartNoAckMode+;vContSupported+;qXfer:features:read+%s",
               MAX_PACKET_SIZE,
               debugger_serves_program(debugger->session) ? ";qXfer:exec-file:read+" : "");
    return true;
}

static bool request_no_acknowledgements(struct debugger *debugger, struct fields *fields)
{
    (void)fields;
    debugger->link.acknowledges = false;
    packet_add(&debugger->reply, "OK");
    return true;
}

static bool request_detach(struct debugger *debugger, struct fields *fields)
{
    uint64_t process;
    if (fields_left(fields) && !(fields_take(fields, ";") && fields_take_number(fields, &process)))
        return false;
    debugger->state = DETACHED;
    packet_add(&debugger->reply, "OK");
    return true;
}

static bool request_kill(struct debugger *debugger, struct fields *fields)
{
    if (fields_left(fields))
        return false;
    debugger->state = ABANDONED;
    debugger->silent = true;
    return true;
}

static bool request_kill_process(struct debugger *debugger, struct fields *fields)
{
    uint64_t process;
    if (!fields_take_number(fields, &process))
        return false;
    debugger->state = ABANDONED;
    packet_add(&debugger->reply, "OK");
    return true;
}

/* ---- All of them ---- */

static const struct request {
    const char *name;
    request_fn *answer;
    const char *reply; /* if it is always the same */
} requests[] = {
    {"?", request_stop},
    {"c", request_continue},
    {"C", request_continue_signalled},
    {"D", request_detach},
    {"g", request_registers},
    {"G", request_set_registers},
    {"H", request_thread},
    {"k", request_kill},
    {"m", request_memory},
    {"M", request_set_memory},
    {"p", request_register},
    {"P", request_set_register},
    {"s", request_step},
    {"S", request_step_signalled},
    {"T", request_thread_alive},
    {"X", request_set_memory_binary},
    {"z", request_remove},
    {"Z", request_insert},
    {"qAttached", .reply = "0"}, /* so that to quit GDB ends the run, and leaves none behind */
    {"qC", request_current_thread},
    {"qfThreadInfo", request_threads},
    {"qsThreadInfo", .reply = "l"},
    {"qSupported", request_features},
    {"qThreadExtraInfo,", request_thread_name},
    {"qXfer:exec-file:read:", request_program_name},
    {"qXfer:features:read:", request_description},
    {"QStartNoAckMode", request_no_acknowledgements},
    {"vCont?", .reply = "vCont;c;C;s;S"},
    {"vCont", request_actions},
    {"vFile:close:", .reply = "F0"},
    {"vFile:fstat:", request_status},
    {"vFile:open:", request_open},
    {"vFile:pread:", request_read},
    {"vKill;", request_kill_process},
};

/* A name of one letter runs straight on into its fields. A word has to end, or qC would be qCRC. */
static bool take_name(struct fields *fields, const char *name)
{
    size_t length = strlen(name);
    bool is_word = length > 1 && isalpha((unsigned char)name[length - 1]);
    if (is_word && fields_left(fields) > length && isalnum((unsigned char)fields->at[length]))
        return false;
    return fields_take(fields, name);
}

/* A request that we do not know gets an empty reply, which is how GDB finds out. */
static bool answer(struct debugger *debugger)
{
    struct fields fields = fields_of(&debugger->request);
    for (const struct request *at = requests; at < requests + COUNT_OF(requests); at++) {
        if (!take_name(&fields, at->name))
            continue;
        if (at->answer)
            return at->answer(debugger, &fields) && !debugger->reply.overflowed;
        packet_add(&debugger->reply, "%s", at->reply);
        break;
    }
    return true;
}

static void respond(struct debugger *debugger, bool well_formed)
{
    packet_clear(&debugger->reply);
    if (!well_formed || !answer(debugger))
        debugger_refuse(debugger);
    else if (!debugger->silent)
        link_send(&debugger->link, &debugger->reply);
}

static void converse(struct debugger *debugger)
{
    while (debugger->state == ATTENDED) {
        enum link_event event = link_receive(&debugger->link, &debugger->request, PATIENCE);
        if (event == LINK_INTERRUPT)
            debugger->interrupted = true;
        else if (event != LINK_QUIET && event != LINK_LOST)
            respond(debugger, event == LINK_PACKET);
        if (debugger->state == ATTENDED && (event == LINK_LOST || debugger->session->halt_reason))
            debugger->state = ABANDONED;
    }
}

/* ---- Before and after ---- */

/* The option that shows GDB where a module's sections will be; empty if it has no side file. */
static struct path module_option(const ob_image *module)
{
    if (!module || !module->file.size)
        return (struct path){0};
    struct path option = path_format(" -ex 'add-symbol-file \"%s\"", module->name);
    for (struct section section = {0}; image_next_section(module, &section);) {
        const struct move *move = &module->moves[section.address >= MODULE_BASE_ADDRESS];
        option = path_format("%s -s %s 0x%" PRIx64, option.text, section.name,
                             section.address + move->range.address - move->linked_at);
    }
    return path_format("%s'", option.text);
}

static void invite(const ob_session *session, int listener)
{
    struct net_name name = net_name_of(listener);
    const char *program = session->image->name;
    const char *quote = program[strcspn(program, " \t\"$&()*;<>?\\`|")] ? "'" : "";
    struct path file = {0};
    if (session->image->file.size && !debugger_serves_program(session))
        file = path_format(" %s%s%s", quote, program, quote);
    session_notice(session, "waiting for GDB on %s; run: gdb-multiarch%s -ex 'target remote %s'%s",
                   name.text, file.text, name.text, module_option(session->callers_modules).text);
}

/* The connection is -1 if the run is halted first. */
static ob_status await_connection(int *connection, const ob_session *session, const char *address,
                                  ob_error *error)
{
    int listener;
    TRY(net_listen(&listener, address, error));
    invite(session, listener);
    ob_status status = OB_OK;
    while (status == OB_OK && *connection < 0 && !session->halt_reason)
        status = net_accept(connection, listener, PATIENCE, error);
    close(listener);
    return status;
}

/* Once GDB has gone. A run that had come to its end keeps that, however GDB went. */
static ob_status conclude(struct debugger *debugger, ob_stop *stop, ob_error *error)
{
    debugger->point_count = 0;
    TRY(debugger_apply_points(debugger, false, error));
    if (debugger->state != FINISHED && debugger_is_at_ending(debugger))
        debugger_accept_ending(debugger);
    if (debugger->state != FINISHED)
        TRY(debugger_revive(debugger, error));
    if (debugger->state == DETACHED)
        return session_wait(debugger->session, debugger->cycle_limit, false, stop, error);

    *stop = debugger->stop;
    debugger_select(debugger, stop->hart);
    if (debugger->state == ABANDONED) {
        stop->reason = OB_STOP_HALTED;
        debugger_get(debugger, OB_REGISTER_PC, &stop->pc);
    }
    return OB_OK;
}

static ob_status welcome(struct debugger *debugger, const char *address, ob_error *error)
{
    int connection = -1;
    debugger_begin(debugger);
    debugger->state = ABANDONED;
    TRY(debugger_describe(debugger, error));
    TRY(await_connection(&connection, debugger->session, address, error));
    if (connection >= 0) {
        link_open(&debugger->link, connection);
        debugger->state = ATTENDED;
    }
    return OB_OK;
}

/* GDB is still waiting for the answer to its last request, which was to continue. */
static void take_up(struct debugger *debugger)
{
    debugger->state = ATTENDED;
    debugger->silent = debugger->ending.reached = false;
    packet_clear(&debugger->request);
    packet_add(&debugger->request, "c");
    respond(debugger, true);
}

static ob_status attend(struct debugger *debugger, const char *address, ob_stop *stop,
                        ob_error *error)
{
    bool was_suspended = debugger->state == SUSPENDED;
    if (was_suspended)
        take_up(debugger);
    else
        TRY(welcome(debugger, address, error));
    bool connected = was_suspended || debugger->state == ATTENDED;
    converse(debugger);
    if (debugger->state == SUSPENDED) {
        *stop = debugger->stop;
        return OB_OK;
    }
    if (connected)
        link_close(&debugger->link);
    return conclude(debugger, stop, error);
}

ob_status debugger_attend(ob_session *session, const ob_run_options *options, uint64_t cycle_limit,
                          ob_stop *stop, ob_error *error)
{
    const ob_target_ops *ops = &session->target.ops;
    if (!ops->halt || !ops->get_register || !ops->set_register || !ops->set_breakpoints)
        return FAIL(error, OB_ERROR_UNSUPPORTED,
                    "GDB needs a target that can halt, and has registers and breakpoints");
    if (session->debugger && session->debugger->state != SUSPENDED)
        return session_wait(session, cycle_limit, false, stop, error); /* it has come and gone */
    if (!session->debugger && !(session->debugger = calloc(1, sizeof *session->debugger)))
        return OUT_OF_MEMORY(error);
    struct debugger *debugger = session->debugger;
    debugger->session = session;
    debugger->cycle_limit = cycle_limit;
    debugger->in_series = options->in_series;
    ob_status status = attend(debugger, options->gdb, stop, error);
    if (!options->in_series || status != OB_OK)
        debugger_dismiss(session);
    return status;
}

void debugger_dismiss(ob_session *session)
{
    const struct packet exited = {3, .data = "W00"};
    struct debugger *debugger = session->debugger;
    if (!debugger)
        return;
    if (debugger->state == SUSPENDED) {
        link_send(&debugger->link, &exited);
        link_close(&debugger->link);
        debugger->point_count = 0;
        debugger_apply_points(debugger, false, NULL);
    }
    free(debugger->description.data);
    free(debugger);
    session->debugger = NULL;
}
