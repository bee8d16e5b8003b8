"""The pages and pictures that any question may write."""

from pathlib import Path
from typing import TYPE_CHECKING

from slowsight.atomic import replacing
from slowsight.corpus.corpus import Corpus
from slowsight.store.records import ClipRecord

if TYPE_CHECKING:
    import pandas as pd

PAGE_SUFFIXES = (".html", ".htm")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".pdf", ".svg")


def write_page(path: Path, page: str) -> None:
    with replacing(path) as draft:
        draft.write_text(page, "utf-8")


def shown(corpus: Corpus, table: "pd.DataFrame", page: Path | None, title: str, *asked: ClipRecord) -> "pd.DataFrame":
    """Return bouts that a notebook draws, and write their page if one is wanted."""
    from slowsight.display.timelines import Bouts

    bouts = Bouts.of(corpus, table, asked)
    if page:
        write_page(page, bouts._page(title))
    return bouts
