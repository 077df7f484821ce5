"""Reports on ten million samples, beside pprof. docs/reports.md has the method and the figures."""

import random
import re
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measure import Command, best, output_of, weigh
from table import Table
from workloads import Bench, Guest, flat_source

SAMPLES = 10_000_000
THREADS = 8
CALLS = 50_000
BATCH = 100_000
PROFILE, EXPORT, PAGE = "samples.prof", "samples.pb.gz", "samples.html"


def instructions(elf: str) -> list[str]:
    listing = output_of("llvm-objdump-19", "-d", elf)
    return ["0x" + address for address in re.findall(r"^ *([0-9a-f]+): ", listing, re.M)]


def flat(dice: random.Random, code: list[str]) -> Iterator[str]:
    """As the sampler gives them, with a caller. Every thread is equally often at every instruction."""
    callers = dice.choices(code, k=len(code) // 100 + 1)
    kinds = [f"sample 0 {thread + 1} {pc} {callers[i // 100]}\n" for i, pc in enumerate(code) for thread in range(THREADS)]
    for _ in range(SAMPLES // BATCH):
        yield "".join(dice.choices(kinds, k=BATCH))


def deep(dice: random.Random, code: list[str]) -> Iterator[str]:
    """Spread evenly over a random tree of calls, and over ten instructions in each."""
    stacks = [""]
    for number in range(CALLS):
        stacks.append(f"{dice.choice(stacks)} {dice.choice(code)}")
        first = dice.randrange(len(code) - 10)
        for pc in code[first : first + 10]:
            yield f"count 0 {number % THREADS + 1} {SAMPLES // CALLS // 10}{stacks[-1]} {pc}\n"


def record(bench: Bench, elf: str, script: Iterator[str]) -> None:
    command: Command = [bench.build / "tests/record", PROFILE, "1000", "samples"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as recorder:
        assert recorder.stdin
        recorder.stdin.write(f"load 0 {elf}\n")
        recorder.stdin.writelines(script)
        recorder.stdin.write(f"end {1000 * SAMPLES} exit\n")
    if recorder.returncode:
        sys.exit(f"failed: {command[0]}")


def costs(bench: Bench) -> None:
    report: Command = [bench.outboard, "report", PROFILE]
    commands: dict[str, Command] = {
        "--format pprof": [*report, "-o", EXPORT],
        "pprof -top": ["go", "tool", "pprof", "-top", EXPORT],
        "--symbols": report,
        "--addresses": [*report, "--addresses"],
        "--callgraph": [*report, "--callgraph"],
        "--diff": [*report, "--diff", PROFILE],
        "--format html": [*report, "-o", PAGE],
    }
    elf = bench.elf(flat_source(), Guest("virt32", ["-g"]), 1)
    dice, code = random.Random(1), instructions(elf)
    for shape in flat, deep:
        record(bench, elf, shape(dice, code))
        runs = dict(zip(commands, best(bench.tries, *(partial(weigh, command) for command in commands.values()))))
        table = Table(f"{shape.__name__} samples", {"seconds": ".2f", "over pprof": ".2f", "peak MB": ".0f", "file MB": ".1f"})
        table.row("the profile", None, None, None, Path(PROFILE).stat().st_size / 1e6)
        for label, each in runs.items():
            size = Path(PAGE).stat().st_size / 1e6 if PAGE in commands[label] else None
            table.row(label, each.seconds, each.seconds / runs["pprof -top"].seconds, each.megabytes, size)
        table.targets({"over pprof": 1, "peak MB": 200, "file MB": 5})
