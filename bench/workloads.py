"""The workloads: which ones to run, how large to make them, and how to build them."""

from dataclasses import dataclass, field
from pathlib import Path

import flat
from measure import Command, last_result, run

BENCH = Path(__file__).resolve().parent
DEVICE = BENCH.parent / "device"
SAME_RESULTS = ["-O2", "-ffp-contract=off", "-fno-math-errno", f"-I{BENCH}"]
NO_VECTORS = ["-fno-vectorize", "-fno-slp-vectorize"]


@dataclass
class Guest:
    """A machine, and how to build for it."""

    machine: str
    flags: list[str] = field(default_factory=list)
    vlen: int = 128


@dataclass
class Bench:
    """What every table is given. It runs in a scratch folder, and makes its files there."""

    build: Path
    only: list[str]
    quick: bool
    seconds: float
    tries: int
    sizes: dict[Path, int] = field(default_factory=dict)

    @property
    def outboard(self) -> Path:
        return self.build / "outboard"

    def sources(self, *folders: str) -> list[Path]:
        every = [path for folder in folders for path in sorted((BENCH / folder).glob("*.c"))]
        return [path for path in every if not self.only or path.stem in self.only]

    def size(self, source: Path) -> int:
        """The repeats that take about the chosen time natively."""
        repeats = 100
        while source not in self.sizes:
            seconds = run(native(source, repeats)).seconds
            if seconds > 0.05:
                self.sizes[source] = round(repeats * self.seconds / seconds)
            repeats *= 5
        return self.sizes[source]

    def elf(self, source: Path, guest: Guest, repeats: int) -> str:
        elf = f"{source.stem}-{guest.machine}-{guest.vlen}-{repeats}.elf"
        machine = ["-m", guest.machine, "--set", f"core.vlen={guest.vlen}"]
        run([self.outboard, "cc", *machine, *SAME_RESULTS, *guest.flags, f"-DREPEATS={repeats}", source, "-o", elf])
        return elf

    def ours(self, elf: str, *options: str, verb: str = "run") -> Command:
        return [self.outboard, verb, elf, "--json", "result.json", *options]


def is_vector(source: Path) -> bool:
    return source.parent.name == "vector"


def native(source: Path, repeats: int) -> Command:
    program = Path(f"{source.stem}-{repeats}").resolve()
    flags = ["-march=x86-64-v3"] if is_vector(source) else NO_VECTORS
    if not program.exists():
        run(["clang-19", *SAME_RESULTS, *flags, f"-DREPEATS={repeats}", source, "-o", program])
    return [program]


def flat_source() -> Path:
    source = Path("flat.c")
    source.write_text(flat.source())
    return source


def compiled_share() -> float:
    """Of the last run of `Bench.ours`."""
    return float(last_result()["engine"]["compiled"] / last_result()["instructions"])
