"""The page's searches are those of `Store`."""

import io

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image

import scenes
from coloured import PASSES, Colours, passing
from encoded_lab import run_on_passes
from footage import SMALL, drifting, write_video
from slowsight.features.encoders import known
from visitor import visiting


def spans(rows):
    return [[row["start_frame"], row["stop_frame"]] for row in rows]


def encoded(frames, image_format):
    images = [Image.fromarray(np.squeeze(frame)) for frame in frames]
    images[0].save(file := io.BytesIO(), image_format, save_all=True, append_images=images[1:], duration=40)
    return file.getvalue()


def test_a_search_from_a_frame_or_a_range(yard):
    with visiting(yard) as page:
        clip = page.clip("deeds")["id"]
        for stop, query, by in ((51, "50", "appearance"), (70, "50-70", "appearance"), (70, "50-70", "motion")):
            hits = page.rows(page.ask("search", clip=clip, start=50, stop=stop, by=by, k=5))
            expected = yard.search(f"deeds#{query}", 5, by=by)
            assert spans(hits) == scenes.spans(expected)
            assert [hit["similarity"] for hit in hits] == pytest.approx(expected.similarity.tolist())


def test_a_picture_and_a_video_are_found(lab, clips, videos):
    Image.fromarray(clips[2][33]).save(picture := io.BytesIO(), "png")
    with visiting(lab) as page:
        hit = page.rows(page.ask("search-file", file=page.upload("still.PNG", picture.getvalue())))[0]
        assert (hit["clip"], hit["frame"], hit["query"]) == (page.clip("clip2.mkv")["id"], 33, "still.PNG")
        (hit,) = page.rows(page.ask("search-file", file=page.upload("a.mkv", (videos / "clip1.mkv").read_bytes())))
        assert hit["clip"] == page.clip("clip1.mkv")["id"]


def test_it_sees_what_a_run_adds_while_it_is_open(lab, videos):
    with visiting(lab) as page:
        page.ask("search", clip=page.clip()["id"], start=0, stop=1)
        write_video(videos / "clip0.mkv", drifting(20, 60))
        write_video(videos / "new.mkv", drifting(21))
        lab.run(videos, size=16, report=False, **SMALL)
        for name in ("clip0.mkv", "new.mkv"):
            hits = page.rows(page.ask("search", clip=page.clip(name)["id"], start=9, stop=10, k=8))
            assert [hit["similarity"] for hit in hits] == pytest.approx(lab.search(f"{name}#9", 8).similarity.tolist())


def test_an_answer_says_which_clips_were_searched_and_how(lab):
    with visiting(lab) as page:
        first, second = (page.clip(f"clip{number}.mkv")["id"] for number in (0, 1))
        query = {"clip": first, "start": 9, "stop": 10, "other_clips": True}
        page.ask("search", **query, scope={"clips": [first, second], "filter": "0 or 1"})
        answer = page.about("hits")
        assert (answer["examined"], answer["filter"]) == ([second], "0 or 1")
        assert answer["options"] == {"query": "frame", "by": "appearance", "k": 24}
        assert answer["details"]["withoutOwnClip"]
        assert "No other clip is listed" in page.job("search", **query, scope={"clips": [first]})["error"]


def test_an_empty_frame_holds_only_for_the_clips_of_its_scene(store):
    footage = {
        f"{camera}/{day}": scenes.visited([(20, 50, "disc")], 100, scene=scene, seed=day)
        for scene, camera in enumerate(["door", "gate"])
        for day in range(2)
    }
    store.run(footage, size=32, fps=25, report=False, holdout=0, pairs=1000)
    with visiting(store) as page:
        page.ask("search", clip=page.clip("door/0")["id"], start=80, stop=81)
        answer = page.about("hits")
        assert set(answer["examined"]) == {page.clip(name)["id"] for name in ("door/0", "door/1")}
        assert answer["details"]["otherScenes"] == 2
        assert answer["details"]["matches"] is None


def test_matches_end_at_the_certificates_threshold_and_only_by_appearance(lab):
    with visiting(lab) as page:
        query = {"clip": page.clip("clip0.mkv")["id"], "start": 9, "stop": 10}
        hits = page.rows(page.ask("search", **query))
        names = {clip["id"]: clip["name"] for clip in page.get("store").value["clips"]}
        are_same = [lab.compare("clip0.mkv#9", f"{names[hit['clip']]}#{hit['frame']}")["similar"] for hit in hits]
        assert 0 < page.about("hits")["details"]["matches"] == sum(are_same) < len(hits)
        page.ask("search", **query, by="motion")
        assert page.about("hits")["details"]["matches"] is None


def test_a_file_is_a_picture_or_a_video_by_what_it_holds(lab, clips, videos, tmp_path):
    excerpt, still = clips[1][20:60], clips[2][33:34]
    tifffile.imwrite(stack := io.BytesIO(), np.squeeze(excerpt).astype(np.uint16) * 200)
    moving = {
        "a.gif": encoded(excerpt, "gif"),
        "a.webp": encoded(excerpt, "webp"),
        "a.tif": stack.getvalue(),
        "video.gif": (videos / "clip1.mkv").read_bytes(),
    }
    stills = {
        "still.gif": encoded(still, "gif"),
        "still": encoded(still, "png"),
        "still.mkv": write_video(tmp_path / "still.mkv", still).read_bytes(),
    }
    with visiting(lab) as page:
        for name, content in (moving | stills).items():
            file = page.upload(name, content)
            assert page.ask("dropped-file", file=file) == {"name": name, "isVideo": name in moving}
            preview = Image.open(io.BytesIO(page.get("dropped-preview", file=file).content))
            assert preview.is_animated == (name in moving)
            if name in stills:
                assert np.abs(np.asarray(preview.convert("L"), float) - np.squeeze(still)).mean() < 8
                assert page.rows(page.ask("search-file", file=file))[0]["frame"] == 33
        (piece,) = page.rows(page.ask("search-file", file=page.upload("a.gif", moving["a.gif"])))
        assert (piece["clip"], piece["start_frame"], piece["stop_frame"]) == (page.clip("clip1.mkv")["id"], 20, 60)


@pytest.mark.parametrize("name", ["notes.txt", "notes", "notes.png", "notes.mp4"])
def test_a_file_that_is_neither_is_refused_plainly(lab, name):
    with visiting(lab) as page:
        error = page.job("dropped-file", file=page.upload(name, b"Fed at noon.\n" * 100))["error"]
    assert error.startswith(f"{name} is not a picture or a video")
    assert "upload" not in error


def test_words_and_pictures_by_an_encoder_say_what_it_has_not_seen(store, tmp_path, monkeypatch):
    monkeypatch.setattr(known, "_functions", {})
    run_on_passes(store, tmp_path / "videos")
    store.encode("colour", Colours(), within="one.mkv#0-144", share=0.2)
    with visiting(store) as page:
        one, two = (page.clip(name)["id"] for name in PASSES)
        state = page.job("search-words", words="green", by="colour", k=2)
        assert not state["warnings"]
        assert 110 <= page.rows(state["result"])[0]["frame"] < 135
        answer = page.about("hits")
        assert (answer["examined"], answer["details"]["matches"]) == ([one], None)
        unseen = {"share": pytest.approx(0.6), "wholly": 1, "partly": 1, "examples": [one, two]}
        assert answer["details"]["unseen"] == unseen
        assert "has not been run" in page.job("search-words", words="a", by="colour", scope={"clips": [two]})["error"]

        red = page.upload("red.png", encoded(passing(PASSES["two.mkv"])[130:131], "png"))
        assert 30 <= page.rows(page.ask("search-file", file=red, by="colour", k=2))[0]["frame"] < 55
        known._functions.clear()
        assert "not the model itself" in page.job("search-words", words="red", by="colour")["error"]
        assert 30 <= page.rows(page.ask("search", clip=one, start=40, stop=41, by="colour", k=2))[0]["frame"] < 55


def test_the_map_knows_what_an_answer_never_examined_and_the_metadata(lab):
    lab.add_metadata(pd.DataFrame({"clip": ["clip0.mkv"], "group": ["treated"], "started": ["2026-03-01 23:59:59"]}))
    with visiting(lab) as page:
        first, second = (page.clip(f"clip{number}.mkv")["id"] for number in (0, 1))
        drawn = page.ask("map", scope={"clips": [first, second], "filter": "two"})
        page.ask("states", n=2, scope={"clips": [first]})
        found = page.post("points", shown={"answer": drawn["answer"]}, preferred={}).value
        assert found["unexamined"] == {"states": [second]}
        assert found["metadata"] == {"group": {first: "treated"}}
        by_place = {(point["clip"], point["frame"]): point for point in found["points"]}
        assert by_place[first, 50]["clock"].startswith("2026-03-02T00:00:01")
        assert by_place[first, 50]["states"] in (0, 1)
        assert (by_place[second, 50]["clock"], by_place[second, 50]["states"]) == (None, None)
        listed = page.post("points", shown={"answer": drawn["answer"], "clips": [second]}, preferred={}).value
        assert listed["points"][0]["row"] == by_place[second, 0]["row"]
        assert {point["clip"] for point in listed["points"]} == {second}
