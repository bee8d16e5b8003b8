"""The register of cameras: which scene each clip shows, and which clips take up where another left off."""

from pydantic import BaseModel

from slowsight.store.kinds import REGISTER
from slowsight.store.records import ClipRecord, validated
from slowsight.store.storage import Storage


class FoundCamera(BaseModel):
    """A fixed scene that some clips show."""

    framing: str  # The size of the source's picture and the part of it that is kept, which all its clips share.
    outlines: list[str]  # Its edges in several lights, each as the Base64 of signed bytes.


class Register(BaseModel):
    """What was learned from each clip's frames, so that they are looked at only once. Clips are named by `key_of`."""

    cameras: dict[str, FoundCamera]  # By name. The one that last gained a clip comes last.
    clips: dict[str, str]  # The name of each clip's camera.
    seams: dict[str, bool]  # By `seam_key`: whether the second clip takes up where the first left off.


def key_of(clip: ClipRecord) -> str:
    return f"{clip.id}-{clip.version}"


def seam_key(earlier: ClipRecord, later: ClipRecord) -> str:
    return f"{key_of(earlier)}>{key_of(later)}"


def read_register(storage: Storage) -> Register:
    """Return the stored register. It is empty if there is none, or if it is damaged."""
    register = validated(Register, storage.files.read_object(REGISTER))
    if register is None or not register.cameras.keys() >= set(register.clips.values()):
        return Register(cameras={}, clips={}, seams={})
    return register


def write_register(storage: Storage, register: Register) -> None:
    """Replace the register. The store must be held."""
    storage.check_lease()
    storage.files.write(REGISTER, register.model_dump())
