"""What a value depends on: other values, code, and data files of the repository."""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Iterable, Sequence

import libcst as cst

from lgcompat.reader.files import Files, Unreadable, question
from lgcompat.reader.python import environment, imports
from lgcompat.reader.python.guards import ALWAYS, NEVER, Guard
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.named_files import listed_blobs, named_blobs, opened_blobs
from lgcompat.reader.python.paths import Listed, blobs_at
from lgcompat.reader.python.scopes import Site
from lgcompat.reader.python.syntax import fingerprint, mentions
from lgcompat.reader.python.values import (
    MISSING,
    Alias,
    Bound,
    Call,
    ClassValue,
    Const,
    Either,
    EnumMember,
    Function,
    InstanceValue,
    Lazy,
    Module,
    Native,
    Partial,
    Seq,
    Table,
    Unknown,
)
from lgcompat.sources.relevance import LISTINGS, is_beside

# By these, code can run what a library's object wraps without waiting for a thread.
_RUNNING = frozenset({"invoke", "ainvoke", "run", "arun", "func", "coroutine"})
_LISTINGS = frozenset(
    LISTINGS
    | {"iter_modules", "walk_packages"}
    | {"import_module", "__import__", "spec_from_file_location", "__subclasses__"}
)


def settled(py: Interpreter, part: object) -> object:
    try:
        return py.force(part) if isinstance(part, Lazy) else part
    except Unreadable as error:
        place = error.unread.place
        return py.files.blob(place.path) if place else error.unread.reason


def parts_of(py: Interpreter, part: object) -> Iterable[object]:
    match part:
        case Site():
            return _code(py, part)
        case Guard():
            constant = part is ALWAYS or part is NEVER
            return [part is ALWAYS] if constant else (part.condition.subject, part.yes, part.no)
        case Listed():
            return part.path, *blobs_at(py.files, part.path)
        case Unknown():
            files = (*_listing(py, part), *_named_in_part(py, part), *opened_blobs(py, part))
            return (*part.parts, *part.added, *part.effects, *files, *_run_now(part))
        case Either():
            return part.when, part.then, part.otherwise
        case Seq():
            py.catch_up(part)
            return (*part.items, *(patch.value for patch in part.patches))
        case Table():
            py.catch_up(part)
            return (*part.entries.values(), *part.rest, *(patch.value for patch in part.patches))
        case Function():
            return Site(part.node, part.closure), *part.defaults.values()
        case Bound():
            return part.function, part.receiver
        case Partial():
            return part.function, part.call
        case ClassValue():
            return part.site, *part.bases, *part.changes
        case InstanceValue():
            return part.cls, part.inner, part.origin, *itertools.chain(*part.attributes.items())
        case EnumMember():
            return part.cls.name, part.name, part.value
        case Alias():
            return part.origin, *part.args
        case Module():
            scope = imports.load(py, part)
            return [Site(scope.source.tree, scope)] if scope else []
        case Call():
            return *part.args, *itertools.chain(*sorted(part.kwargs.items())), part.rest
        case Native():
            return part.parts()
        case dict():
            return itertools.chain(*part.items())
        case tuple() | list():
            return part
        case set() | frozenset():
            return sorted(map(str, part))
    return [isinstance(part, float) and repr(part)]


def _code(py: Interpreter, site: Site) -> Iterable[object]:
    """Its text, and what its names mean. Of a module it takes only the attributes it names."""
    used = mentions(site.node)
    yield fingerprint(site.node)
    scratch = site.scope.child("function", ALWAYS)
    found = [
        value for statement in used.imports for _, value in imports.bindings(py, statement, scratch)
    ]
    own = site.node.name.value if isinstance(site.node, cst.FunctionDef | cst.ClassDef) else ""
    own = "" if site.scope.kind == "class" else own  # in a method, its name means a global
    local = _parameters(site.node)
    found += (py.lookup(name, site.scope) for name in sorted(used.names - local - {own}))
    runs = not _RUNNING.isdisjoint(used.attributes)
    modules: set[Module] = set()
    for written in found:
        value = settled(py, written)
        if not isinstance(value, Module):
            yield None if value is MISSING else value
            yield from value.parts() if runs and isinstance(value, Native) else ()
        elif value not in modules:
            modules.add(value)
            members = (_member(py, value, name) for name in sorted(used.attributes))
            found += (member for member in members if member is not MISSING)
    for text in sorted(used.strings):
        yield from named_blobs(py.files, text, site.scope.source)
    yield from environment.values_of(py, sorted(used.strings))
    if not _LISTINGS.isdisjoint(used.attributes | used.names):
        yield from _neighbours(py.files, site.scope.source.path)
    given = itertools.chain(map(Const, used.strings), found)
    yield from listed_blobs(py, used.attributes | used.names, given)


def _named_in_part(py: Interpreter, value: Unknown) -> Iterable[str]:
    """The files that text with a gap could name, as `f"flows/{name}.yaml"` does."""
    node = value.site and value.site.node
    if value.site and isinstance(node, cst.FormattedString | cst.BinaryOperation | cst.Call):
        for text in sorted(mentions(node).strings):
            yield from named_blobs(py.files, text, value.site.scope.source)


def _run_now(value: Unknown) -> Sequence[object]:
    match value.parts:
        case (Native() as wrapper, str(method)) if method in _RUNNING:
            return wrapper.parts()
    return ()


def _parameters(node: cst.CSTNode) -> set[str]:
    if not isinstance(node, cst.FunctionDef | cst.Lambda):
        return set()
    listed = (*node.params.posonly_params, *node.params.params, *node.params.kwonly_params)
    return {parameter.name.value for parameter in listed}


def _member(py: Interpreter, module: Module, name: str) -> Lazy:
    return Lazy(lambda: py.export(module, name), ALWAYS, None)


def _listing(py: Interpreter, value: Unknown) -> list[str]:
    """For a call that lists a directory or imports by name: the files near it."""
    if not value.site or not isinstance(node := value.site.node, cst.Call):
        return []
    callee = node.func.attr if isinstance(node.func, cst.Attribute) else node.func
    name = callee.value if isinstance(callee, cst.Name) else ""
    near = _neighbours(py.files, value.site.scope.source.path) if name in _LISTINGS else []
    return [*near, *listed_blobs(py, {name}, value.parts)]


@question
def _neighbours(files: Files, source: str) -> list[str]:
    """The file itself is left out: its code counts where it is used, and its layout does not."""
    near = [
        path
        for path, file in files.listing.items()
        if is_beside(path, source) and file.kind == "file" and path != source
    ]
    return [hashlib.sha256(" ".join(map(files.blob, sorted(near))).encode()).hexdigest()]
