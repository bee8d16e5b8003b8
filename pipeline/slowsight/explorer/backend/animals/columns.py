"""The columns of the measures in plain words: their headings, their units and what they mean."""

from typing import Literal, NamedTuple

from slowsight.questions.measures.cohort import Cohort
from slowsight.questions.measures.thresholds import Length, Thresholds
from slowsight.questions.measures.visits import BEHAVIOURS

_TIME_UNITS = {"seconds": "s", "frames": "frames"}


class Column(NamedTuple):
    name: str  # As the library has it.
    title: str
    unit: str = ""
    meaning: str = ""
    kind: Literal["text", "number", "count"] = "number"
    behind: str | None = None  # The zone or the behaviour whose stretches add up to the number.

    @property
    def heading(self) -> str:
        return f"{self.title} ({self.unit})" if self.unit else self.title


def measure_columns(cohort: Cohort, length_unit: str) -> dict[str, Column]:
    """Return every column that the table of measures may have, by its name."""
    columns = [*_about_the_row(), *_lengths(cohort.thresholds, length_unit), *_zones(cohort, length_unit)]
    for name, (title, meaning) in _times(cohort.thresholds, length_unit).items():
        behind = name if name in BEHAVIOURS else None
        for ending, unit in _TIME_UNITS.items():
            columns.append(Column(f"{name}_{ending}".lstrip("_"), title, unit, meaning, behind=behind))
    return {column.name: column for column in columns}


def _about_the_row() -> list[Column]:
    return [
        Column("clip", "Track", meaning="The video, and after the colon the animal in it.", kind="text"),
        Column("start", "Period from", "s", "When the period begins, from the video's first frame."),
        Column("end", "Period to", "s", "When the period ends. The last one may be cut short."),
        Column("camera", "Camera", meaning="The camera whose files the period may run across.", kind="text"),
        Column("clock", "By the clock", meaning="The date and time at which the period begins.", kind="text"),
        Column("unit", "Unit", meaning="Of the row's lengths: cm with a scale, and pixels without.", kind="text"),
        Column("found", "Found", "%", "The share of the time in which the animal was found."),
        Column("neighbour_found", "Found with another", "%", "The share of the time in which another was found too."),
    ]


def _lengths(thresholds: Thresholds, unit: str) -> list[Column]:
    path = f"smoothed to take out the track's jitter (smoothing {thresholds.smoothing:g})"
    path = path if thresholds.smoothing else "as it was tracked"
    speed_unit = " or ".join(f"{part}/s" for part in unit.split(" or "))
    return [
        Column("distance", "Distance", unit, f"The length of the path of the body's centre, {path}."),
        Column("mean_speed", "Mean speed", speed_unit, "The distance over the time it was followed, rests included."),
        Column("body_length", "Body length", unit, "Its median length. Check it, as thresholds in bodies go by it."),
        Column("neighbour_distance", "Distance to nearest", unit, "The mean distance to the nearest other animal."),
    ]


def _times(thresholds: Thresholds, unit: str) -> dict[str, tuple[str, str]]:
    """Return the title and the meaning of each kind of time."""
    speed = _in_words(thresholds.immobile_below, unit)
    lasting = f"for at least {thresholds.shortest:g} s"
    changing = f"under {100 * thresholds.freezing_below:g}% of the pixels around it changing in 0.1 s"
    behind = f"from behind, within {_in_words(thresholds.following_within, unit)}"
    return {
        "": ("Time watched", "The time that was measured, without gaps in the recording."),
        "immobile": ("Immobile", f"Time slower than {speed} a second, {lasting}."),
        "freezing": ("Freezing", f"Time immobile with {changing}, {lasting}. Grooming is not freezing."),
        "missing": ("Not found", "Time in which the animal was not found. It counts in no zone, and never as rest."),
        "doubtful": ("In doubt", "Time in which the track may be wrong, passed or not. It counts in the measures."),
        "near": ("Near another", f"Time with another's centre within {_in_words(thresholds.near, unit)}."),
        "facing": ("Facing another", f"Time with another's centre within {thresholds.facing_within:g}° of ahead."),
        "following": ("Following another", f"Time facing another {behind}, while both move."),
    }


def _zones(cohort: Cohort, unit: str) -> list[Column]:
    margin = _in_words(cohort.thresholds.margin, unit)
    time = f"Time with the body's centre in the zone. A brief step out, of up to {margin}, counts as in."
    entries = "The number of visits. To hesitate on the edge is one, and so is to start in the zone."
    latency = "Time until the animal is first in the zone. It is empty if it never is."
    columns = []
    for zone in dict.fromkeys(name for setting in cohort.settings for name in setting.zones):
        for ending, time_unit in _TIME_UNITS.items():
            columns.append(Column(f"{zone}_{ending}", f"Time in {zone}", time_unit, time, behind=zone))
        columns.append(Column(f"{zone}_entries", f"Entries into {zone}", "", entries, "count", zone))
        columns.append(Column(f"{zone}_latency", f"Latency to {zone}", "s", latency, behind=zone))
    return columns


def _in_words(length: Length, table_unit: str) -> str:
    unit = "body lengths" if length.unit == "bodies" else length.unit or table_unit
    return f"{length.number:g} {unit}"
