"""The parts of one Parquet file, which must agree in their types."""

import pyarrow as pa


def typed(part: pa.Table) -> pa.Table:
    """A column of objects with no value has no type for Arrow. Here it is text, as pandas 2 holds that."""
    fields = [
        field.with_type(pa.string()) if pa.types.is_null(field.type) else field for field in part.schema
    ]
    return part.cast(pa.schema(fields, part.schema.metadata))
