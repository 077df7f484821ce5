"""The table of folders in docs/architecture.md, against the tree and its every #include."""

import re
from pathlib import Path

from conftest import ROOT

INCLUDE = re.compile(r'^\s*#\s*include\s*["<](.*?)[">]', re.M)
SEARCHED = [ROOT / "src", ROOT / "include", *sorted(ROOT.glob("device/*"))]


def folders_in(cell, beside):
    names = re.findall(r"`([\w/]+)`", cell)
    return [Path(name) if "/" in name.rstrip("/") else beside / name for name in names]


def read_table():
    """What each folder uses, in the table's order, and the folders that are parts of another."""
    section = (ROOT / "docs/architecture.md").read_text().split("## Folders")[1].split("\n## ")[0]
    uses, parts = {}, []
    for names, used in re.findall(r"^\| (`.*?) \|.*\|(.*)\|$", section, re.M):
        beside = Path(names.split("`")[1]).parent
        if re.match(r" (A part|Parts) of ", used):
            parts += folders_in(names, beside)
        else:
            uses[folders_in(names, Path())[0]] = folders_in(used, beside)
    return uses, parts


USES, PARTS = read_table()


def folder_of(path):
    return next((parent for parent in path.parents if parent in USES), None)


def within_reach(folder):
    return {folder}.union(*map(within_reach, USES[folder]))


def includes():
    """Each source file, with each header of ours that it names."""
    for source in (path for top in ("src", "include", "device") for path in ROOT.glob(f"{top}/**/*.[chS]")):
        for name in INCLUDE.findall(source.read_text()):
            header = next((place / name for place in (source.parent, *SEARCHED) if (place / name).is_file()), None)
            if header:
                yield source.relative_to(ROOT), header.resolve().relative_to(ROOT)


def test_the_table_has_the_folders_that_the_tree_has():
    present = {path.relative_to(ROOT) for top in ("src", "include", "device") for path in ROOT.glob(f"{top}/*")}
    assert present <= set(USES)
    assert [folder for folder in (*USES, *PARTS) if not (ROOT / folder).is_dir()] == []


def test_a_folder_uses_only_those_above_it():
    order = list(USES)
    assert [(folder, used) for folder in order for used in USES[folder] if used not in order[: order.index(folder)]] == []


def test_a_file_includes_only_what_its_folder_uses():
    strays = [
        f"{source} includes {header}"
        for source, header in includes()
        if folder_of(header) not in within_reach(folder_of(source))
    ]
    assert strays == []


def test_a_folder_includes_all_that_it_is_said_to_use():
    found = {(folder_of(source), folder_of(header)) for source, header in includes()}
    assert [(folder, used) for folder in USES for used in USES[folder] if (folder, used) not in found] == []


def test_the_remote_back_end_has_nothing_of_the_simulator():
    remote = [header for source, header in includes() if source.is_relative_to("src/target/remote")]
    assert remote
    assert [header for header in remote if header.is_relative_to("src/sim")] == []
