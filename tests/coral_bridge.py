"""Both ends of Coral's SPI bridge as its RTL behaves, sharing nothing with Outboard's."""

import contextlib
import signal
import socket
import struct
import subprocess
import threading

from conftest import OUTBOARD, segments_of

REQUEST, REPLY = struct.Struct("<BIQI"), struct.Struct("<QB")
WRITE_REG, POLL_REG, IDLE, PACKED_WRITE, BULK_READ, READ_REG, WRITE_REG16, READ_REG16, V2_WRITE, V2_READ = range(10)
COMMAND, READ_STATUS, WRITE_STATUS, WAITING = 6, 7, 9, 14
BUSY, DONE, BUS_ERROR = 1, 2, 0xFF
DTCM, CONTROL = 0x10000, 0x30000


def receive(connection, size):
    data = b""
    while len(data) < size:
        more = connection.recv(size - len(data))
        if not more:
            raise ConnectionError("closed")
        data += more
    return data


class Client:
    """Takes the steps that Coral's own loader takes."""

    def __init__(self, port, version=2):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=30)
        self.version = version

    def ask(self, kind, address=0, data=0, count=0, payload=b""):
        self.socket.sendall(REQUEST.pack(kind, address, data, count) + payload)
        value, success = REPLY.unpack(receive(self.socket, REPLY.size))
        assert success == 1
        return value

    def write(self, address, data):
        if self.version == 2:
            assert self.ask(V2_WRITE, address, 0, len(data) // 16 - 1, data) == 0
            return
        self.ask(PACKED_WRITE, address, 0, len(data) // 16, data)
        assert self.ask(POLL_REG, WRITE_STATUS, DONE, 20) == 1
        self.ask(WRITE_REG, COMMAND, 0)

    def read(self, address, size=16):
        if self.version == 2:
            self.ask(V2_READ, address, 0, size // 16 - 1)
            return receive(self.socket, size)
        for index in range(4):
            self.ask(WRITE_REG, index, address >> 8 * index & 0xFF)
        self.ask(WRITE_REG16, 4, size // 16 - 1)
        self.ask(WRITE_REG, COMMAND, 1)
        assert self.ask(POLL_REG, READ_STATUS, DONE, 20) == 1
        assert self.ask(READ_REG16, WAITING) == size
        self.ask(BULK_READ, count=size)
        data = receive(self.socket, size)
        self.ask(WRITE_REG, COMMAND, 0)
        return data

    def words(self, address):
        return struct.unpack("<4I", self.read(address))

    def boot(self, elf):
        self.write(CONTROL, struct.pack("<4I", 3, 0, 0, 0))
        for address, data in segments_of(elf):
            for at in range(0, len(data), 4096):
                page = data[at : at + 4096]
                self.write(address + at, page + bytes(-len(page) % 16))
        for reset in (1, 0):
            self.write(CONTROL, struct.pack("<4I", reset, 0, 0, 0))

    def await_halt(self):
        for _ in range(20000):
            if status := self.words(CONTROL)[2]:
                return status
        raise TimeoutError


@contextlib.contextmanager
def serving(*options, **more):
    """`outboard serve`, which has to be alive and well at the end."""
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    with subprocess.Popen([OUTBOARD, "serve", *options], **pipes, **more) as server:
        try:
            words, port = server.stdout.readline().rsplit(" ", 1)
            assert words == "DPI: Server listening on port"
            server.port = int(port)
            yield server
            server.send_signal(signal.SIGINT)
            server.out, server.err = server.communicate(timeout=30)
            assert server.returncode == 0, server.err
        finally:
            server.kill()


class PaperChip:
    """Memory and the control block. In place of a core, `program` is called when reset ends."""

    def __init__(self, program=lambda chip: 1, memories=((0, 0x2000), (DTCM, 0x8000)), junk=None):
        self.memories = {base: bytearray(junk.randbytes(size) if junk else size) for base, size in memories}
        self.program = program
        self.reset, self.pc_start, self.status, self.mirrors = 3, 0, 0, (0, 0, 0, 0)
        self.resets, self.started_at = [], None

    def view(self, address, size):
        for base, memory in self.memories.items():
            if base <= address <= base + len(memory) - size:
                return memoryview(memory)[address - base :][:size]
        return None

    def read(self, address):
        if (line := self.view(address & ~15, 16)) is not None:
            return bytes(line)
        registers = {CONTROL: (self.reset, self.pc_start, self.status, 0), CONTROL + 0x100: self.mirrors}
        return struct.pack("<4I", *registers[address]) if address in registers else None

    def write(self, address, data):
        words = struct.unpack("<4I", data)
        if (line := self.view(address & ~15, 16)) is not None:
            line[:] = data
        elif address == CONTROL + 4:
            self.pc_start = words[1]
        elif address == CONTROL:
            leaves_reset, self.reset = self.reset & 1 and not words[0], words[0]
            self.resets.append(self.reset)
            if self.reset & 1:
                self.status = 0
            if leaves_reset:
                self.started_at = self.pc_start
                self.status = self.program(self)
        else:
            return False
        return True


class ServedChip:
    """A real core behind the mock. It runs on between any two lines."""

    def __init__(self, port):
        self.client = Client(port)
        self.read = self.client.read

    def write(self, address, data):
        self.client.write(address, data)
        return True


class Version2:
    def __init__(self, chip):
        self.chip = chip

    def payload_size(self, kind, count):
        return {PACKED_WRITE: 16 * count, V2_WRITE: 16 * count + 16}.get(kind, 0)

    def answer(self, kind, address, data, count, payload):
        if kind == V2_READ:
            return 0, b"".join(self.chip.read(address + 16 * i) or bytes(16) for i in range(count + 1))
        if kind == V2_WRITE:
            for at in range(0, len(payload), 16):
                self.chip.write(address + at, payload[at : at + 16])
        return 0, b""


class Version1:
    """A transfer moves one line for each try of a poll, and each try sees what the one before it asked for."""

    def __init__(self, chip):
        self.chip = chip
        self.registers = bytearray(16)
        self.latched, self.work = 0, iter(())
        self.to_write, self.crossing, self.waiting = b"", b"", b""

    def payload_size(self, kind, count):
        return 16 * count if kind == PACKED_WRITE else 0

    def transfer(self, status, address, lines):
        for at in range(0, 16 * lines, 16):
            yield
            if status == WRITE_STATUS:
                ok = self.chip.write(address + at, self.to_write[at : at + 16])
            else:
                ok = self.chip.read(address + at)
                self.waiting, self.crossing = self.waiting + self.crossing, ok or b""
            if not ok:
                self.registers[status] = BUS_ERROR
                return
        self.registers[status] = DONE

    def write_register(self, number, value):
        assert number <= COMMAND
        status = {1: READ_STATUS, 2: WRITE_STATUS}.get(value)
        if number < COMMAND:
            self.registers[number] = value
        elif not status:
            for each in (READ_STATUS, WRITE_STATUS):
                self.registers[each] = BUSY if self.registers[each] == BUSY else 0
        elif not self.registers[status]:
            address, length = struct.unpack_from("<IH", self.registers)
            assert length < 256
            self.registers[status] = BUSY
            self.work = self.transfer(status, address, length + 1)

    def answer(self, kind, address, data, count, payload):
        if kind in (WRITE_REG, WRITE_REG16):
            for index in range(1 + (kind == WRITE_REG16)):
                self.write_register(address + index, data >> 8 * index & 0xFF)
        elif kind == PACKED_WRITE:
            struct.pack_into("<IH", self.registers, 0, address, count - 1)
            self.to_write = payload
            self.write_register(COMMAND, 2)
        elif kind == POLL_REG:
            for _ in range(count):
                seen, self.latched = self.latched, self.registers[address]
                next(self.work, None)
                if seen == data:
                    return 1, b""
        elif kind == READ_REG16:
            assert address == WAITING
            size = len(self.waiting) % 4096
            self.waiting, self.crossing = self.waiting + self.crossing, b""
            return size, b""
        elif kind == BULK_READ:
            assert count == len(self.waiting) and not self.crossing
            taken, self.waiting = self.waiting, b""
            return 0, taken
        return 0, b""


class Mock(threading.Thread):
    """Takes one connection in its lifetime. `send` gets each reply, and its number, to pass on as it likes."""

    def __init__(self, version, chip, send=lambda connection, number, reply: connection.sendall(reply)):
        super().__init__(daemon=True)
        self.protocol, self.send = {1: Version1, 2: Version2}[version](chip), send
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.target = f"--target=coral:127.0.0.1:{self.listener.getsockname()[1]}"
        self.requests = []
        self.start()

    def run(self):
        with self.listener:
            connection, _ = self.listener.accept()
        with connection, contextlib.suppress(OSError):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                kind, address, data, count = REQUEST.unpack(receive(connection, REQUEST.size))
                payload = receive(connection, self.protocol.payload_size(kind, count))
                self.requests.append((kind, address, count))
                value, more = self.protocol.answer(kind, address, data, count, payload)
                self.send(connection, len(self.requests), REPLY.pack(value, 1) + more)
