"""A fleet as one Parquet dataset.

Each attempt at a trace writes into a folder of its own, and only the attempts whose results Dask
returned are moved into the dataset. So a task may die, run twice or run late and do no harm.
"""

from __future__ import annotations

import contextlib
import os
import pathlib
import shutil
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq

from .._problems import ArgumentError, FileError, FormatError, Problem, warn
from .._table import Table
from .._trace import Options, Path, name_list
from ._fleet import (
    TRACE_FAULTS,
    Input,
    OpenInput,
    Plan,
    conformed_batches,
    on_workers,
    open_input,
    plan,
    problem_rows,
)

if TYPE_CHECKING:
    from typing_extensions import Unpack

_MAX_FOLDER_NAME = 255


def to_parquet(
    paths: Path | Iterable[Path],
    folder: Path,
    tables: Iterable[str] | None = None,
    **options: Unpack[Options],
) -> list[Problem]:
    """Writes `folder/TABLE/trace_id=N/part-0.parquet` and returns the fleet's problems.

    The folder appears whole or not at all. It must be new or empty, and on a file system that this
    process and the workers share. `trace` and `problem` are written whichever `tables` are named.
    """
    target = pathlib.Path(os.fsdecode(folder)).resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise ArgumentError(f"{target} exists already; remove it or choose another name")
    names = name_list(tables)
    choice = _Choice(None if names is None else {"trace", "problem", *map(str.lower, names)})
    staging = target.with_name(f".weft-{uuid.uuid4().hex}")
    try:
        staging.mkdir()
    except OSError as error:
        raise FileError(f"cannot create {target}: {error.strerror}") from error
    try:
        fleet = plan(paths, choice, options)
        if missing := (choice.names or set()) - fleet.schemas.keys():
            raise ArgumentError(f"no trace has a table '{min(missing)}'")
        job = _Job(choice, options, fleet.schemas, staging)
        attempts = on_workers(_convert, fleet.inputs, job)
        found = [problem for attempt in attempts for problem in attempt.problems]
        warn(found)
        _assemble(staging / "dataset", fleet, attempts).rename(target)
    finally:
        _discard(staging)
    return sorted(fleet.left_out + found, key=lambda problem: problem.trace_id)


def _discard(staging: pathlib.Path) -> None:
    """Tasks may outlive a failed job. Once the folder has moved, they can add nothing to it."""
    with contextlib.suppress(OSError):
        staging = staging.rename(staging.with_name(staging.name + "-discarded"))
    shutil.rmtree(staging, ignore_errors=True)


@dataclass(frozen=True)
class _Choice:
    names: set[str] | None  # by default all but those that are worked out from the others

    def __call__(self, opened: OpenInput) -> dict[str, Table]:
        stored = (
            name.lower() for name, is_analysis, _ in opened.session.tables() if not is_analysis
        )
        # `problem` comes last, since reading the others can add to it.
        names = sorted(self.names or stored, key=lambda name: name == "problem")
        tables = {name: table for name in names if (table := opened.table(name))}
        for name in tables:
            if len(name) > _MAX_FOLDER_NAME:
                raise FormatError(f"the name of the table {name[:40]}... is too long for a folder")
        return tables


@dataclass(frozen=True)
class _Job:
    choose: _Choice
    options: Options
    schemas: dict[str, pa.Schema]
    staging: pathlib.Path


@dataclass(frozen=True)
class _Attempt:
    trace_id: int
    folder: pathlib.Path | None  # holds TABLE/part-0.parquet; None if the trace was left out
    problems: list[Problem]


def _stored(schema: pa.Schema) -> pa.Schema:
    """trace_id is in the folder's name instead."""
    return pa.schema(field for field in schema if field.name != "trace_id")


def _writer(folder: pathlib.Path, schema: pa.Schema) -> pq.ParquetWriter:
    folder.mkdir()
    return pq.ParquetWriter(folder / "part-0.parquet", schema, compression="zstd")


def _write_table(table: Table, united: pa.Schema, folder: pathlib.Path) -> None:
    batches = conformed_batches(table, united, _stored(united))
    if (first := next(batches, None)) is None:
        return
    with _writer(folder, first.schema) as writer:
        writer.write_batch(first)
        for batch in batches:
            writer.write_batch(batch)


def _convert(source: Input, job: _Job) -> _Attempt:
    folder = job.staging / uuid.uuid4().hex
    if not job.staging.is_dir():
        raise FileError(f"a worker cannot see {job.staging.parent}; write to a shared file system")
    folder.mkdir()
    try:
        with open_input(source, job.options) as opened:
            opened.session.problems()  # the survey, which also counts the rows
            empty = {name.lower() for name, _, is_empty in opened.session.tables() if is_empty}
            for name, table in job.choose(opened).items():
                if name not in empty:
                    _write_table(table, job.schemas[name], folder / name)
            problems = opened.trace.problems
    except TRACE_FAULTS as error:
        return _Attempt(source.trace_id, None, [source.left_out(error)])
    return _Attempt(source.trace_id, folder, problems)


def _assemble(dataset: pathlib.Path, fleet: Plan, attempts: list[_Attempt]) -> pathlib.Path:
    def partition(table: str, trace_id: int) -> pathlib.Path:
        return dataset / table / f"trace_id={trace_id}"

    for table in fleet.schemas:
        (dataset / table).mkdir(parents=True)
    left_out = list(fleet.left_out)
    for attempt in attempts:
        if not attempt.folder:
            left_out += attempt.problems
            continue
        for written in list(attempt.folder.iterdir()):
            written.rename(partition(written.name, attempt.trace_id))
    for problem in left_out:
        schema = _stored(fleet.schemas["problem"])
        with _writer(partition("problem", problem.trace_id), schema) as writer:
            writer.write_table(problem_rows([problem], schema))
    # Readers learn a table's columns from its files, so one without rows gets an empty file.
    for table, schema in fleet.schemas.items():
        if not any((dataset / table).iterdir()):
            _writer(partition(table, 0), _stored(schema)).close()
    return dataset
