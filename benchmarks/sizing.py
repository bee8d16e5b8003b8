"""What corpora too large to run here would take."""

import math
import pickle
from collections.abc import Callable, Sequence
from typing import Any

import slowsight
from benchmarks.common import coil32, command, data, markdown, one_core, scratch, timed
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.graph import Task, dask_graph
from slowsight.engines.threads import Threads
from slowsight.fitting.footage import split
from slowsight.fitting.layer import LayerFit
from slowsight.fitting.sizes import solving_memory
from slowsight.fitting.tune import Judge
from slowsight.hierarchy.network import Hierarchy
from slowsight.settings.fitting import FitSettings
from slowsight.stages import embed
from slowsight.store.records import ClipRecord

_HOURS, _FRAMES_AN_HOUR, _SHARD_FRAMES = 1000, 3600 * 30, 4096


def sizing() -> str:
    """Measured costs for each frame, multiplied out to 1,000 one-hour files at 30 frames a second."""
    with one_core(), scratch() as folder:
        store, hd = slowsight.open(folder / "all", workers=1), slowsight.open(folder / "hd", workers=1)
        store.run(data() / "video", report=False)
        run, decoding = (
            store.run(refit=True, seed=1, report=False),
            hd.ingest(data() / "video" / "imageio_cockatoo.mp4"),
        )
        frames = run["counts"]["frames_embedded"]
        stored, codes = (
            sum(path.stat().st_size for path in part.rglob("*") if path.is_file()) / frames
            for part in (folder / "all" / "clips", folder / "all" / "embeddings" / run["model"])
        )
    total, shards = _HOURS * _FRAMES_AN_HOUR, _HOURS * math.ceil(_FRAMES_AN_HOUR / _SHARD_FRAMES)

    def row(stage: str, rate: float, size: float, tasks_a_file: int) -> list[str]:
        counts = (total / rate / 3600, total * size / 1e9, shards + 5 * _HOURS, shards + tasks_a_file * _HOURS)
        return [stage, f"{rate:,.0f} frames/s, {size:,.0f} bytes a frame", *(f"{x:,.{int(x < 10)}f}" for x in counts)]

    rows = [
        row("Ingest of 720p H.264", decoding["counts"]["frames_ingested"] / decoding["timings"]["ingest"], stored, 2),
        ["Fit, default budget", f"{run['timings']['fit']:.0f} s on the 19 clips", "", "", "", ""],
        row("Embed", frames / run["timings"]["embed"], codes, 1),
    ]
    return markdown(["Stage", "Measured, one core", "Core-hours", "GB", "Files", "Tasks"], rows)


class _Tally(Threads):
    """Notes the size of each graph that it is given, and runs nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.tasks = self.largest = 0

    def _run(self, roots: Sequence[Task[Any]], *_: Callable[..., object]) -> list[Task[Any]]:
        graph = dask_graph(roots)
        self.tasks, self.largest = self.tasks + len(graph), max(self.largest, len(pickle.dumps(graph)))
        return []


def planning() -> str:
    """10⁹ frames of 64 × 64, as the records of 10,000 clips that have no data."""
    with scratch() as folder:
        small = slowsight.open(folder)
        small.run(coil32()[:2], pairs=500, holdout=0, report=False)
        corpus = small._corpus(None)
        model, like = corpus.model, corpus.clips[0].model_dump()
        records = [
            ClipRecord(**like | {"name": f"{n}", "digest": f"{n:032}", "frames": 100_000}) for n in range(10_000)
        ]

        def fitting(budget: str, engine: _Tally) -> None:
            settings = FitSettings.parse({"pairs": budget})
            plans = settings.plan(model.shape)
            clips = [corpus.footage(FrameRange.whole(clip), settings).clip for clip in records]
            parts = split(clips, [plan.settings for plan in plans], settings.holdout, settings.seed)
            judge = Judge.of(parts, plans, (), settings.seed)
            for plan in plans:
                layer = LayerFit(plan, Hierarchy((), "float32"), parts, settings, 1, 1, engine)
                trial = judge.trial(plan, plans[-1]) if plan.number > 1 else None
                engine._run([layer.graph_choosing_ridge(judge, trial) if trial else layer.graph()])

        stages: dict[str, Callable[[_Tally], None]] = {
            "Fit, default budget": lambda engine: fitting("auto", engine),
            "Fit, all pairs": lambda engine: fitting("all", engine),
            "Embed": lambda engine: embed.embed(corpus, model.depth(-1), records, engine, print),
        }
        rows = []
        for name, plan in stages.items():
            engine = _Tally()
            _, seconds = timed(lambda plan=plan, engine=engine: plan(engine))
            rows.append([name, f"{engine.tasks:,}", f"{engine.largest / 1e6:.1f}", f"{seconds:.0f}"])
    return markdown(["Stage", "Tasks", "Largest graph sent at once, MB", "Seconds to plan"], rows)


def pairs() -> str:
    with scratch() as folder:
        slowsight.open(folder).ingest(coil32(), size=32)
        run = command("fit", "--store", folder, "--preset", "paper", "--pairs", 2000)
    estimate = max(map(solving_memory, FitSettings.parse({"preset": "paper", "pairs": 2000}).plan((32, 32, 1))))
    return f"Its peak memory is {run.peak / 1e9:.1f} GB. The estimate for its largest solve is {estimate / 1e9:.1f} GB."
