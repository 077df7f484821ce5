"""What the core does with whole programs, where the random ones cannot tell."""

import os
import re

import pytest
from conftest import ENGINES, OUTBOARD, PROGRAMS, ROOT, assemble, build, compiled, once, outboard, output_of, qemu, read_json, result_of

EXIT = "slli a0, a0, 16; li t0, 0x3333; or a0, a0, t0; li t0, 0x100000; sw a0, 0(t0)"
CORAL_EXIT = "sw a0, _ret, t0; ebreak\n.data\n.globl _ret\n_ret: .word 0"


def test_the_estimates_are_qemus():
    outboard("cc", "-m", "virt64", PROGRAMS / "estimates.c", "-o", "a.elf")
    assert outboard("run", "a.elf").stdout == qemu("a.elf", 64).stdout != ""


@pytest.mark.parametrize("engine", ENGINES)
def test_conversions_with_their_own_rounding(engine):
    outboard("run", once(compiled, "-m", "virt64", PROGRAMS / "fixed_rounding.c"), "--engine", engine)


@pytest.mark.parametrize("timing", ["none", "in-order"])
def test_interrupts_land_alike_on_every_engine(timing):
    outboard("cc", "-m", "virt64", "--set", f"timing.model={timing}", "-march=rv64imac", PROGRAMS / "ticks.c", "-o", "a.elf")
    outputs = {outboard("run", "a.elf", "--engine", engine).stdout for engine in ENGINES + ["auto"]}
    assert len(outputs) == 1 and outputs.pop().startswith("2003 1 3 ")


def native_shapes():
    output_of("cc", PROGRAMS / "shapes.c", "-o", "native")
    return "native"


@pytest.mark.parametrize(
    "options, ending, cause",
    [
        ("-m virt64 -O2", "recurse", "stack overflow"),
        ("-m virt32 -Os", "scan", "load access fault"),
        ("-m coral-highmem -O2", "scan", "load access fault"),
    ],
)
def test_recursion_and_loops_with_exits_are_alike_on_every_engine(options, ending, cause):
    elf = compiled(*options.split(), PROGRAMS / "shapes.c")
    seen = []
    for engine in ENGINES + ["auto"]:
        run = [elf, "--engine", engine, "--profile", "a.prof", "--json", "result.json", "--", ending]
        assert outboard("run", *run, status=126).stdout == output_of(once(native_shapes))
        result = read_json()
        stacks = outboard("report", "a.prof", "--format", "folded").stdout
        seen.append((result["instructions"], result["cycles"], result["fault"], sorted(stacks.splitlines())))
    assert seen[0] == seen[1] == seen[2] and seen[0][2]["cause"] == cause


@pytest.mark.parametrize("engine", ENGINES + ["auto"])
def test_code_that_is_rewritten_and_fenced_is_run_anew(engine):
    source = """volatile unsigned code[2] = {0, 0x00008067};
    int main(void) {
        unsigned total = 0;
        for (unsigned step = 1; step <= 4; step++) {
            code[0] = 0x00050513 | step << 20; /* addi a0, a0, step */
            __asm__ volatile("fence.i" ::: "memory");
            for (int i = 0; i < 1000000; i++)
                total = ((unsigned (*)(unsigned))code)(total);
        }
        return total / 1000000;
    }"""
    outboard("run", once(build, source), "--engine", engine, status=10)


@pytest.mark.parametrize("engine", ENGINES)
def test_recursion_deeper_than_the_hosts_stack(engine):
    source = """volatile int one = 1;
    __attribute__((noinline)) int down(int n) { if (!n) return 0; int below = down(n - 1); return below + one; }
    int main(void) { return down(300000) != 300000; }"""
    outboard("run", once(build, source), "--engine", engine)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("source", ["1: jal 1b", "1: la t0, 1b; csrw mtvec, t0; ecall", "1: fence.i; j 1b"])
def test_a_runaway_program_still_stops_at_its_limit(source, engine):
    outboard("run", once(assemble, source), "--engine", engine, "--max-cycles", "300000", status=124)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    "isa, instruction",
    [
        ("rv32i", "mul a0, a0, a0"),
        ("rv32imf", "fadd.d f0, f0, f0"),
        ("rv32gc_zba_zbs", "clz a0, a0"),
        ("rv32gc", "vsetvli a0, x0, e8, m1, ta, ma"),
        ("rv32imc_zve32x", "vsetvli a0, x0, e32, m1, ta, ma; vfadd.vv v1, v1, v1"),
        ("rv32imc_zve32x", "vsetvli a0, x0, e64, m1, ta, ma; vadd.vv v1, v1, v1"),
        ("rv32imc_zve64x", "vsetvli a0, x0, e64, m1, ta, ma; vmulh.vv v1, v1, v1"),
    ],
)
def test_an_extension_that_the_machine_lacks_traps(isa, instruction, engine):
    elf = once(assemble, f".option norvc; li t0, 0x2200; csrs mstatus, t0; {instruction}; li a0, 1; {EXIT}")
    outboard("run", elf, "--engine", engine, status=1)
    assert result_of(elf, "--engine", engine, "--set", f"core.isa={isa}", status=126)["fault"]["cause"] == "illegal instruction"


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    "source, expected",
    [
        ("csrr a0, misa", 0x40201120),
        ("csrr a0, mvendorid", 0x426),
        ("csrr a0, cycle", 2),
        ("csrr a0, vcsr", 2),
        ("fence.tso", 2),
        ("sw a0, 4(x0)", 7),
        ("ecall", 11),
        ("li a0, 9; csrw 0x7c3, a0; li a0, 0; csrr a0, 0x7c3", 9),
        ("li a0, 3; csrw mvendorid, a0", 3),
        ("fmv.w.x f0, x0; vsetivli a0, 3, e8, m1, ta, ma", 3),
        ("csrwi vstart, 2; vsetivli a0, 3, e8, m1, ta, ma; csrr a0, vstart", 2),
        ("li t0, 0x10001; sw t0, 4(t0); lw a0, 4(t0)", 0x10001),
    ],
)
def test_corals_differences(source, expected, engine):
    """Each gives a value in a0, or else the cause of its trap."""
    elf = once(assemble, f"la t0, 1f; csrw mtvec, t0; {source}; j 2f; 1: csrr a0, mcause; 2: {CORAL_EXIT}", "-m", "coral")
    assert result_of(elf, "--engine", engine, status=expected & 255)["exit_code"] == expected


@pytest.mark.parametrize("kind", ["scalar/sort", "scalar/doubles", "vector/depthwise", "vector/rows"])
def test_ordinary_code_is_all_compiled(kind):
    stats = outboard("run", ROOT / f"bench/{kind}.c", "-DREPEATS=20", "--engine", "jit", "--stats").stderr
    assert float(re.search(r"  compiled +\d+ +([\d.]+)%", stats).group(1)) >= 99


def test_the_interpreters_routines_do_not_count_as_compiled():
    elf = assemble(f"li a0, 1000; la a1, _start + 4096; 1: amoadd.w x0, a0, (a1); addi a0, a0, -1; bnez a0, 1b; {EXIT}")
    result = result_of(elf, "--engine", "jit")
    assert result["engine"]["fallbacks"]["atomic"] == 1000
    assert 2000 <= result["engine"]["compiled"] <= result["instructions"] - 1000


def test_without_the_plug_in_one_line_says_so():
    elf = assemble(f"li a0, 4; {EXIT}")
    os.mkdir("home")
    done = outboard("run", elf, status=4, env={"OUTBOARD_HOME": "home"})
    assert len(done.stderr.splitlines()) == 1 and "interpreter" in done.stderr and "llvm-19-dev" in done.stderr
    assert "LLVM" not in output_of("ldd", OUTBOARD)


@pytest.mark.parametrize("engine", ["auto", "jit"])
def test_host_calls_are_served_however_deep_the_hosts_stack_has_grown(engine):
    source = """#include <setjmp.h>
    #include <stdio.h>
    jmp_buf again; volatile int count;
    __attribute__((noinline)) void leave(void) { puts(""); longjmp(again, 1); }
    int main(void) { setjmp(again); if (++count <= 100000) leave(); }"""
    assert outboard("run", once(build, source), "--engine", engine).stdout == "\n" * 100000
