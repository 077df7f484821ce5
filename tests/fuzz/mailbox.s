# The two words of HTIF, and a program to own them. It assembles for MIPS too.
        .globl  _start, tohost, fromhost
_start: nop

        .data
tohost:   .8byte 0
fromhost: .8byte 0
