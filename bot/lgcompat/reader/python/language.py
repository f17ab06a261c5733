"""The interpreter with each part of the language in place."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import libcst as cst

from lgcompat.reader.python import (
    attributes,
    builtin,
    calls,
    containers,
    data_files,
    digests,
    expressions,
    imports,
    methods,
    names,
    operators,
    plugins,
    reflection,
    statements,
    stdlib,
    subscripts,
    unknowns,
)
from lgcompat.reader.python.finder import Finder
from lgcompat.reader.python.guards import ALWAYS, Guard
from lgcompat.reader.python.interpreter import Effort, Interpreter, Library
from lgcompat.reader.python.scopes import Scope, Site
from lgcompat.reader.python.source import Sources
from lgcompat.reader.python.values import (
    Call,
    Element,
    Unknown,
    Value,
)


class Python(Interpreter):
    def __init__(self, sources: Sources, finder: Finder, library: Library, effort: Effort) -> None:
        models = builtin.MODELS | reflection.MODELS | stdlib.MODELS | plugins.MODELS
        models |= data_files.MODELS
        with_standard = replace(
            library,
            models={**models, **library.models},
            constants={**stdlib.CONSTANTS, **library.constants},
            methods=methods.MUTATORS | library.methods,
        )
        super().__init__(sources, finder, with_standard, effort)

    def arguments(self, args: Sequence[cst.Arg], site: Site) -> Call:
        return expressions.arguments(self, args, site)

    def assign(self, target: cst.BaseExpression, value: Value, scope: Scope) -> None:
        statements.assign(self, target, value, scope)

    def compare(self, kind: type, left: Value, right: Value, site: Site) -> Guard:
        return operators.compare(self, kind, left, right, site)

    def escape(self, value: Value, into: Unknown) -> None:
        unknowns.escape(self, [value], into)

    def evaluate(self, node: cst.BaseExpression, scope: Scope) -> Value:
        return expressions.evaluate(self, node, scope)

    def execute(self, node: cst.CSTNode, scope: Scope) -> None:
        statements.execute(self, node, scope)

    def lookup(self, name: str, scope: Scope) -> Value:
        return names.lookup(self, name, scope)

    def attribute(self, value: Value, name: str, site: Site) -> Value:
        return attributes.get(self, value, name, site)

    def subscript(self, value: Value, key: Value, site: Site) -> Value:
        return subscripts.subscript(self, value, key, site)

    def call(self, function: Value, call: Call) -> Value:
        return calls.call(self, function, call)

    def items(self, value: Value, site: Site) -> list[Element]:
        return containers.items(self, value, site)

    def entries(self, value: Value, site: Site) -> list[tuple[Value, Element]]:
        return containers.entries(self, value, site)

    def snapshot(self, call: Call) -> Call:
        kwargs = {name: containers.copied(self, value) for name, value in call.kwargs.items()}
        return Call([containers.copied(self, v) for v in call.args], kwargs, call.site, call.rest)

    def truth(self, value: Value) -> Guard:
        return operators.truth(self, value)

    def export(self, module: Value, name: str, site: Site | None = None) -> Value:
        return imports.export(self, module, name, site)

    def digest(self, *parts: object) -> str:
        return digests.whole(self, parts)

    def built_digest(self, *parts: object) -> str:
        return digests.built(self, parts)[0]

    def only_if(self, when: Guard) -> str:
        return "" if when is ALWAYS else digests.of_guard(self, when)
