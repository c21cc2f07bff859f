"""Kernel summaries of a made Nsight Systems export, against the same query in sqlite3."""

import csv
import sqlite3
from contextlib import closing
from pathlib import Path

from bench.harness import Bench

KERNELS = 5_000_000

# The tables have the columns of a 2024 export, so that rows are as wide as real ones.
SCRIPT = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
CREATE TABLE StringIds (id INTEGER NOT NULL PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (
    start INTEGER, end INTEGER, deviceId INTEGER, contextId INTEGER, greenContextId INTEGER,
    streamId INTEGER, correlationId INTEGER, globalPid INTEGER, demangledName INTEGER,
    shortName INTEGER, mangledName INTEGER, launchType INTEGER, cacheConfig INTEGER,
    registersPerThread INTEGER, gridX INTEGER, gridY INTEGER, gridZ INTEGER, blockX INTEGER,
    blockY INTEGER, blockZ INTEGER, staticSharedMemory INTEGER, dynamicSharedMemory INTEGER,
    localMemoryPerThread INTEGER, localMemoryTotal INTEGER, gridId INTEGER,
    sharedMemoryExecuted INTEGER, graphNodeId INTEGER, sharedMemoryLimitConfig INTEGER);
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (
    start INTEGER, end INTEGER, eventClass INTEGER, globalTid INTEGER, correlationId INTEGER,
    nameId INTEGER, returnValue INTEGER, callchainId INTEGER);
CREATE TABLE NVTX_EVENTS (
    start INTEGER, end INTEGER, eventType INTEGER, text TEXT, globalTid INTEGER, textId INTEGER,
    domainId INTEGER);
CREATE TEMP VIEW numbers AS
    WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT {count}) SELECT i FROM n;
INSERT INTO StringIds VALUES (200, 'cudaLaunchKernel_v7000');
INSERT INTO StringIds
    SELECT i, 'void at::native::vectorized_elementwise_kernel<4, at::native::Functor' || i
              || '<float>, at::detail::Array<char *, 3>>(int, T2, T3)' FROM numbers LIMIT 200;
INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL
    SELECT i * 20000 + 9000, i * 20000 + 11000 + i * 2654435761 % 24989, i / 1000 % 2, 1, NULL,
           7 + i % 3, i + 1, 281476838981632, i * 7919 % 200, 0, 0, 1, 1, 32, 1 + i % 4096, 1, 1,
           256, 1, 1, 0, 0, 0, 127401984, i + 1, 32768, NULL, 0 FROM numbers;
INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME
    SELECT i * 20000 + 1000, i * 20000 + 5000 + i % 997, 0, 281476838981743, i + 1, 200, 0, NULL
    FROM numbers;
INSERT INTO NVTX_EVENTS
    SELECT i * 200000, i * 200000 + 190000, 59, 'layer ' || (i % 50), 281476838981743, NULL, 0
    FROM numbers LIMIT {count} / 10;
"""

OURS = """SELECT name, count(*), sum(dur) AS total, min(dur), max(dur) FROM gpu_op
WHERE kind = 'kernel' GROUP BY name ORDER BY total DESC, name"""

# Grouping by the name's id, and looking names up afterwards, is sqlite3's fastest way.
PEERS = """SELECT value, count, total, shortest, longest
FROM (SELECT demangledName, count(*) AS count, sum(end - start) AS total,
             min(end - start) AS shortest, max(end - start) AS longest
      FROM CUPTI_ACTIVITY_KIND_KERNEL GROUP BY demangledName)
JOIN StringIds ON id = demangledName ORDER BY total DESC, value"""


def make_export(path: Path, kernels: int) -> None:
    with closing(sqlite3.connect(path)) as database:
        database.executescript(SCRIPT.format(count=kernels))


def run(bench: Bench) -> None:
    export = bench.folder / "kernels.sqlite"
    make_export(export, bench.scaled(KERNELS))
    peer = bench.measure(["sqlite3", "-readonly", "-csv", export, PEERS])
    expected = list(csv.reader(peer.output.splitlines()))

    ours = bench.measure(bench.sql(export, OURS))
    bench.agree("Kernels by name", list(csv.reader(ours.output.splitlines()))[1:], expected)
    bench.faster("Kernels by name, against sqlite3", ours, peer, at_least=2)
    bench.memory("Kernels by name", ours)

    report = bench.measure([bench.weft, "report", export, "--only", "gpu_kernels", "-f", "csv"])
    columns = "name", "count", "total_ns", "min_ns", "max_ns"
    rows = [[row[name] for name in columns] for row in csv.DictReader(report.output.splitlines())]
    bench.agree("The kernel report", rows, expected)
    bench.faster("The kernel report, with medians, against sqlite3", report, peer, at_least=2)
    bench.memory("The kernel report", report)

    every = bench.measure([bench.weft, "report", export, "--only", "gpu"], runs=1)
    bench.show("Every GPU report", f"{every.seconds:.1f} s")
    bench.memory("Every GPU report", every)
