"""A program's files stay inside --dir, by every host call that takes a path."""

import os
from pathlib import Path

import pytest
from conftest import PROGRAMS, compiled, once, outboard

OPENS = ["read", "create", "append"]
HOSTS = {
    "semihosting": (["-m", "virt32", "-DHAS_RENAME"], [*OPENS, "remove", "rename"]),
    "htif": (["-m", "coral-highmem"], [*OPENS, "remove"]),
    "uhi": (["-m", "malta"], [*OPENS, "remove"]),
}


@pytest.fixture(autouse=True)
def folders(own_folder):
    """The program gets `inside`. Every way out of that leads to `outside`, beside it."""
    for folder in "inside/sub", "outside":
        os.makedirs(folder)
    for file in "inside/own", "outside/secret":
        Path(file).write_text(file)
    links = {
        "to_file": "../outside/secret",
        "to_folder": "../outside",
        "to_nothing": "../outside/new",
        "to_link": "to_file",
        "by_root": Path("outside").resolve(),
        "sub/up": "../..",
        "within": "sub",
    }
    for name, target in links.items():
        os.symlink(target, f"inside/{name}")
    os.mkfifo("inside/pipe")


def everything():
    """What each name in the test's folder is or holds."""
    paths = (Path(folder, name) for folder, folders, files in os.walk(".") for name in folders + files)
    return {str(p): os.readlink(p) if p.is_symlink() else p.read_text() if p.is_file() else None for p in paths}


def attempt(host, calls, *options):
    """Gives the calls that worked, and what Outboard said."""
    elf = once(compiled, *HOSTS[host][0], PROGRAMS / "paths.c")
    done = outboard("run", elf, *options, stdin="".join(f"{call}\n" for call in calls))
    return [call for call, answer in zip(calls, done.stdout, strict=True) if answer == "1"], done.stderr


def calls_on(host, paths):
    forms = [f"{call} %s" for call in HOSTS[host][1] if call != "rename"]
    forms += ["rename %s taken", "rename own %s"] * ("rename" in HOSTS[host][1])
    return [form % path for form in forms for path in paths]


@pytest.mark.parametrize("host", HOSTS)
def test_no_path_leads_out(host):
    ways = ["../outside", "sub/../../outside", Path("outside").resolve(), "to_folder", "by_root", "sub/up/outside"]
    paths = [f"{way}/{name}" for way in ways for name in ("secret", "new")]
    paths += ["..", "sub/../..", "to_file", "to_link", "to_nothing", "to_folder/", "to_folder/."]
    before = everything()
    worked, said = attempt(host, calls_on(host, paths), "--dir", "inside")
    assert worked == [] and everything() == before
    assert said.count("leaves --dir") == 1


@pytest.mark.parametrize("host", HOSTS)
def test_only_regular_files_are_reached(host):
    """A link that was renamed, or whose folder was, could lead the host's own --out astray."""
    before = everything()
    assert attempt(host, calls_on(host, ["pipe", "sub", "within", "."]), "--dir", "inside")[0] == []
    assert everything() == before


@pytest.mark.parametrize("host", HOSTS)
def test_paths_that_stay_inside_work(host):
    calls = ["read sub/../own", "create within/made", "append sub/added", "remove own", "rename sub/made moved"]
    calls = [call for call in calls if call.split()[0] in HOSTS[host][1]]
    before = everything().keys()
    assert attempt(host, calls, "--dir", "inside") == (calls, "")
    made = "inside/moved" if "rename" in HOSTS[host][1] else "inside/sub/made"
    removed = {"inside/own"} if "remove" in HOSTS[host][1] else set()
    assert everything().keys() == before - removed | {made, "inside/sub/added"}


@pytest.mark.parametrize("host", HOSTS)
def test_without_a_folder_there_are_no_files(host):
    before = everything()
    worked, said = attempt(host, calls_on(host, ["inside/own", "new"]))
    assert worked == [] and everything() == before and "--dir gives it a folder" in said
