"""Lines for a terminal: coloured and wrapped there, plain and whole in a pipe."""

import re
import sys
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

from rich.console import Console
from rich.text import Text

from lgcompat.report.escape import inert, pieces, printable

MAX_WIDTH = 110


class Line(NamedTuple):
    text: Text
    prefix: str = ""  # wrapped lines hang under its end
    wraps: bool = True
    prefix_style: str = "dim"


BLANK = Line(Text())


def styled(sentence: str, style: str = "") -> Text:
    text = Text(style=style)
    for piece, is_name in pieces(sentence):
        text.append(f"`{piece}`" if is_name else piece, "cyan" if is_name and not style else "")
    return text


def diff_line(line: str) -> Text:
    header = line.startswith(("--- ", "+++ ", "@@"))
    style = "dim" if header else {"+": "green", "-": "red"}.get(line[:1], "")
    return Text(printable(line.expandtabs(4)), style)


def rendered(lines: Iterable[Line], console: Console) -> str:
    whole = Text()
    for text, prefix, wraps, prefix_style in lines:
        width = max(min(console.width, MAX_WIDTH) - len(prefix), 30)
        # A word is never split, so that ids and commands can be copied.
        parts = _wrapped(text, width) if wraps and console.is_terminal else [text]
        for n, part in enumerate(parts):
            whole.append(" " * len(prefix) if n else prefix, prefix_style)
            whole.append(part)
            whole.append("\n")
    with console.capture() as capture:
        console.print(whole, end="", soft_wrap=True)
    return inert(capture.get())


def _wrapped(text: Text, width: int) -> list[Text]:
    rows = re.findall(rf".{{1,{width}}}(?: +|$)|\S+ *", text.plain)
    parts = list(text.divide(list(accumulate(map(len, rows[:-1])))))
    for part in parts:
        part.rstrip()
    return parts


def show(lines: Iterable[Line], *, stderr: bool = False) -> None:
    stream = sys.stderr if stderr else sys.stdout
    stream.write(rendered(lines, Console(file=stream)))
