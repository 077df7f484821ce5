/* --check: follows undefined bits through the program, and watches its constants. */
#ifndef SIM_CHECK_CHECKER_H
#define SIM_CHECK_CHECKER_H

#include "sim/code.h"
#include "sim/hart.h"

struct checker;

/* All memory starts out never written. NULL if the host's runs out. */
struct checker *checker_open(struct sim *sim);
void checker_close(struct checker *checker);

/* It keeps a copy. False if memory runs out. */
bool checker_protect(struct checker *checker, const ob_range *constants, size_t count);

/* After a reset, or when the host has set a register or written or forgotten memory. */
void checker_reset(struct checker *checker);
void checker_define_register(struct checker *checker, const struct hart *hart, unsigned number);
void checker_set_memory(struct checker *checker, ob_range range, bool written);

void checker_copy_memory(struct checker *checker, uint64_t to, uint64_t from, uint64_t size);

bool checker_find_undefined(struct checker *checker, ob_range range, ob_finding *finding);

#endif
