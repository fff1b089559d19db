"""Reading and writing the Parquet files of a run."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

import pyarrow as pa
import pyarrow.parquet as pq

from taulab.core.digest import digest
from taulab.core.errors import InputError
from taulab.store.files import Files
from taulab.store.manifest import Part
from taulab.store.schema import EXTRA_TYPES, SCHEMA, common_type, extra_types

_GROUP_ROWS = 122_880  # DuckDB's own row group
_GROUP_BYTES = 32 * 2**20
_READ_ROWS = 512


def write_parts(files: Files, run: str, tables: Iterable[pa.Table]) -> list[Part]:
    """Stream tables into one file, and start another only when an extra column appears or widens."""
    return [_write_part(files, run, schema, same) for schema, same in groupby(_widened(tables), lambda t: t.schema)]


def read_part(files: Files, run: str, part: Part, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
    with files.open(f"{run}/{part.file}") as file:
        try:
            reader = pq.ParquetFile(file, pre_buffer=False)
            rows = _READ_ROWS if columns is None else _GROUP_ROWS
            for batch in reader.iter_batches(rows, columns=columns, use_threads=False):
                yield pa.Table.from_batches([batch])
        except (pa.ArrowInvalid, OSError) as error:
            raise InputError(f"{files.root}/{run}/{part.file} is damaged: {error}") from None


def _widened(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    extras: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for table in tables:
        if not table.num_rows:
            continue
        for name, kind in extra_types(table.schema).items():
            if spellings.setdefault(name.lower(), name) != name:
                raise InputError(
                    f"the columns {name!r} and {spellings[name.lower()]!r} differ only in case: rename one"
                )
            extras[name] = common_type({kind, extras.get(name, kind)})
        schema = pa.schema([*SCHEMA, *(pa.field(name, EXTRA_TYPES[kind]) for name, kind in extras.items())])
        yield table if table.schema == schema else _conformed(table, schema)


def _conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    present = set(table.column_names)
    columns = [
        table[field.name].cast(field.type, safe=False) if field.name in present else pa.nulls(len(table), field.type)
        for field in schema
    ]
    return pa.table(columns, schema=schema)


def _write_part(files: Files, run: str, schema: pa.Schema, tables: Iterable[pa.Table]) -> Part:
    name = f"episodes-{secrets.token_hex(8)}.parquet"
    rows = unscored = 0
    with files.create(f"{run}/{name}") as file, pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for group in _row_groups(tables):
            writer.write_table(group)
            rows += group.num_rows
            unscored += group["success"].null_count
    return Part(file=name, rows=rows, unscored=unscored, layout=digest(str(schema)), extras=extra_types(schema))


def _row_groups(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    waiting: list[pa.Table] = []
    rows = size = 0
    for table in tables:
        waiting.append(table)
        rows, size = rows + table.num_rows, size + table.nbytes
        if rows >= _GROUP_ROWS or size >= _GROUP_BYTES:
            yield pa.concat_tables(waiting)
            waiting, rows, size = [], 0, 0
    if waiting:
        yield pa.concat_tables(waiting)
