"""Errors in the words of the page, whose user has seen neither an argument's name nor the command line."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from slowsight.core.errors import SettingsError

_FINISH = "Finish the work under Set up."
_READ_AGAIN = "Read the files again under Set up."
_DRAW_ZONES = "Draw some under Zones."

# Patterns in the library's messages, and what the page says in their place. They are applied in turn.
_PAGE_WORDS = {
    # Advice that a view can follow.
    r"Run `slowsight fit` or `slowsight run`\.": _FINISH,
    r"Run `slowsight embed[^`]*`( first)?\.": _FINISH,
    r"The next `run` or `ingest` cuts them again\.": _FINISH,
    r"Ingest some (video|footage)( of its camera)? first\.": r"Add some footage\2 under Set up.",
    r"Check the path, or ingest video to make one\.": "Add some footage under Set up.",
    r"Run `slowsight run` with the source, or put .* `slowsight verify --repair`\.": _READ_AGAIN,
    r"when `slowsight run` has rebuilt it": "when its file has been read again under Set up",
    r"Ingest (it|the sources?) with `follow` or `tracks`\.|Set `follow`\.": "Give the number of animals under Set up.",
    r"Ingest it again\.": _READ_AGAIN,
    r"Ingest it without following\.": "Set it up as a camera's footage, with no animals to follow.",
    r"Add some with `slowsight add-zones`[^.]*\.": _DRAW_ZONES,
    r"`slowsight zones` lists where each zone is, and .* adds one\.": "Zones shows where each one is.",
    r"`slowsight doubts` lists": "Check tracks lists",
    r"`slowsight corrections` lists": "Check tracks lists",
    r"Add px_per_cm to their metadata\.": "Draw a known length under Zones.",
    r"(or give )a column `started` to `slowsight add-metadata`": r"\1their start under Metadata",
    r"give the file's `started` in the metadata": "give the file's start under Metadata",
    r"([Ss]et) `timezone`": r"\1 the time zone under Set up",
    r"`add_metadata` adds columns\.": "Add columns under Metadata.",
    r"Make one with `slowsight classify --keep-as NAME`\.": "Make one under Train.",
    r"check the bouts with `audit`": "check the predictions under Audit",
    r"Choose another name, or give --replace \(replace=True\) to replace": "Choose another name, or choose to replace",
    r"Try later, or use --wait\.": "Try again when it has ended.",
    r"or name its encoding with --encoding \(in Python, encoding=\)": "and try again",
    r"For (one picture|its scene), use `slowsight search`\.": r"For \1, search with a still picture.",
    # Work that only a terminal can do.
    r"Run (`slowsight (verify|run --refit)[^`]*`)": r"In a terminal, run \1",
    r"Add one with (`slowsight encode[^`]*`)": r"In a terminal, add one with \1",
    r"(?<=\. )(`slowsight (labels --apart|encode [^`]|run SOURCES|remove --vanished)[^`]*`)": r"In a terminal, \1",
    # The names of arguments, and the library's own terms.
    r"within=('[^']*'|\"[^\"]*\")": r"\1",
    r", which `prune` has dropped": ", which have been dropped",
    r", which `--reread` \w+": "",
    r"not yet embedded( by model \w+)?": "not yet prepared for search",
    r"for lack of an embedding": "as not yet prepared for search",
    r"since it was ingested": "since it was read",
    r"\bis one bin\b": "is one period",
    r"\b(table of|from other) bouts\b": r"\1 stretches",
    r"it needs times, so ingest them with --rate": "it needs times",
    r" The setting `camera` names one\.": "",
    r"needs the extra `pretrained`": "needs more to be installed",
    r"To get it, (?!in a terminal)": "To get it, in a terminal, ",
    r", as `unit` says": "",
    r"since `measure` has its own \w+": "since a measure already has that name",
    r"as `slowsight labels` wrote them": "as they were exported",
    r"Kept out, until `slowsight let-in` names them": "Kept out, since they were removed from the store",
}
_TERMINAL = "a terminal"  # Advice that says this is meant for the command line.
# A command or a setting in backticks, a flag, or a keyword of Python.
_TECHNICAL = re.compile(r"`|(?<!\S)--[a-z]|\(\w+=\w*\)|\b(with|leave out) within\b|\b[Ii]ngest\b")
_CLAUSE_END = re.compile(r"(?<=[.;?]) (?=\S)")


def for_page(message: str, own_words: dict[str, str] | None = None) -> str:
    """Return one of the library's errors or warnings as the page should say it.

    Advice that the page has no words for is left out. The first clause is the cause, and always stays.
    ``own_words`` are one view's patterns, which are applied first.
    """
    for pattern, plain in ((own_words or {}) | _PAGE_WORDS).items():
        message = re.sub(pattern, plain, message)
    cause, *remedies = _CLAUSE_END.split(message)
    kept = [remedy for remedy in remedies if _TERMINAL in remedy or not _TECHNICAL.search(remedy)]
    if len(kept) == len(remedies):
        return message
    text = " ".join([cause, *kept])
    return re.sub(r";(?= [A-Z]|$)", ".", text)


@contextmanager
def fields_called(**captions: str) -> Iterator[None]:
    """Let the errors of a ``with`` block call each argument by the caption of its field."""
    try:
        yield
    except SettingsError as error:
        message = str(error)
        for name, caption in captions.items():
            message = f"“{caption}”".join(re.split(rf"^{name}\b|`{name}`|\b{name}(?==)", message))
        raise type(error)(message) from error
