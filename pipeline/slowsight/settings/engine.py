"""Where the work runs."""

import re
from typing import Any, Literal

from pydantic import Field, field_validator

from slowsight.settings.base import Count, Positive, Settings
from slowsight.text import suggestion

_NAMES = ("threads", "local", "slurm", "ray")
_SBATCH_WORDS = {"partition": "queue", "time": "walltime", "mem": "memory", "cpus": "cores"}


class Tls(Settings):
    """The files that a Dask client needs for a ``tls://`` scheduler."""

    ca_file: str
    cert: str
    key: str | None = None


class EngineSettings(Settings):
    """``tls`` and ``slurm`` may hold secrets, and are never recorded."""

    engine: str = "threads"
    workers: Count | None = None
    device: Literal["cpu", "gpu", "auto"] = "cpu"
    solver: str | None = None
    worker_timeout: Positive = 3600
    tls: Tls | None = None
    slurm: dict[str, Any] = Field(default_factory=dict)

    @field_validator("engine")
    @classmethod
    def _known_engine(cls, where: str) -> str:
        if where not in _NAMES and not re.fullmatch(r"(\w+://.+|[\w.-]+:\d+|.+\.json)", where):
            raise ValueError(
                f"{where!r} is no engine.{suggestion(where, _NAMES)} Use {', '.join(_NAMES)}, the address of a "
                "Dask scheduler or of Ray, or a scheduler file."
            )
        return where

    @field_validator("slurm")
    @classmethod
    def _jobqueue_words(cls, options: dict[str, Any]) -> dict[str, Any]:
        if word := min(options.keys() & _SBATCH_WORDS, default=None):
            raise ValueError(f"{word} is sbatch's word. Use {_SBATCH_WORDS[word]}.")
        return options

    @field_validator("slurm")
    @classmethod
    def _walltime_in_quotes(cls, options: dict[str, Any]) -> dict[str, Any]:
        # YAML reads 2:00:00 as the number 7200, which SLURM would take for minutes.
        if not re.fullmatch(r"'(\d+-)?\d+(:\d+){0,2}'", repr(options.get("walltime", "1"))):
            raise ValueError('walltime should be in quotes, as in "02:00:00".')
        return options
