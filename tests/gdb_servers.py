"""GDB servers on loopback: QEMU's own, and one that does what OpenOCD's gdb_server.c does."""

import contextlib
import functools
import re
import select
import socket
import subprocess
import threading

FLASH, SRAM = 0x08000000, 0x20000000
SECTORS = [(0x4000, 4), (0x10000, 1), (0x20000, 7)]  # of an STM32F405: their size, and how many
FLASH_SIZE = sum(size * count for size, count in SECTORS)


@contextlib.contextmanager
def qemu_server(program, *options):
    """Gives the port of a QEMU that waits for a debugger."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        channel = f"socket,id=gdb,fd={listener.fileno()},server=on,wait=off,nodelay=on"
        command = [program, *options, *"-S -nodefaults -display none -gdb chardev:gdb".split()]
        process = subprocess.Popen(
            [*command, "-chardev", channel], pass_fds=[listener.fileno()], stderr=subprocess.DEVNULL
        )
        try:
            yield listener.getsockname()[1]
        finally:
            process.kill()
            process.wait()


def frame(body):
    return b"$%s#%02x" % (body, sum(body) % 256)


@functools.cache
def crc_of_byte(byte):
    value = byte << 24
    for _ in range(8):
        value = (value << 1 ^ (0x04C11DB7 if value >> 31 else 0)) & 0xFFFFFFFF
    return value


def crc(data):
    """As the manual gives it for qCRC."""
    value = 0xFFFFFFFF
    for byte in data:
        value = (value << 8 & 0xFFFFFFFF) ^ crc_of_byte(value >> 24 ^ byte)
    return value


class Wire:
    def __init__(self, connection):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.connection, self.held = connection, b""

    def take(self):
        """The next packet's body, b"\\3" or b"-"."""
        while not (found := re.search(rb"\$([^#]*)#..", self.held, re.S)):
            if b"$" not in self.held and (found := re.search(b"([\3-])", self.held)):
                break
            more = self.connection.recv(65536)
            if not more:
                raise EOFError
            self.held += more
        self.held = self.held[found.end() :]
        return found[1]

    def ask(self, body):
        self.connection.sendall(frame(body))
        return self.reply()

    def reply(self):
        body = self.take()
        self.connection.sendall(b"+")
        return body


class OpenOcd:
    """An STM32F405 on a probe. QEMU is the core, and all that a client sees of it is made here."""

    packet_size = 0x4000
    offers_no_ack = True
    breakpoint_count = 6
    work_area = 0x400  # at the start of SRAM, where OpenOCD runs its routines for flash and CRCs

    def __init__(self):
        self.flash = bytearray(b"\xff" * FLASH_SIZE)
        self.requests, self.erased, self.image, self.breakpoints = [], [], [], set()
        self.acknowledges, self.write_failed, self.sent = True, False, b""

    @contextlib.contextmanager
    def serving(self):
        """Gives the name of the target. A mistake that OpenOCD would hang up on fails the test."""
        with qemu_server("qemu-system-arm", "-machine", "netduinoplus2") as port:
            with socket.create_connection(("127.0.0.1", port)) as core:
                with socket.create_server(("127.0.0.1", 0)) as listener:
                    self.core, self.failure = Wire(core), None
                    self.core.ask(b"qXfer:features:read:target.xml:0,ffb")
                    listener.settimeout(60)
                    thread = threading.Thread(target=self.serve, args=[listener])
                    thread.start()
                    try:
                        yield f"gdb:127.0.0.1:{listener.getsockname()[1]}"
                    finally:
                        thread.join()
                        if self.failure:
                            raise self.failure

    def serve(self, listener):
        try:
            with listener.accept()[0] as connection:
                self.client = Wire(connection)
                while True:
                    self.take_request(self.client.take())
        except (EOFError, ConnectionError):
            pass
        except Exception as failure:
            self.failure = failure

    def take_request(self, request):
        if request == b"-":
            self.transmit(self.sent)
        elif request != b"\3":
            assert len(request) <= self.packet_size
            self.transmit(b"+" * self.acknowledges)
            self.requests.append(request)
            self.put(self.answer(re.sub(b"}(.)", lambda m: bytes([m[1][0] ^ 32]), request, flags=re.S)))

    def put(self, body):
        self.sent = frame(body)
        self.transmit(self.sent)

    def transmit(self, data):
        self.client.connection.sendall(data)

    def answer(self, request):
        handlers = {
            rb"qSupported.*": self.supported,
            rb"QStartNoAckMode": self.stop_acknowledging,
            rb"qXfer:(features|memory-map):read:[^:]*:(\w+),(\w+)": self.transfer,
            rb"qRcmd,(\w+)": self.monitor,
            rb"qCRC:(\w+),(\w+)": self.checksum,
            rb"\?": lambda: b"S02",
            rb"g": lambda: self.core.ask(b"g"),
            rb"([pP])(\w+)(.*)": self.register,
            rb"m(\w+),(\w+)": lambda at, size: self.read(int(at, 16), int(size, 16)).hex().encode(),
            rb"X(\w+),(\w+):(.*)": self.write,
            rb"vFlashErase:(\w+),(\w+)": self.erase,
            rb"vFlashWrite:(\w+):(.*)": lambda at, data: self.image.append((int(at, 16), data)) or b"OK",
            rb"vFlashDone": self.program,
            rb"([zZ])([01]),(\w+),\w+": self.breakpoint,
            rb"([cs])": self.run,
        }
        for pattern, handler in handlers.items():
            if found := re.fullmatch(pattern, request, re.S):
                return handler(*found.groups())
        return b""

    def supported(self):
        return b"PacketSize=%x;qXfer:memory-map:read+;qXfer:features:read+;qXfer:threads:read+;%s" % (
            self.packet_size,
            b"QStartNoAckMode+;vContSupported+" if self.offers_no_ack else b"",
        )

    def stop_acknowledging(self):
        self.acknowledges = False
        return b"OK"

    def transfer(self, kind, offset, size):
        if kind == b"features":
            names = [*(f"r{i}" for i in range(13)), "sp", "lr", "pc", "xpsr"]
            text = '<?xml version="1.0"?>\n<!DOCTYPE target SYSTEM "gdb-target.dtd">\n<target version="1.0">\n'
            text += '<architecture>arm</architecture>\n<feature name="org.gnu.gdb.arm.m-profile">\n'
            text += "".join(f'<reg name="{n}" bitsize="32" regnum="{i}"/>\n' for i, n in enumerate(names))
            text += "</feature>\n</target>\n"
        else:
            text, start = f'<memory-map>\n<memory type="ram" start="0x00000000" length="{FLASH:#x}"/>\n', FLASH
            for sector, count in SECTORS:
                text += f'<memory type="flash" start="{start:#010x}" length="{sector * count:#x}">\n'
                text += f'<property name="blocksize">{sector:#x}</property>\n</memory>\n'
                start += sector * count
            text += f'<memory type="ram" start="{start:#010x}" length="0xf7f00000"/>\n</memory-map>\n'
        rest = text.encode()[int(offset, 16) :]
        return (b"m" if len(rest) > int(size, 16) else b"l") + rest[: int(size, 16)]

    def monitor(self, command):
        assert bytes.fromhex(command.decode()) == b"reset halt"
        assert self.core.ask(b"qRcmd," + b"system_reset".hex().encode()) == b"OK"
        self.put(b"O" + b"[stm32f4x.cpu] halted due to debug-request\n".hex().encode())
        return b"OK"

    def register(self, letter, number, value):
        assert int(number, 16) <= 16
        return self.core.ask(letter + (b"19" if number == b"10" else number) + value)

    def read(self, address, size):
        """What cannot be read is zeros."""
        if FLASH <= address < FLASH + FLASH_SIZE:
            return bytes(self.flash[address - FLASH :][:size])
        if size > 2000:
            self.transmit(b"%oocd_keepalive:00#5b")
        parts = [(at, min(2000, address + size - at)) for at in range(address, address + size, 2000)]
        replies = [(self.core.ask(b"m%x,%x" % part), part[1]) for part in parts]
        return b"".join(bytes(n) if len(text) == 3 else bytes.fromhex(text.decode()) for text, n in replies)

    def store(self, address, data):
        for done in range(0, len(data), 2000):
            part = data[done : done + 2000]
            self.core.ask(b"M%x,%x:%s" % (address + done, len(part), part.hex().encode()))

    def write(self, address, size, data):
        """A long write is answered before it is made, and its failure falls to the next."""
        assert len(data) == int(size, 16)
        failed_before, self.write_failed = self.write_failed, int(address, 16) < SRAM
        if not self.write_failed:
            self.store(int(address, 16), data)
        return b"E0E" if failed_before or (self.write_failed and len(data) < 8) else b"OK"

    def run_routine(self):
        self.store(SRAM, b"\xa5" * self.work_area)

    def checksum(self, address, size):
        self.run_routine()
        return b"C%08x" % crc(self.read(int(address, 16), int(size, 16)))

    def erase(self, address, size):
        start, size = int(address, 16) - FLASH, int(size, 16)
        edges = [0]
        for sector, count in SECTORS:
            edges += [edges[-1] + sector * (i + 1) for i in range(count)]
        if start not in edges or start + size not in edges:
            return b"E05"
        self.erased.append(FLASH + start)
        self.flash[start : start + size] = b"\xff" * size
        return b"OK"

    def program(self):
        """It can only clear bits."""
        self.run_routine()
        for address, data in self.image:
            for at, byte in enumerate(data, address - FLASH):
                self.flash[at] &= byte
        self.image = []
        return b"OK"

    def breakpoint(self, letter, kind, address):
        if letter == b"z":
            self.breakpoints.remove(int(address, 16))
        elif kind == b"0" or len(self.breakpoints) == self.breakpoint_count:
            return b"E0E"
        else:
            self.breakpoints.add(int(address, 16))
        return b"OK"

    def run(self, how):
        """Under a probe, a bkpt halts the core."""
        code = bytes(self.flash[:0x20000]).rstrip(b"\xff")
        if code != getattr(self, "code", None):
            self.code = code
            self.store(FLASH, code)
        stops = self.breakpoints | {FLASH + m.start() for m in re.finditer(b"\xab\xbe", code)}
        for address in stops:
            self.core.ask(b"Z1,%x,2" % address)
        self.core.connection.sendall(frame(how))
        self.put(b"O")
        while b"#" not in self.core.held:
            ready = select.select([self.core.connection, self.client.connection], [], [])[0]
            if self.core.connection in ready:
                self.core.held += self.core.connection.recv(4096)
            elif not (heard := self.client.connection.recv(1)):
                raise EOFError
            elif heard == b"\3":
                self.core.connection.sendall(heard)
        reply = self.core.reply()
        for address in stops:
            self.core.ask(b"z1,%x,2" % address)
        return reply[:3]
