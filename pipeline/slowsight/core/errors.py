"""What can go wrong. Each message names the cause and the remedy."""

from slowsight.core.text import escaped


class SlowsightError(Exception):
    """The base of every error that slowsight raises on purpose."""

    def __str__(self) -> str:
        """Return the message with its control characters escaped, since it may quote a file's name or contents."""
        return escaped(super().__str__())


class SettingsError(SlowsightError, ValueError):
    """A setting or argument is unknown, impossible, or at odds with the store."""


class FootageError(SlowsightError, ValueError):
    """The frames cannot be read, or nothing can be learned from them."""


class StoreError(SlowsightError):
    """The store cannot be used as asked."""


class StoreBusyError(StoreError):
    """Another run holds the store."""


class StoreOutageError(StoreError, OSError):
    """A request to a remote store failed. The stored data may still be sound."""


class DamagedStoreError(StoreError):
    """Stored data is missing or fails its checksum."""


class FramesDroppedError(DamagedStoreError):
    """A clip's frames were dropped for their age. Whatever can do without damaged frames can do without these."""


class EngineError(SlowsightError):
    """The cluster cannot be reached, is unfit for the work, or was lost."""


class EncoderError(SlowsightError):
    """A pretrained network cannot be had or used, or a function has raised or has given no usable vectors."""


class FootageWarning(UserWarning):
    """Part of the footage could not be used."""
