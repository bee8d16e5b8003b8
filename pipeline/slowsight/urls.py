"""Opening fsspec URLs. They are recorded and sent to workers, so credentials must come from the environment."""

import re
from typing import Any

import fsspec

from slowsight.errors import SettingsError

_SECRET = re.compile(r"://[^/@]*:[^/@]*@|[?&][\w-]*(signature|sig|token|key|secret|credential)=", re.IGNORECASE)


def file_system(address: str) -> tuple[Any, str]:
    """The file system and the path in it. Listings are never cached, since other runs change them."""
    if "://" in address and _SECRET.search(address):
        raise SettingsError("A URL must not hold a password, key or signature. Put credentials in the environment.")
    try:
        fs, path = fsspec.url_to_fs(address, **({"use_listings_cache": False} if "://" in address else {}))
    except (ImportError, ValueError) as error:
        remedy = ' In the folder of slowsight, run: pip install ".[s3]"' if address.startswith("s3") else ""
        raise SettingsError(f"{address} cannot be opened: {error}.{remedy}") from None
    return fs, path
