"""`audit` and `estimate`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from slowsight.api.arguments import require_count, require_text
from slowsight.api.base import PathLike, StoreBase
from slowsight.api.options import COUNT, INPUT, OUTPUT, Option, ValueKind
from slowsight.api.questions.summary import BOUTS_OPTION
from slowsight.api.registry import Gives, HelpSection, question
from slowsight.core.errors import SettingsError

if TYPE_CHECKING:
    import pandas as pd

    from slowsight.corpus.corpus import Corpus
    from slowsight.questions.audit.strata import Population


def _require_seed(name: str, value: Any) -> None:
    require_count(name, value, least=0)
    if value >= 1 << 32:
        raise SettingsError(f"{name} should be below {1 << 32:,}, not {value!r:.40}.")


class AuditMethods(StoreBase):
    @question(
        "Pick N frames to check blind, so that `estimate` can say how right a table of bouts is.",
        HelpSection.LABEL,
        Gives.FRAMES,
        BOUTS_OPTION,
        Option("n", COUNT, "The number of frames. Default: 60.", positional=True, flags=("-n", "--n")),
        Option("seed", ValueKind("N", int, _require_seed), "Another number draws other frames. Default: 0."),
        Option("html", OUTPUT, "Also write the frames, in order, to this HTML file."),
        title="Frames to check",
        columns=["clip", "frame", "time"],
        computes=False,
    )
    def audit(
        self,
        bouts: "pd.DataFrame | PathLike",
        n: int = 60,
        *,
        seed: int = 0,
        within: str | Iterable[str] | None = None,
        html: PathLike | None = None,
        encoding: str | None = None,
    ) -> "pd.DataFrame":
        """Pick frames to check without seeing what a table of bouts says of them.

        Parameters
        ----------
        bouts
            Any table of bouts, such as `classify`, `states`, `events` or `visits` gives, as a DataFrame or a file.
        n
            The number of frames, up to 10,000. Four times as many give limits about half as wide.
        seed
            The same seed gives the same frames.
        within
            The footage that was looked at, as for `summarise`. Give the same to `estimate`.
        html
            A file in which to write a gallery of the frames, in the table's order. It names no clip.
        encoding
            The file's text encoding. By default it is detected.

        Returns
        -------
        pandas.DataFrame
            ``clip``, ``frame`` and ``time``, in a random order, and an empty ``label`` to fill in. Write ``none`` for a
            frame that has no label, ``walk + sing`` for several, and ``?`` where you cannot tell. The column ``audit``
            ties the table to these bouts.

        Examples
        --------
        >>> store = slowsight.open("porch")
        >>> frames = store.audit(store.events(), 20)
        >>> list(frames), len(frames)
        (['clip', 'frame', 'time', 'label', 'audit'], 20)
        """
        from slowsight.api.outputs import write_page
        from slowsight.questions.audit.sampling import MOST_FRAMES, audit_table

        if n > MOST_FRAMES:
            raise SettingsError(f"n can be at most {MOST_FRAMES:,}, not {n:,}.")
        page = self._connection.page_path(html)
        corpus, population = self._population(bouts, within, encoding)
        frames = audit_table(corpus, population, int(n), int(seed))
        if page:
            from slowsight.output.display.audits import audit_page

            write_page(page, audit_page(corpus, frames, list(population.spellings.values())))
        return frames

    @question(
        "Give each label's true time, with 95% limits, from the answers to an audit.",
        HelpSection.LABEL,
        Gives.TABLE,
        BOUTS_OPTION,
        Option("checked", INPUT, metavar="CHECKED.csv", positional=True, flags=("--checked",)),
        Option("per", ValueKind("COLUMN", str, require_text), "Give rows for each clip, or for a column of metadata."),
        title="Time of each label, with 95% limits",
        computes=False,
    )
    def estimate(
        self,
        bouts: "pd.DataFrame | PathLike",
        checked: "pd.DataFrame | PathLike",
        *,
        per: str | None = None,
        within: str | Iterable[str] | None = None,
        encoding: str | None = None,
    ) -> "pd.DataFrame":
        """Give each label's true time from an audit, with limits that hold however wrong the bouts are.

        Parameters
        ----------
        bouts
            The table that `audit` was given.
        checked
            The table that `audit` gave, with every ``label`` filled in, as a DataFrame or a file.
        per
            ``"clip"``, or a column of the metadata such as ``"group"``. By default, all the footage is taken together.
        within
            The same as `audit` was given.
        encoding
            The files' text encoding. By default it is detected.

        Returns
        -------
        pandas.DataFrame
            A row for each ``label``: its estimated ``seconds``, their 95% limits ``low`` and ``high``, and the bouts'
            ``precision`` and ``recall``. ``predicted`` is the time that the bouts give it, out of the seconds
            ``observed``, and ``checked`` counts the frames. Clips without times have ``frames`` in place of seconds.

        Examples
        --------
        >>> store = slowsight.open("porch")
        >>> events = store.events()
        >>> checked = store.audit(events, 20).assign(label="none")
        >>> store.estimate(events, checked)[["label", "seconds", "precision"]].values.tolist()
        [['event', 0.0, 0.0]]
        """
        from slowsight.questions.audit.answers import read_checked
        from slowsight.questions.audit.estimate import estimate

        corpus, population = self._population(bouts, within, encoding)
        return estimate(corpus, population, read_checked(corpus, population, checked, encoding), per)

    def _population(
        self, bouts: "pd.DataFrame | PathLike", within: str | Iterable[str] | None, encoding: str | None
    ) -> tuple["Corpus", "Population"]:
        from slowsight.corpus.corpus import Corpus
        from slowsight.output.display.origin import coverage_of
        from slowsight.questions.audit.strata import Population
        from slowsight.questions.summary_input import read_bouts, say_what_is_assumed

        corpus = Corpus(self._existing())
        coverage = coverage_of(bouts)
        table, absent_labels = read_bouts(corpus, bouts, coverage, encoding, within)
        if within is None and coverage is None:
            say_what_is_assumed(corpus, table)
        return corpus, Population.of(corpus, table, absent_labels)
