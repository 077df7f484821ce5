/* The registers through which a host controls a Coral NPU core: a `coral-control` region. */
#ifndef MACHINE_CORAL_H
#define MACHINE_CORAL_H

enum coral_register {
    CORAL_RESET_CONTROL = 0x0,
    CORAL_PC_START = 0x4,
    CORAL_STATUS = 0x8,
    CORAL_MIRRORS = 0x100, /* read-only copies of some CSRs */
};

enum { CORAL_HOLD_RESET = 1, CORAL_GATE_CLOCK = 2 }; /* RESET_CONTROL */
enum { CORAL_HALTED = 1, CORAL_FAULT = 2 };          /* STATUS */

#endif
