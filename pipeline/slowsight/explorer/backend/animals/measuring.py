"""Measuring the animals for the page. Nothing is given of a measurement once the store has changed under it."""

import threading
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from slowsight.api.measure_figures import grouping_column
from slowsight.core.errors import SettingsError
from slowsight.core.table_writing import records
from slowsight.corpus.metadata import SCALE, STARTED, metadata_columns
from slowsight.explorer.backend.animals.doubts import Doubts
from slowsight.explorer.backend.animals.measurement import Measurement, Sheet
from slowsight.explorer.backend.animals.options import Options, cohort_of
from slowsight.explorer.backend.animals.twins import once_each
from slowsight.explorer.backend.answers import ALL_CLIPS, Scope
from slowsight.explorer.backend.held import HeldStore
from slowsight.explorer.backend.wording import fields_called
from slowsight.questions.measures.animal import Setting
from slowsight.questions.measures.cohort import Cohort
from slowsight.questions.measures.measure import SIZE_RATIO, WELL_FOUND, measured
from slowsight.questions.summary import bin_seconds
from slowsight.store.records import name_id, short_hash

_KEPT = 8  # Measurements, since several tabs may each show their own.


class Part(BaseModel):
    """A table of a measurement, as the page shows it."""

    measurement: str
    table: Literal["animals", "groups", "stretches"] = "animals"
    order: str | None = None
    group_by: str | None = None  # For the groups.
    label: str | None = None  # For the stretches: a zone or a behaviour. By default, every zone.
    row: int | None = None  # For the stretches: the row of the animals' table that they are behind. By default, all.


class Measuring:
    def __init__(self, store: HeldStore, doubts: Doubts) -> None:
        self._store = store
        self._doubts = doubts
        self._kept: dict[str, Measurement] = {}  # By a hash of what was asked.
        self._keeping = threading.Lock()
        self._latest_sheet: tuple[Part, Sheet] | None = None

    def measure(self, options: Options, captions: dict[str, str], scope: Scope = ALL_CLIPS) -> dict[str, Any]:
        """Measure, unless that has been done, and say what was measured. Errors call fields by their ``captions``."""
        stamp = self._stamp()
        asked = short_hash(options.model_dump(), scope.clips)
        measurement = self._kept.get(asked)
        if measurement is None or measurement.stamp != stamp:
            with fields_called(**captions):
                measurement = self._measure(options, scope, stamp)
        with self._keeping:
            current = {
                key: kept for key, kept in self._kept.items() if key != asked and kept.stamp == measurement.stamp
            }
            self._kept = dict([*current.items(), (asked, measurement)][-_KEPT:])
        return self._about(measurement)

    def _stamp(self) -> str:
        """Return a hash that changes with the tracks, the zones and the metadata, whoever changes them."""
        versions = [(clip.name, clip.version) for clip in self._store.corpus().clips if clip.has_track]
        return short_hash(versions, self._store.storage().edits())

    def _measure(self, options: Options, scope: Scope, stamp: str) -> Measurement:
        corpus = self._store.corpus()
        wanted = None if scope.clips is None else set(scope.clips)
        clips = [clip for clip in corpus.clips if clip.has_track and (wanted is None or clip.id in wanted)]
        if not clips:
            raise SettingsError("No animal was followed in the listed clips. Change the filter, or clear it.")
        cohort = cohort_of(corpus, clips, options)
        every = bin_seconds(options.every)
        with self._store.engine() as engine:
            return Measurement(stamp, cohort, measured(cohort, every, None, engine))

    def _about(self, measurement: Measurement) -> dict[str, Any]:
        cohort = measurement.cohort
        names = [setting.clip.name for setting in cohort.settings]
        unchecked = self._doubts.unchecked(names)
        shortfalls = measurement.measured.shortfalls
        lacking = {
            "scale": cohort.without_scale(),
            "zones": [setting.clip.name for setting in cohort.settings if not setting.zones],
            "times": cohort.without_times(),
            "checks": list(unchecked["clip"].unique()),
            "sightings": shortfalls.often_lost,
            "freezing": shortfalls.without_freezing,
            "crops": [setting.clip.name for setting in cohort.settings if _awaits_freezing(cohort, setting)],
        }
        return {
            "id": measurement.id,
            "animals": len(names),
            "lacking": {what: [name_id(name) for name in clips] for what, clips in lacking.items()},
            "uncheckedDoubts": len(once_each(unchecked)),
            "sizes": {
                "shorter": list(map(name_id, shortfalls.far_shorter)),
                "longer": list(map(name_id, shortfalls.far_longer)),
                "ratio": SIZE_RATIO,
            },
            "wellFound": WELL_FOUND,
            "groupings": [name for name in metadata_columns(cohort.corpus) if name not in (SCALE, STARTED)],
            "usualGrouping": grouping_column(cohort.corpus, None),
            "labels": measurement.labels(),
            "columns": [column._asdict() for column in measurement.animals.columns],
        }

    def current(self, measurement_id: str) -> Measurement:
        """Return a measurement, or raise if it no longer holds."""
        stamp = self._stamp()
        for measurement in self._kept.values():
            if (measurement.id, measurement.stamp) == (measurement_id, stamp):
                return measurement
        raise SettingsError(
            "Those measures are out of date: a track, a zone, the scale or the metadata may have changed. "
            "Look at the new ones, and try again."
        )

    def sheet(self, part: Part) -> Sheet:
        """Return one of a measurement's tables. The latest is kept, so that its pages cost nothing."""
        measurement = self.current(part.measurement)
        unordered = part.model_copy(update={"order": None})
        latest = self._latest_sheet
        if latest is None or latest[0] != unordered:
            latest = self._latest_sheet = unordered, self._make_sheet(measurement, part)
        return latest[1].ordered(part.order)

    def _make_sheet(self, measurement: Measurement, part: Part) -> Sheet:
        if part.table == "animals":
            return measurement.animals
        if part.table == "groups":
            return measurement.groups(checked_grouping(measurement, part.group_by))
        with self._store.engine() as engine:
            return measurement.stretches(part.label, part.row, engine)

    def rows(
        self, part: Part, first: Annotated[int, Field(ge=0)] = 0, count: Annotated[int, Field(ge=0, le=200)] = 50
    ) -> dict[str, Any]:
        """Return a table's columns and some of its rows, each with its number and its clip's id."""
        table, columns = self.sheet(part)
        first = first if first < len(table) else 0  # The table may have become shorter.
        page = table.iloc[first : first + count]
        rows = []
        for number, cells in zip(page.index.tolist(), records(page), strict=True):
            clip = name_id(cells["clip"]) if "clip" in cells else None
            rows.append({"row": number, "clip": clip, "cells": cells})
        described = [column._asdict() for column in columns]
        return {"total": len(table), "first": first, "columns": described, "rows": rows}


def _awaits_freezing(cohort: Cohort, setting: Setting) -> bool:
    """Return whether a clip's freezing may still change. It is read from the crops, which lag behind corrections."""
    return setting.clip.is_timed and cohort.corpus.tracks.awaits_crops(setting.clip)


def checked_grouping(measurement: Measurement, group_by: str | None) -> str | None:
    """Return the column to group by. None puts all animals in one group."""
    return None if group_by is None else grouping_column(measurement.cohort.corpus, group_by)
