"""The README's examples run, and the reference leaves nothing out."""

import re
import shlex
from importlib import import_module
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest

import slowsight
from footage import cli, write_video
from scenes import porch
from slowsight.api.registry import questions_of
from slowsight.cli import main
from slowsight.settings.config import Config
from slowsight.settings.engine import EngineSettings
from slowsight.settings.fitting import FitSettings, Jitter
from slowsight.settings.ingest import IngestSettings
from slowsight.settings.layers import FirstLayerSettings, LearnedLayerSettings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def commands(page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    lines += [line[2:] for block in blocks(page, "console") for line in block.splitlines() if line.startswith("$ ")]
    lines = [line for line in lines if line.startswith("slowsight ")]
    return [shlex.split(line.partition(" > ")[0], comments=True)[1:] for line in lines]


@pytest.mark.slow
def test_the_readmes_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for day in (1, 2):
        write_video(tmp_path / "videos" / f"day{day}.mp4", np.roll(porch(), 9 * day - 9, axis=0), "libx264")
    write_video(tmp_path / "excerpt.mp4", porch()[40:90], "libx264")
    printed = {arguments[0]: cli(*arguments).stdout for arguments in commands(PAGES[0])}
    assert list(printed) == ["run", "events", "search", "states", "locate"]
    assert "It comes from" in printed["locate"]
    assert len(list(tmp_path.glob("visits/*.mp4"))) == 6
    (code,) = blocks(PAGES[0], "python")
    exec(code, names := {})
    assert (names["bouts"].label == "visitor").sum() == 6


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_commands_and_configurations(page, tmp_path):
    for target, anchor in re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], anchor
    for name, *arguments in commands(page):
        main.commands[name].make_context(name, arguments)
    for block in blocks(page, "yaml"):
        (tmp_path / "run.yaml").write_text(block)
        Config.load(tmp_path / "run.yaml")


def test_the_reference_is_complete():
    groups = (EngineSettings, FitSettings, IngestSettings, Jitter, FirstLayerSettings, LearnedLayerSettings)
    flags = [flag for command in main.commands.values() for p in command.params for flag in p.opts if flag[0] == "-"]
    members = [name for name in dir(slowsight.Store) if name[0] != "_"]
    questions = [question.name for question in questions_of(slowsight.Store)]  # Their line in commands.md is enough.
    pages = {
        "configuration.md": [name for group in groups for name in group.model_fields],
        "commands.md": [*main.commands, *flags],
        "api.md": [*slowsight.__all__, *(name for name in members if name not in questions)],
    }
    for page, names in pages.items():
        text = (ROOT / "docs" / page).read_text("utf-8")
        assert [name for name in names if not re.search(f"`{name}[` (]", text)] == []


def test_each_equations_function_exists():
    table = (ROOT / "docs" / "paper.md").read_text("utf-8").partition("## Equations")[2].partition("`tests")[0]
    named = re.findall(r"`(\w+)\.([\w.]+)`", table)
    assert len(named) > 15
    assert all(attrgetter(name)(import_module(f"slowsight.hierarchy.{module}")) for module, name in named)
