"""What the page is told of a store, and how the held store keeps up with changes."""

import os

import pandas as pd
import pytest

import slowsight
from footage import drifting, write_video
from slowsight.corpus.cameras import cameras_of
from slowsight.corpus.names import ClipNames
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.within import scope
from slowsight.corpus.zones import applied_zones
from slowsight.explorer.backend.held import HeldStore
from slowsight.explorer.backend.overview import Overview
from slowsight.store.storage import Storage
from visitor import visiting, where


def test_a_store_that_is_yet_to_be_made_is_empty_and_then_followed(store, videos):
    overview = Overview(HeldStore(store))
    empty = overview.overview()
    assert [empty[key] for key in ("exists", "isReadOnly", "hasModel", "clips", "notes")] == [False] * 3 + [[], []]
    assert not os.path.lexists(where(store))

    store.ingest(videos, size=16)
    filled = overview.overview(empty["revision"])
    assert filled["exists"]
    assert [clip["name"] for clip in filled["clips"]] == store.clips
    assert filled["notes"] == [
        "Search, States, Map and Train need the footage to be analysed. Finish the work under Set up."
    ]


def test_an_overview_that_is_known_is_not_sent_again(lab):
    with visiting(lab) as page:
        revision = page.get("store").value["revision"]
        assert page.get("store", known=revision).value is None
        with Storage(where(lab)).writing():  # A run that changes nothing.
            pass
        assert page.get("store", known=revision).value is None


def test_zones_and_metadata_from_elsewhere_are_noticed_without_listing_the_clips_again(yard, monkeypatch):
    held = HeldStore(yard)
    overview = Overview(held)
    before = overview.overview()
    assert {clip["started"] for clip in before["clips"]} == {None}
    assert not applied_zones(held.corpus()).rules

    elsewhere = slowsight.open(where(yard))
    elsewhere.add_metadata(pd.DataFrame({"clip": yard.clips[:1], "started": ["2026-03-01T23:59:00"]}))
    elsewhere.add_zones({"door": [[0, 0], [9, 0], [9, 9]]})
    monkeypatch.setattr(Storage, "sources", lambda _: pytest.fail("The clips were listed again."))
    after = overview.overview(before["revision"])
    assert after["clips"][0]["started"] == "2026-03-01T23:59:00"
    assert after["edits"] != before["edits"]
    assert applied_zones(held.corpus()).rules


def test_clips_give_their_camera_and_start(store, tmp_path):
    write_video(tmp_path / "hall_20260301_235900.mkv", drifting(0))
    store.ingest(tmp_path / "hall_20260301_235900.mkv", size=16, timezone="Europe/Paris")
    (clip,) = Overview(HeldStore(store)).overview()["clips"]
    assert (clip["camera"], clip["started"], clip["hasTrack"]) == ("hall", "2026-03-01T23:59:00+01:00", False)


def test_damaged_metadata_is_a_note_and_the_clips_are_still_listed(yard, tmp_path):
    yard.add_metadata(pd.DataFrame({"clip": yard.clips[:1], "group": ["a"]}))
    next((tmp_path / "lab/metadata").rglob("*.json")).write_text("{")
    overview = Overview(HeldStore(yard)).overview()
    assert len(overview["clips"]) == 3
    assert "It holds some of your metadata" in overview["notes"][0]


def test_questions_share_the_cameras_until_the_clips_or_their_metadata_change(yard):
    held = HeldStore(yard)
    cameras = cameras_of(held.corpus())
    assert cameras_of(held.corpus_with(None)) is cameras
    with Storage(where(yard)).writing():
        pass
    assert cameras_of(held.corpus_without_model()) is cameras

    yard.remove(yard.clips[0])
    assert sum(len(camera.clips) for camera in cameras_of(held.corpus())) == 2


def test_naming_clips_by_id_tries_no_glob_and_reads_no_record(yard, monkeypatch):
    held = HeldStore(yard)
    corpus = held.corpus()
    monkeypatch.setattr(ClipNames, "meant", lambda *_: pytest.fail("All the names were gone through."))
    monkeypatch.setattr(Storage, "source", lambda *_: pytest.fail("A record was read."))
    ranges = scope(corpus, corpus.clips, held.within([clip.id for clip in corpus.clips[1:]]))
    assert ranges == [FrameRange.whole(clip) for clip in corpus.clips[1:]]
