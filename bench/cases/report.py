"""The whole report page on 10M events, against one scan of them."""

from pathlib import Path

from ..harness import Bench
from .ctf import make_nvidia

GEM5_SAMPLE = Path(__file__).parents[2] / "samples/gem5/gem5_inst_rv64_timing.pb.gz"
PYTORCH_BYTES_PER_EVENT = 286
SLICES = "SELECT name, sum(dur) FROM slice GROUP BY 1"


def compare(bench: Bench, what: str, trace: Path, query: str) -> None:
    scan = bench.measure(bench.sql(trace, query))
    page = bench.measure([bench.weft, "report", trace, "-o", "page.html"], runs=1)
    bench.within(f"the page on {what}, against one scan", page, scan, 10)
    bench.memory(f"the page on {what}", page)


def run(bench: Bench) -> None:
    count, file = bench.scaled(10_000_000), bench.folder / "trace"
    folder = make_nvidia(bench, "nvidia", count)
    compare(bench, "NVIDIA CTF", folder, SLICES)
    bench.call(bench.program("make_gem5"), "inst", count, file, GEM5_SAMPLE)
    compare(bench, "gem5", file, "SELECT type_name, max(tick) FROM gem5_inst GROUP BY 1")
    bench.call(bench.program("make_perfetto"), "switches", count, file)
    compare(bench, "context switches", file, "SELECT comm, sum(dur) FROM sched GROUP BY 1")
    bench.call(bench.program("make_perfetto"), "slices", count // 2, file)
    compare(bench, "track events", file, SLICES)
    bench.call(bench.program("make_pytorch_json"), file, count * PYTORCH_BYTES_PER_EVENT)
    compare(bench, "PyTorch JSON", file, SLICES)
