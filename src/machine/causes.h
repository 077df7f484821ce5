/* Why a core traps, by RISC-V's mcause. The other families' faults are told in the same terms. */
#ifndef MACHINE_CAUSES_H
#define MACHINE_CAUSES_H

enum cause {
    CAUSE_MISALIGNED_FETCH = 0,
    CAUSE_FETCH_FAULT = 1,
    CAUSE_ILLEGAL = 2,
    CAUSE_BREAKPOINT = 3,
    CAUSE_MISALIGNED_LOAD = 4,
    CAUSE_LOAD_FAULT = 5,
    CAUSE_MISALIGNED_STORE = 6,
    CAUSE_STORE_FAULT = 7,
    CAUSE_ECALL = 11,
    CAUSE_CORAL_USAGE = 25,
};

#endif
