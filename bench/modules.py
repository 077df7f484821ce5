"""What a module costs: the loader's code, RAM, and instructions. docs/modules.md has the figures."""

import json
import re
import statistics
from pathlib import Path

from fat import CORES, output_of

BENCH = Path(__file__).resolve().parent
LOADER = BENCH.parent / "device/module/module.c"
# With their settings. QEMU's stm32f4 has two RAMs side by side, and one workload needs both.
MACHINES: dict[str, list[str]] = {
    "stm32f4": ["--set", "sram.size=192K", "--set", "sram3.base=0x10000000"],
    "virt32": [],
    "malta": [],
}
ROUNDS = 4


def loader(scratch: Path) -> None:
    print(f"\n{'device/module, bytes':22}    code    data  instance")
    built, probe = scratch / "module.o", scratch / "instance.c"
    probe.write_text(f'#include "{LOADER}"\nob_module instance;\n')
    for core, prefix, options in CORES:
        if "M0" in core:  # it has no Thumb-2
            continue
        sizes = []
        for source in (LOADER, probe):
            output_of(f"{prefix}-gcc", *f"{options} -Os -std=c99 -ffreestanding -c".split(), source, "-o", built)
            code, data, bss = map(int, output_of(f"{prefix}-size", built).splitlines()[1].split()[:3])
            sizes.append(data + bss)
        print(f"{core:22}{code:8}{sizes[0]:8}{sizes[1] - sizes[0]:10}")


def execute(outboard: str, program: Path) -> tuple[int, str]:
    result = program.with_suffix(".json")
    output = output_of(outboard, "run", program, "--json", result)
    return json.loads(result.read_text())["instructions"], output


def work(outboard: str, verb: str, options: list[str | Path], scratch: Path) -> tuple[int, str]:
    """The instructions of some rounds alone, without start-up or loading; and the checksum."""
    program = scratch / ("work.obm" if verb == "pack" else "work.elf")
    runs = []
    for rounds in (ROUNDS, 2 * ROUNDS):
        output_of(outboard, verb, *options, f"-DREPEATS=({{ volatile int n = {rounds}; n; }})", "-o", program)
        runs.append(execute(outboard, program))
    return runs[1][0] - runs[0][0], runs[1][1]


def instructions(outboard: str, sources: list[Path], scratch: Path) -> None:
    print(f"\n{'module over static':22}" + "".join(f"{machine:>10}" for machine in MACHINES) + "  table and thunks, bytes")
    rows = []
    for source in sources:
        row, extras = [], []
        for machine, settings in MACHINES.items():
            options: list[str | Path] = ["-m", machine, *settings, "-Os", "-fno-vectorize", f"-I{BENCH}", source]
            static, expected = work(outboard, "cc", options, scratch)
            module, checksum = work(outboard, "pack", options, scratch)
            if checksum != expected:
                raise SystemExit(f"the results differ: {source} on {machine}")
            row.append(module / static)
            shown = output_of(outboard, "inspect", scratch / "work.obm")
            extras.append(sum(map(int, re.findall(r"(\d+)  (?:address table|thunks)", shown))))
        print(f"{source.stem:22}" + "".join(f"{ratio:10.3f}" for ratio in row), "".join(f"{size:8}" for size in extras), flush=True)
        rows.append(row)
    print(f"{'geomean':22}" + "".join(f"{statistics.geometric_mean(column):10.3f}" for column in zip(*rows)))


def table(outboard: str, sources: list[Path], scratch: Path) -> None:
    loader(scratch)
    instructions(outboard, sources, scratch)
