#!/usr/bin/python3
"""Measures Outboard against its targets, a table at a time. docs/performance.md has the method."""

import argparse
import contextlib
import tempfile
from pathlib import Path

import boards
import bridge
import fat
import launch
import modules
import reports
import sampler
import simulator
import tiles
from workloads import BENCH, Bench

TABLES = {
    "scalar": simulator.scalar,
    "vector": simulator.vector,
    "timed": simulator.timed,
    "profile": simulator.profile,
    "diagnosis": simulator.diagnosis,
    "system": simulator.system,
    "memory": simulator.memory,
    "kernels": launch.kernels,
    "launch": launch.costs,
    "tiles": tiles.cycles,
    "frames": tiles.frames,
    "fat": fat.costs,
    "modules": modules.costs,
    "boards": boards.costs,
    "bridge": bridge.costs,
    "sampler": sampler.costs,
    "reports": reports.costs,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(TABLES)}; by default all")
    parser.add_argument("--only", type=lambda text: text.split(","), default=[], help="workloads, as in hash,sort")
    parser.add_argument("--quick", action="store_true", help="leave QEMU and the interpreter out of scalar and vector")
    parser.add_argument("--seconds", type=float, default=0.5, help="native time to size each workload to")
    parser.add_argument("--tries", type=int, default=3, help="runs to take the best of")
    parser.add_argument("--build", type=Path, default=BENCH.parent / "build")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the programs there")
    options = parser.parse_args()
    if set(options.tables) - set(TABLES):
        parser.error(f"the tables are {', '.join(TABLES)}")
    bench = Bench(options.build.resolve(), options.only, options.quick, options.seconds, options.tries)
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(options.keep or scratch):
        for name in options.tables or TABLES:
            TABLES[name](bench)


if __name__ == "__main__":
    main()
