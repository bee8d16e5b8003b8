"""What a run does for the store's encoders."""

from typing import TYPE_CHECKING

from slowsight.core.errors import EncoderError, SettingsError
from slowsight.corpus.corpus import Corpus
from slowsight.store import encoders

if TYPE_CHECKING:
    from slowsight.stages.run import Run


def keep_up(run: "Run", corpus: Corpus) -> None:
    """Take each encoder to the new footage. One that fails only gives a warning."""
    records, damaged = encoders.read_all(corpus.storage)
    for item in damaged:
        run.warn(f"The encoder in {item.path} is damaged, and was not applied. Put it back from a backup.")
    ordered = [record for record in records.values() if record.orders]
    if not ordered:
        return
    from slowsight.stages.encode.stage import resume  # A store without encoders need not wait for this.

    with run.timing("encode"):
        for record in ordered:
            try:
                resume(run, corpus, record, as_failures=False)
            except (EncoderError, SettingsError) as error:
                run.warn(f"The features {record.name!r} are not up to date. {error}")
