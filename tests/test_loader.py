"""ELF files as they come, built here byte by byte from the ELF specification."""

import random
import struct
import subprocess
from pathlib import Path

import pytest
from conftest import FROM_FLASH, OUTBOARD, build, outboard

RAM = 0x80000000
DATA = RAM + 0x100

# Exits through the finisher, with the byte at DATA + 4 as its status.
CODE = struct.pack(
    "<9I",
    0x00000297,  # auipc t0, 0
    0x1042C303,  # lbu   t1, 0x104(t0)
    0x01031313,  # slli  t1, t1, 16
    0x000033B7,  # lui   t2, 3
    0x33338393,  # addi  t2, t2, 0x333
    0x00736333,  # or    t1, t1, t2
    0x001002B7,  # lui   t0, 0x100
    0x0062A023,  # sw    t1, 0(t0)
    0x0000006F,  # j     .
)


def segment(address, data=b"", size=None, virtual=None):
    return address, address if virtual is None else virtual, data, len(data) if size is None else size


def elf(*segments, xlen=32, entry=RAM, architecture=243):
    """An executable with no sections, and so no symbols."""
    word, header_size, entry_size = ("I", 52, 32) if xlen == 32 else ("Q", 64, 56)
    head = b"\x7fELF" + bytes([xlen // 32, 1, 1]) + bytes(9)
    head += struct.pack(
        f"<HHI3{word}I6H", 2, architecture, 1, entry, header_size, 0, 0, header_size, entry_size, len(segments), 0, 0, 0
    )
    offset = header_size + entry_size * len(segments)
    for physical, virtual, data, size in segments:
        places = (offset, virtual, physical, len(data), size)
        head += struct.pack("<8I", 1, *places, 7, 1) if xlen == 32 else struct.pack("<2I6Q", 1, 7, *places, 1)
        offset += len(data)
    Path("made.elf").write_bytes(head + b"".join(data for _, _, data, _ in segments))
    return "made.elf"


TEXT = segment(RAM, CODE)
NINES = b"\x09" * 8


@pytest.mark.parametrize("xlen", [32, 64])
@pytest.mark.parametrize(
    "segments, status",
    [
        ([TEXT, segment(DATA, NINES)], 9),
        ([segment(0), TEXT, segment(DATA, NINES), segment(DATA + 4)], 9),
        ([TEXT, segment(DATA, size=64)], 0),
        ([TEXT, segment(DATA, NINES, virtual=RAM + 0x5000)], 9),
        ([TEXT, segment(DATA, NINES), segment(DATA - 4, b"abcd", size=64, virtual=RAM + 0x5000)], 9),
        ([TEXT, segment(DATA, NINES), segment(DATA - 16, size=64)], 9),
        ([TEXT, segment(DATA, NINES), segment(0, size=64, virtual=RAM + 0x5000)], 9),
    ],
    ids=["plain", "empty", "bss only", "stored elsewhere", "zeros go where it runs", "zeros cover nothing", "bss with no home"],
)
def test_loads(segments, status, xlen):
    outboard("run", elf(*segments, xlen=xlen), status=status)


@pytest.mark.parametrize(
    "make, expected",
    [
        (lambda: elf(TEXT, segment(0x40000000, NINES)), "0x40000000, outside memory"),
        (lambda: elf(TEXT, segment(DATA, size=1 << 30)), "1,073,741,824 bytes"),
        (lambda: elf(TEXT, segment(2**64 - 4, NINES), xlen=64), "outside memory"),
        (lambda: elf(TEXT, entry=0x10), "entry point 0x10"),
        (lambda: elf(TEXT, architecture=40), "does not fit stm32f4"),
        (lambda: elf(TEXT, architecture=62), "x86"),
        (lambda: elf(segment(RAM)), "nothing to load"),
        (lambda: elf(segment(RAM, CODE, size=4)), "corrupt"),
    ],
)
def test_refuses(make, expected):
    message = outboard("run", make(), status=125).stderr
    assert "made.elf" in message and expected in message


def test_says_which_machines_would_do():
    assert "-m coral" in outboard("run", elf(segment(0, CODE), entry=0), status=125).stderr


@pytest.mark.parametrize("keep", [0, 3, 30, 60, 100])
def test_refuses_a_truncated_file(keep):
    Path("cut.elf").write_bytes(Path(elf(TEXT)).read_bytes()[:keep])
    assert "cut.elf" in outboard("run", "cut.elf", status=125).stderr


@pytest.mark.parametrize("path, expected", [("absent.elf", "No such file"), (".", "directory"), (OUTBOARD, "outboard cc")])
def test_refuses_what_is_no_program(path, expected):
    assert expected in outboard("run", path, status=125).stderr


def test_a_damaged_file_never_takes_the_host_down():
    whole = Path(build("int x[4]; int main(void) { return *(volatile int *)x[1]; }", "-m", "coral")).read_bytes()
    dice = random.Random(1)
    for _ in range(150):
        damaged = bytearray(whole)
        for _ in range(6):
            damaged[dice.choice([dice.randrange(200), -dice.randrange(1, 900), dice.randrange(len(whole))])] = dice.randrange(256)
        Path("damaged.elf").write_bytes(damaged)
        outboard("run", "damaged.elf", "--max-cycles", "100000", "--print", "x", status=range(256))


def test_variables_in_a_memory_that_cannot_be_written():
    program = build("char x[20000] = {1}; int main(void) { return 0; }", "-m", "coral")
    message = outboard("run", program, "-m", "coral-highmem", status=125).stderr
    assert ".data is at 0x10000, in ITCM, which the core cannot write. Try -m coral or -m coral-soc." in message and "rebuild" in message
    assert "highmem" not in outboard("run", program, "--set", "dtcm.size=16K", status=125).stderr
    assert "cannot write" in outboard("run", elf(segment(0, CODE, size=64), entry=0), "-m", "coral", status=125).stderr


def test_a_stack_outside_memory():
    message = outboard("run", build("int main(void) {}"), "--set", "ram.size=1M", status=125).stderr
    assert "the top of its stack is at 0x87ffffff, outside memory" in message and "rebuild" in message


@pytest.mark.parametrize("machine", ["virt32", "virt64", "coral", "stm32f4", FROM_FLASH], ids=lambda name: Path(name).stem)
def test_a_stripped_program_still_talks_to_its_host(machine):
    source = '#include <stdio.h>\nint main(int c, char **v) { printf("%s\\nhalf", v[1]); if (c > 2) *(volatile int *)-16 = 0; return 7; }'
    program = build(source, "-m", machine)
    subprocess.run(["arm-none-eabi-strip" if machine == "stm32f4" else "riscv64-unknown-elf-strip", program], check=True)
    assert outboard("run", program, "--timeout", "20", "--", "word", status=7).stdout == "word\nhalf"
    assert outboard("run", build(source, "-m", machine, "-s"), "--", "a", "b", status=126).stdout == "a\nhalf"
    assert "stripped" in outboard("run", program, "--print", "tohost", status=125).stderr


@pytest.mark.parametrize(
    "machine, body, statuses, words",
    [
        ("coral", 'puts("word"); for (volatile int i;; i++);', (124, 124), "waiting on tohost"),
        ("coral", "return 3;", (3, 126), "cannot be told from an exit"),
        ("virt32", "return count;", (2, 1), "did not get its arguments"),
    ],
)
def test_a_program_that_llvm_strip_has_spoilt_is_told_so(machine, body, statuses, words):
    program = build(f"#include <stdio.h>\nint main(int count, char **words) {{ {body} }}", "-m", machine)
    for how, status in zip(["--strip-all-gnu", "--strip-all"], statuses):
        subprocess.run(["llvm-strip-19", how, program], check=True)
        said = outboard("run", "-m", machine, program, "--max-cycles", "100000", "--", "word", status=status).stderr
        assert (words in said) == ("--strip-all-gnu" in said) == (how == "--strip-all")
