"""The commands and configuration files."""

import re
import subprocess
import sys
from pathlib import Path

import click
import numpy as np
import pytest

import slowsight
from footage import cli, cli_json, drifting, results, small_config, write_video
from slowsight import cli as commands
from slowsight.api.registry import questions_of
from slowsight.settings.config import Config

CONFIGS = sorted((Path(__file__).parents[2] / "configs").glob("*.yaml"))


def test_the_stages_one_by_one_equal_run(videos, lab, tmp_path):
    shared = ("--store", tmp_path / "steps", "--config", small_config(tmp_path))
    assert cli_json("ingest", videos, *shared)["counts"]["frames_ingested"] == 320
    state = cli_json("status", *shared)
    assert state["model"] is None
    assert {key: state["clips"][0][key] for key in ("name", "source", "frames", "embedded")} == {
        "name": "clip0.mkv", "source": str(videos / "clip0.mkv"), "frames": 80, "embedded": False,
    }  # fmt: skip
    assert "no model yet" in cli("embed", *shared, status=1).stderr
    assert cli_json("fit", *shared)["model"] == lab.model.id
    cli("embed", *shared)
    assert results(slowsight.open(tmp_path / "steps")) == results(lab)


def test_what_run_prints_can_be_pasted(videos, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    output = cli("run", "videos", "--store", "my lab", "--config", small_config(tmp_path)).stdout
    code = [line.strip() for line in output.splitlines() if line.startswith("    ")]
    modules = {"slowsight": slowsight, "xarray": __import__("xarray")}
    np.testing.assert_array_equal(eval(code[1], modules), eval(code[2], modules).embedding)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--size", "big"], "size: should be N or HxW"),
        (["--size", 4], "8 to 1024"),
        (["--size", 100_000], "8 to 1024"),
        (["--preset", "vidoe"], "Did you mean 'video'"),
        (["--seed", "x"], "seed"),
        (["--workers", 0], "workers"),
        (["--engine", "spark"], "engine"),
        (["--fps", 0], "fps"),
        (["--crop", "1,2"], "top, left, height and width"),
        (["--intensity", "9,1"], "low end"),
        (["--preset", "paper", "--pairs", 90_000], "GB"),
        (["--config", "absent.yaml"], "cannot be read"),
        (["absent.mp4"], "no such file"),
    ],
)
def test_wrong_usage_gives_one_line_and_writes_nothing(flags, words, videos, tmp_path):
    result = cli("run", videos, "--store", tmp_path / "lab", *flags, status=2)
    assert words in result.stderr
    assert (len(result.stderr.splitlines()), result.stdout) == (1, "")
    assert not (tmp_path / "lab").exists()


def test_nothing_to_work_on(tmp_path):
    (tmp_path / "empty").mkdir()
    assert "no frames" in cli_json("run", tmp_path / "empty", "--store", tmp_path / "lab", status=1)["error"]
    for command in ("run", "fit", "embed", "status", "verify", "prune"):
        assert "no store at" in cli(command, "--store", tmp_path / "lab", status=2).stderr
    assert "--store DIR" in cli("status", status=2).stderr
    assert not (tmp_path / "lab").exists()


@pytest.mark.parametrize(
    ("frames", "words"),
    [(drifting(0, 5, (64, 64)), "too short"), (np.repeat(drifting(0, 1, (256, 256)), 300, axis=0), "static")],
)
def test_footage_that_teaches_nothing_leaves_no_model(frames, words, tmp_path):
    path = write_video(tmp_path / "a.mp4", frames, "libx264")
    assert words in cli("run", path, "--store", tmp_path / "lab", status=1).stderr.splitlines()[-1]
    assert cli_json("status", "--store", tmp_path / "lab")["models"] == []
    assert not (tmp_path / "lab" / "checkpoints").exists()


YAML = "store: lab\nsources: [données]\nlayers:\n  all: {whitening_floor: 1e-3, pairs: 2e4}\n  -1: {lag: 0.5s}\n"


@pytest.mark.parametrize(
    "content", [YAML.encode(), YAML.encode("utf-8-sig"), YAML.replace("\n", "\r\n").encode(), YAML.encode("utf-16")]
)
def test_a_configuration_reads_the_same_however_it_was_saved(content, tmp_path):
    (tmp_path / "run.yaml").write_bytes(content)
    config = Config.load(tmp_path / "run.yaml", seed=3)
    assert (config.store, config.sources[0].path) == (str(tmp_path / "lab"), str(tmp_path / "données"))
    assert config.fit.given() == {
        "seed": 3,
        "layers": {"all": {"whitening_floor": 0.001, "pairs": 20_000}, "-1": {"lag": "0.5s"}},
    }


BOMB = "a0: &a0 [1, 1, 1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}, *a{n}]\n" for n in range(20))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("presett: video", "Did you mean 'preset'"),
        ("color: true", "Did you mean 'colour'"),
        ("ridge: 3", "belongs to a layer"),
        ("sources:\n- path: a\n  fsp: 3", "sources.1: unknown setting 'fsp'"),
        ("seed: 1\nseed: 2", "line 2: 'seed' is given twice"),
        ("seed: yes", "should be a number"),
        ("sources: *.mp4", "quote globs"),
        ("- a list", "name: value"),
        ("seed: !!python/object/apply:os.getpid []", "line 1"),
        pytest.param("#" * (1 << 21), "limit of 1 MiB", id="long"),
        pytest.param(BOMB, "the limit for a configuration", id="aliases"),
    ],
)
def test_bad_configurations(content, words, tmp_path):
    (tmp_path / "run.yaml").write_text(content)
    assert words in cli("run", "--store", tmp_path / "lab", "--config", tmp_path / "run.yaml", status=2).stderr


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.name)
def test_the_example_configurations_load(path):
    config = Config.load(path)
    assert len(config.fit.plan((*(config.ingest.size or (64, 64)), 1))) >= 4


def test_help_imports_nothing_heavy():
    code = "import sys, slowsight.cli; print({'numpy', 'pandas', 'dask', 'pydantic', 'fsspec'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("command", "unneeded"),
    [("status", {"dask", "pandas", "numba", "av"}), ("ingest", {"pandas", "zarr", "sklearn", "matplotlib"})],
)
def test_a_command_waits_for_no_library_that_it_does_not_need(command, unneeded, lab, videos, tmp_path):
    code = "import sys, atexit; atexit.register(lambda: print(*sys.modules)); from slowsight.cli import main; main()"
    arguments = [videos, "--store", tmp_path / "new"] if command == "ingest" else ["--store", tmp_path / "lab"]
    printed = subprocess.check_output([sys.executable, "-c", code, command, *arguments], text=True)
    modules = set(printed.splitlines()[-1].split())
    assert "slowsight.store" in modules
    assert unneeded & modules == set()


def test_the_estimator_loads_nothing_of_the_store():
    code = "import sys, slowsight; slowsight.SlowKernel; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "slowsight.model" in modules
    assert {"slowsight.store", "slowsight.corpus", "slowsight.stages", "zarr"} & set(modules) == set()


@pytest.mark.slow
def test_the_demo_answers_rightly_and_beats_pixels():
    scores = cli_json("demo")
    assert scores["slowsight"] > scores["pixels"] + 0.15
    assert [event["filmed"] != "nothing" for event in scores["events"]] == [True] * scores["visits"]
    assert [hit["filmed"] for hit in scores["hits"]] == ["hopping"] * 4
    assert [row["seconds"] / row["filmed"] for row in scores["time_spent"]] == pytest.approx([1, 1], abs=0.15)
    assert scores["excerpt"]["found"] == pytest.approx([scores["excerpt"]["start"]], abs=0.1)


def test_help_lists_every_command_once_under_its_task():
    listed = re.findall(r"^  ([a-z-]+)  ", text := cli("--help").stdout, re.MULTILINE)
    defined = [
        each.name
        for part in vars(commands).values()
        if part is not commands.main
        for each in getattr(part, "__dict__", {}).values()
        if isinstance(each, click.Command)
    ]
    defined += [question.name.replace("_", "-") for question in questions_of(slowsight.Store)]
    assert sorted(name for name in listed if name[0] != "-") == sorted(set(defined))
    assert text.index("Ask where:") < text.index("  locate ") < text.index("Look after a store:")


def test_removing_a_clip_without_labels_says_nothing_of_them(lab, tmp_path):
    assert "label" not in cli("remove", "clip0.mkv", "--store", tmp_path / "lab").stdout


def test_search_takes_a_sources_path_and_says_which_hits_are_the_same(lab, videos, tmp_path):
    lines = cli(
        "search", videos / "clip0.mkv#5", "-k", 320, "--all-frames", "--store", tmp_path / "lab"
    ).stdout.splitlines()
    assert lines[2].split() == ["clip0.mkv", "0:00.20", "5", "1.000", "0:00.20-0:00.24", "the", "same"]
    assert lines[321].endswith("different")


def test_segments_gives_the_threshold_that_it_used(lab, tmp_path):
    found = cli_json("segments", "--store", tmp_path / "lab")
    assert cli_json("segments", "--threshold", found["threshold"], "--store", tmp_path / "lab") == found
    assert cli_json("segments", "--duplicates", "--store", tmp_path / "lab").keys() == {"duplicates", "threshold"}
