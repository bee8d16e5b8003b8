"""Keeping what was worked out about all of a corpus's clips."""

from collections.abc import Callable
from functools import wraps
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

from slowsight.corpus.corpus import Corpus

T = TypeVar("T")
C = TypeVar("C", bound=Corpus)

_KEPT_STORES = 4


class LatestResults(Generic[T]):
    """The result of the latest call for each of a few stores, which the next can use although it has a new corpus.

    A store that stays open gives the very same objects for records that have not changed, so they compare at once.
    """

    def __init__(self) -> None:
        self._by_store: dict[str, tuple[object, T]] = {}

    def of(self, corpus: Corpus, inputs: object, compute: Callable[[], T]) -> T:
        """Return ``compute()``, or the latest result if its ``inputs`` were equal. It must depend on nothing else."""
        address = corpus.storage.address
        latest = self._by_store.get(address)
        if latest is None or latest[0] != inputs:
            latest = inputs, compute()
        # The dict is replaced and not changed, since several threads may be here at once.
        others = [entry for entry in self._by_store.items() if entry[0] != address]
        self._by_store = dict([*others, (address, latest)][-_KEPT_STORES:])
        return latest[1]


def once_per_corpus(function: Callable[[C], T]) -> Callable[[C], T]:
    """Keep a function's result for as long as its corpus lives. The result must not refer to the corpus."""
    results = WeakKeyDictionary[C, T]()

    @wraps(function)
    def remembering(corpus: C) -> T:
        if corpus not in results:
            results[corpus] = function(corpus)
        return results[corpus]

    return remembering


def once_per_listing(function: Callable[[Corpus], T]) -> Callable[[Corpus], T]:
    """Keep a result that goes only by the clips, their zones and their metadata, in the corpus's ``derived``.

    A result that goes by the zones must also be named in `derived_without_zones`.
    """

    @wraps(function)
    def remembering(corpus: Corpus) -> T:
        if remembering not in corpus.derived:
            corpus.derived[remembering] = function(corpus)
        result: T = corpus.derived[remembering]
        return result

    return remembering
