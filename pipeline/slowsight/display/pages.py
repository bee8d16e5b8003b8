"""HTML from templates. Everything is escaped and inlined, so a page is one file and a name is only ever text."""

import base64
import io
from functools import cache
from typing import Any

import jinja2

from slowsight.hierarchy import Array
from slowsight.media.framing import image_of
from slowsight.model import choice
from slowsight.text import clock, count, printable

_THUMBNAIL = 96


def data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def thumbnail(pixels: Array, side: int = _THUMBNAIL) -> str:
    """A frame or patch, ``(y, x, channel)``, as a small image of bounded size."""
    levels = pixels.clip(0, 255).astype("uint8")
    image = image_of(levels)
    image.thumbnail((side, side))
    kind = "png" if max(image.size) <= 32 else "jpeg"
    image.save(content := io.BytesIO(), kind, quality=85)
    return data_url(content.getvalue(), kind)


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("slowsight.display")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"thumbnail": thumbnail, "clock": clock, "counted": count}
    environment.filters |= {"sentences": choice.sentences, "cells": choice.cells}
    return environment


def render(template: str, **values: Any) -> str:
    return printable(_templates().get_template(f"{template}.html").render(values))
