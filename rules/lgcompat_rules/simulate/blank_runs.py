"""A body's run with every value unknown, made once for all the graphs and versions that hold it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import cached_property
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from lgcompat_rules.model.body import INJECTED, Body, Constant, Op, Opaque, RunGraph
from lgcompat_rules.model.schema import Class
from lgcompat_rules.model.shape import Shape
from lgcompat_rules.simulate.access import Setting
from lgcompat_rules.simulate.run import Run
from lgcompat_rules.simulate.validation import Classes
from lgcompat_rules.simulate.values import ARGUMENTS, PREVIOUS, STATE, Value, stored, unknown
from lgcompat_rules.simulate.walk import parts, steps

T = TypeVar("T")


class _Consulted(Mapping[str, Class]):
    """Notes the classes that a run looks up. A change to any other leaves its result alone."""

    def __init__(self, classes: Classes) -> None:
        self._classes = classes
        self._seen: dict[str, Class | None] = {}

    def __getitem__(self, ref: str) -> Class:
        self._seen[ref] = self._classes.get(ref)
        return self._classes[ref]

    def __iter__(self) -> Iterator[str]:
        return iter(self._classes)

    def __len__(self) -> int:
        return len(self._classes)

    def agree_with(self, classes: Classes) -> bool:
        return all(classes.get(ref) == seen for ref, seen in self._seen.items())


class Code:
    """A body, and what has been worked out about it. Get it from `code_of`."""

    def __init__(self, body: Body) -> None:
        self.body = body
        self._results: dict[Hashable, list[tuple[_Consulted, Any]]] = defaultdict(list)

    @cached_property
    def subgraphs(self) -> list[Shape]:
        return [step.graph for step in steps(self.body) if type(step) is RunGraph]

    @cached_property
    def names(self) -> set[str]:
        """Of the operators, library values and classes that it mentions, and some other texts."""
        found: set[str] = set()
        for part in parts(self.body):
            if type(part) is Op:
                found.add(part.name)
            elif type(part) is Opaque:
                found.add(part.what)
            elif type(part) is Constant and type(part.value) is str and ":" in part.value:
                found.add(part.value)
        return found

    @property
    def keeps_off_state(self) -> bool:
        """Whether, as a tool, it has no way to read or write a graph's state."""
        return not self.subgraphs and self.names.isdisjoint({"command", INJECTED.what})

    def once(self, key: Hashable, classes: Classes, work: Callable[[Classes], T]) -> T:
        """`work` may depend only on the body, on `key` and on the classes that it is handed."""
        result: T
        for consulted, result in self._results[key]:
            if consulted.agree_with(classes):
                return result
        result = work(consulted := _Consulted(classes))
        self._results[key].append((consulted, result))
        return result

    def run(self, classes: Classes, tool: str = "") -> Run:
        """As a node's body, or as a tool's. Nothing may add to it."""
        return self.once(tool, classes, lambda classes: blank_run(self.body, classes, tool))


# By the id of the body. An entry lasts as long as the summary of some node holds it.
_known: WeakValueDictionary[int, Code] = WeakValueDictionary()


def code_of(body: Body) -> Code:
    return _known.setdefault(id(body), Code(body))


def blank_run(
    body: Body | None,
    classes: Classes | None = None,
    tool: str = "",
    assumed: Mapping[int, bool] | None = None,
) -> Run:
    run = Run(setting=Setting({} if classes is None else classes, watched=None), assumed=assumed)
    if body is None:
        run.returns.append((unknown("library"), ()))
        return run
    if tool:
        return tool_run(run, body, stored((ARGUMENTS, tool)), stored((STATE,)))
    return run.of(body, stored((STATE,)), stored((PREVIOUS,)))


def tool_run(run: Run, body: Body, arguments: Value, state: Value) -> Run:
    run.injected = state
    return run.of(body, arguments)
