"""The whole report page on 10M events, against one scan of them."""

from ..harness import Bench


def run(bench: Bench) -> None:
    count = bench.scaled(10_000_000)
    inputs = [
        ("NVIDIA CTF events", ["make_nvidia_ctf", "trace", count], "slice", "name", "dur"),
        ("gem5 instructions", ["make_gem5", "trace", count], "gem5_inst", "type_name", "tick"),
        ("context switches", ["make_perfetto", "switches", count, "trace"], "sched", "comm", "dur"),
    ]
    for what, (program, *arguments), table, key, value in inputs:
        bench.call(bench.program(program), *arguments)
        trace = bench.folder / "trace"
        scan = bench.measure(
            bench.sql(trace, f"SELECT {key}, sum({value}) FROM {table} GROUP BY 1")
        )
        page = bench.measure([bench.weft, "report", trace, "-o", "page.html"], runs=1)
        bench.within(f"the page on {count:,} {what}, against one scan", page, scan, 10)
        bench.memory(f"the page on {what}", page)
        bench.call("rm", "-r", trace)
