"""One schema for a table whose columns differ from trace to trace.

The rule is that of several inputs on one machine: columns meet by name, ignoring case, and a name
that is taken by another type gains an underscore.
"""

from collections.abc import Iterable, Iterator

import pyarrow as pa


def _place(own: pa.Schema, united: dict[str, pa.Field]) -> Iterator[tuple[str, str]]:
    """Each column's name and its name in `united`, which gains those that it lacks."""
    used = set()
    for field in own:
        name = field.name
        kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
        while (
            name.lower() in used
            or united.setdefault(name.lower(), pa.field(name, kind)).type != kind
        ):
            name += "_"
        used.add(name.lower())
        yield field.name, united[name.lower()].name


def unite(schemas: Iterable[pa.Schema]) -> pa.Schema:
    united: dict[str, pa.Field] = {}
    for schema in schemas:
        list(_place(schema, united))
    return pa.schema(sorted(united.values(), key=lambda field: field.name == "trace_id"))


def sources(own: pa.Schema, united: pa.Schema) -> dict[str, str]:
    """For each column of `united` that this trace has, its own name for it."""
    placed = _place(own, {field.name.lower(): field for field in united})
    return {name: own_name for own_name, name in placed}


def conform(batch: pa.RecordBatch, own_names: dict[str, str], wanted: pa.Schema) -> pa.RecordBatch:
    columns = [
        batch[own_names[field.name]].cast(field.type)
        if field.name in own_names
        else pa.nulls(len(batch), field.type)
        for field in wanted
    ]
    return pa.record_batch(columns, schema=wanted)
