"""Chrome JSON as it is really written and saved: its forms, its faults, and large files."""

import gzip
import json
import random

import pytest
from harness import damaged_copies


def line(name, ts=1, more=b""):
    return b'{"ph":"X","name":"%s","pid":1,"tid":1,"ts":%d,"dur":5%s}' % (name, ts, more)


def document(*events):
    return b'{"traceEvents":[\n' + b",\n".join(events) + b'\n],"baseTimeNanoseconds":7}'


A, B, C = line(b"a"), line(b"b"), line(b"c")
FORMS = {
    "object": document(A, B),
    "array": b"[" + A + b"," + B + b"]",
    "open array": b"[" + A + b",\n" + B + b",\n",
    "lines": A + b"\n" + B + b"\n",
    "no commas": b"[" + A + B + b"]",
    "bom and crlf": b"\xef\xbb\xbf" + document(A, B).replace(b"\n", b"\r\n"),
    "spaced": json.dumps(
        json.loads(document(A, B)), indent="\t", separators=(" ,", " : ")
    ).encode(),
    "long header": b'{"stackFrames":[' + b"1," * 400_000 + b"1]," + document(A, B)[1:],
}


@pytest.mark.parametrize("form", FORMS)
def test_forms(weft, form):
    path = weft.write("trace", FORMS[form])
    query = "SELECT string_agg(name, '' ORDER BY id), (SELECT count(*) FROM problem) FROM slice"
    assert weft.row(path, query) == ("ab", 0)


def test_other_json_is_refused(weft):
    done = weft("info", weft.write("package.json", '{"name": "left-pad"}'), status=1)
    assert b'no "traceEvents" array' in done.stderr


def test_a_comment_before_the_document_is_reported_and_passed(weft):
    path = weft.write("t.json", b'// from run 7\n{"schemaVersion":1,' + document(A)[1:])
    assert weft.row(path, "SELECT name, schema_version FROM slice, chrome_header") == ("a", 1)
    assert weft.rows(path, "SELECT code, byte_offset FROM problem") == [("corrupt", 0)]


def test_an_empty_trace_says_so(weft):
    assert weft.problems(weft.write("t.json", '{"traceEvents": []}')) == {"no_records": 1}


def test_strings(weft):
    spellings = {
        rb"tab\t \"quoted\" \\ \u00e9 \ud83d\ude00": 'tab\t "quoted" \\ é 😀',
        "é😀".encode(): "é😀",
        rb"C:\Users\new\train.py": r"C:\Users\new\train.py",
        b"two\nlines": "two\nlines",
        b"caf\xe9": "caf\ufffd",
    }
    events = [line(text, more=b',"args":{"%s":"%s"}' % (text, text)) for text in spellings]
    path = weft.write("t.json", document(*events))
    want = [(text, {text: text}) for text in spellings.values()]
    assert weft.rows(path, "SELECT name, args FROM slice") == want
    assert weft.problems(path) == {"repaired_json": 2, "invalid_utf8": 1}


def test_args_become_standard_json(weft):
    args = b',"args": {"a": inf, "b": -Infinity, "c": , "d": [1.50, 007, 1e-3, true,], }'
    path = weft.write("t.json", document(line(b"a", more=args)))
    standard = '{"a":"inf","b":"-Infinity","c":null,"d":[1.50,"007",1e-3,true]}'
    assert weft.value(path, "SELECT args::VARCHAR FROM slice") == standard


BROKEN = {
    "raw quote": line(b'say "hi\nthere'),
    "paired quotes": line(b'say "hi" there'),
    "last backslash": line(b"C:\\dir\\"),
    "open args": B[:-1] + b',"args":{"x":[1',
    "stray brace": line(b"b", more=b'},"x":1'),
    "zeros": B[:20] + bytes(2_000_000),
    "no object": b"17",
    "too deep": line(b"b", more=b',"args":' + b"[" * 200 + b"]" * 200),
}


@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_event_costs_only_itself(weft, fault):
    text = document(A, BROKEN[fault], C)
    path = weft.write("t.json", text)
    assert weft.rows(path, "SELECT name, ts FROM slice WHERE name != 'b'") == [
        ("a", 1007),
        ("c", 1007),
    ]
    code, offset = weft.row(path, "SELECT string_agg(DISTINCT code), min(byte_offset) FROM problem")
    assert code == "corrupt"
    assert text.index(A) + len(A) < offset < text.index(C)


@pytest.mark.parametrize("count", [3, 63, 64, 700])
@pytest.mark.parametrize(
    "opening", [b'{"ph":"X","args":{"dims":[1', b'{"ph":"X","name":"}]\\"{","args":[[1']
)
def test_events_among_unclosed_arrays_are_kept(weft, opening, count):
    nested = line(b"n", more=b',"args":' + b'{"v":' * 20 + b"1" + b"}" * 20)
    path = weft.write("t.json", document(*[opening, nested, *[A] * 9] * count))
    query = "SELECT name, count(*) FROM slice GROUP BY 1 ORDER BY 1"
    assert weft.rows(path, query) == [("a", 9 * count), ("n", count)]
    assert weft.problems(path)["corrupt"] == count


@pytest.mark.parametrize("count", [1, 9000])
@pytest.mark.parametrize("keys", [b"", b',"baseTimeNanoseconds":7'])
def test_an_unclosed_array_under_an_events_key_swallows_nothing(weft, count, keys):
    events = b",\n".join([A, b'{"ph":"X","name":"x","ts":1,"args":[1', *[B] * count])
    path = weft.write("t.json", b'{"traceEvents":[%s]%s}\n' % (events, keys))
    query = "SELECT name, count(*), max(ts) FROM slice GROUP BY 1 ORDER BY 1"
    ts = 1007 if keys else 1000
    assert weft.rows(path, query) == [("a", 1, ts), ("b", count, ts)]
    assert weft.problems(path) == {"corrupt": 1}


def test_a_closed_array_of_events_stays_a_value(weft):
    path = weft.write("t.json", document(line(b"c", more=b',"args":[%s]' % A)))
    assert weft.rows(path, "SELECT name FROM slice") == [("c",)]


def test_damage_at_either_end_spares_the_other_keys(weft):
    text = b'{"traceName":"a "b" c",' + document(A, line(b'"'))[1:]
    path = weft.write("t.json", text)
    assert weft.rows(path, "SELECT name, ts FROM slice") == [("a", 1007)]
    assert weft.problems(path) == {"corrupt": 2}


def test_a_cut_at_any_byte_keeps_the_events_before_it(weft):
    events = [line(b'a\\"', more=b',"args":{"x":[1,{"y":"}"}]}'), B]
    text = document(*events)
    sizes = range(text.index(b"[") + 1, len(text))
    paths = [weft.write(f"{size}.json", text[:size]) for size in sizes]
    query = """SELECT (SELECT count(*) FROM slice s WHERE s.trace_id = t.trace_id) AS slices,
        (SELECT string_agg(code) FROM problem p
            WHERE p.trace_id = t.trace_id AND severity = 'error')
        FROM trace t ORDER BY trace_id"""
    ends = [text.index(event) + len(event) for event in events]
    assert weft.rows(paths, query) == [
        (sum(end <= size for end in ends), "truncated") for size in sizes
    ]


def misleading_events(count):
    """Events whose args and strings look like events, of sizes up to several blocks."""
    chance = random.Random(2)
    for number in range(count):
        decoy = {"ph": "X", "name": "decoy", "ts": 1, "dur": 1}
        size = chance.choice([0, 1, 3, 40]) if number % 500 else 12000
        args = {"inner": [decoy] * size, "text": "}," + json.dumps(decoy)}
        yield {"ph": "X", "name": f"e{number}", "tid": f"t{number % 9}", "ts": number, "args": args}


@pytest.mark.parametrize("packs", [False, True])
def test_blocks_and_threads_change_nothing(weft, packs):
    events = list(misleading_events(1000))
    lines = [json.dumps(event).encode() for event in events]
    for broken in range(7, len(lines), 100):
        lines.insert(broken, line(b'raw " quote'))
    text = document(*lines)[:-1] + b',"after":' + json.dumps(events[:400]).encode() + b"}"
    path = weft.write("t", gzip.compress(text, 1) if packs else text)
    query = "SELECT name, json_array_length(args->'inner') AS inner, id, track_id FROM slice"
    one, many = (weft.rows([path, "--threads", count], query) for count in (1, 5))
    assert one == many
    assert [row[:2] for row in one] == [(e["name"], len(e["args"]["inner"])) for e in events]
    assert all(text.startswith(b'{"ph": "X", "name": "%s"' % r[0].encode(), r[2]) for r in one)
    assert weft.problems(path)["corrupt"] == 10


def test_damaged_copies_give_valid_rows(weft):
    args = b',"cat":"kernel","args":{"grid":[1,2,3],"correlation":1,"s":"\\u00e9"}'
    pair = [b'{"ph":"%s","ts":3,"id":1,"args":{"v":1}}' % bytes([phase]) for phase in b"BEbesfC"]
    copies = damaged_copies(document(line(b"k", more=args), *pair), 150)
    paths = [weft.write(f"{n}.json", text) for n, text in enumerate(copies) if b'Events":[' in text]
    inputs = [*paths, "--input-format", "chrome"]
    query = """SELECT count(*) FILTER (NOT json_valid(args)), count(*) > 0,
        (SELECT count(grid_x) > 0 FROM gpu_op), (SELECT count(value) > 0 FROM counter),
        (SELECT count(*) FROM flow WHERE slice_in NOT IN (SELECT id FROM slice)) FROM slice"""
    assert weft.row(inputs, query) == (0, True, True, True, 0)
