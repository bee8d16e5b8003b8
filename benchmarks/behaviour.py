"""Wings and chases from one fly on other flies, and labels from some rats on others, beside a random forest."""

from collections.abc import Sequence
from itertools import combinations, repeat
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score, f1_score

import slowsight
from benchmarks.common import data, encode, kept, markdown, missed, spread
from benchmarks.questions import by_frame, fly_facts, fly_store
from benchmarks.subjects import FLIES, fly_of, sleap_points
from slowsight.core.arrays import Array
from slowsight.core.intervals import Intervals

RATE = 25
_DRAWS = 5
_LABELLED_FRAMES = 6 * RATE
_RAT_BOUTS = 10
_RAT_SHRINK = 8  # The rats have no video, so a small blank one stands in, and their tracks are scaled to it.
_RAT_PICTURE = (120, 192)
_FOREST_SPANS = (5, 25, 125)  # Frames.


def _ranges(clip: str, frames: Array, label: str) -> list[dict[str, object]]:
    runs = Intervals.between(frames, frames + 1)
    return [{"clip": clip, "start_frame": start, "stop_frame": stop, "label": label} for start, stop in runs]


def six_seconds(facts: pd.DataFrame, clip: str, seed: int) -> pd.DataFrame:
    """Six seconds in a row of one fly's frames of each label. The first draw takes the first six."""
    rng = np.random.default_rng(seed)
    rows = []
    for label in ("in", "out"):
        frames = facts.frame[(facts["clip"] == clip) & (facts.wings == label)].to_numpy()
        first = rng.integers(len(frames) - _LABELLED_FRAMES) if seed else 0
        rows += _ranges(clip, frames[first : first + _LABELLED_FRAMES], label)
    return pd.DataFrame(rows)


def answered(facts: pd.DataFrame, bouts: pd.DataFrame) -> pd.DataFrame:
    """The frames that a classifier asks for, with SLEAP's labels."""
    rows = []
    for asked in bouts.attrs["to_label"]:
        is_asked = (facts["clip"] == asked["clip"]) & facts.frame.between(asked["start_frame"], asked["stop_frame"] - 1)
        for label in ("in", "out"):
            rows += _ranges(asked["clip"], facts.frame[is_asked & (facts.wings == label)].to_numpy(), label)
    return pd.DataFrame(rows)


def wing_scores(facts: pd.DataFrame, bouts: pd.DataFrame) -> tuple[float, float]:
    """The F1 of a wing out, over the frames that SLEAP settles, and the seconds for which a wing is said to be out."""
    truth = facts.sort_values(["clip", "frame"]).wings.to_numpy()
    is_out = by_frame(bouts, "label") == "out"
    return f1_score(truth[truth != ""] == "out", is_out[truth != ""]), is_out.sum() / RATE


def singers(facts: pd.DataFrame) -> list[str]:
    """The fly of each video that has a wing out for longest."""
    frames_out = facts[facts.wings == "out"].groupby("clip").size()
    return [frames_out.filter(like=name).idxmax() for name in FLIES]


def carrying() -> str:
    store = fly_store()
    facts = fly_facts(store)
    rows = []
    for clip in singers(facts):
        first_scores, later_scores = [], []
        for seed in range(_DRAWS):
            labels = six_seconds(facts, clip, seed)
            bouts = store.classify(labels)
            first_scores.append(wing_scores(facts, bouts))
            later_scores.append(wing_scores(facts, store.classify(pd.concat([labels, answered(facts, bouts)]))))
        for stage, scores, target in (("Six seconds of each", first_scores, 0.7), ("Ten answers", later_scores, 0.9)):
            f1, seconds = np.transpose(scores)
            rows.append([f"`{clip}`", stage, spread(f1, 2) + missed(f1.mean() < target), spread(seconds, 0)])
    least, most = (facts.wings == "out").sum() / RATE, (facts.wings != "in").sum() / RATE
    rows.append(["SLEAP", "", "", f"{least:.0f} to {most:.0f}"])
    return markdown(["Labelled fly", "Labels", "F1", "Seconds with a wing out"], rows)


def _pursuit(store: slowsight.Store, clip: str) -> pd.DataFrame:
    """By SLEAP's tracks, for each frame: whether a fly chases the other, and whether the two are far apart."""
    nodes = sleap_points(clip.partition(":")[0])
    fly = fly_of(store, clip)
    head, thorax, abdomen = (nodes[node][:, fly] for node in ("head", "thorax", "abdomen"))
    length = np.nanmedian(np.abs(head - abdomen))
    to_other = (nodes["thorax"][:, 1 - fly] - thorax) / length
    faces_other = np.abs(np.angle(to_other * (head - thorax).conj(), deg=True)) < 45
    speed = pd.Series(np.abs(np.gradient(thorax))).rolling(RATE // 2, center=True, min_periods=1).median()
    is_chasing = faces_other & (np.abs(to_other) < 3) & (speed * RATE / length > 0.25)
    return pd.DataFrame({"is_chasing": is_chasing, "is_far": np.abs(to_other) > 5})


def _ten_of_each(clip: str, is_chasing: pd.Series, seed: int) -> pd.DataFrame:
    """Up to ten of a clip's whole seconds in which a fly chases throughout, and ten in which it never does."""
    shares = is_chasing.groupby(is_chasing.index // RATE).mean()
    seconds = pd.DataFrame({"clip": clip, "start": shares.index, "end": shares.index + 1})
    seconds["label"] = shares.map({1.0: "chase", 0.0: "other"})
    return seconds.dropna().sample(frac=1, random_state=seed).groupby("label").head(10)


def chasing() -> str:
    store = fly_store()
    truths = {clip: _pursuit(store, clip) for clip in store.clips}
    male = max(truths, key=lambda clip: truths[clip].is_chasing.sum())
    draws = [store.classify(_ten_of_each(male, truths[male].is_chasing, seed)) for seed in range(_DRAWS)]
    rows = []
    for clip, truth in truths.items():
        said = np.array([by_frame(bouts[bouts["clip"] == clip], "label") == "chase" for bouts in draws])
        far_apart = said & truth.is_far.to_numpy()
        name = f"`{clip}`, labelled" if clip == male else f"`{clip}`"
        seconds = [spread(frames.sum(axis=1) / RATE, 0) for frames in (said, far_apart)]
        rows.append([name, f"{truth.is_chasing.sum() / RATE:.0f}", *seconds])
    return markdown(["Fly", "By SLEAP, s", "Predicted, s", "Of those, far apart"], rows)


def _rat_files() -> dict[int, Path]:
    return {int(path.stem): path for path in sorted((data() / "rats").glob("*.npz"))}


def _write_rats(path: Path, folder: Path) -> None:
    """Write one recording as DeepLabCut's CSV, beside a blank video."""
    tracks = np.load(path)
    values = np.concatenate([tracks["xy"] / _RAT_SHRINK, tracks["likelihood"][..., None]], axis=-1)
    levels = [["scorer"], ["first", "second"], tracks["nodes"], ["x", "y", "likelihood"]]
    columns = pd.MultiIndex.from_product(levels, names=["scorer", "individuals", "bodyparts", "coords"])
    pd.DataFrame(values.reshape(len(values), -1), columns=columns).to_csv(folder / f"{path.stem}.csv")
    blank = np.full(_RAT_PICTURE, 128, np.uint8)
    encode(folder / f"{path.stem}.mp4", repeat(blank, len(values)), _RAT_PICTURE, preset="ultrafast")


def build_rats(folder: Path) -> None:
    (folder / "videos").mkdir()
    for path in _rat_files().values():
        _write_rats(path, folder / "videos")
    store = slowsight.open(folder / "lab")
    store.run(folder / "videos", tracks="{stem}.csv", heading_nodes=["tail", "top"], size=32, report=False)


def _first_rat(recording: int) -> str:
    return f"{recording:02}.mp4:0"


def rat_draw(bouts: pd.DataFrame, recordings: Sequence[int], seed: int) -> tuple[pd.DataFrame, list[int]]:
    """Ten bouts of each label from half of the recordings, and the other half, which has at least eight of each."""
    rng = np.random.default_rng(seed)
    while True:
        labelled, tested = np.array_split(rng.permutation(recordings), 2)
        known, unknown = (bouts[bouts.recording.isin(half)] for half in (labelled, tested))
        fewest = [
            half.label.value_counts().reindex(bouts.label.unique(), fill_value=0).min() for half in (known, unknown)
        ]
        if fewest[0] >= _RAT_BOUTS and fewest[1] >= 8:
            return known.groupby("label").sample(_RAT_BOUTS, random_state=seed), sorted(tested.tolist())


def rat_score(bouts: pd.DataFrame, predicted: dict[int, Array]) -> float:
    """The balanced accuracy over labelled frames. Where a prediction is empty, the last one is carried forward."""
    truth, guesses = [], []
    for recording, labels in predicted.items():
        carried = pd.Series(labels).mask(labels == "").ffill().bfill().to_numpy()
        for bout in bouts[bouts.recording == recording].itertuples():
            guesses += carried[bout.start_frame : bout.stop_frame].tolist()
            truth += [bout.label] * (len(guesses) - len(truth))
    return float(balanced_accuracy_score(truth, guesses))


def classify_rats(store: slowsight.Store, labels: pd.DataFrame, tested: list[int]) -> pd.DataFrame:
    table = labels.assign(clip=labels.recording.map(_first_rat)).drop(columns="recording")
    return store.classify(table, within=[_first_rat(recording) for recording in tested])


def _forest_features(path: Path) -> pd.DataFrame:
    """Features like SimBA's: the distances between all nodes of both rats, and the nodes' speeds, over three spans."""
    tracks = np.load(path)
    places = np.where(tracks["likelihood"] >= 0.1, tracks["xy"] @ [1, 1j], np.nan).reshape(len(tracks["xy"]), -1)
    distances = [np.abs(one - other) for one, other in combinations(places.T, 2)]
    speeds = np.abs(np.gradient(places, axis=0))
    measures = pd.DataFrame(np.column_stack([*distances, speeds])).interpolate(limit_direction="both")
    windows = [measures.rolling(span, center=True, min_periods=1) for span in _FOREST_SPANS]
    columns = [measures, *(window.mean() for window in windows), *(window.std() for window in windows)]
    return pd.concat(columns, axis=1, ignore_index=True).astype(np.float32)


def _forest(features: dict[int, pd.DataFrame], labels: pd.DataFrame, tested: list[int]) -> dict[int, Array]:
    pieces = [features[bout.recording][bout.start_frame : bout.stop_frame] for bout in labels.itertuples()]
    forest = RandomForestClassifier(max_features="sqrt", class_weight="balanced", random_state=0)
    forest.fit(pd.concat(pieces), np.repeat(labels.label, list(map(len, pieces))))
    return {recording: forest.predict(features[recording]) for recording in tested}


def rats() -> str:
    store = slowsight.open(kept("rats", build_rats) / "lab", progress=False)
    bouts = pd.read_csv(data() / "rats" / "bouts.csv")
    features = {recording: _forest_features(path) for recording, path in _rat_files().items()}
    ours, claimed, forests = [], [], []
    for seed in range(2 * _DRAWS):
        labels, tested = rat_draw(bouts, list(features), seed)
        found = classify_rats(store, labels, tested)
        predicted = {each: by_frame(found[found["clip"] == _first_rat(each)], "label") for each in tested}
        ours.append(rat_score(bouts, predicted))
        accuracies = [row["accuracy"] for row in found.attrs["accuracy"]]
        if None not in accuracies:
            claimed.append(np.mean(accuracies))
        forests.append(rat_score(bouts, _forest(features, labels, tested)))
    is_short = np.mean(ours) < 0.58 or np.mean(ours) <= np.mean(forests)
    rows = [
        ["slowsight", spread(ours, 2) + missed(is_short)],
        [f"The accuracy that it reported, in {len(claimed)} draws", spread(claimed, 2)],
        ["A random forest", spread(forests, 2)],
        ["Chance", "0.33"],
    ]
    return markdown(["Method", "Balanced accuracy"], rows)
