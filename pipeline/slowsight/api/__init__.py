"""A store: the front for footage of any size.

Each module holds the methods of a few related commands. They import what they need when they are called, so that a
nightly run with nothing to do starts quickly.
"""

from typing import TYPE_CHECKING

from slowsight.api.align import AlignMethods
from slowsight.api.arrays import ArrayMethods
from slowsight.api.base import PathLike
from slowsight.api.classify import ClassifyMethods
from slowsight.api.evaluate import EvaluateMethods
from slowsight.api.explore import ExploreMethods
from slowsight.api.export import ExportMethods
from slowsight.api.keeping import KeepingMethods
from slowsight.api.labels import LabelMethods
from slowsight.api.locate import LocateMethods
from slowsight.api.maintenance import MaintenanceMethods
from slowsight.api.run import RunMethods
from slowsight.api.search import SearchMethods
from slowsight.api.segments import SegmentMethods
from slowsight.api.status import StatusMethods
from slowsight.api.subjects import SubjectMethods
from slowsight.api.timeline import TimelineMethods

if TYPE_CHECKING:
    from distributed import Client


class Store(
    SubjectMethods,
    RunMethods,
    StatusMethods,
    ArrayMethods,
    SearchMethods,
    TimelineMethods,
    LabelMethods,
    ClassifyMethods,
    LocateMethods,
    SegmentMethods,
    EvaluateMethods,
    AlignMethods,
    KeepingMethods,
    ExploreMethods,
    ExportMethods,
    MaintenanceMethods,
):
    """Clips, models and embeddings in Zarr.

    Parameters
    ----------
    store, client, wait, progress, **settings
        As for `open`, which is the usual way to make one.

    Examples
    --------
    >>> store = slowsight.open("lab")
    >>> store.clips
    ['day1.mp4', 'day2.mp4', 'day3.mp4']
    """


def open(
    store: PathLike, client: "Client | None" = None, *, wait: bool = False, progress: bool = True, **settings: object
) -> Store:
    """Open the store in a folder or at an fsspec URL. The first ingest creates it.

    Parameters
    ----------
    store
        The folder or URL.
    client
        A Dask client on which to run the work. By default it runs where ``settings`` say.
    wait
        Whether a call that writes waits for any other run to end. If not, it raises `StoreBusyError`.
    progress
        Whether to draw progress bars in a terminal or a notebook.
    **settings
        Where the work runs: ``engine``, ``workers``, ``device`` and the like. By default, on this machine's threads.

    Returns
    -------
    Store

    Examples
    --------
    >>> slowsight.open("lab", workers=2).status()["size"]
    [32, 32]
    """
    return Store(store, client, wait=wait, progress=progress, **settings)
