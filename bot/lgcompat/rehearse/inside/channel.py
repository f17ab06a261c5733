"""The way out of the sandbox: one JSON list a line, sent at once, since a run can be cut short."""

import json
import os
import sys
import threading
import traceback
from typing import Any

_lock = threading.RLock()
descriptor = -1
tree = ""  # where the project's files are, with a final slash


def emit(kind: str, *details: Any) -> None:
    data = json.dumps([kind, *details]).encode() + b"\n"
    with _lock:
        while data:
            data = data[os.write(descriptor, data) :]


def described(error: BaseException) -> tuple[str, str, int]:
    """Its class, and the project's innermost line. One made at run time could have any name."""
    name = next(
        kind.__name__
        for kind in type(error).__mro__
        if getattr(sys.modules.get(kind.__module__), kind.__name__, None) is kind
    )
    lines = [(f.f_code.co_filename, line) for f, line in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        lines.append((error.filename or "", error.lineno or 0))
    path, line = next((each for each in reversed(lines) if each[0].startswith(tree)), ("", 0))
    return name, path.removeprefix(tree), line
