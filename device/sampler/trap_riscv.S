/*
 * ob_sampler_interrupt and port_riscv.c again, as a vector for mtvec. A call to C would have to
 * save sixteen registers, and this saves four. It does not use gp, which may be a module's.
 */
#include "state.h"

#if __riscv_xlen == 64
#define LOAD ld
#define STORE sd
#define SHIFT_LEFT slliw
#define SHIFT_RIGHT srliw
#else
#define LOAD lw
#define STORE sw
#define SHIFT_LEFT slli
#define SHIFT_RIGHT srli
#endif
#define FRAME (4 * WORD_SIZE)
#define MACHINE_TIMER (1 << (__riscv_xlen - 1) | 7)

#define state a0
#define ring a1
#define head a2
#define noise a3

        .macro  EACH_SAVED operation
        \operation a0, 0 * WORD_SIZE(sp)
        \operation a1, 1 * WORD_SIZE(sp)
        \operation a2, 2 * WORD_SIZE(sp)
        \operation a3, 3 * WORD_SIZE(sp)
        .endm

        .macro  STIR shift, count
        \shift  a2, noise, \count
        xor     noise, noise, a2
        .endm

        .section .text.ob_sampler_trap, "ax"
        .option norelax
        .balign 4
        .globl  ob_sampler_trap
        .type   ob_sampler_trap, @function
ob_sampler_trap:
        addi    sp, sp, -FRAME
        EACH_SAVED STORE
        csrr    a0, mcause
        li      a1, MACHINE_TIMER
        bne     a0, a1, .Lother

.Lrecord:
        lla     state, ob_sampler
        LOAD    ring, STATE_RING(state)
        lw      head, RING_HEAD(ring)
        lw      a3, RING_TAIL(ring)
        sub     a3, a3, head
        bgtz    a3, 1f
        lw      a2, RING_SIZE(ring)
        add     a3, a3, a2
        lw      head, RING_HEAD(ring)
1:      slti    a3, a3, RESERVE + 1
        bnez    a3, .Lfull

        add     ring, ring, head
        csrr    a3, mepc
        STORE   a3, RING_SLOTS(ring)
        STORE   ra, RING_SLOTS + WORD_SIZE(ring)
        LOAD    a3, STATE_THREAD(state)
        LOAD    a3, 0(a3)
        STORE   a3, RING_SLOTS + 2 * WORD_SIZE(ring)
        sub     ring, ring, head
        addi    head, head, SLOT_SIZE
        lw      a3, RING_SIZE(ring)
        bne     head, a3, 2f
        li      head, 0
2:      sw      head, RING_HEAD(ring)

.Lagain:
        lw      noise, STATE_NOISE(state)
        STIR    SHIFT_LEFT, 13
        STIR    SHIFT_RIGHT, 17
        STIR    SHIFT_LEFT, 5
        sw      noise, STATE_NOISE(state)
        bgez    noise, 3f
        nop
3:      lw      a2, STATE_MASK(state)
        and     a3, noise, a2
        lw      a2, STATE_LEAST(state)
        add     a3, a3, a2

        LOAD    a1, STATE_PORT(0)(state)        /* mtime */
        LOAD    a0, STATE_PORT(1)(state)        /* mtimecmp */
#if __riscv_xlen == 64
        ld      a1, 0(a1)
        add     a1, a1, a3
        sd      a1, 0(a0)
#else
        lw      a2, 4(a1)
        lw      a1, 0(a1)
        add     a1, a1, a3
        sltu    a3, a1, a3
        add     a2, a2, a3
        sw      a1, 0(a0)
        sw      a2, 4(a0)
#endif
        EACH_SAVED LOAD
        addi    sp, sp, FRAME
        mret

.Lfull:
        lw      a2, RING_TAIL(ring)
        mv      a3, ra
        jal     ob_sampler_full
        mv      ra, a3
        lw      a3, RING_TAIL(ring)
        bne     a2, a3, .Lrecord
        lw      a3, ob_sampler_request + REQUEST_WAITS
        bnez    a3, .Lrecord
        lw      a3, RING_LOST(ring)
        addi    a3, a3, 1
        sw      a3, RING_LOST(ring)
        j       .Lagain

.Lother:
        EACH_SAVED LOAD
        addi    sp, sp, FRAME
        j       ob_sampler_other_trap
        .size   ob_sampler_trap, . - ob_sampler_trap
