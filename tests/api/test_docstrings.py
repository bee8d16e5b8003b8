"""Every public name has a docstring with its parameters, what it returns, and an example that runs."""

import doctest
import inspect
import re
import shutil

import pytest

import slowsight
from arenas import filmed, wandering
from footage import SMALL, drifting, write_video
from scenes import porch
from slowsight import SlowKernel, Store

PUBLIC = {"open": slowsight.open, "Store": Store, "SlowKernel": SlowKernel} | {
    f"{owner.__name__}.{name}": getattr(owner, name)
    for owner, names in ((Store, dir(Store)), (SlowKernel, vars(SlowKernel)))
    for name in names
    if not name.startswith(("_", "set_"))
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """What the examples take for granted."""
    folder = tmp_path_factory.mktemp("examples")
    for day in (1, 2, 3):
        write_video(folder / "videos" / f"day{day}.mp4", drifting(day, 100, (32, 32)), "libx264")
    write_video(folder / "mouse.mp4", filmed(wandering(0, 60)), "libx264")
    (folder / "labels.csv").write_text("clip,label\nday1.mp4,a\nday2.mp4,b\nday3.mp4,c\n")
    slowsight.open(folder / "lab").run(folder / "videos", size=32, **SMALL)
    slowsight.open(folder / "porch").run(write_video(folder / "porch.mkv", porch()), size=32, pairs=2000, report=False)
    return folder


@pytest.mark.parametrize("name", PUBLIC)
def test_docstring(name, folder, tmp_path, monkeypatch):
    text = inspect.getdoc(member := PUBLIC[name])
    if callable(member):
        signature = inspect.signature(member)
        section = text.partition("Parameters\n----------\n")[2].partition("\n\n")[0]
        described = re.findall(r"\w+", " ".join(line for line in section.splitlines() if line[0] != " "))
        assert described == [parameter for parameter in signature.parameters if parameter != "self"]
        assert ("Returns\n-------\n" in text) == (signature.return_annotation is not None)
        assert [p.name for p in signature.parameters.values() if str(p.annotation) == "typing.Any"] == []

    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "copy"))
    example = doctest.DocTestParser().get_doctest(text, {"slowsight": slowsight}, name, None, None)
    result = doctest.DocTestRunner(verbose=False).run(example)
    assert (result.attempted > 0, result.failed) == (True, 0)
