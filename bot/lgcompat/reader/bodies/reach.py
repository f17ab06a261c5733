"""Questions about code that is not inlined: can it pause, and does it change a value later?"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from lgcompat.reader.bodies.outline import outline
from lgcompat.reader.bodies.refs import FOREIGN
from lgcompat.reader.graphs.compiled import Compiled, Definition
from lgcompat.reader.python import values as v
from lgcompat.reader.python.classes import lineage, namespace
from lgcompat.reader.python.interpreter import BRANCH_LIMIT, Interpreter
from lgcompat.reader.python.scopes import Site
from lgcompat.reader.python.source import mentions, names_in
from lgcompat.reader.python.values import Value

GRAPH_MAKERS = frozenset(
    {
        "deepagents.create_deep_agent",
        "langchain.create_agent",
        "langgraph.MessageGraph",
        "langgraph.StateGraph",
        "langgraph.create_react_agent",
        "langgraph.entrypoint",
        "langgraph_supervisor.create_supervisor",
        "langgraph_swarm.create_swarm",
    }
)
_PAUSING = GRAPH_MAKERS | {
    "langgraph.interrupt",
    "langgraph.NodeInterrupt",
    "langgraph.task",
    "builtins.eval",
    "builtins.exec",
    "importlib.import_module",
}
# A model only describes the tools and schemas that these are given.
DESCRIBING = frozenset({"bind_tools", "with_structured_output", "bind", "bind_functions"})


class Reach:
    def __init__(self, py: Interpreter, site: Site) -> None:
        self.py = py
        self.site = site
        self._reached: dict[object, dict[Value, bool]] = {_pauses: {}, _names_state: {}}
        self._changing: set[Value] = set()

    def may_pause(self, code: Value) -> bool:
        """False only if nothing that it refers to is an interrupt, a task or a graph."""
        return self._reaches(code, _pauses)

    def may_read_state(self, code: Value) -> bool:
        """False only if no function that it refers to names an attribute `state`."""
        return self._reaches(code, _names_state)

    def _reaches(self, code: Value, wanted: Callable[[Value], bool]) -> bool:
        known = self._reached[wanted]
        seen: set[Value] = set()
        waiting = [code]
        while waiting and code not in known:
            value = self.py.force(waiting.pop())
            if value in seen or known.get(value) is False:
                continue
            seen.add(value)
            if known.get(value) or wanted(value):
                known[code] = True
            else:
                waiting += self._referred(value)
        if code not in known:
            known.update(dict.fromkeys((code, *seen), False))
        return known[code]

    def _referred(self, value: Value) -> Iterator[Value]:
        match value:
            case v.Function():
                yield from self._named_in(value)
                yield from value.defaults.values()
            case v.ClassValue():
                yield from value.bases
                yield from namespace(self.py, value).names.values()
            case v.Instance():
                yield from (value.cls, *value.attributes.values())
            case v.Bound():
                yield from (value.function, value.receiver)
            case v.Native():
                yield from (part for part in value.parts() if isinstance(part, Value))
            case v.Module() if value.scope:
                yield from value.scope.names.values()
            case _:
                yield from _parts(value)

    def _named_in(self, function: v.Function) -> Iterator[Value]:
        scope = function.closure.child("function", self.py.path)
        outlines = [outline(function.node.body)]
        for found in outlines:
            outlines += (outline(node.body) for node in found.nested)
            for statement in found.imports:
                self.py.execute(statement, scope)
        attributes = sorted({name for found in outlines for name in found.attributes})
        site = Site(function.node, scope)
        named = names_in(function.node.body)
        if "globals" in named:  # through which it can get at anything in its module
            named = names_in(scope.source.tree)
        waiting = [self.py.lookup(name, scope) for name in sorted(named)]
        modules: set[Value] = set()
        for lazy in waiting:
            value = self.py.force(lazy)
            if isinstance(value, v.Module):
                if value not in modules:
                    modules.add(value)
                    waiting += (self.py.attribute(value, name, site) for name in attributes)
            elif isinstance(value, v.External):
                yield from (value, *(v.External(f"{value.name}.{name}") for name in attributes))
            elif not isinstance(value, v.Unknown) or not modules.intersection(_parts(value)):
                yield value

    def is_reassigned(self, cls: v.ClassValue, attribute: str) -> bool:
        """Whether a method changes it after construction."""
        return any(
            attribute in outline(method.node.body).stored
            for base in lineage(self.py, cls)
            if isinstance(base, v.ClassValue)
            for name, method in namespace(self.py, base).names.items()
            if isinstance(method, v.Function) and name not in _CONSTRUCTORS
        )

    def changes_later(self, container: v.Seq | v.Table) -> bool:
        """An empty one is there to be filled, and the interpreter marks others with a `home`."""
        if isinstance(container, v.Seq) and container.kind == "tuple":
            return False
        held = container.items if isinstance(container, v.Seq) else container.entries
        if container.home or not held:
            self._changing.add(container)  # reading its items fills it and clears the mark
        return container in self._changing


_CONSTRUCTORS = ("__init__", "__post_init__", "model_post_init")


def _pauses(value: Value) -> bool:
    if isinstance(value, v.External):
        return value.key in _PAUSING
    if isinstance(value, v.Unknown):
        # Code that was only left aside is still among the value's parts.
        return value.limit not in ("", BRANCH_LIMIT)
    return isinstance(value, Compiled | Definition) or getattr(value, "pauses", False)


def _names_state(value: Value) -> bool:
    if not isinstance(value, v.Function):
        return False
    used = mentions(value.node)
    return "state" in used.attributes or ("getattr" in used.names and "state" in used.strings)


def _parts(value: object) -> Iterator[Value]:
    match value:
        case v.Made():
            yield from (value.maker, *value.call.values())
        case v.Unknown(parts=("environment", *_)):
            yield v.External("os.environ")
        case v.Unknown():
            for part in value.parts:
                if isinstance(part, v.Call):
                    yield from part.values()
                elif isinstance(part, v.Item):
                    yield part.value
                elif isinstance(part, Value):
                    yield part
            yield from (item.value for item in value.added)
        case v.Either():
            yield from (value.then, value.otherwise)
        case v.Seq():
            yield from (item.value for item in value.items)
        case v.Table():
            yield from (held for _, held in value.entries.values())
            yield from value.rest
        case v.Partial():
            yield from (value.function, *value.call.values())


def ingredients(py: Interpreter, value: Value) -> Iterator[Value]:
    """What an unknown value was made from, leftmost first."""
    seen: set[Value] = set()
    waiting = [value]
    while waiting:
        value = py.force(waiting.pop())
        if value not in seen:
            seen.add(value)
            yield value
            parts = list(_parts(value))
            waiting += reversed(parts[:1] if parts and _describes(parts[0]) else parts)


def _describes(callee: Value) -> bool:
    return isinstance(callee, v.Unknown) and any(
        isinstance(part, str) and part in DESCRIBING for part in callee.parts
    )


def origin_of(py: Interpreter, value: Value) -> str:
    """The library that an unknown value came from, as in `requests.Session().headers`."""
    made = (part for part in ingredients(py, value) if isinstance(part, v.External))
    return next((part.name for part in made), FOREIGN)


def hidden_code(py: Interpreter, value: Value) -> bool:
    """Whether using an unknown value may run the project's code, as a chain's `invoke` can."""
    return any(
        isinstance(part, v.Function | v.Bound | v.Module | v.Native)
        or (isinstance(part, v.Unknown) and bool(part.limit))
        for part in ingredients(py, value)
    )
