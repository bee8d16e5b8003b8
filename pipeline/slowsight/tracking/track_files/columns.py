"""What the columns of a plain track table hold, by their names."""

import re
from dataclasses import dataclass

# The names of columns, in lower case and without units or punctuation. Each list is in order of preference.
_FRAME = [r"frames?(idx|index|id|number|num|no|nr)?"]
_TIME = [r"(time|t|timestamp)(s|sec|secs|seconds|ms|msec|milliseconds)?|(milli)?seconds|secs?"]
_SUBJECT = [rf"{name}(id|name|number|no)?" for name in ("subject", "individual", "animal", "track", "particle")]
_SUBJECT += ["id|identity"]
_HEADING = [rf"{name}(deg|degrees|rad|radians)?" for name in ("heading", "angle")]
_LENGTH = ["(body)?length"]
_FOUND = [r"(is)?(found|detected|visible|valid)"]
LIKELIHOOD = "likelihoods?|lik|lh|confidences?|conf|probability|prob|scores?|certainty|visibility|p"
_ROW_LIKELIHOOD = [rf"(detection|det|instance|pose)?({LIKELIHOOD})"]
# Beside a node's name, shorter words are clear enough.
_NODE_LIKELIHOOD = f"{LIKELIHOOD}|c|vis|visible"
# The columns that `slowsight track` writes.
_OUR_EXPORT = {"time", "x", "y", "length", "heading", "found"}

# What has an x and a y and is no position: a velocity, an acceleration, a difference or an error.
_NOT_A_POSITION = re.compile(
    r"(.*[\W_])?([vad]|vel|velocity|speed|acc|accel|acceleration|delta|std|sd|err|error)", re.IGNORECASE
)
# The end of a name that gives its unit: anything in brackets, or pixels.
_UNIT = re.compile(r"\s*[(\[].*[)\]]$|[\W_](px|pixels?)$", re.IGNORECASE)
_PHYSICAL_UNIT = re.compile(r"[\W_](mm|cm|[uµμ]m|m(?=[)\]])|microns?|met(er|re)s?|inch(es)?)[)\]]?$", re.IGNORECASE)
# Names such as x, head_x and head.x, and names such as x_head.
_AXIS_LAST = re.compile(r"(?:(?P<node>.+?)[\W_]*)?(?P<axis>[xy])", re.IGNORECASE)
_AXIS_FIRST = re.compile(r"(?P<axis>[xy])[\W_]+(?P<node>.+)", re.IGNORECASE)


@dataclass(frozen=True)
class NodeColumns:
    """The columns of one node, by position."""

    name: str
    x: int
    y: int
    likelihood: int | None


@dataclass(frozen=True)
class TrackColumns:
    """The columns of a table, by position. ``when`` holds frame numbers, or times if ``is_timed``."""

    when: int
    is_timed: bool
    subject: int | None
    heading: int | None
    length: int | None
    found: int | None
    confidence: int | None
    unit: int | None
    nodes: list[NodeColumns]
    is_from_sleap: bool

    @property
    def used(self) -> list[int]:
        """The positions of all the columns that are read."""
        columns = [self.when, self.subject, self.heading, self.length, self.found, self.confidence, self.unit]
        for node in self.nodes:
            columns += [node.x, node.y, node.likelihood]
        return [column for column in columns if column is not None]


def recognise(header: list[str]) -> TrackColumns | None:
    """Return the columns, or None if the header has no frame or time, or no pair of x and y."""
    words = [_simplified(cell) for cell in header]
    frame = _first(words, _FRAME)
    confidence = None
    if set(words) >= _OUR_EXPORT:
        frame = None  # Its times are used, since a thinned clip's frames are not its source's frames.
        confidence = _first(words, ["confidence"])
    if confidence is not None:
        words[confidence] = ""  # It is no likelihood.
    when = _first(words, _TIME) if frame is None else frame
    if when is None:
        return None
    pairs = _pairs(header)
    if not pairs:
        return None
    nodes = [NodeColumns(name or "centre", x, y, _likelihood(name, words)) for name, (x, y) in pairs.items()]

    # With several nodes, the heading and the length are measured from the nodes.
    heading = _first(words, _HEADING) if len(nodes) == 1 else None
    length = None if heading is None else _first(words, _LENGTH)
    if length is not None and has_physical_unit(header[length]):
        length = None
    return TrackColumns(
        when=when,
        is_timed=frame is None,
        subject=_first(words, _SUBJECT),
        heading=heading,
        length=length,
        found=_first(words, _FOUND),
        confidence=confidence,
        unit=_first(words, ["units?"]),
        nodes=nodes,
        is_from_sleap="frameidx" in words and ("track" in words or "instancescore" in words),
    )


def has_physical_unit(name: str) -> bool:
    """Return whether a column's name ends in a unit such as mm, so that it is not in pixels."""
    return bool(_PHYSICAL_UNIT.search(name))


def is_physical_unit(word: str) -> bool:
    """Return whether a cell is a unit such as mm."""
    return bool(_PHYSICAL_UNIT.fullmatch(f"({word})"))


def _simplified(cell: str) -> str:
    """Return a column's name in lower case, without its unit or punctuation."""
    return re.sub(r"[\W_]", "", _UNIT.sub("", cell)).lower()


def _likelihood(node: str, words: list[str]) -> int | None:
    """Return the column of a node's likelihood, or else the column of the whole row's likelihood."""
    if node:
        word = re.escape(_simplified(node))
        column = _first(words, [f"{word}({_NODE_LIKELIHOOD})|({_NODE_LIKELIHOOD}){word}"])
        if column is not None:
            return column
    return _first(words, _ROW_LIKELIHOOD)


def _first(words: list[str], patterns: list[str]) -> int | None:
    """Return the first column that fits the earliest pattern."""
    for pattern in patterns:
        for column, word in enumerate(words):
            if re.fullmatch(pattern, word):
                return column
    return None


def _pairs(header: list[str]) -> dict[str, tuple[int, int]]:
    """Return each node's x and y. Columns in pixels come before columns in other units."""
    in_pixels = ["" if has_physical_unit(cell) else cell for cell in header]
    return _pairs_among(in_pixels) or _pairs_among(header)


def _pairs_among(header: list[str]) -> dict[str, tuple[int, int]]:
    """Return a bare pair of x and y, or else the pairs like head_x, head.x and x_head."""
    axes: dict[str, dict[str, int]] = {}
    first_spellings: dict[str, str] = {}
    for column, cell in enumerate(header):
        name = _PHYSICAL_UNIT.sub("", _UNIT.sub("", cell))
        match = _AXIS_FIRST.fullmatch(name) or _AXIS_LAST.fullmatch(name)
        if match:
            spelling = match["node"] or ""
            node = first_spellings.setdefault(spelling.lower(), spelling)
            axes.setdefault(node, {})[match["axis"].lower()] = column
    pairs = {node: (columns["x"], columns["y"]) for node, columns in axes.items() if len(columns) == 2}
    if "" in pairs:
        return {"": pairs[""]}
    # Beside nodes with longer names, vx and vy are a velocity. Beside b and c, a is a node like them.
    positions = {node: pair for node, pair in pairs.items() if not _NOT_A_POSITION.fullmatch(node)}
    return positions if any(len(node) > 1 for node in positions) else pairs
