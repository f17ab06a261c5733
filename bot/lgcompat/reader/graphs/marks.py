"""Lifecycle marks: a `# lgcompat:` comment, or a decorator that says the same."""

from __future__ import annotations

import re
import shlex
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
    MISSING,
    ClassValue,
    External,
    Instance,
    Made,
    Partial,
    Value,
)
from lgcompat_rules.place import Place
from lgcompat_rules.shape import Mark

_HINT = re.compile("lgcompat", re.IGNORECASE)
_COMMENT = re.compile(r"#\s*lgcompat\s*:\s*(deprecated|beta|pending)\b([^#]*)", re.IGNORECASE)
_OPTION = re.compile(r"""\b(since|use)\s*=\s*("[^"]*"|'[^']*'|[^\s,;"'\\]+)""", re.IGNORECASE)
_DEPRECATED = ("warnings", "typing", "langchain_core", "langchain", "deprecated", "deprecation")


def commented(site: Site) -> Mark | None:
    """A comment on the code's own lines, or among the comments just above it."""
    source = site.scope.source
    if not source.has(_HINT):
        return None
    first, last = source.span(site.node)
    if isinstance(site.node, cst.FunctionDef | cst.ClassDef) and site.node.decorators:
        first = source.span(site.node.decorators[0])[0]
    while first > 1 and source.lines[first - 2].lstrip().startswith("#"):
        first -= 1
    for line in range(first, last + 1):
        if match := _COMMENT.search(source.lines[line - 1]):
            tier: Any = match[1].lower()
            options = {
                k.lower(): shlex.split(v)[0] for k, v in _OPTION.findall(match[2].replace("\\", ""))
            }
            since, use = _date(options.get("since")), options.get("use", "")
            return Mark(tier, since, use, Place(source.path, line))
    return None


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
        cls = option.cls if isinstance(option, Instance) else option
        marked = [(cls.decorators, cls.site)] if isinstance(cls, ClassValue) else []
        if found := hints.underlying(py, option):
            function = found[0]
            outer = getattr(getattr(option, "function", option), "decorators", [])
            marked.append(([*function.decorators, *outer], Site(function.node, function.closure)))
        for decorators, site in marked:
            if mark := commented(site) or _decorated(py, decorators, site):
                return mark
    return None


def of_key(py: Interpreter, site: Site, extras: list[Value]) -> Mark | None:
    """`extras` are the field's default and its `Annotated` metadata."""
    if mark := commented(site) or _decorated(py, extras, site):
        return mark
    for extra in extras:
        call = instances.field_call(py.ready(extra))
        if call and py.truth(call.kwargs.get("deprecated", MISSING)) is ALWAYS:
            return Mark("deprecated", place=site.place)
    return None
