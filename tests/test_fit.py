"""What `cc` and `run` say of a program that does not fit its machine."""

import re
from pathlib import Path

import pytest
from conftest import FROM_FLASH, outboard, write

LONG_CODE = """
__attribute__((noinline)) void conv3x3(void) { __asm__(".rept 2999\\nnop\\n.endr"); }
int main(void) { conv3x3(); return 7; }
"""


def with_array(declaration):
    return write("big.c", f"#include <outboard/device.h>\n{declaration};\nint main(int count, char **words) {{ return big[count]; }}")


def test_the_error_replaces_the_linkers_and_its_way_out_works():
    write("conv.elf", "precious")
    source = write("conv.c", LONG_CODE)
    rest = r" does not fit coral: \.text needs 1\d,\d\d\d bytes and ITCM has 8,192 \(largest: conv3x3 12,000\)\. Try -m coral-highmem\.\n"
    assert re.fullmatch("outboard: conv.elf" + rest, outboard("cc", "-m", "coral", source, "-o", "conv.elf", status=1).stderr)
    assert re.fullmatch("outboard: conv.c" + rest, outboard("run", "-m", "coral", source, status=125).stderr)
    assert Path("conv.elf").read_text() == "precious"
    outboard("run", "-m", "coral-highmem", source, status=7)


@pytest.mark.parametrize(
    "options, declaration, expected",
    [
        (["-m", "coral"], "const char big[12000] = {1}", [".rodata needs", "ITCM has 8,192", "big 12,000", "Try -m coral-highmem."]),
        (["-m", "coral"], "const char big[8000] = {1}", ["with what lies beside it", "ITCM has 8,192"]),
        (["-m", "coral"], "char big[40000]", [".bss needs", "DTCM has 32,768", "big 40,000"]),
        (["-m", "coral"], "char big[2 << 20]", ["Raise dtcm.size with --set, or move variables with OB_IN(extmem)."]),
        (["-m", "coral"], "OB_IN(extmem) char big[5 << 20]", ["EXTMEM has 4,194,304", "Raise extmem.size with --set."]),
        (["-m", "coral"], "char big[32480]", ["and the stack (128) need", "Try -m coral-highmem."]),
        (["-m", "coral", "--heap", "40K"], "char big[4]", ["the heap (40,960)", "lower --stack or --heap"]),
        (["-m", "virt64"], "char big[3UL << 30]", ["RAM has 134,217,728", "big 3,221,225,472"]),
        (["-m", FROM_FLASH, "--set", "flash.size=32K"], "char big[40000] = {1}", [".data needs", "FLASH has 32,768"]),
        (["-m", "coral"], "_Alignas(32768) char big[4]", ["includes padding", ".bss is aligned to 32,768 bytes"]),
    ],
    ids=["constants", "together", "bss", "no machine", "named memory", "stack", "heap", "gibibytes", "first values", "padding"],
)
def test_each_way_of_being_too_large(options, declaration, expected):
    message = outboard("cc", *options, with_array(declaration), status=1).stderr
    assert message.startswith("outboard: a.elf does not fit ") and message.count("\n") == 1, message
    assert all(part in message for part in expected), message
    assert ("padding" in message) == ("_Alignas" in declaration), message


def test_a_program_that_never_prints_is_small_on_coral():
    outboard("run", write("a.c", "int main(void) { return 3; }"), "-m", "coral", "--set", "itcm.size=896", status=3)


def test_the_largest_goes_by_its_name_in_the_source():
    source = write("a.cc", "namespace model { char weights[40000]; } int main(int count, char **) { return model::weights[count]; }")
    assert "(largest: model::weights 40,000)" in outboard("cc", "-m", "coral", source, status=1).stderr


def test_the_compilers_warnings_are_shown_once():
    message = outboard("cc", "-m", "coral", write("conv.c", "#warning mind this\n" + LONG_CODE), status=1).stderr
    assert message.count("warning: mind this") == 1 and "does not fit" in message and "ld.lld" not in message


def test_overflowing_ones_own_script():
    script = write("own.ld", "MEMORY { rom : ORIGIN = 0x80000000, LENGTH = 1K } SECTIONS { .text : { *(.text) } > rom }")
    source = write("a.S", ".globl _start\n_start: .zero 3024\n")
    message = outboard("cc", "-nostdlib", "-T", script, source, status=1).stderr
    assert "a.elf does not fit its linker script: .text needs 2,000 bytes more than rom has" in message


def test_ones_own_script_is_held_to_the_machine():
    script = write("own.ld", "SECTIONS { . = 0x50000000; .text : { *(.text) } }")
    source = write("a.S", ".globl _start\n_start: nop\n")
    assert ".text is at 0x50000000, outside memory" in outboard("cc", "-nostdlib", "-T", script, source, status=1).stderr
    assert not Path("a.elf").exists()


def test_a_memory_that_the_machine_lacks():
    message = outboard("cc", "-m", "coral", with_array("OB_IN(ddr) char big[4]"), status=1).stderr
    assert "OB_IN(ddr), and coral has no such memory; the choices are itcm, dtcm, extmem" in message
