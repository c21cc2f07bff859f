"""libweft under faults and threads, by way of the program in tests/trials."""

import os
import re
import subprocess

import pytest
from gem5_traces import ELF
from harness import BUILD, SAMPLES
from specimens import SANITIZERS, make_specimens


def every_format(folder, rounds):
    specimens = make_specimens(folder, rounds)
    # Symbols are slow to load, so they come last, and not under a sanitizer.
    symbols = [] if SANITIZERS else [ELF[1], specimens.pop("gem5_instructions")]
    return [*specimens.values(), *symbols]


def runs_without_failure(trial, folder, inputs):
    """A failure lists return addresses, which `addr2line -fe build/tests/trials` explains."""
    (folder / "out").mkdir()
    done = subprocess.run(
        [BUILD / "tests/trials", trial, folder / "out", *inputs],
        capture_output=True,
        text=True,
        env={**os.environ, "TMPDIR": str(folder), "TSAN_OPTIONS": "halt_on_error=1"},
        timeout=600,
    )
    summary = re.fullmatch(r"(\d+) runs, 0 failures\n", done.stdout)
    assert summary and done.returncode == 0, done.stdout + done.stderr
    return int(summary[1])


@pytest.mark.parametrize(
    ("fault", "least_runs"),
    [("memory", 1000), ("write", 50), ("read", 50), ("shrink", 50), ("cancel", 50)],
)
def test_a_fault_gives_an_error_or_changes_nothing(tmp_path, fault, least_runs):
    """There is a run for each chain of callers, so their number follows the compiler's inlining."""
    assert runs_without_failure(fault, tmp_path, every_format(tmp_path, rounds=2)) >= least_runs


@pytest.mark.skipif(bool(SANITIZERS), reason="symbols are slow to load under a sanitizer")
def test_running_out_of_memory_loses_no_source_line_or_caller(tmp_path):
    instructions = make_specimens(tmp_path, rounds=2)["gem5_instructions"]
    inputs = [SAMPLES / "stacks/dwarf.perf.data", ELF[1], instructions]
    assert runs_without_failure("memory", tmp_path, inputs) >= 100


@pytest.mark.skipif("address" in SANITIZERS, reason="slow here, and ThreadSanitizer sees more")
def test_one_thread_and_many_give_the_same_rows_and_bytes(tmp_path):
    """Each file spans more than one of the 256 KiB blocks that readers share out."""
    assert runs_without_failure("threads", tmp_path, every_format(tmp_path, rounds=1400)) >= 200
