"""How a command ends when it cannot give its answer."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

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
