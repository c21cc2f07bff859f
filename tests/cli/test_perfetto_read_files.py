"""Whole Perfetto files: framing, compression, damage, order, threads and cuts."""

import csv
import gzip
import os
import random
import subprocess
import zlib

import pytest
from harness import damaged_copies
from perfetto_packets import (
    BEGIN,
    END,
    INSTANT,
    System,
    bundle,
    field,
    mark,
    packet,
    thread_track,
    track_event,
)
from protobuf_wire import message

SLICES = "SELECT ts, dur, name, depth FROM slice ORDER BY ts"
RUNS = "SELECT ts, dur, cpu, tid FROM sched ORDER BY ts"
TICKS = [track_event(ts, INSTANT, 1, f"tick {ts}") for ts in range(1, 21)]


def ticks(weft, trace):
    return [ts for (ts,) in weft.rows(trace, "SELECT ts FROM slice ORDER BY ts")]


def zstd_frame(data):
    """One block, stored as it is."""
    return b"\x28\xb5\x2f\xfd\x00\x58" + (len(data) << 3 | 1).to_bytes(3, "little") + data


@pytest.fixture(scope="module")
def large():
    return System(seed=1, rounds=30, steps=1500)


def test_one_thread_and_many_find_what_was_written(weft, large):
    trace = weft.write("t", large.data)
    assert weft.rows(trace, SLICES) == sorted(large.slices)
    assert weft.rows(trace, RUNS) == sorted(large.runs)
    query = """SELECT (SELECT sum(hash(slice)) FROM slice) AS a,
                      (SELECT sum(hash(event)) FROM event) AS b,
                      (SELECT sum(hash(sched)) FROM sched) AS c,
                      (SELECT sum(hash(counter)) FROM counter) AS d"""
    assert weft.row([trace, "--threads", 1], query) == weft.row([trace, "--threads", 5], query)


def test_a_file_far_from_the_order_of_time(weft):
    name, count = "x" * 30_000, 1000  # more than waits in memory
    pairs = [
        track_event(2 * i + 1, END, 1) + track_event(2 * i, BEGIN, 1, name) for i in range(count)
    ]
    trace = weft.write("t", b"".join(reversed(pairs)))
    assert weft.row(trace, "SELECT count(*), sum(dur), min(length(name)) FROM slice") == (
        count,
        count,
        len(name),
    )


@pytest.mark.parametrize(
    ("number", "compress"), [(50, zlib.compress), (50, gzip.compress), (133, zstd_frame)]
)
def test_compressed_packets(weft, number, compress):
    wrapper = field(1, {number: compress(b"".join(TICKS[2:15]))})
    assert ticks(weft, weft.write("t", b"".join([*TICKS[:2], wrapper, *TICKS[15:]]))) == list(
        range(1, 21)
    )
    short = field(1, {number: compress(b"".join(TICKS[2:15]))[:-9]})
    trace = weft.write("bad", b"".join([*TICKS[:2], short, *TICKS[15:]]))
    assert ticks(weft, trace) == [1, 2, *range(16, 21)]
    assert weft.row(trace, "SELECT code, byte_offset FROM problem") == (
        "corrupt",
        len(TICKS[0] + TICKS[1]),
    )


@pytest.mark.parametrize(
    "damage",
    [
        b"\x0a\x04\x0a\x7f\xff\xff",
        b"\x0a\x03\x5a\x01\x48",
        b"\xff" * 30,
        b"\0" * 5000,
        b"\x0a\xff\xff\xff\x7f",
        b"\x0a\x30\x40",
    ],
    ids=[
        "envelope",
        "payload",
        "noise",
        "zeros",
        "length past the end",
        "length into later packets",
    ],
)
def test_damage_costs_only_its_own_bytes(weft, damage):
    before = b"".join(TICKS[:5])
    trace = weft.write("t", before + damage + b"".join(TICKS[5:]))
    assert ticks(weft, trace) == list(range(1, 21))
    code, offset = weft.row(trace, "SELECT code, byte_offset FROM problem")
    assert code == "corrupt"
    assert offset - len(before) in (0, 2)
    weft("check", trace, status=1)


def test_a_file_cut_at_any_byte_keeps_the_packets_before(weft):
    data, start = b"".join(TICKS[:4]), len(TICKS[0])
    traces = [weft.write(f"t{size}", data[:size]) for size in range(start, len(data) + 1)]
    query = """SELECT (SELECT count(*) FROM slice WHERE slice.trace_id = trace.trace_id) AS slices,
                      (SELECT max(byte_offset) FROM problem WHERE problem.trace_id = trace.trace_id
                       AND code = 'truncated') AS cut FROM trace ORDER BY trace_id"""
    want = [
        (size // start, size - size % start if size % start else None)
        for size in range(start, len(data) + 1)
    ]
    assert weft.rows(traces, query) == want


def test_a_cut_gzip_stream_keeps_what_came_before(weft, large):
    data = gzip.compress(large.data, 1)
    trace = weft.write("t.gz", data[: len(data) // 2])
    runs = set(weft.rows(trace, "SELECT ts, dur, cpu, tid FROM sched WHERE dur IS NOT NULL"))
    assert len(runs) > len(large.runs) / 3
    assert runs < set(large.runs)
    assert "truncated" in weft.problems(trace)


def test_detection(weft):
    huge = packet({11: {9: INSTANT, 23: "x" * 100_000}}, 1)
    assert weft.value(weft.write("huge", huge), "SELECT format FROM trace") == "perfetto"
    text = weft.write("text", "\n\nSome notes\nthat start with empty lines.\n" * 5000)
    assert b"not a trace" in weft("info", text, status=1).stderr


def test_damaged_copies_do_not_crash(weft):
    for data in damaged_copies(System(seed=2, rounds=4).data, 10):
        trace = weft.write("t", data)
        weft("convert", trace, "-o", "out.json", status=(0, 1))
        weft("cut", trace, "--start", "50us", "--end", "99us", "-o", "out.cut", status=(0, 1))


def overlapping(rows, start, end):
    return [
        row for row in sorted(rows) if row[0] < end and (row[1] is None or row[0] + row[1] >= start)
    ]


@pytest.mark.parametrize("seed", range(3))
def test_a_cut_keeps_all_that_overlaps_its_window(weft, large, seed):
    start = random.Random(seed).randrange(large.START, large.ts)
    end = start + 400_000
    trace = weft.write("t", large.data + packet({38: b"in"}, start) + packet({38: b"out"}, end))
    weft("cut", trace, "--start", f"@{start}", "--end", f"@{end}", "-o", "cut")
    assert weft.rows("cut", SLICES) == overlapping(large.slices, start, end)
    ended = [run for run in weft.rows("cut", RUNS) if run[1]]
    assert ended == [run for run in overlapping(large.runs, start, end) if run[1]]
    query = f"""SELECT (SELECT list((ts, value) ORDER BY ts) FROM counter
                   WHERE ts >= {start} AND ts < {end}) AS a,
                       (SELECT name FROM thread WHERE tid = 51) AS b"""
    assert weft.row("cut", query) == weft.row(trace, query)
    assert (
        weft.value("cut", "SELECT payload::VARCHAR FROM perfetto_packet WHERE field = 38") == "in"
    )
    assert (weft.folder / "cut").stat().st_size < len(large.data) / 20


def test_a_cut_is_the_same_whether_it_can_skip_ahead_or_not(weft, large):
    middle = len(large.data) // 3
    data = large.data[:middle] + b"\xff" * 3000 + large.data[middle + 3000 : -5]
    cuts = []
    for name, content in ("t", data), ("t.gz", gzip.compress(data, 1)):
        window = ["--start", "7ms", "--end", "9ms"]
        done = weft("cut", weft.write(name, content), *window, "-o", f"{name}.cut")
        assert b"corrupt" in done.stderr
        cuts.append((weft.folder / f"{name}.cut").read_bytes())
    assert len(cuts[0]) > 1000
    assert cuts[0] == cuts[1]


def test_a_cut_pairs_a_named_end_past_an_atrace_slice(weft):
    marks = [mark(20, 7, "B|7|marked"), mark(30, 7, "E|7"), mark(35, 8, "B|7|open")]
    events = track_event(10, BEGIN, 1, "outer") + track_event(25, END, 1, "outer")
    trace = weft.write("t", thread_track(1, 7, 7) + events + bundle(0, marks))
    weft("cut", trace, "--start", "@15", "--end", "@40", "-o", "both")
    assert weft.rows("both", SLICES) == weft.rows(trace, SLICES)
    weft("cut", trace, "--start", "@35", "--end", "@40", "-o", "late")
    assert weft.rows("late", SLICES) == [(35, None, "open", 0)]


def test_a_cut_does_not_promise_flushes_that_it_lacks(weft):
    config, service_event = 33, 69
    duration, write_into_file = {3: 5000}, {8: 1}
    started, flushed, buffers_read = {2: 1}, {3: 1}, {4: 1}
    data = packet({config: duration | write_into_file}) + b"".join(TICKS)
    data += b"".join(
        packet({service_event: event}, 5) for event in (started, flushed, buffers_read)
    )
    weft("cut", weft.write("t", data), "--start", "@5", "--end", "@7", "-o", "cut")
    query = f"""SELECT field, hex(payload) FROM perfetto_packet
                WHERE field IN ({config}, {service_event}) ORDER BY field"""
    assert weft.rows("cut", query) == [
        (config, message(duration).hex().upper()),
        (service_event, message(started).hex().upper()),
    ]


def test_an_offset_counts_from_the_first_row(weft):
    trace = weft.write("t", b"".join(reversed(TICKS)))
    weft("cut", trace, "--start", "4ns", "--end", "6ns", "-o", "cut")
    assert ticks(weft, "cut") == [5, 6]


@pytest.mark.skipif("TRACE_PROCESSOR" not in os.environ, reason="needs the trace processor")
def test_the_trace_processor_agrees_about_a_trace_and_its_cut(weft, large):
    trace = weft.write("t", large.data)
    weft("cut", trace, "--start", "7ms", "--end", "9ms", "-o", "cut")
    query = """SELECT (SELECT sum(dur * (depth + 1)) FROM slice WHERE dur > 0) AS a,
                      (SELECT sum(dur) FROM sched WHERE dur > 0) AS b,
                      (SELECT CAST(sum(value) AS BIGINT) FROM counter) AS c"""
    errors = ", (SELECT count(*) FROM stats WHERE severity = 'error' AND value > 0)"
    for path in trace, weft.folder / "cut":
        command = [os.environ["TRACE_PROCESSOR"], "query", path, query + errors]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split(
            "\n"
        )
        assert tuple(map(int, next(csv.reader(lines[1:])))) == (*weft.row(path, query), 0)
