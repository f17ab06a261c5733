"""The interpreter's values for functions that a library wraps: tasks and tools."""

from __future__ import annotations

import libcst as cst

from lgcompat.reader.bodies.effects import CONFIGURING
from lgcompat.reader.python import values as v
from lgcompat.reader.python.classes import find, lineage
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.scopes import Site
from lgcompat.reader.python.values import MISSING, Value


class Wrapped(v.Native):
    def __init__(self, function: Value, name: Value = MISSING) -> None:
        self.function = function
        self.name = name

    def known_name(self, py: Interpreter) -> str | None:
        if py.force(self.name) in (MISSING, v.NONE):
            return function_name(py, self.function)
        return py.text(self.name)

    def label(self, py: Interpreter) -> str:
        if name := self.known_name(py):
            return name
        return py.digest(self.name, self.function) if py.effort.comparable else "?"

    def attribute(self, py: Interpreter, name: str, site: Site) -> Value:
        if name in ("name", "__name__") and (known := self.known_name(py)):
            return v.Const(known)
        if name in ("func", "coroutine", "__wrapped__"):
            return self.function
        return super().attribute(py, name, site)

    def assign(self, py: Interpreter, name: str, value: Value, site: Site) -> None:
        if name == "name":
            self.name = value


class WrappedTask(Wrapped):
    pass


class WrappedTool(Wrapped):
    return_direct: Value = MISSING
    schema: Value = MISSING  # its `args_schema`
    description: Value = MISSING
    handoff: Value = MISSING  # the agent that a library's handoff tool passes control to

    def assign(self, py: Interpreter, name: str, value: Value, site: Site) -> None:
        if name in ("args_schema", "return_direct", "description"):
            setattr(self, name.removeprefix("args_"), value)
        else:
            super().assign(py, name, value, site)


def is_code(value: Value) -> bool:
    return isinstance(value, v.Function | v.Bound | v.Partial)


def as_tool(py: Interpreter, value: Value, site: Site) -> WrappedTool:
    """Libraries take a plain function for a tool too."""
    if isinstance(value, v.InstanceValue) and (method := tool_method(py, value)):
        return WrappedTool(py.attribute(value, method, site), py.attribute(value, "name", site))
    if isinstance(value, v.Made) and "name" in value.call.kwargs:  # one of a library's own
        return WrappedTool(MISSING, value.call.kwargs["name"])
    return value if isinstance(value, WrappedTool) else WrappedTool(value)


def tool_method(py: Interpreter, instance: v.InstanceValue) -> str | None:
    """What a subclass of `BaseTool` runs."""
    return next((n for n in ("_run", "_arun") if find(py, instance.cls, n) is not MISSING), None)


def decorated(py: Interpreter, value: Value) -> Value | None:
    """The function in `traceable(function)`: a library's decorator leaves it as it is."""
    match value:
        case v.Unknown(parts=(v.External() | v.Made(), v.Call(args=[argument]))):
            function = py.force(argument)
            return function if is_code(function) else None
    return None


def configured(py: Interpreter, value: Value) -> Value | None:
    """The runnable in `runnable.with_retry()` and its like."""
    match value:
        case v.Unknown(parts=(v.Unknown(parts=(Value() as inner, str(method))), _)):
            return py.force(inner) if method in CONFIGURING - {"with_fallbacks"} else None
    return None


def stages(py: Interpreter, value: Value) -> list[Value]:
    """The parts of `first | second | third`."""
    match value:
        case v.Unknown(parts=(Value() as left, "BitOr", Value() as right)):
            return [*stages(py, py.force(left)), *stages(py, py.force(right))]
    return [value]


def function_name(py: Interpreter, function: Value) -> str | None:
    match py.force(function):
        case v.Function(name=name) | v.ClassValue(name=name):
            return name
        case v.Partial(attributes={"__name__": name}):
            return py.text(name)
        case v.Bound(function=inner) | v.Partial(function=inner):
            return function_name(py, inner)
        case v.InstanceValue(cls=cls):
            return cls.name
        case Wrapped() as wrapped:
            return wrapped.known_name(py)
    return None


def signature(py: Interpreter, function: Value) -> list[cst.Param]:
    """The parameters that a caller can still pass, as `inspect.signature` finds them."""
    match py.force(function):
        case v.Function(wrapped=Value() as inner) | Wrapped(function=inner):
            return signature(py, inner)
        case v.Function(node=node):
            declared = node.params
            return [*declared.posonly_params, *declared.params, *declared.kwonly_params]
        case v.Bound(function=inner):
            return signature(py, inner)[1:]
        case v.Partial(function=inner, call=call):
            left = signature(py, inner)[len(call.args) :]
            return [parameter for parameter in left if parameter.name.value not in call.kwargs]
        case v.InstanceValue(cls=cls):
            return signature(py, find(py, cls, "__call__"))[1:]
        case v.Unknown() as unknown if original := decorated(py, unknown):
            return signature(py, original)
    return []


def is_tool_node(value: Value | None) -> bool:
    return isinstance(value, v.Made) and value.maker.key == "langgraph.ToolNode"


def as_tool_node(py: Interpreter, value: Value) -> v.Made | None:
    """The `ToolNode(...)` behind a value, also through a subclass or `.with_fallbacks(...)`."""
    value = py.force(value)
    if isinstance(value, v.InstanceValue) and value.inner and len(lineage(py, value.cls)) > 1:
        return as_tool_node(py, value.inner)
    if isinstance(value, v.Made):
        return value if is_tool_node(value) else None
    if isinstance(value, v.Unknown) and value.parts and isinstance(value.parts[0], v.Unknown):
        return as_tool_node(py, value.parts[0])
    return None


def tool_node_tools(py: Interpreter, node: v.Made) -> Value:
    return py.force(node.call.get(0, "tools"))
