"""Training and auditing, in a browser."""

import pandas as pd
import pytest

import scenes
from labelling import edit, listed
from services import until
from tabs import MARKUP
from trained import label_visits, truth_at
from visitor import Visitor, labelled

pytestmark = pytest.mark.slow

STALE = "main > .out-of-date"


def train(tab):
    tab.page.evaluate("location.hash = '#/train'")
    tab.sees(".empty", "Ready to train")
    tab.press("r")
    tab.sees(".card .guess")


def download(tab, button):
    with tab.page.expect_download() as started:
        tab.click(button)
    return pd.read_csv(started.value.path(), encoding="utf-8-sig")


def key_of(tab, label):
    return listed(Visitor(tab.url), "key")[label][0]


def test_corrections_outdate_the_predictions_and_no_guess_replaces_one(yard, visit):
    label_visits(yard, [(start, stop, look.replace("cross", MARKUP)) for start, stop, look in scenes.VISITS])
    before = labelled(yard)
    tab = visit(yard)
    train(tab)
    tab.sees("td", MARKUP)
    assert not tab.page.locator(STALE).is_visible()

    cards = tab.page.locator(".card")
    tab.press(*["ArrowRight"] * cards.count())
    correction = "disc" if MARKUP in cards.last.locator(".guess").inner_text() else MARKUP
    tab.press(key_of(tab, correction))
    tab.sees(".card:last-child .chips", correction)
    corrected = labelled(yard)
    tab.press("y", "ArrowLeft", "y")  # The first is past the end, and the second is on the corrected card.
    tab.sees(STALE, correction)
    tab.sees("#saving.saved")
    assert labelled(yard) == corrected != before

    tab.click("Export the predictions")
    tab.sees("dialog .out-of-date", correction)
    assert scenes.covers(download(tab, "Table (CSV)").query("clip == 'visits'"), 0, 600)
    tab.press("u", "u")  # The guess, which changed nothing, and the correction.
    tab.page.locator(STALE).wait_for(state="hidden")
    assert labelled(yard) == before

    edit(Visitor(tab.url), "disc", name="moon")
    tab.page.evaluate("dispatchEvent(new Event('focus'))")
    tab.sees("td", "moon")
    assert "disc" not in tab.page.locator("main").inner_text()
    assert not tab.page.locator(STALE).is_visible()
    assert set(download(tab, "Export time by clip").label) == {"moon", MARKUP}


def test_captions_under_a_filter_and_of_a_kept_classifier(yard, visit):
    label_visits(yard)
    tab = visit(yard)
    train(tab)
    tab.page.get_by_label("Filter the clips").fill("later")
    tab.sees("h2", "The predictions in 1 of 3 clips")
    tab.sees(".next-scope", "on the labels of all clips, for the 1 listed clip")
    times = tab.page.locator("main td:nth-child(3)").all_inner_texts()
    assert sum(float(time.removesuffix(" s")) for time in times) == pytest.approx(16, abs=0.2)
    tab.page.get_by_label("Keep as").fill("looks")
    tab.sees(".next-scope", "for all clips and those to come")
    tab.press("Enter")
    tab.sees("h2", "The predictions of the kept classifier “looks” in 1 of 3 clips")
    tab.page.get_by_label("Filter the clips").fill("")
    tab.sees("h2", "The predictions of the kept classifier “looks” in 3 clips")


def test_an_audit_is_blind_and_outlasts_a_reload_and_a_restart(yard, visit):
    def shows(number):
        tab.sees(".position", f"Frame {number + 1} of 6")
        tab.sees(f".in-sight figure:first-child canvas[data-frame='{frames[number][1]}']")

    label_visits(yard)
    tab = visit(yard)
    train(tab)
    tab.click("Audit them", "link")
    tab.page.get_by_label("Frames to check").fill("6")
    tab.press("Enter")
    tab.sees(".position")
    page = Visitor(tab.url)
    audit = page.get("audits").value[0]["id"]
    names = {clip["id"]: clip["name"] for clip in page.get("store").value["clips"]}
    frames = [(names[row["clip"]], row["frame"]) for row in page.get("audit", audit=audit).value["frames"]]
    truths = [truth_at(*frame) for frame in frames]

    shows(0)
    in_sight = tab.page.locator("body").inner_text() + tab.page.title() + tab.page.url.partition("#")[2]
    assert not any(name in in_sight or clip_id in in_sight for clip_id, name in names.items())
    tab.press("c")
    shows(1)
    tab.press("ArrowLeft")
    shows(0)
    tab.sees("[aria-pressed=true]", "Cannot tell")
    tab.press(key_of(tab, truths[0]))
    until(lambda: page.get("audit", audit=audit).value["answers"] == {"0": truths[:1]})
    tab.page.reload()
    shows(1)

    tab = visit(yard)  # A new server has no predictions, and still has the audit.
    tab.page.evaluate("location.hash = '#/audit'")
    tab.click("Go on", "link")
    for number in range(1, 6):
        shows(number)
        tab.press(key_of(tab, truths[number]))
    tab.sees(".empty", "You have answered 6 frames")
    tab.press("r")
    tab.sees(".estimates")
    checked = download(tab, "Export the checked frames")
    assert checked.label.tolist() == truths
    expected = yard.estimate(yard.classify(), checked)
    shown = [tab.page.locator(f".estimates td:nth-child({column})").all_inner_texts() for column in (2, 3)]
    assert [float(text.split()[0]) for text in shown[0]] == pytest.approx(expected.seconds.tolist(), abs=0.051)
    assert [float(text.split()[3]) for text in shown[1]] == pytest.approx(expected.high.tolist(), abs=0.051)
    assert len(labelled(yard)) == 7


def test_overlapping_labels_are_ticked_and_an_unsaved_answer_is_asked_for_again(yard, visit, errors):
    label_visits(yard, [(40, 90, "a"), (40, 200, "b")])
    tab = visit(yard)
    page = Visitor(tab.url)
    audit = page.ask("draw-audit", shown={"answer": page.ask("train")["answer"]}, n=5)
    tab.page.evaluate(f"location.hash = '#/audit?id={audit}'")
    tab.sees(".in-sight .around figcaption", "Loop: this frame")
    tab.page.route("**/api/answer-audit?*", lambda asked: asked.abort(), times=1)
    tab.press("c")
    tab.sees(".notice.error", "Your answer to frame 1 was not saved.")
    errors.clear()
    tab.sees(".position", "Frame 1 of 5")
    tab.sees(".in-sight canvas[data-frame]")
    tab.press(key_of(tab, "a"), key_of(tab, "b"), "Enter")
    until(lambda: page.get("audit", audit=audit).value["answers"] == {"0": ["a", "b"]})
    label_visits(yard, [(420, 520, "a")])
    page.ask("train")
    tab.page.evaluate("dispatchEvent(new Event('focus'))")
    tab.sees(".scope-warning", "There are newer predictions.")
