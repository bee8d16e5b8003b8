"""The footage and the settings that the explorer was started with. The page can name no others."""

from typing import Any, NamedTuple

from slowsight.api.base import PathLike


class Offered(NamedTuple):
    """The arguments ``sources`` and ``config`` of `Store.explore`."""

    sources: Any = None
    config: PathLike | None = None


NOTHING_OFFERED = Offered()
