"""Times as people type them."""

import re


def seconds(text: str) -> float | None:
    """The seconds in ``12.5``, ``12,5``, ``12.5 s``, ``MM:SS`` or ``HH:MM:SS``. None for anything else."""
    match = re.fullmatch(r"(?:(?:(\d+):)?(\d+):)?(\d+(?:[.,]\d*)?(?:e[-+]?\d+)?|[.,]\d+) ?s?", text.strip().lower())
    if not match:
        return None
    hours, minutes, rest = match.groups("0")
    return 3600 * int(hours) + 60 * int(minutes) + float(rest.replace(",", "."))
