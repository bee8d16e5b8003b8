"""What is written without waiting for the disk may be lost or torn, and is then made again."""

import numpy as np
import pytest

import slowsight
from arenas import filmed, wandering
from damage import HARMS
from footage import write_video
from slowsight.stages.ingest.filling import BufferRule
from slowsight.stages.ingest.subject_sets import SubjectSet
from slowsight.store.files import Files

TORN = {
    "deleted": HARMS["deleted"],
    "emptied": HARMS["emptied"],
    "zeros": lambda path: path.write_bytes(bytes(path.stat().st_size)),
}


@pytest.mark.parametrize(("array", "how"), [("crops", "zeros"), ("crops", "deleted"), ("sightings", "emptied")])
def test_a_checkpoint_that_never_reached_the_disk_is_cut_again(array, how, store, tmp_path, monkeypatch):
    monkeypatch.setattr("slowsight.store.arrays._SHARD_BYTES", 1 << 13)
    monkeypatch.setattr("slowsight.stages.ingest.filling._BUFFERS", BufferRule(1, 1 << 12, 1 << 12))
    video = write_video(tmp_path / "a.mp4", filmed(wandering(1, 120)), "libx264", options={"g": "10"})
    (clean := slowsight.open(tmp_path / "clean")).ingest(video, follow=1, size=16)
    unflushed, put = [], Files.put_unflushed

    def cut_power(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Files, "put_unflushed", lambda *call: unflushed.append(call[1]) or put(*call))
        patch.setattr(SubjectSet, "join", cut_power)
        with pytest.raises(KeyboardInterrupt):
            store.ingest(video, follow=1, size=16)
    assert {name.split("/")[2] for name in unflushed} == {"crops0", "sightings0"}
    TORN[how](tmp_path / "lab" / max(name for name in unflushed if array in name))

    store.ingest(video, follow=1, size=16)
    np.testing.assert_array_equal(store.frames("a.mp4:0"), clean.frames("a.mp4:0"))
    np.testing.assert_array_equal(store.track("a.mp4:0").x, clean.track("a.mp4:0").x)
    assert (store.verify()["damaged"], store.prune()["items"]) == ([], [])
