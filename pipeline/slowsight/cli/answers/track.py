"""The output of `track`."""

import math
from typing import TYPE_CHECKING

from slowsight.cli import printing
from slowsight.cli.answers.presenter import Presenter
from slowsight.cli.printing import Data
from slowsight.core.text import clock, count, paragraphs

if TYPE_CHECKING:
    import pandas as pd


_MOST_ROWS = 10


class TrackPresenter(Presenter):
    def text(self, answer: "pd.DataFrame") -> str:
        rows = [_pose_row(pose) for pose in answer.head(_MOST_ROWS).to_dict("records")]
        doubted = (answer.found & (answer.confidence < 0.5)).sum()
        return paragraphs(
            f"Found in {answer.found.sum():,} of {count(len(answer), 'frame')}, and in doubt in {doubted:,} of those. "
            f"It travelled {answer.attrs['distance']:,.0f} source pixels.",
            printing.listing(list(answer), rows) + printing.more_rows(len(answer) - len(rows)),
        )


def _pose_row(pose: Data) -> list[str]:
    def number(column: str, digits: int) -> str:
        return "" if math.isnan(pose[column]) else f"{pose[column]:.{digits}f}"

    found = "yes" if pose["found"] else "no"
    place = [number("x", 1), number("y", 1), number("length", 1), number("heading", 2)]
    return [clock(pose["time"]), *place, found, str(pose["frame"]), number("speed", 1), number("confidence", 2)]
