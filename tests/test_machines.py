"""Machine files, and `outboard machines`."""

import os
import re
from pathlib import Path

import pytest
from conftest import SAMPLES, assemble, build, outboard, output_of, write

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


def shown(data, name="mine.ini"):
    Path(name).write_bytes(data)
    return outboard("machines", name).stdout


@pytest.mark.parametrize(
    "old, new",
    [
        ("[core]", "\ufeff[core]"),
        ("\n", " \r\n\r\n"),
        ("\n", "\r"),
        ("\n", "\n  \t"),
        ("16K\n", "16K"),
        (" = ", "\t=  "),
        (" = ", "="),
        (" = ", ": "),
        ("\n", " ; a = \"b\"\n"),
        ("\n", "\t# " + "très long " * 500 + "\n"),
        ("[sram]", "[ SRAM ];fast"),
        ("isa", "ISA"),
        ("rx", '"rx" ; the "usual"'),
        ("rx", "'rx'"),
        ("size = 16K", "[core]\n[sram]\nsize = 16K"),
    ],
    ids=lambda text: repr(text[:16]),
)
def test_a_file_as_people_save_it_means_the_same(old, new):
    assert shown(SMALL.replace(old, new).encode()) == shown(SMALL.encode())


@pytest.mark.parametrize("ending", [".INI", ".ini.txt", ""])
def test_a_machine_is_named_after_its_file(ending):
    assert "name = mine.initial\n" in shown(SMALL.encode(), "mine.initial" + ending)


@pytest.mark.parametrize("machine", ["virt32", "coral"])
def test_the_isa_string_of_a_program_can_be_pasted(machine):
    elf = build("int main(void) { return 7; }", "-m", machine)
    isa = re.search(r'Tag_RISCV_arch: "(.*)"', output_of("readelf", "-A", elf))[1]
    assert "zmmul" in isa
    outboard("run", elf, "--set", f"core.isa={isa}", status=7)


@pytest.mark.parametrize("size", ["64k", "64 KiB", "64kB", "0X10000", "0x1_0000", "65536"])
def test_ways_to_write_a_size(size):
    assert "(0x0 to 0xffff)" in outboard("machines", "coral", "--set", "itcm.size=" + size, "--set", "dtcm.base=16", status=1).stderr


@pytest.mark.parametrize("frequency", ["48000000", "48M", "48 MHz", "0.048ghz"])
def test_a_megahertz_is_a_million(frequency):
    options = ["-v", "-nodefaultlibs", "--set", "core.frequency=" + frequency]
    shown_commands = outboard("cc", *options, "missing.c", status=1, env={**os.environ, "TMPDIR": os.getcwd()}).stderr
    assert "-DOB_FREQUENCY=48000000 " in shown_commands


def test_utf_16_is_refused():
    Path("mine.ini").write_text(SMALL, encoding="utf-16")
    assert "is not UTF-8 text" in outboard("machines", "mine.ini", status=1).stderr


@pytest.mark.parametrize(
    "old, new, expected",
    [
        ("size = 64K", "sise = 64K", ["mine.ini:6", "sise", "size, access"]),
        ("size = 64K", "size = big", ["mine.ini:6", "not a number"]),
        ("access = rx", "access = x", ["mine.ini:7", "rwx, rw, rx, r"]),
        ("rv32imc", "rv32imc_zfh", ["mine.ini:2", "zfh", "zba"]),
        ("rv32imc", "rv32ic_zmmul", ["mine.ini:2", "zmmul only as a part of m"]),
        ("rv32imc", "rv32imcv\nvlen = 96", ["mine.ini:3", "128, 256, 512, 1024"]),
        ("[core]", "[kore]", ["mine.ini:2", "kore", "core"]),
        ("0x20000000", "0x2000", ["mine.ini:11", "[sram]", "overlaps [flash]"]),
        ("0x20000000", "0xfffff000", ["mine.ini:11", "32-bit"]),
        ("size = 16K", "size = 16K\nsize = 8K", ["mine.ini:12", "line 11"]),
        ("size = 16K", "size 16K", ["mine.ini:11", "key = value"]),
        ("[core]", "[machine]\nformat = 99\n[core]", ["mine.ini:2", "newer"]),
        ("[core]", "[machine]\nextends = mine.ini\n[core]", ["mine.ini:2", "circle"]),
        ("[core]", "[machine]\nextends =\n[core]", ["mine.ini:2", "one of coral"]),
        ("[core]", "[machine]\nextends =\u00a0coral\n[core]", ["mine.ini:2", "no-break space"]),
        ("[core]\n", "[core] ", ["mine.ini:1", "line of its own"]),
        ("[core]", "// mine\n[core]", ["mine.ini:1", "comment after ; or #"]),
        ("[sram]", "[falsh]\nsize = 8K\n[sram]", ["mine.ini:10", "unknown section [falsh]", ", flash"]),
        ("[sram]", "[extra]\nsize = 8K\n[sram]", ["mine.ini:10", "needs a line such as base"]),
        ("[sram]", "[flash]", ["mine.ini:10", "line 5"]),
        ("64K", "0x1 0000", ["mine.ini:6", "write it as"]),
        ("64K", "65,536", ["mine.ini:6", "write it as"]),
        ("64K", "1.5M", ["mine.ini:6", "write it as"]),
        ("64K", "64K// fast", ["mine.ini:6", "write it as"]),
        ("0x1000", "08000000", ["mine.ini:5", "start hex with 0x"]),
        ("rv32imc", "rv32imc\nfrequency = 48,000,000", ["mine.ini:3", "48 MHz"]),
        ("rx", "\u201crx\u201d", ["mine.ini:7", "curly quote"]),
        ("= 64K", "=\u00a064K", ["mine.ini:6", "no-break space"]),
        ("size = 64K", "\u00a0size = 64K", ["mine.ini:6", "no-break space"]),
        ("[sram]", "\u00a0[sram]", ["mine.ini:9", "no-break space"]),
    ],
)
def test_a_mistake_is_named_with_its_line(old, new, expected):
    message = outboard("machines", write("mine.ini", SMALL.replace(old, new)), status=1).stderr
    assert all(part in message for part in expected), message


@pytest.mark.parametrize(
    "setting, expected",
    [("dtcm.size=1M", "overlaps"), ("dtmc.size=1K", "dtcm"), ("vlen=256", "SECTION.KEY=VALUE"), ('machine.name=a" #b', "cannot follow")],
)
def test_a_bad_setting_is_named(setting, expected):
    message = outboard("machines", "coral", "--set", setting, status=1 if "." in setting else 2).stderr
    assert setting in message and expected in message


@pytest.mark.parametrize("text", ["Board #2 ; rev B", "#1", "it's 5\" wide; or so", "'a' ; 'b"])
def test_a_setting_survives_being_written_and_read(text):
    printed = outboard("machines", "coral", "--set", f"machine.description={text}").stdout
    assert f'description = "{text}"\n' in printed and shown(printed.encode()) == printed


def test_a_program_cannot_have_another_file_read_as_its_machine():
    elf = Path(assemble("j .", "--set", "machine.description=abcdefghijkl"))
    elf.write_bytes(elf.read_bytes().replace(b"description = abcdefghijkl", b"extends = ./mine.ini".ljust(26)))
    write("mine.ini", SMALL)
    assert "cannot name a file" in outboard("run", elf, "--max-cycles", 10, status=125).stderr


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
