"""What the sampler costs, and how near its shares are to the truth. docs/sampling.md has the figures."""

import json

from measure import last_result, output_of, run
from table import Table
from workloads import BENCH, DEVICE, Bench

TRUTH = {"first": 50, "second": 30, "third": 20}  # ORDER: sampler/shares.c
SAMPLES, RAREST = 20000, 8000000
CALLS = ["ob_sampler_start", "ob_sampler_stop", "ob_sampler_switch", "ob_sampler_name", "ob_image_changed"]
PORTS = [
    ("SysTick", ["-m", "stm32f4"], ["port_systick.c"], "SysTick_Handler"),
    ("TIM5", ["-m", "stm32f4", "-DSPARE_TIMER"], ["port_tim5.c"], "TIM5_IRQHandler"),
    ("RV32", ["-m", "virt32"], ["port_riscv.c", "trap_riscv.S"], "ob_sampler_trap"),
    ("RV64", ["-m", "virt64"], ["port_riscv.c", "trap_riscv.S"], "ob_sampler_trap"),
    ("MIPS", ["-m", "malta"], ["port_mips.c", "trap_mips.S"], "ob_sampler_trap"),
]


def code_size(bench: Bench, options: list[str], files: list[str], vector: str) -> int:
    """Of a firmware that has nothing else, and makes all the usual calls."""
    sources = [DEVICE / "sampler" / name for name in ("sampler.c", "sampler_setup.c", *files)]
    kept = "".join(f",-u,{name}" for name in (*CALLS, vector))
    linking = f"-Wl,--gc-sections,-e,ob_sampler_setup,--defsym,ob_sampler_other_trap=ob_sampler_full{kept}"
    run([bench.outboard, "cc", *options, "-Os", "-ffunction-sections", "-nostdlib", *sources, linking, "-o", "sampler.elf"])
    sections = (line.split() for line in output_of("size", "-A", "sampler.elf").splitlines())
    return sum(int(words[1]) for words in sections if words and words[0] in (".text", ".rodata"))


def sample(bench: Bench, period: int, rounds: int) -> tuple[int, int, float]:
    """Runs shares.elf. Returns the instructions, the samples, and the largest error of a share in points."""
    run(bench.ours("shares.elf", "--in", f"rounds={rounds}", "--sample", str(period), "--profile", "shares.prof"))
    rows = json.loads(output_of(bench.outboard, "report", "shares.prof", "--format", "json"))["rows"]
    counts = {row["function"]: row["count"] for row in rows}
    total = max(sum(counts.values()), 1)
    error = max(abs(100 * counts.get(name, 0) / total - share) for name, share in TRUTH.items())
    return last_result()["instructions"], total, error


def costs(bench: Bench) -> None:
    errors = ["error at 1,000", "in step", "worst of 5 near it"]
    table = Table("device/sampler", {"bytes": "d", "instructions": ".1f"} | dict.fromkeys(errors, ".2f"))
    for name, options, files, vector in PORTS:
        run([bench.outboard, "cc", *options, "--sample", "1000", BENCH / "sampler/shares.c", "-o", "shares.elf"])
        plain, few, _ = sample(bench, RAREST, SAMPLES)
        sampled, samples, _ = sample(bench, 1000, SAMPLES)
        error = sample(bench, 1000, SAMPLES * SAMPLES // samples)[2]

        # Under QEMU an instruction is not a cycle, so the period that gives one sample a round is found.
        period, taken = 1000, samples
        for _ in range(2):
            period = round(period * taken / SAMPLES)
            taken = sample(bench, period, SAMPLES)[1]
        near = [sample(bench, period + 10 * step, SAMPLES)[2] for step in range(-2, 3)]
        table.row(name, code_size(bench, options, files, vector), (sampled - plain) / (samples - few), error, near[2], max(near))
    table.targets({"bytes": 1024, "instructions": 60} | dict.fromkeys(errors, 1))
