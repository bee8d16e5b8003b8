"""Servers for tests and benchmarks: MinIO, and a proxy that delays, counts and breaks requests."""

import asyncio
import os
import re
import secrets
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

SECRET = secrets.token_hex(12)
MINIO_SETTINGS = {
    "MINIO_UPDATE": "off",
    "MINIO_BROWSER": "off",
    "MINIO_CALLHOME_ENABLE": "off",
    "MINIO_ROOT_USER": "tester",
    "MINIO_ROOT_PASSWORD": SECRET,
}
_REQUEST = re.compile(rb"(GET|PUT|HEAD|POST|DELETE) (/\S*) HTTP/1\.1\r\n")
_CODES = {409: "ConditionalRequestConflict", 500: "InternalError"}


@contextmanager
def daemon(*command, **environment):
    process = subprocess.Popen(
        command, env=os.environ | environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    try:
        yield
    finally:
        process.terminate()
        process.wait()


def until(ready):
    deadline = time.monotonic() + 90
    while not ready():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def s3_environment(endpoint):
    return {
        "AWS_ACCESS_KEY_ID": "tester",
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": f"http://{endpoint}",
        "AWS_EC2_METADATA_DISABLED": "true",
        "no_proxy": "*",
    }


def make_bucket():
    """Make ``bucket`` on the server that the environment names, once that is up."""
    import s3fs

    def made():
        with suppress(Exception):
            fs.mkdir("bucket")
            return True

    fs = s3fs.S3FileSystem(use_listings_cache=False, skip_instance_cache=True)
    until(made)
    return fs


@contextmanager
def minio(folder):
    """MinIO on loopback. It gives a proxy in front of it, and the environment that leads clients there."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    with daemon("minio", "server", folder, "--address", f"127.0.0.1:{port}", **MINIO_SETTINGS):
        proxy = Proxy(port)
        try:
            yield proxy, s3_environment(f"127.0.0.1:{proxy.port}")
        finally:
            proxy.close()


class Proxy:
    """Adds ``delay`` seconds to each round trip.

    ``rounds`` counts the requests that began while no other was under way. ``fault`` is asked about each request. It
    may give a status to answer with, or "lost" to pass the request on and drop its reply.
    """

    def __init__(self, target):
        self._target, self._loop, self._under_way = target, asyncio.new_event_loop(), set()
        self.reset()
        self._server = self._loop.run_until_complete(asyncio.start_server(self._serve, "127.0.0.1", 0, backlog=512))
        self.port = self._server.sockets[0].getsockname()[1]
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def reset(self, delay=0.0, fault=lambda method, path: None):
        self.delay, self.fault, self.requests, self.rounds, self.fetched = delay, fault, [], 0, 0

    def close(self):
        self._loop.call_soon_threadsafe(self._server.close)

    async def _serve(self, client, to_client):
        queue, fault = asyncio.Queue(), None

        async def receive():
            nonlocal fault
            while data := await client.read(1 << 20):
                if request := _REQUEST.match(data):
                    self.requests.append(named := (request[1].decode(), request[2].decode()))
                    self.rounds += not self._under_way
                    self._under_way.add(client)
                    if (fault := self.fault(*named)) in _CODES:
                        return to_client.write(_error(fault, named[0]))
                queue.put_nowait((time.monotonic() + self.delay, data))
            return None

        async def send():
            while True:
                due, data = await queue.get()
                await asyncio.sleep(due - time.monotonic())
                to_server.write(data)

        async def reply():
            while data := await server.read(1 << 20):
                if data.removeprefix(b"HTTP/1.1 100 Continue\r\n\r\n"):
                    self._under_way.discard(client)
                    if fault == "lost":
                        return
                self.fetched += len(data)
                to_client.write(data)
                await to_client.drain()

        with suppress(OSError):
            server, to_server = await asyncio.open_connection("127.0.0.1", self._target)
            tasks = [asyncio.create_task(each()) for each in (receive, send, reply)]
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            to_server.close()
        self._under_way.discard(client)
        to_client.close()


def _error(status, method):
    body = "" if method == "HEAD" else f"<Error><Code>{_CODES[status]}</Code><Message>Try again</Message></Error>"
    return f"HTTP/1.1 {status} Error\r\nConnection: close\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
