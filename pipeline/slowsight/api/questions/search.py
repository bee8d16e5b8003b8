"""`search` and `compare`."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeAlias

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
from slowsight.core.errors import SettingsError

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

    from slowsight.corpus.corpus import Corpus
    from slowsight.questions.search import queries

Query: TypeAlias = "PathLike | ArrayLike"

_BACKGROUND = Option(
    "background",
    NAME,
    "The clip whose background an image shares. Default: the one that fits best.",
    metavar="CLIP[@TIME]",
)


class SearchMethods(StoreBase):
    @question(
        "Find the moments most like CLIP@TIME, a range such as CLIP@12:04-12:06, an image, or words.",
        HelpSection.WHERE,
        Gives.FRAMES,
        Option("query", INPUT, metavar="QUERY", positional=True, repeated=True),
        Option("k", COUNT, "The number of hits for each query. Default: 10.", flags=("-k",)),
        Option("text", NAME, "Search for these words. Repeat the flag for more.", metavar="PHRASE", repeated=True),
        Option("by", FEATURES, "Match appearance (default), motion, or a source of features."),
        Option("all_frames", SWITCH, "Rank every frame. By default each occurrence is one hit."),
        Option("other_clips", SWITCH, "Leave out the query's own clip."),
        Option("html", OUTPUT, "Also write a gallery to this HTML file."),
        _BACKGROUND,
    )
    def search(
        self,
        query: "Query | Iterable[Query] | None" = None,
        k: int = 10,
        *,
        text: str | Iterable[str] | None = None,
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
            and a range leaves out the hits that overlap it. A vector like those of `embeddings` or `vectors` is a
            query too, and so are rows of them, or a ``.npy`` file.
        k
            The most hits for each query.
        text
            In place of ``query``, a phrase or a list of them. `encode` must have added a model of pictures and words.
        within
            The clips, globs or ranges to search. By default, every clip.
        by
            Whether to match how the query looks ("appearance"), what is being done in it ("motion"), or its vectors
            from the source of features of this name. By motion, a frame stands for the second around it. Except
            by appearance, a clip's name stands for all of it. A picture is matched by appearance, or by an encoder.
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
            ``end``, ``start_frame`` and ``stop_frame``. They are best first for each query. By an encoder,
            ``confirmed`` says whether the encoder itself saw that frame.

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
        from slowsight.features.encoded import encoder_records
        from slowsight.output.display.hits import Hits, gallery_page
        from slowsight.questions.search.by_window import split_at_changes_of_rate
        from slowsight.questions.search.nearest import nearest

        if (query is None) == (text is None):
            raise SettingsError("Give either a query, such as CLIP@TIME or an image, or words with --text (text=).")
        features = features_in("by", by) or "appearance"
        inquiry = self._inquiry(within, html, model)
        corpus = inquiry.corpus
        if text is not None:
            features = _reader_of_words(corpus, features)
        inquiry.go_by(features)
        encoder = encoder_records(corpus).get(features)
        by_features = features != "appearance"
        asked = _queries(corpus, query, text, features, background)
        ranges = inquiry.ranges
        if by_features or any(len(one.frames or ()) > 1 for one in asked):
            ranges = split_at_changes_of_rate(corpus, ranges)

        with self._engine() as engine:
            if encoder:
                from slowsight.questions.search.encoded import EncodedSearch

                found = EncodedSearch(corpus, encoder, ranges, k, all_frames, other_clips, engine).hits(asked)
                best = [[hit for hit, _ in of_query] for of_query in found]
            else:
                if by_features:
                    inquiry.store_features(engine, features)
                options = {"all_frames": all_frames, "other_clips": other_clips, "exact": exact}
                best = nearest(corpus, ranges, asked, k, engine, by=features, **options)
            hits = Hits.of(corpus, ranges, asked, best, by_features)
            if encoder:
                hits["confirmed"] = [is_confirmed for of_query in found for _, is_confirmed in of_query]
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


def _reader_of_words(corpus: "Corpus", by: str) -> str:
    """Return the name of the encoder that a search for words goes by."""
    from slowsight.features.encoders.known import reader_of_words

    return reader_of_words(corpus, None if by == "appearance" else by, "by").record.name


def _queries(corpus: "Corpus", query: Any, text: Any, by: str, background: str | None) -> "list[queries.Query]":
    from slowsight.features.encoded import encoder_records
    from slowsight.questions.search import queries, vector_queries

    if text is not None:
        return vector_queries.of_phrases(text)
    if isinstance(query, Iterator):
        query = list(query)
    vectors = vector_queries.vectors_in(query)
    # An array of a frame's size is far more likely a frame of the wrong type than that many embeddings.
    if vectors is not None and (by != "appearance" or vectors.shape != corpus.model.shape[:2]):
        return vector_queries.of_vectors(corpus, vectors, by)
    if by in encoder_records(corpus):
        return vector_queries.for_an_encoder(corpus, query)
    return queries.of_appearance(corpus, query, background) if by == "appearance" else queries.of_footage(corpus, query)
