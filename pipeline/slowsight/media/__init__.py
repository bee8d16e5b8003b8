"""From a source to upright frames with real timestamps. One reader for each kind of source."""
