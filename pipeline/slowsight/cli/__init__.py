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


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="slowsight")
def main() -> None:
    """Learn from unlabelled video what makes two frames the same.

    Start with: slowsight run VIDEOS --store lab
    """


_QUESTIONS = (search, timeline, labels, classify, segments, locate, align, select, save)

for module in (run, subjects, status, explore, *_QUESTIONS, evaluate, export, maintenance, check_gpu, demo):
    for command in vars(module).values():
        if isinstance(command, click.Command):
            main.add_command(command)
