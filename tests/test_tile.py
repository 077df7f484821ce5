"""outboard tile, against NumPy."""

import os
import re
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, outboard, read_json, write
from numpy.lib.stride_tricks import sliding_window_view

EXAMPLES = ROOT / "examples/tiles"
BOAT = EXAMPLES / "boat.png"
DICE = np.random.default_rng(6)
A, B = DICE.integers(0, 256, (2, 23, 601))
S, T = DICE.integers(-32768, 32768, (2, 23, 601)) >> DICE.integers(0, 8, (2, 23, 601))
MATRIX = DICE.integers(-9, 10, (3, 5))


@pytest.fixture(autouse=True)
def inputs(own_folder):
    for name, array in {"a": A.astype("u1"), "b": B.astype("u1"), "s": S.astype("i2"), "t": T.astype("i2")}.items():
        np.save(name, array)
    np.save("k", MATRIX)


def windows(image, shape=(3, 3), constant=None):
    margins = [(side // 2, side // 2) for side in shape]
    padded = np.pad(image, margins, "edge") if constant is None else np.pad(image, margins, constant_values=constant)
    return sliding_window_view(padded, shape)


def correlated(image, weights, constant=None):
    return (windows(image, np.shape(weights), constant) * weights).sum((2, 3))


def gaussian(image, constant=None):
    return correlated(image, np.outer([1, 2, 1], [1, 2, 1]), constant) // 16


def sobel(image, constant=None):
    across = np.outer([1, 2, 1], [-1, 0, 1])
    return np.array([correlated(image, across, constant), correlated(image, across.T, constant)])


def magnitude(pair):
    return np.minimum(np.floor(np.hypot(*pair) + 0.5), 32767).astype(int)


def tiled(command, *options):
    outboard("tile", *command.split(), "-o", "out.npy", "--json", "result.json", *options)
    return np.load("out.npy")


# ---- Operations ----

CONVOLVED = correlated(A, MATRIX[::-1, ::-1])
OPERATIONS = {
    "add a.npy b.npy": ("u1", np.minimum(A + B, 255)),
    "add:wrap a.npy b.npy": ("u1", (A + B) % 256),
    "add s.npy a.npy": ("i2", np.minimum(S + A, 32767)),
    "subtract a.npy b.npy": ("u1", np.maximum(A - B, 0)),
    "subtract:i16 a.npy b.npy": ("i2", A - B),
    "subtract:wrap s.npy t.npy": ("i2", (S - T + 32768) % 65536 - 32768),
    "absdiff a.npy b.npy": ("u1", abs(A - B)),
    "absdiff s.npy t.npy": ("i2", np.minimum(abs(S - T), 32767)),
    "absdiff a.npy s.npy": ("i2", np.minimum(abs(A - S), 32767)),
    "threshold:128 a.npy": ("u1", 255 * (A > 128)),
    "threshold:-100:7 s.npy": ("u1", 255 * ((S >= -100) & (S <= 7))),
    "narrow:3 s.npy": ("u1", np.clip(S >> 3, 0, 255)),
    "magnitude s.npy t.npy": ("i2", magnitude([S, T])),
    "box3x3 a.npy": ("u1", windows(A).sum((2, 3)) // 9),
    "gaussian3x3 a.npy": ("u1", gaussian(A)),
    "sobel3x3 a.npy": ("i2", sobel(A)),
    "median3x3 a.npy": ("u1", np.median(windows(A), (2, 3))),
    "erode3x3 a.npy": ("u1", windows(A).min((2, 3))),
    "dilate3x3 a.npy": ("u1", windows(A).max((2, 3))),
    "convolve:k.npy a.npy": ("u1", np.clip(CONVOLVED, 0, 255)),
    "convolve:k.npy:8:i16 a.npy": ("i2", np.trunc(CONVOLVED / 8)),
    "Gaussian3x3,absdiff,threshold:40 a.npy b.npy": ("u1", 255 * (abs(gaussian(A) - B) > 40)),
}


@pytest.mark.parametrize("command", OPERATIONS)
def test_an_operation_has_openvxs_arithmetic(command):
    dtype, wanted = OPERATIONS[command]
    got = tiled(command, "--check")
    assert got.dtype == dtype and np.array_equal(got, wanted)


@pytest.mark.parametrize("machine", ["vision", "refsi", "coral-soc"])
@pytest.mark.parametrize("border, mode", [("replicate", "direct"), ("constant:9", "double"), ("undefined", "single")])
def test_a_fused_chain_is_its_kernels_one_after_another(machine, border, mode):
    constant = 9 if "constant" in border else None
    wanted = magnitude(sobel(gaussian(A, constant), constant))
    if border == "undefined":
        wanted = np.pad(wanted[2:-2, 2:-2], 2)
    got = tiled(f"gaussian3x3,sobel3x3,magnitude a.npy -m {machine} --border {border} --mode {mode} --check")
    assert np.array_equal(got, wanted)
    assert (read_json()["dma_cycles"] == 0) == (mode == "direct")


def test_aligned_tiles_cost_corals_core_little_and_may_outnumber_its_descriptors():
    wanted = tiled(f"box3x3 {BOAT} -m coral-soc --tile 16x32")  # 34 rows in and 32 out, of 64
    assert np.array_equal(tiled(f"box3x3 {BOAT} -m coral-soc"), wanted)
    assert read_json()["cycles"] < 1.25 * read_json()["compute_cycles"]


def test_intermediates_never_reach_ddr_and_frames_follow_frames():
    tiled("threshold:9,add:i16,narrow a.npy b.npy --frames 3 --tile 100x5")
    assert read_json()["dma"]["bytes"] == 3 * 3 * A.size
    assert read_json()["dma_cycles"] == read_json()["dma"]["cycles"] // 3
    assert (read_json()["tile"]["width"], read_json()["tile"]["height"]) == (100, 5)


def test_the_portable_kernels_run_on_a_core_with_no_vectors_and_no_dma():
    got = tiled("median3x3,sobel3x3,magnitude a.npy -m virt32 --set core.isa=rv32imac_zicsr_zifencei")
    assert np.array_equal(got, magnitude(sobel(np.median(windows(A), (2, 3)))))


# ---- Reports ----


@pytest.mark.parametrize("command, bound", [("add a.npy b.npy", "DMA"), ("median3x3 a.npy", "compute")])
def test_the_report_names_the_limit(command, bound):
    text = outboard("tile", *command.split(), "--json", "result.json").stderr
    found = read_json()
    assert f"{bound} is the limit" in text and found["bound"] == bound.lower()
    assert found[f"{bound.lower()}_cycles"] == max(found["compute_cycles"], found["dma_cycles"]) < found["cycles"]
    assert f"{found['cycles'] / A.size:.3f} a pixel" in text
    assert "tiles of {width}x{height}".format(**found["tile"]) in text


def test_alternatives_are_explained_and_measured():
    text = outboard("tile", "box3x3", BOAT, "--plan", "--sweep", "--mode", "all", "--json", "result.json").stderr
    assert "halo of 1x1" in text and "exposed" in text
    double, single, direct = read_json()["modes"]
    assert double["cycles"] == read_json()["cycles"] < single["cycles"] < direct["cycles"]
    assert single["cycles"] > single["compute_cycles"] + 0.9 * single["dma_cycles"]

    sweep = read_json()["sweep"]
    (planned,) = (trial for trial in sweep if trial["planned"])
    (ti_rule,) = (trial for trial in sweep if trial["ti_rule"])
    assert (ti_rule["width"], ti_rule["height"]) == (640, 16)
    assert len(sweep) > 20 and planned["cycles"] <= min(1.03 * sweep[0]["cycles"], ti_rule["cycles"])
    tiled(f"box3x3 {BOAT} --tile 640x16")
    assert read_json()["cycles"] == ti_rule["cycles"]


# ---- Kernels of one's own ----


def test_the_examples_take_a_parameter_and_reduce():
    chain = f"{EXAMPLES}/sharpen.c,{EXAMPLES}/histogram.c,erode3x3"
    got = tiled(f"{chain} a.npy --tile 64x7 --in gain=2 --out counts=counts.npy --check")
    sharp = np.clip(correlated(A, [[0, -2, 0], [-2, 9, -2], [0, -2, 0]]), 0, 255)
    assert np.array_equal(got, windows(sharp).min((2, 3)))
    assert np.array_equal(np.load("counts.npy"), np.bincount(sharp.ravel(), minlength=256))


def test_an_input_from_a_pipe_serves_every_run_and_a_picture_from_one_is_refused():
    done = outboard("tile", EXAMPLES / "histogram.c", "a.npy", "--in", "counts=-", "--plan", stdin="\0" * 1024)
    assert "exposed" in done.stderr
    os.mkfifo("pipe.npy")
    assert "pipe.npy is not a regular file" in outboard("tile", "box3x3", "pipe.npy", status=125).stderr


def test_the_example_program_finds_the_edges_of_the_example_picture():
    outboard("run", EXAMPLES / "boat.c", "--expect", f"picture={BOAT}", "--out", "picture=boat.npy")
    np.save("edges", np.minimum(magnitude(sobel(np.load("boat.npy").astype(int))) // 2, 255).astype("u1"))
    outboard("run", "-m", "vision", EXAMPLES / "edges.c", "--in", f"frame={BOAT}", "--expect", "edges=edges.npy")


def kernel(body, signature=".inputs = {OB_TILE_U8}, .outputs = {OB_TILE_U8}"):
    return write("mine.c", f"#include <outboard/tile.h>\nOB_TILE_KERNEL(mine, {signature})\n{{\n{body}\n}}\n")


def test_a_kernels_error_and_its_fault_reach_the_user():
    failing = kernel("return tile->x == 200 && tile->y == 0 ? 7 : 0;")
    text = outboard("tile", failing, "a.npy", "-o", "out.npy", "--tile", "100x23", status=7).stderr
    assert "mine.c returned 7 for the tile at 200,0" in text
    text = outboard("tile", kernel("return *(volatile int *)8;"), "a.npy", "-o", "out.npy", status=126).stderr
    assert "load access fault" in text and "mine.c:4" in text
    assert not Path("out.npy").exists()


def each_pixel(statement, pixel="uint8_t"):
    return f"""for (int y = 0; y < tile->height; y++) {{
        {pixel} *in = ob_tile_row(&tile->in[0], y), *out = ob_tile_row(&tile->out[0], y);
        for (int x = 0; x < tile->width; x++) {statement};
    }} return 0;"""


@pytest.mark.parametrize(
    "statement, words", [("out[x] = in[x - 1]", "load access fault"), ("if (tile->y + y != 2) out[x] = in[x]", "row 2 of output 1")]
)
def test_a_kernel_that_does_not_keep_to_its_tile_is_told_the_rule(statement, words):
    text = outboard("tile", kernel(each_pixel(statement)), "a.npy", "--check", status=126).stderr
    assert words in text and "as its .halo_x and .halo_y say" in text


def test_rows_that_a_kernel_leaves_out_are_one_finding_and_no_line_of_a_librarys():
    skipping = kernel(each_pixel("if (tile->y + y > 2) out[x] = in[x]"))
    text = outboard("tile", skipping, "a.npy", "--check", "--json", "result.json", status=126).stderr
    assert "outboard: mine.c: 'row 0 of output 1' depends on memory that was never written" in text
    (finding,) = read_json()["findings"]
    assert (finding["pc"], finding["file"], finding["backtrace"]) == (None, None, [])


def test_a_halo_past_the_limit_is_refused():
    too_wide = kernel("return 0;", ".inputs = {OB_TILE_U8}, .halo_x = 256")
    assert "mine.c needs halos of 0 to 255" in outboard("tile", too_wide, "a.npy", status=125).stderr


def test_chains_and_frames_past_their_limits():
    def refusal(*words):
        return outboard("tile", *words, status=125).stderr

    np.save("wide", np.zeros((1, 2**24 + 1), "u1"))
    assert "a side is at most 16,777,216" in refusal("box3x3", "wide.npy")
    assert "at most 16 operations" in refusal(",".join(["box3x3"] * 17), "a.npy")
    assert "1 to 12 images" in refusal(",".join(["add"] * 12), *["a.npy"] * 13)
    assert "at most 12 inputs and outputs" in refusal(",".join(["add"] * 11), *["a.npy"] * 12)
    four = kernel("return 0;", ".inputs = {1, 1, 1, 1}, .outputs = {1, 1, 1, 1}")
    assert "at most 32 images in all" in refusal(",".join([four] * 8), *["a.npy"] * 4)
    assert "under 4G" in refusal("box3x3", "a.npy", "--frames", "4G")


def test_the_manuals_kernel_is_its_plain_loop():
    blocks = re.findall(r"```c vision\n(.*?)```", (ROOT / "docs/tiling.md").read_text(), re.S)
    write("blur.c", next(block for block in blocks if "OB_TILE_KERNEL(blur" in block))
    assert np.array_equal(tiled("blur.c a.npy --check"), correlated(A, [[1, 2, 1]]) // 4)


# ---- Files ----

ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]


def png(pixels, colour_type, interlaced=False, palette=None, claimed=None):
    def chunk(name, data):
        return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))

    height, width = claimed or pixels.shape[:2]
    passes = [pixels[top::down, left::across] for top, left, down, across in ADAM7] if interlaced else [pixels]
    rows = b"".join(b"\0" + row.tobytes() for part in passes for row in part)
    header = struct.pack(">IIBBBBB", width, height, 8 * pixels.itemsize, colour_type, 0, 0, interlaced)
    middle = b"" if palette is None else chunk(b"PLTE", palette.astype("u1").tobytes())
    body = chunk(b"IHDR", header) + middle + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    Path("in.png").write_bytes(b"\x89PNG\r\n\x1a\n" + body)
    return "in.png"


RGB, DEEP, PALETTE = np.dstack([A, B, A ^ B]), S + 32768, DICE.integers(0, 256, (256, 3))


def luma(rgb):
    return (rgb @ [299, 587, 114] + 500) // 1000


PICTURES = {
    "interlaced": (lambda: png(A.astype("u1"), 0, interlaced=True), A, None),
    "colour": (lambda: png(RGB.astype("u1"), 2), luma(RGB), "colour is converted to grey"),
    "palette": (lambda: png(A.astype("u1"), 3, palette=PALETTE), luma(PALETTE[A]), "colour is converted to grey"),
    "16-bit": (lambda: png(DEEP.astype(">u2"), 0), np.rint(DEEP / 257), "16 bits are scaled to 8"),
    "alpha": (lambda: png(np.dstack([A, B]).astype("u1"), 4), A, "transparency is ignored"),
    "opaque": (lambda: png(np.dstack([A, A | 255]).astype("u1"), 4), A, None),
}


@pytest.mark.parametrize("kind", PICTURES)
def test_a_png_of_any_kind_is_read_or_converted_with_a_note(kind):
    make, wanted, note = PICTURES[kind]
    np.save("zero", np.zeros_like(A, "u1"))
    text = outboard("tile", "add", make(), "zero.npy", "-o", "out.npy").stderr
    assert np.array_equal(np.load("out.npy"), wanted)
    assert re.findall("in.png: (.*)", text) == ([note] if note else [])


def test_a_png_is_written_for_each_output_and_clamped_with_a_note():
    text = outboard("tile", "sobel3x3", "a.npy", "-o", "x.png", "-o", "y.png").stderr
    across, down = np.clip(sobel(A), 0, 255)
    assert f"x.png: {(across != sobel(A)[0]).sum()} pixels of i16 are clamped" in text
    assert np.array_equal(tiled("subtract:i16 x.png y.png"), across - down)


def test_four_channels_that_come_in_as_u32_go_out_as_four_channels():
    rgba = np.dstack([RGB, B]).astype("u1")
    invert = kernel(each_pixel("out[x] = in[x] ^ 0xffffff", "uint32_t"), ".inputs = {4}, .outputs = {4}")
    outboard("tile", invert, png(rgba, 6), "-o", "inverted.png")
    assert tiled(f"{invert} inverted.png").tobytes() == rgba.tobytes()


def test_an_array_with_its_channels_first_is_told_so():
    np.save("planes", RGB.transpose(2, 0, 1).astype("u1"))
    assert "3x23x601, and its channels have to come last" in outboard("tile", "box3x3", "planes.npy", status=125).stderr


def test_a_picture_too_large_is_refused_before_it_is_decoded():
    cut_short = png(A.astype("u1"), 0, claimed=(20000, 20000))
    text = outboard("tile", "box3x3", cut_short, status=125).stderr
    assert "in.png does not fit vision" in text and "800,000,000 bytes" in text and "ddr.size" in text


REFUSALS = {
    "box3x3 a.npy --set l2.size=32": "a tile of 1x1 needs 48 bytes of scratch memory, and vision has 32 in L2",
    f"sobel3x3 {BOAT} --tile 640x480": "Choose a smaller one",
    f"add a.npy {BOAT}": "boat.png is 640x480, and needs to be 601x23 like a.npy",
    "add a.npy": "the chain takes 2 images, and was given 1",
    "box3x3 a.npy --border mirror": "--border takes replicate, constant:N or undefined",
    "box3x3 a.npy --border constant:256": "has to fit u8, which box3x3 reads",
    "box3x3 a.npy --tile 0x4": "--tile takes a width and a height",
    "sobel a.npy": "there is no operation 'sobel'",
    "threshold a.npy": "it is written as threshold:128",
    "threshold:200:100 a.npy": "it is written as threshold:128 or threshold:LOWEST:HIGHEST",
    "threshold:1000 a.npy": "threshold:1000 takes u8, which ends at 255",
    "add:u8 s.npy a.npy": "add:u8 takes i16, and so gives it",
    "box3x3 photo.jpg": "photo.jpg is not a .png or .npy file; convert it",
    "box3x3 erode3x3 a.npy": "join it to the others with a comma",
    "box3x3 a.npy -o out.JPG": "out.JPG would hold raw bytes",
    "convolve:k.npy:3 a.npy": "the scale is a power of two",
    "convolve:a.npy a.npy": "a matrix needs two odd sides of up to 15",
    "sobel3x3,box3x3 a.npy": "put magnitude between them",
    "box3x3 s.npy": "s.npy has i16, and the chain takes u8",
    "sobel3x3 a.npy -o out.png": "the chain gives 2 images",
    "box3x3 a.npy -o a.npy": "-o would overwrite a.npy",
    "box3x3 a.npy --profile a.npy": "--profile would overwrite a.npy",
    "box3x3 a.npy -o out.png --profile out.png": "-o and --profile would both be saved as out.png",
    f"{EXAMPLES}/histogram.c a.npy --out counts=a.npy": "--out would overwrite a.npy",
    f"{EXAMPLES}/sharpen.c:blur a.npy": "has no kernel called blur",
}


@pytest.mark.parametrize("command", REFUSALS, ids=lambda command: command.replace(f"{EXAMPLES}/", ""))
def test_bad_input_is_told_what_is_needed(command):
    assert REFUSALS[command] in outboard("tile", *command.split(), status=125).stderr
    assert np.array_equal(np.load("a.npy"), A)
