"""How well `outboard tile` streams, in simulated cycles and on the host. docs/tiling.md has the figures."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from measure import Command, best, last_result, run
from table import Table
from workloads import BENCH, DEVICE, NO_VECTORS, Bench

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


def make_inputs() -> None:
    dice = np.random.default_rng(1)
    for name in "ab":
        np.save(name, dice.integers(0, 256, (1080, 1920), np.uint8))
    for name in "st":
        np.save(name, dice.integers(-1020, 1021, (1080, 1920), np.int16))
    np.save("large", dice.integers(0, 256, (3 * 1080, 6400), np.uint8))
    np.save("3x3", [[0, -1, 0], [-1, 5, -1], [0, -1, 0]])
    np.save("5x5", np.outer([1, 4, 6, 4, 1], [1, 4, 6, 4, 1]))


def cycles(bench: Bench) -> None:
    def result_of(command: str, *options: str) -> Any:
        run([bench.outboard, "tile", *command.split(), "--json", "result.json", *options])
        return last_result()

    make_inputs()
    columns = dict.fromkeys(["tile", "compute", "DMA", "total", "over limit", "over best"], ".3f")
    table = Table("cycles a pixel", columns | {"TI's rule": ".2f", "portable": ".1f"})
    for command in COMMANDS:
        ours = result_of(command, "--sweep")
        portable = result_of(command, *PORTABLE, *NO_VECTORS)["compute_cycles"]
        compute, dma, total = ours["compute_cycles"], ours["dma_cycles"], ours["cycles"]
        by_ti_rule = next(trial["cycles"] for trial in ours["sweep"] if trial["ti_rule"])
        a_pixel = [count / (ours["width"] * ours["height"]) for count in (compute, dma, total)]
        ratios = [total / max(compute, dma), total / ours["sweep"][0]["cycles"], by_ti_rule / total, portable / compute]
        table.row(command.split()[0], "{width}x{height}".format(**ours["tile"]), *a_pixel, *ratios)
    table.targets({"over limit": 1.05, "over best": 1.03, "TI's rule": ">= 1.00", "portable": ">= 8.0"})


def frames(bench: Bench) -> None:
    def ours(image: str, *options: str) -> Command:
        return [bench.outboard, "tile", EDGES, image, "-o", "out.npy", *options]

    make_inputs()
    np.load("a.npy").tofile("a.raw")
    libraries = [DEVICE / name for name in ("dma", "tile", "vision")]
    sources = [path for folder in (BENCH / "tiles", *libraries) for path in folder.glob("*.c")]
    flags = ["-O2", "-march=x86-64-v3", "-fno-math-errno", *(f"-I{folder}" for folder in libraries)]
    run(["clang-19", *flags, *sources, "-o", "native"])

    table = Table(EDGES, {"seconds": ".2f", "against": ".2f", "ratio": ".2f", "target": ".2f"})
    simulated, native = best(bench.tries, ours("a.npy", "--frames", "500"), ["sh", "-c", "./native 500 <a.raw >out.raw"])
    if np.load("out.npy").tobytes() != Path("out.raw").read_bytes():
        sys.exit("the results differ")
    table.row("500 frames, native", simulated.seconds, native.seconds, simulated.seconds / native.seconds, 5)
    once, larger = best(bench.tries, ours("a.npy"), ours("large.npy"))
    table.row("10 times the pixels", larger.seconds, once.seconds, larger.seconds / once.seconds, 10)
