"""The picture of an alignment: its path over the similarity of all pairs, and some matched frames."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from slowsight.core.text import clock, escaped, printable, shortened
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.output.display.stills import Stills
from slowsight.questions.align.alignment import Alignment
from slowsight.readers.recording import spread

_SHOWN_PAIRS = 6
_PATH_COLOUR = "#d9822b"


def figure(corpus: Corpus, frames: FrameRange, other: FrameRange, alignment: Alignment) -> Figure:
    """Draw the path above, and below it some pairs of frames from along the path."""
    table = alignment.table
    middles_of_equal_parts = spread(len(table), 2 * _SHOWN_PAIRS + 1)[1::2]
    pairs = table.iloc[middles_of_equal_parts]

    whole = Figure((10, 7.6), layout="constrained")
    halves = whole.add_gridspec(2, 1, height_ratios=(5, 3))
    above = whole.add_subfigure(halves[0])
    below = whole.add_subfigure(halves[1])
    _draw_path(above, frames, other, alignment, pairs)
    top_row, bottom_row = below.subplots(2, len(pairs), squeeze=False)
    _draw_frames(top_row, corpus, frames, pairs.frame, pairs.time)
    _draw_frames(bottom_row, corpus, other, pairs.other_frame, pairs.other_time)
    return whole


def _draw_path(
    panel: SubFigure, frames: FrameRange, other: FrameRange, alignment: Alignment, pairs: pd.DataFrame
) -> None:
    table = alignment.table
    path, similarity = panel.subplots(2, 1, sharex=True, height_ratios=(4, 1))

    extent = frames.start - 0.5, frames.stop - 0.5, other.start - 0.5, other.stop - 0.5
    path.imshow(alignment.overview.T, cmap="Blues", vmin=0, vmax=1, origin="lower", extent=extent, aspect="auto")
    path.plot(table.frame, table.other_frame, color=_PATH_COLOUR, linewidth=1.2)
    path.plot(pairs.frame, pairs.other_frame, "o", color=_PATH_COLOUR, markeredgecolor="white")
    path.set_ylabel(f"frame of {_clip_name(other)}", parse_math=False)

    similarity.plot(table.frame, table.similarity, color=_PATH_COLOUR, linewidth=0.8)
    similarity.set(ylabel="similarity", ylim=(min(0, table.similarity.min()), 1.05))
    similarity.set_xlabel(f"frame of {_clip_name(frames)}", parse_math=False)


def _draw_frames(row: Sequence[Axes], corpus: Corpus, frames: FrameRange, numbers: pd.Series, times: pd.Series) -> None:
    stills = Stills(corpus)
    asked = [stills.of(frames.clip, number) for number in numbers]
    for axes, get_still, number, time in zip(row, asked, numbers, times, strict=True):
        still = get_still()
        height, width = still.pixels.shape[:2]
        axes.imshow(np.broadcast_to(still.pixels, (height, width, 3)))
        title = f"#{number}, {clock(time)}"
        if still.note:
            title += ", stored"
        axes.set_title(title, fontsize="small")
        axes.set(xticks=[], yticks=[])
    row[0].set_ylabel(_clip_name(frames, most_letters=16), fontsize="small", parse_math=False)


def _clip_name(frames: FrameRange, most_letters: int = 40) -> str:
    return escaped(printable(shortened(frames.clip.name, most_letters)))
