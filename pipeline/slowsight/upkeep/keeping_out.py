"""Keep removed sources out of later runs, and let them in again."""

from collections.abc import Sequence
from contextlib import suppress

from slowsight.core.errors import SettingsError
from slowsight.core.text import suggestion
from slowsight.corpus.names import spelling
from slowsight.corpus.sameness import sampled_hash
from slowsight.corpus.vanished import IN_MEMORY
from slowsight.sources import discovery, listing, lookup
from slowsight.sources.errors import UnreachableError
from slowsight.sources.sources import Source
from slowsight.store.kept_out import KeptOutChange, KeptOutSource, kept_out_journal, kept_out_sources
from slowsight.store.records import SourceRecord
from slowsight.store.storage import Storage
from slowsight.upkeep.globs import matching


def as_kept_out(record: SourceRecord) -> KeptOutSource:
    """Describe a stored source as it is now, since it may have grown after the last run."""
    source = None if record.address.startswith(IN_MEMORY) else source_if_there(record.address)
    if source is None:
        return KeptOutSource.model_validate(record.model_dump(include=set(KeptOutSource.model_fields)))
    return described(source, record.name)


def described(source: Source, name: str) -> KeptOutSource:
    content = sampled_hash(source) or ""
    return KeptOutSource(name=name, address=source.address, size=source.size, hash=content, stamp=source.stamp)


def source_if_there(location: str) -> Source | None:
    """Return the source at a path or URL, or None if there is none or it cannot be looked for."""
    with suppress(OSError, UnreachableError):
        return lookup.source_at(listing.address_of(location))
    return None


def keep_out(storage: Storage, sources: Sequence[KeptOutSource]) -> None:
    kept_out_journal(storage).append(KeptOutChange(kept_out=list(sources)))


def let_in(storage: Storage, names: Sequence[str]) -> list[str]:
    """Let in the sources of these names, paths, folders or globs, and return their addresses."""
    kept_out = kept_out_sources(storage)
    named: dict[KeptOutSource, None] = {}
    for name in names:
        named |= dict.fromkeys(_named(kept_out, name))
    kept_out_journal(storage).append(KeptOutChange(let_in=list(named)))
    return sorted({source.address for source in named})


def _named(kept_out: Sequence[KeptOutSource], name: str) -> list[KeptOutSource]:
    """Return the sources that a name means, by the strictest rule that finds any. Raise if there are none."""
    typed = {spelling(name), spelling(listing.address_of(name))}
    exact = [source for source in kept_out if typed & {spelling(source.name), spelling(source.address)}]
    if exact:
        return exact
    names = matching(name, [source.name for source in kept_out])
    by_glob = [source for source in kept_out if source.name in names]
    by_folder = [source for source in kept_out if name and discovery.covers(name, [source.address])]
    found = by_glob or by_folder or _moved_to(kept_out, name)
    if found:
        return found
    hint = suggestion(name, [source.name for source in kept_out]) or " `slowsight status` lists those that are."
    raise SettingsError(f"No source {name!r:.200} is kept out.{hint}")


def _moved_to(kept_out: Sequence[KeptOutSource], path: str) -> list[KeptOutSource]:
    """Return the sources that have the content of the file at a path."""
    source = source_if_there(path)
    content = sampled_hash(source) if source else None
    return [kept for kept in kept_out if kept.hash == content]
