"""outboard.py, on the MicroPython that MICROPYTHON_FIRMWARE names. docs/modules.md says which."""

import os
import subprocess
import zlib
from pathlib import Path

import pytest
from conftest import ROOT, outboard, write

FIRMWARE = os.environ.get("MICROPYTHON_FIRMWARE")
VOLUME = 0x08038000
pytestmark = pytest.mark.skipif(not FIRMWARE, reason="MICROPYTHON_FIRMWARE is not set")

FAST = """
#include <string.h>
int calls, *const where = &calls;
const char *const names[] = {"zero", "one"};
const unsigned char table[60000] = {[59999] = 42};
static volatile int started;
__attribute__((constructor)) static void start(void) { started = 7; }
static int *farewell;
__attribute__((destructor)) static void stop(void) { if (farewell) *farewell = 99; }
void on_stop(int *place) { farewell = place; }
int count(void) { return started + ++*where; }
int look(int index) { return table[index]; }
int weigh(int a, int b, int c, int d, int e, int f, int g, int h)
{ return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h; }
int name(char *out, int which) { return strlen(strcpy(out, names[which])); }
void scale(float *values, int n) { while (n--) values[n] *= 1.5f; }
int apply(int (*function)(void)) { return 100 * function(); }
"""

MOUNT = f"""
import gc, os, struct, uctypes, vfs
from array import array
class Flash:
    def readblocks(self, block, buffer):
        buffer[:] = uctypes.bytearray_at({VOLUME} + 512 * block, len(buffer))
    def ioctl(self, operation, argument):
        return {{4: 1024, 5: 512}}.get(operation, 0)
vfs.mount(vfs.VfsFat(Flash()), "/flash")
os.chdir("/flash")
import outboard
def attempt(function, *arguments):
    try:
        function(*arguments)
    except Exception as error:
        print(type(error).__name__, error)
"""


def interpret(script):
    """Runs it with fs.img in flash. It goes in the image, since the UART drops what comes too fast."""
    Path("script.py").write_text(script)
    subprocess.run(["mcopy", "-i", "fs.img", ROOT / "device/micropython/outboard.py", "script.py", "::"], check=True)
    command = "qemu-system-arm -M netduinoplus2 -display none -monitor none -serial stdio -semihosting -kernel"
    volume = f"loader,file=fs.img,addr={VOLUME},force-raw=on"
    with subprocess.Popen(
        ["timeout", "-s", "KILL", "60", *command.split(), FIRMWARE, "-device", volume],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
    ) as qemu:

        def until(ending):
            said = b""
            while not said.endswith(ending):
                byte = qemu.stdout.read(1)
                assert byte, said
                said += byte
            return said[: -len(ending)].decode().replace("\r", "")

        until(b">>> ")
        qemu.stdin.write(b"\x01")
        until(b"exit\r\n>")
        qemu.stdin.write((MOUNT + "import script\x04").encode())
        until(b"OK")
        output, errors = until(b"\x04"), until(b"\x04")
        qemu.stdin.write(b"import machine; machine.reset()\x04")
    assert not errors, output + errors
    return output.splitlines()


def pack(name, source, *options):
    outboard("pack", "-m", "stm32f4", "-Os", write("source.c", source), "-o", name, *options)


def test_modules_and_files_are_used_in_place():
    pack("fast.obm", FAST, "-lc")
    pack("user.obm", "int count(void); extern int shared; int twice(void) { return count() + count() + shared; }")
    sprite = bytes(range(251)) * 200
    Path("sprite.bin").write_bytes(sprite)
    outboard("place", "fs.img", "--size", "512K", "fast.obm", "user.obm", "art/A long name.bin=sprite.bin")
    said = interpret("""
from __main__ import *
import binascii
gc.collect()
before = gc.mem_alloc()
fast, other = outboard.load("fast.obm"), outboard.load("/flash/FAST.OBM")
sprite = outboard.mmap("art/a long name.bin")
gc.collect()
print(gc.mem_alloc() - before < 2000, uctypes.addressof(sprite) >> 24, binascii.crc32(sprite))
print(fast.count(), fast.count(), other.count(), fast.look(59999), fast.weigh(1, 2, 3, 4, 5, 6, 7, -80))
text, values = bytearray(8), array("f", [2, -4])
print(fast.name(text, 1), bytes(text[:3]), fast.apply(other.count))
fast.scale(values, 2)
print(list(values), uctypes.bytearray_at(fast.calls, 1)[0])
print(outboard.load("user.obm", count=fast.count, shared=array("i", [1000])).twice())
attempt(outboard.load, "user.obm")
attempt(getattr, fast, "nothing")
count, farewell = fast.count, array("i", [0])
with fast:
    fast.on_stop(farewell)
print(farewell[0])
attempt(count)
""")
    assert said == [
        f"True 8 {zlib.crc32(sprite)}",
        f"8 9 8 42 {sum(n * n for n in range(8)) - 640}",
        "3 b'one' 900",
        "[3.0, -6.0] 2",
        "1021",
        "ImportError user.obm imports count; give it to load, or pack with -lc",
        "AttributeError fast.obm does not export nothing",
        "99",
        "ValueError fast.obm has been unloaded",
    ]


def test_a_fragmented_module_is_copied_and_a_damaged_one_is_refused():
    pack("small.obm", "_Alignas(256) const char table[3000] = {[2999] = 5}; int look(int i) { return table[i]; }")
    pack("large.obm", "const char table[150000] = {1};")
    outboard("pack", "source.c", "-o", "risc.obm")
    small = Path("small.obm").read_bytes()
    Path("flipped.obm").write_bytes(small[:500] + b"\x01" + small[501:])
    Path("short.obm").write_bytes(small[:-1])
    subprocess.run("mkfs.fat -C -F12 -s1 -f1 -r512 -R1 -a fs.img 512".split(), check=True, capture_output=True)
    for name in ("small.obm", "large.obm"):
        for command in ("mcopy source.c ::hole", f"mcopy source.c ::after-{name}", "mdel ::hole", f"mcopy {name} ::"):
            program, *words = command.split()
            subprocess.run([program, "-i", "fs.img", *words], check=True)
    subprocess.run("mcopy -i fs.img flipped.obm short.obm risc.obm ::".split(), check=True)
    said = interpret("""
from __main__ import *
small = outboard.load("small.obm")
gc.collect()
litter = [bytearray(b"x" * 500) for _ in range(40)]
print(small.look(2999), small.table % 256)
for name in ("large", "flipped", "short", "risc", "absent"):
    attempt(outboard.load, name + ".obm")
""")
    assert said == [
        f"outboard: small.obm is fragmented, so its {len(small)} bytes are copied to RAM",
        "5 0",
        f"MemoryError large.obm is fragmented, and there is no room for a copy of its {os.path.getsize('large.obm')} bytes",
        "ValueError flipped.obm is damaged",
        "ValueError short.obm is truncated",
        "ValueError risc.obm is for another CPU, or for one with more features",
        "OSError [Errno 2] ENOENT",
    ]
