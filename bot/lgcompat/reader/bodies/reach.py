"""Questions about code that is not inlined: can it pause, and does it change a value later?"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from lgcompat.reader.bodies.refs import FOREIGN
from lgcompat.reader.bodies.wrapped import WrappedTask, WrappedTool
from lgcompat.reader.files import Files, question
from lgcompat.reader.graphs.compiled import Compiled, Definition
from lgcompat.reader.limits import MAX_SEARCHED
from lgcompat.reader.memory import remembered
from lgcompat.reader.python import registries
from lgcompat.reader.python import values as v
from lgcompat.reader.python.classes import lineage, namespace
from lgcompat.reader.python.interpreter import BRANCH_LIMIT, Interpreter, per_value
from lgcompat.reader.python.outline import outline
from lgcompat.reader.python.scopes import Site
from lgcompat.reader.python.syntax import fingerprint, mentions, names_in
from lgcompat.reader.python.values import Value
from lgcompat.sources.relevance import is_test, is_vendored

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
# What code can lead to.
PAUSE, GRAPH, DYNAMIC, STATE = 1, 2, 4, 8
_NEAR = 3
_LEADS_TO = {
    **dict.fromkeys(GRAPH_MAKERS, GRAPH),
    **dict.fromkeys(("langgraph.interrupt", "langgraph.NodeInterrupt", "langgraph.task"), PAUSE),
    **dict.fromkeys(("builtins.eval", "builtins.exec", "importlib.import_module"), DYNAMIC),
}
_LEADING = {key.rpartition(".")[2] for key in _LEADS_TO}
_PAUSING_CODE = re.compile(
    rb"(?:from\s+(?:lang|deepagents)\S+\s+import\s*(?:\([^)]*|.*)|\b(?:types|func|errors|middleware)\.)"
    rb"(?:\*|\b(?:interrupt|task|NodeInterrupt|HumanInTheLoopMiddleware)\b)"
    rb"|\binterrupt_on\b|(?:\.compile|create_\w+)\([^)]*\binterrupt_"
)
_PAUSING_WORDS = (b"nterrupt", b"langgraph.func", b"func.task", b"HumanInThe")  # quick to find
# A model only describes the tools and schemas that these are given.
DESCRIBING = frozenset({"bind_tools", "with_structured_output", "bind", "bind_functions"})


class Reach:
    def __init__(self, py: Interpreter, site: Site) -> None:
        self.py = py
        self.site = site
        self._leads: dict[Value, int] = {}
        self._refers_to: dict[Value, list[Value]] = {}
        self._changing: set[Value] = set()

    def may_pause(self, code: Value) -> bool:
        """False only if nothing that it can run is an interrupt, a task or a graph."""
        return bool(self._leads_to(code) & GRAPH) or self.may_ask(code)

    def may_ask(self, code: Value) -> bool:
        """Whether a thread can stop inside it with answers or results saved.

        A graph, or code that a run picks, can do that only if some file of the project does.
        """
        leads = self._leads_to(code)
        return bool(leads & PAUSE or (leads & (GRAPH | DYNAMIC) and _ever_pauses(self.py.files)))

    def is_worth_following(self, code: Value) -> bool:
        """Past the budget for ordinary code: it may ask, or it is a few calls from a graph."""
        if self.may_ask(code):
            return True
        near = {code} if self._leads_to(code) & GRAPH else set()
        for _ in range(_NEAR):
            near |= {o for each in near for o in self._refers_to[each] if self._leads[o] & GRAPH}
        return any(_own_lead(value) & GRAPH for value in near)

    def may_read_state(self, code: Value) -> bool:
        """False only if no function that it refers to names an attribute `state`."""
        return bool(self._leads_to(code) & STATE)

    def graphs_digest(self, code: Sequence[Value]) -> str:
        """Of the graphs that it can run, and of the functions on the way to them."""
        key = (GRAPH, *code)
        if key not in self.py.facts:
            parts: set[str] = set()
            way = [self.py.force(value) for value in code if self._leads_to(value) & GRAPH]
            seen = set(way)
            for value in way:
                onward = [each for each in self._refers_to[value] if self._leads[each] & GRAPH]
                if _own_lead(value) & GRAPH or any(map(_is_maker, onward)):
                    parts.add(self.py.built_digest(value))
                elif isinstance(value, v.Function):
                    parts.add(fingerprint(value.node))
                if not isinstance(value, WrappedTool):  # which only a model's call runs
                    way += (each for each in dict.fromkeys(onward) if each not in seen)
                    seen.update(onward)
            self.py.facts[key] = self.py.digest(*sorted(parts))
        return str(self.py.facts[key])

    def _leads_to(self, code: Value) -> int:
        code = self.py.force(code)
        callers: dict[Value, list[Value]] = {}
        waiting = [code]
        while waiting:
            if (value := waiting.pop()) not in self._leads:
                self._leads[value] = _own_lead(value)
                referred = map(self.py.force, self._referred(value))
                self._refers_to[value] = list(filter(_may_lead, referred))
                waiting += self._refers_to[value]
                for each in self._refers_to[value]:
                    callers.setdefault(each, []).append(value)
        changed = [value for value in callers if self._leads[value]]
        while changed:
            leads = self._leads[value := changed.pop()]
            for caller in callers.get(value, ()):
                if leads & ~self._leads[caller]:
                    self._leads[caller] |= leads
                    changed.append(caller)
        return self._leads[code]

    def _referred(self, value: Value) -> Iterator[Value]:
        match value:
            case v.Function():
                yield from self._named_in(value)
                yield from value.defaults.values()
            case v.ClassValue():
                yield from value.bases
                yield from namespace(self.py, value).names.values()
            case v.InstanceValue():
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
        leading = [name for name in attributes if name in _LEADING]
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
                yield value
                yield from (v.External(f"{value.name}.{name}") for name in leading)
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
        if container.home or not _held_by(container):
            self._changing.add(container)  # filling it clears the mark
            self.py.catch_up(container)
            registries.fill(self.py, container)
        is_closed = container in self.py.closed and _held_by(container)
        return container in self._changing and not is_closed


def _held_by(container: v.Seq | v.Table) -> bool:
    return bool(container.items if isinstance(container, v.Seq) else container.entries)


_CONSTRUCTORS = ("__init__", "__post_init__", "model_post_init")


def _own_lead(value: Value) -> int:
    match value:
        case v.External():
            return _LEADS_TO.get(value.key, 0)
        case v.Unknown():
            # Code that was only left aside is still among the value's parts.
            return 0 if value.limit in ("", BRANCH_LIMIT) else DYNAMIC
        case Compiled() | Definition():
            return GRAPH
        case v.Function():
            used = mentions(value.node)
            by_text = "getattr" in used.names and "state" in used.strings
            return STATE if by_text or "state" in used.attributes else 0
    return PAUSE if isinstance(value, WrappedTask) else 0


def _may_lead(value: Value) -> bool:
    return value.key in _LEADS_TO if type(value) is v.External else type(value) is not v.Const


def _is_maker(value: Value) -> bool:
    return isinstance(value, v.External) and value.key in GRAPH_MAKERS


@question
def _ever_pauses(files: Files) -> bool:
    """Whether any file has an interrupt, a task, a breakpoint or an approval, going by its text."""
    paths = [path for path in files.python if not is_test(path) and not is_vendored(path)]
    if len(paths) > MAX_SEARCHED:
        return True
    return bool(files.containing(paths, _has_pause))


@remembered
def _has_pause(text: bytes) -> bool:
    has_word = any(word in text for word in _PAUSING_WORDS)
    return has_word and bool(_PAUSING_CODE.search(text))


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
                elif isinstance(part, v.Element):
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


@per_value
def origin_of(py: Interpreter, value: Value) -> str:
    """The library that an unknown value came from, as in `requests.Session().headers`."""
    made = (part for part in ingredients(py, value) if isinstance(part, v.External))
    return next((part.name for part in made), FOREIGN)


@per_value
def hidden_code(py: Interpreter, value: Value) -> bool:
    """Whether using an unknown value may run the project's code, as a chain's `invoke` can."""
    return any(
        isinstance(part, v.Function | v.Bound | v.Module | v.Native)
        or (isinstance(part, v.Unknown) and bool(part.limit))
        for part in ingredients(py, value)
    )
