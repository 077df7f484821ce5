"""stm32f4 and malta on a QEMU of our own, and any machine through a GDB server."""

import os
import random
import re
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import (
    OUTBOARD, PROGRAMS, ROOT, build, callers, closed_port, compiled, line_with, once, outboard, read_json, result_of, write,
    qemu_of,
    wait_until,
)  # fmt: skip
from coral_bridge import serving
from gdb_servers import FLASH, OpenOcd, frame, qemu_server

SOURCE = PROGRAMS / "boards.c"
PORTABLE = ROOT / "examples/portable.c"
BUILDS = {"arm": ["-m", "stm32f4"], "mipsel": ["-m", "malta"], "mips": ["-m", "malta", "-EB"], "riscv": []}
BOARDS = ["arm", "mipsel", "mips"]
SERVERS = {
    "arm": ["qemu-system-arm", "-machine", "netduinoplus2"],
    "mipsel": ["qemu-system-mipsel", "-machine", "malta", "-bios", "rom.bin"],
    "mips": ["qemu-system-mips", "-machine", "malta", "-bios", "rom.bin"],
    "riscv": ["qemu-system-riscv32", "-machine", "virt", "-bios", "none", "-cpu", "rv32,v=true"],
}
LIBRARY = "-1234567890 1.4142 0.909 42 8 1\n"


@pytest.fixture
def elf():
    return lambda name: once(compiled, *BUILDS[name], SOURCE)


def server_for(name):
    Path("rom.bin").write_bytes(bytes(16))
    return qemu_server(*SERVERS[name])


# ---- One source, everywhere ----

SAMPLES = [3, -1, 4, -1, 5, -9, 2, 6]


def check_portable(*options):
    totals = np.cumsum(np.square(SAMPLES))
    given = "samples=" + ",".join(map(str, SAMPLES))
    done = outboard("run", PORTABLE, "--in", given, "--print", "totals", *options)
    assert done.stdout == f"The energy of 8 samples is {totals[-1]}.\ntotals = {' '.join(map(str, totals))}\n"
    assert done.stderr == ""


def test_one_source_on_every_machine():
    for line in outboard("machines").stdout.splitlines():
        if re.match(r"[a-z]", line):
            check_portable("-m", line.split()[0])
    check_portable("-m", "malta", "--set", "core.endian=big")
    check_portable("-m", "stm32f4", "--set", "toolchain.float=soft")


@pytest.mark.parametrize("name", SERVERS)
def test_one_source_through_qemus_server(name):
    with server_for(name) as port:
        for _ in range(2):  # the second finds the core as the first has left it
            check_portable(*BUILDS[name], "--target", f"gdb:127.0.0.1:{port}")


def test_one_source_through_openocd():
    with OpenOcd().serving() as target:
        check_portable("-m", "stm32f4", "--target", target)


def test_one_source_through_the_bridge():
    with serving("-m", "coral", "--bridge", "0") as server:
        check_portable("-m", "coral", "--target", f"coral:127.0.0.1:{server.port}")


# ---- Programs of our own ----


@pytest.mark.parametrize("name", BOARDS)
def test_library_console_and_status(elf, name):
    done = outboard("run", elf(name), "--json", "result.json", status=3)
    assert (done.stdout, done.stderr) == (LIBRARY, "on stderr\n")
    result = read_json()
    assert (result["outcome"], result["exit_code"], result["cycles"]) == ("exit", 3, None)


@pytest.mark.parametrize("name", BOARDS)
def test_programs_run_on_a_plain_qemu_too(elf, name):
    command = [*SERVERS[name][:3], *"-nodefaults -display none -semihosting -kernel".split(), elf(name)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60)
    assert done.returncode == 3 and LIBRARY in done.stdout + done.stderr  # it has MIPS print on stderr


@pytest.mark.parametrize("name", BOARDS)
def test_data_is_in_the_programs_byte_order(elf, name):
    block = np.random.default_rng(1).integers(0, 256, 40000, np.uint8)
    np.save("block.npy", block)
    np.save("reals.npy", [1.25, 0])
    order = ">" if name == "mips" else "<"
    Path("words.bin").write_bytes(np.array([0x01020304, 0, 0], order + "u4").tobytes())
    inputs = "block=block.npy reals=reals.npy words=words.bin halves=1,0x100 pointer=&words".split()
    outputs = "block=block.npy words=words.npy words=out.bin".split()
    options = [*(f"--in={text}" for text in inputs), *(f"--out={text}" for text in outputs)]
    done = outboard("run", elf(name), *options, "--print=reals", "--expect=halves=1,256", "--", "data")
    words = [0x01020304, 0, 2 * 0x01020304 + 0x100]
    assert done.stdout == "reals = 1.25 2.5\n"
    assert (np.load("block.npy") == ~block).all() and list(np.load("words.npy")) == words
    assert list(np.fromfile("out.bin", order + "u4")) == words


@pytest.mark.parametrize("name", ["arm", "mipsel"])
def test_files_are_only_those_under_dir(elf, name):
    assert "--dir" in outboard("run", elf(name), "--", "files", status=9).stderr
    assert not Path("copy.txt").exists()
    outboard("run", elf(name), "--dir", ".", "--", "files", stdin="one\ntwo\n")
    assert Path("copy.txt").read_text() == "one\ntwo\n"


@pytest.mark.parametrize("name", ["arm", "mipsel"])
def test_interrupts_land_alike_in_every_run(elf, name):
    runs = [outboard("run", elf(name), "--json", f"{i}.json", "--", "timer").stdout for i in range(3)]
    counts = {read_json(f"{i}.json")["instructions"] for i in range(3)}
    assert len(set(runs)) == len(counts) == 1 and len(set(runs[0].split())) == 10


def test_options_that_need_the_simulator(elf):
    for options in ["--check", "--stats", "--engine jit", "--max-cycles 9", "--gdb 0", "--target sim"]:
        said = outboard("run", elf("arm"), *options.split(), status=125).stderr
        assert options.split()[0] in said, said
    assert "trace" in outboard("run", elf("arm"), "--trace", "t", status=125).stderr


def test_fit_and_inspect(elf):
    said = outboard("run", "-m", "stm32f4", elf("mips"), status=125).stderr
    assert "it is for big-endian MIPS, not for Arm. Try -m malta." in said
    assert "Try -m stm32f4." in outboard("run", "-m", "virt32", elf("arm"), status=125).stderr
    write("large.c", "char large[300000]; int main(int n, char **v) { return large[n]++; }")
    said = outboard("cc", "-m", "stm32f4", "large.c", status=1).stderr
    assert "SRAM has 131,072 (largest: large 300,000)" in said
    shown = outboard("inspect", elf("arm")).stdout
    assert "stm32f4" in shown and "FLASH" in shown and "block" in shown
    assert "hard float" in outboard("cc", "-m", "malta", "-msoft-float", "large.c", status=2).stderr


# ---- Faults ----


@pytest.mark.parametrize("name", BOARDS)
@pytest.mark.parametrize("access", ["load", "store"])
def test_a_bad_access_has_a_backtrace(elf, name, access):
    done = outboard("run", elf(name), "--json", "r.json", "--in", "bad_address=0x40", "--", access, status=126)
    fault = read_json("r.json")["fault"]
    assert (fault["cause"], fault["address"]) == (f"{access} access fault", "0x40")
    assert callers(fault) == [access, "through", "misbehave", "main"]
    assert [frame["line"] for frame in fault["backtrace"][:2]] == [line_with(f"the {what}", SOURCE) for what in (access, "call")]
    assert done.stdout == "unfinished" and "null plus 0x40" in done.stderr


@pytest.mark.parametrize("name", ["arm", "mipsel"])
def test_a_backtrace_needs_no_debug_information(elf, name):
    subprocess.run(["llvm-objcopy-19", "--strip-debug", elf(name), "bare.elf"], check=True)
    fault = result_of("bare.elf", "--in", "bad_address=u32:0x40", "--", "load", status=126)["fault"]
    assert callers(fault) == ["load", "through", "main"]


@pytest.mark.parametrize(
    "name, how, address, status, cause, detail",
    [
        ("arm", "load", 0x30000000, 126, "load access fault", "HardFault, with CFSR 0x00008200 and HFSR 0x40000000"),
        ("arm", "thread", 0x30000000, 126, "load access fault", "PRECISERR"),
        ("arm", "jump", 0x08000100, 126, "invalid state", "INVSTATE"),
        ("arm", "illegal", 0, 126, "illegal instruction", "UNDEFINSTR"),
        ("arm", "interrupt", 0, 126, "interrupt with no handler", "PendSV_Handler"),
        ("arm", "recur", 0, 126, "stack overflow", "32,768 bytes"),
        ("arm", "assert", 0, 134, "assertion failed", ""),
        ("mipsel", "load", 0x80100001, 126, "load address misaligned", "AdEL"),
        ("mipsel", "jump", 0, 126, "instruction access fault", "The pc is null"),
        ("mips", "illegal", 0, 126, "illegal instruction", "RI"),
    ],
)
def test_faults_are_decoded(elf, name, how, address, status, cause, detail):
    fault = result_of(elf(name), "--in", f"bad_address={address}", "--", how, status=status)["fault"]
    assert fault["cause"] == cause and detail in (fault["detail"] or "")
    assert how == "recur" or callers(fault)[-1] in ["main", "_start"]


@pytest.mark.parametrize("name", ["arm", "mipsel"])
def test_limits_say_where_the_program_was(elf, name):
    for how, kind, seconds in [("busy", "time", 0.2), ("hang", "spinning", 60)]:
        limit = result_of(elf(name), "--timeout", seconds, "--", how, status=124)["limit"]
        assert limit["kind"] == kind and "main" in callers(limit)


@pytest.mark.parametrize("name", ["arm", "mipsel", "riscv"])
def test_a_fault_through_qemus_server(elf, name):
    with server_for(name) as port:
        options = ["--target", f"gdb:{port}", "--in", "bad_address=0x40"]
        result = result_of(elf(name), *options, "--", "load", status=126)
    assert result["instructions"] is None and result["cycles"] is None
    assert (result["fault"]["cause"], result["fault"]["address"]) == ("load access fault", "0x40")
    assert callers(result["fault"]) == ["load", "through", "misbehave", "main"]


# ---- Strangers' programs ----


def gcc_for_arm(source, *options):
    command = "arm-none-eabi-gcc -mcpu=cortex-m4 -O1 -g stranger.c -o stranger.elf".split()
    write("stranger.c", source)
    subprocess.run([*command, *options], check=True)
    return "stranger.elf"


def test_a_program_with_picolibcs_own_start_up():
    layout = {"__flash": FLASH, "__flash_size": 1 << 20, "__ram": 0x20000000, "__ram_size": 1 << 16}
    program = gcc_for_arm(
        '#include <stdio.h>\nint given, made;\nint main(void) { printf("%d\\n", made = given + 1); return 5; }',
        *"--specs=picolibc.specs --oslib=semihost --crt0=hosted".split(),
        *(f"-Wl,--defsym={name}={value}" for name, value in layout.items()),
    )
    assert outboard("run", program, "--in", "given=41", "--print", "made", status=5).stdout == "42\nmade = 42\n"


BARE_ARM = """
void reset(void);
__attribute__((section(".vectors"))) void *const vectors[] = {(void *)0x20001000, reset};
void reset(void) { %s }
"""


def bare_arm(body):
    script = write("bare.ld", "SECTIONS { .text 0x08000000 : { *(.vectors) *(.text*) *(.rodata*) } }")
    return gcc_for_arm(BARE_ARM % body, "-nostdlib", "-T", script)


def test_a_program_that_has_only_a_uart_and_a_reset():
    program = bare_arm(
        """volatile unsigned *usart = (void *)0x40011000;
        usart[3] = 0x200c;
        usart[1] = '>';
        while (!(usart[0] & 0x20)) continue;
        usart[1] = usart[1] + 1;
        *(volatile unsigned *)0x40004404 = '2';
        *(volatile unsigned *)0xe000ed0c = 0x05fa0004;
        for (;;) continue;"""
    )
    assert outboard("run", program, stdin="a").stdout == ">b2"


def test_a_flood_on_the_uart_does_not_hold_up_the_timeout():
    program = bare_arm("volatile unsigned *usart = (void *)0x40011000; usart[3] = 0x200c; for (;;) usart[1] = 'x';")
    command = [OUTBOARD, "run", program, "--timeout=0.3"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        while process.stdout.read(16384):
            time.sleep(0.1)  # so that QEMU is waiting to print when the halt comes
        assert process.wait() == 124 and b"in reset" in process.stderr.read()


def test_a_main_or_a_handler_that_only_sleeps():
    source = """
    #define SLEEP __asm__ volatile("1: wfi; b 1b")
    void HardFault_Handler(void) { SLEEP; }
    int main(void) { SLEEP; }
    int *volatile pointer = &(int){0};
    __attribute__((constructor)) static void touch(void) { *pointer = 1; }
    """
    program = build(source, "-m", "stm32f4")
    limit = result_of(program, "--timeout=5", status=124)["limit"]
    assert (limit["kind"], callers(limit)) == ("spinning", ["main"])
    assert result_of(program, "--timeout=5", "--in=pointer=u32:0", status=126)["fault"]["function"] == "touch"


def test_a_fault_with_no_vector_for_it():
    fault = result_of(bare_arm("*(volatile int *)0x30000000 = 1;"), status=126)["fault"]
    assert (fault["cause"], fault["function"]) == ("store access fault", "reset")


def test_a_constant_that_looks_like_a_host_call_is_left_alone():
    program = bare_arm(
        """unsigned value;
        __asm__("ldr %0, 1f; b 2f; .balign 4; 1: .word 0xbeabbeab; 2:" : "=r"(value));
        unsigned block[] = {0x20026, value >> 8 & 0xff};
        __asm__ volatile("movs r0, #0x20; mov r1, %0; bkpt 0xab" : : "r"(block) : "r0", "r1", "memory");"""
    )
    outboard("run", program, status=0xBE)
    subprocess.run(["llvm-objcopy-19", "--strip-all", program], check=True)
    outboard("run", program, status=0xBE)


@pytest.mark.parametrize("order", ["-EL", "-EB"])
def test_a_program_for_maltas_uart(order):
    def bare(ending):
        source = f".globl __start\n__start: li $8, 0xb80003f8; li $9, 'k'; sb $9, 0($8); {ending}\n"
        script = write("bare.ld", "SECTIONS { .text 0x80010000 : AT(0x10000) { *(.text) } /DISCARD/ : { *(.MIPS* .reginfo) } }")
        return build(source, "-m", "malta", order, "-nostdlib", "-T", script, name="bare.S")

    assert outboard("run", bare("li $8, 0xbf000500; li $9, 0x42; sw $9, 0($8); 1: b 1b")).stdout == "k"
    assert outboard("run", bare("li $4, 7; li $25, 1; sdbbp 1"), status=7).stdout == "k"
    fault = result_of(bare("\n.set noreorder\nb __start; sw $9, 4($0)"), status=126)["fault"]
    assert (fault["address"], fault["pc"]) == ("0x4", "0x80010014") and "delay slot" in fault["detail"]


# ---- QEMU as a process ----


def state_of(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rsplit(")")[1].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return None


@pytest.mark.parametrize("victim, number", [("outboard", "KILL"), ("qemu", "KILL"), ("qemu", "STOP")])
def test_qemu_never_outlives_outboard(elf, victim, number):
    command = [OUTBOARD, "run", elf("arm"), "--timeout", "1", "--dir", ".", "--", "files"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        wait_until(Path("copy.txt").exists)
        qemu = qemu_of(process)
        os.kill(qemu if victim == "qemu" else process.pid, getattr(signal, "SIG" + number))
        said = process.communicate("", timeout=30)[1]
    wait_until(lambda: state_of(qemu) in [None, "Z"])
    if victim == "qemu":
        assert process.returncode == 125 and ("closed" if number == "KILL" else "not answered") in said


def test_qemu_missing_or_unwilling(elf):
    for name, package in [("arm", "qemu-system-arm"), ("mipsel", "qemu-system-mips")]:
        done = outboard("run", elf(name), status=125, env={**os.environ, "PATH": "/nowhere"})
        assert done.stderr.endswith(f"install the package {package}\n")
    assert "unsupported machine" in outboard("run", elf("arm"), "--set", "qemu.board=none-such", status=125).stderr
    assert "not the name of a board" in outboard("run", elf("arm"), "--set", "qemu.board=virt,x=y", status=125).stderr


# ---- OpenOCD ----


def test_flash_is_programmed_around_what_it_holds(elf):
    probe, kept = OpenOcd(), random.Random(1).randbytes(100)
    probe.flash[:4] = b"old!"
    probe.flash[0xFF00 : 0xFF00 + 100] = probe.flash[0x80000 : 0x80000 + 100] = kept
    inputs = ["--in=halves=1,2", "--in=pointer=&words", "--print=words"]
    with probe.serving() as target:
        done = outboard("run", elf("arm"), "--target", target, *inputs, "--", "data")
    assert done.stdout == "words = 1 2 4\n" and not probe.breakpoints
    assert probe.flash[0xFF00:][:100] == probe.flash[0x80000:][:100] == kept
    assert FLASH in probe.erased and len(set(probe.erased)) == len(probe.erased)

    again = OpenOcd()
    again.flash = probe.flash
    with again.serving() as target:
        assert outboard("run", elf("arm"), "--target", target, *inputs, "--", "data").stdout == done.stdout
    assert again.erased == []


def test_a_fault_and_a_timeout_under_a_probe(elf):
    with OpenOcd().serving() as target:
        fault = result_of(elf("arm"), "--target", target, "--in=bad_address=0x30000000", "--", "store", status=126)["fault"]
    assert "PRECISERR" in fault["detail"] and callers(fault)[:2] == ["store", "through"]
    with OpenOcd().serving() as target:
        assert "main" in callers(result_of(elf("arm"), "--target", target, "--timeout=1", "--", "busy", status=124)["limit"])


# ---- Servers that are awkward, and those that are broken ----


class Awkward(OpenOcd):
    """It keeps to the protocol, with small packets, runs, and a line that garbles and splits."""

    packet_size, offers_no_ack, dice = 600, False, random.Random(2)

    def take_request(self, request):
        if len(request) > 1 and self.dice.random() < 0.1:
            return self.transmit(b"-")
        super().take_request(request)

    def put(self, body):
        self.sent = frame(re.sub(rb"(\w)\1{8,90}", lambda m: m[1] + b"*" + bytes([len(m[0]) + 28]), body))
        garbles = body[:1] not in b"OT" and self.dice.random() < 0.1
        self.transmit(self.sent[:-2] + b"zz" if garbles else self.sent)

    def transmit(self, data):
        cut = self.dice.randrange(len(data) + 1)
        super().transmit(data[:cut])
        super().transmit(data[cut:])


def test_an_awkward_server(elf):
    with Awkward().serving() as target:
        assert outboard("run", elf("arm"), "--target", target, status=3).stdout == LIBRARY


def hang_up():
    raise EOFError


def babble(probe):
    while True:
        probe.transmit(b"220 ready\r\n")
        time.sleep(0.01)


BREAKAGES = [
    (b"qSupported", babble, "only other bytes"),
    (b"qSupported", lambda probe: probe.put(b"PacketSize=8"), "packets of only 8 bytes"),
    (b"qXfer:features", lambda probe: probe.put(b'l<xi:include href="target.xml"/>'), "more files than the limit of 32"),
    (b"qXfer:features", lambda probe: probe.put(b"m" + b" " * 16000), "limit of 1,048,576 bytes"),
    (b"qXfer:memory", lambda probe: probe.put(b'l<memory type="flash" start="0" length="9"/>'), "whole sectors"),
    (b"vFlashErase", lambda probe: probe.put(b"E05"), "cannot erase the flash at 0x8000000"),
    (b"vFlashWrite", lambda probe: probe.put(b"OK"), "does not keep what is written to 0x8000000"),
    (b"vFlashWrite", lambda probe: hang_up(), "has closed the connection"),
    (b"vFlashDone", lambda probe: None, "has not answered for 1 s"),
    (b"X", lambda probe: probe.put(b"OK"), "does not keep what is written to 0x2001"),
    (b"g", lambda probe: probe.put(b"\x1b[2J"), "answered '?[2J' to 'g'"),
    (b"g", lambda probe: probe.transmit(b"$00#00"), "garbled"),
    (b"m", lambda probe: probe.put(b"0" * 40000), "too long"),
    (b"Z", lambda probe: probe.put(b"E0E"), "no breakpoint to spare"),
    (b"c", lambda probe: hang_up(), "has closed the connection"),
    (b"c", lambda probe: None, "has not answered"),
]


@pytest.mark.parametrize("start, deed, said", BREAKAGES)
def test_a_broken_server(elf, start, deed, said):
    class Broken(OpenOcd):
        def take_request(self, request):
            deed(self) if request.startswith(start) else super().take_request(request)

    with Broken().serving() as target:
        patience = 1 if "other" in said or "has not" in said else 30
        assert said in outboard("run", elf("arm"), "--target", target, "--timeout", patience, status=125).stderr


def test_a_refused_connection(elf):
    with closed_port() as port:
        assert "refused" in outboard("run", elf("arm"), "--target", f"gdb:127.0.0.1:{port}", status=125).stderr


@pytest.mark.parametrize(
    "name, server, said",
    [
        ("arm", "riscv", "another architecture (riscv:rv32)"),
        ("riscv", "mips", "another architecture (MIPS"),
        ("mipsel", "arm", "another architecture (arm)"),
        ("mipsel", "mips", "has a big-endian core"),
    ],
)
def test_the_wrong_core(elf, name, server, said):
    with server_for(server) as port:
        assert said in outboard("run", elf(name), "--target", f"gdb:{port}", status=125).stderr
