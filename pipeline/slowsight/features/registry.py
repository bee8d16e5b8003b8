"""The sources of features, and where each one's vectors are stored."""

from collections.abc import Sequence

from slowsight.core.errors import SettingsError
from slowsight.corpus.corpus import Corpus
from slowsight.features.encoded import encoded_source, encoder_records
from slowsight.features.layers import COARSE, FINE, MOTION
from slowsight.features.source import FeatureSource, by_pass
from slowsight.store.features import versions_tag

# Every question imports this list, so a source's module imports heavy libraries only when it computes.
SOURCES: list[FeatureSource] = [
    FINE,
    COARSE,
    MOTION,
]


def sources_by_name(corpus: Corpus) -> dict[str, FeatureSource]:
    """Return the sources that every store has, and those that `encode` has added to this one."""
    encoded = map(encoded_source, encoder_records(corpus).values())
    return {source.name: source for source in (*SOURCES, *encoded)}


def require_known(corpus: Corpus, by: str) -> None:
    """Raise unless a question can go by this name."""
    sources = [name for name in sources_by_name(corpus) if name != MOTION.name]
    if by not in ("appearance", MOTION.name, *sources):
        raise SettingsError(
            f"by should be appearance or motion, or a source of features ({', '.join(sources)}), not {by!r:.40}. "
            "`slowsight encode` adds a source."
        )


def stored_with(source: FeatureSource) -> list[FeatureSource]:
    """Return the sources that are computed and stored together with a source, itself included."""
    return [other for other in SOURCES if other.compute == source.compute]


def versions_of(sources: Sequence[FeatureSource]) -> dict[str, int]:
    return {source.name: source.version for source in sources}


def current_tags() -> set[str]:
    """Return the tags of the stored features that are still read. Those with any other tag are out of date."""
    return {versions_tag(versions_of(sources)) for sources in by_pass(SOURCES)}
