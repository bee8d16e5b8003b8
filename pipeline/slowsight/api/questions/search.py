"""`search` and `compare`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeAlias

from slowsight.api.arguments import features_in
from slowsight.api.base import PathLike, StoreBase, WhichModel
from slowsight.api.options import (
    COUNT,
    DISTANCE,
    FEATURES,
    INPUT,
    NAME,
    OUTPUT,
    SWITCH,
    Option,
)
from slowsight.api.registry import Gives, HelpSection, question

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

Query: TypeAlias = "PathLike | ArrayLike"

_BACKGROUND = Option(
    "background",
    NAME,
    "The clip whose background an image shares. Default: the one that fits best.",
    metavar="CLIP[@TIME]",
)


class SearchMethods(StoreBase):
    @question(
        "Find the moments most like CLIP@TIME, a range such as CLIP@12:04-12:06, or an image.",
        HelpSection.WHERE,
        Gives.FRAMES,
        Option("query", INPUT, metavar="QUERY", positional=True, repeated=True),
        Option("k", COUNT, "The number of hits for each query. Default: 10.", flags=("-k",)),
        Option("by", FEATURES, "Match appearance (default), motion, or a source of features."),
        Option("all_frames", SWITCH, "Rank every frame. By default each occurrence is one hit."),
        Option("other_clips", SWITCH, "Leave out the query's own clip."),
        Option("html", OUTPUT, "Also write a gallery to this HTML file."),
        _BACKGROUND,
    )
    def search(
        self,
        query: "Query | Iterable[Query]",
        k: int = 10,
        *,
        within: str | Iterable[str] | None = None,
        by: str = "appearance",
        all_frames: bool = False,
        other_clips: bool = False,
        exact: bool = False,
        background: str | None = None,
        html: PathLike | None = None,
        model: WhichModel = None,
    ) -> "pd.DataFrame":
        """Find the bouts that are most like a query.

        Parameters
        ----------
        query
            A frame, as ``"CLIP@TIME"``, ``"CLIP#INDEX"``, an image file or a uint8 array, or a range, as
            ``"CLIP@12:04-12:06"`` or ``"CLIP#100-160"``. Give a list or a stack for many. A frame finds itself first,
            and a range leaves out the hits that overlap it.
        k
            The most hits for each query.
        within
            The clips, globs or ranges to search. By default, every clip.
        by
            Whether to match how the query looks ("appearance"), what is being done in it ("motion"), or its vectors
            from the source of features of this name. By motion, a frame stands for the second around it. Except
            by appearance, the query is stored footage, and a clip's name stands for all of it.
        all_frames
            Whether to rank every frame. By default each occurrence is one hit.
        other_clips
            Whether to leave out the query's own clip.
        exact
            Whether to read every embedding, even if there is an `index`. Only a search by appearance uses one.
        background
            Where the model removes backgrounds: the clip, or ``"CLIP@TIME"``, whose background an image shares.
            By default, the stored background that explains the image best.
        html
            A file in which to write a gallery of the hits.
        model
            A model's id, its first few letters, or one of `models`. By default, the current model.

        Returns
        -------
        pandas.DataFrame
            ``query``, ``clip``, the best ``frame`` with its ``time`` and ``similarity``, and the bout's ``start``,
            ``end``, ``start_frame`` and ``stop_frame``. They are best first for each query.

        Examples
        --------
        >>> hits = slowsight.open("lab").search("day1.mp4@0:02", k=1)
        >>> hits[["clip", "frame", "time"]].values.tolist()
        [['day1.mp4', 50, 2.0]]
        >>> hits = slowsight.open("porch").search("porch.mkv@2-3", by="motion")
        >>> sorted(hits.start.round())
        [6.0, 10.0]
        """
        from slowsight.api.outputs import write_page
        from slowsight.output.display.hits import Hits, gallery_page
        from slowsight.questions.search import queries
        from slowsight.questions.search.by_window import split_at_changes_of_rate
        from slowsight.questions.search.nearest import nearest

        features = features_in("by", by) or "appearance"
        by_features = features != "appearance"
        inquiry = self._inquiry(within, html, model)
        inquiry.go_by(features)
        corpus = inquiry.corpus
        asked = queries.of_footage(corpus, query) if by_features else queries.of_appearance(corpus, query, background)
        with self._engine() as engine:
            if by_features:
                inquiry.store_features(engine, features)
            ranges = inquiry.ranges
            if by_features or any(len(one.frames or ()) > 1 for one in asked):
                ranges = split_at_changes_of_rate(corpus, ranges)
            best = nearest(
                corpus,
                ranges,
                asked,
                k,
                engine,
                by=features,
                all_frames=all_frames,
                other_clips=other_clips,
                exact=exact,
            )
            hits = Hits.of(corpus, ranges, asked, best, by_features)
        if inquiry.page:
            write_page(inquiry.page, gallery_page(hits))
        return hits

    @question(
        "Say whether two frames are the same.",
        HelpSection.WHERE,
        Gives.TABLE,
        Option("a", INPUT, metavar="A", positional=True),
        Option("b", INPUT, metavar="B", positional=True),
        Option(
            "threshold", DISTANCE, "Frames are the same below this distance, from 0 to 2. Default: the certificate's."
        ),
        Option("picture", OUTPUT, "Also draw where the frames differ.", metavar="FILE.png"),
        _BACKGROUND,
    )
    def compare(
        self,
        a: Query,
        b: Query,
        *,
        threshold: float | None = None,
        background: str | None = None,
        picture: PathLike | None = None,
        model: WhichModel = None,
    ) -> "pd.Series":
        """Say whether two frames are the same, by the test of the paper's section 4.

        Parameters
        ----------
        a, b
            The frames, named as for `search`.
        threshold
            The distance, from 0 to 2, below which they are the same. By default, the certificate's.
        background
            As for `search`.
        picture
            An image file in which to draw where the frames differ.
        model
            A model's id, its first few letters, or one of `models`. By default, the current model.

        Returns
        -------
        pandas.Series
            ``similar``, ``similarity``, ``distance`` and ``threshold``. With the certificate's threshold, also the
            rates at which the test errs.

        Examples
        --------
        >>> slowsight.open("lab").compare("day1.mp4#10", "day2.mp4#10")["similar"]
        False
        """
        from slowsight.questions.search.compare import compare, two_frames

        target = self._connection.picture_path(picture, inputs=(a, b))
        corpus = self._corpus(model)
        first, second = two_frames(corpus, a, b, background)
        verdict = compare(corpus.model, first, second, threshold)
        if target:
            from slowsight.output.display import plots

            plots.save(plots.difference(corpus.model, first, second), target)
        return verdict
