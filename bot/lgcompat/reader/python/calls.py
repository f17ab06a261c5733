"""Defining and calling functions, and what happens to arguments when a call is not followed."""

from __future__ import annotations

import re
from collections.abc import Callable

import libcst as cst

from lgcompat.reader.python import classes, containers, instances, paths, unknowns
from lgcompat.reader.python.guards import NEVER, ask
from lgcompat.reader.python.interpreter import TOO_DEEP, Interpreter
from lgcompat.reader.python.scopes import Scope, Site
from lgcompat.reader.python.syntax import is_generator, names_in
from lgcompat.reader.python.values import (
    MISSING,
    NONE,
    Alias,
    Bound,
    Call,
    ClassValue,
    Const,
    Either,
    Element,
    External,
    Function,
    InstanceValue,
    Lazy,
    Made,
    Native,
    Partial,
    Seq,
    Table,
    Unknown,
    Value,
    either,
    or_default,
)

# Methods of objects that are not modelled: those that only look, and those that add.
_LOGGING = frozenset({"debug", "info", "warning", "error", "exception", "critical", "log"})
_ADDING = frozenset({"append", "add", "insert", "extend", "update", "setdefault"})
_MERGING = re.compile("merge|update|overlay|patch")


def parameters(node: cst.FunctionDef | cst.Lambda) -> list[cst.Param]:
    """Those that can be given by position."""
    return [*node.params.posonly_params, *node.params.params]


def define(py: Interpreter, node: cst.FunctionDef | cst.Lambda, scope: Scope) -> Function:
    name = node.name.value if isinstance(node, cst.FunctionDef) else "<lambda>"
    function = Function(node, scope, name, owner=scope.cls)
    for parameter in (*parameters(node), *node.params.kwonly_params):
        if parameter.default:
            function.defaults[parameter.name.value] = py.evaluate(parameter.default, scope)
    return function


def decorate(py: Interpreter, decorator: Value, target: Value, site: Site) -> Value:
    def apply(option: Value) -> Value:
        unmodelled = isinstance(option, External) and option.key not in py.models
        if not unmodelled and not isinstance(option, Unknown):
            return py.call(option, Call([target], {}, site))
        if isinstance(decorated := py.force(target), Function | ClassValue):
            decorated.decorators.append(option)
        return decorated

    return _when_ready(py, [decorator, target], site, lambda: py.each(decorator, apply))


def call(py: Interpreter, function: Value, arguments: Call) -> Value:
    def make() -> Value:
        return py.each_object(function, lambda option: _call(py, option, arguments))

    if not isinstance(function := py.ready(function), Lazy) or _carries_builder(py, arguments):
        return make()
    return _when_ready(py, [function, *arguments.values()], arguments.site, make)


def _when_ready(
    py: Interpreter, inputs: list[Value], site: Site, make: Callable[[], Value]
) -> Value:
    """Puts a call off, and queues it on all that it might change."""
    result = py.later(inputs, site, make)
    if isinstance(result, Lazy) and result.compute is make:
        py.put_off.append(result)
        for value in inputs:
            _queue(py.ready(value), result)
    return result


def _queue(value: Value | None, change: Lazy) -> None:
    if isinstance(value, Either):
        _queue(value.then, change)
        _queue(value.otherwise, change)
    for _ in range(3):  # `registry.nodes.add` may change `registry`
        if not isinstance(value, Lazy):
            break
        value.pending.append(change)
        value = value.origin


def _call(py: Interpreter, function: Value, call: Call) -> Value:
    match function:
        case Function():
            return _invoke(py, function, call)
        case Bound():
            args = [function.receiver, *call.args]
            return _invoke(py, function.function, Call(args, call.kwargs, call.site, call.rest))
        case Partial(call=given):
            args, kwargs = [*given.args, *call.args], given.kwargs | call.kwargs
            return py.call(
                function.function, Call(args, kwargs, call.site, call.rest or given.rest)
            )
        case ClassValue():
            return instances.create(py, function, call)
        case Alias():
            return py.call(function.origin, call)
        case Native():
            return function.call(py, call)
        case External():
            if model := py.models.get(function.key):
                return model(py, call)
            return unmodelled(py, function, call)
        case InstanceValue() if (
            method := classes.special(py, function, "__call__")
        ) is not MISSING:
            return py.call(method, call)
    return _call_unknown(py, function, call)


def unmodelled(py: Interpreter, function: External, call: Call) -> Made:
    made = Made((function, call), call.site, maker=function, call=call)
    if function.name.rpartition(".")[2] not in _LOGGING:
        unknowns.escape(py, call.values(), made)
    _may_merge(py, function.name.rpartition(".")[2], call, made)
    return made


def _may_merge(py: Interpreter, name: str, call: Call, result: Unknown) -> None:
    """A library's `merge(defaults, more)` may change its first argument in place."""
    merges = call.args[1:] and _MERGING.search(name)
    if merges and isinstance(table := py.force(call.args[0]), Table):
        table.rest.append(Unknown(tuple(call.args[1:]), result.site))
        containers.overlay(py, table, table.rest[-1])


def _call_unknown(py: Interpreter, function: Value, call: Call) -> Value:
    receiver, method = None, ""
    match function:
        case Unknown(parts=(owner, str() as name)):
            receiver, method = owner, name
    if method == "run_until_complete" and call.args:
        return call.args[0]
    if isinstance(receiver, Unknown) and (known := paths.method(py, receiver, method, call)):
        return known
    if isinstance(receiver, Unknown) and method in _ADDING and call.args:
        receiver.added.append(Element(Unknown((method, call), call.site), py.path, many=True))
        if method in ("append", "add", "insert"):
            receiver.added.append(Element(call.args[-1], py.path))
    if call.args and not call.kwargs and all(isinstance(arg, Const) for arg in call.args):
        return unknowns.derive(function, ("call", *call.args), call.site)
    result = Unknown((function, call), call.site)
    if method not in _LOGGING:
        unknowns.escape(py, call.values(), result, deep=True)
    _may_merge(py, method, call, result)
    return result


def discard(py: Interpreter, result: Value) -> None:
    """A method whose result is not used, such as `parser.read(path)`, changes its object."""
    match result:
        case Unknown(parts=(Unknown(parts=(Unknown() as receiver, str(method))), arguments)):
            if method not in _LOGGING:
                receiver.effects += ((method, arguments, py.path),)


def _invoke(py: Interpreter, function: Function, call: Call) -> Value:
    related = not py.stack or py.is_related(function.node) or _carries_builder(py, call)
    with py.visiting(function, related) as limit:
        entered = [path for running, path in py.stack if running is function]
        # One that calls itself twice would otherwise go down to the limit in every branch.
        if entered and (limit == TOO_DEEP or function in py.bottomless):
            py.bottomless.add(function)
            limit = TOO_DEEP
        # Recursion that a runtime condition ends would never end here.
        if limit or any(path is not py.path for path in entered):
            return _unfollowed(py, function, call, limit)
        return _run(py, function, call)


def _carries_builder(py: Interpreter, call: Call) -> bool:
    return any(
        isinstance(v, Native) and v.fragile
        for v in unknowns.reachable(py, call.values(), deep=True)
    )


def _run(py: Interpreter, function: Function, call: Call) -> Value:
    key = (*call.args, *call.kwargs.items()) if function.cache is not None else None
    if function.cache and key in function.cache:
        return function.cache[key]
    py.steps += 1
    scope = function.closure.child("function", py.path)
    scope.function = function
    py.called.add(function.node)
    scope.names = _bind(py, function, call)
    py.stack.append((function, py.path))
    try:
        with py.under(py.path):
            if isinstance(function.node, cst.Lambda):
                return py.evaluate(function.node.body, scope)
            py.execute(function.node.body, scope)
            if py.path is not NEVER:
                scope.returns.append(Element(NONE))
    finally:
        py.stack.pop()
    result: Value
    if scope.yields or ("yield" in scope.source.text and is_generator(function.node)):
        result = containers.sequence(py, "generator", scope.yields, call.site)
    elif scope.returns:
        result = py.merge(scope.returns)
    else:
        result = Unknown(("raises", function, call), call.site)
    if function.cache is not None and py.path is function.closure.born:
        function.cache[key] = result
    return result


def _bind(py: Interpreter, function: Function, call: Call) -> dict[str, Value]:
    declared, positional = function.node.params, parameters(function.node)
    kwargs = dict(call.kwargs)
    bound = {p.name.value: value for p, value in zip(positional, call.args, strict=False)}
    for parameter in (*positional[len(bound) :], *declared.kwonly_params):
        name = parameter.name.value
        fallback = function.defaults.get(name, MISSING)
        if call.rest or fallback is MISSING:
            other = Unknown((call.rest, name), call.rest.site if call.rest else call.site)
            fallback = other if fallback is MISSING else either(ask(other), other, fallback)
        bound[name] = or_default(kwargs.pop(name, MISSING), fallback)
    if isinstance(declared.star_arg, cst.Param):
        extra = [Element(value) for value in call.args[len(positional) :]]
        extra += [Element(call.rest, many=True)] if call.rest else []
        bound[declared.star_arg.name.value] = Seq("tuple", extra, born=py.path)
    if declared.star_kwarg:
        table = Table({name: (Const(name), value) for name, value in kwargs.items()}, born=py.path)
        table.rest += [call.rest] if call.rest else []
        bound[declared.star_kwarg.name.value] = table
    return bound


def _unfollowed(py: Interpreter, function: Function, call: Call, limit: str) -> Value:
    result = Unknown((function, call), call.site, limit)
    seen = [py.lookup(name, function.closure) for name in sorted(names_in(function.node))]
    unknowns.escape(py, [*call.values(), *seen], result, deep=True)
    for value in unknowns.reachable(py, [*call.values(), *seen], deep=True):
        if isinstance(value, Seq | Table):
            containers.lose_track(value, result)
    # What it calls in turn is not followed either, and may reach a global builder.
    if limit:
        unknowns.escape(py, list(function.closure.module.names.values()), result)
    return result
