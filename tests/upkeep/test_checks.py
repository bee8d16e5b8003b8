"""The checks that `verify` sends to workers."""

import pickle
import threading

import pytest

import slowsight
from damage import harm
from slowsight.store.kinds import INDEX
from slowsight.store.storage import Storage
from slowsight.upkeep import checks, verify
from slowsight.upkeep.checks import check_item


def test_a_worker_in_another_process_finds_an_index_whose_record_is_wrong(lab, tmp_path):
    lab.index()
    storage = Storage(tmp_path / "lab")
    [part] = storage.find(INDEX)
    (tmp_path / "lab" / part.record).write_text('{"entries": [["a", "b", 1]]}')
    as_sent = pickle.loads(pickle.dumps(part))
    [damage] = check_item(storage, as_sent, clip=None, settled=True)
    with storage.writing():
        damage.fix(storage)
    assert storage.find(INDEX) == set()


@pytest.mark.parametrize("how", ["emptied", "a bit flipped", "deleted"])
def test_packs_that_come_to_harm_are_made_again_as_they_were(how, lab, tmp_path):
    lab.states(2)
    packs = [min((tmp_path / "lab").glob(f"{folder}/*/*.pack")) for folder in ("novelty", "sketches")]
    before = [pack.read_bytes() for pack in packs]
    for pack in packs:
        harm(pack, how)
    named = [damage["kind"] for damage in lab.verify(repair=True)["damaged"]]
    assert named == ([] if how == "deleted" else ["novelty", "sketch"])
    lab.run(report=False)
    lab.states(2)
    assert [pack.read_bytes() for pack in packs] == before


def test_a_long_remote_clip_is_checked_on_a_thread_that_can_be_cancelled(clips, tmp_path, monkeypatch):
    store, threads = slowsight.open(f"memory://{tmp_path}"), set()
    store.ingest({"a": clips[0][:2], "b": clips[1], "c": clips[2][:2]}, size=16)
    monkeypatch.setattr(verify, "_TASK_VALUES", 10 * 16 * 16)
    monkeypatch.setattr(checks, "stop_if_cancelled", lambda: threads.add(threading.current_thread().name))
    assert store.verify()["checked"]["clips"] == 3
    assert threads
    assert not [name for name in threads if name.startswith("slowsight-request")]
