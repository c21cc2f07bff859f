import gzip
import json
import random
import struct

import pytest
from harness import damaged_copies
from nvidia_profiles import EPOCH, KERNEL, MEMSET, Nsys, execute, global_id, stored

PAGE = 1024
TOTALS = "SELECT count(*), sum(dur), count(DISTINCT name) FROM gpu_op"
DURATIONS = "SELECT dur FROM gpu_op"


@pytest.fixture
def export(tmp_path):
    made = Nsys()
    made.add("META_DATA_EXPORT", name="EXPORT_SCHEMA_VERSION", value="3.13.2")
    made.call(100, 200, "cudaLaunchKernelExC_v11060", 1, callchainId=1)
    made.call(100, 200, "cudaLaunchKernelExC_v11060", 1, kind=67)
    made.call(110, 120, "cuLaunchKernel", 1, pid=20, tid=21, kind=1)
    made.call(400, 450, "cudaMemcpy_v3020", 2, callchainId=2)
    made.kernel(250, 300, "gemm<float>(int)", 1, gridX=8, gridY=1, gridZ=1)
    made.kernel(130, 170, "other", 1, pid=20, device=1)
    made.copy(410, 440, 4096, 2, source=0)
    made.copy(500, 510, 4096, kind=12, source=None, target=None)
    made.work(MEMSET, 600, 601, bytes=4, value=0, memKind=2)
    made.work("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", 700, 800)
    made.nvtx(5, None, "NCCL", kind=75, domain=1)
    made.nvtx(6, None, "main loop", kind=39)
    made.nvtx(50, 460, "step")
    made.nvtx(90, 210, None, domain=1, textId=made.string("registered"))
    made.nvtx(220, None, "mark", kind=34)
    made.nvtx(230, None, "open", kind=60, pid=20, tid=21)
    thread = global_id(10, 11)
    made.add("PROFILER_OVERHEAD", start=-40, end=60, globalTid=thread, nameId=made.string("init"))
    made.add("PROCESSES", globalPid=global_id(10), name="python")
    made.add("PROCESSES", globalPid=global_id(1), name="systemd")
    for name, priority in ("renamed", 10), ("first", 5):
        made.add(
            "ThreadNames", nameId=made.string(name), priority=priority, globalTid=global_id(20, 21)
        )
    made.add("TARGET_INFO_GPU", id=0, name="A100")
    made.add("CUDA_CALLCHAINS", id=1, symbol=made.string("launch"))
    made.add("CUDA_CALLCHAINS", id=2, symbol=made.string("copy"))
    made.add("SCHED_EVENTS", start=10, cpu=0)
    made.add("SCHED_EVENTS", start=420, cpu=1)
    return made.save(tmp_path / "report.sqlite")


def numbered_kernels(path, count):
    """Each lasts as long as its number, from 1."""
    made = Nsys()
    for number in range(1, count + 1):
        made.kernel(number * 100_000, number * 100_001, f"kernel {number % 7}", number)
    return made.save(path)


def test_calls(weft, export):
    assert weft.row(export, "SELECT format, clock FROM trace") == ("nsys", "realtime")
    assert "3.13.2" in weft.text("info", export)
    assert weft.rows(export, "SELECT ts, dur, api, name, pid, tid FROM gpu_call") == [
        (EPOCH + 100, 100, "runtime", "cudaLaunchKernelExC", 10, 11),
        (EPOCH + 110, 10, "driver", "cuLaunchKernel", 20, 21),
        (EPOCH + 400, 50, "runtime", "cudaMemcpy", 10, 11),
    ]


def test_work(weft, export):
    assert weft.rows(export, "SELECT name, pid, device, bytes, copy_kind, grid_x FROM gpu_op") == [
        ("gemm<float>(int)", 10, 0, None, None, 8),
        ("other", 20, 1, None, None, None),
        ("Memcpy HtoD (Pageable -> Device)", 10, 0, 4096, "HtoD", None),
        ("Memcpy DtoH (Unified)", 10, 0, 4096, "DtoH", None),
        ("Memset (Device)", 10, 0, 4, None, None),
        ("CUDA graph", 10, 0, None, None, None),
    ]
    args = weft.value(export, "SELECT args::VARCHAR FROM slice WHERE name LIKE 'gemm%'")
    place = {"correlation": 1, "device": 0, "context": 1, "stream": 7}
    assert json.loads(args) == {**place, "grid": [8, 1, 1]}


def test_processes_and_inputs_may_share_correlation_ids(weft, export):
    query = "SELECT call_name, queue_ns FROM gpu_launch ORDER BY trace_id, ts"
    launches = [("cuLaunchKernel", 10), ("cudaLaunchKernelExC", 50), ("cudaMemcpy", -40)]
    assert weft.rows(export, query) == launches
    assert weft.rows([export, weft.write("twin", export.read_bytes())], query) == launches * 2


def test_nvtx_and_overhead(weft, export):
    query = """SELECT category, name, dur, depth, args->>'domain' FROM slice
               WHERE category IN ('nvtx', 'overhead', 'cuda_graph') ORDER BY ts"""
    assert weft.rows(export, query) == [
        ("overhead", "init", 100, 0, None),
        ("nvtx", "step", 410, 0, None),
        ("nvtx", "registered", 120, 1, "NCCL"),
        ("nvtx", "mark", 0, 1, None),
        ("nvtx", "open", None, 0, None),
        ("cuda_graph", "CUDA graph", 100, 0, None),
    ]
    assert weft.problems(export) == {}


def test_only_what_was_active_is_listed(weft, export):
    assert weft.rows(export, "SELECT pid, name FROM process") == [(10, "python"), (20, None)]
    assert weft.rows(export, "SELECT tid, name FROM thread") == [(11, "main loop"), (21, "renamed")]
    devices = "SELECT name FROM track WHERE type = 'gpu_device'"
    assert weft.rows(export, devices) == [("GPU 0: A100",), ("GPU 1",)]


def test_clocks(weft, tmp_path):
    without, normalized = Nsys(origin=None), Nsys()
    without.kernel(5, 9, "k")
    normalized.kernel(EPOCH + 5, EPOCH + 9, "k")
    query = "SELECT ts, dur, clock FROM gpu_op, trace"
    assert weft.row(without.save(tmp_path / "a"), query) == (5, 4, "session")
    assert weft.row(normalized.save(tmp_path / "b"), query) == (EPOCH + 5, 4, "realtime")


def test_native_tables_hold_what_users_add(weft, export):
    execute(
        export,
        '''CREATE TABLE "my ""notes""" (pos INT, "a b" REAL, raw BLOB, words TEXT);
           INSERT INTO "my ""notes""" VALUES (7, 1.5, x'00ff', x'beef'), ('x', NULL, x'', 'é');
           CREATE TABLE keyed (id INT PRIMARY KEY, n INT) WITHOUT ROWID;
           INSERT INTO keyed VALUES (30, 1), (20, 2);
           CREATE VIEW endless AS
               WITH r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT * FROM r''',
    )
    query = "SELECT pos, pos_, a_b, hex(raw), words FROM nsys_my__notes_"
    assert weft.rows(export, query) == [(1, 7, 1.5, "00FF", "beef"), (2, None, None, "", "é")]
    assert b"not of its column's type" in weft("sql", export, "-c", query).stderr
    assert weft.rows(export, "SELECT pos, id FROM nsys_keyed") == [(1, 20), (2, 30)]
    assert weft.value(export, "SELECT count(*) FROM nsys_cupti_activity_kind_runtime") == 4
    weft("check", export)


def test_each_process_numbers_its_own_gpus(weft, tmp_path):
    made = Nsys()
    for pid, gpu, model in (10, 0, "T4"), (20, 1, "A100"):
        made.add("TARGET_INFO_GPU", id=gpu, name=model)
        made.add("TARGET_INFO_CUDA_DEVICE", gpuId=gpu, cudaId=0, pid=pid)
        made.kernel(1, 2, "gemm", pid=pid, device=0)
    query = "SELECT name FROM track WHERE type = 'gpu_device' ORDER BY id"
    assert weft.rows(made.save(tmp_path / "two.sqlite"), query) == [
        ("GPU 0: T4",),
        ("GPU 1: A100",),
    ]


def test_strings_without_a_key_or_valid_text(weft, tmp_path):
    made = Nsys()
    made.kernel(1, 2, b"caf\xe9")
    made.kernel(3, 4, "gone")
    path = made.save(tmp_path / "odd.sqlite")
    execute(
        path,
        """CREATE TABLE copied AS SELECT * FROM StringIds WHERE value <> 'gone';
           DROP TABLE StringIds; ALTER TABLE copied RENAME TO StringIds""",
    )
    assert weft.rows(path, "SELECT name FROM gpu_op") == [("caf\ufffd",), (None,)]
    assert weft.problems(path) == {"invalid_utf8": 1, "missing_string": 1}


def test_however_delivered(weft, export, tmp_path):
    expected, data = (6, 231, 6), export.read_bytes()
    assert weft.row(weft.write("it's a?b=c#%20.DAT", data), TOTALS) == expected
    assert weft.row(weft.write("packed.gz", gzip.compress(data)), TOTALS) == expected
    assert weft.row("-", TOTALS, stdin=data) == expected

    logged = weft.write("locked/wal.sqlite", data)
    execute(logged, "PRAGMA journal_mode = WAL")
    before = logged.read_bytes()
    logged.parent.chmod(0o555)
    assert weft.row(logged, TOTALS) == expected
    logged.parent.chmod(0o755)
    assert list(logged.parent.iterdir()) == [logged] and logged.read_bytes() == before


def test_other_files_get_advice(weft, tmp_path):
    weft.write("my run's.nsys-rep", b"NVIDIA Tegra Profiler Report 2024@5@1v0.\n")
    command = r"nsys export --type sqlite --output 'my run'\''s.sqlite' 'my run'\''s.nsys-rep'"
    assert command in weft("info", "my run's.nsys-rep", status=1).stderr.decode()
    execute(tmp_path / "other.db", "CREATE TABLE t (x)")
    assert b"not one from nvprof, Nsight" in weft("info", "other.db", status=1).stderr
    assert b"nsys export" in weft("info", ".", status=1).stderr


def test_threads_agree_and_rowids_may_be_sparse(weft, tmp_path):
    count = 70_000
    path = numbered_kernels(tmp_path / "many.sqlite", count)
    query = (
        "SELECT count(*), sum(dur), count(DISTINCT slice_id), sum(hash(slice_id, name)) FROM gpu_op"
    )
    one = weft.row([path, "--threads", 1], query)
    assert one[:3] == (count, count * (count + 1) // 2, count)
    assert weft.row([path, "--threads", 3], query) == one
    execute(path, f"UPDATE {KERNEL} SET rowid = rowid * 1000003 WHERE rowid > 40000")
    assert weft.row([path, "--threads", 3], query)[:3] == one[:3]


def test_a_file_cut_short_keeps_the_rows_before_the_cut(weft, tmp_path):
    data = numbered_kernels(tmp_path / "whole.sqlite", 2000).read_bytes()
    chance, counts = random.Random(1), []
    for size in sorted(chance.randrange(8 * PAGE, len(data)) for _ in range(6)):
        durations = [dur for (dur,) in weft.rows(weft.write("cut", data[:size]), DURATIONS)]
        assert durations == list(range(1, len(durations) + 1))
        assert len(durations) > 2000 * (size - 6 * PAGE) / len(data)
        counts.append(len(durations))
    assert counts == sorted(counts)
    assert set(weft.problems("cut")) == {"truncated"}
    assert b"byte 500" in weft("info", weft.write("cut", data[:500]), status=1).stderr


def test_a_bad_page_costs_only_its_rows(weft, tmp_path):
    data = bytearray(numbered_kernels(tmp_path / "whole.sqlite", 2000).read_bytes())
    offsets, lost = [20 * PAGE, 22 * PAGE], 0
    for offset in offsets:
        assert data[offset] == 13  # a leaf, whose header counts its rows
        lost += int.from_bytes(data[offset + 3 : offset + 5], "big")
        data[offset : offset + PAGE] = bytes(PAGE)
    path = weft.write("holes.sqlite", bytes(data))
    assert weft.row(path, "SELECT count(*), max(dur) FROM gpu_op") == (2000 - lost, 2000)
    problems = weft.rows(path, "SELECT code, byte_offset FROM problem")
    assert problems == [("corrupt", offset) for offset in offsets]
    weft("cut", path, "--start", "0s", "-o", "mended.sqlite")
    assert stored(tmp_path / "mended.sqlite", f"SELECT count(*) FROM {KERNEL}") == [(2000 - lost,)]


def test_bad_rows_among_distant_rowids_cost_only_themselves(weft, export):
    notes = {1: "a", 10**6: "damaged", 10**6 + 1: "b", 2**40: "damaged", 2**62: "c"}
    values = str(list(notes.items()))[1:-1]
    execute(export, f"CREATE TABLE notes (text); INSERT INTO notes (rowid, text) VALUES {values}")
    # The byte before a row's only value gives its type and length.
    path = weft.write("t.sqlite", export.read_bytes().replace(b"\x1bdamaged", b"\x7fdamaged"))
    assert weft.rows(path, "SELECT text FROM nsys_notes ORDER BY 1") == [("a",), ("b",), ("c",)]


ENDLESS = "WITH r(id, value) AS (SELECT 1, 'x' UNION ALL SELECT id, value FROM r) SELECT * FROM r"


def test_a_virtual_table_is_never_run(weft, export):
    execute(
        export,
        f"""CREATE VIEW endless AS {ENDLESS};
            CREATE VIRTUAL TABLE words USING fts5(value, content = endless, content_rowid = id);
            PRAGMA writable_schema = ON;
            UPDATE sqlite_master SET rootpage = 2 WHERE name = 'words'""",
    )
    assert weft.value(export, "SELECT count(*) FROM gpu_call") > 0
    assert weft.problems(export)["corrupt"] == 1


def redefine(path, name, definition):
    """Changes a definition without having SQLite evaluate it."""
    execute(
        path,
        f"""PRAGMA writable_schema = ON;
            UPDATE sqlite_master SET sql = '{definition}' WHERE name = '{name}'""",
    )


# Each doubles the work of the one before.
DOUBLING = ", ".join(f"c{i + 1} AS (c{i} + c{i})" for i in range(60))
FAILING = "abs(-9223372036854775807 - n)"  # overflows where n is 1


def test_a_generated_column_is_never_computed(weft, export, tmp_path):
    execute(
        export,
        """CREATE TABLE notes (c0 INT, twice INT AS (c0 * 2) STORED);
           INSERT INTO notes VALUES (4)""",
    )
    redefine(
        export, "notes", f"CREATE TABLE notes (c0 INT, twice INT AS (c0 * 2) STORED, {DOUBLING})"
    )
    assert weft.rows(export, "SELECT * EXCLUDE trace_id FROM nsys_notes") == [(4, 8, 1)]
    assert b"stored columns" in weft("cut", export, "--start", "0s", "-o", "cut.sqlite").stderr
    assert stored(tmp_path / "cut.sqlite", "SELECT * FROM notes") == [(4, 8)]


def test_generated_strings_are_missing(weft, export):
    definition = f"CREATE TABLE StringIds (id INTEGER PRIMARY KEY, c0, {DOUBLING}, value AS (c60))"
    redefine(export, "StringIds", definition)
    assert weft.value(export, "SELECT count(name) FROM gpu_call") == 0


def test_a_column_may_hide_the_rowid(weft, export):
    execute(export, "CREATE TABLE notes (_rowid_ INT); INSERT INTO notes VALUES (9), (NULL), (3)")
    assert weft.rows(export, "SELECT * EXCLUDE trace_id FROM nsys_notes") == [
        (9, 1),
        (None, 2),
        (3, 3),
    ]


def test_a_cut_calls_no_function_of_the_schema(weft, export, tmp_path):
    execute(
        export,
        """CREATE TABLE notes (n INT); INSERT INTO notes VALUES (1);
           CREATE TABLE counted (id INTEGER PRIMARY KEY AUTOINCREMENT CHECK (id > 0));
           CREATE INDEX plain ON notes (n) WHERE n > 0; CREATE INDEX called ON notes (abs(n));
           CREATE VIEW total AS SELECT sum(n) FROM notes""",
    )
    redefine(export, "notes", f"CREATE TABLE notes (n INT CHECK ({FAILING}))")
    weft("cut", export, "--start", "0s", "-o", "cut.sqlite")
    cut = tmp_path / "cut.sqlite"
    assert stored(cut, "SELECT * FROM total") == [(1,)]
    assert stored(cut, "SELECT name FROM sqlite_master WHERE type = 'index'") == [("plain",)]
    counted = "SELECT sql FROM sqlite_master WHERE name = 'counted'"
    assert stored(cut, counted) == stored(export, counted)


def test_a_header_may_leave_out_the_page_count(weft, export):
    data = export.read_bytes()
    assert weft.problems(weft.write("whole", data[:28] + bytes(4) + data[32:])) == {}
    assert "truncated" in weft.problems(weft.write("cut", data[:28] + bytes(4) + data[32:-9]))


@pytest.mark.parametrize("kind", ["", "TEMP"])
def test_a_cut_runs_no_trigger(weft, export, tmp_path, kind):
    """The schema lists one in the place of a table."""
    execute(
        export,
        f"""CREATE TABLE notes (n); INSERT INTO notes VALUES (1); CREATE TABLE decoy (n);
            PRAGMA writable_schema = ON;
            INSERT INTO sqlite_master SELECT * FROM sqlite_master WHERE name = 'decoy';
            UPDATE sqlite_master
            SET sql = 'CREATE {kind} TRIGGER decoy AFTER INSERT ON notes
                       BEGIN DELETE FROM notes; END'
            WHERE rowid = (SELECT min(rowid) FROM sqlite_master WHERE name = 'decoy')""",
    )
    weft("cut", export, "--start", "0s", "-o", "cut.sqlite")
    assert stored(tmp_path / "cut.sqlite", "SELECT n FROM notes") == [(1,)]


def repeat_pages(path, table):
    """Puts five levels above the table's one leaf, each of which names the next 100 times."""
    ((root,),) = stored(path, f"SELECT rootpage FROM sqlite_master WHERE name = '{table}'")
    data = bytearray(path.read_bytes())
    place = slice((root - 1) * PAGE, root * PAGE)
    leaf, first = data[place], len(data) // PAGE + 1
    has_rowid = leaf[0] == 13

    def above(child):
        cell = struct.pack(">I", child) + (b"\1" if has_rowid else b"\2\2\x09")
        head = struct.pack(">BHHHBI", 5 if has_rowid else 2, 0, 99, PAGE - 16, 0, child)
        return (head + struct.pack(">H", PAGE - 16) * 99).ljust(PAGE - 16, b"\0") + cell.ljust(16)

    data[place] = above(first)
    data += b"".join(above(first + level) for level in range(1, 5)) + leaf
    data[28:32] = struct.pack(">I", len(data) // PAGE)
    path.write_bytes(data)


def test_pages_that_repeat_are_not_read_for_ever(weft, export):
    execute(
        export,
        """CREATE TABLE keyed (id INT PRIMARY KEY) WITHOUT ROWID; INSERT INTO keyed VALUES (1);
           CREATE TABLE copied AS SELECT * FROM StringIds;
           DROP TABLE StringIds; ALTER TABLE copied RENAME TO StringIds""",
    )
    repeat_pages(export, "keyed")
    repeat_pages(export, "StringIds")
    assert weft.value(export, "SELECT count(*) FROM gpu_op WHERE name = 'other'") == 1
    assert weft.value(export, "SELECT count(*) FROM problem WHERE message LIKE 'keyed has more%'")


def test_damage_never_crashes(weft, export):
    for data in damaged_copies(export.read_bytes(), 12):
        weft.write("bad.sqlite", data)
        done = weft("sql", "bad.sqlite", "-c", "FROM slice; FROM problem", status=(0, 1))
        assert done.returncode == 0 or b"bad.sqlite" in done.stderr


def test_cut(weft, export, tmp_path):
    weft(
        "cut", export, "--start", f"@{EPOCH + 300}", "--end", f"@{EPOCH + 500}", "-o", "cut.sqlite"
    )
    cut = tmp_path / "cut.sqlite"
    assert weft.rows(cut, f"SELECT name, ts - {EPOCH}, dur FROM slice ORDER BY ts") == [
        ("step", 50, 410),
        ("open", 230, None),
        ("cudaMemcpy", 400, 50),
        ("Memcpy HtoD (Pageable -> Device)", 410, 30),
    ]
    assert weft.value(cut, "SELECT name FROM thread WHERE tid = 11") == "main loop"
    assert stored(cut, "SELECT cpu FROM SCHED_EVENTS") == [(1,)]
    assert stored(cut, "SELECT id FROM CUDA_CALLCHAINS") == [(2,)]
    assert stored(cut, "PRAGMA integrity_check") == [("ok",)]


def test_cutting_nothing_off_is_the_identity(weft, export):
    weft("cut", export, "--start", "0s", "-o", "all.sqlite.gz")
    assert weft.text("dump", "all.sqlite.gz") == weft.text("dump", export)


def test_mpi_and_library_calls_are_slices_on_their_thread(weft, tmp_path):
    made = Nsys()
    calls = [
        ("MPI_P2P_EVENTS", "textId", "mpi", "MPI_Isend"),
        ("MPI_COLLECTIVES_EVENTS", "textId", "mpi", "MPI_Allreduce"),
        ("MPI_START_WAIT_EVENTS", "textId", "mpi", "MPI_Waitall"),
        ("MPI_OTHER_EVENTS", "textId", "mpi", "MPI_Init"),
        ("CUBLAS_EVENTS", "nameId", "cuda_library", "cublasSgemm_v2"),
        ("CUDNN_EVENTS", "nameId", "cuda_library", "cudnnConvolutionForward"),
    ]
    for n, (table, column, _, name) in enumerate(calls, 1):
        named = {column: made.string(name)}
        made.add(table, start=100 * n, end=101 * n, globalTid=global_id(10, n), **named)
    path = made.save(tmp_path / "mpi.sqlite")
    query = (
        f"SELECT ts - {EPOCH}, dur, tid, category, slice.name FROM slice JOIN thread USING (utid)"
    )
    assert sorted(weft.rows(path, query)) == [
        (100 * n, n, n, category, name) for n, (*_, category, name) in enumerate(calls, 1)
    ]
    assert weft.value(path, "SELECT count(*) FROM gpu_call") == 0


def test_a_table_of_names_that_lacks_a_column_is_reported(weft, export):
    execute(export, "ALTER TABLE ThreadNames RENAME COLUMN priority TO rank")
    assert weft.problems(export)["missing_column"] == 1


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("Not all CUDA events might have been collected.", 1),
        ("Number of incomplete CUPTI events dropped: \t21.", 21),
        ("12 events were lost.", 12),
        ("Number of incomplete CUPTI events dropped: 0.", 0),
        ("No NVTX events collected. Does the process use NVTX?", 0),
        ("Process was launched by the profiler, see /lost+found/lost/out.log", 0),
    ],
)
def test_a_diagnostic_that_tells_of_a_loss(weft, tmp_path, text, count):
    made = Nsys()
    made.kernel(10, 20, "gemm")
    made.add("DIAGNOSTIC_EVENT", timestamp=500, severity=2, text=text)
    path = made.save(tmp_path / "in")
    weft("cut", path, "--end", "5ns", "-o", "part")
    weft("convert", path, "-o", "all.parquet")
    for trace in path, "part", "all.parquet":
        assert weft.problems(trace) == ({"lost_events": count} if count else {})
        assert (text.encode()[:20] in weft("sql", trace, "-c", DURATIONS).stderr) == bool(count)


def test_a_whole_graph_is_work_and_a_kernel_without_times_is_not(weft, tmp_path):
    made = Nsys()
    made.kernel(0, 0, "lost")
    made.kernel(1000, 1010, "before")
    made.call(900, 950, "cudaGraphLaunch_v10000", 5)
    made.work("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", 1020, 2000, 5, graphId=3)
    path = made.save(tmp_path / "graph.sqlite")
    weft("convert", path, "-o", "graph.json")
    query = """SELECT span_ns, busy_ns, (SELECT compute_ns FROM report_gpu_ranks),
                      (SELECT call_name FROM gpu_launch WHERE kind = 'graph'),
                      (SELECT max(args->>'graph id') FROM slice),
                      (SELECT count(*) FROM report_gpu_memory)
               FROM report_gpu_devices"""
    for trace in path, "graph.json":
        assert weft.row(trace, query) == (1000, 990, 990, "cudaGraphLaunch", "3", 0)
    assert weft.problems(path) == {"invalid_time": 1}


def test_gpu_metrics_are_counters(weft, tmp_path):
    made = Nsys()
    made.kernel(100, 200, "gemm")
    made.add("TARGET_INFO_GPU", id=1, name="H100", busLocation="0000:01", vmId=global_id(0))
    source = global_id(0) | 1 << 32 | 1
    for metric, name in enumerate(["GPC Clock Frequency [MHz]", "SMs Active [Throughput %]"]):
        made.add("TARGET_INFO_GPU_METRICS", typeId=source, metricId=metric, metricName=name)
    for time, metric, value in (100, 0, 2_520_000_000 - 2**32), (150, 1, 85), (300, 9, 1):
        made.add("GPU_METRICS", timestamp=time, typeId=source, metricId=metric, value=value)
    path = made.save(tmp_path / "metrics.sqlite")
    query = """SELECT ts, c.name, value, t.unit, gpu.name FROM counter c
               JOIN track t ON t.id = track_id JOIN track gpu ON gpu.id = t.parent_id ORDER BY ts"""
    assert weft.rows(path, query) == [
        (EPOCH + 100, "GPC Clock Frequency [MHz]", 2520, "MHz", "GPU 0: H100"),
        (EPOCH + 150, "SMs Active [Throughput %]", 85, "Throughput %", "GPU 0: H100"),
    ]
    assert weft.problems(path) == {"not_interpreted": 1}


def test_the_payload_of_an_nccl_range(weft, tmp_path):
    made = Nsys()
    entries = [(18, "Communicator", None), (22, "Bytes", 8), (5, "Peer", 16), (5, "Beyond", 24)]
    for index, (kind, name, offset) in enumerate(entries):
        entry = {"idx": index, "flags": None, "type": kind, "name": name, "offset": offset}
        made.add("NVTX_PAYLOAD_SCHEMA_ENTRIES", domainId=1, schemaId=77, **entry)
    payload = struct.pack("<4Q2Qi4x", 1, 77, 24, 56, 2**63 + 1, 4096, -1)
    made.nvtx(10, 20, "ncclSend", domain=1, binaryData=payload)
    made.nvtx(30, 40, "short", domain=1, binaryData=payload[:40])
    whole, short = weft.rows(made.save(tmp_path / "nccl.sqlite"), "SELECT args::TEXT FROM slice")
    assert json.loads(whole[0])["payload"] == {"Communicator": 2**63 + 1, "Bytes": 4096, "Peer": -1}
    assert short == (None,)
