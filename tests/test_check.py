"""`run --check`: each kind of finding with its line, and silence for correct programs."""

import pytest
from conftest import BUGS, FINISH, PROGRAMS, ROOT, assemble, build, line_with, outboard, result_of, write

UNWRITTEN = "depends on memory that was never written"
TAIL = "depends on the tail of an agnostic vector operation"
MASKED = "depends on a masked-off element of an agnostic vector operation"

# A compiler may do what it likes with a variable that it can see is never written.
PRELUDE = """
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define APART __attribute__((noinline))
#define HIDE(object) __asm__ volatile("" : : "r"(&object) : "memory")
volatile int sink;
"""


def findings_of(*arguments):
    result = result_of("--check", *arguments, status=126)
    assert result["outcome"] == "check"
    return result["findings"]


def assert_quiet(elf, *options):
    """A checked run is like any other, to the cycle."""
    plain, checked = (result_of(elf, mode, *options) for mode in ("--engine=interp", "--check"))
    assert "findings" not in checked
    assert (checked["instructions"], checked["cycles"]) == (plain["instructions"], plain["cycles"])


@pytest.mark.parametrize(
    "name, cause, place, origin",
    [
        ("unwritten_local", f"a branch {UNWRITTEN}", "values[i] == value", "values[i] == value"),
        ("agnostic_tail", f"a branch {TAIL}, inside printf", "printf(", "__riscv_vadd"),
        ("agnostic_mask", f"'magnitudes' {MASKED}", "__riscv_vneg", "__riscv_vneg"),
        ("changed_literal", "a store overwrites read-only data", "*sign = '", None),
    ],
)
def test_gallery(name, cause, place, origin):
    path = BUGS / f"{name}.c"
    source = path.read_text()
    outboard("cc", path, "-o", "bug.elf")
    outboard("run", "bug.elf")
    (finding,) = findings_of("bug.elf")
    assert (finding["cause"], finding["line"]) == (cause, line_with(place, source))
    assert not origin or f"{name}.c:{line_with(origin, source)})" in finding["detail"]
    assert f"{name}.c:{finding['line']}: {cause}\n" in outboard("run", "--check", "bug.elf", status=126).stderr


# Each follows a declaration of `int junk[4]`, and has one finding, at the line that says "here".
MISUSES = {
    "branch": (f"a branch {UNWRITTEN}", "if (junk[1] * 3 + 1 > 7) // here\n sink = 1;"),
    "float": (f"a branch {UNWRITTEN}", "if ((float)junk[1] * 0.5f > 7) // here\n sink = 1;"),
    "address": (f"an address {UNWRITTEN}", "static volatile int table[4];\n sink = table[junk[0] & 3]; // here"),
    "jump": (
        f"the target of a jump {UNWRITTEN}",
        "((int (*)(void))((uintptr_t)rand + (junk[0] & 1)))(); // here\n sink = 1;",
    ),
    "copied": (
        f"a branch {UNWRITTEN}",
        "static int copy[4]; sink = 16; memcpy(copy, junk, sink); HIDE(copy);\n if (copy[2]) // here\n sink = 1;",
    ),
    "one bit": (
        f"a branch {UNWRITTEN}",
        "junk[0] |= ~4; HIDE(junk);\n if (junk[0] & 3) sink = 1;\n if (junk[0] & 4) // here\n sink = 2;",
    ),
    "library": (f"a branch {UNWRITTEN}, inside strlen", "sink = strlen((char *)junk); // here"),
    "host": (f"output {UNWRITTEN}, inside write", "sink = write(1, junk, 4); // here"),
    "status": (f"output {UNWRITTEN}, inside exit", "exit(junk[0] & 1); // here"),
    "returned": (f"output {UNWRITTEN}", "return junk[0] & 1; // here"),
    "device": (f"output {UNWRITTEN}", "*(volatile char *)0x10000000 = junk[0]; // here"),
    "heap": (f"a branch {UNWRITTEN}", "if (*(volatile int *)sbrk(16)) // here\n sink = 1;"),
    "atomic": (
        f"a branch {UNWRITTEN}",
        "__atomic_fetch_add(junk, 1, __ATOMIC_RELAXED); HIDE(junk);\n if (junk[0]) // here\n sink = 1;",
    ),
    "code": ("a store overwrites code", "*(volatile char *)rand = 0; // here"),
    "constant": (
        "a store overwrites read-only data, inside memset",
        "static const char text[40] = \"x\"; sink = 40;\n memset((char *)text, 0, sink); HIDE(text); // here",
    ),
}


@pytest.mark.parametrize("options", ["-m virt32 -O2", "-m virt64 -O0"])
@pytest.mark.parametrize("name", MISUSES)
def test_misuse(name, options):
    cause, body = MISUSES[name]
    source = f"{PRELUDE}int main(void) {{\n int junk[4]; HIDE(junk);\n {body}\n return 0; }}"
    (finding,) = findings_of(build(source, *options.split(), "-fno-builtin", "-w"))
    assert (finding["cause"], finding["line"]) == (cause, line_with("// here", source))
    assert finding["file"] == "program.c"


@pytest.mark.parametrize("machine, length", [("coral", 1), ("virt32", 1024), ("virt64", 100000)])
def test_a_frame_is_forgotten_when_its_function_returns(machine, length):
    source = f"""{PRELUDE}
    APART void use(int writes) {{
        int local[{length}]; HIDE(local);
        if (writes) *local = 1;
        HIDE(local);
        if (*local) // here
            sink = 1;
    }}
    int main(void) {{ use(1); use(sink - 1); }}"""
    (finding,) = findings_of(build(source, "-m", machine))
    assert finding["line"] == line_with("// here", source)


LIFETIMES = f"""{PRELUDE}
#define USE(pointer) do {{ HIDE(*(pointer)); if (*(volatile int *)(pointer)) sink++; }} while (0)
APART int *fresh(size_t size) {{ return malloc(size); }}
APART void fill(int *array, int count) {{ while (count--) array[count] = 1; HIDE(*array); }}
APART void scoped(int count, int writes) {{
    int array[count];
    fill(array, writes);
    USE(array); // here
}}
APART void looped(int count) {{
    for (volatile int trip = 0; trip < 2; trip++) {{
        int array[count];
        fill(array, !trip);
        USE(array); // here
    }}
}}
APART void taken(int count, int writes) {{
    int *array = __builtin_alloca(4 * count);
    fill(array, writes);
    USE(array); // here
}}
int main(void) {{
    int *p = fresh(40), *volatile stale = p;
    USE(p + 9); // here
    fill(p, 10);
    USE(p + 9);
    free(p);
    USE(stale + 8); // here
    p = fresh(40);
    USE(p + 7); // here
    fill(p, 10);
    p = realloc(p, 400);
    USE(p + 9);
    USE(p + 10); // here
    free(p);
    p = calloc(10, 4);
    USE(p + 9);
    p = aligned_alloc(64, 64);
    USE(p + 15); // here
    for (volatile int writes = 1; writes >= 0; writes--) scoped(60 + !sink, writes);
    for (volatile int writes = 1; writes >= 0; writes--) taken(60 + !sink, writes);
    looped(60 + !sink);
}}"""


@pytest.mark.parametrize("options", ["-m virt32 -O2", "-m virt64 -O0"])
def test_what_malloc_and_alloca_give_is_unwritten_each_time(options):
    findings = findings_of(build(LIFETIMES, *options.split(), "-fno-builtin"))
    lines = [number for number, line in enumerate(LIFETIMES.splitlines(), 1) if "// here" in line]
    assert sorted(finding["line"] for finding in findings) == lines
    assert "calloc" in findings[0]["advice"]


def test_a_null_load_where_address_0_is_code():
    source = f"""{PRELUDE} #include <riscv_vector.h>
    int *volatile pointer;
    static const int table[] = {{2, 3, 5, 7}};
    __attribute__((interrupt("machine"))) void skip(void) {{
        volatile uint32_t *pc;
        __asm__ volatile("csrr %0, mepc" : "=r"(pc));
        __asm__ volatile("csrw mepc, %0" : : "r"(pc + (*pc == 0x73)));
    }}
    int main(void) {{
        __asm__ volatile("csrw mtvec, %0; ecall" : : "r"(skip));
        sink = table[sink];
        sink = pointer[2]; // scalar
        sink = __riscv_vmv_x(__riscv_vle32_v_i32m1(pointer, 4)); // vector
    }}"""
    findings = findings_of(build(source, "-m", "coral"))
    assert [(finding["cause"], finding["line"], finding["address"]) for finding in findings] == [
        ("a load goes through a null pointer", line_with(kind, source), address)
        for kind, address in (("// scalar", "0x8"), ("// vector", "0x0"))
    ]


def test_findings_are_told_once_and_are_limited():
    lines = "".join(f"if (junk[{i}]) sink = {i};\n" for i in range(30))
    source = f"""{PRELUDE} int main(void) {{ volatile int junk[30];
        for (int i = 0; i < 1000; i++) {{\n{lines}}} puts("done"); }}"""
    elf = build(source, "-O1")
    findings = findings_of(elf)
    assert len({finding["line"] for finding in findings}) == len(findings) == 20
    assert outboard("run", "--check", elf, status=126).stdout == "done\n"


def test_a_finding_comes_before_the_fault_that_it_causes():
    elf = build(f"{PRELUDE} int main(void) {{ uintptr_t junk; HIDE(junk); return *(int *)(junk & 12); }}")
    result = result_of("--check", elf, status=126)
    assert result["fault"]["cause"] == "load access fault"
    assert [finding["cause"] for finding in result["findings"]] == [f"an address {UNWRITTEN}"]


def test_a_symbol_is_checked_if_it_is_taken_as_output():
    source = f"""{PRELUDE} int output[2], input[2]; int main(void) {{
        int junk; HIDE(junk);
        output[0] = input[0];
        output[1] = junk + 1; // here
    }}"""
    elf = build(source, "-m", "coral")
    assert_quiet(elf, "--in", "input=i32:1,2", "--print", "input")
    (finding,) = findings_of(elf, "--print", "output")
    assert (finding["cause"], finding["line"]) == (f"'output' {UNWRITTEN}", line_with("// here", source))
    assert "(output+4)" in finding["detail"]


def test_htif():
    machine = ["-m", "virt64", "--set", "toolchain.runtime=htif"]
    for use in ("write(1, &junk, 4);", "extern volatile uint64_t tohost; tohost = junk << 1 | 1;"):
        source = f"{PRELUDE} int main(void) {{ int junk; HIDE(junk); {use} }}"
        (finding,) = findings_of(build(source, *machine))
        assert finding["cause"].startswith(f"output {UNWRITTEN}")


CORRECT = f"""{PRELUDE}
#include <setjmp.h>
struct padded {{ char a; int b; short c; double d; }} kept;
struct fields {{ unsigned low : 3, unused : 9; int middle : 7; unsigned flag : 1; }};
static jmp_buf escape;

APART struct padded make(int n) {{ struct padded p; p.a = n; p.b = n; p.c = n; p.d = n; return p; }}
APART int flagged(struct fields f) {{ return f.flag && f.low == 5 && f.middle < 0; }}
APART void leave(int depth) {{ char room[depth + 1]; HIDE(room); depth ? leave(depth - 1) : longjmp(escape, 1); }}
int by_value(const void *a, const void *b) {{ return ((struct padded *)a)->b - ((struct padded *)b)->b; }}

APART void strings(size_t length, size_t offset) {{
    _Alignas(8) char a[48], b[48];
    memset(a + offset, 'x', length);
    a[offset + length] = 0;
    HIDE(a);
    strcpy(b, a + offset);
    HIDE(b);
    if (strcmp(a + offset, b) || strncmp(a + offset, b, 40) || strlen(b) != length || strchr(b, 'y') ||
        strnlen(b, 40) != length || !memchr(b, 0, 40) || strstr(b, "xy") || strrchr(b, 'y'))
        abort();
}}

int main(int argc, char **argv) {{
    struct padded several[5];
    for (int i = 0; i < 5; i++) several[i] = make(7 * i % 5);
    qsort(several, 5, sizeof *several, by_value);
    kept = several[2];
    struct fields f; HIDE(f);
    f.low = 5; f.middle = -3; f.flag = 1; HIDE(f);
    for (size_t i = 0; i < 80; i++) strings(i / 4, i % 4);
    if (!setjmp(escape)) leave(3);
    char *text = realloc(strdup(argv[argc - 1]), 100);
    printf("%s %d %g\\n", text, kept.c, kept.d);
    free(text);
    return !flagged(f);
}}"""

MACHINES = ["virt32", "virt64", "coral-highmem"]
LEVELS = ["-O0", "-O2", "-Os"]


@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize("level", LEVELS)
def test_padding_bit_fields_and_strings_are_quiet(machine, level):
    assert_quiet(build(CORRECT, "-m", machine, level), "--print", "sink")


SOURCES = [
    *(path for path in sorted(ROOT.glob("examples/*.c")) if path.stem not in ("harness", "own_bus")),
    *sorted(ROOT.glob("bench/scalar/*.c")),
    *sorted(ROOT.glob("bench/vector/*.c")),
]


@pytest.mark.parametrize("turn, source", enumerate(SOURCES), ids=[path.stem for path in SOURCES])
def test_our_own_programs_are_quiet(turn, source):
    options = ["-m", MACHINES[turn % 3], LEVELS[turn // 3 % 3], f"-I{ROOT}/bench"]
    outboard("cc", source, *options, "-o", "own.elf")
    assert_quiet("own.elf")


def test_the_cxx_library_is_quiet():
    assert "findings" not in result_of("--check", PROGRAMS / "library.cc", status=134)


def test_code_may_be_copied_into_place_or_written_to_a_buffer():
    source = f"""{PRELUDE} uint32_t buffer[2]; int value = 7; int main(void) {{
        buffer[0] = 0x00700513, buffer[1] = 0x00008067; /* li a0, 7; ret */
        __asm__ volatile("fence.i" : : : "memory");
        return ((int (*)(void))buffer)() - value;
    }}"""
    assert_quiet(build(source))
    script = """SECTIONS { .text 0x80000000 : { *(.text) } .fast 0x80010000 : AT(0x80001000) { *(.fast) } }"""
    program = f"""la t0, fast; li t1, 0x00008067; sw t1, 0(t0); fence.i; jalr t0; {FINISH}
        .section .fast, "ax"; fast: .word 0"""
    assert_quiet(assemble(program, "-T", write("own.ld", script)))


# ---- The rules, an instruction at a time ----

# s0 points at memory that was never written, and a1 is loaded from there. s1 points at 1, 2, 3, 4.
# Those are in v1 too, and v0 selects the first and third. v2 has two of them and a tail.
SETTING = """
    li t0, 0x2200; csrs mstatus, t0
    lw a1, 0(s0); la s1, numbers
    vsetivli zero, 1, e8, m1, tu, mu; vmv.v.i v0, 5
    vsetivli zero, 2, e32, m1, ta, ma; vle32.v v2, (s1)
    vsetivli zero, 4, e32, m1, ta, ma; vle32.v v1, (s1)
"""
KEEPING = "vsetivli zero, 4, e32, m1, tu, mu"
TWO = "vsetivli zero, 2, e32, m1, ta, ma"


def lane(register, index):
    return f"{KEEPING}; vslidedown.vi v31, {register}, {index}; vmv.x.s a0, v31"


# Each leaves a value in a0, for a branch.
DEFINED = [
    "xor a0, a1, a1",
    "sub a0, a1, a1",
    "slli a0, a1, 8; andi a0, a0, 255",
    "ori a0, a1, 1",
    "andi a0, a1, 15; addi a0, a0, 100; sltiu a0, a0, 200",
    "srli a0, a1, 1; slti a0, a0, 0",
    "andi a0, a1, 15; li t0, 16; maxu a0, a0, t0; addi a0, a0, -16",
    "slli a0, a1, 8; orc.b a0, a0; not a0, a0; ctz a0, a0",
    "andi a0, a1, 15; ori a0, a0, 16; clz a0, a0; addi a0, a0, -27",
    "slli a0, a1, 4; li t0, 3; mul a0, a0, t0; andi a0, a0, 15",
    "sb zero, 1(s0); lw a0, 0(s0); rev8 a0, a0; srli a0, a0, 16; andi a0, a0, 255",
    "sh zero, 0(s0); flw ft0, 0(s0); fmv.s ft1, ft0; fsw ft1, 8(s0); lh a0, 8(s0)",
    "amoswap.w a1, zero, (s0); lw a0, 0(s0)",
    "mv a0, a1; csrr a0, mcycle",
    lane("v2", 1),
    f"vle32.v v3, (s1), v0.t; vadd.vv v3, v1, v3; {lane('v3', 2)}",
    "vsll.vi v3, v1, 2, v0.t; vsuxei32.v v3, (s0), v3, v0.t; lw a0, 12(s0)",
    f"vsetivli zero, 2, e32, m1, tu, ma; vadd.vi v1, v1, 1; {lane('v1', 3)}",
    f"vsetivli zero, 4, e32, m1, ta, mu; vadd.vi v1, v1, 1, v0.t; {lane('v1', 1)}",
    f"vadd.vi v3, v1, 1, v0.t; vmerge.vvm v3, v1, v3, v0; {lane('v3', 1)}",
    f"vsetivli zero, 0, e32, m1, ta, ma; vadd.vi v1, v1, 1; vredsum.vs v1, v1, v1; {lane('v1', 3)}",
    f"vs1r.v v2, (s0); vl1re8.v v3, (s0); vmv1r.v v4, v3; {lane('v4', 1)}",
    f"vxor.vv v3, v2, v2; {lane('v3', 3)}",
    f"vand.vi v3, v2, 0; {lane('v3', 3)}",
    f"vslideup.vi v2, v1, 2; {lane('v2', 3)}",
    f"vslideup.vi v1, v2, 2, v0.t; {lane('v1', 1)}",
    f"vrgather.vi v3, v2, 1; {lane('v3', 3)}",
    f"vcompress.vm v3, v1, v0; {lane('v3', 1)}",
    "vmseq.vi v3, v2, 2; vfirst.m a0, v3",
    "vmseq.vi v3, v2, 2; vmsif.m v4, v3; vcpop.m a0, v4",
    "vmseq.vi v3, v2, 2; vmclr.m v4; vmand.mm v3, v3, v4; vcpop.m a0, v3",
    "vmseq.vi v3, v1, 2; vmv.x.s a0, v3; andi a0, a0, 15",
    f"{TWO}; vredsum.vs v3, v2, v2; vmv.x.s a0, v3",
    f"sw zero, 0(s0); sw zero, 8(s0); vle32.v v3, (s0); vredsum.vs v3, v3, v1, v0.t; {lane('v3', 0)}",
    "vsseg2e32.v v0, (s0); lw a0, 28(s0)",
    "vsll.vi v3, v1, 2; vsuxei32.v v1, (s0), v3; lw a0, 16(s0)",
]
UNDEFINED = [
    (UNWRITTEN, "andi a0, a1, 1"),
    (UNWRITTEN, "andi a0, a1, 15; addi a0, a0, 1; andi a0, a0, 16"),
    (UNWRITTEN, "li a0, 1; sll a0, a0, a1; andi a0, a0, 1"),
    (UNWRITTEN, "sb zero, 0(s0); lh a0, 0(s0); srli a0, a0, 20"),
    (UNWRITTEN, "fcvt.d.w ft0, a1; fsd ft0, 8(s0); lw a0, 12(s0)"),
    (UNWRITTEN, "sw zero, 0(s0); sc.w t0, zero, (s0); lr.w t0, (s0); sc.w t0, a1, (s0); lw a0, 0(s0)"),
    (UNWRITTEN, f"vle32.v v3, (s0); vfadd.vv v3, v3, v1; {lane('v3', 2)}"),
    (UNWRITTEN, f"vmv.v.x v3, a1; {lane('v3', 2)}"),
    (UNWRITTEN, f"vslide1down.vx v3, v1, a1; {lane('v3', 3)}"),
    (UNWRITTEN, f"sw zero, 0(s0); vlseg2e32.v v4, (s0); {lane('v5', 0)}"),
    (UNWRITTEN, "vse32.v v1, (s0), v0.t; lw a0, 4(s0)"),
    (UNWRITTEN, "li t0, 8; vsse32.v v1, (s0), t0; lw a0, 4(s0)"),
    (TAIL, lane("v2", 2)),
    (TAIL, "vse32.v v2, (s0); lw a0, 12(s0)"),
    (TAIL, f"vs1r.v v2, (s0); vl1re8.v v3, (s0); vmv1r.v v4, v3; {lane('v4', 2)}"),
    (TAIL, f"vwadd.vv v4, v2, v1; {lane('v5', 1)}"),
    (TAIL, f"vmacc.vv v2, v1, v1; {lane('v2', 3)}"),
    (TAIL, f"vsetivli zero, 4, e16, mf2, ta, ma; vnsrl.wi v3, v1, 0; {lane('v3', 2)}"),
    (TAIL, "vredmax.vs v3, v2, v1; vmv.x.s a0, v3"),
    (TAIL, f"vredsum.vs v1, v1, v1; {lane('v1', 1)}"),
    (TAIL, f"vmv.s.x v1, zero; {lane('v1', 1)}"),
    (TAIL, f"vcompress.vm v3, v1, v0; {lane('v3', 2)}"),
    (TAIL, f"vrgather.vv v3, v1, v2; {lane('v3', 2)}"),
    (TAIL, f"{KEEPING}; vmseq.vi v3, v1, 2; vmv.x.s a0, v3; andi a0, a0, 16"),
    (TAIL, f"{KEEPING}; vlm.v v3, (s1); vmv.x.s a0, v3; srli a0, a0, 8"),
    (TAIL, "vmseq.vi v3, v2, 9; vfirst.m a0, v3"),
    (TAIL, f"vmseq.vi v3, v2, 2; viota.m v4, v3; {lane('v4', 3)}"),
    (TAIL, f"vmseq.vi v0, v2, 2; {KEEPING}; vadd.vi v1, v1, 1, v0.t; {lane('v1', 3)}"),
    (MASKED, f"vadd.vi v1, v1, 1, v0.t; {lane('v1', 1)}"),
    (MASKED, f"vle32.v v1, (s1), v0.t; {lane('v1', 3)}"),
    (MASKED, f"vle32.v v3, (s1), v0.t; vadd.vv v3, v1, v3; {lane('v3', 1)}"),
    (MASKED, f"vadd.vi v3, v1, 1, v0.t; vmerge.vvm v3, v3, v1, v0; {lane('v3', 1)}"),
    (MASKED, f"vid.v v1, v0.t; {lane('v1', 3)}"),
    (MASKED, "vmseq.vi v3, v1, 2, v0.t; vcpop.m a0, v3"),
]


def trial(*cases):
    """Each case has a line, and 64 bytes that were never written, to itself."""
    lines = [
        f"li s0, {0x80100000 + 64 * i}; {SETTING}; {case}; beqz a0, 1f; 1:".replace("\n", ";")
        for i, case in enumerate(cases)
    ]
    return assemble("\n".join([*lines, FINISH, ".data; numbers: .word 1, 2, 3, 4"]))


def test_results_that_undefined_bits_cannot_change():
    assert_quiet(trial(*DEFINED))


@pytest.mark.parametrize("first", range(0, len(UNDEFINED), 16))
def test_results_that_they_can(first):
    origins, cases = zip(*UNDEFINED[first : first + 16])
    found = {cases[finding["line"] - 3]: finding["cause"] for finding in findings_of(trial(*cases))}
    assert found == {case: f"a branch {origin}" for origin, case in zip(origins, cases)}


def test_what_steers_a_vector_instruction():
    elf = trial(
        "vsetvli a0, a1, e8, m1, ta, ma",
        "vluxei32.v v3, (s1), v2",
        "vlse32.v v3, (s1), a1",
        "vmseq.vi v0, v2, 2; vse32.v v1, (s0), v0.t",
        "la t0, _start; vle32.v v3, (t0); vse32.v v3, (t0)",
    )
    access = "the address or mask of a vector access"
    assert [finding["cause"] for finding in findings_of(elf)] == [
        f"a vector length {UNWRITTEN}",
        f"{access} {TAIL}",
        f"{access} {UNWRITTEN}",
        f"{access} {TAIL}",
        "a store overwrites code",
    ]


def test_a_saved_register_or_mask_is_not_a_result():
    saved = ".data; .type saved, @object; .size saved, 16; saved: .zero 16; .text; la t0, saved"
    assert_quiet(trial(f"{saved}; vs1r.v v2, (t0); vmseq.vi v3, v1, 2; vsm.v v3, (t0)"))
    (finding,) = findings_of(trial(f"{saved}; vse32.v v2, (t0)"))
    assert finding["cause"] == f"'saved' {TAIL}"


def test_an_instruction_that_traps_changes_nothing():
    skip = "la t0, 2f; csrw mtvec, t0"
    (finding,) = findings_of(trial(f"{skip}; mv a0, a1; lw a0, 0(zero); .balign 4; 2:"))
    assert finding["cause"] == f"a branch {UNWRITTEN}"
    # This one gets two elements from the end of memory before it does.
    partly = f"{skip}; li t0, 0x87fffff8; vle32.v v1, (t0); .balign 4; 2: csrw vstart, zero"
    findings = findings_of(trial(f"{partly}; {lane('v1', 2)}", f"{partly}; {lane('v1', 1)}"))
    assert [finding["line"] for finding in findings] == [4]


def test_setting_sp_releases_nothing():
    stack = ".data; .balign 4096; .globl __stack_start__, __stack_end__; __stack_start__: .zero 8192; __stack_end__:"
    program = "la s0, __stack_start__ + 4096; sw zero, 8(s0); lui sp, %hi(top); addi sp, sp, %lo(top)"
    program += f"; lw a0, 8(s0); beqz a0, 1f; 1: {FINISH}; {stack}; top = __stack_start__ + 4096 + 64"
    assert_quiet(assemble(program))
