"""Clips and images from the sources, on the exact frames."""

import io
import os

import av
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import slowsight
from arenas import filmed, wandering
from footage import cli, cli_json, numbered, numbers_in, snapshot, write_video
from numbered_sources import FRAMES, GOP, SOURCES, UNEVEN, sequence
from slowsight import SettingsError
from slowsight.core.atomic import creating
from slowsight.output import saving
from slowsight.readers import reading
from slowsight.readers.video import decoding


def played(path):
    """The times and the grey frames of a saved clip."""
    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        assert (stream.codec_context.name, stream.codec_context.pix_fmt) == ("h264", "yuv420p")
        frames = list(container.decode(stream))
    return np.array([f.time for f in frames]), np.array([f.to_ndarray(format="rgb24")[..., 1] for f in frames])


def pictured(path):
    return np.asarray(Image.open(path).convert("L"))


def bouts(clip, *spans, **more):
    return pd.DataFrame(spans, columns=["start_frame", "stop_frame"]).assign(clip=clip, **more)


def frames(clip, *numbers):
    return pd.DataFrame({"clip": clip, "frame": numbers})


@pytest.mark.parametrize("kind", SOURCES)
def test_exact_frames_at_full_resolution(kind, store, tmp_path):
    store.ingest(SOURCES[kind](tmp_path), size=16)
    spans, (clip,) = [(101, 120), (0, 3), (17, 40), (30, 31)], store.clips
    saved = store.save(bouts(clip, *spans), tmp_path / "out")
    assert saved.from_source.all()
    for file, span in zip(saved.file, spans, strict=True):
        assert (shown := played(file)[1]).shape[1:] == (64, 64)
        assert numbers_in(shown) == list(range(*span))
    images = store.save(frames(clip, 119, 0, 67), tmp_path / "out")
    assert numbers_in(list(map(pictured, images.file))) == images.source_frame.tolist() == [119, 0, 67]


@pytest.mark.parametrize("kind", ["mp4", "no times", "deep tiff"])
def test_a_thinned_clip_is_saved_with_all_of_its_sources_frames(kind, store, tmp_path):
    store.ingest(SOURCES[kind](tmp_path), size=16, fps=10)
    kept, (clip,) = numbers_in(store.frames(store.clips[0]).values), store.clips
    saved = store.save(bouts(clip, (21, 30), (44, 48)), tmp_path / "out")
    assert [numbers_in(played(file)[1]) for file in saved.file] == [
        list(range(kept[21], kept[30])),
        list(range(kept[44], 120)),
    ]
    image = store.save(frames(clip, 33), tmp_path / "out").iloc[0]
    assert numbers_in([pictured(image.file)]) == [kept[33]] == [image.source_frame]


def test_uneven_times_are_kept_and_padding_stops_at_the_ends(store, tmp_path):
    store.ingest(SOURCES["uneven"](tmp_path), size=16)
    saved = store.save(bouts("a.mkv", (20, 30), (1, 119)), tmp_path / "out", pad="0.15s")
    assert saved[["start_frame", "stop_frame"]].values.tolist() == [[19, 31], [0, 120]]
    np.testing.assert_allclose(played(saved.file[0])[0], (UNEVEN[19:31] - UNEVEN[19]) / 1000, atol=1e-4)
    assert store.save(frames("a.mkv", 50), tmp_path / "out", pad=1).file[0].endswith(".mp4")


def test_it_seeks(store, tmp_path, monkeypatch):
    store.ingest(write_video(tmp_path / "a.mp4", np.tile(FRAMES, (10, 1, 1)), "libx264", options=GOP), size=16)
    seen, decoded = [], decoding.VideoReader.frames
    monkeypatch.setattr(
        decoding.VideoReader,
        "frames",
        lambda *given, **named: (seen.append(1) or frame for frame in decoded(*given, **named)),
    )
    saved = store.save(frames("a.mp4", 500, 1100), tmp_path / "out")
    assert numbers_in(list(map(pictured, saved.file))) == [20, 20]
    assert len(seen) < 80


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.avi", "libx264"), ("a.avi", "mpeg4")])
def test_a_seek_on_threads_passes_over_frames_that_none_depends_on(name, codec, store, tmp_path, monkeypatch):
    options = {"g": "60", "bf": "3", "b_strategy": "0", "sc_threshold": "1000000000" if codec == "mpeg4" else "0"}
    store.ingest(write_video(tmp_path / name, FRAMES, codec, options=options), size=16)
    seen, decoded = [], decoding.VideoReader.frames
    monkeypatch.setattr(
        decoding.VideoReader,
        "frames",
        lambda *given, **named: (seen.append(1) or frame for frame in decoded(*given, **named)),
    )
    monkeypatch.setattr(decoding, "_LEAST_THREADED_PIXELS", 0)
    monkeypatch.setattr(reading, "pulsing", None)
    for frame in range(113, 118):
        seen.clear()
        assert numbers_in([pictured(store.save(frames(name, frame), tmp_path / "out").file[0])]) == [frame]
        assert len(seen) < 45


def test_rotation_regions_odd_sizes_and_colour(store, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 255, (6, 6, 8, 3), np.uint8).repeat(8, 1).repeat(8, 2)
    path = write_video(tmp_path / "a.mov", pixels, "png", "rgb24", prepare=lambda _, s: s.set_display_rotation(90))
    store.ingest(path, size=16, regions={"left": [8, 0, 33, 25]})
    upright = np.rot90(pixels, axes=(1, 2))
    for whole, expected in ((False, upright[2, 8:41, :25]), (True, upright[2])):
        saved = store.save(frames("a.mov:left", 2), tmp_path / "out", whole=whole)
        np.testing.assert_array_equal(Image.open(saved.file[0]), expected)
    shown = played(store.save(bouts("a.mov:left", (1, 5)), tmp_path / "out").file[0])[1]
    assert shown.shape == (4, 34, 26)
    assert np.abs(shown[:, 4:32:8, 4:24:8] - upright[1:5, 12:40:8, 4:24:8, 1].astype(int)).mean() < 3


@pytest.mark.parametrize(
    ("codec", "form", "height", "coded_as", "stated"),
    [
        ("libx264", "yuv420p", 32, "ITU601", 2),
        ("libx264", "yuv420p", 600, "ITU709", 2),
        ("libx264", "yuv444p", 600, "ITU601", 6),
        ("libx264", "yuv420p", 32, "ITU709", 1),
        ("mjpeg", "yuvj422p", 600, "ITU601", 5),
    ],
)
def test_a_clip_has_the_colours_that_players_show_for_its_source(
    codec, form, height, coded_as, stated, store, tmp_path
):
    colours = np.array([[220, 30, 30], [30, 200, 60], [10, 10, 10], [245, 245, 245]], np.uint8)
    rgb = av.VideoFrame.from_ndarray(colours[None].repeat(height, 0).repeat(16, 1), "rgb24")
    levels = "JPEG" if "j" in form else "MPEG"
    frame = rgb.reformat(format=form, dst_colorspace=coded_as, dst_color_range=levels)
    with av.open(str(tmp_path / "a.mkv"), "w") as output:
        stream = output.add_stream(codec, 25, width=64, height=height, pix_fmt=form)
        stream.codec_context.colorspace = frame.colorspace = stated
        for frame.pts in range(3):
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    store.ingest(tmp_path / "a.mkv", size=16)
    with av.open(store.save(bouts("a.mkv", (0, 3)), tmp_path / "out").file[0]) as saved:
        shown = next(saved.decode(video=0)).to_ndarray(format="rgb24")
    np.testing.assert_allclose(shown[10, 8::16], colours, atol=5)


def test_a_followed_subject(store, tmp_path):
    scene = filmed(wandering(0, 60))
    store.ingest(write_video(tmp_path / "a.mkv", scene), size=16, follow=1)
    crop = pictured(store.save(frames("a.mkv:0", 40), tmp_path / "out").file[0])
    assert 40 < len(crop) < 60
    small = np.asarray(Image.fromarray(crop).resize((16, 16), Image.Resampling.BOX), int)
    assert np.abs(small - store.frames("a.mkv:0").values[40, ..., 0]).mean() < 4
    whole = store.save(frames("a.mkv:0", 40), tmp_path / "out", whole=True)
    np.testing.assert_array_equal(pictured(whole.file[0]), scene[40])


@pytest.mark.parametrize(("fate", "reason"), [("gone", "no longer"), ("changed", "changed"), ("array", "in memory")])
def test_without_its_source_the_stored_frames_are_saved(fate, reason, store, tmp_path, caplog):
    store.ingest({"a.mp4": FRAMES} if fate == "array" else (path := SOURCES["mp4"](tmp_path)), size=16)
    if fate == "gone":
        path.unlink()
    elif fate == "changed":
        write_video(path, FRAMES[::-1], "libx264")
    saved = store.save(bouts("a.mp4", (10, 14)), tmp_path / "out").iloc[0]
    assert (saved.from_source, reason in saved.note, reason in caplog.text) == (False, True, True)
    assert (numbers_in(shown := played(saved.file)[1]), shown.shape[1]) == ([10, 11, 12, 13], 16)


def test_an_image_that_was_replaced_is_not_taken_for_the_original(store, tmp_path):
    store.ingest(folder := sequence(tmp_path), size=16)
    Image.fromarray(FRAMES[99]).save(folder / "img5.png")
    saved = store.save(frames("cam", 4, 5, 6), tmp_path / "out")
    assert saved.from_source.tolist() == [True, False, True]
    assert [numbers_in([pictured(file)]) for file in saved.file] == [[4], [5], [6]]


def test_names_stay_in_the_folder_and_nothing_is_overwritten(store, tmp_path):
    names = ["../../up", "/etc/x", "=cmd()", "007", "é" * 300, "A", "a", ".."]
    store.ingest({name: FRAMES[number:][:4] for number, name in enumerate(names)}, size=16)
    table = pd.concat([bouts(name, (0, 2), label="../=\n" + name) for name in names])
    first = store.save(table, out := tmp_path / "deep" / "out")
    before = snapshot(out)
    again = store.save(out / "saved.csv", out)
    assert again["clip"].tolist() == names
    assert before.items() <= snapshot(out).items()
    files = {*first.file, *again.file, str(out / "saved.csv"), str(out / "saved~2.csv")}
    assert set(map(str, snapshot(tmp_path / "deep"))) == files
    assert len({os.path.split(file)[1].casefold() for file in files}) == 18
    assert "'=cmd()" in (out / "saved.csv").read_text("utf-8")


@pytest.mark.parametrize("form", ["--json", "--csv", "--quiet"])
def test_a_query_and_a_folder_whose_names_are_not_utf_8(form, original_lab, clips, tmp_path):
    Image.fromarray(clips[0][5]).save(query := tmp_path / os.fsdecode(b"caf\xe9.png"))
    cli("search", query, "-k", 1, "--store", original_lab, "--save", out := query.with_suffix(""), form)
    saved = pd.read_csv(out / "saved.csv")
    assert saved["query"].tolist() == [str(tmp_path / r"caf\xe9.png")]
    assert (out / saved.file[0]).exists()


def test_a_lost_source_whose_name_is_not_utf_8(store, tmp_path):
    source = SOURCES["mp4"](tmp_path).rename(tmp_path / os.fsdecode(b"caf\xe9.mp4"))
    store.ingest(tmp_path / "*.mp4", size=16)
    source.unlink()
    saved = store.save(bouts(r"caf\xe9.mp4", (3, 9)), tmp_path / "out")
    assert (saved.from_source.tolist(), len(played(saved.file[0])[0])) == ([False], 6)


def test_a_task_that_runs_twice_keeps_its_files_and_replaces_no_other(store, tmp_path, monkeypatch):
    store.ingest(SOURCES["mp4"](tmp_path), size=16)
    write_batch, table = saving._write_batch, bouts("a.mp4", (3, 9), note="mine")
    monkeypatch.setattr(saving, "_write_batch", lambda **given: write_batch(**given) and write_batch(**given))
    (row,) = store.save(table, tmp_path / "out").itertuples()
    assert (numbers_in(played(row.file)[1]), row.your_note) == (list(range(3, 9)), "mine")
    with pytest.raises(FileExistsError), creating(tmp_path / "out" / "saved.csv") as draft:
        draft.write_text("other")


@pytest.mark.parametrize("times", [[0.7, 0.701, 0.702, 0.703], [0.3, 0.301, 0.302, 0.303], [0, 0.04, 9, 9.04]])
def test_the_fastest_rate_and_a_pause_keep_their_times(times, store, tmp_path):
    store.ingest(write_video(tmp_path / "a.mkv", FRAMES[:4], times=np.rint(np.multiply(times, 1000))), size=16)
    (file,) = store.save(bouts("a.mkv", (0, 4)), tmp_path / "out").file
    np.testing.assert_allclose(played(file)[0], np.subtract(times, times[0]), atol=1e-4)


def test_folders_that_will_not_do(store, tmp_path):
    store.ingest([sequence(tmp_path), write_video(tmp_path / "videos" / "a.mkv", FRAMES).parent], size=16)
    (tmp_path / "link").symlink_to(tmp_path / "lab")
    refused = {"lab": "store", "link/new": "store", "cam": "frames of cam", "videos/a.mkv/x": "is a file"}
    for folder, cause in refused.items():
        with pytest.raises(SettingsError, match=cause):
            store.save(frames("a.mkv", 0), tmp_path / folder)
    store.save(frames("a.mkv", 0), tmp_path / "videos" / "clips")
    assert store.ingest(tmp_path / "videos")["counts"]["ingested"] == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("clip,frame\nclip0.mkv,80", "Row 1 .* from 0 to 79"),
        ("clip,frame\nclip0.mkv,1\nclip0.mkv,1.5", "Row 2 .* whole number"),
        ("clip,start_frame,stop_frame\nclip0.mkv,5,5", "stop_frame is 5"),
        ("clip,frame\nclip9.mkv,1", "no clip 'clip9.mkv'"),
        ("clip,frame,x\nclip0.mkv,,1", "empty"),
        ("a,b\n1,2", "needs the column clip"),
    ],
)
def test_bad_tables_write_nothing(text, cause, original_lab, tmp_path):
    (tmp_path / "table.csv").write_text(text)
    with pytest.raises(SettingsError, match=cause):
        slowsight.open(original_lab).save(tmp_path / "table.csv", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_table_from_another_rate_is_refused(store, tmp_path):
    video = write_video(tmp_path / "a.mkv", numbered(200))
    store.ingest(video, size=16)
    table = store.add_labels(pd.DataFrame({"clip": ["a.mkv"], "label": "x", "start": 2.0, "end": 4.0}))
    store.ingest(video, fps=12.5)
    with pytest.raises(SettingsError, match="start is 2, but start_frame is 50, which is at 4 s"):
        store.save(table, tmp_path / "out")
    saved = store.save(table.drop(columns=["start_frame", "stop_frame"]), tmp_path / "out")
    assert saved[["start", "end"]].values.tolist() == [[2, 4]]


def test_a_file_keeps_its_other_columns(original_lab, tmp_path):
    (tmp_path / "table.csv").write_text("CLIP;Start Frame;Stop Frame;Label;cage;score\nclip0.mkv;1;3;1;007;0,5\nDone")
    saved = slowsight.open(original_lab).save(tmp_path / "table.csv", tmp_path / "out")
    assert saved[["stop_frame", "label", "cage", "score"]].values.tolist() == [[3, "1", "007", 0.5]]


def test_tables_of_seconds_and_of_labels(original_lab, tmp_path):
    tables = ["clip;start;end\nclip0.mkv;0,4;1,0", "video,behaviour,from,to\nclip0,rest,0:00.4,0:01"]
    for text in tables:
        (tmp_path / "table.csv").write_text(text)
        saved = slowsight.open(original_lab).save(tmp_path / "table.csv", tmp_path / "out")
        assert saved[["start_frame", "stop_frame"]].values.tolist() == [[10, 25]]


def test_commands(lab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    search = ("search", "clip0.mkv#20", "-k", 2, "--store", "lab")
    (tmp_path / "hits.csv").write_text(printed := cli(*search, "--csv", "--save", "a", "--pad", "0.2").stdout)
    saved = cli_json("save", "hits.csv", "b", "--images", "--store", "lab")
    assert [row["frame"] for row in saved] == pd.read_csv(io.StringIO(printed)).frame.tolist()
    assert (len(list(tmp_path.glob("a/*.mp4"))), len(list(tmp_path.glob("b/*.png")))) == (2, 2)
    found = cli_json("segments", "--save", "c", "--store", "lab")
    assert len(found["saved"]) == len(found["segments"])
    assert "Give --save" in cli(*search, "--pad", 1, status=2).stderr
    assert "pad" in cli(*search, "--save", "d", "--pad", "-1", status=2).stderr
    assert len(lab.save(frames("clip0.mkv"), "d")) == 0


def test_galleries_show_the_source_or_say_that_they_cannot(lab, videos):
    assert "stored frame" not in lab.search("clip0.mkv#20")._repr_html_()
    (videos / "clip0.mkv").unlink()
    assert "stored frame" in lab.search("clip0.mkv#20")._repr_html_()


@pytest.mark.slow
def test_it_seeks_in_video_from_an_old_encoder(data, store, tmp_path, monkeypatch):
    """Its frames are decoded rightly only after the first, which names the encoder."""
    store.ingest(data / "video" / "imageio_cockatoo.mp4", size=16)
    monkeypatch.setattr(reading, "pulsing", None)
    assert store.save(frames(store.clips[0], 150), tmp_path / "out").from_source.all()
