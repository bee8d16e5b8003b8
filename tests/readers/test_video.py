"""Video containers, each fault on a generated clip."""

import av
import numpy as np
import pytest

import slowsight
from footage import drifting, numbered, numbers_in, write_video
from slowsight.readers import timing
from slowsight.readers.video import luma

CORNER = np.zeros((10, 32, 48), np.uint8)
CORNER[:, :8, :24] = 255


def read(store, path, **settings):
    record = store.ingest(path, **{"size": 32} | settings)
    assert not record["failed"]
    return store.frames(path.name)


def reason(store, path):
    (failure,) = store.ingest(path, size=32)["failed"]
    assert not store.status()["clips"]
    return failure["reason"]


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"), ("a.mov", "libx265"), ("a.mkv", "libx264"), ("a.avi", "libx264"), ("a.ts", "libx264"),
        ("a.webm", "libvpx-vp9"), ("b.avi", "mpeg4"), ("a.mpg", "mpeg2video"), ("a.flv", "flv"), ("a.wmv", "wmv2"),
        ("a.h264", "libx264"), ("a.y4m", "rawvideo"),
    ],
)  # fmt: skip
def test_frame_i_shows_i(name, codec, store, tmp_path):
    frames = read(store, write_video(tmp_path / name, numbered(70, 64), codec))
    assert numbers_in(frames) == list(range(70))
    np.testing.assert_allclose(frames.time, np.arange(70) / 25, atol=0.002)


def test_a_clip_longer_than_a_shard(store, tmp_path, monkeypatch):
    monkeypatch.setattr("slowsight.store.arrays._SHARD_BYTES", 1 << 16)
    monkeypatch.setattr("slowsight.store.arrays._CHUNK_BYTES", 1 << 13)
    for count in (128, 200):
        frames = read(store, write_video(tmp_path / f"{count}.mkv", numbered(count)))
        np.testing.assert_array_equal(frames[..., 0], numbered(count))


def test_variable_rate_a_late_start_and_a_gap(store, tmp_path):
    times = 5000 + np.cumsum([0, *[40, 80] * 10, 3000, *[40] * 20])
    frames = read(store, write_video(tmp_path / "a.mkv", drifting(0, 42), times=times))
    np.testing.assert_allclose(frames.time, (times - 5000) / 1000)
    assert (frames.offset, frames.cuts) == (5, [21])


def test_cuts_are_found_and_fast_motion_and_light_are_not_cuts(store, tmp_path):
    dimmed = drifting(2, 40)
    dimmed[20:] //= 2
    spliced = np.concatenate([drifting(0, 30), drifting(1, 75)[::3], dimmed])
    assert read(store, write_video(tmp_path / "a.mkv", spliced)).cuts == [30, 55]


def test_fps_thins_and_never_repeats(store, tmp_path):
    path = write_video(tmp_path / "a.mkv", numbered(60), rate=30)
    assert numbers_in(read(store, path, fps=10)) == list(range(0, 60, 3))
    assert numbers_in(read(store, path, fps=100)) == list(range(60))


@pytest.mark.parametrize(
    ("stamps", "expected"),
    [
        ([0, 3, 1, 2, 4], [0, 1, 2, 3, 4]),
        ([None, None, None], [0, 1, 2]),
        ([0, 1, 1, None, 3], [0, 1, 1.5, 2, 3]),
        ([*range(50, 90), 0, 1], range(50, 92)),
    ],
)
def test_times_are_repaired_and_frames_keep_their_order(stamps, expected):
    repaired = list(timing.repaired(((stamp, i) for i, stamp in enumerate(stamps)), step=1))
    assert repaired == [(time, i) for i, time in enumerate(expected)]


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_rotation_and_mirroring(degrees, mirrored, store, tmp_path):
    path = write_video(
        tmp_path / "a.mp4", CORNER, "libx264", prepare=lambda _, s: s.set_display_rotation(degrees, hflip=mirrored)
    )
    upright = np.rot90(CORNER[0], degrees // 90)[:, :: -1 if mirrored else 1]
    assert np.abs(read(store, path, size=upright.shape)[0, ..., 0] - upright.astype(int)).mean() < 3
    half = read(store, path, size=upright.shape, crop=(0, 0, upright.shape[0] // 2, upright.shape[1]))
    quarter = read(slowsight.open(tmp_path / "small"), path, size=8, crop=(4, 6, 24, 24))[0, ..., 0]
    assert np.abs(quarter - upright[4:28, 6:30].reshape(8, 3, 8, 3).mean(axis=(1, 3))).max() < 12
    assert np.abs(half[0, ::2, :, 0] - upright[: len(upright) // 2].astype(int)).mean() < 8


def test_stretch_crop_and_pad_heed_the_pixels_aspect(store, tmp_path):
    def widen(_, stream):
        stream.codec_context.sample_aspect_ratio = 2

    ramp = np.broadcast_to(np.linspace(40, 226, 32).astype(np.uint8), (3, 32, 32))
    path = write_video(tmp_path / "a.mp4", ramp, "libx264", prepare=widen, options={"qp": "0"})
    stretched, cropped, padded = (read(store, path, resize=how)[0, ..., 0].values for how in ("stretch", "crop", "pad"))
    np.testing.assert_allclose(stretched, ramp[0], atol=4)
    np.testing.assert_allclose(cropped[0, [0, -1]], ramp[0, 0, [8, 23]], atol=4)
    np.testing.assert_allclose(padded[8:24], ramp[0, :16], atol=4)
    assert not padded[:8].any()
    assert not padded[24:].any()
    assert "lies outside its frames" in store.ingest(path, crop="0,0,33,8")["failed"][0]["reason"]


@pytest.mark.parametrize(("form", "full"), [("yuv420p", False), ("yuv420p", True), ("yuv420p10le", False)])
@pytest.mark.parametrize("colour", [False, True])
def test_range_and_depth_keep_black_and_white(form, full, colour, store, tmp_path):
    def mark(_, stream):
        stream.codec_context.color_range = 2 if full else 1

    levels = np.broadcast_to(np.array([0, 16, 128, 235, 255], np.uint8)[:, None, None], (5, 32, 32))
    frames = read(store, write_video(tmp_path / "a.mkv", levels, form=form, prepare=mark), colour=colour)
    np.testing.assert_allclose(frames[:, 9, 9, -1], levels[:, 0, 0], atol=2.5)


def test_colour(store, tmp_path):
    clip = drifting(0, 5, (32, 32), channels=3)
    np.testing.assert_array_equal(read(store, write_video(tmp_path / "a.mkv", clip), colour=True), clip)


def test_12_bits_in_16_get_one_window_for_the_clip(store, tmp_path):
    counts = np.broadcast_to(np.linspace(100, 4000, 6).astype(np.uint16)[:, None, None], (6, 32, 32))
    frames = read(store, path := write_video(tmp_path / "a.mkv", counts))
    assert (frames[:, 0, 0, 0].values.tolist(), frames.intensity) == ([0, 51, 102, 153, 204, 255], [100, 4000])
    assert read(store, path, intensity="0,2550")[:, 0, 0, 0].values.tolist() == [10, 88, 166, 244, 255, 255]


def test_tags_that_are_not_utf_8(store, tmp_path):
    path = write_video(tmp_path / "a.avi", numbered(9), prepare=lambda output, _: output.metadata.update(title="cafXX"))
    assert b"cafXX" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"cafXX", b"caf\xe9\xff"))
    assert numbers_in(read(store, path)) == list(range(9))


def with_second_stream(path, side, disposition=0, audio_seconds=0):
    with av.open(str(path), "w") as output:
        other = output.add_stream("mjpeg", rate=25, width=side, height=side)
        other.codec_context.pix_fmt, other.disposition = "yuvj420p", disposition
        main = output.add_stream("libx264", rate=25, width=64, height=64)
        sound = output.add_stream("aac", rate=8000) if audio_seconds else None
        output.mux(other.encode(av.VideoFrame.from_ndarray(np.zeros((side, side), np.uint8), "gray")) + other.encode())
        for pixels in numbered(20, 64):
            output.mux(main.encode(av.VideoFrame.from_ndarray(pixels, "gray")))
        output.mux(main.encode())
        if sound:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * audio_seconds), np.float32), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            output.mux(sound.encode(silence) + sound.encode())
    return path


def test_the_largest_stream_is_read_cover_art_is_not_and_long_sound_is_no_truncation(store, tmp_path):
    cover = av.stream.Disposition.attached_pic
    for path in (
        with_second_stream(tmp_path / "two.mkv", 32),
        with_second_stream(tmp_path / "cover.mp4", 128, cover),
        with_second_stream(tmp_path / "sound.mkv", 32, audio_seconds=5),
    ):
        assert numbers_in(read(store, path)) == list(range(20))


@pytest.mark.parametrize("name", ["a.mp4", "fast.mp4", "a.mkv", "a.avi", "a.ts"])
@pytest.mark.parametrize("frames", [40, 200])
def test_half_a_file_is_set_aside(name, frames, store, tmp_path):
    noise = np.random.default_rng(0).integers(256, size=(frames, 32, 32), dtype=np.uint8)
    flags = {"movflags": "faststart"} if name == "fast.mp4" else {}
    path = write_video(tmp_path / name, noise, "libx264", container_options=flags)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 | 1])
    assert "truncated" in reason(store, path)
    assert [path.name for path in (tmp_path / "lab" / "clips").iterdir()] == ["zarr.json"]


@pytest.mark.parametrize(
    "script",
    ["ffconcat version 1.0\nfile real.ts\n", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nreal.ts\n#EXT-X-ENDLIST\n"],
)
@pytest.mark.parametrize("name", ["a.mp4", "a.m3u8"])
def test_a_playlist_is_not_followed(script, name, store, tmp_path):
    write_video(tmp_path / "real.ts", numbered(25), "libx264")
    (tmp_path / name).write_text(script)
    assert "playlist" in reason(store, tmp_path / name)


def test_a_warning_when_what_moves_is_too_small(store, tmp_path):
    for side in (3, 40):
        clip = np.full((20, 256, 256), 30, np.uint8)
        for t in range(20):
            clip[t, 100 : 100 + side, 10 * t : 10 * t + side] = 220
        warnings = store.ingest(write_video(tmp_path / f"{side}.mkv", clip), size=32)["warnings"]
        assert any("too small to survive" in warning for warning in warnings) == (side == 3)


@pytest.mark.parametrize(
    ("region", "size"), [((0, 0, 45, 70), (9, 10)), ((3, 5, 41, 61), (8, 17)), ((1, 2, 9, 8), (9, 8))]
)
def test_the_luma_plane_is_averaged_over_equal_areas(region, size):
    plane = np.random.default_rng(0).integers(256, size=(45, 70), dtype=np.uint8)
    top, left, height, width = region
    fine = np.kron(plane[top : top + height, left : left + width], np.ones(size))
    expected = (fine.reshape(size[0], height, size[1], width).mean(axis=(1, 3)) - 16) * 255 / 219
    shrink = luma.Shrinker([region], size, (16, 235))
    shrink(255 - plane)  # Nothing of one frame is left for the next.
    np.testing.assert_allclose(shrink(plane)[0, ..., 0], expected.clip(0, 255), atol=0.501)


def test_regions_side_by_side_are_shrunk_as_each_would_be_alone():
    plane = np.random.default_rng(0).integers(256, size=(45, 70), dtype=np.uint8)
    regions = [(2, left, 30, 19) for left in (0, 19, 25, 51, 3)] + [(3, 30, 30, 19), (3, 50, 30, 20)]
    alone = [luma.Shrinker([region], (7, 8), (16, 235))(plane)[0] for region in regions]
    np.testing.assert_array_equal(luma.Shrinker(regions, (7, 8), (16, 235))(plane), alone)


@pytest.mark.parametrize("shape", [(2, 6), (14, 14), (4200, 4200)])
def test_a_mean_halfway_between_two_levels_is_rounded_up(shape):
    plane = np.full(shape, 254, np.uint8)
    plane[:, ::2] = 255
    assert luma.Shrinker([(0, 0, *shape)], (1, 1), (0, 255))(plane).item() == 255
