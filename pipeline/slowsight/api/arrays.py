"""`frames` and `embeddings`."""

from typing import TYPE_CHECKING

from slowsight.api.base import StoreBase, WhichModel
from slowsight.corpus.corpus import Corpus

if TYPE_CHECKING:
    import xarray as xr


class ArrayMethods(StoreBase):
    def frames(self, clip: str) -> "xr.DataArray":
        """Give a clip's stored frames, which are read only when they are used.

        Parameters
        ----------
        clip
            The clip's name, the end of its name, or its source's path.

        Returns
        -------
        xarray.DataArray
            ``(time, y, x, channel)`` in uint8. Its ``attrs`` say how the source was read. The ``units`` of ``time`` are
            ``s``, or ``frames`` if the source gave no times.

        Examples
        --------
        >>> slowsight.open("lab").frames("day1.mp4").shape
        (100, 32, 32, 1)
        """
        from slowsight.corpus import views

        corpus = Corpus(self._existing())
        record = corpus.clip(clip)
        corpus.tracks.require_crops(record)
        return views.frames(corpus, record)

    def embeddings(self, clip: str, layer: int = -1, model: WhichModel = None) -> "xr.DataArray":
        """Give a clip's embedding, which is read only when it is used. A lower layer is computed if it is not stored.

        Parameters
        ----------
        clip
            The clip's name, the end of its name, or its source's path.
        layer
            The layer, counted from 1, or from -1 for the top.
        model
            A model's id, its first few letters, or one of `models`. By default, the current model.

        Returns
        -------
        xarray.DataArray
            ``(time, feature)`` in float32, or ``(time, y, x, feature)`` below the top layer.

        Examples
        --------
        >>> slowsight.open("lab").embeddings("day1.mp4", layer=3).dims
        ('time', 'y', 'x', 'feature')
        """
        from slowsight.corpus import views

        corpus = self._corpus(model)
        return views.embeddings(corpus, corpus.clip(clip), layer)
