"""What a module costs: the loader's code, RAM, and instructions. docs/modules.md has the figures."""

import re
import sys
from pathlib import Path

from fat import CORES, compile_small
from measure import Command, last_result, output_of, run
from table import Table
from workloads import BENCH, DEVICE, Bench

LOADER = DEVICE / "module/module.c"
# With their settings. QEMU's stm32f4 has two RAMs side by side, and one workload needs both.
MACHINES: dict[str, list[str]] = {
    "stm32f4": ["--set", "sram.size=192K", "--set", "sram3.base=0x10000000"],
    "virt32": [],
    "malta": [],
}
ROUNDS = 4


def loader() -> None:
    table = Table("device/module, bytes", {"code": "d", "target": "d", "data": "d", "instance": "d", "its target": "d"})
    probe = Path("instance.c")
    probe.write_text(f'#include "{LOADER}"\nob_module instance;\n')
    for core, prefix, options in CORES:
        if core != "Cortex-M0":  # which has no Thumb-2
            (code, data), (_, with_instance) = (compile_small(prefix, options, source) for source in (LOADER, probe))
            table.row(core, code, 850 if core == "Cortex-M4" else None, data, with_instance - data, 32)


def work(bench: Bench, verb: str, program: str, options: Command) -> tuple[int, bytes]:
    """The instructions of some rounds alone, without start-up or loading; and the checksum."""
    counts = []
    for rounds in ROUNDS, 2 * ROUNDS:
        run([bench.outboard, verb, *options, f"-DREPEATS=({{ volatile int n = {rounds}; n; }})", "-o", program])
        checksum = run(bench.ours(program)).output
        counts.append(last_result()["instructions"])
    return counts[1] - counts[0], checksum


def instructions(bench: Bench) -> None:
    """With the bytes of RAM that the module's table and thunks take."""
    columns = {machine: ".3f" for machine in MACHINES} | {f"{machine} bytes": "d" for machine in MACHINES}
    table = Table("module over static", columns)
    for source in bench.sources("scalar"):
        ratios, sizes = [], []
        for machine, settings in MACHINES.items():
            options: Command = ["-m", machine, *settings, "-Os", "-fno-vectorize", f"-I{BENCH}", source]
            static, expected = work(bench, "cc", "work.elf", options)
            module, checksum = work(bench, "pack", "work.obm", options)
            if checksum != expected:
                sys.exit(f"the results differ: {source} on {machine}")
            ratios.append(module / static)
            shown = output_of(bench.outboard, "inspect", "work.obm")
            sizes.append(sum(map(int, re.findall(r"(\d+)  (?:address table|thunks)", shown))))
        table.row(source.stem, *ratios, *sizes)
    table.geomean(dict.fromkeys(MACHINES, 1.1))


def costs(bench: Bench) -> None:
    loader()
    instructions(bench)
