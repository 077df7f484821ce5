"""Runs past the limits in docs/limits.md. Each is refused or cut short, in little memory and time."""

import os
from pathlib import Path

import pytest
from conftest import PROGRAMS, assemble, build, capped, compiled, once, outboard, read_json


def run(*arguments, **options):
    return outboard("run", "--engine=interp", *arguments, preexec_fn=capped(20, 1 << 30), **options)


# ---- What a user gives ----


def test_arguments_have_half_of_the_stack():
    elf = build("#include <string.h>\nint main(int count, char **v) { return strlen(v[1]) / 100; }", "--stack=8K")
    run(elf, "--", "x" * 4000, status=40)
    assert "more than half of the stack of program.elf; raise it with --stack" in run(elf, "--", "x" * 4096, status=125).stderr


def test_a_range_of_more_than_4_gib():
    assert "limit of 4 GiB" in run(once(assemble, "j ."), "--dump", "0:0x100000001", status=125).stderr


def test_a_timeout_that_no_clock_can_hold():
    assert "limit of 1,000 cycles" in run(once(assemble, "1: nop; j 1b"), "--timeout=1e30", "--max-cycles=1000", status=124).stderr


def test_a_trace_that_fills_the_disk_ends_the_run():
    assert "cannot write /dev/full" in run(once(assemble, "1: nop; j 1b"), "--trace=/dev/full", status=125).stderr


# ---- What a program asks for ----


@pytest.mark.parametrize("machine", ["virt32", "coral"])
def test_open_files(machine):
    source = """#include <errno.h>
    #include <fcntl.h>
    #include <unistd.h>
    int main(void) {
        int count = 0, last = -1;
        for (int file; (file = open("program.c", O_RDONLY)) >= 0; last = file) count++;
        for (int i = 0; i < 5000; i++) if (open("program.c", O_RDONLY) >= 0 || errno != EMFILE) return 1;
        return close(last) == 0 && open("program.c", O_RDONLY) == last ? count : 2;
    }"""
    run(build(source, "-m", machine), "--dir=.", status=61)


def test_the_length_of_a_path():
    elf = once(compiled, "-m", "virt32", "-DHAS_REMOVE", "-DHAS_RENAME", PROGRAMS / "paths.c")
    os.mkdir("inside")
    calls = "".join(f"create {'./' * 2047}{name}\n" for name in ("a", "bb"))
    assert run(elf, "--dir=inside", stdin=calls).stdout == "10"
    assert os.listdir("inside") == ["a"]


def test_a_transfer_that_is_larger_than_memory_moves_nothing():
    source = """#include <fcntl.h>
    #include <semihost.h>
    char bytes[4] = "abcd";
    int main(void) {
        int file = open("file", O_RDWR | O_CREAT | O_TRUNC, 0666);
        const unsigned long size = 1UL << 62;
        return sys_semihost_write(file, bytes, size) != size || sys_semihost_read(file, bytes, size) != size;
    }"""
    run(build(source, "-m", "virt64"), "--dir=.")
    assert Path("file").stat().st_size == 0


def test_a_backtrace_leaves_out_the_middle_of_a_long_chain():
    source = """volatile int sink;
    __attribute__((noinline)) int odd(int n);
    __attribute__((noinline)) int even(int n) { return (n ? odd(n - 1) : *(volatile int *)0x5000000) + sink; }
    int odd(int n) { return even(n - 1) + sink; }
    int main(void) { return even(2000 + sink) + sink; }"""
    run(build(source, "--stack=256K"), "--json=result.json", status=126)
    frames = read_json()["fault"]["backtrace"]
    assert len(frames) == 28 and frames[19]["omitted"] == 2002 - 28 and frames[-1]["function"] == "main"
