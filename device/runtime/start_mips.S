/*
 * From reset to main on MIPS32. A program takes interrupts by defining ob_interrupt, or every
 * exception by defining ob_exception.
 */
#define STATUS $12
#define CAUSE $13
#define EPC $14
#define STATUS_CU1 (1 << 29)
#define CAUSE_CODE 0x7c

#define ARGUMENT_SLOTS 16

        .cfi_sections .debug_frame
        .section .text.start, "ax"
        .globl  _start
        .type   _start, @function
_start:
        .cfi_startproc
        .cfi_undefined $ra
        /* Each vector gets a jump to the one handler: TLB refill, general, and interrupt. */
        la      $a0, vector
        lui     $a1, 0x8000
        .irp    word, 0, 4, 8, 12
        lw      $t0, \word($a0)
        .irp    offset, 0, 0x180, 0x200
        sw      $t0, \offset + \word($a1)
        .endr
        .endr
        .irp    offset, 0, 0x180, 0x200
        synci   \offset($a1)
        .endr
        sync
        li      $t0, STATUS_CU1
        mtc0    $t0, STATUS
        ehb

        /* Copy the variables' first values, if they are stored elsewhere. */
        la      $a0, __data_start__
        la      $a1, __data_end__
        la      $a2, __data_source__
        beqz    $a2, 2f
        beq     $a0, $a2, 2f
1:      bgeu    $a0, $a1, 2f
        lw      $t0, 0($a2)
        sw      $t0, 0($a0)
        addiu   $a0, 4
        addiu   $a2, 4
        b       1b

2:      la      $a0, __bss_start__
        la      $a1, __bss_end__
        bgeu    $a0, $a1, 4f
3:      sw      $zero, 0($a0)
        addiu   $a0, 4
        bltu    $a0, $a1, 3b

        /* The host may have put argc and argv at the top of the stack. */
4:      lw      $s0, ob_arguments
        move    $sp, $s0
        bnez    $s0, 5f
        la      $sp, __stack_end__
        la      $s0, no_arguments
5:      addiu   $sp, -ARGUMENT_SLOTS
        jal     __libc_init_array
        lw      $a0, 0($s0)
        addiu   $a1, $s0, 4
        jal     main
        move    $a0, $v0
        jal     exit
        .cfi_endproc
        .size   _start, . - _start

vector:
        la      $k0, ob_exception
        jr      $k0

        /* What a C function may change, but for the FPU's registers. */
        .macro  EACH_TEMPORARY operation
        .set    .Lslot, ARGUMENT_SLOTS + 8
        .irp    n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,24,25,28,31
        \operation $\n, .Lslot($sp)
        .set    .Lslot, .Lslot + 4
        .endr
        .endm
#define FRAME 104

        .set    noat
        .weak   ob_exception, ob_interrupt
        .type   ob_exception, @function
ob_exception:
        mfc0    $k0, CAUSE
        andi    $k0, CAUSE_CODE
        bnez    $k0, ob_unhandled
        la      $k0, ob_interrupt
        beqz    $k0, ob_unhandled
        addiu   $sp, -FRAME
        EACH_TEMPORARY sw
        mfhi    $t0
        mflo    $t1
        sw      $t0, ARGUMENT_SLOTS($sp)
        sw      $t1, ARGUMENT_SLOTS + 4($sp)
        mfc0    $a0, EPC
        mfc0    $a1, CAUSE
        move    $a2, $ra
        jalr    $k0
        lw      $t0, ARGUMENT_SLOTS($sp)
        lw      $t1, ARGUMENT_SLOTS + 4($sp)
        mthi    $t0
        mtlo    $t1
        EACH_TEMPORARY lw
        addiu   $sp, FRAME
        eret
        .size   ob_exception, . - ob_exception

        /* Outboard stops the core here. Any other host is told of an exit with status 1. */
        .globl  ob_unhandled
        .type   ob_unhandled, @function
ob_unhandled:
        li      $a0, 1
        li      $t9, 1
        sdbbp   1
6:      b       6b
        .size   ob_unhandled, . - ob_unhandled

        /* A linker script may leave these out. */
        .weak   __data_start__, __data_end__, __data_source__

#include "arguments.inc"

        /* QEMU is dozens of times slower at a store to a page that also holds code. */
        .data
        .balign 4096
