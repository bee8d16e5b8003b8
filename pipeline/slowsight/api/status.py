"""`status`, the lists of clips and models, and `use`."""

from typing import TYPE_CHECKING, Any

from slowsight.api.base import AnyModel, StoreBase, WhichModel
from slowsight.corpus.corpus import Corpus
from slowsight.store.records import Pointer

if TYPE_CHECKING:
    from slowsight.api.estimator import SlowKernel


class StatusMethods(StoreBase):
    def status(self, *, model: WhichModel = None) -> dict[str, Any]:
        """Describe the clips, cameras, models and certificate, and the sources that were set aside or have vanished.

        Parameters
        ----------
        model
            The model whose certificate and embeddings to describe. By default, the current model.

        Returns
        -------
        dict
            JSON values, with the keys that docs/commands.md lists.

        Examples
        --------
        >>> clip = slowsight.open("lab").status()["clips"][0]
        >>> clip["name"], clip["frames"], clip["embedded"]
        ('day1.mp4', 100, True)
        """
        from slowsight.corpus.camera_rows import with_cameras
        from slowsight.features.encoded_views import encoder_rows

        corpus = Corpus(self._connection.storage())
        corpus.usable_clips()  # This warns of clips that are left out.
        state = self._connection.state(model, look_for_sources=True)
        return with_cameras(corpus, state) | {"encoders": encoder_rows(corpus)}

    @property
    def clips(self) -> list[str]:
        """The names of the clips.

        Examples
        --------
        >>> len(slowsight.open("lab").clips)
        3
        """
        names = []
        for source in self._connection.storage().sources():
            names += [clip.name for clip in source.clips]
        return names

    @property
    def model(self) -> "SlowKernel | None":
        """The current model, or None before the first fit.

        Examples
        --------
        >>> slowsight.open("lab").model.n_layers_
        4
        """
        current = self._connection.storage().pointer().current
        return self._connection.estimator(current) if current else None

    @property
    def models(self) -> "list[SlowKernel]":
        """Every model, oldest first.

        Examples
        --------
        >>> [model.preset for model in slowsight.open("lab").models]
        ['objects']
        """
        return [self._connection.estimator(model) for model in self._connection.storage().models()]

    def use(self, model: AnyModel) -> None:
        """Make a model current. The next `embed` or `run` fills in any embeddings that it lacks.

        A model from elsewhere is copied into the store, with the kept classifiers that come with it. A new store takes
        its size and colour.

        Parameters
        ----------
        model
            One of `models`, its id or the first few letters of that. Or a file that `export` or `SlowKernel.save`
            wrote, another store or its address, or a fitted `SlowKernel`.

        Examples
        --------
        >>> store = slowsight.open("lab")
        >>> _ = store.export("model.npz")
        >>> cohort = slowsight.open("cohort")
        >>> cohort.use("model.npz")
        >>> cohort.model.id == store.model.id
        True
        """
        from slowsight.api.models import given_model
        from slowsight.stages.adopting import configured_for
        from slowsight.stages.run import Run

        storage = self._connection.storage()
        given = given_model(storage, model)
        run = Run(storage, "use", configured_for(given, storage, self._connection.config()))
        with run.holding(self._connection.wait):
            run.adopt(given)
            storage.point(Pointer(current=given.model.id))

    def _repr_html_(self) -> str:
        from slowsight.output.display.pages import render

        return render("store", state=self.status())
