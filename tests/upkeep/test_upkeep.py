"""A store over months: faults that pass, damaged data and later releases."""

import errno
import json
import logging
import shutil
from pathlib import Path

import numpy as np
import pytest

from footage import SMALL, drifting, results, snapshot, write_video
from slowsight import SettingsError, SlowKernel
from slowsight.output.display import progress
from slowsight.sources import sources
from slowsight.stages import fit as stored_fit


@pytest.mark.parametrize("lose", [Path.unlink, lambda path: path.write_text("{")])
@pytest.mark.parametrize("pattern", ["current.json", "sources/*"])
def test_a_lost_record_costs_no_data_even_when_the_sources_are_gone(pattern, lose, lab, videos, tmp_path):
    before = results(lab)
    shutil.rmtree(videos)
    lose(record := next((tmp_path / "lab/records").glob(pattern)))
    if not record.exists():
        assert lab.prune()["files"] == 0
    lab.verify(repair=True)
    lab.prune()
    assert results(lab) == before


def test_a_record_is_made_again_for_the_latest_version_of_every_series(store, clips, tmp_path):
    for first in (0, 2):
        np.save(tmp_path / "two.npy", clips[first : first + 2])
        store.ingest(tmp_path / "two.npy", size=16)
    next((tmp_path / "lab/records/sources").iterdir()).unlink()
    store.verify(repair=True)
    np.testing.assert_array_equal([store.frames(f"two.npy:{n}")[..., 0] for n in range(2)], clips[2:4])


def test_a_damaged_background_does_not_condemn_the_frames(store, videos, tmp_path):
    store.run(videos, size=16, background=True, **SMALL)
    shutil.rmtree(videos)
    next((tmp_path / "lab").glob("clips/*/background1/background/c/0/0/0/0")).unlink()
    assert [item["kind"] for item in store.verify(repair=True)["damaged"]] == ["background"]
    assert store.run(refit=True, seed=1)["counts"]["embedded"] == 4
    assert not store.verify()["damaged"]


def test_a_damaged_model_is_fitted_again_with_its_own_settings(lab, tmp_path):
    before = results(lab)
    next((tmp_path / "lab").glob("models/*/arrays.pack")).unlink()
    for _ in range(2):
        lab.verify(repair=True)
    lab.run()
    assert results(lab) == before


def test_a_later_release_that_fits_the_same_model_does_not_rewrite_it(lab, tmp_path, monkeypatch):
    before = snapshot(tmp_path / "lab/models")
    monkeypatch.setattr(stored_fit, "__version__", "later")
    assert lab.fit().id == lab.models[0].id
    assert snapshot(tmp_path / "lab/models") == before


def test_options_that_a_later_release_adds_redo_nothing(lab, videos, tmp_path):
    for path in (tmp_path / "lab/records/sources").iterdir():
        record = json.loads(path.read_text())
        del record["options"]["resize"]
        path.write_text(json.dumps(record))
    assert lab.plan(videos)["unchanged"] == 4


def test_a_model_keeps_its_id_under_settings_that_a_later_release_adds(model, tmp_path):
    model.save(tmp_path / "a.npz")
    members = dict(np.load(tmp_path / "a.npz"))
    description = json.loads(members["description"].tobytes())
    del description["settings"]["confidence"]
    np.savez(tmp_path / "a.npz", **members | {"description": np.frombuffer(json.dumps(description).encode(), np.uint8)})
    (earlier := SlowKernel.load(tmp_path / "a.npz")).save(tmp_path / "b.npz")
    assert SlowKernel.load(tmp_path / "b.npz").id == earlier.id


def test_litter_among_the_records_is_no_damage(lab, tmp_path):
    (tmp_path / "lab/records/sources/._a.json").write_bytes(b"\0\5\26\7")
    assert len(lab.clips) == 4


@pytest.mark.parametrize("error", [PermissionError("Forbidden"), TimeoutError(), OSError(errno.ESTALE, "Stale")])
def test_a_source_that_was_out_of_reach_is_tried_again_unasked(error, store, videos, monkeypatch):
    def refuse(*_):
        raise error

    (videos / "text.mp4").write_text("no video")
    with monkeypatch.context() as patch:
        patch.setattr(sources.Source, "open", refuse)
        assert len(store.ingest(videos, size=16)["failed"]) == 5
        again = store.ingest(videos, size=16)
        assert (again["failed"], again["counts"]["failed_before"], again["counts"]["unchanged"]) == ([], 5, 0)
    assert store.ingest(videos, size=16)["counts"]["ingested"] == 4
    assert (store.plan(videos)["changed"], store.ingest(videos)["counts"]["failed_before"]) == ([], 1)

    (videos / "text.mp4").unlink()
    assert (store.ingest(videos)["vanished"], store.status()["failed"]) == ([], [])


def test_a_batch_jobs_log_shows_progress(store, videos, caplog, monkeypatch):
    monkeypatch.setattr(progress, "_LOG_SECONDS", 0)
    with caplog.at_level(logging.INFO, "slowsight"):
        store.ingest(videos, size=16)
    assert "Ingesting: 4 of 4 tasks done." in caplog.messages


def test_a_false_match_rate_that_is_out_of_reach_is_a_warning(store):
    mostly_empty = [np.concatenate([np.zeros((60, 16, 16), np.uint8), drifting(n, 20)]) for n in range(20)]
    record = store.run(mostly_empty, size=16, false_match_rate=0.01, **SMALL)
    assert any("1.00% is out of reach" in warning for warning in record["warnings"])


def test_another_store_cannot_be_named_in_a_call(lab):
    with pytest.raises(SettingsError, match=r"slowsight\.open"):
        lab.run(store="other")


def test_status_gives_the_seconds_that_were_recorded(store, tmp_path):
    write_video(tmp_path / "videos/even.mkv", drifting(0))
    write_video(tmp_path / "videos/gap.mkv", drifting(1), times=40 * np.arange(80) + 3_600_000 * (np.arange(80) >= 40))
    np.save(tmp_path / "videos/untimed.npy", drifting(2))
    store.ingest(tmp_path / "videos", size=16)
    assert [clip["seconds"] for clip in store.status()["clips"]] == [pytest.approx(3.2), pytest.approx(3.2), None]
