"""The page of `measure`: its figures, its table, and the thresholds that were used."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from slowsight.output.display import plots
from slowsight.output.display.pages import render
from slowsight.questions.measures.thresholds import Thresholds

_LISTED_ROWS = 200


def page(table: pd.DataFrame, figures: Mapping[str, Figure], thresholds: Thresholds) -> str:
    listed = table.head(_LISTED_ROWS).round(dict.fromkeys(table.select_dtypes("float"), 2))
    pictures = {name: plots.inline(figure) for name, figure in figures.items()}
    return render("measures", pictures=pictures, listed=listed, more=len(table) - len(listed), thresholds=thresholds)
