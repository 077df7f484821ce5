# What OB_KERNEL(stamp, uint8_t *out, uint8_t value) comes to, for groups of one item.
        .section .rodata
        .globl  ob_signature_stamp
ob_signature_stamp:
        .byte   1, 'p', 8, 'i', 1
        .size   ob_signature_stamp, 5

        .text
        .globl  ob_entry_stamp
ob_entry_stamp:
        li      t0, 0x14000000
        ld      t0, 0(t0)               # group_id[0]
        ld      t1, 0(a0)
        lbu     t2, 8(a0)
        add     t1, t1, t0
        add     t2, t2, t0
        sb      t2, 0(t1)
        ret
