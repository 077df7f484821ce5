"""What a program built by `outboard cc` finds at run time: its memory and its libraries."""

from pathlib import Path

import pytest
from conftest import FROM_FLASH, PROGRAMS, SAMPLES, build, outboard, output_of, write


@pytest.mark.parametrize("machine", ["virt32", "virt64", "coral-highmem"])
def test_cxx_containers(machine):
    assert outboard("run", "-m", machine, PROGRAMS / "containers.cc").stdout == "a 2\n"


def test_a_cxx_object_links_without_its_source():
    source = "#include <map>\nint main(int count, char **) { std::map<int, int> m{{1, 7}}; return m[count]; }"
    outboard("cc", "-c", write("map.cc", source))
    assert outboard("run", "map.o", "-lstdc++", status=7).stderr == ""


ATOMICS = """
#include <assert.h>
#include <stdatomic.h>
#include <stdint.h>
#define CHECK(type) { \\
    static _Atomic type x = 12; \\
    type expected = 0; \\
    assert(atomic_fetch_add(&x, 3) == 12 && atomic_fetch_sub(&x, 1) == 15 && atomic_fetch_and(&x, 7) == 14); \\
    assert(atomic_fetch_or(&x, 3) == 6 && atomic_fetch_xor(&x, 2) == 7 && atomic_exchange(&x, -1) == 5); \\
    assert(!atomic_compare_exchange_strong(&x, &expected, 1) && expected == (type)-1); \\
    assert(atomic_compare_exchange_strong(&x, &expected, 2) && x == 2); \\
    x = 9; \\
    assert(x == 9); \\
}
struct wide { long a, b, c, d; };
_Atomic struct wide shared;
static int interrupts_are_on(void) { long status; __asm__ volatile("csrr %0, mstatus" : "=r"(status)); return status & 8; }
int main(void) {
    CHECK(uint8_t) CHECK(uint16_t) CHECK(uint32_t) CHECK(uint64_t)
    assert(!interrupts_are_on());
    __asm__ volatile("csrsi mstatus, 8");
    struct wide one = {1, 2, 3}, two = {4, 5, 6}, seen = two;
    atomic_store(&shared, one);
    assert(!atomic_compare_exchange_strong(&shared, &seen, two) && seen.c == 3);
    assert(atomic_compare_exchange_strong(&shared, &seen, two));
    seen = atomic_exchange(&shared, one);
    assert(seen.c == 6);
    seen = atomic_load(&shared);
    assert(seen.c == 3 && interrupts_are_on());
    return 42;
}
"""


@pytest.mark.parametrize("machine", ["virt32", "virt64", "coral-highmem"])
def test_atomics_with_and_without_instructions_for_them(machine):
    done = outboard("run", "-m", machine, write("a.c", ATOMICS), "-latomic", "-Wno-atomic-alignment", status=42)
    assert done.stderr == ""


@pytest.mark.parametrize("machine", ["virt32", "virt64", "coral-highmem"])
def test_files_left_open_are_flushed_at_exit(machine):
    source = """#include <stdio.h>
    static FILE *last;
    __attribute__((destructor)) static void finish(void) { fputs(" and late", last); }
    int main(void) {
        FILE *first = fopen("first", "w"), *closed = fopen("closed", "w");
        last = fopen("last", "a");
        fputs("one", first), fputs("two", closed), fputs("three", last);
        return fclose(closed);
    }"""
    write("last", "old ")
    outboard("run", build(source, "-m", machine), "--dir", ".")
    assert [Path(name).read_text() for name in ("first", "closed", "last")] == ["one", "two", "old three and late"]


@pytest.mark.parametrize("machine", ["virt32", "coral"])
def test_the_order_of_start_up_and_exit(machine):
    source = """#include <stdio.h>
    #include <stdlib.h>
    #define SAY(name, ...) __attribute__((__VA_ARGS__)) static void name(void) { puts(#name); }
    SAY(a, used) SAY(c, constructor(200)) SAY(b, constructor(101)) SAY(d, used)
    SAY(f, destructor(101)) SAY(e, destructor(200))
    __attribute__((used, section(".preinit_array"))) static void (*first)(void) = a;
    int main(void) { atexit(d); return 4; }"""
    assert outboard("run", "-m", machine, write("a.c", source), status=4).stdout.split() == list("abcdef")


def test_clocks_follow_the_cycle_count_with_no_host_to_ask():
    source = """#include <outboard/device.h>
    #include <stdio.h>
    #include <time.h>
    int main(void) {
        while (ob_cycles() < 250000) continue;
        printf("%ld %ld", (long)time(0), (long)(clock() * 10 / CLOCKS_PER_SEC));
    }"""
    assert outboard("run", "-m", "coral", "--set", "core.frequency=100000", write("a.c", source)).stdout == "2 25"


@pytest.mark.parametrize("machine", ["virt64", "coral", FROM_FLASH])
def test_sections_that_the_script_does_not_name(machine):
    source = """#include <stdlib.h>
    #include <string.h>
    #define IN(name) __attribute__((section(name))) volatile int
    IN(".noinit") kept[16]; IN(".mydata") mine[16] = {[9] = 4}; IN("table") entry = 5;
    __asm__(".pushsection .mybss, \\"aw\\", @nobits; .globl spare; spare: .zero 64; .popsection");
    extern volatile int spare[16], __start_table[];
    extern char __data_start__[], __data_end__[];
    int main(void) {
        kept[9] = 1, spare[9] = 2;
        char *volatile heap = malloc(512);
        memset(heap, 0x55, 512);
        int is_copied = (char *)mine >= __data_start__ && (char *)&entry < __data_end__;
        return is_copied ? kept[9] + spare[9] + mine[9] + __start_table[0] : 99;
    }"""
    outboard("run", build(source, "-m", machine), status=12)


@pytest.mark.parametrize("machine", ["virt32", "virt64", FROM_FLASH])
def test_thread_local_variables_of_any_alignment(machine):
    source = """#include <stdint.h>
    _Thread_local volatile int five = 5;
    _Alignas(1024) _Thread_local volatile char zero;
    int main(void) { volatile uintptr_t address = (uintptr_t)&zero; return address % 1024 ? 1 : five + zero; }"""
    outboard("run", "-m", machine, write("a.c", source), status=5)


WHOLE_HEAP = """#include <stdint.h>
#include <stdio.h>
#include <unistd.h>
int main(int count, char **words) {
    unsigned pieces = 0;
    for (volatile char *piece; (piece = sbrk(1 << 28)) != (void *)-1; pieces++)
        piece[(1 << 28) - 1] = 1;
    printf("%s %u %llx", words[count - 1], pieces, (unsigned long long)(uintptr_t)&pieces >> 20);
}"""


@pytest.mark.parametrize(
    "machine, base, gibibytes",
    [("virt32", 0x80000000, 2), ("virt32", 0x40000000, 2), ("virt64", 0x80000000, 2), ("virt64", 0x40000000, 2), ("virt64", 0x80000000, 4)],
)
def test_gibibytes_of_ram(machine, base, gibibytes):
    elf = build(WHOLE_HEAP, "-m", machine, "--set", f"ram.base={base:#x}", "--set", f"ram.size={gibibytes}G")
    top = base + (gibibytes << 30) - 1
    assert outboard("run", elf, "--", "word").stdout == f"word {4 * gibibytes - 1} {top >> 20:x}"


def test_variables_beyond_the_reach_of_code():
    source = write("a.c", "volatile char huge[3UL << 30]; int main(void) { return huge[1]; }")
    assert "within 2 GiB" in outboard("cc", "-m", "virt64", "--set", "ram.size=4G", source, status=1).stderr


@pytest.mark.parametrize("machine", ["virt64", "coral"])
def test_a_stripped_program_keeps_its_last_words_and_its_stack_check(machine):
    source = """#include <stdio.h>
    int descend(int depth) { volatile int here = depth; return depth ? descend(depth + 1) + here : 0; }
    int main(int count, char **words) { printf("so far"); return descend(count); }"""
    done = outboard("run", build(source, "-m", machine, "-s", "--stack", "2K"), status=126)
    assert done.stdout == "so far" and "stack overflow" in done.stderr


def test_the_first_format_of_the_landmarks():
    link = "clang-19 --target=riscv32 -nostdlib --ld-path=ld.lld-19 -s -Wl,-N,-Ttext=0x80000000 -o a.elf"
    output_of(*link.split(), SAMPLES / "landmarks-format-1.s")
    outboard("run", "a.elf", status=7)
