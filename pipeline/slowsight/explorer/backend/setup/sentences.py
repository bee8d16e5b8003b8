"""What the library says of a file or a run, without the advice that names a setting or a command."""

import re

_PAGE_WORDS = {
    "`follow` needs": "following animals needs",
    "`search_zone`": "the search zone",
    "`point_at` puts": "you pointed at",
    "`point_frame` is": "you pointed in frame",
    "the resize": "being made small",
}
# A command or a setting in backticks, a flag, or the name of a setting.
_TECHNICAL = re.compile(r"`|(?<!\S)--[a-z]|\b(?:tracks|subject|point|search|centre|heading|min|utc)_[a-z]+\b(?!\.\w)")
_CLAUSE_END = re.compile(r"(?<=[.;])\s+")


def plainly(message: str) -> str:
    """Return a message as sentences. Its first clause is the cause, and stays whatever it names."""
    for technical, plain in _PAGE_WORDS.items():
        message = message.replace(technical, plain)
    cause, *remedies = _CLAUSE_END.split(message)
    text = " ".join([cause, *(remedy for remedy in remedies if not _TECHNICAL.search(remedy))])
    return text.rstrip(".;") + "."


def of_file(reason: str) -> str:
    """Return a reason such as "it is empty" as a sentence."""
    return plainly(reason[0].upper() + reason[1:])
