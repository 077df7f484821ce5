"""`outboard cc`, and `run` on sources."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD, FROM_FLASH, PROGRAMS, ROOT, build, outboard, output_of, qemu, symbols_of, write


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


@pytest.mark.parametrize(
    "text, warns", [("% f", True), (r"%f \033[0m", True), ("%.1f °C", True), ("5% a day", False), ("%% faster, % for one", False)]
)
def test_which_formats_get_a_warning(text, warns):
    source = f'#include <stdio.h>\nint main(int c, char **v) {{ printf("{text}", 0.5); printf("%d", c); }}'
    message = outboard("cc", "-m", "coral", "-w", write("f.c", source)).stderr
    assert ("integer-only" in message) == warns and "\033" not in message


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


@pytest.mark.parametrize("options", [[], ["-fdata-sections"]])
def test_data_that_can_only_lie_at_the_start_of_memory(options):
    source = """#include <stdio.h>
    _Alignas(65536) char text[100] = "aligned";
    int main(void) { printf("%s %p", text, text); }"""
    assert outboard("run", build(source, "-m", "coral", *options)).stdout == "aligned 0x10000"


def test_the_runtime_and_the_least_stack_take_368_bytes_of_dtcm():
    source = "volatile char table[32768 - 368] = {7}; int main(void) { return table[0]; }"
    outboard("run", build(source, "-m", "coral"), status=7)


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


BARE_SCRIPT = "SECTIONS { . = 0x80100000; .text : { *(.text*) } }"
OWN_START = ".globl _start\n_start: auipc t1, 0; srli t1, t1, 20; andi t1, t1, 15; slli t1, t1, 16; li t0, 0x3333; or t1, t1, t0; li t0, 0x100000; sw t1, 0(t0)\n"


@pytest.mark.parametrize(
    "options, status",
    [(["-Wl,-Ttext=0x80200000"], 2), (["-Wl,--gc-sections,-T,own.ld"], 1), (["-Xlinker", "--script=own.ld"], 1), (["own.ld"], 1), (["symbols.ld"], 0)],
)
def test_what_counts_as_an_own_script(options, status):
    write("symbols.ld", "rom_routine = 0x80000040;")
    write("own.ld", """ENTRY(_start) SECTIONS { . = 0x80100000; .text : { *(.text*) } .rodata : { *(.*rodata*) } .data : { *(.*data*) }
        .bss : ALIGN(4) { __bss_start__ = .; *(.*bss*) __bss_end__ = .; } __stack_end__ = ALIGN(16) + 4096; }""")
    outboard("run", build("int main(void) { return (unsigned long)main >> 20 & 15; }", *options), status=status)


def test_a_failed_link_names_the_way_out():
    main = write("main.c", "int main(void) { return 0; }")
    assert "add -nostartfiles" in outboard("cc", main, write("start.S", OWN_START), status=1).stderr
    assert "define __bss_start__" in outboard("cc", main, "-T", write("own.ld", BARE_SCRIPT), status=1).stderr
    outboard("cc", "-m", "coral", "-c", main)
    assert "compile with the same -m" in outboard("cc", "main.o", status=1).stderr
    message = outboard("cc", write("a.c", "int absent(void); int main(void) { return absent(); }"), status=1).stderr
    assert message.count("undefined symbol: absent") == 1


@pytest.mark.parametrize(
    "options, output, side, start",
    [
        (["-MD"], "out/k.elf", "out/k.d", "out/k.elf: a.c"),
        (["-Wp,-MD,k.d"], "out/k.elf", "k.d", "out/k.elf: a.c"),
        (["-c", "-Wp,-MD,k.d"], "out/k.o", "k.d", "out/k.o: a.c"),
        (["-c", "-fstack-usage"], "out/k.o", "out/k.su", "a.c:1:main"),
    ],
)
def test_side_files(options, output, side, start):
    Path("out").mkdir()
    outboard("cc", write("a.c", "int main(void) { return 3; }"), "-o", output, *options)
    assert Path(side).read_text().startswith(start)


def test_an_object_depends_on_the_users_machine_files():
    write("base.ini", "[machine]\nextends = coral")
    write("mine.ini", "[machine]\nextends = base.ini")
    outboard("cc", "-m", "mine.ini", "-c", "-MMD", write("a.c", "int a;"))
    assert {Path(word).name for word in Path("a.d").read_text().split()} == {"a.o:", "a.c", "mine.ini", "base.ini"}
    assert "would overwrite" in outboard("cc", "-m", "mine.ini", "-c", "a.c", "-o", "base.ini", status=2).stderr


def test_an_output_may_be_named_after_a_built_in_machine():
    outboard("cc", "-m", "coral", write("a.c", "int main(void) { return 3; }"), "-o", write("coral", "old"))
    outboard("run", "coral", status=3)


def test_it_answers_as_a_compiler_does():
    version = outboard("cc", "--version").stdout
    assert version.startswith("outboard ") and "clang version 19" in version
    assert outboard("cc", "-m", "virt64", "-dumpmachine").stdout.startswith("riscv64")
    assert outboard("cc", "-E", "-P", write("a.c", "__riscv_xlen"), "-o", "-").stdout.strip() == "32"
    assert "nothing to build" in outboard("cc", "-O2", "-I", "folder", status=2).stderr


def test_a_source_on_stdin():
    source = "_Atomic int count = 3; int main(void) { return ++count; }"
    outboard("cc", "-m", "coral", "-Wno-atomic-alignment", "-x", "c", "-", stdin=source)
    outboard("run", "a.elf", status=4)


def test_objects_are_combined_and_main_may_be_in_a_library():
    main = write("main.c", "int six(void); int main(void) { return six(); }")
    outboard("cc", "-r", main, write("six.c", "int six(void) { return 6; }"), "-o", "both.o")
    subprocess.run(["riscv64-unknown-elf-ar", "rcs", "libboth.a", "both.o"], check=True)
    outboard("cc", "-L.", "-lboth")
    outboard("run", "a.elf", status=6)


def test_march_chooses_the_abi_whatever_else_it_names():
    source = "#ifndef __riscv_float_abi_soft\n#error\n#endif\nint main(void) { return 3; }"
    outboard("run", build(source, "-march=rv32imc_zicsr_zihintpause"), status=3)


def test_a_relative_home():
    home = os.path.relpath(BUILD / "lib/outboard")
    outboard("run", write("a.c", "int main(void) { return 3; }"), status=3, env={**os.environ, "OUTBOARD_HOME": home})


def test_a_home_whose_name_looks_like_a_pattern():
    shutil.copytree(BUILD / "lib/outboard", "[home]*", ignore=shutil.ignore_patterns("*.so"))
    source = write("a.c", "#include <outboard/fat.h>\nint main(void) { return ob_fat_mount(0, 0, 0); }")
    outboard("cc", source, "-nostdlib", "-lob_fat", "-e", "main", env={**os.environ, "OUTBOARD_HOME": "[home]*"})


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


def test_a_failed_compilation_keeps_the_old_object_and_its_time():
    os.utime(write("bad.o", "precious"), (1000, 1000))
    outboard("cc", "-c", write("bad.c", "int main( {"), "-o", "bad.o", status=1)
    assert (Path("bad.o").read_text(), Path("bad.o").stat().st_mtime) == ("precious", 1000)


@pytest.mark.parametrize("output", ["./a.S", "link.S", "own.ld"])
def test_an_input_is_not_overwritten_under_any_name(output):
    os.symlink(write("a.S", OWN_START), "link.S")
    message = outboard("cc", "-nostdlib", "a.S", "-T", write("own.ld", BARE_SCRIPT), "-o", output, status=2).stderr
    assert "-o would overwrite" in message
    assert (Path("a.S").read_text(), Path("own.ld").read_text()) == (OWN_START, BARE_SCRIPT)


def test_a_missing_compiler_is_named_by_its_package():
    assert "install the package clang-19" in outboard("cc", write("a.c", ""), status=1, env={"PATH": "/nowhere"}).stderr


def test_the_demo():
    expected = sum((i % 100 - 30) * (i % 7 - 2) for i in range(4000))
    scalar, vector = (line.split() for line in outboard("run", "-m", "coral", ROOT / "examples/dot.c").stdout.splitlines())
    assert int(scalar[1]) == int(vector[1]) == expected
    assert 5 * int(vector[3]) < int(scalar[3])


def test_the_example_harness():
    outboard("cc", "-m", "coral", ROOT / "examples/scale.c", "-o", "scale.elf")
    lines = output_of(BUILD / "tests/harness").splitlines()
    assert [line.split(",")[0] for line in lines] == [f"gain {gain:g}: output[7] = {8 * gain:g}" for gain in (0.5, 1, 1.5)]


def test_the_runtime_is_cached_until_its_source_changes(tmp_path, monkeypatch):
    shutil.copytree(BUILD / "lib/outboard", "home", ignore=shutil.ignore_patterns("*.so"))
    monkeypatch.setenv("OUTBOARD_HOME", "home")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    first = Path(build("int main(void) {}")).read_bytes()
    kept = {path: path.stat().st_mtime_ns for path in Path("outboard").iterdir()}
    assert kept and Path(build("int main(void) {}")).read_bytes() == first
    assert {path: path.stat().st_mtime_ns for path in Path("outboard").iterdir()} == kept

    for path in kept:  # as after a power cut
        path.write_bytes(b"")
    assert Path(build("int main(void) {}")).read_bytes() == first

    with open("home/device/runtime/host.h", "a") as header:
        header.write("#error edited\n")
    assert "edited" in outboard("cc", "program.c", status=1).stderr


@pytest.mark.parametrize("spelling", [["-u", "kept"], ["-ukept"]])
def test_a_symbol_can_be_asked_for(spelling):
    source = "int kept(void) { return 1; } int dropped(void) { return 2; } int main(void) {}"
    elf = build(source, "-ffunction-sections", "-Wl,--gc-sections", *spelling)
    names = symbols_of(elf)
    assert "kept" in names and "dropped" not in names


@pytest.mark.parametrize("machine", ["virt32", "malta"])
def test_the_stack_protector_and_atomics(machine):
    source = """
        #include <stdatomic.h>
        atomic_int size = 8;
        int main(int argc, char **argv) {
            volatile char room[8];
            for (int i = 0; i < size * argc; i++) room[i] = 1;
        }"""
    elf = build(source, "-m", machine, "-fstack-protector-all")
    outboard("run", elf)
    done = outboard("run", elf, "--", "more", "again", status=134)
    assert "stack smashing detected" in done.stdout + done.stderr
