/* A machine file, checked. Everything here can be trusted by whoever reads it. */
#ifndef MACHINE_MACHINE_H
#define MACHINE_MACHINE_H

#include "base/text.h"
#include "machine/family.h"
#include "machine/isa.h"
#include "machine/timing.h"
#include <outboard/machine.h>

enum { MACHINE_FORMAT = 1, MAX_REGIONS = 32, MAX_HARTS = 64, MAX_NAME = 32, MAX_VALUE = 200 };

/* ORDER: region_type_names. */
enum region_type {
    REGION_MEMORY,
    REGION_UART16550,
    REGION_OPENTITAN_UART,
    REGION_FINISHER,
    REGION_CLINT, /* A machine has at most one of each from here on. */
    REGION_PLIC,
    REGION_CORAL_CONTROL,
    REGION_CORAL_DMA,
    REGION_REFSI_DMA,
    REGION_REFSI_COUNTERS,
};

extern const char *const region_type_names[];

enum access { ACCESS_READ = 1, ACCESS_WRITE = 2, ACCESS_EXECUTE = 4 };

enum { MAX_DMA_CHANNELS = 16, REFSI_DMA_CHANNEL_SIZE = 0x100 };

struct dma_parameters {
    uint64_t channels;
    uint64_t bandwidth; /* bytes a cycle, for all of them together */
    uint64_t transfer_cycles, row_cycles;
};

/* For how long a transfer keeps the engine busy. */
static inline uint64_t dma_cycles(const struct dma_parameters *dma, uint64_t rows, uint64_t bytes)
{
    return dma->transfer_cycles + rows * dma->row_cycles +
           (bytes + dma->bandwidth - 1) / dma->bandwidth;
}

struct region {
    char name[MAX_NAME];
    unsigned type; /* enum region_type */
    uint64_t base, size;
    unsigned access;           /* what the core may do; the host may read and write any memory */
    uint64_t latency;          /* cycles added to an access, on a timed machine */
    uint64_t divider;          /* a CLINT's cycles per tick of mtime */
    struct dma_parameters dma; /* with no channels unless it is a DMA engine */
    char sections[MAX_VALUE];  /* more input sections that the linker places in this memory */
};

/* ORDER: libc_names, runtime_names. */
enum libc { LIBC_FULL, LIBC_SMALL };
enum runtime { RUNTIME_SEMIHOSTING, RUNTIME_HTIF, RUNTIME_CORAL };

struct toolchain {
    const struct region *code, *data; /* NULL if the machine has no such memory */
    const struct region *data_from;   /* where start-up code copies the data from; or NULL */
    uint64_t stack;                   /* the most that the stack gets by default */
    const struct region *scratch;     /* where tiles go; it may be `data` */
    uint64_t scratch_size;            /* the most of that they get */
    unsigned libc;                    /* enum libc */
    unsigned runtime;                 /* enum runtime */
    uint64_t tim5;                    /* on an STM32F4: the hertz of that spare timer; else 0 */
    bool soft_float;                  /* on Arm: no code uses the FPU */
};

struct qemu_board {
    char board[MAX_VALUE]; /* empty if the machine is none of QEMU's */
    uint64_t memory;       /* 0 for the board's own */
    uint64_t shift;        /* an instruction takes 2 to this power of nanoseconds */
};

struct ob_machine {
    char name[MAX_VALUE], description[MAX_VALUE];
    const struct family *family;
    const struct variant *variant; /* NULL for RISC-V */
    bool big_endian;
    struct isa isa; /* on Arm and MIPS, only xlen is set */
    struct isa_text isa_text;
    uint64_t harts;
    /* With a command processor, the memory whose upper half it shares out among them; else NULL. */
    const struct region *hart_memory;
    uint64_t frequency; /* in hertz; it only turns cycles into time for the program */
    struct region regions[MAX_REGIONS];
    size_t region_count;
    struct timing_parameters timing;
    struct toolchain toolchain;
    struct qemu_board qemu;
    char *text;
    struct strings files; /* the user's own, that it was read from */
};

/* Opens the machine that a program has recorded in `text`. Messages call it `origin`. */
ob_status machine_parse(ob_machine **machine, const char *text, const char *origin,
                        const char *const *settings, ob_error *error);

/* Each returns NULL if there is none. */
const struct region *machine_memory_at(const ob_machine *machine, uint64_t address);
const struct region *machine_device(const ob_machine *machine, enum region_type type);
const struct region *machine_dma(const ob_machine *machine);

/* Where a FAT volume goes: the memory called flash, or its upper half if it holds the program. */
ob_range machine_volume(const ob_machine *machine);

/* How many of the bytes from `address` on lie in memory, which may be several adjacent ones. */
uint64_t machine_memory_run(const ob_machine *machine, uint64_t address, uint64_t size);

#endif
