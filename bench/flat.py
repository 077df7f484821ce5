"""Writes a large C program with a flat profile: hundreds of functions, each called as often."""

import random

FUNCTIONS = 500


def expression(dice: random.Random) -> str:
    x, y = dice.sample("abcd", 2)
    return dice.choice(
        [
            f"{x} + {y} + {dice.randrange(2000)}",
            f"{x} ^ {y} >> {dice.randrange(1, 16)}",
            f"{x} * {dice.randrange(3, 999)} - {y}",
            f"state[{dice.randrange(256)}] + {x}",
            f"state[{x} & 255] ^ {y}",
            f"({x} | {y}) - ({x} << {dice.randrange(1, 8)})",
        ]
    )


def statement(dice: random.Random, nested: bool = False) -> str:
    kind = dice.randrange(7 if nested else 10)
    if kind < 5:
        return f"{dice.choice('abcd')} += {expression(dice)};"
    if kind < 7:
        return f"state[{dice.randrange(256)}] = {expression(dice)};"
    body = " ".join(statement(dice, True) for _ in range(dice.randrange(1, 4)))
    if kind < 9:
        return f"if (({dice.choice('abcd')} & {dice.choice([7, 15, 63])}) != 3) {{ {body} }}"
    return f"for (uint32_t i = 0; i < trips; i++) {{ {body} }}"


def source() -> str:
    dice = random.Random(1)
    lines = ['#include "bench.h"', "static uint32_t state[256], trips;"]
    for number in range(FUNCTIONS):
        lines.append(f"KERNEL uint32_t step{number}(uint32_t a, uint32_t b) {{")
        lines.append("uint32_t c = a >> 3, d = ~b;")
        lines += [statement(dice) for _ in range(12)]
        lines.append("return a + b + c + d; }")
    lines.append("static void prepare(void) { fill_randomly(state, 1024); trips = 2 + state[0] % 2; }")
    lines.append("static uint32_t work(uint32_t round) { uint32_t x = round;")
    lines += [f"x = step{number}(x, round);" for number in range(FUNCTIONS)]
    lines.append("return x; }")
    return "\n".join(lines) + "\n"
