"""The charts on pages, and the stills beside them."""

import base64
import io
from xml.etree import ElementTree

import av
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from PIL.ImageColor import getrgb

from footage import numbers_in, write_video
from numbered_sources import FRAMES
from slowsight.core.intervals import Intervals
from slowsight.corpus.corpus import Corpus
from slowsight.output.display import bands, charts
from slowsight.output.display.stills import Stills
from slowsight.readers.video import decoding
from slowsight.store.storage import Storage


def content_of(url):
    return base64.b64decode(url.partition(",")[2])


def parts_of(url, tag):
    return ElementTree.fromstring(content_of(url)).findall(f"{{*}}{tag}")


def points_of(part):
    return np.array([point.split(",") for point in part.get("points").split()], float)


def places_of_labels(url, coordinate):
    return {text.text: float(text.get(coordinate)) for text in parts_of(url, "text") if text.get(coordinate)}


def test_a_spectrum_lies_on_its_ticks():
    url = charts.spectrum(np.array([1, 0.1]), np.array([0.01, 0.001]))
    across, down = places_of_labels(url, "x"), places_of_labels(url, "y")
    drawn = np.concatenate([points_of(line) for line in parts_of(url, "polyline")])
    assert drawn[:, 0].tolist() == [across["1"], across["2"]] * 2
    assert drawn[:, 1] + 4 == pytest.approx([down[label] for label in ("10⁰", "10⁻¹", "10⁻²", "10⁻³")])


def test_a_spectrum_of_units_that_never_change():
    assert np.isfinite(points_of(parts_of(charts.spectrum(np.zeros(1), np.zeros(1)), "polyline")[0])).all()


def test_histograms_and_their_threshold_lie_on_their_ticks():
    url = charts.histograms([0, 7], [9, 1], 0.5)
    across, down = places_of_labels(url, "x"), places_of_labels(url, "y")
    similar, unrelated = map(points_of, parts_of(url, "polygon"))
    assert similar[3] == pytest.approx([across["1.00"], down["10⁻¹"] - 4])
    assert unrelated[4] == pytest.approx([across["2.00"], down["10⁰"] - 4])
    assert set(points_of(parts_of(url, "polyline")[0])[:, 0]) == {across["0.50"]}


def test_a_band_shows_bouts_the_time_that_was_looked_at_and_names_as_text(store, tmp_path):
    name = "<b>&\x01.mkv"
    store.ingest({name: FRAMES}, size=16, fps=10)
    (clip,) = Corpus(Storage(tmp_path / "lab")).clips
    columns = {"start": [0, 9], "end": [3, 12], "start_frame": [0, 90], "stop_frame": [30, 120], "label": ["a", "<i>"]}
    table = pd.DataFrame(columns).assign(clip=clip.name)
    url = charts.timeline(bands.timeline(table, {clip.name: clip}, lambda _: Intervals([(0.0, 6.0), (9.0, 12.0)])))
    assert {"<b>&\\x01.mkv", "<i>", "0:10"} <= {text.text for text in parts_of(url, "text")}
    (image,) = parts_of(url, "image")
    quarters = np.asarray(Image.open(io.BytesIO(content_of(image.get("href")))))[0, 150::300]
    colours = (bands.COLOURS[1], bands._OBSERVED_COLOUR, "white", bands.COLOURS[0])
    assert list(map(tuple, quarters)) == list(map(getrgb, colours))


@pytest.mark.parametrize(
    ("frames", "decoded_count"),
    [
        ((400, 200, 400), 3),  # The video's first frame, and two keyframes.
        ((260, 320, 380), 1 + 1 + 180 // 2),  # One pass from the keyframe at 200, over half of the frames.
    ],
)
def test_stills_open_a_video_once_and_decode_no_frame_twice(frames, decoded_count, store, tmp_path, monkeypatch):
    options = {"g": "200", "bf": "1", "b_strategy": "0", "sc_threshold": "0"}
    store.ingest(write_video(tmp_path / "a.mp4", np.tile(FRAMES, (4, 1, 1)), "libx264", options=options), size=16)
    corpus = Corpus(Storage(tmp_path / "lab"))
    readers = []
    decoded = decoding.VideoReader.frames
    monkeypatch.setattr(
        decoding.VideoReader,
        "frames",
        lambda reader, **named: (readers.append(reader) or frame for frame in decoded(reader, **named)),
    )
    stills = Stills(corpus)
    asked = [stills.of(corpus.clips[0], frame) for frame in frames]
    assert numbers_in([still().pixels[..., 1] for still in asked]) == [frame % len(FRAMES) for frame in frames]
    assert len(set(readers)) == 1
    assert decoded_count <= len(readers) <= 1.05 * decoded_count


@pytest.mark.parametrize("b_frames", [0, 3])
def test_stills_are_right_where_the_stamps_are_shuffled_only_later_in_a_video(b_frames, store, tmp_path):
    # The frames differ only in one pixel, so that a neighbour would pass the check against the stored frame.
    frames = np.full((200, 128, 128), 100, np.uint8)
    frames[:, 0, 0] = np.arange(200) % 4 * 60
    options = {"g": "100", "bf": str(b_frames), "b_strategy": "0", "sc_threshold": "0", "qp": "1"}
    write_video(tmp_path / "whole.mp4", frames, "libx264", options=options)
    with av.open(tmp_path / "whole.mp4") as whole, av.open(tmp_path / "a.mp4", "w") as shuffled:
        stream = shuffled.add_stream_from_template(whole.streams.video[0])
        for number, packet in enumerate(packet for packet in whole.demux() if packet.size):
            if number >= 100:  # Stamps follow the stored order, or else each pair is swapped.
                packet.pts = (number if b_frames else number ^ 1) * packet.duration
            packet.dts = (number - 5) * packet.duration
            packet.stream = stream
            shuffled.mux(packet)
    store.ingest(tmp_path / "a.mp4", size=8)
    corpus = Corpus(Storage(tmp_path / "lab"))
    for frame in range(150, 154):
        still = Stills(corpus).of(corpus.clips[0], frame)()
        assert (round(still.pixels[0, 0, 0] / 60), still.note) == (frame % 4, "")
