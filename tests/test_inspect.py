"""outboard inspect, and run --dump. LLVM's and GNU's binary tools are the judges."""

import random
import re
import shutil
from pathlib import Path

import pytest
from conftest import FROM_FLASH, OUTBOARD, ROOT, assemble, build, once, outboard, output_of, symbols_of, write

PROGRAM = """
#include <stdint.h>
char greeting[20] = "Hello, world";
int32_t big[3000], count = 0x11223344, crash;
__attribute__((noinline)) int twice(int n) { return 2 * n; }
int main(void) {
    big[1] = twice(count);
    greeting[0] = 'J';
    while (*(volatile int *)&crash == 2)
        count++;
    return crash ? *(volatile int *)0x4400000 : 0;
}
"""


def inspect(*arguments):
    done = outboard("inspect", *arguments)
    assert done.stderr == ""
    return done.stdout


def field(text, name):
    return re.search(rf"^  {name} +(\S+)", text, re.M)[1]


def used(text, memory):
    return int(re.search(rf"^{memory} +\[.*\]>? ([\d,]+) of", text, re.M)[1].replace(",", ""))


def sizes(elf):
    return {name: int(size) for name, size in re.findall(r"^(\.\S+) +(\d+)", output_of("llvm-size-19", "-A", elf), re.M)}


def stripped(elf, *options):
    output_of("llvm-strip-19", "--keep-section=.riscv.attributes", *options, elf, "-o", "stripped.elf")
    return "stripped.elf"


def dumped(text):
    return bytes.fromhex("".join(re.findall(r"^  0x\w+  (.{48})  \|", text, re.M)))


def test_memories_and_symbols():
    elf = build(PROGRAM, "-m", "coral")
    text, size = inspect(elf), sizes(elf)
    assert used(text, "ITCM") == size[".text"] + size[".rodata"]
    assert used(text, "DTCM") == size[".data"] + size[".bss"] + 8192
    assert re.search(r"DTCM +\[#{15,16}-+={10}\]", text)
    assert re.search(r"0x00016000 +8,192  stack\n  largest: +12,000  big\n", text)
    assert field(text, "recorded machine") == "coral" and "0x00000000 _start" in text
    assert "  coral          fits\n" in text and text.endswith("program.elf fits coral.\n")
    assert ".bss is in ITCM, which cannot be written" in text


def test_data_in_rom_counts_twice():
    elf = build(PROGRAM, "-m", FROM_FLASH)
    text, size = inspect(elf), sizes(elf)
    assert used(text, "FLASH") == size[".text"] + size[".rodata"] + size[".data"]
    assert used(text, "SRAM") == size[".data"] + size[".bss"] + 4096
    stored = re.search(r"(0x\w+) .* \.data, to be copied to 0x20000000", text)[1]
    assert b"Hello, world" in dumped(inspect(elf, "--dump", f"{stored}:{size['.data']}"))


def test_a_program_that_does_not_fit():
    large = PROGRAM + "const char table[9000] = {1};\n"
    elf = build(large, "-m", "coral", "--set", "itcm.size=32K", "--set", "dtcm.size=48K", "-Wl,-u,table")
    text = inspect(elf, "-m", "coral")
    assert re.search(r"ITCM +\[#{40}\]> ", text) and re.search(r"largest: +9,000  table", text)
    assert re.search(r"\.rodata, [\d,]+ past the end", text) and "stack, all past the end" in text
    assert "does not fit coral" in text and "49,152 bytes of DTCM, which has 32,768" in text
    settings = re.search(r"There is room with (.*)\.", text)[1].split()
    assert inspect(elf, "-m", "coral", *settings).endswith("fits coral.\n")
    outboard("run", elf, "-m", "coral", *settings)

    text = inspect(elf, "-m", "virt32")
    assert "Outside memory" in text and "12,000  big" in text and "linked for other addresses" in text


def test_without_a_record_the_nearest_machine_is_shown():
    elf = build(PROGRAM, "-m", "coral")
    output_of("llvm-objcopy-19", "--remove-section=.outboard.machine", elf)
    assert field(inspect(elf), "recorded machine") == "none" and inspect(elf).endswith("fits coral.\n")
    assert "does not fit coral" in inspect(elf, "--set", "dtcm.size=8K")

    nowhere = assemble("j _start", "--set", "ram.base=0x50000000")
    output_of("llvm-objcopy-19", "--remove-section=.outboard.machine", nowhere)
    assert "Memory: " in inspect(nowhere) and "fits" not in inspect(nowhere)
    assert "--set needs -m" in outboard("inspect", nowhere, "--set", "ram.size=1K", status=1).stderr


def test_a_memory_may_run_on_into_the_next():
    elf = assemble("j _start\n.space 6000")
    machine = "[machine]\nformat = 1\n[core]\nisa = rv32imc\n[low]\nbase = 0x80000000\nsize = 4K\n[high]\nbase = 0x80001000\nsize = 128M\n"
    text = inspect(elf, "-m", write("two.ini", machine))
    assert used(text, "LOW") == 4096 and f"0x80001000 {sizes(elf)['.text'] - 4096:13,}  .text\n" in text
    assert text.endswith("fits two.\n")


@pytest.mark.parametrize(
    "code, needed",
    [
        ("nop", ""),
        ("mul a0, a0, a0; amoadd.w a0, a0, (a0); fence.tso", "ma"),
        ("fadd.d f0, f0, f0; .option rvc; c.nop", "fdc"),
        ("fence.i; sh1add a0, a0, a0; bset a0, a0, a0", "_zifencei_zba_zbs"),
        ("vsetivli x0, 1, e32, m1, ta, ma; vadd.vv v1, v2, v3", "_zve32x"),
        ("vfadd.vv v1, v2, v3", "f_zve32f"),
        ("vsetivli x0, 1, e32, m1, ta, ma; vwadd.vv v4, v2, v3", "_zve64x"),
        ("vsetivli x0, 1, e32, m1, ta, ma; j 1f; 1: vwadd.vv v4, v2, v3", "_zve32x"),
        ("vsetivli x0, 1, e64, m1, ta, ma; vfadd.vv v1, v2, v3", "fd_zve64d"),
        ("vsetivli x0, 1, e64, m1, ta, ma; vmulh.vv v1, v2, v3", "fdv"),
        ("vsetivli x0, 1, e16, m1, ta, ma; vfadd.vv v1, v2, v3", "_zve32x_zvfh"),
        (".option arch, +zicond; czero.eqz a0, a0, a0", "_zicond"),
        ("j 1f; .word 0x02a50533; 1: nop", ""),  # the bits of a mul, as data
        ("la a0, 1f; csrw mtvec, a0; j .; 1: mul a0, a0, a0; mret", "m"),
    ],
)
def test_extensions_come_from_the_instructions(code, needed):
    elf = assemble(f".option norvc\n{code}\n.option norvc\nj _start")
    for file in [elf, stripped(elf)]:
        assert field(inspect(file), "needed").replace("_zicsr", "") == "rv32i" + needed


def test_the_claim_and_the_machines():
    elf = assemble("amoadd.w a0, a0, (a0); vmv1r.v v1, v2; .insn r 0x0b, 0, 0, a0, a0, a0; j _start", "-march=rv32gv_zvl256b")
    text = inspect(elf)
    claim = re.search(r"Value: (rv32\S+)", output_of("llvm-readelf-19", "-A", elf))[1]
    assert field(text, "claimed").replace("_", "") == re.sub(r"\dp\d|_", "", claim)
    assert re.search(r"a +1 instruction, +first at 0x80000000 _start", text)
    assert re.search(r"coral +no: the core lacks a;", text) and re.search(r"unknown +1 instruction", text)
    assert inspect(elf, "--set", "core.vlen=256").endswith("fits virt32.\nThe unknown instructions will trap if they are reached.\n")
    assert "VLEN of 256 or more, and the core's is 128" in text and "it is RV32 and the core is RV64" in text


def test_compressed_encodings_on_a_core_without_them():
    elf = assemble("beqz a0, 1f; .word 0x40000c06; 1: j _start", "-m", "coral")
    assert field(inspect(stripped(elf)), "needed") == "rv32i_zicsr"
    assert ".insn 0x40000c06" in inspect("stripped.elf", "--disassemble", ".text")
    assert "the core lacks c" in inspect(assemble("c.nop; c.j _start", "-m", "coral", "-march=rv32imc"))


def test_constants_among_the_code_are_not_instructions():
    numbers = ", ".join(str(random.Random(seed).getrandbits(32)) for seed in range(300))
    source = f"""
        const unsigned table[] = {{{numbers}}};
        int _start(int i) {{ return table[i] + "some words that would decode as compressed code"[i]; }}
    """
    write("one.ld", "SECTIONS { . = 0x80000000; .text : { *(.text*) *(.rodata*) } }")
    output_of("riscv64-unknown-elf-gcc", "-O2", "-march=rv32i", "-mabi=ilp32", "-nostdlib", "-Tone.ld", write("a.c", source), "-o", "a.elf")
    for file in ["a.elf", stripped("a.elf")]:
        assert field(inspect(file), "needed") == "rv32i_zicsr"
    assert inspect("a.elf", "--disassemble", "table").count(".word") == 300


def test_stripped_files():
    elf = build((ROOT / "examples/dot.c").read_text(), "-m", "coral")
    whole = inspect(elf)
    for options in [[], ["--strip-sections"]]:
        text = inspect(stripped(elf, *options))
        assert "stripped" in text and field(text, "needed") == field(whole, "needed")
        assert 0 <= used(text, "ITCM") - used(whole, "ITCM") < 16
        assert "auipc" in inspect("stripped.elf", "--disassemble", "0:4")
        assert "stripped" in outboard("inspect", "stripped.elf", "--dump", "left", status=1).stderr


def test_other_architectures():
    source = write("arm.c", "int table[100] = {0x64636261}; int _start(int i) { return table[i]; }")
    output_of("clang-19", "--target=thumbv7m-none-eabi", "-O2", "-nostdlib", "-fuse-ld=lld", source, "-o", "arm.elf")
    text = inspect("arm.elf")
    assert "Arm, 32-bit" in text and "400  table" in text and "Extensions" not in text
    assert "it is for Arm" in inspect("arm.elf", "-m", "coral")
    assert dumped(inspect("arm.elf", "--dump", "table:4")) == b"abcd"
    assert dumped(inspect("arm.elf", "--dump", "_start")) == dumped(inspect("arm.elf", "--dump", ".text"))
    assert "only RISC-V" in outboard("inspect", "arm.elf", "--disassemble", "_start", status=1).stderr
    assert ".text" in inspect(OUTBOARD)


def test_dump():
    elf = build(PROGRAM)
    address = symbols_of(elf)["greeting"]
    for text in ["greeting", "greeting:20", f"{address:#x}:20", f"{address}..{address + 20:#x}", "greeting..greeting+20"]:
        assert dumped(inspect(elf, "--dump", text)) == b"Hello, world".ljust(20, b"\0")
    assert inspect(elf, "--dump", "greeting+7:5") == f"greeting+7:5:\n  {address + 7:#x}  {'77 6f 72 6c 64':48}  |world|\n"
    lines = inspect(elf, "--dump", "big").splitlines()
    assert len(lines) == 4 and lines[2] == "  *"


@pytest.mark.parametrize("machine", ["virt64", "coral"])
def test_disassembly(machine):
    elf = build(PROGRAM, "-m", machine)
    text = inspect(elf, "--disassemble", ".text")
    ours = re.findall(r"^  0x0*(\w+)  (\w+) +(\S+)", text, re.M)
    theirs = re.findall(r"^ *(\w+): (\w+) +\t(\S+)", output_of("llvm-objdump-19", "-d", "-z", elf), re.M)
    assert [line[:2] for line in ours] == [line[:2] for line in theirs]
    assert all(a[2] == b[2] for a, b in zip(ours, theirs) if b[2] != "<unknown>")
    assert re.search(r"^twice:\n  ; \S*program.c:5  __attribute__", text, re.M) and "<twice>" in text
    assert inspect(elf, "--disassemble", "main+4:4").startswith("main+0x4:\n")


def test_data_among_instructions():
    text = inspect(assemble("j 1f; .word 0x02a50533; .byte 1; odd: .byte 2; 1: ret"), "--disassemble", ".text")
    assert re.search(r"\.word 0x02a50533\n.*\.byte 0x01\nodd:\n.*\.byte 0x02\n(  ;.*\n)?.* ret\n", text)


def test_names_cannot_drive_the_terminal():
    elf = build(PROGRAM, "-m", "coral")
    Path(elf).write_bytes(Path(elf).read_bytes().replace(b"twice", b"t\x1b[\n\x9b").replace(b".bss", b"\x1b\xc2\x9bs").replace(b"big", b"b\x1bg"))
    Path("program.c").write_text("\x1b[2J\n" * 20)
    text = inspect(elf) + inspect(elf, "--disassemble", ".text") + outboard("inspect", elf, "--dump", "bxg", status=1).stderr
    assert "t?[??:" in text and "mean 'b?g'" in text and text.replace("\n", "").isprintable() and text.isascii()


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        ("", 2, "needs a file"),
        ("program.elf other.elf", 2, "other.elf"),
        ("program.elf --stats", 2, "--stats"),
        ("program.elf --dump", 2, "needs a value"),
        ("program.elf --dump 0x80000000", 2, "ADDRESS:LENGTH"),
        ("program.elf --dump big:lots", 2, "'lots' is not a number"),
        ("program.elf --dump big:0", 2, "no bytes"),
        ("program.elf --dump 8..4", 2, "ends before it starts"),
        ("program.elf --dump big:5G", 2, "4 GiB"),
        ("program.elf --dump 0xffffffffffffffff:2", 2, "past the last address"),
        ("program.elf --dump greting", 1, "'greeting'"),
        ("program.elf --dump big:1M", 1, "has nothing at 0x8"),
        ("program.elf --disassemble 0:4", 1, "has nothing at 0x0"),
        ("program.elf -m corall", 1, "coral"),
        ("absent.elf", 1, "No such file"),
        ("program.c", 1, "outboard cc"),
    ],
)
def test_refusals(arguments, status, words):
    shutil.copytree(once(build, PROGRAM).parent, ".", dirs_exist_ok=True)
    done = outboard("inspect", *arguments.split(), status=status)
    assert words in done.stderr and not done.stdout


def test_damaged_files():
    whole = Path(build(PROGRAM, "-m", "coral", "-g0")).read_bytes()
    dice = random.Random(1)
    for _ in range(60):
        damaged = bytearray(whole)
        for _ in range(12):  # the symbols and the section table are at the end
            damaged[dice.choice([dice.randrange(200), -dice.randrange(1, 2500)])] = dice.randrange(256)
        Path("damaged.elf").write_bytes(damaged)
        for view in [[], ["--dump", "greeting:16", "--disassemble", "main:64"]]:
            outboard("inspect", "damaged.elf", *view, status=[0, 1, 2])


@pytest.mark.parametrize("crash, status", [(0, 0), (1, 126), (2, 124)])
def test_run_dumps_however_it_ends(crash, status):
    run = ["run", once(build, PROGRAM, "-m", FROM_FLASH), "--max-cycles", "100K", "--in", f"crash={crash}"]
    text = outboard(*run, "--dump", "greeting:5", "--dump=big+4..big+8", status=status).stdout
    assert text.startswith("greeting:5:\n") and dumped(text) == b"Jello\x88\x66\x44\x22"


@pytest.mark.parametrize(
    "text, words",
    [("greting", "'greeting'"), ("16", "ADDRESS:LENGTH"), ("0x87fffff0:32", "no memory at 0x88000000"), ("0x10000000:4", "no memory")],
)
def test_run_refuses_a_bad_dump_beforehand(text, words):
    elf = once(build, '#include <stdio.h>\nchar greeting[] = "ran"; int main(void) { puts(greeting); }')
    done = outboard("run", elf, "--dump", text, status=125)
    assert words in done.stderr and not done.stdout
