"""Questions asked of a fitted store."""
