"""The commands that ask questions of a store."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from slowsight.cli import findings
from slowsight.cli.common import Outcome, model_option, on_store
from slowsight.text import paragraphs

if TYPE_CHECKING:
    import pandas as pd

    from slowsight.api import Store

_csv = click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
_background = click.option(
    "--background", metavar="CLIP[@TIME]", help="For an image, under fixed-camera: whose background it shares."
)


def _as_csv(table: "pd.DataFrame") -> str:
    from slowsight.maintenance.export import write_csv

    write_csv(table, text := io.StringIO())
    return text.getvalue().removesuffix("\n")


@click.command()
@click.argument("queries", nargs=-1, required=True, metavar="QUERY...")
@click.option("-k", type=int, default=10, metavar="N", help="Hits for each query. Default: 10.")
@click.option("--all-frames", is_flag=True, help="Do not count a run of neighbouring frames as one hit.")
@click.option("--other-clips", is_flag=True, help="Leave out the query's own clip.")
@click.option("--html", metavar="FILE", help="Also write a gallery.")
@_background
@_csv
@model_option
@on_store(computes=True)
def search(store: "Store", queries: Sequence[str], as_csv: bool, **options: Any) -> Outcome:
    """Find the moments most like CLIP@TIME, CLIP#INDEX or an image."""
    hits = store.search(queries, **options)
    return Outcome(rows := hits.to_dict("records"), _as_csv(hits) if as_csv else findings.hits(rows, hits._least))


@click.command()
@click.argument("a")
@click.argument("b")
@click.option("--picture", metavar="FILE.png", help="Also draw where the frames differ.")
@click.option("--threshold", type=float, metavar="DISTANCE", help="From 0 to 2. Default: the certificate's.")
@_background
@_csv
@model_option
@on_store()
def compare(store: "Store", a: str, b: str, as_csv: bool, **options: Any) -> Outcome:
    """Say whether two frames are the same."""
    verdict = store.compare(a, b, **options)
    return Outcome(verdict.to_dict(), _as_csv(verdict.to_frame().T) if as_csv else findings.verdict(verdict))


@click.command()
@click.option("--threshold", type=float, metavar="DISTANCE", help="Between states, from 0 to 2. Lower gives more.")
@click.option("--duplicates", "only_duplicates", is_flag=True, help="List only the near-duplicate clips.")
@_csv
@model_option
@on_store(computes=True)
def segments(store: "Store", as_csv: bool, only_duplicates: bool, **options: Any) -> Outcome:
    """Split clips into states, group those that recur, and list near-duplicate clips."""
    wanted = ["duplicates"] if only_duplicates else ["segments"] if as_csv else ["segments", "duplicates"]
    tables = {name: getattr(store, name)(**options) for name in wanted}
    data = {name: table.to_dict("records") for name, table in tables.items()}
    threshold = tables[wanted[0]].attrs["threshold"]
    text = paragraphs(
        *(getattr(findings, name)(rows) for name, rows in data.items()),
        f"The threshold was {threshold:.3g}. For finer states, try --threshold {threshold / 4:.2g}."
        * ("segments" in data),
    )
    return Outcome(data | {"threshold": threshold}, _as_csv(tables[wanted[0]]) if as_csv else text)


@click.command()
@click.argument("path", metavar="FILE")
@click.option("--layer", type=int, default=-1, metavar="N", help="From 1, or from -1 for the top (default).")
@model_option
@on_store()
def export(store: "Store", path: str, **options: Any) -> Outcome:
    """Write embeddings (.parquet, .npy) or the model (.npz)."""
    files = list(map(str, store.export(path, **options)))
    return Outcome({"files": files}, f"Wrote {' and '.join(files)}.")


@click.command()
@click.argument("path", metavar="[FILE]", required=False)
@model_option
@on_store(computes=True)
def report(store: "Store", path: str | None, model: str | None) -> Outcome:
    """Write the HTML report, by default in the store."""
    written = store.report(path, model=model)
    return Outcome({"files": [written]}, f"Wrote {written}.")


@click.command()
@click.option("--labels", required=True, metavar="FILE.csv", help="Columns clip and label, and perhaps start and end.")
@click.option("--shots", type=int, default=4, metavar="N", help="Examples of each label. Default: 4.")
@model_option
@on_store(computes=True)
def evaluate(store: "Store", labels: str, shots: int, model: str | None) -> Outcome:
    """Score the model against labels, beside raw pixels."""
    scores = store.evaluate(labels, shots=shots, model=model)
    return Outcome(scores, findings.evaluation(scores))


@click.command()
@model_option
@on_store(computes=True)
def diagnose(store: "Store", model: str | None) -> Outcome:
    """Check the paper's hypotheses, and help to choose lags."""
    rows = store.diagnose(model=model).to_dict("records")
    return Outcome(rows, findings.diagnosis(rows))
