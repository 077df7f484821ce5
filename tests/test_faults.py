"""Fault reports, stack overflow and hangs."""

import os
import pty
import random
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from conftest import BUGS, ENGINES, FINISH, OUTBOARD, assemble, build, callers, once, outboard, result_of


# The example, its machine and status, what the report says, and the statement that it blames.
GALLERY = [
    ("null_pointer", "virt32", 126, "null plus 0x48, from a", "node = node->next;"),
    ("null_pointer", "virt64", 126, "null plus 0x48, from a", "node = node->next;"),
    ("past_the_end", "coral", 126, "bytes past the end of DTCM", "total += values[i];"),
    ("endless_recursion", "virt32", 126, "recursion that never ends", "count_down(n - 2)"),
    ("endless_recursion", "coral", 126, "The stack has 8,192 bytes", "count_down(n - 2)"),
    ("large_array", "coral", 126, "Make large local arrays static", "{"),
    ("missing_extension", "coral", 126, "needs the D extension, which coral lacks", "fadd.d"),
    ("smashed_stack", "virt32", 126, "reached by the return at", None),
    ("null_callback", "virt32", 126, "function pointer", None),
    ("lost_interrupt", "virt32", 124, "No interrupt is enabled in mie", "wfi"),
]

NESTED = """
volatile int *volatile target = (int *)0x5000000, sink;
static inline __attribute__((always_inline)) int inner(void) { return *target; }
__attribute__((noinline)) int middle(int n) { volatile char room[40]; room[n] = 1; return inner() + room[0]; }
__attribute__((noinline)) int outer(int n) { return middle(n) * 3 + sink; }
int main(int argc, char **argv) { return outer(argc) + sink; }
"""


@pytest.mark.parametrize("name, machine, status, says, blames", GALLERY)
def test_each_typical_bug_is_explained(name, machine, status, says, blames):
    source = BUGS / f"{name}.c"
    report = outboard("run", "-m", machine, source, status=status).stderr
    assert says in report
    if blames:
        line = int(re.search(rf"{name}\.c:(\d+)", report)[1])
        assert blames in source.read_text().splitlines()[line - 1]


@pytest.mark.parametrize("machine", ["virt32", "virt64", "coral"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_the_backtrace_has_lines_and_inlined_frames(machine, level):
    fault = result_of(build(NESTED, "-m", machine, level), status=126)["fault"]
    frames = [(each["function"], each["line"], each["inlined"]) for each in fault["backtrace"]]
    assert frames == [("inner", 3, True), ("middle", 4, False), ("outer", 5, False), ("main", 6, False)]
    assert fault["instruction"].startswith("lw ") and "0x5000000" in fault["registers"].values()


@pytest.mark.parametrize("machine", ["virt32", "virt64", "coral"])
def test_less_information_gives_the_same_calls(machine):
    elf = build(NESTED, "-m", machine)
    calls = [each["pc"] for each in result_of(elf, status=126)["fault"]["backtrace"][1:]]
    for strip, names in (("--strip-debug", ["middle", "outer", "main"]), ("--strip-all", [None] * 3)):
        subprocess.run(["llvm-objcopy-19", strip, elf], check=True)
        fault = result_of(elf, "-m", machine, status=126)["fault"]
        assert [each["pc"] for each in fault["backtrace"]][:3] == calls
        assert callers(fault)[:3] == names


def test_the_backtrace_from_a_path_that_makes_no_frame():
    source = """volatile int sink;
    __attribute__((noinline)) int odd(int n);
    __attribute__((noinline)) int even(int n) { return (n ? odd(n - 1) : *(volatile int *)0x5000000) + sink; }
    int odd(int n) { return even(n - 1) + sink; }
    int main(void) { return even(2 + sink) + sink; }"""
    assert callers(result_of(build(source), status=126)["fault"]) == ["even", "odd", "even", "main"]


def test_the_backtrace_passes_alloca_and_spilled_vectors():
    source = """
    #include <riscv_vector.h>
    volatile int size = 40; int data[64];
    __attribute__((noinline)) void fail(volatile char *p) { *(volatile int *)(0x5000000L + *p) = 1; }
    __attribute__((noinline)) void spill(volatile char *p) {
        vint32m8_t v = __riscv_vle32_v_i32m8(data, 32); fail(p); __riscv_vse32_v_i32m8(data, v, 32); }
    __attribute__((noinline)) int grow(void) { volatile char room[size]; room[0] = 0; spill(room); return room[1]; }
    int main(void) { return grow() + size; }
    """
    assert callers(result_of(build(source), status=126)["fault"]) == ["fail", "spill", "grow", "main"]


@pytest.mark.parametrize("section", [".debug_info", ".debug_frame", ".debug_line", ".debug_abbrev", ".debug_addr"])
def test_broken_debug_information_only_shortens_the_report(section):
    elf, dice = shutil.copy(once(build, NESTED), "whole.elf"), random.Random(section)
    subprocess.run(["llvm-objcopy-19", f"--dump-section={section}=part", elf], check=True)
    whole, part = Path(elf).read_bytes(), Path("part").read_bytes()
    for _ in range(12):
        broken = bytearray(whole)
        for _ in range(12):
            broken[whole.index(part) + dice.randrange(min(len(part), 400))] = dice.randrange(256)
        Path("broken.elf").write_bytes(broken)
        assert result_of("broken.elf", status=126)["fault"]["address"] == "0x5000000"


def test_a_stack_full_of_return_addresses_ends():
    fill = "la t0, 2f; li sp, 0x80100000; li t1, 0x80200000; mv t2, sp"
    loop = "1: sw t0, 0(t2); addi t2, t2, 4; bltu t2, t1, 1b"
    elf = assemble(f"{fill}; {loop}; jal f; f: addi sp, sp, -16; sw ra, 12(sp); jal g; 2: g: sw t0, 12(sp); lw t0, 0(zero)")
    assert len(result_of(elf, status=126)["fault"]["backtrace"]) < 40


@pytest.mark.parametrize(
    "ending, status", [("for (;;);", 126), ("for (;;) __asm__(\"wfi\");", 126), ("exit(3);", 3)]
)
def test_a_handler_that_gives_up_leaves_the_first_trap(ending, status):
    source = f"""#include <stdlib.h>
    __attribute__((aligned(4))) void handler(void) {{ {ending} }}
    int main(void) {{ __asm__ volatile("csrw mtvec, %0" : : "r"(handler)); return *(volatile int *)0x5000000; }}
    """
    result = result_of(build(source), status=status)
    assert (result["fault"]["cause"], result["fault"]["function"]) == ("load access fault", "main")
    assert "first trap" in result["fault"]["detail"]


def alike(elf, *options, status=126):
    """The result, which has to be the same from both engines."""
    results = [result_of(elf, "--engine", engine, *options, status=status) for engine in ENGINES]
    for result in results:
        del result["seconds"], result["engine"]
    assert results[0] == results[1]
    return results[0]


def test_a_handler_that_sleeps_while_the_timer_is_due_has_given_up():
    source = """
    __attribute__((aligned(4))) void handler(void) { for (;;) __asm__("wfi"); }
    int main(void) {
        *(volatile long long *)0x2004000 = 100000;
        __asm__ volatile("csrw mtvec, %0; csrw mie, %1; csrsi mstatus, 8" : : "r"(handler), "r"(128));
        return *(volatile int *)0x5000000;
    }"""
    fault = alike(build(source), "--max-cycles", "1M")["fault"]
    assert (fault["cause"], fault["function"]) == ("load access fault", "main") and "gave up" in fault["detail"]


def choose(case):
    return "--in", f"which={case}"


HANDLERS = """#include <setjmp.h>
#include <stdint.h>
#define APART __attribute__((noinline, aligned(4)))
#define HANDLER __attribute__((interrupt("machine"), aligned(4)))
#define SET(csr, value) __asm__ volatile("csrw " #csr ", %0" : : "r"(value))
#define GET(csr) ({ long value; __asm__ volatile("csrr %0, " #csr : "=r"(value)); value; })
volatile int which, sink, probing;
jmp_buf escape;
APART void poke(long address) { *(volatile int *)address = 1; }
APART void park(void) { for (;;); }
HANDLER void serve(void) { if (GET(mcause) == 7) for (;;); poke(0x10); sink++; }
HANDLER void retry(void) {}
HANDLER void skip(void) { SET(mepc, GET(mepc) + 4); }
HANDLER void blink(void) { for (;;) sink++; }
APART void recover(void) { if (probing) longjmp(escape, 1); for (;;); }
APART void panic(void) { SET(mtvec, park); poke(which == 5 ? 0x20 : (long)&sink); for (;;); }
APART void relay(void) { poke((long)&sink); for (;;) sink++; }
__attribute__((naked, aligned(4))) void vector(void) { __asm__("j relay"); }
APART void idle(void) { while (!sink); }
APART void probe(void) {
    for (probing = 9; probing; probing--) if (!setjmp(escape)) poke(0x40000000 + 4 * probing);
}
APART void work(void) {
    static void (*const handlers[])(void) = {serve, serve, recover, recover, panic, panic, blink, vector, retry, skip};
    SET(mtvec, handlers[which]);
    if (which == 0) __asm__ volatile("ecall");
    if (which == 1) { *(volatile uint64_t *)0x2004000 = 100; SET(mie, 128); SET(mstatus, 0x2208); idle(); }
    if (which == 2 || which == 3) probe();
    if (which == 9) __asm__ volatile(".option push; .option norvc; ecall; lw t0, 4(zero); unimp; .option pop" : : : "t0");
    else if (which != 3) poke(0x48);
    sink++;
}
int main(void) { work(); return 3; }
"""


def test_the_trap_to_blame_and_the_way_back_through_its_handler():
    elf = build(HANDLERS)
    for case, interrupted in ((0, ["work"]), (1, ["idle", "work"])):
        fault = alike(elf, *choose(case))["fault"]
        assert (fault["address"], callers(fault)) == ("0x10", ["poke", "serve", *interrupted, "main"])
        assert [frame["function"] for frame in fault["backtrace"] if frame["trapped"]] == interrupted[:1]

    after_probes, clean = alike(elf, *choose(2)), alike(elf, *choose(3), status=3)
    assert after_probes["fault"]["address"] == "0x48" and "last_trap" not in after_probes["fault"]
    assert "fault" not in clean
    for result in after_probes, clean:
        assert (result["exceptions"]["handled"], result["exceptions"]["first"]["address"]) == (9, "0x40000024")

    once, twice = (alike(elf, *choose(case)) for case in (4, 5))
    assert once["fault"]["address"] == twice["fault"]["address"] == "0x48"
    assert "last_trap" not in once["fault"] and "exceptions" not in once
    last = twice["fault"]["last_trap"]
    assert (last["address"], callers(last)) == ("0x20", ["poke", "panic", "poke", "work", "main"])

    for case, inside in ((6, "blink"), (7, "relay"), (8, None)):
        limit = alike(elf, *choose(case), "--max-cycles", "8K", status=124)["limit"]
        assert (limit["trap"]["cause"], limit["trap"]["address"]) == ("store access fault", "0x48")
        assert callers(limit) == [inside, "poke", "work", "main"] if inside else "times in a row" in limit["detail"]
    assert "null plus 0x48" in outboard("run", elf, *choose(8), "--max-cycles", "8K", status=124).stderr

    skipped = alike(elf, *choose(9), status=3)["exceptions"]
    assert (skipped["handled"], skipped["first"]["instruction"]) == (3, "lw t0, 4(zero)")
    assert not outboard("run", elf, *choose(9), status=3).stderr
    report = outboard("run", elf, *choose(9), "--stats", status=3).stderr
    assert re.search(r"exceptions handled +3\nThe first: load access fault .* work \(program.c:29\), address 0x4", report)


@pytest.mark.parametrize(
    "first, handler, says",
    [
        ("lw a0, 8(zero)", "addi s0, s0, 1; mret", "move mepc past it"),
        ("ecall", "mret", "move mepc past it"),
        ("lw a0, 8(zero)", "addi sp, sp, -16; sw ra, 0(sp)", "part of the handler"),
        ("lw a0, 8(zero)", "li sp, 0x80100000; lw a1, 4(zero)", "part of the handler"),
    ],
)
def test_a_loop_of_traps_ends_the_run(first, handler, says):
    elf = assemble(f"la t0, 1f; csrw mtvec, t0; {first}; .balign 4; 1: {handler}")
    result = alike(elf, "--max-cycles", "1M")
    fault = result["fault"]
    assert fault["instruction"] == first and "10,000 times in a row" in fault["detail"] and says in fault["detail"]
    assert "exceptions" not in result and "operating system" not in fault["detail"]


@pytest.mark.parametrize("leave", ["j 2b", "la t0, 2b; csrw mepc, t0; mret"])
def test_many_traps_that_get_somewhere_are_no_loop(leave):
    loop = "li s0, 30000; 2: beqz s0, 3f; addi s0, s0, -1; lw a0, 8(zero)"
    elf = assemble(f"la t0, 1f; csrw mtvec, t0; {loop}; .balign 4; 1: {leave}; 3: {FINISH}")
    assert result_of(elf)["exceptions"]["handled"] == 30000


def test_a_probe_in_start_up_code_is_no_fault():
    elf = assemble("la t0, 1f; csrw mtvec, t0; csrw satp, zero; .balign 4; 1: csrw mtvec, zero; j .")
    assert alike(elf, status=124)["limit"]["kind"] == "spinning"


ASTRAY = """#include <assert.h>
#include <stdlib.h>
#include <string.h>
#define APART __attribute__((noinline))
volatile int which, fill, size = 8;
volatile char starts __attribute__((section(".noinit")));
void _start(void), (*volatile callback)(void);
APART void clear(char *bytes) { memset(bytes, fill, size); }
APART int overrun(void) { char bytes[8]; clear(bytes); return bytes[0]; }
APART int padded(void) { volatile char room[128]; room[0] = 1; return overrun() + room[0]; }
APART void check(void) { assert(which != 3); if (which == 4) abort(); }
int main(void) {
    for (int i = 0; i < 1000; i++) padded();
    if (which == 0) size = 64, padded();
    if (which == 1) callback();
    if (which == 2 && ++starts < 3) _start();
    if (which == 5) __asm__ volatile("la a0, 1f; 1: jr a0" : : : "a0");
    if (which == 6) __asm__ volatile("li a5, 3; sw a5, 4(zero)" : : : "a5");
    check();
    return starts;
}
"""


def test_a_null_pointer_where_address_0_is_code():
    elf = build(ASTRAY, "-m", "coral")
    for case, place, says in ((0, ["overrun"], "return address is null"), (1, ["main"], "target is null")):
        fault = alike(elf, *choose(case))["fault"]
        assert (fault["cause"], callers(fault)) == ("jump to address 0", place) and says in fault["detail"]
    report = outboard("run", elf, *choose(6), status=126).stderr
    assert "null plus 0x4" in report and "a5  0x00000003\n" in report
    restarts = ASTRAY.replace("int which,", "int which = 2,")
    assert "fault" not in alike(build(restarts, "-m", "coral"), status=3)


@pytest.mark.parametrize("machine", ["virt64", "coral"])
def test_a_smashed_return_an_abort_and_a_jump_to_itself(machine):
    elf = build(ASTRAY, "-m", machine)
    fault = alike(elf, *choose(0), "--in", "fill=0x41")["fault"]
    assert re.search(r"reached by the return at \w+ in overrun", fault["detail"]) and "with text" in fault["advice"]
    for case, cause in ((3, "assertion failed"), (4, "abort")):
        fault = result_of(elf, *choose(case), status=134)["fault"]
        assert (fault["cause"], fault["line"], callers(fault)) == (cause, 11, ["check", "main"])
    assert alike(elf, *choose(5), status=124)["limit"]["kind"] == "spinning"


UNITS_ON = "li t0, 0x2200; csrs mstatus, t0"


@pytest.mark.parametrize(
    "isa, code, says",
    [
        ("rv32i", "mul a0, a0, a0", "the M extension"),
        ("rv32im", ".half 0x0505, 0x0505", "the C extension"),
        ("rv32imc", "sh1add a0, a0, a0", "the Zba extension"),
        ("rv32imc", "vsetvli a0, a0, e8, m1, ta, ma", "the V extension"),
        ("rv32imc_zve32x", f"{UNITS_ON}; vsetvli a0, zero, e32, m1, ta, ma; vfadd.vv v1, v2, v3", "Zve32f"),
        ("rv32imc_zve32x", f"{UNITS_ON}; vsetvli a0, zero, e64, m1, ta, ma; vadd.vv v1, v2, v3", "vtype is illegal"),
        ("rv32gcv", f"{UNITS_ON}; vsetvli a0, zero, e8, m4, ta, ma; vadd.vv v1, v4, v8", "SEW 8 and LMUL 4"),
        ("rv32gcv", "fadd.s f0, f0, f0", "floating-point unit is off"),
        ("rv32gcv", ".insn 0x0ec5d533", "the Zicond extension"),
        ("rv32gcv", ".insn 0x08000073", "one of Coral's own"),
        ("rv32gcv", ".insn 0x00053503", "an RV64 instruction"),
        ("rv32gcv", "csrw satp, zero", "only machine mode"),
        ("rv32gcv", "csrr a0, 0x7c5", "no CSR 0x7c5"),
        ("rv32gcv", "unimp", "__builtin_trap"),
        ("rv32gcv", "li a7, 93; ecall", "system call of Linux"),
    ],
)
def test_an_instruction_that_cannot_run_says_why(isa, code, says):
    elf = assemble(f".option norvc\n{code}; nop; nop")
    assert says in outboard("run", elf, "--set", f"core.isa={isa}", status=126).stderr


def test_a_store_to_a_constant_names_it():
    source = "const int table[4] = {1}; int main(void) { ((volatile int *)table)[2] = 0; }"
    assert "table+8, in ITCM, which is read-only" in outboard("run", build(source, "-m", "coral"), status=126).stderr


# ---- The stack ----

DEPTH = """
volatile int depth = 10, size = 16;
__attribute__((noinline)) int descend(int n) { volatile char room[100]; room[n] = 1; return n ? descend(n - 1) + room[n] : 0; }
__attribute__((noinline)) int dynamic(void) { volatile char room[size]; room[0] = 0; return room[0]; }
int main(void) { for (int i = 0; i < 3000; i++) descend(3), dynamic(); return descend(depth) - depth + dynamic(); }
"""


@pytest.mark.parametrize("engine", [*ENGINES, "auto"])
@pytest.mark.parametrize("machine", ["virt32", "virt64", "coral"])
def test_the_high_water_mark_is_the_least_stack_that_will_do(machine, engine):
    options = ("--engine", engine, "--in", "depth=i32:30")
    used = result_of(once(build, DEPTH, "-m", machine), "--stats", *options)["stack"]["used"]
    assert 31 * 100 < used < 31 * 160
    outboard("run", once(build, DEPTH, "-m", machine, "--stack", used), *options)
    tight = once(build, DEPTH, "-m", machine, "--stack", used - 16)
    fault = result_of(tight, *options, status=126)["fault"]
    assert (fault["cause"], fault["function"]) == ("stack overflow", "descend")
    outboard("run", tight, *options, "--no-stack-check")


@pytest.mark.parametrize("engine", ENGINES)
def test_alloca_overflows_too(engine):
    elf = once(build, DEPTH, "--stack", "4K")
    fault = result_of(elf, "--in", "size=i32:5000", "--engine", engine, status=126)["fault"]
    assert (fault["cause"], fault["function"]) == ("stack overflow", "dynamic")


@pytest.mark.parametrize("stack, size", [("1K", 6000), ("4K", 6000), ("4K", 200000)])
def test_a_large_frame_is_measured_whole_even_if_sp_wraps(stack, size):
    source = f'int main(void) {{ char room[{size}]; __asm__ volatile("" : : "r"(room) : "memory"); }}'
    detail = alike(build(source, "-m", "coral", "--stack", stack))["fault"]["detail"]
    assert 0 <= int(re.search(r"frame of ([\d,]+)", detail)[1].replace(",", "")) - size <= 32


@pytest.mark.parametrize("engine", ENGINES)
def test_a_frame_that_takes_a_scaled_addition(engine):
    source = 'int main(void) { __asm__ volatile("li t0, -512; sh3add sp, t0, sp; li t0, 512; sh3add sp, t0, sp" : : : "t0"); }'
    fault = result_of(once(build, source, "--stack", "1K"), "--engine", engine, status=126)["fault"]
    assert (fault["cause"], fault["instruction"]) == ("stack overflow", "sh3add sp, t0, sp")


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("switch", ["mv sp, %0", "addi sp, %0, -16", "la sp, __stack_start__ - 64", "csrw mscratch, %0; csrr sp, mscratch"])
def test_another_stack_raises_no_alarm(switch, engine):
    source = f"""
    char other[4096] __attribute__((aligned(16)));
    __attribute__((noinline)) int descend(int n) {{ volatile int kept = n; return n ? descend(n - 1) + kept : 0; }}
    int main(void) {{
        __asm__ volatile("mv s1, sp; {switch}; li a0, 20; call descend; mv sp, s1" : : "r"(other + 4096)
                         : "s1", "ra", "a0", "a1", "a2", "a3", "t1", "memory");
    }}"""
    outboard("run", once(build, source, "--stack", "256"), "--engine", engine)


# ---- Hangs ----

BUSY = """#include <stdio.h>
volatile int done;
__attribute__((noinline)) void wait(void) { puts("started"); while (!done); }
int main(void) { wait(); return done; }
"""


@pytest.mark.parametrize("limit, kind", [(["--max-cycles", "1M"], "cycles"), (["--timeout", "0.2"], "time")])
def test_a_limit_says_where_the_program_was(limit, kind):
    place = result_of(once(build, BUSY), *limit, status=124)["limit"]
    assert (place["kind"], callers(place)) == (kind, ["wait", "main"])


def test_ctrl_c_says_where_the_program_was():
    child = subprocess.Popen([OUTBOARD, "run", once(build, BUSY)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert child.stdout.readline() == "started\n"
    child.send_signal(signal.SIGINT)
    report = child.communicate(timeout=60)[1]
    assert child.returncode == -signal.SIGINT and "in wait" in report and "in main" in report


def test_a_long_run_shows_progress_on_a_terminal():
    ours, theirs = pty.openpty()
    child = subprocess.Popen([OUTBOARD, "run", once(build, BUSY), "--timeout", "60"], stdout=subprocess.DEVNULL, stderr=theirs)
    first = os.read(ours, 200)
    child.kill()
    child.wait()
    assert b"million cycles" in first


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("setup, says", [("", "No interrupt is enabled"), ("li t0, 0x80; csrw mie, t0", "off in mstatus")])
def test_a_jump_to_itself_ends_at_once(setup, says, engine):
    result = result_of(once(assemble, f"{setup}; j ."), "--engine", engine, status=124)
    assert result["limit"]["kind"] == "spinning" and says in result["limit"]["detail"]
    assert result["cycles"] < 10


@pytest.mark.parametrize("idle", ["j .", "1: wfi; j 1b"])
def test_idle_time_is_skipped(idle):
    arm = "li t0, 0x2004000; li t1, 1000; sw t1, 4(t0); li t0, 0x80; csrw mie, t0; csrsi mstatus, 8"
    result = result_of(assemble(f"la t0, 9f; csrw mtvec, t0; {arm}; {idle}; .balign 4; 9: {FINISH}"))
    assert 0 <= result["cycles"] - (1000 << 32) * 10 < 10
