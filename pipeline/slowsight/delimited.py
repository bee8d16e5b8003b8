"""CSV as people save it: in several encodings, with any separator and decimal mark, and under a title."""

import csv
import io
import re
from collections.abc import Callable, Collection
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slowsight.text import shortened

_SEPARATORS = ",;\t| "
_SAMPLE_LINES = 200
_MISSING = ["", "-", "--", "?", "#N/A", "<NA>", "N/A", "NA", "NULL", "NaN", "None", "n/a", "na", "nan", "none", "null"]
_GROUPED = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"  # The mark may be a decimal one, or set off thousands.


class DelimitedError(ValueError):
    """The text is not the table that was looked for. The message reads on from the file's name."""


class NoHeaderError(DelimitedError):
    """No line near the top is the header."""


def decoded(data: bytes, encoding: str | None = None) -> str:
    """Return the text of a file in UTF-8, UTF-16 or Windows-1252, or in the given encoding."""
    from charset_normalizer import from_bytes

    allowed = [encoding.lower().removesuffix("-sig")] if encoding else ["utf_8", "utf_16", "cp1252"]
    # It judges prose, and by that would refuse a table or garble its few accents. With a sample of one byte, it takes
    # the first encoding in which the whole file is valid.
    found = from_bytes(data, steps=1, chunk_size=1, threshold=np.inf, cp_isolation=allowed, preemptive_behaviour=False)
    if (match := found.best()) is None:
        raise DelimitedError(f"is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}; save it as CSV in UTF-8")
    return str(match)


class Sheet:
    """A table under the first line whose cells satisfy ``is_header``. ``above`` are the rows before that line."""

    def __init__(self, data: bytes, is_header: Callable[[list[str]], bool], encoding: str | None = None) -> None:
        self._text = decoded(data, encoding).encode()
        lines = list(islice(self._stream(), 2 * _SAMPLE_LINES))
        tried = ((row, separator) for row in range(len(lines[:_SAMPLE_LINES])) for separator in _SEPARATORS)
        if not (found := next(((row, mark) for row, mark in tried if is_header(_cells(lines[row], mark))), None)):
            raise NoHeaderError("has no header row; put the names of the columns above them")
        self._row, self._separator = found
        rows = [_cells(line, self._separator) for line in lines]
        self.above, self.header, sample = rows[: self._row], rows[self._row], rows[self._row + 1 :]
        self._width = max(map(len, rows[self._row :])) + 1
        self._decimal = _decimal_mark(sample)

    def _stream(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self._text), encoding="utf-8")

    def rows(self, text: Collection[int] = ()) -> Any:
        """Return the rows as a DataFrame, by line number and column position. The columns in ``text`` stay text.

        Empty rows are left out, and so are remarks: rows with only a first cell, which begins with no digit.
        """
        import pandas as pd

        stream, columns = self._stream(), range(self._width)
        for _ in range(self._row + 1):
            stream.readline()
        try:
            rows = pd.read_csv(
                stream,
                sep=self._separator,
                decimal=self._decimal,
                names=columns,
                dtype=dict.fromkeys(text, object),
                na_values={column: [""] if column in text else _MISSING for column in columns},
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
            )
        except pd.errors.ParserError as error:
            cause = re.sub(r"(?<=line )\d+", lambda line: str(int(line[0]) + self._row + 1), str(error))
            cause = cause.rpartition("error: ")[2].strip()
            raise DelimitedError(f"has rows that do not fit its header ({cause}); save it again as CSV") from None
        rows.index = np.arange(len(rows)) + self._row + 2
        filled = rows.notna().to_numpy()
        if (spilled := filled[:, len(self.header) :].any(axis=1)).any():
            raise DelimitedError(
                f"has more cells on line {rows.index[spilled][0]:,} than in its header; name every column, and use "
                "semicolons between cells if numbers have decimal commas"
            )
        kept = filled[:, 1:].any(axis=1)
        alone = filled[:, 0] & ~kept
        kept[alone] = [str(cell)[:1].isdigit() for cell in rows[0][alone]]
        return rows[kept]

    def numbers(self, cells: Any) -> NDArray[np.float64]:
        """Return a column of `rows` as numbers, with NaN where there is none."""
        import pandas as pd

        if cells.dtype.kind in "iuf":
            return np.asarray(cells, np.float64)
        text = cells.fillna("").astype(str).str.replace("[\\s\xa0\u202f'’]", "", regex=True).str.replace("−", "-")
        unclear = text.str.fullmatch(_GROUPED) & ~text.str.contains(self._decimal, regex=False)
        plain = text.str.replace(r"^([-+]?\d{1,3})(?:,(\d{3})\.|\.(\d{3}),)", r"\1\2\3.", regex=True)
        values = pd.to_numeric(plain.str.replace(",", "."), errors="coerce")
        for wrong, fault in (
            (unclear, "which may be a fraction or thousands; write numbers without a thousands separator"),
            (values.isna() & ~text.isin(_MISSING), "which is not a number; correct it, or leave the cell empty"),
        ):
            if wrong.any():
                line = wrong.idxmax()
                raise DelimitedError(f"has {shortened(str(cells[line]))!r} on line {line:,}, {fault}")
        return np.asarray(values, np.float64)


def _cells(line: str, separator: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:  # A very long line, split at the wrong separator.
        return []


def _decimal_mark(rows: list[list[str]]) -> str:
    """Numbers such as 1,234 speak for the comma only if nothing else does, and a whole column is like them."""
    clear = [cell for row in rows for cell in row if not re.fullmatch(_GROUPED, cell)]
    marks = [match[1] for cell in clear if (match := re.fullmatch(r"[-+]?[\d.,]*([.,])\d+([eE][-+]?\d+)?", cell))]
    if marks:
        return max(".,", key=marks.count)
    columns: dict[int, set[bool]] = {}
    for row in rows:
        for position, cell in enumerate(row):
            if cell not in _MISSING:
                columns.setdefault(position, set()).add("," in cell and bool(re.fullmatch(_GROUPED, cell)))
    return "," if {True} in columns.values() else "."
