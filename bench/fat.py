"""What device/fat costs a firmware in flash and in stack. docs/fat.md has the figures."""

import re
from pathlib import Path

from measure import output_of, run
from table import Table
from workloads import DEVICE, Bench

CORES = [
    ("Cortex-M4", "arm-none-eabi", "-mcpu=cortex-m4 -mthumb"),
    ("Cortex-M0", "arm-none-eabi", "-mcpu=cortex-m0 -mthumb"),
    ("RV32IMC", "riscv64-unknown-elf", "-march=rv32imc -mabi=ilp32"),
]


def compile_small(prefix: str, options: str, source: Path) -> tuple[int, int]:
    """Into small.o, as a firmware would. Returns the bytes of its code and of its variables."""
    run([f"{prefix}-gcc", *f"{options} -Os -std=c99 -ffreestanding -c".split(), source, "-o", "small.o"])
    code, data, bss = map(int, output_of(f"{prefix}-size", "small.o").splitlines()[1].split()[:3])
    return code, data + bss


def deepest_stack(graph: str) -> int:
    """From the call graph that GCC writes, which has the size of each frame."""
    frames = dict(re.findall(r'title: "([^"]+)" label: "[^"]*\\n(\d+) bytes', graph))
    calls = re.findall(r'sourcename: "([^"]+)" targetname: "([^"]+)"', graph)

    def depth(function: str) -> int:
        below = [depth(callee) for caller, callee in calls if caller == function]
        return int(frames.get(function, 0)) + max(below, default=0)

    return max(map(depth, frames))


def costs(_: Bench) -> None:
    table = Table("device/fat, bytes", {"code": "d", "target": "d", "data": "d", "stack": "d", "also needs": ""})
    for core, prefix, options in CORES:
        code, data = compile_small(prefix, f"{options} -fcallgraph-info=su", DEVICE / "fat/fat.c")
        stack = deepest_stack(Path("small.ci").read_text())
        needs = " ".join(output_of(f"{prefix}-nm", "--undefined-only", "--just-symbols", "small.o").split())
        table.row(core, code, 1200 if core == "Cortex-M4" else None, data, stack, needs or "nothing")
