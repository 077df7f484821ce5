/*
 * The DMA engine and the scratch memory of the machine that `outboard cc` is building for. On a PC
 * they are the late CPU copy and an array, so the same program builds and runs there.
 */
#ifndef OUTBOARD_BOARD_H
#define OUTBOARD_BOARD_H

#include <outboard/dma.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Always the same one, or in a kernel the hart's own. A machine that has none gets the CPU copy. */
ob_dma *ob_board_dma(void);

/* Not for kernels, whose local memory lies there; give them a local argument. */
void *ob_board_scratch(void);
size_t ob_board_scratch_size(void);

#ifdef __cplusplus
}
#endif

#endif
