"""The picture that the server gives is the frame that the tables name."""

import io
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence

from arenas import filmed, wandering
from damage import harm
from footage import numbers_in, write_video
from numbered_sources import SOURCES
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.originals import Original
from slowsight.explorer.backend import open_sources, playback
from slowsight.store.storage import Storage
from visitor import visiting, where


def numbers(pictures):
    return numbers_in([each["pixels"] for each in pictures])


@pytest.mark.parametrize("kind", SOURCES)
def test_each_kind_of_source_plays_at_full_resolution_on_the_exact_frames(kind, store, tmp_path):
    store.ingest(SOURCES[kind](tmp_path), size=16)
    times = store.frames(store.clips[0]).time.values
    with visiting(store) as page:
        for start, stop, step in ((101, 120, 1), (0, 3, 1), (67, 68, 1), (66, 67, 1), (5, 120, 16)):
            pictures = page.piece(page.clip(), start, stop, step=step)
            assert numbers(pictures) == [each["frame"] for each in pictures] == list(range(start, stop, step))
            assert [each["time"] for each in pictures] == times[start:stop:step].tolist()
            assert {(each["pixels"].shape, each["note"]) for each in pictures} == {((64, 64), "")}


def test_a_thinned_clip_plays_with_the_frames_between(store, tmp_path):
    store.ingest(SOURCES["mp4"](tmp_path), size=16, fps=5)
    with visiting(store) as page:
        pictures = page.piece(page.clip(), 3, 5)
    assert numbers(pictures) == list(range(15, 25))
    assert [each["frame"] for each in pictures] == [3] * 5 + [4] * 5


def test_the_stored_frames_play_when_the_source_has_gone(store, tmp_path):
    store.ingest(video := SOURCES["mp4"](tmp_path), size=16)
    video.unlink()
    with visiting(store) as page:
        assert numbers(pictures := page.piece(page.clip(), 7, 10)) == [7, 8, 9]
        assert all("no longer at" in each["note"] for each in pictures)
        assert page.get("loop", clip=page.clip()["id"], start=7, stop=8, frame=7).status == 200


def test_a_loop_shows_its_range_and_conversions_are_bounded(store, tmp_path, monkeypatch):
    monkeypatch.setattr(playback, "CACHE_BYTES", 20_000)
    store.ingest(SOURCES["mp4"](tmp_path), size=16)
    with visiting(store) as page:
        loop = Image.open(io.BytesIO(page.get("loop", clip=page.clip()["id"], start=40, stop=70, frame=50).content))
        assert numbers_in([np.asarray(each.convert("L")) for each in ImageSequence.Iterator(loop)]) == [
            *range(40, 70, 2)
        ]
    player, corpus = playback.Playback(), Corpus(Storage(where(store)))
    sizes = [len(player.frame(corpus, corpus.clips[0], frame, "whole", None)[0].content) for frame in range(120)]
    player.close()
    assert 10_000 < player.cached_bytes <= 20_000 < sum(sizes)


def test_tracks_come_with_their_frames(store, tmp_path):
    store.ingest(write_video(tmp_path / "arena.mkv", filmed(wandering(0, 60))), size=16, follow=1)
    with visiting(store) as page:
        assert len(page.get("clip", clip=page.clip()["id"]).value["subjects"]) == 1
        poses = [each["poses"][0][:2] for each in page.piece(page.clip(), 20, 30)]
    np.testing.assert_allclose(poses, store.track(store.clips[0])[["x", "y"]][20:30], atol=0.01)


def test_a_store_with_no_model_can_be_watched_and_labelled(store, videos):
    store.ingest(videos, size=16)
    with visiting(store) as page:
        assert "need the footage to be analysed" in page.get("store").value["notes"][0]
        assert page.mark(page.clip(), 0, 5, "a").status == 200
        assert "no model" in page.job("states")["error"]
        page.ask("events", by="motion", sensitivity=2, shortest=None)
        assert "unfit" in page.about("events")["details"]


def test_a_damaged_clip_is_named_and_the_others_play(lab, videos):
    shutil.rmtree(videos)
    harm(next(Path(lab.status()["clips"][0]["frames_path"]).glob("frames/c/**/0/0/0/0")), "cut short")
    with visiting(lab) as page:
        reply = page.get("picture", clip=page.clip("clip0.mkv")["id"], frame=0)
        assert b"clip0.mkv is damaged" in reply.content
        lab.verify(repair=True)
        assert page.clip("clip0.mkv")["damaged"]
        assert "Left out, as damaged: clip0.mkv" in page.get("store").value["notes"][0]
        assert len(page.piece(page.clip("clip1.mkv"), 0, 2)) == 2


def test_a_very_long_video_is_opened_once_for_many_threads(lab, monkeypatch):
    opened = []

    def counted(*arguments):
        opened.append(arguments)
        return Original(*arguments)

    monkeypatch.setattr(open_sources, "_MOST_FRAMES", 10)
    monkeypatch.setattr(open_sources, "Original", counted)
    corpus = Corpus(Storage(where(lab)))
    player = playback.Playback()
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda frame: player.frame(corpus, corpus.clips[0], frame, "whole", None), (70, 5, 50, 20)))
    player.close()
    assert len(opened) == 1
