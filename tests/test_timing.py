"""Coral's timing model against cycle counts measured on its RTL.

The counts are from the rtl_m3.csv tables in LonghornSilicon/reef (reef-perf/microbenchmarks), which
were measured with Verilator on Coral NPU's tag M3-2026-04-27. The loops are our own. Each has the
instruction mix, dependences, trip count and place in its fetch block of the one that was measured.

Run this file as a script to print every error.
"""

import contextlib
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean

import pytest
from conftest import assemble, once, result_of


@dataclass
class Loop:
    """`body` runs `trips` times, from `offset` instructions into a fetch block, after `setup`."""

    rtl: int
    trips: int
    body: str
    setup: str = ""
    offset: int = 0


def times(count, text):
    return "; ".join([text] * count)


def each(text, values):
    return "; ".join(text.format(value) for value in values)


def splat(register, value):
    return f"li t0, {value}; vmv.v.x v{register}, t0"


def shape(elements, element_bits, lmul):
    return f"li t1, {elements}; vsetvli zero, t1, e{element_bits}, m{lmul}, ta, ma"


def chain(rtl, text, setup=""):
    return Loop(rtl, 250, times(8, text), f"{shape(4, 32, 1)}; {setup}")


def stream(rtl, text, setup=""):
    return Loop(rtl, 250, each(text, range(20, 28)), f"{shape(4, 32, 1)}; {setup}")


def group_stream(rtl, text, bits=32):
    return Loop(rtl, 250, each(text, range(0, 24, 4)), shape(512 // bits, bits, 4))


def sum_of_arrays(rtl, lmul):
    body = f"""
        la s2, first; la s3, second; la s4, third; li s5, 1024
    2:  vsetvli t2, s5, e32, m{lmul}, ta, ma
        vle32.v v16, (s2); vle32.v v20, (s3); vadd.vv v24, v16, v20; vse32.v v24, (s4)
        slli t3, t2, 2; {each("add {0}, {0}, t3", ["s2", "s3", "s4"])}
        sub s5, s5, t2; bnez s5, 2b"""
    return Loop(rtl, 20, body, offset=3)


COPY = """
        la s2, first; la s3, second; li s4, 4096
    2:  vsetvli t2, s4, e8, m8, ta, ma; vle8.v v16, (s2); vse8.v v16, (s3)
        add s2, s2, t2; add s3, s3, t2; sub s4, s4, t2; bnez s4, 2b"""

MATRIX_BY_VECTOR = """
        la s2, first; la s3, second; la s4, third; li s5, 64; li s6, 64
        vsetvli zero, s6, e8, m4, ta, ma; vle8.v v28, (s3)
    2:  vsetvli zero, s6, e8, m4, ta, ma; vle8.v v24, (s2); vwmul.vv v8, v24, v28
        vsetvli zero, s6, e16, m8, ta, ma; vmv.s.x v1, zero; vwredsum.vs v2, v8, v1
        vsetivli zero, 1, e32, m1, ta, ma; vmv.x.s t2, v2; sw t2, (s4)
        addi s2, s2, 64; addi s4, s4, 4; addi s5, s5, -1; bnez s5, 2b"""

WORD_BY_WORD = f"""
        la s2, first; li s3, 32
    2:  {"; ".join(f"lw a{i}, {4 * i}(s2)" for i in range(8))}
        addi s2, s2, 32; addi s3, s3, -1; bnez s3, 2b"""

DIVISIONS = f"""
        li s2, 0x7fffffff; {times(2, "divu s2, s2, s4")}
        li s3, 100; {times(2, "divu s3, s3, s4")}"""

TWO_SHAPES = f"""
        vsetvli zero, t1, e32, m8, ta, ma; vadd.vv v8, v16, v24
        vsetivli zero, 4, e32, m1, ta, ma; {each("vadd.vv v{}, v16, v24", range(2, 6))}"""

COUNT = "addi s1, s1, -1"  # Unless a body has it, it comes just before the loop's branch.
BUMP = "addi {0}, {0}, 1"
FLOAT_AMONG_INTEGERS = "fadd.s fa0, fa1, fa2; " + each(BUMP, ["s2", "s3", "s4"])
LARGE = f"{splat(5, 0x7FFFFFFF)}; {splat(6, -1)}"
SMALL = f"{splat(5, 1)}; {splat(6, -1)}"
LARGE_GROUPS = f"{shape(32, 32, 8)}; {splat(16, 0x7FFFFFFF)}; {splat(24, -1)}"

GROUPS = {
    "scalar": {
        "alu_chain": Loop(18004, 1000, times(16, "add s2, s2, s3"), offset=3),
        "alu_indep": Loop(12003, 1000, times(4, each(BUMP, ["s2", "s3", "s4", "s5"])), offset=3),
        "mul_chain": Loop(8005, 500, times(8, "mul s2, s2, s3"), offset=1),
        "div_chain": Loop(18003, 200, DIVISIONS, "li s4, 3"),
        "fp_chain": Loop(8505, 500, times(8, "fmadd.s fa0, fa1, fa2, fa0"), offset=2),
        "fp_mix": Loop(12003, 1000, times(4, FLOAT_AMONG_INTEGERS), offset=1),
    },
    "branches": {
        "branch_tight": Loop(10005, 5000, ""),
        "branch_group": Loop(
            10005, 1000, times(4, "addi s2, s2, 1; beqz s1, 9f; " + each(BUMP, ["s3", "s4"]))
        ),
        "branch_fwd_not_taken": Loop(2006, 1000, f"{COUNT}; bnez zero, 9f"),
        "branch_bwd_not_taken": Loop(6005, 1000, f"{COUNT}; bnez zero, 1b"),
        "branch_fwd_taken": Loop(6005, 1000, f"{COUNT}; beqz zero, 2f; nop; 2:"),
        "jal_fwd": Loop(4002, 1000, f"{COUNT}; j 2f; nop; 2:"),
        "jalr_chain": Loop(6007, 1000, f"{COUNT}; jr s2; nop; 2:", "la s2, 2f"),
    },
    "scalar memory": {
        "load_chain": Loop(10002, 2000, "lw s2, (s2)", "la s2, first; sw s2, (s2)", offset=1),
        "load_stream": Loop(8204, 8, WORD_BY_WORD, offset=3),
        "addr_forward": Loop(
            32005, 1000, times(8, "mv s2, s2; lw s3, (s2)"), "la s2, first", offset=1
        ),
    },
    "vector kernels": {
        "vec_add_m1": sum_of_arrays(123025, 1),
        "vec_add_m4": sum_of_arrays(61544, 4),
        "vec_memcpy": Loop(18467, 10, COPY, offset=3),
        "gemv_int8": Loop(13932, 4, MATRIX_BY_VECTOR, offset=3),
    },
    "vector chains": {
        "vand_chain": chain(6006, "vand.vv v5, v5, v6"),
        "vadd_chain": chain(8006, "vadd.vv v5, v5, v6"),
        "vmul_chain": chain(8006, "vmul.vv v5, v5, v6"),
        "vmacc_chain": chain(8006, "vmacc.vv v5, v6, v7"),
        "vredsum_chain": chain(10006, "vredsum.vs v5, v6, v5"),
        "vslidedown_chain": chain(10006, "vslidedown.vi v5, v5, 1"),
        "vrgather_chain": Loop(
            10006, 250, times(4, "vrgather.vv v5, v6, v7; vrgather.vv v6, v5, v7"), shape(4, 32, 1)
        ),
        "vfadd_chain": chain(12006, "vfadd.vv v5, v5, v6"),
        "vfmacc_chain": chain(12006, "vfmacc.vv v5, v6, v7"),
        "vfredusum_chain": chain(30006, "vfredusum.vs v5, v6, v5"),
    },
    "vector streams": {
        "vadd_indep": stream(2755, "vadd.vv v{}, v5, v6"),
        "vmul_indep": stream(2755, "vmul.vv v{}, v5, v6"),
        "vfadd_indep": stream(3255, "vfadd.vv v{}, v5, v6"),
        "vcpop_indep": stream(3255, "vcpop.m x{}, v5"),
        "vredsum_indep": stream(3255, "vredsum.vs v{}, v5, v6"),
        "vwredsum_indep": stream(4011, "vwredsum.vs v{}, v5, v6", shape(8, 16, 1)),
        "vfredusum_indep": stream(24009, "vfredusum.vs v{}, v5, v6"),
        "vslidedown_indep": stream(10006, "vslidedown.vi v{}, v5, 1"),
        "vadd_m4_indep": group_stream(3010, "vadd.vv v{}, v24, v28"),
        "vmul_m4_indep": group_stream(3010, "vmul.vv v{}, v24, v28"),
        "vmseq_m4_indep": group_stream(6010, "vmseq.vv v{}, v24, v28"),
        "vredsum_m4_indep": group_stream(6011, "vredsum.vs v{}, v24, v28"),
        "vwredsum_m4_indep": group_stream(12010, "vwredsum.vs v{}, v24, v28", bits=16),
        "vmixed_lmul": Loop(3004, 250, TWO_SHAPES, "li t1, 32"),
    },
    "vector division": {
        "vdiv_chain": chain(30006, "vdiv.vv v5, v5, v6", LARGE),
        "vdiv_indep": stream(26008, "vdiv.vv v{}, v5, v6", LARGE),
        "vdiv_m8_indep": Loop(3384, 25, each("vdiv.vv v{}, v16, v24", [0, 8]), LARGE_GROUPS),
        "vdiv_m8_then_vadd_m8": Loop(
            1752, 25, "vdiv.vv v0, v16, v24; vadd.vv v8, v16, v24", LARGE_GROUPS
        ),
        "vdiv_small_chain": chain(10006, "vdiv.vv v5, v5, v6", SMALL),
        "vdiv_small_indep": stream(6008, "vdiv.vv v{}, v5, v6", SMALL),
        "vfdiv_chain": chain(22007, "vfdiv.vv v5, v5, v6"),
        "vfdiv_indep": stream(16010, "vfdiv.vv v{}, v5, v6"),
    },
}
LOOPS = {name: loop for group in GROUPS.values() for name, loop in group.items()}


def source(loop):
    return f"""
        {loop.setup}
        li      s1, {loop.trips}
        .balign 16
        {times((loop.offset - 1) % 4, "nop")}
        csrr    s0, mcycle
1:      {loop.body}
        {"" if COUNT in loop.body else COUNT}
        bnez    s1, 1b
9:      csrr    s1, mcycle
        sub     s1, s1, s0
        sw      s1, elapsed, t0
        .word   0x08000073      /* mpause */

        .data
        .balign 16
first:  .zero   4096
second: .zero   4096
third:  .zero   4096
        .globl  elapsed
elapsed: .word  0
        .size   elapsed, 4
"""


def run(loop, *settings, engine="interp"):
    """Returns the cycles that the loop took by mcycle, and those of the whole run by --json."""
    elf = once(assemble, source(loop), "-m", "coral", "-mno-relax")
    result = result_of(elf, "--engine", engine, "--out", "elapsed=elapsed.bin", *(f"--set={each}" for each in settings))
    return int.from_bytes(Path("elapsed.bin").read_bytes(), "little"), result["cycles"]


def cycles(loop, *settings):
    return run(loop, *settings)[0]


def error(loop, *settings):
    return cycles(loop, *settings) / loop.rtl - 1


@pytest.mark.parametrize("name", LOOPS)
def test_loop_matches_the_rtl(name):
    # These two end while the divider is still busy, and so depend on how full its queues are.
    tolerance = 0.03 if name.startswith("vdiv_m8") else 0.005
    assert abs(error(LOOPS[name])) <= tolerance


def cycles_per_trip(loop, *settings):
    """In the steady state, which a second run of twice the length isolates."""
    longer = replace(loop, trips=2 * loop.trips)
    return (cycles(longer, *settings) - cycles(loop, *settings)) / loop.trips


@pytest.mark.parametrize(
    "name, setting, expected",
    [
        ("load_chain", "load=2", 3),  # and a cycle, as addresses are not forwarded
        ("addr_forward", "load=6", 8 * 6),
        ("vec_memcpy", "load=2", 32 * (1 + 8 * 2 + 1 + 8 * 3)),
        ("vec_memcpy", "store=4", 32 * (1 + 8 * 4 + 1 + 8 * 5)),
        ("alu_indep", "fetch_interval=3", 6 * 3),
        ("alu_indep", "dispatch_width=1", 18),
        ("branch_tight", "fetch_bytes=4", 2 * 2),
        ("branch_fwd_taken", "mispredict=7", 7 + 2),
        ("mul_chain", "multiply=5", 8 * 5),
        ("div_chain", "divide_per_bit=2", 4 * 4 + 2 * (31 + 30 + 7 + 6)),
        ("vadd_chain", "vector_add=2", 8 * 2),
        ("vadd_m4_indep", "vector_alus=1", 6 * 4),
        ("vmul_m4_indep", "vector_reorder_buffer=2", 6 * 4 // 2 * 4),
        ("vdiv_indep", "vector_divide_bits=1", 8 * (2 + 32)),
    ],
)
def test_what_if(name, setting, expected):
    assert cycles_per_trip(LOOPS[name], f"timing.{setting}") == expected


@pytest.mark.parametrize(
    "elements, access, expected",
    [
        (128, "vle8.v v8, (s2)", 1 + 8 * 4),
        (32, "vle8.v v8, (s2)", 1 + 2 * 4),  # LMUL shrinks to fit vl ...
        (48, "vle8.v v8, (s2)", 1 + 3 * 4 + 2),  # ... by powers of two
        (128, "vlse8.v v8, (s2), s3", 1 + 8 * (3 + 16)),
        (128, "vsse8.v v8, (s2), s3", 1 + 8 * (2 + 16)),
    ],
)
def test_vector_access_pays_for_registers_and_lines(elements, access, expected):
    setup = f"{shape(elements, 8, 8)}; la s2, first; li s3, 32"
    assert cycles_per_trip(Loop(0, 50, access, setup)) == expected


def test_every_taken_jump_costs_a_fetch():
    assert cycles_per_trip(Loop(0, 50, times(12, "j 2f; 2:"))) == (12 + 1) * 2


def test_vector_register_waits_for_its_integer_namesake():
    def after_a_load(register):
        body = f"lw x20, (s2); vmv.v.i v{register}, 0; {times(6, 'add s3, s3, s3')}"
        return cycles_per_trip(Loop(0, 50, body, f"{shape(4, 32, 1)}; la s2, first"))

    assert after_a_load(20) > after_a_load(21)


@pytest.mark.parametrize("access, transfers", [("lw s3, (s2)", 1), ("vle8.v v8, (s2)", 8)])
def test_external_memory_adds_its_latency_to_each_transfer(access, transfers):
    loop = Loop(0, 50, access, f"{shape(128, 8, 8)}; li s2, 0x20000000")
    near = cycles_per_trip(loop, "extmem.latency=0")
    assert cycles_per_trip(loop) == near + 18 * transfers
    assert cycles_per_trip(loop, "extmem.latency=100") == near + 100 * transfers


@pytest.mark.parametrize("name", ["div_chain", "jalr_chain", "gemv_int8", "vdiv_m8_indep"])
def test_engines_agree(name):
    assert run(LOOPS[name], engine="jit") == run(LOOPS[name], engine="interp")


def test_mcycle_and_json_count_the_same_clock():
    loop = LOOPS["gemv_int8"]
    elapsed, total = run(loop)
    longer_elapsed, longer_total = run(replace(loop, trips=3 * loop.trips))
    assert longer_total - total == longer_elapsed - elapsed > 0


def print_errors():
    everything = []
    for title, group in GROUPS.items():
        errors = {name: error(loop) for name, loop in group.items()}
        sizes = [abs(value) for value in errors.values()]
        everything += sizes
        print(f"{title}: {len(sizes)} loops, mean {mean(sizes):.2%}, worst {max(sizes):.2%}")
        for name, value in errors.items():
            rtl = group[name].rtl
            print(f"    {name:24}{rtl:8}{round(rtl * (1 + value)):8}{value:+10.2%}")
    print(f"all: {len(everything)} loops, mean {mean(everything):.2%}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        print_errors()
