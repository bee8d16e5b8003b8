"""python -m benchmarks [NAME ...]: run benchmarks, and put each one's table between its marks in the docs.

Without names it runs them all, and if it is stopped, it goes on from there the next time.
"""

import os
import re
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.common import KEPT, markdown, timed

ROOT = Path(__file__).parents[1]
PAGE, README = ROOT / "docs" / "benchmarks.md", ROOT / "README.md"
MODULES = {
    "speed": ("machine", "speed", "job"),
    "searching": ("search", "starting", "index", "libraries"),
    "decoding": ("one_video", "fast", "fast_events", "fast_tracing"),
    "scale": ("workers", "long", "growth", "rerun", "processors"),
    "remote": ("delay", "requests"),
    "storing": ("stored",),
    "sizing": ("sizing", "planning", "pairs"),
    "coil": ("coil", "others", "displaced", "displaced_others"),
    "choosing": ("recipes", "cost"),
    "default": ("chosen", "outside"),
    "answers": ("rigs", "drift", "tracing", "splices"),
    "subjects": ("following", "cutting"),
    "troubles": ("troubled_following", "varied_following", "doubts"),
    "measures": ("known_paths", "beside_movement", "many_measures"),
    "events": ("events", "cut_events", "event_places", "hours", "event_speed", "event_growth"),
    "questions": ("actions", "wings", "states"),
    "behaviour": ("carrying", "chasing", "rats"),
    "audits": ("audits",),
    "locating": ("excerpts", "overlaps", "indexed_excerpts", "many_overlaps"),
    "lookups": ("long_overlaps",),
    "million": ("million", "needle"),
    "encoding": ("filling", "moments", "encode_speed", "kinds"),
    "keeping": ("align", "select", "digest"),
    "curating": ("curating",),
    "explorer": ("explorer", "seeking"),
}
HOMES = {name: module for module, names in MODULES.items() for name in names}
ON_REQUEST = {"dinov2": "coil"}


def marks(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)


def put(page: Path, name: str, text: str) -> None:
    page.write_text(marks(name).sub(lambda _: f"{text}\n", page.read_text("utf-8"), count=1), "utf-8")


def row(name: str, start: str) -> list[str]:
    """The cells of a row of a table on the page, without their ranges."""
    lines = marks(name).findall(PAGE.read_text("utf-8"))[0].splitlines()
    line = next(line for line in lines if line.startswith(f"| {start}"))
    return [cell.strip().partition(" (")[0] for cell in line.split("|")[2:-1]]


def headline() -> str:
    """The README's figures, which are the page's."""
    *_, seen, unseen, rate = row("dinov2", "64 × 64 | 224")
    pixels, hsfa = row("others", "Pixels"), row("others", "HSFA")
    rates = (float(re.sub(r"\D", "", cell)) for cell in row("speed", "Embedding COIL-100")[:2])  # From one run.
    our_rate, hsfa_rate = (f"{float(f'{each:.2g}'):,.0f}" for each in rates)
    rows = [
        ["Raw pixels", *pixels[:2], ""],
        ["Hierarchical slow feature analysis", *hsfa[:2], hsfa_rate],
        ["DINOv2-small, pretrained, given 64 × 64", seen, unseen, rate],
        ["slowsight, with its defaults", *row("coil", "`video`"), our_rate],
    ]
    ours, _, standardised, *_ = row("tracing", "Cropped")
    return (
        f"{markdown(['', 'Objects fitted on, %', 'New objects, %', 'Frames/s'], rows)}\n\n"
        f"On real clips never fitted on, it traces {ours}% of cropped and re-lit frames to the right clip, "
        f"and standardised pixels {standardised}%."
    )


def run(name: str) -> None:
    table = getattr(import_module(f"benchmarks.{(HOMES | ON_REQUEST)[name]}"), name)()
    print(f"\n{name}\n{table}", flush=True)
    put(PAGE, name, table)
    if name in ("coil", "others", "dinov2", "tracing", "speed"):
        put(README, "headline", headline())


def passes(name: str) -> bool:
    """Each gets a fresh process, in which BLAS picks its best kernel, so that no peer is held back."""
    environment = {
        key: value for key, value in os.environ.items() if key not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    }
    result, seconds = timed(
        lambda: subprocess.run([sys.executable, "-m", "benchmarks", "--here", name], env=environment)
    )
    print(f"{name} {'failed after' if result.returncode else 'took'} {seconds:.0f} s.", flush=True)
    return not result.returncode


def run_all() -> list[str]:
    """Go on from where the last whole run stopped, and return the names of those that fail."""
    (KEPT / "done").mkdir(parents=True, exist_ok=True)
    for name in HOMES:
        if (mark := KEPT / "done" / name).exists():
            print(f"{name} was done before this run was resumed. Delete {KEPT.name} to start again.")
        elif passes(name):
            mark.touch()
    if not (failed := [name for name in HOMES if not (KEPT / "done" / name).exists()]):
        shutil.rmtree(KEPT / "done")
    return failed


def main(names: list[str]) -> None:
    if unknown := set(names) - {"--here", *HOMES, *ON_REQUEST}:
        sys.exit(f"No benchmark {', '.join(unknown)}. There are {', '.join(HOMES | ON_REQUEST)}.")
    if names[:1] == ["--here"]:
        run(names[1])
        return
    failed = [name for name in names if not passes(name)] if names else run_all()
    if not (KEPT / "done").exists():  # The next run may be of other code, so it makes its own stores.
        shutil.rmtree(KEPT, ignore_errors=True)
    if failed:
        sys.exit(f"These failed, and their tables are as they were: {', '.join(failed)}.")


if __name__ == "__main__":
    main(sys.argv[1:])
