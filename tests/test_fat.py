"""device/fat, `place` and `inspect`. mkfs.fat and mtools make the images, and with fsck.fat judge ours."""

import os
import random
import re
import resource
import shutil
import signal
import struct
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD, OUTBOARD, outboard, output_of, write

ENVIRONMENT = {**os.environ, "PATH": os.environ["PATH"] + ":/usr/sbin", "LC_ALL": "C.UTF-8", "TZ": "UTC"}
IMAGE = Path("fs.img")
# mkfs.fat's options, and the size in KiB.
MICROPYTHON = "-F12 -s1 -f1 -r512 -R1 -a", 112
FAT32 = "-F32 -s1", 33400
VOLUMES = {
    "micropython": MICROPYTHON,
    "fat12": ("-F12 -s4 -n FLASH", 400),
    "fat12-4k": ("-F12 -S4096 -s1", 1024),
    "fat16": ("-F16 -s1", 2200),
    "fat32": FAT32,
}
NAMES = [
    *"a.bin README Makefile noext MiXed.Txt lower.TXT two.dots.tar .hidden a+b=c.txt".split(),
    *"thirteen.char fourteen.chars twenty-six_characters.long Größe-übersicht.txt 日本語.txt".split(),
    *(f"Long name number {n}.data" for n in range(7)),
    "x" * 120,
]
FOLDERS = ["", "", "sub/", "sub/Deeper Folder/"]


def tool(*command):
    return output_of(*command, env=ENVIRONMENT)


def mkfs(options, kib):
    tool("mkfs.fat", "-C", *options.split(), IMAGE, kib)


def mcopy(path, data, image=IMAGE):
    Path("data").write_bytes(data)
    tool("mcopy", "-o", "-i", image, "data", f"::{path}")


def runs_by_mtools(paths):
    """The length in clusters of each piece of each file."""
    lines = tool("mshowfat", "-i", IMAGE, *(f"::{path}" for path in paths)).splitlines()
    assert len(lines) == len(paths)
    runs = [re.findall(r"<(\d+)(?:-(\d+))?>", line) for line in lines]
    return {path: [int(b or a) - int(a) + 1 for a, b in each] for path, each in zip(paths, runs)}


def files_by_mtools(image=IMAGE):
    shutil.rmtree("out", ignore_errors=True)
    os.mkdir("out")
    tool("mcopy", "-s", "-i", image, "::", "out")
    return {str(path.relative_to("out")): path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}


def fsck(image=IMAGE):
    """It passes over some faults with a remark, so it must say nothing but its version and totals."""
    report = tool("fsck.fat", "-n", image)
    assert len(report.splitlines()) == 2, report


def device(*paths):
    """What device/fat says of each path: a status, and pieces as (offset, size)."""
    lines = tool(BUILD / "tests/fat_map", IMAGE, *paths).splitlines()
    assert len(lines) == len(paths)
    return [(status, [tuple(map(int, piece.split("+"))) for piece in pieces]) for status, *pieces in map(str.split, lines)]


def statuses(*paths):
    return [status for status, _ in device(*paths)]


def mapped(*paths):
    with IMAGE.open("rb") as image:
        return [b"".join(os.pread(image.fileno(), size, at) for at, size in pieces) for _, pieces in device(*paths)]


def inspected():
    """The pieces of each file that has any."""
    pieces = {}
    for line in outboard("inspect", IMAGE).stdout.splitlines():
        if row := re.fullmatch(r" +[\d,]+  (.*), in \d+ pieces:", line):
            path = row[1]
        elif row := re.fullmatch(r"  (0x\w+) +([\d,]+)  (?:  piece \d+|(.*))", line):
            path = row[3] or path
            pieces.setdefault(path, []).append((int(row[1], 16), int(row[2].replace(",", ""))))
    return pieces


def patch(offset, form, *values):
    with IMAGE.open("r+b") as image:
        image.seek(offset)
        image.write(struct.pack(form, *values))


def field(offset, form):
    with IMAGE.open("rb") as image:
        return struct.unpack_from(form, image.read(8192), offset)[0]


def cluster_size():
    return field(11, "<H") * field(13, "B")


def free_bytes():
    return int(re.search(r"([\d ]+) bytes free", tool("mdir", "-i", IMAGE))[1].replace(" ", ""))


def place(files, *options, **more):
    arguments = []
    for number, (path, data) in enumerate(files.items()):
        Path(f"source{number}").write_bytes(data)
        arguments.append(f"{path}=source{number}")
    return outboard("place", IMAGE, *arguments, *options, **more)


def refused(*arguments, status=1, **options):
    """The complaint, after which the image must be as it was."""
    before = IMAGE.read_bytes()
    complaint = outboard("place", IMAGE, *arguments, status=status, **options).stderr
    assert IMAGE.read_bytes() == before and not list(Path().glob(".outboard*"))
    return complaint


def fragment(dice, names):
    """Has mtools write files, delete half and write larger ones in the holes, twice over."""
    tool("mmd", "-i", IMAGE, "::sub", "::sub/Deeper Folder")
    files, unit = {}, cluster_size()
    for largest in (2, 4, 6):
        doomed = dice.sample(sorted(files), len(files) // 2)
        if doomed:
            tool("mdel", "-i", IMAGE, *(f"::{path}" for path in doomed))
        files = {path: data for path, data in files.items() if path not in doomed}
        if not field(22, "<H"):
            patch(512 + 492, "<I", 2)  # or FAT32's next search would start past the holes
        for name in dice.sample(names, 14):
            path = dice.choice(FOLDERS) + name
            files[path] = dice.randbytes(dice.choice([dice.randint(1, largest * unit), largest * unit]))
            mcopy(path, files[path])
    return files


@pytest.mark.parametrize("volume", VOLUMES)
def test_images_that_mtools_has_fragmented_map_correctly(volume):
    mkfs(*VOLUMES[volume])
    files = fragment(random.Random(volume), NAMES)
    runs, unit = runs_by_mtools(list(files)), cluster_size()
    assert max(map(len, runs.values())) > 1
    found = dict(zip(files, device(*files)))
    for path, (status, pieces) in found.items():
        assert status == ("ok" if len(runs[path]) == 1 else "fragmented")
        assert [-(-size // unit) for _, size in pieces] == runs[path]
    assert mapped(*files) == list(files.values())
    assert inspected() == {path: pieces for path, (_, pieces) in found.items()}
    absent = [folder + name for folder in FOLDERS for name in NAMES if folder + name not in files]
    assert set(statuses(*absent)) == {"not-found"}


@pytest.mark.parametrize(
    "volume, seed", [*((volume, 0) for volume in VOLUMES), *(("micropython", seed) for seed in range(1, 6))]
)
def test_placing_in_a_crowded_volume_keeps_every_file_and_splits_none(volume, seed):
    dice, names = random.Random(f"{volume} {seed}"), [name for name in NAMES if "=" not in name]
    mkfs(*VOLUMES[volume])
    files, unit = fragment(dice, names), cluster_size()
    files["ballast"] = bytes(free_bytes() - 30 * unit)
    mcopy("ballast", files["ballast"])
    doomed = dice.sample(sorted(files.keys() - {"ballast"}), 8)
    tool("mdel", "-i", IMAGE, *(f"::{path}" for path in doomed))
    files = {path: data for path, data in files.items() if path not in doomed}
    whole = {path for path, runs in runs_by_mtools(list(files)).items() if len(runs) == 1}

    def check(new):
        files.update(new)
        whole.update(new)
        fsck()
        assert files_by_mtools() == files
        assert all(len(runs) <= 1 for runs in runs_by_mtools(sorted(whole)).values())

    paths = [dice.choice([*FOLDERS, "new/one/"]) + name for name in dice.sample(names, 4)]
    paths += dice.sample(sorted(files.keys() - {"ballast"}), 2)
    new = {path: dice.randbytes(dice.randint(0, 3 * unit)) for path in paths}
    place(new)
    check(new)

    # Every free cluster is needed, wherever it is. The name is there already, and takes no more.
    new = {paths[0]: dice.randbytes(free_bytes() + -(-len(files[paths[0]]) // unit) * unit)}
    Path("larger").write_bytes(new[paths[0]] + b"!")
    assert "the volume is full" in refused(f"{paths[0]}=larger")
    place(new)
    assert free_bytes() == 0
    check(new)

    outboard("place", IMAGE, "--defragment")
    check(dict(files))
    assert set(statuses(*files)) == {"ok"} and mapped(*files) == list(files.values())


def test_the_device_matches_whole_names_in_either_case():
    mkfs("-n LABEL", 200)
    tool("mmd", "-i", IMAGE, "::My Fonts")
    for path in ("My Fonts/Small Sans.bin", "thirteen.char", "twenty-six_characters.long", "a.b", "deleted file"):
        mcopy(path, path.encode())
    mcopy("empty", b"")
    tool("mdel", "-i", IMAGE, "::deleted file")
    spellings = ["/MY FONTS/small sans.BIN", "myfont~1/SMALLS~1.BIN", "./My Fonts//./Small Sans.bin"]
    assert mapped(*spellings) == [b"My Fonts/Small Sans.bin"] * 3
    assert mapped("My Fonts/../A.B") == [b"a.b"] and device("empty") == [("ok", [])]
    assert set(statuses("", "/", "My Fonts", "My Fonts/", "My Fonts/..")) == {"folder"}
    near = "thirteen.cha thirteen.chars Thirteen.chaR2 twenty-six_ch aracters.long xwenty-six_characters.long"
    near += " a a. ab a.bc a.b/ a.b/c LABEL"
    assert set(statuses(*near.split(), "deleted file", "Small Sans.bin")) == {"not-found"}


def test_a_long_name_that_has_lost_its_entry_is_ignored():
    """As when a driver without long names renames the file."""
    mkfs(*MICROPYTHON)
    mcopy("A long name.txt", b"text")
    patch(IMAGE.read_bytes().index(b"ALONGN~1"), "8s", b"RENAMED ")
    assert statuses("A long name.txt", "renamed.txt") == ["not-found", "ok"]
    assert list(inspected()) == ["RENAMED.TXT"]


def test_names_outside_ascii():
    mkfs(*MICROPYTHON)
    mcopy("café.txt", b"old")  # which gets a short name alone, in code page 850
    assert list(inspected()) == ["café.txt"]
    files = {"café.txt": b"new", "twelve chars😀.txt": b"a pair over two entries", "é" * 255: b"longest"}
    place(files)
    fsck()
    assert mapped(*files) == list(files.values()) and set(inspected()) == set(files)
    assert statuses("twelve chars😁.txt") == ["not-found"]
    place({"CAFÉ.TXT": b"newer"})
    assert mapped("café.txt") == [b"newer"] and len(inspected()) == 3


@pytest.mark.parametrize("sector", [512, 4096])
def test_a_partition_is_found_and_nothing_outside_it_changes(sector):
    start, size = 65536, 1 << 20
    mkfs(f"-S{sector}", size >> 10)
    mcopy("old file", b"old")
    table = struct.pack("<4xB3xII", 0x83, 1, 7) + struct.pack("<4xB3xII", 1, start // sector, size // sector)
    before = (bytes(446) + table + bytes(32) + b"\x55\xaa").ljust(start, b"\xff")
    IMAGE.write_bytes(before + IMAGE.read_bytes() + b"after")
    place({"new file": b"new"})
    assert mapped("old file", "new file") == [b"old", b"new"]
    assert "partition 2, at 0x00010000" in outboard("inspect", IMAGE).stdout
    image = IMAGE.read_bytes()
    assert image[:start] == before and image[start + size :] == b"after"
    IMAGE.write_bytes(image[start : start + size])
    fsck()
    assert files_by_mtools() == {"old file": b"old", "new file": b"new"}


@pytest.mark.parametrize(
    "options, bits, unit",
    [
        ("--size 8K", 12, 512),
        ("--size fit --label assets", 12, 512),
        ("--size 2057K", 12, 512),
        ("--size 2066K", 12, 1024),  # too many clusters of 512 for FAT12, and too few for FAT16
        ("--size 4M", 16, 512),
        ("--size 4M --fat 12", 12, 1024),
        ("--size 1M --sector 4K", 12, 4096),
        ("--size fit --cluster 32K", 12, 32768),
        ("--size 33M --label ASSETS", 32, 512),
    ],
)
def test_new_images(options, bits, unit):
    files = {"Some folder/app.obm": bytes(range(256)) * 5, "b.txt": b"b", "empty": b""}
    place(files, *options.split())
    fsck()
    assert files_by_mtools() == files
    report = tool("fsck.fat", "-nv", IMAGE)
    assert f" {bits} bit entries" in report and f" {unit} bytes per cluster" in report
    assert [at % unit for _, pieces in device(*files) for at, _ in pieces] == [0, 0]
    assert ("--label" in options) == ("is ASSETS" in tool("mdir", "-i", IMAGE))
    if size := re.match(r"--size (\d+)(.)", options):
        assert IMAGE.stat().st_size == int(size[1]) << {"K": 10, "M": 20}[size[2]]
    else:
        assert free_bytes() <= 8192


def test_folders_are_copied_whole_and_the_same_files_give_the_same_image():
    Path("assets/no files").mkdir(parents=True)
    files = {f"assets/frame number {n}.bin": bytes([n]) * n for n in range(150)}
    for path, data in files.items():
        Path(path).write_bytes(data)
    write("x=y", "text")
    command = "place", IMAGE, "--size", "128K", "--into", "game", "assets/", "x=y", "more/=x=y"
    outboard(*command, env={**ENVIRONMENT, "SOURCE_DATE_EPOCH": "1700000000"})
    fsck()
    expected = {**files, "x=y": b"text", "more/x=y": b"text"}
    assert files_by_mtools() == {f"game/{path}": data for path, data in expected.items()}
    assert Path("out/game/assets/no files").is_dir()
    assert "2023-11-14  22:13" in tool("mdir", "-i", IMAGE, "::game/x=y")
    first = IMAGE.read_bytes()
    for _ in ("into the old image", "into a new one"):
        outboard(*command, env={**ENVIRONMENT, "SOURCE_DATE_EPOCH": "1700000000"})
        assert IMAGE.read_bytes() == first
        IMAGE.unlink()


def test_a_new_root_folder_is_as_large_as_its_names_need():
    files = {f"a name that takes four entries {n}": b"" for n in range(200)}
    place(files, "--size", "fit")
    fsck()
    assert files_by_mtools() == files and IMAGE.stat().st_size < 64 << 10


def test_an_image_is_left_out_of_the_folder_that_it_is_in():
    mkfs(*MICROPYTHON)
    write("note", "text")
    outboard("place", IMAGE, ".")
    assert files_by_mtools() == {"note": b"text"}


def test_files_move_only_if_they_must_and_then_as_little_as_will_do():
    mkfs(*MICROPYTHON)
    for name, clusters in dict(gap1=2, large=100, gap2=2, small=1, gap3=2, rest=83).items():
        mcopy(name, bytes([clusters]) * 512 * clusters)
    tool("mdel", "-i", IMAGE, "::gap*")
    before = inspected()
    place({"small": b"other", "one": b"1"})
    assert {path: inspected()[path][0][0] for path in before} == {path: before[path][0][0] for path in before}
    place({"three": bytes(3 * 512)})
    after = inspected()
    assert [path for path in before if after[path][0][0] != before[path][0][0]] == ["small"]


def test_commands_that_run_at_once_keep_each_others_files():
    mkfs(*VOLUMES["fat16"])
    names = [write(f"file{n}", "text") for n in range(8)]
    children = [subprocess.Popen([OUTBOARD, "place", IMAGE, name]) for name in names]
    assert [child.wait(60) for child in children] == [0] * 8
    assert sorted(files_by_mtools()) == names


def test_fat32_with_a_root_that_moves_and_clusters_past_16_bits():
    mkfs("-F32 -s1", 34000)
    table, second = field(14, "<H") * 512, field(36, "<I") * 512
    for boot in (0, 6 * 512):
        patch(boot + 44, "<I", 3)
    for copy in (table, table + second):
        patch(copy + 8, "<II", 0, 0x0FFFFFFF)
    everything = bytes(free_bytes())
    place({"large": everything})
    files = {"large": everything[1024:], "far/away": b"text"}
    place(files)
    fsck()
    assert field(44, "<I") == 2 and files_by_mtools() == files
    assert mapped("far/away") == [b"text"] and device("far/away")[0][1][0][0] > 65536 * 512

    # With mirroring off, the first table is stale.
    patch(40, "B", 0x81)
    patch(table, f"{second}x")
    place({"far/away": b"other"})
    assert mapped("far/away") == [b"other"]


def test_fatfs_has_one_more_cluster_in_fat12_than_the_specification():
    mkfs("-F12 -s1 -f1 -r512 -R1 -a", 2064)
    mcopy("file", b"x" * 2000)
    sectors = 1 + field(22, "<H") + 32 + 4085
    patch(19, "<H", sectors)
    os.truncate(IMAGE, sectors * 512)
    assert mapped("file") == [b"x" * 2000]
    assert "FAT12" in outboard("inspect", IMAGE).stdout


def test_a_program_maps_a_file_on_the_simulator():
    source = """
        #include <outboard/fat.h>
        #include <stdio.h>
        unsigned char flash[16384];
        int main(void) {
            ob_fat fat;
            ob_fat_span text;
            if (ob_fat_mount(&fat, flash, sizeof flash) || ob_fat_mmap(&text, &fat, "notes/Read me.txt"))
                return 1;
            fwrite(text.data, 1, text.size, stdout);
            puts(ob_fat_explain(ob_fat_mmap(&text, &fat, "notes")));
        }
    """
    place({"notes/Read me.txt": b"from flash\n"}, "--size", "16K")
    done = outboard("run", write("map.c", source), "--in", f"flash={IMAGE}")
    assert done.stdout == "from flash\nit is a folder\n"


# ---- Bad input ----


def small_fat16():
    """`file` has clusters 2 to 4, `folder` 5 and `folder/inner` 6. Returns a setter for the table."""
    mkfs("-F16 -s1 -f1 -R1 -a", 2200)
    mcopy("file", bytes(1500))
    tool("mmd", "-i", IMAGE, "::folder")
    mcopy("folder/inner", b"inner")
    write("new", "text")
    return lambda cluster, value: patch(512 + 2 * cluster, "<H", value)


@pytest.mark.parametrize(
    "cluster, value, path, complaint",
    [
        (4, 2, "file", "/file loops at cluster 2"),
        (3, 3, "file", "/file loops at cluster 3"),
        (5, 5, "folder/inner", "/folder/ loops at cluster 5"),
        (3, 0xFFFF, "file", "too short for its 1,500 bytes"),
        (3, 0, "file", "cluster 0, which does not exist"),
        (3, 0xFFF7, "file", "cluster 65527, which does not exist"),
        (3, 5000, "file", "cluster 5000, which does not exist"),
        (6, 3, None, "/folder/inner runs into that of /file"),
    ],
)
def test_damaged_chains(cluster, value, path, complaint):
    small_fat16()(cluster, value)
    assert not path or statuses(path) == ["damaged"]
    assert complaint in refused("new")
    assert complaint in outboard("inspect", IMAGE, status=1).stderr


@pytest.mark.parametrize(
    "offset, form, value, complaint",
    [
        (11, "<H", 0, "sectors of 0 bytes"),
        (11, "<H", 768, "sectors of 768 bytes"),
        (11, "<H", 8192, "sectors of 8192 bytes"),
        (13, "B", 0, "clusters of 0 sectors"),
        (13, "B", 3, "clusters of 3 sectors"),
        (14, "<H", 0, "no reserved sector"),
        (14, "<H", 5000, "the files would start at byte"),
        (16, "B", 0, "no allocation table"),
        (17, "<I", 4300 << 16, "no root folder"),
        (19, "<H", 4401, "the image ends after 2,252,800"),
        (22, "<H", 2, "with a FAT16 table of 1,024 bytes"),
        (22, "<H", 0, "impossible geometry"),
        (510, "<H", 0, "is not a FAT image"),
    ],
)
def test_impossible_geometry(offset, form, value, complaint):
    small_fat16()
    patch(offset, form, value)
    assert statuses("file") == ["no-volume"]
    assert complaint in refused("new")


def test_bad_clusters_stay_where_they_are():
    set_value = small_fat16()
    set_value(2000, 0xFFF7)
    Path("large").write_bytes(bytes(3000 * 512))
    assert "bad or lost clusters divide the free space" in refused("large")
    place({"large": b"x" * 2100 * 512})
    fsck()
    assert field(512 + 2 * 2000, "<H") == 0xFFF7 and runs_by_mtools(["large"]) == {"large": [2100]}


def test_a_full_root_folder():
    mkfs("-F12 -r16 -a", 100)
    place({f"f{n}": b"" for n in range(15)})
    write("new", "text")
    assert "need 17 entries and it has 16" in refused("Two entries=new")
    outboard("place", IMAGE, "new")
    fsck()


def test_requests_that_cannot_be_met_leave_the_image_alone():
    small_fat16()
    mcopy("a long name", b"")
    os.mkfifo("pipe")
    os.mkdir("loop")
    os.symlink(".", "loop/again")
    with open("huge", "wb") as huge:
        huge.truncate(1 << 31)
    for arguments, complaint in [
        (["new", "missing"], "cannot read missing: No such file"),
        (["new", "NEW=new"], "to FAT they are the same name"),
        (["folder=new"], "/folder/ is a folder"),
        (["file/x=new"], "/file is a file"),
        (["alongn~1=new"], "is the short name of /a long name"),
        (["what?=new"], "none of"),
        (["../up=new"], "does not end with a dot"),
        (["n" * 256 + "=new"], "1 to 255 characters"),
        ([os.fsdecode(b"\xff=new")], "valid UTF-8"),
        (["d/" * 600 + "=new"], "at most 1,023 bytes"),
        (["pipe"], "neither a regular file nor a folder"),
        (["loop"], "links to a folder that it is in"),
        (["huge"], "the limit of an image"),
        ([IMAGE], "cannot be placed in itself"),
        (["new", "--size", "1M"], "already exists, with --size 2252800"),
    ]:
        assert complaint in refused(*arguments)
    for arguments in ([], ["new", "--size", "big"], ["new", "--force"]):
        refused(*arguments, status=2)


def test_what_is_no_image_is_not_taken_for_one():
    IMAGE.write_bytes(b"\x55\xaa" * 1024)  # a chequered sprite, which has a boot sector's signature
    assert re.search("not a FAT image.*--size", refused(write("a", "a")))
    source = """#include <outboard/fat.h>
        extern const char __volume_start__[];
        int main(void) { ob_fat fat; ob_fat_span file; ob_fat_mount(&fat, __volume_start__, 1 << 20);
            return ob_fat_mmap(&file, &fat, "fs.img") || file.size != 2048; }"""
    outboard("run", write("sprite.c", source), "--flash", IMAGE)


def test_a_write_that_fails_half_way_leaves_the_image_alone():
    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (65536, 65536))

    small_fat16()
    assert "cannot write fs.img" in refused("new", preexec_fn=fill_the_disk)


def test_images_that_cannot_be_made():
    Path("new").write_bytes(bytes(20000))
    for options, status, complaint in [
        ("", 1, "to make it, add --size"),
        ("--size 16K", 1, "the volume is full"),
        ("--size 600", 1, "no FAT volume has 600 bytes"),
        ("--size 1M --fat 32", 1, "FAT32 takes 65,526 to"),
        ("--size 1M --fat 13", 2, "there is no FAT13"),
        ("--size 1M --sector 4K --cluster 1K", 2, "from one sector to 32K"),
        ("--size 1M --label far.too.long", 2, "cannot be a label"),
        ("--size 2G", 2, "at most 1,073,741,824 bytes"),
    ]:
        assert complaint in outboard("place", IMAGE, "new", *options.split(), status=status).stderr
        assert not IMAGE.exists()
