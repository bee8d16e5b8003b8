"""Videos of a table's rows: which frames they hold, what is drawn on them, and how they are played."""
