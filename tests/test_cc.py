"""`outboard cc`, and `run` on sources."""

import subprocess
from pathlib import Path

import pytest
from conftest import OUTBOARD, PROGRAMS, ROOT, SAMPLES, build, outboard, qemu, write

FROM_FLASH = SAMPLES / "machine-format-1.ini"


@pytest.mark.parametrize("machine", ["virt32", "virt64", "coral", "coral-highmem", FROM_FLASH])
def test_the_runtime_needs_no_set_up(machine):
    done = outboard("run", "-m", machine, PROGRAMS / "runtime.c", "-lm", "--", "one", "two words", status=42)
    assert (done.stdout, done.stderr) == ("3 two words 1 8 3 1732\nbye", "")


@pytest.mark.parametrize("xlen", [32, 64])
def test_qemu_runs_what_we_build(xlen):
    outboard("cc", "-m", f"virt{xlen}", PROGRAMS / "runtime.c", "-o", "a.elf")
    done = qemu("a.elf", xlen)
    assert (done.returncode, done.stdout) == (42, "1 program 1 6 1 1000\nbye")


@pytest.mark.parametrize("machine", ["virt64", "coral-highmem"])
def test_cxx(machine):
    done = outboard("run", "-m", machine, PROGRAMS / "library.cc", status=134)
    assert done.stdout == "18 18 a string too long for its own buffer: yes\n"
    assert "would throw" in done.stderr


FLOATS = '#include <stdio.h>\nint main(int c, char **v) { printf("%.3f %lld\\n", c / 8.0, c * (1LL << 40)); }'


def test_a_large_machine_prints_floats():
    assert outboard("run", "-m", "coral-highmem", write("f.c", FLOATS)).stdout == f"0.125 {1 << 40}\n"


@pytest.mark.parametrize("conversion, value", [("%.3f", "c / 8.0"), ("%lld", "c * 5LL")])
def test_coral_warns_of_what_its_printf_lacks(conversion, value):
    source = f'#include <stdio.h>\nint main(int c, char **v) {{ printf("{conversion}", {value}); }}'
    message = outboard("cc", "-m", "coral", write("f.c", source)).stderr
    assert conversion in message and "-m coral-highmem" in message


def test_the_way_out_that_the_warning_names_works():
    settings = ["--set", "toolchain.libc=full", "--set", "itcm.size=32K"]
    assert outboard("run", "-m", "coral", *settings, write("f.c", FLOATS)).stdout == f"0.125 {1 << 40}\n"


def test_objects_archives_and_assembly():
    outboard("cc", "-m", "coral", "-c", write("twice.S", ".globl twice\ntwice: slli a0, a0, 1\n ret\n"))
    outboard("cc", "-m", "coral", "-c", write("main.c", "int twice(int); int main(void) { return twice(N); }"), "-DN=21", "-o", "m.o")
    subprocess.run(["riscv64-unknown-elf-ar", "rcs", "libtwice.a", "twice.o"], check=True)
    outboard("cc", "-m", "coral", "m.o", "-L.", "-ltwice", "-o", "a.elf")
    outboard("run", "a.elf", status=42)
    Path("a.elf").rename("executable.o")
    outboard("run", "executable.o", status=42)


def test_stack_and_heap_sizes():
    source = """#include <stdlib.h>
    extern char __stack_start__[], __stack_end__[];
    void *volatile small, *volatile large;
    int main(void) {
        small = malloc(900), large = malloc(900);
        return small && !large ? (__stack_end__ - __stack_start__) / 1024 : 0;
    }"""
    outboard("run", build(source, "-m", "coral", "--stack", "3K", "--heap", "1K"), status=3)
    assert "lower --stack" in outboard("cc", "-m", "coral", "program.c", "--stack", "40K", status=1).stderr


def test_an_array_in_a_named_memory():
    source = """#include <outboard/device.h>
    OB_IN(extmem) volatile char big[1 << 20] = {5};
    OB_IN(extmem) const char constant[4] = {1};
    int main(void) { return (uintptr_t)big >> 24 == 0x20 && (uintptr_t)constant >> 24 == 0x20 ? big[0] : 0; }"""
    outboard("run", build(source, "-m", "coral"), status=5)


@pytest.mark.parametrize("machine", ["virt32", "virt64"])
def test_own_script_and_start_up(machine):
    script = write("own.ld", "ENTRY(begin) SECTIONS { . = 0x80100000; .text : { *(.text*) } .data : { *(.*data*) *(.*bss*) } top = . + 4096; }")
    start = write("start.S", ".globl begin\nbegin: la sp, top\n call main\n call _exit\n")
    main = write("main.c", '#include <stdio.h>\nint main(void) { puts("mine"); return (unsigned long)main >> 20 & 15; }')
    assert outboard("run", "-m", machine, main, start, "-T", script, "-nostartfiles", status=1).stdout == "mine\n"


def test_verbose_shows_commands_that_work():
    lines = outboard("cc", "-v", write("a b.c", "int main(void) { return 3; }"), "-o", "a.elf").stderr.splitlines()
    assert "-march=rv32imafdcv" in lines[-1]
    subprocess.run(lines[-1].rsplit(" -o ", 1)[0] + " -o again.elf", shell=True, check=True)
    outboard("run", "again.elf", status=3)


def test_a_failed_build_keeps_the_old_output():
    write("a.elf", "precious")
    assert "bad.c:1" in outboard("cc", write("bad.c", "int main( {"), "-o", "a.elf", status=1).stderr
    outboard("run", "bad.c", status=125)
    outboard("cc", "bad.c", "-o", "bad.c", status=2)
    assert Path("a.elf").read_text() == "precious" and Path("bad.c").read_text() == "int main( {"


def test_a_missing_compiler_is_named_by_its_package():
    assert "install the package clang-19" in outboard("cc", write("a.c", ""), status=1, env={"PATH": "/nowhere"}).stderr


def test_the_demo():
    expected = sum((i % 100 - 30) * (i % 7 - 2) for i in range(4000))
    scalar, vector = (line.split() for line in outboard("run", "-m", "coral", ROOT / "examples/dot.c").stdout.splitlines())
    assert int(scalar[1]) == int(vector[1]) == expected
    assert 5 * int(vector[3]) < int(scalar[3])


def test_the_example_harness():
    outboard("cc", "-m", "coral", ROOT / "examples/scale.c", "-o", "scale.elf")
    lines = subprocess.check_output([OUTBOARD.parent / "tests/harness"], text=True).splitlines()
    assert [line.split(",")[0] for line in lines] == [f"gain {gain:g}: output[7] = {8 * gain:g}" for gain in (0.5, 1, 1.5)]
