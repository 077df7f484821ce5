/* Within a diagnosis: where the program was, how it got there, and what to make of it. */
#ifndef RUN_DIAGNOSIS_SCENE_H
#define RUN_DIAGNOSIS_SCENE_H

#include "run/diagnosis/diagnosis.h"
#include "run/host/host.h"
#include "sim/isa/insn.h"

/* A moment in a run, present or past, and the account that is being made of it. */
struct scene {
    ob_session *session;
    ob_trap at; /* the pc and the registers; and the cause, if it is a trap */
    bool has_registers;
    struct insn insn; /* illegal if there is none at the pc */
    ob_fault *fault;
    ob_error detail, advice; /* sentences in the making */
};

static inline bool is_same_trap(const ob_trap *a, const ob_trap *b)
{
    return a->pc == b->pc && memcmp(a->x, b->x, sizeof a->x) == 0;
}

/* ---- scene.c ---- */

/* Begins an account of a trap or, if that is NULL, of the hart as it is now but at `pc`. */
void scene_open(struct scene *scene, ob_session *session, ob_fault *fault, const ob_trap *trap,
                uint64_t pc, unsigned hart);

/* Adds the sentences and the registers to the fault, and writes its report. */
void scene_close(struct scene *scene);

/* Adds " in main (file.c:12)", or as much of that as is known. */
void append_place(ob_error *text, const ob_frame *frame);

/* Under a launcher, fills in the selected hart's work-group. */
void find_work_group(ob_session *session, ob_fault *fault);

/* Adds ", work-group 7" or ", work-group (7, 2)", if the fault has one. */
void append_work_group(ob_error *text, const ob_fault *fault);

/* A copy that lasts as long as the session's result. NULL for an empty text. */
const char *notes_keep(ob_session *session, const char *text);

/* ---- backtrace.c ---- */

/* The functions and lines at a pc, innermost first; or just the innermost. */
size_t frames_at(ob_session *session, uint64_t pc, ob_frame frames[MAX_INLINED]);
ob_frame frame_at(ob_session *session, uint64_t pc);

void backtrace_take(struct scene *scene);
void backtrace_drop_callers(ob_fault *fault);

/* What sp was when the scene's function was called, or else what it is. */
uint64_t backtrace_frame_top(const struct scene *scene);

/* A bit for each open trap, unless the calls that led to `pc` show that its handler was left. */
unsigned backtrace_live_traps(ob_session *session, uint64_t pc);

/* False if there is no executable memory there. */
bool fetch_instruction(ob_session *session, uint64_t pc, uint32_t *bits);
struct insn instruction_at(ob_session *session, uint64_t pc);
bool follows_call(ob_session *session, uint64_t pc);

/* ---- outcome.c ---- */

/* Gives the fault of the scene's trap its cause and address, and says them and its place. */
void trap_summarise(struct scene *scene, const ob_stop *stop, ob_error *summary);

/* ---- traps.c: each gives the scene's fault its `trap`, if there is one to tell of ---- */

void traps_add_last(struct scene *scene, const ob_stop *stop);
void traps_add_unfinished(struct scene *scene, const ob_stop *stop);

/* ---- remains.c: for a target without registers ---- */

/* In place of explain_trap, when the cause is OB_UNKNOWN. */
void explain_lost_trap(struct scene *scene);

/* Adds "; its last trap was at ...", if the mirrored registers show one. */
void append_last_trap(ob_error *text, ob_session *session, const ob_stop *stop);

/* ---- findings.c ---- */

/* The one whose buffer or margins hold the address; or NULL. */
const struct fence *findings_fence_at(const ob_session *session, uint64_t address);

/* ---- misuse.c ---- */

/* Whether it is in the user's sources; and the innermost such frame, or NULL. */
bool frame_is_users(const ob_frame *frame);
const ob_frame *fault_users_frame(const ob_fault *fault);

/* Where the value came from, or the transfer was started. All zeros if neither applies. */
ob_frame finding_origin(ob_session *session, const ob_finding *finding);

/* Fills in the cause, the detail and the advice. `variable`, unless NULL, holds the value. */
void explain_finding(struct scene *scene, const ob_finding *finding, const ob_frame *origin,
                     const char *variable);

/* ---- explain.c ---- */

/* Fills in the detail and the advice for the scene's trap. */
void explain_trap(struct scene *scene);
void explain_overflow(struct scene *scene, uint64_t sp);
void explain_null_jump(struct scene *scene);

/* "table+8", "in the stack", "in DTCM" and so on. Empty if there is nothing at the address. */
struct listed address_meaning(const ob_session *session, uint64_t address);

#endif
