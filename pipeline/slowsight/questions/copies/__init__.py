"""Groups of clips that hold the same footage, and which of each to keep."""
