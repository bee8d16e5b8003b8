"""The table of cameras that `status` and `plan` print."""

from collections.abc import Sequence

from slowsight.cli import printing
from slowsight.cli.printing import Data
from slowsight.core.text import paragraphs

_DOUBTFUL_TAG = "tag, taken as UTC"
_ADVICE_ON_TAGS = (
    "Cameras often write local time in a tag that claims to be UTC. If this one does, give its --timezone. "
    "If the tag is truly UTC, add --utc-clock."
)


def camera_table(cameras: Sequence[Data], warnings: Sequence[str]) -> str:
    """Return the cameras with their clocks, and what is in doubt about those."""
    columns = ["camera", "clips", "recordings", "from", "to", "clock from", "time zone"]
    rows = []
    for camera in cameras:
        origins = camera["clock_from"]
        with_counts = [f"{origin} ({clips:,})" for origin, clips in origins.items()]
        cells = {
            "camera": camera["name"],
            "clips": f"{len(camera['clips']):,}",
            "recordings": camera.get("recordings", ""),
            "from": printing.date_and_time(camera["first"]),
            "to": printing.date_and_time(camera["last"]),
            "clock from": "; ".join(with_counts if len(origins) > 1 else origins),
            "time zone": camera["timezone"] or ("not stated" if camera["first"] else ""),
        }
        rows.append(cells)
    used = [column for column in columns if any(row[column] for row in rows)]
    has_doubtful_tags = any(_DOUBTFUL_TAG in camera["clock_from"] for camera in cameras)
    listing = printing.listing(used, [[row[column] for column in used] for row in rows])
    return paragraphs(listing, _ADVICE_ON_TAGS if has_doubtful_tags else "", *warnings)
