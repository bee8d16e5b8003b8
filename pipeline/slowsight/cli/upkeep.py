"""The commands `verify`, `prune`, `remove` and `let-in`."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from slowsight.cli import printing
from slowsight.cli.opening import on_store
from slowsight.cli.outcome import DONE, FAILED, Outcome
from slowsight.cli.printing import Data, relative
from slowsight.core.text import count, escaped, file_size, paragraphs, short_list, table

if TYPE_CHECKING:
    from slowsight.library import Store

# The kinds of data that no run can make again, with what to do if they are damaged.
_IRREPLACEABLE = {
    "labels": "No run can rebuild labels. Put the file back from a backup. Or delete it, and add a saved table again.",
    "list of labels": "Put the file back from a backup. Or delete it, and choose those keys and colours again.",
    "zones": "No run can rebuild zones. Put the file back from a backup. Or delete it, and add those zones again.",
    "metadata": "No run can rebuild metadata. Put the file back from a backup. Or delete it, and add that table again.",
    "passed doubts": "No run knows which doubts were passed. Put the file back from a backup. Or delete it.",
    "left-out files": "No run knows which files were left out. Put the file back from a backup. Or delete it.",
    "kept-out sources": "No run knows which sources were kept out. Put the file back from a backup. Or delete it.",
    "encoder": "No run can rebuild an encoder's record. Put it back from a backup, or encode again with --replace.",
    "classifier": "No run can rebuild a classifier. Put it back from a backup, or keep it again with --replace.",
    "audit": "No run can rebuild an audit. Put the file back from a backup. Or delete it, and check its frames again.",
}

_dry_run_flag = click.option("--dry-run", is_flag=True, help="Only list what would be removed.")


@click.command()
@click.option("--repair", is_flag=True, help="Put back lost records, and mark damaged data to be rebuilt.")
@on_store(computes=True, writes=True)
def verify(store: "Store", repair: bool) -> Outcome:
    """Check all records, frames, models and embeddings for damage."""
    result = store.verify(repair=repair)
    return Outcome(result, _verify_text(result), FAILED if result["damaged"] else DONE)


@click.command()
@click.option(
    "--older-than", metavar="AGE", help="Also drop the frames of clips that were ingested longer ago, such as 30d."
)
@click.option("--keep", type=int, default=0, metavar="N", help="Also keep the N newest old models.")
@_dry_run_flag
@on_store(computes=True, writes=True)
def prune(store: "Store", older_than: str | None, keep: int, dry_run: bool) -> Outcome:
    """Remove old models and leftovers, and on request the frames of old clips."""
    removed = store.prune(older_than=older_than, keep=keep, dry_run=dry_run)
    return Outcome(removed, _prune_text(removed))


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--vanished", is_flag=True, help="Remove vanished sources. Name their folder if it is empty or gone.")
@click.option("--classifier", metavar="NAME", help="Remove a kept classifier, with its labels.")
@click.option("--encoder", metavar="NAME", help="Remove features that `encode` added.")
@click.option("--apart", is_flag=True, help="Remove only labels that are kept apart: the labels of NAME, or all.")
@click.option("--keep-out", is_flag=True, help="Also keep the sources out of later runs, until `let-in` names them.")
@_dry_run_flag
@on_store(writes=True)
def remove(store: "Store", names: Sequence[str], apart: bool, **arguments: Any) -> Outcome:
    """Take clips out of the store, with their embeddings and labels. NAME may be a glob."""
    removed = store.remove(names, apart=apart, **arguments)
    text = _removed_clips_text(removed) if removed["sources"] else _removed_no_clip_text(removed, apart)
    return Outcome(removed, paragraphs(text, _kept_out_text(removed)))


@click.command("let-in")
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
@on_store()
def let_in(store: "Store", names: Sequence[str]) -> Outcome:
    """Let sources in again that `remove --keep-out` has kept out."""
    sources = store.let_in(names)
    listed = short_list([relative(source) for source in sources])
    text = f"Let in {count(len(sources), 'source')}, which the next run reads: {listed}."
    return Outcome({"sources": sources}, text)


def _verify_text(result: Data) -> str:
    checked = ", ".join(count(number, plural.removesuffix("s")) for plural, number in result["checked"].items())
    if not result["damaged"]:
        return f"Checked {checked}. Nothing is damaged."
    lines = [f"Checked {checked}. Damaged:"]
    lines += [f"- {escaped(item['reason'])}." for item in result["damaged"]]
    damaged_kinds = {item["kind"] for item in result["damaged"]}
    lines += _remedies(damaged_kinds, is_repaired=result["marked"])
    return "\n".join(lines)


def _remedies(damaged_kinds: set[str], is_repaired: bool) -> Iterator[str]:
    mendable = damaged_kinds - _IRREPLACEABLE.keys()
    if mendable and not is_repaired:
        yield "Run `slowsight verify --repair`."
    elif damaged_kinds == {"record"}:
        yield "All of it is repaired."
    elif mendable == {"record"}:
        yield "The records are repaired."
    elif mendable:
        yield "The records are repaired. Give `slowsight run` the sources, and it rebuilds the damaged data."
    for kind, remedy in _IRREPLACEABLE.items():
        if kind in damaged_kinds:
            yield remedy


def _verb(removed: Data) -> str:
    return "Would remove" if removed["dry_run"] else "Removed"


def _prune_text(removed: Data) -> str:
    models = f", with the models {short_list(removed['models'])}" if removed["models"] else ""
    summary = f"{_verb(removed)} {count(removed['files'], 'file')} ({file_size(removed['bytes'])}){models}."
    if removed["clips"]:
        summary += (
            f"\nThat includes the frames and features of {count(len(removed['clips']), 'old clip')}: "
            f"{short_list(removed['clips'], 3)}. Their events, tracks and predictions stay."
        )
    kept = [[row["clip"], row["reason"]] for row in removed["kept"]]
    summary = paragraphs(summary, printing.listing(["old clip", "keeps its frames, because"], kept))
    if not removed["dry_run"]:
        return summary
    rows = [[item["path"], file_size(item["bytes"]), f"{item['kind']} {item['reason']}"] for item in removed["items"]]
    return paragraphs(summary, printing.listing(["path", "size", "what"], rows))


def _removed_clips_text(removed: Data) -> str:
    sources = [relative(source) for source in removed["sources"]]
    summary = f"{_verb(removed)} {count(len(removed['clips']), 'clip')}, from {short_list(sources)}."
    summary += "\nThe sources themselves are not touched."
    if not removed["kept_out"]:
        summary += " A run that finds one reads it again, unless you give its path to `slowsight remove --keep-out`."
    parts = [summary]
    if removed["dry_run"] or len(sources) > 1:
        parts.append(table(["clip"], [[name] for name in removed["clips"]]))  # None is left out, however many.
    parts.append(_removed_labels_text(removed, with_other_data=True))
    parts += [_remaining_classifier_text(classifier) for classifier in removed["classifiers"]]
    return paragraphs(*parts)


def _removed_no_clip_text(removed: Data, apart: bool) -> str:
    kinds = {item["kind"] for item in removed["items"]}
    if kinds & {"encoder", "encoding"}:
        classifier = ", and the classifier" if "classifier" in kinds else ""
        return f"{_verb(removed)} the encoder with its vectors{classifier}."
    if "classifier" in kinds:
        return f"{_verb(removed)} the classifier, with its labels and its bouts."
    if removed["labels"] and kinds <= {"labels", "fingerprint"}:
        return _removed_labels_text(removed, with_other_data=False)
    if apart:
        return "No labels are kept apart, so there is nothing to remove."
    if kinds:
        leftovers = f"{_verb(removed)} what an interrupted removal had left."
        return paragraphs(leftovers, _removed_labels_text(removed, with_other_data=True))
    if removed["kept"] or removed["kept_out"]:
        return "Nothing was removed."
    return "No source has vanished, so there is nothing to remove."


def _kept_out_text(removed: Data) -> str:
    if not removed["kept_out"]:
        return ""
    sources = short_list([relative(source) for source in removed["kept_out"]])
    verb = "would pass" if removed["dry_run"] else "will pass"
    return f"Runs {verb} over {sources}, until you say otherwise with `slowsight let-in`."


def _removed_labels_text(removed: Data, with_other_data: bool) -> str:
    if not removed["labels"]:
        return ""
    too = " too" if with_other_data else ""
    title = f"{_verb(removed)} {count(len(removed['labels']), 'labelled range')}{too}, which no run can make again"
    ranges = Counter((row["clip"], row["label"]) for row in removed["labels"])
    rows = [[clip, label, number] for (clip, label), number in ranges.items()]
    return printing.titled(title, ["clip", "label", "ranges"], rows)


def _remaining_classifier_text(classifier: Data) -> str:
    return (
        f"The classifier {short_list([classifier['name']])} learned from {count(classifier['labels'], 'label')} on "
        f"{short_list(classifier['clips'])}, and goes on working with model {classifier['model']}, "
        f"which `prune` keeps. "
        "It retains those labels, the clips' names, hashes and reading settings, and the weights that it learned, "
        f"but no frames. `slowsight remove --classifier {shlex.quote(escaped(classifier['name']))}` deletes it."
    )
