"""The page in a browser, with the real server. An error in the console, or a request elsewhere, fails a test.

The browser is Chromium, or the one that ``SLOWSIGHT_BROWSER`` names. A test marked ``every_browser`` runs in each.
"""

import os
import shutil
import socket
from contextlib import ExitStack
from importlib.util import find_spec

import pytest

from footage import require
from tabs import Tab

_QUIET_FIREFOX = {
    "app.normandy.enabled": False,
    "app.update.enabled": False,
    "browser.download.alwaysOpenPanel": False,  # The panel would take the focus from the page.
    "browser.download.panel.shown": True,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "toolkit.telemetry.enabled": False,
}


def _chromium(playwright):
    require(program := shutil.which("chromium"), "needs chromium")
    return playwright.chromium.launch(executable_path=program)


def _firefox(playwright):
    """Stock Firefox, driven through WebDriver BiDi. No preference stops all of its own requests, so it is isolated."""
    require(program := shutil.which("firefox-esr") or shutil.which("firefox"), "needs firefox")
    require([name for _, name in socket.if_nameindex()] == ["lo"], "Firefox runs only under .ci/isolated")
    return playwright.firefox.launch(channel="moz-firefox", executable_path=program, firefox_user_prefs=_QUIET_FIREFOX)


_BROWSERS = {"chromium": _chromium, "firefox": _firefox}


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("every_browser"):
        metafunc.parametrize("browser", _BROWSERS, indirect=True)


@pytest.fixture(scope="module")
def browser(request):
    require(find_spec("playwright"), "needs playwright")
    from playwright.sync_api import sync_playwright

    name = getattr(request, "param", os.environ.get("SLOWSIGHT_BROWSER", "chromium"))
    with sync_playwright() as playwright, _BROWSERS[name](playwright) as launched:
        yield launched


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
        # To take a screenshot, Playwright adds a style sheet. Firefox reports that the page's policy refuses it.
        context.on("weberror", lambda error: "style-src-elem" in str(error.error) or errors.append(str(error.error)))
        context.on("request", lambda asked: "//127.0.0.1:" in asked.url or errors.append(asked.url))

        def tab(target, **options):
            url = target if isinstance(target, str) else servers.enter_context(target.explore(port=0, **options)).url
            return Tab(context, url)

        yield tab
