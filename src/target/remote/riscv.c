/* RISC-V, whose servers give the CSRs by name. */
#include "target/remote/remote.h"

#include "base/error.h"
#include "machine/causes.h"

enum { PC = 32 };

/* Only a program with no handler is watched, since each interrupt would stop it in one. */
static ob_status start(struct remote *remote, uint64_t entry, ob_error *error)
{
    uint64_t vector = 0;
    registers_set(remote, PC, entry);
    if (remote->program.unhandled != OB_UNKNOWN)
        remote->handlers[remote->handler_count++] = remote->program.unhandled;
    ob_status status = registers_read_named(remote, &vector, "mtvec", error);
    if (status == OB_OK && !machine_memory_at(remote->machine, vector & ~(uint64_t)3))
        remote->handlers[remote->handler_count++] = vector & ~(uint64_t)3;
    return status == OB_ERROR_UNSUPPORTED ? OB_OK : status;
}

static ob_status read_trap(struct remote *remote, ob_trap *trap, ob_error *error)
{
    TRY(registers_read_named(remote, &trap->cause, "mcause", error));
    TRY(registers_read_named(remote, &trap->pc, "mepc", error));
    registers_read_named(remote, &trap->value, "mtval", NULL);
    registers_read_named(remote, &trap->mstatus, "mstatus", NULL);
    registers_read_named(remote, &trap->vtype, "vtype", NULL);
    return OB_OK;
}

static bool is_host_call(struct remote *remote, uint64_t pc)
{
    uint32_t around[COUNT_OF(riscv_host_call)];
    return remote_read(remote, pc - 4, around, sizeof around, NULL) == OB_OK &&
           memcmp(around, riscv_host_call, sizeof around) == 0;
}

static bool jumps_to_itself(struct remote *remote, uint64_t pc)
{
    enum { J_DOT = 0x6f, C_J_DOT = 0xa001 };
    uint32_t bits;
    return remote_read(remote, pc, &bits, sizeof bits, NULL) == OB_OK &&
           (bits == J_DOT || (uint16_t)bits == C_J_DOT);
}

static bool can_be_interrupted(struct remote *remote)
{
    enum { MSTATUS_MIE = 1 << 3 };
    uint64_t status;
    return registers_read_named(remote, &status, "mstatus", NULL) != OB_OK || status & MSTATUS_MIE;
}

/* The handlers that are watched never return. */
static bool has_left_handler(struct remote *remote)
{
    (void)remote;
    return false;
}

const struct core riscv_core = {
    .architecture = "riscv",
    .pc = PC,
    .count = PC + 1,
    .instruction_size = 4,
    .start = start,
    .read_trap = read_trap,
    .is_host_call = is_host_call,
    .jumps_to_itself = jumps_to_itself,
    .can_be_interrupted = can_be_interrupted,
    .has_left_handler = has_left_handler,
};
