"""`outboard launch`, against NumPy."""

import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import ENGINES, OUTBOARD, PROGRAMS, ROOT, SAMPLES, build, compiled, line_with, once, outboard, read_json
from test_gdb import Server

EXAMPLES = ROOT / "examples/kernels"
SOURCE = PROGRAMS / "kernels.c"
BARE = [PROGRAMS / "bare_kernels.c"]
AS_UPSTREAM = [*BARE, "-nostdlib", "-T", PROGRAMS / "bare_kernels.ld"]
RECIPES = {
    "ours": [SOURCE, "-Wall", "-Wextra", "-Werror"],
    "unoptimised": [SOURCE, "-O0"],
    "examples": [EXAMPLES / f"{name}.c" for name in ("hello", "saxpy", "transpose")],
    "bare": BARE,
    "upstream": [*AS_UPSTREAM, "-DWITH_VARIABLES"],
    "tutorial": [*AS_UPSTREAM, "-DAS_TUTORIAL"],
}
ABIS = ["wg", "wi", "slice"]
STUMBLE = "stumble --global 16,4 --local 2,1 --stack 16K"


@pytest.fixture
def built():
    return lambda name: once(compiled, "-m", "refsi", *RECIPES[name])


@pytest.fixture
def ours(built):
    return built("ours")


def launch(program, words, status=0):
    done = outboard("launch", "--json", "result.json", program, *shlex.split(words), status=status)
    if status != 125:
        done.result = read_json()
    return done


def line_of(mark):
    return line_with(f"/* {mark} */", SOURCE)


def saved(name, array):
    np.save(name, array)
    return array


def numbers(shape, kind, seed=1):
    return np.random.default_rng(seed).integers(0, 100, shape).astype(kind)


# ---- Our own kernels ----


def ids_of(size, local, offset=(0, 0, 0)):
    ids = np.indices(size[::-1])[::-1].reshape(3, -1).T
    return np.hstack([ids + offset, ids % local, ids // local, np.full((len(ids), 1), 3)])


@pytest.mark.parametrize("abi", ABIS)
def test_ids(ours, abi):
    done = launch(ours, f"identify --global '10, 6,4' --local 2,3,2 --offset 7,0,1 --abi {abi} out:o.npy:u32:240x10")
    assert (done.stdout, done.stderr) == ("", "")
    assert np.array_equal(np.load("o.npy"), ids_of((10, 6, 4), (2, 3, 2), (7, 0, 1)))


@pytest.mark.parametrize("abi", ["wg", "slice"])
def test_more_slices_than_a_command_buffer_has_commands(ours, abi):
    launch(ours, f"identify --global 3,97,101 --abi {abi} out:o.npy:u32:{3 * 97 * 101}x10")
    assert np.array_equal(np.load("o.npy"), ids_of((3, 97, 101), (1, 1, 1)))


def test_values_of_every_size(ours):
    launch(ours, "mix --global 9 i8:-3 f64:0.1 u16:65535 f32:2.5 OUT:a:b.npy:f64:9 i32:-7 u8:200 i64:-9 u8:1 u64:1M")
    assert np.load("a:b.npy").tolist() == [-3, 0.1, 65535, 2.5, -7, 200, -9, 1, 2**20]


def test_results_and_counts_do_not_depend_on_threads_or_engine(ours):
    x, y = saved("x", numbers(7 * 333, "f4")), numbers(7 * 333, "f4", 2)
    values = numbers(192, "u4")
    counts = set()
    for options in ("--engine interp", "--engine interp --threads 3", "--engine jit --threads 2", "--threads 99"):
        saved("y", y)
        values.tofile("values.bin")
        triad = launch(ours, f"triad --global 7 inout:y.npy in:x.npy f32:0.5 u64:333 {options}").result
        scan = launch(ours, f"scan --global 192 --local 64 inout:values.bin local:256 {options}").result
        assert np.array_equal(np.load("y.npy"), y + x / 2)
        assert np.array_equal(np.fromfile("values.bin", "u4"), values.reshape(3, 64).cumsum(1).ravel())
        counts.add(tuple(result[key] for result in (triad, scan) for key in ("cycles", "instructions")))
    assert len(counts) == 1


@pytest.mark.parametrize("abi", ["wg", "slice"])
def test_groups_that_run_at_once_have_their_own_local_memory_and_thread_variables(ours, abi):
    launch(ours, f"hold --global 8 --abi {abi} out:o.npy:u32:8 local:4 local:4")
    ids = np.arange(8)
    assert np.array_equal(np.load("o.npy"), 2 * ids + 10000 + 101 + ids // 4)


def test_only_a_kernel_with_a_barrier_needs_a_hart_for_each_item(ours):
    done = launch(ours, "tally --global 2000 --local 1000 --threads 2 --in bias=1 --print total")
    assert done.stdout == f"total = {2000 * 2001 // 2}\n"


def test_what_harts_print_stays_whole(ours):
    lines = launch(ours, "greet --global 40 --threads 2").stdout.splitlines()
    assert sorted(lines) == sorted(f"{i}: {i / 2:.1f}{'!':>300}" for i in range(40))


@pytest.mark.parametrize("options", ["--check", "--threads 2"])
def test_the_dma_library_gives_each_hart_its_own_engine(ours, options):
    values = saved("v", numbers(64, "u4"))
    launch(ours, f"relay --global 64 --local 32 in:v.npy out:o.npy:u32:64 {options}")
    assert np.array_equal(np.load("o.npy"), values)


def test_examples(built):
    assert launch(built("examples"), "hello --global 8 --local 2").stdout.splitlines() == [
        f"item {i} of group {i // 2}, on hart {i // 2}" for i in range(8)
    ]
    x, y = saved("x", numbers(128, "f4")), saved("y", numbers(128, "f4", 2))
    launch(built("examples"), "saxpy --global 128 --local 64 f32:2.5 in:x.npy inout:y.npy")
    assert np.array_equal(np.load("y.npy"), 2.5 * x + y)
    a, b = saved("a", numbers((12, 12), "f4")), saved("b", numbers((12, 12), "f4", 2))
    launch(EXAMPLES / "matmul.c", "matmul --global 12,12 --local 4,4 in:a.npy in:b.npy out:c.npy:f32:12x12 --check")
    assert np.array_equal(np.load("c.npy"), a @ b)
    image = saved("image", numbers((64, 160), "u1"))
    launch(built("examples"), "transpose --global 5,2 in:image.npy out:t.npy:u8:160x64 local:2K --check")
    assert np.array_equal(np.load("t.npy"), image.T)


def test_cxx_and_a_barrier_behind_a_pointer():
    source = """#include <outboard/kernel.h>
    void (*volatile meet)() = [] { ob_barrier(); };
    OB_KERNEL(hidden) { meet(); }
    enum class Step : short {};
    OB_KERNEL(ramp, Step step, bool up, double *out) { out[ob_global_id(0)] = up * int(step) * ob_global_id(0); }
    """
    elf = build(source, "-m", "refsi", "-Wall", "-Werror", name="ramp.cc")
    launch(elf, "ramp --global 4 i16:3 u8:1 out:o.npy:f64:4")
    assert np.load("o.npy").tolist() == [0, 3, 6, 9]
    assert "use --abi wi" in launch(elf, "hidden --global 4 --local 2", 1).stdout
    launch(elf, "hidden --global 4 --local 2 --abi wi")


def test_the_first_format_of_a_kernel():
    launch(SAMPLES / "kernel-format-1.s", "-nostdlib -e ob_entry_stamp stamp --global 3 out:o.bin:u8:3 u8:65")
    assert Path("o.bin").read_text() == "ABC"


# ---- Bare entry points ----


@pytest.mark.parametrize(
    "program, words",
    [(program, words) for program in ("bare", "upstream") for words in ("by_group", "by_slice --abi SLICE", "by_item")]
    + [("tutorial", "by_slice"), ("tutorial", "by_group --abi wg"), ("tutorial", "by_item --abi wi")],
)
def test_conventions(built, program, words):
    group, item = np.indices((5 * 3 * 2, 16))
    local = 0 if "by_item" in words else 64
    cycles = set()
    for options in ("--threads 2", "--check"):
        saved("o", np.zeros((30, 16), "u4"))
        done = launch(built(program), f"{words} --global 80,3,2 --local 16 u8:7 inout:o.npy u16:300 local:64 {options}")
        assert np.array_equal(np.load("o.npy"), 7 + 300 * group + item + local + 1000)
        cycles.add(done.result["cycles"])
    assert len(cycles) == 1


def test_a_machine_from_a_pipe_gets_more_harts_too():
    elf = build("#include <outboard/kernel.h>\nOB_KERNEL(meet) { ob_barrier(); }", "-m", "refsi")
    outboard("launch", "-m", "-", elf, "meet", "--global", 16, "--local", 16, stdin=outboard("machines", "refsi").stdout)


def test_groups_take_turns_with_static_local_variables(built):
    launch(built("upstream"), "by_turns --global 6 u8:0 out:o.npy:u32:6")
    assert np.load("o.npy").tolist() == list(range(6))


def test_an_elf_with_no_record_of_its_machine_goes_to_refsi(built):
    Path("foreign.elf").write_bytes(built("upstream").read_bytes().replace(b".outboard.", b".stranger."))
    done = launch("foreign.elf", "by_turns --global 1 u8:0 out:o.npy:u32:1 --in extra=1 --print extra --dump extra")
    assert done.stdout.startswith("extra = 17\n")
    assert "11 00 00 00" in done.stdout


# ---- Failures ----


@pytest.mark.parametrize("engine", ENGINES)
def test_a_fault_names_hart_instance_group_and_line(ours, engine):
    before = saved("o", np.array([5], "i4"))
    done = launch(ours, f"{STUMBLE} i32:0 inout:o.npy --engine {engine} --threads 2 --set core.harts=3", 126)
    assert f"kernels.c:{line_of('load')}) on hart 1, instance 4, work-group (4, 2), address 0x48" in done.stderr
    fault = done.result["fault"]
    assert [fault[key] for key in ("hart", "instance", "work_group", "function", "line")] == [
        1, 4, [4, 2, 0], "stumble", line_of("load")
    ]  # fmt: skip
    assert np.array_equal(np.load("o.npy"), before)


@pytest.mark.parametrize(
    "how, status, key, words",
    [
        ("i32:1", 126, "fault", r"stack overflow .* in descend (?s:.*)The stack has 16,384 bytes(?s:.*)with --stack"),
        ("i32:2", 42, "exit", rf"exited with status 42 .*kernels.c:{line_of('fail')}\)"),
        ("i32:3", 126, "fault", rf"kernels.c:{line_of('copy')}\)(?s:.*)the source, 0x0, is not memory"),
        ("i32:4", 126, "fault", r"instruction access fault at pc 0x0 on hart"),
        ("i32:5", 126, "fault", rf"kernels.c:{line_of('exit')}\)(?s:.*)leaves the other instances undone"),
        ("i32:7 --threads 2", 134, "fault", rf"assertion failed at .*kernels.c:{line_of('assert')}\)"),
        ("i32:6 --max-cycles 50000", 124, "limit", rf"limit of 50,000 cycles .*kernels.c:{line_of('spin')}\)"),
        ("i32:6 --timeout 0.05 --threads 2", 124, "limit", r"timeout of 0.05 s"),
    ],
)
def test_no_failure_is_silent(ours, how, status, key, words):
    done = launch(ours, f"{STUMBLE} {how} out:o.npy:i32:1", status)
    assert re.search(words, done.stderr), done.stderr
    assert done.result[key]["work_group"] == [4, 2, 0]
    assert not Path("o.npy").exists()


def test_a_larger_stack(ours):
    launch(ours, f"{STUMBLE} --stack 300K i32:1 out:o.npy:i32:1")
    assert np.load("o.npy") == sum(range(1001))


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    "words, hart, detail",
    [
        ("u32:0 i32:0", 1, r"hart 0 \(instance 0\) has returned without reaching it"),
        ("u32:5 i32:0", 0, r"hart 5 \(instance 5\) has returned without reaching it"),
        ("u32:3 i32:1", 0, rf"hart 3 \(instance 3\) waits at another barrier in stray .*:{line_of('other')}\)"),
    ],
)
def test_a_barrier_that_some_never_reach(ours, threads, words, hart, detail):
    fault = launch(ours, f"stray --global 32 --local 8 --threads {threads} {words}", 126).result["fault"]
    assert [fault[key] for key in ("cause", "hart", "work_group", "line")] == [
        "barrier not reached", hart, [2, 0, 0], line_of("usual")
    ]  # fmt: skip
    assert re.search(detail, fault["detail"])


SCAN = "scan --global 8 in:a.npy"


@pytest.mark.parametrize(
    "words, message",
    [
        ("talley --global 1", "has no kernel 'talley'; it has identify, mix, triad, scan, hold, tally,"),
        ("total --global 1", "has no kernel 'total'"),
        ("--global 1", "needs the name of a kernel"),
        ("tally", "needs a range"),
        ("tally --global 1 --target coral:127.0.0.1:0", "launch cannot use --target coral:127.0.0.1:0"),
        ("tally --global 8,9 --local 2,2", "in y, the local size 2 does not divide the global size 9"),
        ("tally --global 8 --local 0", "the local size is 0 in x"),
        ("tally --global 1,2,3,4", "one to three numbers"),
        ("tally --global 8,", "one to three numbers"),
        ("tally --global 32x32", "as in 1024 or 32,32"),
        ("tally --global 4G,4G,4G", "more work-items than 64 bits"),
        ("tally --global 2 --offset 0xffffffffffffffff", "takes the global ids beyond 64 bits"),
        ("tally --global 64K,64K --local 64K,64K", "a work-group has more items than 32 bits"),
        ("tally --global 1 --abi fast", "takes auto, wg, wi or slice"),
        ("tally --global 1 --threads 0", "takes a positive number"),
        ("tally --global 1 --stack 1G", "at most 256M"),
        ("tally --global 1 --set core.harts=65", "harts"),
        ("tally --global 1 -m virt64", "virt64 has no command processor"),
        ("tally --global 65 --local 65 --abi wi", "a machine can have 64 harts"),
        (f"{SCAN} local:32 --local 8 --set core.harts=4", "refsi has 4 harts; raise core.harts"),
        (f"{SCAN} local:32 --local 8 --abi wg", "has a barrier"),
        (f"{SCAN} local:3M --local 8", "needs 3,145,728 bytes of local memory, and a work-group has 2,097,152"),
        (f"{SCAN} local:lots", "takes a number of bytes"),
        (SCAN, "scan takes 2 arguments, not 1: a pointer, a pointer"),
        (f"{SCAN} f64:1", "argument 2 of scan has to be a pointer, not f64"),
        ("stray --global 1 u32:1 i64:1", "argument 2 of stray has to be i32 or u32, not i64"),
        ("stray --global 1 u32:1 in:a.npy", "not a buffer"),
        (f"{SCAN} a.npy", "'a.npy' needs a prefix"),
        (f"{SCAN} input:a.npy", "An argument is in:FILE,"),
        (f"{SCAN} in:missing.npy", "missing.npy"),
        (f"{SCAN} out:b.npy", "needs a file, a type and a shape"),
        (f"{SCAN} out:b.npy:f32:100000x100000", "out:b.npy:f32:100000x100000: "),
        (f"{SCAN} out:nowhere/b.npy:u8:4", "nowhere/b.npy"),
        (f"{SCAN} out:PROGRAM:u8:4", "would overwrite"),
        (f"{SCAN} local:4 --json a.npy", "--json would overwrite a.npy"),
        ("scan --global 8 inout:a.npy out:a.npy:u8:4", "would both be saved as a.npy"),
    ],
)
def test_bad_input(ours, words, message):
    saved("a", np.zeros(8, "u4"))
    assert message in launch(ours, words.replace("PROGRAM", str(ours)), 125).stderr
    assert [path.name for path in Path().iterdir()] == ["a.npy"]


def test_arguments_past_their_limit(built):
    assert "take more than 4,096 bytes" in launch(built("bare"), "by_group --global 1" + " u64:0" * 513, 125).stderr


def test_bare_entry_points_are_listed_without_the_library(built):
    assert launch(built("bare"), "main_kernel --global 1", 125).stderr.endswith(
        "it has by_group, by_slice, by_item, by_turns\n"
    )


def test_run_points_to_launch(ours, built):
    assert "use outboard launch" in outboard("run", ours, status=125).stderr
    assert "outboard launch" in outboard("run", built("upstream"), status=125).stderr


# ---- Looking inside ----


def test_check_finds_unwritten_local_memory_and_output(ours):
    done = launch(ours, "overread --global 8 --local 4 out:o.npy:u32:9 local:64 --check --threads 2", 126)
    branch, output = done.result["findings"]
    assert (branch["line"], branch["hart"], branch["work_group"]) == (line_of("unwritten"), 3, [0, 0, 0])
    assert output["cause"] == "'o.npy' depends on memory that was never written"
    assert "--check runs the harts on one thread" in done.stderr
    assert np.load("o.npy").tolist() == [1] * 8 + [0]
    assert launch(ours, "greet --global 5 --check").stderr == ""


@pytest.mark.parametrize("abi", ABIS)
def test_check_finds_local_memory_that_an_earlier_group_wrote(ours, abi):
    done = launch(ours, f"inherit --global 4 --local 2 --abi {abi} local:4 --check --set core.harts={1 + (abi == 'wi')}", 126)
    [finding] = done.result["findings"]
    assert (finding["line"], finding["work_group"]) == (line_of("inherited"), [1, 0, 0])


@pytest.mark.parametrize("shift, group, where", [(3, 61, "byte 256"), (-2, 0, "byte -8")])
def test_check_finds_a_store_beside_a_buffer(ours, shift, group, where):
    saved("v", np.zeros(64, "u4"))
    words = "spill --global 64 in:v.npy in:v.npy --check"
    [finding] = launch(ours, f"{words} i64:{shift}", 126).result["findings"]
    assert (finding["cause"], finding["line"]) == ("a store misses its buffer", line_of("spilt"))
    assert finding["work_group"] == [group, 0, 0]
    assert f"{where} of argument 2, which has 256" in finding["detail"]
    assert launch(ours, f"{words} i64:0").stderr == ""


def test_check_finds_a_transfer_that_runs_past_a_buffer(ours):
    saved("long", np.zeros(80, "u1"))
    saved("short", np.zeros(64, "u1"))
    words = "pour --global 1 in:long.npy in:short.npy --check"
    [finding] = launch(ours, f"{words} u32:65", 126).result["findings"]
    assert (finding["cause"], finding["line"]) == ("a store misses its buffer", line_of("poured"))
    assert "byte 64 of argument 2, which has 64" in finding["detail"]
    assert launch(ours, f"{words} u32:64").stderr == ""


def test_check_names_the_group_that_leaves_a_transfer_in_flight(ours):
    saved("v", np.zeros(1, "u4"))
    [finding] = launch(ours, "hurry --global 8 in:v.npy local:4 --check", 126).result["findings"]
    assert finding["cause"] == "an instance ends with a DMA transfer in flight"
    assert (finding["line"], finding["hart"], finding["work_group"]) == (line_of("hurried"), 2, [6, 0, 0])


def test_a_limit_before_the_kernels_first_instruction_names_the_new_group(ours):
    words = "tally --global 3,2 --set core.harts=1 --engine interp"
    each = launch(ours, words).result["cycles"] // 6
    limit = launch(ours, f"{words} --max-cycles {4 * each + 2}", 124).result["limit"]
    assert (limit["function"], limit["instance"], limit["work_group"]) == (None, 1, [1, 1, 0])


def test_trace_and_stats_count_every_hart(ours):
    done = launch(ours, "tally --global 6 --trace trace.txt --region tally")
    trace = Path("trace.txt").read_text().splitlines()
    assert len(trace) == done.result["instructions"] == done.result["usage"]["instructions"]
    assert [line.split()[1] for line in trace if "amoadd" in line] == ["h0", "h1", "h2", "h3", "h0", "h1"]
    assert done.result["usage"]["cycles"] == 4 * done.result["cycles"]
    assert 0 < done.result["region"]["instructions"] < len(trace)
    assert "idle, or at a barrier" in launch(ours, "tally --global 6 --stats").stderr


def test_memory_does_not_grow_with_the_range(ours):
    def peak(size):
        command = [OUTBOARD, "launch", ours, *f"stumble --global 1,{size} i32:0 u64:0 --engine interp".split()]
        return int(subprocess.run(["time", "-f", "%M", *command], capture_output=True, check=True).stderr)

    assert peak(500000) < peak(5000) + 1024


def debug(program, words, *commands, status=0):
    server = Server(program, *words.split(), verb="launch")
    try:
        return server.gdb(*commands), server.end(status)
    finally:
        server.process.kill()


@pytest.mark.parametrize("threads", [1, 2])
def test_gdb_steps_over_a_barrier(built, threads):
    values = saved("v", np.arange(10, 22, dtype="u4"))
    words = f"scan --global 12 --local 6 inout:v.npy local:24 --threads {threads}"
    said, result = debug(
        built("unoptimised"), words,
        "info threads", "break exchange thread 3", "continue", "delete", "next", "next", "next", "print *shared@6",
        "thread 5", "backtrace", "continue",
    )  # fmt: skip
    assert len(re.findall(r"Thread \d \(hart \d\) +ob_entry_scan", said)) == 6
    assert "Thread 3 hit Breakpoint 1, exchange (shared=0x10000000, value=12, back=1)" in said
    assert "value = id >= back" in said
    assert "= {10, 11, 12, 13, 14, 15}" in said
    assert re.search(r"#0 .*exchange \(.*value=14", said) or threads > 1
    assert "exited normally" in said
    assert np.array_equal(np.load("v.npy"), values.reshape(2, 6).cumsum(1).ravel())
    assert result["cycles"] == launch(built("unoptimised"), words).result["cycles"]


def test_gdb_misses_no_breakpoint_that_two_threads_reach_at_once(ours):
    words = "meet --global 60 --set core.harts=2 --threads 2"
    said, _ = debug(ours, words, f"break kernels.c:{line_of('met')}", "ignore 1 999", "continue", "info breakpoints")
    assert "already hit 60 times" in said


def test_gdb_stops_at_a_watchpoint_and_at_a_fault(built):
    said, _ = debug(built("unoptimised"), "tally --global 4 --offset 10 --in bias=0", "watch total if total > 30", "continue", "kill", status=124)
    assert "Thread 3 hit Hardware watchpoint 1" in said and "New value = 33" in said
    said, result = debug(built("unoptimised"), f"{STUMBLE} --abi wi i32:0 u64:0", "continue", "print how", "continue", status=126)
    assert "Thread 2 received signal SIGSEGV" in said and "$1 = 0" in said
    assert result["fault"]["work_group"] == [4, 2, 0]


def test_a_buffer_of_another_type_than_its_parameter(built):
    def saxpy(words, status=0):
        return launch(built("examples"), f"saxpy --global 8 f32:2 {words}", status).stderr

    saved("single", numbers(8, "f4"))
    before = saved("double", numbers(8, "f8"))
    assert saxpy("in:single.npy out:o.npy:f32:8") == ""
    assert "warning: in:double.npy is f64 and saxpy takes f32" in saxpy("in:double.npy inout:single.npy")
    assert "warning: out:o.npy:i32:8 is i32 and saxpy takes f32" in saxpy("in:single.npy out:o.npy:i32:8")
    assert "holds f64 and saxpy takes f32" in saxpy("in:single.npy inout:double.npy", 125)
    assert np.array_equal(np.load("double.npy"), before)
