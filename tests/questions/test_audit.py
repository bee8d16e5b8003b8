"""Audits: the limits hold for any table of bouts, and an audit that is not whole gives none."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, binomtest

import slowsight
from footage import cli, cli_json
from slowsight import SettingsError
from slowsight.questions.audit.limits import limits

RATE = 10
FRAMES = 600
GROOMING = {"a": [(100, 160)], "b": [(0, 240), (500, 560)]}  # The truth, in frames: 6 s and 30 s.


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    store = slowsight.open(tmp_path_factory.mktemp("audit") / "lab")
    pixels = np.random.default_rng(0).integers(0, 255, (2, FRAMES, 16, 16), np.uint8)
    store.ingest({"a": pixels[0], "b": pixels[1]}, size=16, fps=RATE)
    return store


def bouts_with(grooming):
    rows = []
    for clip, spans in grooming.items():
        edges = [0, *itertools.chain(*spans), FRAMES]
        for (start, stop), label in zip(itertools.pairwise(edges), itertools.cycle(["rest", "Groom"])):
            if start < stop:
                rows.append((clip, start / RATE, stop / RATE, start, stop, label))
    return pd.DataFrame(rows, columns=["clip", "start", "end", "start_frame", "stop_frame", "label"])


GOOD = bouts_with({"a": [(95, 150)], "b": [(0, 250), (505, 560)]})
BAD = bouts_with({"a": [(150, 590)], "b": [(200, 510)]})


def answered(frames):
    def truth(clip, frame):
        return "groom" if any(start <= frame < stop for start, stop in GROOMING[clip]) else "rest"

    return frames.assign(label=list(map(truth, frames["clip"], frames["frame"])))


@pytest.mark.parametrize(
    ("sizes", "samples", "shares"),
    [
        ([40, 320], [8, 22], [0.9, 0.012]),
        ([281, 79], [20, 10], [0.13, 0.01]),
        ([40, 320], [8, 22], [1, 0.004]),
        ([100, 100], [15, 15], [0.5, 0.5]),
    ],
)
def test_the_exact_chance_that_limits_hold_the_truth(sizes, samples, shares):
    truth = np.dot(sizes, shares)
    held = 0
    for hits in itertools.product(*(range(count + 1) for count in samples)):
        chance = binom.pmf(hits, samples, shares).prod()
        if chance > 1e-4:
            low, high = limits(np.array(sizes), np.array(samples), np.array(hits))
            held += chance * (low <= truth <= high)
    assert 0.94 <= held < 0.999


def test_one_stratum_has_wilsons_upper_limit_and_one_without_samples_is_unknown():
    wilson = binomtest(3, 40).proportion_ci(method="wilson")
    low, high = limits(np.array([1.0, 5.0]), np.array([40, 0]), np.array([3, 0]))
    assert high == pytest.approx(wilson.high + 5)
    assert 0.7 * wilson.low < low <= wilson.low


def test_limits_hold_for_good_and_bad_bouts_and_good_bouts_give_narrower_ones(cohort):
    widths = []
    for bouts in (GOOD, BAD):
        audits = [answered(cohort.audit(bouts, 60, seed=seed)) for seed in range(8)]
        rows = pd.concat([cohort.estimate(bouts, audit) for audit in audits]).query("label == 'Groom'")
        assert ((rows.low <= 36) & (rows.high >= 36)).all()
        assert rows.seconds.mean() == pytest.approx(36, abs=1.5)
        widths.append((rows.high - rows.low).mean())
    assert widths[0] < 0.75 * widths[1]
    assert (rows.precision.mean(), rows.recall.mean()) == pytest.approx((60 / 750, 60 / 360), abs=0.04)
    assert rows[["predicted", "observed", "checked"]].iloc[0].tolist() == pytest.approx([75, 120, 60])


def test_an_audit_is_blind_and_repeats_with_its_seed(cohort):
    frames = cohort.audit(GOOD, 40, seed=3)
    assert list(frames) == ["clip", "frame", "time", "label", "audit"]
    assert (frames.label.unique().tolist(), frames.audit.nunique()) == ([""], 1)
    assert frames.time.tolist() == pytest.approx((frames.frame / RATE).tolist())
    assert answered(frames).label.ne(answered(frames).label.shift()).sum() > 10
    assert frames.equals(cohort.audit(GOOD.iloc[::-1], 40, seed=3))
    assert frames.frame.tolist() != cohort.audit(GOOD, 40, seed=4).frame.tolist()


def test_the_page_of_an_audit_names_lines_and_no_clip_or_group(store, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 255, (40, 16, 16), np.uint8)
    store.ingest({"knockout": pixels}, size=16, fps=RATE)
    store.add_metadata(pd.DataFrame({"clip": ["knockout"], "group": "treated"}))
    bouts = pd.DataFrame({"clip": "knockout", "start": [0, 1], "end": [1, 4], "label": ["<b>", "rest"]})
    frames = store.audit(bouts, 10, html=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert f"Line 11</b>, frame {frames.frame[9]}" in page
    assert [page.count(word) for word in ("knockout", "treated", ">rest<", "&lt;b&gt;")] == [0, 0, 1, 1]
    assert "group" not in frames


def test_time_is_sampled_and_not_frames(store):
    import xarray as xr

    times = np.append(np.arange(300) / 30, 10 + np.arange(60) / 2)  # 10 s at a high rate, and 30 s at a low one.
    pixels = np.random.default_rng(0).integers(0, 255, (360, 16, 16), np.uint8)
    store.ingest({"porch": xr.DataArray(pixels, {"time": times}, ("time", "y", "x"))}, size=16)
    bouts = pd.DataFrame({"clip": ["porch"], "start": [0], "end": [40], "label": "busy"})
    frames = store.audit(bouts, 40)
    frames["label"] = np.where(frames.time < 10, "yes", "no")
    assert store.estimate(bouts, frames).seconds.tolist() == pytest.approx([10])


def test_rows_for_each_clip_or_group_add_up(cohort):
    checked = answered(cohort.audit(GOOD, 100))
    cohort.add_metadata(pd.DataFrame({"clip": ["a", "b"], "group": ["control", "treated"]}))
    rows = cohort.estimate(GOOD, checked, per="Group").query("label == 'Groom'").set_index("group")
    assert rows.low["control"] <= 6 <= rows.high["control"] < rows.low["treated"] <= 30 <= rows.high["treated"]
    by_clip = cohort.estimate(GOOD, checked, per="clip")
    assert by_clip.groupby("clip").seconds.sum().tolist() == pytest.approx([60, 60])
    with pytest.raises(SettingsError, match="per should be one of clip, group"):
        cohort.estimate(GOOD, checked, per="cage")


def test_a_clip_in_which_nothing_was_checked_has_the_widest_limits(cohort):
    rows = cohort.estimate(GOOD, answered(cohort.audit(GOOD, 1)), per="clip").query("checked == 0")
    assert rows[["low", "high"]].values.ravel().tolist() == pytest.approx([0, 60, 0, 60])


def test_labels_that_overlap_and_answers_that_are_unsure_or_new(cohort, caplog):
    singing = pd.DataFrame({"clip": "a", "start": [0, 30], "end": [30, 60], "label": ["sing", "not sing"]})
    bouts = pd.concat([GOOD.query("clip == 'a'")[list(singing)], singing])
    checked = answered(cohort.audit(bouts, 60))
    checked.loc[checked.time < 30, "label"] += " + Sing"
    rows = cohort.estimate(bouts, checked).set_index("label")
    assert rows.seconds[["sing", "not sing"]].tolist() == pytest.approx([30, 30])

    checked.loc[:9, "label"] = "?"
    unsure = cohort.estimate(bouts, checked).set_index("label")
    assert (unsure.low <= rows.low + 0.5).all()
    assert (unsure.high - unsure.low > rows.high - rows.low).all()

    checked.loc[0, "label"] = "grooom"
    assert cohort.estimate(bouts, checked).set_index("label").recall["grooom"] == 0
    assert "Did you mean 'Groom'" in caplog.text


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (
            lambda table: table.assign(label=table.label.mask(table.index == 4)),
            "1 of its 20 rows, first on line 6",
        ),
        (lambda table: table.iloc[1:], "drew 20 frames, and the table lacks"),
        (lambda table: pd.concat([table, table.iloc[:1]]), "repeats a frame"),
        (lambda table: table.assign(frame=table.frame + 1), "lacks"),
        (lambda table: table.drop(columns="audit"), "needs the columns"),
        (lambda table: table.assign(audit="mine"), "did not write"),
        (lambda table: table.assign(audit=table.audit.mask(table.index == 4, "n9")), "Lines 2 and 6 differ"),
        (lambda table: pd.concat([table, pd.DataFrame({"clip": ["Total"]})]), "Line 22 .* If it is a total"),
        (lambda table: table.assign(frame=table.frame + 0.426), "no whole number"),
        (lambda table: table.iloc[:0], "no rows"),
    ],
)
def test_an_audit_that_is_not_whole_gives_no_limits(spoil, words, cohort):
    with pytest.raises(SettingsError, match=words):
        cohort.estimate(GOOD, spoil(answered(cohort.audit(GOOD, 20))))


def test_an_audit_of_other_bouts_or_footage_is_refused(cohort):
    checked = answered(cohort.audit(GOOD, 20))
    for bouts, within in ((BAD, None), (GOOD, "a")):
        with pytest.raises(SettingsError, match="other bouts"):
            cohort.estimate(bouts, checked, within=within)
    with pytest.raises(SettingsError, match="cover only 10 frames"):
        cohort.audit(GOOD, 20, within="a#0-10")


def test_through_files_as_a_spreadsheet_saves_them(cohort, tmp_path):
    store = ("--store", cohort.status()["store"])
    states = GOOD.assign(label=GOOD.label.eq("Groom").astype(int)).rename(columns={"label": "state"})
    states.to_csv(tmp_path / "states.csv", index=False)
    assert "without looking" in cli("audit", tmp_path / "states.csv", 30, *store).stdout
    checked = answered(pd.DataFrame(cli_json("audit", tmp_path / "states.csv", 30, *store)))
    checked["label"] = checked.label.eq("groom").astype(float)
    checked.sort_values("frame").rename(columns=str.upper).to_csv(tmp_path / "checked.csv", sep=";", decimal=",")
    printed = cli_json("estimate", tmp_path / "states.csv", tmp_path / "checked.csv", *store)
    assert [row["label"] for row in printed] == ["0", "1"]
    assert [row["high"] for row in printed] == pytest.approx(cohort.estimate(states, checked).high.tolist())
