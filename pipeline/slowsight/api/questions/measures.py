"""`measure` and `visits`."""

from collections.abc import Iterable
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from slowsight.api.base import PathLike, StoreBase
from slowsight.api.options import DURATION, NAME, OUTPUT, Option, ValueKind
from slowsight.api.questions.summary import BY_CLOCK_OPTION, bin_length
from slowsight.api.registry import Gives, HelpSection, question

if TYPE_CHECKING:
    import pandas as pd

_NUMBER = ValueKind("NUMBER", float)
_LENGTH = ValueKind("LENGTH", str)

_THRESHOLD_OPTIONS = (
    Option("smoothing", _NUMBER, "Smooth the path this many times as much as its jitter needs, or 0. Default: 1."),
    Option("immobile_below", _LENGTH, "The speed of immobility, such as 2cm/s. Default: 0.2bodies/s.", "SPEED"),
    Option("freezing_below", _NUMBER, "The share of the pixels that may change in freezing. Default: 0.02.", "SHARE"),
    Option("shortest", DURATION, "The least length of a bout of immobility or freezing. Default: 1s."),
    Option("margin", _LENGTH, "How far a subject may stray from a zone without leaving it. Default: 0.25bodies."),
    Option("near", _LENGTH, "The distance within which two subjects are near, such as 10cm. Default: 2bodies."),
    Option("following_within", _LENGTH, "The distance within which one subject follows another. Default: 3bodies."),
    Option("facing_within", _NUMBER, "The angle to either side within which it faces another. Default: 45.", "DEGREES"),
)


class MeasureMethods(StoreBase):
    @question(
        "Give each animal's distance, speed, rest, time in zones and time with others.",
        HelpSection.WHERE,
        Gives.TABLE,
        Option("every", ValueKind("TIME", str, bin_length), "Give a row for each bin of this length, such as 5min."),
        BY_CLOCK_OPTION,
        Option("html", OUTPUT, "Also write the table and its figures to this HTML file."),
        Option("paths", OUTPUT, "Also draw each animal's path, as PNG, SVG or PDF."),
        Option("occupancy", OUTPUT, "Also draw where the time was spent."),
        Option("groups", OUTPUT, "Also draw each measure by group, with a dot for each animal."),
        Option("group_by", NAME, "The column of the metadata that the figures group by. Default: group.", "COLUMN"),
        *_THRESHOLD_OPTIONS,
        title="Measures",
    )
    def measure(
        self,
        *,
        within: str | Iterable[str] | None = None,
        every: str | float | timedelta | None = None,
        by_clock: bool | None = None,
        html: PathLike | None = None,
        paths: PathLike | None = None,
        occupancy: PathLike | None = None,
        groups: PathLike | None = None,
        group_by: str | None = None,
        smoothing: float | None = None,
        immobile_below: str | float | None = None,
        freezing_below: float | None = None,
        shortest: str | float | timedelta | None = None,
        margin: str | float | None = None,
        near: str | float | None = None,
        following_within: str | float | None = None,
        facing_within: float | None = None,
    ) -> "pd.DataFrame":
        """Measure each subject that was cut out by ``follow`` or ``tracks``. It needs no model.

        A length is text such as ``"2cm"``, ``"5px"`` or ``"0.5bodies"``, or a number in the table's ``unit``.

        Parameters
        ----------
        within
            Clips, globs, ranges such as ``"*@0-5:00"``, or ``"COLUMN=VALUE"``. By default, every subject.
        every
            The length of a bin, such as ``"5min"``. By default, each clip is one row.
        by_clock
            As for `summarise`.
        html
            A file in which to write the table and its figures.
        paths, occupancy, groups
            PNG, SVG or PDF files in which to draw each path, where the time was spent, and each measure by group.
        group_by
            The column of the metadata that the figures group by. By default ``group``, if there is one.
        smoothing
            A multiple of the smoothing that the track's jitter needs. 0 takes the track as it is. By default, 1.
        immobile_below
            The speed below which a subject is immobile, such as ``"2cm/s"``. By default, 0.2 bodies a second.
        freezing_below
            The share of the pixels around a subject that may change in 0.1 s of freezing. By default, 0.02.
        shortest
            The least length of a bout of immobility or of freezing. By default, 1 s.
        margin
            How far a subject may stray from a zone without leaving it. By default, 0.25 bodies.
        near, following_within
            The distances between centres within which a subject is near another, and follows it. By default, 2 and 3
            bodies.
        facing_within
            The degrees to either side of its heading within which a subject faces another. By default, 45.

        Returns
        -------
        pandas.DataFrame
            ``clip`` and its metadata; with ``every``, the bin, as in `summarise`; the ``seconds`` looked at, and
            the share in which the subject was ``found``; the ``unit`` of lengths, ``cm`` or ``px``; ``distance``,
            ``mean_speed``, ``immobile_seconds``, ``freezing_seconds``, ``missing_seconds``, ``doubtful_seconds`` and
            ``body_length``. Each zone adds ``ZONE_seconds``, ``ZONE_entries`` and ``ZONE_latency``. Several subjects in
            one arena add ``neighbour_distance``, ``neighbour_found``, ``near_seconds``, ``facing_seconds`` and
            ``following_seconds``.

        Examples
        --------
        >>> store = slowsight.open("open-field")
        >>> store.ingest("mouse.mp4", follow=1)["counts"]["ingested"]
        1
        >>> store.measure(paths="paths.pdf")[["clip", "found", "unit"]].values.tolist()
        [['mouse.mp4:0', 1.0, 'px']]
        """
        from slowsight.api.measure_figures import MeasureFigures
        from slowsight.corpus.metadata import with_metadata
        from slowsight.questions.measures.cohort import Cohort, measurable
        from slowsight.questions.measures.measure import measure
        from slowsight.questions.measures.thresholds import thresholds_from
        from slowsight.questions.summary import bin_seconds

        thresholds = thresholds_from(
            smoothing, immobile_below, freezing_below, shortest, margin, near, following_within, facing_within
        )
        inquiry = self._inquiry(within, html, needs_model=False)
        cohort = Cohort(inquiry.corpus, measurable(inquiry.corpus, inquiry.ranges), thresholds)
        files = {"paths": paths, "occupancy": occupancy, "groups": groups}
        figures = MeasureFigures(self._connection, cohort, inquiry.page, files, group_by)
        with self._engine() as engine:
            table = measure(cohort, bin_seconds(every), by_clock, engine)
            figures.write(table, engine)
        return with_metadata(inquiry.corpus, table)

    @question(
        "List each animal's visits to zones, or its bouts of rest and with others.",
        HelpSection.WHERE,
        Gives.LABELLED_BOUTS,
        Option("zone", NAME, "List the visits to this zone. Repeat the flag for more. Default: all.", repeated=True),
        Option(
            "behaviour",
            NAME,
            "List the bouts of immobile, freezing, near, facing, following or missing. Repeat the flag for more.",
            repeated=True,
        ),
        *_THRESHOLD_OPTIONS,
        columns=["label"],
    )
    def visits(
        self,
        *,
        within: str | Iterable[str] | None = None,
        zone: str | Iterable[str] | None = None,
        behaviour: str | Iterable[str] | None = None,
        html: PathLike | None = None,
        smoothing: float | None = None,
        immobile_below: str | float | None = None,
        freezing_below: float | None = None,
        shortest: str | float | timedelta | None = None,
        margin: str | float | None = None,
        near: str | float | None = None,
        following_within: str | float | None = None,
        facing_within: float | None = None,
    ) -> "pd.DataFrame":
        """List the bouts behind the numbers of `measure`. Their lengths add up to its seconds. It needs no model.

        Parameters
        ----------
        within
            As for `measure`.
        zone
            One or more zones. If neither this nor ``behaviour`` is given, every zone.
        behaviour
            One or more of ``immobile``, ``freezing``, ``near``, ``facing``, ``following`` and ``missing``.
        html
            A file in which to write a timeline.
        smoothing, immobile_below, freezing_below, shortest, margin, near, following_within, facing_within
            As for `measure`.

        Returns
        -------
        pandas.DataFrame
            Bouts with the ``zone``, and a ``label`` that is the zone or the behaviour. ``entry`` is true where a bout
            begins a visit, and false where a visit goes on after the subject was not found.

        Examples
        --------
        >>> store = slowsight.open("maze")
        >>> store.ingest("mouse.mp4", follow=1)["counts"]["ingested"]
        1
        >>> _ = store.add_zones({"floor": [[0, 0], [160, 0], [160, 120], [0, 120]]})
        >>> store.visits(zone="floor")[["start", "zone", "entry"]].values.tolist()[0][1:]
        ['floor', True]
        """
        from slowsight.questions.measures.cohort import Cohort, measurable
        from slowsight.questions.measures.thresholds import thresholds_from
        from slowsight.questions.measures.visits import labels_asked, visits

        thresholds = thresholds_from(
            smoothing, immobile_below, freezing_below, shortest, margin, near, following_within, facing_within
        )
        inquiry = self._inquiry(within, html, needs_model=False)
        inquiry.ranges = measurable(inquiry.corpus, inquiry.ranges)
        cohort = Cohort(inquiry.corpus, inquiry.ranges, thresholds)
        labels = labels_asked(cohort, _names(zone), _names(behaviour))
        with self._engine() as engine:
            table = visits(cohort, labels, engine)
        return inquiry.bouts("visits", table, absent=labels)


def _names(names: Any) -> list[str]:
    if names is None:
        return []
    if isinstance(names, str) or not isinstance(names, Iterable):
        return [str(names)]
    return [str(name) for name in names]
