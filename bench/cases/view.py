"""The timeline's server on 1M and 100M slices: the time for a full screen, and memory."""

import json
import random
import statistics
import subprocess
import time
import urllib.request
from pathlib import Path

from ..harness import Bench

WIDTH = 1700
ROWS = 50
PLACES = 5


def screens(bench: Bench, slices: int) -> tuple[float, float, float]:
    """The slowest zoom's median seconds for a screen, seconds to index, and peak MB."""
    trace = bench.folder / "slices.pftrace"
    bench.call(bench.program("make_perfetto"), "slices", slices, trace)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    started = time.perf_counter()
    command = [str(bench.weft), "view", "--no-browser", str(trace)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        assert server.stdout
        address = server.stdout.readline().decode().strip()

        def fetch(route: str, body: str | None = None) -> bytes:
            with opener.open(address + route, body.encode() if body else None) as response:
                return bytes(response.read())

        def screen(start: int, span: int) -> float:
            began = time.perf_counter()
            fetch(f"frame?start={start}&span={span}&width={WIDTH}", f"0-{ROWS - 1}")
            return time.perf_counter() - began

        try:
            while not json.loads(fetch("status"))["generation"]:
                time.sleep(0.1)
            indexing = time.perf_counter() - started
            whole = json.loads(fetch("tracks"))
            first, length = int(whole["start"]), int(whole["end"]) - int(whole["start"])
            chance = random.Random(1)
            slowest = max(
                statistics.median(
                    screen(first + chance.randint(0, length - span), span) for _ in range(PLACES)
                )
                for span in (length >> halvings for halvings in range(length.bit_length() - 4))
            )
            status = Path(f"/proc/{server.pid}/status").read_text()
        finally:
            server.terminate()
    trace.unlink()
    return slowest, indexing, int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def run(bench: Bench) -> None:
    small, _, _ = screens(bench, 1_000_000)
    count = bench.scaled(100_000_000)
    large, indexing, peak_mb = screens(bench, count)
    bench.show(f"indexing {count:,} slices", f"{indexing:.0f} s")
    bench.show("peak memory", f"{peak_mb:.0f} MB", "under 1000 MB", peak_mb < 1000)
    bench.show(
        "a screen at the slowest zoom", f"{1000 * large:.0f} ms", "at most 50 ms", large <= 0.05
    )
    figure = f"{large / small:.2f}x the time ({1000 * small:.0f} ms there)"
    bench.show("the same against 1,000,000 slices", figure, "at most 2x", large <= 2 * small)
