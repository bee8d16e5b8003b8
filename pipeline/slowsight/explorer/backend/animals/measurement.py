"""One asking of the measures, and the tables that the page shows and exports of it."""

import math
import uuid
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from slowsight.core.clock import SAME_TIME
from slowsight.core.errors import SettingsError
from slowsight.core.table_writing import with_dates_as_text
from slowsight.corpus.metadata import SCALE, with_metadata
from slowsight.engines.base import Engine
from slowsight.explorer.backend.animals.columns import Column, measure_columns
from slowsight.questions.measures.cohort import Cohort
from slowsight.questions.measures.groups import compared, groups_of
from slowsight.questions.measures.measure import Measured
from slowsight.questions.measures.visits import visits

_STRETCH_COLUMNS = [
    Column("clip", "Track", kind="text"),
    Column("label", "Zone or behaviour", kind="text"),
    Column("start", "From", "s"),
    Column("end", "To", "s"),
    Column("length", "Length", "s"),
    Column("start_frame", "First frame", kind="count"),
    Column("last_frame", "Last frame", kind="count"),
    Column("entry", "Counts as an entry", kind="text"),
]


class Sheet(NamedTuple):
    """A table, and those of its columns that are shown and exported. Its index numbers the rows."""

    table: pd.DataFrame
    columns: list[Column]

    def ordered(self, order: str | None) -> "Sheet":
        """Sort by a column, whose name comes after a minus if the greatest is to be first."""
        is_descending = order is not None and order not in self.table
        column = order[1:] if order and is_descending else order
        if column not in self.table:
            return self
        return Sheet(self.table.sort_values(column, ascending=not is_descending, kind="stable"), self.columns)


@dataclass(frozen=True, eq=False)
class Measurement:
    """It holds for as long as the store has its ``stamp``."""

    stamp: str
    cohort: Cohort
    measured: Measured
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    @cached_property
    def animals(self) -> Sheet:
        """The table for each animal, with its metadata."""
        table = with_dates_as_text(self.measured.table)
        units = sorted(table["unit"].unique())
        known = measure_columns(self.cohort, " or ".join(units))
        own = {name: known[name] for name in table}
        shares = {name: 100 * table[name] for name, column in own.items() if column.unit == "%"}
        table = with_metadata(self.cohort.corpus, table).assign(**shares)
        if len(units) == 1:  # The headings say it.
            table = table.drop(columns="unit")
        if len(self.cohort.without_times()) == len(self.cohort.settings):  # Nothing that needs times has a value.
            table = table.drop(columns=[name for name in own if name in table and table[name].isna().all()])
        return Sheet(table, [own.get(name) or _metadata_column(name) for name in table])

    def groups(self, column: str | None) -> Sheet:
        """Return each measure's mean in each group, as the figure by group draws them."""
        parts = []
        for measure in compared(self.cohort, self.measured.table, groups_of(self.cohort, column)):
            heading = measure_columns(self.cohort, measure.unit)[measure.column].heading
            summary = measure.summary().reset_index()
            if measure.has_bins:  # A period that was cut short has no animal in any group.
                summary = summary[summary.groupby("start")["animals"].transform("any")]
            parts.append(summary.assign(measure=heading))
        if not parts:
            raise SettingsError("No animal was found in this footage, so there is nothing to compare.")
        table = pd.concat(parts, ignore_index=True).astype({"group": str})
        columns = [
            Column("measure", "Measure", kind="text"),
            Column("start", "Period from", "s"),
            Column("group", column or "", kind="text"),
            Column("animals", "Animals", meaning="The number of animals that have a value.", kind="count"),
            Column("mean", "Mean"),
            Column("sem", "Standard error", meaning="Of the mean. It needs two animals."),
        ]
        return Sheet(table, [shown for shown in columns if shown.name in table and shown.title])

    def labels(self) -> dict[str, str]:
        """Return a title for each zone and behaviour that has stretches behind its numbers."""
        titles: dict[str, str] = {}
        for column in self.animals.columns:
            if column.behind:
                titles.setdefault(column.behind, column.title)
        return titles

    def stretches(self, label: str | None, row: int | None, engine: Engine) -> Sheet:
        """Return the stretches behind one row's numbers or all, for one zone or behaviour, or for every zone."""
        zones = list(dict.fromkeys(name for setting in self.cohort.settings for name in setting.zones))
        if label is None and not zones:
            raise SettingsError("There are no zones, and so no visits. Draw some under Zones.")
        if label is not None and label not in self.labels():
            raise SettingsError(f"{label!r:.60} is not in the table of measures.")
        labels = zones if label is None else [label]
        table = visits(self.cohort, labels, engine) if row is None else self._behind(row, labels, engine)
        table = table.reset_index(drop=True).assign(
            length=lambda bouts: (bouts["end"] - bouts["start"]).round(9),
            last_frame=lambda bouts: bouts["stop_frame"] - 1,
            entry=lambda bouts: np.where(bouts["entry"], "yes", "no"),
        )
        is_untimed = table["clip"].isin(self.cohort.without_times())
        table[["start", "end", "length"]] = table[["start", "end", "length"]].astype(float).mask(is_untimed, np.nan)
        own = [column for column in _STRETCH_COLUMNS if column.name != "entry" or label is None or label in zones]
        joined = with_metadata(self.cohort.corpus, table)
        return Sheet(joined, own + [_metadata_column(name) for name in joined if name not in table])

    def _behind(self, row: int, labels: list[str], engine: Engine) -> pd.DataFrame:
        """Return the bouts in one row's clips, cut to its period."""
        parts = self.measured.parts_of(row)
        if not parts:
            raise SettingsError(f"The table of measures has no row {row}.")
        corpus = self.cohort.corpus
        ranges = [frames for setting in self.cohort.settings if setting.clip.name in parts for frames in setting.ranges]
        table = visits(Cohort(corpus, ranges, self.cohort.thresholds), labels, engine)
        begins = table["clip"].map({name: start for name, (start, _) in parts.items()}).astype(float)
        ends = table["clip"].map({name: end for name, (_, end) in parts.items()}).astype(float)
        cut = table.assign(
            start=np.maximum(table["start"], begins),
            end=np.minimum(table["end"], ends),
            entry=table["entry"] & (table["start"] >= begins - SAME_TIME),
        )
        cut = cut[cut["end"] - cut["start"] > SAME_TIME].copy()
        if len(cut) and all(math.isfinite(end) for _, end in parts.values()):
            clocks = {name: corpus.clock(corpus.names.one(name)) for name in parts}
            times = cut[["clip", "start", "end"]].to_numpy().tolist()
            cut[["start_frame", "stop_frame"]] = [clocks[name].frames(start, end) for name, start, end in times]
        return cut


def _metadata_column(name: str) -> Column:
    if name == SCALE:
        return Column(name, "Scale", "px/cm", "The video's pixels in one centimetre.")
    return Column(name, name, kind="text")
