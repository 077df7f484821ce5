"""Guests that ask for ever more code, threads or transfers. docs/limits.md has the caps."""

import json

import pytest
from conftest import FINISH, assemble, build, capped, outboard, read_json

BNE_TO_NEXT = 0x00001263


def run(*arguments, status=0):
    outboard("run", "--json", "result.json", *arguments, status=status, preexec_fn=capped(30))
    return read_json()


def test_more_code_than_is_kept_changes_no_count():
    """Every branch is a new site and a new step of the timing model, and each costs the same."""

    def cycles(branches):
        elf = assemble(f".fill {branches}, 4, {BNE_TO_NEXT}; {FINISH}")
        return run(elf, "--set", "timing.model=in-order", "--engine", "interp")["cycles"]

    small, larger = cycles(1000), cycles(2000)
    assert cycles(401000) == small + 400 * (larger - small)


def test_looking_ahead_cannot_overfill_the_decoded_code():
    """Each branch passes by code that never runs, all of which the JIT searches for a vector instruction."""
    source = f"""li t0, 0x200; csrs mstatus, t0
        .macro branches groups
        .rept \\groups
        vsetivli zero, 4, e32, m1, ta, ma
        .rept 30
        beqz zero, 2f; c.beqz a0, 1f; .fill 90, 2, 1; unimp; 1: .fill 90, 2, 1; unimp; 2:
        .endr
        .endr
        .endm
        branches 2; la t0, 1f; jr t0; 1: /* so that room runs low early in a region */
        branches 70
        {FINISH}"""
    run(assemble(source), "--engine", "jit")


def test_jumps_to_addresses_that_differ_only_in_their_high_bits():
    source = f"""la t0, 1f; csrw mtvec, t0; li s0, 300000
        .balign 4
        1: addi s0, s0, -1; beqz s0, 2f; slli t0, s0, 40; jr t0
        2: {FINISH}"""
    assert run(assemble(source, "-m", "virt64"), "--engine", "interp")["instructions"] >= 4 * 299999


def test_more_threads_than_a_profile_tells_apart():
    elf = build("volatile unsigned current; int main(void) { for (unsigned n = 1; n <= 1100; n++) current = n; }")
    result = run(elf, "--profile", "many.prof", "--thread-symbol", "current")
    report = json.loads(outboard("report", "many.prof", "--threads", "--format", "json").stdout)
    assert len(report["rows"]) == 1022 + 2
    assert report["rows"][0]["thread"] == "[other threads]"
    assert report["total"] == result["cycles"]


def test_more_waiting_threads_than_a_profile_follows():
    """Each trip leaves a trap open, and returns from it on a stack that is new."""
    source = f"""la t0, 2f; csrw mtvec, t0; li s0, 300
        1: beqz s0, 3f; ecall
        .balign 4
        2: addi s0, s0, -1; addi sp, sp, 64; la t0, 1b; csrw mepc, t0; mret
        3: {FINISH}"""
    result = run(assemble(source), "--profile", "many.prof")
    assert json.loads(outboard("report", "many.prof", "--format", "json").stdout)["total"] == result["cycles"]


def test_more_stacks_than_a_profile_keeps():
    source = f""".option norelax; .rept 132000; jal leaf; .endr; {FINISH}
        .type leaf, @function; leaf: ret; .size leaf, . - leaf"""
    result = run(assemble(source), "--profile", "many.prof", "--engine", "interp")
    lines = outboard("report", "many.prof", "--format", "folded").stdout.splitlines()
    counts = {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}
    assert sum(counts.values()) == result["cycles"]
    assert sum(count for stack, count in counts.items() if "[calls left out]" in stack) == 132000 - 131071


@pytest.mark.parametrize("mistakes, findings", [(8191, 2), (8192, 1)])
def test_more_mistakes_than_the_checks_look_into(mistakes, findings):
    """All but the last have one origin, and so make one finding."""
    source = f"""li t0, 0x80100000; lw a0, 0(t0); .rept {mistakes}; beqz a0, 1f; 1: nop; .endr
        lw a1, 8(t0); beqz a1, 2f; 2: {FINISH}"""
    assert len(run("--check", assemble(source), status=126)["findings"]) == findings


DMA = """enum { CONTROL, DONE = 4, FROM = 6, TO = 8, BYTES = 10, ROWS = 12 };
static volatile unsigned *const dma = (unsigned *)0x20002000, *const ddr = (unsigned *)0x80000000;
static void copy(volatile void *to, volatile void *from, unsigned bytes, unsigned rows) {
    dma[FROM] = (unsigned)from, dma[TO] = (unsigned)to, dma[BYTES] = bytes, dma[ROWS] = rows;
    dma[CONTROL] = 0x21;
}
"""


def test_more_transfers_in_flight_than_the_checks_follow():
    source = f"""{DMA} int main(void) {{
        for (int i = 0; i <= 16384; i++) copy(ddr + 1 + i, ddr, 4, 1);
        ddr[16384] = 1;
        ddr[16385] = 1;
        dma[DONE] = 16385; }}"""
    (finding,) = run("--check", build(source, "-m", "vision"), status=126)["findings"]
    assert int(finding["address"], 16) == 0x80000000 + 4 * 16384


def test_many_rows_into_memory_that_many_transfers_once_read():
    source = f"""{DMA} enum {{ WORDS = 1 << 18 }}; int main(void) {{
        for (int i = 1; i <= 16; i++) copy(ddr + i * WORDS, ddr, 4 * WORDS, 1);
        dma[DONE] = 16;
        copy(ddr, ddr + WORDS, 4, WORDS);
        dma[DONE] = 17; }}"""
    run("--check", build(source, "-m", "vision"))
