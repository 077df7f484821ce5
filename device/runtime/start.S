/* From reset to main on RISC-V. */
#include <outboard/mailbox.h>

#if __riscv_xlen == 64
#define LOAD ld
#define STORE sd
#define WORD .dword
#else
#define LOAD lw
#define STORE sw
#define WORD .word
#endif
#define WORD_SIZE (__riscv_xlen / 8)

#define MSTATUS_FS_AND_VS_ON 0x2200
#define CORAL_NOT_RETURNED 0x0badd00d

        .section .text.start, "ax"
        .globl  _start
        .type   _start, @function
        .cfi_sections .debug_frame
_start:
        .cfi_startproc
        .cfi_undefined ra
        .option push
        .option norelax
        la      s0, layout
        .option pop
        LOAD    gp, 0 * WORD_SIZE(s0)
        LOAD    tp, 1 * WORD_SIZE(s0)
#ifdef OB_RUNTIME_CORAL
        la      t0, coralnpu_exception_handler
        csrw    mtvec, t0
#else
        li      t0, MSTATUS_FS_AND_VS_ON
        csrs    mstatus, t0
#endif

        /* Copy the variables' first values, if they are stored elsewhere. */
        LOAD    a0, 2 * WORD_SIZE(s0)
        LOAD    a1, 3 * WORD_SIZE(s0)
        LOAD    a2, 4 * WORD_SIZE(s0)
        beqz    a2, 2f
        beq     a0, a2, 2f
1:      bgeu    a0, a1, 2f
        lw      t0, 0(a2)
        sw      t0, 0(a0)
        addi    a0, a0, 4
        addi    a2, a2, 4
        j       1b

2:      la      a0, __bss_start__
        la      a1, __bss_end__
        bgeu    a0, a1, 4f
3:      sw      zero, 0(a0)
        addi    a0, a0, 4
        bltu    a0, a1, 3b

        /* The host may have put argc and argv at the top of the stack. */
4:      LOAD    s0, ob_arguments
        mv      sp, s0
        bnez    s0, 5f
        LOAD    sp, stack_end
        la      s0, no_arguments
5:
#ifdef OB_RUNTIME_CORAL
        li      t0, CORAL_NOT_RETURNED
        sw      t0, _ret, t1
        li      a0, OB_HOST_AT_CONSTRUCTORS
        call    ob_host_offer
#endif
        call    __libc_init_array
#ifdef OB_RUNTIME_CORAL
        li      a0, OB_HOST_AT_MAIN
        call    ob_host_offer
#endif
        LOAD    a0, 0(s0)
        addi    a1, s0, WORD_SIZE
        call    main
        call    exit
        .cfi_endproc
        .size   _start, . - _start

#ifdef OB_RUNTIME_CORAL
        /* For a program that leaves our library out. */
        .section .text.no_host, "ax"
        .weak   ob_host_offer
ob_host_offer:
        ret

        .macro  RECORD csr, word
        csrr    t1, \csr
        STORE   t1, \word * WORD_SIZE(t0)
        .endm

        /*
         * As in Coral's own runtime, a program takes traps by defining this. The ebreak overwrites
         * mcause and mtval, and a host on the bus sees no registers, so they all go to memory first.
         */
        .section .text.coralnpu_exception_handler, "ax"
        .weak   coralnpu_exception_handler
        .type   coralnpu_exception_handler, @function
        .balign 4
coralnpu_exception_handler:
        csrw    mscratch, t0
        .option push
        .option norelax
        la      t0, ob_trap_record
        .option pop
        .irp    n, 1,2,3,4,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
        STORE   x\n, \n * WORD_SIZE(t0)
        .endr
        RECORD  mscratch, 5
        RECORD  mcause, OB_TRAP_CAUSE
        RECORD  mtval, OB_TRAP_VALUE
        RECORD  mepc, OB_TRAP_PC
#ifdef __riscv_vector
        RECORD  vtype, OB_TRAP_VTYPE
#endif
        ebreak
        .size   coralnpu_exception_handler, . - coralnpu_exception_handler

        .section .bss.ob_trap_record, "aw", @nobits
        .balign 16
        .globl  ob_trap_record
        .type   ob_trap_record, @object
ob_trap_record:
        .zero   OB_TRAP_WORDS * WORD_SIZE
        .size   ob_trap_record, . - ob_trap_record
#endif

        /* A linker script may leave these out, and code cannot always reach address 0 from its pc. */
        .weak   __global_pointer$, __tls_base, __data_start__, __data_end__, __data_source__
        .section .rodata.start, "a"
        .balign WORD_SIZE
layout:
        WORD    __global_pointer$, __tls_base, __data_start__, __data_end__, __data_source__
stack_end:                      /* it may be more than 2 GiB away */
        WORD    __stack_end__

#include "arguments.inc"
