"""Store the backgrounds that a fit or an embedding needs, so that its tasks do not each estimate them again."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from slowsight.corpus.backgrounds import Backgrounds
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.settings.fitting import Background
from slowsight.store.records import ClipRecord
from slowsight.store.storage import Storage


def store_backgrounds(
    storage: Storage, clips: Sequence[ClipRecord], setting: Background | None, engine: Engine
) -> None:
    """Estimate and write the backgrounds that these clips lack."""
    if setting:
        storage.check_lease()
        wanted = [Backgrounds.of(storage, clip, setting) for clip in clips]
        lacking = list(compress(wanted, storage.files.each(lambda each: not storage.is_committed(each.item), wanted)))
        engine.each((Task(_write, backgrounds=each) for each in lacking), lambda _: None, len(lacking), "Backgrounds")


def _write(backgrounds: Backgrounds) -> None:
    storage, item, count = backgrounds.storage, backgrounds.item, backgrounds.count
    axes = ("window", "y", "x", "channel")
    writer = storage.writer(item, "background", axes, backgrounds.clip.shape, "uint8", count)
    for start in range(0, count, writer.shard_rows):
        writer.write(start, backgrounds.estimate(np.arange(start, min(start + writer.shard_rows, count))))
    writer.finish(count)
    storage.write_attributes(item)  # Written last, this is what makes it count.
