"""--trace: a line for each instruction, with what it changed."""

from pathlib import Path

import pytest
from conftest import ENGINES, FINISH, assemble, build, once, outboard, result_of

LOOPS = """
volatile int sink;
__attribute__((noinline)) void step(int i) { sink = i; }
int main(void) { for (int i = 0; i < 400000; i++) step(i); }
"""


def trace_of(elf, *options, status=0):
    """Each line as its cycle, its pc, and the rest."""
    result = result_of(elf, "--trace", "t.txt", *options, status=status)
    lines = [line.split(None, 2) for line in Path("t.txt").read_text().splitlines()]
    return result, [(int(cycle), int(pc, 16), " ".join(rest.split())) for cycle, pc, rest in lines]


@pytest.mark.parametrize(
    "code, line",
    [
        ("li a0, -2", "li a0, -2 a0=0xfffffffe"),
        ("sh a2, 2(a1)", "sh a2, 2(a1) [0x80001002]=0x0007"),
        ("amoadd.w a0, a2, (a1)", "amoadd.w a0, a2, (a1) a0=0x00000000 [0x80001000]=0x00000007"),
        ("fcvt.s.w fa0, a2", "fcvt.s.w fa0, a2 fa0=0x40e00000"),
        ("csrw mscratch, a2", "csrw mscratch, a2 mscratch=0x00000007"),
        ("vadd.vx v2, v1, a2", "vadd.vx v2, v1, a2 v2=0x00000000000000090000000800000007"),
        ("vse32.v v1, (a1)", "vse32.v v1, (a1) [0x80001000]=00,00,00,00,01,00,00,00,02,00,00,00"),
        ("vsse32.v v1, (a1), a3", "vsse32.v v1, (a1), a3 [0x80001000]=0x00000000 [0x80001010]=0x00000001 [0x80001020]=0x00000002"),
    ],
)
def test_a_line_shows_what_the_instruction_changed(code, line):
    setup = "li t0, 0x2200; csrs mstatus, t0; li a1, 0x80001000; li a2, 7; li a3, 16"
    vectors = "vsetivli zero, 3, e32, m1, tu, mu; vid.v v1"
    lines = trace_of(assemble(f"{setup}; {vectors}; {code}; {FINISH}"))[1]
    assert lines[-5][2] == line


@pytest.mark.parametrize("machine", ["virt64", "coral"])
def test_there_is_a_line_for_each_instruction_and_no_count_changes(machine):
    elf = build(LOOPS.replace("400000", "100"), "-m", machine)
    plain, (traced, lines) = result_of(elf), trace_of(elf)
    assert (len(lines), lines[-1][0]) == (plain["instructions"], plain["cycles"])
    assert traced["cycles"] == plain["cycles"]


def test_a_trap_has_a_line_and_a_fault_leaves_the_trace():
    assert trace_of(assemble("lw a0, 0(zero)"), status=126)[1] == [(0, 0x80000000, "lw a0, 0(zero) trap: load access fault")]


@pytest.mark.parametrize("engine", ENGINES)
def test_it_can_be_limited_to_a_function_and_to_cycles(engine):
    elf = once(build, LOOPS)
    result, window = trace_of(elf, "--trace-cycles", "2000000:2000099", "--engine", engine)
    assert [line[0] for line in window] == list(range(2000000, 2000100))
    assert result["cycles"] == result_of(elf)["cycles"]

    inside = trace_of(elf, "--trace-cycles", "2000000:2000099", "--trace-function", "step", "--engine", engine)[1]
    entry = next(after[1] for call, after in zip(window, window[1:]) if "<step>" in call[2])
    end = next(line[1] for line in window if line[2].startswith("ret"))
    assert inside and inside == [line for line in window if entry <= line[1] <= end]


@pytest.mark.parametrize(
    "options, says",
    [
        (["--trace", "t", "--trace-function", "stpe"], "did you mean 'step'"),
        (["--trace", "t", "--trace-cycles", "9:3"], "FROM:TO"),
        (["--trace-cycles", "3:9"], "add --trace"),
        (["--trace", "no/such/folder"], "no/such/folder"),
        (["--trace", "/dev/full"], "No space left"),
    ],
)
def test_a_trace_that_cannot_be_made_says_why(options, says):
    assert says in outboard("run", once(build, LOOPS), *options, status=125).stderr
    assert not Path("t").exists()
