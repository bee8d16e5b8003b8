"""Whether a store's model suits the clips that came after it, and what the user can do if it does not."""

from collections.abc import Sequence

import numpy as np

from slowsight.core.text import count, short_list
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.hierarchy import background
from slowsight.model.fitting import drift
from slowsight.model.fitting.camera_kind import has_no_background
from slowsight.model.fitting.recipe import Verdict, judge
from slowsight.settings.fitting import FIXED_CAMERA
from slowsight.store.records import ClipRecord

# A clip is checked against its background on this many frames.
_CHECKED_FRAMES = 16


def misfits(corpus: Corpus, clip: ClipRecord) -> bool:
    """Return whether a model does badly on a clip that it was not fitted on."""
    model = corpus.model
    if model.scenes is not None:  # Its held-out footage may have been empty, and would then make any visitor a misfit.
        return _lacks_background(corpus, clip)
    starts = corpus.footage(FrameRange.whole(clip)).starts(model.plans[-1].settings)
    if not (model.baseline and len(starts)):
        return False
    return drift.much_worse(drift.misfit(model.hierarchy, starts), model.baseline)


def _lacks_background(corpus: Corpus, clip: ClipRecord) -> bool:
    if clip.has_track or clip.frames < background.LEAST_FRAMES:
        return True
    numbers = np.linspace(0, clip.frames - 1, _CHECKED_FRAMES).astype(np.int64)
    whole = FrameRange.whole(clip)
    frames = corpus.frames(whole, numbers)
    scenes = corpus.backgrounds(clip).removed().scenes_for(frames, numbers)
    return has_no_background(background.shares_left(background.subjects(frames, scenes)))


def advice(corpus: Corpus, embedded: Sequence[ClipRecord], misfit_names: Sequence[str], engine: Engine) -> str | None:
    """Return a warning on the clips that a run has embedded, if the user should do something about them."""
    if corpus.model.scenes is not None:
        return _on_other_kinds(corpus, misfit_names, engine) if misfit_names else None
    if _has_become_fixed(corpus, embedded, engine):
        return (
            "The model keeps backgrounds, as suited the footage that it was fitted on, but the store's clips now show "
            "small subjects in front of fixed cameras. Run with --refit to learn what happens in front of them."
        )
    if misfit_names:
        return (
            f"The model fits {count(len(misfit_names), 'new clip')} much worse than it fitted the held-out footage: "
            f"{short_list(misfit_names)}. The certificate does not cover such footage. Consider --refit."
        )
    return None


def _on_other_kinds(corpus: Corpus, names: Sequence[str], engine: Engine) -> str:
    verdict = _verdict_on(corpus, corpus.clips_with_frames(), engine)
    has_windows = corpus.model.resolved.background is not True
    if verdict.preset != FIXED_CAMERA:
        remedy = f"Run with --refit, which would now choose the preset {verdict.preset}."
    elif verdict.window and not has_windows:
        remedy = "Run with --refit, which would now follow the changes of light."
    else:
        remedy = "Keep such clips in a store of their own, or run with --refit --preset video."
    return (
        f"The model removes a fixed camera's background, and none was found in {count(len(names), 'new clip')}: "
        f"{short_list(names)}. That happens if the camera moves or follows a subject, if the light changes, or if a "
        f"clip has under {background.LEAST_FRAMES} frames. Such clips match others badly. {remedy}"
    )


def _has_become_fixed(corpus: Corpus, embedded: Sequence[ClipRecord], engine: Engine) -> bool:
    """Return whether the fit chose to keep backgrounds, and would no longer. Only new clips can have changed that."""
    model = corpus.model
    if not model.chose_its_preset or model.settings.background is not None:
        return False
    fitted = {clip["digest"] for clip in model.clips}
    new = [clip for clip in embedded if clip.digest not in fitted]
    if _verdict_on(corpus, new, engine).preset != FIXED_CAMERA:
        return False
    return _verdict_on(corpus, corpus.clips_with_frames(), engine).preset == FIXED_CAMERA


def _verdict_on(corpus: Corpus, clips: Sequence[ClipRecord], engine: Engine) -> Verdict:
    return judge(corpus.as_filmed(clips), engine)
