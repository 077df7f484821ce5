/* The control and status registers. */
#ifndef SIM_CSR_H
#define SIM_CSR_H

#include "sim/hart.h"

enum csr {
    CSR_FFLAGS = 0x001,
    CSR_FRM = 0x002,
    CSR_FCSR = 0x003,
    CSR_VSTART = 0x008,
    CSR_VXSAT = 0x009,
    CSR_VXRM = 0x00a,
    CSR_VCSR = 0x00f,
    CSR_MSTATUS = 0x300,
    CSR_MISA = 0x301,
    CSR_MIE = 0x304,
    CSR_MTVEC = 0x305,
    CSR_MSTATUSH = 0x310,
    CSR_MCOUNTINHIBIT = 0x320,
    CSR_MHPMEVENT3 = 0x323,
    CSR_MSCRATCH = 0x340,
    CSR_MEPC = 0x341,
    CSR_MCAUSE = 0x342,
    CSR_MTVAL = 0x343,
    CSR_MIP = 0x344,
    CSR_PMPCFG0 = 0x3a0,
    CSR_PMPADDR0 = 0x3b0,
    CSR_TSELECT = 0x7a0,
    CSR_TINFO = 0x7a4,
    CSR_DCSR = 0x7b0,
    CSR_CORAL_MCONTEXT0 = 0x7c0,
    CSR_CORAL_MPC = 0x7e0,
    CSR_MCYCLE = 0xb00,
    CSR_MINSTRET = 0xb02,
    CSR_MCYCLEH = 0xb80,
    CSR_MINSTRETH = 0xb82,
    CSR_CYCLE = 0xc00,
    CSR_TIME = 0xc01,
    CSR_VL = 0xc20,
    CSR_VTYPE = 0xc21,
    CSR_VLENB = 0xc22,
    CSR_MVENDORID = 0xf11,
    CSR_MARCHID = 0xf12,
    CSR_MIMPID = 0xf13,
    CSR_MHARTID = 0xf14,
    CSR_MCONFIGPTR = 0xf15,
    CSR_CORAL_KISA = 0xfc0,
};

enum mstatus_field {
    MSTATUS_MIE = 1 << 3,
    MSTATUS_MPIE = 1 << 7,
    MSTATUS_VS = 3 << 9,
    MSTATUS_MPP = 3 << 11,
    MSTATUS_FS = 3 << 13,
};

/* Returns false if the hart has no such register, or has switched its unit off. */
bool csr_read(struct hart *hart, unsigned number, uint64_t *value);

/* The register must be readable. Returns false if it is read-only. */
bool csr_write(struct hart *hart, unsigned number, uint64_t value);

/* Counter 0 is mcycle and 2 is minstret. From 3 on, the index is an enum counted_event. */
uint64_t hart_counter(struct hart *hart, unsigned index);
void hart_set_counter(struct hart *hart, unsigned index, uint64_t value);

/* Whether the instruction writes its register, as opposed to only reading it. */
static inline bool insn_writes_csr(const struct insn *insn)
{
    return insn->function == FN_CSRW || insn->rs1 != 0;
}

#endif
