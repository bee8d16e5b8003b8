"""Asking the explorer's server as its page does."""

import http.client
import io
import json
import uuid
from contextlib import closing, contextmanager
from typing import NamedTuple
from urllib.parse import parse_qs, urlencode, urlsplit

import numpy as np
from PIL import Image


class Reply(NamedTuple):
    status: int
    headers: object
    content: bytes

    @property
    def value(self):
        assert self.status == 200, self.content
        return json.loads(self.content)


class Visitor:
    def __init__(self, url, port=None):
        self.url, self.port = url, port or urlsplit(url).port
        self.token = parse_qs(urlsplit(url).query)["token"][0]

    def request(self, method, path, body=None, **headers):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            connection.request(method, path, body, {name.replace("_", "-"): text for name, text in headers.items()})
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read())

    def address(self, route, **query):
        return f"/api/{route}?{urlencode(query | {'token': self.token})}"

    def get(self, route, **query):
        return self.request("GET", self.address(route, **query))

    def post(self, route, **body):
        return self.request("POST", self.address(route), json.dumps(body))

    def job(self, kind, **body):
        """Start long work, and return its last state."""
        state = self.post(kind, **body).value
        while state["outcome"] == "running":
            state = self.get("job", job=state["id"]).value
        return state

    def ask(self, kind, **body):
        state = self.job(kind, **body)
        assert state["outcome"] == "done", state
        return state["result"]

    def upload(self, name, content):
        return self.request("POST", self.address("upload", name=name), content).value

    def about(self, kind):
        return self.get("about", kind=kind).value

    def rows(self, kept, **shown):
        """Return the first rows of an answer that `ask` gave."""
        return self.post("rows", shown={"answer": kept["answer"], **shown}, count=200).value["rows"]

    def lanes(self, clip):
        return self.post("lanes", clip=clip["id"], preferred={}).value

    def download(self, kind, **body):
        return self.get("download", file=self.ask(kind, **body)["download"]).content

    def export(self, kept, form, **shown):
        return self.download("export", shown={"answer": kept["answer"], **shown}, form=form)

    def clip(self, name=None):
        return next(clip for clip in self.get("store").value["clips"] if name in (None, clip["name"]))

    def mark(self, clip, start, stop, label, change=None, **more):
        marks = [{"clip": clip["id"], "start": start, "stop": stop, "version": clip["version"]}]
        return self.post("mark", change=change or new_id(), marks=marks, label=label, **more)

    def piece(self, clip, start, stop, **more):
        """Return what is said of each picture, with its grey ``pixels``."""
        stream, found = io.BytesIO(self.get("piece", clip=clip["id"], start=start, stop=stop, **more).content), []
        while line := stream.readline():
            about = json.loads(line)
            assert "error" not in about, about
            image = Image.open(io.BytesIO(stream.read(about["size"])))
            found.append(about | {"pixels": np.asarray(image.convert("L"))})
        return found


def new_id():
    return uuid.uuid4().hex


@contextmanager
def visiting(store, **options):
    with store.explore(port=0, **options) as explorer:
        yield Visitor(explorer.url, explorer.port)


def labelled(store):
    return store.labels()[["start_frame", "stop_frame", "label"]].values.tolist()


def where(store):
    return store._connection.storage().address
