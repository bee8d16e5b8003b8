"""``--every``, for the commands that list labelled bouts."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from slowsight.api.questions.summary import BY_CLOCK_OPTION, bin_length
from slowsight.cli import printing
from slowsight.cli.flags import flag_for
from slowsight.cli.outcome import Outcome
from slowsight.core.errors import SettingsError
from slowsight.core.table_writing import records

if TYPE_CHECKING:
    from slowsight.library import Store


def summing(function: Callable[..., Outcome]) -> Callable[..., Outcome]:
    """Give a command ``--every``, which sums up its outcome's ``table``. It goes directly under `on_store`."""

    @click.option("--every", metavar="TIME", help="Give the time spent in bins of this length, as `summarise` does.")
    @flag_for(BY_CLOCK_OPTION)
    @functools.wraps(function)
    def command(store: "Store", every: str | None, by_clock: bool | None, **arguments: Any) -> Outcome:
        if every is None and by_clock is not None:
            raise SettingsError("--by-clock and --from-start say how to lay out bins. Add --every, such as --every 1h.")
        if every is None:
            return function(store, **arguments)
        bin_length("every", every)  # A mistake should show before the question takes its time.
        bouts = function(store, **arguments).table
        summary = store.summarise(bouts, every, by_clock=by_clock)
        text = printing.csv(summary) if arguments["as_csv"] else printing.first_rows("Time spent", summary)
        return Outcome(lambda: records(summary), text)

    return command
