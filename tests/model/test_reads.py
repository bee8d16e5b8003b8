"""How often a fit reads its frames, and how many of its requests wait for each other."""

import shutil
from collections import Counter
from importlib.util import find_spec

import fsspec
import numpy as np
import pytest

import slowsight
from footage import SMALL, drifting, require
from services import make_bucket, minio
from slowsight.hierarchy.network import Hierarchy
from slowsight.model.fitting import diagnose, holding
from slowsight.store.shards import Reader


def clips(count, frames=40):
    return {f"clip {seed}": drifting(seed, frames) for seed in range(count)}


@pytest.fixture
def reads(monkeypatch):
    """The number of reads of each array of frames."""
    counts, read = Counter(), Reader.__getitem__

    def counted(reader, indices):
        counts[reader.name] += reader.name.endswith("/frames")
        return read(reader, indices)

    monkeypatch.setattr(Reader, "__getitem__", counted)
    return counts


@pytest.mark.parametrize("preset", ["objects", "fixed-camera"])
def test_a_clip_that_there_is_room_for_is_read_once_and_gives_the_same_model(preset, reads, tmp_path, monkeypatch):
    models, read_once = [], []
    for room in (0, 2, 4):
        monkeypatch.setattr(holding, "HELD_BYTES", room * 40 * 16 * 16)
        store = slowsight.open(tmp_path / str(room))
        store.ingest(clips(4), size=16)
        reads.clear()
        store.fit(**SMALL | {"preset": preset})
        models.append(store.status()["model"])
        for_background = preset == "fixed-camera"
        read_once.append(list(reads.values()).count(1 + for_background))
    assert read_once == [0, 2, 4]
    assert len(set(models)) == 1


def test_without_jitter_a_frame_that_two_pairs_share_is_computed_once(monkeypatch):
    sizes, features = [], Hierarchy.features
    monkeypatch.setattr(Hierarchy, "features", lambda *given: sizes.append(given[1].shape) or features(*given))
    slowsight.SlowKernel(**SMALL | {"pairs": "all", "holdout": 0}).fit([drifting(0, 100)])
    assert sum(count for count, side, *_ in sizes if side == 16) == 100


def test_diagnosing_reads_only_a_sample_of_many_clips(store, reads, monkeypatch):
    store.ingest(clips(6), size=16)
    store.fit(**SMALL)
    monkeypatch.setattr(diagnose, "_MOST_CLIPS", 3)
    reads.clear()
    store.diagnose()
    assert np.count_nonzero(list(reads.values())) == 3


@pytest.mark.slow
def test_a_fits_requests_in_turn_do_not_grow_with_the_clips(tmp_path, monkeypatch):
    require(shutil.which("minio") and find_spec("s3fs"), "needs minio and s3fs")
    with minio(tmp_path / "minio") as (proxy, environment):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        fsspec.get_filesystem_class("s3").clear_instance_cache()
        s3 = make_bucket()

        def rounds(count, room):
            name = f"{count}-{room}"
            slowsight.open(tmp_path / name).ingest(clips(count), size=16)
            s3.put(str(tmp_path / name), f"bucket/{name}", recursive=True)
            monkeypatch.setattr(holding, "HELD_BYTES", room)
            proxy.reset(delay=0.04)
            slowsight.open(f"s3://bucket/{name}").fit(**SMALL, holdout=0)
            return proxy.rounds

        few, many, none_held = rounds(2, 1 << 20), rounds(16, 1 << 20), rounds(16, 0)
    assert many <= few + 8
    assert none_held <= few + 40
    assert none_held <= 200
