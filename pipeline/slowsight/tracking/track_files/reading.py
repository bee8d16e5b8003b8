"""Any track file as poses, and any fault in one as a reason to set its source aside."""

import errno
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from slowsight.core.clock import Clock
from slowsight.core.errors import SlowsightError
from slowsight.core.remote import cause_of, is_access_error
from slowsight.core.tables import TableError
from slowsight.core.text import installing
from slowsight.settings.reading import Subjects
from slowsight.sources.errors import UnreachableError, UnreadableError
from slowsight.sources.listing import locate
from slowsight.tracking.track_files import deeplabcut_hdf5, hdf5, poses, sleap_analysis, sleap_labels, tables, unseen
from slowsight.tracking.track_files.names import is_pickle
from slowsight.tracking.track_files.numbering import renumber
from slowsight.tracking.track_files.points import Points, TrackFileError
from slowsight.tracking.track_files.spellings import join_spellings
from slowsight.tracking.track_files.tracks import Tracks

_PICKLE = "is a pickle, which is never opened because it can run code; give the .h5 or .csv file made with it"
_PICKLE_SIGNATURE = b"\x80"
_HDF5_SIGNATURE = b"\x89HDF"


def read(
    address: str, source_address: str, settings: Subjects | None = None, video_clock: Callable[[], Clock] | None = None
) -> Tracks:
    """Return the poses of a source's subjects, from the track file at an address.

    ``video_clock`` gives the clock of all the source's frames, for a file whose rows cannot be placed without it.
    """
    settings = settings or Subjects()
    name = address.rpartition("/")[2]
    with _blaming_track_file(name):
        if is_pickle(name):
            raise TrackFileError(_PICKLE)
        with _local_file(address) as path:
            points = _read_points(path, name, source_address, settings.encoding)
        unseen.drop_placeholders(points)
        unseen.drop_unlikely(points, settings.min_likelihood)
        join_spellings(points)
        renumber(points, settings.tracks_shift, video_clock)
        measured = poses.measure(points, settings.centre_nodes, settings.heading_nodes)
    if settings.tracks_offset:
        top, left = settings.tracks_offset
        measured.values[..., :2] += (left, top)
        measured.nodes[..., :2] += (left, top)
    distinct_notes = dict.fromkeys(points.notes + measured.notes)
    return Tracks(
        poses=measured.values,
        is_filled=measured.is_filled,
        unlikeliness=measured.unlikeliness,
        nodes=measured.nodes,
        node_names=tuple(measured.node_names),
        subjects=tuple(measured.subjects),
        notes=tuple(distinct_notes),
        file=name,
        claims=points.claims,
        offset=settings.tracks_offset,
        states_confidence=points.confidence is not None,
    )


@contextmanager
def _blaming_track_file(name: str) -> Iterator[None]:
    """Turn any error into one that names the track file, and says whether it is unreadable or only out of reach."""
    try:
        yield
    except (TrackFileError, TableError) as error:
        raise UnreadableError(f"its track file {name} {error}") from None
    except ImportError as error:
        raise UnreachableError(
            f"its track file {name} needs the tracks extra, as {error.name or error} cannot be imported; "
            f"{installing('tracks')}"
        ) from error
    except (SlowsightError, MemoryError):
        raise
    except Exception as error:  # A damaged file can raise any error.
        is_locked_by_hdf5 = getattr(error, "errno", None) == errno.EAGAIN
        if is_access_error(error) or is_locked_by_hdf5:
            raise UnreachableError(
                f"its track file {name} is locked or out of reach; close any program that is writing it, and run again"
            ) from error
        raise UnreadableError(f"its track file {name} cannot be read: {error}; copy or export it again") from error


@contextmanager
def _local_file(address: str) -> Iterator[Path]:
    """Give a local file's path, or a copy of a remote file, so that no fault of the network is taken for damage."""
    with TemporaryDirectory() as folder:
        try:
            fs, path = locate(address)
            if fs.isdir(path) and not address.startswith("http"):
                raise TrackFileError(f"is a folder; give a file, or a pattern such as {address}/{{stem}}*.csv")
            if "://" in address:
                copy = f"{folder}/tracks"
                fs.get_file(path, copy)
                path = copy
            Path(path).open("rb").close()
        except TrackFileError:
            raise
        except Exception as error:  # Each remote file system raises different errors.
            cause = "there is no such file" if isinstance(error, FileNotFoundError) else cause_of(error)
            raise UnreachableError(
                f"its track file {address} cannot be reached: {cause}; check the path, and that the file may be read"
            ) from error
        yield Path(path)


def _read_points(path: Path, name: str, source: str, encoding: str | None) -> Points:
    """Return a file's points, through the reader of its format."""
    with path.open("rb") as handle:
        start = handle.read(len(_HDF5_SIGNATURE))
    if not start:
        raise TrackFileError("is empty; copy or export it again")
    if start.startswith(_PICKLE_SIGNATURE):
        raise TrackFileError(_PICKLE)
    is_hdf5 = start == _HDF5_SIGNATURE or name.lower().endswith((".slp", ".h5", ".hdf5"))
    if not is_hdf5:
        return tables.read(path.read_bytes(), encoding)
    with hdf5.opened(path) as file:
        if "videos_json" in file:
            return sleap_labels.read(file, source)
        if "node_names" in file and "tracks" in file:
            return sleap_analysis.read(file, source)
        return deeplabcut_hdf5.read(file)
