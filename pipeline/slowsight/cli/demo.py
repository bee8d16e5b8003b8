"""The command `demo`."""

import shutil
import sys
from pathlib import Path

import click

from slowsight.cli.common import (
    Outcome,
    reporting,
)
from slowsight.cli.printing import Data, quoted
from slowsight.text import paragraphs, table


@click.command()
@click.option("--folder", metavar="DIR", help="Leave the videos and the store in this new folder.")
@reporting
def demo(folder: str | None) -> Outcome:
    """Run the whole pipeline on generated videos, offline."""
    from slowsight.cli.demo_footage import demonstrate

    scores = demonstrate(folder)
    return Outcome(scores, _demo(scores))


def _program() -> str:
    """`make demo` runs a command that is not on the PATH."""
    return "slowsight" if shutil.which("slowsight") else quoted(str(Path(sys.executable).with_name("slowsight")))


def _demo(scores: Data) -> str:
    rows = [
        ["Raw pixels", f"{scores['pixels']:.1%}"],
        ["slowsight", f"{scores['slowsight']:.1%}"],
        ["Chance", f"{1 / scores['unseen_clips']:.1%}"],
    ]
    return paragraphs(
        f"Fitted without labels on {scores['fitted_clips']} clips. "
        f"Then, for {scores['unseen_clips']} clips cut from other photographs,\n"
        f"each frame was matched to the nearest of {scores['shots']} labelled frames from each clip.",
        table(["", "right clip"], rows),
        f"Now try your own footage: {_program()} run VIDEOS --store lab",
    )
