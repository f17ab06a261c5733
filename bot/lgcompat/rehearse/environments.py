"""Builds a side's environment from its lock file, without running any code of its choosing.

Only names and versions are taken from the project, and only wheels are installed, so no build
script runs. What the wheels hold first runs in the sandbox.
"""

import json
import re
import subprocess
import tomllib
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from lgcompat.errors import Refusal
from lgcompat.sources.revision import Revision
from lgcompat_rules.model.finding import quoted

_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock")
_LOCAL = ("editable", "virtual", "directory", "path")
_FILES = (*_LOCKS, "pyproject.toml", "requirements.txt", "Pipfile.lock")


async def build(revision: Revision, project: str, python: Path, target: Path) -> list[str]:
    """Gives the requirements that wheels alone cannot meet, which are left out."""
    try:
        wanted, locked = requirements(await _nearest(revision, project))
    except (ValueError, LookupError, TypeError, AttributeError):
        raise Refusal(f"A lock file of {quoted(revision.label)} cannot be read: mend it.") from None
    if not wanted:
        raise Refusal(
            f"{quoted(revision.label)} lists no dependencies in `pyproject.toml`, "
            "`requirements.txt` or `Pipfile.lock`: build its environment in an earlier step."
        )
    if not _succeeds(python, "-m", "venv", "--clear", target):
        raise Refusal(f"{quoted(python)} could not make an environment, as the lines above say.")
    (target / "constraints.txt").write_text("\n".join(locked))
    return _install(target, wanted)


def _install(target: Path, wanted: list[str]) -> list[str]:
    """Many projects list a tool that has no wheel, such as the dev server, and never import it."""
    options = "--quiet", "--disable-pip-version-check", "--only-binary=:all:"
    command = "-m", "pip", "install", *options, "-c", target / "constraints.txt"
    if _succeeds(target / "bin/python", *command, *wanted):
        return []
    if not (half := len(wanted) // 2):
        return wanted
    return _install(target, wanted[:half]) + _install(target, wanted[half:])


def _succeeds(python: Path, *arguments: object) -> bool:
    return not subprocess.run([python, "-I", *map(str, arguments)], cwd="/").returncode


async def _nearest(revision: Revision, project: str) -> dict[str, str]:
    """A workspace keeps its lock file above its members."""
    found = {}
    for name in _FILES:
        paths = (str(folder / name) for folder in PurePosixPath(project, name).parents)
        if path := next((path for path in paths if path in revision.files), None):
            content = (await revision.read([path]))[0]
            found[name] = content.decode(json.detect_encoding(content))
    return found


def requirements(files: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """What to install, and the versions to hold it to. A lock lists more than is needed."""
    lock = next((name for name in _LOCKS if name in files), None)
    if not lock and "requirements.txt" in files:
        lines = files["requirements.txt"].replace("\r\n", "\n").replace("\\\n", " ").splitlines()
        return list(_plain(re.split(r"(?:^|\s)(?:#|--)", line)[0] for line in lines)), []
    if not lock and "Pipfile.lock" in files:
        entries = json.loads(files["Pipfile.lock"])["default"].items()
        lines = [
            f"{name}{e['version']}; {e.get('markers', '')}" for name, e in entries if "version" in e
        ]
        return list(_plain(line.rstrip("; ") for line in lines)), []
    manifest = tomllib.loads(files.get("pyproject.toml", ""))
    wanted = [*manifest.get("project", {}).get("dependencies", ())]
    wanted += manifest.get("tool", {}).get("poetry", {}).get("dependencies", {}).keys() - {"python"}
    packages = tomllib.loads(files[lock]).get("package", []) if lock else []
    local = {each["name"]: each for each in packages if _is_local(each.get("source", {}))}
    for package in local.values():  # its code is in the repository, but not what it needs
        needs = package.get("dependencies", ())
        wanted += (
            n if isinstance(n, str) else f"{n['name']}; {n.get('marker', '')}".rstrip("; ")
            for n in needs
        )
    versions = Counter(each["name"] for each in packages)
    pins = (p for p in packages if p["name"] not in local and versions[p["name"]] == 1)
    locked = {canonicalize_name(each["name"]): each["version"] for each in pins}
    return (
        [_unbounded(line, locked) for line in _plain(wanted, without=local)],
        list(_plain(f"{name}=={version}" for name, version in locked.items())),
    )


def _unbounded(line: str, locked: Container[str]) -> str:
    """The lock decides what is deployed, even where the manifest has moved on without it."""
    found = Requirement(line)
    if canonicalize_name(found.name) in locked:
        found.specifier = SpecifierSet()
    return str(found)


def _is_local(source: Mapping[str, Any]) -> bool:
    return source.get("type") in _LOCAL or not source.keys().isdisjoint(_LOCAL)


def _plain(lines: Iterable[str], without: Iterable[str] = ()) -> Iterator[str]:
    """No option, path or address gets through."""
    left_out = set(map(canonicalize_name, without))
    for line in lines:
        with suppress(InvalidRequirement):
            found = Requirement(line)
            archive = found.name.endswith((".whl", ".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz"))
            if not (found.url or archive) and canonicalize_name(found.name) not in left_out:
                yield str(found)
