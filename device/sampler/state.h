/* What the sampler's files share, the vectors in assembly among them. */
#ifndef OB_SAMPLER_STATE_H
#define OB_SAMPLER_STATE_H

#include "outboard/sample_ring.h"

#define WORD_SIZE __SIZEOF_POINTER__
#define SLOT_SIZE (OB_RING_SLOT_WORDS * WORD_SIZE)

/* Samples and switches leave this much of the ring to the events that give them their meaning. */
#define RESERVE (14 * SLOT_SIZE)

/* ORDER: ob_ring and ob_ring_request */
#define RING_SIZE 20
#define RING_HEAD 24
#define RING_LOST 28
#define RING_TAIL 32
#define RING_SLOTS 48
#define REQUEST_WAITS 4

/* ORDER: struct ob_sampler */
#define STATE_RING 0
#define STATE_THREAD WORD_SIZE
#define STATE_PORT(n) ((2 + (n)) * WORD_SIZE)
#define STATE_NOISE STATE_PORT(4)
#define STATE_MASK (STATE_NOISE + 4)
#define STATE_LEAST (STATE_NOISE + 8)

#ifndef __ASSEMBLER__
#include "outboard/sampler.h"

struct ob_sampler {
    volatile ob_ring *ring; /* NULL until it is set up. Outboard finds it here */
    const volatile uintptr_t *thread;
    uintptr_t port[4];           /* for the port and its vector to use as they like */
    uint32_t noise, mask, least; /* an interval is `least` ticks, and those bits of noise more */
    uintptr_t current;           /* thread */
    bool is_running, is_shared;
};

extern struct ob_sampler ob_sampler;
extern volatile ob_ring_request ob_sampler_request;

/* ob_sampler_setup itself, by a name that does not show the program to have called it. */
bool ob_sampler_attach(const ob_sampler_config *config);

/* Does nothing, and changes no register. A host stops the core here to empty the ring. */
void ob_sampler_full(void);

/* In bytes. One slot always stays empty, so that a full ring differs from an empty one. */
static inline uint32_t room_in(volatile ob_ring *ring)
{
    int32_t room = (int32_t)(ring->tail - ring->head);
    return room > 0 ? (uint32_t)room : room + ring->size;
}

/* Gives the host its chance, and returns whether there are then more than `size` bytes of room. */
bool ob_sampler_make_room(uint32_t size);

static inline volatile uintptr_t *word_at(volatile ob_ring *ring, uint32_t offset)
{
    return (volatile uintptr_t *)((volatile char *)(ring + 1) + offset);
}

/* ORDER: trap_*.S do the same as these two. */
static inline void record_sample(uintptr_t pc, uintptr_t link)
{
    volatile ob_ring *ring = ob_sampler.ring;
    if (room_in(ring) <= RESERVE && !ob_sampler_make_room(RESERVE)) {
        ring->lost++;
        return;
    }
    uint32_t head = ring->head;
    volatile uintptr_t *slot = word_at(ring, head);
    slot[0] = pc & ~(uintptr_t)1;
    slot[1] = link;
    slot[2] = *ob_sampler.thread;
    head += SLOT_SIZE;
    ring->head = head == ring->size ? 0 : head;
}

/*
 * A fixed interval would fall into step with a loop, so Marsaglia's xorshift varies it. A timer
 * that is slower than the core would still see only every nth instruction, but for the odd nop.
 */
static inline uint32_t next_interval(void)
{
    uint32_t noise = ob_sampler.noise;
    noise ^= noise << 13;
    noise ^= noise >> 17;
    noise ^= noise << 5;
    ob_sampler.noise = noise;
    if (noise >> 31)
        __asm__ volatile("nop");
    return ob_sampler.least + (noise & ob_sampler.mask);
}

/* ---- Interrupts. Masking them returns what restoring them needs. ---- */

#if defined __arm__
static inline uintptr_t mask_interrupts(void)
{
    uintptr_t primask;
    __asm__ volatile("mrs %0, primask\n\tcpsid i" : "=r"(primask) : : "memory");
    return primask;
}

static inline void restore_interrupts(uintptr_t primask)
{
    __asm__ volatile("msr primask, %0" : : "r"(primask) : "memory");
}
#elif defined __riscv
static inline uintptr_t mask_interrupts(void)
{
    uintptr_t mstatus;
    __asm__ volatile("csrrci %0, mstatus, 8" : "=r"(mstatus) : : "memory");
    return mstatus;
}

static inline void restore_interrupts(uintptr_t mstatus)
{
    __asm__ volatile("csrs mstatus, %0" : : "r"(mstatus & 8) : "memory");
}
#elif defined __mips__
static inline uint32_t read_status(void)
{
    uint32_t status;
    __asm__ volatile("mfc0 %0, $12" : "=r"(status));
    return status;
}

/* The shifts are ehb, which to a core older than release 2 is the nop that it needs. */
static inline void write_status(uint32_t status)
{
#if __mips_isa_rev >= 2
    __asm__ volatile("mtc0 %0, $12\n\tehb" : : "r"(status) : "memory");
#else
    __asm__ volatile("mtc0 %0, $12\n\tsll $0, 3\n\tsll $0, 3\n\tsll $0, 3"
                     :
                     : "r"(status)
                     : "memory");
#endif
}

static inline uintptr_t mask_interrupts(void)
{
    uint32_t status = read_status();
    write_status(status & ~1U);
    return status;
}

static inline void restore_interrupts(uintptr_t status)
{
    write_status(read_status() | (status & 1));
}
#else /* a test on the host */
static inline uintptr_t mask_interrupts(void)
{
    return 0;
}

static inline void restore_interrupts(uintptr_t state)
{
    (void)state;
}
#endif

#endif
#endif
