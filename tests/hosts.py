"""Hosts made of namespaces: each has its own address, processes and working folder, and no route outward.

Run as a program, this answers calls on one of them.
"""

import json
import os
import pickle
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import cloudpickle


def ip(*words):
    return subprocess.run(["ip", *words], check=True, capture_output=True, text=True).stdout


class Network(ExitStack):
    """A switch and its hosts. On each of them, ``folder`` is a different folder."""

    def __init__(self, folder, names, environment=()):
        super().__init__()
        self.folder, self.switch, self.environment = folder, f"slowsight-{os.getpid()}", dict(environment)
        self.addresses = {name: f"10.77.0.{number}" for number, name in enumerate(names, 1)}

    def __enter__(self):
        with ExitStack() as building:
            building.push(super().__exit__)
            self._add(self.switch)
            ip("-n", self.switch, "link", "add", "name", "switch", "up", "type", "bridge")
            for name, address in self.addresses.items():
                self._add(space := f"{self.switch}-{name}")
                ip("-n", self.switch, "link", "add", "name", name, "up", "type", "veth", "peer", "eth0", "netns", space)
                ip("-n", space, "address", "add", f"{address}/24", "dev", "eth0")
                for link in ("lo", "eth0"):
                    ip("-n", space, "link", "set", link, "up")
                plug(self.switch, name, True)
                (self.folder / name).mkdir()
            building.pop_all()
        return self

    def _add(self, space):
        ip("netns", "add", space)
        self.callback(ip, "netns", "delete", space)

    def start(self, name, *command, **streams):
        own = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c"]
        script = 'mount --bind "$0" "$HOME" && cd "$HOME" && exec "$@"'
        tests = Path(__file__).parent
        paths = os.pathsep.join(filter(None, [str(tests), str(tests / "engines"), os.environ.get("PYTHONPATH")]))
        private = {"HOME": str(self.folder), "TMPDIR": str(self.folder), "PYTHONPATH": paths}
        log = self.enter_context((self.folder / f"{name}.log").open("ab"))
        process = subprocess.Popen(
            ["ip", "netns", "exec", f"{self.switch}-{name}", *own, script, self.folder / name, *command],
            env=os.environ | self.environment | private,
            **{"stdout": log, "stderr": log} | streams,
        )
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def python(self, name):
        return Interpreter(self.start(name, sys.executable, __file__, stdin=subprocess.PIPE, stdout=subprocess.PIPE))

    def _link(self, name):
        return json.loads(ip("-n", self.switch, "-json", "-statistics", "link", "show", "dev", name))[0]

    def is_plugged(self, name):
        return "master" in self._link(name)

    def traffic(self, name):
        """The bytes that a host has sent and received."""
        return sum(way["bytes"] for way in self._link(name)["stats64"].values())


def plug(switch, name, plugged):
    """A host that is unplugged gets no error. Its packets just vanish."""
    ip("-n", switch, "link", "set", "dev", name, *(["master", "switch"] if plugged else ["nomaster"]))


class Interpreter:
    def __init__(self, process):
        self._process = process

    def submit(self, function, *arguments, **keywords):
        cloudpickle.dump((function, arguments, keywords), self._process.stdin)
        self._process.stdin.flush()

    def result(self):
        """What the call returned, or the exception that it raised."""
        return pickle.load(self._process.stdout)

    def __call__(self, function, *arguments, **keywords):
        self.submit(function, *arguments, **keywords)
        if isinstance(result := self.result(), Exception):
            raise result
        return result


if __name__ == "__main__":
    import traceback

    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    while True:
        function, arguments, keywords = pickle.load(sys.stdin.buffer)
        try:
            outcome = function(*arguments, **keywords)
        except Exception as error:
            error.add_note(traceback.format_exc())
            outcome = error
        cloudpickle.dump(outcome, answers)
        answers.flush()
