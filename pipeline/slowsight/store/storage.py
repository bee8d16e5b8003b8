"""A store's folders: what lies where, and the order in which it is committed."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from numpy.typing import NDArray
from pydantic import ValidationError

from slowsight.errors import SettingsError, StoreError
from slowsight.store.arrays import write_array, write_group
from slowsight.store.files import Files
from slowsight.store.lock import Lock
from slowsight.store.records import ClipRecord, Pointer, SourceRecord, short_hash
from slowsight.store.shards import Reader
from slowsight.text import some, suggestion

FORMAT = 1
REPORT = "report.html"
_HARMLESS = (".DS_Store", "Thumbs.db", "lost+found")


class Storage:
    """Reads a store at any time, and commits to it inside `writing`. Workers get one that cannot commit."""

    def __init__(self, address: str | os.PathLike[str]) -> None:
        self.files = Files(address)
        self._lock: Lock | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Storage, (self.files.address,)

    def exists(self) -> bool:
        """Whether there is a store here. Raises if there is something else, or a newer format."""
        address = self.files.address
        try:
            # Listed first, so that a store which another run is creating just now is seen whole or not at all.
            names = self.files.names("")
        except Exception as error:  # Each remote file system has errors of its own.
            raise StoreError(f"{address} cannot be reached: {error}. Check the address and the credentials.") from None
        if self.files.fs.isfile(self.files.root):
            raise SettingsError(f"{address} is a file. A store is a folder: give a new or empty one.")
        others = [name for name in names if name not in _HARMLESS and not name.endswith(".partial")]
        mark = (self.files.read("zarr.json") or {}).get("attributes", {}).get("slowsight")
        if not mark and others:
            raise SettingsError(
                f"{address} is not a slowsight store, and holds {some(others, 3)}. Give a new or empty folder."
            )
        if mark and mark["format"] > FORMAT:
            raise StoreError(
                f"{address} has format {mark['format']}, and this slowsight reads up to {FORMAT}. Upgrade slowsight."
            )
        return bool(mark)

    @property
    def witness(self) -> str:
        """A file that every worker must be able to read."""
        return self.files.url("zarr.json")

    def require(self) -> None:
        if not self.exists():
            raise SettingsError(
                f"There is no store at {self.files.address}. Check the path, or ingest video to make one."
            )

    @contextmanager
    def writing(self, wait: bool = False) -> Iterator[None]:
        """Create the store if need be, and hold it."""
        if not self.exists():
            write_group(self.files, "", {"slowsight": {"format": FORMAT}})
        with Lock(self.files, wait=wait) as self._lock:
            try:
                for group in ("clips", "models", "embeddings"):
                    if not self.files.exists(f"{group}/zarr.json"):
                        write_group(self.files, group)
                yield
            finally:
                self._lock = None

    def commit(self, record: str, value: Any) -> None:
        self._check_lease()
        self.files.write(f"records/{record}.json", value)

    def discard(self, name: str) -> None:
        self._check_lease()
        self.files.remove(name)

    def _check_lease(self) -> None:
        assert self._lock, "commits belong inside writing()"
        self._lock.check()

    # Sources and clips

    def sources(self) -> list[SourceRecord]:
        records = (self._source(*item) for item in self.files.read_all("records/sources").items())
        return sorted(records, key=lambda record: record.name)

    def source(self, record: str) -> SourceRecord | None:
        content = self.files.read(f"records/sources/{record}.json")
        return None if content is None else self._source(record, content)

    def _source(self, record: str, content: Any) -> SourceRecord:
        try:
            return SourceRecord.model_validate(content)
        except ValidationError:
            raise self.files.damaged(f"records/sources/{record}.json") from None

    def commit_source(self, record: SourceRecord) -> None:
        self.commit(f"sources/{short_hash(record.name)}", record.model_dump(mode="json"))

    def clips(self) -> list[ClipRecord]:
        """Every clip, but those that wait to be rebuilt."""
        return [clip for source in self.sources() if not source.damaged for clip in source.clips]

    def clip(self, name: str) -> ClipRecord:
        """The clip of this name, or the only one whose name ends in it or whose source lies at this path."""
        if not isinstance(name, str):
            raise SettingsError(f"A clip is asked for by its name, not by {name!r}. `store.clips` lists them.")
        own = self.source(short_hash(name))
        if own and [clip.name for clip in own.clips] == [name]:
            return own.clips[0]
        sources, addresses = self.sources(), (name, os.path.abspath(name))  # noqa: PTH100  Links are not followed.
        clips = {clip.name: clip for source in sources for clip in source.clips}
        near = [known for known in clips if known.endswith(f"/{name}") or known.startswith(f"{name}:")]
        near = near or [clip.name for source in sources if source.address in addresses for clip in source.clips]
        if name in clips or len(near) == 1:
            return clips.get(name) or clips[near[0]]
        if near:
            raise SettingsError(f"{name!r} could be {some(near)}. Give the full name.")
        raise SettingsError(f"There is no clip {name!r}.{suggestion(name, clips) or ' `slowsight status` lists them.'}")

    def frames(self, clip: ClipRecord) -> Reader:
        return Reader(self.files, f"clips/{clip.key}/frames", f"The clip {clip.name}")

    def times(self, clip: ClipRecord) -> Reader:
        return Reader(self.files, f"clips/{clip.key}/time", f"The clip {clip.name}")

    # Models, and the layers of unfinished fits

    def write_bundle(self, folder: str, description: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> None:
        """A group of small arrays, whose attributes describe them."""
        self.discard(folder)
        for name, values in arrays.items():
            write_array(self.files, f"{folder}/{name}", [f"{name}_{axis}" for axis in range(values.ndim)], values)
        write_group(self.files, folder, {"description": description, "arrays": list(arrays)})

    def read_bundle(self, folder: str, owner: str) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        attributes = self.attributes(folder)
        return attributes["description"], {
            name: Reader(self.files, f"{folder}/{name}", owner).rows() for name in attributes["arrays"]
        }

    def attributes(self, folder: str) -> dict[str, Any]:
        group = self.files.read(f"{folder}/zarr.json")
        if not isinstance(group, dict) or "attributes" not in group:
            raise self.files.damaged(f"{folder}/zarr.json")
        return dict(group["attributes"])

    def models(self) -> dict[str, dict[str, Any]]:
        """Each model's record by its id, oldest first."""
        return dict(sorted(self.files.read_all("records/models").items(), key=lambda item: item[1]["created"]))

    def pointer(self) -> Pointer:
        return Pointer.model_validate(self.files.read("records/current.json") or {})

    def point(self, pointer: Pointer) -> None:
        """The report goes with the model that it describes, and the next run writes another."""
        if pointer.current != self.pointer().current:
            self.discard(REPORT)
        self.commit("current", pointer.model_dump())

    # Embeddings

    def embedded(self, model: str) -> set[str]:
        """The units of this model that are complete."""
        return set(self.files.records(f"records/embeddings/{model}"))

    def embedding(self, model: str, clip: ClipRecord, layer: int) -> Reader:
        name = f"embeddings/{model}/{unit(clip, layer)}/embedding"
        return Reader(self.files, name, f"The embedding of {clip.name}")


def unit(clip: ClipRecord, layer: int) -> str:
    """The name of one layer's embedding of one version of a clip."""
    return f"{clip.key}-layer{layer}"
