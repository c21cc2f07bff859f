"""Both metadata languages, and every kind of field."""

import gzip
import json
import random
import struct

import pytest
from ctf_traces import (
    NVIDIA,
    PLAIN,
    PRELUDE,
    babeltrace,
    ctf2_metadata,
    fields,
    fixed,
    structure,
    write_trace,
)
from harness import damaged_copies

U8 = fixed("unsigned-integer", 8)


def one_event(weft, members, stream, prelude=PLAIN):
    metadata = prelude + f"event {{ name = ev; fields := struct {{ {members} }}; }};"
    return write_trace(weft, metadata, stream)


def shown(weft, trace):
    return weft.text("dump", trace, "-f", "babeltrace")


@pytest.mark.parametrize("order", ["le", "be"])
def test_seeded_bit_fields(weft, order):
    chance = random.Random(order)
    members, want, at, placed = "", [], 0, []
    for number in range(120):
        size, align = chance.randint(1, 64), chance.choice([1, 1, 1, 2, 8, 32])
        signed, bits = chance.randrange(2), chance.getrandbits(size)
        members += f"integer {{ size = {size}; align = {align}; signed = {signed}; }} f{number};"
        want.append(bits - (1 << size) if signed and bits >> size - 1 else bits)
        at += -at % align
        placed.append((at, size, bits))
        at += size
    total = at + -at % 8
    whole = sum(bits << (at if order == "le" else total - at - size) for at, size, bits in placed)
    stream = whole.to_bytes(total // 8, "little" if order == "le" else "big")
    trace = one_event(weft, members, stream, PRELUDE + f"trace {{ byte_order = {order}; }};")
    assert weft.row(trace, "SELECT * EXCLUDE (ts, pos, trace_id) FROM ctf_ev") == tuple(want)


def test_compound_fields_as_columns_json_and_text(weft):
    members = """
        u8 _count; u16 list[_count];
        enum : u8 { small, big = 5 ... 9 } kind;
        variant <kind> { u8 small; struct { string word; u8 again[count]; } big; } choice;
        integer { size = 8; encoding = UTF8; } text[4];
        integer { size = 16; signed = true; base = hex; } ts;
    """
    trace = one_event(weft, members, b"\2\1\0\2\0\7a\n\0\3\4hi\0x\xff\xff")
    choice = {"big": {"word": "a\n", "again": [3, 4]}}
    query = "SELECT list, kind, kind_label, choice, text, ts, ts_ FROM ctf_ev"
    assert weft.row(trace, query) == ([1, 2], 7, "big", choice, "hi", None, -1)
    whole = {"count": 2, "list": [1, 2], "kind": 7, "kind_label": "big", "choice": choice}
    whole |= {"text": "hi", "ts": -1}
    assert weft.value(trace, "SELECT fields FROM event") == whole
    assert json.loads(weft.text("dump", trace, "-f", "jsonl"))["fields"] == whole
    assert weft.text("dump", trace).startswith('ev count=2 list=[1,2] kind=7 kind_label="big" ')
    assert shown(weft, trace) == (
        'ev: { count = 2, list = [ [0] = 1, [1] = 2 ], kind = ( "big" : container = 7 ), choice = '
        '{ { word = "a\\n", again = [ [0] = 3, [1] = 4 ] } }, text = "hi", ts = 0xFFFF }\n'
    )


def test_floats_print_as_printf_does(weft):
    chance = random.Random(1)
    values = [0.0, -0.0, 0.5, 1e-4, 99999.95, 999999.5, 100000.5, 2.5e-5, 1e300, float("inf")]
    values += [
        round(chance.uniform(-1, 1), chance.randrange(9)) * 10.0 ** chance.randint(-6, 8)
        for _ in range(5000)
    ]
    stream = struct.pack(f"<{len(values)}d", *values)
    trace = one_event(weft, "floating_point { exp_dig = 11; mant_dig = 53; } x;", stream)
    assert shown(weft, trace) == "".join(f"ev: {{ x = {value:g} }}\n" for value in values)


def test_every_byte_is_escaped_as_babeltrace_does(weft):
    trace = one_event(weft, "string s;", bytes(range(1, 128)) + "é\0".encode())
    assert shown(weft, trace) == babeltrace(trace)


def test_names_of_types_and_absolute_lengths(weft):
    metadata = (
        PLAIN
        + r"""
        env { pair = 2; };
        typealias integer { size = 0x10; byte_order = network; } := unsigned short;
        typedef u8 grid[2][env.pair];
        stream { event.header := struct { u8 size; }; };
        event { name = "a\x41 b"; typealias u32 := u8; fields := struct {
            unsigned short port; grid cells; u8 wide[stream.event.header.size]; u16 low:4, high:12;
            integer { size = 128; } big;
        }; };"""
    )
    trace = write_trace(weft, metadata, b"\1\1\2\1\2\3\4" + fields(70000) + b"\x21\x43" + bytes(16))
    query = "SELECT port, cells, wide, low, high, octet_length(big) FROM ctf_aA_b"
    assert weft.row(trace, query) == (258, [[1, 2], [3, 4]], [70000], 1, 0x432, 16)


def test_a_length_or_tag_is_found_from_where_its_type_is_defined(weft):
    members = """
        u8 n; enum : u8 { brief, wide } tag;
        typedef u8 list[n];
        typedef variant <tag> { u8 brief; u16 wide; } choice;
        struct { u8 n; enum : u8 { wide, brief } tag; list outer; u8 own[n]; choice v; } s;
    """
    trace = one_event(weft, members, bytes([2, 1, 1, 1, 7, 8, 9, 0, 1]))
    inner = weft.value(trace, "SELECT s FROM ctf_ev")
    assert (inner["outer"], inner["own"], inner["v"]) == ([7, 8], [9], {"wide": 256})


def test_c_bit_fields_are_padded_as_a_compiler_pads_them(weft):
    members = """
        typealias integer { size = 16; align = 16; } := short;
        u8 before; struct { short a:12, b:5, c:3; } s; struct { u8 d; short e:8; } t;
    """
    trace = one_event(weft, members, struct.pack("<BxHHBB", 1, 0xABC, 17 | 5 << 5, 2, 3))
    want = {"a": 0xABC, "b": 17, "c": 5}, {"d": 2, "e": 3}
    assert weft.row(trace, "SELECT s, t FROM ctf_ev") == want


def test_rare_spellings(weft):
    members = """
        typealias u16 := struct page *; struct page *where;
        enum : integer { size = (8); } { L"low" = (1), L = 2 } level;
        floating_point { exp_dig = 19; mant_dig = 237; } huge;
    """
    trace = one_event(weft, members, bytes([1, 2, 1]) + bytes(32))
    query = 'SELECT "where", level_label, octet_length(huge) FROM ctf_ev'
    assert weft.row(trace, query) == (513, "low", 32)


def ctf2_sample(weft):
    choice = [
        {"name": name, "selector-field-ranges": [[n, n]], "field-class": structure({"n": kind})}
        for n, (name, kind) in enumerate([("a", U8), ("b", fixed("unsigned-integer", 16))])
    ]
    members = {
        "on": fixed("boolean", 8),
        "maybe": {
            "type": "optional",
            "selector-field-location": {"path": ["on"]},
            "field-class": U8,
        },
        "leb": {"type": "variable-length-signed-integer"},
        "flags": fixed("bit-map", 8, flags={"z": [[0, 0]], "a": [[1, 2]], "no": [[7, 7]]}),
        "mirror": {**U8, "bit-order": "last-to-first"},
        "half": fixed("floating-point-number", 16),
        "wide": {"type": "null-terminated-string", "encoding": "utf-16be"},
        "tag": U8,
        "v": {"type": "variant", "selector-field-location": {"path": ["tag"]}, "options": choice},
        "blob": {
            "type": "dynamic-length-blob",
            "length-field-location": {"origin": "event-record-payload", "path": ["v", "n"]},
        },
    }
    stream = b"\0\x80\x7f\5\1\0\x3e" + "é🎉\0".encode("utf-16be") + b"\1\2\0\xab\xcd"
    return write_trace(weft, ctf2_metadata(members), stream)


def test_what_ctf_2_adds(weft):
    trace = ctf2_sample(weft)
    assert shown(weft, trace) == (
        'ev: { on = false, maybe = <none>, leb = -128, flags = 0x5 { "a", "z" }, mirror = 128, '
        'half = 1.5, wide = "é🎉", tag = 1, v = { { n = 2 } }, blob = { ab cd } }\n'
    )
    query = 'SELECT "on", maybe, half, wide, hex(blob) FROM ctf_ev'
    assert weft.row(trace, query) == (False, None, 1.5, "é🎉", "ABCD")


@pytest.mark.parametrize(
    ("kind", "last", "value"), [("unsigned", 1, 1 << 63), ("signed", 127, -1 << 63)]
)
def test_a_number_of_variable_length_never_loses_its_high_bits(weft, kind, last, value):
    metadata = ctf2_metadata({"n": {"type": f"variable-length-{kind}-integer"}})
    trace = write_trace(weft, metadata, bytes([128] * 9 + [last] + [128] * 9 + [2]))
    assert weft.rows(trace, "SELECT n FROM ctf_ev") == [(value,)]
    assert weft.problems(trace) == {"corrupt": 1}


def test_a_ctf_2_clock_is_exact_far_from_its_origin(weft):
    clock = {"type": "clock-class", "id": "c", "frequency": 1000000, "origin": "unix-epoch"}
    header = structure({"t": fixed("unsigned-integer", 64, roles=["default-clock-timestamp"])})
    stream = {
        "type": "data-stream-class",
        "default-clock-class-id": "c",
        "event-record-header-field-class": header,
    }
    trace = write_trace(weft, ctf2_metadata({}, clock, stream), struct.pack("<Q", 1712195495505583))
    assert weft.row(trace, "SELECT ts, clock FROM event, trace") == (
        1712195495505583000,
        "realtime",
    )


def test_a_time_of_variable_length_sets_only_the_bits_it_has(weft):
    time = {"type": "variable-length-unsigned-integer", "roles": ["default-clock-timestamp"]}
    clock = {"type": "clock-class", "id": "c", "frequency": 1000000000}
    stream = {
        "type": "data-stream-class",
        "default-clock-class-id": "c",
        "event-record-header-field-class": structure({"t": time}),
    }
    trace = write_trace(weft, ctf2_metadata({}, clock, stream), b"\x80\x80\1" + b"\x7f\2\x85\2")
    times = [16384, 16384 + 127, 16384 + 130, 16384 + 261]
    assert weft.rows(trace, "SELECT ts FROM event") == [(ts,) for ts in times]
    weft("cut", trace, "--start", f"@{times[2]}", "-o", "cut")
    assert weft.rows("cut", f"SELECT ts FROM event WHERE ts >= {times[2]}") == [
        (ts,) for ts in times[2:]
    ]


TWO_CLOCKS = (
    PLAIN
    + """
    clock { name = cycles; }; clock { name = wall; freq = 1; };
    typealias integer { size = 64; map = clock.cycles.value; } := whole;
    typealias integer { size = 8; map = clock.cycles.value; } := brief;
    typealias integer { size = 8; map = clock.wall.value; } := seconds;
    event { name = ev; };
"""
)


def test_a_packet_time_is_known_by_the_end_of_its_name(weft):
    stream = """stream {
        packet.context := struct { whole cycles_begin, cycles_end; };
        event.header := struct { brief now; };
    };"""
    trace = write_trace(weft, TWO_CLOCKS + stream, struct.pack("<QQBB", 1024, 9000, 5, 7))
    assert weft.rows(trace, "SELECT ts FROM event") == [(1029,), (1031,)]


def test_a_second_clock_does_not_move_the_first(weft):
    stream = "stream { event.header := struct { brief now; seconds also; }; };"
    trace = write_trace(weft, TWO_CLOCKS + stream, bytes([5, 100, 7, 100]))
    assert weft.rows(trace, "SELECT ts FROM event") == [(5,), (7,)]


def test_a_cut_keeps_the_only_event_that_has_the_whole_time(weft):
    metadata = (
        PLAIN
        + """stream { event.header := struct {
            enum : u8 { brief, whole } form;
            variant <form> { struct { u8 timestamp; } brief; struct { u32 timestamp; } whole; } v;
        }; };
        event { name = ev; };"""
    )
    trace = write_trace(weft, metadata, b"\1" + fields(1 << 20) + b"\0\5\0\7")
    weft("cut", trace, "--start", "7ns", "-o", "cut")
    assert weft.rows("cut", "SELECT ts - (1 << 20) FROM event") == [(0,), (7,)]


def in_packets(text):
    for at in range(0, len(text), 900):
        part = text[at : at + 900]
        sizes = struct.pack(">I20xII3xBB", 0x75D11D57, (37 + len(part)) * 8, 8000, 1, 8)
        yield (sizes + part).ljust(1000, b"\0")


def test_metadata_however_it_is_saved(weft):
    text, stream = (NVIDIA / "metadata").read_bytes(), (NVIDIA / "stream_0").read_bytes()
    want = shown(weft, NVIDIA)
    windows = b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")
    for saved in windows, b"".join(in_packets(text)), gzip.compress(text):
        trace = write_trace(weft, saved, gzip.compress(stream))
        assert (shown(weft, trace / "metadata"), weft.problems(trace)) == (want, {})
    trace = write_trace(weft, text.replace(b"/* CTF 1.8 */", b""), stream)
    assert (shown(weft, trace), weft.problems(trace)) == (want, {"no_signature": 1})
    assert b"is a folder" in weft("info", trace / "stream_0", status=1).stderr


DOUBLING = "".join(f"struct s{n + 1} {{ struct s{n} a, b; }};" for n in range(60))
CHAIN = "".join(f"typedef t{n} t{n + 1}[1];" for n in range(200))
REFUSED = {
    "line 8": PLAIN + "event { name = ; };",
    "'nope' is not defined": PLAIN + "event { fields := struct { nope x; }; };",
    "no earlier integer": PLAIN + "event { fields := struct { u8 x[n]; u8 n; }; };",
    "more than 128 deep": PLAIN + "event { fields := " + "struct { " * 100000,
    "nested more than 128": PLAIN
    + f"typedef u8 t0; {CHAIN} event {{ fields := struct {{ t200 x; }}; }};",
    "a million fields": PLAIN + f"struct s0 {{ }}; {DOUBLING} event {{ fields := struct s60; }};",
    "another clock": TWO_CLOCKS
    + """stream {
        packet.context := struct { whole timestamp_begin; };
        event.header := struct { seconds timestamp; };
    };""",
    "two options": PLAIN
    + "event { fields := struct { enum : u8 { a } t; variant <t> { u8 a; u16 a; } v; }; };",
    "no id": PLAIN + "event { id = 0; }; event { id = 1; };",
    "128 deep": '\x1e{"type": "preamble", "version": 2, "a": ' + "[" * 100000,
    "extension": '\x1e{"type": "preamble", "version": 2, "extensions": {"x": {}}}',
    "'quaint' is not known": ctf2_metadata({"x": {"type": "quaint"}}),
}


@pytest.mark.parametrize("message", REFUSED)
def test_bad_metadata_is_refused_with_its_cause(weft, message):
    assert message in weft("info", write_trace(weft, REFUSED[message]), status=1).stderr.decode()


def test_the_size_limit(weft):
    trace = write_trace(weft, PLAIN)
    with open(trace / "metadata", "ab") as metadata:
        metadata.truncate((64 << 20) + 1)
    assert b"64 MiB" in weft("info", trace, status=1).stderr


def test_endless_empty_elements_are_damage(weft):
    trace = one_event(weft, "u64 n; struct { } none[n];", struct.pack("<QQ", 2, 1 << 62))
    assert weft.value(trace, "SELECT none FROM ctf_ev") == [{}, {}]
    assert weft.problems(trace) == {"corrupt": 1}


def test_damaged_ctf_2_never_crashes(weft):
    trace = ctf2_sample(weft)
    for name in "metadata", "stream_0":
        whole = (trace / name).read_bytes()
        for damaged in damaged_copies(whole, 12):
            (trace / name).write_bytes(damaged)
            weft("dump", trace, "-f", "jsonl", status=(0, 1))
        (trace / name).write_bytes(whole)


def test_a_bit_map_names_its_flags(weft):
    flags = {"read": [[0, 0]], "write": [[1, 1], [3, 3]], "run": [[2, 2]]}
    metadata = ctf2_metadata({"mode": fixed("bit-map", 8, flags=flags)})
    trace = write_trace(weft, metadata, bytes([0b1011, 0]))
    assert weft.rows(trace, "SELECT mode_flags FROM ctf_ev") == [(["read", "write"],), ([],)]
    assert weft.rows(trace, "SELECT fields FROM event")[0] == (
        {"mode": 11, "mode_flags": ["read", "write"]},
    )


def test_ctf_2_aliases_environment_and_two_classes_of_stream(weft):
    header = structure({"stream": fixed("unsigned-integer", 8, roles=["data-stream-class-id"])})
    other = {"name": "other", "payload-field-class": structure({"n": U8})}
    metadata = ctf2_metadata(
        {"n": "short"},
        {"type": "field-class-alias", "name": "short", "field-class": fixed("signed-integer", 16)},
        {
            "type": "trace-class",
            "uid": "run",
            "environment": {"hostname": "board", "tracer_major": 2},
            "packet-header-field-class": header,
        },
        {"type": "data-stream-class", "id": 1},
        {"type": "data-stream-class", "id": 0},
        {"type": "event-record-class", "data-stream-class-id": 1, **other},
    )
    trace = write_trace(weft, metadata, struct.pack("<Bhh", 0, -2, 300), bytes([1, 254]))
    assert weft.rows(trace, "SELECT n FROM ctf_ev") == [(-2,), (300,)]
    assert weft.rows(trace, "SELECT n FROM ctf_other") == [(254,)]
    assert weft.rows(trace, "SELECT name FROM machine") == [("board",)]
    assert weft.problems(trace) == {}


def test_log_levels_of_both_versions(weft):
    tsdl = PLAIN + "event { name = ev; loglevel = 4; fields := struct { u8 n; }; };"
    attributes = '"attributes": {"lttng.org,2009": {"log-level": "warning"}}, "name": "ev"'
    ctf2 = ctf2_metadata({"n": fixed("unsigned-integer", 8)}).replace('"name": "ev"', attributes)
    query = "SELECT name, level, label FROM event JOIN log_level USING (name)"
    for name, metadata in ("one", tsdl), ("two", ctf2):
        trace = write_trace(weft, metadata, b"\1", name=name)
        assert weft.rows(trace, query) == [("ev", 4, "warning")]
