"""The page's searches are those of `Store`."""

import io

import pytest
from PIL import Image

import scenes
from footage import SMALL, drifting, write_video
from visitor import visiting


def spans(rows):
    return [[row["start_frame"], row["stop_frame"]] for row in rows]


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
