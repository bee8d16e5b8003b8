"""The user's own function as an encoder."""

import pkgutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from slowsight.core.arrays import Array
from slowsight.core.errors import EncoderError, SettingsError
from slowsight.core.text import one_line, shortened
from slowsight.features.encoders.encoder import Words, checked_vectors

_LONGEST_CAUSE = 300  # Characters.


@dataclass(frozen=True, eq=False)
class Function:
    """An `Encoder` that calls a function of frames, and for phrases the function's attribute ``text``."""

    call: Callable[[Array], Any]

    @classmethod
    def named(cls, text: str) -> "Function":
        """Import ``FILE.py:FUNCTION`` or ``MODULE:FUNCTION``. The text must be the user's, and never a store's."""
        place, _, name = text.rpartition(":")
        try:
            found = getattr(_module_in(Path(place)), name) if place.endswith(".py") else pkgutil.resolve_name(text)
        except Exception as error:
            raise SettingsError(f"The function {text} cannot be imported: {cause_of(error)}") from error
        if not callable(found):
            raise SettingsError(f"{text} is a {type(found).__name__}, and not a function.")
        return cls(found)

    @property
    def label(self) -> str:
        return str(getattr(self.call, "__name__", type(self.call).__name__))

    @property
    def reads_words(self) -> bool:
        return callable(getattr(self.call, "text", None))

    def of_pictures(self, pictures: Array, device: str) -> Array:
        owner = f"The function {self.label}"
        return checked_vectors(_result(self.call, pictures, owner), len(pictures), owner)

    def of_phrases(self, phrases: Sequence[str], device: str) -> Words:
        owner = f"The function {self.label}.text"
        values = _result(self.call.text, list(phrases), owner)  # type: ignore[attr-defined]
        words = Words(checked_vectors(values, len(phrases), owner, "phrase"))
        scale = getattr(self.call, "logit_scale", words.scale)
        bias = getattr(self.call, "logit_bias", words.bias)
        return words._replace(scale=float(scale), bias=float(bias))


def _result(call: Callable[[Any], Any], argument: object, owner: str) -> Any:
    try:
        return call(argument)
    except Exception as error:
        raise EncoderError(f"{owner} raised {cause_of(error)}") from error


def _module_in(path: Path) -> object:
    """Run a file as a module, which can import the files beside it as a script can.

    It is listed among the modules only while it runs, so its functions are sent to workers by value.
    """
    path = path.expanduser().resolve()
    spec = spec_from_file_location(f"slowsight_encoder_{path.stem}", path)
    assert spec is not None
    assert spec.loader is not None
    module = module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # It comes last, so that no file there hides an installed package.
    sys.modules[spec.name] = module
    try:
        spec.loader.exec_module(module)
    finally:
        del sys.modules[spec.name]
    return module


def cause_of(error: BaseException) -> str:
    """Return the kind and the message of somebody else's error, as the end of a sentence."""
    message = shortened(one_line(str(error)), _LONGEST_CAUSE).removesuffix(".")
    return f"{type(error).__name__}: {message}." if message else f"{type(error).__name__}."
