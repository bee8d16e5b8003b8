"""The output of `audit`."""

from typing import TYPE_CHECKING

from slowsight.cli.answers.presenter import Presenter
from slowsight.core.text import paragraphs

if TYPE_CHECKING:
    import pandas as pd

_NEXT_STEP = (
    "Write these to a file with --csv, and see them with --html or --save. Fill in each label without looking at the\n"
    "bouts: none for no label, a + b for several, and ? if you cannot tell. Then give both files to `estimate`."
)


class AuditPresenter(Presenter):
    def text(self, answer: "pd.DataFrame") -> str:
        return paragraphs(super().text(answer), _NEXT_STEP)
