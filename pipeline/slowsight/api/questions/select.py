"""`select`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from slowsight.api.arguments import features_in
from slowsight.api.base import PathLike, StoreBase, WhichModel
from slowsight.api.options import (
    COUNT,
    FEATURES,
    INPUT,
    OUTPUT,
    Option,
)
from slowsight.api.registry import Gives, HelpSection, question
from slowsight.core.errors import SettingsError

if TYPE_CHECKING:
    import pandas as pd


class SelectMethods(StoreBase):
    @question(
        "Pick N frames that cover the footage, for labelling.",
        HelpSection.LABEL,
        Gives.FRAMES,
        Option("n", COUNT, positional=True, flags=("-n", "--n")),
        Option("by", FEATURES, "What the frames should differ in: appearance (default), or a source of features."),
        Option("earlier", INPUT, "Add to the frames in this table. Repeat the flag for more tables.", repeated=True),
        Option("html", OUTPUT, "Also write a gallery to this HTML file."),
        title="Frames",
    )
    def select(
        self,
        n: int,
        *,
        within: str | Iterable[str] | None = None,
        by: str = "appearance",
        earlier: "pd.DataFrame | PathLike | Iterable[pd.DataFrame | PathLike] | None" = None,
        html: PathLike | None = None,
        model: WhichModel = None,
    ) -> "pd.DataFrame":
        """Pick frames that cover the footage, rare poses and events included, for labelling.

        Sharp frames that show a subject come first. The clips share the picks, and footage that several clips have
        is picked from only once.

        Parameters
        ----------
        n
            The number of frames, up to 2,000. There are fewer, with a warning, if the rest would be near-copies.
        within
            Clips, globs, or ranges such as ``"CLIP@12:00-15:00"`` and ``"CLIP#100-900"``. By default, every clip.
        by
            What the frames should differ in: appearance, or the source of features of this name.
        earlier
            One or several tables of frames that are already chosen. The new frames cover what the tables leave out,
            and repeat none of their frames in a copy of its clip either.
        html
            A file in which to write a gallery of the frames.
        model
            A model's id, its first few letters, or one of `models`. By default, the current model.

        Returns
        -------
        pandas.DataFrame
            The new frames in order: ``clip``, ``frame``, ``time``, and ``source_frame``, which is the frame's number
            in its source. The two numbers differ only in a clip that was stored with ``fps``.

        Examples
        --------
        >>> store = slowsight.open("lab")
        >>> first = store.select(6)
        >>> list(first), first["clip"].nunique()
        (['clip', 'frame', 'time', 'source_frame'], 3)
        >>> len(store.select(4, earlier=first).merge(first))
        0
        """
        from slowsight.api.outputs import write_page
        from slowsight.features.layers import FINE
        from slowsight.features.registry import sources_by_name
        from slowsight.output.rows import read_rows
        from slowsight.questions.select.selection import MOST_FRAMES, select

        if n > MOST_FRAMES:
            raise SettingsError(f"n can be at most {MOST_FRAMES:,}, not {n:,}. Select more with `within` or `earlier`.")
        features = features_in("by", by) or "appearance"
        if features == "motion":
            raise SettingsError("select picks single frames, which show no motion. Select by appearance.")
        inquiry = self._inquiry(within, html, model)
        inquiry.go_by(features)
        source = FINE if features == "appearance" else sources_by_name(inquiry.corpus)[features]
        earlier_frames = []
        for table in _as_list(earlier):
            earlier_frames += [row.frame for row in read_rows(inquiry.corpus, table, skip_removed=True)]
        earlier_frames = inquiry.corpus.having_frames(earlier_frames, may_be_none=True)
        with self._engine() as engine:
            chosen = select(inquiry.corpus, inquiry.ranges, int(n), earlier_frames, source, engine)
        if inquiry.page:
            from slowsight.output.display.stills import selection_page

            write_page(inquiry.page, selection_page(inquiry.corpus, chosen))
        return chosen


def _as_list(tables: Any) -> list[Any]:
    """Return no table, one table or several tables as a list."""
    import pandas as pd

    if tables is None:
        return []
    if isinstance(tables, pd.DataFrame | str) or not isinstance(tables, Iterable):
        return [tables]
    return list(tables)
