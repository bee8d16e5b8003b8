from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from slowsight.core.clock_intervals import clock_interval
from slowsight.core.errors import SettingsError
from slowsight.core.time_zones import reading_at, zone_name
from slowsight.corpus.camera_rows import start_text
from slowsight.corpus.starts import Evidence, starts_from
from slowsight.settings.camera import CameraFacts
from slowsight.sources.recorders import read_names

BERLIN = ZoneInfo("Europe/Berlin")
IN_BERLIN = CameraFacts(timezone="Europe/Berlin")


def starts(paths, facts, seconds=20, **more):
    files = read_names(paths)
    return [
        start_text(start) for start in starts_from([Evidence(files[path], facts, seconds, **more) for path in paths])
    ]


@pytest.mark.parametrize(
    ("path", "facts", "more", "expected"),
    [
        ("/a.mp4", CameraFacts(), {}, None),
        ("/a.mp4", CameraFacts(), {"tag": "2026-03-01T22:00:00+00:00"}, "2026-03-01T22:00:00+00:00"),
        ("/a.mp4", IN_BERLIN, {"tag": "2026-03-01T22:00:00+00:00"}, "2026-03-01T22:00:00+01:00"),
        (
            "/a.mp4",
            IN_BERLIN._replace(utc_clock=True),
            {"tag": "2026-03-01T22:00:00+00:00"},
            "2026-03-01T23:00:00+01:00",
        ),
        ("/a.mp4", IN_BERLIN, {"tag": "2026-03-01T22:00:00-05:00"}, "2026-03-02T04:00:00+01:00"),
        ("/a_20260301_100000.mp4", CameraFacts(), {"tag": "2026-03-01T22:00:00+00:00"}, "2026-03-01T10:00:00"),
        ("/a_20260301_100000.mp4", IN_BERLIN, {"stated": "2026-07-01T08:00:00"}, "2026-07-01T08:00:00+02:00"),
        ("/2026_03_01/14_30_00/0.avi", CameraFacts(), {}, "2026-03-01T14:30:00"),
    ],
)
def test_which_clock_is_taken(path, facts, more, expected):
    assert starts([path], facts, **more) == [expected]


@pytest.mark.parametrize(
    ("first", "seconds", "count"),
    [("00:59:20", 20, 4), ("23:40:00", 601, 15), ("23:00:00", 1800, 8), ("00:30:00", 1800, 2), ("01:59:00", 30, 3)],
)
def test_files_run_on_through_the_hour_that_autumn_repeats(first, seconds, count):
    day = 24 if first > "12" else 25
    began = datetime.fromisoformat(f"2026-10-{day}T{first}").replace(tzinfo=UTC)
    local = [(began + timedelta(seconds=seconds * number)).astimezone(BERLIN) for number in range(count)]
    paths = [f"/hall_{time:%Y%m%d_%H%M%S}.mp4" for time in local]
    paths = [path.replace(".mp4", "_1.mp4") if path in paths[:number] else path for number, path in enumerate(paths)]
    found = dict(zip(sorted(paths), starts(sorted(paths), IN_BERLIN, seconds), strict=True))
    assert [found[path] for path in paths] == [time.isoformat() for time in local]


def test_a_lone_file_in_the_repeated_hour_goes_by_when_it_was_written():
    written = datetime(2026, 10, 25, 1, 30, 25, tzinfo=UTC).timestamp()
    assert starts(["/20261025_023000.mp4"], IN_BERLIN, modified=written) == ["2026-10-25T02:30:00+01:00"]
    assert starts(["/20261025_023000.mp4"], IN_BERLIN, modified=written + 86400) == ["2026-10-25T02:30:00+02:00"]


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-01T22:00/2026-03-02T06:00",
        "2026-03-01 22:00 / 2026-03-02 06:00:00",
        "2026-03-01T22:00/06:00",
        "2026-03-01 22:00-06:00",
        "2026-03-01 22:00 - 2026-03-02 6:00",
        "from 2026/3/1 10pm to 6 AM",
        "20260301T220000--20260302T060000",
        "2026-03-01T22/2026-03-02T06",
        "2026-03-01T21:00Z/2026-03-02T05:00Z",
        "2026-03-01T16:00-05:00/2026-03-02T00:00-05:00",
    ],
)
def test_an_interval_as_people_type_it(text):
    [(start, end)] = clock_interval(text).moments(BERLIN, 0, 0)
    assert (reading_at(start, BERLIN), reading_at(end, BERLIN)) == (datetime(2026, 3, 1, 22), datetime(2026, 3, 2, 6))


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("2026-03-29", 23),
        ("2026-10-25", 25),
        ("2026-03-01/2026-03-02", 48),
        ("2026-10-25 02:00/02:30", 1),
        ("2026-10-25 02:45/03:30", 1),
        ("2026-10-25 01:30/02:15", 1),
        ("2026-03-29 02:15/03:00", 0),
        ("2026-03-29 01:00/02:30", 1),
        ("2026-03-29 02:30/04:00", 1),
    ],
)
def test_the_length_of_an_interval(text, hours):
    assert clock_interval(text).moments(BERLIN, 0, 0).total == 3600 * hours


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-02T06:00/2026-03-01T22:00",
        "2026-02-30",
        "2026-03-01T25:00/06:00",
        "2026-03-01T22:00",
        "1.3.2026",
        "22:00/",
    ],
)
def test_a_faulty_interval_is_told_how_to_write_it(text):
    with pytest.raises(SettingsError, match="Write it as 2026-03-01T22:00/2026-03-02T06:00"):
        clock_interval(text)


def test_time_zones_as_people_name_them():
    typed = ["europe/berlin", "America/New York", "utc", "UTC+2", "-0530", BERLIN]
    assert list(map(zone_name, typed)) == [
        "Europe/Berlin",
        "America/New_York",
        "UTC",
        "+02:00",
        "-05:30",
        "Europe/Berlin",
    ]
    with pytest.raises(ValueError, match="Did you mean 'Europe/Berlin'"):
        zone_name("Berlin")
