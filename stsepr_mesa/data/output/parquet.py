"""Writing one Parquet file part by part."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq


class ParquetParts(ExitStack):
    """A row group for each part, which a thread encodes while the next is made. `options` are Arrow's."""

    def __init__(self, path: Path, **options: Any) -> None:
        super().__init__()
        self.rows, self._path, self._options = 0, path, options
        self._writer: pq.ParquetWriter | None = None
        self._writing: Future[None] | None = None

    def write(self, part: pa.Table) -> None:
        """The first part's types and metadata are the file's."""
        part = _typed(part)
        if self._writer is None:
            self._writer = self.enter_context(pq.ParquetWriter(self._path, part.schema, **self._options))
            self._thread = self.enter_context(ThreadPoolExecutor(1))
            self.push(lambda error, *_: None if error else self._wait())
        self._wait()
        self._writing, self.rows = self._thread.submit(self._writer.write_table, part), self.rows + len(part)

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()


def _typed(part: pa.Table) -> pa.Table:
    """A column of objects with no value has no type for Arrow. Here it is text, as pandas 2 holds that."""
    fields = [
        field.with_type(pa.string()) if pa.types.is_null(field.type) else field for field in part.schema
    ]
    return part.cast(pa.schema(fields, part.schema.metadata))
