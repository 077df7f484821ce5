/* Saying what went wrong: where the program was, how it got there, and what to make of it. */
#ifndef RUN_DIAGNOSIS_H
#define RUN_DIAGNOSIS_H

#include "run/session.h"
#include "sim/isa/insn.h"

/*
 * A moment in a run, which need not be the present one, and the account that is being made of it.
 */
struct scene {
    ob_session *session;
    ob_trap at; /* the pc and the registers; and the cause, if it is a trap */
    bool has_registers;
    struct insn insn; /* illegal if there is none at the pc */
    ob_fault *fault;
    ob_error detail, advice; /* sentences in the making */
};

/* ---- report.c ---- */

/* Begins an account of a trap or, if that is NULL, of the hart as it is now but at `pc`. */
void scene_open(struct scene *scene, ob_session *session, ob_fault *fault, const ob_trap *trap,
                uint64_t pc, unsigned hart);

/* Adds the sentences and the registers to the fault, and writes its report. */
void scene_close(struct scene *scene);

/* Adds " in main (file.c:12)", or as much of that as is known. */
void append_place(ob_error *text, const ob_frame *frame);

/* Adds ", work-group 7" or ", work-group (7, 2)", if the fault has one. */
void append_work_group(ob_error *text, const ob_fault *fault);

/* A copy that lasts as long as the session's result. NULL for an empty text. */
const char *keep(ob_session *session, const char *text);

/* ---- backtrace.c ---- */

/* The functions and lines at a pc, innermost first; or that one alone. */
size_t frames_at(ob_session *session, uint64_t pc, ob_frame frames[MAX_INLINED]);
ob_frame frame_at(ob_session *session, uint64_t pc);

void backtrace_take(struct scene *scene);

/* False if there is no executable memory there. */
bool fetch_instruction(ob_session *session, uint64_t pc, uint32_t *bits);

/* ---- remains.c: for a target without registers ---- */

/* In place of explain_trap, when the cause is OB_UNKNOWN. */
void explain_lost_trap(struct scene *scene);

/* Adds "; its last trap was at ...", if the mirrored registers show one. */
void append_last_trap(ob_error *text, ob_session *session, const ob_stop *stop);

/* ---- explain.c ---- */

/* Fills in the detail and the advice for the scene's trap. */
void explain_trap(struct scene *scene);
void explain_overflow(struct scene *scene, uint64_t sp);

/* "table+8", "in the stack", "in DTCM" and so on. Empty if there is nothing at the address. */
struct listed address_meaning(const ob_session *session, uint64_t address);

#endif
