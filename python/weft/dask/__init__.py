"""Fleets of traces, decoded on the workers of a Dask cluster."""

from ._frames import read_sql, read_table
from ._parquet import to_parquet

__all__ = ["read_sql", "read_table", "to_parquet"]
