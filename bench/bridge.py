"""Coral's bridge: the client's round trips, and what `serve` costs. docs/bridge.md has the method."""

import contextlib
import random
import select
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measure import Command, Run, best, run
from table import Table
from workloads import Bench, Guest

SIZE = 32 << 10
LINE, PAGE = 16, 4096
WORKLOADS = ["filter", "hash", "depthwise", "matmul"]

# By version: what Coral's loader takes to begin, to write a page, and to read a line.
UPSTREAM = {1: (2, 3, 10), 2: (1, 1, 1)}

HOLDER = """
    .globl _start, data
_start:
    .word 0x08000073 /* mpause */
    .data
data:
    .incbin "holder.bin"
    .size data, . - data
"""


@contextlib.contextmanager
def serving(bench: Bench, *options: str) -> Iterator[int]:
    command: Command = [bench.outboard, "serve", "-m", "coral-highmem", "--bridge=0", *options]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert server.stdout
            yield int(server.stdout.readline().split()[-1])
        finally:
            server.kill()


def target(port: int) -> str:
    return f"--target=coral:127.0.0.1:{port}"


def relay(client: socket.socket, server: socket.socket) -> int:
    """Passes bytes on until the client leaves. A round trip begins whenever it takes its turn to speak."""
    trips, last = 0, server
    while True:
        speaker = select.select([client, server], [], [])[0][0]
        if not (data := speaker.recv(1 << 16)):
            return trips
        trips += speaker is client and last is server
        (server if speaker is client else client).sendall(data)
        last = speaker


def count_round_trips(command: Command, port: int) -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(30)
        with subprocess.Popen([*command, target(listener.getsockname()[1])]) as child:
            with listener.accept()[0] as client, socket.create_connection(("127.0.0.1", port)) as server:
                trips = relay(client, server)
    if child.returncode:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return trips


def round_trips(bench: Bench) -> None:
    Path("holder.bin").write_bytes(random.Random(0).randbytes(SIZE))
    Path("holder.S").write_text(HOLDER)
    run([bench.outboard, "cc", "-m", "coral-highmem", "-nostdlib", "holder.S", "-o", "holder.elf"])
    table = Table(f"round trips, {SIZE >> 10} KiB", {"Outboard": "d", "upstream": "d", "ratio": ".4f", "target": ".1f"})
    for version, (begin, page, line) in UPSTREAM.items():
        with serving(bench, f"--protocol={version}") as port:
            ours = count_round_trips([bench.outboard, "run", "holder.elf", "--expect=data=holder.bin"], port)
        theirs = begin + page * SIZE // PAGE + line * SIZE // LINE
        table.row(f"version {version}", ours, theirs, ours / theirs, 0.1 if version == 1 else None)


def run_served(bench: Bench, elf: str) -> Run:
    """On a new server, whose start is on the clock."""
    start = time.perf_counter()
    with serving(bench) as port:
        output = run([bench.outboard, "run", elf, target(port)]).output
        return Run(time.perf_counter() - start, output)


def served_over_run(bench: Bench) -> None:
    table = Table("through serve", {"run s": ".2f", "serve s": ".2f", "ratio": ".2f"})
    for source in bench.sources("scalar", "vector"):
        if source.stem in WORKLOADS:
            elf = bench.elf(source, Guest("coral-highmem"), bench.size(source))
            direct, served = best(bench.tries, [bench.outboard, "run", elf], partial(run_served, bench, elf))
            table.row(source.stem, direct.seconds, served.seconds, served.seconds / direct.seconds)
    table.targets({"ratio": 1.2})


def costs(bench: Bench) -> None:
    round_trips(bench)
    served_over_run(bench)
