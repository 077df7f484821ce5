"""Native modules and files, used where they lie in flash. For MicroPython on a Cortex-M.

    import outboard
    fast = outboard.load("fast.obm")
    fast.blur(pixels, len(pixels))
    sprite = outboard.mmap("sprite.bin")

Nothing may be written to the file system while either is in use. docs/modules.md says more.
"""

import os
import sys
from array import array
from binascii import crc32
from struct import pack_into, unpack_from

import machine  # type: ignore[import]
from uctypes import addressof, bytearray_at  # type: ignore[import]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterator

# r0 points to a function's address and eight arguments. The assembler has no dsb, isb or blx.
_assembled: "dict[str, Any]" = {}
exec(
    """@micropython.asm_thumb
def call(r0):
    data(2, 0xF3BF, 0x8F4F, 0xF3BF, 0x8F6F)
    ldr(r4, [r0, 20])
    ldr(r5, [r0, 24])
    ldr(r6, [r0, 28])
    ldr(r7, [r0, 32])
    push({r4, r5, r6, r7})
    ldr(r4, [r0, 0])
    ldr(r1, [r0, 8])
    ldr(r2, [r0, 12])
    ldr(r3, [r0, 16])
    ldr(r0, [r0, 4])
    data(2, 0x47A0)
    pop({r4, r5, r6, r7})
""",
    _assembled,
)


def _read(layout: str, address: int) -> "tuple[Any, ...]":
    return unpack_from("<" + layout, bytearray_at(address, 64))


# ---- FAT ----


class _Volume:
    def __init__(self, address: int, root: str) -> None:
        sector, per_cluster, reserved, tables, entries, total, _, length = _read("HBHBHHBH", address + 11)
        long_total, long_length, _, self.root_cluster = _read("4I", address + 32)
        if _read("H", address + 510)[0] != 0xAA55 or sector not in (512, 1024, 2048, 4096) or not per_cluster:
            raise ValueError("there is no FAT volume at 0x%08x" % address)
        self.root = root.rstrip("/") + "/"
        self.table: int = address + reserved * sector
        self.entries: int = self.table + tables * (length or long_length) * sector
        self.data: int = self.entries + (entries * 32 + sector - 1) // sector * sector
        self.cluster_size: int = per_cluster * sector
        self.count: int = (address + (total or long_total) * sector - self.data) // self.cluster_size
        self.bits = 32 if not entries else 12 if self.count < 4085 else 16

    def after(self, cluster: int) -> int:
        word: int = _read("I", self.table + cluster * self.bits // 8)[0]
        return word >> cluster * self.bits % 8 & (1 << min(self.bits, 28)) - 1

    def holds(self, cluster: int) -> bool:
        return 2 <= cluster < self.count + 2

    def start(self, cluster: int) -> int:
        return self.data + (cluster - 2) * self.cluster_size

    def slots(self, cluster: int) -> "Iterator[int]":
        if not cluster and self.bits < 32:
            yield from range(self.entries, self.data, 32)
            return
        cluster = cluster or self.root_cluster
        for _ in range(self.count):  # a chain may loop
            if not self.holds(cluster):
                return
            yield from range(self.start(cluster), self.start(cluster + 1), 32)
            cluster = self.after(cluster)

    def look_up(self, folder: int, wanted: str) -> "tuple[int, int] | None":
        """The first cluster and the size."""
        name = ""
        for at in self.slots(folder):
            stem, ending, kind, _, high, _, low, size = _read("8s3sB8sHIHI", at)
            if not stem[0]:
                break
            if kind == 15 and stem[0] != 0xE5:
                units = _read("5H", at + 1) + _read("6H", at + 14) + _read("2H", at + 28)
                part = "".join(chr(unit) for unit in units if 0 < unit < 0xFFFF)
                name = part if stem[0] & 0x40 else part + name
                continue
            short = (stem.rstrip() + b"." + ending.rstrip()).rstrip(b".")
            if stem[0] != 0xE5 and not kind & 8 and (name.upper() == wanted or short == wanted.encode()):
                return (high << 16 if self.bits == 32 else 0) | low, size
            name = ""
        return None

    def map(self, path: str) -> "memoryview | str":
        """The file's bytes, or why they cannot be had."""
        path = path if path.startswith("/") else os.getcwd().rstrip("/") + "/" + path
        entry: "tuple[int, int] | None" = (0, 0) if path.startswith(self.root) else None
        for name in path[len(self.root) :].split("/"):
            if entry and name not in ("", "."):
                entry = self.look_up(entry[0], name.upper())
        if not entry:
            return "is not in mapped flash"
        first, size = entry
        last = first + (size - 1) // self.cluster_size
        if size and not (self.holds(first) and self.holds(last)):
            return "is fragmented"
        if any(self.after(cluster) != cluster + 1 for cluster in range(first, last)):
            return "is fragmented"
        return memoryview(bytearray_at(self.start(first), size))


_volume: "_Volume | None" = None


def mount(address: int, root: str = "/flash") -> None:
    """Says where in memory the FAT volume lies that is mounted at `root`. An STM32 needs no telling."""
    global _volume
    _volume = _Volume(address, root)


def _search_flash() -> None:
    """To read past the end of flash is a fault, so this goes only as far as each chip must have."""
    chip = getattr(sys.implementation, "_machine", "")
    is_large = any("STM32L4" + series in chip for series in "789A")
    for address in range(0x08000000, 0x08100000 if is_large else 0x08040000, 2048) if "STM32" in chip else ():
        try:
            return mount(address)
        except ValueError:
            pass


def _aligned(size: int, align: int, offset: int = 0) -> "tuple[bytearray, int]":
    """A block, which the collector keeps only by its start, and the address of the part to use."""
    block = bytearray(size + (align if align > 16 or offset % align else 0))
    return block, addressof(block) + (-(addressof(block) + offset) & align - 1)


def mmap(path: str) -> memoryview:
    """A file's bytes, which are not to be written to. If it must make a copy, it says so."""
    if hasattr(os, "sync"):
        os.sync()  # until then, some of the flash may be erased
    if not _volume:
        _search_flash()
    with open(path, "rb") as file:
        size = file.seek(0, 2)
        view = _volume.map(path) if _volume else "is not in mapped flash"
        if not isinstance(view, str):
            # The file system has the last word on what is in the file.
            tail = file.seek(max(size - 32, 0))
            if len(view) == size and bytes(view[tail:]) == file.read():
                return view
            view = "is not where the mapped flash says"
        file.seek(0)
        head = file.read(48)
        align = min(unpack_from("<I", head, 44)[0], 512) if head[:4] == b"\x7fOBM" and size >= 48 else 1
        try:
            block, start = _aligned(size, align or 1)
        except MemoryError:
            raise MemoryError("%s %s, and there is no room for a copy of its %d bytes" % (path, view, size))
        print("outboard: %s %s, so its %d bytes are copied to RAM" % (path, view, size))
        start -= addressof(block)
        copy = memoryview(block)[start : start + size]
        file.seek(0)
        file.readinto(copy)
        return copy


# ---- Modules. ORDER: device/module/module.c ----


def _word(value: "Any") -> int:
    if isinstance(value, Function):
        return value.address
    number: int = value if isinstance(value, int) else 0 if value is None else addressof(value)
    return number & 0xFFFFFFFF


class Function:
    """Takes up to eight of: integers, buffers, None, and other exports. Gives a 32-bit integer."""

    def __init__(self, module: "Module", address: int) -> None:
        self.module = module
        self.address = address

    def __call__(self, *arguments: "Any") -> int:
        if not self.module._ram:
            raise ValueError("%s has been unloaded" % self.module._path)
        if len(arguments) > 8:
            raise TypeError("an export takes at most 8 arguments")
        words = array("I", (self.address, 0, 0, 0, 0, 0, 0, 0, 0))
        for index, argument in enumerate(arguments):
            words[index + 1] = _word(argument)
        result: int = _assembled["call"](words)
        return result


class Module:
    """An instance. Each export is an attribute and an item: a Function, or a variable's address."""

    def __init__(self, path: str, imports: "dict[str, Any]") -> None:
        self._path = path
        self._imports = imports  # the collector is to keep them
        self._ram: "bytearray | None" = None
        self._file = file = mmap(path)
        self._check()
        align, size, base, data, fixups, self._exports, self._names = unpack_from("<7I", file, 48)
        if not (data <= fixups <= self._exports <= self._names < len(file) and fixups - data <= size):
            raise ValueError("%s is damaged" % path)
        block, self._start = _aligned(size + 1, align, base)
        ram = bytearray_at(self._start, size)
        memoryview(ram)[: fixups - data] = file[data:fixups]
        self._fix_up(ram, fixups)
        if machine.mem32[0xE000ED14] >> 16 & 3:  # a Cortex-M7's caches are on
            for start, length in ((self._start, size), (addressof(file), len(file))):
                for line in range(start & -32, start + length, 32):
                    machine.mem32[0xE000EF68] = line
            machine.mem32[0xE000EF50] = 0
        self._ram = block
        self._call_if_exported(".init")

    def _check(self) -> None:
        file = self._file
        if len(file) < 76 or bytes(file[:4]) != b"\x7fOBM":
            raise ValueError("%s is not a module, or is truncated" % self._path)
        version, cpu, _, _, features, size = unpack_from("<4B2I", file, 4)
        own = {5: 0, 6: 4, 7: 5, 8: 7}.get(getattr(sys.implementation, "_mpy", 0) >> 10 & 15)
        if version != 1:
            why = "is in a format that this outboard.py does not know"
        elif cpu != 1 or own is None or features & ~own:
            why = "is for another CPU, or for one with more features"
        elif size > len(file):
            why = "is truncated"
        elif size < 76 or crc32(file[: size - 4]) != unpack_from("<I", file, size - 4)[0]:
            why = "is damaged"
        elif addressof(file) & unpack_from("<I", file, 44)[0] - 1:
            why = "lies at an address that is not aligned enough"
        else:
            return
        raise ValueError("%s %s" % (self._path, why))

    def _name(self, at: int) -> str:
        end = at
        while self._file[end]:
            end += 1
        return bytes(self._file[at:end]).decode()

    def _fix_up(self, ram: bytearray, fixups: int) -> None:
        address = self._start
        for at in range(fixups, self._exports, 4):
            offset, kind = divmod(unpack_from("<I", self._file, at)[0], 4)
            if kind == 0:
                pack_into("<I", ram, offset, unpack_from("<I", ram, offset)[0] + address & 0xFFFFFFFF)
            elif kind == 1:
                address = addressof(self._file)
            else:
                address = _word(self._imports.get(self._name(offset)))
                if kind == 2 and not address:
                    raise ImportError(
                        "%s imports %s; give it to load, or pack with -lc" % (self._path, self._name(offset))
                    )

    def _find(self, name: str) -> "Function | int | None":
        for at in range(self._exports, self._names, 8):
            name_at, place = unpack_from("<2I", self._file, at)
            if self._name(name_at) == name:
                address: int = (addressof(self._file) if place & 1 else self._start) + place // 4
                return Function(self, address) if place & 2 else address
        return None

    def _call_if_exported(self, name: str) -> None:
        function = self._find(name)
        if isinstance(function, Function):
            function()

    def __getitem__(self, name: str) -> "Any":
        found = self._find(name)
        if found is None:
            raise AttributeError("%s does not export %s" % (self._path, name))
        return found

    def __getattr__(self, name: str) -> "Any":
        found = self[name]
        setattr(self, name, found)  # a loop of calls then searches only once
        return found

    def unload(self) -> None:
        """Runs the destructors, and lets the RAM go."""
        if self._ram:
            self._call_if_exported(".fini")
        self._ram = None

    def __enter__(self) -> "Module":
        return self

    def __exit__(self, *_: "Any") -> None:
        self.unload()


def load(path: str, **imports: "Any") -> Module:
    """Makes an instance. Each import is an address, a buffer or another module's export."""
    return Module(path, imports)
