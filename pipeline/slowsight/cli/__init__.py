"""The ``slowsight`` command: a thin front over `slowsight.Store`.

Only click is imported until a command runs, so that ``--help`` is instant.
"""

import click

from slowsight.cli import (
    align,
    check_gpu,
    classify,
    demo,
    evaluate,
    explore,
    export,
    labels,
    locate,
    maintenance,
    run,
    save,
    search,
    segments,
    select,
    status,
    subjects,
    timeline,
)
from slowsight.version import __version__

_TASKS = {
    "Bring footage in": (run.run, run.plan, subjects.preview, status.status, demo.demo),
    "Ask when, and for how long": (
        timeline.events,
        timeline.states,
        classify.classify,
        classify.predictions,
        segments.segments,
        timeline.summarise,
    ),
    "Ask where": (search.search, locate.locate, locate.overlaps, align.align, search.compare, subjects.track),
    "Watch and label": (explore.explore, select.select, labels.labels),
    "Take results away": (save.save, timeline.timeline, export.export, export.report),
    "Take one stage of a run": (run.ingest, run.fit, run.embed, run.index),
    "Judge models, and choose one": (evaluate.evaluate, evaluate.diagnose, status.use, check_gpu.check_gpu),
    "Look after a store": (maintenance.verify, maintenance.prune, maintenance.remove),
}


class _ByTask(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for task, commands in _TASKS.items():
            with formatter.section(task):
                formatter.write_dl([(f"{each.name:{width}}", each.get_short_help_str(200)) for each in commands])


@click.group(
    cls=_ByTask,
    commands=[command for commands in _TASKS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, prog_name="slowsight")
def main() -> None:
    """Ask unlabelled video when something happened, where else, for how long, and where an excerpt is from.

    Start with: slowsight run VIDEOS --store lab
    """
