"""`correct`, `corrections` and `undo_correction`."""

import math
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

from slowsight.api.arguments import require_text
from slowsight.api.base import StoreBase
from slowsight.api.options import Option, ValueKind
from slowsight.api.registry import Gives, HelpSection, question
from slowsight.core.errors import SettingsError

if TYPE_CHECKING:
    import pandas as pd

_ACTIONS = ("swap", "place", "turn", "hide")


def _require_action(name: str, value: Any) -> None:
    if not isinstance(value, str) or value not in _ACTIONS:
        raise SettingsError(f"{name} should be swap, place, turn or hide, not {value!r:.40}.")


def _point_in(name: str, value: Any) -> tuple[float, float]:
    """Return the x and y in a pair of numbers, or in a text such as ``120,340``."""
    try:
        x, y = map(float, value.split(",") if isinstance(value, str) else value)
    except (TypeError, ValueError):
        x = y = math.nan
    if not (math.isfinite(x) and math.isfinite(y)):
        raise SettingsError(f"{name} should be x and y in the source's pixels, such as 120,340, not {value!r:.40}.")
    return x, y


def _require_radians(name: str, value: Any) -> None:
    if not isinstance(value, Real) or not abs(value) <= 2 * math.pi:  # type: ignore[operator]
        raise SettingsError(f"{name} should be in radians, from -π to π as `track` gives it, not {value!r:.40}.")


_TEXT = ValueKind("NAME", str, require_text)
_POINT = ValueKind("X,Y", str, _point_in)


class CorrectionMethods(StoreBase):
    @question(
        "Correct a track: swap two subjects, or place, turn or hide one.",
        HelpSection.LABEL,
        Gives.TABLE,
        Option("action", ValueKind("swap|place|turn|hide", str, _require_action), positional=True),
        Option("where", _TEXT, metavar="CLIP@START-END", positional=True),
        Option("other", _TEXT, "With swap: the other subject, if there are more than two."),
        Option("at", _POINT, "With place: where the subject is, in the source's pixels."),
        Option("to", _POINT, "With place: where it is at the end of the range, if it moves."),
        Option("heading", ValueKind("RADIANS", float, _require_radians), "With place: the way that it faces."),
        title="Corrections",
        computes=False,
    )
    def correct(
        self,
        action: Literal["swap", "place", "turn", "hide"],
        where: str,
        *,
        other: str | None = None,
        at: Sequence[float] | str | None = None,
        to: Sequence[float] | str | None = None,
        heading: float | None = None,
    ) -> "pd.DataFrame":
        """Correct a subject's track. This needs no lock, and the correction outlasts a new reading.

        Tracks and measures show it at once. The next run cuts the crops again, and makes all that follows from them.

        Parameters
        ----------
        action
            ``"swap"`` exchanges two subjects' identities, ``"place"`` puts the subject at a point, ``"turn"`` exchanges
            its head and tail, and ``"hide"`` marks it as not visible.
        where
            The subject's clip, a moment such as ``"day1.mp4:0@12.4"``, or a range such as ``"day1.mp4:0#100-160"``.
            A swap at a moment holds from then on.
        other
            For a swap: the other subject's name or clip. With two subjects it may be left out.
        at, to
            For a place: the subject's x and y, in the source's pixels. With ``to``, it goes there in a straight line.
        heading
            For a place: radians, as in `track`. By default it turns evenly from its heading before to the one after.

        Returns
        -------
        pandas.DataFrame
            The corrections of the subject's recording and region, as from `corrections`.

        Examples
        --------
        >>> store = slowsight.open("arena")
        >>> _ = store.ingest("mouse.mp4", follow=1)
        >>> store.correct("hide", "mouse.mp4:0#10-20").action.tolist()
        ['hide']
        >>> int((~store.track("mouse.mp4:0").found).sum())
        10
        """
        from slowsight.annotations import corrections
        from slowsight.corpus.corpus import Corpus

        start = None if at is None else _point_in("at", at)
        end = None if to is None else _point_in("to", to)
        request = corrections.CorrectionRequest(action, where, other, start, end, heading)
        clip = corrections.add(Corpus(self._existing()), request)
        return corrections.of_arena(Corpus(self._existing()), clip.arena_name)

    @question("List the corrections to tracks.", HelpSection.LABEL, Gives.TABLE, computes=False)
    def corrections(self, *, within: str | Iterable[str] | None = None) -> "pd.DataFrame":
        """List the corrections that `correct` has stored.

        Parameters
        ----------
        within
            The clips, globs or ranges whose corrections to list. By default, all are listed.

        Returns
        -------
        pandas.DataFrame
            A row for each, oldest first in each recording: its ``id``, ``clip``, ``start``, ``end`` and ``action``,
            the ``other`` clip of a swap, the ``x`` and ``y`` of a place, and ``applies``, which is false if its
            footage or its subject is no longer stored.

        Examples
        --------
        >>> len(slowsight.open("lab").corrections())
        0
        """
        from slowsight.annotations import corrections
        from slowsight.corpus.corpus import Corpus

        return corrections.listed(Corpus(self._existing()), within)

    @question(
        "Take back a correction to a track.",
        HelpSection.LABEL,
        Gives.TABLE,
        Option("id", _TEXT, metavar="ID", positional=True),
        title="Corrections",
        computes=False,
    )
    def undo_correction(self, id: str) -> "pd.DataFrame":
        """Take back one correction. The others stay in force.

        Parameters
        ----------
        id
            The correction's ``id``, as `corrections` lists it.

        Returns
        -------
        pandas.DataFrame
            The corrections that are left in its recording and region, as from `corrections`.

        Examples
        --------
        >>> store = slowsight.open("arena")
        >>> _ = store.ingest("mouse.mp4", follow=1)
        >>> made = store.correct("turn", "mouse.mp4:0")
        >>> len(store.undo_correction(made.id[0]))
        0
        """
        from slowsight.annotations import corrections
        from slowsight.corpus.corpus import Corpus

        arena = corrections.undo(Corpus(self._existing()), id)
        return corrections.of_arena(Corpus(self._existing()), arena)
