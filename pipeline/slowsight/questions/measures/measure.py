"""The table of measures: a row for each subject, or for each bin of its time."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from slowsight.core.arrays import Array
from slowsight.core.intervals import Intervals
from slowsight.core.logs import log
from slowsight.core.text import short_list
from slowsight.corpus.bins import MOST_ROWS, bins_of, bins_table, too_many_rows
from slowsight.engines.base import Engine
from slowsight.questions.measures.cohort import Cohort
from slowsight.questions.measures.sums import Sums, sums_of
from slowsight.questions.measures.visits import SOCIAL, why_unknown

WELL_FOUND = 0.95  # A subject that is found for less than this share of its time gets a warning.
_OFTEN_DOUBTED = 0.1  # So does one that is in doubt for more than this share.
# So does a body that is this many times shorter than another. A female spider can be four times as long as her male.
SIZE_RATIO = 5


class Shortfalls(NamedTuple):
    """The clips whose rows have to be read with care."""

    often_lost: list[str]
    often_doubted: list[str]
    without_freezing: list[str]
    far_shorter: list[str]  # Their bodies are far shorter than those of `far_longer`. Either may be no animal's.
    far_longer: list[str]


class Measured(NamedTuple):
    """The table of measures, with what is known of its rows."""

    table: pd.DataFrame
    rows: dict[str, slice]  # The rows that each clip has a part in.
    edges: dict[str, Array]  # The edges of those rows' bins, in the clip's seconds. It is empty if there are no bins.
    shortfalls: Shortfalls

    def parts_of(self, row: int) -> dict[str, tuple[float, float]]:
        """Return the clips that a row adds up, each with the seconds between which it counts."""
        parts = {}
        for name, own in self.rows.items():
            if own.start <= row < own.stop:
                start, end = self.edges[name][row - own.start :][:2].tolist() if self.edges else (0, math.inf)
                parts[name] = start, end
        return parts


def measure(cohort: Cohort, every: float, by_clock: bool | None, engine: Engine) -> pd.DataFrame:
    """Return the table that `measured` makes, and warn of its shortfalls."""
    result = measured(cohort, every, by_clock, engine)
    _warn_of_shortfalls(cohort, result.shortfalls)
    return result.table


def measured(cohort: Cohort, every: float, by_clock: bool | None, engine: Engine) -> Measured:
    """Make a row for each subject and each bin of ``every`` seconds, which is infinite for one row a subject."""
    names = [setting.clip.name for setting in cohort.settings]
    edges: dict[str, Array] = {}
    if math.isinf(every):
        table = pd.DataFrame({"clip": names})
        rows = {name: slice(row, row + 1) for row, name in enumerate(names)}
    else:
        table, rows, edges = _bins(cohort, every, by_clock)
    sums = cohort.each(engine, sums_of, {name: {"edges": own} for name, own in edges.items()})
    units = table["clip"].map({setting.clip.name: setting.unit for setting in cohort.settings})
    columns = _columns(cohort, _added(sums, [rows[name] for name in names], len(table)), units)
    table = pd.concat([table, pd.DataFrame(columns)], axis=1)
    if cohort.without_times():
        _count_frames(table, cohort.without_times())
    return Measured(table, rows, edges, _shortfalls(cohort, sums))


def _bins(
    cohort: Cohort, every: float, by_clock: bool | None
) -> tuple[pd.DataFrame, dict[str, slice], dict[str, Array]]:
    """Return the table of bins, and for each clip its rows in it, and their edges in the clip's seconds."""
    observed = {}
    for setting in cohort.settings:
        frames = Intervals((frames.start, frames.stop) for frames in setting.ranges)
        observed[setting.clip.name] = cohort.corpus.clock(setting.clip).time_in(frames)
    all_bins = []
    rows = {}
    edges = {}
    first_row = 0
    for bins in bins_of(cohort.corpus, observed, every, by_clock):
        all_bins.append(bins)
        for clip in bins.clips:
            own, starts, ends = bins.of_clip(clip)
            rows[clip.name] = slice(first_row + own.start, first_row + own.stop)
            edges[clip.name] = np.append(starts, ends[-1])  # Nothing was observed between one bin and the next.
        first_row += len(bins)
        if first_row > MOST_ROWS:
            raise too_many_rows(every)
    return bins_table(all_bins), rows, edges


def _added(sums: Sequence[Sums], rows: Sequence[slice], length: int) -> Sums:
    """Add up the clips' sums in their rows of the table. Where no clip has a value, it is NaN."""
    empty = partial(np.full, length, np.nan)
    added = Sums(defaultdict(empty), defaultdict(empty), empty())
    for own, place in zip(sums, rows, strict=True):
        for name, values in own.totals.items():
            so_far = added.totals[name][place]
            added.totals[name][place] = np.where(np.isnan(so_far), values, so_far + values)
        for name, values in own.firsts.items():
            added.firsts[name][place] = np.fmin(added.firsts[name][place], values)
        added.begins[place] = np.fmin(added.begins[place], own.begins)
    return added


def _columns(cohort: Cohort, sums: Sums, units: pd.Series) -> dict[str, Array]:
    totals = sums.totals

    def seconds(*names: str) -> dict[str, Array]:
        return {f"{name}_seconds": totals[f"{name}_seconds"].round(9) for name in names}

    def ratio(above: str, below: str) -> Array:
        return np.asarray(totals[above] / np.where(totals[below] > 0, totals[below], np.nan))

    columns = {
        "seconds": totals["seconds"].round(9),
        "found": (1 - ratio("missing_seconds", "seconds")).round(9),
        "unit": units.to_numpy(),
        "distance": totals["distance"],
        "mean_speed": ratio("distance", "time on the path"),
        **seconds("immobile", "freezing", "missing", "doubtful"),
        "body_length": ratio("length by time", "seconds"),
    }
    for zone, firsts in sums.firsts.items():
        entries = totals[f"{zone}_entries"]
        columns |= seconds(zone)
        columns[f"{zone}_entries"] = entries if np.isnan(entries).any() else entries.astype(np.int64)
        columns[f"{zone}_latency"] = (firsts - sums.begins).round(9)
    if cohort.has_company:
        columns["neighbour_distance"] = ratio("distance by time", "time with another")
        columns["neighbour_found"] = ratio("time with another", "seconds").round(9)
        columns |= seconds(*SOCIAL)
    return columns


def _count_frames(table: pd.DataFrame, untimed: list[str]) -> None:
    """Move what was summed for clips without times from the columns of seconds to columns of frames."""
    is_untimed = table["clip"].isin(untimed)
    for name in list(table):
        if name.endswith("seconds") and table[name][is_untimed].notna().any():
            table[name.removesuffix("seconds") + "frames"] = table[name].where(is_untimed)
        if name.endswith(("seconds", "_latency")) or name in ("start", "end", "mean_speed"):
            table[name] = table[name].mask(is_untimed)


def _shortfalls(cohort: Cohort, sums: Sequence[Sums]) -> Shortfalls:
    shortfalls = Shortfalls([], [], [], *_unlike_in_size(cohort, sums))
    for setting, own in zip(cohort.settings, sums, strict=True):
        if own.totals["missing_seconds"].sum() > (1 - WELL_FOUND) * own.totals["seconds"].sum():
            shortfalls.often_lost.append(setting.clip.name)
        if own.totals["doubtful_seconds"].sum() > _OFTEN_DOUBTED * own.totals["seconds"].sum():
            shortfalls.often_doubted.append(setting.clip.name)
        if setting.clip.is_timed and "freezing_seconds" not in own.totals:
            shortfalls.without_freezing.append(setting.clip.name)
    return shortfalls


def _unlike_in_size(cohort: Cohort, sums: Sequence[Sums]) -> tuple[list[str], list[str]]:
    """Return the clips whose bodies are far shorter than another's, and those that are far longer than all of these.

    No median is taken for the truth, since most tracks may be wrong. Pixels are compared only in pictures of one size.
    """
    comparable = defaultdict[object, dict[str, float]](dict)
    for setting, own in zip(cohort.settings, sums, strict=True):
        seconds = own.totals["seconds"].sum()
        if seconds > own.totals["missing_seconds"].sum():
            kind = "cm" if setting.px_per_cm else setting.clip.reading.source_size
            comparable[kind][setting.clip.name] = own.totals["length by time"].sum() / seconds
    far_shorter, far_longer = [], []
    for lengths in comparable.values():
        longest = max(lengths.values())
        short = {name: length for name, length in lengths.items() if SIZE_RATIO * length < longest}
        least_long = SIZE_RATIO * max(short.values(), default=math.inf)
        far_shorter += list(short)
        far_longer += [name for name, length in lengths.items() if length > least_long]
    return far_shorter, far_longer


def _warn_of_shortfalls(cohort: Cohort, shortfalls: Shortfalls) -> None:
    """Say where the rows cannot be compared, or have empty cells."""
    often_lost, often_doubted, without_freezing, far_shorter, far_longer = shortfalls
    unscaled = cohort.without_scale()
    if 0 < len(unscaled) < len(cohort.settings):
        log.warning(
            "There is no scale for %s. Those rows are in pixels and the others in centimetres, as `unit` says. "
            "Add px_per_cm to their metadata.",
            short_list(unscaled),
        )
    if cohort.without_times():
        log.warning(
            "These clips have no times, so each is one row, counted in frames, with no speed, rest or latency: %s. "
            "For seconds, ingest them with --rate.",
            short_list(cohort.without_times()),
        )
    if often_lost:
        log.warning(
            "The subject is found for under %.0f%% of the time in %s. The rest counts in no measure but "
            "missing_seconds, so compare totals with care.",
            100 * WELL_FOUND,
            short_list(often_lost),
        )
    if often_doubted:
        log.warning(
            "The track is in doubt for over %.0f%% of the time in %s, so its measures may be wrong. "
            "`slowsight doubts` lists the stretches to check.",
            100 * _OFTEN_DOUBTED,
            short_list(often_doubted),
        )
    if far_shorter:
        log.warning(
            "The body is over %d times as long in %s as in %s. A track may be on something that is not the subject, "
            "or a scale may be wrong.",
            SIZE_RATIO,
            short_list(far_longer),
            short_list(far_shorter),
        )
    if without_freezing:
        log.warning("Freezing is left empty for %s: %s.", short_list(without_freezing), why_unknown("freezing"))
