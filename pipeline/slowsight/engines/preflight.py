"""What a cluster's workers must be able to do, asked before any work is sent."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from slowsight.errors import EngineError, SettingsError
from slowsight.text import some
from slowsight.urls import file_system
from slowsight.version import __version__


@dataclass(frozen=True)
class Needs:
    """``store_file`` is the URL of a file in the store, and ``solver`` the worker or resource that eigensolves.

    ``source_files`` stand for the places that sources will be read from.
    """

    store_file: str | None = None
    device: str = "cpu"
    solver: str | None = None
    worker_timeout: float = 3600
    source_files: tuple[str, ...] = ()


def worker_check(needs: Needs) -> Callable[[], dict[str, Any]]:
    """A function for each worker to call. It is local, so that it is sent by value and runs without slowsight."""
    store_file, source_files, wants_gpu = needs.store_file, needs.source_files, needs.device != "cpu"
    ours = __version__

    def answer() -> dict[str, Any]:
        try:
            from slowsight.engines import gpu
            from slowsight.version import __version__ as theirs
        except ImportError:
            return {"version": None}
        if theirs != ours:
            return {"version": theirs}
        from slowsight.engines.preflight import read_error

        return {
            "version": theirs,
            "read_error": store_file and read_error(store_file),
            "unseen": [address for address in source_files if read_error(address)],
            "no_gpu": gpu.absence() if wants_gpu else "",
        }

    return answer


def read_error(address: str) -> str | None:
    """Return the kind of error that reading a file gives, if any. A refused request's message may quote a key."""
    try:
        fs, path = file_system(address)
        fs.cat_file(path, start=0, end=1)
    except Exception as error:
        return type(error).__name__
    return None


def require_fit_workers(answers: Mapping[str, Mapping[str, Any]]) -> None:
    """Raise for workers that cannot take part."""
    if wrong := [f"{name} ({a['version'] or 'none'})" for name, a in answers.items() if a["version"] != __version__]:
        raise EngineError(
            f"This is slowsight {__version__}, and workers have another: {some(wrong)}. Install the same everywhere."
        )
    if blind := [f"{name} ({a['read_error']})" for name, a in answers.items() if a["read_error"]]:
        raise EngineError(
            f"These workers cannot see the store: {some(blind)}. Put it on storage that they share, at the same "
            "path, and give them any credentials in their own environment."
        )
    # A file that cannot be read here either is only set aside.
    for address in sorted({address for a in answers.values() for address in a["unseen"]}):
        if not read_error(address):
            blind = [name for name, a in answers.items() if address in a["unseen"]]
            raise EngineError(
                f"These workers cannot see {address}: {some(blind)}. "
                "Put the sources on storage that they share, at the same path, and give them any credentials in their "
                "own environment. Or read them here first, with `slowsight ingest --engine threads`."
            )


def with_gpu(answers: Mapping[str, Mapping[str, Any]]) -> set[str]:
    """The workers that have a GPU, of which there must be one."""
    if not (equipped := {name for name, answer in answers.items() if answer["no_gpu"] is None}):
        raise no_gpu(next((answer["no_gpu"] for answer in answers.values()), "none answered"))
    return equipped


def no_gpu(reason: str) -> SettingsError:
    return SettingsError(f"device is gpu, but no worker has one ({reason}). Use device cpu or auto.")
