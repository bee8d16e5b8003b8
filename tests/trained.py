"""Labels of the yard's visitors, and what is truly in each of its frames."""

import pandas as pd

import scenes

TRUTH = {"visits": scenes.VISITS, "later": scenes.LATER_VISITS}
EMPTY = [(0, 30, "empty"), (540, 590, "empty")]


def label_visits(store, ranges=(*scenes.VISITS, *EMPTY), clip="visits"):
    store.add_labels(pd.DataFrame(ranges, columns=["start_frame", "stop_frame", "label"]).assign(clip=clip))


def truth_at(clip, frame):
    return next((look for start, stop, look in TRUTH.get(clip, []) if start <= frame < stop), "empty")
