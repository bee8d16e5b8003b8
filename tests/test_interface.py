"""What a program may rely on: interface.txt lists the names, arguments, flags, settings and keys of the manual.

The interface may grow without a change here. A line leaves the list only with an upgrade step in the changelog.
"""

import functools
import inspect
import re
from pathlib import Path

import slowsight
from arenas import filmed, wandering
from footage import cli_json, small_config, write_video
from slowsight.cli import main
from slowsight.settings import config
from slowsight.settings.engine import Tls
from slowsight.settings.fitting import Jitter, preset_names
from slowsight.settings.ingest import SourceSettings
from slowsight.settings.layers import FirstLayerSettings, LearnedLayerSettings

DOCS = Path(__file__).parents[1] / "docs"
PROMISED = Path(__file__).with_name("interface.txt").read_text().splitlines()


def python():
    functions = {"open": slowsight.open, "SlowKernel": slowsight.SlowKernel}
    for name in slowsight.__all__:
        bases = getattr(getattr(slowsight, name), "__bases__", ()) if re.search("Error|Warning", name) else ()
        yield " ".join(["name", name, *(base.__name__ for base in bases)])
    for owner, names in ((slowsight.Store, dir(slowsight.Store)), (slowsight.SlowKernel, vars(slowsight.SlowKernel))):
        for name in (name for name in names if not name.startswith(("_", "set_"))):
            yield f"member {owner.__name__}.{name}"
            if callable(getattr(owner, name)):
                functions[f"{owner.__name__}.{name}"] = getattr(owner, name)
    for name, function in functions.items():
        for place, given in enumerate(p for p in inspect.signature(function).parameters.values() if p.name != "self"):
            position = f" at {place}" if given.kind is given.POSITIONAL_OR_KEYWORD else ""
            yield f"argument {name} {given.replace(annotation=given.empty)}{position}"


def settings():
    yield from (f"preset {name}" for name in preset_names())
    yield from (f"setting {name}" for name in config._KEYS)
    groups = {
        "tls.": [Tls],
        "jitter.": [Jitter],
        "sources.": [SourceSettings],
    }
    for prefix, kinds in (groups | {"layers.": [FirstLayerSettings, LearnedLayerSettings]}).items():
        yield from (f"setting {prefix}{name}" for kind in kinds for name in kind.model_fields)


def keys(value, path):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            if key not in ("settings", "versions"):
                yield from keys(inner, f"{path}.{key}")
    for item in value if isinstance(value, list) else ():
        yield from keys(item, path)


def commands(videos, folder):
    for name, command in main.commands.items():
        yield f"command {name}"
        for parameter in command.params:
            yield from (f"flag {name} {flag}" for flag in parameter.opts + parameter.secondary_opts if flag[0] == "-")
    (videos / "empty.mp4").touch()
    (videos / "copy.mkv").write_bytes((videos / "clip0.mkv").read_bytes())
    (folder / "labels.csv").write_text("clip,label\nclip0.mkv,a\nclip1.mkv,b\nabsent,c\n")
    (folder / "mine.py").write_text("def colours(frames):\n    return frames.mean(axis=(1, 2))\n")
    arena = write_video(folder / "arena.mkv", filmed(wandering(0, 60)))
    lines = [
        ("plan", videos), ("run", videos), ("fit",), ("status",), ("use", None), ("search", "clip0.mkv#0"),
        ("compare", "clip0.mkv#0", "clip0.mkv#1"), ("export", folder / "all.npy"), ("report",), ("diagnose",),
        ("evaluate", "--labels", folder / "labels.csv"), ("ingest", videos, "--fps", 9), ("plan", videos), ("prune",),
        ("embed",), ("preview", videos, "--picture", folder / "preview.png"),
        ("ingest", arena, "--follow", 1), ("track", "arena.mkv:0"),
        ("correct", "turn", "arena.mkv:0#5-15"), ("corrections",), ("doubts",), ("measure", "--every", 1),
        ("visits", "--behaviour", "immobile", "--immobile-below", "999px/s"), ("export-tracks", folder / "tracks.csv"),
        ("embed",),
        ("labels", "--add", folder / "labels.csv"), ("index",), ("events",), ("states", "-n", 2),
        ("classify", folder / "labels.csv", "--keep-as", "a"), ("predictions",),
        ("summarise", folder / "labels.csv"), ("timeline", folder / "labels.csv", "--path", folder / "bouts.png"),
        ("audit", folder / "labels.csv", 5), ("estimate", folder / "labels.csv", folder / "checked.csv"),
        ("locate", videos / "clip1.mkv"), ("overlaps",),
        ("align", "clip0.mkv", "clip1.mkv"), ("select", 2), ("save", folder / "labels.csv", folder / "saved"),
        ("add-zones", "door=rectangle:0,0,8,8"), ("zones",), ("add-scale", "0,0,8,0", "--cm", 2, "--within", "clip*"),
        ("metadata",), ("encode", "c", f"{folder}/mine.py:colours"), ("search", "clip0.mkv#0", "--by", "c"),
        ("status",), ("segments",), ("remove", "copy.mkv", "clip1.mkv"), ("verify",), ("search", "absent#0"),
    ]  # fmt: skip
    for line in lines:
        if line[0] == "verify":
            next(folder.glob("lab/embeddings/*/*/time/zarr.json")).unlink()
        if line[0] == "estimate":
            slowsight.open(folder / "lab").audit(line[1], 5).assign(label="a").to_csv(line[2], index=False)
        words = [slowsight.open(folder / "lab").model.id if word is None else word for word in line]
        status = 3 if videos in line and line[0] != "plan" else (line[0] == "verify") + 2 * ("absent#0" in line)
        yield from keys(
            cli_json(*words, "--config", small_config(folder, store="lab"), status=status), f"json {line[0]}"
        )


def is_in_the_manual(line):
    """Return whether the manual shows, as code, the name that a line of interface.txt is about."""
    kind, *words = line.split()
    page = {"name": "api.md", "member": "api.md", "command": "commands.md", "flag": "commands.md"}.get(kind, "*.md")
    name = words[1] if kind in ("argument", "flag") else words[0]
    return name.partition("=")[0].lstrip("*").rpartition(".")[2] in words_in_code(page)


@functools.cache
def words_in_code(pages):
    text = "\n".join(page.read_text("utf-8") for page in DOCS.rglob(pages))
    code = [span for _, span in re.findall(r"(`+)(.+?)\1", text, re.DOTALL)]
    return set(re.findall(r"[\w-]+", " ".join(code)))


def test_nothing_that_the_manual_shows_has_gone_or_changed(videos, tmp_path):
    today = {*python(), *settings(), *commands(videos, tmp_path)}
    assert [line for line in PROMISED if line not in today] == []


def test_only_what_the_manual_shows_is_promised():
    assert [line for line in PROMISED if not is_in_the_manual(line)] == []
