"""Writing an answer as a file that the page then downloads."""

import shutil
from functools import partial
from pathlib import Path
from typing import Literal

import pandas as pd

from slowsight.core.errors import SettingsError
from slowsight.core.table_writing import write_csv
from slowsight.core.text import printable
from slowsight.explorer.backend.answers import Answers, Shown
from slowsight.explorer.backend.held import HeldStore, exactly
from slowsight.explorer.backend.learned import under_present_names
from slowsight.explorer.backend.wording import fields_called
from slowsight.output.display.origin import coverage_of

# The limits of one download of clips.
MOST_CLIPS = 200
MOST_CLIP_FRAMES = 30_000


class Exports:
    def __init__(self, store: HeldStore, answers: Answers) -> None:
        self._store = store
        self._methods = store.methods
        self._answers = answers

    def write(
        self,
        folder: Path,
        shown: Shown,
        form: Literal["table", "summary", "clips"],
        every: str | None = None,
        pad: str | None = None,
    ) -> Path:
        """Write what the page shows into an empty folder as a CSV, a summary by period, or a ZIP of clips."""
        answer = self._answers.get(shown.answer)
        name = answer.kind
        renamed = partial(under_present_names, self._store.corpus(), answer)
        table = self._answers.table(shown)
        has_zeros_to_report = form == "summary" and coverage_of(table) is not None
        if table.empty and not has_zeros_to_report:
            raise SettingsError(f"No {name} are shown, so there is nothing to export.")
        if form == "table":
            return write_table(renamed(table), folder / f"{name}.csv")
        with fields_called(every="Length of a period", pad="Extra time at each end"):
            if form == "clips":
                return self._zip_clips(renamed(table), folder / name, pad)
            summary = self._methods.summarise(table, every, within=self._within(shown))
        return write_table(renamed(summary), folder / f"{name}-summary.csv")

    def _within(self, shown: Shown) -> list[str] | None:
        """Return the clips that a summary speaks for, so that those which the filter hides get no zeros."""
        if shown.clips is None:
            return None
        names = self._answers.clips_of(shown)
        if not names:
            raise SettingsError("None of the listed clips was examined, so there is nothing to export.")
        return exactly(names)

    def _zip_clips(self, bouts: pd.DataFrame, folder: Path, pad: str | None) -> Path:
        """Save bouts as clips in a new folder, and replace the folder by a ZIP file."""
        frames = int((bouts["stop_frame"] - bouts["start_frame"]).sum())
        if len(bouts) > MOST_CLIPS or frames > MOST_CLIP_FRAMES:
            raise SettingsError(
                f"These are {len(bouts):,} clips of {frames:,} frames, and a download takes at most {MOST_CLIPS} "
                f"of {MOST_CLIP_FRAMES:,}. Tick some of them, or filter the clips."
            )
        self._methods.save(bouts, folder, pad=pad)
        archive = shutil.make_archive(str(folder), "zip", folder.parent, folder.name)
        shutil.rmtree(folder)
        return Path(archive)


def write_table(table: pd.DataFrame, path: Path) -> Path:
    """Write CSV with a byte-order mark, without which Excel misreads UTF-8."""
    printable_table = table.map(_printable_cell)
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        write_csv(printable_table.rename(columns=_printable_cell), file)
    return path


def _printable_cell(cell: object) -> object:
    return printable(cell) if isinstance(cell, str) else cell
