"""--profile. The judges are --json, --trace, and programs whose work is known."""

import json
import re
import signal
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from conftest import ENGINES, OUTBOARD, PROGRAMS, ROOT, assemble, build, compiled, once, outboard, read_json, result_of, write
from test_stats import TANGLE

PARTS_OF_CYCLES = {
    **{f"stall-{cause}": cause for cause in ("fetch", "hazard", "memory", "vector", "branch")},
    "idle": "idle",
    "dma-wait": "dma",
}


def profiled(command, *arguments, status=0):
    outboard(command, "--profile", "p.prof", "--json", "result.json", *arguments, status=status)
    return read_json()


def report(*options):
    return json.loads(outboard("report", "p.prof", "--format", "json", *options).stdout)


def counts(key, *options):
    return {row[key]: row["count"] for row in report(*options)["rows"]}


def stacks(*options):
    lines = outboard("report", "p.prof", "--format", "folded", *options).stdout.splitlines()
    return {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}


def spans():
    """Each as its lane's name, its own, its start in microseconds, and its arguments."""
    events = json.loads(outboard("report", "p.prof", "--format", "trace").stdout)["traceEvents"]
    lanes = {each["tid"]: each["args"]["name"] for each in events if each["name"] == "thread_name"}
    return [(lanes[each["tid"]], each["name"], each["ts"], each["args"]) for each in events if each["ph"] == "X"]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("machine", ["virt64", "coral"])
def test_totals_are_those_of_a_plain_run(machine, engine):
    elf = once(compiled, "-m", machine, ROOT / "examples/dot.c")
    plain = result_of(elf, "--stats")
    assert profiled("run", elf, "--engine", engine)["cycles"] == plain["cycles"]
    for event in "cycles", "instructions":
        assert sum(counts("function", "--event", event).values()) == plain[event]
    for event, cause in PARTS_OF_CYCLES.items():
        assert report("--event", event)["total"] == plain["usage"]["by_cause"][cause]


def test_each_instruction_has_the_count_and_the_cycles_that_a_trace_shows():
    outboard("cc", "-m", "coral", ROOT / "examples/dot.c", "-o", "dot.elf")
    outboard("run", "dot.elf", "--trace", "trace.txt")
    runs, cycles, clock = Counter(), Counter(), 0
    for line in Path("trace.txt").read_text().splitlines():
        cycle, pc = int(line.split()[0]), hex(int(line.split()[1], 16))
        runs[pc] += 1
        cycles[pc] += cycle - clock
        clock = cycle
    profiled("run", "dot.elf")
    assert counts("address", "--addresses", "--event", "instructions") == runs
    assert counts("address", "--addresses") == +cycles


@pytest.mark.parametrize("engine", ["interp", "auto"])
def test_stacks_survive_recursion_tail_calls_longjmp_and_switches(engine):
    result = profiled("run", assemble(TANGLE), "--engine", engine)
    found, burn = stacks("--event", "instructions"), 2 * 10 + 1
    assert sum(found.values()) == result["instructions"]
    assert len(found) < 40

    def ending(*names):
        return sum(count for stack, count in found.items() if stack.split(";")[-len(names) :] == [*names])

    assert ending("ping", "pong") == 40 * 300 * 6
    assert ending("ping", "ping") == 0
    beneath_pong = 300 * 6 + 299 * (10 + burn) + 8 + burn
    assert report("--event", "instructions", "--focus", "pong")["total"] == 40 * beneath_pong
    assert ending("skip", "hop", "burn") == 40 * burn
    assert ending("produce", "burn") == 40 * burn
    assert ending("partner", "burn") == 40 * (2 * 30 + 1)
    assert ending("dive") == 40 * (99 * 4 + 6)
    assert ending("ask", "handler") == 40 * 6
    assert ending("[interrupt]", "handler", "burn") > 0
    calls = counts("function", "--event", "calls")
    assert (calls["ping"], calls["pong"], calls["dive"], calls["hop"]) == (40 * 301, 40 * 300, 4000, 40)


def test_calls_that_pass_through_one_site_are_all_on_the_stack():
    source = """
        #define FUNCTION __attribute__((noinline, optnone)) void
        volatile int n;
        FUNCTION visit(void (*volatile node)(void)) {
            node();
        }
        FUNCTION leaf(void) { while (n < 1000) n++; }
        FUNCTION branch(void) { visit(leaf); }
        int main(void) { visit(branch); }"""
    result = profiled("run", build(source), "--region", "branch")
    assert report("--focus", "branch")["total"] == result["region"]["cycles"]
    assert "_start;main;visit;branch;visit;leaf" in stacks()
    (visit,) = report("--annotate", "visit")["functions"]
    assert result["region"]["cycles"] == max(line["called"] for line in visit["lines"])


def test_a_stack_that_is_too_deep_says_so():
    calls = "".join(f"FUNCTION(f{n}, PUSH; jal f{n + 1}; POP; ret)\n" for n in range(300))
    result = profiled("run", assemble(TANGLE.replace("again:", "jal f0; again:") + calls + "FUNCTION(f300, ret)"))
    (deepest,) = (stack for stack in stacks() if stack.endswith(";f300"))
    assert deepest.endswith(";[calls left out];f300") and ";f249;f250;" in deepest
    assert report()["total"] == result["cycles"]


def test_memory_follows_the_program_and_not_the_run():
    source = """
        #include <stdlib.h>
        __attribute__((noinline)) static int down(int n) { return n ? down(n - 1) * 3 % 7 : 1; }
        int main(int argc, char **argv) {
            int sum = 0;
            for (int i = atoi(argv[1]); i--;) sum += down(1500000 + i % 2);
            return !sum;
        }"""
    elf, sizes = build(source, "--stack", "32M"), []
    for times in "1", "3":
        result = profiled("run", elf, "--", times)
        assert report()["total"] == result["cycles"]
        sizes.append(Path("p.prof").stat().st_size)
    assert sizes[1] < 1.05 * sizes[0]


@pytest.mark.parametrize("engine", ENGINES)
def test_threads_go_by_the_variable_and_take_their_names_from_it(engine):
    result = profiled("run", PROGRAMS / "tasks.c", "--thread-symbol", "current", "--engine", engine)
    assert counts("thread", "--threads", "--focus", "burn") == {"early": 100 * 2002, "steady": 300 * 2002, "late": 50 * 2002}
    assert sum(counts("thread", "--threads").values()) == result["cycles"]
    on_timeline = Counter()
    for _, name, _, facts in spans():
        on_timeline[name] += facts["cycles"]
    by_thread = counts("thread", "--threads")
    assert all(on_timeline[name] == by_thread[name] for name in ("early", "steady", "late"))
    assert on_timeline["[idle]"] == counts("function")["[idle]"] > 0
    in_handler = sum(count for stack, count in stacks().items() if "[interrupt];tick" in stack)
    assert 0 < in_handler - on_timeline["tick"] < 300  # the last one never returns


def test_without_the_variable_threads_go_by_their_stacks():
    profiled("run", PROGRAMS / "tasks.c")
    found = counts("thread", "--threads", "--focus", "burn")
    assert sorted(found.values()) == [150 * 2002, 300 * 2002]
    assert all(re.fullmatch("stack 0x[0-9a-f]+ in tasks", name) for name in found)


def test_a_number_can_stand_for_a_thread():
    source = """
        volatile unsigned char turn;
        __attribute__((noinline)) void step(void) { __asm__ volatile("nop"); }
        int main(void) { for (int i = 0; i < 6000; i++) { turn = i % 3 ? 2 : 1; step(); } }"""
    profiled("run", build(source), "--thread-symbol", "turn")
    assert counts("thread", "--threads", "--focus", "step") == {"thread 1": 2 * 2000, "thread 2": 2 * 4000}


@pytest.mark.parametrize("engine", ENGINES)
def test_external_accesses_are_counted_where_they_are_made(engine):
    source = """
        #include <outboard/device.h>
        OB_IN(extmem) volatile int far[100];
        volatile int near[100];
        __attribute__((noinline)) void touch(volatile int *at) { for (int i = 0; i < 100; i++) at[i]++; }
        int main(void) { for (int i = 0; i < 7; i++) touch(far), touch(near); }"""
    profiled("run", build(source, "-m", "coral"), "--engine", engine)
    assert counts("function", "--event", "external") == {"touch": 7 * 200}


@pytest.mark.parametrize(
    "ending, options, status, outcome",
    [("*(volatile int *)0 = 0", [], 126, "fault"), ("for (;;) n++", ["--max-cycles", "100000"], 124, "limit")],
)
def test_a_run_that_ends_badly_leaves_its_profile(ending, options, status, outcome):
    result = profiled("run", build(f"volatile int n; int main(void) {{ {ending}; }}"), *options, status=status)
    assert (report()["total"], report()["outcome"]) == (result["cycles"], outcome)


def test_a_run_that_is_interrupted_leaves_its_profile():
    elf = build('#include <stdio.h>\nvolatile int n; int main(void) { puts("go"); fflush(stdout); for (;;) n++; }')
    command = [OUTBOARD, "run", elf, "--profile", "p.prof", "--json", "result.json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout.readline() == b"go\n"
        process.send_signal(signal.SIGINT)
        try:
            process.wait(60)
        finally:
            process.kill()
    assert report()["total"] == read_json()["cycles"]


@pytest.mark.parametrize("threads", [1, 2])
def test_each_hart_of_a_launch_accounts_for_all_its_cycles(threads):
    write("in.bin", "x" * 96 * 96)
    arguments = ["transpose", "--global", "3,3", "in:in.bin", "out:out.bin:u8:96x96", "local:2K"]
    result = profiled("launch", ROOT / "examples/kernels/transpose.c", *arguments, "--threads", threads)
    assert counts("hart", "--harts") == {hart: result["cycles"] for hart in range(4)}
    assert report("--event", "instructions")["total"] == result["instructions"]
    assert "[unknown]" not in "".join(stacks())
    found = spans()
    assert sum(name == "transpose" for _, name, _, _ in found) == 9
    assert Counter(name for _, name, _, facts in found if facts.get("bytes") == 1024) == {"in": 9, "out": 9}


@pytest.mark.parametrize("machine", ["vision", "refsi", "coral-soc"])
def test_a_tiled_frame_shows_its_phases_and_its_transfers(machine):
    result = profiled("tile", "-m", machine, "box3x3", ROOT / "examples/tiles/boat.png", "-o", "out.png")
    assert report()["total"] == result["cycles"]
    found = spans()
    phases = [(start, name) for _, name, start, _ in found if re.match("pipe|steady", name)]
    assert [name for _, name in sorted(phases)] == ["pipe-up", "steady state", "pipe-down"]
    assert sum(facts.get("bytes", 0) for _, _, _, facts in found) >= 2 * Path("out.png").stat().st_size
    waits = sum(facts["cycles"] for _, name, _, facts in found if name == "[DMA wait]")
    assert waits == report("--event", "dma-wait")["total"]


@pytest.mark.parametrize("machine, options", [("vision", ["--frames", 2]), ("coral-soc", ["--engine", "jit"])])
def test_each_tile_shows_its_kernels_at_no_cost(machine, options):
    np.save("in.npy", np.zeros((40, 128), "u1"))
    command = ["-m", machine, "erode3x3,threshold:9", "in.npy", "--tile", "64x8", *options]
    outboard("tile", *command, "--json", "plain.json")
    result, plain = profiled("tile", *command), json.loads(Path("plain.json").read_text())
    assert (result["cycles"], result["operations"]) == (plain["cycles"], plain["operations"])
    work = [(name, facts["cycles"]) for lane, name, _, facts in spans() if lane == "hart 0 kernels"]
    assert [name for name, _ in work] == ["erode3x3", "threshold:9"] * 10 * result["frames"]
    for operation in result["operations"]:
        shown = sum(cycles for name, cycles in work if name == operation["name"])
        assert shown == pytest.approx(operation["cycles"] * result["frames"], rel=0.05)


@pytest.mark.parametrize(
    "options, message",
    [
        (["--thread-symbol", "current"], "add --profile FILE"),
        (["--profile", "p.prof", "--thread-symbol", "curent"], "current"),
        (["--profile", "p.prof", "--thread-symbol", "tasks"], "'tasks' is neither"),
        (["--profile", "no/folder"], "cannot write no/folder"),
        (["--profile", "tasks.c"], "would overwrite"),
    ],
)
def test_a_mistake_is_refused_before_the_run(options, message):
    source = write("tasks.c", (PROGRAMS / "tasks.c").read_text())
    assert message in outboard("run", source, *options, status=125).stderr
    assert not Path("p.prof").exists()


TAKES_TURNS = """
#include <outboard/module.h>
#include <string.h>
extern const char first[], second[];
asm(".section .rodata; .balign 4; first: .incbin \\"a.obm\\"; .balign 4; second: .incbin \\"b.obm\\"; .zero 1024; .text");
int main(void)
{
    static uint32_t file[256], ram[16];
    static ob_module module;
    for (int i = 0; i < 4; i++) {
        ob_module_load(&module, memcpy(file, i % 2 ? second : first, sizeof file), sizeof file, ram, sizeof ram, 0);
        ((void (*)(void))ob_module_find(&module, i % 2 ? "b" : "a"))();
        ob_module_unload(&module);
    }
}
"""


def test_modules_that_take_turns_at_one_address_keep_their_own_counts():
    for name, rounds in (("a", 1000), ("b", 300)):
        body = f'asm("li t0, {rounds}; 1: addi t0, t0, -1; bnez t0, 1b; ret");'
        outboard("pack", write("m.c", f"__attribute__((naked)) void {name}(void) {{ {body} }}"), "-o", f"{name}.obm")
    profiled("run", build(TAKES_TURNS))
    rows = {(row["image"], row["function"]): row["count"] for row in report()["rows"]}
    assert (rows["a.obm", "a"], rows["b.obm", "b"]) == (2 * (2 * 1000 + 2), 2 * (2 * 300 + 2))
    assert rows["a.obm", "[thunks]"] == rows["b.obm", "[thunks]"] == 2 * 3
