"""The measures by group: a value for each animal, and each group's mean and standard error."""

from typing import Any, NamedTuple

import pandas as pd

from slowsight.core.tables import text_of
from slowsight.corpus.metadata import metadata_of, value_called
from slowsight.questions.measures.cohort import Cohort
from slowsight.store.records import unused_name

USUAL_GROUP = "group"  # The column of the metadata that animals are grouped by, unless another is named.
_ANIMAL = "animal"  # The column that tells which clips show the same animal.
_NO_GROUP = "no group"
_WHOLE_BIN = 0.95  # A bin with less than this share of the longest one's time is left out.


class Compared(NamedTuple):
    """One measure of each animal. Its values are indexed by group, by animal, and by the start of any bin."""

    column: str
    unit: str  # Of a length. It is empty for any other measure.
    values: pd.Series

    @property
    def has_bins(self) -> bool:
        return "start" in self.values.index.names

    def summary(self) -> pd.DataFrame:
        """Return the number of ``animals`` that have a value, their ``mean`` and its ``sem``, by bin and group."""
        levels = ["start", "group"] if self.has_bins else ["group"]
        return self.values.groupby(level=levels, observed=True).agg(animals="count", mean="mean", sem="sem")


def groups_of(cohort: Cohort, column: str | None) -> dict[str, str]:
    """Return each clip's group as text, in order of group. Without a column, all are in a group with no name."""
    values = {
        setting.clip.name: metadata_of(cohort.corpus, setting.clip).get(column) if column else ""
        for setting in cohort.settings
    }
    # Numbers, such as doses, go in their own order, and not in that of their digits.
    ordered = sorted(values, key=lambda clip: (values[clip] is None, isinstance(values[clip], str), values[clip] or 0))
    taken = {_NO_GROUP}
    names: dict[Any, str] = {None: _NO_GROUP}
    for clip in ordered:
        if values[clip] not in names:
            names[values[clip]] = unused_name(text_of(values[clip]), taken)
    return {clip: names[values[clip]] for clip in ordered}


def compared(cohort: Cohort, table: pd.DataFrame, groups: dict[str, str]) -> list[Compared]:
    """Return each measure that has any value, from a table that the metadata has not joined.

    The clips of one ``animal`` in one group are averaged, so that no animal counts twice.
    """
    group_type = pd.CategoricalDtype(list(dict.fromkeys(groups.values())))
    animals = _animals(cohort, table)
    keys = [table["clip"].map(groups).astype(group_type).rename("group"), animals.rename("animal")]
    has_bins = "start" in table and _elapsed(table, animals).nunique() > 1
    if has_bins:
        keys.append(_elapsed(table, animals).rename("start"))
    measures = []
    for (column, unit), values in _comparable(table, has_bins).items():
        if values.notna().any():
            measures.append(Compared(column, unit, values.groupby(keys, observed=True).mean()))
    return measures


def _animals(cohort: Cohort, table: pd.DataFrame) -> pd.Series:
    """Return whom each row is about: the metadata's animal, or else the camera whose bin it is, or else the clip."""
    animals = {setting.clip.name: value_called(cohort.corpus, setting.clip, _ANIMAL) for setting in cohort.settings}
    named = table["clip"].map({clip: text_of(animal) for clip, animal in animals.items() if animal is not None})
    cameras = table["camera"] if "camera" in table else table["clip"]
    return named.where(named.notna(), cameras.where(cameras.notna(), table["clip"]))


def _elapsed(table: pd.DataFrame, animals: pd.Series) -> pd.Series:
    """Return when each bin starts: in its clip, or where bins follow the clock, after the animal's first bin."""
    if "camera" not in table:
        return table["start"]
    moments = pd.to_datetime(table["clock"], utc=True)
    since_first = (moments - moments.groupby(animals).transform("min")).dt.total_seconds()
    return since_first.where(table["camera"].notna(), table["start"])


def _comparable(table: pd.DataFrame, has_bins: bool) -> dict[tuple[str, str], pd.Series]:
    """Return the values to compare, by their column and their unit of length. Centimetres and pixels stay apart."""
    kinds = {"seconds", "frames", "entries"}
    if has_bins:  # The totals of a bin that was cut short would look like a decline.
        table = table.where(table["seconds"] >= _WHOLE_BIN * table["seconds"].max())
    else:
        kinds.add("latency")
    missing = table["missing_seconds"]
    table = table.where(table["found"] > 0).assign(missing_seconds=missing)  # Its zeros would look like rest.
    values = {}
    for name in ("distance", "mean_speed", "neighbour_distance"):
        for unit in table["unit"].dropna().unique() if name in table else ():
            values[name, unit] = table[name].where(table["unit"] == unit)
    for name in table.columns[table.columns.get_loc("mean_speed") + 1 :]:
        subject, _, kind = name.rpartition("_")
        is_left_out = subject == "doubtful" or (subject == "missing" and not table[name].any())
        if subject and kind in kinds and not is_left_out:
            values[name, ""] = table[name]
    return values
