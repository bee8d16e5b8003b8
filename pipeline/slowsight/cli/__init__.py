"""The ``slowsight`` command: a thin front over `slowsight.Store`.

The commands that ask a question are built from the registry, in `questions`. The other commands have modules here.
Nothing heavy is imported until a command runs, so that ``--help`` is instant.
"""

import atexit
import gc
from typing import Any

import click

from slowsight.api.questions import QuestionMethods
from slowsight.api.registry import HelpSection, questions_of
from slowsight.cli import (
    check_gpu,
    demo,
    encode,
    explore,
    export,
    labels,
    metadata,
    plan,
    preview,
    run,
    save,
    status,
    upkeep,
    zones,
)
from slowsight.cli.questions import command_for
from slowsight.version import __version__

_OTHER_COMMANDS = {
    HelpSection.BRING_IN: [run.run, plan.plan, preview.preview, status.status, demo.demo],
    HelpSection.DESCRIBE: [
        *(zones.zones, zones.add_zones, zones.remove_zones),
        *(metadata.metadata, metadata.add_metadata, metadata.add_scale, metadata.remove_metadata),
    ],
    HelpSection.LABEL: [explore.explore, labels.labels],
    HelpSection.TAKE_AWAY: [save.save, export.timeline, export.export, export.export_tracks, export.report],
    HelpSection.STAGES: [run.ingest, run.fit, run.embed, run.index, encode.encode],
    HelpSection.JUDGE: [status.use, check_gpu.check_gpu],
    HelpSection.UPKEEP: [upkeep.verify, upkeep.prune, upkeep.remove, upkeep.let_in],
}

_HELP = """Ask unlabelled video when something happened, where else, for how long, and where an excerpt is from.

Start with: slowsight run VIDEOS --store lab
"""
_LONGEST_SUMMARY = 200  # Characters. Click would cut a command's line in --help much shorter.
_COLLECTIONS_BEFORE_FULL = 100  # Of young garbage. Python's own 10 makes several full ones during the imports.


class _Program(click.Group):
    """A group whose ``--help`` lists the commands in sections."""

    def __init__(self, sections: dict[HelpSection, list[click.Command]]) -> None:
        settings = {"help_option_names": ["-h", "--help"], "max_content_width": 110}
        super().__init__("slowsight", help=_HELP, context_settings=settings)
        self._sections = sections
        for commands in sections.values():
            for command in commands:
                self.add_command(command)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Run as the whole process. Searching the libraries' objects for garbage would take a third of a short one."""
        gc.set_threshold(*gc.get_threshold()[:2], _COLLECTIONS_BEFORE_FULL)
        atexit.register(gc.freeze)
        return super().__call__(*args, **kwargs)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(len(name) for name in self.commands)
        for section, commands in self._sections.items():
            rows = [(f"{command.name:{width}}", command.get_short_help_str(_LONGEST_SUMMARY)) for command in commands]
            with formatter.section(section.value):
                formatter.write_dl(rows)


def build_program() -> click.Group:
    """Return the program, with a command for each question that is registered."""
    sections: dict[HelpSection, list[click.Command]] = {section: [] for section in HelpSection}
    for question in questions_of(QuestionMethods):
        sections[question.section].append(command_for(question))
    for section, commands in _OTHER_COMMANDS.items():
        sections[section] += commands
    add_version = click.version_option(__version__, prog_name="slowsight")
    return add_version(_Program(sections))


main = build_program()
