"""`Inquiry`: what a question that takes ``within``, ``html`` and ``model`` needs before and after its work."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from slowsight.api.base import PathLike, WhichModel
from slowsight.api.connection import Connection
from slowsight.api.outputs import drawable_bouts
from slowsight.corpus.ranges import sightings
from slowsight.corpus.within import scope
from slowsight.engines.base import Engine

if TYPE_CHECKING:
    import pandas as pd


class Inquiry:
    """One asking of a question: the ``corpus``, the ``ranges`` of it to look at, and the ``page`` to write, if any.

    A question that reads only frames or tracks passes ``needs_model=False``, and then works as soon as they are stored.
    """

    def __init__(
        self,
        connection: Connection,
        within: str | Iterable[str] | None,
        html: PathLike | None,
        model: WhichModel,
        needs_model: bool = True,
    ) -> None:
        self.page = connection.page_path(html)
        self.corpus = connection.corpus_with(model) if needs_model else connection.corpus_without_model()
        # Every clip that could be asked about.
        self.clips = self.corpus.embedded_clips(with_dropped=True) if needs_model else self.corpus.usable_clips()
        self.ranges = scope(self.corpus, self.clips, within)
        if needs_model:
            self.clips = [clip for clip in self.clips if self.corpus.has_frames(clip)]
            self.ranges = self.corpus.having_frames(self.ranges)

    def go_by(self, by: str | None, *, whole_clips: bool = False) -> None:
        """Raise for unknown features, and leave out the footage that an encoder has not reached.

        A question that samples all over each clip that it is asked about needs ``whole_clips``.
        """
        from slowsight.features.encoded import encoded_parts, encoder_records
        from slowsight.features.registry import require_known

        if by is None:
            return
        require_known(self.corpus, by)
        record = encoder_records(self.corpus).get(by)
        if record:
            self.ranges = encoded_parts(self.corpus, record, self.ranges, whole_clips)

    def store_features(self, engine: Engine, by: str | None = None) -> None:
        """Store the features of the ranges for later questions, unless another run holds the store."""
        from slowsight.stages.features import store_if_free

        store_if_free(self.corpus, self.ranges, engine, by)

    def bouts(self, title: str, table: "pd.DataFrame", absent: Sequence[str] = ()) -> "pd.DataFrame":
        """Return a table as bouts that a notebook draws and that know what was looked at. Write the page, if any.

        In a summary, the ``absent`` labels get zeros if no row has them.
        """
        return drawable_bouts(self.corpus, table, self.page, title, sightings(self.ranges), absent)

    def matches(self, title: str, table: "pd.DataFrame") -> "pd.DataFrame":
        """Return bouts as `bouts` does, for a question whose answer says nothing of the clips that it leaves out."""
        return drawable_bouts(self.corpus, table, self.page, title)
