"""Kernels beside native code, and the costs of threads and launches. docs/launching.md has the figures."""

from measure import Command, best, output_of, run, weigh
from simulator import OVER_NATIVE
from table import Table
from workloads import BENCH, Bench, Guest, compiled_share, native


def kernels(bench: Bench) -> None:
    """The simulator's workloads, each as one work-item and as a program."""
    for folder, isa in ("scalar", "-march=rv64gc"), ("vector", "-march=rv64gcv"):
        table = Table(f"{folder} kernels", {"native s": ".2f", "launch": ".2f", "compiled": ".2%", "run": ".2f"})
        for source in bench.sources(folder):
            repeats = bench.size(source)
            as_program = bench.elf(source, Guest("virt64", [isa], 512), repeats)
            as_kernel = bench.elf(source, Guest("refsi", [isa, "-DAS_KERNEL"], 512), repeats)
            launcher = bench.ours(as_kernel, "workload", "--global", "1", verb="launch")
            theirs, program, kernel = (
                each.seconds for each in best(bench.tries, native(source, repeats), bench.ours(as_program), launcher)
            )
            table.row(source.stem, theirs, kernel / theirs, compiled_share(), program / theirs)
        geomean, worst = OVER_NATIVE[folder]
        table.geomean({"launch": geomean, "run": None})
        table.worst({"launch": worst, "run": None})


def over_range(bench: Bench, elf: str, kernel: str, times: int, *options: str) -> Command:
    shape = ["--global", f"1024,{round(20000 * bench.seconds) * times}", "--local", "16"]
    return bench.ours(elf, kernel, *shape, "--print", "checksum", *options, verb="launch")


def threads(bench: Bench, elf: str) -> None:
    """Two whole runs at once share nothing but the host, and so show the most that it can give."""
    table = Table("threads", {"one s": ".2f", "two s": ".2f", "speed-up": ".2f", "two processes": ".2f"})
    for kernel in "escape", "dots":
        alone, threaded = over_range(bench, elf, kernel, 2), over_range(bench, elf, kernel, 2, "--threads", "2")
        pair = ["sh", "-c", '"$@" >/dev/null & "$@" && wait $!', "sh", *alone]
        one, two, both = (each.seconds for each in best(bench.tries, alone, threaded, pair))
        table.row(kernel, one, two, one / two, 2 * one / both)
    table.targets({"speed-up": ">= 1.70"})


def work_groups(bench: Bench, elf: str) -> None:
    columns = {"once s": ".2f", "ten times s": ".2f", "ratio": ".2f", "once MB": ".1f", "ten times MB": ".1f"}
    table = Table("work-groups", columns)
    for kernel, least in ("escape", 1), ("empty", 10):
        commands = [over_range(bench, elf, kernel, least * times) for times in (1, 10)]
        once, more = (best(bench.tries, command)[0].seconds for command in commands)
        table.row(kernel, once, more, more / once, *(weigh(command).megabytes for command in commands))
    table.targets({"ratio": 10, "ten times MB": "flat"})


def empty_kernel(bench: Bench, elf: str) -> None:
    library = bench.build / "lib"
    linking = [f"-I{BENCH.parent}/include", f"-L{library}", f"-Wl,-rpath,{library}", "-loutboard"]
    run(["clang-19", "-O2", BENCH / "launch/harness.c", *linking, "-o", "costs"])
    columns = {"call ns": ".2f", "instance ns": ".1f", "in calls": ".1f", "launch ns": ".0f", "in instances": ".1f"}
    table = Table("an empty kernel", columns)
    for label, line in zip(("one thread", "two threads"), output_of("./costs", elf).splitlines(), strict=True):
        call, instance, whole = map(float, line.split())
        table.row(label, call, instance, instance / call, whole, whole / instance)
    table.targets({"in calls": 100, "in instances": 300})


def costs(bench: Bench) -> None:
    elf = bench.elf(BENCH / "launch/kernels.c", Guest("refsi", vlen=512), 0)
    threads(bench, elf)
    work_groups(bench, elf)
    empty_kernel(bench, elf)
