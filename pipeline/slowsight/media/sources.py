"""A source, and how to tell whether it is the same as before."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import IO, Any, Literal

import fsspec
import numpy as np

from slowsight.urls import file_system

Kind = Literal["video", "image", "tiff", "npy", "zarr", "array"]

_EXTENSIONS: dict[Kind, str] = {
    "video": "264 265 3g2 3gp asf avi divx dv f4v flv h264 h265 hevc ivf m2ts m2v m4v mj2 mjpeg mjpg mkv mov mp4 "
    "mpeg mpg mts mxf nut ogv qt rm ts vob webm wmv y4m",
    "image": "apng avif bmp gif jp2 jpeg jpg pbm pgm png ppm webp",
    "tiff": "btf lsm stk tf8 tif tiff",
    "npy": "npy",
}
_KINDS = {extension: kind for kind, extensions in _EXTENSIONS.items() for extension in extensions.split()}
_SAMPLES, _SAMPLE_BYTES = 64, 1 << 16
_BLOCK_BYTES = 1 << 24


def kind_of(name: str) -> Kind | None:
    """The kind of source that a file's extension announces."""
    return _KINDS.get(name.rpartition(".")[2].lower()) if "." in name else None


@dataclass(frozen=True)
class Source:
    """A file, a Zarr folder, a sequence of images, or an array from Python.

    ``address`` is an absolute path or a URL. A sequence's is its folder and a pattern, as in ``cam/img#.png``.
    ``members`` are the files of a sequence or a Zarr folder, relative to ``folder``.
    """

    address: str
    name: str
    kind: Kind
    size: int
    modified: float
    members: tuple[str, ...] = ()
    array: Any = field(default=None, compare=False)
    stamp: str = ""  # Changes when any of its files does. It is empty if the file system gives no times.
    touched: float = 0.0  # When one of its local files was last written, renamed or copied.

    @property
    def local(self) -> bool:
        return "://" not in self.address

    @property
    def fs(self) -> fsspec.AbstractFileSystem:
        return file_system("/" if self.local else self.address)[0]

    @property
    def folder(self) -> str:
        return self.address if self.kind == "zarr" else self.address.rpartition("/")[0]

    @property
    def hashed_whole(self) -> bool:
        """Whether `sampled_hash` covers all of the content."""
        return not _is_lazy(self.array) if self.kind == "array" else self.size <= _SAMPLES * _SAMPLE_BYTES

    def open(self, member: str | None = None) -> IO[bytes]:
        file: IO[bytes] = self.fs.open(self.address if member is None else f"{self.folder}/{member}", "rb")
        return file

    def sampled_hash(self) -> str:
        """A hash of the size and of up to 4 MB spread over the content: all of it, for a small source."""
        if self.kind == "array":
            return _array_hash(self.array)
        digest = hashlib.sha256(json.dumps([self.size, self.members]).encode())
        members: list[str | None] = list(self.members) or [None]
        chosen = members if self.hashed_whole else [members[i] for i in _spread(len(members) - 1, _SAMPLES)]
        for member in chosen:
            with self.open(member) as file:
                if self.hashed_whole:
                    digest.update(file.read())
                    continue
                for offset in _spread(max(file.seek(0, 2) - _SAMPLE_BYTES, 0), _SAMPLES // len(chosen)):
                    file.seek(offset)
                    digest.update(file.read(_SAMPLE_BYTES))
        return digest.hexdigest()[:32]


def _array_hash(array: Any) -> str:
    """Of its values and coordinates, however they lie in memory. A Dask array is not computed, but known by name."""
    digest = hashlib.sha256(repr((tuple(array.shape), np.dtype(array.dtype).name, getattr(array, "dims", ()))).encode())
    for index in getattr(array, "indexes", {}).values():
        digest.update(repr(index.tolist()).encode())
    if _is_lazy(array):
        digest.update(_values(array).name.encode())
    elif array.nbytes and array.ndim:
        step = max(1, _BLOCK_BYTES * array.shape[0] // array.nbytes)
        for start in range(0, array.shape[0], step):
            digest.update(np.asarray(_values(array)[start : start + step]).tobytes())
    return digest.hexdigest()[:32]


def _values(array: Any) -> Any:
    return array.data if hasattr(array, "dims") and array.chunks else array


def _is_lazy(array: Any) -> bool:
    return hasattr(_values(array), "dask")


def _spread(last: int, count: int) -> list[int]:
    return sorted(set(np.linspace(0, last, count).astype(np.int64).tolist()))
