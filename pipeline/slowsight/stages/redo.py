"""What the user asks a run to do again."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Redo:
    """The work that a run does again, although nothing has changed."""

    refit: bool = False  # Fit a new model beside the current one.
    retry: bool = False  # Read the sources that were set aside.
    reread: bool = False  # Read by today's rules the sources that an older release read or set aside.
    restore: tuple[str, ...] = ()  # Read the sources of these clips, globs or cameras, where frames were dropped.
