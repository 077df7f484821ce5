"""The manual, followed as a reader would: each page from top to bottom, in a shell of its own.

An indented block is commands. If they have the prompt `$`, all that they print is shown, with `...`
for what is left out; lines with the prompt `(gdb)` are typed into the command before them. A command
has to exit with 0, unless it ends in a comment such as `# exits 126`.

A fenced block goes by its language, in `Reader.LANGUAGES`. One whose first line is a comment that
names a file is also saved under that name, for the commands that follow.

Where a page takes its reader to have some files, the page of the same name in tests/manual makes them.
Each port that a page names is replaced by one of the test's own, and no other address is let through.
"""

import contextlib
import functools
import os
import re
import select
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import test_micropython
from conftest import BUILD, ROOT, outboard, output_of, wait_until, write
from coral_bridge import Client
from gdb_servers import OpenOcd

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SURROUNDINGS = ROOT / "tests/manual"
PATIENCE = 120

NOT_RUN = {
    r"\./quickstart": "it is what runs these tests",
    r"cmake -B build ": "it builds the whole project again, which test_install.py already does once",
    r"sudo apt ": "it would change the machine",
    r"bench/run\.py": "benchmarks take minutes; the names of their tables are checked",
    r"tests/(coverage|fuzz/run)": "each builds the project again, and then runs for minutes",
    r"MICROPYTHON_FIRMWARE=": "it needs a firmware that is built from MicroPython's sources",
    r"perf ": "containers and Debian's ordinary users may not open perf events",
}

BLOCK = re.compile(r"^```([^\n]*)\n(.*?)^```$|(?<=\n\n)((?: {4}[^\n]*\n|\n(?=\n* {4}))+)", re.M | re.S)
PORT = re.compile(r"(localhost:|127\.0\.0\.1:|--bridge |--gdb |on port )(\d+)")
ADDRESS = re.compile(r"(?:\b(?:gdb|coral|tcp):|--(?:bridge|gdb)[ =]|_(?:GDB|PORT)=|remote |--sshlogin[ =])([^\s']+)")


def blocks(text):
    """Each is the words after its fence, or ["shell"] if it is indented, and its text."""
    for found in BLOCK.finditer(text):
        yield (["shell"], re.sub(r"(?m)^ {4}", "", found[3])) if found[3] else (found[1].split() or [""], found[2])


def commands(block):
    """Each with the output that is shown for it, or None if the block shows none."""
    prompted = block.startswith("$ ")
    parts = re.split(r"(?m)^\$ ((?:.*\\\n)*.*)\n" if prompted else r"(?m)^((?:.*\\\n)*.+)\n", block)
    return [(command, shown if prompted else None) for command, shown in zip(parts[1::2], parts[2::2])]


def agrees(shown, said):
    def pattern(line):
        if line.strip() == "...":
            return r"(?:.*\n)*?"
        return ".*".join(map(re.escape, line.rstrip().split("..."))) + r" *\n"

    return re.fullmatch("".join(map(pattern, shown.rstrip("\n").splitlines())), said.expandtabs()) is not None


@functools.cache
def help_of(*command):
    return outboard(*command, "--help").stdout


def subcommands():
    return re.findall(r"^  (\w+)", help_of(), re.M)


def options_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", text))


class Reader:
    """Someone with a shell, in a folder that looks like a checkout after ./quickstart."""

    def __init__(self, cleanup):
        self.cleanup, self.ports, self.count = cleanup, {}, 0
        self.logs = Path.cwd()
        os.makedirs("checkout/build")
        os.chdir("checkout")
        shutil.copytree(ROOT / "examples", "examples")
        for name in "README.md", "device", "include", "machines", "tests":
            os.symlink(ROOT / name, name)
        for name in "outboard", "lib", "tests", "toolchain.cmake", "cmake_install.cmake", "CPackConfig.cmake":
            os.symlink(BUILD / name, f"build/{name}")
        variables = {
            "PATH": f"{Path.cwd()}/build:{Path(sys.executable).parent}:{os.environ['PATH']}",
            "HOME": str(self.logs),
            "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
            "PYTHONDONTWRITEBYTECODE": "1",
            "DEBUGINFOD_URLS": "",
            "SPI_DPI_PORT": self.port("5555"),
            "HOSTS": ":",  # to GNU parallel, this host without SSH
            "PARALLEL": "",
        }
        pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        shell = subprocess.Popen(["bash", "-o", "pipefail"], env=os.environ | variables, start_new_session=True, **pipes)
        self.shell = cleanup.enter_context(shell)
        cleanup.callback(os.killpg, shell.pid, signal.SIGKILL)

    def prepare(self, name):
        if (SURROUNDINGS / name).exists():
            self.read((SURROUNDINGS / name).read_text())

    def read(self, text):
        assert not re.search(r"(?m)^\s*(```|~~~)", BLOCK.sub("", text)), "a fence is indented, or is not closed"
        for (language, *words), block in blocks(text):
            assert language in self.LANGUAGES, f"nothing checks a block of '{language}':\n{block}"
            if named := re.match(r"(?:/\*|;|#) (\w+\.\w+)(?: \*/)?\n", block):
                write(named[1], block)
            self.LANGUAGES[language](self, block, *words)

    # ---- Commands ----

    def port(self, shown):
        """A free one in place of the page's. It is kept bound, so that only a server of ours takes it."""
        if shown not in self.ports:
            holder = self.cleanup.enter_context(socket.socket())
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            holder.bind(("127.0.0.1", 0))
            self.ports[shown] = str(holder.getsockname()[1])
        return self.ports[shown]

    def with_own_ports(self, text):
        return PORT.sub(lambda found: found[1].replace("localhost", "127.0.0.1") + self.port(found[2]), text)

    def is_ours(self, address):
        return address == "$HOSTS" or address.removeprefix("127.0.0.1:") in self.ports.values()

    def enter(self, command):
        """Gives the file that has the command's output."""
        expected = re.search(r"# exits (\d+)$", command)
        self.count += 1
        log = self.logs / f"{self.count}.log"
        self.shell.stdin.write(f"{{ {command}\n}} </dev/null >{shlex.quote(str(log))} 2>&1; echo $?\n".encode())
        assert select.select([self.shell.stdout], [], [], PATIENCE)[0], f"{command} does not end"
        status = int(self.shell.stdout.readline())
        assert status == int(expected[1] if expected else 0), f"$ {command}\n{log.read_text()}"
        return log

    def await_server(self, command, log):
        listening = rf"0100007F:{int(PORT.search(command)[2]):04X} \S+ 0A "
        wait_until(lambda: re.search(listening, Path("/proc/net/tcp").read_text()), log.read_text)

    def run(self, command, shown):
        command, shown = self.with_own_ports(command), shown and self.with_own_ports(shown)
        if command.startswith("gdb-multiarch"):
            command += " -nx -batch"
            for typed in re.findall(r"(?m)^\(gdb\) (.*)", shown):
                command += " " + shlex.join(["-ex", f"echo (gdb) {typed}\\n", "-ex", typed])
        assert all(map(self.is_ours, ADDRESS.findall(command))), f"{command} has an address that is not the test's"
        log = self.enter(command)
        if re.search(r"&( +#.*)?$", command):
            self.await_server(command, log)
            wait_until(lambda: not shown or log.read_text().endswith("\n"), lambda: f"{command} says nothing")
        if shown is not None and not agrees(shown, log.read_text()):
            raise AssertionError(f"$ {command}\n{log.read_text()}\nis shown as\n{shown}")

    def follow(self, block):
        for command, shown in commands(block):
            if command.startswith("openocd "):
                self.ports["3333"] = self.cleanup.enter_context(OpenOcd().serving()).split(":")[-1]
            elif "coralnpu_soc_loader/loader.py" in command:
                client = Client(int(self.port("5555")))
                client.boot(Path(command.split()[2]))
                assert client.await_halt() == 1
            elif not any(re.match(pattern, command) for pattern in NOT_RUN):
                self.run(command, shown)

    # ---- Snippets ----

    def compile(self, block, setting="virt32"):
        """`setting` is a machine, or a header in tests/manual that stands in for another project's."""
        options = "-x c -Wall -Wextra -Werror -Wno-unused-parameter -Wno-missing-field-initializers"
        source = shlex.quote(str(write(self.logs / "snippet", block)))
        if re.search(r"#include <(outboard/outboard|refsidrv/refsidrv)\.h>", block):
            self.enter(f"cc {options} -fsyntax-only -Iinclude {source}")
        else:
            where = f"-include {shlex.quote(str(SURROUNDINGS / setting))}" if setting.endswith(".h") else f"-m {setting}"
            self.enter(f"outboard cc {where} {options} -Wno-unused-function -c {source} -o {source}.o")

    def load_python(self, block):
        """It is for MicroPython, which runs it from fs.img if there is a firmware."""
        compile(block, "snippet", "exec")
        library = (ROOT / "device/micropython/outboard.py").read_text()
        assert all(f"\ndef {name}(" in library for name in re.findall(r"outboard\.(\w+)\(", block))
        if test_micropython.FIRMWARE:
            test_micropython.interpret(block)

    def load_cmake(self, block):
        """This only parses it. test_install.py builds a project with each."""
        output_of("cmake", "-P", write(self.logs / "snippet", f"function(f)\n{block}endfunction()\n"))

    def load_machine(self, block):
        outboard("machines", write(self.logs / "snippet.ini", block))

    def check_synopsis(self, block):
        for line in block.splitlines():
            assert options_in(line) <= options_in(help_of(line.split()[1])), line

    LANGUAGES = {
        "shell": follow,
        "c": compile,
        "python": load_python,
        "cmake": load_cmake,
        "ini": load_machine,
        "synopsis": check_synopsis,
        "diagram": lambda self, block: None,
    }


@pytest.fixture
def reader():
    with contextlib.ExitStack() as cleanup:
        yield Reader(cleanup)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_can_be_followed(reader, page):
    reader.prepare(page.name)
    reader.read(page.read_text())


def test_the_commands_at_the_top_of_each_example_work(reader):
    reader.prepare("examples.md")
    for source in sorted(ROOT.glob("examples/**/*.c")):
        if comment := re.match(r"/\*\n(.*?) \*/", source.read_text(), re.S):
            reader.read(re.sub(r"(?m)^ \* ?", "", comment[1]))


def test_the_examples_in_each_help_work(reader):
    for command in subcommands():
        example = re.search(r"^example: (.*\n(?: .*\n)*)", help_of(command), re.M)[1]
        reader.follow(re.sub(r"(?m)^ +", "", example))


@pytest.mark.parametrize(
    "page",
    [
        "\n\n    false\n",
        "\n\n    true # exits 1\n",
        "\n\n    $ echo one\n",
        "\n\n    $ echo one; echo two\n    o...\n",
        "\n\n    echo --target gdb:elsewhere.invalid:1\n",
        "\n\n    echo --target coral:1\n",
        "```c\nint main(void) { return missing; }\n```\n",
        "```ini\n[core]\nisa = none\n```\n",
        "```synopsis\noutboard run --missing\n```\n",
        "```\nno language\n```\n",
        "- A list\n  ```c\n  ```\n",
    ],
)
def test_a_wrong_page_fails(reader, page):
    with pytest.raises(AssertionError):
        reader.read(page)


# ---- What the pages refer to ----


def prose(page):
    return BLOCK.sub("", page.read_text())


def all_commands():
    shell = [block for page in PAGES for words, block in blocks(page.read_text()) if words == ["shell"]]
    return [command for block in shell for command, _ in commands(block)]


def text_beneath(*folders):
    files = (path for folder in folders for path in (ROOT / folder).rglob("*") if path.is_file())
    return "".join(path.read_text(errors="replace") for path in files)


def test_each_excuse_is_needed():
    assert [pattern for pattern in NOT_RUN if not any(re.match(pattern, line) for line in all_commands())] == []


def test_the_tables_of_benchmarks_exist():
    known = output_of(sys.executable, "-B", ROOT / "bench/run.py", "--help")
    named = re.findall(r"bench/run\.py((?: [a-z]+)+)", "".join(page.read_text() for page in PAGES))
    assert set() < set("".join(named).split()) <= set(re.findall(r"\w+", known))


def test_links_lead_to_files_and_headings():
    def anchors(page):
        return [re.sub(r"[^\w -]", "", line.lower()).replace(" ", "-") for line in re.findall(r"(?m)^#+ (.*)", prose(page))]

    def leads_somewhere(page, name, anchor):
        target = page.parent / name if name else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = [(page, *link) for page in PAGES for link in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page))]
    in_code = re.findall(r"(docs/[\w-]+\.md)#?([\w-]*)", text_beneath("bench", "device", "examples", "include", "machines", "src"))
    links += [(PAGES[0], *link) for link in in_code]
    assert [link for link in links if not leads_somewhere(*link)] == []


def test_each_page_sample_and_header_is_listed():
    def unlisted(page, form, paths):
        return [path.name for path in paths if form.format(path.name) not in prose(ROOT / page)]

    assert unlisted("README.md", "](docs/{}) |", PAGES[1:]) == []
    assert unlisted("docs/formats.md", "(../tests/samples/{})", ROOT.glob("tests/samples/*")) == []
    assert unlisted("docs/api.md", "| `{}` |", ROOT.glob("include/outboard/*")) == []


def quoted_in_prose():
    return " ".join(re.findall(r"`([^`]+)`", "".join(map(prose, PAGES))))


def test_the_names_in_the_prose_are_in_the_code():
    code = text_beneath("cmake", "device", "include", "src") + (ROOT / "CMakeLists.txt").read_text()
    name = r"\b(?:ob|OB|OUTBOARD)_\w+"
    patterns = {"ob_vision_OP", "ob_entry_NAME", "ob_signature_NAME"}
    assert set(re.findall(name, quoted_in_prose())) - set(re.findall(name, code)) == patterns


def test_the_manual_and_the_help_have_the_same_options():
    helped = options_in(help_of() + "".join(map(help_of, subcommands())))
    synopses = [block for page in PAGES for words, block in blocks(page.read_text()) if words == ["synopsis"]]
    described = options_in(" ".join([quoted_in_prose(), *synopses]))
    of_other_tools = {"--script", "--strip-all-gnu"}
    assert described - helped - of_other_tools == {"--machine"}  # the help has only its short form
    assert helped - described == set()
