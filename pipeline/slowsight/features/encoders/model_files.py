"""The files of a pretrained model: in a folder of the user's, or in the cache of the Hugging Face Hub."""

import hashlib
import json
import os
import re
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from slowsight.core.errors import EncoderError, SettingsError
from slowsight.core.text import installing
from slowsight.features.encoders.function import cause_of

_LIBRARIES = ("torch", "transformers", "huggingface_hub")
_HUB_NAME = re.compile(r"(?P<name>\w[\w.-]*/\w[\w.-]*)(@(?P<revision>[\w./-]+))?")
# Settings, weights and vocabularies. Neither code nor pickled weights are ever fetched.
_WANTED_FILES = ["*.json", "*.safetensors", "*.model", "*.txt"]
_REVISION_DIGITS = 40  # As many as a commit has.


def require_libraries() -> None:
    missing = [name for name in _LIBRARIES if not find_spec(name)]
    if missing:
        raise SettingsError(
            f"A pretrained network needs the extra `pretrained`, and {missing[0]} is not installed. "
            f"To get it, {installing('pretrained')}."
        )


def is_model_name(text: str) -> bool:
    """Return whether a text names a folder, or has the form ``OWNER/MODEL`` or ``OWNER/MODEL@REVISION``."""
    return _is_folder(text) or bool(_HUB_NAME.fullmatch(text))


def _is_folder(text: str) -> bool:
    # Path raises for a name that is too long, and for the home of an unknown user. These functions never do.
    return os.path.isdir(os.path.expanduser(text))  # noqa: PTH111, PTH112


@dataclass(frozen=True)
class ModelFiles:
    """One revision of a model. ``address`` is its name on the Hub, or the absolute path of its folder.

    Only a model that the user has named in this call ``may_download``. One that a store names must be here already.
    """

    address: str
    revision: str
    may_download: bool = field(default=False, compare=False)

    @classmethod
    def named(cls, text: str, earlier: "ModelFiles | None" = None) -> "ModelFiles":
        """Return the model that the user names. A name without a revision keeps the ``earlier`` one."""
        require_libraries()
        match = _HUB_NAME.fullmatch(text)
        if _is_folder(text) or not match:
            folder = _checked(Path(text).expanduser().resolve(), text)
            return cls(str(folder), _hash_of(folder))
        name, revision = match["name"], match["revision"]
        if earlier and earlier.address == name and not revision:
            return cls(name, earlier.revision, may_download=True)
        folder = _checked(_snapshot(name, revision, may_download=True), text)
        return cls(name, folder.name, may_download=True)

    def folder(self) -> Path:
        """Return the folder that holds this revision on this machine."""
        require_libraries()
        if not Path(self.address).is_absolute():
            return _checked(self._cached_or_fetched(), self.address)
        folder = _checked(Path(self.address), self.address)
        if _hash_of(folder) != self.revision:
            raise EncoderError(
                f"The model in {folder} has changed since it encoded this store. Put it back, or encode with --replace."
            )
        return folder

    def _cached_or_fetched(self) -> Path:
        try:
            return _snapshot(self.address, self.revision, may_download=False)
        except EncoderError:
            if not self.may_download:
                raise
        return _snapshot(self.address, self.revision, may_download=True)

    def reads_words(self) -> bool:
        """Return whether the model has a part for text beside its part for pictures."""
        return {"text_config", "vision_config"} <= _settings_in(self.folder()).keys()


def _snapshot(name: str, revision: str | None, may_download: bool) -> Path:
    from huggingface_hub import errors, snapshot_download

    try:
        folder = snapshot_download(
            name,
            revision=revision,
            allow_patterns=_WANTED_FILES,
            ignore_patterns="*/*",
            local_files_only=not may_download,
        )
    except errors.GatedRepoError as error:
        raise SettingsError(f"The model {name} is gated. Accept its terms on the Hub, and set HF_TOKEN.") from error
    except errors.RevisionNotFoundError as error:
        raise SettingsError(f"The model {name} has no revision {revision}.") from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise SettingsError(
            f"There is no model {name} on the Hugging Face Hub, and no such folder. Check the name. "
            "A private model needs HF_TOKEN."
        ) from error
    except Exception as error:  # The Hub's client passes on the errors of several other libraries.
        raise _unavailable(name, revision, may_download, error) from error
    return Path(folder)


def _unavailable(name: str, revision: str | None, may_download: bool, error: Exception) -> EncoderError:
    if not may_download:
        return EncoderError(
            f"The model {name} is not on this machine, and only a model that you name is downloaded. "
            f"`slowsight encode NAME {name}@{revision}` fetches it."
        )
    cause = error.__cause__ or error
    status = getattr(getattr(cause, "response", None), "status_code", None)
    if status:
        return EncoderError(
            f"The Hugging Face Hub answered {status} when asked for the model {name}, and there is no such folder. "
            "Check the name, and that you may use the model."
        )
    return EncoderError(
        f"The model {name} could not be downloaded: {cause_of(cause)} Check the network connection and "
        "HF_HUB_OFFLINE, or copy the model here and give its folder."
    )


def _checked(folder: Path, label: str) -> Path:
    """Return a folder, or raise unless it holds a model that is safe to load."""
    if not (folder / "config.json").is_file():
        raise SettingsError(f"{label} has no config.json, so it is not a model that Transformers can load.")
    if not any(folder.glob("*.safetensors")):
        raise SettingsError(
            f"{label} has no weights as safetensors. Other formats can run code, and are not loaded. "
            "Convert it, or load it yourself and give a function."
        )
    if "quantization_config" in _settings_in(folder):
        raise SettingsError(f"{label} is quantised, which may fetch code to run. Load it yourself and give a function.")
    return folder


def _settings_in(folder: Path) -> dict[str, object]:
    try:
        return dict(json.loads((folder / "config.json").read_bytes()))
    except (TypeError, ValueError) as error:
        raise SettingsError(f"{folder / 'config.json'} cannot be read: {cause_of(error)}") from error


def _hash_of(folder: Path) -> str:
    """Return a hash of a model's settings and weights."""
    digest = hashlib.sha256()
    for path in sorted([*folder.glob("*config.json"), *folder.glob("*.safetensors")]):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:_REVISION_DIGITS]
