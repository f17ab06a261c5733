"""How a command ends when it cannot give its answer."""

import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

from lgcompat.errors import Refusal

WRONG_CALL = 2
UNKNOWN = 3
INTERRUPTED = 130


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except Refusal as refusal:
        complain(*str(refusal).splitlines())
        sys.exit(WRONG_CALL)
    except Exception as error:
        # Its message could quote a state value or a password, so only its type and path are shown.
        complain(
            f"lgcompat failed with an unexpected `{type(error).__name__}` and has no verdict. "
            f"Please report it with this path: {_path_of(error)}"
        )
        sys.exit(UNKNOWN)


@contextmanager
def terminable() -> Iterator[None]:
    """By default these signals skip all cleaning up, which leaves the reader's process running."""
    endings = [
        each
        for each in (signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(each) is signal.SIG_DFL
        and threading.current_thread() is threading.main_thread()
    ]
    for each in endings:
        signal.signal(each, _as_ctrl_c)
    try:
        yield
    finally:
        for each in endings:
            signal.signal(each, signal.SIG_DFL)


def _as_ctrl_c(_: int, frame: FrameType | None) -> None:
    """asyncio has a handler of its own, which cancels the tasks in order."""
    handler = signal.getsignal(signal.SIGINT)
    (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, frame)


def complain(*sentences: str) -> None:
    from rich.text import Text

    from lgcompat.report.terminal import Line, show, styled

    label = Text.assemble(("error", "bold red"), ": ")
    show((Line(label + styled(sentence), wraps=False) for sentence in sentences), stderr=True)


def _path_of(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    frames = list(traceback.walk_tb(error.__traceback__))[-6:]
    places = (("/".join(Path(f.f_code.co_filename).parts[-2:]), line) for f, line in frames)
    return " > ".join(f"{file}:{line}" for file, line in places)
