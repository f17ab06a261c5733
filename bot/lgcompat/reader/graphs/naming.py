"""What a node is called."""

from __future__ import annotations

from typing import NamedTuple

from lgcompat.reader.graphs.compiled import Compiled
from lgcompat.reader.python import attributes, classes, strings
from lgcompat.reader.python.guards import Guard
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.scopes import Site
from lgcompat.reader.python.values import (
    MISSING,
    NONE,
    Bound,
    Call,
    ClassValue,
    Const,
    EnumMember,
    External,
    Function,
    InstanceValue,
    Made,
    Native,
    Partial,
    Unknown,
    Value,
)

_DEFAULT_NAMES = {"ToolNode": "tools", "ValidationNode": "validation"}
_LAMBDAS = ("RunnableLambda", "RunnableCallable")


class NodeName(NamedTuple):
    text: str
    label: str  # as an f-string spells it, which is how it gets into a channel's name


Names = list[tuple[Guard, NodeName | Unknown]]


def written(py: Interpreter, value: Value, site: Site) -> Names:
    """Each name that an expression may be. None, which LangGraph would refuse, is left out."""
    found: Names = []
    for when, option in py.options(value):
        text = py.text(option)
        if text is not None:
            label = (
                py.text(strings.spelt(py, option, site)) if isinstance(option, EnumMember) else text
            )
            found.append(
                (when, Unknown((option,), site) if label is None else NodeName(text, label))
            )
        elif option is not MISSING and option != NONE:
            found.append(
                (when, option if isinstance(option, Unknown) else Unknown((option,), site))
            )
    return found


def action_of(call: Call) -> Value:
    """What `add_node` was given to run."""
    if len(call.args) > 1 or "action" in call.kwargs:
        return call.get(1, "action")
    return call.get(0, "node")


def of_added(py: Interpreter, call: Call) -> Names:
    first = call.get(0, "node", "key")

    def name(option: Value) -> Value:
        if len(call.args) > 1 or "action" in call.kwargs or isinstance(option, Const | EnumMember):
            return _implicit(py, option, call.site) if isinstance(option, Function) else option
        return _implicit(py, option, call.site)

    return written(py, py.each(first, name), call.site)


def in_sequence(py: Interpreter, action: Value, site: Site) -> Value:
    """`add_sequence` ignores a runnable's own name and falls back on its class."""

    def name(option: Value) -> Value:
        if isinstance(option, Compiled):
            return Const("CompiledStateGraph")
        if isinstance(option, Made) and _maker(option) in (*_DEFAULT_NAMES, *_LAMBDAS):
            return Const(_maker(option))
        return _implicit(py, option, site)

    return py.each(action, name)


def _maker(made: Made) -> str:
    return made.maker.name.rpartition(".")[2]


def _implicit(py: Interpreter, action: Value, site: Site) -> Value:
    """The name that LangGraph gives a node that was added without one."""
    match action:
        case Compiled():
            return py.each(action.name, lambda name: Const("LangGraph") if name == NONE else name)
        case Bound():
            return _implicit(py, action.function, site)
        case Function():
            return action.attributes.get("__name__", Const(action.name))
        case ClassValue() | External():
            return py.attribute(action, "__name__", site)
        case Partial():
            return action.attributes.get("__name__", Const("partial"))
        case InstanceValue():
            return _of_instance(py, action, site)
        case Made() if _maker(action) in _DEFAULT_NAMES:
            return action.call.kwargs.get("name", Const(_DEFAULT_NAMES[_maker(action)]))
        case Made() if _maker(action) in _LAMBDAS and "name" in action.call.kwargs:
            return action.call.kwargs["name"]
        case Made() if _maker(action) in _LAMBDAS:
            inner = py.each(action.call.get(0, "func"), lambda f: _implicit(py, f, site))
            return Const(_maker(action)) if inner == Const("<lambda>") else inner
        case Native():
            name = py.force(py.attribute(action, "name", site))
            return py.attribute(action, "__name__", site) if isinstance(name, Unknown) else name
    return action


def _of_instance(py: Interpreter, action: InstanceValue, site: Site) -> Value:
    bases = [base.name.rpartition(".")[2] for base in classes.library_bases(py, action.cls)]
    if not any(
        base.startswith("Runnable") or base in (*_DEFAULT_NAMES, "BaseTool") for base in bases
    ):
        own = attributes.probe(py, action, "__name__", site)
        return Const(action.cls.name) if own is MISSING else own
    name = action.attributes.get("name") or classes.find(py, action.cls, "name")
    if name is not MISSING and name != NONE:
        return name
    if isinstance(action.inner, Made) and _maker(action.inner) in _DEFAULT_NAMES:
        return _implicit(py, action.inner, site)
    return Const(action.cls.name)


def of_function(py: Interpreter, action: Value, site: Site) -> str:
    """The name of the function or class behind a node, for people."""
    for _, option in py.options(action):
        if isinstance(option, Partial) and option.function is not option:
            return of_function(py, option.function, site)
        if isinstance(option, InstanceValue):
            return option.cls.name
        if isinstance(option, Made) and _maker(option) not in _LAMBDAS:
            return _maker(option)
        if not isinstance(option, Compiled | Const) and (
            name := py.text(_implicit(py, option, site))
        ):
            return name
    return ""
