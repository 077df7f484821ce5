"""What Outboard adds to QEMU's time, and how fast it loads. docs/targets.md has the method."""

import contextlib
import random
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path

from measure import Command, best, run
from table import Table
from workloads import Bench

BOARDS = {
    "stm32f4": ["qemu-system-arm", "-machine", "netduinoplus2"],
    "malta": ["qemu-system-mipsel", "-machine", "malta"],
}
PLAIN = "-nodefaults -display none -nic none".split()
LOADED = 768 << 10
LINES = 500

# Its loop shares a page with main, the fault handlers and the host calls, which is the worst case.
SPIN = """
#include <stdio.h>
volatile unsigned state = 1;
int main(void)
{
    for (unsigned i = 0; i < TURNS; i++)
        state = state * 1103515245 + (state >> 7) + 12345;
#if LINES
    for (int i = 0; i < LINES; i++)
        printf("line %d\\n", i);
#endif
    return 0;
}
"""


def build(bench: Bench, machine: str, name: str, turns: int, lines: int, *more: str) -> str:
    elf = f"{machine}-{name}.elf"
    Path("spin.c").write_text(SPIN)
    run([bench.outboard, "cc", "-m", machine, f"-DTURNS={turns}", f"-DLINES={lines}", "spin.c", *more, "-o", elf])
    return elf


def milliseconds(tries: int, *sides: Command) -> list[float]:
    return [1e3 * each.seconds for each in best(tries, *sides, alike=False)]


def overhead(bench: Bench) -> None:
    table = Table("run, in ms", {"QEMU": ".0f", "Outboard": ".0f", "ratio": ".2f", "target": ".2f"})
    cases = [("trivial", 0, 0, 2), ("long", 100_000_000, 0, 1.05), (f"{LINES} lines", 0, LINES, None)]
    for machine, qemu in BOARDS.items():
        for name, turns, lines, target in cases:
            elf = build(bench, machine, "run", turns, lines)
            alone = [*qemu, *PLAIN, "-icount", "shift=3,sleep=off", "-semihosting", "-kernel", elf]
            theirs, ours = milliseconds(bench.tries * (1 if turns else 3), alone, [bench.outboard, "run", elf])
            table.row(f"{machine}, {name}", theirs, ours, ours / theirs, target)


@contextlib.contextmanager
def server(command: list[str]) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        channel = f"socket,id=gdb,fd={listener.fileno()},server=on,wait=off,nodelay=on"
        command = [*command, *PLAIN, "-S", "-gdb", "chardev:gdb", "-chardev", channel]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as process:
            try:
                yield listener.getsockname()[1]
            finally:
                process.kill()


def loading(bench: Bench) -> None:
    """Each side's time for a program with no payload is taken off, so that gdb's start does not count."""
    table = Table(f"loading {LOADED >> 10} KiB, in ms", {"gdb": ".0f", "Outboard": ".0f", "ratio": ".2f"})
    Path("payload").write_bytes(random.Random(1).randbytes(LOADED))
    Path("payload.s").write_text('.section .rodata\n.incbin "payload"\n')
    for machine, qemu in BOARDS.items():
        small, large = build(bench, machine, "small", 0, 0), build(bench, machine, "large", 0, 0, "payload.s")
        with server([*qemu, "-kernel", small]) as port:
            gdb = ["gdb-multiarch", "-nx", "-batch", "-ex", f"target remote 127.0.0.1:{port}", "-ex", "load", "-ex", "disconnect"]
            outboard: Command = [bench.outboard, "run", "--target", f"gdb:{port}"]
            times = milliseconds(3 * bench.tries, [*gdb, small], [*gdb, large], [*outboard, small], [*outboard, large])
        theirs, ours = times[1] - times[0], times[3] - times[2]
        table.row(machine, theirs, ours, ours / theirs)
    table.targets({"ratio": 1})


def costs(bench: Bench) -> None:
    overhead(bench)
    loading(bench)
