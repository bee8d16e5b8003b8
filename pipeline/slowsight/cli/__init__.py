"""The ``slowsight`` command: a thin front over `slowsight.Store`."""

from slowsight.cli.commands import main

__all__ = ["main"]
