"""`track` and `doubts`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from slowsight.api.base import PathLike, StoreBase
from slowsight.api.options import NAME, OUTPUT, Option
from slowsight.api.registry import Gives, HelpSection, question

if TYPE_CHECKING:
    import pandas as pd


class TrackMethods(StoreBase):
    @question(
        "Give a followed subject's position, heading, speed and confidence in each frame.",
        HelpSection.WHERE,
        Gives.TABLE,
        Option("clip", NAME, metavar="CLIP", positional=True),
        Option("picture", OUTPUT, "Also draw the path over the background.", metavar="FILE.png"),
        computes=False,
    )
    def track(self, clip: str, *, picture: PathLike | None = None) -> "pd.DataFrame":
        """Give the track of a subject that was cut out by ``follow`` or ``tracks``. It needs no model.

        Parameters
        ----------
        clip
            The subject's clip, such as ``"day1.mp4:0"``.
        picture
            An image file in which to draw the path over the background.

        Returns
        -------
        pandas.DataFrame
            A row for each frame: ``time``; ``x``, ``y`` and ``length`` in the upright source's pixels; ``heading`` in
            radians, as atan2(dy, dx) with y downward; ``found``; the number of the stored ``frame``; ``speed`` in
            pixels a second, as `measure` defines it; and ``confidence`` from 0 to 1, which is a doubt below 0.5.
            Where the subject is not found, its pose and speed are NaN and its confidence is 0.

        Examples
        --------
        >>> store = slowsight.open("arena")
        >>> store.ingest("mouse.mp4", follow=1)["counts"]["ingested"]
        1
        >>> track = store.track("mouse.mp4:0", picture="path.png")
        >>> list(track)
        ['time', 'x', 'y', 'length', 'heading', 'found', 'frame', 'speed', 'confidence']
        """
        from slowsight.api.outputs import write_track_picture
        from slowsight.corpus.corpus import Corpus
        from slowsight.questions.track import track_table

        corpus = Corpus(self._existing())
        record = corpus.clip(clip)
        table = track_table(corpus, record)
        target = self._connection.picture_path(picture)
        if target:
            write_track_picture(target, corpus, record, table)
        return table

    @question(
        "List the stretches in which a track may be wrong, the worst first.",
        HelpSection.WHERE,
        Gives.BOUTS,
    )
    def doubts(self, *, within: str | Iterable[str] | None = None, html: PathLike | None = None) -> "pd.DataFrame":
        """List the stretches in which a subject's track may be wrong, the worst first. It needs no model.

        Parameters
        ----------
        within
            The clips, globs or ranges to look at. By default, every clip that has a track.
        html
            An HTML file in which to draw the stretches on a timeline.

        Returns
        -------
        pandas.DataFrame
            Bouts, with the chief ``reason``, the mean ``confidence``, and a ``score``: the bout's seconds, each
            weighted by 1 less its confidence. A stretch that has been corrected is not listed.

        Examples
        --------
        >>> store = slowsight.open("arena")
        >>> _ = store.ingest("mouse.mp4", follow=1)
        >>> list(store.doubts())[-3:]
        ['reason', 'confidence', 'score']
        """
        from slowsight.questions.doubts import doubts
        from slowsight.questions.track import tracked_among

        inquiry = self._inquiry(within, html, needs_model=False)
        ranges = tracked_among(inquiry.ranges)
        with self._engine() as engine:
            table = doubts(inquiry.corpus, ranges, engine)
        return inquiry.matches("doubts", table)
