"""Searching from a stored range, or from a picture or a video."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from slowsight.explorer.backend.answers import ALL_CLIPS, Answers, Scope
from slowsight.explorer.backend.held import HeldStore
from slowsight.sources.formats import kind_of

HitCount = Annotated[int, Field(ge=1, le=200)]


class Searches:
    """Each search is kept among the answers, from which the page reads and exports it."""

    def __init__(self, store: HeldStore, answers: Answers) -> None:
        self._store = store
        self._answers = answers

    def like_range(
        self,
        clip: str,
        start: int,
        stop: int,
        by: Literal["appearance", "motion"] = "appearance",
        k: HitCount = 24,
        other_clips: bool = False,
        scope: Scope = ALL_CLIPS,
    ) -> dict[str, Any]:
        """Find the bouts that are most like a stored frame or range."""
        frames = self._store.range(clip, start, stop)
        query = f"{frames.clip.name}#{start}"
        if len(frames) > 1:
            query += f"-{stop}"
        hits = self._store.methods.search(
            query, k, by=by, other_clips=other_clips, within=self._store.within(scope.clips)
        )
        return self._answers.keep("hits", lambda: hits, scope)

    def like_file(
        self, file: Path, name: str, k: HitCount = 24, background: str | None = None, scope: Scope = ALL_CLIPS
    ) -> dict[str, Any]:
        """Find frames like a picture, or where a video comes from. ``name`` is what its owner calls the file."""
        names = self._store.within(scope.clips)
        if kind_of(file.name) in ("image", "tiff"):
            background_clip = self._store.clip(background).name if background else None
            hits = self._store.methods.search(file, k, background=background_clip, within=names)
        else:
            hits = self._store.methods.locate(file, within=names)
        return self._answers.keep("hits", lambda: hits.assign(query=name), scope)
