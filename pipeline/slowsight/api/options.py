"""How a question declares its arguments: the kinds of value, and the options that many questions share."""

from dataclasses import dataclass

from slowsight.api import arguments
from slowsight.api.arguments import Check


@dataclass(frozen=True)
class ValueKind:
    """A kind of value that an argument takes."""

    metavar: str  # What stands for the value in --help.
    type: type[str] | type[int] | type[float] | type[bool]  # What the command line turns the typed text into.
    check: Check | None = None  # None if the question checks the value, which it may need the store for.
    may_name_file: bool = False  # The explorer's page may not give such a value.


SWITCH = ValueKind("", bool)
COUNT = ValueKind("N", int, arguments.require_count)
POSITIVE_NUMBER = ValueKind("NUMBER", float, arguments.require_positive)
DISTANCE = ValueKind("DISTANCE", float, arguments.require_distance)
DURATION = ValueKind("TIME", str, arguments.seconds_in)
FEATURES = ValueKind("WHAT", str, arguments.features_in)
NAME = ValueKind("NAME", str)
# A file that is read. In Python it may also be the data itself, such as a DataFrame or an array.
INPUT = ValueKind("FILE", str, arguments.require_path_or_data, may_name_file=True)
OUTPUT = ValueKind("FILE", str, arguments.require_path, may_name_file=True)


@dataclass(frozen=True)
class Option:
    """One parameter of a question's method. Its default is in the method's signature."""

    name: str
    kind: ValueKind
    help: str = ""
    metavar: str = ""  # By default, the metavar of the kind.
    # Whether the command takes it without a flag, as in `select 20`.
    positional: bool = False
    # By default an option has the flag --NAME, and a positional one has no flag.
    flags: tuple[str, ...] = ()
    # Whether the command takes several values, which the method gets as a list.
    repeated: bool = False


# A question that has a parameter of one of these names gets this option, unless it declares another.
SHARED_OPTIONS = {
    option.name: option
    for option in (
        Option(
            "within",
            NAME,
            "Look only at this clip, folder, camera, range (CLIP@12:00-15:00), clock time (2026-03-01T22:00/06:00) or "
            "COLUMN=VALUE. Repeat the flag for more.",
            metavar="WHERE",
            repeated=True,
        ),
        Option(
            "by", FEATURES, "Go by appearance, motion, or a source of features. Default: appearance, motion or both."
        ),
        Option("shortest", DURATION, "The least length of a bout."),
        Option("exact", SWITCH, "Read every embedding, even if there is an index."),
        Option("encoding", NAME, "The file's text encoding. By default it is detected."),
        Option("html", OUTPUT, "Also write a timeline to this HTML file."),
        Option("model", NAME, "Use this model in place of the current model.", metavar="ID"),
    )
}
