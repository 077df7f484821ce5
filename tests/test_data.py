"""--in, --out, --print and --expect. NumPy is the judge of .npy files."""

from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, SAMPLES, build, outboard, result_of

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
    return build(COPY, "-DTYPE=float", "-m", "coral")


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


def test_an_input_in_bss_with_no_main_gets_a_warning():
    source = ".globl _start\n_start: li t0, 0x100000; li t1, 0x5555; sw t1, 0(t0)\n.data\nkept: .word 0\n.bss\nlost: .word 0\n"
    elf = build(source, "-nostdlib", name="a.S")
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
