"""The Python package against Debian's python3-bt2, on LTTng-UST recorded on the spot."""

import dataclasses
import json
from pathlib import Path

from bench.cases.ctf import record_ust
from bench.harness import PEERS, Bench, Measure

WITH_WEFT = Path(__file__).parents[2] / ".deps/python/bin/python"
WITH_BT2 = Path("/usr/bin/python3")


def load(
    bench: Bench, python: Path, library: str, trace: Path, runs: int
) -> tuple[Measure, object]:
    process = bench.measure([python, PEERS / "load_dataframes.py", library, trace, runs], runs=1)
    found = json.loads(process.output)
    return dataclasses.replace(process, seconds=found["seconds"]), found["tables"]


def run(bench: Bench) -> None:
    if not WITH_WEFT.exists():
        print("The package is not installed; run scripts/setup-python")
        return
    events = bench.scaled(1_000_000)
    trace = record_ust(bench, events)
    what = "LTTng-UST into pandas, every field"
    ours, our_tables = load(bench, WITH_WEFT, "weft", trace, bench.runs)
    peer, peer_tables = load(bench, WITH_BT2, "bt2", trace, 1)
    bench.faster(what, ours, peer, 200)
    rates = f"{events / ours.seconds:,.0f} against {events / peer.seconds:,.0f}"
    bench.show(f"{what}, events a second", rates)
    bench.agree(what, our_tables, peer_tables)
