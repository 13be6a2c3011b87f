"""Parquet files."""

from pathlib import Path

import pandas as pd
import pyarrow
from pyarrow import parquet

from . import limits
from .limits import UnreadableError


def read_parquet(path: Path) -> pd.DataFrame:
    """The table with its own types, so that whole numbers with gaps do not become floats."""
    try:
        with parquet.ParquetFile(path) as file:
            metadata = file.metadata
            limits.check_shape(metadata.num_rows, metadata.num_columns)
            groups = map(metadata.row_group, range(metadata.num_row_groups))
            limits.check_unpacked_size(sum(group.total_byte_size for group in groups))
            batches, n_bytes = [], 0
            # A repeated text is stored once, so only reading tells the true size.
            for batch in file.iter_batches(batch_size=512):
                limits.check_unpacked_size(n_bytes := n_bytes + batch.nbytes)
                batches.append(batch)
            table = pyarrow.Table.from_batches(batches, file.schema_arrow)
    except (pyarrow.ArrowException, OSError) as error:
        raise UnreadableError(f"it is damaged or is not a Parquet file ({error}).") from error
    names = [name for name in table.column_names if not name.startswith("__index_level_")]
    return table.select(names).to_pandas(ignore_metadata=True, types_mapper=pd.ArrowDtype)
