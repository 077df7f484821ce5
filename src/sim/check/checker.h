/* --check: follows undefined bits through the program, and watches its constants. */
#ifndef SIM_CHECK_CHECKER_H
#define SIM_CHECK_CHECKER_H

#include "sim/code.h"
#include "sim/devices/dma.h"

struct checker;

/* All memory starts out never written. NULL if the host's runs out. */
struct checker *checker_open(struct sim *sim);
void checker_close(struct checker *checker);

/* It keeps a copy of what is for the checks. False if memory runs out. */
bool checker_instrument(struct checker *checker, const ob_instruments *instruments);

/* After a reset, a change of windows, and at the start of a command buffer. */
void checker_reset(struct checker *checker);
void checker_remap(struct checker *checker);
void checker_forget_reports(struct checker *checker);

/* When the host has set a register, or written or forgotten memory as the selected hart sees it. */
void checker_define_register(const struct hart *hart, unsigned number);
void checker_set_memory(struct checker *checker, ob_range range, bool written);

/* For DMA. The addresses are physical, and each range is within one memory. */
void checker_copy_memory(struct checker *checker, uint64_t to, uint64_t from, uint64_t size);

/* A part of a transfer has started; the hart has learnt that all up to `last` are done. */
void checker_launch_transfer(struct hart *hart, unsigned channel, uint32_t number,
                             const struct dma_copy *copy);
void checker_land_transfers(struct hart *hart, unsigned channel, uint32_t last);

/* The hart's program has ended. `listener`, unless NULL, is told of any that are in flight. */
void checker_end_transfers(struct hart *hart, const ob_wait *listener);

/* For bytes that the ecall which the hart has just made is giving to the host. */
void checker_check_output(struct hart *hart, ob_range range);

bool checker_find_undefined(struct checker *checker, ob_range range, ob_finding *finding);

#endif
