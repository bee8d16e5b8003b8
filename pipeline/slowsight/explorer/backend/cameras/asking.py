"""Finding the events of the chosen footage, and those of one zone."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
from pydantic import BaseModel

from slowsight.core.errors import SettingsError
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.zones import applied_zones
from slowsight.explorer.backend.answers import ALL_CLIPS, Answer, Answers, Scope
from slowsight.explorer.backend.cameras.choice import Choice, Chosen
from slowsight.explorer.backend.held import HeldStore, exactly
from slowsight.explorer.backend.wording import fields_called

_IN_ZONE = "events in a zone"  # The kind of answer.
_KEPT_ZONE_ANSWERS = 8  # `Answers` keeps more of a kind than this.


class Settings(BaseModel):
    """The arguments of `events` that the user sets. Text that is no number reaches `events`, which names the fault."""

    by: str | None = None
    sensitivity: float | str | None = None
    shortest: str | None = None
    kinds: str | None = None
    outside: list[str] = []


class EventAsking:
    def __init__(self, store: HeldStore, answers: Answers) -> None:
        self._store = store
        self._answers = answers
        self._in_zone: dict[tuple[str, str, str], str] = {}

    def find(
        self,
        scope: Scope = ALL_CLIPS,
        camera: str | None = None,
        when: str | None = None,
        settings: Settings | None = None,
    ) -> dict[str, str]:
        """Find the events in the listed clips, or only those on a camera or in a span of time."""
        chosen = Chosen.of(self._store, self._answers, Choice(clips=scope.clips, camera=camera, when=when))
        names = set(chosen.narrowed(chosen.recorded)["clip"])
        if not names:
            raise SettingsError("Nothing was recorded there. Choose another time or camera.")
        asked = (settings or Settings()).model_dump()
        options = asked | {"when": chosen.within}
        options["zones"] = _shapes_stamp(chosen.corpus, names, asked["outside"])
        return self._answers.keep("events", lambda: self._events(names, options), scope, options)

    def in_zone(self, answer: str, zone: str) -> str | None:
        """Return the id of the same answer for one zone, or None if no examined clip has the zone.

        It is found again whenever the zone has been redrawn.
        """
        whole = self._answers.get(answer)
        corpus = self._store.corpus()
        zones = applied_zones(corpus).by_clip
        names = {name for name in whole.examined if zone in zones.get(name, {})}
        if not names:
            return None
        known = zone_names(corpus, names)
        ignored = [name for name in whole.options.get("outside", []) if name in known]
        options = {**whole.options, "outside": ignored, "zone": zone}
        key = answer, zone, _shapes_stamp(corpus, names, [zone, *ignored])
        found = self._in_zone.get(key)
        if found is None:
            scope = Scope(filter=whole.filter)
            found = self._answers.keep(_IN_ZONE, lambda: self._events(names, options), scope, options)["answer"]
            self._in_zone = dict([*self._in_zone.items(), (key, found)][-_KEPT_ZONE_ANSWERS:])
        return found

    def _events(self, names: set[str], options: Mapping[str, Any]) -> pd.DataFrame:
        is_all = len(names) == len(self._store.corpus().clips)
        within = [] if is_all else exactly(sorted(names))
        if options.get("when"):
            within.append(options["when"])
        arguments = {name: options.get(name) for name in Settings.model_fields}
        with fields_called(sensitivity="Sensitivity", shortest="Shortest event", kinds="Kinds to name"):
            return self._store.methods.events(within=within or None, zone=options.get("zone"), **arguments)


def zone_names(corpus: Corpus, clips: Iterable[str]) -> list[str]:
    """Return the zones that any of these clips has."""
    zones = applied_zones(corpus).by_clip
    return sorted({zone for name in clips for zone in zones.get(name, {})})


def have_ignored_zones_changed(corpus: Corpus, answer: Answer) -> bool:
    """Return whether a zone that an answer ignored has been redrawn or removed since."""
    ignored = answer.options.get("outside")
    asked = [*answer.examined, *answer.details.get("unfit", ()), *answer.outdated]
    return bool(ignored and answer.options["zones"] != _shapes_stamp(corpus, asked, ignored))


def _shapes_stamp(corpus: Corpus, clips: Iterable[str], names: Sequence[str]) -> str:
    """Return a text that changes whenever one of some zones is drawn anew in one of these clips, or is taken away."""
    zones = applied_zones(corpus).by_clip
    held = {(name, own.zone.points) for clip in clips for name, own in zones.get(clip, {}).items() if name in names}
    return str(hash(frozenset(held)))
