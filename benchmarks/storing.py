"""What a store takes on disk."""

from collections import Counter

import slowsight
from benchmarks.common import data, markdown, missed, scratch

_MOST_BYTES, _MOST_FILES = 2000, 12


def stored() -> str:
    """The files of the 19 clips' store after `run` and `states`, by the folder that they lie in."""
    sizes, files = Counter[str](), Counter[str]()
    with scratch() as folder:
        store = slowsight.open(folder, progress=False)
        store.run(data() / "video")
        store.states()
        lengths = [clip["frames"] for clip in store.status()["clips"]]
        for path in folder.rglob("*"):
            if path.is_file():
                part = path.relative_to(folder).parts[0]
                sizes[part] += path.stat().st_size
                files[part] += 1
    frames, clips = sum(lengths), len(lengths)
    rows = [[f"`{part}`", f"{size / frames:,.0f}", f"{files[part] / clips:.2f}"] for part, size in sizes.most_common()]
    size, count = sizes.total() / frames, files.total() / clips
    rows.append(["All", f"{size:,.0f}{missed(size > _MOST_BYTES)}", f"{count:.1f}{missed(count > _MOST_FILES)}"])
    return markdown(["Part", f"Bytes a frame (target {_MOST_BYTES:,})", f"Files a clip (target {_MOST_FILES})"], rows)
