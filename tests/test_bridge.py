"""--target coral:HOST:PORT against mocks of the RTL's bridge, and `serve` against a client of our own."""

import os
import pty
import random
import socket
import struct
import subprocess
import time
from pathlib import Path

import pytest
from conftest import BUILD, OUTBOARD, PROGRAMS, ROOT, closed_port, outboard, output_of, read_json, symbols_of, write
from coral_bridge import (
    BUS_ERROR, COMMAND, CONTROL, DTCM, IDLE, PACKED_WRITE, POLL_REG, READ_REG, READ_STATUS, REPLY, REQUEST, V2_READ,
    V2_WRITE, WAITING, WRITE_REG, WRITE_STATUS, Client, Mock, PaperChip, ServedChip, receive, serving,
)  # fmt: skip

VERSIONS = pytest.mark.parametrize("version", [1, 2])
MPAUSE = ".word 0x08000073"

# Laid out and ended as Coral's own runtime does it. main returns `how`, or what a large one points at.
FOREIGN = f"""
    .text
    ebreak
    .balign 64
    .globl _start, main, coralnpu_exception_handler
    .type main, @function
    .type coralnpu_exception_handler, @function
_start:
    la t0, coralnpu_exception_handler
    csrw mtvec, t0
    li t0, 0x0badd00d
    sw t0, _ret, t1
    call main
    sw a0, _ret, t0
    beqz a0, 1f
    ebreak
1:  {MPAUSE}
main:
    lw a0, how
    li t0, 256
    bltu a0, t0, 1f
    lw a0, (a0)
1:  ret
    .size main, . - main
coralnpu_exception_handler:
    ebreak
    .size coralnpu_exception_handler, 4
    .data
    .macro variable name, size
    .globl \\name
    .type \\name, @object
\\name: .fill \\size, 1, 0x11
    .size \\name, \\size
    .endm
    variable _ret, 4
    variable how, 4
    variable before, 3
    variable small, 2
    variable across, 21
    variable large, 20001
    variable after, 5
    .bss
    .globl cleared
cleared: .zero 4
    .size cleared, 4
"""

# Coral's semihosting goes on at either flag, and then calls again at once.
EAGER = """
    .globl _start, tohost, fromhost, fromhost_ready
_start:
    li s0, '0'
1:  la a0, call
    li t0, 64
    sw t0, (a0)
    sb s0, digit, t0
    sw a0, tohost, t0
2:  lw t0, fromhost
    lw t1, fromhost_ready
    or t0, t0, t1
    beqz t0, 2b
    sw zero, fromhost, t0
    sw zero, fromhost_ready, t0
    addi s0, s0, 1
    li t0, '9'
    ble s0, t0, 1b
    li t0, 5 << 1 | 1
    sw t0, tohost, t1
    j .
    .data
    .irp name, tohost, fromhost, fromhost_ready, digit
    .balign 64
\\name: .dword 0
    .endr
call: .dword 0, 1
    .word digit, 0
    .dword 1, 0, 0, 0, 0
"""


@pytest.fixture(scope="module")
def elf(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    sources = {
        "foreign": ["-m", "coral", "-nostdlib", "-g", write(folder / "foreign.S", FOREIGN)],
        "eager": ["-m", "coral", "-nostdlib", write(folder / "eager.S", EAGER)],
        "mailbox": ["-m", "coral-soc", PROGRAMS / "mailbox.c"],
        "neighbours": ["-m", "coral-soc", PROGRAMS / "neighbours.c"],
        "scale": ["-m", "coral", ROOT / "examples/scale.c"],
    }
    for name, arguments in sources.items():
        outboard("cc", *arguments, "-o", folder / name)
    return lambda name: folder / name


@pytest.fixture(scope="module")
def server():
    with serving("--bridge", "0") as running:
        yield running


# ---- The client, on a chip of paper ----


@VERSIONS
def test_loads_boots_and_reads_back_without_touching_a_neighbour(elf, version):
    dice, at = random.Random(version), symbols_of(elf("foreign"))
    inputs = {name: dice.randbytes(size) for name, size in (("small", 2), ("across", 21), ("large", 20001))}
    chip = PaperChip(junk=dice)
    expected = bytearray(chip.memories[DTCM])
    data = b"\x11" * 11 + b"".join(inputs.values()) + b"\x11" * 5

    def reverse(chip):
        chip.at_start = bytes(chip.memories[DTCM])
        chip.view(at["large"], 20001)[:] = inputs["large"][::-1]
        return 1

    chip.program, mock = reverse, Mock(version, chip)
    for name, value in inputs.items():
        Path(name).write_bytes(value)
    options = [f"--in={name}={name}" for name in inputs]
    outboard("run", elf("foreign"), mock.target, *options, "--out", "large=out", "--json", "result.json")

    spared = at["__bss_end__"] - DTCM
    assert chip.at_start[: len(data)] == data and chip.at_start[spared:] == expected[spared:]
    assert chip.started_at == at["_start"] != 0
    assert chip.resets[0] == 3 and chip.resets[-3:] == [3, 1, 0]
    assert Path("out").read_bytes() == inputs["large"][::-1]
    assert (read_json()["outcome"], read_json()["cycles"], read_json()["instructions"]) == ("exit", None, None)
    assert len(mock.requests) < 20001 / 16  # Coral's loader takes ten for each line that it reads


@VERSIONS
def test_names_a_chip_that_is_not_the_machine(elf, version):
    highmem = PaperChip(memories=[(0, 1 << 20)])
    assert "no control block at 0x30000" in outboard("run", elf("scale"), Mock(version, highmem).target, status=125).stderr
    small = PaperChip(memories=[(0, 0x2000), (DTCM, 0x1000)])
    said = outboard("run", elf("foreign"), Mock(version, small).target, status=125).stderr
    assert ("bus error in writing" if version == 1 else "does not keep what is written") in said
    assert small.started_at is None


def test_says_so_if_the_entry_point_cannot_be_set(elf):
    class Deaf(PaperChip):
        def write(self, address, data):
            return address == CONTROL + 4 or super().write(address, data)

    chip = Deaf()
    assert "cannot set PC_START" in outboard("run", elf("foreign"), Mock(2, chip).target, status=125).stderr
    assert chip.started_at is None


def test_a_timeout_stops_the_clock_and_invents_no_place(elf):
    chip = PaperChip(lambda chip: 0)
    chip.mirrors = (0, symbols_of(elf("foreign"))["main"], 0x1234, 5)
    done = outboard("run", elf("foreign"), Mock(2, chip).target, "--timeout=0.3", "--json=result.json", status=124)
    assert "last trap was at" in done.stderr and "in main" in done.stderr and "mcause 0x5 and mtval 0x1234" in done.stderr
    assert (read_json()["limit"]["kind"], read_json()["limit"]["pc"], read_json()["limit"]["backtrace"]) == ("time", None, [])
    assert chip.resets[-2:] == [0, 2]


@pytest.mark.parametrize("option", ["--check", "--stats", "--region=main", "--engine=jit", "--max-cycles=9", "--gdb=0", "--trace=t"])
def test_refuses_what_the_bridge_cannot_do(elf, option):
    chip = PaperChip()
    said = outboard("run", elf("foreign"), Mock(2, chip).target, option, status=125).stderr
    assert option.split("=")[0].lstrip("-") in said and chip.started_at is None


def test_refuses_bad_targets(elf):
    with closed_port() as port:
        target = f"coral:127.0.0.1:{port}"
        for options, words in (
            (["--target", target], "Connection refused"),
            (["--target", target, "-m", "virt32"], "virt32 is not one"),
            (["--target", "coral:127.0.0.1:port"], "not an address"),
            (["--target", "coral"], "coral:HOST:PORT"),
        ):
            assert words in outboard("run", elf("foreign"), *options, status=125).stderr


def test_a_terminal_shows_the_loading(elf):
    ours, theirs = pty.openpty()
    subprocess.run([OUTBOARD, "run", elf("foreign"), Mock(2, PaperChip()).target], stderr=theirs, check=True)
    shown = os.read(ours, 4096).decode()
    assert "loading 0x10000: 8 of 20 KiB" in shown and shown.endswith("\r\033[K")


# ---- Faulty peers ----


def failing_at(when, fault):
    def send(connection, number, reply):
        if number < when:
            connection.sendall(reply)
        else:
            fault(connection, reply)

    return send


def close_midway(connection, reply):
    connection.sendall(reply[:4])
    connection.shutdown(socket.SHUT_RDWR)


def trickle(connection, reply):
    for byte in reply:
        time.sleep(0.1)
        connection.send(bytes([byte]))


FAULTS = {
    "stalled": lambda connection, reply: None,
    "has stalled": trickle,
    "closed the connection": close_midway,
    "not in its protocol": lambda connection, reply: connection.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n"),
    "no answer from the simulated chip": lambda connection, reply: connection.sendall(REPLY.pack(0, 0)),
}


@pytest.mark.parametrize("words", FAULTS)
@pytest.mark.parametrize("version, when", [(1, 1), (1, 150), (2, 40)])
def test_a_faulty_peer_ends_the_run_with_the_cause(elf, words, version, when):
    mock = Mock(version, PaperChip(lambda chip: 0), failing_at(when, FAULTS[words]))
    said = outboard("run", elf("scale"), mock.target, "--timeout=0.4", status=125).stderr
    assert words in said and "the bridge at 127.0.0.1" in said


def test_a_transfer_that_stays_busy_ends_the_run(elf):
    mock = Mock(1, PaperChip(), failing_at(3, lambda connection, reply: connection.sendall(REPLY.pack(0, 1))))
    assert "has stalled" in outboard("run", elf("scale"), mock.target, "--timeout=0.2", status=125).stderr


def test_a_peer_that_goes_at_any_moment_is_never_taken_for_the_programs_fault(elf, server):
    def run(when, status):
        mock = Mock(2, ServedChip(server.port), failing_at(when, close_midway))
        done = subprocess.run([OUTBOARD, "run", elf("foreign"), mock.target, "--in=how=i32:3", "--print=how"], capture_output=True)
        assert done.returncode == (125 if len(mock.requests) >= when else status), done.stderr
        return len(mock.requests)

    for when in range(1, run(1000, 3) + 1):
        run(when, 3)


@VERSIONS
def test_replies_may_come_in_pieces(elf, version):
    dice = random.Random(version)

    def split(connection, number, reply):
        cut = dice.randrange(1, len(reply))
        connection.sendall(reply[:cut])
        time.sleep(0.001)
        connection.sendall(reply[cut:])

    done = outboard("run", elf("foreign"), Mock(version, PaperChip(), split).target, "--in=small=u8:1,2", "--print=small:u8")
    assert done.stdout == "small = 1 2\n"


# ---- The client, on a real core ----


@VERSIONS
def test_our_runtime_has_its_whole_host(elf, server, version):
    write("file.txt", ">")
    options = ["--in=early=42", "--in=late=1,2,3,4,5", "--print=sum", "--dir=.", "--", "7", "two words"]
    done = outboard("run", elf("mailbox"), Mock(version, ServedChip(server.port)).target, *options, stdin="typed", status=7)
    assert (done.stdout, done.stderr) == ("constructed\n7\ntwo words\n>typed|42 15 7sum = 15\n", "!\n")


@pytest.mark.parametrize("ending", ["load", "store", "illegal", "jump", "ecall"])
def test_a_fault_reads_as_it_does_on_the_simulator(elf, server, ending):
    here, there = (
        outboard("run", elf("mailbox"), f"--target={target}", "--", ending, status=126)
        for target in ("sim", f"coral:127.0.0.1:{server.port}")
    )
    only_simulated = [line for line in here.stderr.splitlines() if line not in there.stderr.splitlines()]
    assert all("It was reached by" in line for line in only_simulated), there.stderr
    assert here.stdout == there.stdout and there.stdout.endswith("|0 -1 7")


def test_a_program_that_hangs_gives_up_its_last_words(elf, server):
    done = outboard("run", elf("mailbox"), f"--target=coral:127.0.0.1:{server.port}", "--timeout=1", "--", "hang", status=124)
    assert done.stdout.endswith("|0 -1 7")


def test_a_write_to_part_of_a_line_loses_no_store_of_the_cores(elf, server):
    text = "one byte at a time\n"
    assert outboard("run", elf("neighbours"), Mock(2, ServedChip(server.port)).target, stdin=text).stdout == text


def test_a_foreign_program_gets_data_and_the_mirrored_trap(elf, server):
    run = ["run", elf("foreign"), f"--target=coral:127.0.0.1:{server.port}", "--json=result.json"]
    outboard(*run, "--in=how=i32:0")
    outboard(*run, "--in=how=i32:9", status=9)
    assert "place it in .data" in outboard(*run, "--in=cleared=i32:1", status=125).stderr
    assert "a load from a bad address" in outboard(*run, "--in=how=i32:0x50000000", status=126).stderr
    fault = read_json()["fault"]
    assert (fault["cause"], fault["function"], fault["registers"]) == ("trap", "main", {})
    assert FOREIGN.splitlines()[fault["line"] - 1].strip() == "lw a0, (a0)"


def test_a_trap_is_a_fault_whatever_ret_was_left_with(server):
    outboard("cc", "-m", "coral", "-nostdlib", write("stale.S", FOREIGN.replace("0x0badd00d", "7")), "-o", "stale.elf")
    outboard("run", "stale.elf", f"--target=coral:127.0.0.1:{server.port}", "--in=how=i32:0x50000000", status=126)


def test_a_foreign_programs_calls_are_each_answered_once(elf, server):
    done = outboard("run", elf("eager"), Mock(2, ServedChip(server.port)).target, "--timeout=20", status=5)
    assert done.stdout == "0123456789"


def test_two_callbacks_boot_coral(elf):
    printed = output_of(BUILD / "tests/own_bus", elf("scale"))
    assert printed.split() == [f"{1.5 * n:g}" for n in range(1, 9)]


# ---- serve ----


@pytest.mark.parametrize("version, options", [(1, []), (2, []), (1, ["--protocol=1"]), (2, ["--protocol=2"])])
def test_a_loader_that_leaves_gets_the_console_on_the_uart(elf, version, options):
    with serving(*options, env={**os.environ, "SPI_DPI_PORT": "0"}) as server:
        loader = Client(server.port, version)
        assert loader.ask(POLL_REG, READ_STATUS, 0, 20) == (options != ["--protocol=2"])
        assert loader.words(CONTROL) == (3, 0, 0, 0)
        loader.boot(elf("mailbox"))
        loader.socket.close()
        assert server.stdout.readline() == "constructed\n"
        assert Client(server.port, version).await_halt() == 1
    assert "the core halted at" in server.err


def test_lines_come_back_through_either_version(server):
    dice, model, base = random.Random(1), bytearray(0x8000), 0x80000000
    clients = [Client(server.port, version) for version in (1, 2)]
    for _ in range(200):
        size = 16 * dice.choice([1, 2, 17, 255])
        at = 16 * dice.randrange((len(model) - size) // 16)
        if dice.random() < 0.5:
            model[at : at + size] = dice.randbytes(size)
            dice.choice(clients).write(base + at, model[at : at + size])
        else:
            assert dice.choice(clients).read(base + at, size) == model[at : at + size]
    whole = dice.randbytes(1 << 20)
    clients[1].write(base, whole)
    assert clients[1].read(base, len(whole)) == whole


def test_the_control_block_takes_lines_as_the_rtl_does(elf, server):
    client, at = Client(server.port), symbols_of(elf("foreign"))
    client.write(CONTROL + 4, struct.pack("<4I", 9, 0, 9, 9))
    client.boot(elf("foreign"))
    assert client.await_halt() == 3 and client.words(CONTROL + 0x100) == (0, 0, 0, 25)  # the ebreak at 0
    client.write(CONTROL, struct.pack("<4I", 3, at["_start"], 9, 9))
    assert client.words(CONTROL) == (3, 0, 0, 0)
    client.write(CONTROL + 4, struct.pack("<4I", 9, at["_start"], 9, 9))
    client.write(DTCM, bytes(16))
    client.write(CONTROL, bytes(16))
    assert client.await_halt() == 1 and client.words(CONTROL) == (0, at["_start"], 1, 0)
    client.write(CONTROL + 4, bytes(16))


def test_tells_of_the_trap_that_halted_the_core(elf):
    with serving("--bridge=0") as server:
        outboard("run", elf("foreign"), f"--target=coral:127.0.0.1:{server.port}", "--in=how=i32:0x50000000", status=126)
    assert "the first trap was: load access fault" in server.err and "mtval 0x50000000" in server.err


def test_says_so_if_a_loader_sets_the_entry_point_in_vain():
    with serving("--bridge=0") as server:
        Client(server.port).write(CONTROL, struct.pack("<4I", 3, 0x40, 0, 0))
    assert "PC_START stays 0x0" in server.err and "to make it 0x40, send the line to 0x30004" in server.err


def test_a_server_with_both_versions_steers_our_client_to_the_second(elf, server):
    def relay(connection, number, reply):
        connection.sendall(REPLY.pack(offer, 1) if number == 1 else reply)

    assert Client(server.port).ask(IDLE, 0, 0, 20) == 0
    offer = Client(server.port).ask(IDLE, 0, int.from_bytes(b"ob"), 20)
    mock = Mock(2, PaperChip(), relay)
    outboard("run", elf("foreign"), mock.target)
    assert {kind for kind, _, _ in mock.requests} == {IDLE, V2_READ, V2_WRITE}


def test_only_version_1_reports_a_bus_error():
    with serving("--bridge=0") as server:
        client = Client(server.port)
        client.write(0x40010010, b"x" * 16)  # a UART, which the bridge does not reach
        assert client.read(0x50000000) == bytes(16)
        client.ask(PACKED_WRITE, 0x18000, 0, 1, bytes(16))
        assert client.ask(POLL_REG, WRITE_STATUS, BUS_ERROR, 20) == 1
        client.ask(PACKED_WRITE, DTCM, 0, 1, b"y" * 16)  # ignored, until the error is cleared
        assert client.read(DTCM) == bytes(16)
        client.ask(WRITE_REG, COMMAND, 0)
        assert client.ask(POLL_REG, WRITE_STATUS, 0, 20) == 1 and client.ask(READ_REG, WAITING) == 0
    assert server.out == "" and server.err.count("bus error") == 3


def test_outlives_any_client(elf):
    dice = random.Random(2)
    with serving("--bridge=0", "--set=ddr.size=1M") as server:
        stalled = [Client(server.port) for _ in range(20)]
        stalled[-1].socket.sendall(REQUEST.pack(V2_WRITE, DTCM, 0, 3) + b"half")
        stalled[-2].socket.sendall(REQUEST.pack(V2_READ, 0x80000000, 0, 65535) * 30)  # and reads none of it

        greedy = Client(server.port)
        greedy.socket.sendall(REQUEST.pack(V2_WRITE, 0, 0, 65536))
        assert greedy.socket.recv(1) == b""
        for _ in range(30):
            with socket.create_connection(("127.0.0.1", server.port)) as babbler:
                babbler.sendall(dice.randbytes(dice.randrange(200)))

        wild = Client(server.port)
        assert wild.ask(200, 1, 2, 3) == 0
        for _ in range(300):
            kind, count = dice.randrange(10), dice.choice([0, 1, 255, 256, 257])
            address = dice.choice([0, 6, 15, DTCM + 3, CONTROL, CONTROL + 4, 0xFFFFFFF0, dice.randrange(16)])
            payload = dice.randbytes({PACKED_WRITE: 16 * count, V2_WRITE: 16 * count + 16}.get(kind, 0))
            wild.ask(kind, address, dice.choice([0, 1, 2, dice.getrandbits(64)]), count, payload)
            receive(wild.socket, {4: count, V2_READ: 16 * count + 16}.get(kind, 0))

        slow = Client(server.port)
        for byte in REQUEST.pack(IDLE, 0, 0, 20):
            slow.socket.send(bytes([byte]))
        assert receive(slow.socket, REPLY.size) == REPLY.pack(0, 1)
        done = outboard("run", elf("scale"), f"--target=coral:127.0.0.1:{server.port}", "--in=input=i16:1,2,3,4,5,6,7,8", "--print=output")
        assert done.stdout == "output = 1 2 3 4 5 6 7 8\n"


def test_serve_refuses_bad_options(server):
    for options, status, words in (
        (["--bridge=0", "-m", "virt32"], 1, "try -m coral-soc"),
        ([f"--bridge={server.port}"], 1, "Try another port"),
        (["--bridge=many"], 2, "not an address"),
        (["--bridge=0", "--protocol=3"], 2, "1 or 2"),
        (["--bridge=0", "program.elf"], 2, "does not take 'program.elf'"),
    ):
        assert words in outboard("serve", *options, status=status).stderr
