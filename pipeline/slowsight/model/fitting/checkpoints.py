"""What a fit keeps of each layer that it has finished."""

from typing import NamedTuple, Protocol

from slowsight.hierarchy.layers import Layer
from slowsight.model.choice import Choice


class Learned(NamedTuple):
    """A layer, and what was chosen for it. The choice of jitter goes with layer 1."""

    layer: Layer
    choice: Choice | None


class Checkpoints(Protocol):
    """Where the finished layers of one fit are kept, so that an interrupted fit can resume."""

    def get(self, number: int) -> Learned | None: ...

    def keep(self, number: int, learned: Learned) -> None: ...
