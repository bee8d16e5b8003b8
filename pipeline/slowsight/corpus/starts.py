"""When a file began, from all that may say so: the user's metadata, its name, its tags and its folder."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import NamedTuple

from slowsight.core.intervals import Intervals
from slowsight.core.time_zones import moment_of, zone_of
from slowsight.settings.camera import CameraFacts
from slowsight.sources.recorders import FileName

_DAY = timedelta(days=1)
_ORDERS = {"d": "day", "m": "month", "y": "year"}


@dataclass(frozen=True)
class ClockRule:
    """How far a file's clock can be trusted."""

    # Seconds. Files this near follow one another: a name is rounded to the second, and a recorder may drop a second.
    slack: float = 2.5
    # Seconds. A file that was last written this near to its end still has its recorder's time, and not that of a copy.
    written_within: float = 300.0


CLOCKS = ClockRule()


class Evidence(NamedTuple):
    """All that says when one clip began. Dates are in ISO 8601, and are empty where there is none."""

    file: FileName
    facts: CameraFacts
    seconds: float  # How long it lasts.
    tag: str = ""
    is_video: bool = True  # If not, its "tag" is the time of its first picture, which is surer than its name.
    stated: str = ""  # By the user's metadata.
    modified: float = 0.0
    view: str = ""


class Start(NamedTuple):
    """When a clip began."""

    moment: float  # Seconds since 1970. A clock in no known zone counts as UTC.
    zone: tzinfo | None
    origin: str  # Which clock was taken, in words.
    slack: float = CLOCKS.slack  # The seconds by which it may be wrong.

    @property
    def date_and_time(self) -> datetime:
        """The start in its zone, or with no zone if that is not known."""
        return datetime.fromtimestamp(self.moment, self.zone or UTC).replace(tzinfo=self.zone)


def starts_from(clips: Sequence[Evidence]) -> list[Start | None]:
    """Return the start of each clip. Clips are taken together, since the hour that autumn repeats needs them all."""
    clips = _with_time_zones(clips)
    starts = [start_from(clip) for clip in clips]
    nights = defaultdict[tuple[str, str, date], dict[int, Start]](dict)
    for number, (clip, start) in enumerate(zip(clips, starts, strict=True)):
        if start and clip.facts.timezone:
            nights[clip.file.family, clip.view, start.date_and_time.date()][number] = start
    for (_, _, day), night in nights.items():
        zone = next(iter(night.values())).zone
        midnight = datetime.combine(day, datetime.min.time())
        if moment_of(midnight + _DAY, zone) - moment_of(midnight, zone) <= _DAY.total_seconds():
            continue
        for number, moment in _in_repeated_hour(clips, night).items():
            starts[number] = night[number]._replace(moment=moment)
    return starts


def _with_time_zones(clips: Sequence[Evidence]) -> list[Evidence]:
    """Give a clip with no time zone the clock of its series. Its file may have gone before the zone was given."""
    stated = {clip.file.series: clip.facts for clip in clips if clip.facts.timezone}
    return [
        clip if clip.facts.timezone else clip._replace(facts=stated.get(clip.file.series, clip.facts)) for clip in clips
    ]


def start_from(clip: Evidence, fold: int = 0) -> Start | None:
    """Return a clip's start by the best of its clocks. With ``fold`` 1, a time that came twice is its second."""
    file = clip.file
    zone = zone_of(clip.facts.timezone)
    if clip.stated:
        return _start(clip.stated, "metadata", zone, fold)
    is_utc = clip.facts.utc_clock
    if file.started and (clip.is_video or not clip.tag):
        origin = "name"
        if file.guessed_order:
            origin += f", read as {'-'.join(_ORDERS[part] for part in file.guessed_order)}"
        start = _start(file.started, origin, zone, fold, is_utc)
        return start._replace(slack=max(CLOCKS.slack, file.resolution))
    if clip.is_video and clip.tag.endswith("+00:00") and not is_utc:
        # Containers call every time UTC, and cameras write their own time there.
        origin = "tag, read as local time" if zone else "tag, taken as UTC"
        return _start(clip.tag.removesuffix("+00:00"), origin, zone or UTC, fold)
    if clip.tag:
        return _start(clip.tag, "tag", zone, fold, is_utc)
    if file.folder_started:
        return _start(file.folder_started, "folder", zone, fold, is_utc)
    return None


def _start(text: str, origin: str, zone: tzinfo | None, fold: int, is_utc: bool = False) -> Start:
    written = datetime.fromisoformat(text)
    if is_utc and not written.tzinfo:
        written = written.replace(tzinfo=UTC)
    if not written.tzinfo:
        return Start(moment_of(written.replace(fold=fold), zone), zone, origin)
    return Start(written.timestamp(), zone or written.tzinfo, f"{origin}, in UTC" if is_utc else origin)


def _in_repeated_hour(clips: Sequence[Evidence], night: dict[int, Start]) -> dict[int, float]:
    """Return the moments of those of a recorder's clips whose times came twice that night.

    A clip takes the moment at which its file was written, or else the one at which it continues another clip or is
    continued by one. Failing both, it takes the first moment at which no other clip was being recorded.
    """
    choices = {}
    settled = {}
    for number, first in night.items():
        clip = clips[number]
        second = start_from(clip, fold=1) or first
        moments = [first.moment, second.moment] if second.moment > first.moment else [first.moment]
        as_written = [time for time in moments if abs(time + clip.seconds - clip.modified) < CLOCKS.written_within]
        if len(moments) == 1 or len(as_written) == 1:
            settled[number] = (as_written or moments)[0]
        else:
            choices[number] = moments

    def is_free(number: int, moment: float) -> bool:
        slack = min(night[number].slack, clips[number].seconds / 3)
        taken = Intervals((start, start + clips[other].seconds) for other, start in settled.items())
        return not taken & Intervals([(moment + slack, moment + clips[number].seconds - slack)])

    def settle_neighbours(number: int) -> None:
        reached = [number]
        while reached and choices:
            current = reached.pop()
            begins = settled[current]
            ends = begins + clips[current].seconds
            # Of two files with one time, the first by name is the earlier. So a search backwards begins with the last.
            after = [(other, time) for other in choices for time in choices[other] if abs(time - ends) < CLOCKS.slack]
            before = [
                (other, time)
                for other in reversed(choices)
                for time in choices[other]
                if abs(time + clips[other].seconds - begins) < CLOCKS.slack
            ]
            for other, moment in after + before:
                if other in choices and is_free(other, moment):
                    settled[other] = moment
                    del choices[other]
                    reached.append(other)

    for number in list(settled):
        settle_neighbours(number)
    while choices:
        latest = max(choices, key=lambda number: choices[number][0])
        first_time, second_time = choices.pop(latest)
        settled[latest] = first_time if is_free(latest, first_time) else second_time
        settle_neighbours(latest)
    return settled
