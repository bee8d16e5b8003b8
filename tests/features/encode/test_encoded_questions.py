"""The questions that go by what `encode` stores."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import slowsight
from coloured import PASSES, SIZE, Colours, passing
from encoded_lab import RED, add_clip, are_near, forget_functions
from footage import cli, write_video
from slowsight import SettingsError


def test_each_question_goes_by_an_encoder(store, colours):
    assert are_near(store.search("one.mkv#40", k=2, by="colour"), RED)
    assert are_near(store.search("one.mkv#30-55", k=1, by="colour"), RED[1:])
    states = store.states(4, by="colour")
    red_state = states.state[(states["clip"] == "one.mkv") & states.start_frame.between(25, 35)].item()
    assert are_near(states[states.state == red_state], RED)
    picked = store.select(4, by="colour")
    vectors = [store.vectors(row.clip, "colour").values[row.frame] for row in picked.itertuples()]
    assert (np.max(vectors, axis=0)[:3] > 0.05).all()


def test_words_find_moments_and_the_encoder_confirms_them(store, colours):
    hits = store.search(text=["a <red> thing", "blue"], k=2, html="hits.html")
    assert are_near(hits[:2], RED)
    assert are_near(hits[2:3], [("two.mkv", 40, 65)])
    assert hits.confirmed.all()
    assert hits.similarity[2] > 0.9 > 0.1 > hits.similarity[3]
    assert "a &lt;red&gt; thing" in Path("hits.html").read_text()
    assert "Most like green" in cli("search", "--text", "green", "--store", "lab").stdout


def test_a_hit_that_the_encoder_denies_loses_its_place(store):
    # In grey, the red thing passes for a thing of the same brightness. It is the only one that the encoder has seen.
    frames = passing([(20, 45, "red"), (100, 125, "red")])
    twin = frames[100:125]
    twin[twin[..., 0] > 200] = 20, 127, 20
    store.run(write_video(Path("twins.mkv"), frames, rate=10), report=False)
    store.encode("colour", Colours(), within="twins.mkv", share=2 / 180)
    stored = store.vectors("twins.mkv", "colour").values[:, 0]
    assert abs(stored[32] - stored[112]) < 0.05
    hits = store.search(text="red", k=2, within="twins.mkv")
    assert 20 <= hits.frame[0] < 45
    assert (hits.similarity > 0.9).tolist() == [True, False][: len(hits)]


def test_a_search_finds_a_thing_that_the_encoder_had_not_seen(store):
    store.encode("colour", function := Colours(), within="one.mkv", share=1 / 180)
    assert not store.vectors("one.mkv", "colour").values[:, 0].any()
    hits = store.search(text="red", k=2, within="one.mkv")
    assert are_near(hits[:1], RED[:1])
    assert function.seen <= 1 + 5 * 2 + 3


def test_a_query_has_its_whole_bout_though_the_vectors_flicker(store):
    def flickering(frames):
        noise = [np.random.default_rng(frame.sum()).normal(0, 0.005, 100) for frame in frames]
        return np.hstack([Colours()(frames), noise])

    store.encode("colour", flickering, within="one.mkv", share=1)
    assert are_near(store.search("one.mkv#40", k=1, by="colour", within="one.mkv"), RED[:1])


def test_a_picture_or_a_vector_is_a_query(store, colours):
    picture = passing([(0, 25, "red")])[12]
    Image.fromarray(picture).save("red.png")
    for query in ("red.png", picture, Colours()(picture[None])[0], [1, 0, 0, 0]):
        assert are_near(store.search(query, k=2, by="colour"), RED)
    hit = store.search(store.embeddings("two.mkv")[50], k=1).iloc[0]
    assert (hit["clip"], hit["frame"]) == ("two.mkv", 50)
    with pytest.raises(SettingsError, match="Give by='colour'"):
        store.search([1, 0, 0, 0])
    forget_functions()
    assert not store.search([1, 0, 0, 0], by="colour", all_frames=True, k=20).confirmed.all()
    with pytest.raises(SettingsError, match="cannot encode a picture"):
        store.search(picture, by="colour")


def test_words_need_a_model_of_words(store):
    store.encode("plain", lambda frames: frames.mean(axis=(1, 2)))
    with pytest.raises(SettingsError, match="Words need a model of pictures and words"):
        store.search(text="red")
    with pytest.raises(SettingsError, match="Words need a model of pictures and words"):
        store.events(kinds=["red"])
    with pytest.raises(SettingsError, match="either a query"):
        store.search()


def test_events_are_named_from_their_boxes(store, colours):
    colours.shapes.clear()
    events = store.events(kinds=["red thing", "green thing"]).sort_values(["clip", "start"])
    assert events.kind.tolist() == ["red thing", "green thing", "none", "red thing"]
    assert all(width < SIZE[1] for _, _, width, _ in colours.shapes)
    assert "blue" in cli("events", "--kinds", "red, blue", "--store", "lab").stdout
    assert list(store.events(kinds="red", within="one.mkv@0-1").columns[-2:]) == ["kind", "fit"]


def test_kinds_are_summed_and_saved_by_name(store, colours):
    events = store.events(kinds=["red", "blue", "violet"])
    events.to_csv("events.csv", index=False)
    counts = {"blue": 1, "none": 1, "red": 2}
    assert store.summarise("events.csv").groupby("label").bouts.sum().to_dict() == counts
    assert store.summarise(events).groupby("label").bouts.sum().to_dict() == counts | {"violet": 0}
    store.save(events[events.kind == "blue"], "saved")
    assert len(list(Path("saved").glob("two*_blue.mp4"))) == 1


def test_an_event_whose_source_is_gone_still_counts(store, colours):
    add_clip(store)
    shutil.rmtree("more")
    summary = store.summarise(store.events(kinds="red", within="three.mkv"))
    assert dict(zip(summary.label, summary.bouts, strict=True)) == {"red": 0, "unknown": 1}


def test_events_from_memory_are_named_without_encoding(tmp_path):
    store = slowsight.open(tmp_path / "lab", workers=1)
    store.ingest({"array": passing(PASSES["two.mkv"])}, size=32, colour=True, rate=10)
    assert store.events(kinds=["red", "blue"], encoder=Colours()).kind.tolist() == ["blue", "red"]
