"""Store clips' sketches, a piece to a file."""

from collections.abc import Sequence

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, batches
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.features.sketch import PIECE_FRAMES, sketch_of
from slowsight.settings.placement import device_here
from slowsight.store.features import sketch_item
from slowsight.store.kinds import SKETCH, SKETCH_VERSION
from slowsight.store.records import ClipRecord

_TASK_FRAMES = 1 << 11  # Short clips share a task of about this much work.


def lacking_pieces(corpus: Corpus, clips: Sequence[ClipRecord]) -> list[FrameRange]:
    """Return the frames of each piece of these clips' sketches that is not stored."""
    if not clips:
        return []
    pieces = [frames for clip in clips for frames in FrameRange.whole(clip).blocks(PIECE_FRAMES)]
    stored = corpus.storage.clip_versions(SKETCH, model=corpus.model_id, rule=str(SKETCH_VERSION))
    return [frames for frames in pieces if (frames.clip.id, frames.clip.version, str(_number(frames))) not in stored]


def store(corpus: Corpus, clips: Sequence[ClipRecord], engine: Engine, pieces: Sequence[FrameRange]) -> None:
    """Compute and write those of the pieces that belong to these clips. The store must be held."""
    names = {clip.name for clip in clips}
    longest_first = sorted((frames for frames in pieces if frames.clip.name in names), key=len, reverse=True)
    tasks = []
    for batch in batches(enumerate(longest_first), _TASK_FRAMES):
        task = Task(_write, corpus=corpus, pieces=[frames for _, frames in batch], device=engine.needs.device)
        tasks.append(task.needing("gpu"))
    engine.each(tasks, lambda _: None, len(tasks), "Describing frames")


def _number(piece: FrameRange) -> int:
    return piece.start // PIECE_FRAMES


def _write(corpus: Corpus, pieces: Sequence[FrameRange], device: str) -> None:
    for frames in pieces:
        item = sketch_item(frames.clip, corpus.model_id, _number(frames))
        corpus.storage.write_pack(item, sketch_of(corpus, frames, device_here(device)))
