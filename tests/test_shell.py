"""Outboard as a shell meets it: options, odd paths, full disks, closed pipes and signals."""

import contextlib
import json
import os
import re
import resource
import select
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import OUTBOARD, build, once, outboard, qemu_of, read_json, wait_until, write

PATIENCE = 60
RUNNERS = "run", "launch", "tile"

PROGRAM = r"""
#include <stdio.h>
int in[64], out[64];
int main(int argc, char **argv)
{
    char task = argc > 1 ? argv[1][0] : 0;
    for (int i = 0; i < 64; i++)
        out[i] = in[i] + i;
    puts("ready");
    while (task == 'c') /* chatter */
        puts("more and more and more and more and more and more and more and more and more");
    while (task == 'w') /* wait */
        getchar();
    return task == 'f' ? fgetc(fopen(argv[2], "r")) : 0;
}
"""

KERNELS = r"""
#include <outboard/kernel.h>
OB_KERNEL(twice, int *data) { data[ob_global_id(0)] *= 2; }
OB_KERNEL(chatter, int *data) { for (;;) ob_print("ready\n"); }
"""

# It ends with the tiles of 8x1 that are asked for, and never with any that a sweep starts with.
TILE_KERNEL = r"""
#include <outboard/tile.h>
OB_TILE_KERNEL(fill, .inputs = {OB_TILE_U8}, .outputs = {OB_TILE_U8})
{
    for (volatile int turns = 0; tile->width != 8 || tile->height != 1;)
        turns = 1 - turns;
    for (int x = 0; x < 8; x++)
        ((uint8_t *)ob_tile_row(&tile->out[0], 0))[x] = 7;
    return 0;
}
"""

OPTION_FOR = dict(
    run="--timeout",
    cc="--stack",
    launch="--global",
    tile="--border",
    report="--format",
    pack="--export",
    place="--label",
    serve="--bridge",
    inspect="--dump",
    machines="--set",
)


def make_files():
    build(PROGRAM, name="app.c")
    build(KERNELS, "-m", "refsi", name="kernels.c")
    outboard("pack", write("module.c", "int main(void) { return 0; }"), "-o", "module.obm")
    outboard("run", "app.elf", "--profile", "app.prof")
    write("fill.c", TILE_KERNEL)
    write("mine.ini", outboard("machines", "virt32").stdout)
    write("mine.ld", "answer = 42;")
    np.save("in.npy", np.arange(64, dtype="i4"))
    np.save("picture.npy", np.zeros((16, 16), "u1"))
    return "."


@pytest.fixture(autouse=True)
def files(own_folder, monkeypatch):
    """However a test's commands have ended, they have left no draft and no scratch folder."""
    shutil.copytree(once(make_files), ".", dirs_exist_ok=True)
    scratch = Path("scratch, it's \"odd\"").resolve()
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    yield
    assert [*scratch.iterdir(), *Path().rglob(".outboard*")] == []


def shell(line, **options):
    return outboard(*shlex.split(line), **options)


def usage_status(line):
    return 125 if line.split()[0] in RUNNERS else 2


def failure_status(line):
    return 125 if line.split()[0] in RUNNERS else 1


@contextlib.contextmanager
def started(line, **options):
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    with subprocess.Popen([OUTBOARD, *shlex.split(line)], **pipes | options) as process:
        try:
            yield process
        finally:
            process.kill()


def ended(process, status):
    """What it has said on stderr."""
    said = process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == status, said
    return said


# ---- Options ----


def test_every_command_is_tried_here():
    assert re.findall(r"^  (\w+)", outboard("--help").stdout, re.M) == list(OPTION_FOR)


@pytest.mark.parametrize("command, option", OPTION_FOR.items())
def test_every_command_reads_options_alike(command, option):
    def refusal(*words):
        done = outboard(command, *words, status=usage_status(command))
        assert not done.stdout
        return done.stderr

    assert outboard(command, "-h").stdout == outboard("help", command).stdout != ""
    missing = f"outboard: {option} needs a value; see outboard {command} --help\n"
    assert refusal(option) == refusal(option, "--set=a.b=c") == missing
    if command not in ("cc", "pack"):  # which leave the rest to the compiler
        assert refusal(f"{option}x=1") == f"outboard: {command} has no option {option}x; did you mean {option}?\n"
        assert refusal("--zzzzzz") == f"outboard: {command} has no option --zzzzzz; see outboard {command} --help\n"


@pytest.mark.parametrize(
    "line, words",
    [
        ("reprot", "there is no command 'reprot'; did you mean 'report'?"),
        ("--verison", "did you mean '--version'?"),
        ("run app.elf --stats=yes", "--stats takes no value"),
        ("run app.elf --json=", "--json takes the name of a file"),
        ("run app.c -I", "-I needs a value"),
        ("report app.prof -format json", "did you mean --format?"),
        ("report app.prof app.prof", "does not take 'app.prof'"),
        ("inspect -app.elf", "write ./-app.elf"),
        ("place - --size 1M", "cannot use stdin"),
        ("pack module.c -o -", "cannot go to stdout"),
        ("tile box3x3 -", "cannot read stdin"),
        ("run app.elf --json new --trace ./new", "--json and --trace would both be saved"),
        ("run app.elf --in in=in.npy --profile in.npy", "--profile would overwrite in.npy"),
        ("run app.elf -m mine.ini --json mine.ini", "--json would overwrite mine.ini"),
        ("run module.obm --flash data=in.npy --json in.npy", "--json would overwrite in.npy"),
        ("launch kernels.elf twice --global 1 in:in.npy --profile in.npy", "--profile would overwrite in.npy"),
        ("cc app.c -m mine.ini -o mine.ini", "-o would overwrite mine.ini"),
        ("cc app.c -Wl,-T,mine.ld -o mine.ld", "-o would overwrite mine.ld"),
        ("cc app.c -Xlinker --script=mine.ld -o mine.ld", "-o would overwrite mine.ld"),
        ("run app.c -Wl,mine.ld --json mine.ld", "--json would overwrite mine.ld"),
        ("run app.elf --json app.elf", "--json would overwrite app.elf"),
        ("run app.elf --expect out=in.npy --out out=in.npy", "--out would overwrite in.npy"),
        ("run app.elf --json - --out out=-", "--out and --json would both be saved"),
        ("run module.obm --profile module.obm.debug", "--profile would overwrite module.obm.debug"),
        ("run app.elf --json nowhere/", "cannot write nowhere/"),
        ("cc app.c -o fill.c", "-o would overwrite fill.c"),
        ("cc -c app.c -o fill.c", "-o would overwrite fill.c"),
        ("pack module.c -o fill.c", "-o would overwrite fill.c"),
        ("machines coral --set nonsense", "expected SECTION.KEY=VALUE"),
    ],
)
def test_wrong_usage(line, words):
    assert words in shell(line, status=usage_status(line)).stderr


def test_the_last_of_an_option_counts():
    shell("run app.elf --max-cycles 1 --max-cycles=1M --trace t --trace-cycles 50:60 --trace-cycles=:3")
    assert int(Path("t").read_text().split()[0]) < 3
    shell("launch kernels.elf twice --global 8,8 --global 4 inout:in.npy")
    assert list(np.load("in.npy")[:6]) == [0, 2, 4, 6, 4, 5]
    shell("place flash.img --size 1M --size fit app.c")
    assert os.path.getsize("flash.img") < 1 << 20


def test_data_may_be_updated_in_place():
    shell("run app.elf --in in=in.npy --out out=in.npy")
    assert np.array_equal(np.load("in.npy"), 2 * np.arange(64))


def test_a_failed_assertion_leaves_such_data_as_it_was():
    write("half.c", "#include <assert.h>\nint in[64];\nint main(void) { in[1] = 9; assert(!in[2]); }")
    assert "assertion failed" in shell("run half.c --in in=in.npy --out in=in.npy", status=134).stderr
    assert np.array_equal(np.load("in.npy"), np.arange(64))


def test_a_symbol_for_the_linker_is_not_taken_for_a_file():
    shell(f"cc app.c -Wl,-u,main -o {write('main', 'old')}")
    assert shell("run main").stdout == "ready\n"


def test_a_program_is_not_taken_for_a_file_of_options():
    shutil.copy("app.elf", "@app")
    assert "--json would overwrite @app" in shell("run @app --json @app", status=125).stderr


def test_assembly_may_replace_assembly():
    shell(f"cc -S app.c -o {write('app.s', 'old')}")
    assert "main:" in Path("app.s").read_text()


def test_an_output_follows_a_link_to_a_file_that_is_yet_to_be_made():
    os.mkdir("results")
    os.symlink("last.json", "results/link.json")
    os.symlink("results/link.json", "result.json")
    shell("run app.elf --json result.json")
    assert Path("result.json").is_symlink() and json.loads(Path("results/last.json").read_text())["outcome"] == "exit"


def test_a_dash_is_stdin_or_stdout():
    def piped(line, data):
        return subprocess.run([OUTBOARD, *line.split()], input=data, stdout=subprocess.PIPE, check=True).stdout

    elf = piped("cc -x c - -o -", b"int a = 5; int main(void) { return 0; }")
    assert piped("run - --out a=-", elf) == b"\5\0\0\0"
    assert json.loads(piped("report - --format json -o -", piped("run - --profile -", elf)))
    assert piped("run app.elf --in in=- --out out=-", bytes(256)) == np.arange(64, dtype="<i4").tobytes()
    assert piped("machines -", Path("mine.ini").read_bytes()) == Path("mine.ini").read_bytes()
    assert not Path("-").exists()


@pytest.mark.parametrize("option", ["--profile=", "--json=", "--out=out="])
def test_a_file_has_stdout_to_itself(option):
    with open("saved", "w") as saved, started(f"run app.elf {option}- --print in", stdout=saved) as process:
        assert ended(process, 0).startswith("ready\nin = 0 0 ")
    if option == "--profile=":
        assert "main" in shell("report saved").stdout
    elif option == "--json=":
        assert read_json("saved")["outcome"] == "exit"
    else:
        assert np.array_equal(np.fromfile("saved", "<i4"), np.arange(64))


def test_the_console_and_a_trace_share_a_file():
    shell("run app.elf --trace alone")
    with open("both", "w") as both, started("run app.elf --trace -", stdout=both) as process:
        ended(process, 0)
    assert Path("both").read_text().replace("ready\n", "") == Path("alone").read_text()


@pytest.mark.parametrize("name", ["/dev/stderr", "/dev/fd/2"])
def test_a_trace_and_the_stats_share_a_file(name):
    line = "run app.elf --stats --trace-cycles :3 --trace"
    shell(f"{line} alone")
    with open("both", "w") as both, started(f"{line} {name}", stderr=both) as process:
        ended(process, 0)
    assert Path("both").read_text().startswith(Path("alone").read_text() + "cycles ")


def test_a_descriptor_for_reading_is_not_written():
    with open(write("old", "old")) as old, started("run app.elf --json /dev/fd/0", stdin=old) as process:
        assert "cannot write /dev/fd/0: Bad file descriptor" in ended(process, 125)
    assert Path("old").read_text() == "old"


def test_the_side_files_of_a_stream_go_in_the_current_folder():
    """This is what `-o -` means, but by this name a mistake cannot leave a file in /dev."""
    assert shell("cc -MD app.c -o /dev/fd/1").stdout.startswith("\x7fELF")
    assert "app.c" in Path("a.d").read_text() and not Path("a.elf").exists()


# ---- Paths ----


def test_paths_with_spaces_quotes_and_a_leading_dash():
    odd = "-it's \"an odd\" $name"
    for name in "app.c", "kernels.c", "module.c", "fill.c", "mine.ini", "in.npy", "picture.npy":
        os.rename(name, f"{odd} {name}")
    os.mkdir(odd)
    write(f"{odd}/{odd}", "*")
    machine, data = ["-m", f"{odd} mine.ini"], f"{odd} in.npy"

    outboard("cc", *machine, "-o", f"{odd}.elf", "--", f"{odd} app.c")
    outboard("cc", "-c", "-o", f"{odd}.o", "--", f"{odd} app.c")
    assert "fits virt32" in outboard("inspect", *machine, "--", f"{odd}.elf").stdout
    assert "[machine]" in outboard("machines", "--", machine[1]).stdout
    assert f"write ./{odd}.elf" in outboard("run", f"{odd}.elf", status=125).stderr
    outputs = ["--out", f"out={odd}.npy", "--json", f"{odd}.json", "--profile", f"{odd}.prof", "--trace", f"{odd}.txt"]
    for program in f"{odd}.elf", f"{odd}.o", f"{odd} app.c":
        outboard("run", *machine, "--in", f"in={data}", *outputs, "--dir", odd, "--", program, "f", odd, status=ord("*"))
        assert np.array_equal(np.load(f"{odd}.npy"), 2 * np.arange(64))
        os.remove(f"{odd}.npy")
    assert read_json(f"{odd}.json")["exit_code"] == ord("*")
    outboard("report", "--annotate", "main", "-o", f"{odd}.txt", "--", f"{odd}.prof")
    assert 'puts("ready")' in Path(f"{odd}.txt").read_text()
    assert "cycles" in outboard("inspect", "--", f"{odd}.prof").stdout

    outboard("launch", "--global", 64, "--", f"{odd} kernels.c", "twice", f"inout:{data}")
    assert np.array_equal(np.load(data), 2 * np.arange(64))
    outboard("tile", "--tile", "8x1", "-o", f"{odd}.npy", "--", f"{odd} fill.c:fill", f"{odd} picture.npy")
    assert np.array_equal(np.load(f"{odd}.npy"), np.full((16, 16), 7))

    outboard("pack", "-o", f"{odd}.obm", "--", f"{odd} module.c")
    outboard("place", "--size", "fit", "--", f"{odd}.img", f"-a b's.obm={odd}.obm")
    assert " -a b's.obm" in outboard("inspect", "--", f"{odd}.img").stdout
    outboard("run", "--flash", f"{odd}.img", "--", f"{odd}.obm")


# ---- A full disk ----

WRITERS = [
    "run app.elf --json {}",
    "run app.elf --out out={}",
    "run app.elf --profile {}",
    "run app.elf --trace {}",
    "launch kernels.elf twice --global 1 out:{}:i32:64",
    "report app.prof -o {}",
]
PRINTERS = ["--help", "run --help", "machines", "inspect app.elf", "report app.prof", "serve --bridge 0", "run app.elf"]


def limited_to(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize("line", [*WRITERS, "cc -c app.c -o {}"])
def test_an_old_file_outlasts_a_failed_write(line):
    said = shell(line.format(write("old", "old")), status=failure_status(line), preexec_fn=limited_to(64)).stderr
    assert "File too large" in said and "Stack dump" not in said
    assert Path("old").read_text() == "old"


def test_an_old_program_outlasts_a_link_that_lacks_one_byte():
    shell("cc -c app.c")
    shell("cc app.o -o old")
    limit = limited_to(os.path.getsize("old") - 1)
    said = shell(f"cc app.o -o {write('old', 'old')}", status=1, preexec_fn=limit).stderr
    assert "File too large" in said and "Stack dump" not in said
    assert Path("old").read_text() == "old"


def test_an_old_module_outlasts_a_failed_write_of_its_side_file():
    os.symlink("/dev/full", "old.debug")
    said = shell(f"pack module.c -o {write('old', 'old')}", status=1).stderr
    assert "cannot write old.debug: No space left on device" in said
    assert Path("old").read_text() == "old"


@pytest.mark.parametrize("line", [*WRITERS, "cc app.c -o {}", "tile fill.c picture.npy --tile 8x1 -o {}"])
def test_a_full_device_is_a_failure(line):
    said = shell(line.format("/dev/full"), status=failure_status(line)).stderr
    assert "cannot write /dev/full: No space left on device" in said


def test_an_old_image_outlasts_a_failed_write():
    shell("place flash.img --size 64K app.c")
    before = Path("flash.img").read_bytes()
    assert "File too large" in shell("place flash.img fill.c", status=1, preexec_fn=limited_to(4096)).stderr
    assert Path("flash.img").read_bytes() == before


@pytest.mark.parametrize("failing", ["--out in=/dev/full", "--profile /dev/full", "--trace /dev/full --trace-cycles :9"])
def test_one_failed_output_does_not_cost_the_others(failing):
    shell(f"run app.elf {failing} --out out=out.npy --json result.json", status=125)
    assert np.array_equal(np.load("out.npy"), np.arange(64)) and read_json()["outcome"] == "exit"


@pytest.mark.parametrize(
    "line", ["launch kernels.elf twice --global 1 out:{}:i32:64", "tile fill.c picture.npy --tile 8x1 -o {}"]
)
def test_a_failed_profile_does_not_cost_a_kernels_output(line):
    shell(line.format("plain.npy"))
    shell(line.format("out.npy") + " --profile /dev/full --json result.json", status=125)
    assert np.array_equal(np.load("out.npy"), np.load("plain.npy")) and read_json()["outcome"] == "exit"


def test_a_failed_trace_stops_a_run_and_the_other_records_are_saved():
    line = "run app.elf --trace /dev/full --out out=out.npy --profile new.prof --json result.json -- chatter"
    said = shell(line, status=125).stderr.splitlines()
    assert said[0] == "outboard: cannot write /dev/full: No space left on device"
    assert len(said) == 2 and said[1].startswith("outboard: out.npy is not saved")
    assert read_json()["limit"]["kind"] == "interrupted" and "Counted" in shell("report new.prof").stdout


@pytest.mark.parametrize("line", [*PRINTERS, "run app.elf -- chatter"])
def test_a_full_stdout_is_a_failure(line):
    with open("/dev/full", "w") as full, started(line, stdout=full) as process:
        assert ended(process, failure_status(line)) == "outboard: cannot write to stdout: No space left on device\n"


def test_stats_that_cannot_be_written_are_a_failure():
    with open("/dev/full", "w") as full, started("run app.elf --stats", stderr=full) as process:
        ended(process, 125)


def test_a_closed_stdout_is_not_taken_for_a_file():
    with started("run app.elf --trace trace --trace-cycles :9 -- chatter", preexec_fn=lambda: os.close(1)) as process:
        assert "cannot write to stdout" in ended(process, 125)
    assert "more" not in Path("trace").read_text()


# ---- A closed pipe ----


@contextlib.contextmanager
def unread_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as pipe:
        yield pipe


@pytest.mark.parametrize(
    "line", [*PRINTERS, "run app.elf --trace -", "run app.elf --out out=-", "cc app.c -o -", "cc -E app.c"]
)
def test_a_closed_pipe_ends_it_quietly(line):
    with unread_pipe() as pipe, started(line, stdout=pipe) as process:
        assert ended(process, -signal.SIGPIPE) == ("ready\n" if "--out" in line else "")


def test_a_closed_pipe_for_the_compilers_messages():
    write("bad.c", "#error no")
    with unread_pipe() as pipe, started("cc bad.c", stderr=pipe) as process:
        ended(process, -signal.SIGPIPE)


@pytest.mark.parametrize(
    "line",
    [
        "run --out out=out.npy --profile new.prof app.elf -- chatter",
        "run --out out=out.npy -m stm32f4 app.c -- chatter",
        "launch --profile new.prof kernels.elf chatter --global 1 out:out.npy:u8:4",
    ],
)
def test_head_stops_a_run_and_the_records_are_saved(line):
    with started(line.replace(" ", " --json result.json ", 1)) as process:
        assert process.stdout.readline() == "ready\n"
        qemu = qemu_of(process)
        process.stdout.close()
        said = ended(process, -signal.SIGPIPE)
    assert said.startswith("outboard: out.npy is not saved") and said.count("\n") == 1
    assert not Path("out.npy").exists() and read_json()["limit"]["kind"] == "interrupted"
    assert bool(qemu) == ("stm32f4" in line) and not Path(f"/proc/{qemu}").exists()
    if "--profile" in line:
        assert "Counted" in shell("report new.prof").stdout


def test_a_closed_pipe_is_a_failure_where_sigpipe_is_ignored():
    with unread_pipe() as pipe, started("run app.elf -- chatter", stdout=pipe, restore_signals=False) as process:
        assert ended(process, 125) == "outboard: cannot write to stdout: Broken pipe\n"


# ---- Signals ----


def open_if_read(fifo):
    with contextlib.suppress(OSError):
        return open(os.open(fifo, os.O_WRONLY | os.O_NONBLOCK), "wb")


def has_no_reader(pipe):
    poll = select.poll()
    poll.register(pipe, select.POLLERR)
    return poll.poll(1000 * PATIENCE) != []


@pytest.mark.parametrize(
    "line, number",
    [
        ("cc slow.c -o old", signal.SIGINT),
        ("cc -c slow.c -o old", signal.SIGTERM),
        ("pack slow.c -o old", signal.SIGHUP),
        ("run slow.c --json old", signal.SIGTERM),
        ("run module.obm slow.c --json old", signal.SIGINT),
        ("launch slow.c slow --global 1 --json old", signal.SIGINT),
        ("tile slow.c picture.npy -o old", signal.SIGTERM),
    ],
)
def test_a_signal_stops_a_build(line, number):
    os.mkfifo("never.h")
    write("slow.c", '#include "never.h"')
    write("old", "old")
    with started(line) as process, wait_until(lambda: open_if_read("never.h")) as header:
        process.send_signal(number)
        assert ended(process, -number) == ""
        assert has_no_reader(header)  # the compiler is gone
    assert Path("old").read_text() == "old"


@contextlib.contextmanager
def compiling_as_a_job(**options):
    """The job, and the pipe from which its compiler is waiting to read a header."""
    os.mkfifo("never.h")
    write("slow.c", '#include "never.h"')
    with started("cc -c slow.c", process_group=0, **options) as job, wait_until(lambda: open_if_read("never.h")) as header:
        yield job, header


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_to_the_job_reaches_the_compiler(number):
    """SIGKILL cannot be passed on, so it stands for all of job control. It leaves the scratch folder."""
    with compiling_as_a_job(env=os.environ | {"TMPDIR": os.getcwd()}) as (job, header):
        os.killpg(job.pid, number)
        assert ended(job, -number) == ""
        assert has_no_reader(header)
    assert not Path("slow.o").exists()


def test_a_build_under_nohup_outlasts_a_hangup():
    with compiling_as_a_job(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)) as (job, header):
        os.killpg(job.pid, signal.SIGHUP)
        header.close()
        assert ended(job, 0) == ""
    assert Path("slow.o").read_bytes().startswith(b"\x7fELF")


@pytest.mark.parametrize(
    "line, number",
    [
        ("run --out out=old app.elf -- wait", signal.SIGINT),
        ("run --out out=old app.elf -- wait", signal.SIGHUP),
        ("run --out out=old -m stm32f4 app.c -- wait", signal.SIGTERM),
        ("launch kernels.elf chatter --global 4 --threads 2 out:old:u8:4", signal.SIGTERM),
    ],
)
def test_a_signal_ends_a_run_with_a_report(line, number):
    write("old", "old")
    with started(line.replace(" ", " --json result.json ", 1)) as process:
        assert process.stdout.readline() == "ready\n"
        qemu = qemu_of(process)
        process.send_signal(number)
        assert "was interrupted" in ended(process, -number)
    assert read_json()["limit"]["kind"] == "interrupted" and Path("old").read_text() == "old"
    assert bool(qemu) == ("stm32f4" in line) and not Path(f"/proc/{qemu}").exists()


def test_a_signal_ends_a_sweep_and_the_first_run_is_kept():
    with started("tile fill.c picture.npy --tile 8x1 -o out.npy --sweep --json result.json") as process:
        assert process.stderr.readline().startswith("16x16 in")
        process.send_signal(signal.SIGINT)
        ended(process, -signal.SIGINT)
    assert np.array_equal(np.load("out.npy"), np.full((16, 16), 7)) and read_json()["outcome"] == "exit"


def test_a_signal_ends_the_wait_for_gdb():
    with started("run app.elf --gdb 0 --json result.json") as process:
        assert "waiting for GDB" in process.stderr.readline()
        process.terminate()
        ended(process, -signal.SIGTERM)
    assert read_json()["limit"]["kind"] == "interrupted"


def test_serve_takes_sigterm_as_its_usual_end():
    with started("serve --bridge 0") as process:
        assert "listening" in process.stdout.readline()
        process.terminate()
        assert ended(process, 0) == ""


def test_insisting_ends_a_run_whose_report_is_stuck():
    os.mkfifo("unread")
    with started("run app.elf --json unread -- wait") as process:
        assert process.stdout.readline() == "ready\n"
        for _ in range(10 * PATIENCE):
            process.send_signal(signal.SIGINT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0.1)
        assert process.returncode == -signal.SIGINT
