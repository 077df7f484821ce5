#!/usr/bin/python3
"""Times each workload natively, under Outboard and under QEMU. docs/performance.md has the method."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

import boards
import bridge
import fat
import flat
import modules
import reports
import sampler
import tiles

BENCH = Path(__file__).resolve().parent
SAME_RESULTS = ["-O2", "-ffp-contract=off", "-fno-math-errno", f"-I{BENCH}"]
NO_VECTORS = ["-fno-vectorize", "-fno-slp-vectorize"]
CORAL_ISA = "rv32imf_zicsr_zifencei_zbb"


@dataclass
class Run:
    seconds: float
    output: bytes


def run(command: list[str]) -> Run:
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output)
        status = child.wait()
        seconds = time.perf_counter() - start
        if status:
            sys.exit(f"failed: {' '.join(command)}")
        output.seek(0)
        return Run(seconds, output.read())


@dataclass
class Guest:
    """A machine, and how to build for it."""

    label: str
    machine: str
    flags: list[str]
    vlen: int = 128

    def options(self) -> list[str]:
        return ["-m", self.machine, "--set", f"core.vlen={self.vlen}"]


SCALAR_GUESTS = [
    Guest(f"rv{xlen}", f"virt{xlen}", [f"-march=rv{xlen}gc_zba_zbb_zbs"]) for xlen in (32, 64)
]
VECTOR_GUESTS = [Guest(f"vlen {vlen}", "virt32", [], vlen) for vlen in (128, 512)]


def coral_guest(source: Path) -> Guest:
    vectors = "_zve32f_zvl128b" if source.parent.name == "vector" else ""
    return Guest("", "coral-highmem", [f"-march={CORAL_ISA}{vectors}"])


def in_software(source: Path, guest: Guest) -> int:
    """How much less of the work to do, where the core has no instructions for it."""
    return 40 if source.stem == "doubles" and guest.machine == "coral-highmem" else 1


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.scratch = scratch
        self.outboard = str(options.build / "outboard")
        self.sizes: dict[Path, int] = {}

    def sources(self, folder: str) -> list[Path]:
        every = sorted((BENCH / folder).glob("*.c"))
        return [path for path in every if not self.options.only or path.stem in self.options.only]

    def best(self, *commands: list[str]) -> list[Run]:
        """Takes turns, so that a busy moment on the host does not fall on one side alone."""
        rounds = [[run(command) for command in commands] for _ in range(self.options.tries)]
        if len({each.output for runs in rounds for each in runs}) > 1:
            sys.exit(f"the results differ: {commands}")
        return [min(runs, key=attrgetter("seconds")) for runs in zip(*rounds)]

    def native(self, source: Path, repeats: int) -> list[str]:
        program = str(self.scratch / f"{source.stem}-{repeats}")
        flags = ["-march=x86-64-v3"] if source.parent.name == "vector" else NO_VECTORS
        if not os.path.exists(program):
            run(["clang-19", *SAME_RESULTS, *flags, f"-DREPEATS={repeats}", str(source), "-o", program])
        return [program]

    def size(self, source: Path) -> int:
        """The repeats that take about the chosen time natively."""
        repeats = 100
        while source not in self.sizes:
            seconds = run(self.native(source, repeats)).seconds
            if seconds > 0.05:
                self.sizes[source] = round(repeats * self.options.seconds / seconds)
            repeats *= 5
        return self.sizes[source]

    def elf(self, source: Path, guest: Guest, repeats: int) -> str:
        elf = str(self.scratch / f"{source.stem}-{guest.machine}-{guest.vlen}-{repeats}.elf")
        flags = [*SAME_RESULTS, *guest.flags, f"-DREPEATS={repeats}"]
        run([self.outboard, "cc", *guest.options(), *flags, str(source), "-o", elf])
        return elf

    def ours(self, elf: str, *options: str) -> list[str]:
        return [self.outboard, "run", elf, "--json", str(self.scratch / "result.json"), *options]

    def compiled_share(self) -> float:
        result = json.loads((self.scratch / "result.json").read_text())
        return float(100 * result["engine"]["compiled"] / result["instructions"])

    def qemu(self, elf: str, guest: Guest) -> list[str]:
        xlen = guest.machine[-2:]
        cpu = f"rv{xlen},v=true,vext_spec=v1.0,vlen={guest.vlen}"
        return [
            *f"qemu-system-riscv{xlen} -machine virt -cpu {cpu} -bios none".split(),
            *"-display none -nodefaults -semihosting -kernel".split(),
            elf,
        ]

    def slow_ones(self, source: Path, guest: Guest, part: int, native: float) -> list[float]:
        """QEMU and the interpreter run a part of the work. Their start-up is not multiplied."""
        repeats = max(self.size(source) // part, 1)
        elf, empty = self.elf(source, guest, repeats), self.elf(source, guest, 0)
        expected = run(self.native(source, repeats)).output
        ratios = []
        for idle, busy in (
            (self.qemu(empty, guest), self.qemu(elf, guest)),
            (self.ours(empty, "--engine", "interp"), self.ours(elf, "--engine", "interp")),
        ):
            start_up, result = run(idle).seconds, run(busy)
            if result.output != expected:
                sys.exit(f"the results differ: {busy}")
            whole = start_up + (result.seconds - start_up) * self.size(source) / repeats
            ratios.append(whole / native)
        return ratios

    def over_native(self, folder: str, guests: list[Guest], part: int) -> None:
        print(f"\n{folder + ', over native':22}native s  Outboard  compiled      QEMU  interpreter")
        rows = []
        for source in self.sources(folder):
            for guest in guests:
                repeats = self.size(source)
                native, ours = self.best(self.native(source, repeats), self.ours(self.elf(source, guest, repeats)))
                row = [ours.seconds / native.seconds]
                line = f"{source.stem:12}{guest.label:10}{native.seconds:8.2f}{row[0]:10.2f}{self.compiled_share():9.2f}%"
                if not self.options.quick:
                    row += self.slow_ones(source, guest, part, native.seconds)
                    line += f"{row[1]:10.1f}{row[2]:13.1f}"
                print(line, flush=True)
                rows.append(row)
        means = [statistics.geometric_mean(column) for column in zip(*rows)]
        for name, values in (("geomean", means), ("worst", [max(column) for column in zip(*rows)])):
            cells = zip(values, ("18.2f", "20.1f", "13.1f"))
            print(f"{name:22}" + "".join(format(value, form) for value, form in cells))

    def scalar(self) -> None:
        self.over_native("scalar", SCALAR_GUESTS, part=5)

    def vector(self) -> None:
        self.over_native("vector", VECTOR_GUESTS, part=100)

    def timed(self) -> None:
        print(f"\n{'with timing':22}virt32 s  coral-highmem over it")
        ratios = []
        for source in self.sources("scalar") + self.sources("vector"):
            coral = coral_guest(source)
            repeats = self.size(source) // in_software(source, coral)
            plain, timed = self.best(
                *(self.ours(self.elf(source, guest, repeats)) for guest in (Guest("", "virt32", coral.flags), coral))
            )
            ratios.append(timed.seconds / plain.seconds)
            print(f"{source.stem:22}{plain.seconds:8.2f}{ratios[-1]:10.2f}", flush=True)
        print(f"{'geomean':30}{statistics.geometric_mean(ratios):10.2f}")

    def profile(self) -> None:
        print(f"\n{'--profile over none':22}  virt32  coral-highmem")
        rows = []
        for source in self.sources("scalar") + self.sources("vector"):
            row = []
            for guest in VECTOR_GUESTS[0] if source.parent.name == "vector" else SCALAR_GUESTS[0], coral_guest(source):
                elf = self.elf(source, guest, self.size(source) // in_software(source, guest))
                plain, profiled = self.best(self.ours(elf), self.ours(elf, "--profile", str(self.scratch / "profile")))
                row.append(profiled.seconds / plain.seconds)
            print(f"{source.stem:22}{row[0]:8.2f}{row[1]:15.2f}", flush=True)
            rows.append(row)
        means = [statistics.geometric_mean(column) for column in zip(*rows)]
        print(f"{'geomean':22}{means[0]:8.2f}{means[1]:15.2f}")

    def diagnosis(self) -> None:
        print(f"\n{'on over off':22}stack check   --check, on the interpreter")
        rows = []
        for folder, guest, part in (("scalar", SCALAR_GUESTS[0], 40), ("vector", VECTOR_GUESTS[0], 200)):
            for source in self.sources(folder):
                whole, short = (self.elf(source, guest, max(self.size(source) // n, 1)) for n in (1, part))
                bare, guarded = self.best(self.ours(whole, "--no-stack-check"), self.ours(whole))
                plain, checked = self.best(self.ours(short, "--engine", "interp"), self.ours(short, "--check"))
                rows.append((guarded.seconds / bare.seconds, checked.seconds / plain.seconds))
                print(f"{source.stem:22}{rows[-1][0]:11.2f}{rows[-1][1]:10.2f}", flush=True)
        means = [statistics.geometric_mean(column) for column in zip(*rows)]
        print(f"{'geomean':22}{means[0]:11.2f}{means[1]:10.2f}")

    def as_kernels(self, folder: str) -> None:
        print(f"\n{folder + ' kernels':22}native s    launch  compiled       run")
        isa = "-march=rv64gc" if folder == "scalar" else "-march=rv64gcv"
        plain, guest = Guest("", "virt64", [isa], 512), Guest("", "refsi", [isa, "-DAS_KERNEL"], 512)
        rows = []
        for source in self.sources(folder):
            repeats = self.size(source)
            native, program, kernel = self.best(
                self.native(source, repeats),
                self.ours(self.elf(source, plain, repeats)),
                self.launcher(self.elf(source, guest, repeats), "workload", "--global", "1"),
            )
            rows.append((kernel.seconds / native.seconds, program.seconds / native.seconds))
            print(
                f"{source.stem:22}{native.seconds:8.2f}{rows[-1][0]:10.2f}{self.compiled_share():9.2f}%{rows[-1][1]:10.2f}",
                flush=True,
            )
        means = [statistics.geometric_mean(column) for column in zip(*rows)]
        print(f"{'geomean':22}{means[0]:18.2f}{means[1]:20.2f}" if rows else "")

    def kernels(self) -> None:
        self.as_kernels("scalar")
        self.as_kernels("vector")

    def launcher(self, elf: str, *options: str) -> list[str]:
        return [self.outboard, "launch", elf, "--json", str(self.scratch / "result.json"), *options]

    def launch(self) -> None:
        elf = self.elf(BENCH / "launch/kernels.c", Guest("", "refsi", [], 512), 0)
        rows = round(20000 * self.options.seconds)

        def over(kernel: str, times: int, *options: str) -> list[str]:
            shape = ["--global", f"1024,{rows * times}", "--local", "16"]
            return self.launcher(elf, kernel, *shape, "--print", "checksum", *options)

        # Two whole runs at once share nothing but the host, and so show the most that it can give.
        print(f"\n{'threads':22}   one s     two s  speed-up  two processes")
        for kernel in ("escape", "dots"):
            alone = over(kernel, 2)
            pair = ["sh", "-c", '"$@" >/dev/null & "$@" && wait $!', "sh", *alone]
            one, two, both = (each.seconds for each in self.best(alone, over(kernel, 2, "--threads", "2"), pair))
            print(f"{kernel:22}{one:8.2f}{two:10.2f}{one / two:10.2f}{2 * one / both:15.2f}", flush=True)

        print(f"\n{'work-groups':22}  once s  ten times     ratio   once MB  ten times")
        for kernel in ("escape", "empty"):
            commands = [over(kernel, times * (10 if kernel == "empty" else 1)) for times in (1, 10)]
            once, more = (self.best(command)[0].seconds for command in commands)
            small, large = (self.peak_mb(command) for command in commands)
            print(f"{kernel:22}{once:8.2f}{more:11.2f}{more / once:10.2f}{small:10.1f}{large:11.1f}", flush=True)

        costs, library = str(self.scratch / "costs"), self.options.build.resolve() / "lib"
        linking = [f"-I{BENCH.parent}/include", f"-L{library}", f"-Wl,-rpath,{library}", "-loutboard"]
        run(["clang-19", "-O2", str(BENCH / "launch/harness.c"), *linking, "-o", costs])
        print(run([costs, elf]).output.decode(), end="")

    def boards(self) -> None:
        boards.overhead(self.outboard, self.scratch, self.options.tries)
        boards.loading(self.outboard, self.scratch, self.options.tries)

    def bridge(self) -> None:
        bridge.round_trips(self.outboard, self.scratch)
        guest = Guest("", "coral-highmem", [])
        sources = [each for each in self.sources("scalar") + self.sources("vector") if each.stem in bridge.WORKLOADS]
        programs = {source.stem: self.elf(source, guest, self.size(source)) for source in sources}
        bridge.served_over_run(self.outboard, programs, self.options.tries)

    def flat_source(self) -> Path:
        source = self.scratch / "flat.c"
        source.write_text(flat.source())
        return source

    def system(self) -> None:
        print(f"\n{'beside QEMU':22}Outboard s    QEMU s     ratio  compiled")
        guest, large = SCALAR_GUESTS[0], self.flat_source()
        for source, repeats in (
            (large, self.size(large)),
            (BENCH / "system/device.c", round(60000 * self.options.seconds)),
            (BENCH / "system/trivial.c", 0),
        ):
            elf = self.elf(source, guest, repeats)
            ours, qemu = self.best(self.ours(elf), self.qemu(elf, guest))
            print(
                f"{source.stem:22}{ours.seconds:10.4f}{qemu.seconds:10.4f}"
                f"{ours.seconds / qemu.seconds:10.2f}{self.compiled_share():9.2f}%",
                flush=True,
            )

    def peak_mb(self, command: list[str]) -> float:
        """By GNU time, since a child of this process starts out as large as it is."""
        report = self.scratch / "resident"
        run(["time", "-f", "%M", "-o", str(report), *command])
        return int(report.read_text()) / 1024

    def resident_mb(self, source: Path, guest: Guest, repeats: int) -> float:
        return self.peak_mb(self.ours(self.elf(source, guest, repeats)))

    def modules(self) -> None:
        modules.table(self.outboard, self.sources("scalar"), self.scratch)

    def fat(self) -> None:
        fat.table(self.scratch)

    def tiles(self) -> None:
        tiles.cycles(os.path.abspath(self.outboard), self.scratch.resolve())

    def frames(self) -> None:
        tiles.host(os.path.abspath(self.outboard), self.scratch.resolve(), self.options.tries)

    def sampler(self) -> None:
        sampler.table(self.outboard, self.scratch)

    def reports(self) -> None:
        elf = self.elf(self.flat_source(), Guest("", "virt32", ["-g"]), 1)
        reports.table(self.options.build, elf, self.scratch, self.options.tries)

    def memory(self) -> None:
        print(f"\n{'peak resident MB':22}    once  ten times as long")
        print(f"{'trivial':22}{self.resident_mb(BENCH / 'system/trivial.c', SCALAR_GUESTS[0], 0):8.1f}")
        calls, profile = BENCH / "scalar/calls.c", str(self.scratch / "profile")
        elves = (self.elf(calls, SCALAR_GUESTS[0], self.size(calls) * times // 2) for times in (1, 10))
        once, longer = (self.peak_mb(self.ours(elf, "--profile", profile)) for elf in elves)
        print(f"{'calls, with --profile':22}{once:8.1f}{longer:10.1f}", flush=True)
        for source, guest in (
            (self.flat_source(), SCALAR_GUESTS[0]),
            (BENCH / "vector/depthwise.c", Guest("", "coral-highmem", [])),
        ):
            once, longer = (self.resident_mb(source, guest, self.size(source) * times) for times in (1, 10))
            print(f"{source.stem:22}{once:8.1f}{longer:10.1f}", flush=True)


def main() -> None:
    tables = ["scalar", "vector", "timed", "profile", "diagnosis", "system", "memory", "kernels", "launch", "tiles", "frames", "fat", "modules", "boards", "bridge", "sampler", "reports"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(tables)}; by default all")
    parser.add_argument("--only", type=lambda text: text.split(","), help="workloads, as in hash,sort")
    parser.add_argument("--quick", action="store_true", help="leave out QEMU and the interpreter")
    parser.add_argument("--seconds", type=float, default=0.5, help="native time to size each to")
    parser.add_argument("--tries", type=int, default=3, help="runs to take the best of")
    parser.add_argument("--build", type=Path, default=BENCH.parent / "build")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the programs there")
    options = parser.parse_args()
    if set(options.tables) - set(tables):
        parser.error(f"the tables are {', '.join(tables)}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options, options.keep or Path(scratch))
        bench.scratch.mkdir(parents=True, exist_ok=True)
        for table in options.tables or tables:
            getattr(bench, table)()


if __name__ == "__main__":
    main()
