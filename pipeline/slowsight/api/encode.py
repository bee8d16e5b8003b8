"""`encode` and `vectors`."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from slowsight.api.arguments import require_positive
from slowsight.api.base import PathLike, StoreBase
from slowsight.core.errors import SettingsError
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.within import names_in
from slowsight.store.kinds import ENCODER_NAME

if TYPE_CHECKING:
    import xarray as xr
    from numpy.typing import ArrayLike, NDArray

AnyEncoder: TypeAlias = (
    "PathLike | Callable[[NDArray[Any]], ArrayLike] | ArrayLike | Mapping[str, ArrayLike | PathLike]"
)


class EncodeMethods(StoreBase):
    def encode(
        self,
        name: str,
        encoder: "AnyEncoder | None" = None,
        *,
        within: str | Iterable[str] | None = None,
        share: float | None = None,
        replace: bool = False,
    ) -> dict[str, Any]:
        """Add a source of features, which `search`, `states`, `classify` and `select` then take as ``by``.

        The encoder sees a few frames that the model chooses, and the other frames' vectors are filled in. Footage that
        is encoded already is not encoded again, and each later `run` encodes what is new.

        Parameters
        ----------
        name
            The name for the features.
        encoder
            A model's name on the Hugging Face Hub, which is downloaded, or a model's folder. Or a function from uint8
            RGB frames, ``(n, y, x, 3)``, to ``(n, width)``, which may be named as ``"FILE.py:FUNCTION"``. Or vectors
            with a row for each frame: a mapping or a ``.npz`` file with an array for each clip, or one array for the
            clip that ``within`` names. By default, the encoder that the name has.
        within
            The clips, globs, cameras or ranges to encode. By default, every clip. With only a ``name``, all that it
            was ever asked for.
        share
            The share of the frames that the encoder sees. By default, one in 30. With 1, it sees every frame.
        replace
            Whether another encoder may take over the name. `prune` then deletes the vectors that the name had.

        Returns
        -------
        dict
            The run's record. Its ``counts`` have the clips that were ``encoded``, their ``frames_encoded``, and the
            ``frames_seen`` by the encoder. A source that cannot be read is listed under ``failed``.

        Examples
        --------
        >>> store = slowsight.open("lab")
        >>> counts = store.encode("rows", lambda frames: frames.mean(axis=(2, 3)), share=0.1)["counts"]
        >>> counts["frames_encoded"], counts["frames_seen"]
        (300, 30)
        >>> store.search("day2.mp4@2", k=1, by="rows")["clip"].tolist()
        ['day2.mp4']
        """
        from slowsight.features.encoded import encoder_records
        from slowsight.features.encoders.known import candidate_for
        from slowsight.stages.encode import stage
        from slowsight.stages.encode.given import are_vectors
        from slowsight.stages.run import Run

        name = _checked_name(name)
        names = names_in(within)
        has_vectors = are_vectors(encoder)
        _check_share(share, has_vectors)
        storage = self._existing()
        candidate = None
        if encoder is not None and not has_vectors:
            # A download may take long, so it comes after the checks, and before the store is held.
            earlier = None if replace else encoder_records(self._corpus(None)).get(name)
            candidate = candidate_for(name, encoder, earlier)

        connection = self._connection
        run = Run(storage, "encode", connection.config(), connection.client, connection.on_progress())
        with run.holding(connection.wait), run.timing("encode"):
            if has_vectors:
                stage.add_vectors(run, Corpus(storage), name, encoder, names, replace)
            else:
                corpus = Corpus(storage, self._corpus(None).model_id)
                run.record.model = corpus.model_id
                candidate = candidate or stage.stored_candidate(corpus, name)
                if encoder is None and names is None and share is None:
                    stage.resume(run, corpus, candidate.record, as_failures=True)
                else:
                    stage.add_encoder(run, corpus, candidate, names, share, replace)
        return run.record.as_json()

    def vectors(self, clip: str, by: str) -> "xr.DataArray":
        """Give the vectors that `encode` stored for a clip, which are read only when they are used.

        Parameters
        ----------
        clip
            The clip's name, the end of its name, or its source's path.
        by
            The name that `encode` was given.

        Returns
        -------
        xarray.DataArray
            ``(time, feature)`` in float32, for the frames that are encoded. The coordinate ``frame`` has their numbers,
            and ``seen`` is true where the vector is the encoder's own, and was not filled in.

        Examples
        --------
        >>> store = slowsight.open("lab")
        >>> _ = store.encode("rows", lambda frames: frames.mean(axis=(2, 3)), share=0.1)
        >>> vectors = store.vectors("day1.mp4", by="rows")
        >>> vectors.shape, int(vectors.seen.sum())
        ((100, 32), 10)
        """
        from slowsight.features.encoded_views import vectors_view

        corpus = Corpus(self._existing())
        return vectors_view(corpus, corpus.clip(clip), str(by).strip().lower())


def _checked_name(name: str) -> str:
    """Return a name as ``by`` will read it, or raise if it cannot be one."""
    from slowsight.features.parts import taken_names

    lowered = name.strip().lower()
    if not re.fullmatch(ENCODER_NAME, lowered):
        raise SettingsError(
            f"The name comes first, and is a short word of letters, digits, _ and -, such as dino. {name!r:.60} is not."
        )
    if lowered in taken_names():
        raise SettingsError(f"slowsight has features of its own that are called {lowered!r}. Choose another name.")
    return lowered


def _check_share(share: float | None, has_vectors: bool) -> None:
    if share is None:
        return
    require_positive("share", share)
    if share > 1:
        raise SettingsError(
            f"share is at most 1, which is every frame, and not {share}. For one frame in 20, give 0.05."
        )
    if has_vectors and share != 1:
        raise SettingsError("Vectors that are given are all kept. Leave share out.")
