"""A pretrained network as an encoder, through Transformers. Nothing heavy is imported until one is loaded."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from PIL import Image

from slowsight.core.arrays import Array
from slowsight.core.errors import EncoderError, SettingsError, SlowsightError
from slowsight.engines import gpu
from slowsight.engines.blas import one_thread
from slowsight.engines.preflight import no_gpu
from slowsight.features.encoders.encoder import Words, checked_vectors
from slowsight.features.encoders.function import cause_of
from slowsight.features.encoders.model_files import ModelFiles, require_libraries

_KEPT_NETWORKS = 8  # A process keeps this many loaded, counting each GPU's copy.
_SAFELY = {"local_files_only": True, "trust_remote_code": False}

_loading = threading.RLock()


@dataclass(frozen=True)
class Network:
    """An `Encoder` that each process loads once. It sees the whole of each picture, squeezed to its own size."""

    files: ModelFiles

    def of_pictures(self, pictures: Array, device: str) -> Array:
        with self._explaining_errors():
            values = self._loaded(device).of_pictures(pictures)
        return checked_vectors(values, len(pictures), f"The model {self.files.address}")

    def of_phrases(self, phrases: Sequence[str], device: str) -> Words:
        with self._explaining_errors():
            return self._loaded(device).of_phrases(phrases)

    def _loaded(self, device: str) -> "_Loaded":
        require_libraries()
        with _loading:
            return _load(self.files, torch_device(device))

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except SlowsightError:
            raise
        except Exception as error:
            raise EncoderError(f"The model {self.files.address} cannot be used: {cause_of(error)}") from error


def torch_device(wanted: str) -> str:
    """Return PyTorch's name for the device that ``cpu``, ``gpu`` or ``auto`` means on this worker."""
    if wanted == "cpu":
        return "cpu"
    import torch

    reason = gpu.absence()
    if reason is None and not torch.cuda.is_available():
        reason = "PyTorch was built without CUDA"
    if reason is None:
        _, number = gpu.claim()
        return f"cuda:{number}"
    if wanted == "gpu":
        raise no_gpu(reason)
    return "cpu"


@lru_cache(_KEPT_NETWORKS)
def _load(files: ModelFiles, device: str) -> "_Loaded":
    with _quietly():
        return _Loaded(files.address, files.folder(), device)


class _Loaded:
    """A network in memory, on one device."""

    def __init__(self, label: str, folder: Path, device: str) -> None:
        import torch
        from transformers import AutoImageProcessor, AutoModel

        if not any(folder.glob("*processor_config.json")):
            raise SettingsError(f"{label} is not a model of pictures: it does not say how to prepare them.")
        self._folder = folder
        self._device = device
        self._processor = AutoImageProcessor.from_pretrained(folder, **_SAFELY)
        # A model's settings could name another implementation of attention, which would be fetched and run.
        model, loading = AutoModel.from_pretrained(
            folder,
            use_safetensors=True,
            attn_implementation="eager",
            dtype=torch.float32,
            output_loading_info=True,
            **_SAFELY,
        )
        self._model = model.to(device).eval()

        # Transformers gives random values to any weights that the files lack. Classifiers often lack the pooler's.
        missing = sorted(loading["missing_keys"])
        self._has_pooler = not missing
        if not all(name.startswith("pooler.") for name in missing):
            raise SettingsError(f"{label} lacks some of its weights, such as {missing[0]}.")

    def of_pictures(self, pictures: Array) -> Any:
        images = [Image.fromarray(picture).resize(self._size, reducing_gap=2) for picture in pictures]
        inputs = self._processor(images=images, do_resize=False, do_center_crop=False, return_tensors="pt")
        forward = getattr(self._model, "get_image_features", self._model)
        with _inferring():
            output = forward(**inputs.to(self._device))
            pooled = output.get("pooler_output") if self._has_pooler else None
            return (output.last_hidden_state[:, 0] if pooled is None else pooled).flatten(1)

    def of_phrases(self, phrases: Sequence[str]) -> Words:
        length = self._model.config.text_config.max_position_embeddings
        # SigLIP reads its last token, and was trained on phrases in lower case that were padded to one length.
        lowered = [phrase.lower() for phrase in phrases]
        with _loading:
            tokens = self._tokenizer(
                lowered, padding="max_length", max_length=length, truncation=True, return_tensors="pt"
            )
        with _inferring():
            pooled = self._model.get_text_features(**tokens.to(self._device)).pooler_output
            words = Words(checked_vectors(pooled, len(phrases), "The model", "phrase"))
            if not hasattr(self._model, "logit_bias"):
                return words
            return words._replace(scale=self._model.logit_scale.exp().item(), bias=self._model.logit_bias.item())

    @cached_property
    def _tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        with _quietly():
            return AutoTokenizer.from_pretrained(self._folder, **_SAFELY)

    @property
    def _size(self) -> tuple[int, int]:
        """The width and height of the pictures that the network takes."""
        is_cropped = getattr(self._processor, "do_center_crop", False)
        size = self._processor.crop_size if is_cropped else self._processor.size
        return size.width or size.shortest_edge, size.height or size.shortest_edge


@contextmanager
def _inferring() -> Iterator[None]:
    """Run a network without gradients, and on one core, since tasks already fill the others."""
    import torch

    torch.get_num_threads()  # PyTorch sets a thread's limit when the thread first calls it, which would undo ours.
    with one_thread(), torch.inference_mode():
        yield


@contextmanager
def _quietly() -> Iterator[None]:
    """Keep the progress bars and remarks of Transformers out of the log."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    shows_bars = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if shows_bars:
            logging.enable_progress_bar()
