"""How well `outboard tile` streams, in simulated cycles and on the host. docs/tiling.md has the figures."""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

BENCH = Path(__file__).resolve().parent
DEVICE = BENCH.parent / "device"
EDGES = "sobel3x3,magnitude"
COMMANDS = [
    "add a.npy b.npy",
    "subtract a.npy b.npy",
    "absdiff a.npy b.npy",
    "threshold:128 a.npy",
    "box3x3 a.npy",
    "gaussian3x3 a.npy",
    "sobel3x3 a.npy",
    "magnitude s.npy t.npy",
    "median3x3 a.npy",
    "erode3x3 a.npy",
    "dilate3x3 a.npy",
    "convolve:3x3.npy a.npy",
    "convolve:5x5.npy:256 a.npy",
    "narrow s.npy",
    f"{EDGES} a.npy",
]
# A source on the command line takes the place of the library's own.
PORTABLE = [str(DEVICE / "vision/vision_portable.c"), "-DOB_VISION_PORTABLE", "-O2", "-fno-math-errno"]
NO_VECTORS = ["-fno-vectorize", "-fno-slp-vectorize"]


def make_inputs(scratch: Path) -> None:
    dice = np.random.default_rng(1)
    for name in "ab":
        np.save(scratch / name, dice.integers(0, 256, (1080, 1920), np.uint8))
    for name in "st":
        np.save(scratch / name, dice.integers(-1020, 1021, (1080, 1920), np.int16))
    np.save(scratch / "large", dice.integers(0, 256, (3 * 1080, 6400), np.uint8))
    np.save(scratch / "3x3", [[0, -1, 0], [-1, 5, -1], [0, -1, 0]])
    np.save(scratch / "5x5", np.outer([1, 4, 6, 4, 1], [1, 4, 6, 4, 1]))


def seconds_of(scratch: Path, *command: str) -> float:
    start = time.perf_counter()
    done = subprocess.run(command, cwd=scratch, stderr=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(f"failed: {' '.join(command)}\n{done.stderr}")
    return time.perf_counter() - start


def cycles(outboard: str, scratch: Path) -> None:
    def result_of(command: str, *options: str) -> Any:
        seconds_of(scratch, outboard, "tile", *command.split(), "--json", "result.json", *options)
        return json.loads((scratch / "result.json").read_text())

    make_inputs(scratch)
    print(f"\n{'cycles a pixel':22}    tile  compute     DMA   total  over limit  over best  TI's rule  portable")
    for command in COMMANDS:
        ours = result_of(command, "--sweep")
        portable = result_of(command, *PORTABLE, *NO_VECTORS)["compute_cycles"]
        compute, dma, total = ours["compute_cycles"], ours["dma_cycles"], ours["cycles"]
        by_ti_rule = next(trial["cycles"] for trial in ours["sweep"] if trial["ti_rule"])
        pixels = ours["width"] * ours["height"]
        print(
            f"{command.split()[0]:22}{'{width}x{height}'.format(**ours['tile']):>8}"
            f"{compute / pixels:9.3f}{dma / pixels:8.3f}{total / pixels:8.3f}{total / max(compute, dma):12.3f}"
            f"{total / ours['sweep'][0]['cycles']:11.3f}{by_ti_rule / total:11.2f}{portable / compute:10.1f}",
            flush=True,
        )


def host(outboard: str, scratch: Path, tries: int) -> None:
    def best(*commands: list[str]) -> list[float]:
        rounds = [[seconds_of(scratch, *command) for command in commands] for _ in range(tries)]
        return [min(times) for times in zip(*rounds)]

    def ours(image: str, *options: str) -> list[str]:
        return [outboard, "tile", EDGES, image, "-o", "out.npy", *options]

    make_inputs(scratch)
    np.load(scratch / "a.npy").tofile(scratch / "a.raw")
    libraries = [DEVICE / name for name in ("dma", "tile", "vision")]
    sources = [str(path) for folder in (BENCH / "tiles", *libraries) for path in folder.glob("*.c")]
    flags = ["-O2", "-march=x86-64-v3", "-fno-math-errno", *(f"-I{folder}" for folder in libraries)]
    seconds_of(scratch, "clang-19", *flags, *sources, "-o", "native")

    simulated, native = best(ours("a.npy", "--frames", "500"), ["sh", "-c", "./native 500 <a.raw >out.raw"])
    if np.load(scratch / "out.npy").tobytes() != (scratch / "out.raw").read_bytes():
        sys.exit("the results differ")
    once, larger = best(ours("a.npy"), ours("large.npy"))
    print(f"\n{EDGES:22} seconds  against     ratio")
    print(f"{'500 frames, native':22}{simulated:8.2f}{native:9.2f}{simulated / native:10.2f}")
    print(f"{'10 times the pixels':22}{larger:8.2f}{once:9.2f}{larger / once:10.2f}")
