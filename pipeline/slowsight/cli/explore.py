"""The command `explore`."""

import gc
import json
import os
import sys
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

import click

from slowsight.cli.flags import list_or_none
from slowsight.cli.opening import on_store
from slowsight.cli.outcome import Outcome
from slowsight.core.logs import log

if TYPE_CHECKING:
    from slowsight.library import Store


@click.command()
@click.argument("sources", nargs=-1, callback=list_or_none, metavar="[SOURCE]...")
@click.option("--port", type=int, metavar="N", help="The port on 127.0.0.1. Default: 8765, or any if 8765 is in use.")
@click.option("--url", metavar="URL", help="The address at which a proxy shows the page.")
@click.option("--no-browser", is_flag=True, help="Print the address, and open no browser.")
@on_store(computes=True, creates=True)
def explore(
    store: "Store", sources: list[str] | None, config: str | None, port: int | None, url: str | None, no_browser: bool
) -> Outcome:
    """Set up, watch, search and label the footage in a browser."""
    from slowsight.explorer.browser import opened_in_browser

    with suppress(KeyboardInterrupt), ExitStack() as stack:
        explorer = stack.enter_context(store.explore(sources, config=config, port=port, url=url))
        # The records of 10,000 files stay in memory, and each full collection would spend 0.3 s on them.
        gc.freeze()
        log.info("Open this address. Ctrl-C stops the server.")
        as_json = click.get_current_context().params["as_json"]
        document = json.dumps({"url": explorer.url, "port": explorer.port})
        click.echo(document if as_json else explorer.url)
        if "SSH_CONNECTION" in os.environ and not url:
            log.info("From another machine, first run: ssh -N -L %d:127.0.0.1:%d HOST", explorer.port, explorer.port)
        elif sys.stdout.isatty() and not no_browser:
            stack.enter_context(opened_in_browser(explorer.url))
        explorer.wait()
    sys.exit(0)  # The address was the result, so there is no outcome left to print.
