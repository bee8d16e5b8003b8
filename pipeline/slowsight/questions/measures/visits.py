"""The bouts behind the measures."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from slowsight.core.arrays import Array
from slowsight.core.errors import SettingsError
from slowsight.core.logs import log
from slowsight.core.text import short_list, suggestion
from slowsight.corpus.bouts import Bout, bout_table
from slowsight.corpus.zones import require_zones
from slowsight.engines.base import Engine
from slowsight.questions.measures.animal import Animal
from slowsight.questions.measures.cohort import Cohort
from slowsight.questions.measures.rest import is_freezing, is_immobile
from slowsight.questions.measures.social import Company, company_of
from slowsight.questions.measures.zones import stays_in

SOCIAL = ("near", "facing", "following")
BEHAVIOURS = ("missing", "immobile", "freezing", *SOCIAL)


class _Found(NamedTuple):
    bouts: list[Bout]
    unknown: list[str]  # The behaviours that cannot be told in this clip.


def behaviours_of(animal: Animal, company: Company | None, names: Sequence[str] = BEHAVIOURS) -> dict[str, Array]:
    """Return a mask of the frames for each of the named behaviours that can be told. Those of speed need times."""
    masks: dict[str, Array | None] = {"missing": ~animal.is_found}
    if animal.clip.is_timed and "immobile" in names:
        masks["immobile"] = is_immobile(animal)
    if animal.clip.is_timed and "freezing" in names:
        masks["freezing"] = is_freezing(animal)
    if company:
        masks["near"] = company.is_near
        masks["facing"] = company.is_facing
        masks["following"] = company.is_following if animal.clip.is_timed else None
    return {name: mask for name, mask in masks.items() if name in names and mask is not None}


def labels_asked(cohort: Cohort, zones: Sequence[str], behaviours: Sequence[str]) -> list[str]:
    """Return the zones and the behaviours to list. If none is named, they are all the zones."""
    for name in behaviours:
        if name not in BEHAVIOURS:
            advice = suggestion(str(name), BEHAVIOURS) or f" They are {short_list(BEHAVIOURS)}."
            raise SettingsError(f"There is no behaviour {name!r:.60}.{advice}")
        if name in SOCIAL and not cohort.has_company:
            raise SettingsError(f"{name} needs two subjects in one arena, and each of these is alone. Set `follow`.")
    require_zones(cohort.corpus, [setting.clip for setting in cohort.settings], zones)
    labels = [*zones, *behaviours] or [name for setting in cohort.settings for name in setting.zones]
    if not labels:
        raise SettingsError(
            "These clips have no zones. Add some with `slowsight add-zones`, or name a behaviour such as immobile."
        )
    return list(dict.fromkeys(labels))


def visits(cohort: Cohort, labels: Sequence[str], engine: Engine) -> pd.DataFrame:
    """Return the bouts in the zones and of the behaviours that `labels_asked` gave."""
    found = cohort.each(engine, partial(_bouts, labels=labels))
    for label in labels:
        lacking = [
            setting.clip.name for setting, own in zip(cohort.settings, found, strict=True) if label in own.unknown
        ]
        if lacking:
            log.warning("No bouts of %s are listed for %s: %s.", label, short_list(lacking), why_unknown(label))
    table = bout_table((bout for own in found for bout in own.bouts), ["zone", "label", "entry"])
    return table.astype({"entry": bool})


def why_unknown(label: str) -> str:
    """Return why a clip may have no answer for a zone or a behaviour."""
    if label == "freezing":
        return "it needs times, and either the frames or the change of their pixels, which `--reread` stores"
    if label == "immobile":
        return "it needs times, so ingest them with --rate"
    if label in SOCIAL:
        return "it needs another subject" + (", and times" if label == "following" else "")
    return "the zone was not added there"


def _bouts(animal: Animal, others: list[Animal], labels: Sequence[str]) -> _Found:
    company = company_of(animal, others) if others and set(labels) & set(SOCIAL) else None
    behaviours = behaviours_of(animal, company, labels)
    found = _Found([], [])
    for label in labels:
        if label in behaviours:
            found.bouts.extend(_bouts_in(animal, behaviours[label] & animal.is_asked, np.empty(0), None, label))
        elif label in animal.setting.zones:
            stays = stays_in(animal, animal.setting.zones[label])
            found.bouts.extend(_bouts_in(animal, stays.is_inside, stays.entries, label, label))
        else:
            found.unknown.append(label)
    return found


def _bouts_in(animal: Animal, is_chosen: Array, entries: Array, zone: str | None, label: str) -> list[Bout]:
    runs = animal.runs(is_chosen)
    is_entry = np.isin(runs.starts, entries).tolist()
    bouts = []
    for start, stop, entry in zip(runs.starts.tolist(), runs.stops.tolist(), is_entry, strict=True):
        more = {"zone": zone, "label": label, "entry": entry}
        bouts.append(Bout(animal.clip.name, *animal.clock.seconds(start, stop), start, stop, more))
    return bouts
