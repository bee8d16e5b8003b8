"""Telling an earlier export of tracks, which may be replaced, from a track file or a session's whole recording."""

from contextlib import suppress
from pathlib import Path

SOFTWARE = "slowsight"

_FIRST_COLUMNS = ["clip", "frame", "time", "found", "x", "y"]


def is_track_export(path: Path) -> bool:
    suffix = path.suffix.lower()
    with suppress(ImportError, OSError, ValueError, KeyError), path.open("rb") as file:
        if suffix == ".csv":
            opening = ",".join(_FIRST_COLUMNS).encode()
            return file.read(len(opening)) == opening
        if suffix == ".parquet":
            from pyarrow.parquet import read_schema

            return bool(read_schema(file).names[: len(_FIRST_COLUMNS)] == _FIRST_COLUMNS)
        import h5py

        with h5py.File(file) as content:
            if suffix == ".nc":
                return bool(content.attrs["source_software"] == SOFTWARE)
            # An NWB file to which the user has added something has more than an export has.
            has_more = len(content["acquisition"]) or len(content["processing"]) > 1 or "units" in content
            return not has_more and bool(content["general/was_generated_by"][0][0] == SOFTWARE.encode())
    return False
