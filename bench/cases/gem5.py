"""A GROUP BY over gem5 instructions, beside libprotobuf and beside inflating alone."""

from pathlib import Path

from ..floor import measure_beside_cat
from ..harness import PEERS, Bench, Measure

SAMPLE = Path(__file__).parents[2] / "samples/gem5/gem5_inst_rv64_timing.pb.gz"
QUERY = "SELECT type_name, count(*) FROM gem5_inst GROUP BY 1"


def make_instructions(bench: Bench, count: int, name: str) -> Path:
    bench.call(bench.program("make_gem5"), "inst", bench.scaled(count), name, SAMPLE)
    return bench.folder / name


def build_peer(bench: Bench) -> Path:
    bench.call("protoc", f"-I{PEERS}", "--cpp_out=.", "gem5_inst.proto")
    sources = [PEERS / "gem5_count.cc", bench.folder / "gem5_inst.pb.cc"]
    bench.call("c++", "-O2", "-DNDEBUG", "-I.", *sources, "-lprotobuf", "-o", "gem5_count")
    return bench.folder / "gem5_count"


def counts(lines: list[str]) -> list[int]:
    return sorted(int(line.split(",")[1]) for line in lines)


def query_packed(bench: Bench, plain: Path) -> Measure:
    bench.call("igzip", "--rm", plain)  # gzip would take minutes over the larger one
    return bench.measure(bench.sql(plain.with_suffix(".pb.gz"), QUERY))


def run(bench: Bench) -> None:
    plain = make_instructions(bench, 20_000_000, "inst.pb")
    ours = measure_beside_cat(bench, "gem5, plain", plain, bench.sql(plain, QUERY))
    peer = bench.measure([build_peer(bench), plain])
    wanted = counts(peer.output.splitlines())
    bench.agree("gem5, plain", counts(ours.output.splitlines()[1:]), wanted)
    bench.faster("gem5, plain, against libprotobuf", ours, peer, at_least=8)

    bench.call("gzip", plain)  # at zlib's default level, as gem5 writes
    packed = plain.with_suffix(".pb.gz")
    inflating = measure_beside_cat(bench, "gem5, gzip", packed, bench.sql(packed, QUERY))
    bench.agree("gem5, gzip", counts(inflating.output.splitlines()[1:]), wanted)
    floor = bench.measure(["igzip", "-t", packed])
    bench.within("gem5, gzip, against igzip -t", inflating, floor, at_most=1.1)

    large = make_instructions(bench, 200_000_000, "large.pb")
    bench.grows_gently("gem5, plain", ours, bench.measure(bench.sql(large, QUERY)))
    small = make_instructions(bench, 20_000_000, "small.pb")
    bench.grows_gently("gem5, gzip", query_packed(bench, small), query_packed(bench, large))
