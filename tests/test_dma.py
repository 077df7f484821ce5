"""The DMA engines, their races, and the other devices of Coral's SoC."""

import pytest
from conftest import ENGINES, PROGRAMS, build, line_with, once, outboard, read_json, result_of

SOURCE = PROGRAMS / "transfers.c"
MACHINES = ["vision", "refsi", "coral-soc"]


@pytest.fixture(scope="module")
def elves(tmp_path_factory):
    built = {machine: tmp_path_factory.mktemp("dma") / "transfers.elf" for machine in MACHINES}
    for machine, elf in built.items():
        outboard("cc", "-m", machine, SOURCE, "-o", elf, "--stack", "1K", *(["-DCORAL"] if "coral" in machine else []))
    return built


def times(elf, scenario, *options):
    done = outboard("run", elf, "--in", f"scenario={scenario}", "--print", "took", "--json", "result.json", *options)
    return [int(word) for word in done.stdout.split()[2:]], read_json()


@pytest.mark.parametrize(
    "machine, cycles", [("vision", 100 + 8 * 4 + 128 // 16), ("refsi", 100 + 8 * 4 + 128 // 16), ("coral-soc", 4 + 8 * 8 + 128 // 4)]
)
def test_a_transfer_takes_its_time_on_either_engine(elves, machine, cycles):
    runs = [times(elves[machine], 0, option) for option in ("--engine=interp", "--engine=jit", "--check", "--stats")]
    assert len({(took[0], result["cycles"]) for took, result in runs}) == 1
    took, result = runs[-1]
    assert result["dma"] == {"transfers": 1, "bytes": 128, "cycles": cycles}
    assert took[0] > cycles
    assert sum(result["usage"]["by_cause"].values()) == result["cycles"]
    slower, _ = times(elves[machine], 0, "--set", "dma.row_cycles=1000")
    assert slower[0] - took[0] == pytest.approx(8 * 1000, abs=100)


def test_channels_share_the_engine(elves):
    (short, long, *_), result = times(elves["vision"], 1, "--stats")
    assert 0 < short - 2 * (104 + 1600 // 16) < 100
    assert 0 < long - (2 * 104 + 9600 // 16) < 100
    assert result["usage"]["by_cause"]["dma"] == pytest.approx(long, abs=150)


RACES = {
    2: "a load reads the destination of a DMA transfer before its wait",
    3: "a store overwrites the destination of a DMA transfer before its wait",
    4: "a store changes the source of a DMA transfer in flight",
    5: "a DMA transfer overlaps one in flight",
    6: "a DMA transfer overlaps one in flight",
    7: "a load reads the destination of a DMA transfer before its wait",
    8: "the program ends with a DMA transfer in flight",
    9: "a store overwrites the destination of a DMA transfer before its wait",
}


@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize("scenario", RACES)
def test_races_are_found_although_the_transfer_has_long_ended(elves, machine, scenario):
    options = [elves[machine], "--in", f"scenario={scenario}"]
    outboard("run", *options)
    (finding,) = result_of("--check", *options, status=126)["findings"]
    assert finding["cause"] == RACES[scenario]
    assert finding["origin"]["function"] == "start"
    assert f"transfers.c:{line_with('the transfer */', SOURCE)})" in finding["detail"]
    if scenario != 8:
        assert line_with(f"case {scenario}:", SOURCE) in [frame["line"] for frame in finding["backtrace"]]


def test_a_descriptor_counts_as_part_of_the_source(elves):
    (finding,) = result_of("--check", elves["coral-soc"], "--in", "scenario=10", status=126)["findings"]
    assert (finding["cause"], finding["line"]) == (RACES[4], line_with("case 10:", SOURCE))
    assert "(descriptors+228)" in finding["detail"]


def test_a_source_is_guarded_however_many_transfers_read_it():
    source = """int main(void) { volatile unsigned *dma = (unsigned *)0x20002000, *word = (unsigned *)0x80000000;
        dma[6] = (unsigned)word; dma[10] = 4;
        for (int i = 0; i < 256; i++) { dma[8] = 0x10000000 + 4 * i; dma[0] = 0x11; }
        *word = 1;
        dma[4] = 256;
        *word = 2;
        return 0; }"""
    (finding,) = result_of("--check", build(source, "-m", "vision"), status=126)["findings"]
    assert (finding["cause"], finding["line"]) == (RACES[4], 4)


def test_a_refused_transfer_says_why():
    source = """int main(void) { volatile unsigned *dma = (unsigned *)0x20002f00;
        dma[6] = 0x80000000; dma[8] = 0x10000000; dma[10] = 1 << 20; dma[0] = 0x11; }"""
    fault = result_of(build(source, "-m", "vision"), status=126)["fault"]
    assert "runs past the end of its memory or window, which is 458,752 bytes on" in fault["advice"]


SOC = """
#include <stdint.h>
#define AT(address) (*(volatile uint32_t *)(address))
enum { DMA = 0x40050000, UART = 0x40010000, FIXED_TO = 1 << 28, POLLS = 1 << 29, WORDS = 2 << 24 };
_Alignas(32) volatile uint32_t descriptor[8], gate, word;
uint32_t statuses[6];
static void start(const volatile void *from, uint32_t to, uint32_t shape, uint32_t next) {
    descriptor[0] = (uintptr_t)from, descriptor[1] = to, descriptor[2] = shape, descriptor[3] = next;
    descriptor[4] = (uintptr_t)&gate, descriptor[5] = descriptor[6] = 1;
    AT(DMA + 8) = (uintptr_t)descriptor;
    AT(DMA) = 3;
}
static uint32_t finish(void) { for (int i = 0; i < 200 && AT(DMA + 4) & 1; i++); return AT(DMA + 4); }
int main(void) {
    start("sent by DMA\\n", UART + 0x1c, 12 | FIXED_TO | POLLS, 0);
    statuses[0] = finish();
    for (int i = 0; i < 2; i++) {
        while (AT(UART + 0x14) & 1 << 5);
        AT(UART + 0x1c) = AT(UART + 0x18);
    }
    gate = 1;
    statuses[1] = finish();
    start((void *)0x60000000, (uintptr_t)&word, 4 | WORDS, 0); statuses[2] = finish();
    start(&gate, DMA, 4 | WORDS, 0); statuses[3] = finish();
    start(&gate, (uintptr_t)&word, 3 | WORDS, 0); statuses[4] = finish();
    start(&gate, (uintptr_t)&word, 4 | WORDS, (uintptr_t)descriptor);
    finish();
    AT(DMA) = 4;
    statuses[5] = finish();
}"""


@pytest.mark.parametrize("engine", ENGINES)
def test_descriptors_that_poll_fail_and_never_end(engine):
    busy, ended, error = 1, 2, 4
    expected = [busy, ended, *(ended | error | code << 4 for code in (3, 4, 1)), error | 5 << 4]
    done = outboard("run", once(build, SOC, "-m", "coral-soc"), "--engine", engine, "--print", "statuses", stdin="> ")
    assert done.stdout == f"> sent by DMA\nstatuses = {' '.join(map(str, expected))}\n"
