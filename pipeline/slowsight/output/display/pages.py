"""HTML from templates. Everything is escaped and inlined, so a page is one file and a name is only ever text."""

import base64
import io
from functools import cache
from typing import Any

import jinja2
from PIL.Image import Image

from slowsight.core.arrays import Array
from slowsight.core.text import clock, count, printable, similarity
from slowsight.model import choice
from slowsight.readers.framing import image_of

_THUMBNAIL_SIDE = 96
_LOSSLESS_SIDE = 32  # A thumbnail up to this size is a PNG, and a larger one is a JPEG.
_JPEG_QUALITY = 85


def render(template: str, **values: Any) -> str:
    """Fill in one of the files in templates/."""
    page = _templates().get_template(f"{template}.html").render(values)
    return printable(page)


def data_url(content: bytes, image_format: str) -> str:
    """Return an image file as a URL that holds it."""
    return f"data:image/{image_format};base64,{base64.b64encode(content).decode()}"


def thumbnail(pixels: Array, side: int = _THUMBNAIL_SIDE) -> str:
    """Return a frame or a patch, ``(y, x, channel)``, as the URL of an image that fits within ``side`` pixels."""
    image = image_of(pixels.clip(0, 255).astype("uint8"))
    image.thumbnail((side, side))
    return _url_of(image, "png" if max(image.size) <= _LOSSLESS_SIDE else "jpeg")


def png_url(pixels: Array) -> str:
    """Return uint8 pixels, ``(y, x, channel)``, as the URL of a lossless image."""
    return _url_of(image_of(pixels), "png")


def _url_of(image: Image, image_format: str) -> str:
    file = io.BytesIO()
    image.save(file, image_format, quality=_JPEG_QUALITY)
    return data_url(file.getvalue(), image_format)


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("slowsight.output.display"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "thumbnail": thumbnail,
        "clock": clock,
        "similarity": similarity,
        "counted": count,
        "sentences": choice.sentences,
        "cells": choice.cells,
    }
    return environment
