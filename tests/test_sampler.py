"""--sample, and reports of rings. The judge is a split of the work that is known by construction."""

import json
import re
import signal
import struct
import subprocess
from pathlib import Path

import pytest
from conftest import OUTBOARD, PROGRAMS, ROOT, SAMPLES, build, compiled, once, outboard, write
from coral_bridge import serving
from gdb_servers import qemu_server

EXAMPLE = ROOT / "examples/sampling"
SHARES = ROOT / "bench/sampler/shares.c"
TRUTH = {"first": 50, "second": 30, "third": 20}
MAGIC = b"\x7fOBS"


def report(*options, profile="run.prof"):
    return json.loads(outboard("report", profile, "--format", "json", "--no-inline", *options).stdout)


def shares(*options, by=("function",), **more):
    """Of the rows that are not lost in the noise."""
    rows = report(*options, **more)["rows"]
    return {" ".join(row[key] for key in by): row["percent"] for row in rows if row["percent"] > 1}


def sample(*arguments, period=1000, status=0):
    return outboard("run", "--sample", period, "--profile", "run.prof", *arguments, status=status)


@pytest.fixture
def loop():
    return once(compiled, "--sample", "50000", SHARES)


# ---- --sample ----


@pytest.mark.parametrize("machine", ["virt32", "stm32f4", "malta"])
def test_the_example_has_its_known_split_by_thread_and_module(machine):
    for name in ("fire", "water"):
        outboard("pack", "-m", machine, EXAMPLE / f"{name}.c", "-o", f"{name}.obm")
    done = sample("-m", machine, EXAMPLE / "firmware.c", "--flash", "fire.obm", "--flash", "water.obm")
    assert (done.stdout, done.stderr) == ("picture fa3c18e9, sound ffed5373\n", "")
    assert shares("--threads", "--images", "--symbols", by=("thread", "image", "function")) == pytest.approx(
        {"video fire.obm draw_fire": 50, "video water.obm draw_water": 30, "audio firmware.c mix": 20}, abs=1
    )
    assert report()["lost"] == 0
    assert re.search(r"^audio;.*play_sound;mix \d{4}$", outboard("report", "run.prof", "--format", "folded").stdout, re.M)

    timeline = json.loads(outboard("report", "run.prof", "--format", "trace").stdout)["traceEvents"]
    spans = [span for span in timeline if span["ph"] == "X"]
    fire, water = (span for span in spans if span["name"].endswith(".obm"))
    assert (fire["name"], water["name"]) == ("fire.obm", "water.obm") and fire["ts"] + fire["dur"] <= water["ts"]
    assert fire["dur"] / water["dur"] == pytest.approx(6 / 4, abs=0.05)
    assert sum(span["name"] == "audio" for span in spans) >= 50


def test_a_loop_in_step_with_the_timer_gets_its_true_shares(loop):
    assert "exception" not in sample(loop, "--stats", period=1015).stderr
    assert report()["total"] == pytest.approx(20000, rel=0.01)  # so there is one sample a round
    assert shares() == pytest.approx(TRUTH, abs=1)


TEN = """
int main(void)
{
    __asm__ volatile("li t0, 500000\\n 1: .rept 8\\n nop\\n .endr\\n addi t0, t0, -1\\n bnez t0, 1b" : : : "t0");
}
"""


def test_a_timer_ten_times_slower_than_the_core_sees_each_of_ten_instructions():
    sample("-m", "virt64", write("ten.c", TEN), period=200)
    assert list(shares("--addresses", by=("address",)).values()) == pytest.approx([10] * 10, abs=1.5)


SLOT = """
int main(void)
{
    __asm__ volatile(".set noreorder\\n li $t0, 300000\\n 1: nop\\n nop\\n nop\\n bnez $t0, 1b\\n addiu $t0, -1\\n .set reorder"
                     : : : "t0");
}
"""


def test_a_delay_slot_gets_its_own_samples():
    sample("-m", "malta", write("slot.c", SLOT))
    assert list(shares("--addresses", by=("address",)).values()) == pytest.approx([20] * 5, abs=3)


OTHER_INTERRUPTS = """
#include <stdint.h>
volatile int taken;
#ifdef __mips__
#define RAISE(bit) __asm__ volatile("mtc0 %0, $13\\n ehb" : : "r"(1 << 23 | (bit) << 8))
#define ENABLE() __asm__ volatile("mtc0 %0, $12" : : "r"(0x20008101))
void ob_interrupt(void)
#else
#define RAISE(bit) (*(volatile uint32_t *)0x2000000 = (bit))
#define ENABLE() __asm__ volatile("csrsi mie, 8")
__attribute__((interrupt, aligned(4))) void coralnpu_exception_handler(void)
#endif
{
    RAISE(0);
    taken++;
}
int main(void)
{
    ENABLE();
    for (int i = 0; i < 5000; i++) {
        RAISE(1);
        for (volatile int wait = 0; taken == i || wait < 100; wait++)
            continue;
    }
}
"""


@pytest.mark.parametrize("machine", ["coral-soc", "malta"])
def test_other_interrupts_go_on_and_a_ring_that_nobody_empties_counts_its_losses(machine):
    elf = build(OTHER_INTERRUPTS, "-m", machine, "--sample", "1000")
    assert sample(elf, "--print", "taken").stdout == "taken = 5000\n"
    outboard("run", elf, "--out", "ob_sampler_memory=ring.bin")
    dumped = report("--program", elf, profile="ring.bin")
    assert dumped["lost"] > 1000 and dumped["total"] + dumped["lost"] == pytest.approx(report()["total"], rel=0.02)


def test_a_module_that_is_run_by_itself():
    Path("far").mkdir()
    outboard("pack", write("ten.c", TEN), "-o", "far/ten.obm")
    sample("far/ten.obm")
    assert shares("--images", "--symbols", by=("image", "function")) == pytest.approx({"ten.obm main": 100}, abs=1)


def test_through_a_gdb_server(loop):
    with qemu_server("qemu-system-riscv32", *"-machine virt -bios none -icount shift=3,sleep=off".split()) as port:
        sample(loop, "--in", "rounds=2000", "--target", f"gdb:{port}", period=200)
    assert report()["total"] > 5500 and report()["lost"] == 0  # so the ring was emptied on the way
    assert shares() == pytest.approx(TRUTH, abs=2)


def test_through_corals_bridge_the_core_waits_for_the_host():
    outboard("cc", "-m", "coral-soc", "--sample", "1000", SHARES, "-o", "loop.elf")
    sample("loop.elf", "--in", "rounds=4000")
    direct = report()
    with serving("-m", "coral-soc", "--bridge", "0") as server:
        for _ in range(2):  # the second finds the first one's ring in memory
            assert sample("loop.elf", "--in", "rounds=4000", "--target", f"coral:{server.port}").stderr == ""
            assert report()["total"] == pytest.approx(direct["total"], rel=0.02) and direct["total"] > 1000
            assert report()["lost"] == 0 and shares() == pytest.approx(TRUTH, abs=4)


# ---- Firmware with its own ring and handler ----


@pytest.mark.parametrize(
    "machine", [["-m", "virt32"], ["-m", "stm32f4"], ["-m", "malta", "-EB"]], ids=["rv32", "tim5", "mips"]
)
def test_firmware_of_its_own(machine):
    outboard("cc", *machine, PROGRAMS / "sampled.c", "-o", "own.elf")
    split = {"first three_parts": 75, "second one_part": 25}
    work = ["--focus", "*_part*"]  # under QEMU, each host call draws a sample

    # It drains through a UART of sorts.
    outboard("run", "own.elf", "--in", "mode=1", "--dir", ".")
    assert outboard("report", "uart.bin", "--program", "own.elf", "--save", "uart.prof").stderr == ""
    drained = report(*work, profile="uart.prof")
    by_thread = shares("--threads", "--symbols", *work, profile="uart.prof", by=("thread", "function"))
    assert by_thread == pytest.approx(split, abs=2)
    assert (drained["period"], drained["lost"]) == (2000, 0)

    # Nobody drains, and the ring is dumped at the end.
    outboard("run", "own.elf", "--out", "ring=ring.bin")
    dumped = report("--program", "own.elf", profile="ring.bin")
    assert 270 < dumped["total"] < 300
    assert dumped["total"] + dumped["lost"] == pytest.approx(drained["total"], rel=0.02)
    assert f"{dumped['lost']:,}" in outboard("report", "ring.bin", "--program", "own.elf").stdout

    # There is a tick too, and Outboard drains.
    printed = sample("own.elf", "--in", "mode=2", "--print", "ticks", "--print", "counts", period=3000).stdout
    ticks, counts = map(int, re.findall(r"\d+", printed))
    assert ticks >= 400 and (counts // 5000 - ticks in (0, 1) or "stm32f4" in machine)
    counted = {row["function"]: row["count"] for row in report()["rows"]}
    assert report()["period"] == 3000 and "unseen" not in counted
    assert counted["three_parts"] / counted["one_part"] == pytest.approx(3, abs=0.4)
    assert counted["after_tick"] >= 5


def test_a_block_that_is_used_again_is_a_new_thread():
    source = """
        #include <string.h>
        struct task { char name[8]; } block = {"early"}, *volatile current = &block;
        static void work(int rounds) { for (volatile int i = 0; i < rounds; i++) continue; }
        int main(void) { work(2000000); strcpy(block.name, "late"); work(6000000); strcpy(block.name, "\\1"); }"""
    sample(build(source, "--sample", "200"), "--thread-symbol", "current", period=200)
    assert shares("--threads", by=("thread",)) == pytest.approx({"early": 25, "late": 75}, abs=4)


# ---- Runs that go wrong ----

WAYWARD = """
#include <stdint.h>
#include <stdio.h>
extern uintptr_t ob_sampler_memory[];
int how;
struct task { int priority; char name[8]; } worker = {1, "worker"}, *volatile current = &worker;
short narrow;
int main(void)
{
    for (volatile int i = 0; i < 100000; i++)
        continue;
    if (how == 1)
        return *(volatile int *)0x70000000;
    ob_sampler_memory[6] += how == 2;
    while (how == 3)
        puts("forever");
    return narrow;
}
"""


def test_a_run_that_goes_wrong_leaves_its_profile():
    elf = build(WAYWARD, "--sample", "1000")
    fault = sample(elf, "--in", "how=1", "--thread-symbol", "current", status=126)
    assert re.findall("faulted: (.*) at pc .* in (main)", fault.stderr) == [("load access fault", "main")]
    assert report()["outcome"] == "fault" and shares("--threads", by=("thread",)) == {"worker": 100}

    sample(elf, "--max-cycles", "200000", status=124)
    assert report()["outcome"] == "limit" and 100 < report()["total"] < 200

    assert "ring has a damaged header" in sample(elf, "--in", "how=2").stderr
    assert "no sample was taken" in sample(elf, period=8000000).stderr
    assert "'narrow' is not one" in sample(elf, "--thread-symbol", "narrow", status=125).stderr

    command = [OUTBOARD, "run", elf, "--in", "how=3", "--sample", "1000", "--profile", "run.prof"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=30)
    assert report()["outcome"] == "limit" and report()["total"] > 400


def test_what_cannot_be_sampled_is_refused(loop):
    def refusal(*arguments, **options):
        return sample(*arguments, status=125, **options).stderr

    assert "coral has no timer" in refusal("-m", "coral", SHARES) and "coral-soc" in refusal("-m", "coral", SHARES)
    assert "from 200 to 8,000,000 cycles" in refusal(loop, period=199)
    assert "from 200 to 8,000,000 cycles" in refusal(loop, period="8M")
    assert "add --profile FILE" in outboard("run", loop, "--sample", "1000", status=125).stderr
    assert "refsi has no timer" in outboard(
        "launch", ROOT / "examples/kernels/hello.c", "hello", "--global", "1", "--sample", "1000", "--profile", "p",
        status=125,
    ).stderr  # fmt: skip
    rival = write("rival.c", 'int main(void) { __asm__ volatile("csrw mtvec, %0" : : "r"(main)); }')
    assert "main sets mtvec" in refusal(rival)
    write("chip.ini", (ROOT / "machines/stm32f4.ini").read_text().replace("tim5 =", "; "))
    assert "needs a spare timer" in refusal("-m", "chip.ini", SHARES, "-DSPARE_TIMER")
    assert "outboard cc --sample" in refusal(build("int main(void) { return 0; }"))
    assert not Path("run.prof").exists()


# ---- Dumps ----


@pytest.fixture
def ring():
    outboard("cc", "-nostdlib", SAMPLES / "ring-format-1.s", "-o", "sample.elf")
    whole = Path("sample.elf").read_bytes()
    start = whole.index(MAGIC)
    return whole[start : start + 48 + struct.unpack_from("<I", whole, start + 20)[0]]


def read_dump(data, *options, status=0):
    Path("dump.bin").write_bytes(data)
    return outboard("report", "dump.bin", "--program", "sample.elf", *options, status=status)


def test_format_1_is_read(ring):
    done = read_dump(ring, "--format", "folded")
    assert sorted(done.stdout.splitlines()) == [
        "sixteen letters!;_start 1",
        "sixteen letters!;_start;leaf 2",
        "sixteen letters!;a-long-names-end.obm`[no symbols] 1",
        "thread 2;[unknown] 1",
    ]
    assert "too full to record a module" in done.stderr
    about = report("--program", "sample.elf", profile="dump.bin")
    assert (about["period"], about["lost"], about["duration"]) == (5000, 7, 12 * 5000)


def test_a_bad_dump_is_an_error_that_names_it(ring):
    def changed(offset, value):
        return ring[:offset] + struct.pack("<I", value) + ring[offset + 4 :]

    for data, words in [
        (b"", "holds no ring"),
        (ring[:20], "at byte 0 is truncated"),
        (b"boot\n" + ring[:-1], "at byte 5 is truncated"),
        (changed(4, 0x40002), "has format 2"),
        (changed(16, 0x80001000), "was not filled by sample.elf"),
        (changed(20, 0xFFFFFFF8), "damaged header"),
        (changed(24, 13), "damaged header"),
        (changed(48 + 12, 0x77), "damaged record"),
    ]:
        said = read_dump(data, status=1).stderr
        assert "dump.bin" in said and words in said
    assert "--program ELF" in outboard("report", "dump.bin", status=1).stderr
    assert "would overwrite" in read_dump(ring, "--save", "dump.bin", status=2).stderr

    cut_off = read_dump(ring + ring + ring[:100], "--format", "json")
    assert "Of 3 rings, 1 could not be read" in cut_off.stderr and json.loads(cut_off.stdout)["total"] == 10
