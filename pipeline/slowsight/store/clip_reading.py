"""How a clip was read from its source: the ``reading`` of its record."""

from copy import deepcopy
from typing import Any, Literal

from pydantic import ConfigDict, RootModel

_Box = tuple[int, int, int, int]  # Top, left, height and width, in the source's pixels.


class ClipReading(RootModel[dict[str, Any]]):
    """The settings that a clip was read with, and what the reader learned about its source.

    It is a typed view of the stored JSON object. That object is written back as it came, so a record keeps the keys
    that this release does not know, and gains none that its own release did not write.
    """

    model_config = ConfigDict(frozen=True)

    def as_dict(self) -> dict[str, Any]:
        """Return a copy of the stored object."""
        return deepcopy(self.root)

    def updated(self, **values: Any) -> "ClipReading":
        """Return a reading in which these stored keys have these values."""
        return ClipReading(self.root | values)

    def without(self, key: str) -> "ClipReading":
        """Return a reading that lacks this stored key."""
        return ClipReading({name: value for name, value in self.root.items() if name != key})

    def _tuple(self, key: str) -> Any:
        values = self.root.get(key)
        return None if values is None else tuple(values)

    # Which rules read it

    @property
    def rules(self) -> int:
        """The version of the reading rules. Release 0.1.0 had the first, and did not record it."""
        return int(self.root.get("rules", 1))

    @property
    def track_rules(self) -> int:
        """The version of the rules by which its track file was read, if it has one."""
        return int(self.root.get("track_rules", 1))

    @property
    def tracker(self) -> int:
        """The version of the tracker that followed its subject, if one did."""
        return int(self.root.get("tracker", 1))

    # The settings

    @property
    def fps(self) -> float | None:
        """The frames a second that the user asked for."""
        return self.root.get("fps")

    @property
    def crop(self) -> _Box | None:
        """The part of the picture that was kept, which for a region is the region."""
        box: _Box | None = self._tuple("crop")
        return box

    @property
    def resize(self) -> Literal["stretch", "crop", "pad"]:
        """How the picture was fitted to the store's frame size."""
        return self.root.get("resize") or "stretch"

    @property
    def intensity(self) -> tuple[float, float] | None:
        """The source's values that are stored as black and as white."""
        window: tuple[float, float] | None = self._tuple("intensity")
        return window

    @property
    def is_fast_decoded(self) -> bool:
        """Whether the decoder was allowed to take short cuts."""
        return "decode" in self.root

    @property
    def stated(self) -> dict[str, Any]:
        """Those of the settings ``rate``, ``axes`` and ``stream`` that the user stated."""
        return dict(self.root.get("stated", {}))

    # The source's pictures

    @property
    def source_size(self) -> tuple[int, int] | None:
        """The height and width of the source's upright picture."""
        size: tuple[int, int] | None = self._tuple("source_size")
        return size

    @property
    def pixel_aspect(self) -> float:
        """The width of a source pixel over its height."""
        aspect: float = self.root.get("pixel_aspect", 1)
        return aspect

    @property
    def bits(self) -> int | None:
        """The bits in each of the source's values."""
        return self.root.get("bits")

    @property
    def axes(self) -> str | None:
        """The letters of a stack's axes."""
        return self.root.get("axes")

    @property
    def stream(self) -> int | None:
        """The number of a video's stream."""
        return self.root.get("stream")

    # The source's clock

    @property
    def timed(self) -> bool:
        """Whether the frames have times in seconds, from the source or from ``fps``."""
        return bool(self.root.get("timed"))

    @property
    def thinned(self) -> bool:
        """Whether ``fps``, if it is set, leaves frames out. For frames without times it only names their rate."""
        return bool(self.root.get("thinned", True))

    @property
    def pace(self) -> float | None:
        """The clip's seconds for each second of the source, if the setting ``rate`` changed them."""
        return self.root.get("pace")

    @property
    def offset(self) -> float:
        """The time of the first frame on the source's clock."""
        seconds: float = self.root.get("offset", 0)
        return seconds

    @property
    def started(self) -> str | None:
        """The date and time of the first frame, in ISO 8601."""
        return self.root.get("started")

    @property
    def clock_repaired(self) -> bool:
        """Whether the source's timestamps had to be repaired."""
        return bool(self.root.get("clock_repaired"))

    @property
    def has_ordered_stamps(self) -> bool:
        """Whether each frame of its video is known to have a later stamp than the one before."""
        return bool(self.root.get("ordered_stamps"))

    # Regions and subjects

    @property
    def view(self) -> str | None:
        """The end of the clip's name that says which region or subject it shows."""
        return self.root.get("view")

    @property
    def subject(self) -> str | None:
        """The name of the subject that it follows."""
        return self.root.get("subject")

    @property
    def arena(self) -> _Box | None:
        """The part of the picture in which its subject was sought."""
        box: _Box | None = self._tuple("arena")
        return box

    @property
    def subject_width(self) -> float | None:
        """The width of the square that is cut out around its subject, in the source's pixels."""
        return self.root.get("subject_width")

    @property
    def missing(self) -> tuple[tuple[int, int], ...]:
        """The start and stop of each run of frames in which its subject was not found."""
        return tuple(map(tuple, self.root.get("missing", ())))

    @property
    def doubted_frames(self) -> int | None:
        """In how many frames its track is in doubt. Release 0.2.0 stored no confidence, and gives None."""
        return self.root.get("doubted_frames")

    @property
    def corrections(self) -> str:
        """A hash of the corrections by which its crops were cut, or nothing if there were none."""
        return str(self.root.get("corrections", ""))

    @property
    def nodes(self) -> tuple[str, ...]:
        """The names of its track file's nodes, if they are stored."""
        return tuple(self.root.get("nodes", ()))

    @property
    def source_checksum(self) -> int | None:
        """A checksum of the whole frames from which its subject was cut."""
        return self.root.get("source_checksum")

    @property
    def shard_frames(self) -> int | None:
        """The frames in each shard, where that is fewer than usual: for a region, or a video that cores shared."""
        return self.root.get("shard_frames")
