"""Packs give back what was written, read little else, and never give anything else."""

import numpy as np
import pytest

from slowsight.core.errors import DamagedStoreError, FramesDroppedError
from slowsight.store.files import Files
from slowsight.store.kinds import DROPPED, SKETCH
from slowsight.store.storage import Storage

ITEM = SKETCH.of(model="a" * 12, clip="b" * 12, version="c" * 12, piece=0, rule=1)
RANDOM = np.random.default_rng(0)
ARRAYS = {
    "wide": RANDOM.normal(size=(3000, 5, 20)).astype(np.float16)[:, ::-1],
    "ticks": np.arange(10_000),
    "bytes": RANDOM.integers(0, 9, (3, 70_000), np.uint8),
    "no rows": np.zeros((0, 4), np.float32),
    "no columns": np.zeros((4, 0)),
}


@pytest.fixture(params=["", "memory://"])
def storage(request, tmp_path):
    return Storage(f"{request.param}{tmp_path}")


@pytest.mark.parametrize("compressed", [False, True])
def test_any_range_of_rows_comes_back(storage, compressed):
    storage.write_pack(ITEM, ARRAYS, compressed=compressed, note=[1, "a"] * 5000)
    assert storage.recorded(SKETCH) == {ITEM}
    pack = storage.pack(ITEM, "It")
    assert pack.attributes == {"note": [1, "a"] * 5000}
    assert pack.names == list(ARRAYS)
    for name, values in pack.arrays().items():
        np.testing.assert_array_equal(values, ARRAYS[name], strict=True)
    for start, stop in [(0, 1), (326, 328), (327, 654), (5, 2900), (2999, 3000), (3000, 3000)]:
        np.testing.assert_array_equal(pack.rows("wide", start, stop), ARRAYS["wide"][start:stop], strict=True)
    with pytest.raises(IndexError):
        pack.rows("wide", 2999, 3001)


def test_a_few_rows_take_one_read_of_one_chunk(storage, monkeypatch):
    storage.write_pack(ITEM, ARRAYS)
    pack = storage.pack(ITEM, "It")
    sizes = []
    read = Files.read_range
    monkeypatch.setattr(Files, "read_range", lambda *call: sizes.append(call[3] - call[2]) or read(*call))
    pack.rows("wide", 2000, 2010)
    assert sizes == [327 * 200]


@pytest.mark.parametrize("compressed", [False, True])
def test_every_changed_byte_and_every_cut_is_damage(storage, compressed):
    storage.write_pack(ITEM, {"a": np.zeros((5, 2), np.float32), "b": np.arange(3)}, compressed=compressed, stop=7)
    whole = storage.files.read_bytes(ITEM.path)
    for place in range(len(whole)):
        flipped = whole[:place] + bytes([whole[place] ^ 64]) + whole[place + 1 :]
        for content in (flipped, whole[:place]):
            storage.files.fs.pipe_file(storage.files.path(ITEM.path), content)
            with pytest.raises(DamagedStoreError, match="verify --repair"):
                storage.pack(ITEM, "It").arrays()


def test_a_missing_pack_is_damage_unless_it_was_dropped(storage, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(Files, "exists")  # A pack that need not be there takes one request.
        assert storage.pack_if_stored(ITEM, "It") is None
    with pytest.raises(DamagedStoreError, match="missing"):
        storage.pack(ITEM, "It")
    storage.files.put(DROPPED.of(**ITEM.fields).path, b"")
    with pytest.raises(FramesDroppedError):
        storage.pack(ITEM, "It")
