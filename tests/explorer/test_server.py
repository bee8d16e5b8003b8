"""Starting the server, and what it refuses."""

import http.client
import json
import signal
import socket
import sys
import threading
import time
import webbrowser
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from IPython.core.formatters import DisplayFormatter
from ipywidgets import Widget

from footage import cli, spawn
from services import until
from slowsight import SettingsError, Store
from slowsight.engines.graph import Task
from slowsight.explorer import transfers
from slowsight.explorer.browser import opened_in_browser
from visitor import Visitor, visiting, where

PROXY = "https://hub.example/user/a/proxy/{port}/"
WIDGET = "application/vnd.jupyter.widget-view+json"


@pytest.fixture(scope="module")
def page(original_lab):
    with visiting(Store(original_lab)) as visitor:
        yield visitor


def test_it_listens_on_loopback_alone(page):
    own = psutil.Process().net_connections()
    assert {each.laddr.ip for each in own if each.laddr.port == page.port} == {"127.0.0.1"}


@pytest.mark.parametrize("path", ["/", "/api/store", "/api/store?token=", "/api/store?token=%C3%A9", "/absent"])
def test_nothing_of_the_store_is_given_without_the_token(path, page):
    reply = page.request("GET", path)
    assert reply.status == 403
    assert b"token is missing" in reply.content


def test_each_server_has_its_own_token(page, original_lab):
    with visiting(Store(original_lab)) as other:
        assert other.request("GET", page.address("store")).status == 403


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9999", "Origin": "http://localhost:9999"}, 200),  # Through a tunnel.
        ({"Host": "elsewhere.example"}, 403),
        ({"Host": "127.0.0.1.elsewhere.example"}, 403),
        ({"Origin": "http://elsewhere.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin_are_checked(headers, status, page):
    assert page.request("GET", page.address("store"), **headers).status == status


def test_a_proxy_may_keep_its_prefix_or_take_it_off(original_lab):
    with visiting(Store(original_lab), url=PROXY) as page:
        prefix, proxied = f"/user/a/proxy/{page.port}", {"Host": "hub.example", "Origin": "https://hub.example"}
        assert page.url == f"https://hub.example{prefix}/?token={page.token}"
        for start in (prefix, ""):
            assert page.request("GET", start + page.address("store"), **proxied).value["clips"]
            assert page.request("GET", f"{start}/page/main.js", **proxied).status == 200
            assert page.request("GET", f"{start}/api/store", **proxied).status == 403
        assert page.request("GET", f"{prefix}?token={page.token}").headers["Location"].startswith(f"{prefix}/?")


def test_no_request_can_name_a_path(page, original_lab):
    secret = str(original_lab / "zarr.json")
    for path in ("/page/../routes.py", "/page/%2e%2e/routes.py", f"/page/{secret}", "/page/../api/store"):
        assert page.request("GET", path).status == 404
    assert page.get("download", file=secret).status == page.get("picture", clip=secret, frame=0).status == 400
    assert "no longer at hand" in page.job("search-file", file=secret)["error"]
    assert page.job("export", answer="labels", form="table", folder="/")["outcome"] == "failed"
    assert "../../a.mp4" in page.job("search-file", file=page.upload("../../a.mp4", b"no video"))["error"]


@pytest.mark.parametrize(
    ("route", "query", "words"),
    [
        ("piece", {"start": "x", "stop": 5}, "“x” cannot be used here. It should be a valid integer"),
        ("piece", {"start": 70, "stop": 90}, "has the frames 0 to 79"),
        ("picture", {"frame": 0, "side": 10**6}, "“1000000” cannot be used here. It should be less than"),
        ("moment", {"place": "soon"}, "soon"),
    ],
)
def test_a_bad_argument_is_named(route, query, words, page):
    reply = page.get(route, clip=page.clip()["id"], **query)
    assert reply.status == 400
    assert words in json.loads(reply.content)["error"]


def test_too_much_is_refused_before_it_is_sent(page):
    for address, limit in ((page.address("upload"), b"500"), (page.address("mark"), b"4")):
        reply = page.request("POST", address, Content_Length=str(10**12))
        assert reply.status == 413
        assert b"limit of " + limit in reply.content
    assert page.request("POST", page.address("mark"), "[1]").status == 400


def test_old_uploads_make_room_for_new_ones(page, monkeypatch):
    monkeypatch.setattr(transfers, "KEPT_BYTES", 250)
    files = [page.upload("a.bin", bytes(100)) for _ in range(3)]
    assert [page.get("download", file=file).status for file in files] == [400, 200, 200]


def test_long_work_shows_its_progress_and_stops_when_cancelled(page, monkeypatch):
    stopped = threading.Event()

    def endless(self, **_):
        with self._engine() as engine:
            try:
                while True:
                    engine.compute(Task(time.time), "Counting")
            finally:
                stopped.set()

    monkeypatch.setattr(Store, "events", endless)
    job = page.post("events").value
    until(lambda: [(each["id"], each.get("step")) for each in page.get("jobs").value] == [(job["id"], "Counting")])
    page.post("cancel", job=job["id"])
    assert stopped.wait(30)
    assert page.get("job", job=job["id"]).value["outcome"] == "cancelled"


def test_what_keeps_it_from_starting_is_named(original_lab, store, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is in use" in cli("explore", "--store", original_lab, "--port", port, status=2).stderr
    with pytest.raises(SettingsError, match="url should be an address"):
        Store(original_lab).explore(url="hub.example/proxy")
    assert "no store" in cli("explore", "--store", where(store), status=2).stderr
    assert not Path(where(store)).exists()
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "[explore]" in cli("explore", "--store", original_lab, status=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_the_command_prints_its_address_and_leaves_nothing_behind(ending, original_lab, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with spawn("explore", "--port", 0, "--json", "--store", original_lab) as server:
        Visitor(**json.loads(server.stdout.readline())).upload("a.mp4", b"1")
        assert list(tmp_path.rglob("*.mp4"))
        server.send_signal(ending)
        assert "Traceback" not in server.communicate()[1]
    assert server.returncode == 0
    assert not list(tmp_path.iterdir())


# The command, with a source whose pictures take as long to decode as the test likes.
WITH_SLOW_PICTURES = """
import time
from slowsight.cli import main
from slowsight.explorer.backend.playback import Playback

def slow_frame(*given, frame=Playback.frame):
    print("decoding", flush=True)
    time.sleep(3)
    print("decoded", flush=True)
    return frame(*given)

Playback.frame = slow_frame
main()
"""


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_stopping_the_command_during_play_prints_nothing(ending, original_lab):
    line = ("explore", "--port", 0, "--json", "--quiet", "--store", original_lab)
    with spawn(*line, program=["-c", WITH_SLOW_PICTURES]) as server:
        visitor = Visitor(**json.loads(server.stdout.readline()))
        with closing(http.client.HTTPConnection("127.0.0.1", visitor.port)) as player:
            player.request("GET", visitor.address("piece", clip=visitor.clip()["id"], start=0, stop=20))
            assert server.stdout.readline() == "decoding\n"
            server.send_signal(ending)
            printed, log = server.communicate(timeout=120)
    assert (server.returncode, log) == (0, "")
    assert printed.endswith("decoded\n")  # No thread was still at work when the program ended.


def test_what_a_notebook_saves_holds_no_token(original_lab, monkeypatch):
    with Store(original_lab).explore(port=0) as explorer:
        token = Visitor(explorer.url).token
        shown, _ = DisplayFormatter().format(explorer)
        assert WIDGET in shown
        assert token not in json.dumps([shown, Widget.get_manager_state()], default=str)

        sent = []
        monkeypatch.setattr(explorer._widget, "send", sent.append)
        explorer._widget._handle_custom_msg("address", [])
        assert sent == [{"url": explorer.url}]
    assert WIDGET not in DisplayFormatter().format(explorer)[0]


def test_the_browser_is_not_given_the_token_on_its_command_line(tmp_path, monkeypatch):
    opened, url = [], "http://127.0.0.1:1/?token=secret"
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(webbrowser, "open", opened.append)
    with opened_in_browser(url):
        (page,) = tmp_path.glob("*/*.html")
        assert opened == [page.as_uri()]
        assert url in page.read_text()
        assert not page.parent.stat().st_mode & 0o077
    assert not list(tmp_path.iterdir())
