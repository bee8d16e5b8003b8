"""How much of the chosen footage an answer says nothing of, and why."""

from collections import defaultdict
from typing import Any

from slowsight.corpus.zones import applied_zones
from slowsight.explorer.backend.answers import Answer
from slowsight.explorer.backend.cameras.asking import have_ignored_zones_changed
from slowsight.explorer.backend.cameras.choice import Chosen
from slowsight.explorer.backend.cameras.days import examined_state
from slowsight.questions.events.events import UNFIT_CAMERA, UNFIT_DROPPED, UNFIT_SUBJECT

# Each follows "Events cannot be found where".
_REASONS = {
    UNFIT_SUBJECT: "the picture follows an animal",
    UNFIT_CAMERA: "the camera moves",
    UNFIT_DROPPED: "the frames were dropped to save room",
}


def left_out(chosen: Chosen, zone: str | None, whole: Answer | None) -> dict[str, Any]:
    """Return the chosen footage's clips and seconds, and those not examined. Untimed clips have no seconds."""
    corpus = chosen.corpus
    recorded = chosen.narrowed(chosen.recorded).groupby("clip")["seconds"].sum()
    examined = chosen.narrowed(chosen.examined).groupby("clip")["seconds"].sum().reindex(recorded.index, fill_value=0.0)
    states = list(map(examined_state, recorded, examined))
    left = (recorded - examined).loc[[state != "all" for state in states]]
    untimed = [clip.name for clip in corpus.clips if not clip.is_timed]

    reasons = whole.details.get("unfit", {}) if whole else {}
    unfit = defaultdict[str, list[str]](list)
    for name in left.index.intersection(list(reasons)):
        unfit[_REASONS[reasons[name]]].append(name)
    zones = applied_zones(corpus).by_clip
    without_zone = {name for name in left.index if zone and zone not in zones.get(name, {})}
    return {
        "footage": {
            "clips": len(recorded),
            "seconds": float(recorded.drop(untimed, errors="ignore").sum()),
            "isAnyExamined": any(state != "none" for state in states),
            "unexaminedClips": len(left),
            "unexaminedSeconds": float(left.drop(untimed, errors="ignore").sum()),
            "canExamineMore": bool(set(left.index) - without_zone - reasons.keys()),
        },
        "unfit": unfit,
        "clipsWithoutZone": len(without_zone),
        "haveIgnoredZonesChanged": whole is not None and have_ignored_zones_changed(corpus, whole),
    }
