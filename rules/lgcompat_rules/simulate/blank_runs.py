"""A body's run with every value unknown, made once for all the graphs and versions that hold it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from weakref import WeakValueDictionary

from lgcompat_rules.model.body import Body
from lgcompat_rules.model.schema import Class
from lgcompat_rules.simulate.access import Setting
from lgcompat_rules.simulate.run import Run
from lgcompat_rules.simulate.values import ARGUMENTS, PREVIOUS, STATE, Value, stored, unknown


class _Consulted(Mapping[str, Class]):
    """Notes the classes that a run looks up. A change to any other leaves its result alone."""

    def __init__(self, classes: Mapping[str, Class]) -> None:
        self._classes = classes
        self._seen: dict[str, Class | None] = {}

    def __getitem__(self, ref: str) -> Class:
        self._seen[ref] = self._classes.get(ref)
        return self._classes[ref]

    def __iter__(self) -> Iterator[str]:
        return iter(self._classes)

    def __len__(self) -> int:
        return len(self._classes)

    def agree_with(self, classes: Mapping[str, Class]) -> bool:
        return all(classes.get(ref) == seen for ref, seen in self._seen.items())


class _SharedRun(Run):
    def __init__(self, body: Body, classes: Mapping[str, Class]) -> None:
        self.body = body  # held, so that its id is not used again
        self.consulted = _Consulted(classes)
        super().__init__(setting=Setting(self.consulted, watched=None))


_runs: WeakValueDictionary[tuple[int, str], _SharedRun] = WeakValueDictionary()


def shared_run(body: Body | None, classes: Mapping[str, Class], tool: str = "") -> Run:
    """Of a node's body, or of a tool's. Nothing may add to it."""
    if body is None:
        return blank_run(None)
    run = _runs.get((id(body), tool))
    if run is None or not run.consulted.agree_with(classes):
        run = _SharedRun(body, classes)
        if tool:
            tool_run(run, body, stored((ARGUMENTS, tool)), stored((STATE,)))
        else:
            run.of(body, stored((STATE,)), stored((PREVIOUS,)))
        _runs[id(body), tool] = run
    return run


def blank_run(body: Body | None, classes: Mapping[str, Class] | None = None) -> Run:
    run = Run(setting=Setting(classes or {}, watched=None))
    if body is None:
        run.returns.append((unknown("library"), ()))
        return run
    return run.of(body, stored((STATE,)), stored((PREVIOUS,)))


def tool_run(run: Run, body: Body, arguments: Value, state: Value) -> Run:
    run.injected = state
    return run.of(body, arguments)
