"""Which files an export of tracks writes, and in which format."""

from collections.abc import Callable, Mapping
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from slowsight.core.atomic import replacing
from slowsight.core.errors import SettingsError
from slowsight.core.logs import log
from slowsight.core.text import count, installing
from slowsight.corpus.ranges import shared_ranges
from slowsight.output.folders import safe_name
from slowsight.output.rows import UserTable, read_rows
from slowsight.output.tracks.dataset import write_netcdf_tracks
from slowsight.output.tracks.exported import ExportedTracks
from slowsight.output.tracks.recognising import is_track_export
from slowsight.output.tracks.tables import write_csv_tracks, write_parquet_tracks
from slowsight.store.records import unused_name

SUFFIXES = (".csv", ".parquet", ".nc", ".nwb")

_EACH_CLIP = "{clip}"
_EXTRAS = {".nc": ("NetCDF", "netcdf", "h5netcdf"), ".nwb": ("NWB", "nwb", "pynwb")}  # A format, its extra and module.


def require_extra(suffix: str) -> None:
    if suffix in _EXTRAS:
        format_name, extra, module = _EXTRAS[suffix]
        if not find_spec(module):
            raise SettingsError(f"{format_name} needs an extra: {installing(extra)}.")


def refuse_other_file(path: Path) -> None:
    """Raise if a file is there that is no earlier export. It may be a track file, or a session's whole recording."""
    if path.exists() and path.stat().st_size and not is_track_export(path):
        raise SettingsError(f"{path} exists, and is no export of tracks. Give another name, or delete it first.")


def given_bouts(tracks: ExportedTracks, table: UserTable, encoding: str | None) -> pd.DataFrame:
    """Return those of the user's bouts that reach into the exported frames, with their ``start`` and ``end``."""
    rows = read_rows(tracks.corpus, table, encoding)
    cells = []
    for row in rows:
        frames = row.bout or row.frame
        if shared_ranges([frames], tracks.ranges.get(frames.clip.name, [])):
            start, end = tracks.corpus.clock(frames.clip).seconds(frames.start, frames.stop)
            cells.append({**row.cells, "clip": frames.clip.name, "start": start, "end": end})
    if len(cells) < len(rows):
        log.warning("Left out, as outside the exported tracks: %s.", count(len(rows) - len(cells), "bout"))
    return pd.DataFrame(cells) if cells else pd.DataFrame(columns=["clip"])


def tracks_by_file(path: Path, tracks: ExportedTracks) -> dict[Path, ExportedTracks]:
    """Return the tracks for each file. That is one file, unless its name holds ``{clip}``."""
    if _EACH_CLIP not in path.name:
        return {path: tracks}
    taken: set[str] = set()
    files = {}
    for clip in tracks.clips:
        name = safe_name(clip.name) or "clip"
        # Names that differ only in case are one name on some systems.
        number = unused_name(name.casefold(), taken).removeprefix(name.casefold())
        files[path.with_name(path.name.replace(_EACH_CLIP, name + number))] = tracks.only(clip)
    return files


def write_tracks(files: Mapping[Path, ExportedTracks], bouts: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Write each file whole or not at all, and return a row for each clip in them."""
    rows = []
    for path, tracks in files.items():
        with replacing(path) as draft:
            _writer(path.suffix.lower(), bouts)(draft, tracks)
        rows += [(str(path), clip.name, tracks.frame_count(clip), tracks.unit) for clip in tracks.clips]
    return pd.DataFrame(rows, columns=["file", "clip", "frames", "unit"], dtype=object).astype({"frames": int})


def _writer(suffix: str, bouts: Mapping[str, pd.DataFrame]) -> Callable[[Path, ExportedTracks], None]:
    if suffix == ".nwb":
        from slowsight.output.tracks.nwb import write_nwb_tracks

        return partial(write_nwb_tracks, bouts=bouts)
    return {".csv": write_csv_tracks, ".parquet": write_parquet_tracks, ".nc": write_netcdf_tracks}[suffix]
