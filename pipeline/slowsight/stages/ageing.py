"""The stage that drops old clips' frames. What can only be worked out from frames is worked out first."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from slowsight.annotations.moving import move_labels
from slowsight.annotations.upgrade import upgrade
from slowsight.core.errors import EngineError, SlowsightError, StoreError
from slowsight.core.logs import log
from slowsight.core.text import count
from slowsight.corpus.cameras import camera_of
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.finding_cameras import store_cameras
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.questions.events.jobs import MOTION
from slowsight.stages.kept import kept_for
from slowsight.stages.novelty import Unscored, score_new
from slowsight.store import classifiers
from slowsight.store.kinds import NOVELTY
from slowsight.store.records import ClipRecord, name_id
from slowsight.store.storage import Storage
from slowsight.upkeep.dropping import drop, ingested_before, sort_by_need
from slowsight.upkeep.prune import PrunedItem


class Ageing(NamedTuple):
    """The clips that lost their frames, the old clips that kept them with the reasons, and what was deleted."""

    dropped: list[str]
    kept: dict[str, str]
    items: list[PrunedItem]


def drop_old_frames(
    storage: Storage, older_than: float | None, engine: Callable[[], Engine], dry_run: bool = False
) -> Ageing:
    """Drop the frames of the clips that were ingested over ``older_than`` seconds ago. The store must be held.

    Without an age, this only finishes what an interrupted call began. ``engine`` is called only if there is work.
    """
    old = [] if older_than is None else ingested_before(Corpus(storage), older_than)
    if not old:
        return Ageing([], {}, drop(storage, [], dry_run))
    if not dry_run:
        upgrade(Corpus(storage))  # An earlier release would take the clips for damaged ones.
        move_labels(Corpus(storage))  # No run may yet have looked for them in the clips that replaced their footage.

    free, kept = sort_by_need(storage, old)
    kept |= _save_predictions(storage, free, engine, dry_run)
    clips = [clip for clip in free if clip.name not in kept]
    if clips and not dry_run:
        log.info("Dropping the frames of %s.", count(len(clips), "old clip"))
        store_cameras(Corpus(storage), engine)
        score_new(Corpus(storage), engine)
        _score_motion(Corpus(storage), clips, engine)
    items = drop(storage, clips, dry_run)

    after = Corpus(storage)
    kept |= {clip.name: "it has labels" for clip in clips if not dry_run and after.has_frames(clip)}
    return Ageing([clip.name for clip in clips if clip.name not in kept], kept, items)


def _score_motion(corpus: Corpus, clips: Sequence[ClipRecord], engine: Callable[[], Engine]) -> None:
    """Score these clips by motion too, on each camera for which that has been asked. It is too slow to do for all."""
    scored = {item.clip for item in corpus.storage.recorded(NOVELTY, by=name_id(MOTION))}
    cameras = {camera_of(corpus, clip).name for clip in corpus.clips if clip.id in scored}
    ranges = [FrameRange.whole(clip) for clip in clips if camera_of(corpus, clip).name in cameras]
    unscored = Unscored(corpus, ranges, MOTION)
    if unscored:
        unscored.store(engine())


def _save_predictions(
    storage: Storage, clips: Sequence[ClipRecord], engine: Callable[[], Engine], dry_run: bool
) -> dict[str, str]:
    """Store each kept classifier's bouts on these clips. Return why any must keep their frames, by name."""
    records = classifiers.read_all(storage).sound.values()
    if not (records and clips):
        return {}
    from slowsight.stages.final_bouts import store_final_bouts  # A store with no classifier need not wait for this.

    model_id = storage.pointer().current
    corpus = Corpus(storage, model_id)
    embedded = {clip.name for clip in corpus.clips_by_embedding()[0]} if model_id else set()
    kept: dict[str, str] = {}
    for record in records:
        its_clips = kept_for(corpus, record, list(clips))
        waiting = [clip.name for clip in its_clips if clip.name not in embedded]
        kept |= dict.fromkeys(waiting, f"the classifier {record.name!r} has yet to label it, which a run does")
        ready = [clip for clip in its_clips if clip.name in embedded]
        if dry_run or not ready:
            continue
        try:
            store_final_bouts(corpus, record, ready, engine())
        except (StoreError, EngineError):
            raise
        except SlowsightError as error:
            reason = f"the classifier {record.name!r} cannot label it. {str(error).removesuffix('.')}"
            kept |= {clip.name: reason for clip in ready}
    return kept
