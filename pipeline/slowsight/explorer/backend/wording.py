"""Errors in the words of the page, whose user has seen neither an argument's name nor the command line."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from slowsight.core.errors import SettingsError


def for_page(message: str) -> str:
    """Return one of the library's errors or warnings as the page should say it."""
    return message


@contextmanager
def fields_called(**captions: str) -> Iterator[None]:
    """Let the errors of a ``with`` block call each argument by the caption of its field."""
    try:
        yield
    except SettingsError as error:
        message = str(error)
        for name, caption in captions.items():
            message = f"“{caption}”".join(re.split(rf"^{name}\b|`{name}`|\b{name}(?==)", message))
        raise type(error)(message) from error
