"""What the tests of the command line share. Each test runs in a folder of its own."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / "tests/programs"
SAMPLES = ROOT / "tests/samples"
OUTBOARD = Path(os.environ.get("OUTBOARD", ROOT / "build/outboard")).resolve()
ENGINES = ["interp", "jit"]

# A shell has its background jobs ignore Ctrl-C, and Outboard would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def outboard(*arguments, status=0, stdin="", **options):
    done = subprocess.run(
        [OUTBOARD, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=120,
        **options,
    )
    assert done.returncode == status, done.stderr
    return done


def write(name, text):
    Path(name).write_text(text)
    return name


def build(source, *options, name="program.c"):
    """Compiles C, or whatever `name` says that the text is."""
    elf = Path(name).stem + ".elf"
    outboard("cc", write(name, source), "-o", elf, *options)
    return elf


def assemble(source, *options):
    """A whole program in assembly, with nothing of our runtime."""
    return build(f".globl _start\n_start:\n{source}\n", "-nostdlib", *options, name="bare.S")


def result_of(*arguments, status=0):
    outboard("run", "--json", "result.json", *arguments, status=status)
    return json.loads(Path("result.json").read_text())


def qemu(elf, xlen=32):
    command = (
        f"qemu-system-riscv{xlen} -machine virt -cpu rv{xlen},v=true,vext_spec=v1.0 -bios none"
        " -display none -monitor none -serial stdio -semihosting -kernel"
    )
    return subprocess.run(
        [*command.split(), elf], stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60
    )
