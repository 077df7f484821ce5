/* Within the server for GDB: its state, and the functions that answer requests. */
#ifndef RUN_DEBUGGER_REQUESTS_H
#define RUN_DEBUGGER_REQUESTS_H

#include "rsp/link.h"
#include "run/debugger/debugger.h"

/* GDB is told at once when there are too many, though the target hears of them only later. */
enum { MAX_GDB_BREAKPOINTS = 1000, MAX_GDB_WATCHPOINTS = 8 };

enum { CORE_REGISTERS = OB_REGISTER_PC + 1, CSR_COUNT = 4096 };

/* The bytes of data that fit in a packet, where hex or escapes may double them. */
enum { MAX_DATA = MAX_PACKET_SIZE / 2 };

struct point {
    enum point_type type;
    ob_range range;
};

/* The stop at which the run would have ended without a debugger: a fault, a hang or a limit. */
struct ending {
    bool reached;
    bool faulted, trapped, exited;
    ob_stop stop;
    struct progress progress;
    uint64_t registers[CORE_REGISTERS]; /* at the instruction to blame */
    struct short_text farewell;         /* the packet that tells GDB that it is over */
};

struct debugger {
    ob_session *session;
    uint64_t cycle_limit;
    bool in_series;
    /* Between the runs of a series it is suspended, and GDB takes the program to be running. */
    enum { ATTENDED, SUSPENDED, DETACHED, ABANDONED, FINISHED } state;

    struct link link;
    struct packet request, reply;
    bool silent;      /* this request gets no reply */
    bool interrupted; /* by a Ctrl-C that has yet to stop anything */

    struct bytes description;
    bool has_csr[CSR_COUNT];

    unsigned hart;         /* whose registers and memory GDB means */
    unsigned stepped_hart; /* which the packets that name none are to step */

    struct point points[MAX_GDB_BREAKPOINTS + MAX_GDB_WATCHPOINTS];
    size_t point_count;

    ob_stop stop; /* the last */
    unsigned signal;
    struct ending ending;

    /* At an ending, GDB sees and changes these in place of that hart's own, until it resumes. */
    bool has_stand_ins;
    uint64_t stand_ins[CORE_REGISTERS];
};

/* Takes what follows a request's name, and writes the reply. False has an error sent instead. */
typedef bool request_fn(struct debugger *debugger, struct fields *fields);

/* ---- debugger.c ---- */

/* Prints a line on GDB's console, which it allows only while it waits for a stop. */
void debugger_say(struct debugger *debugger, const char *text);

/* Sends the error reply. */
void debugger_refuse(struct debugger *debugger);

/* Answers a request for the "OFFSET,LENGTH" of a document. */
bool debugger_send_part(struct debugger *debugger, struct fields *fields, const void *document,
                        size_t size);

/* ---- threads.c ---- */

request_fn request_thread, request_current_thread, request_thread_alive, request_threads,
    request_thread_name;

void debugger_select(struct debugger *debugger, unsigned hart);

/* Leaves `*hart` as it is for "any" and "all". */
bool debugger_take_thread(const struct debugger *debugger, struct fields *fields, unsigned *hart);

/* ---- description.c ---- */

request_fn request_description;

ob_status debugger_describe(struct debugger *debugger, ob_error *error);

/* In bytes; 0 if there is no such register. GDB is given the target interface's own numbers. */
size_t debugger_register_size(const struct debugger *debugger, uint64_t number);

/* ---- access.c ---- */

request_fn request_registers, request_set_registers, request_register, request_set_register,
    request_memory, request_set_memory, request_set_memory_binary;

/* Of the selected hart, as GDB is to see it. A vector register is several. */
bool debugger_get(struct debugger *debugger, unsigned number, uint64_t *value);
bool debugger_set(struct debugger *debugger, unsigned number, uint64_t value);

/* Gives the stand-ins to the hart that they stood for, so that it can run again. */
ob_status debugger_revive(struct debugger *debugger, ob_error *error);

/* ---- points.c ---- */

request_fn request_insert, request_remove;

/* Hands the breakpoints and watchpoints to the target, which may keep more for a step. */
ob_status debugger_apply_points(struct debugger *debugger, bool step, ob_error *error);

/* NULL if GDB has none there. */
const struct point *debugger_watchpoint_at(const struct debugger *debugger, uint64_t address);

/* ---- resume.c ---- */

request_fn request_continue, request_step, request_continue_signalled, request_step_signalled,
    request_actions;

/* ---- stops.c ---- */

request_fn request_stop;

/* Takes the core as it is for a stop, with no more cause than that it has yet to run. */
void debugger_begin(struct debugger *debugger);

/* Works out what the last stop means, and writes the reply to the request that led to it. */
void debugger_report(struct debugger *debugger, bool stepped);

/* Whether the hart is, or is again, where the run ended. It selects that hart. */
bool debugger_is_at_ending(struct debugger *debugger);

/* Makes the ending the last stop, and the run's. */
void debugger_accept_ending(struct debugger *debugger);

/* ---- program.c ---- */

request_fn request_program_name, request_open, request_read, request_status;

/* Whether GDB has to get the ELF from us, since it is in no file. */
bool debugger_serves_program(const ob_session *session);

#endif
