"""The commands that make a store and look after it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from slowsight.cli import words
from slowsight.cli.common import FAILED, SET_ASIDE, Outcome, model_option, on_store, options, reporting

if TYPE_CHECKING:
    from slowsight.api import Store

_reading = options(
    click.argument("sources", nargs=-1, metavar="[SOURCE]..."),
    click.option("--size", metavar="N|HxW", help="The stored frame size. Default: the store's, or 64."),
    click.option("--colour/--grey", "--color/--gray", "colour", default=None, help="Default: the store's, or grey."),
    click.option(
        "--fps", metavar="RATE", help="Keep at most this many frames a second; or the rate of untimed frames."
    ),
    click.option("--crop", metavar="TOP,LEFT,H,W", help="Use this region of the upright source, in pixels."),
    click.option("--intensity", metavar="LOW,HIGH", help="The source values to store as black and white."),
    click.option("--resize", metavar="HOW", help="stretch (default), crop or pad."),
    click.option(
        "--exclude",
        metavar="GLOB",
        multiple=True,
        callback=lambda _c, _p, value: list(value) or None,
        help="Pass over these names.",
    ),
    click.option("--settle", metavar="SECONDS", help="Leave files modified this recently for the next run."),
    click.option("--retry", is_flag=True, help="Try again the sources that were set aside."),
)
_fitting = options(
    click.option("--preset", metavar="NAME", help="video (default), objects, fixed-camera, paper, soft or hmax."),
    click.option("--seed", metavar="N", help="Fixes the result. Default: 0."),
    click.option("--pairs", metavar="N|all", help="Similar pairs of patches for each layer."),
    click.option("--holdout", metavar="SHARE", help="Footage kept aside for the certificate. Default: 0.2."),
    click.option("--false-match-rate", metavar="RATE", help="Set the threshold for this rate of false matches."),
)
_running = options(
    click.option("--refit", is_flag=True, help="Fit a new model beside the current one."),
    click.option("--report/--no-report", default=None, help="Write the store's report if anything changed (default)."),
)


@click.command()
@_reading
@_fitting
@_running
@on_store(computes=True, writes=True, creates=True)
def run(store: "Store", sources: Sequence[str], config: str | None, **settings: Any) -> Outcome:
    """Ingest what is new, fit if need be, and embed."""
    record = store.run(sources or None, config=config, **settings)
    return Outcome(record, words.run(record, store._state()), SET_ASIDE if record["failed"] else 0)


@click.command()
@_reading
@on_store(computes=True, writes=True, creates=True)
def ingest(store: "Store", sources: Sequence[str], config: str | None, **settings: Any) -> Outcome:
    """Decode new and changed sources into the store."""
    record = store.ingest(sources or None, config=config, **settings)
    return Outcome(record, words.ingested(record), SET_ASIDE if record["failed"] else 0)


@click.command()
@_fitting
@on_store(computes=True, writes=True)
def fit(store: "Store", config: str | None, **settings: Any) -> Outcome:
    """Learn a model from the store's clips."""
    state = store._state(store.fit(config=config, **settings))
    text = f"{words.model(state)}\n\nNext: slowsight embed --store {words.quoted(state['store'])}"
    return Outcome({key: state[key] for key in ("store", "model", "certificate")}, text)


@click.command()
@click.option("--layer", type=int, default=-1, metavar="N", help="From 1, or from -1 for the top (default).")
@model_option
@on_store(computes=True, writes=True)
def embed(store: "Store", layer: int, model: str | None) -> Outcome:
    """Write an embedding for every frame that lacks one."""
    record = store.embed(layer=layer, model=model)
    return Outcome(record, f"{words.embedded(record)}\n\n{words.results(store._state(record['model']), layer)}".strip())


@click.command()
@_reading
@_fitting
@_running
@on_store(computes=True, writes=True, creates=True)
def plan(store: "Store", sources: Sequence[str], config: str | None, **settings: Any) -> Outcome:
    """Say what `run` would do, and change nothing."""
    forecast = store.plan(sources or None, config=config, **settings)
    return Outcome(forecast, words.plan(forecast))


@click.command()
@model_option
@on_store()
def status(store: "Store", model: str | None) -> Outcome:
    """Show clips, models, the certificate and what was set aside."""
    state = store.status(model=model)
    return Outcome(state, words.status(state))


@click.command()
@click.argument("model", metavar="ID")
@on_store(writes=True)
def use(store: "Store", model: str) -> Outcome:
    """Make an earlier model the current one."""
    store.use(model)
    current = store._state()["model"]
    return Outcome({"model": current}, f"Model {current} is current. The next run embeds any clips that it lacks.")


@click.command()
@click.option("--repair", is_flag=True, help="Mark what is damaged for the next run to rebuild.")
@on_store(computes=True, writes=True)
def verify(store: "Store", repair: bool) -> Outcome:
    """Check all frames, models and embeddings for damage."""
    found = store.verify(repair=repair)
    return Outcome(found, words.verification(found), FAILED if found["damaged"] else 0)


@click.command()
@click.option("--keep", type=int, default=0, metavar="N", help="Also keep the N newest old models.")
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
@on_store(writes=True)
def prune(store: "Store", keep: int, dry_run: bool) -> Outcome:
    """Remove old models and leftovers."""
    removed = store.prune(keep=keep, dry_run=dry_run)
    return Outcome(removed, words.pruned(removed))


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--vanished", is_flag=True, help="Remove every source that has vanished.")
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
@on_store(writes=True)
def remove(store: "Store", names: Sequence[str], vanished: bool, dry_run: bool) -> Outcome:
    """Take clips out of the store, with their embeddings."""
    removed = store.remove(names, vanished=vanished, dry_run=dry_run)
    return Outcome(removed, words.removed(removed))


@click.command()
@click.option("--folder", metavar="DIR", help="Leave the videos and the store in this new folder.")
@reporting
def demo(folder: str | None) -> Outcome:
    """Run the whole pipeline on generated videos, offline."""
    from slowsight.cli.demo import demonstrate

    scores = demonstrate(folder)
    return Outcome(scores, words.demo(scores))
