"""What the explorer asks of a store. It is private: clips go by their ids, and answers are JSON values or files."""

from slowsight.api.browsing.answers import Answers
from slowsight.api.browsing.footage import Footage
from slowsight.api.browsing.held import HeldStore
from slowsight.api.browsing.labels import Labels
from slowsight.api.browsing.searches import Searches

__all__ = ["Answers", "Footage", "HeldStore", "Labels", "Searches"]
