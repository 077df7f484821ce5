"""Reports on ten million samples, beside pprof. docs/reports.md has the method and the figures."""

import random
import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

SAMPLES = 10_000_000
THREADS = 8
CALLS = 50_000
BATCH = 100_000


def instructions(elf: str) -> list[str]:
    listing = subprocess.run(["llvm-objdump-19", "-d", elf], check=True, stdout=subprocess.PIPE, text=True).stdout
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


def record(build: Path, elf: str, profile: Path, script: Iterator[str]) -> None:
    command = [str(build / "tests/record"), str(profile), "1000", "samples"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as recorder:
        assert recorder.stdin
        recorder.stdin.write(f"load 0 {elf}\n")
        recorder.stdin.writelines(script)
        recorder.stdin.write(f"end {1000 * SAMPLES} exit\n")


def measure(command: list[str], scratch: Path) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    start = time.perf_counter()
    subprocess.run(["time", "-f", "%M", "-o", scratch / "resident", *command], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start, int((scratch / "resident").read_text()) / 1024


def table(build: Path, elf: str, scratch: Path, tries: int) -> None:
    profile, export, page = (scratch / f"samples.{ending}" for ending in ("prof", "pb.gz", "html"))
    report = [str(build / "outboard"), "report", str(profile)]
    commands = {
        "--format pprof": [*report, "-o", str(export)],
        "pprof -top": ["go", "tool", "pprof", "-top", str(export)],
        "--symbols": report,
        "--addresses": [*report, "--addresses"],
        "--callgraph": [*report, "--callgraph"],
        "--diff": [*report, "--diff", str(profile)],
        "--format html": [*report, "-o", str(page)],
    }
    dice, code = random.Random(1), instructions(elf)
    for shape in (flat, deep):
        record(build, elf, profile, shape(dice, code))
        rounds = [[measure(command, scratch) for command in commands.values()] for _ in range(tries)]
        best = {label: min(each[i] for each in rounds) for i, label in enumerate(commands)}
        print(f"\n{shape.__name__ + ' samples':22} seconds  over pprof   peak MB")
        for label, (seconds, megabytes) in best.items():
            print(f"{label:22}{seconds:8.2f}{seconds / best['pprof -top'][0]:12.2f}{megabytes:10.0f}")
        print(f"the profile has {profile.stat().st_size / 1e6:.1f} MB, and the page {page.stat().st_size / 1e6:.1f} MB", flush=True)
