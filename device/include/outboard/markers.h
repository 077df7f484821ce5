/*
 * Marks the part of a run that `outboard run --stats` is to report on:
 *
 *     ob_region_begin();
 *     kernel(input, output);
 *     ob_region_end();
 *
 * Each is one hint instruction, which hardware ignores. They may be passed any number of times, and
 * do not nest. The simulator reads this file too, for the encodings.
 */
#ifndef OUTBOARD_MARKERS_H
#define OUTBOARD_MARKERS_H

/* slti x0, x0, 0xb1 and 0xb0: hints that the specification sets aside for custom use. */
#define OB_MARKER_BEGIN 0x0b102013
#define OB_MARKER_END 0x0b002013

#ifdef __riscv
#define OB_MARK_(marker) __asm__ volatile(".insn 4, %0" : : "i"(marker) : "memory")
#else
#define OB_MARK_(marker) ((void)0)
#endif

static inline __attribute__((always_inline)) void ob_region_begin(void)
{
    OB_MARK_(OB_MARKER_BEGIN);
}

static inline __attribute__((always_inline)) void ob_region_end(void)
{
    OB_MARK_(OB_MARKER_END);
}

#endif
