"""Coral's bridge: the client's round trips, and what `serve` costs. docs/bridge.md has the method."""

import contextlib
import random
import select
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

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
    .incbin "{}"
    .size data, . - data
"""


@contextlib.contextmanager
def serving(outboard: str, *options: str) -> Iterator[int]:
    command = [outboard, "serve", "--bridge=0", *options]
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


def count_round_trips(command: list[str], port: int) -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(30)
        with subprocess.Popen([*command, target(listener.getsockname()[1])]) as child:
            with listener.accept()[0] as client, socket.create_connection(("127.0.0.1", port)) as server:
                trips = relay(client, server)
    if child.returncode:
        sys.exit(f"failed: {' '.join(command)}")
    return trips


def round_trips(outboard: str, scratch: Path) -> None:
    data, source, elf = (scratch / f"holder.{suffix}" for suffix in ("bin", "S", "elf"))
    data.write_bytes(random.Random(0).randbytes(SIZE))
    source.write_text(HOLDER.format(data))
    subprocess.run([outboard, "cc", "-m", "coral-highmem", "-nostdlib", source, "-o", elf], check=True)
    print(f"\n{'round trips, 32 KiB':22}Outboard  upstream     ratio")
    for version, (begin, page, line) in UPSTREAM.items():
        with serving(outboard, "-m", "coral-highmem", f"--protocol={version}") as port:
            ours = count_round_trips([outboard, "run", str(elf), f"--expect=data={data}"], port)
        theirs = begin + page * SIZE // PAGE + line * SIZE // LINE
        print(f"{f'version {version}':22}{ours:8}{theirs:10}{ours / theirs:10.4f}", flush=True)


def served_over_run(outboard: str, programs: dict[str, str], tries: int) -> None:
    """The programs are for coral-highmem. Each try has a new server, whose start is on the clock."""
    print(f"\n{'through serve':22}   run s   serve s     ratio")
    for name, elf in programs.items():
        direct, served = [], []
        for _ in range(tries):
            start = time.perf_counter()
            expected = subprocess.check_output([outboard, "run", elf])
            middle = time.perf_counter()
            with serving(outboard, "-m", "coral-highmem") as port:
                output = subprocess.check_output([outboard, "run", elf, target(port)])
                served.append(time.perf_counter() - middle)
            direct.append(middle - start)
            if output != expected:
                sys.exit(f"the results differ: {name}")
        print(f"{name:22}{min(direct):8.2f}{min(served):10.2f}{min(served) / min(direct):10.2f}", flush=True)
