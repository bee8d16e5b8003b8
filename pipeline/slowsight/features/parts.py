"""The parts of a frame's description, from which `states` and `classify` pick, and their versions.

Each source of features is a part, under its own name. The other parts are listed here. `descriptions` computes them.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from slowsight.core.clock import LONGEST_WEIGHT
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import has_steady_rate
from slowsight.features import layers, registry
from slowsight.features.registry import sources_by_name
from slowsight.store.kinds import SKETCH_VERSION
from slowsight.store.records import ClipRecord

Part = str

TOP = "top"  # The embedding.
# These four come from the sketch.
COARSE = "sketched coarse"
FINE = "sketched fine"
MOTION = "sketched motion"  # It is taken over a window of frames, and is blind to left and right.
DIRECTION = "sketched direction"  # How much more moves to the right than to the left.
# The same from the exact motion of every frame. Classifiers that release 0.2.0 kept go by these.
EXACT_MOTION = layers.MOTION.name
EXACT_DIRECTION = "direction"
PACE = "pace"  # How fast a tracked subject goes and turns.
TURNING = "turning"  # The side to which it goes and turns.
# These are taken over several spans of time, and are NaN where they could not be measured.
TRAVEL = "travel"  # How a tracked subject goes, turns and stretches.
COMPANION = "companion"  # The nearest other subject's distance, approach, facing and speed.
PURSUIT = "pursuit"  # How fast the subject follows that other one. For the one that is followed, it is negative.
# These two are families, with a part for each node of a track file, such as "posture:head".
POSTURE = "posture"  # Where the node is on the body.
GESTURE = "gesture"  # How fast the node moves on the body.

OVER_SPANS = (TRAVEL, COMPANION, PURSUIT, POSTURE, GESTURE)
OF_MOTION = (MOTION, DIRECTION, EXACT_MOTION, EXACT_DIRECTION)
OF_TRACK = (PACE, TURNING)
# The exact part that each of the sketch's stands for.
SKETCHED = {COARSE: layers.COARSE.name, FINE: layers.FINE.name, MOTION: EXACT_MOTION, DIRECTION: EXACT_DIRECTION}

# The versions of the steps in `descriptions` that make those parts. Raise one with any change to its results.
_MOTION_WINDOWS = {"motion windows": 2}
_TRACK_RATES = {"track rates": 2}
_TRACK_SPANS = {"track spans": 1}
# These versions count seconds where version 1 counted frames, which matters only on slow or uneven clips.
_SAME_ON_PLAIN_VIDEO = {"motion windows": 2, "track rates": 2}

_MOST_NODES = 64  # They bound the width of a description.

_IN_WORDS = {
    EXACT_DIRECTION: "the direction of motion",
    PACE: "the track's speed and turning",
    TURNING: "the side of its turns",
    TRAVEL: "the track's speed and turning",
    COMPANION: "the nearest other subject",
    PURSUIT: "the nearest other subject",
    POSTURE: "the track's nodes",
    GESTURE: "the track's nodes",
}


def taken_names() -> set[str]:
    """Return the names that no encoder may have."""
    return {
        "appearance",
        "sketch",
        TOP,
        *OVER_SPANS,
        *OF_MOTION,
        *OF_TRACK,
        *(source.name for source in registry.SOURCES),
    }


def family_of(part: Part) -> str:
    """Return `POSTURE` or `GESTURE` for a part of one node, and any other part as it is."""
    family = part.partition(":")[0]
    return family if family in OVER_SPANS else part


def node_of(part: Part) -> str:
    return part.partition(":")[2]


def node_parts(family: str, nodes: Iterable[str]) -> tuple[Part, ...]:
    return tuple(f"{family}:{node}" for node in nodes)


def shows_looks(part: Part) -> bool:
    """Return whether a part comes from how a frame looks, so that another animal or rig shifts it."""
    return family_of(part) not in OF_MOTION + OF_TRACK + OVER_SPANS


class TrackParts(NamedTuple):
    """The parts that the tracks of some clips give. Each is empty if they give none."""

    own: tuple[Part, ...] = ()
    companion: tuple[Part, ...] = ()
    posture: tuple[Part, ...] = ()
    gesture: tuple[Part, ...] = ()

    @classmethod
    def of(cls, clips: Sequence[ClipRecord]) -> "TrackParts":
        """Return the parts that all of these clips have."""
        if not all(clip.has_track for clip in clips):
            return cls()
        nodes = sorted(set.intersection(*(set(clip.reading.nodes) for clip in clips)))
        nodes = nodes[:_MOST_NODES] if len(nodes) > 1 else []
        return cls((PACE, TRAVEL), (COMPANION, PURSUIT), node_parts(POSTURE, nodes), node_parts(GESTURE, nodes))

    @property
    def of_movement(self) -> tuple[Part, ...]:
        return self.own + self.companion + self.gesture


def versions_behind(corpus: Corpus, parts: Iterable[Part]) -> dict[str, int]:
    """Return the present version of each source and step that these parts come from. An unknown source has 0."""
    sources = sources_by_name(corpus)
    versions: dict[str, int] = {}
    for part in parts:
        if part in SKETCHED:
            versions["sketch"] = SKETCH_VERSION
            versions |= _MOTION_WINDOWS if part in OF_MOTION else {}
        elif part in OF_MOTION:
            versions[EXACT_MOTION] = sources[EXACT_MOTION].version
            versions |= _MOTION_WINDOWS
        elif part in OF_TRACK:
            versions |= _TRACK_RATES
        elif family_of(part) in OVER_SPANS:
            versions |= _TRACK_SPANS
        elif part != TOP:
            versions[part] = sources[part].version if part in sources else 0
    return versions


def changed_since(corpus: Corpus, parts: Iterable[Part], recorded: Mapping[str, int]) -> dict[str, int]:
    """Return the present versions behind these parts that are not the recorded ones. No record means version 1."""
    present = versions_behind(corpus, parts)
    return {name: version for name, version in present.items() if recorded.get(name, 1) != version}


def is_unchanged_on(clip: ClipRecord, changed: Mapping[str, int]) -> bool:
    """Return whether these new versions give a clip the same values as the versions before them."""
    is_plain_video = clip.rate >= 1 / LONGEST_WEIGHT and has_steady_rate(clip)
    return changed.items() <= _SAME_ON_PLAIN_VIDEO.items() and (is_plain_video or not clip.is_timed)


def in_words(corpus: Corpus, part: Part) -> str:
    """Return what a classifier that uses this part says that it learned from."""
    part = SKETCHED.get(part, part)
    if part == TOP:
        return f"appearance in layer {len(corpus.model.plans)}"
    source = sources_by_name(corpus).get(part)
    if source and source.in_words:
        return source.in_words(corpus)
    return _IN_WORDS.get(family_of(part), part)
