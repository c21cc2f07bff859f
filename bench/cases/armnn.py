"""Recording at the sender's full rate, and reporting on a large capture."""

from bench.harness import Bench

SAMPLES_PER_CAPTURE = 8
LAYERS = 50


def last_line(output: str) -> str:
    return output.strip().splitlines()[-1]


def record_a_flood(bench: Bench) -> None:
    captures = bench.scaled(10_000_000)
    path = bench.folder / "flood.armnn"
    # The socket's name is shared by a whole network namespace, so this takes one of its own.
    recorder = ["unshare", "-rn", str(bench.weft), "record", "armnn", "-o", str(path), "--"]
    recorded = bench.measure([*recorder, bench.program("armnn_flood"), captures], runs=1)
    rate = f"{captures / recorded.seconds / 1e6:.1f}M packets/s"
    bench.show("recording", f"{rate}, {path.stat().st_size / recorded.seconds / 1e6:.0f} MB/s")

    query = "SELECT count(*), sum(value) FROM armnn_sample"
    answer = last_line(bench.measure(bench.sql(path, query), runs=1).output)
    sent = captures * SAMPLES_PER_CAPTURE
    lost = sent - int(answer.split(",")[0])
    whole = answer == f"{sent},{sent * (sent - 1) // 2}"
    bench.show("samples lost", f"{lost} of {sent}", "none", whole)
    bench.memory("report on the flood", bench.measure([bench.weft, "report", path], runs=1))
    path.unlink()


def report_on_a_timeline(bench: Bench) -> None:
    query = "SELECT count(DISTINCT inference), sum(dur) FROM armnn_execution"
    path = bench.folder / "timeline.armnn"
    reports = []
    for size in bench.scaled(100_000_000), bench.scaled(1_000_000_000):
        made = bench.measure([bench.program("armnn_capture"), path, size, LAYERS], runs=1)
        summed = bench.measure(bench.sql(path, query))
        bench.agree("inferences and layer time", last_line(summed.output), last_line(made.output))
        reports.append(bench.measure([bench.weft, "report", path]))
    what = f"report on {path.stat().st_size / 1e9:.2f} GB"
    copied = bench.measure(["cat", path], keep_output=False)
    bench.show(
        "total layer time", f"{summed.seconds:.2f} s, {summed.seconds / copied.seconds:.1f}x cat"
    )
    bench.show(what, f"{reports[1].seconds:.2f} s, against {reports[0].seconds:.2f} s for a tenth")
    bench.memory(what, reports[1])
    cut = [bench.weft, "cut", path, "--start", "10ms", "--end", "1s", "-o", "cut.armnn"]
    bench.memory("cut", bench.measure([str(word) for word in cut], runs=1))


def run(bench: Bench) -> None:
    record_a_flood(bench)
    report_on_a_timeline(bench)
