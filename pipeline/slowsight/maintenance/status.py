"""What a store holds."""

from typing import Any

from slowsight.corpus.vanished import vanished_among
from slowsight.store.storage import FORMAT, Storage, unit


def status(store: Storage, model_id: str | None = None, *, look: bool = True) -> dict[str, Any]:
    """The store's state as JSON values, with the embeddings and certificate of one model or the current one.

    Without ``look``, no source is looked for, and none is listed as vanished.
    """
    pointer, sources, listed = store.pointer(), store.sources(), store.models()
    model_id = model_id or pointer.current
    described = {model: store.attributes(f"models/{model}")["description"] for model in listed}
    depth = len(described[model_id]["layers"]) if model_id else 0
    complete = store.embedded(model_id) if model_id else set()

    clips = []
    for source in sources:
        for clip in source.clips:
            embedded = unit(clip, depth) in complete
            clips.append(
                {
                    "name": clip.name,
                    "source": source.address,
                    "frames": clip.frames,
                    "seconds": clip.seconds,
                    "cuts": list(clip.cuts),
                    "embedded": embedded,
                    "damaged": source.damaged,
                    "notes": clip.notes,
                    "frames_path": store.files.url(f"clips/{clip.key}"),
                    "embedding_path": store.files.url(f"embeddings/{model_id}/{unit(clip, depth)}")
                    if embedded
                    else None,
                }
            )
    gone = {source.name for source in vanished_among(sources if look else [])}
    shape = next((clip.shape for source in sources for clip in source.clips), None)
    return {
        "store": store.files.address,
        "format": FORMAT,
        "size": shape and list(shape[:2]),
        "colour": shape and shape[2] == 3,
        "model": model_id,
        "next_model": pointer.next,
        "models": [
            {
                "id": model,
                "created": record["created"],
                "preset": described[model]["settings"]["preset"],
                "layers": len(described[model]["layers"]),
            }
            for model, record in listed.items()
        ],
        "certificate": described[model_id]["certificate"] if model_id else None,
        "clips": clips,
        "failed": [{"source": s.address, "reason": s.failure} for s in sources if s.failure and s.name not in gone],
        "vanished": [source.address for source in sources if source.clips and source.name in gone],
    }
