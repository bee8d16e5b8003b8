"""What writes a store: ingest, fit and embed, the run that joins them, and its plan."""
