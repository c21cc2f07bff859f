"""Traces and helpers that the package's tests share."""

import struct
import subprocess
import sys
import textwrap

import ctf_traces
from made_traces import FOUNDING

GEM5 = FOUNDING["gem5"]
GEM5_ROWS = 227_784
ENDLESS = "SELECT sum(hash(i)) FROM range(1000000000000000) AS numbers(i)"


def ticks(cli, name, fields, payloads):
    """A CTF trace whose table ctf_tick has these fields and a row for each payload."""
    events = [(1000 + number, 0, payload) for number, payload in enumerate(payloads)]
    metadata = ctf_traces.lttng_metadata({"tick": fields})
    return ctf_traces.write_trace(cli, metadata, ctf_traces.packet(events), name=name)


def counted(cli, name, count, first=0):
    return ticks(cli, name, "i32 n;", [struct.pack("<i", first + n) for n in range(count)])


def cut_short(trace, by=6):
    """Loses the last event of a trace from `counted`."""
    stream = trace / "stream_0"
    stream.write_bytes(stream.read_bytes()[:-by])
    return trace


def run_python(script, *arguments, python=sys.executable, **options):
    """The output of a new interpreter, which must end well and say nothing else."""
    command = [python, "-c", textwrap.dedent(script), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout
