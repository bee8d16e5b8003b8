"""A source: what and where it is, and how to open its files."""

import io
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple, cast

import fsspec

from slowsight.core.remote import map_ahead
from slowsight.core.urls import file_system
from slowsight.settings.camera import CameraFacts
from slowsight.settings.reading import DEFAULT_OPTIONS, Options
from slowsight.sources.fetching import RemoteFile, reaching
from slowsight.sources.formats import Kind

_IMAGES_AHEAD = 16
_MOST_PREFETCHED_BYTES = 30 << 20  # The cache of an open remote file holds as much.


class Naming(NamedTuple):
    """What the names of a sequence's images say."""

    seconds: tuple[float, ...] = ()  # The time of each image.
    started: str = ""  # The date and time of the first.
    notes: tuple[str, ...] = ()  # What had to be assumed.


@dataclass(frozen=True)
class Source:
    """A file, a Zarr folder, a sequence of images, or an array from Python."""

    address: str  # An absolute path or a URL. A sequence's address is its folder and a pattern, as in cam/img#.png.
    name: str
    kind: Kind
    size: int  # Bytes, of all its files together.
    modified: float
    members: tuple[str, ...] = ()  # The files of a sequence or a Zarr folder, relative to `folder`.
    array: Any = field(default=None, compare=False)
    stamp: str = ""  # Changes when any of its files does. It is empty if the file system gives no times.
    touched: float = 0.0  # When one of its local files was last written, renamed or copied.
    naming: Naming = field(default_factory=Naming)
    options: Options = DEFAULT_OPTIONS
    camera_facts: CameraFacts = field(default_factory=CameraFacts)
    content: bytes = field(default=b"", compare=False, repr=False)  # All of its file, if that was `prefetched`.

    def with_options(self, options: Options) -> "Source":
        """Return the same source, to be read with these options."""
        return self if options is self.options else replace(self, options=options)

    def prefetched(self) -> "Source":
        """Return the same source. A small remote video is then in memory, so one request serves its hash and frames."""
        if self.local or self.kind != "video" or not 0 < self.size <= _MOST_PREFETCHED_BYTES:
            return self
        return replace(self, content=self.fetch(None))

    @property
    def local(self) -> bool:
        return "://" not in self.address

    @property
    def fs(self) -> fsspec.AbstractFileSystem:
        fs, _ = file_system("/" if self.local else self.address)
        return fs

    @property
    def folder(self) -> str:
        """The address of the folder that holds its files."""
        return self.address if self.kind == "zarr" else self.address.rpartition("/")[0]

    def address_of(self, member: str | None) -> str:
        """Return the address of a member, or with None the address of the source's only file."""
        return self.address if member is None else f"{self.folder}/{member}"

    def open(self, member: str | None = None) -> IO[bytes]:
        """Open the file, or a member, for a ``with`` block."""
        address = self.address_of(member)
        if self.content:
            held = io.BytesIO(self.content)
            held.name = address  # FFmpeg knows some formats by their suffix.
            return held
        file = self.fs.open(address, "rb") if self.local else RemoteFile(self.fs, address)
        return cast(IO[bytes], file)

    def open_in_turn(self, members: Iterable[str]) -> Iterator[IO[bytes]]:
        """Open small members one after another. Remote ones are fetched whole, several ahead."""
        if self.local:
            return map(self.open, members)
        return map(io.BytesIO, map_ahead(self.fetch, members, _IMAGES_AHEAD))

    def fetch(self, member: str | None, start: int | None = None, stop: int | None = None) -> bytes:
        """Return the bytes of a remote file, or a range of them, with one request."""
        if self.content:
            return self.content[start:stop]
        with reaching():
            content = bytes(self.fs.cat_file(self.address_of(member), start=start, end=stop))
        if stop and len(content) > stop - (start or 0):  # The server ignored the range.
            return content[start:stop]
        return content

    def local_path(self, stack: ExitStack) -> str:
        """Return a path for a library that takes no open file. A remote file is copied, until the stack closes."""
        if self.local:
            return self.address
        with reaching():
            path = f"{stack.enter_context(TemporaryDirectory())}/copy"
            self.fs.get_file(self.address, path)
        return path
