"""Checking, correcting and measuring tracks through the explorer's server, in a store with no model."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest

import slowsight
from arenas import straight
from cohorts import PAIR, describe, make_cohort, write_tracked
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.explorer.backend.animals import doubts, moments
from visitor import visiting


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return make_cohort(tmp_path_factory.mktemp("cohort"))


@pytest.fixture
def cohort(original, tmp_path):
    return slowsight.open(shutil.copytree(original, tmp_path / "cohort"), progress=False)


@pytest.fixture
def page(cohort):
    with visiting(cohort) as visitor:
        yield visitor


def animal(page, name):
    wanted = page.clip(name)["id"]
    return next(row for row in page.ask("track-review")["animals"] if row["clip"] == wanted)


def correct(page, shown, action, start, stop, **more):
    return page.post(
        "correct-track", clip=shown["clip"], stamp=shown["stamp"], action=action, start=start, stop=stop, **more
    )


def measure(page, scope=None, **options):
    captions = {"immobile_below": "Immobile below", "end": "To"}
    return page.ask("measure-animals", options=options, captions=captions, scope=scope or {})


def rows(page, measurement, **part):
    sheet = page.ask("measure-rows", part={"measurement": measurement["id"], **part}, count=200)
    return pd.DataFrame([row["cells"] for row in sheet["rows"]])


def exported(page, measurement, **part):
    content = page.download("export-measures", part={"measurement": measurement["id"], **part})
    return pd.read_csv(io.BytesIO(content), encoding="utf-8-sig")


# Checking


def test_the_review_has_the_librarys_doubts_and_a_correction_reads_only_its_arena(page, cohort, monkeypatch):
    review = page.ask("track-review")
    expected = cohort.doubts()
    assert [row["score"] for row in review["open"]["rows"]] == expected.score.tolist()
    assert sum(row["open"] for row in review["animals"]) == review["open"]["total"] == len(expected) > 1
    first = animal(page, "pair.mkv:0")
    assert first["doubted"] == (cohort.track("pair.mkv:0").confidence < 0.5).mean()

    read = []
    find = doubts.doubts
    monkeypatch.setattr(doubts, "doubts", lambda *given: read.extend(given[1]) or find(*given))
    correct(page, first, "swap", 50, 100)
    made = correct(
        page, animal(page, "pair.mkv:0"), "place", 20, 30, at=list(PAIR[20, 0, :2]), to=list(PAIR[29, 0, :2])
    )
    review = page.ask("track-review")
    assert {frames.clip.arena_name for frames in read} == {"pair.mkv"}
    assert (review["open"]["total"], review["awaitingCrops"]) == (0, 2)
    listed = [(row["action"], row["start_frame"], row["stop_frame"]) for row in review["corrections"]]
    assert listed == [("place", 20, 30), ("swap", 50, 100)]
    np.testing.assert_allclose(cohort.track("pair.mkv:0")[["x", "y"]], PAIR[:, 0, :2], atol=0.01)

    assert page.post("undo-track-correction", id=made.value["id"]).value is True
    assert page.post("undo-track-correction", id=made.value["id"]).value is False
    assert cohort.corrections().action.tolist() == ["swap"]


def test_a_correction_from_a_page_that_is_behind_is_refused(page, cohort, original):
    shown = animal(page, "pair.mkv:0")
    cohort.correct("swap", "pair.mkv:1#50")
    assert b"Nothing was saved" in correct(page, shown, "hide", 60, 70).content
    shown = animal(page, "pair.mkv:0")
    assert b"has been made already" in correct(page, shown, "swap", 50, 100).content
    cohort.ingest(original.parent / "pair.mkv", tracks="{stem}.csv", size=16, fps=12.5, reread=True)
    assert b"Nothing was saved" in correct(page, shown, "hide", 10, 20).content
    assert cohort.corrections().action.tolist() == ["swap"]


def test_a_passed_doubt_outlasts_the_server_and_a_swap_but_not_a_change_to_its_frames(page, cohort, original):
    def passed(visitor):
        return [row["key"] for row in visitor.ask("track-review")["passed"]["rows"]]

    jump = next(row for row in page.ask("track-review")["open"]["rows"] if row["reason"] == "jump")
    before = measure(page)
    assert page.post("pass-doubt", key=jump["key"], is_passed=True).value is True
    after = measure(page)
    assert (after["id"], after["uncheckedDoubts"]) == (before["id"], before["uncheckedDoubts"] - 1)
    cohort.correct("swap", "pair.mkv:0")
    cohort.ingest(original.parent / "pair.mkv", tracks="{stem}.csv", size=16)  # This cuts the crops again.
    with visiting(cohort) as later:
        assert later.ask("track-review")["awaitingCrops"] == 0
        assert passed(later) == [jump["key"]]
    cohort.correct("turn", "pair.mkv:1#15-35")
    assert passed(page) == []
    assert not cohort.verify()["damaged"]


def test_a_contact_is_listed_and_passed_once_for_its_two_animals(store, tmp_path):
    """Two pairs meet in the same frames, far from each other."""
    walks = [((20, 30), (140, 30)), ((20, 90), (140, 90)), ((140, 32), (20, 32)), ((140, 92), (20, 92))]
    video = write_tracked(tmp_path / "four.mkv", np.hstack([straight(*ends, 100) for ends in walks]))
    store.ingest(video, tracks="{stem}.csv", size=16)
    assert store.doubts().reason.tolist() == ["contact"] * 4
    with visiting(store) as page:
        ids = [page.clip(f"four.mkv:{number}")["id"] for number in range(4)]
        listed = page.ask("track-review")["open"]["rows"]
        assert sorted(sorted(map(ids.index, (row["clip"], row["other"]))) for row in listed) == [[0, 2], [1, 3]]
        assert measure(page)["uncheckedDoubts"] == 2
        for clip in (ids[0], ids[2]):
            (own,) = page.ask("track-review", clip=clip)["open"]["rows"]
            assert own["clip"] == clip
        page.post("pass-doubt", key=own["key"], is_passed=True)
        review = page.ask("track-review")
        assert (review["open"]["total"], review["passed"]["total"]) == (1, 1)
        assert [row["open"] for row in review["animals"]] == [0, 1, 0, 1]


def test_a_doubt_is_shown_where_its_mistake_would_be(page):
    def moment(reason, start, stop):
        return page.get("track-moment", clip=page.clip("pair.mkv:1")["id"], start=start, stop=stop, reason=reason).value

    assert [moment("identity", *span)["frame"] for span in ((0, 45), (56, 100))] == [44, 56]
    assert {moment("identity", 0, 100)["frame"], moment("contact", 40, 60)["frame"]} <= {49, 50}
    jump = moment("jump", 40, 50)
    assert (jump["frame"], jump["play"], jump["nearest"]) == (40, [3, 87], page.clip("pair.mkv:0")["id"])


def test_a_doubt_of_identity_is_shown_at_the_end_nearer_to_where_the_user_pointed(original, store):
    points = {"male": list(PAIR[10, 0, :2]), "female": list(PAIR[10, 1, :2])}
    store.ingest(original.parent / "pair.mkv", point_at=points, point_frame=10, fps=12.5, size=16)
    corpus = Corpus(store._connection.storage())
    male = corpus.clip("pair.mkv:male")
    assert moments._frame_to_see(corpus, [male], FrameRange(male, 6, 20), "identity") == 6
    assert moments._frame_to_see(corpus, [male], FrameRange(male, 0, 4), "identity") == 3


# Measuring


def test_the_table_is_the_librarys_and_says_what_it_lacks(page, cohort):
    bare = measure(page)
    assert [len(bare["lacking"][what]) for what in ("scale", "zones", "checks")] == [5, 5, 2]
    assert (bare["groupings"], bare["usualGrouping"]) == ([], None)
    assert "Distance (px)" in exported(page, bare)

    describe(cohort)
    measurement = measure(page, every="1.5 s", end="3", immobile_below="1.5 cm/s")
    assert (measurement["lacking"]["scale"], measurement["groupings"]) == ([], ["group", "@cage"])
    expected = cohort.measure(within="*@0-3", every=1.5, immobile_below="1.5cm/s")
    table = rows(page, measurement)
    for name in ("start", "distance", "immobile_seconds", "+centre_seconds", "+centre_entries"):
        assert table[name].tolist() == expected[name].tolist()
    assert table.immobile_seconds[table["clip"] == "slow.mkv:0"].sum() == pytest.approx(3)
    assert set(table.found) == {100}
    assert b"slower than 1.5 cm a second" in page.download("export-meanings", measurement=measurement["id"])

    assert measurement["sizes"]["shorter"] == []
    cohort.add_metadata(pd.DataFrame({"clip": ["slow.mkv"], "px_per_cm": [100]}))
    assert measure(page)["sizes"]["shorter"] == [page.clip("slow.mkv:0")["id"]]

    cohort.remove_metadata("px_per_cm", within="slow.mkv")
    assert {"Unit", "Mean speed (cm/s or px/s)"} <= set(exported(page, measure(page)))


def test_exports_have_the_shown_animals_order_and_headings_and_keep_text(page, cohort):
    describe(cohort)
    ids = [page.clip(f"{name}.mkv:0")["id"] for name in ("slow", "middling", "fast")]
    measurement = measure(page, {"clips": ids}, start="1")
    table = exported(page, measurement, order="-distance")
    assert table["Track"].tolist() == ["fast.mkv:0", "middling.mkv:0", "slow.mkv:0"]
    assert table["Distance (cm)"].tolist() == pytest.approx([9.25, 7.4, 3.7], rel=0.02)
    assert (table["group"][0], table["'@cage"][0], table["Entries into +centre"][0]) == ("'=drug", "'009", 1)

    groups = exported(page, measurement, table="groups", group_by="group")
    speeds = groups[groups["Measure"] == "Mean speed (cm/s)"]
    assert speeds[["group", "Animals"]].values.tolist() == [["'=drug", 1], ["saline", 2]]
    assert speeds["Mean"].tolist() == pytest.approx([3.125, 1.875], rel=0.01)
    assert speeds["Standard error"].tolist() == pytest.approx([np.nan, 0.625], rel=0.01, nan_ok=True)

    tracks = pd.read_csv(io.BytesIO(page.download("export-tracks", measurement=measurement["id"])))
    assert (len(tracks), tracks.frame.min(), set(tracks.unit)) == (3 * 75, 25, {"cm"})
    for figure, form, start in (("groups", "pdf", b"%PDF"), ("paths", "png", b"\x89PNG")):
        asked = {"measurement": measurement["id"], "figure": figure, "form": form, "group_by": "group"}
        assert page.download("export-figure", **asked).startswith(start)


def test_the_stretches_behind_each_number_add_up_to_it(page, cohort):
    describe(cohort)
    measurement = measure(page, every="1.5")
    table = rows(page, measurement)
    assert table["+centre_entries"].sum() >= 5
    for number, row in table.iterrows():
        stretches = rows(page, measurement, table="stretches", label="+centre", row=number)
        lengths, entries = (stretches["length"], stretches["entry"] == "yes") if len(stretches) else ([], [])
        assert (sum(lengths), sum(entries)) == pytest.approx((row["+centre_seconds"], row["+centre_entries"]))
    assert set(rows(page, measurement, table="groups", group_by="group").start) == {0, 1.5}  # The last is cut short.
    visits = exported(page, measurement, table="stretches")
    assert visits["First frame"].tolist() == cohort.visits().start_frame.tolist()
    assert rows(page, measurement, table="stretches", label="missing").empty


def test_nothing_is_given_of_measures_once_the_store_has_changed(page, cohort):
    changes = [
        lambda: cohort.correct("hide", "slow.mkv:0#0-50"),
        lambda: cohort.undo_correction(cohort.corrections().id[0]),
        lambda: cohort.add_zones({"floor": {"circle": [80, 60, 40]}}),
        lambda: cohort.add_scale([0, 0, 100, 0], 10),
        lambda: cohort.add_metadata(pd.DataFrame({"clip": ["slow.mkv"], "sex": ["f"]})),
        lambda: cohort.remove("fast.mkv"),
    ]
    for change in changes:
        old = measure(page)["id"]
        assert measure(page)["id"] == old
        change()
        for job, body in {
            "measure-rows": {"part": {"measurement": old}},
            "export-measures": {"part": {"measurement": old, "table": "groups"}},
            "export-figure": {"measurement": old, "figure": "paths", "form": "pdf"},
            "export-tracks": {"measurement": old},
            "export-meanings": {"measurement": old},
        }.items():
            assert "out of date" in page.job(job, **body)["error"]
        assert page.get("measure-figure", measurement=old, figure="paths").status == 400
        assert rows(page, measure(page)).distance.tolist() == cohort.measure().distance.tolist()


def test_freezing_is_said_to_lag_until_the_crops_follow_a_correction(page, cohort, original):
    cohort.correct("place", "slow.mkv:0#0-75", at=(100, 20))
    before = measure(page)
    assert before["lacking"]["crops"] == [page.clip("slow.mkv:0")["id"]]
    assert rows(page, before).freezing_seconds.max() == 0
    cohort.ingest(original.parent / "slow.mkv", tracks="{stem}.csv", size=16)
    after = measure(page)
    assert after["lacking"]["crops"] == []
    assert rows(page, after).freezing_seconds.max() > 2


def test_bad_options_are_named_by_their_captions(page):
    def error(**options):
        captions = {"immobile_below": "Immobile below", "start": "From", "end": "To", "smoothing": "Smoothing"}
        return page.job("measure-animals", options=options, captions=captions)["error"]

    assert error(immobile_below="slow").startswith("“Immobile below” should be a speed")
    assert error(smoothing="much").startswith("“Smoothing” should be a number")
    assert error(start="3", end="2") == "“To” should be later than “From”."
    assert error(end="1 min").startswith("“To” is past the end of fast.mkv:0")
    without_scale = error(immobile_below="2 cm/s")
    assert "no scale" in without_scale
    assert "_" not in without_scale
