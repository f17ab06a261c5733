"""What the text of a file tells about the graphs that it may build."""

from __future__ import annotations

import itertools
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import libcst as cst

from lgcompat.reader import agents
from lgcompat.reader.discovery.scope import Contents, contents
from lgcompat.reader.files import Files, is_under, question
from lgcompat.reader.graphs import builder
from lgcompat.reader.limits import MAX_SEARCHED
from lgcompat.reader.memory import remembered
from lgcompat.reader.python.source import Source
from lgcompat.reader.python.syntax import dotted, mentions, walk
from lgcompat.reader.request import Request
from lgcompat.sources.relevance import JAVASCRIPT, is_aside, matches

_MAKERS = frozenset(key.rpartition(".")[2] for key in (*builder.MODELS, *agents.GRAPH_MAKERS))
_LIBRARY = re.compile(
    rb"\n(?:\xef\xbb\xbf)?[ \t]*+(from|import)\s+"
    rb"(langgraph(?!_sdk)|langchain(\.| import )agents|(managed_)?deepagents)"
)
_MAKER = re.compile(rf"\b({'|'.join(sorted(_MAKERS))}|define_deep_agent)\b".encode())
_MAKER_CALL = re.compile(rb"(?m)^(?![ \t]*(?:#|>>>|def |async def )).*" + _MAKER.pattern + rb"\(")
_COMPILES = re.compile(rb"\.compile\(\s*(\)|\*\*|[\w.]*(checkpointer|saver)|interrupt_|store|name)")
# By an attribute of anything but `self`, by a copy, or by a run's configuration.
# Each begins with fixed text, and so is many times as quick to search for as they are together.
_ATTACHES = [
    re.compile(pattern)
    for pattern in (
        rb"\.checkpointer(?<!\bself\.checkpointer)(?<!\.state\.checkpointer)\s*=(?!=)",
        *(rb"%b\([^)]*\bcheckpointer\b" % call for call in (b"setattr", b"copy")),
        b"__pregel_checkpointer",
        b"CONFIG_KEY_CHECKPOINTER",
    )
]
_WORD = rb"NAME(?<!\wNAME)"  # and not `\bNAME`, for the same reason
_SCRIPT_MAKER = re.compile(rb"\bnew StateGraph\b|\b(create(React|Deep)?Agent|entrypoint)\(")


class Clues(NamedTuple):
    building: list[str]  # files that may build a graph
    making: list[str]  # those of them that call a graph's constructor
    using: list[str]  # files that import LangGraph at all
    attaching: list[str]  # files that give a checkpointer to a graph that is already compiled


def of(code: Contents) -> Clues:
    found = Clues([], [], [], [])
    for path, content in code.items():
        if content is None:
            found.building.append(path)  # reading it will say which limit it is past
            continue
        for paths in itertools.compress(found, _signs(content)):
            paths.append(path)
    return found


@remembered
def _signs(content: bytes) -> tuple[bool, ...]:
    """Whether it belongs in each list of `Clues`."""
    imported = (b"lang" in content or b"deepagents" in content) and _LIBRARY.search(b"\n" + content)
    makes = (imported or b"StateGraph(" in content) and _MAKER.search(content)
    building = makes or _COMPILES.search(content)
    making = imported and makes and _MAKER_CALL.search(content)
    attaching = (b"checkpointer" in content or b"CHECKPOINTER" in content) and _attaches(content)
    return tuple(map(bool, (building, making, imported, attaching)))


def _attaches(content: bytes) -> bool:
    return any(pattern.search(content) for pattern in _ATTACHES)


@question
def attaches_checkpointers(files: Files) -> bool:
    """Whether any file gives a checkpointer to a graph that is already compiled."""
    return bool(files.containing(files.searched, lambda content: _signs(content)[-1]))


def callers(code: Contents, functions: frozenset[str]) -> list[str]:
    """The files that call one of these, import it under another name, or make a partial of it."""
    return _matching(code, functions, _WORD + rb"(?:\(| as )", rb"partial\(\s*(?:\w+\.)*NAME\b")


def heirs(code: Contents, classes: frozenset[str]) -> list[str]:
    """The files that may have a subclass of one of these."""
    return _matching(code, classes, rb"class \w+[\[(][^:]*\bNAME\b", _WORD + b" as ")


def _matching(code: Contents, words: frozenset[str], *templates: bytes) -> list[str]:
    found: set[str] = set()
    for name in map(str.encode, words):
        likely = {path: text for path, text in code.items() if text and name in text}
        for template in templates:
            pattern = re.compile(template.replace(b"NAME", re.escape(name)))
            found.update(path for path, text in likely.items() if pattern.search(text))
    return [path for path in code if path in found]


def subclasses(source: Source, base: str) -> Iterator[tuple[str, str]]:
    """Each one's name, after that of the function or `Class.method` that defines it, or ""."""
    names = {base, *_aliases(source, frozenset({base}))}

    def within(outer: cst.CSTNode) -> Iterator[tuple[str, str]]:
        for node in walk(outer, (cst.FunctionDef, cst.ClassDef, cst.SimpleStatementLine)):
            if isinstance(node, cst.ClassDef) and any(_last(b.value) in names for b in node.bases):
                yield "", node.name.value
            elif isinstance(node, cst.FunctionDef):
                yield from ((node.name.value, heir) for _, heir in within(node.body))
            elif isinstance(node, cst.ClassDef):
                yield from ((f"{node.name.value}.{f}", heir) for f, heir in within(node.body) if f)

    return within(source.tree)


def javascript(files: Files, request: Request) -> Clues:
    """Of the packages that depend on LangGraph.js."""

    def searched(path: str) -> bool:
        aside = is_aside(path[len(request.project) :]) or matches(path, request.unsearched)
        return is_under(path, request.project) and not aside

    packages = contents(files, list(filter(searched, files.named("package.json"))))
    homes = [
        posixpath.dirname(path)
        for path, content in packages.items()
        if b'"@langchain/langgraph"' in (content or b"")
    ]
    scripts = (path for path in files.listing if homes and path.endswith(JAVASCRIPT))
    using = [p for p in scripts if searched(p) and any(is_under(p, home) for home in homes)]
    making = [
        path
        for path, content in contents(files, using[:MAX_SEARCHED]).items()
        if content and b"langchain" in content and _SCRIPT_MAKER.search(content)
    ]
    return Clues([], making, using, [])


def candidates(source: Source, factories: frozenset[str]) -> Iterator[str]:
    """The names in a file that may give a graph: variables first, as they are the most exact."""
    words = makers = _MAKERS | factories | {"compile"} | set(_aliases(source, _MAKERS | factories))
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


def _aliases(source: Source, names: frozenset[str]) -> Iterator[str]:
    for statement in mentions(source.tree).imports if " as " in source.text else ():
        for alias in statement.names if isinstance(statement.names, Sequence) else ():
            if alias.asname and dotted(alias.name) in names:
                yield dotted(alias.asname.name)


def _uses(node: cst.CSTNode, words: frozenset[str]) -> bool:
    """Whether it calls one of these, makes a partial of one, or is decorated by one."""
    found = mentions(node)
    if words.isdisjoint(found.names) and words.isdisjoint(found.attributes):
        return False
    for inner in walk(node, (cst.Annotation,)):
        if isinstance(inner, cst.Call | cst.Decorator):
            callee = inner.func if isinstance(inner, cst.Call) else inner.decorator
            if isinstance(inner, cst.Call) and inner.args and _last(callee) == "partial":
                callee = inner.args[0].value
            if _last(callee) in words and dotted(callee) != "re.compile":
                return True
    return False


def _last(node: cst.BaseExpression) -> str:
    """`c`, of `a.b.c` or `c[T]`."""
    node = node.value if isinstance(node, cst.Subscript) else node
    return node.attr.value if isinstance(node, cst.Attribute) else dotted(node)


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
