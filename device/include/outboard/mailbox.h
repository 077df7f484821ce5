/*
 * What Outboard's runtime on Coral shares with a host that has nothing but memory to go by. For C
 * and for assembly. docs/bridge.md describes the mailbox.
 */
#ifndef OUTBOARD_MAILBOX_H
#define OUTBOARD_MAILBOX_H

/* Bits of the word `ob_host_flags`, which a host sets before the core starts. */
#define OB_HOST_ANSWERS 1         /* the calls that come through `tohost` */
#define OB_HOST_AT_CONSTRUCTORS 2 /* it has inputs to write at that point, and is to be called */
#define OB_HOST_AT_MAIN 4

#define OB_CALL_FOR_INPUTS 0x4f42 /* that call's number */

/* The words of `ob_trap_record`, which the default handler fills in. Word N holds xN, from x1. */
#define OB_TRAP_PC 0 /* 0 until there is a trap */
#define OB_TRAP_CAUSE 32
#define OB_TRAP_VALUE 33
#define OB_TRAP_VTYPE 34
#define OB_TRAP_WORDS 35

#endif
