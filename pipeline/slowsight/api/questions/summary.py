"""`summarise` and `timeline`, which take any table of bouts or of labels."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from slowsight.api.base import PathLike, StoreBase
from slowsight.api.options import (
    INPUT,
    SWITCH,
    Option,
    ValueKind,
)
from slowsight.api.registry import Gives, HelpSection, question

if TYPE_CHECKING:
    import pandas as pd

BOUTS_OPTION = Option("bouts", INPUT, metavar="BOUTS.csv", positional=True, flags=("--bouts",))
BY_CLOCK_OPTION = Option(
    "by_clock",
    SWITCH,
    "Go by the clock across a camera's files (default), or from each clip's first frame (default for a trial).",
    flags=("--by-clock/--from-start",),
)


def bin_length(name: str, every: Any) -> float:
    """Return the seconds in a bin of a summary, or raise if ``every`` is no length of a bin."""
    from slowsight.questions.summary import bin_seconds

    return bin_seconds(every)


class SummaryMethods(StoreBase):
    @question(
        "Give the seconds, bouts and mean length of each label, by clip or camera and bin of time.",
        HelpSection.WHEN,
        Gives.TABLE,
        BOUTS_OPTION,
        Option(
            "every", ValueKind("TIME", str, bin_length), "The length of a bin, such as 5min, or clip. Default: 60s."
        ),
        BY_CLOCK_OPTION,
        title="Time spent",
        computes=False,
    )
    def summarise(
        self,
        bouts: "pd.DataFrame | PathLike",
        every: str | float | timedelta | None = "60s",
        *,
        within: str | Iterable[str] | None = None,
        by_clock: bool | None = None,
        encoding: str | None = None,
    ) -> "pd.DataFrame":
        """Give the time spent on each label or state, in each clip and each bin of time.

        Parameters
        ----------
        bouts
            Any table of bouts, or any table of labels that `classify` takes, as a DataFrame or a file.
        every
            The length of a bin: seconds, or a text such as ``"90s"``, ``"5min"`` or ``"1h"``. None, or
            ``"clip"``, gives one bin for each clip.
        within
            The footage that was looked at, to which the bouts are cut. By default, that is what the question examined,
            or the clips that a table of labels names.
        by_clock
            Whether bins follow the clock across a camera's files, or count from each clip's first frame. By default
            they follow it where the start is known, but for a trial's bins of under an hour.
        encoding
            The file's text encoding. By default it is detected.

        Returns
        -------
        pandas.DataFrame
            ``clip``, the bin's ``start`` and ``end``, the ``label`` or ``state``, its ``seconds`` in the bin, and the
            seconds ``observed`` there. Zero means looked at and not found. ``bouts`` and ``mean_length`` count the
            bouts that start in the bin. Labels that name their animal give a column ``subject``. Where the start is
            known, ``clock`` is the bin's date and time, and bins that follow the clock have ``camera``. A clip without
            times has ``frames`` in place of seconds. Any metadata comes after ``clip``.

        Examples
        --------
        >>> store = slowsight.open("porch")
        >>> store.summarise(store.events(), every="4s")[["start", "label", "bouts"]].values.tolist()
        [[0.0, 'event', 1], [4.0, 'event', 1], [8.0, 'event', 1], [12.0, 'event', 0]]
        """
        from slowsight.corpus.corpus import Corpus
        from slowsight.output.display.origin import coverage_of
        from slowsight.questions.summary import bin_seconds, summarise
        from slowsight.questions.summary_input import read_bouts, say_what_is_assumed

        corpus = Corpus(self._existing())
        coverage = coverage_of(bouts)
        table, absent_labels = read_bouts(corpus, bouts, coverage, encoding, within)
        if within is None and coverage is None:
            say_what_is_assumed(corpus, table)
        return summarise(corpus, table, bin_seconds(every), absent_labels, by_clock)

    def timeline(
        self,
        bouts: "pd.DataFrame | PathLike",
        path: PathLike | None = None,
        *,
        by_clock: bool | None = None,
        encoding: str | None = None,
    ) -> "pd.DataFrame":
        """Draw any table of bouts or of labels as a timeline.

        Parameters
        ----------
        bouts
            As for `summarise`.
        path
            An image file, such as a PNG or a PDF, or an HTML page. A notebook shows the picture without a file.
        by_clock
            Whether to draw a band for each camera along the clock, or one for each clip from its first frame. By
            default it goes by the clock if every clip has one, none is a trial, and a camera has several.
        encoding
            As for `summarise`.

        Returns
        -------
        pandas.DataFrame
            The bouts that were drawn.

        Examples
        --------
        >>> store = slowsight.open("porch")
        >>> len(store.timeline(store.events(), "events.pdf"))
        3
        """
        from slowsight.annotations.marks import mark_table
        from slowsight.api.outputs import PAGE_SUFFIXES, PICTURE_SUFFIXES, drawable_bouts, write_timeline
        from slowsight.corpus.corpus import Corpus
        from slowsight.output.display.origin import coverage_of, origin_of, set_origin
        from slowsight.questions.summary_input import read_bouts

        target = self._connection.output_path(path, PICTURE_SUFFIXES + PAGE_SUFFIXES) if path else None
        corpus = Corpus(self._existing())
        table, _ = read_bouts(corpus, bouts, coverage_of(bouts), encoding)
        rows = mark_table(table.marks, table.column)
        drawn = drawable_bouts(corpus, rows, None, "timeline", table.looked_at)
        set_origin(drawn, replace(origin_of(drawn), by_clock=by_clock))
        if target:
            write_timeline(target, drawn)
        return drawn
