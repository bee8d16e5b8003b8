"""Where a task graph runs. Engines know no mathematics and no storage."""
