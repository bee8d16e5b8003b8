"""Subjects' positions from the files of other tools: SLEAP, DeepLabCut and plain CSV."""

from slowsight.media.track_files.finding import Listings, find, is_pattern
from slowsight.media.track_files.reading import read
from slowsight.media.track_files.tracks import Tracks

__all__ = ["Listings", "Tracks", "find", "is_pattern", "read"]
