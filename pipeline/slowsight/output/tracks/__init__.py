"""The tracks of many clips at once, for other programs: as tables, as a Dataset for movement, and as NWB."""
