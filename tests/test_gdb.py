"""`run --gdb`, driven by the real GDB; and by a raw client, for what GDB would never send."""

import re
import shlex
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest
from conftest import BUGS, ENGINES, OUTBOARD, assemble, build, once, outboard, read_json, result_of, write
from gdb_servers import frame

PATIENCE = 60

COUNTING = """
#include <stdio.h>
volatile int total, seen, rounds = 5, forever;

__attribute__((noinline, used)) int twice(int value)
{
    return 2 * value;
}

__attribute__((noinline)) void add(int amount)
{
    total += amount;
}

int main(int argc, char **argv)
{
    for (int i = 1; i <= rounds; i++)
        add(i);
    if (forever)
        puts("looping");
    while (forever)
        seen++;
    printf("%d %s\\n", total, argv[argc - 1]);
    return total;
}
"""


class Server:
    def __init__(self, *arguments, address="0", verb="run"):
        command = [OUTBOARD, verb, "--gdb", address, "--json", "result.json", *arguments]
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.notice = self.process.stderr.readline()
        found = re.search(r"waiting for GDB on 127\.0\.0\.1:(\d+); run: (.*)", self.notice)
        assert found, self.notice
        self.port, self.command = int(found[1]), shlex.split(found[2])

    def start_gdb(self, *commands):
        """With the command line that the notice gave."""
        options = [word for command in commands for word in ("-ex", command)]
        return subprocess.Popen(
            [*self.command, "-nx", "-batch", *options],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def gdb(self, *commands):
        return self.start_gdb(*commands).communicate(timeout=PATIENCE)[0]

    def end(self, status):
        self.stdout, self.stderr = self.process.communicate(timeout=PATIENCE)
        assert self.process.returncode == status, self.stderr
        return read_json()


@pytest.fixture
def serve():
    servers = []

    def start(*arguments, **options):
        servers.append(Server(*arguments, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.process.kill()
        server.process.wait()


@pytest.fixture
def counting():
    return lambda machine="virt32": once(build, COUNTING, "-m", machine, "-O0", "-g")


def values(transcript):
    return re.findall(r"^\$\d+ = (.*)", transcript, re.MULTILINE)


def assert_in_order(transcript, *parts):
    assert re.search(".*".join(map(re.escape, parts)), transcript, re.DOTALL), transcript


# ---- With GDB ----


@pytest.mark.parametrize("machine", ["virt32", "virt64", "coral"])
def test_breakpoints_steps_and_calls(serve, counting, machine):
    server = serve(counting(machine), "--engine", "jit" if machine == "virt32" else "auto")
    transcript = server.gdb(
        *("print $pc == _start", "print $minstret", "break add if amount == 3", "continue"),
        *("backtrace", "print total", "print twice(21)", "next", "print total", "delete"),
        *("hbreak add", "continue", "delete", "finish", "set var total = 100", "info threads"),
        "continue",
    )
    assert values(transcript) == ["1", "0", "3", "42", "6"], transcript
    assert_in_order(transcript, "add (amount=3)", "in main", "add (amount=4)", "(hart 0)", "0151]")
    assert "warning" not in transcript
    server.end(105)
    assert server.stdout.startswith("105 ")


@pytest.mark.parametrize("engine", ENGINES)
def test_watchpoints(serve, counting, engine):
    server = serve(counting(), "--engine", engine)
    transcript = server.gdb(
        *("break main", "continue", "watch total", "continue", "continue", "delete"),
        *("rwatch rounds", "continue", "delete", "awatch total", "continue", "continue"),
        *("delete", "continue"),
    )
    assert_in_order(
        transcript,
        *("Hardware watchpoint", "Old value = 0\nNew value = 1", "Old value = 1\nNew value = 3"),
        *("Hardware read watchpoint", "Value = 5", "Value = 3", "Old value = 3\nNew value = 6"),
    )
    server.end(15)


@pytest.mark.parametrize("point", ["break add", "watch total"])
def test_a_deleted_point_hides_no_other(serve, counting, point):
    server = serve(counting())
    transcript = server.gdb("break main", "continue", point, "continue", "delete", "finish", "p i")
    assert values(transcript) == ["1"], transcript


def test_stops_change_no_count(serve, counting):
    alone = result_of(counting("coral"), status=15)
    server = serve(counting("coral"))
    server.gdb(
        *("stepi 30", "info all-registers", "break add", "continue", "watch total", "continue 2"),
        *("next", "step", "delete", "continue"),
    )
    attended = server.end(15)
    assert [attended[key] - alone[key] for key in ("instructions", "cycles")] == [0, 0]


def test_it_runs_compiled_between_stops(serve):
    source = """
        volatile unsigned sum, lap;
        int main(void) {
            for (; lap < 20; lap++)
                for (unsigned i = 0; i < 100000; i++)
                    sum += i;
        }"""
    server = serve(build(source, "-g"), "--engine", "jit")
    transcript = server.gdb("break main", "continue", "watch lap", "ignore 2 100", "continue")
    assert "exited normally" in transcript
    result = server.end(0)
    alone = result_of("program.elf", "--engine", "jit")
    assert result["engine"]["compiled"] > 0.99 * result["instructions"]
    assert result["engine"]["regions"] < 2 * alone["engine"]["regions"] + 10


@pytest.mark.parametrize(
    "machine, isa, vlen",
    [
        ("virt32", "rv32gcv", 128),
        ("virt64", "rv64gcv", 1024),
        ("virt64", "rv64imafc", 0),
        ("virt32", "rv32imac_zicsr", 0),
        ("virt32", "rv32im_zicsr_zve32x", 256),
        ("coral", "rv32imf_zicsr_zve32f", 128),
    ],
)
def test_every_register_is_there_by_name(serve, machine, isa, vlen):
    settings = ["-m", machine, "--set", f"core.isa={isa}", "--set", f"core.vlen={vlen or 128}"]
    server = serve(assemble("nop", *settings))
    transcript = server.gdb("info all-registers", "p $vlenb", "p sizeof $v31", "p $mstatus")
    names = re.findall(r"^(\w+) +[0{]", transcript, re.MULTILINE)
    assert not re.search("warning|Could not|csr0x|unavailable", transcript), transcript
    assert len(names) == len(set(names))
    assert {"t6", "pc", "misa", "mhartid", "mcycle", "tdata1"} <= set(names)
    assert ("mcycleh" in names) == isa.startswith("rv32")
    assert ("kscm4" in names) == ("pmpaddr15" not in names) == (machine == "coral")
    assert ("ft11" in names) == ("fcsr" in names) == bool(re.match(r"rv..[a-z]*[fg]", isa))
    assert ("v31" in names) == ("vtype" in names) == bool(vlen)
    assert not vlen or values(transcript)[:2] == [str(vlen // 8)] * 2
    assert machine == "coral" or values(transcript)[-1] == str(0x1800)  # the units are still off


@pytest.mark.parametrize("machine", ["virt32", "virt64"])
def test_registers_reach_the_program(serve, machine):
    source = """
        li t0, 0x2200; csrs mstatus, t0
        vsetivli zero, 8, e32, m1, ta, ma; vid.v v1
        li t0, 3; fcvt.d.w fa0, t0
        here: vredsum.vs v2, v1, v0; vmv.x.s a0, v2
        fcvt.w.d a1, fa0; csrr a2, mscratch
        there: j there"""
    server = serve(assemble(source, "-m", machine, "--set", "core.vlen=256"))
    transcript = server.gdb(
        *("break *here", "break *there", "continue", "print $v1.u32", "print $vl"),
        *("print $fa0.double", "set $v1.i32[7] = -100", "set $fa0.double = 9", "set $mscratch = 7"),
        *("set $mhartid = 1", "continue", "print $a0", "print $a1", "print $a2"),
    )
    assert values(transcript) == ["{0, 1, 2, 3, 4, 5, 6, 7}", "8", "3", "-79", "9", "7"]
    assert 'Could not write register "mhartid"' in transcript


def test_memory(serve, counting):
    Path("in.bin").write_bytes(bytes(range(256)) * 200)
    transcript = serve(counting()).gdb(
        "restore in.bin binary 0x84000000",
        "dump binary memory out.bin 0x84000000 0x84000000+51200",
        *("x/2wx 0x87fffffc", "set *(int *)8 = 1", "x/wx 0x2004000"),
    )
    assert Path("out.bin").read_bytes() == Path("in.bin").read_bytes()
    assert_in_order(transcript, "memory at address 0x88000000", "address 0x8\n", "0x2004000:\t0x")


def test_load_starts_it_again(serve, counting):
    server = serve(counting(), "--", "word")
    server.gdb("break exit", "set var rounds = 2", "continue", "load", "delete", "continue")
    server.end(15)
    assert server.stdout == "3 word\n15 word\n"


def test_sources_need_no_elf_file(serve):
    server = serve(write("counting.c", COUNTING), "-O0", "--in", "total=i32:20")
    transcript = server.gdb("break main", "continue", "print total", "continue")
    assert_in_order(transcript, "main (argc=1", "$1 = 20")
    server.end(35)


def test_ctrl_c(serve, counting):
    server = serve(counting(), "--in", "forever=i32:1")
    gdb = server.start_gdb("continue", "set var forever = 0", "continue")
    assert server.process.stdout.readline() == "looping\n"
    gdb.send_signal(signal.SIGINT)
    assert_in_order(gdb.communicate(timeout=PATIENCE)[0], "received signal SIGINT", "code 017")
    server.end(15)


@pytest.mark.parametrize("machine", ["virt32", "coral"])
def test_a_fault_stops_at_its_instruction(serve, machine):
    source = """
        __attribute__((noinline)) int fetch(int *from) { return *from; }
        int main(void) { return fetch((int *)0x7000000); }
        int good = 9;
        __attribute__((used, retain)) int peek(void) { return good; }"""
    elf = build(source, "-m", machine, "-g", "-O0")
    alone = result_of(elf, status=126)["fault"]
    server = serve(elf)
    transcript = server.gdb(
        *("continue", "print/x $pc", "print/x $a0", "print $mcause", "print peek()", "backtrace"),
        "continue",
    )
    assert values(transcript) == [alone["pc"], "0x7000000", "5", "9"], transcript
    assert_in_order(
        transcript, "load access fault", "SIGSEGV", "#0", "fetch", "#1", "main", "terminated"
    )
    assert server.end(126)["fault"] == alone
    assert "Backtrace:" in server.stderr

    server = serve(elf)
    server.gdb("continue", "set $a0 = &good", "continue")
    server.end(9)


@pytest.mark.parametrize("ending, status", [("for (;;);", 126), ("_exit(3);", 3)])
def test_a_handler_that_gives_up(serve, ending, status):
    source = """
        #include <unistd.h>
        __attribute__((aligned(4))) void handler(void) { %s }
        int good = 9, *volatile bad;
        int main(void) { __asm__("csrw mtvec, %%0" : : "r"(handler)); return *bad; }"""
    elf = build(source % ending, "-g")
    server = serve(elf)
    assert_in_order(server.gdb("continue", "continue"), "first trap", "SIGSEGV", "in main")
    server.end(status)

    server = serve(elf)
    assert "code 011" in server.gdb("continue", "set $a0 = &good", "continue")
    server.end(9)


@pytest.mark.parametrize(
    "source, options, name, status",
    [
        (".word 0", [], "SIGILL", 126),
        ("ebreak", [], "SIGTRAP", 126),
        ("ecall", [], "SIGSYS", 126),
        ("li a0, 0x80000001; amoadd.w a0, a0, (a0)", [], "SIGBUS", 126),
        ("wfi", [], "SIGSTOP", 124),
        ("j _start", [], "SIGSTOP", 124),
        ("nop; j _start", ["--max-cycles", "1000"], "SIGXCPU", 124),
    ],
)
def test_each_ending_has_its_signal(serve, source, options, name, status):
    elf = assemble(source)
    server = serve(elf, *options)
    transcript = server.gdb("continue", "continue")
    assert_in_order(transcript, "The program", f"received signal {name}", f"with signal {name}")
    server.end(status)
    assert server.stderr == outboard("run", elf, *options, status=status).stderr


def test_stack_overflow_is_still_the_outcome_when_gdb_quits(serve):
    server = serve("-m", "coral", BUGS / "endless_recursion.c")
    assert_in_order(server.gdb("continue"), "stack overflow", "SIGSEGV")
    assert server.end(126)["fault"]["cause"] == "stack overflow"


def test_detach_lets_it_run_on(serve, counting):
    server = serve(counting())
    server.gdb("break add", "watch total", "continue", "detach")
    server.end(15)


@pytest.mark.parametrize("last", ["kill", "disconnect", "quit"])
def test_leaving_interrupts_it(serve, counting, last):
    server = serve(counting())
    server.gdb("break add", "continue", last)
    limit = server.end(124)["limit"]
    assert (limit["kind"], limit["function"]) == ("interrupted", "add")


# ---- Without ----


class Client:
    def __init__(self, server):
        self.socket = socket.create_connection(("127.0.0.1", server.port), timeout=PATIENCE)
        self.send = self.socket.sendall

    def read_byte(self):
        return self.socket.recv(1)

    def reply(self):
        text = b""
        while text[-3:-2] != b"#":
            text += self.read_byte() or pytest.fail("the server has gone")
        assert text == frame(text[1:-3])
        return text[1:-3]

    def tell(self, body):
        self.send(frame(body))
        assert self.read_byte() == b"+"

    def ask(self, body):
        self.tell(body)
        return self.reply()


def test_malformed_packets_get_an_error(serve, counting):
    server = serve(counting())
    client = Client(server)
    before = client.ask(b"g")
    for body in [
        *b"m m80000000 m80000000, m,4 mzz,4 m80000000,4x m80000000,ffffffff m0,4".split(),
        *b"mffffffffffffffff,8 m10000000080000000,4 M80000000,4:00 M80000000,1:zz".split(),
        *b"M80000000,1:0000 X80000000,4:a X80000000,ffffffffffffffff: X80000000,1:}".split(),
        *b"p p1000 p2001 p2200 p100000001 P1 P1=00 P20=01000080 P2000=00 G G00 g0".split(),
        *b"Z Z0 Z0,0 Z2,80000000,0 Z2,ffffffffffffffff,2 z1,, H Hg Hg2 Hx1 T T9 Dx kx".split(),
        *b"cx c1 sx C Czz S05x vCont vCont; vCont;x vCont;s:9 vCont;c; vCont;C vKill;".split(),
        *b"qXfer:features:read:other.xml:0,9 qXfer:features:read:target.xml:fffffff,9".split(),
        *b"vFile:pread:0,4,0 vFile:fstat:2 qThreadExtraInfo,7 *! m* m0*\x01".split(),
        b"m\0" + bytes(range(128, 256)),
        b"q" * 16385,
        b"q" * 1000000,
        b"q" + b"*~" * 1000,
    ]:
        assert client.ask(body) == b"E01", body[:40]
    for body in (b"", b"qCRC:0,4", b"vMustReplyEmpty", b"Z9,0,0", b"\xff", b"q" * 16384):
        assert client.ask(body) == b""
    own_file = str(Path(write("secret", "x")).resolve()).encode().hex().encode()
    assert client.ask(b"vFile:open:%s,0,0" % own_file) == b"F-1,2"
    assert client.ask(b"g") == before
    assert client.ask(b"c") == b"W0f"
    server.end(15)


def test_framing(serve, counting):
    client = Client(serve(counting()))
    client.send(b"noise$qC#00")
    assert client.read_byte() == b"-"
    client.send(b"$cut short")
    assert client.ask(b"qC") == b"QC1"
    client.send(b"-")
    assert client.reply() == b"QC1"

    client.send(b"+-$q")
    time.sleep(0.1)
    client.send(b"C#B4")
    assert (client.read_byte(), client.reply()) == (b"+", b"QC1")
    assert client.ask(b'X840*",8:}\x03}\x04}]}\x0aa* ') == b"OK"
    assert bytes.fromhex(client.ask(b"m84000000,8").decode()) == b"#$}*aaaa"

    assert client.ask(b"QStartNoAckMode") == b"OK"
    for garbled in (b"+$qC#00", b"$never finished"):
        client.send(garbled)
        assert client.reply() == b"E01"
    client.send(frame(b"qC"))
    assert client.reply() == b"QC1"


def test_there_are_only_so_many_points(serve, counting):
    client = Client(serve(counting()))
    for kind, most in ((2, 8), (0, 1000)):
        replies = [client.ask(b"Z%d,%x,4" % (kind, 0x84000000 + 8 * i)) for i in range(most + 1)]
        assert replies == [b"OK"] * most + [b"E01"]
        assert client.ask(b"Z%d,84000000,4" % kind) == b"OK"
    assert client.ask(b"c") == b"W0f"


def test_while_it_runs(serve, counting):
    server = serve(counting(), "--in", "forever=i32:1")
    client = Client(server)
    for _ in range(20):
        client.tell(b"c")
        assert client.ask(b"g") == b"E01"
        client.send(b"\x03")
        assert client.reply() == b"T02thread:1;"
    client.send(b"\x03")
    assert client.ask(b"c") == b"T02thread:1;"
    assert client.ask(b"s") == b"T05thread:1;"
    client.tell(b"c")
    client.socket.close()
    assert server.end(124)["limit"]["kind"] == "interrupted"


@pytest.mark.parametrize("by_timeout", [False, True])
@pytest.mark.parametrize("awaited", ["connection", "packet", "stop"])
def test_every_wait_can_be_ended(serve, counting, awaited, by_timeout):
    server = serve(counting(), "--in", "forever=i32:1", "--timeout", "1" if by_timeout else "100")
    if awaited != "connection":
        client = Client(server)
        assert client.ask(b"?") == b"T05thread:1;"
        client.send(b"+")
    if awaited == "stop":
        client.tell(b"c")
    if not by_timeout:
        server.process.send_signal(signal.SIGINT)
    if awaited == "stop":
        assert client.reply() == (b"X0e" if by_timeout else b"X02")
        client.send(b"+")
    result = server.end(124 if by_timeout else -signal.SIGINT)
    assert result["limit"]["kind"] == ("time" if by_timeout else "interrupted")


def test_a_busy_port(serve, counting):
    first = serve(counting(), address="127.0.0.1:0")
    refused = outboard("run", counting(), "--gdb", first.port, status=125)
    assert f"port {first.port}: Address already in use" in refused.stderr
    client = Client(first)
    client.tell(b"k")
    first.end(124)
    assert serve(counting(), address=f":{first.port}").port == first.port


@pytest.mark.parametrize("address", ["", "port", "65536", "-1", "127.0.0.1:", "::1:5", "[::1"])
def test_a_bad_address(counting, address):
    assert "is not an address" in outboard("run", counting(), "--gdb", address, status=125).stderr


def test_a_module_is_debugged_where_it_was_loaded(serve):
    outboard("pack", "-O0", write("counting.c", COUNTING), "-o", "my app.obm")
    server = serve("my app.obm")
    said = server.gdb("break add if amount == 4", "continue", "print total", "backtrace", "set var rounds = 4", "continue")
    assert re.search(r"\$1 = 6\n#0  add \(amount=4\) at counting.c:\d+\n#1 .* in main ", said), said
    server.end(10)
