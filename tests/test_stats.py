"""--stats: where the cycles went, for a whole run and for a region."""

import pytest
from conftest import ENGINES, FINISH, assemble, build, once, outboard, result_of

BEGIN, END = "slti x0, x0, 0xb1", "slti x0, x0, 0xb0"
STOP = {"coral": ".insn 0x08000073", "virt32": FINISH}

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
    elf = once(assemble, f"li t0, 0x2200; csrs mstatus, t0; {setup}; {loop}; {STOP[machine]}", "-m", machine)
    return result_of(elf, "--stats", *options)["region"]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("machine", ["virt32", "coral"])
def test_every_cycle_has_one_cause_and_asking_changes_none(machine, engine):
    elf = once(build, CALLS, "-m", machine)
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
    elf = once(build, CALLS, "-m", machine)
    spent = int(outboard("run", elf, "--print", "spent").stdout.split()[-1])
    region = result_of(elf, "--region", "descend", "--engine", engine)["region"]
    assert region["function"] == "descend"
    assert spent - 300 * 12 < region["cycles"] < spent  # the rest is the loop in main


# Throughout, a timer switches to and from a second thread, which calls `burn` too.
TANGLE = """
#define PUSH addi sp, sp, -16; sw ra, 0(sp)
#define POP lw ra, 0(sp); addi sp, sp, 16
#define BURN(n) li a0, n; jal burn
#define FUNCTION(name, ...) .type name, @function; name: __VA_ARGS__; .size name, . - name
    li sp, 0x80100000; la t0, handler; csrw mtvec, t0
    li t0, 0x80200000; la t1, rival; sw t1, 8(t0); csrw mscratch, t0
    li s4, 0x80080000; la t1, partner; sw t1, 0(s4)
    li t0, 0x2004000; sw zero, 0(t0); sw zero, 4(t0); li t0, 0x80; csrw mie, t0; csrsi mstatus, 8
    li s5, 40
again:
    li s1, 300; jal ping
    jal skip
    li s1, 100; jal mark; beqz s1, 1f; jal dive; 1: BURN(5)
    jal produce; jal ask
    addi s5, s5, -1; bnez s5, again
    csrci mstatus, 8; STOP
FUNCTION(burn, 1: addi a0, a0, -1; bnez a0, 1b; ret)
FUNCTION(ping, PUSH; beqz s1, 1f; addi s1, s1, -1; jal pong; 1: BURN(10); POP; ret)
FUNCTION(pong, PUSH; jal ping; POP; ret)
FUNCTION(skip, j hop)
FUNCTION(hop, li a0, 10; j burn)
FUNCTION(mark, mv s2, sp; mv s3, ra; ret)
FUNCTION(dive, addi sp, sp, -16; addi s1, s1, -1; beqz s1, 1f; jal dive; 1: mv sp, s2; mv ra, s3; ret)
FUNCTION(swap, PUSH; mv t2, sp; mv sp, s4; mv s4, t2; POP; ret)
FUNCTION(produce, PUSH; jal swap; BURN(10); POP; ret)
FUNCTION(partner, 1: BURN(30); jal swap; j 1b)
FUNCTION(ask, ecall; ret)
FUNCTION(rival, 1: BURN(7); j 1b)
.balign 4
FUNCTION(handler, csrr t0, mcause; bltz t0, 1f; csrr t0, mepc; addi t0, t0, 4; csrw mepc, t0; mret;
    1: PUSH; sw a0, 4(sp); csrr t0, mepc; sw t0, 8(sp); BURN(3);
    li t0, 0x200bff8; lw t1, 0(t0); addi t1, t1, 7; li t0, 0x2004000; sw t1, 0(t0);
    csrrw sp, mscratch, sp; lw t0, 8(sp); csrw mepc, t0; lw a0, 4(sp); POP; mret)
""".replace("STOP", FINISH)


def test_a_region_is_exact_through_recursion_tail_calls_longjmp_threads_and_interrupts():
    elf = assemble(TANGLE)
    burn = 2 * 10 + 1
    for name, instructions in {
        "pong": 300 * 6 + 299 * (10 + burn) + 8 + burn,
        "hop": 2 + burn,
        "skip": 3 + burn,
        "dive": 99 * 4 + 6,
        "produce": 8 + 8 + burn,
        "ask": 6 + 1,
    }.items():
        for engine in "interp", "auto" if name in ("hop", "skip", "ask") else "jit":
            region = result_of(elf, "--region", name, "--engine", engine)["region"]
            assert region["instructions"] == 40 * instructions, (name, engine)
    assert result_of(elf, "--region", "rival")["region"]["instructions"] > 100_000


def test_an_inlined_function_can_be_a_region():
    elf = once(build, CALLS)
    leaf, folded = (result_of(elf, "--region", name)["region"] for name in ("leaf", "folded"))
    trips = 3000 + 300 * 7 * 10 + 500 + 7000
    assert folded["instructions"] / leaf["instructions"] == pytest.approx(500 / trips, rel=0.2)


def test_sleep_is_idle_time():
    wake_at = "li t0, 0x2004000; li t1, 5000; sw t1, 0(t0); li t0, 0x80; csrw mie, t0"
    result = result_of(assemble(f"{wake_at}; wfi; {FINISH}"), "--stats")
    assert result["usage"]["by_cause"]["idle"] == result["cycles"] - result["instructions"] > 49000


def test_the_report_names_the_region_and_the_causes():
    report = outboard("run", once(build, CALLS, "-m", "coral"), "--region", "leaf").stderr
    assert "\nin leaf\n" in report and "waiting for memory" in report and "per cycle" in report


@pytest.mark.parametrize("name, message", [("decsend", "did you mean 'descend'"), ("sink", "not a function")])
def test_a_wrong_region_is_refused_before_the_run(name, message):
    assert message in outboard("run", once(build, CALLS), "--region", name, status=125).stderr
