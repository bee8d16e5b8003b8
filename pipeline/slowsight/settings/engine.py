"""Where the work runs. None of this changes a result."""

from typing import Literal

from slowsight.settings.base import Count, Settings


class EngineSettings(Settings):
    engine: Literal["threads", "local"] = "threads"
    workers: Count | None = None
