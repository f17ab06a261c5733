"""Which of a project's Python files a search for graphs looks in."""

from __future__ import annotations

import posixpath
import re
from typing import NamedTuple

from lgcompat.errors import Refusal
from lgcompat.reader.files import Files, Unreadable, ancestors, is_under
from lgcompat.reader.limits import MAX_SEARCHED
from lgcompat.reader.memory import remembered
from lgcompat.reader.request import Request
from lgcompat.sources.relevance import is_aside, is_test, is_vendored, matches

Contents = dict[str, bytes | None]  # None for a file that is past a limit

# Two patterns, since one that begins with fixed text is several times as quick to search for.
_IMPORT = re.compile(rb"\n[ \t]*+(?:from[ \t][\w. \t]*\([^)]*|(?:from|import)[ \t][\w., \t]*)")
_LOADING = re.compile(rb"import_module\(\s*f?[\"'][\w.]*")


class SearchScope(NamedTuple):
    application: Contents
    examples: Contents  # and documentation, which the application does not import


def scope(files: Files, request: Request) -> SearchScope:
    """`docs/` holds documentation, but a package `docs` that the application imports is code."""
    aside = {
        path: _set_aside_by(files, path, request.project)
        for path in files.python
        if is_under(path, request.project)
        if not is_vendored(path) and not matches(path, request.unsearched)
    }
    # What was a graph on the other side stays in view, wherever it is.
    known = {entry.rpartition(":")[0] for _, entry in request.counterparts}
    application: Contents = {}
    imported: set[str] = set()
    while paths := [p for p, names in aside.items() if names <= imported or p in known]:
        if len(application) + len(paths) > MAX_SEARCHED:
            raise Refusal(
                f"The project has more than the limit of {MAX_SEARCHED:,} Python files to search "
                "for graphs. Leave some out with `search.ignore_paths` in the policy."
            )
        application |= (added := contents(files, paths))
        aside = {path: names for path, names in aside.items() if path not in added}
        if aside:
            imported.update(*map(_imported, filter(None, added.values())))
    examples = [path for path in aside if not is_test(path[len(request.project) :])]
    return SearchScope(application, contents(files, examples[: MAX_SEARCHED - len(application)]))


def contents(files: Files, paths: list[str]) -> Contents:
    files.prefetch(paths)
    found: Contents = {}
    for path in paths:
        try:
            found[path] = files.read(path)
        except Unreadable:
            found[path] = None
    return found


def _set_aside_by(files: Files, path: str, project: str) -> set[str]:
    """The parts of a path that make it look like a test or an example."""
    if not is_aside(path[len(project) :]):
        return set()
    file = posixpath.basename(path)
    names = {file.removesuffix(".py")} if is_test(file) else set()
    for directory in ancestors(posixpath.dirname(path)):
        parent, name = posixpath.split(directory)
        in_package = posixpath.join(parent, "__init__.py") in files.listing
        looks_aside = is_test if in_package else is_aside
        if is_under(directory, project) and looks_aside(f"{name}/"):
            names.add(name)
    return names


@remembered
def _imported(source: bytes) -> set[str]:
    """Every word of every import. One too many only widens the search."""
    statements = _IMPORT.findall(b"\n" + source)
    statements += _LOADING.findall(source)
    return set(re.findall(r"\w+", b" ".join(statements).decode(errors="replace")))
