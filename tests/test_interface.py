"""What a program may rely on. interface.txt may grow, and nothing may leave it or change."""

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
        yield " ".join(
            [
                "flags",
                name,
                *sorted(flag for p in command.params for flag in p.opts + p.secondary_opts if flag[0] == "-"),
            ]
        )
    (videos / "empty.mp4").touch()
    (videos / "copy.mkv").write_bytes((videos / "clip0.mkv").read_bytes())
    (folder / "labels.csv").write_text("clip,label\nclip0.mkv,a\nclip1.mkv,b\nabsent,c\n")
    arena = write_video(folder / "arena.mkv", filmed(wandering(0, 60)))
    lines = [
        ("plan", videos), ("run", videos), ("fit",), ("status",), ("use", None), ("search", "clip0.mkv#0"),
        ("compare", "clip0.mkv#0", "clip0.mkv#1"), ("export", folder / "all.npy"), ("report",), ("diagnose",),
        ("evaluate", "--labels", folder / "labels.csv"), ("ingest", videos, "--fps", 9), ("plan", videos), ("prune",),
        ("embed",), ("preview", videos, "--picture", folder / "preview.png"),
        ("ingest", arena, "--follow", 1), ("track", "arena.mkv:0"), ("embed",),
        ("labels", "--add", folder / "labels.csv"), ("index",), ("events",), ("states", "-n", 2),
        ("classify", folder / "labels.csv", "--keep-as", "a"), ("predictions",),
        ("summarise", folder / "labels.csv"), ("timeline", folder / "labels.csv", "--path", folder / "bouts.png"),
        ("locate", videos / "clip1.mkv"), ("overlaps",),
        ("align", "clip0.mkv", "clip1.mkv"), ("select", 2), ("save", folder / "labels.csv", folder / "saved"),
        ("status",), ("segments",), ("remove", "copy.mkv", "clip1.mkv"), ("verify",), ("search", "absent#0"),
    ]  # fmt: skip
    for line in lines:
        if line[0] == "verify":
            next(folder.glob("lab/embeddings/*/*/time/zarr.json")).unlink()
        words = [slowsight.open(folder / "lab").model.id if word is None else word for word in line]
        status = 3 if videos in line and line[0] != "plan" else (line[0] == "verify") + 2 * ("absent#0" in line)
        yield from keys(
            cli_json(*words, "--config", small_config(folder, store="lab"), status=status), f"json {line[0]}"
        )


def surface(videos, folder):
    return sorted({*python(), *settings(), *commands(videos, folder)})


def test_the_public_surface_is_as_released(videos, tmp_path):
    assert surface(videos, tmp_path) == Path(__file__).with_name("interface.txt").read_text().splitlines()
