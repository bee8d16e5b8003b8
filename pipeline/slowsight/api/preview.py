"""`preview`."""

from typing import Any

from slowsight.api.arguments import require_count
from slowsight.api.base import PathLike, StoreBase
from slowsight.api.outputs import PICTURE_SUFFIXES
from slowsight.api.run import Sources
from slowsight.core.errors import SettingsError
from slowsight.settings.ingest import IngestSettings


class PreviewMethods(StoreBase):
    def preview(
        self,
        sources: "Sources | None" = None,
        picture: PathLike | None = None,
        *,
        n: int = 4,
        config: PathLike | None = None,
        **settings: object,
    ) -> dict[str, Any]:
        """Show the regions and the subjects that an ingest would cut out, on a few frames. The store is not changed.

        Parameters
        ----------
        sources
            As for `ingest`.
        picture
            An image file in which to draw the frames. A notebook shows the picture without a file.
        n
            The most sources to look at, from all over the list.
        config, **settings
            As for `ingest`.

        Returns
        -------
        dict
            The ``picture``, and the ``sources``: each with its ``clips``, the share of the sampled frames in which its
            subjects are ``found``, the ``subject_width``, and any ``failure``.

        Examples
        --------
        >>> shown = slowsight.open("lab").preview("videos/day1.mp4", "wells.png", regions={"left": [0, 0, 32, 16]})
        >>> shown["sources"][0]["clips"]
        ['day1.mp4:left']
        """
        from slowsight.output.display import plots, subjects
        from slowsight.output.outputs import output_path
        from slowsight.stages.ingest.changes import frame_shape
        from slowsight.stages.ingest.finding import find
        from slowsight.stages.preview import preview

        require_count("n", n)
        chosen = self._connection.config(config, IngestSettings, sources=sources, **settings)
        chosen, _ = self._connection.with_model(chosen)
        if chosen.sources is None:
            raise SettingsError("Nothing was given to preview. Name files, folders or globs.")
        storage = self._connection.storage()
        shape = frame_shape(storage.frame_shape(), chosen.ingest)
        found = find(chosen.sources, chosen.ingest, shape, [])
        target = None
        if picture:
            new_sources = list(found.sources.values())
            target = output_path(picture, PICTURE_SUFFIXES, storage.sources(), found.sources, new_sources)

        with self._engine() as engine:
            results = preview(found, n, engine)

        scenes = [(result.summary["name"], result.scene) for result in results if result.scene]
        guides = [found.sources[result.summary["source"]].options.subjects for result in results if result.scene]
        figure = subjects.previews(scenes, ", either way up", guides) if scenes else None
        written = None
        if target and figure:
            plots.save(figure, target)
            written = str(target)
        return plots.Illustrated({"picture": written, "sources": [result.summary for result in results]}, figure)
