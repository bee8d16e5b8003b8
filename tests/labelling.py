"""Working the explorer's list of labels, as its page does."""

import pandas as pd

from visitor import new_id


def table(*rows):
    return pd.DataFrame(rows, columns=["clip", "start_frame", "stop_frame", "label"])


def listed(page, *facts, **query):
    """Return some facts of each listed label, by its name."""
    entries = page.get("label-list", **query).value["labels"]
    return {entry["label"]: tuple(entry[fact] for fact in facts) for entry in entries}


def change(page, route, **body):
    """Make a change, and return its outcome with the arguments that ``undo`` it."""
    change_id = new_id()
    outcome = page.post(route, change=change_id, **body).value
    return outcome | {"undo": {"change": change_id, "footage": outcome["footage"]}}


def edit(page, label, **changes):
    """Change a label's ``name``, ``key`` or ``colour``."""
    key, colour = listed(page, "key", "colour")[next(name for name in listed(page) if name.lower() == label.lower())]
    return change(page, "edit-label", **{"label": label, "name": label, "key": key, "colour": colour} | changes)


def frames(amounts):
    return {amount["label"]: amount["frames"] for amount in amounts}
