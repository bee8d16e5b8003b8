"""`export`, `report` and `save`, which take results away as files."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from slowsight.api.arguments import seconds_in
from slowsight.api.base import PathLike, StoreBase, WhichModel
from slowsight.api.connection import Connection
from slowsight.api.outputs import PAGE_SUFFIXES, write_page
from slowsight.core.errors import SettingsError
from slowsight.core.urls import local_path
from slowsight.corpus.corpus import Corpus

if TYPE_CHECKING:
    import pandas as pd

    from slowsight.output.saved import SaveRequest


class ExportMethods(StoreBase):
    def export(
        self, path: PathLike, *, within: str | Iterable[str] | None = None, layer: int = -1, model: WhichModel = None
    ) -> list[Path]:
        """Write embeddings, or the model, to a file. A path that would replace footage is refused.

        Parameters
        ----------
        path
            The file, which ends in ``.parquet`` or ``.npy`` for embeddings, or in ``.npz`` for the model with
            its kept classifiers, which `run`, `use` and `embed` take in any store.
        within
            The clips, globs, cameras, ranges or clock times whose embeddings to write. By default, every clip.
        layer
            The layer, counted from 1, or from -1 for the top.
        model
            A model's id, its first few letters, or one of `models`. By default, the current model.

        Returns
        -------
        list of pathlib.Path
            The files written. A ``.npy`` file comes with an index of its rows.

        Examples
        --------
        >>> [path.name for path in slowsight.open("lab").export("codes.npy")]
        ['codes.npy', 'codes.index.csv']
        >>> [path.name for path in slowsight.open("lab").export("start.parquet", within="day*@0-2")]
        ['start.parquet']
        """
        from slowsight.model import file as model_file
        from slowsight.output import export
        from slowsight.stages.adopting import travelling

        suffix = local_path(path).suffix.lower()
        if suffix not in (".parquet", ".npy", ".npz"):
            raise SettingsError(f"{path} should end in .parquet or .npy for embeddings, or in .npz for the model.")
        if suffix == ".npz" and within is not None:
            raise SettingsError("within chooses embeddings, and a .npz file holds the model. Give .parquet or .npy.")
        target = self._connection.output_path(path, [suffix])
        if suffix != ".npz":
            inquiry = self._inquiry(within, None, model)
            return export.embeddings(inquiry.corpus, inquiry.ranges, layer, target)
        corpus = self._corpus(model)
        classifiers = travelling(corpus.storage, corpus.model_id)
        model_file.save(corpus.model, target, [record.model_dump() for record in classifiers])
        return [target]

    def report(self, path: PathLike | None = None, *, model: WhichModel = None) -> str:
        """Write one self-contained page on the store and a model.

        Parameters
        ----------
        path
            An HTML file. By default, the report in the store, which the next run rewrites for the current model.
        model
            A model's id, its first few letters, or one of `models`. By default, the current model.

        Returns
        -------
        str
            The page's path or URL.

        Examples
        --------
        >>> slowsight.open("lab").report("lab.html")
        'lab.html'
        """
        from slowsight.output.display.report import report
        from slowsight.output.report import stamped

        corpus = self._corpus(model)
        target = None  # None stands for the store's report.
        if path and not corpus.storage.is_report(local_path(path)):
            target = self._connection.output_path(path, PAGE_SUFFIXES)
        with self._engine() as engine:
            page = stamped(report(corpus, engine), corpus)
        if target is None:
            address = corpus.storage.write_report(page)
            return str(local_path(path)) if path else address
        write_page(target, page)
        return str(target)

    def save(
        self,
        table: "pd.DataFrame | PathLike",
        folder: PathLike,
        *,
        pad: float | str | None = None,
        images: bool = False,
        whole: bool = False,
        show: str | Iterable[str] | None = None,
        encoding: str | None = None,
    ) -> "pd.DataFrame":
        """Write bouts as MP4 clips and frames as PNG images, from their sources, or all of them as one video.

        Rows that share ``event``, and run on from one of a camera's files into the next, make one clip.

        Parameters
        ----------
        table
            Any table of bouts, frames or labels, as a DataFrame or a file.
        folder
            Where to write the files, and ``saved.csv``, which lists them. Nothing in it is overwritten.
            A path that ends in ``.mp4`` gives a digest instead: one video of all the rows, in order of clock time, with
            the clock and each row's label and box drawn on it. It replaces an earlier digest, and no other video.
        pad
            The time to add before and after each row, in seconds or as ``"2s"``. A frame then gives a clip too.
            It reaches into the camera's neighbouring files.
        images
            Whether to write one image of each bout: its ``frame``, or else its middle.
        whole
            Whether to write the whole picture. By default, a crop, a region or a subject gives only that part.
        show
            What to draw: any of ``track``, ``name``, ``zones``, ``clock``, ``label`` and ``box``. With the first three,
            a subject is shown in its arena and not as a crop.
        encoding
            The file's text encoding. By default it is detected.

        Returns
        -------
        pandas.DataFrame
            For each row, the ``file``, the bout or frame in it, the ``file_time`` and the ``source_frame`` at which
            it begins, and the table's other columns. If a source has gone or changed, its stored frames are written,
            ``from_source`` is false, and ``note`` says why.

        Examples
        --------
        >>> store = slowsight.open("porch")
        >>> saved = store.save(store.events(), "visits", pad="1s")
        >>> saved.start.round().tolist(), bool(saved.from_source.all())
        ([1.0, 5.0, 9.0], True)
        >>> store.save(store.events(), "night.mp4").file.unique().tolist()
        ['night.mp4']
        """
        from slowsight.output.rows import read_rows
        from slowsight.output.saving import save
        from slowsight.output.videos.digest import digest

        request = save_request(self._connection, folder, pad, images, whole, show)
        corpus = Corpus(self._existing())
        rows = read_rows(corpus, table, encoding)
        write = digest if request.is_digest else save
        with self._engine() as engine:
            return write(corpus, rows, request, engine)


def save_request(
    connection: Connection,
    folder: PathLike,
    pad: float | str | None,
    images: bool,
    whole: bool,
    show: str | Iterable[str] | None,
) -> "SaveRequest":
    """Check the arguments of `save`. A front calls this before a long question whose answer is to be saved."""
    from slowsight.output.folders import checked_folder, names_digest
    from slowsight.output.saved import SaveRequest
    from slowsight.output.videos.overlays import shown_in

    pad_seconds = seconds_in("pad", pad) or 0.0
    if pad_seconds and images:
        raise SettingsError("An image cannot be padded. Give either pad or images.")
    shown = shown_in(show)
    sources = connection.existing_storage().sources()
    is_digest = names_digest(folder)
    if is_digest:
        checked_folder(local_path(folder).parent, sources).mkdir(parents=True, exist_ok=True)
        path = connection.output_path(folder, [".mp4"])
    else:
        path = checked_folder(folder, sources)
    return SaveRequest(path, is_digest, pad_seconds, images, whole, shown)
