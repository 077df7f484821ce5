"""How every table runs a command, times it and weighs it."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any

Command = Sequence[str | Path]


@dataclass
class Run:
    seconds: float
    output: bytes
    megabytes: float = 0


def run(command: Command, keeps_output: bool = True) -> Run:
    """The output goes to files, so that nothing else needs a processor while the clock runs."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        status = subprocess.call(
            command, stdin=subprocess.DEVNULL, stdout=output if keeps_output else subprocess.DEVNULL, stderr=errors
        )
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if status:
            sys.exit(f"failed: {' '.join(map(str, command))}\n{errors.read().decode(errors='replace')}")
        return Run(seconds, output.read())


def output_of(*command: str | Path) -> str:
    return run(command).output.decode()


def weigh(command: Command) -> Run:
    """With its peak memory. GNU time finds that, since a child of ours starts out as large as we are."""
    seconds = run(["time", "-f", "%M", "-o", "resident", *command], keeps_output=False).seconds
    return Run(seconds, b"", int(Path("resident").read_text()) / 1024)


def best(tries: int, *sides: Command | Callable[[], Run], alike: bool = True) -> list[Run]:
    """Each side's fastest run. They take turns, so that a busy moment does not fall on one alone."""
    rounds = [[side() if callable(side) else run(side) for side in sides] for _ in range(tries)]
    if alike and len({each.output for runs in rounds for each in runs}) > 1:
        sys.exit(f"the results differ: {sides}")
    return [min(runs, key=attrgetter("seconds")) for runs in zip(*rounds)]


def last_result() -> Any:
    return json.loads(Path("result.json").read_text())
