"""Score the footage that has no scores yet and store them, so that a question about events only reads them."""

from collections.abc import Callable, Sequence

from slowsight.core.errors import DamagedStoreError, StoreError
from slowsight.core.logs import log
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.questions.events.blocks import CameraBlocks
from slowsight.questions.events.jobs import APPEARANCE, Jobs
from slowsight.store import root


class Unscored:
    """The blocks in and beside some ranges whose scores are not stored, or were made with another memory."""

    def __init__(self, corpus: Corpus, ranges: Sequence[FrameRange] | None = None, by: str = APPEARANCE) -> None:
        if ranges is None:
            ranges = [FrameRange.whole(clip) for clip in corpus.clips if corpus.has_frames(clip)]
        self._corpus = corpus
        self._jobs = Jobs(corpus, by)
        self._blocks: list[tuple[CameraBlocks, int]] = []
        for camera, asked in self._jobs.cameras(ranges):
            needed = sorted({other for index in asked for other in camera.around(index, 1)})
            self._blocks += [(camera, index) for index in needed if not self._jobs.is_stored(camera, index)]

    def __bool__(self) -> bool:
        return bool(self._blocks)

    def store(self, engine: Engine) -> None:
        """Compute and store the scores. The store must be held."""
        from slowsight.questions.events.scoring import store_scores  # An idle run need not wait for SciPy.

        storage = self._corpus.storage
        jobs = (self._jobs.job(camera, index) for camera, index in self._blocks)
        tasks = (Task(store_scores, corpus=self._corpus, job=job) for job in jobs)
        engine.each(tasks, lambda _: None, len(self._blocks), "Scoring patches")
        for camera, index in self._blocks:
            for item in self._jobs.outdated(camera, index):
                storage.delete(item)


def score_new(corpus: Corpus, engine: Callable[[], Engine]) -> None:
    """Store the scores by appearance that any clip with frames lacks. The store must be held.

    ``engine`` is called only if there is work.
    """
    unscored = Unscored(corpus)
    if unscored:
        unscored.store(engine())


def score_if_free(corpus: Corpus, ranges: Sequence[FrameRange], by: str, engine: Engine) -> None:
    """Store the scores that a question needs, unless the store is busy, cannot be written or has an older format."""
    unscored = Unscored(corpus, ranges, by)
    if not unscored or root.stated_format(corpus.storage.files) != root.FORMAT:
        return
    try:
        with corpus.storage.writing():
            unscored.store(engine)
    except DamagedStoreError:
        raise
    except StoreError:
        log.info("The store is busy or cannot be written, so this question's scores are not kept.")
