"""The page on which an audit's frames are checked."""

from collections.abc import Sequence

import pandas as pd

from slowsight.corpus.corpus import Corpus
from slowsight.output.display.pages import render
from slowsight.output.display.stills import Stills


def audit_page(corpus: Corpus, table: pd.DataFrame, labels: Sequence[str]) -> str:
    """Return a page of HTML with the frames by their lines. It names no clip, since a name may tell the group."""
    clips = {name: corpus.names.one(name) for name in table["clip"].unique()}
    return render("audit", frames=Stills(corpus).of_rows(clips, table.to_dict("records")), labels=labels)
