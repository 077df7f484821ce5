"""Profiles in which every count is known, and what reports of them have to say.

tests/profiles/record.c makes them. LLVM's symboliser says what is at each address.
Tests both import this and take its fixtures as a plug-in, hence PYTEST_DONT_REWRITE.
"""

import json
import random
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest
from conftest import BUILD, OUTBOARD, outboard, output_of

EVENTS = ["cycles", "instructions", "stall-load"]
THREADS = {1: "audio", 2: "user interface"}

SOURCE = """\
volatile int sink;
static inline int square(int x)
{
    return x * x;
}
static inline int norm(int x, int y)
{
    return square(x) + square(y);
}
__attribute__((noinline)) void filter(int n)
{
    for (int i = 0; i < n; i++)
        sink = norm(i, sink);
}
__attribute__((noinline)) void walk(int depth)
{
    if (depth)
        walk(depth - 1);
    filter(depth + sink);
    sink++;
}
int main(void)
{
    walk(sink);
    filter(sink);
    return sink;
}
"""


def record(script, name="a.prof", events=("cycles",), period=0):
    output_of(BUILD / "tests/record", name, str(period), *events, input=script)
    return name


def report(*arguments):
    return json.loads(outboard("report", *arguments, "--format", "json").stdout)


class Program:
    """`code` has each function's addresses, and `frames` each address's (function, line), outermost first."""

    def __init__(self, source, text, *options, compiler=(OUTBOARD, "cc")):
        self.source, self.elf = Path(source), Path(source).with_suffix(".elf")
        self.source.write_bytes(text.encode(errors="surrogateescape"))
        output_of(*compiler, self.source, "-O2", "-g", "-o", self.elf, *options)
        self.code, self.listing = {}, {}
        for line in output_of("llvm-objdump-19", "-d", "--no-show-raw-insn", self.elf).splitlines():
            if line.endswith(">:"):
                addresses = self.code[line.partition("<")[2][:-2]] = []
            elif self.code and "\t" in line and ":" in line:
                address, _, instruction = line.partition(":")
                addresses.append(int(address, 16))
                self.listing[addresses[-1]] = instruction.partition("@")[0].split()

    def symbolise(self, *functions):
        addresses = [hex(address) for function in functions for address in self.code[function]]
        answers = json.loads(output_of("llvm-symbolizer-19", "--output-style=JSON", "-e", self.elf, *addresses))
        self.frames = {
            int(answer["Address"], 16): [(frame["FunctionName"], frame["Line"]) for frame in answer["Symbol"][::-1]]
            for answer in answers
        }
        for function in functions:  # without the padding that follows it
            self.code[function] = [address for address in self.code[function] if self.frames[address][0][0]]
        return self


@dataclass
class Count:
    hart: int
    thread: str
    values: dict
    stack: list  # of addresses, outermost first
    frames: list  # along all of them

    @property
    def functions(self):
        return [function for function, _ in self.frames]


def foreign_program(target):
    options = ["-nostdlib", "-static", "-fno-pic", "-fuse-ld=lld", "-Wl,-e,main"] + ["-mno-abicalls"] * target.startswith("mips")
    return Program("shop.c", SOURCE, *options, compiler=["clang-19", f"--target={target}"]).symbolise("main", "walk", "filter")


class Scene:
    """A program, and a profile of it with random counts on random stacks."""

    def __init__(self, program, path, seed):
        dice = random.Random(seed)
        self.program, self.path, self.counts = program, path, []
        script = [f"load 0 {program.elf}", *(f"name {handle} {name}" for handle, name in THREADS.items())]
        for _ in range(400):
            calls = ["main", *["walk"] * dice.randrange(4), *["filter"] * dice.randrange(2)]
            stack = [dice.choice(program.code[function]) for function in calls]
            hart, thread = dice.randrange(3), dice.choice(list(THREADS))
            values = [dice.randrange(1, 300), dice.randrange(50), dice.randrange(2)]
            script.append(" ".join(map(str, ["count", hart, thread, *values, *stack])))
            frames = [frame for address in stack for frame in program.frames[address]]
            self.counts.append(Count(hart, THREADS[thread], dict(zip(EVENTS, values)), stack, frames))
        self.total = sum(count.values["cycles"] for count in self.counts)
        record("\n".join([*script, f"end {self.total} exit"]), path, EVENTS)

    def sums(self, keys, event="cycles"):
        """Adds each count once to each of the keys that it has."""
        sums = Counter()
        for count in self.counts:
            for key in set(keys(count)):
                sums[key] += count.values[event]
        return +sums

    def own(self, event="cycles"):
        return self.sums(lambda count: count.functions[-1:], event)

    def totals(self, event="cycles"):
        return self.sums(lambda count: count.functions, event)


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("program") / "shop.c", SOURCE).symbolise("main", "walk", "filter")


@pytest.fixture(scope="session")
def scene(program):
    return Scene(program, program.elf.with_suffix(".prof"), seed=1)


def pipeline(program, tiles):
    """A script for tiles of 1,000 cycles, each with 600 to come in and 300 to go out."""
    kernel, end = program.code["filter"][0], 600 + 1000 * tiles
    script = [f"load 0 {program.elf}", f"count 0 0 {end + 300} {kernel}"]
    for start in range(600, end, 1000):
        fetch = max(start - 1000, 0)
        script.append(f"event transfer 0 {fetch} {fetch + 600} 1 4096")
        script.append(f"event kernel 0 {start} {start + 1000} {kernel}")
        script.append(f"event transfer 1 {start + 1000} {start + 1300} 2 2048")
    script += ["event phase 0 0 600 0", f"event phase 0 600 {end} 1", f"event phase 0 {end} {end + 300} 2"]
    return "\n".join([*script, f"end {end + 300} exit"])
