"""A trace many times larger than a cap on weft's memory, queried, sorted and converted under it.

The cap is RLIMIT_DATA, which counts all private writable memory, stacks included, used or not.
"""

import subprocess

from ..harness import Bench, Command, Measure

CAP_MB = 400
SLICES = 20_000_000  # of 130 bytes each
FEW_NAMES = 16  # as in make_shape, whose slices last 1000 ns and begin 2000 ns apart

TOTALS = "SELECT count(*), count(DISTINCT name), sum(dur), max(ts) FROM slice"
SORTED = "SELECT ts FROM slice ORDER BY name DESC, ts DESC"


def sorted_times(count: int) -> list[range]:
    numbers = sorted(range(FEW_NAMES), key=str, reverse=True)
    return [range(2000 * n + 1000, 2000 * count, 2000 * FEW_NAMES)[::-1] for n in numbers]


def run(bench: Bench) -> None:
    count, trace = bench.scaled(SLICES), bench.folder / "trace.json"
    bench.call(bench.program("make_shape"), "chrome", "plain", count, trace)
    size = trace.stat().st_size
    what = f"{size / 1e9:.1f} GB, {size / 1e6 / CAP_MB:.1f} times a cap of {CAP_MB} MB"
    capped = ["prlimit", f"--data={CAP_MB * 10**6}"]
    totals = f"{count},{FEW_NAMES},{1000 * count},{2000 * count - 1000}"

    def under_cap(work: str, *arguments: Command) -> Measure:
        words = [word for part in arguments for word in part]
        result = bench.measure([*capped, bench.weft, *words, "--threads", 2], runs=1)
        bench.show(f"{what}, {work}", f"{result.seconds:.1f} s, {result.peak_mb:.0f} MB resident")
        return result

    hoard = "SELECT len(list(range)) FROM range(100000000)"
    control = [*capped, bench.weft, "sql", trace, "--memory-limit", "8GB", "-c", hoard]
    refused = subprocess.run([str(word) for word in control], capture_output=True).returncode
    bench.agree("the exit status of a query that holds twice the cap", refused, 1)

    answer = under_cap("queried", ["sql", trace, "-f", "csv", "-c", TOTALS])
    bench.agree(what, answer.output.split()[-1], totals)

    listing = bench.folder / "sorted.csv"
    under_cap("sorted", ["sql", trace, "-c", f"COPY ({SORTED}) TO '{listing}' (HEADER false)"])
    with listing.open() as lines:
        expected = (ts for times in sorted_times(count) for ts in times)
        wrong = sum(int(line) != ts for line, ts in zip(lines, expected, strict=True))
    bench.agree(f"{what}, rows out of place", wrong, 0)
    listing.unlink()

    for writer in "perfetto", "parquet":
        under_cap(f"converted to {writer}", ["convert", trace, "--to", writer, "-o", writer])
        again = bench.measure([*capped, *bench.sql(bench.folder / writer, TOTALS)], runs=1)
        bench.agree(f"{what}, read back from {writer}", again.output.split()[-1], totals)
