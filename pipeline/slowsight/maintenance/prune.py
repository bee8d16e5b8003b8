"""Remove old models and leftovers. Only this and `removal` delete what a run completed."""

from typing import Any

from slowsight.maintenance.repair import unrecorded
from slowsight.store.storage import Storage


def prune(store: Storage, keep: int, dry_run: bool) -> dict[str, Any]:
    """Keep the current model, a refit under way, the ``keep`` newest others, and every clip's present version.

    Where a record is lost, what it may have named is kept too.
    """
    files, pointer, sources = store.files, store.pointer(), store.sources()
    old = [model for model in store.models() if pointer.current and model not in (pointer.current, pointer.next)]
    old = old[: max(len(old) - keep, 0)]
    models = set(store.models()) - set(old)
    clips = {clip.key for source in (*sources, *unrecorded(store, sources)) for clip in source.clips}

    def strays(folder: str, wanted: set[str]) -> list[str]:
        return [f"{folder}/{name}" for name in files.names(folder) if name not in wanted and name != "zarr.json"]

    # Records go first, so that an interrupted prune leaves only more leftovers.
    records = [f"records/models/{model}.json" for model in old] + strays("records/embeddings", models)
    data = strays("clips", clips) + strays("models", models) + strays("embeddings", models)
    for model in sorted(models):
        units = {name for name in store.embedded(model) if name.rpartition("-")[0] in clips}
        records += strays(f"records/embeddings/{model}", {f"{name}.json" for name in units})
        data += strays(f"embeddings/{model}", units)
    doomed = records + strays("records/checkpoints", set()) + strays("checkpoints", set()) + data

    sizes = {name: size for folder in doomed for name, size in files.sizes(folder).items()}
    partial = {
        name: size
        for name, size in files.sizes("").items()
        if name.endswith(".partial") and not name.startswith("records/lock/")
    }
    if not dry_run:
        for name in [*doomed, *partial]:
            store.discard(name)
    sizes |= partial
    return {"models": old, "files": len(sizes), "bytes": sum(sizes.values()), "dry_run": dry_run}
