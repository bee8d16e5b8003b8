"""Paths and fsspec URLs as users give them.

URLs are recorded and sent to workers, so credentials must come from the environment.
"""

import os
import re
import socket
import struct
from pathlib import Path
from typing import Any

import fsspec

from slowsight.errors import SettingsError
from slowsight.remote import REQUESTS_AT_ONCE
from slowsight.text import installing

_SECRET = re.compile(r"://[^/@]*:[^/@]*@|[?&][\w-]*(signature|sig|token|key|secret|credential)=", re.IGNORECASE)


def local_path(given: str | os.PathLike[str]) -> Path:
    """Return a path with ``~`` expanded."""
    path = Path(given)
    if "\0" in str(path):
        raise SettingsError(f"The path {path} holds a null character, which no file's name can.")
    try:
        return path.expanduser()
    except RuntimeError:
        if os.path.lexists(path.parts[0]):  # A file or folder whose name begins with a tilde.
            return path
        raise SettingsError(
            f"The path {path} begins with the home folder of {path.parts[0][1:]}, and there is no such user. "
            f"Check the name, or write ./{path} for a name that begins with a tilde."
        ) from None


def file_system(address: str) -> tuple[Any, str]:
    """The file system and the path in it. Listings are never cached, since other runs change them."""
    if "://" in address and _SECRET.search(address):
        raise SettingsError("A URL must not hold a password, key or signature. Put credentials in the environment.")
    if "://" not in address:
        address = str(local_path(address))
    try:
        fs, path = fsspec.url_to_fs(address, **_options(address))
    except (ImportError, ValueError) as error:
        remedy = f" S3 is an extra: {installing('s3')}." if address.startswith("s3") else ""
        raise SettingsError(f"{address} cannot be opened: {error}.{remedy}") from None
    return fs, path


def _options(address: str) -> dict[str, Any]:
    options: dict[str, Any] = {"use_listings_cache": False} if "://" in address else {}
    if address.startswith(("s3://", "s3a://")):
        # With several connections for one file, s3fs would ask for its size before every read.
        own = fsspec.config.conf.get("s3", {}).get("config_kwargs", {})
        connector = {"socket_factory": _abrupt_socket, **own.get("connector_args", {})}
        config = {"max_pool_connections": 4 * REQUESTS_AT_ONCE, **own, "connector_args": connector}
        options |= {"max_concurrency": 1, "config_kwargs": config}
    return options


def _abrupt_socket(address: tuple[Any, ...]) -> socket.socket:
    """Closing it drops what is unsent. Otherwise the system would deliver a write that was given up, minutes later."""
    connection = socket.socket(*address[:3])
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    return connection
