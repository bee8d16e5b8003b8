"""All the methods of `Store` that need no front."""

from slowsight.api.arrays import ArrayMethods
from slowsight.api.encode import EncodeMethods
from slowsight.api.export import ExportMethods
from slowsight.api.labels import LabelMethods
from slowsight.api.metadata import MetadataMethods
from slowsight.api.preview import PreviewMethods
from slowsight.api.questions import QuestionMethods
from slowsight.api.run import RunMethods
from slowsight.api.status import StatusMethods
from slowsight.api.track_export import TrackExportMethods
from slowsight.api.upkeep import UpkeepMethods
from slowsight.api.zones import ZoneMethods


class StoreMethods(
    RunMethods,
    EncodeMethods,
    PreviewMethods,
    StatusMethods,
    ArrayMethods,
    TrackExportMethods,
    QuestionMethods,
    LabelMethods,
    ZoneMethods,
    MetadataMethods,
    ExportMethods,
    UpkeepMethods,
):
    """What `slowsight.Store` can do, apart from serving the explorer."""
