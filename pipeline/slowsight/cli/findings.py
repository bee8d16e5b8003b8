"""Answers as text for people."""

from collections.abc import Mapping, Sequence
from typing import Any

from slowsight.text import clock, count, paragraphs, some, table

Data = Mapping[str, Any]

_LISTED = 60


def hits(rows: Sequence[Data], least: float | None) -> str:
    """Above the similarity ``least``, if there is one, two frames count as the same."""

    def row(hit: Data) -> list[Any]:
        verdict = "" if least is None else "the same" if hit["similarity"] > least else "different"
        return [hit["clip"], clock(hit["time"]), hit["frame"], f"{hit['similarity']:.3f}", verdict]

    def of(query: str) -> str:
        cells = [row(hit) for hit in rows if hit["query"] == query]
        return f"Most like {query}:\n{table(['clip', 'time', 'frame', 'similarity', ''], cells)}"

    if not rows:
        return "There is no other clip to search."
    legend = f"The certificate calls frames the same above a similarity of {least:.3f}." if least else ""
    return paragraphs(*map(of, dict.fromkeys(hit["query"] for hit in rows)), legend)


def verdict(found: Data) -> str:
    figures = f"Similarity {found['similarity']:.3f}, distance {found['distance']:.3f}"
    if found["similar"] is None:
        return f"{figures}. The model has no certificate, so a verdict needs --threshold."
    text = f"{'The same' if found['similar'] else 'Different'}. {figures}, threshold {found['threshold']:.3f}."
    if found["miss_rate"] is None:
        return text
    return (
        f"{text}\nOn held-out footage this test called {found['false_match_rate']:.1%} of unrelated pairs the same, "
        f"and {found['miss_rate']:.1%} of neighbouring pairs different.\n"
        "Those are rates over many pairs, not a confidence in this one."
    )


def _listing(title: str, header: list[str], rows: list[list[Any]]) -> str:
    rest = f"\n… and {len(rows) - _LISTED:,} more, which --csv and --json list." if len(rows) > _LISTED else ""
    return f"{title}:\n{table(header, rows[:_LISTED])}{rest}" if rows else f"{title}: none."


def segments(found: Sequence[Data]) -> str:
    members: dict[int, list[Data]] = {}
    for row in found:
        members.setdefault(row["group"], []).append(row)
    recurring = [
        [group, len(rows), len({row["clip"] for row in rows}), f"{shown['clip']}@{clock(shown['time'])}"]
        for group, rows in sorted(members.items())
        for shown in rows
        if len(rows) > 1 and shown["represents_group"]
    ]
    stretches = [[row["clip"], clock(row["start"]), clock(row["end"]), row["group"]] for row in found]
    return paragraphs(
        _listing("Segments", ["clip", "start", "end", "group"], stretches),
        _listing("Groups that recur", ["group", "segments", "clips", "representative frame"], recurring),
    )


def duplicates(found: Sequence[Data]) -> str:
    rows = [[r["clip"], r["other"], "identical" if r["identical"] else f"{r['similarity']:.3f}"] for r in found]
    return _listing("Near-duplicate clips", ["clip", "other", "similarity"], rows)


def evaluation(found: Data) -> str:
    names = {"pair_error": "Pair error", "roc_area": "ROC area", "few_shot_accuracy": f"{found['shots']}-shot accuracy"}
    rows = [[name, *(f"{found['scores'][who][key]:.3f}" for who in ("model", "pixels"))] for key, name in names.items()]
    remark = ", which is vacuous" if found["bound"] >= 1 - found["epsilon"] else ""
    if found["pair_error_at_paper_threshold"] > found["bound"]:
        remark = ", and these labels do not: a label covers more than changes within one lag"
    return paragraphs(
        f"Model {found['model']} on {found['frames']:,} frames drawn from {count(found['clips'], 'clip')} "
        f"({found['clips_fitted_on']:,} of them fitted on), with {found['labels']:,} labels.",
        table(["", "model", "pixels"], rows),
        f"Two random frames share a label with chance ε = {found['epsilon']:.3f}, "
        "which is the pair error of calling all different.\n"
        f"At the paper's threshold σ* = {found['paper_threshold']:.3f} "
        f"the pair error is {found['pair_error_at_paper_threshold']:.3f}. "
        f"For labels that meet its hypothesis, Proposition 4.1 gives at most {found['bound']:.3f}{remark}.",
        f"Left out: the rows on lines {some([str(row['line']) for row in found['unmatched']])}."
        if found["unmatched"]
        else "",
    )


def diagnosis(rows: Sequence[Data]) -> str:
    layers = sorted({row["layer"] for row in rows})

    def section(check: str, title: str, cell: str) -> str:
        cells = {
            (row["group"], row["layer"]): cell.format(**row, share=row["s"] / max(2 - 2 * row["k"], 1e-12))
            for row in rows
            if row["check"] == check
        }
        groups = dict.fromkeys(group for group, _ in cells)
        body = [[group, *(cells.get((group, layer), "-") for layer in layers)] for group in groups]
        return f"{title}\n{table([check, *(f'layer {layer}' for layer in layers)], body)}" if body else ""

    errors = (max(row[key] for row in rows) for key in ("k_error", "s_error"))
    return paragraphs(
        "k is the mean similarity of unrelated patches, and s the mean distance across one lag.\n"
        "Standard errors are at most {:.3f} for k and {:.3f} for s.".format(*errors),
        section(
            "position",
            "k / s by position. The paper assumes that each column is constant (Hypothesis 4.1).",
            "{k:.2f} / {s:.3f}",
        ),
        section(
            "time",
            "k / s by time within clips. The paper assumes that each column is constant (stationarity).",
            "{k:.2f} / {s:.3f}",
        ),
        section(
            "lag",
            "s by lag in frames, and as a share of the distance between unrelated patches. Near 0% a lag shows\n"
            "too little change to learn from, and near 100% its pairs no longer show the same thing.",
            "{s:.3f} ({share:.0%})",
        ),
    )
