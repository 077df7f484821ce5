"""The simulator's speed and memory, beside native code and QEMU. docs/performance.md has the method."""

import sys
from pathlib import Path

from measure import Command, best, run, weigh
from table import Table
from workloads import BENCH, Bench, Guest, compiled_share, flat_source, is_vector, native

RV32, RV64 = (Guest(f"virt{xlen}", [f"-march=rv{xlen}gc_zba_zbb_zbs"]) for xlen in (32, 64))
VLEN_128, VLEN_512 = (Guest("virt32", vlen=vlen) for vlen in (128, 512))
OVER_NATIVE = {"scalar": (1.6, 2.2), "vector": (3, 6)}  # the targets for the geomean and the worst


def virt32_for(source: Path) -> Guest:
    return VLEN_128 if is_vector(source) else RV32


def coral_for(source: Path) -> Guest:
    return Guest("coral-highmem", ["-march=rv32imf_zicsr_zifencei_zbb" + "_zve32f_zvl128b" * is_vector(source)])


def size_on(bench: Bench, source: Path, guest: Guest) -> int:
    """Coral's core has no instructions for doubles, and so gets less of that work."""
    return bench.size(source) // (40 if source.stem == "doubles" and guest.machine == "coral-highmem" else 1)


def qemu(elf: str, guest: Guest) -> Command:
    xlen = guest.machine[-2:]
    machine = f"qemu-system-riscv{xlen} -machine virt -cpu rv{xlen},v=true,vext_spec=v1.0,vlen={guest.vlen} -bios none"
    return [*machine.split(), *"-display none -nodefaults -semihosting -kernel".split(), elf]


def slow_seconds(bench: Bench, source: Path, guest: Guest, part: int) -> list[float]:
    """Of QEMU and the interpreter. They run a part of the work, and their start-up is not multiplied."""
    repeats = max(bench.size(source) // part, 1)
    elf, empty = bench.elf(source, guest, repeats), bench.elf(source, guest, 0)
    expected = run(native(source, repeats)).output
    seconds = []
    for idle, busy in (
        (qemu(empty, guest), qemu(elf, guest)),
        (bench.ours(empty, "--engine", "interp"), bench.ours(elf, "--engine", "interp")),
    ):
        start_up, result = run(idle).seconds, run(busy)
        if result.output != expected:
            sys.exit(f"the results differ: {busy}")
        seconds.append(start_up + (result.seconds - start_up) * bench.size(source) / repeats)
    return seconds


def over_native(bench: Bench, folder: str, guests: dict[str, Guest], part: int, interpreter_target: int) -> None:
    columns = {"native s": ".2f", "Outboard": ".2f", "compiled": ".2%", "QEMU": ".1f", "interpreter": ".1f"}
    table = Table(f"{folder}, over native", columns)
    for source in bench.sources(folder):
        for label, guest in guests.items():
            repeats = bench.size(source)
            theirs, ours = best(bench.tries, native(source, repeats), bench.ours(bench.elf(source, guest, repeats)))
            cells = [theirs.seconds, ours.seconds / theirs.seconds, compiled_share()]
            if not bench.quick:
                cells += [seconds / theirs.seconds for seconds in slow_seconds(bench, source, guest, part)]
            table.row(f"{source.stem:12}{label}", *cells)
    geomean, worst = OVER_NATIVE[folder]
    table.geomean({"Outboard": geomean, "QEMU": None, "interpreter": interpreter_target})
    table.worst({"Outboard": worst, "QEMU": None, "interpreter": None})


def scalar(bench: Bench) -> None:
    over_native(bench, "scalar", {"rv32": RV32, "rv64": RV64}, part=5, interpreter_target=30)


def vector(bench: Bench) -> None:
    over_native(bench, "vector", {"vlen 128": VLEN_128, "vlen 512": VLEN_512}, part=100, interpreter_target=150)


def timed(bench: Bench) -> None:
    table = Table("timed, over virt32", {"virt32 s": ".2f", "coral-highmem": ".2f"})
    for source in bench.sources("scalar", "vector"):
        coral = coral_for(source)
        elves = (bench.elf(source, guest, size_on(bench, source, coral)) for guest in (Guest("virt32", coral.flags), coral))
        plain, with_timing = best(bench.tries, *map(bench.ours, elves))
        table.row(source.stem, plain.seconds, with_timing.seconds / plain.seconds)
    table.geomean({"coral-highmem": 1.4})


def profile(bench: Bench) -> None:
    def cost(source: Path, guest: Guest) -> float:
        elf = bench.elf(source, guest, size_on(bench, source, guest))
        plain, profiled = best(bench.tries, bench.ours(elf), bench.ours(elf, "--profile", "profile"))
        return profiled.seconds / plain.seconds

    table = Table("--profile over none", {"virt32": ".2f", "coral-highmem": ".2f"})
    for source in bench.sources("scalar", "vector"):
        table.row(source.stem, cost(source, virt32_for(source)), cost(source, coral_for(source)))
    table.geomean({"virt32": 1.5, "coral-highmem": 1.5})


def diagnosis(bench: Bench) -> None:
    """--check is measured against the interpreter, which it runs on."""
    table = Table("on over off", {"stack check": ".2f", "--check": ".2f"})
    for source in bench.sources("scalar", "vector"):
        parts = (1, 200 if is_vector(source) else 40)
        whole, short = (bench.elf(source, virt32_for(source), max(bench.size(source) // part, 1)) for part in parts)
        bare, guarded = best(bench.tries, bench.ours(whole, "--no-stack-check"), bench.ours(whole))
        plain, checked = best(bench.tries, bench.ours(short, "--engine", "interp"), bench.ours(short, "--check"))
        table.row(source.stem, guarded.seconds / bare.seconds, checked.seconds / plain.seconds)
    table.geomean({"stack check": 1.05, "--check": 3})
    table.worst({"--check": 3})


def system(bench: Bench) -> None:
    table = Table("beside QEMU", {"Outboard s": ".4f", "QEMU s": ".4f", "compiled": ".2%", "ratio": ".2f", "target": ".2f"})
    large = flat_source()
    for source, repeats, target in (
        (large, bench.size(large), 1),
        (BENCH / "system/device.c", round(60000 * bench.seconds), 1),
        (BENCH / "system/trivial.c", 0, 0.25),
    ):
        elf = bench.elf(source, RV32, repeats)
        ours, theirs = best(bench.tries, bench.ours(elf), qemu(elf, RV32))
        table.row(source.stem, ours.seconds, theirs.seconds, compiled_share(), ours.seconds / theirs.seconds, target)


def memory(bench: Bench) -> None:
    def peak(source: Path, guest: Guest, repeats: int, *options: str) -> float:
        return weigh(bench.ours(bench.elf(source, guest, repeats), *options)).megabytes

    table = Table("peak resident MB", {"once": ".1f", "ten times as long": ".1f", "target": ".0f"})
    table.row("trivial", peak(BENCH / "system/trivial.c", RV32, 0), None, 10)
    calls = BENCH / "scalar/calls.c"
    profiled = (peak(calls, RV32, bench.size(calls) * times // 2, "--profile", "profile") for times in (1, 10))
    table.row("calls, with --profile", *profiled, "flat")
    for source, guest in (flat_source(), RV32), (BENCH / "vector/depthwise.c", Guest("coral-highmem")):
        table.row(source.stem, *(peak(source, guest, bench.size(source) * times) for times in (1, 10)), "200, flat")
