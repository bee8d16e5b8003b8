"""`copies`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from slowsight.api.base import StoreBase, WhichModel
from slowsight.api.registry import Gives, HelpSection, question

if TYPE_CHECKING:
    import pandas as pd


class CopyMethods(StoreBase):
    @question(
        "Group the clips that are copies of each other, and suggest which to keep.",
        HelpSection.UPKEEP,
        Gives.TABLE,
        columns=["group", "clip", "keep", "reason", "mirrored"],
    )
    def copies(self, *, within: str | Iterable[str] | None = None, model: WhichModel = None) -> "pd.DataFrame":
        """Group the clips that are recoded, resized, cropped, mirrored or trimmed copies, and suggest which to keep.

        Nothing is removed. Clips that share only some of their footage are no copies, and `overlaps` lists those.

        Parameters
        ----------
        within
            The clips or globs to compare with each other. A range stands for its whole clip. By default, every clip.
        model
            A model's id, its first few letters, or one of `models`. By default, the current model.

        Returns
        -------
        pandas.DataFrame
            A row for each ``clip`` of each ``group``, with its ``source``. A group's first clip has all its footage,
            and is the one to ``keep``. So is any other that has labels or more pixels. ``reason`` says why.
            ``shared`` is the share of a clip that was found in the first, and ``mirrored`` whether it is flipped.
            ``attrs["removable"]`` lists the sources of which no clip is to be kept.

        Examples
        --------
        >>> store = slowsight.open("lab")
        >>> _ = store.run({"trimmed": store.frames("day1.mp4").values[40:]}, fps=25)
        >>> copies = store.copies()
        >>> copies[["clip", "keep", "reason"]].values.tolist()
        [['day1.mp4', True, 'has all the footage'], ['trimmed', False, 'is only a part']]
        >>> store.remove(copies.attrs["removable"], keep_out=True)["clips"]
        ['trimmed']
        """
        from slowsight.questions.copies.groups import copies

        inquiry = self._inquiry(within, None, model)
        clips = {frames.clip.name: frames.clip for frames in inquiry.ranges}
        with self._engine() as engine:
            return copies(inquiry.corpus, list(clips.values()), engine)
