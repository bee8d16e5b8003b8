import pytest

from slowsight.sources.recorders import read_names


@pytest.mark.parametrize(
    ("path", "started"),
    [
        ("hall_20260301_235900.mp4", "2026-03-01T23:59:00"),
        ("2026-03-02/02.00.mp4", "2026-03-02T02:00:00"),
        ("2026/03/02/021530.mp4", "2026-03-02T02:15:30"),
        ("2026-03-02/hall/02-15-30.mkv", "2026-03-02T02:15:30"),
        ("20260302/02/15.mp4", "2026-03-02T02:15:00"),
        ("2026-03-02/02/porch/15.30.mp4", "2026-03-02T02:15:30"),
        ("2026Y03M02D02H/15M30S.mp4", "2026-03-02T02:15:30"),
        ("2026-03-02/001/dav/02/02.15.30-02.30.00[R][0@0][0].dav", "2026-03-02T02:15:30"),
        ("RecM01_20260302_021530_023000_6D28808_1A468F9.mp4", "2026-03-02T02:15:30"),
        ("ch01_20260302021530.mp4", "2026-03-02T02:15:30"),
        ("2026_0302_021530_001.MP4", "2026-03-02T02:15:30"),
        ("2026-03-02 02-15-30.mkv", "2026-03-02T02:15:30"),
        ("porch-1772417730.mp4", "2026-03-02T02:15:30Z"),
        ("cage 25.03.2026 2.15.30 PM.avi", "2026-03-25T14:15:30"),
        ("2026-03-02/mouse12.mp4", ""),
        ("2026-03-02/rat_01_02.mp4", ""),
        ("2026-03-02/m123456.mp4", ""),
        ("2026-03-02/hall_02-15.mp4", "2026-03-02T02:15:00"),
        ("mouse_20260302.mp4", ""),
        ("hall_000123.mp4", ""),
    ],
)
def test_the_start_in_a_recorders_path(path, started):
    assert read_names([f"/site/{path}"])[f"/site/{path}"].started == started


def starts(*paths):
    names = read_names(paths)
    return [names[path].started for path in paths]


def test_counters_after_a_date_are_no_times_but_minutes_after_midnight_are():
    assert starts("/a/20260302_0001.mp4", "/a/20260302_0002.mp4") == ["", ""]
    assert starts("/2026-03-02/0001.mp4", "/2026-03-02/0002.mp4") == ["", ""]
    assert starts("/2026-03-02/00.00.mp4", "/2026-03-02/00.01.mp4") == ["2026-03-02T00:00:00", "2026-03-02T00:01:00"]


def test_one_odd_name_does_not_hide_the_times_of_the_rest():
    assert starts("/a/x_20260302_021530.mp4", "/a/x_20260302_999999.mp4") == ["2026-03-02T02:15:30", ""]


def test_days_and_months_are_told_apart_by_the_other_files():
    assert starts("/a/03-01-2026 10.00.00.avi", "/a/03-13-2026 10.00.00.avi")[0] == "2026-03-01T10:00:00"
    assert read_names(["/a/03-01-2026 10.00.00.avi"])["/a/03-01-2026 10.00.00.avi"].guessed_order == "dmy"


@pytest.mark.parametrize(
    ("first", "second", "is_one_series"),
    [
        ("a/2026-03-01/23.59.mp4", "a/2026-03-02/00.00.mp4", True),
        ("a/2026-03-01/23.59.mp4", "b/2026-03-01/23.59.mp4", False),
        ("ch01_20260301235900.mp4", "ch02_20260302000000.mp4", False),
        ("Rec_20260301_235900_000000_6D28808_1A468F9.mp4", "Rec_20260302_000000_000100_6D28808_FC0A1B.mp4", True),
        ("2026-03-01/23/23.45.00-00.00.00[R][0@0][0].dav", "2026-03-02/00/00.00.00-00.15.00[M][0@0][0].dav", True),
        ("cam101_20260301235900.mp4", "cam102_20260301235900.mp4", False),
        ("event101_20260301235900.mp4", "event102_20260302000000.mp4", True),
        ("part1_720p.mp4", "part2_720p.mp4", True),
        ("GH010042.MP4", "GH020042.MP4", True),
    ],
)
def test_which_files_one_recorder_wrote(first, second, is_one_series):
    names = read_names([f"/site/{first}", f"/site/{second}"])
    assert (len({name.series for name in names.values()}) == 1) == is_one_series
