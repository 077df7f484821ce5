"""--stats: where the cycles went, for a whole run and for a region."""

import pytest
from conftest import ENGINES, assemble, build, outboard, result_of

BEGIN, END = "slti x0, x0, 0xb1", "slti x0, x0, 0xb0"
STOP = {"coral": ".insn 0x08000073", "virt32": "li t0, 0x100000; li t1, 0x5555; sw t1, 0(t0)"}

CALLS = """
#include <outboard/device.h>
volatile int sink;
unsigned long spent;
__attribute__((noinline)) void leaf(int n) { while (n--) sink = n; }
__attribute__((noinline)) int descend(int n) { leaf(10); return n ? descend(n - 1) + sink : 0; }
static inline __attribute__((always_inline)) void folded(void) { leaf(500); sink = 1; }
int main(void) {
    leaf(3000);
    unsigned long start = ob_cycles();
    for (int i = 0; i < 300; i++)
        descend(6);
    spent = ob_cycles() - start;
    folded();
    leaf(7000);
}
"""


def marked(body, machine, *options, setup=""):
    """The figures for 1,000 trips round `body`."""
    loop = f"li s1, 1000; {BEGIN}; 1: {body}; addi s1, s1, -1; bnez s1, 1b; {END}"
    elf = assemble(f"li t0, 0x2200; csrs mstatus, t0; {setup}; {loop}; {STOP[machine]}", "-m", machine)
    return result_of(elf, "--stats", *options)["region"]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("machine", ["virt32", "coral"])
def test_every_cycle_has_one_cause_and_asking_changes_none(machine, engine):
    elf = build(CALLS, "-m", machine)
    plain, asked = result_of(elf), result_of(elf, "--stats", "--engine", engine)
    assert "usage" not in plain and "region" not in asked
    assert sum(asked["usage"]["by_cause"].values()) == asked["cycles"] == plain["cycles"]
    assert asked["usage"]["instructions"] == plain["instructions"]


@pytest.mark.parametrize("engine", ENGINES)
def test_markers_count_what_lies_between_them(engine):
    region = marked("nop", "virt32", "--engine", engine)
    assert (region["function"], region["instructions"], region["cycles"]) == (None, 3000, 3000)


@pytest.mark.parametrize(
    "cause, body",
    [
        ("hazard", "divu a0, a1, a2"),
        ("memory", "lw a0, 0(a3); lw a4, 4(a3)"),
        ("vector", "vfdiv.vv v8, v16, v24"),
        ("branch", "beqz zero, 2f; nop; 2: beqz zero, 3f; nop; 3:"),
    ],
)
def test_the_bottleneck_gets_the_blame(cause, body):
    setup = "li a1, -1; li a2, 3; li a3, 0x10000; vsetvli t0, zero, e32, m4, ta, ma"
    by_cause = marked(body, "coral", setup=setup)["by_cause"]
    assert max(by_cause, key=by_cause.get) == cause


@pytest.mark.parametrize("engine", ENGINES)
def test_external_latency_is_memory_time(engine):
    near, far = (
        marked("lw a0, 0(a3)", "coral", "--engine", engine, setup=f"li a3, {base}")["by_cause"]
        for base in (0x10000, 0x20000000)
    )
    assert far == {**near, "memory": near["memory"] + 1000 * 18}


@pytest.mark.parametrize("machine", ["virt32", "coral"])
def test_lanes_are_vl_over_vlmax(machine):
    region = marked("vadd.vv v2, v4, v6", machine, setup="vsetivli zero, 3, e32, m2, ta, ma")
    assert (region["lanes_used"], region["lanes_offered"]) == (3000, 8000)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("machine", ["virt32", "coral"])
def test_a_function_takes_its_callees_and_agrees_with_mcycle(machine, engine):
    elf = build(CALLS, "-m", machine)
    spent = int(outboard("run", elf, "--print", "spent").stdout.split()[-1])
    region = result_of(elf, "--region", "descend", "--engine", engine)["region"]
    assert region["function"] == "descend"
    assert spent - 300 * 12 < region["cycles"] < spent  # the rest is the loop in main


def test_an_inlined_function_can_be_a_region():
    elf = build(CALLS)
    leaf, folded = (result_of(elf, "--region", name)["region"] for name in ("leaf", "folded"))
    trips = 3000 + 300 * 7 * 10 + 500 + 7000
    assert folded["instructions"] / leaf["instructions"] == pytest.approx(500 / trips, rel=0.2)


def test_sleep_is_idle_time():
    wake_at = "li t0, 0x2004000; li t1, 5000; sw t1, 0(t0); li t0, 0x80; csrw mie, t0"
    result = result_of(assemble(f"{wake_at}; wfi; {STOP['virt32']}"), "--stats")
    assert result["usage"]["by_cause"]["idle"] == result["cycles"] - result["instructions"] > 49000


def test_the_report_names_the_region_and_the_causes():
    report = outboard("run", build(CALLS, "-m", "coral"), "--region", "leaf").stderr
    assert "\nin leaf\n" in report and "waiting for memory" in report and "per cycle" in report


@pytest.mark.parametrize("name, message", [("decsend", "did you mean 'descend'"), ("sink", "not a function")])
def test_a_wrong_region_is_refused_before_the_run(name, message):
    assert message in outboard("run", build(CALLS), "--region", name, status=125).stderr
