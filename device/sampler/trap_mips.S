/*
 * ob_sampler_interrupt and port_mips.c again, as an exception vector for MIPS32. A call to C would
 * have to save twenty registers. This has k0 and k1, saves two more, and needs no stack.
 */
#include "state.h"

#define COUNT $9
#define COMPARE $11
#define STATUS $12
#define CAUSE $13
#define EPC $14
#define CAUSE_CODE 0x7c
#define TIMER 0x8000 /* in Status and in Cause */

#define state $k0
#define ring $k1
#define head $t0
#define noise $t1

        .macro  STIR shift, count
        \shift  $t0, noise, \count
        xor     noise, $t0
        .endm

        .section .text.ob_sampler_trap, "ax"
        .set    noreorder
        .set    noat
        .globl  ob_sampler_trap
        .type   ob_sampler_trap, @function
ob_sampler_trap:
        mfc0    $k0, STATUS
        mfc0    $k1, CAUSE
        andi    $k0, TIMER
        beqz    $k0, .Lother
         andi   $k1, TIMER | CAUSE_CODE
        bne     $k0, $k1, .Lother
         lui    state, %hi(ob_sampler)
        addiu   state, %lo(ob_sampler)
        sw      $t0, STATE_PORT(0)(state)
        sw      $t1, STATE_PORT(1)(state)
        lw      ring, STATE_RING(state)

.Lrecord:
        lw      head, RING_HEAD(ring)
        lw      $t1, RING_TAIL(ring)
        subu    $t1, head
        bgtz    $t1, 1f
         lw     $t0, RING_SIZE(ring)
        addu    $t1, $t0
1:      slti    $t1, $t1, RESERVE + 1
        bnez    $t1, .Lfull
         lw     head, RING_HEAD(ring)

        mfc0    $t1, CAUSE
        addu    ring, head
        bgez    $t1, 2f
         mfc0   $t1, EPC
        addiu   $t1, 4                  /* it came in the delay slot of that branch */
2:      sw      $t1, RING_SLOTS(ring)
        lw      $t1, STATE_THREAD(state)
        sw      $ra, RING_SLOTS + 4(ring)
        lw      $t1, 0($t1)
        sw      $t1, RING_SLOTS + 8(ring)
        subu    ring, head
        lw      $t1, RING_SIZE(ring)
        addiu   head, SLOT_SIZE
        xor     $t1, head
        movz    head, $zero, $t1
        sw      head, RING_HEAD(ring)

.Lagain:
        lw      noise, STATE_NOISE(state)
        STIR    sll, 13
        STIR    srl, 17
        STIR    sll, 5
        sw      noise, STATE_NOISE(state)
        bgez    noise, 3f
         lw     $t0, STATE_MASK(state)
        nop
3:      lw      $k1, STATE_LEAST(state)
        and     $t1, noise, $t0
        addu    $k1, $t1
4:      mfc0    $t0, COUNT
        addu    $t0, $k1
        mtc0    $t0, COMPARE
        mfc0    $t1, COUNT
        subu    $t0, $t1
        blez    $t0, 4b                 /* Count is past it already */
         sll    $k1, 1
        lw      $t0, STATE_PORT(0)(state)
        lw      $t1, STATE_PORT(1)(state)
        eret

.Lfull:
        lw      $t0, RING_TAIL(ring)
        move    $t1, $ra
        jal     ob_sampler_full
         nop
        move    $ra, $t1
        lw      $t1, RING_TAIL(ring)
        bne     $t0, $t1, .Lrecord
         lui    $t1, %hi(ob_sampler_request + REQUEST_WAITS)
        lw      $t1, %lo(ob_sampler_request + REQUEST_WAITS)($t1)
        bnez    $t1, .Lrecord
         lw     $t1, RING_LOST(ring)
        addiu   $t1, 1
        b       .Lagain
         sw     $t1, RING_LOST(ring)

.Lother:
        j       ob_sampler_other_trap
         nop
        .size   ob_sampler_trap, . - ob_sampler_trap
