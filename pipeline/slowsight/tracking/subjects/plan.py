"""The plan by which every part of one recording is cut. It is made once, and stored for the tasks to read."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np

from slowsight.readers.recording import Box, Pixels
from slowsight.tracking.subjects.arena import Arena
from slowsight.tracking.subjects.guidance import Guidance
from slowsight.tracking.subjects.looks import Look


@dataclass(frozen=True, eq=False)
class CuttingPlan:
    """Which subjects a recording has, where they may be, and how large their crops are."""

    # The height and width of the source's frames.
    size: tuple[int, int]
    # The source's values that become black and white.
    window: tuple[float, float]
    # The width of a crop, in the source's pixels.
    width: float
    # The name of each subject's clip, arena by arena.
    views: list[str]
    # There are no arenas if the positions come from a track file.
    arenas: list[Arena] = field(default_factory=list)
    # What a track file calls its subjects.
    names: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    guidance: Guidance = field(default_factory=Guidance)

    @property
    def groups(self) -> list[range]:
        """The numbers of each arena's subjects."""
        if not self.arenas:
            return []
        per_arena = len(self.views) // len(self.arenas)
        return [range(n * per_arena, (n + 1) * per_arena) for n in range(len(self.arenas))]

    @property
    def boxes(self) -> list[Box]:
        """The box in which each subject may be."""
        if not self.arenas:
            return [(0, 0, *self.size)] * len(self.views)
        boxes = []
        for arena, group in zip(self.arenas, self.groups, strict=True):
            boxes += [arena.box] * len(group)
        return boxes

    def parts(self) -> tuple[dict[str, Any], list[Pixels]]:
        """Return the plan as JSON values, and each arena's background and median frame, stacked."""
        description = asdict(self)
        backgrounds = [np.stack([arena.pop("background"), arena.pop("median")]) for arena in description["arenas"]]
        return description, backgrounds

    @classmethod
    def from_parts(cls, description: dict[str, Any], backgrounds: list[Pixels]) -> Self:
        """Return the plan that `parts` described."""
        fields = dict(description)
        fields["size"] = tuple(description["size"])
        fields["window"] = tuple(description["window"])
        fields["guidance"] = Guidance(**description["guidance"])
        fields["arenas"] = [
            _arena_from(arena, background) for arena, background in zip(description["arenas"], backgrounds, strict=True)
        ]
        return cls(**fields)


def _arena_from(description: dict[str, Any], backgrounds: Pixels) -> Arena:
    fields = dict(description)
    fields["box"] = tuple(description["box"])
    fields["looks"] = [Look(**look) for look in description["looks"]]
    return Arena(background=backgrounds[0], median=backgrounds[1], **fields)
