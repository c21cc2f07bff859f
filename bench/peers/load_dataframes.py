"""Loads a CTF trace into a pandas dataframe for each kind of event, with weft or with bt2.

Usage: load_dataframes.py weft|bt2 TRACE RUNS

Prints JSON: the fastest run's seconds, without the interpreter's start and the imports, and a
digest of every column.
"""

import hashlib
import importlib
import json
import sys
import time
from collections import defaultdict
from typing import Any

pandas = importlib.import_module("pandas")
library = importlib.import_module(sys.argv[1])

# bt2 hides the length of a sequence, and has neither of the others.
ONLY_IN_WEFT = ["pos", "trace_id", "_depths_length"]


def load_with_weft(path: str) -> dict[str, Any]:
    with library.open(path) as trace:
        names = [name for name in trace.tables if name.startswith("ctf_")]
        return {name: trace.table(name).to_pandas() for name in names}


def plain(field: Any) -> Any:
    if isinstance(field, library._IntegerFieldConst):
        return int(field)
    if isinstance(field, library._StringFieldConst):
        return str(field)
    if isinstance(field, library._RealFieldConst):
        return float(field)
    return [plain(item) for item in field]


def load_with_bt2(path: str) -> dict[str, Any]:
    """Rows are tuples and names are looked up once, which is faster than a dict for each event."""
    rows = defaultdict(list)
    names: dict[str, list[list[str]]] = {}
    for message in library.TraceCollectionMessageIterator(path):
        if type(message) is not library._EventMessageConst:
            continue
        event = message.event
        kind = event.name
        scopes = event.payload_field, event.common_context_field, event.packet.context_field
        if kind not in names:
            names[kind] = [list(scope) for scope in scopes]
        values = [
            plain(scope[name])
            for scope, inside in zip(scopes, names[kind], strict=True)
            for name in inside
        ]
        rows[kind].append((message.default_clock_snapshot.ns_from_origin, *values))
    return {
        f"ctf_{kind.replace(':', '_')}": pandas.DataFrame(table, columns=sum(names[kind], ["ts"]))
        for kind, table in rows.items()
    }


def digest(frame: Any) -> dict[str, Any]:
    """The same for any order of rows: bt2 gives them by time, and weft stream by stream."""
    names = sorted(set(frame.columns) - set(ONLY_IN_WEFT))
    rows = sorted(map(repr, zip(*(frame[name].tolist() for name in names), strict=True)))
    content = hashlib.sha256("".join(rows).encode()).hexdigest()
    return {"columns": names, "rows": len(rows), "sha256": content}


def main() -> None:
    load = load_with_weft if sys.argv[1] == "weft" else load_with_bt2
    seconds = []
    for _ in range(int(sys.argv[3])):
        frames = {}  # so that freeing the last run's is not timed
        started = time.perf_counter()
        frames = load(sys.argv[2])
        seconds.append(time.perf_counter() - started)
    tables = {name: digest(frame) for name, frame in frames.items() if len(frame)}
    print(json.dumps({"seconds": min(seconds), "tables": tables}))


main()
