"""Globals that other modules fill as they are imported, which laziness would otherwise miss."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import libcst as cst

from lgcompat.reader.files import Unreadable
from lgcompat.reader.limits import MAX_SEARCHED, MAX_SOURCE_BYTES
from lgcompat.reader.python import imports
from lgcompat.reader.python.guards import ALWAYS
from lgcompat.reader.python.scopes import Scope, Site
from lgcompat.reader.python.source import dotted, mentions
from lgcompat.reader.python.values import (
    Instance,
    Item,
    Lazy,
    Module,
    Native,
    Seq,
    Table,
    Unknown,
    Value,
)
from lgcompat.sources.relevance import is_aside

if TYPE_CHECKING:
    from lgcompat.reader.python.interpreter import Interpreter

_IMPORT = re.compile(
    r"^[ \t]*(?:from[ \t]+(\.*)([\w.]*)[ \t]+)?import[ \t]+(\([^)]*\)|.*)", re.MULTILINE
)
_PLUGINS = ("iter_modules(", "walk_packages(", "entry_points(", "spec_from_file_location(")
_CHANGE = r"\b{}(\[.*\] *=[^=]|\.(append|add|extend|update|insert|setdefault)\()"


def adopt(py: Interpreter, value: Value, scope: Scope, name: str) -> None:
    """Notes that a global holds a builder, or a collection that looks made to be filled."""
    if isinstance(value, Native) and value.fragile and value.home is None:
        value.home = (scope, name)
        value.imports_before = len(scope.imported)
    elif isinstance(value, Instance):
        for held in value.attributes.values():
            if isinstance(held, Seq | Table) and _is_empty(held):
                held.home = held.home or (scope, name)
    elif isinstance(value, Seq | Table) and (_is_empty(value) or _is_filled(scope, name)):
        value.home = value.home or (scope, name)


def _is_empty(value: Seq | Table) -> bool:
    return not (value.items if isinstance(value, Seq) else value.entries or value.rest)


def _is_filled(scope: Scope, name: str) -> bool:
    text = scope.source.text
    if f"{name}[" not in text and f"{name}." not in text:
        return False
    return bool(re.search(r"(?m)^[ \t].*" + _CHANGE.format(re.escape(name)), text))


def fill(py: Interpreter, registry: Seq | Table) -> None:
    """Runs what adds to it. If more may be added from elsewhere, it gets an unknown rest."""
    if registry.home is None:
        return
    (scope, name), registry.home = registry.home, None
    words = _handles(scope, name)
    loaded = [module for module in py.finder.modules.values() if module.scope]
    plugins = bool(py.exhausted()) or run_mentions(py, words, loaded)
    changers = words - {name, scope.cls.name if scope.cls else ""}
    # A subclass adds itself only once it is used, so the others may be missing.
    partly = not py.subclassing.isdisjoint({name, *changers})
    if plugins or partly or (_is_empty(registry) and (changers or _is_filled(scope, name))):
        site = _definition(scope, name)
        rest = Unknown((name, Lazy(lambda: _everywhere(py, words), ALWAYS, site)), site)
        if isinstance(registry, Seq):
            registry.items.append(Item(rest, many=True))
        else:
            registry.rest.append(rest)


def finish(py: Interpreter, builder: Native, user: Scope) -> None:
    """Runs the imports that may add to a global builder, before `user` compiles or serves it."""
    if builder.home is None:
        return
    scope, name = builder.home
    if user is scope:
        start = scope.imported[builder.imports_before :]
    else:
        start = [module for module in py.finder.modules.values() if module.scope]
    words = _handles(scope, name) if start else set()
    if start and run_mentions(py, words, start):
        site = _definition(scope, name)
        builder.escape(py, Unknown((Lazy(lambda: _everywhere(py, words), ALWAYS, site),), site))


def _handles(scope: Scope, name: str) -> set[str]:
    """The global's name, and the functions and classes through which others can change it."""
    words = {name, scope.cls.name} if scope.cls else {name}
    change = re.compile(_CHANGE.format(re.escape(name)) + rf"|\b{re.escape(name)}\.(add|set)_")
    tree = scope.source.tree
    for node in tree.body:
        if not isinstance(node, cst.FunctionDef | cst.ClassDef):
            continue
        if name in mentions(node).names and change.search(tree.code_for_node(node)):
            words.add(node.name.value)
    return words


def _definition(scope: Scope, name: str) -> Site:
    for line in scope.source.tree.body:
        if isinstance(line, cst.SimpleStatementLine) and name in mentions(line).names:
            return Site(line.body[0], scope)
    return scope.cls.site if scope.cls else Site(scope.source.tree.body[0], scope)


def _pattern(words: Iterable[str]) -> re.Pattern[str]:
    return re.compile(rf"\b({'|'.join(map(re.escape, sorted(words)))})\b")


def run_mentions(py: Interpreter, words: set[str], start: list[Module]) -> bool:
    """Runs the imported modules and put-off calls that use a word. True if plugins load more."""
    pattern, plugins = _pattern(words), False
    for module, text in _imported(py, start):
        plugins = plugins or any(call in text for call in _PLUGINS)
        if any(word in text for word in words) and pattern.search(text):
            imports.load(py, module)
    for lazy in py.put_off:
        if lazy.compute and lazy.site and _uses(lazy.site.node, words):
            py.force(lazy)
    return plugins


def _uses(node: cst.CSTNode, words: set[str]) -> bool:
    callee = node.decorator if isinstance(node, cst.Decorator) else node
    while isinstance(callee, cst.Call):
        callee = callee.func
    named = isinstance(callee, cst.BaseExpression) and dotted(callee)
    return not words.isdisjoint(named.split(".")) if named else False


def _imported(py: Interpreter, start: list[Module]) -> Iterator[tuple[Module, str]]:
    """Every module that these import, found in their text, which is far cheaper than parsing."""
    seen, waiting = set(start), list(dict.fromkeys(start))
    for module in waiting:
        if not module.path.endswith(".py"):
            continue
        try:
            text = py.files.read(module.path, MAX_SOURCE_BYTES).decode(errors="replace")
        except Unreadable:
            continue
        yield module, text
        if module.imports is None:
            module.imports = [*filter(None, _imports(py, module, text))]
        for other in module.imports:
            if other not in seen:
                seen.add(other)
                waiting.append(other)


def _imports(py: Interpreter, module: Module, text: str) -> Iterator[Module | None]:
    finder = py.finder
    yield finder.relative(2 if module.directories else 1, "", module.path)
    for dots, origin, listed in _IMPORT.findall(text):
        names = re.findall(r"[\w.]+", re.sub(r"#.*|\bas\s+\w+", "", listed))
        if dots:
            yield (found := finder.relative(len(dots), origin, module.path))
        elif origin:
            yield (found := finder.absolute(origin, module.path))
        else:
            yield from (finder.absolute(name, module.path) for name in names)
            continue
        for directory in found.directories if found else ():
            yield from (finder.inside(directory, [name]) for name in names)


def _everywhere(py: Interpreter, words: set[str]) -> Value:
    """Stands for every file that mentions a word, imported or not."""
    pattern = _pattern(words)
    paths = [path for path in py.files.python if not is_aside(path)][:MAX_SEARCHED]
    py.files.prefetch(paths)
    blobs = []
    for path in paths:
        try:
            text = py.files.read(path, MAX_SOURCE_BYTES).decode(errors="replace")
            if any(word in text for word in words) and pattern.search(text):
                blobs.append(py.files.blob(path))
        except Unreadable:
            blobs.append(path)
    return Unknown(tuple(blobs))
