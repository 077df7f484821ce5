"""What the sampler costs, and how near its shares are to the truth. docs/sampling.md has the figures."""

import json
from pathlib import Path

from fat import output_of

BENCH = Path(__file__).resolve().parent
SAMPLER = BENCH.parent / "device/sampler"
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


def code_size(outboard: str, options: list[str], files: list[str], vector: str, scratch: Path) -> int:
    """Of a firmware that has nothing else, and makes all the usual calls."""
    sources = [SAMPLER / name for name in ("sampler.c", "sampler_setup.c", *files)]
    kept = "".join(f",-u,{name}" for name in (*CALLS, vector))
    linking = f"-Wl,--gc-sections,-e,ob_sampler_setup,--defsym,ob_sampler_other_trap=ob_sampler_full{kept}"
    built = scratch / "sampler.elf"
    output_of(outboard, "cc", *options, "-Os", "-ffunction-sections", "-nostdlib", *sources, linking, "-o", built)
    sections = (line.split() for line in output_of("size", "-A", built).splitlines())
    return sum(int(words[1]) for words in sections if words and words[0] in (".text", ".rodata"))


def sample(outboard: str, program: Path, period: int, rounds: int) -> tuple[int, int, float]:
    """The instructions, the samples, and the largest error of a share in points."""
    result, profile = program.with_suffix(".json"), program.with_suffix(".prof")
    options = ["--in", f"rounds={rounds}", "--sample", str(period)]
    output_of(outboard, "run", program, *options, "--profile", profile, "--json", result)
    counts = {row["function"]: row["count"] for row in json.loads(output_of(outboard, "report", profile, "--format", "json"))["rows"]}
    total = max(sum(counts.values()), 1)
    error = max(abs(100 * counts.get(name, 0) / total - share) for name, share in TRUTH.items())
    return json.loads(result.read_text())["instructions"], total, error


def table(outboard: str, scratch: Path) -> None:
    print(f"\n{'device/sampler':16}   bytes  instructions   error at 1,000   in step  worst of 5 near it")
    for name, options, files, vector in PORTS:
        program = scratch / "shares.elf"
        output_of(outboard, "cc", *options, "--sample", "1000", BENCH / "sampler/shares.c", "-o", program)
        plain, few, _ = sample(outboard, program, RAREST, SAMPLES)
        sampled, samples, _ = sample(outboard, program, 1000, SAMPLES)
        error = sample(outboard, program, 1000, SAMPLES * SAMPLES // samples)[2]

        # Under QEMU an instruction is not a cycle, so the period that gives one sample a round is found.
        period, taken = 1000, samples
        for _ in range(2):
            period = round(period * taken / SAMPLES)
            taken = sample(outboard, program, period, SAMPLES)[1]
        errors = [sample(outboard, program, period + 10 * step, SAMPLES)[2] for step in range(-2, 3)]
        print(
            f"{name:16}{code_size(outboard, options, files, vector, scratch):8}"
            f"{(sampled - plain) / (samples - few):14.1f}{error:17.2f}{errors[2]:10.2f}{max(errors):20.2f}",
            flush=True,
        )
