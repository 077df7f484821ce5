"""Profiles and dumps that are past a limit, or just inside one. Memory and time are capped."""

import gzip
import json
import struct
import zlib
from pathlib import Path

import pytest
from conftest import SAMPLES, capped, outboard
from scripted import record

HEADER = b"OUTBOARD PROFILE\1\0\0\0"
TABLES = "events images sources functions frames locations stacks threads counts lanes".split()


def report(*arguments, status=1):
    return outboard("report", *arguments, status=status, preexec_fn=capped(10, 1 << 30))


def packed(*numbers):
    data = bytearray()
    for number in numbers:
        while number >= 0x80:
            data.append(number & 0x7F | 0x80)
            number >>= 7
        data.append(number)
    return bytes(data)


def saved(body):
    Path("a.prof").write_bytes(HEADER + gzip.compress(body, 1))
    return "a.prof"


def profile(**tables):
    """By docs/formats.md, with one event and one string. A table is its rows, or a count to promise."""
    body = packed(1, 1) + b"f\0" + packed(*[0] * 7)
    for name in TABLES:
        rows = {"events": [[1]], **tables}.get(name, [])
        body += packed(rows) if isinstance(rows, int) else packed(len(rows), *(cell for row in rows for cell in row))
    return saved(body)


def chain(length, row):
    return [row(before) for before in range(length)]


@pytest.mark.parametrize(
    "tables, words",
    [
        (dict(images=1025), "images than the limit of 1,024"),
        (dict(lanes=1025), "lanes than the limit of 1,024"),
        (dict(counts=2**22 + 1), "counts than the limit of 4,194,304"),
        (dict(locations=2**60), "locations than the limit of 4,194,304"),
        (dict(lanes=[[0, 0, 0, 4097]]), "spans in a lane than the limit of 4,096"),
        (dict(frames=chain(65, lambda outer: [0, 0, 0, outer])), "levels of inlining than the limit of 64"),
        (dict(stacks=chain(257, lambda caller: [caller, 0])), "calls in a stack than the limit of 256"),
    ],
)
def test_a_table_past_its_limit(tables, words):
    assert f"a.prof has more {words}" in report(profile(**tables)).stderr


def test_too_many_events_or_strings():
    assert "more events than the limit of 16" in report(saved(packed(17))).stderr
    assert "more strings than the limit of 4,194,304" in report(saved(packed(1, 2**22 + 1))).stderr


def test_a_small_file_that_unpacks_to_a_gigabyte():
    packer = zlib.compressobj(wbits=31)
    start = packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH)
    megabyte = packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH)
    Path("a.prof").write_bytes(HEADER + start + megabyte * 1000)
    assert "a.prof unpacks to more than the limit of 268,435,456 bytes" in report("a.prof").stderr


def sparse(size):
    with open("large", "wb") as file:
        file.truncate(size)
    return "large"


def test_what_is_too_large_or_is_no_file():
    assert "limit of 268,435,456 bytes" in report(sparse((256 << 20) + 1)).stderr
    assert "limit of 268,435,456 bytes" in report("/dev/zero").stderr
    assert "Is a directory" in report(".").stderr


def deep_tree(leaves):
    """A stack of 255 calls and so many functions under it, with each call inlined 64 deep."""
    frames = chain(64, lambda outer: [1, 0, 0, outer])
    for leaf in range(leaves):
        frames += [[2 + leaf, 0, 0, 0], *([1, 0, 0, len(frames) + level] for level in range(1, 64))]
    return dict(
        functions=[[1, 0, 0, 0, 0]] * (1 + leaves),
        frames=frames,
        locations=[[0, 0, 64 * (1 + place), 0, 0] for place in range(1 + leaves)],
        stacks=chain(255, lambda caller: [caller, 1]),
    )


def test_a_tree_of_calls_costs_its_size_whatever_its_depth():
    tables = deep_tree(100)
    counts = [[0, 0, stack, 2 + leaf, 1] for stack in range(156, 256) for leaf in range(100)]
    graph = json.loads(report(profile(**tables, counts=counts), "--callgraph", "--format", "json", status=0).stdout)
    assert [function["total"] for function in graph["functions"]] == [10000] + [100] * 100


def test_a_tree_of_calls_past_its_limit():
    counts = [[0, 0, stack, 2 + leaf, 1] for stack in range(1, 256) for leaf in range(128)]
    path = profile(**deep_tree(128), counts=counts)
    assert "more chains of calls than the limit of 2,097,152; try --no-inline" in report(path, "-o", "a.html").stderr
    report(path, "--callgraph", "--no-inline", status=0)


def test_a_run_that_is_past_the_recorders_limits_keeps_its_total():
    script = [f"count 0 {1 + n} 3 {2 * n}" for n in range(5000)]
    script += [f"event transfer {n} 0 1 1 1" for n in range(1025)]
    summary = json.loads(report(record("\n".join([*script, "end 15000 exit"])), "--summary", "--format", "json", status=0).stdout)
    assert (summary["total"], len(summary["threads"]), len(summary["timeline"])) == (15000, 4096, 1024)
    assert summary["threads"][0] == {"thread": "[other threads]", "count": 3 * (5000 - 4095)}


def test_dumps():
    outboard("cc", "-nostdlib", SAMPLES / "ring-format-1.s", "-o", "a.elf")
    program = Path("a.elf").read_bytes()
    start = program[program.index(b"\x7fOBS") :][:20]

    def refusal(data):
        Path("dump").write_bytes(data)
        return report("dump", "--program", "a.elf").stderr

    def header(size):
        return start + struct.pack("<7I", size, size, 0, 0, 0, 0, 0)

    assert "limit of 536,870,912 bytes" in report(sparse((512 << 20) + 1), "--program", "a.elf").stderr
    assert "is larger than the limit of 268,435,456 bytes" in refusal(header((256 << 20) + 8))
    assert "more damaged rings than the limit of 65,536" in refusal(start[:4] * 65537)
    assert "or of 536,870,912 bytes in all" in refusal(header(1200000) * 50000)
