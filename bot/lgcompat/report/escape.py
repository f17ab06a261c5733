"""Keeps names and source text from acting as Markdown, terminal codes or workflow commands."""

import re
from collections.abc import Iterator

from lgcompat_rules.model.finding import quoted

MAX_NAME = 300

# A stray mention or link is treated as a name too.
_NAME = re.compile(r"`([^`]*)`|(@[\w-]+|#\d+|\b(?:\w+://|www\.)[^\s`]*[^\s`.,;:)])")
_MARKUP = re.compile(r"[\\`*_\[\]<>&~|#$]")


def printable(text: str) -> str:
    """On one line, with no control or direction character."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def clipped(text: str, limit: int) -> str:
    """To at most `limit` bytes."""
    encoded = text.encode(errors="replace")
    if len(encoded) <= limit:
        return encoded.decode()
    return encoded[: limit - 3].decode(errors="ignore") + "…"


def pieces(sentence: str) -> Iterator[tuple[str, bool]]:
    """Each stretch of a sentence, and whether it is a name."""
    sentence, start = printable(sentence), 0
    for match in _NAME.finditer(sentence):
        yield sentence[start : match.start()], False
        yield clipped(match[2] or match[1], MAX_NAME), True
        start = match.end()
    yield sentence[start:], False


def markdown(sentence: str) -> str:
    return "".join(
        f"`{text or ' '}`" if is_name else _MARKUP.sub(r"\\\g<0>", text)
        for text, is_name in pieces(sentence)
    )


def code(name: object) -> str:
    return markdown(quoted(name))


def cell(sentence: str) -> str:
    """In a table, even a code span ends at a pipe."""
    return "".join(
        markdown(quoted(text)).replace("|", r"\|") if is_name else markdown(text)
        for text, is_name in pieces(sentence)
    )


def fenced(text: str, language: str) -> str:
    lines = [printable(line.expandtabs(4)) for line in re.split(r"\r?\n", text.rstrip("\r\n"))]
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return "\n".join([fence + language, *lines, fence])


def inert(log: str) -> str:
    """A runner obeys `::` at the start of a line, and `##[` anywhere in it."""
    return re.sub(r"(?m)^(\s*):(?=:)", r"\1: ", log).replace("##[", "## [")
