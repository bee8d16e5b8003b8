"""Tables of labels, as people, spreadsheets, BORIS, ELAN and this package write them."""

from slowsight.timeline.labels.reading import read_labels
from slowsight.timeline.labels.row import Row

__all__ = ["Row", "read_labels"]
