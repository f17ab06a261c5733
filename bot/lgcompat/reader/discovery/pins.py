"""The files that say which versions are installed."""

import hashlib
import posixpath
import re
from collections.abc import Iterable

from lgcompat.reader.files import Files, Unreadable, ancestors

_VERSIONS = re.compile(r"pyproject\.toml|(uv|poetry|pdm|Pipfile)\.lock|requirements.*\.txt")


def paths(files: Files, homes: Iterable[str]) -> list[str]:
    above = {directory for home in homes for directory in ancestors(home)}
    return [
        posixpath.join(directory, name)
        for directory in sorted(above)
        for name in files.children(directory)
        if _VERSIONS.fullmatch(name)
    ]


def digest(files: Files, home: str, package: str) -> str:
    """Changes with a package's pin, or with any pin if it is installed under another name."""
    name = "[-_.]".join(map(re.escape, package.split("_")))
    # A lock file gives the version and the source on the lines after the name.
    pin = re.compile(rf"""(?im)\b{name}(?![\w-]).*(?:\n\s*"?(?:version|source|ref)\b.*)*""")
    texts: list[str] = []
    found: list[str] = []
    for path in paths(files, [home]):
        try:
            texts.append(files.text(path))
        except Unreadable:
            found += [files.listing[path].blob] if path in files.listing else []
    found += (match for text in texts for match in pin.findall(text))
    return hashlib.sha256("\n".join(found or texts).encode()).hexdigest()[:16]
