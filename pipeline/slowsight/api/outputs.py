"""The pages and pictures that any question may write."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from slowsight.core.atomic import replacing
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.coverage import Coverage
from slowsight.corpus.ranges import FrameRange
from slowsight.store.records import ClipRecord

if TYPE_CHECKING:
    import pandas as pd

PAGE_SUFFIXES = (".html", ".htm")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".pdf", ".svg")


def write_page(path: Path, page: str) -> None:
    """Write an HTML page whole, or not at all."""
    with replacing(path) as draft:
        draft.write_text(page, "utf-8")


def drawable_bouts(
    corpus: Corpus,
    table: "pd.DataFrame",
    page: Path | None,
    title: str,
    looked_at: Sequence[FrameRange] | None = None,
    absent: Sequence[str] = (),
) -> "pd.DataFrame":
    """Return bouts with their metadata, which a notebook draws, and write their page if one is wanted.

    ``looked_at`` is the footage that the question examined. The ``absent`` labels get zeros if no row has them.
    """
    from slowsight.corpus.metadata import with_metadata
    from slowsight.corpus.wall_clock import with_clock
    from slowsight.output.display.timelines import Bouts, timeline_page

    coverage = None if looked_at is None else Coverage.of(table, looked_at, absent)
    bouts = Bouts.of(corpus, with_metadata(corpus, with_clock(corpus, table)), coverage)
    if page:
        write_page(page, timeline_page(bouts, title))
    return bouts


def write_timeline(path: Path, bouts: "pd.DataFrame") -> None:
    """Draw drawable bouts as a page or as a picture, whichever the path's suffix says."""
    from slowsight.output.display import plots
    from slowsight.output.display.timelines import timeline_figure, timeline_page

    if path.suffix.lower() in PAGE_SUFFIXES:
        write_page(path, timeline_page(bouts, "timeline"))
    else:
        plots.save(timeline_figure(bouts), path)


def write_track_picture(path: Path, corpus: Corpus, clip: ClipRecord, track: "pd.DataFrame") -> None:
    """Draw a subject's track over the background."""
    from slowsight.corpus.stored_scenes import scene_of
    from slowsight.output.display import plots, subjects
    from slowsight.store.tracks import POSE_FIELDS

    assert clip.reading.arena is not None  # Every clip with a track has an arena.
    unit = "seconds" if clip.rate else "frame"
    times = track["time"].to_numpy()
    poses = track[POSE_FIELDS].to_numpy()
    figure = subjects.path(clip.name, scene_of(corpus, clip), clip.reading.arena, times, poses, unit)
    plots.save(figure, path)
