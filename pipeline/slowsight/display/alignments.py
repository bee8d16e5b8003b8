"""The picture of an alignment: its path over the similarity of all pairs, and some matched frames."""

import numpy as np
from matplotlib.figure import Figure

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.display.stills import stills
from slowsight.media.recording import spread
from slowsight.text import clock, escaped, printable, shortened
from slowsight.timeline.alignment import Alignment

_PAIRS, _PATH = 6, "#d9822b"


def figure(corpus: Corpus, frames: FrameRange, other: FrameRange, found: Alignment) -> Figure:
    table = found.table
    shown = table.iloc[spread(len(table), 2 * _PAIRS + 1)[1::2]]
    whole = Figure((10, 7.6), layout="constrained")
    halves = whole.add_gridspec(2, 1, height_ratios=(5, 3))
    above, below = whole.add_subfigure(halves[0]), whole.add_subfigure(halves[1])
    path, likeness = above.subplots(2, 1, sharex=True, height_ratios=(4, 1))
    extent = frames.start - 0.5, frames.stop - 0.5, other.start - 0.5, other.stop - 0.5
    path.imshow(found.overview.T, cmap="Blues", vmin=0, vmax=1, origin="lower", extent=extent, aspect="auto")
    path.plot(table.frame, table.other_frame, color=_PATH, linewidth=1.2)
    path.plot(shown.frame, shown.other_frame, "o", color=_PATH, markeredgecolor="white")
    path.set_ylabel(f"frame of {_name(other)}", parse_math=False)
    likeness.plot(table.frame, table.similarity, color=_PATH, linewidth=0.8)
    likeness.set(ylabel="similarity", ylim=(min(0, table.similarity.min()), 1.05))
    likeness.set_xlabel(f"frame of {_name(frames)}", parse_math=False)

    grid = below.subplots(2, len(shown), squeeze=False)
    sides = (frames, shown.frame, shown.time), (other, shown.other_frame, shown.other_time)
    for row, (own, numbers, times) in zip(grid, sides, strict=True):
        pictures = stills(corpus, [(own.clip, number) for number in numbers])
        for axes, still, number, time in zip(row, pictures, numbers, times, strict=True):
            axes.imshow(np.broadcast_to(still.pixels, (*still.pixels.shape[:2], 3)))
            axes.set_title(f"#{number}, {clock(time)}" + ", stored" * bool(still.note), fontsize="small")
            axes.set(xticks=[], yticks=[])
        row[0].set_ylabel(_name(own, 16), fontsize="small", parse_math=False)
    return whole


def _name(frames: FrameRange, limit: int = 40) -> str:
    return escaped(printable(shortened(frames.clip.name, limit)))
