"""Run the command, but fail at the nth change to the file system: killed.py N (kill | full) ARGUMENTS..."""

import atexit
import errno
import itertools
import os
import signal
import sys
from pathlib import Path

from slowsight.cli import main

point, how, changes = int(sys.argv.pop(1)), sys.argv.pop(1), itertools.count(1)


def watch(event, arguments):
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_CREAT)
    if (
        (writes or event in ("os.rename", "os.link", "os.mkdir"))
        and "lab" in Path(str(arguments[0])).parts
        and next(changes) >= point
    ):
        if how == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


sys.addaudithook(watch)
atexit.register(lambda: print(next(changes), file=sys.stderr))
main()
