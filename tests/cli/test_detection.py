"""A file is taken for its own format, whatever it quotes and however it starts."""

import pytest
from perfetto_packets import BEGIN, END, thread_track, track_event
from protobuf_wire import message

FORMAT = "SELECT format FROM trace"
QUOTES = {
    "perf-script": "\nserver 7 1.5: 1 cycles:\n" + "\t13b7 serve+0x59 (/bin/server)\n" * 40,
    "ftrace": "\n" + " server-7 [000] .... 1.500000: cpu_idle: state=1 cpu_id=0\n" * 40,
    "armnn-json": '\n{\n"ArmNN": {}\n}\n',
    "atrace": "TRACE:\nx^",
}


def perfetto_with(name):
    return track_event(1, BEGIN, 1, name) + track_event(2, END, 1) + thread_track(1, 7, 7)


def pprof_with(name):
    tables = {4: {1: 1, 4: {1: 1}}, 5: {1: 1, 2: 3}, 6: ["", "samples", "count", name]}
    return message({1: {1: 1, 2: 2}, 2: {1: 1, 2: 5}, **tables})


@pytest.mark.parametrize("quoted", QUOTES)
def test_a_name_that_quotes_a_text_format_stays_a_name(weft, quoted):
    name = QUOTES[quoted]
    assert weft.rows(weft.write("t", perfetto_with(name)), "SELECT name FROM slice") == [(name,)]
    assert weft.rows(weft.write("p", pprof_with(name)), "SELECT name FROM frame") == [(name,)]


def test_json_that_starts_with_a_blank_line_is_no_perfetto_trace(weft):
    # As protobuf, this is a packet of 123 bytes: a field of 115, a sequence id ("P") and numbers.
    start = '\n{"schemaVersion": 1, "traceEvents": [{"ph": "X", "ts": 1, "dur": 1, "name": "a"}],'
    trace = weft.write("t", start.ljust(118) + '"Pixxx"\n: 1}')
    assert weft.value(trace, FORMAT) == "chrome"


def test_stacks_that_start_with_a_blank_line_are_no_pprof_profile(weft):
    # As protobuf, this is a sample type of 109 bytes, and then a string of 32.
    stacks = weft.write("t", "\nmo;".ljust(108, "n") + " 1\n" + "2 ;".ljust(43, "o") + " 1\n")
    assert weft.value(stacks, FORMAT) == "folded"
