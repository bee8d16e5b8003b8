"""Tracks as CSV or Parquet: a row for each frame, with its clip's units and metadata."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from slowsight.core.table_writing import guarded
from slowsight.output.tracks.exported import ExportedTracks

_BLOCK_ROWS = 1 << 16


def write_csv_tracks(path: Path, tracks: ExportedTracks) -> None:
    """Write text that a spreadsheet keeps as text. Arrow writes the numbers several times faster than pandas."""
    options = pyarrow.csv.WriteOptions(include_header=False)
    with path.open("wb") as file:  # Arrow opens only paths that are UTF-8.
        for number, block in enumerate(_blocks(tracks, tracks.about.map(guarded))):
            if number == 0:
                header = pd.DataFrame(columns=[guarded(name) for name in block.column_names])
                header.to_csv(file, index=False, lineterminator="\n")
            pyarrow.csv.write_csv(block, file, options)


def write_parquet_tracks(path: Path, tracks: ExportedTracks) -> None:
    blocks = _blocks(tracks, tracks.about)
    first = next(blocks)
    with (
        path.open("wb") as file,
        pyarrow.parquet.ParquetWriter(file, first.schema, use_dictionary=list(tracks.about)) as writer,
    ):
        writer.write_table(first)
        for block in blocks:
            writer.write_table(block)


def _blocks(tracks: ExportedTracks, about: pd.DataFrame) -> Iterator[pa.Table]:
    """Yield tables that begin with ``clip``, go on with the track, and end in the rest of ``about``."""
    per_clip = pa.Table.from_pandas(about, preserve_index=False)
    for number, clip in enumerate(tracks.clips):
        table = pa.Table.from_pandas(tracks.table(clip), preserve_index=False)
        for start in range(0, len(table), _BLOCK_ROWS):
            per_frame = table.slice(start, _BLOCK_ROWS)
            repeated = per_clip.take(np.full(len(per_frame), number))
            columns = {name: part[name] for part in (per_frame, repeated) for name in part.column_names}
            yield pa.table({"clip": repeated["clip"], **columns})
