"""The main job, done from outside the checkout: from the package, from a clone, and under CMake."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD, OUTBOARD, ROOT, outboard, output_of, read_json, symbols_of, write

SNIPPETS = re.findall(r"```cmake\n(.*?)```", (ROOT / "docs/projects.md").read_text(), re.S)


def run(*command, **variables):
    return output_of(*command, env={**os.environ, **variables})


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder, "-D", "CPACK_DEBIAN_COMPRESSION_TYPE=zstd")
    return next(folder.glob("outboard_*.deb"))


@pytest.fixture(scope="module")
def prefix(package):
    run("dpkg-deb", "--extract", package, package.parent / "root")
    return (package.parent / "root/usr").rename(package.parent / "moved to here")


def try_harness(tool, harness, **variables):
    shutil.copy(ROOT / "examples/scale.c", ".")
    run(tool, "cc", "-m", "coral", "scale.c", "-o", "scale.elf")
    assert run(harness, "scale.elf", **variables) == run(BUILD / "tests/harness", "scale.elf") != ""


def build_harness(finding, *options):
    shutil.copy(ROOT / "examples/harness.c", ".")
    write(
        "CMakeLists.txt",
        f"cmake_minimum_required(VERSION 3.21)\nproject(user C)\n{finding}"
        "add_executable(harness harness.c)\ntarget_link_libraries(harness outboard::outboard)\n"
        'file(GENERATE OUTPUT tool CONTENT "$<TARGET_FILE:outboard::cli>")\n',
    )
    run("cmake", "-B", "build", "-G", "Ninja", *options)
    run("cmake", "--build", "build")
    try_harness(Path("build/tool").read_text(), "build/harness")


def test_the_package_depends_on_its_libraries_and_the_compiler(package):
    depends = set(re.findall(r"(?:^|, )([^ ,\n]+)", run("dpkg-deb", "--field", package, "Depends")))
    assert {"libelf1", "libdw1", "libjansson4", "libllvm19", "clang-19", "lld-19", "llvm-19"} <= depends
    run("dpkg-query", "--show", *depends, *run("dpkg-deb", "--field", package, "Suggests").strip().split(", "))


def test_a_moved_tree_compiles_runs_natively_and_profiles(prefix):
    example = prefix / "share/doc/outboard/examples/dot.c"
    options = ["--engine", "jit", "--json", "result.json", "--profile", "dot.prof"]
    product = sum((i % 100 - 30) * (i % 7 - 2) for i in range(4000))
    assert f"vector: {product}" in run(prefix / "bin/outboard", "run", "-m", "coral", example, *options)
    assert read_json()["engine"]["compiled"] > 30000
    assert "scalar_dot" in run(prefix / "bin/outboard", "report", "dot.prof")
    assert str(BUILD) not in run("ldd", prefix / "bin/outboard", *prefix.glob("lib/**/librefsidrv.so"))


def test_the_library_has_a_soname_and_exports_only_its_own_names(prefix):
    library = next(prefix.glob("lib/**/liboutboard.so"))
    assert "[liboutboard.so.0]" in run("readelf", "--dynamic", library)
    names = symbols_of(library, "--dynamic")
    assert "ob_session_run" in names and all(name.startswith("ob_") for name in names)


def test_the_man_page_has_an_example_for_each_command(prefix):
    page = (prefix / "share/man/man1/outboard.1").read_text()
    commands = re.findall(r"^  (\w+)", run(OUTBOARD, "--help"), re.M)
    assert re.findall(r"^\.SS (\w+)$(?s:.*?)^example: ", page, re.M) == commands != []


def test_the_installed_manual_has_all_that_it_links_to(prefix):
    pages = list(prefix.glob("share/doc/outboard/**/*.md"))
    links = [page.parent / link for page in pages for link in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text())]
    assert links and [link for link in links if not link.exists()] == []


def test_pkg_config_finds_it(prefix):
    files = next(prefix.glob("lib/**/pkgconfig"))
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "outboard", "refsidrv", PKG_CONFIG_PATH=str(files)))
    assert "-lrefsidrv" in flags
    run("cc", ROOT / "examples/harness.c", *flags, "-o", "harness")
    try_harness(prefix / "bin/outboard", "./harness", LD_LIBRARY_PATH=str(files.parent))


def test_find_package_finds_it(prefix):
    os.mkdir("root")
    os.symlink(prefix / "lib", "root/lib")  # as Debian's /lib leads to /usr/lib
    build_harness(SNIPPETS[0], f"-DCMAKE_PREFIX_PATH={Path('root').resolve()}")


def test_fetch_content_builds_it_from_a_git_url():
    os.mkdir("upstream")
    for part in "CMakeLists.txt", "README.md", "cmake", "device", "docs", "examples", "include", "machines", "src":
        (shutil.copytree if (ROOT / part).is_dir() else shutil.copy)(ROOT / part, Path("upstream", part))
    git = ["git", "-C", "upstream", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in ["init", "--initial-branch=main"], ["add", "."], ["commit", "--message=All"]:
        run(*git, *step)
    url = Path("upstream").resolve().as_uri()
    build_harness(SNIPPETS[1], f"-DOUTBOARD_URL={url}", "-DOUTBOARD_TAG=main", "-DOUTBOARD_JIT=OFF", "-DCMAKE_BUILD_TYPE=None")
    # That type, which has no options, saves time. With no type at all, it has to be optimised.
    run("cmake", "-B", "build", "-DCMAKE_BUILD_TYPE=")
    assert " -O2 " in run("ninja", "-C", "build", "-t", "commands", "outboard_core")


@pytest.mark.parametrize("machine", ["coral", "stm32f4"])
def test_ctest_runs_firmware_tests_and_shows_a_fault(prefix, machine):
    shutil.copytree(ROOT / "examples/firmware", "firmware")
    write("firmware/crash.cc", "#include <vector>\nint main() { std::vector<int> v(3); __builtin_trap(); return v[0]; }")
    with open("firmware/CMakeLists.txt", "a") as lists:
        lists.write("enable_language(CXX)\nadd_executable(crash crash.cc)\nadd_test(NAME crash COMMAND crash)\n")
        lists.write("add_test(NAME wrong COMMAND crc_test 123456789 1)\n" + SNIPPETS[2])
        lists.write("add_custom_command(TARGET scale POST_BUILD COMMAND ${CMAKE_OBJCOPY} -O ihex scale.elf scale.hex)\n")
        lists.write("install(TARGETS crc_test)\n")
    shutil.copy(ROOT / "examples/scale.c", "firmware")
    toolchain = next(prefix.glob("lib/**/toolchain.cmake"))
    settings = ["-DOUTBOARD_SETTINGS=itcm.size=32K;core.vlen=256"] if machine == "coral" else []
    run("cmake", "-S", "firmware", "-B", "build", "-G", "Ninja", "--toolchain", toolchain, f"-DOUTBOARD_MACHINE={machine}", *settings)
    run("cmake", "--build", "build")
    said = subprocess.run("ctest --test-dir build -j 2 --output-on-failure".split(), capture_output=True, text=True).stdout
    assert dict(re.findall(r"#\d: (\w+) \.+\W+(\w+)", said)) == dict(empty="Passed", digits="Passed", crash="Failed", wrong="Failed", scale="Passed")
    assert "crash.cc:2" in said and Path("build/scale.hex").read_text().endswith(":00000001FF\n")

    run("cmake", "--install", "build", "--prefix", "out", "--strip")
    assert ".symtab" not in run("readelf", "--sections", "out/bin/crc_test.elf")
    for crc, status in ("0xcbf43926", 0), ("1", 1):
        outboard("run", "out/bin/crc_test.elf", "--timeout", "20", "--", "123456789", crc, status=status)


def test_firmware_is_rebuilt_when_its_machine_changes(prefix):
    def memory_after_build():
        run("cmake", "--build", "my build")
        run("ctest", "--test-dir", "my build", "--no-tests=error")
        return re.search(r"DTCM.* of ([\d,]+) bytes", run(OUTBOARD, "inspect", "my build/crc_test.elf"))[1]

    shutil.copytree(ROOT / "examples/firmware", "firmware")
    board = Path(write("firmware/my board.ini", "[machine]\nextends = coral\n[dtcm]\nsize = 64K\n"))
    options = ["--toolchain", next(prefix.glob("lib/**/toolchain.cmake")), f"-DOUTBOARD_MACHINE={board.name}"]
    run("cmake", "-S", "firmware", "-B", "my build", "-G", "Ninja", *options)
    assert memory_after_build() == "65,536"
    board.write_text(board.read_text().replace("64K", "128K"))
    assert memory_after_build() == "131,072"
    run("cmake", "my build", "-DOUTBOARD_SETTINGS=dtcm.size=16K")
    assert memory_after_build() == "16,384"
    run("cmake", "my build")
    assert "no work to do" in run("cmake", "--build", "my build")
