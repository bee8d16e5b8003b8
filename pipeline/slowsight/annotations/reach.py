"""What ``within`` means for zones and metadata, which hold for whole clips, and for clips that are yet to come."""

from collections.abc import Sequence
from pathlib import Path

from slowsight.core.errors import SettingsError
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.targets import WholeNames
from slowsight.corpus.within import Within, names_in, scope
from slowsight.store.records import ClipRecord


def whole_clips(corpus: Corpus, within: Within, among: Sequence[ClipRecord] = ()) -> list[ClipRecord]:
    """Return the clips that ``within`` means. Raise if it means only part of one.

    ``among`` may hold the only clips that it can mean, which saves going through all the others.
    """
    ranges = scope(corpus, among or corpus.clips, within)
    for frames in ranges:
        if len(frames) < frames.clip.frames:
            raise SettingsError(
                f"within={within!r:.200} is only part of {frames.clip.name}, and this holds for whole clips. "
                "Leave out the range."
            )
    return [frames.clip for frames in ranges]


def clips_by_text(corpus: Corpus, names: WholeNames, within: Within) -> dict[str, list[ClipRecord]]:
    """Return texts that each stand alone, with their clips. Texts that narrow each other give way to whole names."""
    usable = {clip.name for clip in corpus.clips}
    by_text = {}
    for text in names_in(within) or ():
        named = [clip for clip in corpus.names.matching(text) if clip.name in usable]
        by_text[text] = whole_clips(corpus, text, among=named)
    if len(by_text) > 1:
        together = whole_clips(corpus, list(by_text))
        if len(together) < len({clip.name for clips in by_text.values() for clip in clips}):
            return {name: names.clips([name]) for name in names.of(together)}
    return by_text


def lasting_pattern(corpus: Corpus, text: str) -> str:
    """Return a pattern that means the same from any working folder."""
    if corpus.names.meant(text) or not corpus.names.in_folder(text):
        return text
    folder = Path(text).expanduser().absolute()
    return str(folder) if corpus.names.in_folder(str(folder)) else text
