/* From reset to main on a Cortex-M. A program takes an exception by defining its handler. */
#define VTOR 0xe000ed08
#define CPACR 0xe000ed88
#define MPU_CTRL 0xe000ed94
#define DEMCR 0xe000edfc
#define DWT_CTRL 0xe0001000

#define IRQ_COUNT 112

        .syntax unified
        .thumb
        .cfi_sections .debug_frame

        .macro  VECTOR name
        .weak   \name
        .thumb_set \name, ob_unhandled
        .word   \name
        .endm

        .macro  IRQ_VECTOR number
        VECTOR  IRQ\number\()_Handler
        .endm

        .section .text.start, "ax"
        .balign 512
        .globl  ob_vectors
        .type   ob_vectors, %object
ob_vectors:
        .word   __stack_end__, _start
        .irp    name, NMI, HardFault, MemManage, BusFault, UsageFault
        VECTOR  \name\()_Handler
        .endr
        .word   0, 0, 0, 0
        VECTOR  SVC_Handler
        VECTOR  DebugMon_Handler
        .word   0
        VECTOR  PendSV_Handler
        VECTOR  SysTick_Handler
        .altmacro
        .set    .Lirq, 0
        .rept   IRQ_COUNT
        IRQ_VECTOR %.Lirq
        .set    .Lirq, .Lirq + 1
        .endr
        .noaltmacro
        .size   ob_vectors, . - ob_vectors

        .macro  SET_BITS address, bits
        ldr     r0, =\address
        ldr     r1, [r0]
        orr     r1, r1, #\bits
        str     r1, [r0]
        .endm

        .globl  _start
        .type   _start, %function
_start:
        .cfi_startproc
        .cfi_undefined lr
        ldr     r0, =VTOR
        ldr     r2, =ob_vectors
        str     r2, [r0]
        SET_BITS DEMCR, 1 << 24
        SET_BITS DWT_CTRL, 1            /* for ob_cycles */
#ifdef __ARM_FP
        SET_BITS CPACR, 0xf << 20
#endif
        /* The flash is seen at 0 too. Unless this runs there, region 0 makes a null pointer fault. */
        cmp     r2, #1 << 16
        blo     1f
        ldr     r0, =MPU_CTRL
        movs    r1, #1 << 4             /* at 0, and region 0 */
        str     r1, [r0, #8]
        ldr     r1, =1 << 28 | 15 << 1 | 1 /* 64 KiB, with no access of any kind */
        str     r1, [r0, #12]
        movs    r1, #5                  /* on, and the usual map elsewhere */
        str     r1, [r0]
1:      dsb
        isb

        /* Copy the variables' first values, if they are stored elsewhere. */
        ldr     r0, =__data_start__
        ldr     r1, =__data_end__
        ldr     r2, =__data_source__
        cbz     r2, 3f
2:      cmp     r0, r1
        itt     lo
        ldrlo   r3, [r2], #4
        strlo   r3, [r0], #4
        blo     2b

3:      ldr     r0, =__bss_start__
        ldr     r1, =__bss_end__
        movs    r3, #0
4:      cmp     r0, r1
        it      lo
        strlo   r3, [r0], #4
        blo     4b

        /* The host may have put argc and argv at the top of the stack. */
        ldr     r4, =ob_arguments
        ldr     r4, [r4]
        mov     r0, r4
        cbnz    r4, 5f
        ldr     r0, =__stack_end__
        ldr     r4, =no_arguments
5:      mov     sp, r0
        ldr     r0, =__tls_base
        bl      _set_tls
        bl      __libc_init_array
        ldr     r0, [r4]
        adds    r1, r4, #4
        bl      main
        bl      exit
        .cfi_endproc
        .size   _start, . - _start

        /* Outboard stops the core here. Any other host is told of a run-time error. */
        .globl  ob_unhandled
        .type   ob_unhandled, %function
ob_unhandled:
        movs    r0, #0x18
        ldr     r1, =0x20023
        bkpt    0xab
        b       .
        .size   ob_unhandled, . - ob_unhandled
        .pool

        /* A linker script may leave these out. */
        .weak   __tls_base, __data_start__, __data_end__, __data_source__, __arm32_tls_tcb_offset
        .set    __arm32_tls_tcb_offset, 8

#include "arguments.inc"
