"""Exported profiles, as the programs that they are for read them."""

import re
from pathlib import Path

import pytest
from conftest import outboard, output_of, read_json, result_of
from scripted import EVENTS, SOURCE, Program, Scene, foreign_program, pipeline, record

pytest_plugins = ["scripted"]


def test_folded_stacks(scene):
    outboard("report", scene.path, "-o", "a.folded")
    stacks = [line.rpartition(" ") for line in Path("a.folded").read_text().splitlines()]
    expected = scene.sums(lambda count: [";".join([count.thread, *count.functions])])
    assert sorted((stack, int(value)) for stack, _, value in stacks) == sorted(expected.items())


# ---- pprof ----


def pprof_top(*options):
    """{name: (flat, cumulative)}"""
    text = output_of("go", "tool", "pprof", "-top", "-nodefraction=0", *options, "a.pb.gz")
    rows = re.findall(r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+%  (.*?)(?: \((?:partial-)?inline\))?$", text, re.M)
    return {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows}


def test_pprof_agrees_on_functions_lines_and_labels(scene):
    outboard("report", scene.path, "-o", "a.pb.gz")
    for options, event in [([], "cycles"), (["-sample_index", EVENTS[2]], EVENTS[2])]:
        assert pprof_top(*options) == {name: (scene.own(event)[name], total) for name, total in scene.totals(event).items()}

    lines = scene.sums(lambda count: [f"{name} {scene.program.source}:{line}" for name, line in count.frames[-1:] if line])
    assert {name: flat for name, (flat, _) in pprof_top("-lines").items() if flat and ":" in name} == lines

    chosen = scene.sums(lambda count: count.functions[-1:] * (count.thread == "audio"))
    assert {name: flat for name, (flat, _) in pprof_top("-tagfocus", "thread=audio").items() if flat} == chosen
    tags = output_of("go", "tool", "pprof", "-tags", "a.pb.gz")
    for hart, cycles in scene.sums(lambda count: [count.hart]).items():
        assert re.search(rf" {cycles}\.0 +\(.*\): {hart}\n", tags)


def test_pprof_takes_modules_and_what_is_not_code(program):
    main = program.code["main"][0]
    record(f"""
        load 0 {program.elf}
        load 0 codec.obm 0x1000 64 0 0
        count 0 0 20 {main} 0x1000
        count 0 0 30 {main} [idle]
        count 0 0 50 0x7000
        end 100 exit""")
    outboard("report", "a.prof", "-o", "a.pb.gz")
    assert pprof_top() == {"main": (0, 50), "[no symbols]": (20, 20), "[idle]": (30, 30), "[unknown]": (50, 50)}


# ---- gprof ----


def gprof(program, *options):
    return output_of("riscv64-unknown-elf-gprof", "--brief", *options, program.elf, "gmon.out")


def flat_profile(program):
    """{name: [self, calls...]}"""
    rows = [line.split() for line in gprof(program, "--flat-profile").splitlines() if re.match(r" *\d+\.\d\d ", line)]
    return {row[-1]: [float(cell) for cell in row[2:-1]] for row in rows}


@pytest.mark.parametrize("target", [None, "mips-linux-gnu"])
def test_gprof_agrees_on_functions(scene, target):
    scene = Scene(foreign_program(target), "a.prof", seed=2) if target else scene
    outboard("report", scene.path, "-o", "gmon.out")
    outermost = scene.sums(lambda count: [scene.program.frames[count.stack[-1]][0][0]])
    assert {name: cells[0] for name, cells in flat_profile(scene.program).items()} == outermost
    assert "Each sample counts as 1 cycles" in gprof(scene.program)


@pytest.mark.parametrize("machine", ["virt32", "virt64"])
def test_gprof_has_calls_and_counts_too_large_for_its_bins(machine):
    program = Program("shop.c", SOURCE, "-m", machine)
    main, walk, leaf = (program.code[name] for name in ("main", "walk", "filter"))
    script = f"""
        load 0 {program.elf}
        count 0 0 1000000000 3 {main[2]} {walk[0]}
        count 0 0 2000000000 10 {main[3]} {leaf[0]}
        count 0 0 6000000000 30 {main[2]} {walk[4]} {leaf[0]}
        end 9000000000 exit"""
    outboard("report", record(script, events=["cycles", "calls"]), "--format", "gmon", "-o", "gmon.out")
    assert {name: cells[:2] for name, cells in flat_profile(program).items()} == {"filter": [8000, 40], "walk": [1000, 3]}
    graph = gprof(program)
    assert "Mcycles" in graph
    assert re.search(r"6000\.00 +0\.00 +30/40 +walk", graph) and re.search(r"2000\.00 +0\.00 +10/40 +main", graph)


def runnable(*options):
    changes = {"walk(sink)": "walk(sink + 3)", "norm(i, sink)": "norm(i, sink) & 7", "return sink": "return 0"}
    return Program("shop.c", re.sub("|".join(map(re.escape, changes)), lambda found: changes[found[0]], SOURCE), *options)


def test_gprof_and_pprof_read_a_real_run():
    program = runnable()
    result = result_of(program.elf, "--profile", "a.prof")
    outboard("report", "a.prof", "-o", "gmon.out")
    outboard("report", "a.prof", "-o", "a.pb.gz")
    flat = flat_profile(program)
    assert flat["filter"][1] == 5 and pprof_top("-sample_index", "calls", "-noinlines")["filter"][0] == 5
    assert sum(cells[0] for cells in flat.values()) == pprof_top()["_start"][1] == result["cycles"]


@pytest.mark.parametrize("machine", ["virt32", "virt64"])
def test_gprof_tells_recursion_from_the_call_that_starts_it(machine):
    program = runnable("-m", machine)
    outboard("run", program.elf, "--profile", "a.prof")
    outboard("report", "a.prof", "-o", "gmon.out")
    assert re.search(r" 1/1 +main .*\n.* 1\+3 +walk ", gprof(program))


# ---- Chrome's trace format ----


def lanes_of(path):
    outboard("report", path, "-o", "a.trace.json")
    events = read_json("a.trace.json")["traceEvents"]
    names = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    return {name: [event for event in events if event["ph"] == "X" and event["tid"] == row] for row, name in names.items()}


def test_trace_has_each_span(program):
    lanes = lanes_of(record(pipeline(program, 2)))
    assert {name: [(span["name"], span["ts"], span["dur"]) for span in spans] for name, spans in lanes.items()} == {
        "run": [("scripted", 0, 2900)],
        "hart 0 pipeline": [("pipe-up", 0, 600), ("steady state", 600, 2000), ("pipe-down", 2600, 300)],
        "hart 0 kernels": [("filter", 600, 1000), ("filter", 1600, 1000)],
        "DMA channel 0": [("in", 0, 600), ("in", 600, 600)],
        "DMA channel 1": [("out", 1600, 300), ("out", 2600, 300)],
    }


def test_merged_spans_keep_their_sums_and_do_not_overlap():
    turns = [f"event thread 0 {100 * (turn // 2) + 70 * (turn % 2)} 0 {1 + turn % 2}" for turn in range(20000)]
    spans = lanes_of(record("\n".join(['name 1 "a"\\', "name 2 b", *turns, "end 1000000 exit"])))["hart 0 threads"]
    assert len(spans) <= 4096
    assert all(one["ts"] + one["dur"] <= following["ts"] for one, following in zip(spans, spans[1:]))
    assert [sum(span["dur"] for span in spans if span["name"] == name) for name in ('"a"\\', "b")] == [700000, 300000]
