"""What the tests of the command line share. Each test runs in a folder of its own."""

import contextlib
import functools
import json
import os
import re
import resource
import signal
import socket
import struct
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / "tests/programs"
SAMPLES = ROOT / "tests/samples"
BUGS = ROOT / "examples/bugs"
FROM_FLASH = SAMPLES / "machine-format-1.ini"
OUTBOARD = Path(os.environ.get("OUTBOARD", ROOT / "build/outboard")).resolve()
BUILD = OUTBOARD.parent
KEPT = tempfile.TemporaryDirectory(prefix="outboard-tests-")
ENGINES = ["interp", "jit"]
FINISH = "li t0, 0x100000; li t1, 0x5555; sw t1, 0(t0)"  # virt's way to exit with 0

# A shell has its background jobs ignore Ctrl-C, and Outboard would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# A sanitizer would exit with 1, which is also what a test of a failure expects.
os.environ.setdefault("ASAN_OPTIONS", "abort_on_error=1:detect_stack_use_after_return=1")
os.environ.setdefault("UBSAN_OPTIONS", "abort_on_error=1")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


# ---- Running ----


def outboard(*arguments, status=0, stdin="", **options):
    """`status` is the one to expect, or all that will do."""
    done = subprocess.run(
        [OUTBOARD, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=120,
        **options,
    )
    assert done.returncode in ([status] if isinstance(status, int) else status), done.stderr
    return done


def capped(seconds, memory=None):
    """A `preexec_fn` that limits CPU time and, if that is given, the bytes of address space."""

    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        if memory:
            resource.setrlimit(resource.RLIMIT_AS, (memory, memory))

    return cap


def result_of(*arguments, status=0):
    outboard("run", "--json", "result.json", *arguments, status=status)
    return read_json()


def qemu(elf, xlen=32):
    command = (
        f"qemu-system-riscv{xlen} -machine virt -cpu rv{xlen},v=true,vext_spec=v1.0 -bios none"
        " -display none -monitor none -serial stdio -semihosting -kernel"
    )
    return subprocess.run(
        [*command.split(), elf], stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60
    )


def output_of(*command, **options):
    """Of any other program, which has to succeed."""
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, errors="replace", timeout=300, **options)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    return done.stdout


@contextlib.contextmanager
def closed_port():
    """A port on loopback that is ours, and that refuses every connection."""
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield unheard.getsockname()[1]


def wait_until(condition, explain=lambda: "it never happened"):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline, explain()
        time.sleep(0.01)
    return value


def qemu_of(process):
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            if re.search(rf"\(qemu.*\) . {process.pid} ", stat.read_text()):
                return int(stat.parent.name)
        except OSError:
            pass


# ---- Building ----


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


@functools.cache
def once(builder, *arguments):
    """Builds in a folder of its own, for all the tests that ask. None of them may change the file."""
    with contextlib.chdir(tempfile.mkdtemp(dir=KEPT.name)):
        return Path(builder(*arguments)).resolve()


def compiled(*arguments):
    """Sources that are files already."""
    outboard("cc", *arguments, "-o", "program.elf")
    return "program.elf"


# ---- Reading ----


def read_json(path="result.json"):
    return json.loads(Path(path).read_text())


def callers(place):
    return [frame["function"] for frame in place["backtrace"]]


def line_with(text, source):
    """The number of the first line that has it, in a file or in a string."""
    lines = (source.read_text() if isinstance(source, Path) else source).splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def symbols_of(elf, *options):
    lines = output_of("nm", "--defined-only", *options, elf).splitlines()
    return {name: int(address, 16) for address, _, name in map(str.split, lines)}


def segments_of(elf):
    """What a loader writes of a little-endian file, as (address, bytes)."""
    file = Path(elf).read_bytes()
    header, entry = ("<28xI10xHH", "<2I4x2I") if file[4] == 1 else ("<32xQ14xHH", "<I4xQ8x2Q")
    table, step, count = struct.unpack_from(header, file)
    entries = (struct.unpack_from(entry, file, table + step * i) for i in range(count))
    return [(address, file[offset : offset + size]) for kind, offset, address, size in entries if kind == 1 and size]
