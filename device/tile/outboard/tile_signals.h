/*
 * How the pipeline tells the simulator's profiler where it has got to. On RISC-V each signal is one
 * instruction, which means nothing special to hardware. Elsewhere it is nothing.
 */
#ifndef OUTBOARD_TILE_SIGNALS_H
#define OUTBOARD_TILE_SIGNALS_H

enum ob_tile_signal {
    OB_SIGNAL_PIPE_UP, /* each phase lasts until the next signal */
    OB_SIGNAL_STEADY,
    OB_SIGNAL_PIPE_DOWN,
    OB_SIGNAL_DRAINED,
    OB_SIGNAL_FRAME_START, /* around what `outboard tile` measures */
    OB_SIGNAL_FRAME_END,
    OB_SIGNAL_HINT_COUNT,

    /* Around a tile function. They are no hints, but two more ways to read the cycle counter. */
    OB_SIGNAL_TILE_START = OB_SIGNAL_HINT_COUNT, /* csrrsi rd, mcycle, 0 */
    OB_SIGNAL_TILE_END                           /* csrrci rd, mcycle, 0 */
};

/* slti x0, x0, 0xa0 + signal */
#define OB_SIGNAL_BITS(signal) (0x0a002013 + ((signal) << 20))

/* With rd as 0. */
#define OB_SIGNAL_TILE_START_BITS 0xb0006073
#define OB_SIGNAL_TILE_END_BITS 0xb0007073

#ifdef __riscv
#define OB_SIGNAL(signal) __asm__ volatile(".insn 4, %0" : : "i"(OB_SIGNAL_BITS(signal)) : "memory")
#else
#define OB_SIGNAL(signal) ((void)0)
#endif

#endif
