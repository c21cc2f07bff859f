"""What is committed builds, runs its demo and installs, from a clone."""

import os
import re
import shutil
import subprocess

from harness import BUILD, ROOT


def test_a_clone_installs(tmp_path, check_main_job):
    clone, prefix = tmp_path / "weft", tmp_path / "prefix"
    subprocess.run(["git", "clone", "-q", "--depth=1", ROOT.as_uri(), clone], check=True)
    # The checkout's downloads stand in for the network, and its compiler cache applies too.
    for folder in (".deps/duckdb", "web/node_modules"):
        (clone / folder).mkdir(parents=True)
        for entry in (ROOT / folder).iterdir():
            (clone / folder / entry.name).symlink_to(entry)
    os.utime(clone / "web/package-lock.json", (0, 0))  # or set-up would fetch them again
    environment = {**os.environ, "CCACHE_BASEDIR": str(clone)}
    for outer in ("MAKEFLAGS", "BUILD"):
        environment.pop(outer, None)

    cache = (BUILD / "CMakeCache.txt").read_text()
    alike = re.findall(r"^(?:WEFT_WERROR|CMAKE_C_COMPILER_LAUNCHER):.*", cache, re.M)
    flags = " ".join(f"-D{setting}" for setting in alike)
    make = ["make", "demo", "install", f"PREFIX={prefix}", f"CMAKE_FLAGS={flags}"]
    shown = subprocess.check_output(make, cwd=clone, env=environment, text=True)
    assert "144512" in shown
    shutil.rmtree(clone)
    check_main_job(prefix)
