"""outboard report: its views and filters, and the profile as a file."""

import gzip
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import OUTBOARD, SAMPLES, outboard, read_json, write
from scripted import EVENTS, SOURCE, Program, Scene, foreign_program, pipeline, record, report

pytest_plugins = ["scripted"]

HEADER = b"OUTBOARD PROFILE\1\0\0\0"


def counts_by(rows, *keys):
    counts = {tuple(row[key] for key in keys) if keys[1:] else row[keys[0]]: row["count"] for row in rows}
    assert len(counts) == len(rows)
    return counts


# ---- Tables ----


@pytest.mark.parametrize(
    "options, keys, key_of",
    [
        ([], ["function"], lambda count: count.functions[-1]),
        (["--images"], ["image"], lambda count: "shop.elf"),
        (["--threads"], ["thread"], lambda count: count.thread),
        (["--harts"], ["hart"], lambda count: count.hart),
        (["--lines"], ["function", "line"], lambda count: (count.functions[-1], count.frames[-1][1] or None)),
        (["--addresses"], ["address"], lambda count: hex(count.stack[-1])),
        (["--threads", "--symbols"], ["thread", "function"], lambda count: (count.thread, count.functions[-1])),
    ],
)
def test_tables(scene, options, keys, key_of):
    for event in EVENTS:
        table = report(scene.path, *options, "--event", event)
        assert counts_by(table["rows"], *keys) == scene.sums(lambda count: [key_of(count)], event)
        counts = [row["count"] for row in table["rows"]]
        assert counts == sorted(counts, reverse=True) and sum(counts) == table["total"]


def test_columns_are_those_of_opreport(program):
    first, second = program.code["main"][0], program.code["walk"][0]
    record(f"load 0 {program.elf}\ncount 0 0 750 {first}\ncount 0 0 2250 {second}\nend 3000 exit")
    assert outboard("report", "a.prof").stdout.splitlines() == [
        "CPU: virt32, running scripted",
        "Counted 3,000 cycles",
        "cycles   %        image name               symbol name",
        "2250     75.0000  shop.elf                 walk",
        "750      25.0000  shop.elf                 main",
    ]
    assert outboard("report", "a.prof", "--addresses", "--accumulated").stdout.splitlines()[2::2] == [
        "vma      cycles   cum. cycles   %        cum. %     linenr info                 image name               symbol name",
        f"{first:08x} 750      3000          25.0000  100.0000   shop.c:23                   shop.elf                 main",
    ]


def test_inlined_functions_are_marked_or_folded(scene):
    assert {row["function"] for row in report(scene.path)["rows"] if row["inlined"]} == {"square", "norm"}
    assert "square (inlined)\n" in outboard("report", scene.path).stdout
    outermost = scene.sums(lambda count: [scene.program.frames[count.stack[-1]][0][0]])
    assert counts_by(report(scene.path, "--no-inline")["rows"], "function") == outermost


def test_cxx_names():
    source = """
    volatile int sink;
    namespace dsp {
    template <typename T> struct Filter {
        T gain() const { return T(sink) * 3; }
        __attribute__((noinline)) T operator()(T x) const { return x * gain(); }
    };
    __attribute__((noinline)) int mix(int a, int b) { return a + b * sink; }
    __attribute__((noinline)) int mix(long a) { return a - sink; }
    }
    int main() { return dsp::Filter<short>()(sink) + dsp::mix(sink, sink) + dsp::mix(long(sink)); }
    """
    program = Program("dsp.cc", source)
    program.symbolise(*(name for name in program.code if name.startswith("_ZN")))
    record("\n".join([f"load 0 {program.elf}", *(f"count 0 0 1 {address}" for address in program.frames), "end 1 exit"]))
    names = {"dsp::Filter<short>::gain() const", "dsp::Filter<short>::operator()(short) const"}
    overloads = {"dsp::mix(int, int)", "dsp::mix(long)"}
    assert set(counts_by(report("a.prof")["rows"], "function")) == names | overloads
    without_arguments = [(name[: name.rindex("(")], {name}) for name in names]
    for name, found in [("dsp::mix", overloads), ("mix", overloads), ("_ZN3dsp3mixEl", {"dsp::mix(long)"}), ("*Filter*", names), *without_arguments]:
        assert {function["function"] for function in report("a.prof", "--annotate", name)["functions"]} == found


def test_modules_at_one_address_are_kept_apart(program):
    other = Program("other.c", SOURCE.replace("filter", "decode"))
    place, linked = 0x20000000, program.code["filter"][0]
    record(f"""
        load 0 {program.elf} {place} 64 {linked} 0
        count 0 0 30 {place}
        unload 30 {place} 0
        count 0 0 5 {place}
        load 35 {other.elf} {place} 64 {other.code["decode"][0]} 0
        count 0 0 65 {place}
        unload 100 {place} 0
        load 100 lost.obm {place} 64 0 0
        count 0 0 7 {place}
        end 107 exit""")
    assert counts_by(report("a.prof")["rows"], "image", "function") == {
        ("shop.elf", "filter"): 30,
        ("other.elf", "decode"): 65,
        ("[no image]", "[unknown]"): 5,
        ("lost.obm", "[no symbols]"): 7,
    }
    assert counts_by(report("a.prof", "--image", "other*")["rows"], "function") == {"decode": 65}


def test_lost_samples_and_a_run_cut_short_are_shown(program):
    sample = f"sample 0 0 {program.code['filter'][0]} {program.code['main'][2]}\n"
    record(f"load 0 {program.elf}\n{sample * 75}lose 25\nend 100000 fault", events=["samples"], period=1000)
    assert outboard("report", "a.prof").stdout.splitlines()[:2] == [
        "CPU: virt32, running scripted (cut short: fault)",
        "Counted 75 samples, one in 1,000 cycles; 25 more were lost (25.00%)",
    ]
    assert outboard("report", "a.prof", "--format", "folded").stdout == "main;filter 75\n"


@pytest.mark.parametrize("options", [[], ["-mno-relax"]])
def test_samples_name_the_instruction_that_called(options):
    program = Program("shop.c", SOURCE, *options)
    main = program.code["main"]
    calls = {at: after for at, after in zip(main, main[1:]) if program.listing[at][0] in ("jal", "jalr")}
    samples = [f"sample 0 0 {program.code['filter'][0]} {link}" for link in calls.values()]
    record("\n".join(["load 0 shop.elf", *samples, "end 2000 exit"]), events=["samples"], period=1000)
    (function,) = report("a.prof", "--annotate", "main", "--assembly")["functions"]
    assert len(calls) == 2 and all(item["text"] for item in function["instructions"])
    assert [int(item["address"], 16) for item in function["instructions"] if item["called"]] == list(calls)


# ---- Filters ----


@pytest.mark.parametrize(
    "options, passes",
    [
        (["--thread", "user interface"], lambda count: count.thread == "user interface"),
        (["--thread", "au*", "--hart", "0", "--hart", "2"], lambda count: count.thread == "audio" and count.hart != 1),
        (["--focus", "walk"], lambda count: "walk" in count.functions),
        (["--focus", "norm"], lambda count: "norm" in count.functions),
        (["--focus", "filter", "--ignore", "w?lk"], lambda count: count.functions[:2] == ["main", "filter"]),
    ],
)
def test_filters(scene, options, passes):
    table = report(scene.path, *options)
    kept = scene.sums(lambda count: count.functions[-1:] * passes(count))
    assert counts_by(table["rows"], "function") == kept
    assert 0 < table["total"] == kept.total() < table["unfiltered"] == scene.total


def test_small_rows_can_be_hidden(scene):
    ranked = [name for name, _ in scene.own().most_common()]
    third = 100 * scene.own()[ranked[2]] / scene.total
    assert [row["function"] for row in report(scene.path, "--top", 2)["rows"]] == ranked[:2]
    assert [row["function"] for row in report(scene.path, "--min-percent", f"{third - 0.001}%")["rows"]] == ranked[:3]


# ---- Call graphs and annotations ----


@pytest.mark.parametrize("seed", range(2, 6))
def test_call_graph_counts_a_recursion_once(program, seed):
    scene = Scene(program, "a.prof", seed)
    functions = report("a.prof", "--callgraph")["functions"]
    arcs = scene.sums(lambda count: zip(count.functions, count.functions[1:]))
    assert ("walk", "walk") in arcs
    assert {item["function"]: item["total"] for item in functions} == scene.totals()
    assert {item["function"]: item["self"] for item in functions if item["self"]} == scene.own()
    assert {(item["function"], to["function"]): to["count"] for item in functions for to in item["callees"]} == arcs
    assert {(by["function"], item["function"]): by["count"] for item in functions for by in item["callers"]} == arcs


def test_call_graph_as_text(program):
    main, walk, leaf = (program.code[name][0] for name in ("main", "walk", "filter"))
    record(f"load 0 {program.elf}\ncount 0 0 50 {main}\ncount 0 0 10 {main} {walk}\ncount 0 0 40 {main} {walk} {leaf}\nend 100 exit")
    blocks = re.split(r"-{79}\n", outboard("report", "a.prof", "--callgraph").stdout)
    assert blocks[2].splitlines() == [
        "  50       100.0000 shop.elf                 main",
        "50       50.0000  shop.elf                 walk",
        "  10       20.0000  shop.elf                 walk [self]",
        "  40       80.0000  shop.elf                 filter",
    ]


@pytest.mark.parametrize("name, first, last", [("filter", 10, 14), ("square", 2, 5), ("main", 22, 27)])
def test_annotated_source(scene, name, first, last):
    def lines(addresses):
        return [line for address in addresses for function, line in scene.program.frames[address] if function == name and line]

    (function,) = report(scene.path, "--annotate", name)["functions"]
    own, called = scene.sums(lambda count: lines(count.stack[-1:])), scene.sums(lambda count: lines(count.stack[:-1]))
    assert [line["text"] for line in function["lines"]] == SOURCE.splitlines()[first - 1 : last]
    assert {line["line"]: line["count"] for line in function["lines"] if line["count"]} == own
    assert {line["line"]: line["called"] for line in function["lines"] if line["called"]} == called
    number, count = own.most_common(1)[0]
    margin = f" {count} {100 * count / scene.total:8.4f} :{SOURCE.splitlines()[number - 1]}"
    assert margin in outboard("report", scene.path, "--annotate", name).stdout


def test_annotated_assembly(scene):
    (function,) = report(scene.path, "--annotate", "filter", "--assembly")["functions"]
    own = scene.sums(lambda count: count.stack[-1:])
    assert [int(item["address"], 16) for item in function["instructions"]] == scene.program.code["filter"]
    for item in function["instructions"]:
        theirs = scene.program.listing[int(item["address"], 16)]
        assert item["count"] == own[int(item["address"], 16)] and item["text"].split()[0] == theirs[0]
        assert not theirs[0].startswith("b") or item["text"].split()[-1] == theirs[-2]
    text = outboard("report", scene.path, "--annotate", "filter", "--assembly").stdout
    assert ":return x * x; /* shop.c:4, inlined from square */\n" in text


@pytest.mark.parametrize("target", ["thumbv7em-none-eabi", "mips-linux-gnu", "mipsel-linux-gnu"])
def test_other_architectures(target):
    scene = Scene(foreign_program(target), "a.prof", seed=6)
    assert counts_by(report("a.prof")["rows"], "function") == scene.own()
    for name in ("main", "walk", "filter"):
        (function,) = report("a.prof", "--annotate", name, "--assembly")["functions"]
        assert [int(item["address"], 16) for item in function["instructions"]] == scene.program.code[name]
        for item in function["instructions"]:
            ours, theirs = item["text"].split(), scene.program.listing[int(item["address"], 16)]
            assert ours[0] == theirs[0]
            assert not theirs[-1].startswith("<") or int(ours[-1], 0) == int(theirs[-2], 0)


# ---- Comparisons ----


def test_diff_pairs_rows_by_name_and_can_fail(program):
    moved = Program("moved.c", "\n\n" + SOURCE.replace("walk", "stroll"), "-Os")
    old, new = program.code, moved.code
    record(f"load 0 {program.elf}\ncount 0 0 800 {old['filter'][0]}\ncount 0 0 200 {old['walk'][0]}\nend 1000 exit", "old.prof")
    record(f"load 0 {moved.elf}\ncount 0 0 900 {new['filter'][0]}\ncount 0 0 130 {new['stroll'][0]}\nend 1030 exit", "new.prof")
    lines = outboard("report", "new.prof", "--diff", "old.prof", "--threshold", 3).stdout.splitlines()
    assert [line.split() for line in lines[-4:]] == [
        ["200", "0", "-200", "---", "shop.elf", "walk"],
        ["0", "130", "+130", "+++", "moved.elf", "stroll"],
        ["800", "900", "+100", "+12.5000", "moved.elf", "filter"],
        ["1000", "1030", "+30", "+3.0000", "cycles", "in", "all"],
    ]
    failed = outboard("report", "new.prof", "--diff", "old.prof", "--threshold", 2.9, "-o", "diff.json", status=1)
    assert "new.prof has 3% more cycles than old.prof, and the threshold is 2.9%" in failed.stderr
    assert '"change": 30' in Path("diff.json").read_text()
    outboard("report", "new.prof", "--diff", "old.prof", "--threshold", 12, "--focus", "filter", status=1)
    outboard("report", "old.prof", "--diff", "new.prof", "--threshold", 0)


def test_samples_are_compared_as_cycles(program):
    address = program.code["filter"][0]
    record(f"load 0 {program.elf}\ncount 0 0 8000 {address}\nend 8000 exit", "exact.prof")
    record(f"load 0 {program.elf}\ncount 0 0 9 {address}\nlose 1\nend 10000 exit", "sampled.prof", ["samples"], 1000)
    for after, before, change in [("sampled.prof", "exact.prof", 2000), ("exact.prof", "sampled.prof", -2000)]:
        assert report(after, "--diff", before)["change"] == change


# ---- On another computer, and later ----

VIEWS = [[], ["--addresses"], ["--callgraph"], ["--annotate", "filter"], ["--annotate", "*", "--assembly"]]
EXPORTS = [["--format", name] for name in ("html", "folded", "pprof", "gmon", "trace")]


def test_a_profile_needs_no_other_file():
    os.mkdir("work")
    Scene(Program("work/shop.c", SOURCE).symbolise("main", "walk", "filter"), "a.prof", seed=7)
    here = [outboard("report", "a.prof", *options).stdout for options in VIEWS + EXPORTS]
    shutil.rmtree("work")
    away = [outboard("report", "a.prof", *options) for options in VIEWS + EXPORTS]
    assert [done.stdout for done in away] == here and not any(done.stderr for done in away)
    assert "sink = norm(i, sink);" in here[3]


def test_changed_sources_are_warned_of():
    program = Program("shop.c", SOURCE)
    script = f"load 0 {program.elf}\ncount 0 0 1 {program.code['filter'][0]}\nend 1 exit"
    record(script)
    Path("shop.c").write_bytes(b"\xef\xbb\xbf" + SOURCE.replace("\n", "\r\n").encode())
    assert outboard("report", "a.prof").stderr == ""

    write("shop.c", SOURCE.replace("i < n", "i <= n"))
    done = outboard("report", "a.prof", "--annotate", "filter")
    assert "shop.c has changed since a.prof was made" in done.stderr and "i < n" in done.stdout
    assert "shop.c (changed since)" in outboard("inspect", "a.prof").stdout

    later = program.elf.stat().st_mtime + 5
    os.utime("shop.c", (later, later))
    assert "shop.c was newer than the program" in outboard("report", record(script)).stderr


def test_inspect_gives_the_summary(scene, program):
    text = outboard("inspect", scene.path).stdout
    audio = scene.sums(lambda count: [count.thread])["audio"]
    assert re.search(rf"\n +{audio:,} +{100 * audio / scene.total:.2f}%  audio\n", text)
    assert re.search(rf"\n +{scene.own('stall-load').total():,} +stall-load\n", text)
    assert f"{program.source} (held)" in text
    assert "takes no options" in outboard("inspect", "-m", "coral", scene.path, status=2).stderr


def test_a_long_timeline_keeps_its_sums(program):
    tiles = 20000
    timeline = report(record(pipeline(program, tiles)), "--summary")["timeline"]
    assert {lane["lane"]: (lane["spans"], lane["busy"], lane["bytes"]) for lane in timeline} == {
        "hart 0 pipeline": (3, 1000 * tiles + 900, 0),
        "hart 0 kernels": (tiles, 1000 * tiles, 0),
        "DMA channel 0": (tiles, 600 * tiles, 4096 * tiles),
        "DMA channel 1": (tiles, 300 * tiles, 2048 * tiles),
    }
    assert Path("a.prof").stat().st_size < 50000


# ---- The file ----


def read_as_documented(path):
    """By docs/formats.md alone. Row 0 of each table is None."""
    data = Path(path).read_bytes()
    assert data.startswith(HEADER)
    body = iter(gzip.decompress(data[len(HEADER) :]))

    def number():
        byte = next(body)
        return byte if byte < 0x80 else byte - 0x80 + (number() << 7)

    def numbers(count):
        return [number() for _ in range(count)]

    events = number()
    tables = {"strings": ["", *(bytes(iter(body.__next__, 0)).decode() for _ in range(number()))], "run": numbers(7)}
    widths = dict(events=1, images=6, sources=4, functions=5, frames=4, locations=5, stacks=2, threads=1, counts=4 + events)
    for name, width in widths.items():
        tables[name] = [None, *(numbers(width) for _ in range(number()))]
    tables["lanes"] = [None, *((numbers(3), [numbers(6) for _ in range(number())]) for _ in range(number()))]
    assert next(body, None) is None
    return tables


def test_the_json_keeps_every_key_of_format_1():
    def kept(released, now):
        if isinstance(released, dict):
            return {key: kept(item, now[key]) for key, item in released.items()}
        return [kept(*pair) for pair in zip(released, now, strict=True)] if isinstance(released, list) else now

    released = read_json(SAMPLES / "report-format-1.json")
    assert kept(released, report(SAMPLES / "profile-format-1.prof")) == released


def test_format_1_is_as_documented_and_still_opens():
    sample = SAMPLES / "profile-format-1.prof"
    expected = {("audio", "square"): 500, ("audio", "main"): 100, ("display", "decode"): 300, ("display", "[idle]"): 100}
    assert counts_by(report(sample, "--threads", "--symbols")["rows"], "thread", "function") == expected
    assert ":    return x * x;" in outboard("report", sample, "--annotate", "square").stdout
    assert "DMA channel 2: 2 spans, 8,192 bytes" in outboard("inspect", sample).stdout

    tables = read_as_documented(sample)
    strings, frames, locations = tables["strings"], tables["frames"], tables["locations"]
    assert expected == {
        (strings[tables["threads"][thread][0]], strings[tables["functions"][frames[locations[location][2]][0]][0]]): cycles
        for _, thread, _, location, cycles, *_ in tables["counts"][1:]
    }
    transfers = [[100, 150, 150, 1, 4096, strings.index("in")], [300, 200, 200, 1, 4096, strings.index("out")]]
    assert ([4, 2, 0], transfers) in tables["lanes"]


def test_damaged_profiles_are_errors_that_name_the_file(scene):
    whole = scene.path.read_bytes()
    middle = len(whole) // 2
    cases = [(whole[:size], "is truncated") for size in (5, 18, 20, 25, middle, len(whole) - 1)]
    cases += [
        (b"", "is empty, not a profile"),
        (scene.program.elf.read_bytes(), "is not a profile"),
        (whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :], "is (corrupt|truncated)"),
        (whole + whole, "is corrupt"),
        (HEADER + gzip.compress(gzip.decompress(whole[len(HEADER) :])[:-9]), "is corrupt"),
        (whole.replace(HEADER, HEADER[:16] + b"\2\0\0\0"), "is a profile of format 2"),
    ]
    write("kept.html", "kept")
    for data, cause in cases:
        Path("bad.prof").write_bytes(data)
        assert re.search(f"bad.prof {cause}", outboard("report", "bad.prof", "-o", "kept.html", status=1).stderr)
    assert "bad.prof" in outboard("report", scene.path, "--diff", "bad.prof", status=1).stderr
    assert "gone.prof" in outboard("report", "gone.prof", status=1).stderr
    assert Path("kept.html").read_text() == "kept"


def test_tables_that_lie_never_crash_a_report():
    """The checksum is made right again, so the damage reaches the reader and the writers."""
    sample = SAMPLES / "profile-format-1.prof"
    body = gzip.decompress(sample.read_bytes()[len(HEADER) :])
    numbers_start = body.index(read_as_documented(sample)["strings"][-1].encode() + b"\0")
    reports = [*VIEWS, *EXPORTS, ["--summary"], ["--diff", sample, "--lines"], ["--annotate", "*", "--format", "json"]]
    dice, opened = random.Random(1), 0
    for turn in range(10 * len(reports)):
        damaged = bytearray(body)
        for _ in range(dice.randrange(1, 4)):
            at = dice.randrange(numbers_start, len(damaged))
            damaged[at : at + 1] = dice.choice([b"\0", b"\0", b"\1", b"\2", b"\xff" * 4 + b"\x0f", b"\xff" * 9 + b"\1"])
        Path("bad.prof").write_bytes(HEADER + gzip.compress(damaged))
        done = outboard("report", "bad.prof", *reports[turn % len(reports)], status=[0, 1, 2])
        assert done.returncode == 0 or "bad.prof" in done.stderr
        opened += done.returncode == 0
    assert opened >= 20


def test_a_source_is_quoted_as_valid_utf_8():
    sound = "\xa0 \u07ff \u0800 \ud7ff \ue000 \U00010000 \U0010ffff"
    broken = b"\xc1\x81 \xe0\x9f\xbf \xed\xa0\x80 \xf0\x8f\xbf\xbf \xf4\x90\x80\x80 \xf8\x90\x80\x80 \xe2\x82"
    program = Program("shop.c", SOURCE.replace("sink++;", f"sink++; /* {sound} {os.fsdecode(broken)} */"))
    record(f"load 0 {program.elf}\ncount 0 1 5 {program.code['walk'][0]}\nend 5 exit")
    assert f"/* {sound} ?? ??? ??? ???? ???? ???? ?? */" in outboard("report", "a.prof", "--annotate", "walk").stdout


def test_names_cannot_drive_a_terminal():
    program = Program("shop.c", SOURCE.replace("sink++;", "sink++; /* \x1b[2J \udcff */"))
    record(f"load 0 {program.elf}\nname 1 a\x1b]0;b\x07\ncount 0 1 5 {program.code['walk'][0]}\nend 5 exit")
    for options in (["--threads"], ["--annotate", "walk"], ["--format", "folded"]):
        text = outboard("report", "a.prof", *options).stdout
        assert "?" in text and text.isascii() and text.replace("\n", "").isprintable()


# ---- Mistakes ----


@pytest.mark.parametrize(
    "options, status, message",
    [
        (["--annotate", "fitler"], 1, "has no function 'fitler'; did you mean 'filter'?"),
        (["--thread", "network"], 1, "has no thread 'network'; --threads lists what it has"),
        (["--hart", "9"], 1, "has no hart '9'"),
        (["--event", "misses"], 1, "it has cycles, instructions, stall-load"),
        (["--format", "svg"], 2, "gmon or trace, not 'svg'"),
        (["--callgraph", "--summary"], 2, "give one of"),
        (["--callgraph", "--threads"], 2, "a table or another view"),
        (["--callgraph", "-o", "a.html"], 2, "only text and json have views"),
        (["--threshold", "2"], 2, "--threshold goes with --diff"),
        (["--diff", "a.prof", "--threshold", "much"], 2, "takes a percentage"),
        (["--diff", "a.prof", "--addresses"], 2, "compare lines"),
        (["--assembly"], 2, "--assembly goes with --annotate"),
        (["-o", "./a.prof"], 2, "-o would overwrite a.prof"),
        (["-o", "nowhere/a.html"], 1, "nowhere/a.html"),
    ],
)
def test_mistakes(scene, options, status, message):
    shutil.copy(scene.path, "a.prof")
    assert message in outboard("report", "a.prof", *options, status=status).stderr


def test_a_full_disk_is_a_failure(scene):
    with open("/dev/full", "w") as full:
        assert subprocess.run([OUTBOARD, "report", scene.path], stdout=full, stderr=subprocess.DEVNULL).returncode == 1
