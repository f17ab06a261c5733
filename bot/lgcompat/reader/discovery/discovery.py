"""Searching for graphs in a project that has no manifest."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import libcst as cst

from lgcompat.errors import Refusal
from lgcompat.reader import agents
from lgcompat.reader.files import Files, Unreadable, ancestors, is_under
from lgcompat.reader.graphs import builder
from lgcompat.reader.limits import MAX_SEARCHED
from lgcompat.reader.python.source import Source, dotted, mentions, walk
from lgcompat.sources.relevance import JAVASCRIPT, is_aside, is_test, is_vendored

_MAKERS = frozenset(key.rpartition(".")[2] for key in (*builder.MODELS, *agents.GRAPH_MAKERS))
_LIBRARY = re.compile(
    rb"^\s*(from|import)\s+(langgraph|langchain\.agents|(managed_)?deepagents)", re.MULTILINE
)
_MAKER = re.compile(rf"\b({'|'.join(sorted(_MAKERS))})\b".encode())
_MAKER_CALL = re.compile(rb"(?m)^(?![ \t]*(?:#|>>>|def |async def )).*" + _MAKER.pattern + rb"\(")
_COMPILES = re.compile(rb"\.compile\(\s*(\)|checkpointer|interrupt_|store|name)")


class Search(NamedTuple):
    building: list[str]  # files that may build a graph
    making: list[str]  # those of them that call a graph's constructor
    using: list[str]  # files that import LangGraph at all


def search(files: Files, project: str) -> Search:
    found = Search([], [], [])
    for path, content in _contents(files, project):
        if content is None:
            found.building.append(path)  # reading it will say which limit it is past
            continue
        imported = (b"lang" in content or b"deepagents" in content) and _LIBRARY.search(content)
        if imported:
            found.using.append(path)
        makes = (imported or b"StateGraph(" in content) and _MAKER.search(content)
        if makes or _COMPILES.search(content):
            found.building.append(path)
        if imported and makes and _MAKER_CALL.search(content):
            found.making.append(path)
    return found


def callers(files: Files, project: str, functions: frozenset[str]) -> list[str]:
    call = re.compile(rf"\b(?:{'|'.join(map(re.escape, functions))})\(".encode())
    return [path for path, content in _contents(files, project) if call.search(content or b"")]


def _contents(files: Files, project: str) -> Iterator[tuple[str, bytes | None]]:
    paths = [p for p in files.python if is_under(p, project) and not _is_aside(files, p, project)]
    if len(paths) > MAX_SEARCHED:
        raise Refusal(
            f"The project has more than the limit of {MAX_SEARCHED:,} Python files to search for "
            "graphs. List them in `langgraph.json`."
        )
    files.prefetch(paths)
    for path in paths:
        try:
            yield path, files.read(path)
        except Unreadable:
            yield path, None


def _is_aside(files: Files, path: str, project: str) -> bool:
    """`docs/` holds documentation, but the package `agents.docs` is an agent like any other."""
    inside = path[len(project) :]
    if not is_aside(inside):
        return False
    if is_test(inside) or is_vendored(inside):
        return True
    return any(
        is_aside(f"{name}/") and posixpath.join(parent, "__init__.py") not in files.listing
        for parent, name in map(posixpath.split, ancestors(posixpath.dirname(path)))
        if is_under(posixpath.join(parent, name), project)
    )


def javascript(files: Files, project: str) -> list[str]:
    """The source files of packages that depend on LangGraph.js."""
    packages = [
        path
        for path in files.named("package.json")
        if is_under(path, project) and not is_aside(path[len(project) :])
    ]
    files.prefetch(packages)
    homes = [p.rpartition("/")[0] for p in packages if '"@langchain/langgraph"' in files.text(p)]
    code = (path for path in files.listing if path.endswith(JAVASCRIPT) and not is_aside(path))
    return [path for path in code if any(is_under(path, home) for home in homes)]


def candidates(source: Source, factories: frozenset[str]) -> Iterator[str]:
    """The names in a file that may give a graph: variables first, as they are the most exact."""
    words = makers = _MAKERS | factories | {"compile"} | set(_aliases(source))
    top = list(walk(source.tree, (cst.FunctionDef, cst.ClassDef, cst.Assign, cst.AnnAssign)))
    builders = [
        node
        for node in top
        if isinstance(node, cst.FunctionDef | cst.ClassDef) and _uses(node, words)
    ]
    words |= {node.name.value for node in builders}
    for node in reversed(top):
        if isinstance(node, cst.Assign | cst.AnnAssign) and node.value and _uses(node.value, words):
            target = node.targets[0].target if isinstance(node, cst.Assign) else node.target
            if isinstance(target, cst.Name):
                yield target.value
    for node in builders:
        if isinstance(node, cst.FunctionDef):
            yield node.name.value
            continue
        for method in node.body.body:
            if isinstance(method, cst.FunctionDef) and _uses(method, makers):
                name = method.name.value
                yield node.name.value if name == "__init__" else f"{node.name.value}.{name}"


def _aliases(source: Source) -> Iterator[str]:
    for statement in mentions(source.tree).imports if " as " in source.text else ():
        for alias in statement.names if isinstance(statement.names, Sequence) else ():
            if alias.asname and dotted(alias.name) in _MAKERS:
                yield dotted(alias.asname.name)


def _uses(node: cst.CSTNode, words: frozenset[str]) -> bool:
    """Whether it calls one of these, or is decorated by one."""
    found = mentions(node)
    if words.isdisjoint(found.names) and words.isdisjoint(found.attributes):
        return False
    for inner in walk(node, (cst.Annotation,)):
        if isinstance(inner, cst.Call | cst.Decorator):
            callee = inner.func if isinstance(inner, cst.Call) else inner.decorator
            callee = callee.value if isinstance(callee, cst.Subscript) else callee
            name = callee.attr.value if isinstance(callee, cst.Attribute) else dotted(callee)
            if name in words and dotted(callee) != "re.compile":
                return True
    return False


def matched(entries: Sequence[str], counterparts: Mapping[str, str]) -> dict[str, str]:
    """For each entry that is one of the other side's graphs, moved or renamed, that graph's id."""
    ids: dict[str, str] = {}
    likenesses = (
        lambda entry: entry,
        lambda entry: entry.rpartition("/")[2],  # the same file and name, in another directory
        lambda entry: entry.rpartition(":")[2],
        lambda entry: entry.rpartition(":")[0],
        lambda entry: "",  # the only one left on each side
    )
    for likeness in likenesses:
        ours = [entry for entry in entries if entry not in ids]
        theirs = {id: entry for id, entry in counterparts.items() if id not in ids.values()}
        for entry in ours:
            twins = [id for id, other in theirs.items() if likeness(other) == likeness(entry)]
            if len(twins) == 1 and [likeness(other) for other in ours].count(likeness(entry)) == 1:
                ids[entry] = twins[0]
    return ids
