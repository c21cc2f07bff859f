"""For tests of the timeline writers: making any tables, and reading Perfetto without weft."""

import csv
import json
import os
import struct
import subprocess
from collections import defaultdict

import pytest
from protobuf_wire import field

needs_trace_processor = pytest.mark.skipif(
    "TRACE_PROCESSOR" not in os.environ, reason="TRACE_PROCESSOR is not set"
)

COLUMNS = {
    "process": "upid, pid, name",
    "thread": "utid, upid, tid, name",
    "track": "id, parent_id, name, upid, utid",
    "slice": "id, ts, dur, name, track_id, args",
    "flow": "slice_out, slice_in",
    "counter": "ts, track_id, name, value",
    "event": "ts, name, cpu, pid, tid, fields, interpreted",
    "sched": "ts, dur, cpu, utid, tid, comm, priority, end_state",
    "pmu": "ts, dur, cpu, utid, tid, cycles, instructions, l3_misses",
}
ONE_THREAD = {
    "process": [(0, 10, "app")],
    "thread": [(0, 0, 11, "main")],
    "track": [(0, None, "main", 0, 0)],
}


def literal(value):
    if value is None:
        return "NULL"
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value)


def write_tables(weft, out, **tables):
    """Converts a trace that has just these rows, or a query's, and returns the notes."""
    seed = weft.write("seed.json", '[{"ph":"M","pid":1,"name":"process_name","args":{"name":"p"}}]')
    rewrites = []
    for name, rows in {"process": "FROM process LIMIT 0", **tables}.items():
        if not isinstance(rows, str):
            values = ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
            rows = f"FROM (VALUES {values}) t({COLUMNS[name]})"
        rewrites += ["--rewrite", f"{name}={rows}"]
    return weft("convert", seed, "-o", out, *rewrites).stderr.decode()


def chrome_trace(weft, name, events):
    return weft.write(name, json.dumps(events))


def ask_processor(path, query):
    """The trace processor's rows, as lists of strings."""
    command = [os.environ["TRACE_PROCESSOR"], "query", path, query]
    done = subprocess.run(command, capture_output=True, check=True, text=True)
    return [row for row in csv.reader(done.stdout.splitlines()) if row][1:]


def processor_errors(path):
    query = "SELECT name FROM stats WHERE severity IN ('error', 'data_loss') AND value > 0"
    return [name for (name,) in ask_processor(path, query)]


def encode(*fields):
    """A message from (number, value) pairs; a value is an int, a str or bytes."""
    return b"".join(field(number, value) for number, value in fields)


def decode(data):
    """A message's values by field number."""
    fields, at = defaultdict(list), 0

    def number():
        nonlocal at
        value = shift = 0
        while True:
            value |= (data[at] & 0x7F) << shift
            at, shift = at + 1, shift + 7
            if data[at - 1] < 0x80:
                return value

    while at < len(data):
        tag = number()
        if tag & 7 == 0:
            fields[tag >> 3].append(number())
        else:
            size = number() if tag & 7 == 2 else 8
            fields[tag >> 3].append(data[at : at + size])
            at += size
    assert at == len(data)
    return fields


class Pftrace:
    """A file that weft wrote from tables, read as a viewer does: each track is a stack."""

    def __init__(self, path):
        self.tracks, self.slices, self.counters, self.flows = {}, [], [], []
        self.strings, self.stacks, self.flow_starts = {}, defaultdict(list), {}
        for packet in map(decode, decode(path.read_bytes())[1]):
            for snapshot in packet[6]:
                (self.now,) = [c[2][0] for c in map(decode, decode(snapshot)[1]) if c[3]]
            for interned in packet[12]:
                for table, entries in decode(interned).items():
                    self.strings |= {(table, e[1][0]): e[2][0] for e in map(decode, entries)}
            for track in map(decode, packet[60]):
                assert track[1][0] not in self.tracks
                self.tracks[track[1][0]] = track
            for event in packet[11]:
                self.now += packet[8][0]
                self.add_event(decode(event))

    def text(self, table, iids, in_place):
        found = [self.strings[table, iid] for iid in iids] + in_place
        return found[0].decode() if found else None

    def path(self, uuid):
        track = self.tracks[uuid]
        names = track[2] + [decode(p)[6][0] for p in track[3]] + [decode(t)[5][0] for t in track[4]]
        return "/".join([*map(self.path, track[5]), names[0].decode()])

    def add_event(self, event):
        kind, uuid = event[9][0], event[11][0]
        assert (kind == 4) == bool(self.tracks[uuid][8])
        if kind == 4:
            value = event[30][0] if event[30] else struct.unpack("<d", event[44][0])[0]
            self.counters.append((self.now, self.path(uuid), value))
        elif kind == 2:
            ended = self.stacks[uuid].pop()
            ended["dur"] = self.now - ended["ts"]
        else:
            name = self.text(2, event[10], event[23])
            self.slices.append(
                {
                    "ts": self.now,
                    "dur": 0 if kind == 3 else None,
                    "name": name,
                    "uuid": uuid,
                    "depth": len(self.stacks[uuid]),
                    "args": self.members(event[4]),
                }
            )
            if kind == 1:
                self.stacks[uuid].append(self.slices[-1])
            self.flow_starts |= dict.fromkeys(event[47], name)
            self.flows += [(self.flow_starts.pop(flow), name) for flow in event[48]]

    def members(self, annotations):
        return {self.text(3, a[1], a[10]): self.value(a) for a in map(decode, annotations)}

    def value(self, annotation):
        for number, read in (
            (2, bool),
            (3, int),
            (4, lambda bits: bits - (bits >> 63 << 64)),
            (5, lambda bits: struct.unpack("<d", bits)[0]),
            (9, json.loads),
        ):
            if annotation[number]:
                return read(annotation[number][0])
        if annotation[11]:
            return self.members(annotation[11])
        if annotation[12]:
            return [self.value(decode(item)) for item in annotation[12]]
        return self.text(29, annotation[17], annotation[6])

    def pick(self, *keys):
        return [tuple(found[key] for key in keys) for found in self.slices]
