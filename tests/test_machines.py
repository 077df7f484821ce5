"""Machine files, and `outboard machines`."""

from pathlib import Path

import pytest
from conftest import SAMPLES, build, outboard, write

SMALL = """[core]
isa = rv32imc

[flash]
base = 0x1000
size = 64K
access = rx

[sram]
base = 0x20000000
size = 16K
"""


def test_lists_the_built_in_machines():
    names = [line.split()[0] for line in outboard("machines").stdout.splitlines() if line[0] != " "]
    assert {"coral", "coral-highmem", "virt32", "virt64"} <= set(names)


@pytest.mark.parametrize("name", ["coral", "coral-highmem", "virt32", "virt64"])
def test_a_printed_machine_is_the_same_machine(name):
    text = outboard("machines", name).stdout
    assert outboard("machines", write("copy.ini", text)).stdout == text


def test_a_file_of_format_1_still_opens():
    elf = build("int main(void) { return 7; }", "-m", SAMPLES / "machine-format-1.ini")
    outboard("run", elf, status=7)


def test_a_file_as_people_save_it_means_the_same():
    clean = outboard("machines", write("mine.ini", SMALL)).stdout
    untidy = SMALL.replace(" = ", "\t=  ").replace("[sram]", "  [SRAM]  # fast").replace("isa", "ISA")
    Path("mine.ini").write_bytes(b"\xef\xbb\xbf" + untidy.replace("\n", " \r\n\r\n").encode())
    assert outboard("machines", "mine.ini").stdout == clean


@pytest.mark.parametrize(
    "old, new, expected",
    [
        ("size = 64K", "sise = 64K", ["mine.ini:6", "sise", "size, access"]),
        ("size = 64K", "size = big", ["mine.ini:6", "not a number"]),
        ("access = rx", "access = x", ["mine.ini:7", "rwx, rw, rx, r"]),
        ("rv32imc", "rv32imc_zfh", ["mine.ini:2", "zfh", "zba"]),
        ("rv32imc", "rv32imcv\nvlen = 96", ["mine.ini:3", "128, 256, 512, 1024"]),
        ("[core]", "[kore]", ["mine.ini:2", "kore", "core"]),
        ("0x20000000", "0x2000", ["mine.ini:11", "[sram]", "overlaps [flash]"]),
        ("0x20000000", "0xfffff000", ["mine.ini:11", "32-bit"]),
        ("size = 16K", "size = 16K\nsize = 8K", ["mine.ini:12", "line 11"]),
        ("size = 16K", "size 16K", ["mine.ini:11", "key = value"]),
        ("[core]", "[machine]\nformat = 99\n[core]", ["mine.ini:2", "newer"]),
        ("[core]", "[machine]\nextends = mine.ini\n[core]", ["mine.ini:2", "circle"]),
    ],
)
def test_a_mistake_is_named_with_its_line(old, new, expected):
    message = outboard("machines", write("mine.ini", SMALL.replace(old, new)), status=1).stderr
    assert all(part in message for part in expected), message


@pytest.mark.parametrize(
    "setting, expected",
    [("dtcm.size=1M", "overlaps"), ("dtmc.size=1K", "dtcm"), ("vlen=256", "SECTION.KEY=VALUE")],
)
def test_a_bad_setting_is_named(setting, expected):
    message = outboard("machines", "coral", "--set", setting, status=1).stderr
    assert setting in message and expected in message


def test_an_unknown_machine_lists_the_known():
    assert "coral-highmem" in outboard("machines", "corel", status=1).stderr


@pytest.mark.parametrize("vlen", [128, 256, 512, 1024])
def test_a_setting_reaches_the_core(vlen):
    elf = build("#include <riscv_vector.h>\nint main(void) { return __riscv_vsetvlmax_e8m1(); }")
    outboard("run", elf, "--set", f"core.vlen={vlen}", status=vlen // 8)


def test_a_program_remembers_its_machine():
    elf = build("char big[40000] = {1}; int main(void) { return big[0]; }", "-m", "coral", "--set", "dtcm.size=64K")
    outboard("run", elf, status=1)
    message = outboard("run", "-m", "coral", elf, status=125).stderr
    assert "DTCM has 32,768" in message and "largest: big 40,000" in message
