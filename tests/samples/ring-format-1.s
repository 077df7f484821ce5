# A ring of format 1, word for word as docs/formats.md has it, and an RV32 program that it is from.
        .macro  function name
        .globl  \name
        .type   \name, @function
\name:  .fill   4, 4, 0x00000013
        .size   \name, 16
        .endm

        .text
        function _start
        function leaf
        function ob_sampler_full

        .data
        .word   0x53424f7f
        .half   1, 4
        .word   5000, 100000000, ob_sampler_full
        .word   .Lend - .Lslots, .Lhead - .Lslots, 7
        .word   .Ltail - .Lslots, 0, 0, 0

.Lslots:
        .ascii  "-end.obm"                                      # the rest of the load
        .word   0
        .word   0x9010, 0, 1                                    # in the module
        .word   0x55000001, 0x9000, 0xa000, 256, 1, 2           # it is unloaded
        .ascii  "a-long-names-end.obm"
        .word   0
        .word   0x54000001, 2, 0                                # a switch
        .word   0x9010, 0, 2                                    # where it was
        .word   0x58000001, 0, 0                                # a gap
        .word   0x48000001, 0, 0                                # stopped
.Lhead: .word   leaf, 0, 3                                      # read already
.Ltail: .word   0x47000001, 0, 0                                # started
        .word   0x4e000001, 1                                   # a name
        .ascii  "sixteen letters!"
        .word   leaf + 4, _start + 8, 1
        .word   leaf + 8, _start + 8, 1
        .word   _start, 0, 1
        .word   0x4c000001, 0x9000, 0xa000, 256, 1, 2           # a load, which wraps
        .ascii  "a-long-names"
.Lend:
