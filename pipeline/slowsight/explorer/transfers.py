"""Uploads and downloads. They wait in a private folder, under names that the server makes up."""

import re
import shutil
import threading
import uuid
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from starlette.concurrency import run_in_threadpool

from slowsight.errors import SettingsError, SlowsightError
from slowsight.text import file_size

UPLOAD_BYTES, TABLE_BYTES, KEPT_BYTES = 500_000_000, 32_000_000, 2_000_000_000
_KEPT_FILES = 256


class TooLargeError(SettingsError):
    """A request is past its stated limit."""


async def limited(body: AsyncIterator[bytes], stated: str, most: int) -> AsyncIterator[bytes]:
    """Yield a request's body, or refuse it as soon as it is known to be too long."""
    refusal, size = TooLargeError(f"This is larger than the limit of {file_size(most)}."), 0
    if stated.isdecimal() and int(stated) > most:
        raise refusal
    async for chunk in body:
        if (size := size + len(chunk)) > most:
            raise refusal
        yield chunk


class Transfers:
    """When they outgrow `KEPT_BYTES`, the oldest are deleted."""

    def __init__(self) -> None:
        self._folder, self._lock = TemporaryDirectory(prefix="slowsight-explorer-"), threading.Lock()
        self._files: dict[str, tuple[Path, str]] = {}

    def close(self) -> None:
        self._folder.cleanup()

    async def receive(self, name: str, body: AsyncIterator[bytes]) -> str:
        """Keep an upload, and return its id. Of its name, only a plain extension reaches the disk."""
        extension = re.search(r"\.[A-Za-z0-9]{1,8}\Z", name)
        with self.new_folder() as folder:
            with (path := folder / f"upload{extension[0] if extension else ''}").open("wb") as file:
                async for chunk in body:
                    await run_in_threadpool(file.write, chunk)
            return self.keep(path, name)

    @contextmanager
    def new_folder(self) -> Iterator[Path]:
        (folder := Path(self._folder.name).resolve() / uuid.uuid4().hex).mkdir()
        try:
            yield folder
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise

    def keep(self, path: Path, name: str) -> str:
        with self._lock:
            self._files[path.parent.name] = path, name
            sizes = {key: file.stat().st_size for key, (file, _) in self._files.items()}
            for key in list(sizes)[:-1]:
                if sum(sizes.values()) > KEPT_BYTES or len(sizes) > _KEPT_FILES:
                    shutil.rmtree(self._files.pop(key)[0].parent)
                    del sizes[key]
        return path.parent.name

    def find(self, file: str) -> tuple[Path, str]:
        """Return a file's path, and the name that the user knows it by."""
        if not (found := self._files.get(file)):
            raise SettingsError("That file is no longer at hand. Choose it again.")
        return found

    @contextmanager
    def using(self, file: str) -> Iterator[tuple[Path, str]]:
        """Give what `find` does. Errors then call the file by the user's name for it."""
        path, name = self.find(file)
        try:
            yield path, name
        except SlowsightError as error:
            raise type(error)(str(error).replace(str(path), path.name).replace(path.name, name)) from error
