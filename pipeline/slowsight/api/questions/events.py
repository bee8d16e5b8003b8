"""`events` and `novelty`."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from slowsight.api.arguments import seconds_in
from slowsight.api.base import PathLike, StoreBase, WhichModel
from slowsight.api.options import NAME, OUTPUT, POSITIVE_NUMBER, Option, ValueKind
from slowsight.api.registry import Gives, HelpSection, question
from slowsight.core.errors import SettingsError

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from slowsight.corpus.corpus import Corpus
    from slowsight.corpus.ranges import FrameRange
    from slowsight.questions.events.events import Events, Wanted
    from slowsight.questions.kinds.naming import Naming

_MOST_SENSITIVE = 10  # Beyond this, the threshold would lie among the scores of what is usual.


def _way_in(name: str, value: Any) -> str:
    way = "appearance" if value is None else str(value).strip().lower()
    if way not in ("appearance", "motion"):
        raise SettingsError(f"{name} should be appearance or motion, not {value!r:.40}.")
    return way


def _zones_in(name: str, value: Any) -> list[str]:
    zones = [value] if isinstance(value, str) else [] if value is None else value
    if not isinstance(zones, list | tuple | set) or not all(isinstance(zone, str) for zone in zones):
        raise SettingsError(f"{name} should be a zone's name or a list of names, not {value!r:.40}.")
    return list(zones)


def _naming(corpus: "Corpus", kinds: object, encoder: object) -> "Naming | None":
    if kinds is None and encoder is None:
        return None
    from slowsight.questions.kinds.naming import Naming

    return Naming.asked(corpus, kinds, encoder)


_WAY = ValueKind("WHAT", str, _way_in)
_ZONES = ValueKind("ZONE", str, _zones_in)
_KINDS = ValueKind("KINDS", str)
_ENCODER = ValueKind("MODEL", str, may_name_file=True)
_BY = Option("by", _WAY, "Go by appearance, or by motion where the scene is never empty. Default: appearance.")
_PICTURE = Option("picture", OUTPUT, "Also draw where the camera is busy.", metavar="FILE.png")


class EventMethods(StoreBase):
    @question(
        "List when something unusual happened before a fixed camera, and where.",
        HelpSection.WHEN,
        Gives.LABELLED_BOUTS,
        _BY,
        Option("zone", _ZONES, "Count a thing only while it is in this zone. Repeat the flag for more.", repeated=True),
        Option("outside", _ZONES, "Ignore what is in this zone. Repeat the flag for more.", repeated=True),
        Option("sensitivity", POSITIVE_NUMBER, "Above 1 finds fainter things, and below 1 fewer. Default: 1."),
        Option("kinds", _KINDS, "Name each event among these, such as person,car,fox.", repeated=True),
        Option("encoder", _ENCODER, "The model that names the kinds. Default: the one that `encode` added."),
        _PICTURE,
        Option("model", NAME, "Has no effect, since events need no model.", metavar="ID"),
        columns=["event", "camera", "score", "rarity", "left", "top", "width", "height"],
    )
    def events(
        self,
        *,
        within: str | Iterable[str] | None = None,
        by: str | None = None,
        zone: str | Iterable[str] | None = None,
        outside: str | Iterable[str] | None = None,
        sensitivity: float | None = None,
        shortest: float | str | None = None,
        kinds: str | Iterable[str] | None = None,
        encoder: "PathLike | Callable[..., object] | None" = None,
        picture: PathLike | None = None,
        html: PathLike | None = None,
        model: WhichModel = None,
    ) -> "pd.DataFrame":
        """List the times when part of a fixed camera's scene is unlike its usual self. It needs only `ingest`.

        Parameters
        ----------
        within
            Clips, cameras, globs, clock times, or ranges such as ``"CLIP@12:00-15:00"``. By default, every clip.
        by
            ``"appearance"``, the default, or ``"motion"``, which finds what is unusually fast in a scene that is never
            empty.
        zone
            One or more zones. A thing counts only while it is in one of them.
        outside
            One or more zones in which nothing counts.
        sensitivity
            Above 1 finds fainter, smaller and briefer things, and below 1 fewer. By default 1, and at most 10.
        shortest
            The least length of an event, such as ``"2s"``.
        kinds
            Nouns such as ``["person", "car", "fox"]``. Each event then has a ``kind``, which is ``"none"`` if none of
            them fits, and the model's probability for the best of them, as ``fit``.
        encoder
            The model of pictures and words that names the kinds: a name that `encode` was given, or a model as for
            `encode`. By default, the store's only such model.
        picture
            A file in which to draw where each camera is busy.
        html
            A file in which to write a timeline, with a frame of each event.
        model
            Has no effect, since events need no model.

        Returns
        -------
        pandas.DataFrame
            A bout for each event in each clip that it runs through, numbered by ``event``, with its ``camera``.
            Its peak, when most of the thing shows, is at ``frame`` and ``time``. ``score`` says how unusual it is then,
            and ``left``, ``top``, ``width`` and ``height`` are its box, in the source's pixels. ``rarity`` is one over
            the number of the camera's listed events that cover the same part of the picture. ``attrs["unfit"]`` says,
            for each clip that could not be searched, why not.

        Examples
        --------
        >>> events = slowsight.open("porch").events()
        >>> events.start.round().tolist(), events.event.tolist()
        ([2.0, 6.0, 10.0], [1, 2, 3])
        """
        from slowsight.api.outputs import drawable_bouts
        from slowsight.questions.events.events import Wanted

        if sensitivity is not None and sensitivity > _MOST_SENSITIVE:
            raise SettingsError(f"sensitivity should be at most {_MOST_SENSITIVE}, not {sensitivity}. Try 1.5 or 2.")
        wanted = Wanted(
            by=_way_in("by", by),
            zone=_zones_in("zone", zone),
            outside=_zones_in("outside", outside),
            sensitivity=sensitivity or 1.0,
            shortest=seconds_in("shortest", shortest) or 0.0,
        )
        inquiry = self._inquiry(within, html, needs_model=False)
        naming = _naming(inquiry.corpus, kinds, encoder)
        found = self._events(inquiry.corpus, inquiry.ranges, wanted, self._connection.picture_path(picture), naming)
        sought = naming.kinds if naming else ["event"]
        bouts = drawable_bouts(inquiry.corpus, found.table, inquiry.page, "events", found.searched, absent=sought)
        bouts.attrs["unfit"] = found.unfit
        return bouts

    @question(
        "Give the most unusual place in each frame of a clip, and its score.",
        HelpSection.WHERE,
        Gives.TABLE,
        Option("clip", NAME, metavar="CLIP", positional=True),
        _BY,
        _PICTURE,
    )
    def novelty(self, clip: str, *, by: str | None = None, picture: PathLike | None = None) -> "xr.DataArray":
        """Give how unusual each part of a clip's picture is in each frame. These are the scores that `events` goes by.

        Parameters
        ----------
        clip
            The clip's name, the end of its name, or its source's path.
        by
            ``"appearance"``, the default, or ``"motion"``.
        picture
            A file in which to draw where the clip is busy.

        Returns
        -------
        xarray.DataArray
            ``(time, y, x)`` in float32, which is read only when it is used. ``y`` and ``x`` are the middles of cells,
            in the source's pixels. What is usual scores 1, and an event reaches 3.5. A moving camera gives NaN.

        Examples
        --------
        >>> store = slowsight.open("porch")
        >>> scores = store.novelty(store.clips[0]).max(["y", "x"])
        >>> bool(scores.sel(time=2.5, method="nearest") > 4), bool(scores.sel(time=4, method="nearest") > 4)
        (True, False)
        """
        from slowsight.corpus.corpus import Corpus
        from slowsight.corpus.ranges import FrameRange
        from slowsight.questions.events.events import Wanted
        from slowsight.questions.events.novelty import novelty
        from slowsight.stages.novelty import score_if_free

        corpus = Corpus(self._existing())
        whole = FrameRange.whole(corpus.clip(clip))
        way = _way_in("by", by)
        target = self._connection.picture_path(picture)
        if target:
            self._events(corpus, [whole], Wanted(way), target)
        else:
            with self._engine() as engine:
                score_if_free(corpus, [whole], way, engine)
        return novelty(corpus, whole.clip, way)

    def _events(
        self,
        corpus: "Corpus",
        ranges: list["FrameRange"],
        wanted: "Wanted",
        picture: Path | None,
        naming: "Naming | None" = None,
    ) -> "Events":
        from slowsight.questions.events.events import events, warn_of_unfit, watched_ranges
        from slowsight.stages.novelty import score_if_free

        ranges = watched_ranges(corpus, ranges, wanted)
        with self._engine() as engine:
            score_if_free(corpus, ranges, wanted.by, engine)
            found = events(corpus, ranges, wanted, engine)
            if naming:
                found = found._replace(table=naming.with_kinds(corpus, found.table, wanted.by, engine))
        warn_of_unfit(found.unfit)
        if picture:
            from slowsight.output.display import busy, plots

            plots.save(busy.busy_figure(corpus, found.busy), picture)
        return found
