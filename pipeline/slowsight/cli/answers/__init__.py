"""How the commands print the answers to questions. A question needs nothing here unless it prints more than a table."""

from slowsight.api.registry import Question
from slowsight.cli.answers import (
    align,
    audit,
    classify,
    copies,
    evaluate,
    events,
    locate,
    measures,
    search,
    segments,
    states,
    track,
)
from slowsight.cli.answers.presenter import Presenter

_PRESENTERS: dict[str, type[Presenter]] = {
    "align": align.AlignPresenter,
    "audit": audit.AuditPresenter,
    "classify": classify.ClassifyPresenter,
    "compare": search.ComparePresenter,
    "copies": copies.CopiesPresenter,
    "diagnose": evaluate.DiagnosePresenter,
    "evaluate": evaluate.EvaluatePresenter,
    "events": events.EventsPresenter,
    "locate": locate.LocatePresenter,
    "measure": measures.MeasurePresenter,
    "novelty": events.NoveltyPresenter,
    "overlaps": locate.OverlapsPresenter,
    "predictions": classify.ClassifyPresenter,
    "search": search.SearchPresenter,
    "segments": segments.SegmentsPresenter,
    "states": states.StatesPresenter,
    "track": track.TrackPresenter,
}


def presenter_for(question: Question) -> Presenter:
    """Return a question's special presenter, or else the plain presenter."""
    presenter_class = _PRESENTERS.get(question.name, Presenter)
    return presenter_class(question)
