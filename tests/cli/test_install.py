"""The installed program and library, used from outside the checkout."""

import os
import subprocess

import pytest
from harness import BUILD, ROOT
from made_traces import FOUNDING

pytestmark = pytest.mark.skipif(
    "WEFT_SANITIZE:STRING=\n" not in (BUILD / "CMakeCache.txt").read_text(),
    reason="a plain program cannot link a sanitized library",
)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder], check=True)
    return folder


def test_the_program_finds_its_libraries(prefix):
    shown = subprocess.check_output([prefix / "bin/weft", "info", FOUNDING["gem5"]], text=True)
    assert "227,784" in shown


@pytest.mark.parametrize("is_static", [False, True])
def test_the_example_builds_through_pkg_config(prefix, is_static):
    described = next(prefix.rglob("weft.pc"))
    asked = ["pkg-config", "--cflags", "--libs", *(["--static"] if is_static else []), described]
    flags = subprocess.check_output(asked, text=True).split()
    if is_static:
        flags[flags.index("-lweft")] = "-l:libweft.a"
    program = prefix / "count_rows"
    subprocess.run(["cc", ROOT / "examples/count_rows.c", *flags, "-o", program], check=True)
    found = {} if is_static else {"LD_LIBRARY_PATH": str(described.parents[1])}
    shown = subprocess.check_output([program, FOUNDING["gem5"]], env={**os.environ, **found})
    assert b"gem5_inst 227784\n" in shown
