"""librefsidrv.so under a host that knows nothing of Outboard: its logs, reports and variables."""

import json
import os
import re
import struct
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD, PROGRAMS, ROOT, line_with, outboard, segments_of, symbols_of

HOST = BUILD / "tests/driver_host"
SOURCE = PROGRAMS / "instances.c"
BUFFER, DATA, DMA, COUNTERS = 0x50000000, 0x60000000, 0x20002000, 0x20100000
NOP, FINISH, WRITE, LOAD, STORE, STORE_IMM, COPY, SLICE, INSTANCES, SYNC = range(10)
ENTRY, UNIFORM_BLOCK, THREAD_DATA, STACK_TOP = 1, 2, 4, 5


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def command(opcode, operand=0, *payload):
    return words(operand << 32 | 3 << 30 | 2 * len(payload) << 16 | opcode << 8, *payload)


def step(verb, address, data):
    path = Path(f"{len(os.listdir())}.bin")
    path.write_bytes(data)
    return [verb, hex(address), str(path)]


def run(*commands):
    return step("run", BUFFER, b"".join(commands))


class Program:
    def __init__(self, elf, *options):
        self.elf = str(elf)
        outboard("cc", "-m", "refsi", SOURCE, "-nostdlib", "-Wl,-e,identify", "-o", elf, *options)
        self.symbols = symbols_of(elf)

    def load(self):
        return [word for segment in segments_of(self.elf) for word in step("write", *segment)]

    def launch(self, kernel, instances, argument=0):
        """As a slice, so that each hart has a stack. The slice's number is the argument."""
        return command(WRITE, ENTRY, self.symbols[kernel]) + command(SLICE, 0, instances, argument)

    def run(self, *arguments):
        return run(self.launch(*arguments))


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("driver") / "kernels.elf")


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("driver") / "other.elf", "-O0", "-Dmisbehave=act_up")


def start(*steps, **variables):
    if ["close"] not in steps:  # LeakSanitizer cannot see what an open device still points to
        variables["LSAN_OPTIONS"] = "detect_leaks=0"
    return subprocess.Popen(
        [HOST, *sum(steps, [])],
        env={**os.environ, **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def host(*steps, status=0, **variables):
    process = start(*steps, **variables)
    out, err = process.communicate(timeout=60)
    assert process.returncode == status, err
    return out, err


def test_it_exports_what_its_header_declares_to_c_and_cxx():
    header = ROOT / "include/refsidrv/refsidrv.h"
    exported = {name for name in symbols_of(BUILD / "lib/librefsidrv.so", "--dynamic") if "asan" not in name}
    assert exported == set(re.findall(r"(refsi[A-Z]\w+)\(", header.read_text()))
    assert len(exported) == 18
    for language in ["-xc", "-std=c99"], ["-xc++", "-std=c++11"]:
        subprocess.run(["clang-19", *language, "-fsyntax-only", "-pedantic", "-Werror", header], check=True)


def test_the_debug_log_is_refsis():
    commands = run(
        command(NOP, 0, 1),
        command(WRITE, 7, 0xAB),
        command(WRITE, 33, 0),
        command(STORE, 7, DMA + 0x48),
        command(LOAD, 0, DMA + 0x48),
        command(STORE_IMM, DMA + 0x60, 5),
        command(COPY, 2, COUNTERS, DATA, 3 << 24 | 1),
        command(COPY, 1, DATA, COUNTERS + 256, 1 << 24),
        command(SYNC, 7),
        command(SLICE, 2, 0, 31),
        command(INSTANCES, 2 << 8, 0, 0x10, 0),
        command(FINISH),
    )
    out, err = host(commands, ["close"], REFSI_DEBUG="cmp")
    assert out == "[0]"
    assert re.sub(r"\d+\.\d{3} s", "T s", err).splitlines() == [
        f"[CMP] {line}"
        for line in [
            "Starting.",
            "Starting to execute command buffer at 0x50000000.",
            "CMP_NOP",
            "CMP_WRITE_REG64(UNKNOWN_7, 0xab)",
            "CMP_WRITE_REG64(WINDOW_SCALE1, 0x0)",
            "CMP_STORE_REG64(UNKNOWN_7, DMA_XFER_SRC_STRIDE1) -> 0xab",
            "CMP_LOAD_REG64(SCRATCH, DMA_XFER_SRC_STRIDE1) -> 0xab",
            "CMP_STORE_IMM64(0x5, 0x20002060)",
            "CMP_COPY_MEM64(PERF_COUNTERS@hart:1, 0x60000000, 2)",
            "CMP_COPY_MEM64(0x60000000@external, 0x20100100, 1)",
            "CMP_SYNC_CACHE(flags=0x3)",
            "CMP_RUN_KERNEL_SLICE(n=0, slice_id=31, max_harts=2)",
            "CMP_RUN_INSTANCES(n=0, max_harts=0, 0x10, 0x0)",
            "CMP_FINISH",
            "Finished executing command buffer in T s",
            "Requesting stop.",
            "Stopping.",
        ]
    ]
    assert host(commands, REFSI_DEBUG="0") == ("[0]", "")


def test_the_tutorials_fault_reads_as_it_does_there():
    window = command(WRITE, 8, 0x10000) + command(WRITE, 16, DATA) + command(WRITE, 24, 0xEFFFF00000001)
    code = step("write", DATA + 0x1C, struct.pack("<H", 0x66BC))
    out, err = host(code, run(window, command(WRITE, ENTRY, 0x1001C), command(SLICE, 1, 8, 0)), SPIKE_SIM_LOG="1")
    assert out == "[1]"
    assert err.splitlines()[:4] == [
        "core   0: 0x000000000001001c (0x000066bc) c.ld    a5, 72(a3)",
        "core   0: exception trap_load_access_fault, epc 0x000000000001001c",
        "core   0:           tval 0x0000000000000048",
        "error: 'Load Access Fault' exception was raised @ 0x1001c (badaddr = 0x48)",
    ]
    assert "Set OUTBOARD_ELF" in err


def test_each_trap_has_refsis_line():
    cases = {  # a1 is 1
        0x00000000: "'Illegal Instruction' exception was raised @ 0x60000000",
        0x00058067 | 8 << 20: "'Instruction Access Fault' exception was raised @ 0x8",
        0x00A5B023: "'Store/AMO Access Fault' exception was raised @ 0x60000000 (badaddr = 0x1)",
        0x1005A52F: "'Misaligned Load' exception was raised @ 0x60000000 (badaddr = 0x1)",
        0x00A5A52F: "'Misaligned Store' exception was raised @ 0x60000000 (badaddr = 0x1)",
        0x00100073: "unknown exception was raised @ 0x60000000 (cause = 3)",
        0x00000073: "unknown exception was raised @ 0x60000000 (cause = b)",
    }
    launch = run(command(WRITE, ENTRY, DATA), command(INSTANCES, 7 << 8, 1, 1, 0, 0, 0, 0, 0, 9))
    out, err = host(*(step("write", DATA, words(bits)) + launch for bits in cases))
    assert out == "[1]" * len(cases)
    assert re.findall(r"(?m)^error: (.*)", err) == list(cases.values())


def test_no_failure_is_silent_or_lasting(program):
    failures = [program.run("misbehave", 12, how) for how in (0, 2, 3, 5)]
    bad_command = run(command(NOP), command(STORE_IMM, 0x48, 0))
    out, err = host(program.load(), *failures, bad_command, program.run("greet", 3), OUTBOARD_MAX_CYCLES="10K")
    assert out == "[1]" * 5 + "abc[0]"
    assert re.search(r"the kernel exited with status 42 at pc \w+ on hart 2, instance 6", err)
    assert err.count("error: all threads must hit the same barrier") == 2
    assert "the kernel reached the limit of 10,240 cycles" in err
    assert "the command at offset 0x8 of the buffer at 0x50000000 failed: STORE_IMM64: refsi has no memory" in err
    out, err = host(program.load(), failures[-1], OUTBOARD_TIMEOUT="0.05", OUTBOARD_THREADS="2")
    assert out == "[1]" and "reached the timeout of 0.05 s" in err


def test_a_fault_names_its_group_and_the_line_of_the_program_in_memory(program, other):
    schedule = step("write", DATA + 32, words(0, 0, 0, 12, 1, 2, 0, 0, 0, 1, 1, 1, 3))
    as_thread_data = run(
        command(WRITE, UNIFORM_BLOCK, DATA),
        command(WRITE, THREAD_DATA, 192 << 40 | 32 << 16),
        program.launch("misbehave", 12, 1),
    )
    as_argument = run(
        command(WRITE, ENTRY, other.symbols["act_up"]),
        command(WRITE, STACK_TOP, DATA + 4096),
        command(INSTANCES, 3 << 8 | 1, 12, 1, 0, DATA + 32),
    )
    steps = [schedule, program.load(), as_thread_data, other.load(), as_argument]
    out, err = host(*steps, OUTBOARD_ELF=f"{other.elf}:{program.elf}")
    assert out == "[1][1]"
    for function, hart in ("misbehave", 2), ("act_up", 0):
        assert re.search(rf"in {function} \(\S*instances.c:{line_with('0x48', SOURCE)}\) on hart {hart}, instance 6", err)
    assert err.count("The work-group is (6, 0, 1).") == 2
    assert "RUN_KERNEL_SLICE at offset 0x30 of the buffer at 0x50000000" in err
    assert "mislead" not in err
    assert host(*steps, OUTBOARD_ELF=other.elf)[1].count("may mislead") == 1


def count_in(stats, name):
    return int(re.search(rf"(?m)^ *{name} +(\d+)", stats)[1])


def test_stats_and_traces_cover_every_buffer(program):
    again = program.load() + program.run("greet", 5)
    once, thrice = (host(*[again] * n, OUTBOARD_STATS="yes", OUTBOARD_ENGINE="JIT")[1] for n in (1, 3))
    assert "the totals of 3 command buffers" in thrice
    assert count_in(thrice, "instructions") == 3 * count_in(once, "instructions")
    assert count_in(thrice, "pieces of native code") == count_in(once, "pieces of native code") > 0

    host(again, again, again, OUTBOARD_TRACE="all.txt", OUTBOARD_THREADS="2")
    assert len(Path("all.txt").read_text().splitlines()) == count_in(thrice, "instructions")
    steps = [again, program.run("identify", 4, DATA), ["close"]]
    host(*steps, OUTBOARD_TRACE="some.txt", OUTBOARD_TRACE_FUNCTION="greet", OUTBOARD_ELF=program.elf)
    assert len(Path("some.txt").read_text().splitlines()) == count_in(once, "instructions")


def test_a_profile_covers_every_buffer_and_keeps_programs_apart(program, other):
    steps = [each.load() + each.run("greet", 5) for each in (program, other, program)]
    err = host(*steps, OUTBOARD_PROFILE="all.prof", OUTBOARD_STATS="1", OUTBOARD_ELF=f"{program.elf}:{other.elf}")[1]

    def rows(*options):
        return json.loads(outboard("report", "all.prof", "--format", "json", *options).stdout)["rows"]

    assert [row["count"] for row in rows("--harts")] == [count_in(err, "cycles")] * 4
    by_image = {row["image"]: row["count"] for row in rows("--images", "--event", "instructions")}
    assert sum(by_image.values()) == count_in(err, "instructions")
    alone = host(steps[1], OUTBOARD_STATS="1")[1]
    assert by_image["other.elf"] == count_in(alone, "instructions")


def test_a_finding_fails_the_buffer():
    code = step("write", DATA, struct.pack("<3I", 0x0005B503, 0x00050263, 0x00008067))  # ld, beqz, ret
    branch = run(command(WRITE, ENTRY, DATA), command(SLICE, 0, 1, DATA + 64))
    out, err = host(code, branch, step("write", DATA + 64, words(1)), branch, OUTBOARD_CHECK="1")
    assert out == "[1][0]"
    assert err.count("at pc 0x60000004: a branch depends on memory that was never written") == 1


@pytest.mark.parametrize(
    "name, value, says",
    [
        ("OUTBOARD_STATS", "maybe", "OUTBOARD_STATS takes 1 or 0"),
        ("OUTBOARD_THREADS", "0", "OUTBOARD_THREADS takes a positive number"),
        ("OUTBOARD_TIMEOUT", "1s", "OUTBOARD_TIMEOUT takes a number of seconds"),
        ("OUTBOARD_ENGINE", "fast", "auto, interp or jit"),
        ("OUTBOARD_MACHINE", "coral", "coral has no memory called dram"),
        ("OUTBOARD_SET", "core.harts=65", "harts"),
        ("OUTBOARD_ELF", "missing.elf", "OUTBOARD_ELF: cannot read missing.elf"),
        ("OUTBOARD_TRACE", "no/folder", "OUTBOARD_TRACE: cannot write no/folder"),
        ("OUTBOARD_TRACE_FUNCTION", "greet", "set OUTBOARD_TRACE=FILE"),
    ],
)
def test_a_bad_variable_keeps_the_device_shut(name, value, says):
    assert says in host(status=1, **{name: value})[1]


def test_too_many_elf_files(program):
    assert "at most 64 files" in host(status=1, OUTBOARD_ELF=":".join([str(program.elf)] * 65))[1]


def test_gdb_stays_from_one_buffer_to_the_next(program):
    steps = [program.load(), run(command(NOP)), program.run("greet", 1), program.run("identify", 3, DATA)]
    process = start(*steps, program.run("greet", 2), OUTBOARD_GDB="0", OUTBOARD_ELF=program.elf)
    try:
        address = re.search(r"waiting for GDB on (\S+);", process.stderr.readline())[1]
        script = [f"target remote {address}", "break *identify if $a0 == 2", "continue", "print/x $a1", "continue"]
        said = subprocess.run(
            ["gdb-multiarch", "-nx", "-batch", program.elf, *(f"-ex={line}" for line in script)],
            capture_output=True,
            text=True,
            timeout=60,
        ).stdout
        assert process.communicate(timeout=60) == ("[0]a[0][0]ab[0]", "")
    finally:
        process.kill()
    assert re.search(r"Thread 3 .*hit Breakpoint 1", said) and "$1 = 0x60000000" in said
    assert "exited normally" in said
