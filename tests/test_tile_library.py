"""device/dma, device/tile and device/vision against a plain reference, on every back end.

tests/tiles/ has the trials. tests/unit/test_tiler.c has bad input and failures.
"""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import BUILD, ROOT, outboard, output_of, write

DEVICE = ROOT / "device"
TRIALS = sorted((ROOT / "tests/tiles").glob("*.c"))
PIPELINE = DEVICE / "tile/tile.c"
WAIT = re.compile(r"ob_dma_wait\(([^()]*)\)")
IN_DDR = ["--set=toolchain.code=ddr", "--set=toolchain.data=ddr", "--set=toolchain.scratch=dtcm"]


def check_trials(output, count):
    assert output.count(": right") > 0.9 * count
    assert "rows wider than scratch" in output


def test_random_chains_match_the_reference_with_a_late_copy():
    check_trials(output_of(BUILD / "tests/tile_trials", 1, 1000), 1000)


@pytest.mark.parametrize(
    "machine, options, first", [("vision", [], 2000), ("refsi", [], 3000), ("coral-soc", IN_DDR, 4000)]
)
def test_random_chains_match_the_reference_and_have_no_race(machine, options, first):
    done = outboard("run", "-m", machine, *options, *TRIALS, "-lob_vision", "--in", f"seeds={first},50", "--check")
    check_trials(done.stdout, 50)
    assert done.stderr == ""


def test_a_transfer_that_corals_engine_fails_reaches_the_caller():
    source = """
        #include <outboard/board.h>
        #include <outboard/vision.h>
        int main(void) {
            static ob_tiler tiler;
            static uint8_t in[8][8], out[8][8];
            ob_tile_kernel box = ob_vision_box3x3();
            ob_tile_setup setup = {8, 8, &box, 1, ob_board_dma(), ob_board_scratch(), 400};
            ob_tile_image images[] = {{in, OB_TILE_U8, 8, 8, 8}, {(void *)0x70000000, OB_TILE_U8, 8, 8, 8}};
            if (ob_tile_create(&tiler, &setup) || ob_tile_process(&tiler, images, 2) != OB_TILE_DMA_FAILED)
                return 1;
            images[1].pixels = out;
            int status = ob_tile_process(&tiler, images, 2);
            ob_tile_delete(&tiler);
            return status || setup.dma->open;
        }
    """
    outboard("run", "-m", "coral-soc", *IN_DDR, write("nowhere.c", source), "-lob_vision", "--check")


# ---- Every wait is needed, and its loss is seen ----

WAITS = list(WAIT.finditer(PIPELINE.read_text()))


def without(wait):
    """The channel forgets its transfers, or the next start would give the game away."""
    source = wait.string
    return write("mutant.c", f"{source[: wait.start()]}({wait[1]}->count = 0, OB_DMA_OK){source[wait.end() :]}")


def compile_for_host(*arguments, **options):
    headers = [f"-I{DEVICE / library}" for library in ("board", "dma", "tile", "vision")]
    subprocess.run(["gcc", *headers, *arguments], check=True, **options)


@pytest.fixture(scope="module")
def all_but_the_pipeline(tmp_path_factory):
    folder = tmp_path_factory.mktemp("objects")
    sources = [path for name in ("board", "dma", "tile", "vision") for path in (DEVICE / name).glob("*.c")]
    compile_for_host("-c", *TRIALS, *set(sources) - {PIPELINE}, cwd=folder)
    return list(folder.glob("*.o"))


def trials_with(pipeline, objects):
    compile_for_host(pipeline, *objects, "-lm", "-o", "trials")
    return subprocess.run(["./trials", "1", "40"], capture_output=True, text=True)


def test_the_pipeline_passes_with_all_its_waits(all_but_the_pipeline):
    assert len(WAITS) == 4
    assert trials_with(PIPELINE, all_but_the_pipeline).returncode == 0


@pytest.mark.parametrize("wait", WAITS, ids=["pipe-up", "steady state", "pipe-down", "single"])
def test_the_loss_of_any_wait_is_seen_on_a_pc_and_by_the_checker(wait, all_but_the_pipeline):
    mutant = without(wait)
    assert " is wrong" in trials_with(mutant, all_but_the_pipeline).stdout

    np.save("in.npy", np.zeros((16, 16), np.uint8))
    mode = "single" if wait is WAITS[-1] else "double"
    options = [mutant, "-O0", f"-I{PIPELINE.parent}", "--mode", mode, "--tile", "8x8", "--check"]
    report = outboard("tile", "box3x3", "in.npy", *options, status=126).stderr
    assert "DMA transfer" in report and Path(mutant).name in report
