"""Setting up a store from the page: what is found, what is read and how, and what is never replaced unasked."""

import shutil
import signal
import threading
import time

import numpy as np
import pytest
import yaml
from PIL import Image

import slowsight
from arenas import filmed, straight
from footage import cli, drifting, small_config, snapshot, spawn, write_video
from services import until
from slowsight.corpus.sameness import Sameness
from slowsight.engines.threads import stop_if_cancelled
from slowsight.explorer.backend.setup.sentences import of_file
from slowsight.sources.errors import UnreadableError
from slowsight.stages.ingest import comparing
from slowsight.stages.ingest.clip_sets import ClipSet
from visitor import Visitor, labelled, visiting, where

FRAMES = 40
POSES = np.concatenate([straight((30, 30), (130, 35), FRAMES), straight((130, 90), (30, 85), FRAMES)], axis=1)
POINTS = {"male": [130, 90], "female": [30, 30]}


@pytest.fixture(scope="module")
def pair():
    return filmed(POSES)


@pytest.fixture
def cages(tmp_path, pair):
    """Two recordings of two animals, each in the folder of its day."""
    write_video(tmp_path / "cages/monday/a.mkv", pair)
    write_video(tmp_path / "cages/tuesday/b.mkv", pair[::-1])
    return tmp_path / "cages"


@pytest.fixture
def unlearned(monkeypatch):
    """Leave out the learning, where a test is about what is read."""
    monkeypatch.setattr(slowsight.Store, "run", lambda *_, **__: {"warnings": []})


def ids(visitor):
    return {file["name"]: file["id"] for file in visitor.get("setup").value["files"]}


def ended(visitor):
    until(lambda: visitor.get("setup-run").value["outcome"] != "running")
    return visitor.get("setup-run").value


def run(visitor, agreed=(), **choices):
    assert visitor.post("setup-start", choices=choices, agreed=list(agreed)).value["replaced"] == []
    state = ended(visitor)
    assert state["outcome"] == "done", state
    return state


def options(store):
    return {source.name: source.options for source in store._connection.storage().sources()}


def test_what_is_mistyped_or_missing_is_refused_at_once(tmp_path, videos):
    lab = tmp_path / "lab"
    assert "no such file or folder" in cli("explore", tmp_path / "vidoes", "--store", lab, status=2).output
    assert "There is no store" in cli("explore", "--store", lab, status=2).output
    assert "There is no store" in cli("explore", "--store", lab, "--config", small_config(tmp_path), status=2).output
    with pytest.raises(slowsight.SettingsError, match="files and folders"):
        slowsight.open(lab).explore(drifting(0))
    assert not lab.exists()


def test_nothing_is_written_until_the_start_and_the_run_goes_to_the_end(store, videos, tmp_path):
    (videos / "empty.mkv").touch()
    with visiting(store, config=small_config(tmp_path, sources=str(videos), report=True)) as visitor:
        files = ids(visitor)
        forecast = visitor.ask("setup-forecast", choices={})
        assert forecast["toRead"][files["clip0.mkv"]] == {"seconds": pytest.approx(3.2), "failure": None}
        assert forecast["toRead"][files["empty.mkv"]]["failure"] == "It is empty."
        assert (forecast["frames"], forecast["learns"]) == (320, True)
        assert visitor.ask("setup-preview", choices={}, file=files["empty.mkv"])["failure"] == "It is empty."
        assert not (tmp_path / "lab").exists()

        read = run(visitor)["read"]
        assert (read["clips"], read["setAside"]) == (4, [{"name": "empty.mkv", "reason": "It is empty."}])
        assert visitor.get("store").value["hasModel"]
    assert store.status()["size"] == [16, 16]
    assert all(clip["embedded"] for clip in store.status()["clips"])
    assert not list((tmp_path / "lab").glob("*.html"))


@pytest.mark.parametrize(
    "choices",
    [
        {"general": {"tracks": "other.csv"}},
        {"general": {"path": "other.mkv"}},
        {"files": {"x": {"tracks": "*.csv"}}},
        {"model": "other"},
        {"sources": ["other"]},
    ],
)
def test_no_choice_is_a_path(store, videos, tmp_path, choices):
    with visiting(store, sources=videos) as visitor:
        assert visitor.post("setup-start", choices=choices).status == 400
        assert visitor.post("setup-reading", choices={}, file=str(videos / "clip0.mkv")).status == 400
    assert not (tmp_path / "lab").exists()


def test_a_preview_marks_the_subjects_and_names_those_that_were_pointed_at(store, cages):
    with visiting(store, sources=cages) as visitor:
        file = ids(visitor)["monday/a.mkv"]
        preview = visitor.ask("setup-preview", choices={"files": {file: {"point_at": POINTS}}}, file=file)
        numbers = [frame["number"] for frame in preview["frames"]]
        assert numbers == sorted(set(numbers))
        assert len(numbers) >= 32
        assert (preview["subjects"], preview["found"], preview["size"]) == (["male", "female"], 1, [120, 160])
        assert np.allclose(np.array(preview["frames"][0]["poses"])[:, :2], list(POINTS.values()), atol=2)
        assert visitor.get("setup-picture", preview=preview["id"], frame=numbers[-1]).content.startswith(b"\xff\xd8")

        outside = {"files": {file: {"point_at": {"male": [500, 5]}}}}
        preview = visitor.ask("setup-preview", choices=outside, file=file)
        assert preview["failure"].startswith("You pointed at male at 500,5, which is outside its picture")
        assert preview["frames"]

        crossed = {"general": {"follow": 1, "search_zone": [[0, 0], [9, 9], [9, 0], [0, 9]]}}
        assert b"Search zone" in visitor.post("setup-reading", choices=crossed, file=file).content
        small = {"search_zone": [[0, 0], [9, 0], [0, 9]], "follow": 2}
        refusal = visitor.post("setup-start", choices={"general": small, "files": {file: {"point_at": POINTS}}}).content
        assert b"monday/a.mkv: you pointed at 'male' outside the search zone." in refusal


def test_points_hold_for_one_file_and_outlast_the_server(store, cages, pair, tmp_path, unlearned):
    with visiting(store, sources=cages) as visitor:
        run(visitor, general={"follow": 2}, files={ids(visitor)["monday/a.mkv"]: {"point_at": POINTS}})
    assert sorted(store.clips) == ["monday/a.mkv:female", "monday/a.mkv:male", "tuesday/b.mkv:0", "tuesday/b.mkv:1"]
    assert store.track("monday/a.mkv:male").y.mean() == pytest.approx(87.5, abs=1)

    before = options(store)
    moved = shutil.move(cages, tmp_path / "moved")
    write_video(moved / "monday/c.mkv", pair[:, ::-1])
    with visiting(store, sources=moved) as visitor:
        survey = visitor.get("setup").value
        assert (survey["kind"], survey["usual"]) == ("animals", {"follow": 2})
        assert [file["name"] for file in survey["files"] if not file["isStored"]] == ["monday/c.mkv"]
        assert run(visitor)["read"]["clips"] == 2
        (moved / "monday/a.mkv").rename(moved / "monday/renamed.mkv")
        assert run(visitor)["read"]["unchanged"] == 3
        (tmp_path / "run.yaml").write_bytes(visitor.download("setup-settings", choices={}))
    assert options(store) == before | {"monday/c.mkv": before["tuesday/b.mkv"]}
    assert store.ingest(config=tmp_path / "run.yaml")["counts"]["unchanged"] == 3


def test_stored_files_are_read_again_only_if_asked_for_and_agreed(store, cages, unlearned):
    store.ingest(cages, follow=2, fps=5, size=16)
    before = options(store)
    with visiting(store, sources=cages) as visitor:
        visitor.mark(visitor.clip("monday/a.mkv:1"), 1, 4, "walk")
        one = {"general": {"follow": 1}}
        forecast = visitor.ask("setup-forecast", choices=one)
        assert (forecast["differing"], forecast["replaced"], forecast["toRead"]) == (2, 0, {})
        run(visitor, **one)

        first, second = ids(visitor).values()
        asked = visitor.post("setup-start", choices=one | {"again": True}, agreed=[second]).value
        assert asked["run"] is None
        assert next(file for file in asked["replaced"] if file["id"] == first) == {
            "id": first,
            "clips": ["monday/a.mkv:0", "monday/a.mkv:1"],
            "reason": "Changed: the number of animals.",
            "labels": 1,
            "corrections": 0,
        }
        refusal = visitor.job("setup-settings", choices=one | {"again": True})["error"]
        assert "would read 2 stored files again without asking" in refusal
        assert (options(store), labelled(store)) == (before, [[1, 4, "walk"]])
        run(visitor, [first, second], again=True, **one)
    assert options(store) == {name: values | {"follow": 1} for name, values in before.items()}


def test_new_files_are_read_as_their_folder_was_on_the_command_line(store, tmp_path, clips, unlearned):
    site = tmp_path / "site"
    for number, name in enumerate(["hall/1.mkv", "hall/2.mkv", "yard/1.mkv", "yard/1_marked.mkv"]):
        write_video(site / name, clips[number])
    yard = {"path": site / "yard", "root": site, "camera": "yard", "fps": 5, "utc_clock": True}
    store.ingest([yard, site], size=16, timezone="Europe/Berlin", exclude="*_marked.mkv")
    write_video(site / "yard/2.mkv", clips[4])
    with visiting(store, sources=site) as visitor:
        assert [file["name"] for file in visitor.get("setup").value["files"] if file["wasLeftOut"]] == [
            "yard/1_marked.mkv"
        ]
        assert run(visitor)["read"]["clips"] == 1
        (tmp_path / "run.yaml").write_bytes(visitor.download("setup-settings", choices={}))
    write_video(site / "yard/3.mkv", clips[5])
    write_video(site / "hall/3.mkv", clips[5][::-1])
    write_video(site / "hall/3_marked.mkv", clips[4][::-1])
    assert store.ingest(config=tmp_path / "run.yaml")["counts"]["ingested"] == 2
    read = {s.name: (s.options["fps"], *s.camera_facts) for s in store._connection.storage().sources()}
    assert read == {
        **dict.fromkeys(["hall/1.mkv", "hall/2.mkv", "hall/3.mkv"], (None, "", "Europe/Berlin", False)),
        **dict.fromkeys(["yard/1.mkv", "yard/2.mkv", "yard/3.mkv"], (5, "yard", "Europe/Berlin", True)),
    }


def test_a_settings_file_holds_for_new_files_and_not_unasked_for_stored_ones(lab, videos, clips, tmp_path, unlearned):
    write_video(videos / "new.mkv", clips[4])
    with visiting(lab, sources=videos, config=small_config(tmp_path, fps=5)) as visitor:
        assert visitor.ask("setup-forecast", choices={})["differing"] == 4
        run(visitor)
        settings = yaml.safe_load(visitor.download("setup-settings", choices={}))
    assert [values["fps"] for values in options(lab).values()] == [None, None, None, None, 5]
    assert settings["sources"][-1] == {"path": str(videos), "fps": 5}
    assert (settings["store"], settings["report"]) == (where(lab), False)


def test_the_clock_is_said_and_a_time_zone_reads_nothing_again(store, tmp_path, clips, unlearned):
    write_video(tmp_path / "nvr/hall_20260301_235900.mkv", clips[0])
    with visiting(store, sources=tmp_path / "nvr") as visitor:
        (camera,) = visitor.ask("setup-forecast", choices={"clock": {"timezone": "Europe/Berlin"}})["cameras"]
        assert (camera["first"], camera["clock_from"]) == ("2026-03-01T23:59:00+01:00", {"name": 1})
        run(visitor, clock={"timezone": "Europe/Berlin"})
        assert visitor.get("setup").value["kind"] == "camera"
        assert visitor.ask("setup-forecast", choices={"clock": {"timezone": "Asia/Tokyo"}})["reclocked"] == 1
        assert run(visitor, clock={"timezone": "Asia/Tokyo"})["read"]["clips"] == 0
    assert store.status()["clips"][0]["started"] == "2026-03-01T23:59:00+09:00"


def test_arenas_and_track_files_beside_the_videos(store, cages, tmp_path, unlearned):
    rows = [f"{frame},{x},{y}" for frame, (x, y, _) in enumerate(POSES[:, 0])]
    (cages / "monday/a_tracked.csv").write_text("\n".join(["frame,x,y", *rows]))
    with visiting(store, sources=cages) as visitor:
        assert visitor.get("setup").value["trackFormats"] == {"table": "a_tracked.csv"}
        arenas = {"follow": 1, "regions": {"top": [0, 0, 60, 160], "bottom": [60, 0, 60, 160]}}
        run(visitor, general={"tracks": "table"}, files={ids(visitor)["tuesday/b.mkv"]: arenas})
        assert run(visitor)["read"]["unchanged"] == 2
    assert sorted(store.clips) == ["monday/a.mkv:0", "tuesday/b.mkv:bottom:0", "tuesday/b.mkv:top:0"]
    assert store.track("monday/a.mkv:0").x.tolist() == pytest.approx(POSES[:, 0, 0])


def test_a_track_file_from_a_crop_is_put_in_place(store, cages, unlearned):
    rows = [f"{frame},{x - 20},{y - 10}" for frame, (x, y, _) in enumerate(POSES[:, 0])]
    (cages / "monday/a.csv").write_text("\n".join(["frame,x,y", *rows]))
    with visiting(store, sources=cages / "monday") as visitor:
        run(visitor, general={"tracks": "table"}, files={ids(visitor)["a.mkv"]: {"tracks_offset": [10, 20]}})
        assert run(visitor)["read"]["unchanged"] == 1
    assert store.track("a.mkv:0")[["x", "y"]].to_numpy() == pytest.approx(POSES[:, 0, :2])


def test_files_and_sequences_can_be_left_out_and_let_in(store, videos, clips, unlearned):
    (videos / "stills").mkdir()
    for number, frame in enumerate(clips[4][:6]):
        Image.fromarray(frame).save(videos / f"stills/img{number}.png")
    (videos / "clip1.mkv").rename(videos / "clip[1].mkv")
    with visiting(store, sources=videos) as visitor:
        files = ids(visitor)
        run(visitor, left_out={files["stills"]: True, files["clip[1].mkv"]: True})
        assert run(visitor)["read"]["clips"] == 0
        assert store.clips == ["clip0.mkv", "clip2.mkv", "clip3.mkv"]
        halves = {"regions": {"left": [0, 0, 16, 8]}}
        run(visitor, left_out={files["stills"]: False}, files={files["stills"]: halves})
    assert store.clips == ["clip0.mkv", "clip2.mkv", "clip3.mkv", "stills:left"]


def test_left_out_files_are_remembered_for_any_places_and_after_a_move(store, tmp_path, clips, unlearned):
    names = ["hall/1.mkv", "hall/caf\udce9.mkv", "yard/1.mkv", "yard/2.mkv", "single.mkv"]
    for number, name in enumerate(names):
        write_video(tmp_path / "video.mkv", clips[number][: 20 + number])
        (tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "video.mkv").rename(tmp_path / "site" / name)

    def left_out(site, numbers):
        with visiting(store, sources=[site / "hall", site / "yard", site / "single.mkv"]) as visitor:
            files = visitor.get("setup").value["files"]
            run(visitor, left_out={files[number]["id"]: True for number in numbers})
            (tmp_path / "run.yaml").write_bytes(visitor.download("setup-settings", choices={}))
        return [number for number, file in enumerate(files) if file["wasLeftOut"]]

    assert left_out(tmp_path / "site", [1, 2, 4]) == []
    assert left_out(tmp_path / "site", []) == [1, 2, 4]
    assert left_out((tmp_path / "site").rename(tmp_path / "moved"), []) == [1, 2, 4]
    assert store.ingest(config=tmp_path / "run.yaml")["counts"]["ingested"] == 0
    assert store.clips == ["1.mkv", "2.mkv"]


def test_a_file_whose_name_is_not_utf_8_can_have_choices_of_its_own(store, cages, tmp_path, unlearned):
    (cages / "monday/a.mkv").rename(cages / "monday/caf\udce9.mkv")
    with visiting(store, sources=cages) as visitor:
        file = ids(visitor)["monday/caf\\xe9.mkv"]
        run(visitor, files={file: {"regions": {"left": [0, 0, 120, 80]}}})
        (tmp_path / "run.yaml").write_bytes(visitor.download("setup-settings", choices={}))
    assert store.clips == ["monday/caf\\xe9.mkv:left", "tuesday/b.mkv"]
    assert store.ingest(config=tmp_path / "run.yaml")["counts"]["unchanged"] == 2


def test_a_file_that_was_set_aside_is_tried_again_on_request(store, videos, monkeypatch, unlearned):
    def fail(*_):
        raise UnreadableError("it was locked")

    with visiting(store, sources=videos / "clip0.mkv") as visitor:
        with monkeypatch.context() as patch:
            patch.setattr(ClipSet, "write_whole", fail)
            assert run(visitor)["read"]["setAside"] == [{"name": "clip0.mkv", "reason": "It was locked."}]
        assert run(visitor)["read"]["clips"] == 0
        assert len(visitor.ask("setup-forecast", choices={"retry": True})["toRead"]) == 1
        assert "retry" not in yaml.safe_load(visitor.download("setup-settings", choices={"retry": True}))
        assert run(visitor, retry=True)["read"]["setAside"] == []
    assert store.clips == ["clip0.mkv"]


def test_a_file_that_only_its_frames_can_judge_is_asked_about(lab, videos, monkeypatch):
    monkeypatch.setattr(comparing, "sameness", lambda *_: Sameness.UNSURE)
    with visiting(lab, sources=videos / "clip0.mkv") as visitor:
        asked = visitor.post("setup-start", choices={}).value
    assert (asked["run"], [file["clips"] for file in asked["replaced"]]) == (None, [["clip0.mkv"]])


def test_stop_ends_a_task_frees_the_store_and_a_later_start_goes_on(tmp_path, videos, monkeypatch, unlearned):
    store = slowsight.open(tmp_path / "lab", workers=1)
    write_whole = ClipSet.write_whole
    begun = []
    is_stuck = threading.Event()

    def endless_from_the_third(*arguments):
        begun.append(None)
        while len(begun) > 2:
            is_stuck.set()
            stop_if_cancelled()
            time.sleep(0.01)
        return write_whole(*arguments)

    with visiting(store, sources=videos) as visitor:
        with monkeypatch.context() as patch:
            patch.setattr(ClipSet, "write_whole", endless_from_the_third)
            visitor.post("setup-start", choices={})
            until(lambda: is_stuck.is_set() and len(store.clips) == 2)
            assert b"under way" in visitor.post("setup-start", choices={}).content
            assert visitor.post("setup-stop").value["isStopping"]
            assert ended(visitor)["outcome"] == "cancelled"
        storage = store._connection.storage()
        assert (storage.latest_run()["outcome"], store.status()["failed"]) == ("interrupted", [])
        with storage.writing():
            visitor.post("setup-start", choices={})
            assert ended(visitor)["error"].startswith("Another run is working on this store")
        read = run(visitor)["read"]
    assert (read["clips"], read["unchanged"]) == (2, 2)


def test_footage_from_which_nothing_can_be_learned_is_still_read(store, tmp_path, clips):
    write_video(tmp_path / "still/wall.mkv", np.repeat(clips[0][:1], 20, axis=0))
    with visiting(store, sources=tmp_path / "still") as visitor:
        state = run(visitor)
    assert "every frame is the same" in state["unlearned"]
    assert store.clips == ["wall.mkv"]


def test_the_work_on_stored_clips_can_be_finished_with_no_sources(store, cages, tmp_path):
    store.ingest(cages / "monday", follow=2, size=16)
    store.correct("swap", "a.mkv:0#20-")
    footage = snapshot(cages)
    with visiting(store, config=small_config(tmp_path)) as visitor:
        survey = visitor.get("setup").value
        assert (survey["files"], survey["unfinished"]) == ([], {"lacksModel": True, "corrected": 2, "undescribed": 0})
        visitor.post("setup-finish")
        assert ended(visitor)["outcome"] == "done"
        assert not any(visitor.get("setup").value["unfinished"].values())
    assert snapshot(cages) == footage


def test_a_reason_gives_no_advice_that_the_user_cannot_place():
    reason = "it has tracked positions that miss; check them with `slowsight preview`, and set tracks_offset"
    assert of_file(reason) == "It has tracked positions that miss."
    assert of_file("it is small; set subject_width") == "It is small; in a settings file, set subject_width."


@pytest.mark.slow
def test_ctrl_c_during_a_run_leaves_a_store_that_the_next_run_finishes(store, videos, tmp_path):
    config = small_config(tmp_path, pairs=10**6)
    with spawn("explore", videos, "--store", tmp_path / "lab", "--config", config, "--port", 0) as server:
        visitor = Visitor(server.stdout.readline().strip())
        visitor.post("setup-start", choices={})
        until(lambda: visitor.get("setup-run").value["read"])
        server.send_signal(signal.SIGINT)
        _, messages = server.communicate()
    assert (server.returncode, "Traceback" in messages) == (0, False)
    assert store._connection.storage().latest_run()["outcome"] != "running"
    assert store.run(videos, config=config)["counts"]["unchanged"] == 4
