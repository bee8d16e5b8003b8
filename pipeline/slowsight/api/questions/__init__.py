"""The methods that ask questions, each with its declaration for the registry. `events` is the shortest example.

`slowsight --help` loads these modules, so at the top they import only what is as light as `api.registry`.
"""

from slowsight.api.questions.align import AlignMethods
from slowsight.api.questions.audit import AuditMethods
from slowsight.api.questions.classify import ClassifyMethods
from slowsight.api.questions.copies import CopyMethods
from slowsight.api.questions.corrections import CorrectionMethods
from slowsight.api.questions.evaluate import EvaluateMethods
from slowsight.api.questions.events import EventMethods
from slowsight.api.questions.locate import LocateMethods
from slowsight.api.questions.measures import MeasureMethods
from slowsight.api.questions.search import SearchMethods
from slowsight.api.questions.segments import SegmentMethods
from slowsight.api.questions.select import SelectMethods
from slowsight.api.questions.states import StateMethods
from slowsight.api.questions.summary import SummaryMethods
from slowsight.api.questions.track import TrackMethods


class QuestionMethods(
    EventMethods,
    StateMethods,
    ClassifyMethods,
    SegmentMethods,
    SummaryMethods,
    SearchMethods,
    LocateMethods,
    AlignMethods,
    TrackMethods,
    CorrectionMethods,
    MeasureMethods,
    SelectMethods,
    CopyMethods,
    AuditMethods,
    EvaluateMethods,
):
    """Every question. ``slowsight --help`` lists them in the order of these bases."""
