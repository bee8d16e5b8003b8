"""Looking after a store: verify, repair, prune, remove, status and export."""
