"""The output of `search` and `compare`."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

from slowsight.api.descriptions import similarity_of_same
from slowsight.cli import printing
from slowsight.cli.answers.presenter import Presenter
from slowsight.cli.printing import Data
from slowsight.core.text import clock, escaped, paragraphs, similarity, table

if TYPE_CHECKING:
    import pandas as pd


_HIT_HEADER = ["clip", "time", "frame", "similarity", "bout", ""]


class SearchPresenter(Presenter):
    def text(self, answer: "pd.DataFrame") -> str:
        if answer.empty:
            return "There are no hits outside the query."
        same_above = similarity_of_same(answer)
        rows_by_query = defaultdict[str, list[list[object]]](list)
        for hit in answer.to_dict("records"):
            rows_by_query[hit["query"]].append(_hit_row(hit, same_above))
        parts = [f"Most like {escaped(query)}:\n{table(_HIT_HEADER, rows)}" for query, rows in rows_by_query.items()]
        if same_above:
            parts.append(f"The certificate calls frames the same above a similarity of {same_above:.3f}.")
        return paragraphs(*parts)


def _hit_row(hit: Data, same_above: float | None) -> list[object]:
    verdict = "" if hit.get("confirmed", True) else "not confirmed"
    if same_above is not None:
        verdict = "the same" if hit["similarity"] > same_above else "different"
    bout = f"{clock(hit['start'])}-{clock(hit['end'])}"
    return [hit["clip"], clock(hit["time"]), hit["frame"], similarity(hit["similarity"]), bout, verdict]


class ComparePresenter(Presenter):
    def text(self, answer: "pd.Series") -> str:
        figures = f"Similarity {answer['similarity']:.3f}, distance {answer['distance']:.3f}"
        if answer["similar"] is None:
            return f"{figures}. The model has no certificate, so a verdict needs --threshold."
        verdict = "The same" if answer["similar"] else "Different"
        text = f"{verdict}. {figures}, threshold {answer['threshold']:.3f}."
        if answer["miss_rate"] is None:
            return text
        return (
            f"{text}\n"
            f"On held-out footage this test called {answer['false_match_rate']:.1%} of unrelated pairs the same, "
            f"and {answer['miss_rate']:.1%} of neighbouring pairs different.\n"
            "These rates are over many pairs. They are not a confidence in this verdict."
        )

    def csv(self, answer: "pd.Series", arguments: dict[str, Any]) -> printing.Csv:
        return printing.csv(answer.to_frame().T)

    def json(self, answer: "pd.Series") -> Any:
        return answer.to_dict()
