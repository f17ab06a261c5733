"""The versions of LangGraph's libraries that a project installs, from its lock files and pins."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from lgcompat.reader.files import Files, Unreadable, ancestors, within
from lgcompat.reader.memory import remembered
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.pin import Pin

LIBRARIES = (
    "deepagents",
    "langchain",
    "langgraph",
    "langgraph-prebuilt",
    "langgraph-supervisor",
    "langgraph-swarm",
)

Wanted = Iterator[tuple[str, str]]  # names, each with a specifier or another source of the code


def locked(
    files: Files,
    directory: str,
    unreadable: dict[str, str],
    wanted: Callable[[str], bool] = LIBRARIES.__contains__,
) -> Mapping[str, str]:
    """Each library's `Pin.text`. The nearest directory that locks one wins, as in a workspace.

    A file that cannot be read goes into `unreadable`, with the cause.
    """
    found: dict[str, Pin] = {}
    for folder in ancestors(directory):
        entries = [entry for name in _FILES for entry in _wanted(files, folder, name, unreadable)]
        for library in sorted({name for name, _ in entries if wanted(name)}):
            nearer = found.get(library, Pin())
            own = [Pin(_bare(text)) for name, text in entries if name == library]
            if own and nearer.version is None:
                found[library] = _narrowed(nearer, own)
    return {library: pin.text for library, pin in found.items()}


def _bare(specifier: str) -> str:
    return exact[1] if (exact := re.fullmatch(r"===?([^,*]+)", specifier)) else specifier


def _narrowed(nearer: Pin, pins: list[Pin]) -> Pin:
    # A lock outside the declared range is stale, or belongs to another project.
    ranges = [pin.allowed for pin in (nearer, *pins)]
    versions = [
        str(pin.version)
        for pin in pins
        if pin.version and all(r.contains(pin.version, prereleases=True) for r in ranges)
    ]
    if versions:
        return Pin(" or ".join(dict.fromkeys(versions)))
    return nearer if nearer.text else Pin(",".join(sorted({p.text for p in pins if p.text})))


def _wanted(files: Files, folder: str, name: str, unreadable: dict[str, str]) -> Wanted:
    paths = [posixpath.join(folder, name)]
    parse = _FILES[name]
    for path in paths:
        if not files.exists(path):
            continue
        try:
            content = files.read(path)
            # PowerShell's `pip freeze > requirements.txt` writes UTF-16. Names and versions are
            # ASCII, so a comment in another encoding is of no account.
            text = content.decode(json.detect_encoding(content), errors="replace")
            yield from _parsed((parse, text))
        except Unreadable as error:
            unreadable[path] = error.unread.reason
            continue
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            if parse is not _manifest:  # whose graphs say what is wrong with it
                line = re.search(r"\bline \d+", str(error))
                unreadable[path] = f"{quoted(path)} is malformed{f' at {line[0]}' if line else ''}"
            continue
        for included in _INCLUDE.findall(text) if parse is _requirements else ():
            target = within(posixpath.dirname(path), included)
            if target and target not in paths:
                paths.append(target)


@remembered
def _parsed(file: tuple[Callable[[str], Wanted], str]) -> list[tuple[str, str]]:
    parse, text = file
    return [(canonicalize_name(library), wanted) for library, wanted in parse(text)]


_INCLUDE = re.compile(r"^\s*(?:-r|-c|--requirement|--constraint)[\s=]*(\S+)", re.M)
# Lock files run to megabytes, and their writers all lay a package out the same way.
_PACKAGE = re.compile(r"""\nname = ["'](\S+)["']\s+version = ["'](\S+)["']""")


def _lock(text: str) -> Wanted:
    packages = _PACKAGE.findall(f"\n{text}")
    if not packages or "\n<<<<<<< " in text:
        tomllib.loads(text)  # to say what is wrong, if anything is
    return ((name, f"=={version}") for name, version in packages)


def _pipfile_lock(text: str) -> Wanted:
    for name, entry in json.loads(text).get("default", {}).items():
        yield name, entry.get("version") or entry.get("ref", "")


def _requirement(line: str) -> Wanted:
    try:
        requirement = Requirement(line.strip())
    except InvalidRequirement:  # mostly an option, a path or a blank line
        if named := re.search(r"^\s*(\w[\w.-]*)(?=\s*[^\w\s./:+-]| \d)|[#&]egg=([\w.-]+)", line):
            yield named[1] or named[2], line.strip()  # not a version, but a change to it shows
        return
    yield requirement.name, requirement.url or str(requirement.specifier)


def _requirements(text: str) -> Wanted:
    for line in text.splitlines():
        yield from _requirement(re.split(r"(?:^|\s)#|\s--|\\$", line.replace("\ufffd", " "))[0])


def _manifest(text: str) -> Wanted:
    for line in json.loads(text).get("dependencies", ()):
        yield from _requirement(line)


def _pyproject(text: str) -> Wanted:
    document = tomllib.loads(text)
    tool = document.get("tool", {})
    for line in document.get("project", {}).get("dependencies", ()):
        yield from _requirement(line)
    for line in tool.get("uv", {}).get("constraint-dependencies", ()):
        yield from _requirement(line)
    for name, entry in tool.get("poetry", {}).get("dependencies", {}).items():
        for choice in entry if isinstance(entry, list) else [entry]:
            yield name, _poetry_range(choice)


def _poetry_range(entry: Any) -> str:
    text = str(entry.get("version", entry) if isinstance(entry, dict) else entry).strip()
    if re.fullmatch(r"\d[\w.*]*", text):
        return f"=={text}"
    if not re.fullmatch(r"[~^]\d+(\.\d+)*", text):
        return "" if text == "*" else text
    parts = [int(part) for part in text[1:].split(".")]
    fixed = next((i for i, part in enumerate(parts) if part), len(parts) - 1)
    if text[0] == "~":
        fixed = min(1, len(parts) - 1)
    ceiling = ".".join(map(str, [*parts[:fixed], parts[fixed] + 1]))
    return f">={text[1:]},<{ceiling}"


_FILES: Mapping[str, Callable[[str], Wanted]] = {
    "uv.lock": _lock,
    "poetry.lock": _lock,
    "pdm.lock": _lock,
    "pylock.toml": _lock,
    "Pipfile.lock": _pipfile_lock,
    "requirements.lock": _requirements,
    "requirements.txt": _requirements,
    "requirements-prod.txt": _requirements,
    "requirements/base.txt": _requirements,
    "requirements/prod.txt": _requirements,
    "requirements/production.txt": _requirements,
    "constraints.txt": _requirements,
    "pyproject.toml": _pyproject,
    "langgraph.json": _manifest,
}
