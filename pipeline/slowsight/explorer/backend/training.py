"""Training a classifier on the stored labels."""

from typing import Literal

import pandas as pd

from slowsight.explorer.backend.answers import ALL_CLIPS, Answers, Scope
from slowsight.explorer.backend.held import HeldStore


class Training:
    def __init__(self, store: HeldStore, answers: Answers) -> None:
        self._store = store
        self._answers = answers

    def train(
        self,
        by: Literal["appearance", "motion"] | None = None,
        shortest: str | None = None,
        keep: str | None = None,
        replace: bool = False,
        scope: Scope = ALL_CLIPS,
    ) -> dict[str, str]:
        """Classify by the stored labels."""
        # A kept classifier's `within` must match clips to come, so it is kept for all of them.
        scope = ALL_CLIPS if keep else scope
        names = self._store.within(scope.clips)

        def classify() -> pd.DataFrame:
            return self._store.methods.classify(by=by, shortest=shortest, keep_as=keep, replace=replace, within=names)

        return self._answers.keep("predictions", classify, scope)
