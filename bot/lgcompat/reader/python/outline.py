"""What a function's own text shows, without resolving any name."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import libcst as cst

from lgcompat.reader.memory import remembered
from lgcompat.reader.python.syntax import children

MUTATORS = frozenset(
    {"append", "extend", "insert", "add", "update", "setdefault", "pop", "popitem"}
    | {"remove", "discard", "clear", "sort", "reverse", "appendleft", "popleft"}
)

# Most nodes are of these kinds, which would fall through every case of `_note`.
_PLAIN = frozenset({cst.Name, cst.Arg, cst.SimpleString, cst.SimpleStatementLine, cst.Assign})


@dataclass
class Outline:
    bindings: Counter[str] = field(default_factory=Counter)  # how often each local is bound
    outer: set[str] = field(default_factory=set)  # declared `global` or `nonlocal`
    mutated: set[str] = field(default_factory=set)  # names whose object is changed in place
    stored: set[str] = field(default_factory=set)  # attributes that are assigned or changed
    called: set[str] = field(default_factory=set)  # the last name of each callee
    nested: list[cst.FunctionDef | cst.ClassDef | cst.Lambda] = field(default_factory=list)
    imports: list[cst.Import | cst.ImportFrom] = field(default_factory=list)
    attributes: set[str] = field(default_factory=set)
    yields: bool = False
    leaves: bool = False  # by `return` or `raise`


@remembered
def outline(code: cst.CSTNode) -> Outline:
    """Of a function's body, or of one statement. Nested functions keep their own names."""
    found = Outline()
    for node in _own_nodes(code, found):
        if type(node) not in _PLAIN:
            _note(node, found)
    for inner in found.nested:
        if isinstance(inner, cst.FunctionDef):
            found.bindings.update(dict.fromkeys(outline(inner.body).outer & {*found.bindings}, 2))
    for name in found.outer:
        found.bindings.pop(name, None)
    return found


def _own_nodes(code: cst.CSTNode, found: Outline) -> Iterator[cst.CSTNode]:
    waiting = [code]
    while waiting:
        node = waiting.pop()
        yield node
        if isinstance(node, cst.FunctionDef | cst.ClassDef | cst.Lambda):
            found.nested.append(node)
        else:
            waiting.extend(children(node))


def _note(node: cst.CSTNode, found: Outline) -> None:
    match node:
        case cst.Attribute():
            found.attributes.add(node.attr.value)
        case cst.Call(func=cst.Name(value=name)):
            found.called.add(name)
        case cst.Call(func=cst.Attribute(value=receiver, attr=cst.Name(value=name))):
            found.called.add(name)
            if name in MUTATORS:
                _changed(receiver, found)
        case cst.AssignTarget() | cst.NamedExpr() | cst.For() | cst.Del():
            _bound(node.target, found)
        case cst.AnnAssign() if node.value:
            _bound(node.target, found)
        case cst.AugAssign():
            _bound(node.target, found)
            _bound(node.target, found)
        case cst.AsName():
            _bound(node.name, found)
        case cst.MatchAs() | cst.MatchStar() | cst.FunctionDef() | cst.ClassDef() if node.name:
            _bound(node.name, found)
        case cst.MatchMapping() if node.rest:
            _bound(node.rest, found)
        case cst.Global() | cst.Nonlocal():
            found.outer.update(item.name.value for item in node.names)
        case cst.Import() | cst.ImportFrom():
            found.imports.append(node)
            aliases = () if isinstance(node.names, cst.ImportStar) else node.names
            found.bindings.update(imported_as(alias) for alias in aliases if not alias.asname)
        case cst.Yield():
            found.yields = True
        case cst.Return() | cst.Raise():
            found.leaves = True


def imported_as(alias: cst.ImportAlias) -> str:
    return alias.evaluated_alias or alias.evaluated_name.partition(".")[0]


def target_names(target: cst.BaseExpression) -> list[str]:
    found = Outline()
    _bound(target, found)
    return list(found.bindings)


def _bound(target: cst.BaseExpression, found: Outline) -> None:
    if isinstance(target, cst.Name):
        found.bindings[target.value] += 1
    elif isinstance(target, cst.Tuple | cst.List):
        for element in target.elements:
            _bound(element.value, found)
    else:
        _changed(target, found)


def _changed(path: cst.BaseExpression, found: Outline) -> None:
    while isinstance(path, cst.Attribute | cst.Subscript | cst.Call):
        if isinstance(path, cst.Attribute):
            found.stored.add(path.attr.value)
        path = path.func if isinstance(path, cst.Call) else path.value
    if isinstance(path, cst.Name):
        found.mutated.add(path.value)
