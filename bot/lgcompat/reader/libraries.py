"""The versions of LangGraph's libraries that a project installs, from its lock files and pins."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from lgcompat_rules.place import Place

LIBRARIES = (
    "deepagents",
    "langchain",
    "langgraph",
    "langgraph-prebuilt",
    "langgraph-supervisor",
    "langgraph-swarm",
)

Read = Callable[[str], bytes | None]  # a file's content by its path, or None if it is absent
Wanted = Iterator[tuple[str, str]]  # names, each with a specifier or another source of the code


@dataclass(frozen=True)
class Pin:
    """What the project's files say about one library."""

    text: str  # a version when it is locked; otherwise the ranges or the rival versions
    version: Version | None = None  # the likeliest, when any file names one
    allowed: SpecifierSet = field(default_factory=SpecifierSet)
    place: Place | None = None

    @property
    def locked(self) -> bool:
        return self.text == str(self.version)


@dataclass(frozen=True)
class _Claim:
    name: str
    wanted: str
    place: Place

    @property
    def allowed(self) -> SpecifierSet:
        try:
            return SpecifierSet(self.wanted)
        except InvalidSpecifier:
            return SpecifierSet()

    @property
    def version(self) -> Version | None:
        exact = (s.version for s in self.allowed if s.operator in ("==", "==="))
        try:
            return next((Version(text) for text in exact), None)
        except InvalidVersion:  # "==1.2.*"
            return None


def pins(directory: str, read: Read) -> Mapping[str, Pin]:
    """By library. The nearest directory that locks one wins, as in a uv workspace."""
    found: dict[str, Pin] = {}
    for folder in _upwards(directory):
        claims = [claim for name in _FILES for claim in _claims(folder, name, read)]
        for name in LIBRARIES:
            nearer = found.get(name, Pin(""))
            own = [claim for claim in claims if claim.name == name]
            if own and nearer.version is None:
                found[name] = _narrowed(nearer, own)
    return found


def _narrowed(nearer: Pin, claims: list[_Claim]) -> Pin:
    allowed = nearer.allowed
    for claim in claims:
        if claim.version is None:
            allowed &= claim.allowed
    # A lock outside the declared range is stale, or belongs to another project.
    exact = [c for c in claims if c.version and allowed.contains(c.version, prereleases=True)]
    if exact:
        rivals = dict.fromkeys(str(claim.version) for claim in exact)
        return Pin(" or ".join(rivals), exact[0].version, allowed, exact[0].place)
    if nearer.place:
        return nearer
    ranges = sorted({claim.wanted for claim in claims if claim.wanted})
    return Pin(", ".join(ranges), None, allowed, claims[0].place)


def _upwards(directory: str) -> Iterator[str]:
    while directory not in ("", "."):
        yield directory
        directory = posixpath.dirname(directory)
    yield ""


def _claims(folder: str, name: str, read: Read) -> list[_Claim]:
    claims = []
    paths = [posixpath.join(folder, name)]
    parse = _FILES[name]
    for path in paths:
        content = read(path)
        if content is None:
            continue
        try:
            # PowerShell's `pip freeze > requirements.txt` writes UTF-16.
            text = content.decode(json.detect_encoding(content))
            wanted = [(canonicalize_name(n), w) for n, w in parse(text)]
        except (ValueError, LookupError, TypeError, AttributeError):
            continue  # nothing can be installed from it, so it locks nothing
        claims += [_Claim(n, w, _place(path, text, n)) for n, w in wanted if n in LIBRARIES]
        for included in _INCLUDE.findall(text) if parse is _requirements else ():
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), included))
            if target not in paths and not target.startswith(("../", "/")):
                paths.append(target)
    return claims


def _place(path: str, text: str, library: str) -> Place:
    name = library.replace("-", "[-_.]")
    match = re.search(rf'^name = "{name}"', text, re.M) or re.search(
        rf"(?<![\w-]){name}(?![\w-])", text, re.I
    )
    return Place(path, text.count("\n", 0, match.start()) + 1 if match else 1)


_INCLUDE = re.compile(r"^\s*(?:-r|-c|--requirement|--constraint)[\s=]*(\S+)", re.M)
# Lock files run to megabytes, and their writers all lay a package out the same way.
_PACKAGE = re.compile(r"""^name = ["'](\S+)["']\s+version = ["'](\S+)["']""", re.M)


def _lock(text: str) -> Wanted:
    return ((name, f"=={version}") for name, version in _PACKAGE.findall(text))


def _pipfile_lock(text: str) -> Wanted:
    for name, entry in json.loads(text).get("default", {}).items():
        yield name, entry.get("version") or entry.get("ref", "")


def _requirement(line: str) -> Wanted:
    try:
        requirement = Requirement(line.strip())
    except InvalidRequirement:  # an option, a path or a blank line
        return
    yield requirement.name, requirement.url or str(requirement.specifier)


def _requirements(text: str) -> Wanted:
    for line in text.splitlines():
        yield from _requirement(re.split(r"(?:^|\s)(?:#|--)|\\$", line)[0])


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
