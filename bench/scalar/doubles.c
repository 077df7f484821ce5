/* Double-precision maths: gravity between a few bodies, an escape-time fractal and a polynomial. */
#include "../bench.h"

#include <math.h>

struct body {
    double at[3], speed[3], mass;
};

static struct body bodies[12];

static void prepare(void)
{
    for (struct body *body = bodies; body < bodies + COUNT_OF(bodies); body++) {
        for (int axis = 0; axis < 3; axis++)
            body->at[axis] = (double)(next_random() % 2000) / 100 - 10;
        body->mass = 1 + next_random() % 8;
    }
}

KERNEL void advance(struct body *all, size_t count, double step)
{
    for (struct body *a = all; a < all + count; a++)
        for (struct body *b = a + 1; b < all + count; b++) {
            double apart[3], square = 0.25;
            for (int axis = 0; axis < 3; axis++) {
                apart[axis] = a->at[axis] - b->at[axis];
                square += apart[axis] * apart[axis];
            }
            double pull = step / (square * sqrt(square));
            for (int axis = 0; axis < 3; axis++) {
                a->speed[axis] -= apart[axis] * b->mass * pull;
                b->speed[axis] += apart[axis] * a->mass * pull;
            }
        }
    for (struct body *body = all; body < all + count; body++)
        for (int axis = 0; axis < 3; axis++)
            body->at[axis] += step * body->speed[axis];
}

KERNEL uint32_t escape_time(double real, double imaginary)
{
    uint32_t steps = 0;
    for (double x = 0, y = 0; steps < 64 && x * x + y * y < 4; steps++) {
        double next = x * x - y * y + real;
        y = 2 * x * y + imaginary;
        x = next;
    }
    return steps;
}

KERNEL double sine_of_turns(double turns)
{
    double x = (turns - (double)(int)turns - 0.5) * 3.141592653589793, square = x * x;
    return x * (1 + square * (-1.0 / 6 +
                              square * (1.0 / 120 + square * (-1.0 / 5040 + square / 362880))));
}

static uint32_t work(uint32_t round)
{
    uint32_t total = 0;
    for (int i = 0; i < 16; i++)
        advance(bodies, COUNT_OF(bodies), 0.001);
    for (int i = 0; i < 128; i++)
        total += escape_time(i / 50.0 - 2, sine_of_turns((round % 1000 + i) * 0.013));
    return total + bits_of((float)bodies[round % COUNT_OF(bodies)].at[0]);
}
