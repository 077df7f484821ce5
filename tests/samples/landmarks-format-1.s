# A program for virt32 that exits with 7. Once it is stripped, only its landmarks say where tohost is.
        .globl  _start
_start: la      t0, tohost
        li      t1, 7 << 1 | 1
        sw      t1, 0(t0)
        sw      zero, 4(t0)
1:      j       1b

        .data
        .balign 8
tohost: .dword  0

        .section .outboard.landmarks, "", @progbits
        .byte   1
        .word   0, 0
        .asciz  "main"
        .word   tohost, 8
        .asciz  "tohost"
