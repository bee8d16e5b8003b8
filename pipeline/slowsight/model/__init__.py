"""A fitted model and its certificate."""
