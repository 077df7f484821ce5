/* What a kernel and the host that launches it agree on. The host library reads this file too. */
#ifndef OUTBOARD_KERNEL_STATE_H
#define OUTBOARD_KERNEL_STATE_H

#include <stdint.h>

/* Each hart finds a state of its own at this address. */
#define OB_STATE_ADDRESS 0x14000000

/* As far as `hart` it is RefSi's exec_state_t, whose first 136 bytes are its wg_info_t. */
struct ob_state {
    uint64_t group_id[3], group_count[3], global_offset[3], local_size[3];
    uint32_t dimensions;
    uint64_t groups_per_call[3];
    uint64_t self;
    uint32_t local_id[3];
    uint64_t entry, arguments;
    uint32_t magic, size;
    uint32_t whole_groups; /* 1 if the hart runs every item of a group, 0 if one item of each */
    uint32_t next_transfer;
    uint32_t hart;

    uint64_t global_pointer;
    uint64_t dma; /* the address of its registers */
};

/* What ecall does, by a7. Its one argument is in a0. */
#define OB_CALL_EXIT 0
#define OB_CALL_PRINT 1
#define OB_CALL_BARRIER 2

/* The tag of the barrier at which a work-item waits once its kernel has returned. */
#define OB_BARRIER_AT_END (-1)

/*
 * OB_KERNEL(name) defines ob_entry_name, and the bytes ob_signature_name. Those are this number,
 * and then a kind and a size for each parameter.
 */
#define OB_SIGNATURE_FORMAT 1
enum { OB_PARAMETER_POINTER = 'p', OB_PARAMETER_INTEGER = 'i', OB_PARAMETER_FLOAT = 'f' };

#endif
