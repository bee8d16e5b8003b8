"""What a cluster's workers must be able to do, asked before any work is sent."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from slowsight.errors import EngineError, SettingsError
from slowsight.text import some
from slowsight.version import __version__


@dataclass(frozen=True)
class Needs:
    """``store_file`` is the URL of a file in the store, and ``solver`` the worker or resource that eigensolves."""

    store_file: str | None = None
    device: str = "cpu"
    solver: str | None = None
    worker_timeout: float = 3600


def worker_check(needs: Needs) -> Callable[[], dict[str, Any]]:
    """A function for each worker to call. It is local, so that it is sent by value and runs without slowsight."""
    store_file, wants_gpu = needs.store_file, needs.device != "cpu"

    def answer() -> dict[str, Any]:
        try:
            import fsspec

            from slowsight.engines import gpu
            from slowsight.version import __version__ as theirs
        except ImportError:
            return {"version": None}
        try:
            if store_file:
                fs, path = fsspec.url_to_fs(store_file)
                fs.cat_file(path)
            read_error = None
        except Exception as error:
            read_error = type(error).__name__  # The message of a refused request may quote a key.
        return {"version": theirs, "read_error": read_error, "no_gpu": gpu.absence() if wants_gpu else ""}

    return answer


def require_fit_workers(answers: Mapping[str, Mapping[str, Any]]) -> None:
    """Raise for workers that cannot take part."""
    if wrong := [f"{name} ({a['version'] or 'none'})" for name, a in answers.items() if a["version"] != __version__]:
        raise EngineError(
            f"This is slowsight {__version__}, and workers have another: {some(wrong)}. Install the same everywhere."
        )
    if read_error := [f"{name} ({a['read_error']})" for name, a in answers.items() if a["read_error"]]:
        raise EngineError(
            f"These workers cannot see the store: {some(read_error)}. Put it on storage that they share, at the same "
            "path, and give them any credentials in their own environment."
        )


def with_gpu(answers: Mapping[str, Mapping[str, Any]]) -> set[str]:
    """The workers that have a GPU, of which there must be one."""
    if not (equipped := {name for name, answer in answers.items() if answer["no_gpu"] is None}):
        raise no_gpu(next((answer["no_gpu"] for answer in answers.values()), "none answered"))
    return equipped


def no_gpu(reason: str) -> SettingsError:
    return SettingsError(f"device is gpu, but no worker has one ({reason}). Use device cpu or auto.")
