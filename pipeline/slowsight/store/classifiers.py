"""A kept classifier's record: the user's labels, and what one model learned from them."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from slowsight.core.errors import SettingsError
from slowsight.core.text import short_list, suggestion
from slowsight.store.kinds import CLASSIFIER, PREDICTIONS, Item
from slowsight.store.labels import LabelSet
from slowsight.store.named_labels import NamedLabel
from slowsight.store.named_records import NamedRecords, read_named
from slowsight.store.records import name_id
from slowsight.store.storage import Storage

_FILE = "classifier.json"

_Vectors = dict[str, list[float]]  # By part.
_Matrices = dict[str, list[list[float]]]


class CentringRecord(BaseModel):
    """How a classifier finds a clip's offset."""

    scales: _Vectors
    centres: list[list[float]]
    known: list[list[float]]
    shares: list[float]
    scatter: float
    drift: float


class FamiliarityRecord(BaseModel):
    """The features of some labelled frames, by which a classifier knows footage that is unlike them."""

    scales: _Vectors
    frames: _Matrices
    usual: float


class BehaviourRecord(BaseModel):
    """What a classifier learned of one set of labels that exclude each other."""

    name: str = ""
    weights: _Matrices
    bias: list[float]
    usual: _Vectors = {}
    centring: CentringRecord | None = None
    familiarity: FamiliarityRecord | None = None
    accuracy: list[dict[str, Any]]  # A row for each label, in the order of the weights.

    @property
    def parts(self) -> list[str]:
        """The parts of a frame's description that it reads."""
        return [*self.weights, *(self.centring.scales if self.centring else ())]


class ClassifierRecord(BaseModel):
    """A classifier that a store keeps.

    Format 1 kept ``labels``. Their place is taken by ``labelled`` when the store is upgraded.
    """

    model_config = ConfigDict(frozen=True)

    name: str
    labelled: list[LabelSet] = []
    labels: list[NamedLabel] = []
    within: list[str] | None
    by: str | None
    shortest: float | None
    min_confidence: float | None = None
    with_track: bool = True  # Whether all that it was kept for had tracks, so that it may learn from them.
    imported: bool = False  # Whether it came with a model from elsewhere, and so has no labels to learn from again.
    model: str
    versions: dict[str, int] = {}  # Of the features that it learned with. One that is not named was the first.
    briefest: float
    behaviours: list[BehaviourRecord]

    @model_validator(mode="before")
    @classmethod
    def _with_behaviours(cls, content: Any) -> Any:
        """Read a record of release 0.2.0, which has the fields of its one behaviour among its own."""
        if isinstance(content, dict) and "behaviours" not in content:
            return content | {"behaviours": [content | {"name": ""}]}
        return content

    @property
    def accuracy(self) -> list[dict[str, Any]]:
        """A row for each label of each behaviour."""
        return [row for behaviour in self.behaviours for row in behaviour.accuracy]

    @property
    def parts(self) -> set[str]:
        """The parts of a frame's description that it reads."""
        return {part for behaviour in self.behaviours for part in behaviour.parts}


def item_of(name: str) -> Item:
    return CLASSIFIER.of(classifier=name_id(name))


def read_all(storage: Storage) -> NamedRecords[ClassifierRecord]:
    """Return the sound classifiers, and those that are damaged."""
    return read_named(storage, CLASSIFIER, _FILE, ClassifierRecord)


def read(storage: Storage, name: str | None) -> ClassifierRecord:
    """Return the classifier of this name, or the only one."""
    sound, damaged = read_all(storage)
    if name is None and len(sound) == 1:
        return next(iter(sound.values()))
    if name in sound:
        return sound[name]
    if name and item_of(name) in damaged:
        raise storage.files.damaged(f"{item_of(name).path}/{_FILE}")
    if not sound:
        raise SettingsError("This store keeps no classifier. Make one with `slowsight classify --keep-as NAME`.")
    listing = f" This store keeps {short_list(list(sound))}."
    if not name:
        raise SettingsError(f"Name a classifier.{listing}")
    hint = suggestion(name, sound) or listing
    raise SettingsError(f"There is no classifier {name!r}.{hint}")


def write(storage: Storage, record: ClassifierRecord) -> None:
    """Replace a classifier. What the old one predicted goes first, so it is never taken for the new one's."""
    for item in predictions_of(storage, record.name):
        storage.delete(item)
    update(storage, record)


def update(storage: Storage, record: ClassifierRecord) -> None:
    """Write a classifier whose weights are as they were, so that its predictions hold."""
    storage.check_lease()
    storage.write_json(item_of(record.name), _FILE, record.model_dump())


def is_kept(storage: Storage, name: str) -> bool:
    """Return whether there is a classifier of this name, be it sound or damaged."""
    return storage.read_json(item_of(name), _FILE) is not None


def predictions_of(storage: Storage, name: str) -> list[Item]:
    """Return what a classifier has predicted, for every clip and model."""
    return sorted(storage.find(PREDICTIONS, classifier=name_id(name)))
