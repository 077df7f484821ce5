"""Files past the limits in docs/limits.md. Each is refused by name, in little memory and time."""

import os
import resource
import struct
import zlib
from pathlib import Path

import pytest
from conftest import SAMPLES, assemble, capped, once, outboard, write

GIB = 1 << 30
RAM = 0x80000000
BUFFER = "j .\n.data\nbuffer: .zero 16\n.size buffer, 16"
CAP = capped(20, GIB)


def refusal(*arguments):
    return outboard(*arguments, status=(1, 125), preexec_fn=CAP).stderr


def as_input(path):
    return "run", once(assemble, BUFFER), "--in", f"buffer={path}"


def saved(name, data):
    Path(name).write_bytes(data)
    return name


def sparse(name, size, start=b""):
    os.truncate(saved(name, start), size)
    return name


# ---- Any file ----


@pytest.mark.parametrize(
    "command, name, start, limit",
    [
        ("machines", "large.ini", b"", 1 << 20),
        ("inspect", "large.elf", b"\x7fELF", 4 * GIB),
        ("inspect", "large.obm", b"\x7fOBM", 128 << 20),
        ("inspect", "large.img", b"\xeb" + bytes(509) + b"\x55\xaa", GIB),
        (None, "large.bin", b"", 4 * GIB),
        (None, "large.npy", b"", 4 * GIB),
    ],
    ids=["machine", "elf", "module", "fat", "raw", "npy"],
)
def test_a_file_of_one_byte_too_many(command, name, start, limit):
    sparse(name, limit + 1, start)
    assert f"{name} is larger than the limit of {limit:,} bytes" in refusal(*([command, name] if command else as_input(name)))


def test_a_device_that_never_ends():
    assert "limit of 1,048,576 bytes" in refusal("machines", "/dev/zero")
    assert "limit of 536,870,912 bytes for a pipe or a device" in refusal("run", "/dev/zero")


def test_a_file_that_the_host_has_no_memory_for():
    assert "cannot read large.bin: out of memory" in refusal("launch", "any.elf", "any", "--global", "1", f"in:{sparse('large.bin', 2 * GIB)}")


# ---- Machine files ----


def test_machines_that_extend_one_another():
    for level in range(9):
        write(f"{level}.ini", f"[machine]\nextends = {f'{level - 1}.ini' if level else 'coral'}\n")
    outboard("machines", "7.ini")
    assert "limit of 8 deep" in refusal("machines", "8.ini")


@pytest.mark.parametrize(
    "text, expected",
    [
        ("[a]\n" + "".join(f"key{i} = 1\n" for i in range(257)), "mine.ini:258: a machine has at most 256 keys"),
        ("".join(f"[m{i}]\nbase = {16 * i}\nsize = 16\n" for i in range(33)), "mine.ini:98: a machine has at most 32 memories"),
        ("[machine]\nname = " + "x" * 189, "mine.ini:2: a key and its value must be on one line, and have at most 192"),
        ("[machine]\nname" + " " * 500_000 + "= x", "mine.ini:2: a line has at most 198"),
        (f"[{'m' * 32}]\nbase = 0", "up to 31 letters"),
    ],
    ids=["keys", "regions", "value", "line", "name"],
)
def test_a_machine_with_too_much_in_it(text, expected):
    assert expected in refusal("machines", write("mine.ini", text))


# ---- ELF ----


def elf(body=bytes(16), segments=1, sections=()):
    """Each segment holds all of `body`, and so does each section, which is given by its flags."""
    table = 52 + len(body)
    entries = [struct.pack("<8I", 1, 52, RAM, RAM, len(body), len(body), 7, 1)] * segments
    entries.append(struct.pack("<20xI16x", len(sections) + 1))
    entries += [struct.pack("<10I", 0, 8 if flags is None else 1, flags or 0, 0, 52, len(body), 0, 0, 1, 0) for flags in sections]
    header = struct.pack("<2H5I6H", 2, 243, 1, RAM, table, table + 32 * segments, 0, 52, 32, segments, 40, 0, 0)
    return saved("made.elf", b"\x7fELF\1\1\1" + bytes(9) + header + body + b"".join(entries))


ZEROS, COMPRESSED = None, 0x800


@pytest.mark.parametrize(
    "parts, expected",
    [
        (dict(segments=4097), "limit of 4,096 segments"),
        (dict(segments=4096, body=bytes((1 << 20) + 1)), "limit of 4,294,967,296 bytes to load"),
        (dict(sections=[ZEROS] * 65536), "limit of 65,536 sections"),
        (dict(sections=[6] * 1000, body=bytes(1 << 20)), "its sections overlap"),
        (dict(sections=[COMPRESSED], body=struct.pack("<4I", 1, GIB + 1, 1, 0)), "limit of 1,073,741,824 bytes of compressed"),
        (dict(sections=[0], body=b"ZLIB" + struct.pack(">QI", GIB + 1, 0)), "limit of 1,073,741,824 bytes of compressed"),
    ],
    ids=["segments", "shared bytes", "sections", "overlap", "compressed", "zdebug"],
)
def test_a_small_program_that_stands_for_a_huge_one(parts, expected):
    assert expected in refusal("inspect", elf(**parts))


# ---- Data ----


def npy(shape, padding=0):
    header = f"{{'descr': '|u1', 'fortran_order': False, 'shape': {shape}}}".encode() + b" " * padding
    return saved("made.npy", b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + header + b"\0")


def png(width, height, *chunks):
    chunks = (b"IHDR" + struct.pack(">2I5B", width, height, 8, 0, 0, 0, 0), *chunks, b"IDAT" + zlib.compress(bytes(17)), b"IEND")
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return saved("made.png", b"\x89PNG\r\n\x1a\n" + b"".join(framed))


@pytest.mark.parametrize(
    "make, expected",
    [
        (lambda: npy((1,) * 33), "limit of 32 dimensions"),
        (lambda: npy((1,), padding=65535), "limit of 65,535 bytes"),
        (lambda: npy((1 << 40, 1 << 10)), "promises 1,125,899,906,842,624 bytes of data, and 1 follow"),
        (lambda: png(32768, 32769), "limit of 1 GiB"),
        (lambda: "u8:" + "1x" * 32 + "1:0", "at most 32 dimensions"),
    ],
    ids=["dimensions", "header", "promise", "pixels", "shape"],
)
def test_a_small_array_that_stands_for_a_huge_one(make, expected):
    assert expected in refusal(*as_input(make()))


def test_an_input_that_is_too_large_for_its_variable_is_not_read():
    size = 3 * GIB
    header = Path(npy((size,))).read_bytes()[:-1]
    for path in sparse("large.bin", size), sparse("large.npy", len(header) + size, header), png(32768, 32768):
        assert "and 'buffer' holds 16" in refusal(*as_input(path))


def test_the_text_in_a_picture_is_not_unpacked():
    """This has 7 GB of it."""
    picture = png(16, 1, *[b"zTXtComment\0\0" + zlib.compress(b"x" * 7_000_000)] * 999)
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt
    outboard(*as_input(picture), "--max-cycles", 10, status=124, preexec_fn=CAP)
    assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt - before < 100_000


# ---- Modules and FAT ----


def test_a_module_whose_imports_share_one_long_name():
    header = bytearray((SAMPLES / "module-format-1.obm").read_bytes()[:76])
    count = 100_000
    names = 76 + 4 * count
    struct.pack_into("<I", header, 12, names + 1_000_004)
    struct.pack_into("<6I", header, 52, 0, 0, 76, 76, names, names)
    file = header + struct.pack("<I", 4 * names + 2) * count + b"x" * 999_999 + b"\0"
    assert "its names overlap" in refusal("inspect", saved("made.obm", file + struct.pack("<I", zlib.crc32(file))))


def repeated(count, text):
    return "".join(text.replace("#", str(i)) for i in range(count))


@pytest.mark.parametrize(
    "source, expected",
    [
        ("char big[64 << 20];", "at most 67,108,864 bytes"),
        (repeated(1025, "void f#(void) {}"), "one more than the 1,024 functions"),
        (repeated(4097, "extern int v#;") + "int *all[] = {" + repeated(4097, "&v#,") + "};", "at most 4,096 imports"),
        (repeated(513, "void f#(void);") + "void all(void) {" + repeated(513, "f#();") + "}", "more addresses than the table"),
    ],
    ids=["size", "thunks", "imports", "table"],
)
def test_a_module_with_too_much_in_it(source, expected):
    assert expected in outboard("pack", "-O0", write("app.c", source), status=1).stderr


def test_links_that_multiply_a_folder():
    os.mkdir("links")
    os.mkdir("files")
    for i in range(500):
        os.symlink("../files", f"links/{i}")
        Path(f"files/{i}").touch()
    assert "pass 250,000, which is the limit" in refusal("place", "new.img", "--size", "fit", "links")
