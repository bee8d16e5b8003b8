"""One video of a table, events that run through several files, and what is drawn on videos."""

import shutil

import av
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import slowsight
from footage import cli, numbered, numbers_in, write_video
from slowsight import SettingsError
from slowsight.output.videos import lettering, painting, screen
from slowsight.output.videos.pen import Pen
from track_files import write_plain

FRAMES = numbered(200, 64)
HALL = [f"hall_20260301_{time}.mp4" for time in ("235957", "235958", "235959")]
YARD = "yard_20260301_220000.mkv"


def played(path):
    """Each frame's time, the frames in RGB, and the video's length."""
    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        assert (stream.codec_context.name, stream.codec_context.pix_fmt) == ("h264", "yuv420p")
        frames = [(frame.time, frame.to_ndarray(format="rgb24")) for frame in container.decode(stream)]
        length = float(stream.duration * stream.time_base)
    times, pixels = map(np.array, zip(*frames, strict=True))
    return times, pixels, length


def numbers_under_captions(pixels):
    return numbers_in(pixels[:, -8:, :, 1])


def bouts(*rows, **more):
    return pd.DataFrame(rows, columns=["clip", "start_frame", "stop_frame"]).assign(**more)


def is_yellow(pixels):
    return (pixels[..., 0] > 170) & (pixels[..., 0] > pixels[..., 2].astype(int) + 80)


@pytest.fixture(autouse=True)
def small_videos(monkeypatch):
    monkeypatch.setattr(screen, "_SIZES", screen.ScreenSizeRule(128, 128, 128))


@pytest.fixture
def captions(monkeypatch):
    """The captions of each frame that is painted, from the top down."""
    frames, caption = [], Pen.caption

    def spy(pen, row, text, *colour):
        if row == 0:
            frames.append([])
        frames[-1].append(text.strip())
        return caption(pen, row, text, *colour)

    monkeypatch.setattr(Pen, "caption", spy)
    return frames


def cameras(folder):
    """A hall in three files of a second, numbered 0 to 29, and an earlier yard of another size and rate."""
    store = slowsight.open(folder / "lab", workers=1)
    for number, name in enumerate(HALL):
        write_video(folder / "hall" / name, FRAMES[10 * number :][:10], "libx264", rate=10)
    store.ingest(folder / "hall", size=16, camera="hall")
    store.ingest(write_video(folder / YARD, numbered(150, 32)[100:]))
    return store


@pytest.fixture(scope="module")
def house(tmp_path_factory):
    return cameras(tmp_path_factory.mktemp("house"))


def test_rows_play_once_in_order_of_the_clock_at_their_own_speed(house, tmp_path, captions):
    table = bouts((HALL[2], 2, 6), (HALL[0], 8, 10), (HALL[2], 4, 8), (YARD, 5, 10), label=["b", "a", "c", "d"])
    saved = house.save(table, path := tmp_path / "new" / "night.mp4")
    times, pixels, length = played(path)
    assert numbers_under_captions(pixels) == [*range(105, 110), 8, 9, *range(22, 28)]
    np.testing.assert_allclose(np.diff(times, append=length), [0.04] * 5 + [0.1] * 8, atol=1e-4)
    np.testing.assert_allclose(saved.file_time, [0.4, 0.2, 0.6, 0])
    assert (set(saved.file), saved.start_frame.tolist()) == ({str(path)}, [2, 8, 4, 5])
    assert captions[5] == ["2026-03-01 23:59:57", "hall", "a"]
    assert ["".join(lines[2:]) for lines in captions] == [*"dddddaabb", "bc", "bc", *"cc"]
    content = path.read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")
    assert [file.name for file in path.parent.iterdir()] == ["night.mp4"]


def test_parts_from_several_workers_join_without_a_seam(store, tmp_path):
    store.ingest(write_video(tmp_path / "a.mp4", FRAMES, "libx264", options={"g": "12"}), size=16)
    saved = slowsight.open(tmp_path / "lab", workers=3).save(
        bouts(("a.mp4", 3, 190), ("a.mp4", 150, 160)), tmp_path / "night.mp4"
    )
    times, pixels, _ = played(tmp_path / "night.mp4")
    assert numbers_under_captions(pixels) == list(range(3, 190))
    np.testing.assert_allclose(times, np.arange(187) / 25, atol=1e-4)
    np.testing.assert_allclose(saved.file_time, [0, 147 / 25])


@pytest.mark.parametrize(
    ("milliseconds", "options", "lengths"),
    [
        ([0, 20, 90, 123, 273, 293], {}, [0.02, 0.07, 0.033, 0.15, 0.02, 0.02]),
        ([0, 40, 80, 60_000, 60_040, 60_080], {}, [0.04] * 6),
        (np.arange(6) * 600_000, {}, [0.1] * 6),
        ([0, 5000, 10_000, 15_000, 15_040, 15_080], {}, [0.1] * 3 + [0.04] * 3),
        (np.arange(6) * 40, {"fps": 6.25}, [0.04] * 6),
        (np.arange(6) * 40, {"rate": 5000}, [0.1] * 6),
    ],
    ids=["uneven", "gap", "time-lapse", "slow and then fast", "thinned", "high-speed"],
)
def test_each_frame_lasts_its_own_time_if_that_can_be_watched(milliseconds, options, lengths, store, tmp_path):
    store.ingest(write_video(tmp_path / "a.mkv", FRAMES[:6], times=milliseconds), size=16, **options)
    store.save(bouts(("a.mkv", 0, len(store.frames("a.mkv")))), tmp_path / "night.mp4")
    times, _, length = played(tmp_path / "night.mp4")
    np.testing.assert_allclose(np.diff(times, append=length), lengths, atol=1e-4)


def test_a_single_frame_is_held(house, tmp_path):
    house.save(pd.DataFrame({"clip": HALL[1], "frame": [7, 2]}), tmp_path / "hits.mp4")
    _, pixels, length = played(tmp_path / "hits.mp4")
    assert (numbers_under_captions(pixels), length) == ([12, 17], 2)


def test_an_event_is_one_clip_and_padding_crosses_files(house, tmp_path):
    table = bouts((HALL[1], 0, 9), (HALL[0], 7, 10), (HALL[2], 1, 3), (YARD, 0, 2), event=[1, 1, 2, 1])
    saved = house.save(table, tmp_path, pad=0.3)
    assert (saved.file[0], len(list(tmp_path.glob("*.mp4")))) == (saved.file[1], 3)
    times, pixels, _ = played(saved.file[0])
    assert (numbers_under_captions(pixels), pixels.shape[1]) == (list(range(4, 22)), 64)
    np.testing.assert_allclose(times, np.arange(18) / 10, atol=1e-4)
    assert numbers_under_captions(played(saved.file[2])[1]) == list(range(18, 26))
    np.testing.assert_allclose(saved.file_time, [0.6, 0, 0.2, 0])


def test_padding_in_a_digest_has_no_label_and_can_span_files(house, tmp_path, captions):
    house.save(bouts((HALL[2], 1, 3), event=4, kind="fox"), tmp_path / "night.mp4", pad=1.5)
    assert numbers_under_captions(played(tmp_path / "night.mp4")[1]) == list(range(6, 30))
    assert [lines[2:] for lines in captions] == [[]] * 15 + [["event 4 · fox"]] * 2 + [[]] * 7


@pytest.mark.parametrize(("peak", "boxed"), [({"frame": 25}, range(19, 32)), ({}, range(50))])
def test_a_box_is_drawn_only_while_it_holds(peak, boxed, house, tmp_path):
    house.save(bouts((YARD, 0, 50), left=8, top=20, width=16, height=8, **peak), tmp_path / "night.mp4")
    yellow = is_yellow(played(tmp_path / "night.mp4")[1])
    assert np.flatnonzero(yellow.any(axis=(1, 2))).tolist() == list(boxed)
    rows, columns = np.nonzero(yellow[25])
    np.testing.assert_allclose([columns.min(), rows.min(), columns.max(), rows.max()], [32, 80, 96, 112], atol=3)


def test_a_source_that_is_gone_leaves_its_stored_frames(tmp_path, captions, caplog):
    store = cameras(tmp_path)
    (tmp_path / "hall" / HALL[0]).unlink()
    table = bouts((HALL[0], 8, 10), (HALL[1], 0, 2), event=1)
    saved = store.save(table, tmp_path / "night.mp4")
    assert (saved.from_source.tolist(), "no longer" in caplog.text) == ([False, True], True)
    assert numbers_under_captions(played(tmp_path / "night.mp4")[1]) == [8, 9, 10, 11]
    assert ["stored frames" in lines[2] for lines in captions] == [True, True, False, False]
    assert played(store.save(table, tmp_path / "clips").file[0])[1].shape == (4, 64, 64, 3)
    assert HALL[0] in store.save(table[1:], tmp_path / "clips", pad=0.2).note[0]


def test_clips_whose_frames_were_dropped_are_saved_from_their_sources(tmp_path):
    store = cameras(tmp_path)
    store.prune(older_than=0)
    (tmp_path / "hall" / HALL[0]).unlink()
    saved = store.save(bouts((HALL[0], 2, 9), (HALL[2], 4, 7)), tmp_path / "night.mp4")
    assert (saved.from_source.tolist(), "dropped" in saved.note[0]) == ([False, True], True)
    times, pixels, _ = played(tmp_path / "night.mp4")
    assert (numbers_under_captions(pixels[1:]), times[1]) == ([24, 25, 26], 1)


def test_only_an_earlier_digest_is_replaced_and_only_by_a_whole_one(house, tmp_path, monkeypatch):
    house.save(bouts((YARD, 0, 5)), path := tmp_path / "night.mp4")
    assert house.save(bouts(), path).empty
    assert played(path)[2] == 2
    before = path.read_bytes()
    monkeypatch.setattr(painting.Painter, "inks", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        house.save(bouts((YARD, 0, 5)), path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]
    with pytest.raises(SettingsError, match="looks like footage"):
        house.save(bouts((YARD, 0, 5)), write_video(tmp_path / "other.mp4", FRAMES[:3], "libx264"))


def test_a_digest_among_the_sources_is_not_ingested(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store.ingest(write_video(tmp_path / "videos" / "a.mkv", FRAMES[:9]).parent, size=16)
    bouts(("a.mkv", 0, 5)).to_csv("bouts.csv")
    assert "1 row as one video" in cli("save", "bouts.csv", "videos/night.mp4", "--store", "lab").stdout
    assert store.ingest(tmp_path / "videos")["counts"]["ingested"] == 0


def test_the_track_name_and_zones_lie_on_the_sources_picture(store, tmp_path, monkeypatch):
    centres = np.arange(30)[:, None, None] * [2.0, 0] + [[40, 70], [40, 110]]
    centres[15:, 1] = np.nan
    tracks = write_plain(tmp_path / "a.csv", centres, subjects=["male", "female"])
    store.ingest(write_video(tmp_path / "a.mkv", np.zeros((30, 128, 160), np.uint8)), size=16, tracks=tracks)
    store.add_zones({"nest": {"rectangle": [120, 60, 30, 40]}})
    names, name = [], Pen.name
    monkeypatch.setattr(Pen, "name", lambda pen, text, *rest: names.append(text) or name(pen, text, *rest))
    table = bouts(("a.mkv:0", 20, 22))

    pixels = played(store.save(table, tmp_path / "out", show="track, zones").file[0])[1][0]
    rows, columns = np.nonzero(is_yellow(pixels))
    np.testing.assert_allclose([columns.min(), columns.max(), rows.mean()], [40, 84, 70], atol=2)
    assert pixels[110, 50, 2] > 150 > pixels[110, 80, 2]  # The other's trail ends where it was lost.
    assert (pixels[80, 119:121].max() > 200, names) == (True, ["nest"])

    image = Image.open(store.save(table, tmp_path / "out", show=["name"], images=True).file[0])
    assert (image.size, names) == ((160, 128), ["nest", "male"])
    store.save(bouts(("a.mkv:0", 2, 6), ("a.mkv:1", 4, 9)), tmp_path / "both.mp4", show="track")
    assert len(played(tmp_path / "both.mp4")[0]) == 7


@pytest.mark.parametrize(
    ("show", "cause"), [("trak", "Did you mean 'track'"), ("track", "follows"), ("zones", "zones")]
)
def test_what_cannot_be_shown(show, cause, house, tmp_path):
    with pytest.raises(SettingsError, match=cause):
        house.save(bouts((YARD, 0, 5)), tmp_path / "out", show=show)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("picture", "video"),
    [((120, 160), (360, 480)), ((721, 1281), (722, 1282)), ((2160, 3840), (1080, 1920)), ((8, 900), (120, 900))],
)
def test_a_digest_is_large_enough_to_read_and_small_enough_to_play(picture, video, monkeypatch):
    monkeypatch.undo()
    assert screen.size_for_text(*picture, reduce=True) == video


def test_text_stays_text_and_fits():
    def ink(text, widest=1000):
        return lettering.lettering(text, 20, widest).ink

    assert ink("$x$").shape[1] > 2 * ink("x").shape[1]
    assert ink("long " * 5000, 150).shape[1] <= 150
    np.testing.assert_array_equal(ink("cafe\u0301\n 2"), ink("café 2"))
    np.testing.assert_array_equal(ink("caf\udce9\x00"), ink(r"caf\xe9\x00"))


def test_a_letter_comes_from_any_installed_font_or_is_shown_by_its_code(monkeypatch, caplog, tmp_path):
    import matplotlib

    fonts = [shutil.copy(f"{matplotlib.get_data_path()}/fonts/ttf/STIXGeneral.ttf", tmp_path), __file__]
    monkeypatch.setattr(lettering, "_installed_fonts", lambda: fonts)
    monkeypatch.setattr(lettering, "_font_with", lettering._font_with.__wrapped__)
    lettering.warn_of_missing_fonts(["Привет \U0001d400"])
    assert (caplog.text, lettering.lettering("\U0001d400", 20, 500).ink.shape[1] < 30) == ("", True)
    lettering.warn_of_missing_fonts(["毛"])
    assert "毛" in caplog.text
    np.testing.assert_array_equal(lettering.lettering("毛", 20, 500).ink, lettering.lettering("[U+6BDB]", 20, 500).ink)
