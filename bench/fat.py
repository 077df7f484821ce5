"""What device/fat costs a firmware in flash and in stack. docs/fat.md has the figures."""

import re
import subprocess
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "device/fat/fat.c"
CORES = [
    ("Cortex-M4", "arm-none-eabi", "-mcpu=cortex-m4 -mthumb"),
    ("Cortex-M0", "arm-none-eabi", "-mcpu=cortex-m0 -mthumb"),
    ("RV32IMC", "riscv64-unknown-elf", "-march=rv32imc -mabi=ilp32"),
]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def deepest_stack(graph: str) -> int:
    """From the call graph that GCC writes, which has the size of each frame."""
    frames = dict(re.findall(r'title: "([^"]+)" label: "[^"]*\\n(\d+) bytes', graph))
    calls = re.findall(r'sourcename: "([^"]+)" targetname: "([^"]+)"', graph)

    def depth(function: str) -> int:
        below = [depth(callee) for caller, callee in calls if caller == function]
        return int(frames.get(function, 0)) + max(below, default=0)

    return max(map(depth, frames))


def table(scratch: Path) -> None:
    print(f"\n{'device/fat, bytes':22}    code    data   stack  also needs")
    built = scratch / "fat.o"
    for core, prefix, options in CORES:
        flags = f"{options} -Os -std=c99 -ffreestanding -fcallgraph-info=su -c".split()
        output_of(f"{prefix}-gcc", *flags, SOURCE, "-o", built)
        code, data, bss = map(int, output_of(f"{prefix}-size", built).splitlines()[1].split()[:3])
        stack = deepest_stack(built.with_suffix(".ci").read_text())
        needs = " ".join(output_of(f"{prefix}-nm", "--undefined-only", "--just-symbols", built).split())
        print(f"{core:22}{code:8}{data + bss:8}{stack:8}  {needs or 'nothing'}")
