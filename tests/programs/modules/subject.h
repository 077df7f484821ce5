/* What subject.c and its firmware know of each other. */
#include <stdint.h>

struct wide {
    int32_t values[7];
};

extern int firmware_counter;
extern const char firmware_name[];
extern int firmware_table[3000];

/* Prints a line, marked with the instance's seed. */
__attribute__((format(printf, 2, 3))) void report(int seed, const char *format, ...);

/* Each calls back, with a base register that is not the module's. */
int64_t firmware_spread(int64_t (*function)(int, int64_t, char, double, int, int, int64_t, int,
                                            short, int, int, float));
int firmware_wide(struct wide (*function)(int, struct wide));

/* The comparator calls it now and then, and it has the other instance sort in the meantime. */
void firmware_meddle(int seed);

__attribute__((weak)) int firmware_lacks_this(void);
