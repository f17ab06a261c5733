"""Lifecycle marks: a `# lgcompat:` comment, or a decorator that says the same."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from typing import Any

import libcst as cst

from lgcompat.reader.graphs import hints
from lgcompat.reader.python import instances
from lgcompat.reader.python.guards import ALWAYS
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.scopes import Site
from lgcompat.reader.python.values import (
    ClassValue,
    External,
    InstanceValue,
    Made,
    Partial,
    Value,
)
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.shape import Mark

_HINT = re.compile("lgcompat", re.IGNORECASE)
_COMMENT = re.compile(r"#\s*lgcompat\s*:\s*(deprec\w+|beta|pending)\b([^#]*)", re.IGNORECASE)
_SINCE = re.compile(r"""\bsince[\s=:"']+(\d{4})[-/.](\d\d?)[-/.](\d\d?)\b""", re.IGNORECASE)
_USE = re.compile(r"""\buse\s*[=:]\s*(?:(["'`])(.*?)\1|([^\s,;"'`()]+))""", re.IGNORECASE)
_DEPRECATED = ("warnings", "typing", "langchain_core", "langchain", "deprecated", "deprecation")


def commented(site: Site, name: str = "") -> Mark | None:
    """A comment on the code's own lines, or among the comments just above it."""
    source = site.scope.source
    if not source.has(_HINT):
        return None
    first, last = source.span(site.node)
    if isinstance(site.node, cst.FunctionDef | cst.ClassDef):
        # Its header alone: comments in its body are about the nodes and keys that it declares.
        header = range(first, source.span(site.node.body)[0])
        last = max((n for n in header if _code(source.lines[n - 1])), default=first)
        if site.node.decorators:
            first = source.span(site.node.decorators[0])[0]
    while first > 1 and source.lines[first - 2].lstrip().startswith("#"):
        first -= 1
    # A call such as `add_sequence` declares several, so the comment must stand by the name.
    shared = name and isinstance(site.node, cst.Call) and not _adds_node(site.node)
    for line in range(first, last + 1):
        match = _COMMENT.search(source.lines[line - 1])
        if match and (not shared or _names(source.lines[line - 1 : last], name)):
            return _mark(match[1].lower(), match[2], Place(source.path, line))
    return None


def _adds_node(call: cst.Call) -> bool:
    return isinstance(call.func, cst.Attribute) and call.func.attr.value == "add_node"


def _code(line: str) -> str:
    return line.partition("#")[0].strip()


def _names(lines: Iterable[str], name: str) -> bool:
    """Whether the first code in these lines has the name, or the class of a middleware's hook."""
    code = next(filter(None, map(_code, lines)), "")
    return bool(re.search(rf"(?<!\w){re.escape(name.partition('.')[0])}(?!\w)", code))


def _mark(word: str, rest: str, place: Place) -> Mark:
    tier: Any = word if word in ("beta", "pending") else "deprecated"
    since, use = _SINCE.search(rest), _USE.search(rest)
    day = _date("-".join(part.zfill(2) for part in since.groups())) if since else None
    return Mark(tier, day, (use[2] or use[3] or "") if use else "", place)


def _date(text: str | None) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(text or "")
    return None


def _decorated(py: Interpreter, decorators: Iterable[Value], site: Site) -> Mark | None:
    for decorator in decorators:
        maker = decorator.maker if isinstance(decorator, Made) else decorator
        if not isinstance(maker, External):
            continue
        if maker.key in ("langchain_core.beta", "langchain.beta"):
            return Mark("beta", place=site.place)
        if maker.key in (f"{package}.deprecated" for package in _DEPRECATED):
            if not isinstance(decorator, Made):
                return Mark("deprecated", place=site.place)
            call = decorator.call
            pending = py.truth(call.get(None, "pending")) is ALWAYS
            since = _date(py.text(call.get(0, "since")))
            use = py.text(call.get(None, "alternative", "alternative_import")) or ""
            return Mark("pending" if pending else "deprecated", since, use, call.site.place)
    return None


def of_code(py: Interpreter, action: Value) -> Mark | None:
    """The mark on the function or class behind a node or a graph."""
    for _, option in py.options(action):
        option = py.force(option.function) if isinstance(option, Partial) else option
        cls = option.cls if isinstance(option, InstanceValue) else option
        marked = [(cls.decorators, cls.site)] if isinstance(cls, ClassValue) else []
        if found := hints.underlying(py, option):
            function = found[0]
            outer = getattr(getattr(option, "function", option), "decorators", [])
            marked.append(([*function.decorators, *outer], Site(function.node, function.closure)))
        for decorators, site in marked:
            if mark := commented(site) or _decorated(py, decorators, site):
                return mark
    return None


def of_key(py: Interpreter, name: str, site: Site, extras: list[Value]) -> Mark | None:
    """`extras` are the field's default and its `Annotated` metadata."""
    if mark := commented(site, name) or _decorated(py, extras, site):
        return mark
    for extra in extras:
        call = instances.field_call(py.ready(extra))
        given = (
            py.ready(call.kwargs["deprecated"]) if call and "deprecated" in call.kwargs else None
        )
        if given is not None and (py.truth(given) is ALWAYS or _decorated(py, [given], site)):
            return Mark("deprecated", place=site.place)
    return None
