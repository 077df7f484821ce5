"""--in, --out, --print and --expect. NumPy is the judge of .npy files."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import ENGINES, FINISH, ROOT, SAMPLES, assemble, build, once, outboard, result_of, write

COPY = """
#include <stdint.h>
#include <string.h>
TYPE source[3][4], destination[3][4];
int32_t stored = 5, doubled, other = 77, *pointer = &stored, crash;
int main(void) {
    memcpy(destination, source, sizeof source);
    doubled = 2 * *pointer;
    return crash ? *(volatile int *)0x4400000 : 0;
}
"""
TYPES = {"u1": "uint8_t", "i1": "int8_t", "u2": "uint16_t", "i2": "int16_t", "u4": "uint32_t", "i4": "int32_t",
         "u8": "uint64_t", "i8": "int64_t", "f4": "float", "f8": "double"}
VALUES = (np.arange(12).reshape(3, 4) * 9 + 1).astype("f4")


@pytest.fixture
def elf():
    np.save("in.npy", VALUES)
    return shutil.copy(once(build, COPY, "-DTYPE=float", "-m", "coral"), "program.elf")


@pytest.mark.parametrize("kind", TYPES)
def test_every_type_order_and_version(kind):
    elf = build(COPY, f"-DTYPE={TYPES[kind]}")
    for endian, order, version in zip("<>><<>", "CFCFFC", [1, 1, 2, 2, 3, 3]):
        with open("in.npy", "wb") as file:
            np.lib.format.write_array(file, np.asarray(VALUES, endian + kind, order), (version, 0))
        outboard("run", elf, "--in", "source=in.npy", "--out", "destination=out.npy")
        out = np.load("out.npy")
        assert out.dtype == np.dtype(kind) and np.array_equal(out, VALUES)


def test_raw_files_and_given_types(elf):
    VALUES.tofile("in.bin")
    outboard("run", elf, "--in", "source=in.bin", "--out", "destination=out.bin", "--out", "destination=out.npy:u16:2x12")
    assert Path("out.bin").read_bytes() == VALUES.tobytes()
    assert np.array_equal(np.load("out.npy"), VALUES.view("u2").reshape(2, 12))


@pytest.mark.parametrize("machine", ["virt64", "coral", SAMPLES / "machine-format-1.ini"])
def test_inputs_survive_start_up(machine):
    elf = build(COPY, "-DTYPE=char", "-m", machine)
    assert outboard("run", elf, "--in", "stored=i32:-21", "--print", "doubled:i32").stdout == "doubled = -42\n"
    assert outboard("run", elf, "--in", "pointer=&other", "--print", "doubled").stdout == "doubled = 154\n"
    outboard("run", elf, "--in", "crash=i32:1", status=126)


@pytest.mark.parametrize("machine", ["virt64", "coral"])
def test_constructors_see_an_input_and_do_not_lose_it(machine):
    source = """volatile int input;
    int twice = 2 * input;
    struct Cleared { volatile int value; Cleared() { value = 0; } } cleared;
    int main() { return twice + cleared.value; }"""
    elf = build(source, "-m", machine, name="a.cc")
    outboard("run", elf, "--in", "input=i32:20", "--in", "cleared=i32:2", status=42)


@pytest.mark.parametrize("engine", ENGINES)
def test_main_may_begin_with_a_jump(engine):
    source = "volatile int input; __attribute__((noinline)) int work(void) { return input; } int main(void) { return work(); }"
    outboard("run", build(source), "--engine", engine, "--in", "input=i32:6", status=6)


def test_constructors_that_start_up_code_calls_itself_see_an_input():
    source = """sw zero, input, t0; lw t0, table; jalr t0; li t0, 0x100000; sw a0, 0(t0)
    .type look, @function; look: lw a0, input; ret; .size look, . - look
    .section .init_array, "aw"; table: .word look
    .bss; input: .word 0; .size input, 4"""
    assert outboard("run", assemble(source), "--in", "input=u32:0x53333", "--max-cycles", "99", status=5).stderr == ""


def test_an_input_in_bss_with_no_main_gets_a_warning():
    elf = assemble(f"{FINISH}; .data; kept: .word 0; .bss; lost: .word 0")
    (notice,) = outboard("run", elf, "--in", "kept=i32:1", "--in", "lost=i32:1").stderr.splitlines()
    assert "'lost' is in .bss" in notice and "place it in .data" in notice


def test_the_example():
    options = "--in input=i16:1,2,3,4,5,6,7,8 --in gain=f32:0.5 --print output".split()
    assert outboard("run", "-m", "coral", ROOT / "examples/scale.c", *options).stdout == "output = 0.5 1 1.5 2 2.5 3 3.5 4\n"


def test_expect(elf):
    run = [elf, "--in", "source=in.npy", "--expect", "destination=wanted.npy"]
    wanted = VALUES.copy()
    wanted[1, 2] += 0.25
    np.save("wanted.npy", wanted)
    assert "destination[1][2] is 55, expected 55.25" in outboard("run", *run, status=126).stderr
    assert result_of(*run, "--tolerance", "0.2", status=126)["outcome"] == "check"
    assert outboard("run", *run, "--tolerance", "0.25").stderr == ""


@pytest.mark.parametrize(
    "option, expected",
    [
        ("--in sourse=in.npy", ["sourse", "'source'", "program.elf"]),
        ("--in stored=in.npy", ["in.npy", "48 bytes", "holds 4"]),
        ("--in source=short.bin", ["short.bin", "3 bytes", "holds 48"]),
        ("--in source=cut.npy", ["cut.npy", "promises 48"]),
        ("--in source=text.npy", ["text.npy", "dtype"]),
        ("--in source=absent.npy", ["absent.npy", "No such file"]),
        ("--in stored=i32:3000000000", ["3000000000", "i32"]),
        ("--in source", ["SYMBOL=FILE"]),
        ("--print stored:f16", ["f16", "f32"]),
        ("--print stored:u8:9", ["only 4 bytes"]),
        ("--out stored=nowhere/x.npy", ["nowhere/x.npy"]),
    ],
)
def test_bad_data_is_refused_and_nothing_is_lost(elf, option, expected):
    Path("short.bin").write_bytes(b"abc")
    Path("cut.npy").write_bytes(Path("in.npy").read_bytes()[:-5])
    np.save("text.npy", np.array(["a", "b"]))
    Path("out.npy").write_text("precious")
    message = outboard("run", elf, "--out", "destination=out.npy", *option.split(), status=125).stderr
    assert all(part in message for part in expected), message
    assert Path("out.npy").read_text() == "precious"


def test_a_fault_leaves_old_outputs_alone(elf):
    Path("out.npy").write_text("precious")
    outboard("run", elf, "--in", "crash=i32:1", "--out", "destination=out.npy", status=126)
    assert Path("out.npy").read_text() == "precious"


VARIABLES = """
int in[4] = {1, 2, 3, 4}, grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
float gain = 1, pair[2] = {1, 2};
double wide = 1;
unsigned char buffer[8] = {0, 0, 0x80, 0x3f, 0, 0, 0, 0x40};
int main(void) { return 0; }
"""


def build_variables(*options):
    """The program never uses them, so they are kept by being in one section."""
    return once(build, VARIABLES, "-fno-data-sections", "-Wl,--no-gc-sections", *options)


def test_expect_compares_numbers_of_the_same_kind():
    run = ["run", build_variables(), "--tolerance", "1e-6", "--expect"]
    np.save("zeros.npy", np.zeros(4, "f4"))
    for wrong, own in [("in=f32:0,0,0,0", "i32"), ("in=zeros.npy", "i32"), ("gain=i32:1", "f32"), ("pair=f64:2", "f32")]:
        assert f"give the values as {own}" in outboard(*run, wrong, status=125).stderr
    np.array([1, 2], "f4").tofile("pair.bin")
    for right in ["buffer=f32:1,2", "pair=pair.bin", "gain=u8:1,0,0x80,0x3f", "in=u32:1,2,3,4", "in=1,2,3,4"]:
        assert outboard(*run, right).stderr == ""
    assert "grid[1][2] is 6, expected 7" in outboard(*run, "grid=1,2,3,4,5,7", status=126).stderr


def test_inputs_that_look_wrong_get_a_warning():
    run = ["run", build_variables(), "--in"]
    np.save("long.npy", np.array([1, 2], "i8"))
    np.save("tall.npy", np.zeros((3, 2), "i4"))
    for doubtful, words in [
        ("gain=i32:2", "holds i32 and 'gain' is f32"),
        ("in=f32:1,2,3,4", "holds f32 and 'in' is i32"),
        ("in=long.npy", "holds i64 and 'in' is i32"),
        (f"gain={write('gain.txt', '2.50')}", "gain.txt is taken to be raw bytes"),
        ("grid=tall.npy", "is 3x2 and 'grid' is 2x3"),
        ("grid=i32:3x2:1,2,3,4,5,6", "is 3x2 and 'grid' is 2x3"),
    ]:
        assert words in outboard(*run, doubtful).stderr
    for sound in ["buffer=f32:1,2", "in=u32:1,2,3,4", "grid=i32:1,2,3,4,5,6", "gain=u8:0,0,0,0", f"buffer={write('a.txt', 'a phrase')}"]:
        assert outboard(*run, sound).stderr == ""


def test_bare_numbers_and_shapes():
    run = ["run", build_variables(), "--in"]
    write("7", "\0\0\0\0")
    for given, printed in [
        ("gain=2.5", "2.5"),
        ("gain=-3", "-3"),
        ("gain=7", "0"),
        ("wide=1e-3", "0.001"),
        ("in=-1,0x10,1K,4", "-1 16 1024 4"),
        ("in=i32:2x2:5,6,7,8", "5 6 7 8"),
    ]:
        name = given.split("=")[0]
        assert outboard(*run, given, "--print", name).stdout == f"{name} = {printed}\n"
    for given, words in [
        ("in=1,2.5,3,4", "'2.5' is not a number that fits i32"),
        ("in=1,2", "(2 of i32)"),
        ("in=i32:2x2:1,2,3", "takes 4 values, not 3"),
        ("in=i32:2y2:1,2,3,4", "not a shape"),
        ("in=1.bin", "No such file"),
    ]:
        assert words in outboard(*run, given, status=125).stderr


def test_without_debug_information_a_type_is_suggested():
    elf = build_variables("-g0")
    for given, better in [("gain=2.5", "gain=f32:2.5"), ("wide=2.5", "wide=f64:2.5"), ("in=1,2,3,4", "in=i32:1,2,3,4")]:
        assert better in outboard("run", elf, "--in", given, status=125).stderr


@pytest.mark.parametrize("option", ["--json {}", "--trace {}", "--out stored={}", "--out stored={}:u8"])
def test_outputs_never_replace_the_program(elf, option):
    os.symlink(elf, "soft")
    os.link(elf, "hard")
    write("program.c", COPY)
    write("second.c", "int second;")
    before = {name: Path(name).read_bytes() for name in [elf, "second.c"]}
    sources = ["-DTYPE=int", "program.c", "second.c"]
    for program, output in [([elf], elf), ([elf], "soft"), ([elf], "hard"), (sources, "./second.c")]:
        assert "would overwrite" in outboard("run", *program, *option.format(output).split(), status=125).stderr
    assert before == {name: Path(name).read_bytes() for name in before}


NAMES = """
namespace ns { int table[2] = {1, 2}; static volatile int own = 3; }
namespace { volatile int hidden = 4; }
static volatile int shared = 5;
struct Filter { int step(const char *, Filter *) const; };
int Filter::step(const char *, Filter *) const { static volatile int calls = 6, twin = 7; return calls + twin; }
int main() {
    static volatile int counter = 8, twin = 9, shared = 10;
    return ns::table[0] + ns::own + hidden + ::shared + counter + twin + shared + Filter().step(0, 0) == 0;
}
"""


def test_names_in_cxx():
    elf = build(NAMES, name="names.cc")
    values = {"ns::table": "1 2", "ns::own": 3, "hidden": 4, "shared": 5, "calls": 6, "Filter::step::twin": 7,
              "counter": 8, "_ZZ4mainE7counter": 8, "main::twin": 9, "main::shared": 10}
    printed = outboard("run", elf, *(f"--print={name}" for name in values)).stdout
    assert printed == "".join(f"{name} = {value}\n" for name, value in values.items())
    for name, words in [("ns::tabel", "mean 'ns::table'?"), ("countr", "mean 'counter'?"), ("twin", "ambiguous")]:
        assert words in outboard("run", elf, "--print", name, status=125).stderr
