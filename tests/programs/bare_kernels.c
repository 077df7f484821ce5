/*
 * Entry points in each of RefSi's conventions, with nothing of ours. They reach the state by the
 * offsets that its manual gives. An item's result is a + b * (its group's number) + (its own).
 */
#include <stdint.h>

enum { GROUP_ID = 0, GROUP_COUNT = 3, LOCAL_SIZE = 9, HAL_EXTRA = 16, THREAD_ID = 23 };

struct arguments {
    uint8_t a;
    uint32_t *out;
    uint16_t b;
    uint64_t local;
};

uint32_t extra = 1000;

static void fill(const struct arguments *arguments, const uint64_t *state, uint64_t group)
{
    for (uint64_t item = 0; item < state[LOCAL_SIZE]; item++)
        arguments->out[group * state[LOCAL_SIZE] + item] +=
            arguments->a + arguments->b * group + item + arguments->local + extra;
}

void by_group(const struct arguments *arguments, const uint64_t *info)
{
    const uint64_t *state = (const uint64_t *)(uintptr_t)info[HAL_EXTRA];
    const uint64_t *id = state + GROUP_ID, *count = state + GROUP_COUNT;
    fill(arguments, state, (id[2] * count[1] + id[1]) * count[0] + id[0]);
}

void by_slice(uint64_t instance, uint64_t slice, const struct arguments *arguments,
              const uint64_t *state)
{
    fill(arguments, state, slice * state[GROUP_COUNT] + instance);
}

static __attribute__((noinline)) void barrier(void)
{
    register void *tag __asm__("a0") = __builtin_return_address(0);
    register long service __asm__("a7") = 2;
    __asm__ volatile("ecall" : : "r"(tag), "r"(service) : "memory");
}

#ifdef WITH_VARIABLES
__attribute__((section(".local"))) volatile uint32_t numbers[64];
#else
volatile uint32_t numbers[64];
#endif

/* Each item works out its neighbour's number, and gets its own through both kinds of memory. */
void by_item(const struct arguments *arguments, uint64_t *state)
{
    volatile uint32_t *local = (volatile uint32_t *)(uintptr_t)arguments->local;
    const uint64_t *count = state + GROUP_COUNT;
    uint64_t item = (uint32_t)state[THREAD_ID], next = (item + 1) % state[LOCAL_SIZE];
    for (uint64_t group = 0; group < count[0] * count[1] * count[2]; group++) {
        numbers[next] = next + extra;
        local[next] = arguments->a + arguments->b * group;
        barrier();
        arguments->out[group * state[LOCAL_SIZE] + item] += numbers[item] + local[item];
        barrier();
    }
}

/* Long enough for another hart to overwrite the variable, if two groups ran at once. */
void by_turns(const struct arguments *arguments, const uint64_t *info)
{
    numbers[0] = info[GROUP_ID];
    __atomic_fetch_add(&extra, 0x10, __ATOMIC_RELAXED); /* which ends its turn early */
    for (int i = 0; i < 10000; i++)
        numbers[1]++;
    arguments->out[info[GROUP_ID]] = numbers[0];
}

#ifdef AS_TUTORIAL
void kernel_exit(void)
{
}
#endif
