/*
 * argc and argv, for every family's start-up code. A host that has some puts them at the top of the
 * stack, and points ob_arguments at them.
 */
        .section .rodata.start, "a"
        .balign __SIZEOF_POINTER__
no_arguments:
        .dc.a   1, .Lprogram, 0
.Lprogram:
        .asciz  "program"

        .section .data.ob_arguments, "aw"
        .balign __SIZEOF_POINTER__
        .globl  ob_arguments
        .type   ob_arguments, %object
ob_arguments:
        .dc.a   0
        .size   ob_arguments, __SIZEOF_POINTER__
