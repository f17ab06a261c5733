"""Globals that other modules fill as they are imported, which laziness would otherwise miss."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

import libcst as cst

from lgcompat.reader.files import Files, Unreadable, question
from lgcompat.reader.limits import MAX_SEARCHED, MAX_SOURCE_BYTES
from lgcompat.reader.memory import remembered
from lgcompat.reader.python import imports
from lgcompat.reader.python.guards import ALWAYS
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.outline import outline
from lgcompat.reader.python.scopes import Scope, Site
from lgcompat.reader.python.syntax import dotted, mentions, walk
from lgcompat.reader.python.values import (
    Element,
    InstanceValue,
    Lazy,
    Module,
    Native,
    Seq,
    Table,
    Unknown,
    Value,
)
from lgcompat.sources.relevance import is_aside

_IMPORT = re.compile(r"\n[ \t]*+(?:from[ \t]+(\.*)([\w.]*)[ \t]+)?import[ \t]+(\([^)]*\)|.*)")
_DEFINITIONS = (cst.FunctionDef, cst.ClassDef)
_PLUGINS = ("iter_modules(", "walk_packages(", "entry_points(", "spec_from_file_location(")
_ADDING = r"\.(?:append|add|extend|update|insert|setdefault)\("
_CHANGE = rf"\b{{}}(?:\[.*\] *=(?!=)|{_ADDING})"
_MAY_CHANGE = re.compile(rf"\] *=|{_ADDING}")
_CHANGED_NAME = re.compile("(?=" + _CHANGE.format(r"(\w++)") + ")")


def adopt(py: Interpreter, value: Value, scope: Scope, name: str) -> None:
    """Notes that a global holds a builder, or a collection that looks made to be filled."""
    if isinstance(value, Native) and value.fragile and value.home is None:
        value.home = (scope, name)
        value.imports_before = len(scope.imported)
    elif isinstance(value, InstanceValue):
        for held in value.attributes.values():
            if isinstance(held, Seq | Table) and _is_empty(held):
                held.home = held.home or (scope, name)
    elif isinstance(value, Seq | Table) and (_is_empty(value) or _is_filled(scope, name)):
        value.home = value.home or (scope, name)


def _is_empty(value: Seq | Table) -> bool:
    return not (value.items if isinstance(value, Seq) else value.entries or value.rest)


def _is_filled(scope: Scope, name: str) -> bool:
    return name in _filled(scope.source.text)


@remembered
def _filled(text: str) -> set[str]:
    """The names that indented code adds to."""
    lines = (line for line in text.split("\n") if line[:1] in " \t" and _MAY_CHANGE.search(line))
    return {name for line in lines for name in _CHANGED_NAME.findall(line)}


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
    if scope.cls and not (changers or partly) and not _is_changed_as_attribute(py.files, name):
        return  # such as `tools = []`, whose name is in every other file
    if plugins or partly or (_is_empty(registry) and (changers or _is_filled(scope, name))):
        site = _definition(scope, name)
        rest = Unknown((name, Lazy(lambda: _everywhere(py, words), ALWAYS, site)), site)
        if isinstance(registry, Seq):
            registry.items.append(Element(rest, many=True))
        else:
            registry.rest.append(rest)
    elif not scope.cls and _is_filled_only_by_imports(py, name):
        py.closed.add(registry)


def _is_filled_only_by_imports(py: Interpreter, name: str) -> bool:
    """All code that changes it has run, and is used only to decorate or at a module's top."""
    scopes = [module.scope for module in py.finder.modules.values() if module.scope]
    for source in (scope.source for scope in scopes if name in scope.source.text):
        for top in walk(source.tree, (cst.SimpleStatementLine, *_DEFINITIONS)):
            inside = walk(top, (cst.SimpleStatementLine,)) if type(top) in _DEFINITIONS else ()
            changing = [node for node in inside if _changes(node, name)]
            if changing and not (py.called.issuperset(changing) and _only_registers(top, scopes)):
                return False
    return True


def _changes(node: cst.CSTNode, name: str) -> bool:
    found = outline(node.body) if isinstance(node, cst.FunctionDef) else None
    return found is not None and name in found.mutated | found.stored


def _only_registers(definition: cst.CSTNode, scopes: list[Scope]) -> bool:
    if not isinstance(definition, cst.FunctionDef):
        return False
    name = definition.name.value
    return not any(
        name in used.attributes or (name in used.names and (name in scope.names or used.imports))
        for scope in scopes
        if name in scope.source.text
        for line in scope.source.tree.body
        for used in map(mentions, _beyond_registering(line))
    )


def _beyond_registering(line: cst.CSTNode) -> Sequence[cst.CSTNode]:
    """The parts of a module's statement other than its decorators, or what it calls."""
    match line:
        case cst.FunctionDef() | cst.ClassDef():
            return [line.body]
        case cst.SimpleStatementLine(body=[cst.Expr(value=cst.Call(args=args))]):
            return args
    return [line]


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
    wanted, plugins = tuple(sorted(words)), False
    for module in _imported(py, start):
        plugins = plugins or _loads_plugins(py.files, module.path)
        if module.scope is None and _mentions(py.files, module.path, wanted):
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


def _imported(py: Interpreter, start: list[Module]) -> Iterator[Module]:
    """Every module that these import, found in their text, which is far cheaper than parsing."""
    seen, waiting = set(start), list(dict.fromkeys(start))
    for module in waiting:
        if not module.path.endswith(".py"):
            continue
        yield module
        if module.imports is None:
            module.imports = [*filter(None, _imports(py, module))]
        for other in module.imports:
            if other not in seen:
                seen.add(other)
                waiting.append(other)


def _imports(py: Interpreter, module: Module) -> Iterator[Module | None]:
    finder = py.finder
    yield finder.relative(2 if module.directories else 1, "", module.path)
    for dots, origin, names in _import_statements(py.files, module.path):
        if dots:
            yield (found := finder.relative(dots, origin, module.path))
        elif origin:
            yield (found := finder.absolute(origin, module.path))
        else:
            yield from (finder.absolute(name, module.path) for name in names)
            continue
        for directory in found.directories if found else ():
            yield from (finder.inside(directory, [name]) for name in names)


def _everywhere(py: Interpreter, words: set[str]) -> Value:
    """Stands for every file that mentions a word, imported or not."""
    return Unknown(_blobs_mentioning(py.files, tuple(sorted(words))))


def _text(files: Files, path: str) -> str:
    try:
        return files.read(path, MAX_SOURCE_BYTES).decode(errors="replace")
    except Unreadable:
        return ""


@question
def _import_statements(files: Files, path: str) -> list[tuple[int, str, list[str]]]:
    return [
        (len(dots), origin, re.findall(r"[\w.]+", re.sub(r"#.*|\bas\s+\w+", "", listed)))
        for dots, origin, listed in _IMPORT.findall("\n" + _text(files, path))
    ]


@question
def _loads_plugins(files: Files, path: str) -> bool:
    return any(map(_text(files, path).__contains__, _PLUGINS))


@question
def _mentions(files: Files, path: str, words: tuple[str, ...]) -> bool:
    text = _text(files, path)
    return any(word in text for word in words) and bool(_pattern(words).search(text))


@question
def _is_changed_as_attribute(files: Files, name: str) -> bool:
    attribute = re.escape(name)
    change = re.compile(rf"\.{_CHANGE.format(attribute)}|\.{attribute} *[+|]=".encode())
    paths = [path for path in files.python if not is_aside(path)]
    return len(paths) > MAX_SEARCHED or bool(files.containing(paths, change.search))


@question
def _blobs_mentioning(files: Files, words: tuple[str, ...]) -> tuple[str, ...]:
    paths = files.searched
    files.prefetch(paths)
    large = {path for path in paths if (files.listing[path].size or 0) > MAX_SOURCE_BYTES}
    return tuple(files.blob(p) for p in paths if p in large or _mentions(files, p, words))
