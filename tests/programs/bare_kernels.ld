/* The two addresses that RefSi's kernels are linked for. */
ENTRY(by_group)
MEMORY {
    window : ORIGIN = 0x10000, LENGTH = 1M
    tcdm : ORIGIN = 0x10000000, LENGTH = 2M
}
SECTIONS {
    .text : { *(.text*) } > window
    .data : { *(.*data*) } > window
    .bss : { *(.*bss*) } > window
    .local : { *(.local) } > tcdm
}
