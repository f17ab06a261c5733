"""A graph's entry, and the directories that its code imports from."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable
from dataclasses import dataclass

from lgcompat.reader.files import Files, ancestors, within
from lgcompat.reader.python.finder import PROJECT_FILES, Finder
from lgcompat.sources.relevance import JAVASCRIPT, MANIFESTS
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.shape import Unread

_HOME_FILES = (*MANIFESTS, *PROJECT_FILES, "requirements.txt")


@dataclass(frozen=True)
class Location:
    id: str
    path: str  # from the revision's root
    name: str
    home: str = ""  # the directory that it is run from
    dependencies: tuple[str, ...] = ()  # local directories that its manifest lists
    served: bool = False
    place: Place | None = None  # its line in a manifest
    problem: Unread | None = None
    package: str = ""  # the installed package that holds it, if it is not in the repository
    guessed: bool = False  # a search turned it up, so it may well be no graph
    factories: frozenset[str] = frozenset()  # that it was turned up for calling
    behind_auth: bool = False  # its manifest declares custom auth

    @property
    def entry(self) -> str:
        return f"{self.path}:{self.name}"


def locate(
    files: Files,
    id: str,
    target: str,
    directory: str,
    dependencies: tuple[str, ...] = (),
    place: Place | None = None,
) -> Location:
    """`target` is "file:name" from the directory, or "package.module:name"."""
    written, colon, name = (part.strip() for part in target.replace("\\", "/").rpartition(":"))
    if not colon:
        written, name = name, ""
    path = within(directory, written)
    problem, installed = None, ""
    if written.endswith(JAVASCRIPT):
        remedy = (
            f"Check it by other means, and set `graphs: {{{id}: {{ignore: true}}}}` in the policy."
        )
        problem = Unread("it is written in JavaScript, which is not analysed", remedy, place)
    elif not name or not written:
        problem = Unread(f"`{target}` does not name a graph", "Write it as `file.py:name`.", place)
    elif path is None:
        remedy = "Give a path inside the repository."
        problem = Unread(f"`{written}` leads out of the repository", remedy, place)
    elif "/" not in written and not (written.endswith(".py") and files.has(path)):
        finder = Finder(files, roots(files, directory, dependencies), frozenset())
        module = finder.absolute(written, posixpath.join(directory, ""))
        installed = "" if module or written.endswith(".py") else written.partition(".")[0]
        path = module.path if module and module.path.endswith(".py") else path
    elif files.has(package := posixpath.join(path, "__init__.py")):
        path = package
    if path is not None and not problem and not files.has(path):
        remedy = "Correct the path, or commit the file."
        problem = Unread(f"`{written}` is not in the repository", remedy, place)
    path = written if path is None else path
    home = directory if place else home_of(files, path, directory)
    return Location(id, path, name, home, dependencies, bool(place), place, problem, installed)


def home_of(files: Files, path: str, fallback: str) -> str:
    """The directory of the project that a file belongs to."""
    for directory in ancestors(posixpath.dirname(path)):
        if directory == fallback or any(
            posixpath.join(directory, n) in files.listing for n in _HOME_FILES
        ):
            return directory
    return fallback


def roots(files: Files, home: str, dependencies: Iterable[str]) -> list[str]:
    """Where imports are looked for first."""
    found: list[str] = []
    for directory in (home, *dependencies):
        found += (directory, posixpath.join(directory, "src"))
        # LangGraph installs a directory that is itself a package under the directory's name.
        if posixpath.join(directory, "__init__.py") in files.listing:
            found.append(posixpath.dirname(directory))
    return [root for root in dict.fromkeys(found) if root == home or files.is_directory(root)]


def made_up_id(path: str, name: str, project: str) -> str:
    module = path.removeprefix(f"{project}/").removesuffix(".py").removesuffix("/__init__")
    return f"{module.removeprefix('src/').replace('/', '.')}.{name}"
