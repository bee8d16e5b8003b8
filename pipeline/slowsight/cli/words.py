"""What runs did and what a store holds, as text for people."""

import shlex
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from slowsight.text import count, paragraphs, some, table

Data = Mapping[str, Any]

_LISTED_CLIPS = 40


def _short(address: str) -> str:
    path = Path(address)
    return str(path.relative_to(Path.cwd())) if path.is_relative_to(Path.cwd()) else address


def quoted(address: str) -> str:
    return shlex.quote(_short(address))


def _size(size: float) -> str:
    power = min((len(str(int(size))) - 1) // 3, 5)
    return f"{size / 1000**power:.3g} {('B', 'kB', 'MB', 'GB', 'TB', 'PB')[power]}"


def _progress(record: Data, stage: str) -> str:
    done = {"ingest": "ingested", "embed": "embedded"}[stage]
    clips, frames = count(record["counts"][done], "clip"), count(record["counts"][f"frames_{done}"], "frame")
    return f"{done.capitalize()} {clips} ({frames}) in {record['timings'][stage]:.1f} s."


def ingested(record: Data) -> str:
    counts = record["counts"]
    others = {
        "unchanged": counts["unchanged"],
        "set aside": len(record["failed"]),
        "set aside before": counts["failed_before"],
        "still being recorded": len(record["settling"]),
        "vanished": len(record["vanished"]),
    }
    rest = ", ".join(f"{number:,} {state}" for state, number in others.items() if number)
    done = _progress(record, "ingest")
    return f"{done} Other sources: {rest}." if rest else done


def embedded(record: Data) -> str:
    return _progress(record, "embed")


def run(record: Data, state: Data) -> str:
    if "embed" not in record["timings"]:
        return ingested(record)
    report = f"The report is {_short(record['report'])}." if record["report"] else ""
    fitted = "fit" in record["timings"]
    middle = (
        f"Fitted model {record['model']} in {record['timings']['fit']:.1f} s."
        if fitted
        else f"Kept model {record['model']}."
    )
    return paragraphs(
        f"{ingested(record)}\n{middle}\n{embedded(record)}",
        model(state, figures=False) if fitted else "",
        results(state) if record["counts"]["embedded"] else "",
        report,
    )


def model(state: Data, figures: bool = True) -> str:
    from slowsight.model.certificate import Certificate

    if not state["model"]:
        return "There is no model yet. Run `slowsight fit` or `slowsight run`."
    entry = next(entry for entry in state["models"] if entry["id"] == state["model"])
    title = f"Model {entry['id']}: preset {entry['preset']}, {entry['layers']} layers."
    if not state["certificate"]:
        return f"{title} It has no certificate, since no footage was held out."
    certificate = Certificate.model_validate(state["certificate"])
    return paragraphs(f"{title}\n{certificate}", certificate.table() if figures else "")


def results(state: Data, layer: int = -1) -> str:
    if not state["clips"]:
        return ""
    clip, store = state["clips"][0], _short(state["store"])
    lines = [
        f"The embeddings are in {store}/embeddings/{state['model']}. To open them:",
        "    import slowsight",
        f"    slowsight.open({store!r}).embeddings({clip['name']!r}{f', layer={layer}' if layer != -1 else ''})",
    ]
    if layer == -1 and clip["embedding_path"]:
        lines += [
            "or, without slowsight (`slowsight status --json` lists the paths):",
            f"    xarray.open_zarr({_short(clip['embedding_path'])!r}, consolidated=False)",
        ]
    return "\n".join(lines)


def status(state: Data) -> str:
    clips = state["clips"]
    frames, complete = (sum(clip[key] for clip in clips) for key in ("frames", "embedded"))
    totals = f"{_short(state['store'])}: {count(len(clips), 'clip')}, {count(frames, 'frame')}"
    if clips:
        totals += f" at {state['size'][0]}×{state['size'][1]} in {'colour' if state['colour'] else 'grey'}"
        totals += f"; {complete:,} embedded"
    rows = [
        [
            clip["name"],
            f"{clip['frames']:,}",
            f"{clip['seconds']:.1f}",
            len(clip["cuts"]),
            "to rebuild" if clip["damaged"] else "yes" if clip["embedded"] else "no",
        ]
        for clip in clips[:_LISTED_CLIPS]
    ]
    listing = table(["clip", "frames", "seconds", "cuts", "embedded"], rows) if rows else ""
    if len(clips) > _LISTED_CLIPS:
        listing += f"\n… and {len(clips) - _LISTED_CLIPS:,} more, which --json lists."
    roles = {state["next_model"]: "current once embedded", state["model"]: "shown here"}
    models = [
        [entry["id"], entry["preset"], entry["created"][:16].replace("T", " "), roles.get(entry["id"], "")]
        for entry in state["models"]
    ]
    return paragraphs(
        f"{totals}.",
        listing,
        "\n".join(f"Set aside: {_short(item['source'])}: {item['reason']}." for item in state["failed"]),
        f"Vanished, with stored data kept: {some(state['vanished'])}." if state["vanished"] else "",
        table(["model", "preset", "fitted (UTC)", ""], models) if len(models) > 1 else "",
        model(state),
    )


def plan(forecast: Data) -> str:
    fit = forecast["fit"]
    lines = [
        f"Ingest: {len(forecast['new']):,} new and {len(forecast['changed']):,} changed sources, "
        f"{_size(forecast['bytes_to_read'])}, "
        f"about {count(forecast['frames_to_ingest'], 'frame')}. Unchanged: {forecast['unchanged']:,}.",
        f"Fit:    preset {fit['preset']}, {fit['layers']} layers." if fit else "Fit:    none; the model stays.",
        f"Embed:  {count(forecast['clips_to_embed'], 'clip')}, about {count(forecast['frames_to_embed'], 'frame')}.",
        f"Disk:   about {_size(forecast['bytes_to_write'])} before compression, "
        f"in {count(forecast['files_to_write'], 'file')}.",
        f"Memory: about {_size(forecast['memory_bytes'])} with {count(forecast['workers'], 'thread')}.",
    ]
    lines += [
        f"{title}: {some(forecast[key])}."
        for title, key in (("Still being recorded", "settling"), ("Vanished", "vanished"))
        if forecast[key]
    ]
    return "\n".join(lines)


def verification(found: Data) -> str:
    checked = ", ".join(count(number, noun[:-1]) for noun, number in found["checked"].items())
    if not found["damaged"]:
        return f"Checked {checked}. Nothing is damaged."
    advice = (
        "Marked for the next run to rebuild."
        if found["marked"]
        else "Use --repair to mark these for the next run to rebuild."
    )
    return "\n".join([f"Checked {checked}. Damaged:", *(f"- {item['reason']}." for item in found["damaged"]), advice])


def pruned(removed: Data) -> str:
    models = f", with the models {some(removed['models'])}" if removed["models"] else ""
    verb = "Would remove" if removed["dry_run"] else "Removed"
    return f"{verb} {count(removed['files'], 'file')} ({_size(removed['bytes'])}){models}."


def removed(gone: Data) -> str:
    if not gone["sources"]:
        return "No source has vanished, so there is nothing to remove."
    return (
        f"{'Would remove' if gone['dry_run'] else 'Removed'} {count(len(gone['clips']), 'clip')}, "
        f"from {some([_short(address) for address in gone['sources']])}.\n"
        "The sources themselves are not touched: exclude any that a later run would find."
    )


def _program() -> str:
    """`make demo` runs a command that is not on the PATH."""
    return "slowsight" if shutil.which("slowsight") else quoted(str(Path(sys.executable).with_name("slowsight")))


def demo(scores: Data) -> str:
    rows = [
        ["Raw pixels", f"{scores['pixels']:.1%}"],
        ["slowsight", f"{scores['slowsight']:.1%}"],
        ["Chance", f"{1 / scores['unseen_clips']:.1%}"],
    ]
    return paragraphs(
        f"Fitted without labels on {scores['fitted_clips']} clips. "
        f"Then, for {scores['unseen_clips']} clips cut from other photographs,\n"
        f"each frame was matched to the nearest of {scores['shots']} labelled frames from each clip.",
        table(["", "right clip"], rows),
        f"Now try your own footage: {_program()} run VIDEOS --store lab",
    )
