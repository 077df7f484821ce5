/*
 * Runs the instances of a kernel. Instance i belongs to hart i mod N, and to round i / N.
 *
 * Each engine takes its own harts through the rounds, in turns that are measured in cycles, without
 * regard to the other engines. They all meet only when none can go on: at a barrier, at the end, or
 * when a hart has stopped. A hart's clock counts nothing but its own work and its waits at
 * barriers, so it does not depend on how the harts are shared out.
 */
#ifndef SIM_ACCELERATOR_KERNEL_H
#define SIM_ACCELERATOR_KERNEL_H

#include "sim/hart.h"

enum { MAX_KERNEL_ARGUMENTS = 7 };

/* What an instance starts with, besides its number in a0. */
struct kernel_start {
    uint64_t instances;
    unsigned harts;
    uint64_t entry, return_pc;
    uint64_t sp, sp_step; /* the step is from one hart to the next */
    uint64_t arguments[MAX_KERNEL_ARGUMENTS], last_argument_step;
    unsigned argument_count;
};

struct kernel {
    struct sim *sim;
    struct crew *crew;
    struct kernel_start start;
    struct shift {
        _Alignas(64) uint64_t first_instance; /* of the round that the engine is in */
        unsigned turn;                        /* the hart that is next */
    } shifts[MAX_HARTS];
    struct hart *awaited; /* it is to stop as soon as it can move; or NULL */
    ob_error cause;
};

bool kernel_open(struct kernel *kernel, struct sim *sim);
void kernel_close(struct kernel *kernel);

void kernel_begin(struct kernel *kernel, const struct kernel_start *start);

/* Returns true once every instance has ended well. Otherwise it says why it has stopped. */
bool kernel_run(struct kernel *kernel, ob_stop *stop);

/* At an atomic instruction. */
void kernel_shorten_turn(struct hart *hart);

/* An ecall, with the hart's pc already past it. Returns false if it has raised something. */
bool kernel_call(struct hart *hart);

#endif
