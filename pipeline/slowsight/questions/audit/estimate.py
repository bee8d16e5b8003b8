"""Each label's time, with its limits, precision and recall, from the answers to an audit."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from slowsight.core.errors import SettingsError
from slowsight.core.logs import log
from slowsight.core.text import count, short_list, suggestion
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.metadata import metadata_of
from slowsight.questions.audit.answers import Checked
from slowsight.questions.audit.limits import limits
from slowsight.questions.audit.sampling import seconds_in, strata_for
from slowsight.questions.audit.strata import Population, Share

_FIGURES = ["seconds", "low", "high", "precision", "recall", "predicted", "observed", "checked"]
_NOT = "not "  # The label "not X" holds wherever X does not, whether or not an answer says so.


@dataclass
class Cell:
    """The part of one stratum that lies in one group, and the frames that were checked in it."""

    shares: list[Share] = field(default_factory=list)
    checked: list[Checked] = field(default_factory=list)


def estimate(corpus: Corpus, population: Population, checked: Sequence[Checked], per: str | None) -> pd.DataFrame:
    """Return a row for each label, or with ``per`` for each group and label."""
    column, group_of = _groups(corpus, population, per)
    cells = {group: defaultdict[int, Cell](Cell) for group in group_of.values()}
    for stratum, shares in enumerate(strata_for(population, len(checked))):
        for share in shares:
            cells[group_of[share.clip.name]][stratum].shares.append(share)
    for frame in checked:
        cells[group_of[frame.pick.share.clip.name]][frame.pick.stratum].checked.append(frame)

    spellings = population.spellings | {label: label for label in _new_labels(population, checked)}
    rows = []
    for group, cell_by_stratum in cells.items():
        for label, spelling in spellings.items():
            figures = _figures(list(cell_by_stratum.values()), label, spellings)
            rows.append({column: group, "label": spelling} | figures)
    first_columns = [column] if column else []
    table = pd.DataFrame(rows, columns=[*first_columns, "label", *_FIGURES])
    return table if population.is_timed else table.rename(columns={"seconds": "frames"})


def group_columns(columns: Iterable[str]) -> list[str]:
    """Return those columns of the metadata that ``per`` may name. The others have the name of one of the result's."""
    return sorted(set(columns) - {"label", *_FIGURES})


def _groups(corpus: Corpus, population: Population, per: str | None) -> tuple[str, dict[str, Hashable]]:
    """Return the column that ``per`` names, and each clip's value in it. Without ``per``, all clips are one group."""
    clips = {share.clip.name: share.clip for share in population.shares}
    if per is None:
        return "", dict.fromkeys(clips)
    if per.strip().casefold() == "clip":
        return "clip", {name: name for name in clips}
    metadata = {name: metadata_of(corpus, clip) for name, clip in clips.items()}
    columns = {column.casefold(): column for cells in metadata.values() for column in cells}
    column = columns.get(per.strip().casefold())
    allowed = group_columns(columns.values())
    if column is None or column not in allowed:
        choices = short_list(["clip", *allowed])
        raise SettingsError(f"per should be one of {choices}, not {per!r:.60}. `add_metadata` adds columns.")
    return column, {name: cells.get(column) for name, cells in metadata.items()}


def _new_labels(population: Population, checked: Sequence[Checked]) -> list[str]:
    """Return the labels that only the answers have, with a warning, since they may be mistyped."""
    uses = Counter[str]()
    for frame in checked:
        uses.update(frame.seen or ())
    new = sorted(set(uses) - set(population.spellings))
    for label in new:
        log.warning(
            "The bouts have no label %r, which is in %s. It gets a row of its own.%s",
            label,
            count(uses[label], "answer"),
            suggestion(label, population.spellings.values()),
        )
    return new


def _figures(cells: Sequence[Cell], label: str, known: Collection[str]) -> dict[str, float]:
    """Return one row. A frame of which the checker was unsure counts against each limit."""
    sizes = np.array([seconds_in(cell.shares) for cell in cells])
    samples = np.array([len(cell.checked) for cell in cells])
    predicted = np.array([seconds_in([share for share in cell.shares if label in share.labels]) for cell in cells])
    # For each cell, the sure answers by whether the checker saw the label, and by whether the table has it.
    counts = np.zeros((len(cells), 2, 2))
    for number, cell in enumerate(cells):
        for frame in cell.checked:
            if frame.seen is not None:
                is_seen = _holds(label, frame.seen, known)
                counts[number, int(is_seen), int(label in frame.pick.share.labels)] += 1
    sure = counts.sum(axis=(1, 2))
    hits = counts[:, 1].sum(axis=1)
    unsure = samples - sure

    is_answered = sure > 0
    seconds_per_answer = sizes[is_answered] / sure[is_answered]
    confusion = np.tensordot(seconds_per_answer, counts[is_answered], axes=1)
    seen_seconds = confusion[1].sum()
    return {
        "seconds": seen_seconds + predicted[~is_answered].sum(),  # Where nothing was checked, the table stands.
        "low": limits(sizes, samples, hits)[0],
        "high": limits(sizes, samples, hits + unsure)[1],
        "precision": _ratio(confusion[1, 1], confusion[:, 1].sum()),
        "recall": _ratio(confusion[1, 1], seen_seconds),
        "predicted": predicted.sum(),
        "observed": sizes.sum(),
        "checked": int(samples.sum()),
    }


def _holds(label: str, seen: Collection[str], known: Collection[str]) -> bool:
    opposite = label.removeprefix(_NOT)
    if opposite != label and opposite in known:
        return opposite not in seen
    return label in seen


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else np.nan
