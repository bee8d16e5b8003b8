"""What each axis of an array means: as the user states, as its name says, or else by its length.

Axes go by tifffile's letters: T time, Z depth, C channels, S the samples of a pixel (RGB, alpha), Y, X, and
Q or I unlabelled. Any other, such as R for a stage position, separates clips.
"""

import re
from collections.abc import Sequence
from typing import Any

from slowsight.media.recording import UnreadableError

_LETTERS = {
    "T": ("t", "time", "frame", "frames"),
    "Z": ("z", "depth", "plane"),
    "C": ("c", "channel", "channels", "band"),
    "S": ("s", "rgb", "rgba", "color", "colour"),
    "Y": ("y", "row", "height"),
    "X": ("x", "col", "column", "width"),
}
_OF_CLIPS = ("r", "p", "clip", "clips", "position")
_WORDS = {"T": "time", "Z": "z", "C": "channel", "S": "rgb", "Y": "y", "X": "x"}
_FEW = 4


def letters_of(given: object) -> str:
    """Return the letters for the setting ``axes``: "yxt", "y,x,time" or a list of names."""
    words = re.findall(r"[^\s,()]+", given) if isinstance(given, str) else given
    if isinstance(given, str) and isinstance(words, list) and len(words) == 1:
        words = list(words[0])
    names = [str(word).lower() for word in words] if isinstance(words, list | tuple) else []
    letters = "".join("R" if name in _OF_CLIPS else _letter(name) for name in names)
    if "Q" in letters or not _has_picture(letters) or any(letters.count(letter) > 1 for letter in _LETTERS):
        raise ValueError(
            "should name y and x, and any of time, z, channel, rgb and clip, once each and in the array's order, as "
            f"in y,x,time, not {given!r:.60}."
        )
    return letters


def in_words(axes: str) -> str:
    """Return axes as the setting would state them."""
    return ",".join(_WORDS.get(letter, "clip") for letter in axes)


def named(shape: Sequence[int], names: Sequence[object] | None) -> str:
    """Return the letters for an array's axes if their names tell Y and X, or else nothing."""
    letters = "".join(map(_letter, names or ()))
    return _with_colour(letters, shape) if _has_picture(letters) else ""


def fits(stated: str, shape: Sequence[int]) -> bool:
    """Stated axes may leave out those of length 1."""
    return len(stated) in (len(shape), sum(length > 1 for length in shape))


def resolved(shape: Sequence[int], own: str, stated: str | None) -> tuple[str, list[str]]:
    """Return the axes that were ``stated``, or else the array's ``own``, or else a guess, and a note of any doubt."""
    if stated and not fits(stated, shape):
        raise UnreadableError(f"`axes` names {len(stated)} axes, and its shape is {tuple(shape)}; give one for each")
    if stated:
        letters = iter(stated)
        spread = "".join(next(letters) if length > 1 or len(stated) == len(shape) else "R" for length in shape)
        return _with_colour(spread, shape), []
    if own:
        return own, []
    axes = guessed(shape)
    is_doubtful = axes in ("TCYX", "RTYX") or (axes == "TYX" and shape[0] == shape[1] != shape[2])
    return axes, [f"has axes without names, which were read as {in_words(axes)}; `axes` states them"] * is_doubtful


def guessed(shape: Sequence[int]) -> str:
    if len(shape) in (3, 4, 5) and shape[-1] <= _FEW:
        return "RTYXS"[-len(shape) :]
    if len(shape) == 4 and shape[1] <= _FEW:
        return "TCYX"
    if len(shape) in (2, 3, 4):
        return "RTYX"[-len(shape) :]
    raise UnreadableError(
        f"an array of shape {tuple(shape)} is not footage; make it (time, y, x[, channel]), or state its `axes`"
    )


def in_standard_order(array: Any) -> Any:
    """Return an xarray with its named axes ordered as (others, time, y, x, channel). Anything else is left as it is."""
    if not hasattr(array, "dims"):
        return array
    letters = {name: _letter(name).replace("S", "C") for name in array.dims}
    if {"Y", "X"} <= set(letters.values()):
        return array.transpose(*sorted(letters, key=lambda name: "TYXC".find(letters[name])))
    # The picture's axes are not named as such, so they are the last two others, in the order that they have.
    others = [name for name in letters if letters[name] not in "TC"]
    times, channels = ([name for name in letters if letters[name] == letter] for letter in "TC")
    return array.transpose(*others[:-2], *times, *others[-2:], *channels)


def _letter(name: object) -> str:
    return next((letter for letter, words in _LETTERS.items() if str(name).lower() in words), "Q")


def _has_picture(letters: str) -> bool:
    return letters.count("Y") == letters.count("X") == 1


def _with_colour(letters: str, shape: Sequence[int]) -> str:
    """Three channels that come last are red, green and blue, not three stains."""
    return letters[:-1] + "S" if letters[-1] == "C" and shape[-1] == 3 and "S" not in letters else letters
