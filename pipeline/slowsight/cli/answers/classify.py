"""The output of `classify` and `predictions`."""

from typing import TYPE_CHECKING

from slowsight.cli import printing
from slowsight.cli.answers.presenter import Presenter
from slowsight.cli.printing import Data
from slowsight.core.text import clock, count, paragraphs

if TYPE_CHECKING:
    import pandas as pd


class ClassifyPresenter(Presenter):
    def text(self, answer: "pd.DataFrame") -> str:
        labels = [_label_row(label) for label in answer.attrs["accuracy"]]
        suggestions = [_suggestion_row(bout) for bout in answer.attrs["to_label"]]
        return paragraphs(
            super().text(answer),
            printing.titled("Labels", ["label", "ranges", "predicted", "accuracy", "chance"], labels),
            f"It uses {', '.join(answer.attrs['learned_from'])}.\n{answer.attrs['tested']}",
            printing.titled("Most worth labelling next", ["range", "time", "guess", "confidence"], suggestions),
        )


def _label_row(label: Data) -> list[str]:
    predicted = count(label["frames"], "frame") if label["seconds"] is None else f"{label['seconds']:,.1f} s"
    if label["accuracy"] is not None:
        scores = [f"{label['accuracy']:.0%}", f"{label['chance']:.0%}"]
    else:
        scores = ["needs two ranges" if label["held_out"] else "untested", ""]
    return [label["label"], f"{label['ranges']:,}", predicted, *scores]


def _suggestion_row(bout: Data) -> list[str]:
    frames = f"{bout['clip']}#{bout['start_frame']}-{bout['stop_frame']}"
    return [frames, clock(bout["start"]), bout["label"], f"{bout['confidence']:.2f}"]
