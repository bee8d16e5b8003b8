"""The command `run`, and its stages `ingest`, `fit`, `embed` and `index`."""

import shlex
from typing import TYPE_CHECKING, Any

import click

from slowsight.api.base import connection_of
from slowsight.api.descriptions import describe_model, describe_unread_files
from slowsight.cli.flags import encoding_flag, layer_flag, model_flag
from slowsight.cli.opening import on_store
from slowsight.cli.outcome import DONE, SET_ASIDE, Outcome
from slowsight.cli.printing import Data, quoted, relative, shown
from slowsight.cli.run_flags import any_model_flag, fitting_flags, ingest_flags, run_flags
from slowsight.cli.tracks import describe_tracks
from slowsight.core.text import count, escaped, paragraphs

if TYPE_CHECKING:
    from slowsight.library import Store

# The word for what a stage did, which is also the key of its count in a run's record.
_PAST_TENSE = {"ingest": "ingested", "embed": "embedded", "index": "indexed", "encode": "encoded"}
_KEYS_OF_FIT = ("store", "model", "certificate", "choices", "ranks")
_TOP_LAYER = -1


@click.command()
@run_flags
@on_store(computes=True, writes=True, creates=True)
def run(store: "Store", sources: list[str] | None, config: str | None, **settings: Any) -> Outcome:
    """Ingest what is new, fit if there is no model, and embed."""
    record = store.run(sources, config=config, **settings)
    state = connection_of(store).state()
    return Outcome(record, _run_text(record, state), _exit_status(record))


@click.command()
@ingest_flags
@on_store(computes=True, writes=True, creates=True)
def ingest(store: "Store", sources: list[str] | None, config: str | None, **settings: Any) -> Outcome:
    """Decode new and changed sources into the store."""
    record = store.ingest(sources, config=config, **settings)
    return Outcome(record, _ingest_text(record), _exit_status(record))


@click.command()
@fitting_flags
@click.option("--labels", metavar="FILE", help="Use these labels to choose the settings that are auto.")
@encoding_flag
@on_store(computes=True, writes=True)
def fit(store: "Store", config: str | None, **settings: Any) -> Outcome:
    """Learn a model from the store's clips."""
    model = store.fit(config=config, **settings)
    state = connection_of(store).state(model)
    text = paragraphs(describe_model(state), f"Next: slowsight embed --store {quoted(state['store'])}")
    return Outcome({key: state[key] for key in _KEYS_OF_FIT}, text)


@click.command()
@layer_flag
@any_model_flag
@on_store(computes=True, writes=True)
def embed(store: "Store", layer: int, model: str | None, config: str | None) -> Outcome:
    """Write an embedding for every frame that lacks one."""
    record = store.embed(layer=layer, model=model, config=config)
    state = connection_of(store).state(record["model"])
    return Outcome(record, paragraphs(_stage_text(record, "embed"), _how_to_open_embeddings(state, layer)))


@click.command()
@model_flag
@on_store(computes=True, writes=True)
def index(store: "Store", model: str | None) -> Outcome:
    """Make searches of a large store fast."""
    record = store.index(model=model)
    text = _stage_text(record, "index") if record["counts"]["indexed"] else "The index is up to date."
    return Outcome(record, text)


def _exit_status(record: Data) -> int:
    return SET_ASIDE if record["failed"] else DONE


def _stage_text(record: Data, stage: str) -> str:
    done = _PAST_TENSE[stage]
    clips = count(record["counts"][done], "clip")
    frames = count(record["counts"][f"frames_{done}"], "frame")
    return f"{done.capitalize()} {clips} ({frames}) in {record['timings'][stage]:.1f} s."


def _ingest_text(record: Data) -> str:
    other_sources = {
        "unchanged": record["counts"]["unchanged"],
        "set aside": len(record["failed"]),
        "set aside before": record["counts"]["failed_before"],
        "still being recorded": len(record["settling"]),
        "kept out": len(record["kept_out"]),
        "vanished": len(record["vanished"]),
    }
    others = [f"{number:,} {condition}" for condition, number in other_sources.items() if number]
    sentences = [_stage_text(record, "ingest")]
    if others:
        sentences.append(f"Other sources: {', '.join(others)}.")
    if record["counts"]["recut"]:
        sentences.append(f"Cut {count(record['counts']['recut'], 'clip')} again, by the corrections.")
    if record["dropped"]:
        sentences.append(f"Dropped the frames of {count(len(record['dropped']), 'old clip')}.")
    if record["passed_over"]:
        sentences.append(describe_unread_files(record["passed_over"]))
    lines = [" ".join(sentences), describe_tracks(record["tracks"])]
    return "\n".join(lines).strip()


def _run_text(record: Data, state: Data) -> str:
    timings = record["timings"]
    if "embed" not in timings:
        return _ingest_text(record)
    has_fitted = "fit" in timings
    stages = [_ingest_text(record)]
    if has_fitted:
        stages.append(f"Fitted model {record['model']} in {timings['fit']:.1f} s.")
    else:
        stages.append(f"{'Used' if 'use' in timings else 'Kept'} model {record['model']}.")
    stages += [_stage_text(record, stage) for stage in ("embed", "index", "encode") if stage in timings]

    parts = ["\n".join(stages)]
    if has_fitted:
        parts.append(describe_model(state, with_figures=False))
    if record["counts"]["embedded"]:
        parts.append(_how_to_open_embeddings(state))
    if record["report"]:
        parts.append(f"The report is {shown(record['report'])}.")
    if has_fitted and state["clips"]:
        parts.append(_next_steps(state))
    return paragraphs(*parts)


def _next_steps(state: Data) -> str:
    first_frame = shlex.quote(escaped(f"{state['clips'][0]['name']}@0"))
    lines = ["Now ask, for example:"]
    for command in ("events", "states", f"search {first_frame}", "explore"):
        lines.append(f"    slowsight {command} --store {quoted(state['store'])}")
    return "\n".join(lines)


def _how_to_open_embeddings(state: Data, layer: int = _TOP_LAYER) -> str:
    clip = next((clip for clip in state["clips"] if not clip["dropped"]), None)
    if clip is None:
        return ""
    store = relative(state["store"])
    layer_argument = "" if layer == _TOP_LAYER else f", layer={layer}"
    lines = [
        f"The embeddings are in {escaped(store)}. To open them:",
        "    import slowsight",
        f"    slowsight.open({store!r}).embeddings({clip['name']!r}{layer_argument})",
    ]
    if layer == _TOP_LAYER and clip["embedding_path"]:
        lines += [
            "or, without slowsight (`slowsight status --json` lists the paths):",
            f"    xarray.open_zarr({relative(clip['embedding_path'])!r}, consolidated=False)",
        ]
    return "\n".join(lines)
