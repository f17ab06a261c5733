"""The process that starts a sandbox, and clears it away however lgcompat itself ends.

It is given one end of a pipe. When the other end closes, as it does on any exit or kill, the warden
ends every process in the sandbox and deletes the scratch directory.
"""

import json
import os
import shutil
import signal
import sys
from contextlib import suppress

from lgcompat.rehearse.containment import contain

CANNOT_CONTAIN = "cannot contain"
CANNOT_START = "cannot start"


def main() -> None:
    orders = json.loads(sys.argv[1])
    for stop in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(stop, lambda *_: sys.exit())
    child = os.fork()
    if not child:
        failure = CANNOT_CONTAIN
        try:
            os.close(orders["lifeline"])
            os.setsid()
            contain(orders["readable"], orders["scratch"], orders["memory"])
            failure = CANNOT_START
            os.chdir(orders["scratch"])
            os.execve(orders["command"][0], orders["command"], orders["environment"])
        finally:
            os.write(1, json.dumps([failure]).encode() + b"\n")
            os._exit(1)
    try:
        os.close(0)
        os.close(1)
        os.read(orders["lifeline"], 1)
    finally:
        os.kill(child, signal.SIGKILL)
        with suppress(ProcessLookupError):
            os.killpg(child, signal.SIGKILL)
        os.waitpid(child, 0)
        _unlock(orders["scratch"])
        shutil.rmtree(orders["scratch"], ignore_errors=True)


def _unlock(scratch: str) -> None:
    """The code may have made directories that their owner cannot enter."""
    for parent, folders, _ in os.walk(scratch):
        for path in (os.path.join(parent, name) for name in folders):
            if not os.path.islink(path):
                os.chmod(path, 0o700)
