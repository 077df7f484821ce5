"""How a program talks to its host, and how a run ends."""

import json
import os
from pathlib import Path

import pytest
from conftest import ENGINES, PROGRAMS, SAMPLES, assemble, build, outboard, qemu, result_of

MPAUSE = "nop; .insn 0x08000073"
TOHOST = "\n.data\n.balign 64\n.globl tohost, fromhost\ntohost: .dword 0\nfromhost: .dword 0\n"
SEMIHOST = ".option norvc\n.balign 16\nslli x0, x0, 31\nebreak\nsrai x0, x0, 7\n"


@pytest.mark.parametrize("xlen", [32, 64])
@pytest.mark.parametrize(
    "source, status, output",
    [
        ("li t0, 0x100000; li t1, 0x5555; sw t1, 0(t0); j .", 0, ""),
        ("li t0, 0x10000000; 1: lbu t1, 5(t0); andi t1, t1, 32; beqz t1, 1b; li t1, 'k'; sb t1, 0(t0);"
         "li t0, 0x100000; li t1, 0x73333; sw t1, 0(t0); j .", 7, "k"),
        (f"li a0, 0x20; la a1, 1f\n{SEMIHOST}.balign 8\n1: .dc.a 0x20026, 9", 9, ""),
        (f"li a0, 0x20; la a1, 1f\n{SEMIHOST}.balign 8\n1: .dc.a 0x20023, 0", 1, ""),
    ],
    ids=["finisher", "uart", "semihosting", "semihosting error"],
)
def test_a_program_for_virt_ends_as_it_does_on_qemu(source, status, output, xlen):
    elf = assemble(source, "-m", f"virt{xlen}")
    theirs = qemu(elf, xlen)
    assert (theirs.returncode, theirs.stdout) == (status, output)
    for engine in ENGINES:
        assert outboard("run", elf, "--engine", engine, status=status).stdout == output


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    "machine, source, status, output",
    [
        ("virt32", "li t1, 11; sw t1, 0(t0); j .", 5, ""),
        ("virt64", "li t1, 1; sd t1, 0(t0); j .", 0, ""),
        ("virt64", "li t1, 513; sd t1, 0(t0); j .", 1, ""),
        ("virt64", "li t1, 0x0101000000000041; sd t1, 0(t0); li t1, 1; sd t1, 0(t0); j .", 0, "A"),
        ("virt32", "li t1, 0x41; li t2, 0x01010000; sw t1, 0(t0); sw t2, 4(t0); 1: lw t1, 4(t0); bnez t1, 1b;"
         "li t1, 1; sw t1, 0(t0); j .", 0, "A"),
    ],
)
def test_a_program_for_spike(machine, source, status, output, engine):
    elf = assemble(f"la t0, tohost; {source}{TOHOST}", "-m", machine)
    assert outboard("run", elf, "--engine", engine, status=status).stdout == output


PUT_A = "li t1, 0x0101000000000041; sd t1, 0(t0);"


@pytest.mark.parametrize("engine", ENGINES)
def test_a_character_is_acknowledged(engine):
    elf = assemble(f"la t0, tohost; {PUT_A} 1: ld t1, fromhost; beqz t1, 1b; li t1, 1; sd t1, 0(t0); j .{TOHOST}", "-m", "virt64")
    assert outboard("run", elf, "--engine", engine, "--max-cycles", "100000").stdout == "A"


def test_an_acknowledgement_is_not_taken_for_an_answer():
    source = f"""la t0, tohost; {PUT_A} la t1, call; sd t1, 0(t0)
    1: ld t1, fromhost; beqz t1, 1b
    slli t1, t1, 1; ori t1, t1, 1; sd t1, 0(t0); j .
    {TOHOST}
    call: .dword 64, 1, text, 1, 0, 0, 0, 0
    text: .byte 'B'"""
    assert outboard("run", assemble(source, "-m", "virt64"), status=1).stdout == "AB"


@pytest.mark.parametrize("command, cause", [(2, "status << 1 | 1"), (0x0707 << 48, "name no device")])
def test_a_senseless_command_is_reported_once(command, cause):
    elf = assemble(f"la t0, tohost; li t1, {command}; sd t1, 0(t0); sd t1, 0(t0); li t1, 1; sd t1, 0(t0); j .{TOHOST}", "-m", "virt64")
    (notice,) = outboard("run", elf).stderr.splitlines()
    assert f"{command:#x} to tohost" in notice and cause in notice


@pytest.mark.parametrize(
    "source, status, message",
    [
        (MPAUSE, 0, ""),
        ("li a0, 6; sw a0, _ret, t0; ebreak", 6, ""),
        ("li a0, 0x0badd00d; sw a0, _ret, t0; ebreak", 126, "breakpoint"),
        ("la t0, 1f; csrw mtvec, t0; lw a0, -16(x0); 1: ebreak", 126, "load access fault"),
    ],
)
def test_a_program_for_corals_runtime(source, status, message):
    elf = assemble(f"{source}\n.data\n.globl _ret\n_ret: .word 0", "-m", "coral")
    assert message in outboard("run", elf, status=status).stderr


@pytest.mark.parametrize("machine", ["virt32", "virt64", "coral-highmem"])
def test_a_file_under_dir_is_written_and_read(machine):
    os.mkdir("open")
    outboard("cc", "-m", machine, PROGRAMS / "files.c", "-o", "a.elf")
    assert outboard("run", "a.elf", "--dir", "open", "--", "x", stdin="a line\n").stdout == "line\n"
    assert Path("open/x").read_text() == "a line\n"


def test_a_program_cannot_run_a_command():
    elf = build('#include <semihost.h>\nint main(void) { return sys_semihost_system("touch ran"); }')
    outboard("run", elf, "--dir", ".", status=255)
    assert not Path("ran").exists()


@pytest.mark.parametrize("engine", ENGINES)
def test_a_fault_says_what_and_where(engine):
    elf = build('#include <stdio.h>\nint main(int count, char **v) {\nprintf("so far");\nreturn *(volatile int *)(count * 0x48);\n}')
    done = outboard("run", elf, "--engine", engine, status=126)
    assert done.stdout == "so far" and "load access fault at pc 0x8" in done.stderr and "address 0x48" in done.stderr
    result = result_of(elf, "--engine", engine, status=126)
    fault = result["fault"]
    assert (result["outcome"], fault["address"], fault["function"], fault["line"]) == ("fault", "0x48", "main", 4)


@pytest.mark.parametrize("engine", ENGINES)
def test_limits(engine):
    elf = assemble("1: addi a0, a0, 1; addi a1, a1, 1; j 1b")
    result = result_of(elf, "--engine", engine, "--max-cycles", "100000", status=124)
    assert (result["outcome"], result["cycles"], result["instructions"]) == ("limit", 100000, 100000)
    assert "timeout" in outboard("run", elf, "--engine", engine, "--timeout", "0.2", status=124).stderr


def test_sleep_that_nothing_can_end_is_not_waited_out():
    assert "wfi" in outboard("run", assemble("wfi"), status=124).stderr


def test_the_json_keeps_every_key_of_format_1():
    def keys(value):
        return {(key, type(item), *inner) for key, item in value.items() for inner in (keys(item) if isinstance(item, dict) else [()])}

    now = result_of(build("int main(int count, char **v) { return *(volatile int *)count; }"), status=126)
    assert keys(json.loads((SAMPLES / "result-format-1.json").read_text())) <= keys(now)


@pytest.mark.parametrize("options", [["--max-cycles", "many"], ["--engine", "fast"], ["--timeout", "-1"], ["--colour"], ["--json"]])
def test_wrong_usage_names_the_option(options):
    assert options[0] in outboard("run", "a.elf", *options, status=125).stderr
