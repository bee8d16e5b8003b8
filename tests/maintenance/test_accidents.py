"""A store under a random mix of ordinary use and of harm to any one file."""

import shutil
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

import slowsight
from damage import HARMS, harm
from footage import drifting
from slowsight import SlowsightError

FIT = {"preset": "objects", "pairs": 100, "holdout": 0, "layers": {"all": {"landmarks": 6, "features": 4, "lag": 1}}}
NAMES = st.sampled_from(["a.npy", "b.npy", "c.npy"])
PLACES = ["records/sources", "records/models", "records/current.json", "records", "clips", "models", "embeddings", ""]


class Lab(RuleBasedStateMachine):
    """``stored`` is what a clean store would hold, and ``files`` what the source folder does."""

    def __init__(self):
        super().__init__()
        self.scratch = TemporaryDirectory()
        self.folder, self.seeds = Path(self.scratch.name), count()
        (self.folder / "videos").mkdir()
        self.store, self.files, self.stored = slowsight.open(self.folder / "lab"), {}, {}
        self.harmed, self.harmed_frames = False, set()
        for name in ("always.npy", "a.npy", "b.npy"):
            self.record(name)
        self.refit(background=True)

    def teardown(self):
        self.scratch.cleanup()

    def attempt(self, step):
        """After harm a step may fail, with one of our own errors. It must then work after a repair."""
        try:
            return step()
        except SlowsightError:
            if not self.harmed:
                raise
        self.store.verify(repair=True)
        return step()

    def update(self, **more):
        self.attempt(lambda: self.store.run(self.folder / "videos", report=False, **more))
        self.stored |= self.files

    @rule(name=NAMES)
    def record(self, name):
        self.files[name] = drifting(next(self.seeds), 20, (8, 8))
        np.save(self.folder / "videos" / name, self.files[name])

    @rule(name=NAMES)
    def vanish(self, name):
        self.files.pop(name, None)
        (self.folder / "videos" / name).unlink(missing_ok=True)

    @rule()
    def run(self):
        self.update()

    @rule(background=st.booleans())
    def refit(self, background):
        self.update(refit=True, size=8, seed=next(self.seeds), background=background, **FIT)
        self.choose(self.store.model)

    @rule()
    def go_back(self):
        if models := self.attempt(lambda: self.store.models):
            self.attempt(lambda: self.store.use(models[0]))
            self.choose(models[0])

    def choose(self, model):
        self.model_id, self.model_settings = model.id, model.get_params()

    @rule(name=NAMES)
    def remove(self, name):
        if self.stored.pop(name, None) is not None:
            assert self.attempt(lambda: self.store.remove(name))["clips"] == [name]

    @rule()
    def remove_vanished(self):
        removed, vanished = set(self.store.remove(vanished=True)["clips"]), self.stored.keys() - self.files.keys()
        assert removed == vanished or (self.harmed and removed < vanished)
        self.stored = {name: frames for name, frames in self.stored.items() if name not in removed}

    @rule(keep=st.integers(0, 1))
    def prune(self, keep):
        self.store.prune(keep=keep)

    @precondition(lambda self: self.harmed)
    @rule()
    def repair(self):
        self.store.verify(repair=True)
        self.update()
        self.harmed, self.model_id = False, self.model_id or self.store.model.id

    @rule(place=st.sampled_from(PLACES), number=st.integers(0, 999), how=st.sampled_from(list(HARMS)))
    def harm_one_file(self, place, number, how):
        if self.harmed:
            self.repair()
        top = self.folder / "lab" / place
        paths = sorted(path for path in (top, *(top.rglob("*") if place else top.iterdir())) if path.is_file())
        path = paths[number % len(paths)]
        for clip in self.store.status()["clips"]:
            if any(path.is_relative_to(f"{clip['frames_path']}/{array}/c") for array in ("frames", "time")):
                self.harmed_frames.add(clip["name"])
        if path.is_relative_to(self.folder / "lab/models" / self.model_id):
            self.model_id = None  # It is fitted again, on the clips that there are by then.
        harm(path, how)
        self.harmed = True

    @invariant()
    def a_repair_and_a_run_give_what_a_clean_store_would(self):
        with TemporaryDirectory() as scratch:
            copy = slowsight.open(shutil.copytree(self.folder / "lab", f"{scratch}/lab"))
            assert self.harmed or self.harmed_frames or not copy.verify()["damaged"]
            copy.verify(repair=True)
            copy.run(self.folder / "videos", report=False)
            expected, model = self.stored | self.files, copy.model
            assert sorted(copy.clips) == sorted(expected)
            assert (model.id, model.get_params()) == (self.model_id or model.id, self.model_settings)
            # Frames that were harmed, and whose source has gone, cannot come back. That must be said.
            lost = {item["name"] for item in copy.verify()["damaged"]}
            assert lost == {clip["name"] for clip in copy.status()["clips"] if clip["damaged"]}
            assert lost <= self.harmed_frames - self.files.keys()
            for name in expected.keys() - lost:
                np.testing.assert_array_equal(copy.frames(name)[..., 0], expected[name])
                np.testing.assert_allclose(copy.embeddings(name), model.transform(expected[name]), atol=1e-5)


@pytest.mark.parametrize(("examples", "steps"), [(4, 10), pytest.param(20, 20, marks=pytest.mark.slow)])
def test_nothing_that_the_user_did_not_remove_is_lost(examples, steps):
    chosen = settings(max_examples=examples, stateful_step_count=steps, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(seed(examples)(lambda: Lab()), settings=chosen)
