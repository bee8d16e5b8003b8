"""`verify`, `prune`, `remove` and `let_in`."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from datetime import timedelta
from functools import cache
from typing import Any

from slowsight.annotations.moving import move_labels
from slowsight.api.arguments import require_count, require_text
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
        ['day1.mp4', 'day2.mp4', 'day3.mp4']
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
        encoder: str | None = None,
        apart: bool = False,
        keep_out: bool = False,
        dry_run: bool = False,
    ) -> dict[str, Any]:
        """Delete clips, with their labels and all that was made from them. Models and kept classifiers stay.

        The sources themselves are never touched, so a run that finds them reads them again, unless they are kept out.

        Parameters
        ----------
        names
            Clips, sources, or globs of their names or paths. A clip's own name is never taken for a glob.
            With ``vanished``, a glob or a folder means only its missing sources, and says that they are gone for good.
        vanished
            Whether to remove the sources that have vanished. A source whose folder is empty or missing is kept,
            because its disk may not be mounted, unless the folder is among the ``names``.
        classifier
            A kept classifier to delete, with its labels and its bouts.
        encoder
            A name that `encode` was given. Its vectors are deleted, and runs no longer keep it up to date.
        apart
            Whether to delete only labels that are kept apart: the labels of the ``names``, or else all such labels.
        keep_out
            Whether later runs should pass over these sources, until `let_in` names them. The ``names`` may then also
            be paths of sources that are not in the store.
        dry_run
            Whether only to list what would be deleted.

        Returns
        -------
        dict
            The ``sources``, ``clips`` and ``items`` removed, the sources ``kept_out``, and the vanished sources that
            were ``kept``. ``labels`` has the stored labels that go with the clips, as rows for `add_labels`.
            ``classifiers`` lists the kept classifiers that learned from the clips, and go on without them.

        Examples
        --------
        >>> slowsight.open("lab").remove("day2.mp4")["clips"]
        ['day2.mp4']
        >>> slowsight.open("lab").remove("day*", dry_run=True)["clips"]
        ['day1.mp4', 'day3.mp4']
        """
        from slowsight.upkeep.remove import remove, remove_apart

        names = _as_texts(names)
        if encoder is not None:
            require_text("encoder", encoder)
        if keep_out and (apart or not (names or vanished)):
            raise SettingsError("keep_out is for sources, and none is to be removed. Name clips, without apart.")
        if apart and (vanished or classifier or encoder):
            raise SettingsError("apart removes only labels. Remove vanished sources or a classifier in another call.")
        if not (names or vanished or classifier or encoder or apart):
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
            return remove(storage, names, vanished, dry_run, classifier, keep_out, encoder)

    def let_in(self, names: str | Iterable[str]) -> list[str]:
        """Let sources in again that `remove` has kept out. The next run that finds them reads them.

        Parameters
        ----------
        names
            The sources' names or paths, their folders, or globs. ``"*"`` means all of them.

        Returns
        -------
        list of str
            The addresses of the sources.

        Examples
        --------
        >>> store = slowsight.open("lab")
        >>> removed = store.remove("day2.mp4", keep_out=True)
        >>> store.status()["kept_out"] == store.let_in("day2.mp4") == removed["sources"]
        True
        """
        from slowsight.upkeep.keeping_out import let_in

        names = _as_texts(names)
        if not names:
            raise SettingsError("Name the sources to let in. `slowsight status` lists those that are kept out.")
        return let_in(self._existing(), names)

    def _deleting(self, storage: Storage, dry_run: bool) -> AbstractContextManager[object]:
        """Hold the store's lock for a deletion. A dry run needs no lock."""
        if dry_run:
            return nullcontext()
        return storage.writing(self._connection.wait, only_deleting=True)


def _as_texts(names: str | Iterable[str]) -> list[str]:
    if isinstance(names, str | os.PathLike):
        names = [names]
    return [os.fspath(name) for name in names]
