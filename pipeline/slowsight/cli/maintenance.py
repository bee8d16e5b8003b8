"""The commands `verify`, `prune` and `remove`."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from slowsight.cli import printing
from slowsight.cli.common import FAILED, Outcome, on_store
from slowsight.cli.printing import Data, relative
from slowsight.text import count, escaped, file_size, paragraphs, some

if TYPE_CHECKING:
    from slowsight.api import Store


@click.command()
@click.option("--repair", is_flag=True, help="Put back lost records, and mark damaged data to be rebuilt.")
@on_store(computes=True, writes=True)
def verify(store: "Store", repair: bool) -> Outcome:
    """Check all records, frames, models and embeddings for damage."""
    found = store.verify(repair=repair)
    return Outcome(found, _verification(found), FAILED if found["damaged"] else 0)


@click.command()
@click.option("--keep", type=int, default=0, metavar="N", help="Also keep the N newest old models.")
@click.option("--dry-run", is_flag=True, help="Only list what would go.")
@on_store(writes=True)
def prune(store: "Store", keep: int, dry_run: bool) -> Outcome:
    """Remove old models and leftovers."""
    removed = store.prune(keep=keep, dry_run=dry_run)
    return Outcome(removed, _pruned(removed))


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option(
    "--vanished",
    is_flag=True,
    help="Remove vanished sources. Name their folder if it is empty or gone.",
)
@click.option("--classifier", metavar="NAME", help="Remove a kept classifier, with its labels.")
@click.option("--dry-run", is_flag=True, help="Only list what would go.")
@on_store(writes=True)
def remove(store: "Store", names: Sequence[str], **options: Any) -> Outcome:
    """Take clips out of the store, with their embeddings and labels."""
    removed = store.remove(names, **options)
    return Outcome(removed, _removed(removed))


def _verification(found: Data) -> str:
    checked = ", ".join(count(number, noun[:-1]) for noun, number in found["checked"].items())
    if not found["damaged"]:
        return f"Checked {checked}. Nothing is damaged."
    if not found["marked"]:
        advice = "Run `slowsight verify --repair`."
    elif all(item["kind"] == "record" for item in found["damaged"]):
        advice = "All of it is repaired."
    else:
        advice = "The records are repaired. Give `slowsight run` the sources, and it rebuilds the rest."
    reasons = (f"- {escaped(item['reason'])}." for item in found["damaged"])
    return "\n".join([f"Checked {checked}. Damaged:", *reasons, advice])


def _pruned(removed: Data) -> str:
    models = f", with the models {some(removed['models'])}" if removed["models"] else ""
    verb = "Would remove" if removed["dry_run"] else "Removed"
    rows = [[item["path"], file_size(item["bytes"]), f"{item['kind']} {item['reason']}"] for item in removed["items"]]
    return paragraphs(
        f"{verb} {count(removed['files'], 'file')} ({file_size(removed['bytes'])}){models}.",
        printing.listing(["path", "size", "what"], rows) if removed["dry_run"] else "",
    )


def _removed(gone: Data) -> str:
    verb = "Would remove" if gone["dry_run"] else "Removed"
    if not gone["sources"]:
        if any(item["kind"] == "classifier" for item in gone["items"]):
            return f"{verb} the classifier, with its labels and its bouts."
        if gone["items"]:
            return paragraphs(f"{verb} what an interrupted removal had left.", _labels_taken(verb, gone["labels"]))
        return "Nothing was removed." if gone["kept"] else "No source has vanished, so there is nothing to remove."
    return paragraphs(
        f"{verb} {count(len(gone['clips']), 'clip')}, from {some(list(map(relative, gone['sources'])))}.\n"
        "The sources themselves are not touched: exclude any that a later run would find.",
        printing.listing(["clip"], [[name] for name in gone["clips"]]) if gone["dry_run"] else "",
        _labels_taken(verb, gone["labels"]),
    )


def _labels_taken(verb: str, rows: list[Data]) -> str:
    counts = Counter((row["clip"], row["label"]) for row in rows)
    title = f"{verb} {count(len(rows), 'labelled range')} too, which no run can make again"
    cells = [[*key, number] for key, number in counts.items()]
    return printing.titled(title, ["clip", "label", "ranges"], cells) if rows else ""
