"""`verify`, `prune` and `remove`."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from datetime import timedelta
from functools import cache
from typing import Any

from slowsight.annotations.moving import move_labels
from slowsight.api.arguments import require_count
from slowsight.api.base import StoreBase
from slowsight.core.errors import SettingsError, StoreError
from slowsight.corpus.corpus import Corpus
from slowsight.settings.age import age_in_seconds
from slowsight.store import arrivals
from slowsight.store.storage import Storage


class UpkeepMethods(StoreBase):
    def verify(self, *, repair: bool = False) -> dict[str, Any]:
        """Check every record, and read all frames, models and embeddings.

        Parameters
        ----------
        repair
            Whether to put back lost records, and mark damaged data for the next run to rebuild.

        Returns
        -------
        dict
            How much was ``checked``, a list of what is ``damaged``, and whether that was ``marked`` or repaired.

        Examples
        --------
        >>> slowsight.open("lab").verify()
        {'checked': {'clips': 3, 'models': 1, 'embeddings': 3}, 'damaged': [], 'marked': False}
        """
        from slowsight.upkeep.verify import verify

        storage = self._existing()
        lock = storage.writing(self._connection.wait) if repair else nullcontext()
        with lock, self._engine() as engine:
            return verify(storage, engine, repair)

    def prune(
        self, *, older_than: str | timedelta | None = None, keep: int = 0, dry_run: bool = False
    ) -> dict[str, Any]:
        """Delete old models, replaced versions of clips, and what killed runs left. Your own files stay.

        Parameters
        ----------
        older_than
            Also drop the frames and features of the clips that were ingested longer ago than this, such as ``"30d"``.
            Their events, tracks, labels and predictions stay. So do the frames that labels or a kept classifier need.
        keep
            How many of the newest old models to keep, besides the current model and a refit under way.
        dry_run
            Whether only to list what would be deleted.

        Returns
        -------
        dict
            The ``models`` deleted, the totals of ``files`` and ``bytes``, and the ``items``, each with its reason.
            ``clips`` are those that lost their frames, and ``kept`` says why any old ones did not.

        Examples
        --------
        >>> slowsight.open("lab").prune(dry_run=True)["items"]
        []
        >>> slowsight.open("lab").prune(older_than="0s")["clips"]
        ['day0.mp4', 'day1.mp4', 'day2.mp4']
        """
        from slowsight.stages.ageing import drop_old_frames
        from slowsight.upkeep.prune import prune

        require_count("keep", keep, least=0)
        seconds = None if older_than is None else age_in_seconds("older_than", older_than)
        storage = self._existing()
        with self._deleting(storage, dry_run), ExitStack() as resources:
            engine = cache(lambda: resources.enter_context(self._engine()))  # It is started only if there is work.
            pruned = prune(storage, keep, dry_run)
            ageing = drop_old_frames(storage, seconds, engine, dry_run)
        # A dry run finds the embeddings of an old model on an old clip twice.
        listed = {item.path for item in pruned.items}
        items = pruned.items + [item for item in ageing.items if item.path not in listed]
        return {
            "models": pruned.models,
            "clips": ageing.dropped,
            "kept": [{"clip": name, "reason": reason} for name, reason in ageing.kept.items()],
            "files": sum(item.files for item in items),
            "bytes": sum(item.bytes for item in items),
            "items": [item._asdict() for item in items],
            "dry_run": dry_run,
        }

    def remove(
        self,
        names: str | Iterable[str] = (),
        *,
        vanished: bool = False,
        classifier: str | None = None,
        apart: bool = False,
        dry_run: bool = False,
    ) -> dict[str, Any]:
        """Delete clips, with their labels and all that was made from them. Models and kept classifiers stay.

        The sources themselves are not touched, so a run that finds them reads them again.

        Parameters
        ----------
        names
            Clips or sources. With ``vanished``, also folders whose missing sources are gone for good.
        vanished
            Whether to remove the sources that have vanished. A source whose folder is empty or missing is kept,
            because its disk may not be mounted, unless the folder is among the ``names``.
        classifier
            A kept classifier to delete, with its labels and its bouts.
        apart
            Whether to delete only labels that are kept apart: the labels of the ``names``, or else all such labels.
        dry_run
            Whether only to list what would be deleted.

        Returns
        -------
        dict
            The ``sources``, ``clips`` and ``items`` removed, and the vanished sources that were ``kept``. ``labels``
            has the stored labels that go with the clips, as rows that `add_labels` can take back.
            ``classifiers`` lists the kept classifiers that learned from the clips, and go on without them.

        Examples
        --------
        >>> slowsight.open("lab").remove("day2.mp4")["clips"]
        ['day2.mp4']
        """
        from slowsight.upkeep.remove import remove, remove_apart

        if isinstance(names, str | os.PathLike):
            names = [names]
        names = [os.fspath(name) for name in names]
        if apart and (vanished or classifier):
            raise SettingsError("apart removes only labels. Remove vanished sources or a classifier in another call.")
        if not (names or vanished or classifier or apart):
            raise SettingsError(
                "Nothing was given to remove. Name clips or a classifier, or ask for the vanished ones."
            )
        storage = self._existing()
        with self._deleting(storage, dry_run):
            if not dry_run and arrivals.read(storage):  # A run was stopped before it had moved the labels.
                with suppress(OSError, StoreError):
                    move_labels(Corpus(storage))
            if apart:
                return remove_apart(storage, names, dry_run)
            return remove(storage, names, vanished, dry_run, classifier)

    def _deleting(self, storage: Storage, dry_run: bool) -> AbstractContextManager[object]:
        """Hold the store's lock for a deletion. A dry run needs no lock."""
        if dry_run:
            return nullcontext()
        return storage.writing(self._connection.wait, only_deleting=True)
