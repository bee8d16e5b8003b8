"""Writing the rows of a table into a folder, as clips and images."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from slowsight.core.atomic import creating
from slowsight.core.table_writing import write_csv
from slowsight.core.tables import text_of
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import OPENING_FRAMES, FrameRange
from slowsight.engines.base import Engine
from slowsight.output.folders import FreeNames, safe_name, write_in_folder
from slowsight.output.rows import FootageRow
from slowsight.output.saved import Cells, SaveRequest, cells_of, saved_table
from slowsight.output.videos.joining import Neighbours
from slowsight.output.videos.playing import Played, Player, Showing
from slowsight.output.videos.portions import Portion, Portions, check_lettering, shown_size
from slowsight.output.videos.screen import Screen, even, size_for_text
from slowsight.output.writing import write_clip, write_image

_TASK_FRAMES = 2048


class _PlannedFile(NamedTuple):
    path: Path
    portions: list[Portion]
    portion_by_row: dict[int, int]  # For each row's place in the table, the number of the portion that holds it.

    @property
    def is_image(self) -> bool:
        return self.path.suffix == ".png"

    @property
    def first(self) -> FrameRange:
        return self.portions[0].frames


def save(corpus: Corpus, rows: Sequence[FootageRow], request: SaveRequest, engine: Engine) -> pd.DataFrame:
    """Write the files, and ``saved.csv``. Return that table, with the folder before each file's name."""
    if not rows:
        return saved_table(corpus, [], [])
    maker = Portions(corpus, request.whole, request.shown)
    maker.check([row.frame.clip for row in rows])
    folder = request.path
    folder.mkdir(parents=True, exist_ok=True)
    names = FreeNames(folder.absolute(), corpus.sources)
    files = list(_plan(corpus, rows, request, maker, names))
    check_lettering(portion for file in files for portion in file.portions)

    jobs = [{"corpus": corpus, "files": batch} for batch in _batches(files)]
    with write_in_folder(folder, _write_batch, jobs, engine) as (_, batches):
        cells = {row: row_cells for batch in batches for row, row_cells in batch.items()}
    table = saved_table(corpus, [cells[row] for row in range(len(rows))], rows)
    with creating(names.new("saved", ".csv")) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        write_csv(table, file)
    paths = [str(folder / name) for name in table.file]
    return table.assign(file=pd.Series(paths, dtype=object))


# Planning


def _plan(
    corpus: Corpus, rows: Sequence[FootageRow], request: SaveRequest, maker: Portions, names: FreeNames
) -> Iterator[_PlannedFile]:
    neighbours = Neighbours(corpus)
    ranges = [request.frames_of(row) for row in rows]
    padded = neighbours.padded(ranges, request.pad_seconds)
    for numbers in _rows_by_file(rows, request, neighbours):
        # The rows touch, so what they cover in each clip is one range.
        by_clip: dict[str, FrameRange] = {}
        for frames in (frames for number in numbers for frames in padded[number]):
            start = by_clip.get(frames.clip.name, frames).start
            by_clip[frames.clip.name] = FrameRange(frames.clip, start, frames.stop)
        first_row = rows[numbers[0]]
        is_image = request.is_single_frame(first_row)
        portions = []
        for name, frames in by_clip.items():
            cues = [maker.cue(rows[number]) for number in numbers if ranges[number].clip.name == name]
            portions.append(maker.of(frames, cues, is_still=is_image))

        stem = _stem(first_row, by_clip[first_row.frame.clip.name], is_image, is_joined=len(numbers) > 1)
        portion_by_row = {number: list(by_clip).index(ranges[number].clip.name) for number in numbers}
        yield _PlannedFile(names.new(stem, ".png" if is_image else ".mp4"), portions, portion_by_row)


def _rows_by_file(rows: Sequence[FootageRow], request: SaveRequest, neighbours: Neighbours) -> list[list[int]]:
    """Return the numbers of each file's rows. Rows that share ``event`` and run on from file to file make one."""
    files = []
    by_event = defaultdict[object, list[tuple[FrameRange, int]]](list)
    for number, row in enumerate(rows):
        if row.bout is None or request.images or pd.isna(row.cells.get("event")):
            files.append([number])
        else:
            by_event[row.cells["event"]].append((row.bout, number))
    for bouts in by_event.values():
        if len(bouts) > 1:
            bouts.sort(key=lambda pair: neighbours.place(pair[0]))
        previous = None
        for bout, number in bouts:
            if previous and previous.clip.name != bout.clip.name and neighbours.runs_on(previous, bout):
                files[-1].append(number)
            else:
                files.append([number])
            previous = bout
    return sorted(files, key=min)


def _stem(row: FootageRow, frames: FrameRange, is_image: bool, is_joined: bool) -> str:
    """Return a file's name without its extension, such as ``day1_mp4_000250-000310_grooming``."""
    clip = safe_name(frames.clip.name) or "clip"
    place = f"{frames.start:06}" if is_image or is_joined else f"{frames.start:06}-{frames.stop:06}"
    event = f"event{text_of(row.cells['event'])} " if is_joined else ""
    label = safe_name(event + _label(row.cells))
    return f"{clip}_{place}_{label}" if label else f"{clip}_{place}"


def _label(cells: Mapping[str, Any]) -> str:
    for column in ("label", "kind"):
        if pd.notna(cells.get(column)):
            return str(cells[column])
    for column in ("state", "group"):
        if pd.notna(cells.get(column)):
            return f"{column}{cells[column]}"
    return ""


def _batches(files: Sequence[_PlannedFile]) -> Iterator[list[_PlannedFile]]:
    """Yield the files of each clip in order of time, so that neighbours are decoded in one pass."""
    batch: list[_PlannedFile] = []
    work = 0
    for file in sorted(files, key=lambda file: (file.first.clip.name, file.first.start)):
        if batch and (work >= _TASK_FRAMES or file.first.clip.name != batch[0].first.clip.name):
            yield batch
            batch = []
            work = 0
        batch.append(file)
        work += sum(len(portion.frames) + OPENING_FRAMES for portion in file.portions)
    yield batch


# Writing


def _write_batch(corpus: Corpus, files: list[_PlannedFile], scratch: Path) -> dict[int, Cells]:
    cells = {}
    with Player(corpus) as player:
        for file in files:
            with creating(file.path) as draft:
                all_played = _write_file(draft, player, file)
            for row, number in file.portion_by_row.items():
                played = all_played[number]
                played = replace(played, note=played.note or _note_on_padding(file, all_played))
                cells[row] = cells_of(corpus, file.path, file.portions[number].frames, played, file.is_image)
    return cells


def _write_file(path: Path, player: Player, file: _PlannedFile) -> list[Played]:
    first = file.portions[0]
    if file.is_image and first.overlay is None:
        pixels, played = player.image(first)
        write_image(path, pixels)
        return [played]

    showing = _showing(file.portions)
    frames = player.frames(file.portions, showing)
    if file.is_image:
        [(_, frame)] = frames
        write_image(path, frame.to_ndarray(format="rgb24"))
    else:
        is_square = showing.has_square_pixels or first.box is None
        write_clip(path, frames, 1 if is_square else first.frames.clip.reading.pixel_aspect)
    return showing.played


def _showing(portions: Sequence[Portion]) -> Showing:
    """Return the screen for a file. Unless something is drawn on it, it has the source's own pixels."""
    first = portions[0]
    height, width = shown_size(first.frames.clip, first.box)
    if first.overlay:
        return Showing(Screen(*size_for_text(height, width, reduce=False)))
    if len(portions) == 1:
        return Showing(None, has_square_pixels=False)
    # The first file's source may be gone, and its small stored frames must not set the size for the others.
    if first.box:
        _, _, height, width = first.box
    return Showing(Screen(even(height), even(width)), has_square_pixels=False)


def _note_on_padding(file: _PlannedFile, all_played: list[Played]) -> str:
    """Return why stored frames were used for padding from a neighbouring clip, if they were."""
    for number, played in enumerate(all_played):
        if played.note and number not in file.portion_by_row.values():
            return f"its padding is from {file.portions[number].frames.clip.name}, and {played.note}"
    return ""
