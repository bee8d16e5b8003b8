"""The page in a browser, with the real server. An error in the console, or a request elsewhere, fails a test."""

import shutil
from contextlib import ExitStack
from importlib.util import find_spec

import pytest

from footage import require
from tabs import Tab


@pytest.fixture(scope="module")
def browser():
    require(find_spec("playwright") and (chromium := shutil.which("chromium")), "needs playwright and chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def errors():
    yield (found := [])
    assert not found


@pytest.fixture
def visit(browser, errors):
    """A function that opens a tab on a store's new server, or on an address."""
    with ExitStack() as servers, browser.new_context(viewport={"width": 1024, "height": 600}) as context:
        context.set_default_timeout(60_000)
        context.on("console", lambda message: errors.append(message.text))
        context.on("weberror", lambda error: errors.append(str(error.error)))
        context.on("request", lambda asked: "//127.0.0.1:" in asked.url or errors.append(asked.url))

        def tab(target, **options):
            url = target if isinstance(target, str) else servers.enter_context(target.explore(port=0, **options)).url
            return Tab(context, url)

        yield tab
