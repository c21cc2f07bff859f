"""Opening traces, and naming their tables."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TypedDict

from . import _native
from ._problems import ArgumentError, Problem, warn_of
from ._table import Query, Table

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]


class Options(TypedDict, total=False):
    """Those of `open` that apply to each trace alone."""

    format: str | None
    settings: Mapping[str, object] | None
    threads: int | None
    memory_limit: int | str | None


def open(
    paths: Path | Iterable[Path],
    *,
    format: str | None = None,
    settings: Mapping[str, object] | None = None,
    align: str | None = None,
    threads: int | None = None,
    memory_limit: int | str | None = None,
) -> Trace:
    """Opens one trace, or several as one set of tables. Only metadata is read.

    `format`, `settings` and `align` are the command line's --input-format, --set and --align.
    `memory_limit` is what SQL may use before it spills to disk, in bytes or like "2GB".
    """
    options = Options(format=format, settings=settings, threads=threads, memory_limit=memory_limit)
    return Trace(open_session(absolute_paths(paths), options, align))


class Trace:
    """What `weft.open` returns. Threads may share it."""

    def __init__(self, session: _native.Session) -> None:
        self._session = session
        self._formats = tuple(session.formats())

    def __repr__(self) -> str:
        return f"<weft.Trace in {', '.join(dict.fromkeys(self._formats))}>"

    def __enter__(self) -> Trace:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Makes every read fail, those under way too. Rows that were read stay valid."""
        try:
            untold = self._session.untold_problems()
        except ArgumentError:  # closed already, or inherited by a fork
            untold = []
        self._session.close()
        warn_of(untold)

    @property
    def formats(self) -> tuple[str, ...]:
        """Of each input, by trace_id."""
        return self._formats

    @property
    def tables(self) -> list[str]:
        """The names, sorted. Some tables may be empty."""
        return sorted({name for name, _, _ in self._session.tables()})

    @property
    def reports(self) -> dict[str, str]:
        """The title of each built-in report that applies, by name."""
        return dict(self._session.reports())

    @property
    def problems(self) -> list[Problem]:
        """All that is wrong with the trace. The first use reads the whole of it."""
        return [Problem(*fields) for fields in self._session.problems()]

    def table(self, name: str, columns: Iterable[str] | None = None) -> Table:
        """A table in file order, or a built-in view. Only the named columns are decoded."""
        names = name_list(columns)
        if name.lower() in _native.VIEWS:
            chosen = "*" if names is None else ", ".join(_quoted(each, '"') for each in names)
            return self.sql(f"SELECT {chosen} FROM {name}")
        return Table(self._session, name, names)

    def report(self, name: str) -> Table:
        """One of `reports`, with all its rows."""
        if f"report_{name}" not in _native.VIEWS:
            raise ArgumentError(f"there is no report '{name}'; `reports` names them")
        return self.table(f"report_{name}")

    def sql(self, query: str) -> Table:
        """One SELECT over the tables and reports. It is checked now, and runs when it is read."""
        return Query(self._session, query)

    def execute(self, statements: str) -> None:
        """Runs statements for their effect, such as CREATE VIEW and COPY."""
        self._session.execute(statements)
        warn_of(self._session.untold_problems())


def absolute_paths(paths: Path | Iterable[Path]) -> list[str]:
    """A folder's files are opened as they are read, perhaps after a change of directory."""
    given = [paths] if isinstance(paths, str | bytes | os.PathLike) else paths
    names = [os.fsdecode(path) for path in given]
    if not names or "" in names:
        raise ArgumentError("name a trace")
    if len(names) > _native.MAX_INPUTS:
        raise ArgumentError(f"there are more than {_native.MAX_INPUTS} inputs")
    if names.count("-") > 1:
        raise ArgumentError("standard input can be named only once")
    return [
        name if name == "-" or os.path.isabs(name) else os.path.join(os.getcwd(), name)
        for name in names
    ]


def name_list(names: Iterable[str] | None) -> list[str] | None:
    return None if names is None else [names] if isinstance(names, str) else list(names)


def open_session(
    paths: Iterable[str], options: Options, align: str | None = None, first_trace_id: int = 0
) -> _native.Session:
    settings = options.get("settings") or {}
    threads = options.get("threads")
    if threads is not None and threads < 1:
        raise ArgumentError(f"threads must be at least 1, not {threads}")
    return _native.Session(
        tuple(map(os.fsencode, paths)),
        options.get("format"),
        tuple(os.fsencode(f"{key}={value}") for key, value in settings.items()),
        threads or 0,
        _alignment(align),
        first_trace_id,
        _engine_setup(threads, options.get("memory_limit")),
    )


def _alignment(align: str | None) -> tuple[int, str | None]:
    methods = {
        None: _native.ALIGN_NOT,
        "clock": _native.ALIGN_BY_CLOCK,
        "start": _native.ALIGN_BY_START,
    }
    if align in methods:
        return methods[align], None
    if align and align.startswith("event:") and (event := align.removeprefix("event:")):
        return _native.ALIGN_BY_EVENT, event
    raise ArgumentError(f"align takes 'clock', 'start' or 'event:NAME', not {align!r}")


def _engine_setup(threads: int | None, memory_limit: int | str | None) -> str:
    limit = f"{memory_limit}B" if isinstance(memory_limit, int) else memory_limit
    settings = {"threads": threads, "memory_limit": limit}
    return "".join(
        f"SET {key} = " + _quoted(str(value), "'") + ";"
        for key, value in settings.items()
        if value is not None
    )


def _quoted(text: str, quote: str) -> str:
    return quote + text.replace(quote, quote * 2) + quote
