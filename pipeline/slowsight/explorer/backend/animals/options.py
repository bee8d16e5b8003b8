"""What the user has typed into the form of the measures, and the cohort that it comes to."""

import math
from typing import Annotated

from pydantic import BaseModel, Field

from slowsight.core.errors import SettingsError
from slowsight.core.text import short_list
from slowsight.core.times import duration
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.metadata import px_per_cm
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.within import named
from slowsight.questions.measures.cohort import Cohort
from slowsight.questions.measures.thresholds import Thresholds, thresholds_from
from slowsight.store.records import ClipRecord

_ROUNDING = 0.01  # Seconds. The page shows times to this.

Text = Annotated[str, Field(max_length=100)]


class Options(BaseModel):
    """What the user has typed. Whatever is left out has its default."""

    start: Text | None = None
    end: Text | None = None
    every: Text | None = None
    smoothing: Text | None = None
    immobile_below: Text | None = None
    freezing_below: Text | None = None  # In percent.
    shortest: Text | None = None
    margin: Text | None = None
    near: Text | None = None
    following_within: Text | None = None
    facing_within: Text | None = None


def cohort_of(corpus: Corpus, clips: list[ClipRecord], options: Options) -> Cohort:
    thresholds = _thresholds(options)
    _require_scales(corpus, clips, thresholds)
    return Cohort(corpus, [_window(corpus, clip, options) for clip in clips], thresholds)


def _window(corpus: Corpus, clip: ClipRecord, options: Options) -> FrameRange:
    """Return the part of a clip to measure. A clip that ends too soon is refused, since its totals would mislead."""
    if options.start is None and options.end is None:
        return FrameRange.whole(clip)
    if not clip.is_timed:
        raise SettingsError(f"{clip.name} has no times, so it can only be measured whole.")
    start = 0 if options.start is None else duration("start", options.start, allow_zero=True)
    end = math.inf if options.end is None else duration("end", options.end)
    if start >= end:
        raise SettingsError("end should be later than `start`.")
    name, latest = ("start", start) if options.end is None else ("end", end)
    clock = corpus.clock(clip)
    if latest > clock.end + _ROUNDING:
        raise SettingsError(
            f"{name} is past the end of {clip.name}, which lasts {clock.end:.2f} s. "
            "Give an earlier time, or filter that clip out."
        )
    return named(corpus, f"{clip.name}@{start}-{end if options.end else ''}")


def _require_scales(corpus: Corpus, clips: list[ClipRecord], thresholds: Thresholds) -> None:
    """Raise for a threshold in centimetres that some clip has no scale for."""
    unscaled = [clip.name for clip in clips if px_per_cm(corpus, clip) is None]
    for name, length in thresholds.lengths().items():
        if unscaled and length.needs_scale(is_any_scaled=len(unscaled) < len(clips)):
            raise SettingsError(
                f"{name} is in centimetres, but there is no scale for {short_list(unscaled, 3)}. "
                "Draw a known length under Zones, or give it in px or in bodies."
            )


def _thresholds(options: Options) -> Thresholds:
    percent = _number("freezing_below", options.freezing_below, "%")
    if percent is not None and not 0 <= percent <= 100:
        raise SettingsError(f"freezing_below should be from 0 to 100%, not {options.freezing_below!r}.")
    return thresholds_from(
        smoothing=_number("smoothing", options.smoothing),
        immobile_below=options.immobile_below,
        freezing_below=None if percent is None else percent / 100,
        shortest=options.shortest,
        margin=options.margin,
        near=options.near,
        following_within=options.following_within,
        facing_within=_number("facing_within", options.facing_within, "°"),
    )


def _number(name: str, text: str | None, unit: str = "") -> float | None:
    try:
        return None if text is None else float(text.strip().removesuffix(unit))
    except ValueError:
        raise SettingsError(f"{name} should be a number, not {text!r}.") from None
