"""The HTML page, as someone with a mouse or a keyboard uses it in Chromium."""

import re
from pathlib import Path

import pytest
from browser import Browser
from conftest import ROOT, outboard, read_json
from scripted import SOURCE, Program, pipeline, record

pytest_plugins = ["scripted"]


@pytest.fixture(scope="module")
def chromium():
    browser = Browser()
    yield browser
    browser.close()


@pytest.fixture
def page(chromium):
    """Opens a profile's page. It has to get by with no error, and with no other file or host."""

    def open_page(profile, scheme="light", **size):
        outboard("report", profile, "-o", "a.html")
        chromium.prefer(scheme)
        chromium.open("a.html", **size)
        return chromium

    yield open_page
    assert chromium.errors() == []
    assert [url for url in chromium.requests() if url != "data:,"] == [Path("a.html").resolve().as_uri()]


def rows(tab, table):
    return tab.each(f"#{table} tbody tr", "[...it.cells].map((cell) => cell.firstChild?.textContent ?? '')")


def own_counts(tab):
    return [(row[0], int(row[1].replace(",", ""))) for row in rows(tab, "functions") if row[1] != "0"]


def text(tab, selector):
    return tab.each(selector)[0]


def focused(tab):
    return tab.evaluate("document.activeElement.ariaLabel ?? document.activeElement.textContent")


def tab_to(tab, selector):
    for _ in range(40):
        if tab.each(selector):
            return
        tab.press("Tab")
    pytest.fail(f"the Tab key never leads to {selector}")


def test_summary_and_table(page, scene):
    tab = page(scene.path)
    assert text(tab, "#figures dd") == f"{scene.total:,}"
    assert own_counts(tab) == scene.own().most_common()
    assert not tab.each("#timeline-panel", "it.checkVisibility()")[0]

    tab.click("#functions th button", "Function")
    assert own_counts(tab) == sorted(scene.own().items())
    tab.click("#functions th button", "Function")
    assert own_counts(tab) == sorted(scene.own().items(), reverse=True)
    tab.click("#functions th button", "Total")
    shares = [[name, f"{100 * total / scene.total:.1f}%"] for name, total in scene.totals().most_common()]
    assert [row[::3] for row in rows(tab, "functions")] == shares

    tab.click(".legend button", "audio")
    assert dict(own_counts(tab)) == scene.sums(lambda count: count.functions[-1:] * (count.thread == "audio"))
    tab.click(".legend button", "audio")
    tab.click(".legend button", "stall-load")
    assert dict(own_counts(tab)) == scene.own("stall-load")


def test_flame_graph_zooms(page, scene):
    def shares():
        boxes = tab.each("#boxes button", "[it.ariaLabel, it.offsetTop / it.offsetHeight, it.offsetWidth]")
        return {(label.split(",")[0], row): width / boxes[0][2] for label, row, width in boxes}

    def weight(*path):
        return scene.sums(lambda count: [count.functions[: len(path)] == list(path)])[True]

    tab = page(scene.path)
    assert shares()["walk", 1] == pytest.approx(weight("main", "walk") / scene.total, abs=0.002)
    tab.click("#boxes button", "walk")
    assert tab.each("#trunk button") == ["everything", "main"] and text(tab, "#source-title") == "walk"
    assert shares()["filter", 1] == pytest.approx(weight("main", "walk", "filter") / weight("main", "walk"), abs=0.002)
    tab.click("#unzoom")
    assert ("main", 0) in shares()


def test_source_and_assembly(page, scene):
    tab = page(scene.path)
    tab.click("#functions td", "filter")
    assert tab.each("#listing .code")[:5] == SOURCE.splitlines()[9:14]
    own = scene.sums(lambda count: [line for name, line in scene.program.frames[count.stack[-1]] if name == "filter"])
    assert {int(row[-2] or 0): row[0] for row in rows(tab, "listing") if row[0]} == {line: f"{own[line]:,}" for line in own}

    tab.click("#show-assembly")
    own = scene.sums(lambda count: count.stack[-1:])
    listed = [(int(row[-2], 16), row[0], row[-1]) for row in rows(tab, "listing") if len(row) > 2]
    assert listed == [(at, f"{own[at]:,}", scene.program.listing[at][0]) for at in scene.program.code["filter"]]


def test_timeline_shows_the_pipeline(page, program):
    def shown():
        return [int(number.replace(",", "")) for number in re.findall(r"\d[\d,]*", text(tab, "#readout"))]

    def point(cycle, lane):
        (start, end), box = shown(), tab.box("#timeline")
        return box["x"] + 132 + (box["width"] - 194) * (cycle - start) / (end - start), box["y"] + 37 + 26 * lane

    def is_painted(cycle, lane):
        (x, y), box = point(cycle, lane), tab.box("#timeline")
        pixel = tab.each("#timeline", f"[...it.getContext('2d').getImageData({x - box['x']}, {y - box['y'] + 8}, 1, 1).data]")[0]
        return max(pixel[:3]) - min(pixel[:3]) > 40

    tab = page(record(pipeline(program, 10000)))
    end = 10000900
    assert tab.each("#key div") == ["pipe-up", "steady state", "pipe-down", "filter", "in", "out"]
    tab.click("#stops button", "Pipe-up")
    assert shown() == [0, 8000]
    assert [is_painted(300, lane) for lane in (1, 2, 3)] == [False, True, False]
    assert [is_painted(1750, lane) for lane in (1, 2, 3)] == [True, True, True]
    tab.mouse("mouseMoved", *point(1750, 3))
    assert tab.each("#tip div") == ["out on DMA channel 1", "300 cycles, 2,048 bytes", "1,600 to 1,900"]

    tab.click("#stops button", "Pipe-down")
    assert shown() == [end - 8000, end]
    assert [is_painted(end - 150, lane) for lane in (1, 2, 3)] == [False, False, True]

    tab.click("#stops button", "Whole run")
    left, right = point(2000000, 0), point(3000000, 0)
    tab.mouse("mousePressed", *left)
    tab.mouse("mouseMoved", *right)
    tab.mouse("mouseReleased", *right)
    assert shown() == pytest.approx([2000000, 3000000], abs=15000)


def test_a_real_pipeline(page):
    outboard("tile", "gaussian3x3", ROOT / "examples/tiles/boat.png", "-o", "a.png", "--profile", "a.prof", "--json", "a.json")
    tab = page("a.prof")
    assert text(tab, "#figures dd") == f"{read_json('a.json')['cycles']:,}"
    assert tab.each("#stops button") == ["Whole run", "Pipe-up", "Steady state", "Pipe-down"]
    assert {"in", "out", "[DMA wait]"} <= set(tab.each("#key div"))
    tab.click("#boxes button", "ob_vision_gaussian_tile")
    assert "ob_vision_gaussian_tile(" in text(tab, "#listing .code")


def test_keyboard_alone(page, scene, program):
    tab = page(scene.path)
    tab.press("/", *"NOR")
    assert [row[0] for row in rows(tab, "functions")] == ["norm"]
    tab.press("Enter", "a")
    assert text(tab, "#source-title") == "norm" and tab.each("#show-assembly", "it.ariaPressed") == ["true"]

    tab = page(scene.path)
    tab_to(tab, "#flame :focus")
    tab.press("ArrowDown", "ArrowDown")
    assert focused(tab).startswith("walk")
    tab.press("ArrowRight", "Enter")
    assert focused(tab).startswith("filter") and not tab.each("#flame [aria-label^=walk]")
    tab.press("Escape", *["Tab"] * 7, "End", "ArrowUp")
    assert text(tab, "#source-title") == rows(tab, "functions")[-2][0]

    tab = page(record(pipeline(program, 100)))
    tab_to(tab, "#timeline:focus")
    tab.press("+", "ArrowLeft", "ArrowLeft", "ArrowLeft")
    assert text(tab, "#readout") == "cycles 0 to 50,450"
    tab.press("ArrowDown", "ArrowDown", "n")
    assert text(tab, "#readout") == "filter on hart 0 kernels · 1,000 cycles · 1,600 to 2,600"


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_light_and_dark(page, scene, scheme):
    def is_dark():
        colours = tab.each("body", "[getComputedStyle(it).color, getComputedStyle(it).backgroundColor]")[0]
        ink, ground = (sum(map(int, re.findall(r"\d+", colour))) for colour in colours)
        assert abs(ink - ground) > 500
        return ink > ground

    tab = page(scene.path, scheme, width=420)
    assert is_dark() == (scheme == "dark")
    tab.press("t")
    assert is_dark() != (scheme == "dark")
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_names_and_sources_stay_text(page):
    markup = "</script><img src=x onerror=document.title=1><!--<script>@script@&amp;"
    line = f"sink++; /* {markup} \u2028 */"
    source = SOURCE.replace("sink++;", line) + f'__asm__(".text\\n\\"{markup}\\": ret");\n'
    program = Program("<b>&.c", source.replace("filter", "__proto__"), "-Wl,--no-gc-sections")
    record(f"""
        load 0 {program.elf}
        name 1 {markup}
        name 2 constructor
        event thread 0 0 0 1
        event thread 0 7 0 2
        count 0 1 5 {program.code["walk"][0]}
        count 0 1 2 {program.code[markup][0]}
        count 0 2 1 {program.code["__proto__"][0]}
        end 8 {markup.split()[0]}""")
    tab = page("a.prof")
    assert own_counts(tab) == [("walk", 5), (markup, 2), ("__proto__", 1)]
    assert f"    {line}" in tab.each("#listing .code") and text(tab, "#source-place") == "<b>&.c:15"
    assert text(tab, ".warning") == "The run was cut short: </script><img."
    tab.click(".legend button", markup)
    tab.click("#flame button", markup)
    tab.click("#functions td", markup)
    tab.click("#timeline")
    assert text(tab, "#source-title") == markup and text(tab, "#readout").startswith(markup)
    assert tab.each("img, b, script", "it.tagName") == ["SCRIPT", "SCRIPT"]


def test_a_large_profile_makes_a_small_page_with_the_largest_counts(page):
    count = 20000
    names = [f"function_{number}_{'x' * 250}" for number in range(count)]
    source = "".join(f".type {name}, @function\n{name}: ret\n.size {name}, . - {name}\n" for name in names)
    program = Program("large.S", f".globl _start\n_start: nop\n{source}", "-nostdlib")
    counts = [f"count 0 0 {number + 1} {program.code[name][0]}" for number, name in enumerate(names)]
    tab = page(record("\n".join(["load 0 large.elf", *counts, "end 1 exit"])))
    assert Path("a.html").stat().st_size < 5e6 < len("".join(names))
    assert text(tab, "#figures dd") == f"{count * (count + 1) // 2:,}"
    assert own_counts(tab)[:2] == [(names[-1], count), (names[-2], count - 1)]
    assert "The page leaves out" in text(tab, "#table-note")


def test_warnings(page):
    program = Program("shop.c", SOURCE)
    record(f"load 0 shop.elf\ncount 0 0 30 {program.code['main'][0]}\nlose 10\nend 40000 exit", events=["samples"], period=1000)
    program.source.write_text("int main(void) {}")
    lost, changed = page("a.prof").each(".warning")
    assert "10 samples (25.0%) were lost" in lost and "shop.c has changed" in changed


def test_an_empty_profile(page):
    assert text(page(record("end 0 exit")), "#table-note") == "Nothing to show."
