# Something for GDB to debug: a loop that loads and stores, and then an exit through the finisher.
        .globl  _start
        .type   _start, @function
_start: la      a0, count
        li      a1, 100
        li      t0, 0x2200              # floats and vectors on
        csrs    mstatus, t0
1:      lw      a2, 0(a0)
        addi    a2, a2, 1
        sw      a2, 0(a0)
        blt     a2, a1, 1b
        li      t0, 0x100000
        li      t1, 0x5555
        sw      t1, 0(t0)
        .size   _start, . - _start

        .data
count:  .word   0
