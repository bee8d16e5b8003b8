"""From what the user gives as an encoder to its record, and from a record back to the encoder.

A store never chooses what code runs. It names no function that is then imported, and holds none that is unpickled.
So a function is known only to the process in which the user gave it.
"""

import os
import re
import uuid
from collections.abc import Callable
from typing import Any, NamedTuple

from slowsight.core.errors import SettingsError
from slowsight.core.text import short_list
from slowsight.corpus.corpus import Corpus
from slowsight.features.encoded import encoder_records
from slowsight.features.encoders.encoder import Encoder
from slowsight.features.encoders.function import Function
from slowsight.features.encoders.model_files import ModelFiles, is_model_name
from slowsight.features.encoders.network import Network
from slowsight.store.encoders import EncoderRecord
from slowsight.store.records import short_hash

FORMS = (
    "a model's name such as google/siglip-base-patch16-224, a model's folder, a function, FILE.py:FUNCTION, "
    "or vectors in a .npy or .npz file"
)
_FUNCTION_NAME = re.compile(r"(.+\.py|[\w.]+):[\w.]+")

_functions: dict[str, Function] = {}  # By the id of their record.


class Candidate(NamedTuple):
    """An encoder that the user has given, with the record that it would have as a new one."""

    record: EncoderRecord
    encoder: Encoder


def candidate_for(name: str, given: Any, earlier: EncoderRecord | None = None) -> Candidate:
    """Return the function or the network that the user means. A model keeps the revision of an ``earlier`` record."""
    if callable(given):
        return _of_function(name, Function(given))
    text = os.fspath(given) if isinstance(given, str | os.PathLike) else ""
    text = text.strip() if isinstance(text, str) else ""
    if _FUNCTION_NAME.fullmatch(text):
        return _of_function(name, Function.named(text))
    if not text or not is_model_name(text):
        raise SettingsError(f"The encoder should be {FORMS}. {given!r:.80} is none of these.")
    files = ModelFiles.named(text, ModelFiles(earlier.address, earlier.revision) if earlier else None)
    record = EncoderRecord(
        name=name,
        id=short_hash(name, files.revision),
        kind="network",
        address=files.address,
        revision=files.revision,
        reads_words=files.reads_words(),
    )
    return Candidate(record, Network(files))


def _of_function(name: str, function: Function) -> Candidate:
    record = EncoderRecord(
        name=name, id=new_id(), kind="function", address=function.label, reads_words=function.reads_words
    )
    return Candidate(record, function)


def new_id() -> str:
    return short_hash(uuid.uuid4().hex)


def remember(record: EncoderRecord, encoder: Encoder) -> None:
    """Let later runs and searches in this process use a record's function."""
    if isinstance(encoder, Function):
        _functions[record.id] = encoder


def is_remembered(record: EncoderRecord, call: Callable[..., Any]) -> bool:
    return record.id in _functions and _functions[record.id].call is call


def encoder_of(record: EncoderRecord) -> Encoder | None:
    """Return a record's network, which is not downloaded, or its function if this process was given that."""
    if record.kind == "network":
        return Network(ModelFiles(record.address, record.revision))
    return _functions.get(record.id)


def reader_of_words(corpus: Corpus, name: str | None, argument: str) -> Candidate:
    """Return the store's encoder of this name, or its only one that reads words. ``argument`` is what gives a name."""
    records = encoder_records(corpus)
    readers = [record.name for record in records.values() if record.reads_words]
    if not readers:
        raise SettingsError(
            "Words need a model of pictures and words, and this store has none. Add one with "
            "`slowsight encode words google/siglip-base-patch16-224`, which downloads 780 MB. "
            "For the kinds of events it is enough to name that model with --encoder (encoder=)."
        )
    if name is None and len(readers) == 1:
        name = readers[0]
    if name not in readers:
        reason = "Several encoders read words" if name is None else f"{name!r:.40} does not read words"
        raise SettingsError(f"{reason}. Give {argument} one of these: {short_list(readers)}.")
    record = records[name]
    encoder = encoder_of(record)
    if encoder is None:
        raise SettingsError(
            f"{name!r} is a function, which a store does not keep. Give it to `encode` again in this process."
        )
    return Candidate(record, encoder)
