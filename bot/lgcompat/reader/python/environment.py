"""What the repository itself says about environment variables and settings, for digests."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from lgcompat.reader.files import Files, Unreadable, question
from lgcompat.sources.relevance import is_aside

_ENV_FILE = re.compile(r"(^|/)(\.env([.-][\w.-]+)?|[\w.-]+\.env)$")
_TEMPLATE = re.compile(r"\b(example|sample|template|tpl|dist|test(ing)?)\b[^/]*$")
_REFERENCE = re.compile(r"\$\{(\w+)")


@question
def variables(files: Files) -> dict[str, list[str]]:
    """The values in every committed env file, since a server or any module may load one."""
    found: dict[str, list[str]] = {}
    for path in sorted(path for path in files.listing if ".env" in path):
        if _ENV_FILE.search(path) and not _TEMPLATE.search(path) and not is_aside(path):
            for name, value in assignments(files, path).items():
                found.setdefault(name, []).append(f"{path} {value}")
    return found


def values_of(files: Files, names: Iterable[str]) -> Iterator[str]:
    if found := variables(files):
        for name in names:
            yield from found.get(name, ())


@question
def assignments(files: Files, path: str) -> dict[str, str]:
    """Those of one env file. Each value is followed by the ones that it refers to."""
    from dotenv.parser import parse_stream  # few projects commit such a file

    found: dict[str, str] = {}
    with suppress(Unreadable):
        for line in parse_stream(io.StringIO(files.text(path))):
            if line.key and line.value is not None:
                used = [found.get(name, "")[:1000] for name in _REFERENCE.findall(line.value)]
                found[line.key] = " ".join([line.value, *used])
    return found
