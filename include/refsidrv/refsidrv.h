/*
 * RefSi's driver interface, on Outboard's simulator: librefsidrv.so. The names, values and layouts
 * are those of the driver in the oneAPI Construction Kit, so either header goes with either
 * library. docs/refsi.md has the machine, the environment variables and the differences.
 *
 * Any thread may call any function. A failure is explained on stderr, and leaves the device usable.
 */
#ifndef REFSIDRV_REFSIDRV_H
#define REFSIDRV_REFSIDRV_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define REFSI_API extern "C" __attribute__((visibility("default")))
#else
#define REFSI_API extern __attribute__((visibility("default")))
#endif

typedef struct RefSiDevice *refsi_device_t;
typedef uint64_t refsi_addr_t;

enum { refsi_nullptr };

typedef enum refsi_result {
    refsi_success,
    refsi_failure,
    refsi_invalid_device, /* the handle never was one */
    refsi_device_closed,
    refsi_not_supported
} refsi_result;

/* ---- The device ---- */

/* The default is M. G cannot be opened. */
typedef enum refsi_device_family { REFSI_DEFAULT, REFSI_M, REFSI_G } refsi_device_family;

typedef struct refsi_device_info {
    refsi_device_family family;
    unsigned num_cores, num_harts_per_core;
    unsigned num_memory_map_entries;
    const char *core_isa; /* as in "RV64GCVZbc" */
    unsigned core_vlen, core_elen;
} refsi_device_info_t;

/* The first is optional. The second shuts the device down, if it is open. */
REFSI_API refsi_result refsiInitialize(void);
REFSI_API refsi_result refsiTerminate(void);

/* A process has one device, and one shutdown closes it however often it was opened. */
REFSI_API refsi_device_t refsiOpenDevice(refsi_device_family family);
REFSI_API refsi_result refsiShutdownDevice(refsi_device_t device);

REFSI_API refsi_result refsiQueryDeviceInfo(refsi_device_t device, refsi_device_info_t *info);

/* ---- Memory ---- */

typedef enum refsi_memory_map_kind {
    UNKNOWN,
    DRAM,
    TCIM,
    TCDM,
    TCDM_PRIVATE,
    KERNEL_DMA,
    KERNEL_DMA_PRIVATE,
    PERF_COUNTERS
} refsi_memory_map_kind;

typedef struct refsi_memory_map_entry {
    refsi_memory_map_kind kind;
    refsi_addr_t start_addr;
    size_t size;
} refsi_memory_map_entry;

/* A unit is whoever makes an access. A hart has its own view of windows and registers. */
typedef enum refsi_unit_kind {
    REFSI_UNIT_KIND_ANY,
    REFSI_UNIT_KIND_EXTERNAL,
    REFSI_UNIT_KIND_CMP,
    REFSI_UNIT_KIND_ACC_HART,
    REFSI_UNIT_KIND_ACC_CORE
} refsi_unit_kind;

#define REFSI_UNIT_ID(kind, index) ((0xff & (kind)) << 24 | (index))
#define REFSI_GET_UNIT_KIND(unit) ((unit) >> 24 & 0xffU)
#define REFSI_GET_UNIT_INDEX(unit) (0xffff & (unit))

REFSI_API refsi_result refsiQueryDeviceMemoryMap(refsi_device_t device, size_t index,
                                                 refsi_memory_map_entry *entry);

/* Only DRAM can be allocated. The alignment is a power of two. A failure gives refsi_nullptr. */
REFSI_API refsi_addr_t refsiAllocDeviceMemory(refsi_device_t device, size_t size, size_t alignment,
                                              refsi_memory_map_kind kind);
REFSI_API refsi_result refsiFreeDeviceMemory(refsi_device_t device, refsi_addr_t address);

/* NULL, or the memory itself until shutdown. So flushing and invalidating have nothing to do. */
REFSI_API void *refsiGetMappedAddress(refsi_device_t device, refsi_addr_t address, size_t size);
REFSI_API refsi_result refsiFlushDeviceMemory(refsi_device_t device, refsi_addr_t address,
                                              size_t size);
REFSI_API refsi_result refsiInvalidateDeviceMemory(refsi_device_t device, refsi_addr_t address,
                                                   size_t size);

REFSI_API refsi_result refsiReadDeviceMemory(refsi_device_t device, uint8_t *data,
                                             refsi_addr_t address, size_t size, uint32_t unit);
REFSI_API refsi_result refsiWriteDeviceMemory(refsi_device_t device, refsi_addr_t address,
                                              const uint8_t *data, size_t size, uint32_t unit);

/* ---- Commands ---- */

typedef enum refsi_cmp_command_id {
    CMP_NOP,
    CMP_FINISH,
    CMP_WRITE_REG64,
    CMP_LOAD_REG64,
    CMP_STORE_REG64,
    CMP_STORE_IMM64,
    CMP_COPY_MEM64,
    CMP_RUN_KERNEL_SLICE,
    CMP_RUN_INSTANCES,
    CMP_SYNC_CACHE
} refsi_cmp_command_id;

/* `size` is in bytes. It returns once the buffer has ended, and fails if a command has failed. */
REFSI_API refsi_result refsiExecuteCommandBuffer(refsi_device_t device, refsi_addr_t address,
                                                 size_t size);
REFSI_API void refsiWaitForDeviceIdle(refsi_device_t device);

/* For the G family, so it is never supported. */
REFSI_API refsi_result refsiExecuteKernel(refsi_device_t device, refsi_addr_t entry,
                                          uint32_t harts);

/* A command's header. Decoding fails quietly on wrong fixed bits. Any output may be NULL. */
REFSI_API uint64_t refsiEncodeCMPCommand(refsi_cmp_command_id opcode, uint32_t chunk_count,
                                         uint32_t inline_chunk);
REFSI_API refsi_result refsiDecodeCMPCommand(uint64_t header, refsi_cmp_command_id *opcode,
                                             uint32_t *chunk_count, uint32_t *inline_chunk);

#define CMP_CACHE_SYNC_ACC_DCACHE 1
#define CMP_CACHE_SYNC_ACC_ICACHE 2

/* ---- The command processor's registers, and their fields ---- */

#define CMP_NUM_WINDOWS 8

typedef enum refsi_cmp_register_id {
    CMP_REG_SCRATCH,
    CMP_REG_ENTRY_PT_FN,
    CMP_REG_KUB_DESC,
    CMP_REG_KARGS_INFO,
    CMP_REG_TSD_INFO,
    CMP_REG_STACK_TOP,
    CMP_REG_RETURN_ADDR,
    CMP_REG_WINDOW_BASE0 = 8,
    CMP_REG_WINDOW_BASEn = 15,
    CMP_REG_WINDOW_TARGET0 = 16,
    CMP_REG_WINDOW_TARGETn = 23,
    CMP_REG_WINDOW_MODE0 = 24,
    CMP_REG_WINDOW_MODEn = 31,
    CMP_REG_WINDOW_SCALE0 = 32,
    CMP_REG_WINDOW_SCALEn = 39,
    CMP_NUM_REGS = 40
} refsi_cmp_register_id;

#define REFSI_FIELD(value, lowest, width) ((uint64_t)(value) >> (lowest) & ((1ULL << (width)) - 1))

#define CMP_GET_ENTRY_POINT_ADDR(value) REFSI_FIELD(value, 0, 32)
#define CMP_GET_KUB_ADDR(value) REFSI_FIELD(value, 0, 48)
#define CMP_GET_KUB_SIZE(value) REFSI_FIELD(value, 48, 16)
#define CMP_GET_KARGS_OFFSET(value) REFSI_FIELD(value, 16, 24)
#define CMP_GET_KARGS_SIZE(value) REFSI_FIELD(value, 40, 24)
#define CMP_GET_TSD_OFFSET(value) REFSI_FIELD(value, 16, 24)
#define CMP_GET_TSD_SIZE(value) REFSI_FIELD(value, 40, 24)
#define CMP_GET_WINDOW_ACTIVE(value) REFSI_FIELD(value, 0, 1)
#define CMP_GET_WINDOW_MODE(value) (REFSI_FIELD(value, 1, 2) << 1)
#define CMP_GET_WINDOW_SIZE(value) (REFSI_FIELD(value, 32, 32) + 1)
#define CMP_GET_WINDOW_SCALE_A(value) REFSI_FIELD(value, 0, 5)
#define CMP_GET_WINDOW_SCALE_B(value) REFSI_FIELD(value, 32, 32)

#define CMP_WINDOW_ACTIVE 1
#define CMP_WINDOW_MODE_SHARED 0
#define CMP_WINDOW_MODE_PERT_HART 2 /* per hart; hosts know it by this spelling */

/* ---- Performance counters ---- */

#define REFSI_NUM_PER_HART_PERF_COUNTERS 32
#define REFSI_NUM_GLOBAL_PERF_COUNTERS 32
#define REFSI_NUM_PERF_COUNTERS 64

typedef enum refsi_perf_counter_id {
    REFSI_PERF_CNTR_CYCLE,
    REFSI_PERF_CNTR_RETIRED_INSN = 2,
    REFSI_PERF_CNTR_READ_BYTE_INSN,
    REFSI_PERF_CNTR_READ_SHORT_INSN,
    REFSI_PERF_CNTR_READ_WORD_INSN,
    REFSI_PERF_CNTR_READ_DOUBLE_INSN,
    REFSI_PERF_CNTR_READ_QUAD_INSN,
    REFSI_PERF_CNTR_READ_INSN,
    REFSI_PERF_CNTR_WRITE_BYTE_INSN,
    REFSI_PERF_CNTR_WRITE_SHORT_INSN,
    REFSI_PERF_CNTR_WRITE_WORD_INSN,
    REFSI_PERF_CNTR_WRITE_DOUBLE_INSN,
    REFSI_PERF_CNTR_WRITE_QUAD_INSN,
    REFSI_PERF_CNTR_WRITE_INSN,
    REFSI_PERF_CNTR_INT_INSN,
    REFSI_PERF_CNTR_FLOAT_INSN,
    REFSI_PERF_CNTR_BRANCH_INSN
} refsi_perf_counter_id;

#endif
