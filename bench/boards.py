"""What Outboard adds to QEMU's time, and how fast it loads. docs/targets.md has the method."""

import contextlib
import random
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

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
HOLDER = '.section .rodata\n.incbin "{}"\n'


def seconds_of(command: list[str]) -> float:
    start = time.perf_counter()
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        sys.exit(f"failed: {' '.join(command)}\n{done.stderr.decode()}")
    return time.perf_counter() - start


def best(tries: int, *measures: Callable[[], float]) -> list[float]:
    """Takes turns, so that a busy moment on the host does not fall on one side alone."""
    return [min(times) for times in zip(*([measure() for measure in measures] for _ in range(tries)))]


def build(outboard: str, machine: str, scratch: Path, name: str, turns: int, lines: int, *more: str) -> str:
    source, elf = scratch / "spin.c", str(scratch / f"{machine}-{name}.elf")
    source.write_text(SPIN)
    seconds_of([outboard, "cc", "-m", machine, f"-DTURNS={turns}", f"-DLINES={lines}", str(source), *more, "-o", elf])
    return elf


def overhead(outboard: str, scratch: Path, tries: int) -> None:
    print(f"\n{'run, in ms':<28}{'QEMU':>10}{'Outboard':>10}{'ratio':>8}")
    for machine, qemu in BOARDS.items():
        for name, turns, lines in [("trivial", 0, 0), ("long", 100_000_000, 0), (f"{LINES} lines", 0, LINES)]:
            elf = build(outboard, machine, scratch, "run", turns, lines)
            alone = [*qemu, *PLAIN, "-icount", "shift=3,sleep=off", "-semihosting", "-kernel", elf]
            theirs, ours = best(
                tries if turns else 3 * tries, lambda: seconds_of(alone), lambda: seconds_of([outboard, "run", elf])
            )
            print(f"{machine + ', ' + name:<28}{theirs * 1e3:>10.0f}{ours * 1e3:>10.0f}{ours / theirs:>8.2f}")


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


def loading(outboard: str, scratch: Path, tries: int) -> None:
    """Each side's time for a program with no payload is taken off, so that gdb's start does not count."""
    print(f"\n{f'loading {LOADED >> 10} KiB, in ms':<28}{'gdb':>10}{'Outboard':>10}{'ratio':>8}")
    (scratch / "payload").write_bytes(random.Random(1).randbytes(LOADED))
    (scratch / "payload.s").write_text(HOLDER.format(scratch / "payload"))
    for machine, qemu in BOARDS.items():
        small = build(outboard, machine, scratch, "small", 0, 0)
        large = build(outboard, machine, scratch, "large", 0, 0, str(scratch / "payload.s"))
        with server([*qemu, "-kernel", small]) as port:
            gdb = ["gdb-multiarch", "-nx", "-batch", "-ex", f"target remote 127.0.0.1:{port}", "-ex", "load", "-ex", "disconnect"]
            run = [outboard, "run", "--target", f"gdb:{port}"]
            times = best(
                3 * tries,
                lambda: seconds_of([*gdb, small]),
                lambda: seconds_of([*gdb, large]),
                lambda: seconds_of([*run, small]),
                lambda: seconds_of([*run, large]),
            )
        theirs, ours = times[1] - times[0], times[3] - times[2]
        print(f"{machine:<28}{theirs * 1e3:>10.0f}{ours * 1e3:>10.0f}{ours / theirs:>8.2f}")
