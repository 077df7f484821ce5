/* MIPS32, by its Privileged Resource Architecture (MD00090) and EJTAG (MD00047). */
#include "target/remote/remote.h"

#include "base/error.h"
#include "machine/causes.h"

enum { K0 = 26, STATUS = 32, LO, HI, BAD_ADDRESS, CAUSE, PC };

enum { STATUS_IE = 1, STATUS_EXL = 2, STATUS_ERL = 4, STATUS_MASKS = 0xff00, STATUS_BEV = 1 << 22 };

/* Where exceptions go until a program has vectors of its own. */
#define BOOT_REFILL_VECTOR 0xbfc00200U
#define BOOT_GENERAL_VECTOR 0xbfc00380U

/* By Cause.ExcCode. */
static const struct exception {
    const char *mnemonic, *name;
    uint64_t cause;
    const char *meaning;
} exceptions[] = {
    [0] = {"Int", "interrupt with no handler", OB_UNKNOWN,
           "a program takes interrupts by defining ob_interrupt"},
    [1] = {"Mod", "store access fault", CAUSE_STORE_FAULT, "the page is read-only"},
    [2] = {"TLBL", "load access fault", CAUSE_LOAD_FAULT, "the TLB does not map the address"},
    [3] = {"TLBS", "store access fault", CAUSE_STORE_FAULT, "the TLB does not map the address"},
    [4] = {"AdEL", "load address misaligned", CAUSE_MISALIGNED_LOAD,
           "the address has to be a multiple of the size"},
    [5] = {"AdES", "store address misaligned", CAUSE_MISALIGNED_STORE,
           "the address has to be a multiple of the size"},
    [6] = {"IBE", "instruction access fault", CAUSE_FETCH_FAULT, "the bus refused the fetch"},
    [7] = {"DBE", "bus error", OB_UNKNOWN, "the bus refused a load or a store"},
    [8] = {"Sys", "system call", OB_UNKNOWN, "there is no operating system to take it"},
    [9] = {"Bp", "breakpoint", CAUSE_BREAKPOINT, "compilers emit `break` for __builtin_trap"},
    [10] = {"RI", "illegal instruction", CAUSE_ILLEGAL, "the instruction is reserved"},
    [11] = {"CpU", "illegal instruction", CAUSE_ILLEGAL,
            "Status has not turned its coprocessor on"},
    [12] = {"Ov", "arithmetic overflow", OB_UNKNOWN, "a signed add or sub has overflowed"},
    [13] = {"Tr", "trap instruction", OB_UNKNOWN, "compilers emit one for a division by zero"},
    [15] = {"FPE", "floating-point exception", OB_UNKNOWN, "FCSR has it enabled"},
};

static uint32_t instruction_at(struct remote *remote, uint64_t pc)
{
    uint64_t bits = 0;
    remote_read_number(remote, &bits, pc, 4, NULL);
    return (uint32_t)bits;
}

ob_status mips_boot(struct remote *remote, ob_error *error)
{
    enum { DERET = 0x4200001f };
    uint8_t bytes[4];
    store_ordered(bytes, sizeof bytes, DERET, remote->program.big_endian);
    TRY(client_write(&remote->client, MIPS_DEBUG_VECTOR, bytes, sizeof bytes, error));
    return remote_run_to(remote, QEMU_KERNEL_ENTRY, error);
}

/* The program's own vectors are not watched, since each interrupt would stop it there. */
static ob_status start(struct remote *remote, uint64_t entry, ob_error *error)
{
    (void)error;
    registers_set(remote, PC, entry);
    registers_set(remote, STATUS, STATUS_BEV);
    if (remote->program.unhandled != OB_UNKNOWN)
        remote->handlers[remote->handler_count++] = remote->program.unhandled;
    else if (!machine_memory_at(remote->machine, BOOT_GENERAL_VECTOR)) {
        remote->handlers[remote->handler_count++] = BOOT_GENERAL_VECTOR;
        remote->handlers[remote->handler_count++] = BOOT_REFILL_VECTOR;
    }
    return OB_OK;
}

/* No server has EPC among its registers. */
static ob_status read_trap(struct remote *remote, ob_trap *trap, ob_error *error)
{
    enum { MFC0_K0_EPC = 0x401a7000 };
    static const struct exception other = {"?", "exception", OB_UNKNOWN, "see the core's manual"};
    uint64_t cause = remote->registers.values[CAUSE], code = bit_field(cause, 6, 2), epc;
    const struct exception *row =
        code < COUNT_OF(exceptions) && exceptions[code].name ? &exceptions[code] : &other;
    bool in_slot = cause >> 31;
    trap->value = remote->registers.values[BAD_ADDRESS];
    trap->name = row->name;
    trap->cause = row->cause;
    error_append(&remote->account, "Cause is 0x%08x. %s: %s.", (unsigned)cause, row->mnemonic,
                 row->meaning);
    trap->account = remote->account.message;

    ob_status status = registers_borrow(remote, &epc, MFC0_K0_EPC, K0, error);
    if (status == OB_ERROR_SYSTEM)
        return status;
    if (status != OB_OK) {
        error_append(&remote->account, "\nEPC cannot be read here, so the pc is the handler's.");
        return OB_OK;
    }
    trap->pc = epc + (in_slot ? 4 : 0);
    if (in_slot)
        error_append(&remote->account, "\nThe instruction is in the delay slot of a branch.");
    if (trap->cause == CAUSE_FETCH_FAULT ||
        (trap->value == epc && (code == 2 || code == 4))) { /* a fetch counts as a load */
        trap->name = code == 4 ? "instruction address misaligned" : "instruction access fault";
        trap->cause = code == 4 ? CAUSE_MISALIGNED_FETCH : CAUSE_FETCH_FAULT;
        trap->value = epc;
    } else if (trap->cause == CAUSE_ILLEGAL) {
        trap->value = instruction_at(remote, trap->pc);
    }
    return OB_OK;
}

static bool is_host_call(struct remote *remote, uint64_t pc)
{
    return instruction_at(remote, pc) == MIPS_HOST_CALL;
}

/* The jump may be a b or a j, with nothing in the delay slot. */
static bool jumps_to_itself(struct remote *remote, uint64_t pc)
{
    enum { B_DOT = 0x1000ffff, J = 0x08000000 };
    uint32_t bits = instruction_at(remote, pc);
    return (bits == B_DOT || bits == (J | bit_field(pc, 27, 2))) && !instruction_at(remote, pc + 4);
}

static bool has_left_handler(struct remote *remote)
{
    return !(remote->registers.values[STATUS] & (STATUS_EXL | STATUS_ERL));
}

static bool can_be_interrupted(struct remote *remote)
{
    uint64_t status = remote->registers.values[STATUS];
    return status & STATUS_IE && status & STATUS_MASKS && has_left_handler(remote);
}

const struct core mips_core = {
    .architecture = "mips",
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
