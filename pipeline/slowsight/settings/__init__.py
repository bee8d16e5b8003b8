"""Validated settings. One idea has one name in Python, in YAML and on the command line."""
