"""Writing, editing, comparing and taking apart PhoenixOS images."""

import json
import random
import subprocess

import phos_files as made
import pytest
from harness import ROOT, SAMPLES
from phos_files import PAGE, contents, field, memory, noise, save

DUMP, TRACE = SAMPLES / "phos/dump", SAMPLES / "phos/trace"
MESSAGES = {
    "c.": "Client",
    "h-3": "Function",
    "h-4": "Var",
    "h-8": "Event",
    "h-": "Plain",
    "": "Call",
}


def write(weft, source, *rewrites, **options):
    words = [word for rewrite in rewrites for word in ("--rewrite", rewrite)]
    return weft("convert", source, "--to", "phos", "-o", "out", *words, **options).stderr.decode()


def replacing(table, columns, where="true"):
    return f"{table}=SELECT * REPLACE ({columns}) FROM {table} WHERE {where}"


def protoc(action, name, data):
    message = next(kind for start, kind in MESSAGES.items() if name.startswith(start))
    command = ["protoc", f"-I{ROOT}/bench/peers", f"--{action}={message}", "phos.proto"]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout


def random_image(seed):
    chance = random.Random(seed)

    def number(bits=64):
        return chance.choice([0, 1, 127, 128, (1 << bits) - 1, chance.getrandbits(bits)])

    files = {"phos/c.bin": made.client(number(), "é\0'\"", number())}
    for n in range(40):
        kind, identity = chance.randint(1, 9), number()
        state = noise(n, chance.choice([0, 1, 127, 128, 16384, 300_000]))
        parents = [(number(), number()) for _ in range(chance.randrange(4))]
        files[f"phos/h-{kind}-{identity}.bin"] = made.handle(
            kind, identity, parents, number(), number(), state
        )
        views = [(chance.randint(4, 8), number(32), number(), number(), number()) for _ in range(n)]
        params = [(number(), noise(n, chance.choice([0, 8, 5000, 70_000]))) for _ in range(n % 4)]
        identity = n << chance.choice([0, 58])
        files[f"phos/{chance.choice('ru')}a-{identity}.bin"] = made.call(
            identity, 239, views, 1 + number(63), params, ran=n % 3 > 0, old=n % 5 == 1
        )
    return files


@pytest.mark.parametrize(
    "files",
    [made.dump(), made.trace() | made.trace("78-1"), *map(random_image, range(3))],
    ids=["dump", "traces", "random0", "random1", "random2"],
)
def test_the_same_bytes_come_back(weft, tmp_path, files):
    write(weft, save(tmp_path / "in", files))
    assert contents(tmp_path / "out") == files


def test_unknown_fields_come_back(weft, tmp_path):
    files = {name: data + field(40, b"new") for name, data in made.dump().items()}
    files["phos/h-5-0.bin"] = made.nested(1, made.fields(0, 5) + field(11, 9))
    assert "unknown field is kept" in write(weft, save(tmp_path / "in", files))
    assert contents(tmp_path / "out") == files


@pytest.mark.parametrize("source", [DUMP, TRACE], ids=["dump", "trace"])
def test_from_a_parquet_export(weft, tmp_path, source):
    weft("convert", source, "--to", "parquet", "-o", "export")
    write(weft, "export")
    assert contents(tmp_path / "out") == contents(source)


@pytest.mark.parametrize("name", ["phos/h-6-0.bin", "phos/ua-19.bin"])
def test_an_export_notices_that_its_image_was_replaced(weft, tmp_path, name):
    files = made.dump() | {"phos/ua-19.bin": made.call(19, 320, params=[noise(1, 70_000)])}
    save(tmp_path / "image", files)
    weft("convert", "image", "--to", "parquet", "-o", "export")
    (tmp_path / "image" / name).write_bytes(files[name].replace(files[name][200:208], bytes(8)))
    assert f"{name} has changed since its rows were read" in write(weft, "export", status=1)
    assert not (tmp_path / "out").exists()
    tables = "phos_handle", "phos_param"
    write(weft, "export", *(replacing(table, "NULL AS state_stamp") for table in tables))
    assert contents(tmp_path / "out") == contents(tmp_path / "image")


@pytest.mark.parametrize("table", ["phos_handle", "phos_param"])
@pytest.mark.parametrize("name", ["notes.txt", "h-6-9.bin"])
def test_an_export_takes_bytes_only_from_files_of_images(weft, tmp_path, table, name):
    weft.write("notes.txt", noise(5, 3 * PAGE))
    (tmp_path / "h-6-9.bin").symlink_to("notes.txt")
    columns = f"'{name}' AS state_file, 0::UBIGINT AS state_offset"
    columns += ", NULL::BLOB AS state" * (table == "phos_param")
    weft("convert", DUMP, "--to", "parquet", "-o", "export", "--rewrite", replacing(table, columns))
    for rewrites in [], [replacing(table, "NULL AS state_stamp")]:
        assert "notes.txt, but an export may" in write(weft, "export", *rewrites, status=1)
        assert not (tmp_path / "out").exists()


def test_piped_file(weft, tmp_path):
    write(weft, "-", stdin=made.dump()["phos/h-6-0.bin"])
    assert contents(tmp_path / "out") == {"phos/h-6-0.bin": made.dump()["phos/h-6-0.bin"]}


def test_protoc_reads_an_edited_image_and_writes_the_same_bytes(weft, tmp_path):
    write(
        weft,
        DUMP,
        replacing("phos_client", "'né' AS job_name"),
        replacing("phos_handle", "id + 300 AS id, -7 AS flags, name || '2' AS name"),
        replacing("phos_call", "4 AS retval_size"),
        replacing("phos_use", "handle_id + 300 AS handle_id"),
        replacing("phos_param", "'ab'::BLOB AS state, 2 AS size"),
    )
    text = {}
    for path in (tmp_path / "out/phos").iterdir():
        decoded = protoc("decode", path.name, path.read_bytes())
        assert protoc("encode", path.name, decoded) == path.read_bytes()
        text[path.name] = " ".join(decoded.decode().split())
    assert len(text) == 15
    assert text["c.bin"] == r'uuid: 5 pid: 77 job_name: "n\303\251" api_inst_pc: 20'
    assert text["h-8-300.bin"].endswith("flags: -7")
    assert text["h-4-300.bin"].endswith('name: "rate2"')
    assert text["h-3-300.bin"].endswith("confirmed { index: 2 offset: 8 } cbank_size: 36")
    assert "outputs { type: 6 id: 303 param_index: 1 offset: 64 }" in text["ua-12.bin"]
    assert text["ra-11.bin"].endswith('params { size: 2 state: "ab" } retval_size: 4')


def test_a_buffer_can_be_replaced_by_a_file(weft, tmp_path):
    weft.write("weights.raw", noise(5, 2 * PAGE))
    write(
        weft,
        DUMP,
        replacing("phos_handle", "'weights.raw' AS state_file, 0 AS state_offset", "id = 3"),
    )
    assert contents(tmp_path / "out")["phos/h-6-3.bin"] == memory(3, noise(5, 2 * PAGE))


def test_what_is_left_out_is_noted(weft, tmp_path):
    save(tmp_path / "in", made.dump() | {"core-77.img": b"CRIU", "phos/h-6-1.bin": b""})
    notes = write(weft, "in", "phos_call=FROM phos_call WHERE kind = 'queued'")
    for words in (
        "3 rows of phos_use and phos_param",
        "1 damaged files",
        "1 files that are not PhoenixOS",
    ):
        assert words in notes
    assert made.dump().keys() - contents(tmp_path / "out").keys() == {
        "phos/ra-11.bin",
        "phos/h-6-1.bin",
    }


@pytest.mark.parametrize(
    ("table", "columns", "words"),
    [
        ("phos_client", "'..' AS folder", "outside the output"),
        ("phos_handle", "'a/../../escaped' AS folder", "outside the output"),
        ("phos_call", "'/escaped' AS folder", "outside the output"),
        ("phos_client", "0 AS uuid, 0 AS pid, '' AS job_name, NULL AS api_inst_pc", "empty file"),
        ("phos_client", r"'\xFF'::BLOB AS unknown_fields", "protobuf fields"),
        ("phos_client", r"'\x1A\x01\xFF'::BLOB AS unknown_fields", "protobuf fields"),
        ("phos_handle", "0 AS id", "two rows"),
        ("phos_handle", "'texture' AS type", "none of PhoenixOS's nine"),
        ("phos_handle", "NULL AS state_file", "names no file"),
        ("phos_handle", "state_offset + 1 AS state_offset", "ends before the state does"),
        ("phos_handle", "if(state_len > 0, 2147483640, 0) AS state_len", "2 GiB"),
        ("phos_handle", "[1, 2] AS confirmed_param_indexes", "differ in length"),
        ("phos_call", "1 AS id", "two calls"),
        ("phos_call", "'later' AS kind", "its kind"),
        ("phos_use", "'up' AS direction", "direction"),
    ],
)
def test_what_phoenixos_could_not_parse_is_refused(weft, tmp_path, table, columns, words):
    assert words in write(weft, DUMP, replacing(table, columns), status=1)
    assert list(tmp_path.iterdir()) == []


def test_diff(weft, tmp_path):
    state = bytearray(noise(0, 3 * PAGE))
    for at in 0, PAGE - 1, 3 * PAGE - 1:
        state[at] ^= 1
    changes = {
        "phos/h-6-0.bin": memory(0, bytes(state)),
        "phos/h-6-1.bin": memory(1, bytes(2 * PAGE + 10), size=100),
        "phos/h-6-2.bin": None,
        "phos/h-6-4.bin": memory(4, bytes(PAGE)),
        "phos/h-3-0.bin": made.function(outputs=[3]),
    }
    new = save(tmp_path / "new", made.dump() | changes)
    rows = json.loads(weft.text("diff", DUMP, new, "--content", "-f", "json"))
    keys = "change", "id", "fields", "changed_bytes", "changed_pages", "saved_bytes"
    assert [tuple(row[key] for key in keys) for row in rows] == [
        ("changed", 0, "output_pointer_params", 0, 0, 0),
        ("changed", 0, "state", 3, 2, PAGE),
        ("changed", 1, "state_size state_len state", 10, 1, 2 * PAGE),
        ("removed", 2, None, 0, 0, 0),
        ("added", 4, None, PAGE, 1, 0),
        ("total", None, None, PAGE + 13, 4, 5 * PAGE + 17),
    ]
    assert "1 added, 1 removed, 3 changed, 8 same" in weft.text("diff", DUMP, new, "--content")


def test_diff_does_not_take_a_damaged_buffer_for_a_removed_one(weft, tmp_path):
    files = made.dump()
    new = save(tmp_path / "new", files | {"phos/h-6-0.bin": files["phos/h-6-0.bin"][:100]})
    shown = weft.text("diff", DUMP, new)
    assert "\nunreadable  memory" in shown and "0 removed" in shown and "would write" not in shown


def test_diff_of_a_buffer_that_spans_parts(weft, tmp_path):
    size, edge = (17 << 20) + 5, 16 << 20
    state = bytearray(size)
    save(tmp_path / "old", {"h-6-0.bin": memory(0, bytes(state))})
    state[edge - 300 : edge + 300] = b"\1" * 600
    state[-1] = 1
    save(tmp_path / "new", {"h-6-0.bin": memory(0, bytes(state))})
    row = json.loads(weft.text("diff", "old", "new", "-f", "json"))[0]
    assert (row["changed_bytes"], row["changed_pages"], row["incremental_bytes"]) == (
        601,
        3,
        2 * PAGE + 5,
    )


def test_extract(weft, tmp_path):
    weft("extract", DUMP, "--handle", "memory-0", "-o", "raw")
    assert (tmp_path / "raw").read_bytes() == noise(0, 3 * PAGE)
    assert weft("extract", DUMP, "--handle", "2-0", "-o", "-").stdout == b"not a real fatbin"
    assert weft("extract", DUMP, "--handle", "memory-1", "--trim", "-o", "-").stdout == bytes(100)
    assert (
        b"no memory 9" in weft("extract", DUMP, "--handle", "memory-9", "-o", "x", status=1).stderr
    )
    assert (
        b"no stored bytes"
        in weft("extract", TRACE, "--handle", "memory-0", "-o", "x", status=1).stderr
    )
    weft("extract", DUMP, "--handle", "memory", "-o", "x", status=2)


def test_output_never_lands_in_the_image(weft, tmp_path):
    save(tmp_path / "in", made.dump())
    weft("extract", "in", "--handle", "memory-0", "-o", "in/phos/h-6-0.bin", status=2)
    assert contents(tmp_path / "in") == made.dump()


def test_graph(weft, tmp_path):
    var = made.handle(made.VAR, 0, [(made.MODULE, 3)], extra=field(2, 'a"]\\\x1b'))
    lines = weft.text(
        "extract", save(tmp_path / "in", made.dump() | {"phos/h-4-0.bin": var}), "--graph"
    ).splitlines()
    assert (lines[0], lines[-1]) == ("digraph handles {", "}")
    assert '  "stream-0" -> "cublas-0";' in lines
    assert '  "module-3" -> "var-0" [style=dashed, label="missing"];' in lines
    assert r'  "var-0" [label="\N\na\"]\\\\x1b"];' in lines
    assert sum("->" in line for line in lines) == 11
