"""Searching from a stored range, from words, or from a picture or a video."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from pydantic import Field

from slowsight.api.inquiry import Inquiry
from slowsight.core.errors import SettingsError
from slowsight.corpus.coverage import Coverage
from slowsight.corpus.ranges import FrameRange
from slowsight.explorer.backend.answers import ALL_CLIPS, Answers, Scope
from slowsight.explorer.backend.dropped import DroppedFile, read_dropped
from slowsight.explorer.backend.held import HeldStore
from slowsight.features.encoded import covered_parts, encoder_records
from slowsight.output.display.origin import origin_of, set_origin

HitCount = Annotated[int, Field(ge=1, le=200)]
Words = Annotated[str, Field(max_length=500)]

_NAMED_CLIPS = 3  # An answer names this many of the clips that an encoder has not seen.


class Searches:
    """Each search is kept among the answers, with the clips that it searched and why it left others out."""

    def __init__(self, store: HeldStore, answers: Answers) -> None:
        self._store = store
        self._answers = answers

    def like_range(
        self,
        clip: str,
        start: int,
        stop: int,
        by: str = "appearance",
        k: HitCount = 24,
        other_clips: bool = False,
        scope: Scope = ALL_CLIPS,
    ) -> dict[str, str]:
        """Find the bouts that are most like a stored frame or range."""
        frames = self._store.range(clip, start, stop)
        query = f"{frames.clip.name}#{start}"
        if len(frames) > 1:
            query += f"-{stop}"

        def search(within: list[str] | None) -> pd.DataFrame:
            return self._store.methods.search(query, k, by=by, other_clips=other_clips, within=within)

        is_one_frame = len(frames) == 1 and by != "motion"
        options = {"query": "frame" if is_one_frame else "range", "by": by, "k": k}
        return self._keep(search, scope, options, own_clip=clip if other_clips else None)

    def like_words(self, words: Words, by: str, k: HitCount = 12, scope: Scope = ALL_CLIPS) -> dict[str, str]:
        """Find the frames that some words describe best, by an encoder that reads words."""
        if not words.strip():
            raise SettingsError("Type the words to search for.")
        self._require_at_hand(by)

        def search(within: list[str] | None) -> pd.DataFrame:
            return self._store.methods.search(text=words, k=k, by=by, within=within)

        return self._keep(search, scope, {"query": "words", "by": by, "k": k})

    def like_file(
        self,
        file: Path,
        name: str,
        by: str = "appearance",
        k: HitCount = 24,
        background: str | None = None,
        scope: Scope = ALL_CLIPS,
    ) -> dict[str, str]:
        """Find frames like a picture, or where a video comes from. ``name`` is what its owner calls the file."""
        dropped = read_dropped(file)
        if dropped.is_video:
            return self._locate(dropped, name, scope)
        self._require_at_hand(by)
        background_clip = self._store.clip(background).name if background else None

        def search(within: list[str] | None) -> pd.DataFrame:
            hits = self._store.methods.search(_as_query(dropped), k, by=by, background=background_clip, within=within)
            return hits.assign(query=name)

        return self._keep(search, scope, {"query": "picture", "by": by, "k": k})

    def _require_at_hand(self, by: str) -> None:
        """Raise if a search goes by an encoder that this process cannot run."""
        from slowsight.features.encoders.known import encoder_of

        record = encoder_records(self._store.corpus()).get(by)
        if record and encoder_of(record) is None:
            raise SettingsError(
                f"The store keeps what the model “{by}” saw, but not the model itself, which words and pictures "
                "need. You can still search by it from a moment of a clip."
            )

    def _locate(self, video: DroppedFile, name: str, scope: Scope) -> dict[str, str]:
        def locate() -> pd.DataFrame:
            pieces = self._store.methods.locate(video.source.address, within=self._store.within(scope.clips))
            return pieces.assign(query=name)

        return self._answers.keep("hits", locate, scope, {"query": "video"})

    def _keep(
        self,
        search: Callable[[list[str] | None], pd.DataFrame],
        scope: Scope,
        options: dict[str, Any],
        own_clip: str | None = None,
    ) -> dict[str, str]:
        """Search the scope, and keep the hits. The answer holds only for the clips that were really searched."""
        from slowsight.questions.search.own_scene import ranges_for

        within = self._store.within(scope.clips)
        inquiry = Inquiry(self._store, within, html=None, model=None)
        corpus = inquiry.corpus
        listed = [frames for frames in inquiry.ranges if frames.clip.id != own_clip]
        if not listed:
            raise SettingsError("No other clip is listed. Clear the filter, or untick “Only other clips”.")

        encoder = encoder_records(corpus).get(options["by"])
        seen = covered_parts(corpus, encoder, listed) if encoder else listed
        if not seen:
            raise SettingsError(f"The model “{options['by']}” has not been run on any of the listed clips.")
        if encoder:
            within = [f"{frames.clip.name}#{frames.start}-{frames.stop}" for frames in seen]

        def ask() -> pd.DataFrame:
            hits = search(within)
            origin = origin_of(hits)
            ranges = seen
            if options["by"] == "appearance" and corpus.model.resolved.applied_background:
                (query,) = origin.queries.values()
                ranges = [seen[number] for number in ranges_for(corpus, query, seen, other_clips=False)]
            set_origin(hits, replace(origin, coverage=Coverage.of(hits, ranges)))
            hits.attrs = {
                "matches": _count_matches(hits, ranges),
                "withoutOwnClip": len(listed) < len(inquiry.ranges),
                "otherScenes": len(_frames_by_clip(seen)) - len(_frames_by_clip(ranges)),
                "unseen": _describe_unseen(listed, seen) if encoder else None,
            }
            return hits

        return self._answers.keep("hits", ask, scope, options)


def _as_query(picture: DroppedFile) -> Any:
    """Return an image's path, by which it is read as the clips were. The one frame of any other file is decoded."""
    from slowsight.questions.search.pictures import at_full_size
    from slowsight.questions.search.queries import is_image

    source = picture.source
    return source.address if is_image(source.address) else at_full_size(source.name, source)


def _count_matches(hits: pd.DataFrame, searched: list[FrameRange]) -> int | None:
    """Return how many hits the certificate calls the same as the query, or None where that says nothing.

    Its threshold parts scenes and objects. Once the background is removed, or the picture is cut down to a followed
    subject, hits are no more often real above it than below it.
    """
    origin = origin_of(hits)
    shows_scenes = not origin.corpus.model.resolved.applied_background
    shows_subjects = any(frames.clip.has_track for frames in searched)
    if origin.same_above is None or not shows_scenes or shows_subjects:
        return None
    return int((hits["similarity"] > origin.same_above).sum())


def _describe_unseen(listed: list[FrameRange], seen: list[FrameRange]) -> dict[str, Any] | None:
    """Return how much of the listed footage has no vectors, or None if all has."""
    listed_frames = _frames_by_clip(listed)
    seen_frames = _frames_by_clip(seen)
    lacking = [clip for clip, count in listed_frames.items() if seen_frames.get(clip, 0) < count]
    if not lacking:
        return None
    wholly = len(listed_frames) - len(seen_frames)
    return {
        "share": 1 - sum(seen_frames.values()) / sum(listed_frames.values()),
        "wholly": wholly,
        "partly": len(lacking) - wholly,
        "examples": lacking[:_NAMED_CLIPS],
    }


def _frames_by_clip(ranges: list[FrameRange]) -> dict[str, int]:
    counts: dict[str, int] = {}
    for frames in ranges:
        counts[frames.clip.id] = counts.get(frames.clip.id, 0) + len(frames)
    return counts
