"""The flags of `run` and its stages. Each flag has the name of a setting, and the settings check the values."""

import click

from slowsight.cli.flags import Decorator, combined, list_or_none


def _setting(flag: str, metavar: str, text: str) -> Decorator:
    return click.option(flag, metavar=metavar, help=text)


def _repeated_setting(flag: str, metavar: str, text: str) -> Decorator:
    return click.option(flag, metavar=metavar, multiple=True, callback=list_or_none, help=text)


def _switch_setting(flags: str, text: str) -> Decorator:
    """Return a switch that is None if it is left out, so that the configuration file decides."""
    return click.option(flags, is_flag=True, default=None, help=text)


reading_flags = combined(
    click.argument("sources", nargs=-1, callback=list_or_none, metavar="[SOURCE]..."),
    _setting("--size", "N|HxW", "The size of the stored frames. Default: the store's size, or 64."),
    click.option(
        "--colour/--grey",
        "--color/--gray",
        "colour",
        default=None,
        help="Store frames in colour or in grey. Default: as the store has them, or grey.",
    ),
    _setting("--fps", "RATE", "Keep at most this many frames a second. For frames without times, this is their rate."),
    _setting("--rate", "RATE", "The true frame rate, which replaces the times in the source."),
    _setting("--axes", "A,B,...", "The axes of a stack or an array, such as y,x,time."),
    _setting("--stream", "N|all", "The video stream to read. Default: the largest stream."),
    _setting("--decode", "HOW", "How to decode video: exact (default), or fast to take the decoder's short cuts."),
    _setting(
        "--grouping", "HOW", "How to group images whose names have several numbers: auto (default), together or apart."
    ),
    _setting("--crop", "TOP,LEFT,H,W", "Use only this rectangle of the upright source, in pixels."),
    _setting("--intensity", "LOW,HIGH", "The source's values to store as black and as white."),
    _setting("--resize", "HOW", "How to fit frames to the size: stretch (default), crop or pad."),
    _repeated_setting("--regions", "NAME=TOP,LEFT,H,W", "Store a clip for this rectangle. Repeat the flag for more."),
    click.option("--follow", type=int, metavar="N", help="Find N subjects, and store a centred, turned clip for each."),
    _repeated_setting("--point-at", "NAME=X,Y", "Follow the subject at this point, by this name. Repeat for each."),
    _setting("--point-frame", "FRAME", "The source's frame that --point-at is in. Default: 0."),
    _setting("--search-zone", "'X,Y X,Y X,Y...'", "Follow subjects only inside the polygon with these corners."),
    _setting("--tracks", "FILE", "Take the subjects' positions from a file, or from a pattern such as '{stem}.slp'."),
    click.option(
        "--centre-nodes",
        "--center-nodes",
        "centre_nodes",
        metavar="A[,B...]",
        help="With --tracks: the nodes to centre on.",
    ),
    _setting("--heading-nodes", "[FROM,]TO", "With --tracks: the nodes that give the heading."),
    _setting("--tracks-offset", "TOP,LEFT", "With --tracks: the corner of the crop that the tracker analysed."),
    _setting("--tracks-shift", "FRAMES", "With --tracks: add this number, such as -1, to the file's frame numbers."),
    _setting("--min-likelihood", "P", "With --tracks: ignore less likely points. By default the file decides."),
    _setting("--encoding", "NAME", "With --tracks: a CSV file's text encoding. By default it is detected."),
    _setting("--subject-width", "PIXELS", "The width of the crop around a subject. Default: 2.4 body lengths."),
    _switch_setting("--turn-subjects/--no-turn-subjects", "Turn each subject to face up (default)."),
    _setting("--camera", "NAME", "The camera that these files are of. By default, cameras are told by their scenes."),
    _setting("--timezone", "ZONE", "The time zone of the camera's clock, such as Europe/Berlin."),
    _switch_setting("--utc-clock", "The times in the files' names and tags are truly UTC, and not local time."),
    _repeated_setting("--exclude", "GLOB", "Pass over the files whose names match. Repeat the flag for more."),
)
ingest_flags = combined(
    reading_flags,
    _setting("--settle", "SECONDS", "Leave a file for the next run if it was modified this recently."),
    _switch_setting("--require-sources", "Fail if a place that was given holds no source."),
    _setting("--prune-older-than", "AGE", "Then drop the frames of clips that were ingested longer ago, such as 30d."),
    _repeated_setting("--restore", "WHERE", "Read again these clips, whose frames were dropped. Repeat for more."),
    click.option("--retry", is_flag=True, help="Try again to read the sources that were set aside."),
    click.option("--reread", is_flag=True, help="Read again, by today's rules, the clips that an older release read."),
)
fitting_flags = combined(
    _setting("--preset", "NAME", "The recipe: auto (default), video, fixed-camera, objects, paper, soft or hmax."),
    _setting("--seed", "N", "The random seed, which fixes the result. Default: 0."),
    _setting("--pairs", "N|all", "The number of similar pairs of patches that each layer learns from."),
    _setting("--holdout", "SHARE", "The share of the footage that is held out for the certificate. Default: 0.2."),
    _setting("--false-match-rate", "RATE", "Set the certificate's threshold for this rate of false matches."),
)
any_model_flag = _setting("--model", "ID|FILE|STORE", "Use this model: the store's own, a file or another store's.")
run_flags = combined(
    ingest_flags,
    fitting_flags,
    any_model_flag,
    click.option("--refit", is_flag=True, help="Fit a new model beside the current model."),
    _switch_setting("--report/--no-report", "Write the store's report if anything changed (default)."),
    _switch_setting("--index/--no-index", "Add new clips to the index. By default they are not added."),
)
