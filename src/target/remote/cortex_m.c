/* Cortex-M, by the Armv7-M Architecture Reference Manual (DDI 0403E.e), chapters B1.5 and B3.2. */
#include "target/remote/remote.h"

#include "base/error.h"
#include "machine/causes.h"

enum { R0, R12 = 12, SP, LR, PC, XPSR };

enum exception { NMI = 2, HARD_FAULT, MEM_MANAGE, BUS_FAULT, USAGE_FAULT, FIRST_IRQ = 16 };

#define SYST_CSR 0xe000e010U
#define NVIC_ISER 0xe000e100U
#define CFSR 0xe000ed28U
#define HFSR 0xe000ed2cU
#define MMFAR 0xe000ed34U
#define BFAR 0xe000ed38U

enum {
    XPSR_EXCEPTION = 0x1ff,
    XPSR_PADDED = 1 << 9, /* in a stacked one: a word was skipped to align the frame */
    XPSR_THUMB = 1 << 24,
    RETURN_TO_PSP = 1 << 2,
    RETURN_WITHOUT_FPU = 1 << 4,
    CFSR_MMARVALID = 1 << 7,
    CFSR_BFARVALID = 1 << 15,
    CFSR_STACKING = 1 << 4 | 1 << 12,
    HFSR_VECTTBL = 1 << 1,
    HFSR_FORCED = 1 << 30,
};

static const struct fault_bit {
    unsigned bit;
    const char *name, *fault;
    uint64_t cause;
    const char *meaning;
} fault_bits[] = {
    {0, "IACCVIOL", "instruction access fault", CAUSE_FETCH_FAULT, "code cannot run from there"},
    {1, "DACCVIOL", "data access fault", CAUSE_LOAD_FAULT, "the MPU forbids the access"},
    {8, "IBUSERR", "instruction access fault", CAUSE_FETCH_FAULT, "the bus refused the fetch"},
    {9, "PRECISERR", "data access fault", CAUSE_LOAD_FAULT, "the bus refused the access"},
    {10, "IMPRECISERR", "imprecise bus fault", OB_UNKNOWN,
     "the bus refused a store, some instructions before the pc"},
    {16, "UNDEFINSTR", "illegal instruction", CAUSE_ILLEGAL, "the instruction is undefined"},
    {17, "INVSTATE", "invalid state", OB_UNKNOWN,
     "a jump went to an even address, and a pointer to Thumb code is odd"},
    {18, "INVPC", "invalid exception return", OB_UNKNOWN, "a handler returned by a bad EXC_RETURN"},
    {19, "NOCP", "illegal instruction", CAUSE_ILLEGAL,
     "the FPU is missing, or CPACR has not turned it on"},
    {24, "UNALIGNED", "misaligned access", OB_UNKNOWN, "the instruction needs an aligned address"},
    {25, "DIVBYZERO", "division by zero", OB_UNKNOWN, "the divisor is 0"},
    {3, "MUNSTKERR", "stacking fault", OB_UNKNOWN, "the MPU forbids a handler's return its frame"},
    {4, "MSTKERR", "stacking fault", OB_UNKNOWN, "the MPU forbids the stack that sp points at"},
    {5, "MLSPERR", "stacking fault", OB_UNKNOWN, "the MPU forbids saving the FPU's registers"},
    {11, "UNSTKERR", "stacking fault", OB_UNKNOWN, "a handler returned to a frame outside memory"},
    {12, "STKERR", "stacking fault", OB_UNKNOWN, "sp is outside memory"},
    {13, "LSPERR", "stacking fault", OB_UNKNOWN, "the FPU's registers could not be saved"},
};

static unsigned exception_of(const struct remote *remote)
{
    return remote->registers.values[XPSR] & XPSR_EXCEPTION;
}

static bool is_fault(unsigned exception)
{
    return exception >= HARD_FAULT && exception <= USAGE_FAULT;
}

static uint32_t read_or(struct remote *remote, uint64_t address, size_t size, uint32_t fallback)
{
    uint64_t value;
    return remote_read_number(remote, &value, address, size, NULL) == OB_OK ? (uint32_t)value
                                                                            : fallback;
}

static bool is_code_pointer(const struct remote *remote, uint64_t pointer)
{
    const struct region *memory = machine_memory_at(remote->machine, pointer);
    return pointer & 1 && memory && memory->access & ACCESS_EXECUTE;
}

static void add_handler(struct remote *remote, uint64_t address)
{
    if (!is_among(remote->handlers, remote->handler_count, address))
        remote->handlers[remote->handler_count++] = address;
}

/*
 * A small program's table may end after the reset vector. A fault then goes wherever the next bytes
 * say, and has to be caught there before the core locks up.
 */
static ob_status start(struct remote *remote, uint64_t entry, ob_error *error)
{
    uint32_t vectors[USAGE_FAULT + 1];
    TRY(remote_read(remote, remote->program.vectors, vectors, sizeof vectors, error));
    bool has_table = is_code_pointer(remote, vectors[1]);
    if (has_table)
        registers_set(remote, SP, vectors[0] & ~3U);
    registers_set(remote, PC, (has_table ? vectors[1] : entry) & ~(uint64_t)1);
    registers_set(remote, LR, UINT32_MAX);
    registers_set(remote, XPSR, XPSR_THUMB);

    if (remote->program.unhandled != OB_UNKNOWN)
        add_handler(remote, remote->program.unhandled);
    for (unsigned i = HARD_FAULT; i <= USAGE_FAULT; i++)
        if (is_code_pointer(remote, vectors[i]) ||
            (i == HARD_FAULT && !machine_memory_at(remote->machine, vectors[i])) ||
            (i == HARD_FAULT && !vectors[i]))
            add_handler(remote, vectors[i] & ~1U);
    return OB_OK;
}

/* QEMU's server has only the stack pointer that is in use. */
static ob_status read_psp(struct remote *remote, uint64_t *psp)
{
    const uint32_t mrs_r0_psp = 0x8009f3ef;
    return description_register(&remote->description, "psp")
               ? registers_read_named(remote, psp, "psp", NULL)
               : registers_borrow(remote, psp, mrs_r0_psp, R0, NULL);
}

/* On its way to the handler the core has pushed r0 to r3, r12, lr, pc and xPSR. */
static bool unstack(struct remote *remote, ob_trap *trap, uint32_t cfsr)
{
    uint32_t frame[8];
    uint64_t how = trap->x[LR], sp = trap->x[SP];
    if (how & RETURN_TO_PSP && read_psp(remote, &sp) != OB_OK)
        return false;
    trap->x[SP] = sp;
    if (cfsr & CFSR_STACKING || remote_read(remote, sp, frame, sizeof frame, NULL) != OB_OK)
        return false;
    for (unsigned i = 0; i < 4; i++)
        trap->x[i] = frame[i];
    trap->x[R12] = frame[4];
    trap->x[LR] = frame[5];
    trap->x[PC] = trap->pc = frame[6];
    trap->x[SP] += (how & RETURN_WITHOUT_FPU ? 0x20 : 0x68) + (frame[7] & XPSR_PADDED ? 4 : 0);
    return true;
}

/* By the top bits of the loads' and stores' encodings, and the L bit that most of them have. */
static bool is_store(uint16_t half)
{
    if (thumb_is_wide(half))
        return !(half & 1 << 4);
    return half >> 12 == 5 ? bit_field(half, 11, 9) < 3 : !(half & 1 << 11);
}

static void decode_fault(struct remote *remote, ob_trap *trap, unsigned exception, uint32_t cfsr)
{
    static const char *const names[] = {"HardFault", "MemManage", "BusFault", "UsageFault"};
    ob_error *account = &remote->account;
    uint32_t hfsr = read_or(remote, HFSR, 4, 0);
    uint16_t half = (uint16_t)read_or(remote, trap->pc, 2, 0);
    bool has_address = cfsr & (CFSR_MMARVALID | CFSR_BFARVALID);
    const struct fault_bit *first = NULL;
    error_append(account, "%s, with CFSR 0x%08x and HFSR 0x%08x.", names[exception - HARD_FAULT],
                 cfsr, hfsr);
    for (const struct fault_bit *at = fault_bits; at < fault_bits + COUNT_OF(fault_bits); at++)
        if (cfsr >> at->bit & 1) {
            error_append(account, "\n%s: %s.", at->name, at->meaning);
            first = first ? first : at;
        }
    if (hfsr & HFSR_VECTTBL)
        error_append(account, "\nVECTTBL: the vector table could not be read.");
    if (hfsr & HFSR_FORCED && !cfsr)
        error_append(account,
                     "\nFORCED: an exception came that could not be taken at this priority.");

    bool is_breakpoint = !first && half >> 8 == 0xbe;
    trap->name = first           ? first->fault
                 : is_breakpoint ? "breakpoint"
                                 : names[exception - HARD_FAULT];
    trap->cause = first ? first->cause : is_breakpoint ? CAUSE_BREAKPOINT : OB_UNKNOWN;
    trap->value = trap->cause == CAUSE_ILLEGAL ? half : trap->pc;
    if (trap->cause == CAUSE_ILLEGAL && thumb_is_wide(half))
        trap->value = (uint32_t)half << 16 | read_or(remote, trap->pc + 2, 2, 0);
    if (trap->cause == CAUSE_LOAD_FAULT && !has_address)
        trap->cause = OB_UNKNOWN;
    if (trap->cause != CAUSE_LOAD_FAULT)
        return;
    trap->value = read_or(remote, cfsr & CFSR_MMARVALID ? MMFAR : BFAR, 4, 0);
    if (!(cfsr & CFSR_STACKING)) {
        trap->cause = is_store(half) ? CAUSE_STORE_FAULT : CAUSE_LOAD_FAULT;
        trap->name = is_store(half) ? "store access fault" : "load access fault";
    }
}

static void name_exception(struct remote *remote, ob_trap *trap, unsigned exception)
{
    static const char *const names[FIRST_IRQ] = {
        [NMI] = "NMI", [11] = "SVC", [12] = "DebugMon", [14] = "PendSV", [15] = "SysTick"};
    trap->name = "interrupt with no handler";
    if (exception < FIRST_IRQ && names[exception])
        error_append(&remote->account, "It is %s, which a program takes by defining %s_Handler.",
                     names[exception], names[exception]);
    else
        error_append(&remote->account, "It is exception %u, which is IRQ %d.", exception,
                     (int)exception - FIRST_IRQ);
}

static ob_status read_trap(struct remote *remote, ob_trap *trap, ob_error *error)
{
    uint64_t cfsr;
    unsigned exception = exception_of(remote);
    TRY(remote_read_number(remote, &cfsr, CFSR, 4, error));
    bool has_frame = exception && unstack(remote, trap, (uint32_t)cfsr);
    if (is_fault(exception))
        decode_fault(remote, trap, exception, (uint32_t)cfsr);
    else
        name_exception(remote, trap, exception);
    if (!has_frame)
        error_append(&remote->account,
                     "\nThe core could not save where it was, so the pc is the handler's.");
    trap->account = remote->account.message;
    return OB_OK;
}

static bool is_host_call(struct remote *remote, uint64_t pc)
{
    return read_or(remote, pc, 2, 0) == THUMB_HOST_CALL;
}

/* A jump back to a wfi just before it counts too. A core that sleeps there has its pc at the jump.
 */
static bool jumps_to_itself(struct remote *remote, uint64_t pc)
{
    enum { B_DOT = 0xe7fe, B_BACK = 0xe7fd, WFI = 0xbf30 };
    uint32_t half = read_or(remote, pc, 2, 0);
    return half == B_DOT || (half == WFI && read_or(remote, pc + 2, 2, 0) == B_BACK) ||
           (half == B_BACK && read_or(remote, pc - 2, 2, 0) == WFI);
}

static bool can_be_interrupted(struct remote *remote)
{
    enum { TICKING = 3, IRQ_WORDS = 8 };
    uint32_t enabled = (read_or(remote, SYST_CSR, 4, TICKING) & TICKING) == TICKING;
    for (unsigned i = 0; i < IRQ_WORDS && !enabled; i++)
        enabled = read_or(remote, NVIC_ISER + 4 * i, 4, 1);
    return enabled && !is_fault(exception_of(remote));
}

static bool has_left_handler(struct remote *remote)
{
    return !is_fault(exception_of(remote));
}

const struct core cortex_m_core = {
    .architecture = "arm",
    .pc = PC,
    .count = XPSR + 1,
    .instruction_size = 2,
    .start = start,
    .read_trap = read_trap,
    .is_host_call = is_host_call,
    .jumps_to_itself = jumps_to_itself,
    .can_be_interrupted = can_be_interrupted,
    .has_left_handler = has_left_handler,
};
