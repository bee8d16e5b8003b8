"""The output of `events` and `novelty`."""

import json
from typing import TYPE_CHECKING, Any

from slowsight.cli import printing
from slowsight.cli.answers.presenter import Presenter
from slowsight.cli.outcome import Outcome

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from slowsight.library import Store

_MOST_ROWS = 10


class EventsPresenter(Presenter):
    def text(self, answer: "pd.DataFrame") -> str:
        kinds = ["kind"] if "kind" in answer else []
        return printing.bouts(self.question.title, answer, [*kinds, *(self.question.columns or ())])

    def csv(self, answer: "pd.DataFrame", arguments: dict[str, Any]) -> printing.Csv:
        if not arguments["within"]:
            return printing.csv(answer)
        # Without this column, `summarise` could not tell the quiet footage from the footage that was left out.
        within = json.dumps(arguments["within"], ensure_ascii=False)
        return printing.csv(answer.assign(within=within))


class NoveltyPresenter(Presenter):
    def outcome(self, store: "Store", arguments: dict[str, Any], as_csv: bool) -> Outcome:
        peaks = _peaks(store.novelty(**arguments))
        strongest = peaks.nlargest(_MOST_ROWS, "score").round({"score": 1, "x": 0, "y": 0})
        text = printing.csv(peaks) if as_csv else printing.first_rows("The most unusual frames", strongest)
        return Outcome(lambda: self.json(peaks), text)


def _peaks(novelty: "xr.DataArray") -> "pd.DataFrame":
    """Return each frame's greatest score and its place. A frame in which all is usual has no place."""
    import pandas as pd
    import xarray as xr

    by_row = novelty.max("x", skipna=False).fillna(0)
    by_column = novelty.max("y", skipna=False).fillna(0)
    lazy = {"score": by_row.max("y"), "column": by_column.argmax("x"), "row": by_row.argmax("y")}
    peaks = xr.Dataset(lazy).compute()
    is_unusual = peaks.score.values > 1
    table = pd.DataFrame({"frame": range(len(is_unusual)), "time": novelty.time.values})
    table["score"] = peaks.score.where(peaks.score > 0).values.astype(float)
    table["x"] = pd.Series(novelty.x.values[peaks.column.values]).where(is_unusual)
    table["y"] = pd.Series(novelty.y.values[peaks.row.values]).where(is_unusual)
    return table
