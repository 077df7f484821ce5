"""pack, and modules that run in flash. The same source, linked statically, is the judge."""

import random
import re
import shutil
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
from conftest import PROGRAMS, ROOT, SAMPLES, build, outboard, read_json, write

MACHINES = ["virt32", "stm32f4", "malta"]
MODULES = PROGRAMS / "modules"
EXAMPLE = ROOT / "examples/modules"


def pack(source, *options, name="app", status=0):
    ending = "cc" if "-xc++" in options else "c"
    done = outboard("pack", write(f"{name}.{ending}", source), "-o", f"{name}.obm", *options, status=status)
    return done.stderr if status else f"{name}.obm"


def listed(module, heading):
    lines = outboard("inspect", module).stdout.split(f"\n{heading}: ")[1].split("\n\n")[0].splitlines()
    assert int(lines[0]) == len(lines) - 1
    return [" ".join(line.split()) for line in lines[1:]]


# ---- Running ----


@pytest.mark.parametrize(
    "machine, levels",
    [
        (["-m", "virt32"], ["-O0", "-Oz", "-O2"]),
        (["-m", "stm32f4"], ["-O0", "-Oz", "-O2"]),
        (["-m", "malta"], ["-O0", "-O2"]),
        (["-m", "malta", "--set", "core.endian=big"], ["-Os"]),
    ],
    ids=["rv32", "thumb2", "mipsel", "mips"],
)
def test_two_instances_at_each_address_do_what_a_static_link_does(machine, levels):
    outboard("cc", *machine, MODULES / "firmware.c", "-o", "firmware.elf")
    outboard("cc", *machine, MODULES / "firmware.c", "-DSTATIC", "-c", "-o", "static.o")
    expected, placed = {}, []
    for level in levels:
        outboard("pack", *machine, level, MODULES / "subject.c", "--firmware", "firmware.elf", "-o", f"m{level}")
        outboard("cc", *machine, level, MODULES / "subject.c", "static.o", "-o", "static.elf")
        lines = [line for seed in "12" for line in outboard("run", "static.elf", "--", seed).stdout.splitlines()]
        assert len(lines) == 88 and "1: last, after 124" in lines
        for copy in "ab":
            expected[copy + level] = lines
            placed.append(f"{copy}{level}=m{level}")
    outboard("place", "flash.img", "--size", "400K", *placed)
    turns = outboard("run", "firmware.elf", "--flash", "flash.img", "--", *expected).stdout.split("== ")[1:]
    got = {name: sorted(lines, key=lambda line: line[0]) for name, *lines in map(str.splitlines, turns)}
    assert got == expected


FAULTY = """#include <stdio.h>
#include <stdlib.h>
int input[3], output[3];
volatile int *volatile wild = (int *)0x70000000;
static int compare(const void *a, const void *b)
{
    return *wild;
}
static void farewell(void) { puts("atexit"); }
__attribute__((destructor)) static void last(void) { puts("destructor"); }
int main(int argc, char **argv)
{
    if (argc > 2)
        qsort(input, 3, sizeof(int), compare);
    for (int i = 0; i < 3; i++)
        output[i] = input[i] * atoi(argv[1]);
    atexit(farewell);
    fprintf(stderr, "%s %d\\n", argv[0], (int)((size_t)"flash" >> 24));
    return 7;
}
"""


@pytest.mark.parametrize("machine, flash", zip(MACHINES, [0x22, 0x08, 0xBE]))
def test_run_calls_main_in_flash_and_names_its_faults(machine, flash):
    app = pack(FAULTY, "-m", machine)
    done = outboard("run", app, "--in", "input=1,2,3", "--out", "output=output.npy", "--", "-5", status=7)
    assert (done.stdout, done.stderr) == ("atexit\ndestructor\n", f"app.obm {flash}\n")
    assert np.load("output.npy").tolist() == [-5, -10, -15]

    report = outboard("run", "-m", machine, app, "--json", "result.json", "--", "1", "2", status=126).stderr
    fault = read_json()["fault"]
    assert (fault["function"], fault["file"], fault["line"]) == ("compare", "app.c", 7)
    assert int(fault["pc"], 16) >> 24 == flash
    assert re.search(r"qsort.*\bmain\b[^\n]*app\.c:14", report, re.S), report


def test_a_region_or_a_trace_is_of_the_modules_function():
    source = """static volatile int total;
        static inline void step(int i) { total += i; }
        int main(void) { for (int i = 0; i < 1000; i++) step(i); }"""
    app, elf = pack(source, "-fno-unroll-loops"), build(source, "-fno-unroll-loops")

    def instructions(program, function):
        outboard("run", program, "--region", function, "--json", "result.json")
        return read_json()["region"]["instructions"]

    for function in ("main", "step"):
        assert instructions(app, function) == pytest.approx(instructions(elf, function), abs=2)
    outboard("run", app, "--trace", "trace.txt", "--trace-function", "main")
    assert {line.split()[1][:4] for line in Path("trace.txt").read_text().splitlines()} == {"0x22"}


LOADER = """
#include <outboard/fat.h>
#include <outboard/module.h>
extern const char __volume_start__[], __volume_end__[];
int main(int argc, char **argv)
{
    static uint32_t ram[2][32];
    static ob_module modules[2];
    ob_fat fat;
    ob_fat_span file;
    ob_fat_mount(&fat, __volume_start__, __volume_end__ - __volume_start__);
    for (int i = 0; i < 2; i++) {
        ob_fat_mmap(&file, &fat, i ? "outer.obm" : "inner.obm");
        ob_module_symbol symbols[] = {{"inner", (uintptr_t)ob_module_find(&modules[0], "inner")}, {0}};
        ob_module_load(&modules[i], file.data, file.size, ram[i], sizeof ram[i], symbols);
    }
    int (*outer)(int) = ob_module_find(&modules[1], "outer");
    if (argc > 1)
        ob_module_unload(&modules[0]);
    return outer(4) + 1;
}
"""


def test_a_fault_is_followed_through_the_modules_that_a_firmware_has_loaded():
    Path("parts").mkdir()
    pack("const int limit = 3;\nvoid inner(int x)\n{\n*(volatile int *)&limit = x;\n}", "-O0", name="parts/inner")
    pack("void inner(int);\nint outer(int x)\n{\ninner(x);\nreturn x;\n}", name="parts/outer")
    Path("parts/outer.obm.debug").rename("renamed.debug")
    run = ["run", build(LOADER), "--flash", "parts/inner.obm", "--flash", "parts/outer.obm"]
    report = outboard(*run, status=126).stderr
    assert re.search(r"inner.*inner\.c:4.*limit.*outer.*outer\.c:4.*main.*program\.c:20", report, re.S), report
    assert "illegal instruction" in outboard(*run, "--", "unload", status=126).stderr

    pack("void inner(int x) {}", name="other")
    Path("other.obm.debug").replace("parts/inner.obm.debug")
    report = outboard(*run, status=126).stderr
    assert "inner.obm, whose side file is missing" in report and "other.c" not in report


@pytest.mark.parametrize("machine", ["stm32f4", "malta"])
def test_conversions_of_64_bits_round_as_the_host_does(machine):
    dice = random.Random(8)
    numbers = [dice.getrandbits(dice.randrange(1, 65)) for _ in range(200)]
    numbers += [(1 << top) + (1 << top - 24) + nudge for top in (53, 60, 62, 63) for nudge in (-1, 0, 1)]
    numbers = np.array(numbers + [-number % 2**64 for number in numbers], np.uint64)
    np.save("in.npy", numbers)
    app = pack(
        """unsigned long long in[424], back[424][2]; float singles[424][2]; double doubles[424][2];
        int main(void) {
            for (int i = 0; i < 424; i++) {
                singles[i][0] = in[i], singles[i][1] = (long long)in[i];
                doubles[i][0] = in[i], doubles[i][1] = (long long)in[i];
                back[i][0] = doubles[i][0] * 0.75, back[i][1] = (long long)(singles[i][1] * 0.75f);
            }
        }""",
        *("-m", machine, "--export", "back,singles,doubles"),
    )
    outboard("run", app, "--in", "in=in.npy", *(f"--out={name}={name}.npy" for name in ("back", "singles", "doubles")))
    singles, doubles = (np.stack([numbers.astype(t), numbers.view(np.int64).astype(t)], 1) for t in ("f4", "f8"))
    back = [(doubles[:, 0] * 0.75).astype("u8"), (singles[:, 1] * np.float32(0.75)).astype("i8").view("u8")]
    assert np.array_equal(np.load("singles.npy"), singles) and np.array_equal(np.load("doubles.npy"), doubles)
    assert np.array_equal(np.load("back.npy"), np.stack(back, 1))


def test_the_example_shows_100_kb_of_pictures_in_under_2_kb_of_ram():
    with open("planet.bin", "wb") as pictures:
        subprocess.run(["clang-19", EXAMPLE / "draw.c", "-lm", "-o", "draw"], check=True)
        subprocess.run(["./draw"], stdout=pictures, check=True)
    shades = np.array(list((EXAMPLE / "shades.txt").read_text().rstrip("\n")))
    frames = np.fromfile("planet.bin", np.uint8).reshape(128, 20, 40)[[0, 63, 126]].astype(int)
    expected = ["".join(row) for row in shades[frames.reshape(-1, 40) * len(shades) // 256]]

    # The simulator has no more RAM than it is told, and it guards the stack.
    in_flash = ["--set", "toolchain.code=flash", "--set", "toolchain.data_from=flash"]
    for machine in (["-m", "stm32f4", "--set", "sram.size=1920"], [*in_flash, "--set", "ram.size=1920"]):
        outboard("pack", *machine, EXAMPLE / "planet.c", "-o", "planet.obm")
        assert Path("planet.obm").stat().st_size > 100 * 1024
        files = ["--flash", "planet.obm", "--flash", EXAMPLE / "shades.txt"]
        assert outboard("run", *machine, EXAMPLE / "firmware.c", *files).stdout.splitlines() == expected


def test_format_1_still_runs():
    sample = SAMPLES / "module-format-1.obm"
    assert outboard("run", sample, "--", "two").stdout == "one format 1 two\n"
    assert listed(sample, "Imports") == ["absent (optional)", "printf"]
    assert listed(sample, "Exports") == ["function main", "variable number", "variable where"]


def test_run_takes_imports_from_other_sources_and_names_those_that_it_lacks():
    app = pack("int beep(void); extern int volume; int main(void) { return beep() + volume; }")
    assert "does not have: beep, volume." in outboard("run", app, status=125).stderr
    outboard("run", app, write("drivers.c", "int volume = 3; int beep(void) { return 2; }"), status=5)


def test_run_gives_a_weak_import_if_the_c_library_has_it():
    source = """__attribute__((weak)) int absent(void), atoi(const char *);
        int main(void) { return absent ? 1 : atoi ? atoi("42") : 2; }"""
    outboard("run", pack(source, "-fno-builtin"), status=42)


def test_run_refuses_what_it_cannot_run():
    def refusal(*arguments):
        return outboard("run", *arguments, status=125).stderr

    sample = SAMPLES / "module-format-1.obm"
    assert "is for RV32, and stm32f4 is Thumb-2" in refusal("-m", "stm32f4", sample)
    assert "has no memory called flash" in refusal("-m", "coral", sample)
    assert "has another float ABI" in refusal(sample, "-mabi=ilp32")
    assert "with more features" in refusal(sample, "-march=rv32gc")
    assert "has room for 1,024" in refusal(sample, "--set", "flash.size=1K")
    assert "has no main" in refusal(pack("const int table[] = {1};"))
    app = pack("const int x = 1; int total[3000]; int main() { return *total; }", "--export", "x")
    assert "is in the module's file" in refusal(app, "--in", "x=2")
    assert "did you mean 'total'" in refusal(app, "--print", "totl")
    assert "largest: ob_runner_ram" in refusal(app, "--set", "ram.size=12K")
    Path("cut.obm").write_bytes(sample.read_bytes()[:-1])
    assert "cut.obm is truncated" in refusal("cut.obm")


# ---- Packing ----


def test_the_file_is_as_the_manual_says_and_builds_repeat():
    source = "const char big[9000] = {1}; int data[5] = {1}, zeros[100]; int get(int i) { return big[i] + zeros[i]; }"
    file = Path(pack(source)).read_bytes()
    magic, version, cpu, abi, size, build_id, name = struct.unpack_from("<4s3B5xI8s20s", file)
    assert (magic, version, cpu, abi, size, name.rstrip(b"\0")) == (b"\x7fOBM", 1, 2, 2, len(file), b"app.obm")
    assert zlib.crc32(file[:-4]) == int.from_bytes(file[-4:], "little")
    assert struct.unpack_from("<2I", file, 52) == (4 + 16 + 20 + 400, 4)
    shown = outboard("inspect", "app.obm").stdout
    assert build_id.hex() in shown
    assert re.search(r"RAM: 440 .*4  address table\s+16  thunks\s+20  data\s+400  bss", shown, re.S)
    assert re.search(r"lw\s+\w+, -(0x)?4\(s11\)", outboard("inspect", "app.obm", "--disassemble", "get").stdout)

    assert Path(pack(source)).read_bytes() == file
    shutil.copy("app.obm.debug", "old")
    assert Path(pack("\n" + source)).read_bytes()[16:24] != build_id
    Path("old").replace("app.obm.debug")
    assert "none with that id" in outboard("inspect", "app.obm").stdout


def test_exports_are_chosen_and_the_rest_is_dropped():
    source = """#include <outboard/module.h>
        #include <string.h>
        void needless(void); void other(void) { needless(); }
        const int table[] = {1}; MARK int length(const char *text) { return strlen(text); }"""
    app = pack(source, "-DMARK=", "-lc")
    assert listed(app, "Exports") == ["function length", "function other", "constant table"]
    assert listed(app, "Imports") == ["needless"]
    app = pack(source, "-DMARK=OB_EXPORT", "--export", "table", "-Wl,--gc-sections")
    assert listed(app, "Exports") == ["function length", "constant table"]
    assert listed(app, "Imports") == ["strlen"]


def test_objects_archives_assembly_and_the_c_library_go_in():
    outboard("pack", "-c", write("sum.c", "static int total = 30; int add(int x) { return total += x; }"))
    outboard("cc", "-c", write("medany.c", "int far[2000] = {[1999] = 9}; int *last(void) { return &far[1999]; }"))
    subprocess.run(["ar", "rcs", "libsum.a", "sum.o", "medany.o"], check=True)
    source = """#include <string.h>
        int add(int), *last(void), two(void);
        int main(int argc, char **argv) { return add(strlen(argv[0])) + *last() + two(); }"""
    app = pack(source, write("two.s", ".globl two\ntwo: li a0, 2\nret\n"), "-L.", "-lsum", "-lc", "-MMD")
    assert listed(app, "Imports") == []
    assert Path("app.d").read_text().startswith("app.obm: app.c")
    outboard("run", app, status=30 + len(app) + 9 + 2)
    assert listed(pack("", "libsum.a", "--export", "last"), "Exports") == ["function last"]


@pytest.mark.parametrize(
    "source, options, words",
    [
        ("_Thread_local int mine; int main() { return mine++; }", [], "'main' refers to 'mine'.*thread-local"),
        ("_Thread_local int mine; int main() { return mine++; }", ["-m", "malta"], "'mine'.*thread-local"),
        ("__attribute__((micromips)) void f(void) {}", ["-m", "malta"], "'f' is in another instruction set"),
        ("int say(const char *format, ...) { return 0; }", [], "'say'.*any number.*--stack-arguments"),
        ("struct s { char c[2000]; }; int f(struct s s) { return 0; }", ["-m", "malta"], "'f'.*pass a pointer"),
        ("__attribute__((interrupt)) void isr(void) {}", [], "'isr' returns from a trap"),
        ("_Alignas(1024) const char page[1] = {1};", [], "'page' is aligned to 1,024"),
        ("extern int __start_hooks[]; int main() { return *__start_hooks; }", [], "'__start_hooks'.*an array"),
        ('void *pick(void); int f(void) __attribute__((ifunc("pick"))); void *pick(void) { return 0; }'
         "int main() { return f(); }", [], "'f'.*no resolver"),
        ('void f(void) {} __attribute__((used, section(".ctors"))) void *p = f;', [], r"\.ctors.*would never run"),
        ('asm(".globl blob\\nblob: .byte 5");', ["--stack-arguments", "0"], "'blob' is among the code.*rodata"),
        ("int main() { throw 1; }", ["-xc++", "-fexceptions"], "'main'.*-fno-exceptions"),
        ("int atoi(const char *); int f(char *s) { return atoi(s); }", ["-lc"], "'errno'.*leave -lc out"),
        ("static int f(void) { return 0; }", ["-w"], "no exports"),
        ("int main() {}", ["--export", "mian"], "no 'mian' to export"),
        ('int puts(); int f() { asm("" ::: "s11"); return puts() + 1; }', ["-w"], "'f' uses s11.*'puts'"),
        ("float sinf(float); float f(float x) { return sinf(x); }", ["-m", "stm32f4", "-lc"], "never patched.*import it"),
        ("_Complex double f(_Complex double x) { return x * x; }", ["-m", "malta"], "'__muldc3'.*-fcx-limited-range"),
        ("int x;", ["-m", "stm32f4", "-mcpu=cortex-m0", "-mfloat-abi=soft"], "for Thumb-2.*another -mcpu"),
        ("int main() {}", ["-m", "virt64"], "virt64 is rv64.*Thumb-2"),
    ],
)
def test_what_cannot_work_is_refused_by_name(source, options, words):
    write("app.obm", "old")
    assert re.search(words, pack(source, *options, status=1))
    assert Path("app.obm").read_text() == "old" and not Path("app.obm.debug").exists()


def test_a_variadic_function_can_be_handed_out_once_its_arguments_are_bounded():
    source = """#include <stdarg.h>
        int call(int (*)(int, ...));
        static int last(int n, ...) { va_list v; int x = 0; va_start(v, n); while (n--) x = va_arg(v, int); return x; }
        int main(void) { return call(last); }"""
    caller = """int call(int (*f)(int, ...)) {
        register int base asm("s11") = 0; asm volatile("" : "+r"(base));
        int x = f(11, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 42); asm volatile("" : "+r"(base)); return x; }"""
    outboard("run", pack(source, "--stack-arguments", "16"), write("caller.c", caller), status=42)


def test_a_method_of_a_second_base_gets_its_arguments_from_the_firmware():
    interface = """#define TEN int, int, int, int, int, int, int, int, int, int
        struct Second { virtual int last(TEN, int) = 0; virtual Second *self(TEN, int) = 0; };
        extern "C" int call(Second *);"""
    source = """struct First { virtual void pad() {} int seen = 0; };
        struct Both : First, virtual Second {
            int last(TEN, int x) override { return seen + x; }
            Both *self(TEN, int x) override { seen = x; return this; } };
        struct Plain : First, Second {
            int last(TEN, int x) override { return x; }
            Second *self(TEN, int) override { return this; } };
        int main() { Both both; Plain plain; return call(&both) + call(&plain); }"""
    caller = """int call(Second *it) {
        register int base asm("s11") = 0; asm volatile("" : "+r"(base));
        int x = it->self(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 30)->last(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 6);
        asm volatile("" : "+r"(base)); return x; }"""
    outboard("run", pack(interface + source, "-xc++"), write("caller.cc", interface + caller), status=42)


def test_an_object_with_only_line_tables_says_nothing_of_its_parameters():
    source = "volatile int v; static int plus(int x) { return x + v; } int f(int x) { return plus(x); }"
    outboard("cc", "-c", "-gline-tables-only", write("lines.c", source))
    assert re.search("'f'.*no debug information.*--stack-arguments", pack("", "lines.o", status=1))


def test_imports_are_checked_against_the_firmware():
    table = "#include <outboard/module.h>\nconst ob_module_symbol ob_module_exports[] = {OB_SYMBOL(beep), {0}};"
    plain = "void beep(void) {} void hidden(void) {} int main(void) {}\n"
    source = "void beeb(void), hidden(void); __attribute__((weak)) void maybe(void); int main() { beeb(); hidden(); maybe(); }"
    error = pack(source, "--firmware", build(plain + table, name="table.c"), status=1)
    assert "table.elf does not export 'beeb' (did you mean 'beep'?), 'hidden';" in error
    assert "export 'beeb' (did you mean 'beep'?);" in pack(source, "--firmware", build(plain), status=1)
    assert "another float ABI" in pack(source, "--firmware", "table.elf", "-mabi=ilp32", status=2)
    assert "another CPU" in pack(source, "--firmware", "table.elf", "-m", "stm32f4", status=2)
    small_data = build('int main(void) { asm("lw $2, 8($gp)"); }', "-m", "malta")
    assert "'main' in program.elf uses gp" in pack("int x;", "--firmware", small_data, "-m", "malta", status=1)
    assert "would overwrite" in outboard("pack", "app.c", "-o", "app.c", status=2).stderr
