"""The kinds of data that a store holds. `verify`, `repair`, `prune` and `remove` all walk this one table.

To add a kind, add a row. Give it a top-level folder of its own, and keep its records under ``records/<that folder>``.
Raise the format in `root` if an older release could harm or misread a store that has the new kind.
"""

import re
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache
from typing import Literal

from slowsight.store import templates
from slowsight.store.records import ClipRecord
from slowsight.store.templates import HASH

CHANGE_ID = "[0-9a-f]{32}"  # The name of a change to the labels.
JOURNAL_FILE = r"\d{8}-[0-9a-f]{12}\.json"  # The name of an entry of a `Journal`: its turn, and a random part.
SOURCE_NAME = "[a-z][a-z0-9_]*"  # The name of a source of features.
ENCODER_NAME = "[a-z0-9][a-z0-9_.-]{0,63}"  # The name of one that the user adds, which is in no path.
FIRST_SOURCES = {"fine": 1, "coarse": 1, "motion": 1}  # What a set of features holds if its path names no sources.
BUNDLE = "arrays.pack"  # The file that holds the arrays of a model, or of one layer.
SKETCH_VERSION = 1  # The ``rule`` of the sketches that are read. Raise it with any change to what they hold.


class Rebuild(Enum):
    """How data comes back after it is lost."""

    FROM_STORE = auto()  # A run computes it again from other stored data.
    FROM_SOURCE = auto()  # Its source must be read again, and may be gone.
    DISPENSABLE = auto()  # The store works without it, and no run makes it again unasked.
    NOT_NEEDED = auto()  # It only saves an interrupted run some time.
    NEVER = auto()  # It is the user's own work. Only `remove` deletes it.


@dataclass(frozen=True)
class Kind:
    """One kind of stored data.

    ``path`` and ``record`` are templates. ``{clip}`` is a clip's id, which never changes, and ``{version}`` tells
    its versions apart. ``arrays`` is a pattern for the arrays in an item's folder, and ``files`` for its other files.
    Without either, the item is one file. For `verify` to read the arrays, `Storage.array_names` must know them.

    An item counts once its record exists, or if its kind has none, once its group's ``zarr.json`` does.
    An item whose path ends in ``.pack`` is a `Pack`, and counts once that one file exists.
    An item that is made from clips, and names none in its path or its record, is made from all of them.
    A kind that ``ages`` is dropped with its clip's frames, by ``prune(older_than=)``. All others outlast them.
    """

    name: str
    path: str
    made_from: tuple[Literal["clip", "model"], ...]
    rebuild: Rebuild
    record: str = ""
    arrays: str = ""
    files: str = ""
    row_per_frame: bool = False
    ages: bool = False

    def of(self, clip: ClipRecord | None = None, /, **fields: str | int) -> "Item":
        """Return the item with these fields, and with those of a clip."""
        values = {name: str(value) for name, value in fields.items()}
        if clip:
            values |= {"clip": clip.id, "version": clip.version}
        return Item(self, self.path.format_map(values), values)

    @property
    def top_folder(self) -> str:
        """The folder at the store's root in which items lie, or nothing if they lie in the root itself."""
        folder, slash, _ = self.path.partition("/")
        return folder if slash else ""

    @property
    def is_pack(self) -> bool:
        return self.path.endswith(".pack")

    @property
    def needs_no_lock(self) -> bool:
        """Whether items are written without the store's lock, so that a half-written file may be in use."""
        return self is LABELS or self.files == JOURNAL_FILE

    @property
    def inside_clip(self) -> bool:
        """Whether items lie in their clip's folder, and so are deleted with it."""
        return self.path.startswith(f"{FRAMES.path}/")


@dataclass(frozen=True, order=True)
class Item:
    """One piece of stored data, whether it exists or not."""

    kind: Kind = field(compare=False, repr=False)
    path: str
    fields: dict[str, str] = field(compare=False, repr=False)

    @property
    def record(self) -> str:
        """The path of the item's record, or nothing if its kind has none."""
        return self.kind.record.format_map(self.fields)

    @property
    def group(self) -> str:
        """The path of the file that describes the item's Zarr group."""
        return f"{self.path}/zarr.json"

    @property
    def locations(self) -> list[str]:
        """The paths of the item's record, if it has one, and of its data."""
        return [self.record, self.path] if self.record else [self.path]

    @property
    def clip(self) -> str | None:
        return self.fields.get("clip")

    @property
    def version(self) -> str | None:
        return self.fields.get("version")

    @property
    def model(self) -> str | None:
        return self.fields.get("model")


FRAMES = Kind(
    "frames",
    "clips/{clip}-{version}",  # The source's record names it.
    made_from=("clip",),
    rebuild=Rebuild.FROM_SOURCE,
    arrays="frames|time",
    row_per_frame=True,
)
TRACK = Kind(
    "track",
    "tracks/{clip}-{version}",
    made_from=("clip",),
    rebuild=Rebuild.FROM_SOURCE,
    arrays="track|tracked|confidence|nodes|change",  # Its attributes list those that it has.
    row_per_frame=True,
)
SCENE = Kind("scene", "scenes/{clip}-{version}", made_from=("clip",), rebuild=Rebuild.DISPENSABLE, arrays="pictures")
CHECKSUMS = Kind(
    "checksums",
    "checksums/{clip}-{version}",  # Of the source's frames, which a subject's crops do not show.
    made_from=("clip",),
    rebuild=Rebuild.DISPENSABLE,
    arrays="checksums",
    row_per_frame=True,
)
DROPPED = Kind(
    "mark",
    "dropped/{clip}-{version}.mark",  # An empty file, which says that the clip's frames were dropped for their age.
    made_from=("clip",),
    rebuild=Rebuild.DISPENSABLE,
)
UNFINISHED_DROP = Kind("mark", "dropped/unfinished.mark", made_from=(), rebuild=Rebuild.DISPENSABLE)
BACKGROUND = Kind(
    "background",
    "clips/{clip}-{version}/background{windows}",
    made_from=("clip",),
    rebuild=Rebuild.FROM_STORE,
    arrays="background",
    ages=True,
)
EMPTY_SCENE = Kind(
    "empty scene",
    "backgrounds/{clip}-{version}-empty{windows}",
    made_from=("clip",),
    rebuild=Rebuild.FROM_STORE,
    arrays="background",
    ages=True,
)
MODEL = Kind(
    "model",
    "models/{model}",
    made_from=("model",),
    rebuild=Rebuild.FROM_STORE,
    record="records/models/{model}.json",
    arrays=r"layer\d+_\w+|scenes",
    files=re.escape(BUNDLE),
)
EMBEDDING = Kind(
    "embedding",
    "embeddings/{model}/{clip}-{version}-layer{layer}",
    made_from=("clip", "model"),
    rebuild=Rebuild.FROM_STORE,
    record="records/embeddings/{model}/{clip}-{version}-layer{layer}.json",
    arrays="embedding|time",
    row_per_frame=True,
    ages=True,
)
EMBEDDING_GROUP = Kind("group", "embeddings/{model}/zarr.json", made_from=("model",), rebuild=Rebuild.FROM_STORE)
FEATURES = Kind(
    "set of features",
    "features/{model}/{clip}-{version}{sources}",  # Its attributes name its sources, which have an array each.
    made_from=("clip", "model"),
    rebuild=Rebuild.FROM_STORE,
    record="records/features/{model}/{clip}-{version}{sources}.json",
    arrays=SOURCE_NAME,
    row_per_frame=True,
    ages=True,
)
SKETCH = Kind(
    "sketch",
    "sketches/{model}/{clip}-{version}-{piece}-{rule}.pack",  # Narrow features of one numbered stretch of a clip.
    made_from=("clip", "model"),
    rebuild=Rebuild.DISPENSABLE,
    ages=True,
)
ENCODER = Kind("encoder", "encoders/{encoder}", made_from=(), rebuild=Rebuild.NEVER, files=r"encoder\.json")
VECTORS = Kind(
    "encoding",
    "encoded/{encoder}/{clip}-{version}/{start}-{stop}-{seen}",  # Some of a clip's frames. They outlast a refit.
    made_from=("clip",),
    rebuild=Rebuild.FROM_STORE,
    record="records/encoded/{encoder}/{clip}-{version}/{start}-{stop}-{seen}.json",
    arrays="vectors|seen",
    ages=True,
)
NOVELTY = Kind(
    "novelty",
    "novelty/{by}/{clip}-{version}-{piece}-{plan}.pack",  # A few minutes of a clip, and a hash of their memory.
    made_from=("clip",),
    rebuild=Rebuild.FROM_STORE,
)
INDEX = Kind(
    "index",
    "index/{model}/{part}",  # Its record names its clips.
    made_from=("clip", "model"),
    rebuild=Rebuild.FROM_STORE,
    record="records/index/{model}/{part}.json",
    arrays="starts|centres|radii",
)
CLASSIFIER = Kind(
    "classifier", "classifiers/{classifier}", made_from=(), rebuild=Rebuild.NEVER, files=r"classifier\.json"
)
LABELS = Kind("labels", "annotations/{footage}", made_from=(), rebuild=Rebuild.NEVER, files=rf"{CHANGE_ID}\.json")
NAMED_LABELS = Kind("labels", "labels/{clip}", made_from=(), rebuild=Rebuild.NEVER, files=LABELS.files)  # Format 1.
LABEL_LIST = Kind("list of labels", "label-list/changes", made_from=(), rebuild=Rebuild.NEVER, files=JOURNAL_FILE)
ZONES = Kind("zones", "zones/changes", made_from=(), rebuild=Rebuild.NEVER, files=JOURNAL_FILE)
METADATA = Kind("metadata", "metadata/changes", made_from=(), rebuild=Rebuild.NEVER, files=JOURNAL_FILE)
KEPT_OUT = Kind("kept-out sources", "kept-out/changes", made_from=(), rebuild=Rebuild.NEVER, files=JOURNAL_FILE)
LEFT_OUT = Kind("left-out files", "left-out/changes", made_from=(), rebuild=Rebuild.NEVER, files=JOURNAL_FILE)
CORRECTIONS = Kind("corrections", "corrections/{arena}", made_from=(), rebuild=Rebuild.NEVER, files=JOURNAL_FILE)
PASSED_DOUBTS = Kind("passed doubts", "passed-doubts/changes", made_from=(), rebuild=Rebuild.NEVER, files=JOURNAL_FILE)
FINGERPRINT = Kind(
    "fingerprint",
    "fingerprints/{footage}",  # Of labelled footage that is no longer stored.
    made_from=(),
    rebuild=Rebuild.DISPENSABLE,
    arrays="rows",
)
PREDICTIONS = Kind(
    "predictions",
    "predictions/{model}/{classifier}/{clip}-{version}",
    made_from=("clip", "model"),
    rebuild=Rebuild.FROM_STORE,
    files=r"bouts\.json",
)
FINAL_BOUTS = Kind(
    "final bouts",
    "bouts/{classifier}/{clip}-{version}",  # A kept classifier's, on a clip that has lost its frames.
    made_from=("clip",),
    rebuild=Rebuild.DISPENSABLE,
    files=r"bouts\.json",
)
AUDIT = Kind("audit", "audits/{audit}/drawn", made_from=(), rebuild=Rebuild.NEVER, files=JOURNAL_FILE)
AUDIT_ANSWERS = Kind("audit", "audits/{audit}/answers", made_from=(), rebuild=Rebuild.NEVER, files=JOURNAL_FILE)
CAMERAS = Kind(
    "register of cameras",
    "cameras/found",  # It holds no picture, and outlasts a removal so that the cameras keep their names.
    made_from=(),
    rebuild=Rebuild.FROM_STORE,
    files=r"cameras\.json",
)
REPORT = Kind("report", "report.html", made_from=("clip", "model"), rebuild=Rebuild.FROM_STORE)
VIDEO_PARTS = Kind(
    "checkpoint",
    "checkpoints/{clip}-{version}",
    made_from=("clip",),
    rebuild=Rebuild.NOT_NEEDED,
    arrays=r"poses|(background|crops|sightings)\d+",
    files=r"(plan|part\d+)\.json",
)
FIT_LAYER = Kind(
    "checkpoint",
    "checkpoints/{recipe}/layer{layer}",
    made_from=("clip",),
    rebuild=Rebuild.NOT_NEEDED,
    record="records/checkpoints/{recipe}/layer{layer}.json",
    arrays=r"layer_\w+",
    files=re.escape(BUNDLE),
)

KINDS = [
    FRAMES,
    TRACK,
    SCENE,
    CHECKSUMS,
    DROPPED,
    UNFINISHED_DROP,
    BACKGROUND,
    EMPTY_SCENE,
    MODEL,
    EMBEDDING,
    EMBEDDING_GROUP,
    FEATURES,
    SKETCH,
    ENCODER,
    VECTORS,
    NOVELTY,
    INDEX,
    CLASSIFIER,
    LABELS,
    NAMED_LABELS,
    LABEL_LIST,
    ZONES,
    METADATA,
    KEPT_OUT,
    LEFT_OUT,
    CORRECTIONS,
    PASSED_DOUBTS,
    FINGERPRINT,
    PREDICTIONS,
    FINAL_BOUTS,
    AUDIT,
    AUDIT_ANSWERS,
    CAMERAS,
    REPORT,
    VIDEO_PARTS,
    FIT_LAYER,
]

# The files that keep track of the rest.
ROOT = "zarr.json"
CLIPS_GROUP = "clips/zarr.json"
MODELS_GROUP = "models/zarr.json"
EMBEDDINGS_GROUP = "embeddings/zarr.json"
POINTER = "records/current.json"
ARRIVALS = "records/arrivals.json"
REGISTER = f"{CAMERAS.path}/cameras.json"

# The folders of such files.
SOURCES = "records/sources"
MODEL_RECORDS = "records/models"
RUNS = "records/runs"
LOCK = "records/lock"

_BOOKKEEPING_PATTERNS = [
    *(re.escape(name) for name in (ROOT, CLIPS_GROUP, MODELS_GROUP, EMBEDDINGS_GROUP, POINTER, ARRIVALS)),
    rf"{SOURCES}/{HASH}\.json",
    rf"{RUNS}/[\dT.]+Z-[0-9a-f]{{4}}\.json",
    rf"{LOCK}/\d+\.(json|released)",
]
_BOOKKEEPING = re.compile("|".join(_BOOKKEEPING_PATTERNS))


def is_ours(name: str) -> bool:
    """Return whether slowsight writes a file of this name, given from the store's root."""
    if _BOOKKEEPING.fullmatch(name):
        return True
    return any(_file_pattern(kind).fullmatch(name) for kind in KINDS)


def top_folders() -> list[str]:
    """Return the folders at the store's root in which slowsight writes."""
    folders = {kind.top_folder for kind in KINDS if kind.top_folder}
    return sorted(folders | {"records"})


@cache
def _file_pattern(kind: Kind) -> re.Pattern[str]:
    """Return the pattern that matches every file of every item of a kind."""
    members = []
    if kind.arrays:
        members.append(r"zarr\.json")
        members.append(rf"({kind.arrays})/(zarr\.json|c/\d+(/0)*)")
    if kind.files:
        members.append(kind.files)

    expression = templates.pattern(kind.path, named=False).pattern
    if members:
        expression += f"/({'|'.join(members)})"
    if kind.record:
        expression += "|" + templates.pattern(kind.record, named=False).pattern
    return re.compile(expression)
