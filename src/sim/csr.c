/* RISC-V Privileged ISA 20240411, machine mode only; and Coral's own set, behind its quirk. */
#include "sim/csr.h"

#include "sim/board.h"
#include "sim/timing/timing.h"
#include "sim/traps.h"

enum {
    STATUS_INITIAL = 1 << 9 | 1 << 13, /* the low bits of VS and FS */

    INHIBIT_CYCLES = 1,
    INHIBIT_INSTRET = 4,
    COUNTER_HIGH_HALF = 0x80,
    /* Entries cannot be locked, so they never constrain machine mode. */
    PMPCFG_WRITABLE = 0x1f,
    CORAL_VENDOR = 0x426,
};

static bool is_coral(const struct hart *hart)
{
    return hart_has_quirk(hart, QUIRK_CORAL_CSRS);
}

static bool within(unsigned number, unsigned first, unsigned count)
{
    return number - first < count;
}

static uint64_t sign_bit(const struct hart *hart)
{
    return (uint64_t)1 << (hart->isa.xlen - 1);
}

/* Dirtiness is not tracked: as the specification allows, a unit is either off or dirty. */
static uint64_t read_mstatus(const struct hart *hart)
{
    const struct csrs *csrs = &hart->csrs;
    uint64_t units = (csrs->float_on ? MSTATUS_FS : 0) | (csrs->vector_on ? MSTATUS_VS : 0);
    return (csrs->mie ? MSTATUS_MIE : 0) | (csrs->mpie ? MSTATUS_MPIE : 0) | MSTATUS_MPP |
           (is_coral(hart) ? units & STATUS_INITIAL : units | (units ? sign_bit(hart) : 0));
}

static void write_mstatus(struct hart *hart, uint64_t value)
{
    hart->csrs.mie = value & MSTATUS_MIE;
    hart->csrs.mpie = value & MSTATUS_MPIE;
    if (!is_coral(hart)) {
        hart->csrs.float_on = value & MSTATUS_FS && isa_has(&hart->isa, EXT_F);
        hart->csrs.vector_on = value & MSTATUS_VS && hart->isa.vlen;
    }
}

static uint64_t read_misa(const struct hart *hart)
{
    static const char letters[] = "IMAFDCV"; /* ORDER: as in enum extension */
    uint64_t value = (uint64_t)(hart->isa.xlen / 32) << (hart->isa.xlen - 2);
    for (unsigned i = 0; letters[i]; i++)
        value |= (uint64_t)(hart->isa.extensions >> i & 1) << (letters[i] - 'A');
    /* Coral claims V for its embedded subset. */
    return value | (uint64_t)(is_coral(hart) && hart->isa.vlen) << ('V' - 'A');
}

/* ---- Counters ---- */

static uint64_t counter_value(const struct counter *counter, uint64_t count)
{
    return counter->offset + (counter->inhibited ? 0 : count);
}

static void counter_set(struct counter *counter, uint64_t count, uint64_t value, bool inhibited)
{
    *counter = (struct counter){value - (inhibited ? 0 : count), inhibited};
}

/*
 * What a counter will stand at when the instruction in progress is done, which is when a write
 * takes effect. The timing model charges for a CSR instruction before it runs.
 */
static uint64_t count_after(const struct hart *hart, const struct counter *counter)
{
    if (counter == &hart->csrs.minstret)
        return hart->retired + hart->on_the_clock;
    return hart->cycles + (hart->on_the_clock && !hart->timed);
}

/* Only RefSi defines any events, and they are only counted along with a tally. */
static uint64_t *event_counter(struct hart *hart, unsigned index)
{
    if (!hart->sim->processor)
        return NULL;
    timing_harvest(hart);
    return &hart->events[index];
}

uint64_t hart_counter(struct hart *hart, unsigned index)
{
    if (index == 0 || index == 2)
        return index ? counter_value(&hart->csrs.minstret, hart->retired)
                     : counter_value(&hart->csrs.mcycle, hart->cycles);
    const uint64_t *events = event_counter(hart, index);
    return events ? *events : 0;
}

void hart_set_counter(struct hart *hart, unsigned index, uint64_t value)
{
    struct counter *counter = index == 0   ? &hart->csrs.mcycle
                              : index == 2 ? &hart->csrs.minstret
                                           : NULL;
    uint64_t *events = counter ? NULL : event_counter(hart, index);
    if (counter)
        counter_set(counter, count_after(hart, counter), value, counter->inhibited);
    else if (events)
        *events = value;
}

static bool read_counter(struct hart *hart, unsigned number, uint64_t *value)
{
    bool high = number & COUNTER_HIGH_HALF;
    unsigned index = number & 31;
    if (index == 1 && (number < CSR_CYCLE || !hart->sim->clint))
        return false;
    uint64_t whole = index == 1 ? clint_time(hart->sim->clint) : hart_counter(hart, index);
    *value = high ? whole >> 32 : hart_wrap(hart, whole);
    return !high || hart->isa.xlen == 32;
}

static void write_counter(struct hart *hart, unsigned number, uint64_t value)
{
    uint64_t old = hart_counter(hart, number & 31);
    if (hart->isa.xlen == 32)
        value = number & COUNTER_HIGH_HALF ? value << 32 | (uint32_t)old : old >> 32 << 32 | value;
    hart_set_counter(hart, number & 31, value);
}

static void inhibit(const struct hart *hart, struct counter *counter, bool inhibited)
{
    uint64_t count = count_after(hart, counter);
    counter_set(counter, count, counter_value(counter, count), inhibited);
}

/* ---- What only some cores have ---- */

/* Coral's registers that hold a value and mean nothing to the core. */
static uint32_t *coral_storage(struct hart *hart, unsigned number)
{
    uint32_t *storage = hart->csrs.coral_storage;
    return within(number, CSR_CORAL_MCONTEXT0, 8) ? &storage[number - CSR_CORAL_MCONTEXT0]
           : within(number, CSR_CORAL_MPC, 2)     ? &storage[8 + number - CSR_CORAL_MPC]
           : within(number, CSR_DCSR, 4)          ? &storage[10 + number - CSR_DCSR]
                                                  : NULL;
}

static bool read_coral(struct hart *hart, unsigned number, uint64_t *value)
{
    const uint32_t *storage = coral_storage(hart, number);
    *value = storage ? *storage : 0;
    return storage || within(number, CSR_TSELECT, 3) || number == CSR_TINFO ||
           (within(number, CSR_CORAL_KISA, 0x18) && number % 4 == 0);
}

static bool read_standard(struct hart *hart, unsigned number, uint64_t *value)
{
    const struct csrs *csrs = &hart->csrs;
    unsigned family = number & ~(unsigned)COUNTER_HIGH_HALF;
    if (within(family, CSR_MCYCLE, 32) || within(family, CSR_CYCLE, 32))
        return read_counter(hart, number, value);
    if (within(number, CSR_PMPCFG0, 4) && (hart->isa.xlen == 32 || number % 2 == 0)) {
        *value = load_le(&csrs->pmpcfg[(size_t)4 * (number - CSR_PMPCFG0)], hart->isa.xlen / 8);
        return true;
    }
    *value = 0;
    if (within(number, CSR_PMPADDR0, 16))
        *value = csrs->pmpaddr[number - CSR_PMPADDR0];
    else if (number == CSR_MCOUNTINHIBIT)
        *value =
            csrs->mcycle.inhibited * INHIBIT_CYCLES | csrs->minstret.inhibited * INHIBIT_INSTRET;
    else if (number == CSR_VCSR && csrs->vector_on)
        *value = hart->vxrm << 1 | hart->vxsat;
    else /* these read as zero, which for the trigger registers says that there are no triggers */
        return within(number, CSR_MHPMEVENT3, 29) || within(number, CSR_TSELECT, 4) ||
               number == CSR_MCONFIGPTR || (number == CSR_MSTATUSH && hart->isa.xlen == 32);
    return true;
}

static void write_optional(struct hart *hart, unsigned number, uint64_t value)
{
    uint32_t *storage = coral_storage(hart, number);
    if (storage)
        *storage = (uint32_t)value;
    else if (within(number & ~(unsigned)COUNTER_HIGH_HALF, CSR_MCYCLE, 32))
        write_counter(hart, number, value);
    else if (within(number, CSR_PMPADDR0, 16))
        hart->csrs.pmpaddr[number - CSR_PMPADDR0] = value & low_mask(54);
    else if (within(number, CSR_PMPCFG0, 4))
        store_le(&hart->csrs.pmpcfg[(size_t)4 * (number - CSR_PMPCFG0)], hart->isa.xlen / 8,
                 value & PMPCFG_WRITABLE * 0x0101010101010101U);
}

/* ---- The whole set ---- */

bool csr_read(struct hart *hart, unsigned number, uint64_t *value)
{
    const struct csrs *csrs = &hart->csrs;
    switch (number) {
    case CSR_FFLAGS: *value = hart->fflags; return csrs->float_on;
    case CSR_FRM: *value = hart->frm; return csrs->float_on;
    case CSR_FCSR: *value = hart->frm << 5 | hart->fflags; return csrs->float_on;
    case CSR_VSTART: *value = hart->vstart; return csrs->vector_on;
    case CSR_VXSAT: *value = hart->vxsat; return csrs->vector_on;
    case CSR_VXRM: *value = hart->vxrm; return csrs->vector_on;
    case CSR_VL: *value = hart->vl; return csrs->vector_on;
    case CSR_VLENB: *value = hart->isa.vlen / 8; return csrs->vector_on;
    case CSR_VTYPE:
        *value = (hart->vtype & 0xff) | (hart->vtype & VTYPE_ILLEGAL ? sign_bit(hart) : 0);
        return csrs->vector_on;
    case CSR_MSTATUS: *value = read_mstatus(hart); return true;
    case CSR_MISA: *value = read_misa(hart); return true;
    case CSR_MIE: *value = csrs->enabled; return true;
    case CSR_MIP: *value = hart_pending_interrupts(hart); return true;
    case CSR_MTVEC: *value = csrs->mtvec; return true;
    case CSR_MSCRATCH: *value = csrs->mscratch; return true;
    case CSR_MEPC: *value = csrs->mepc; return true;
    case CSR_MCAUSE: *value = csrs->mcause; return true;
    case CSR_MTVAL: *value = csrs->mtval; return true;
    case CSR_MVENDORID: *value = is_coral(hart) ? CORAL_VENDOR : 0; return true;
    case CSR_MARCHID:
    case CSR_MIMPID: *value = 0; return true;
    case CSR_MHARTID: *value = hart->id; return true;
    case CSR_MCYCLE:
    case CSR_MINSTRET:
    case CSR_MCYCLEH:
    case CSR_MINSTRETH: return read_counter(hart, number, value);
    default:
        return is_coral(hart) ? read_coral(hart, number, value)
                              : read_standard(hart, number, value);
    }
}

bool csr_write(struct hart *hart, unsigned number, uint64_t value)
{
    struct csrs *csrs = &hart->csrs;
    if (number >= CSR_CYCLE)
        return is_coral(hart); /* which ignores the write */
    switch (number) {
    case CSR_FCSR:
        hart->frm = value >> 5 & 7;
        hart->fflags = value & 31;
        break;
    case CSR_FFLAGS: hart->fflags = value & 31; break;
    case CSR_FRM: hart->frm = value & 7; break;
    case CSR_VSTART: hart->vstart = value & (hart->isa.vlen - 1); break;
    case CSR_VCSR:
        hart->vxrm = value >> 1 & 3;
        hart->vxsat = value & 1;
        break;
    case CSR_VXSAT: hart->vxsat = value & 1; break;
    case CSR_VXRM: hart->vxrm = value & 3; break;
    case CSR_MSTATUS:
        write_mstatus(hart, value);
        hart_demand_attention(hart);
        break;
    case CSR_MIE:
        csrs->enabled =
            value & (1 << INTERRUPT_SOFTWARE | 1 << INTERRUPT_TIMER | 1 << INTERRUPT_EXTERNAL);
        hart_demand_attention(hart);
        break;
    case CSR_MTVEC:
        csrs->mtvec = value & ~(uint64_t)(is_coral(hart) ? 3 : 2);
        csrs->mtvec_written = true;
        traps_change_handler(hart);
        break;
    case CSR_MSCRATCH: csrs->mscratch = value; break;
    case CSR_MEPC: csrs->mepc = value & ~(uint64_t)(isa_has(&hart->isa, EXT_C) ? 1 : 3); break;
    case CSR_MCAUSE: csrs->mcause = value; break;
    case CSR_MTVAL: csrs->mtval = value; break;
    case CSR_MCYCLE:
    case CSR_MINSTRET:
    case CSR_MCYCLEH:
    case CSR_MINSTRETH: write_counter(hart, number, value); break;
    case CSR_MCOUNTINHIBIT:
        inhibit(hart, &csrs->mcycle, value & INHIBIT_CYCLES);
        inhibit(hart, &csrs->minstret, value & INHIBIT_INSTRET);
        break;
    default: write_optional(hart, number, value); break;
    }
    return true;
}
