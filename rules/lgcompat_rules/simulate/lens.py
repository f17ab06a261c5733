"""Looking at a thread's data, and reusing what was worked out from the same answers."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from lgcompat_rules.model.thread import HIDDEN, Frame
from lgcompat_rules.simulate.data import UNPROVEN
from lgcompat_rules.simulate.lifting import NO_THREAD
from lgcompat_rules.simulate.operations import is_gap
from lgcompat_rules.simulate.values import Sym, ThreadData

MAX_REMEMBERED = 5_000

T = TypeVar("T")
View = Callable[[object], Hashable]


class Lens:
    """The only way from a `Sym` to data. It keeps a log of what was seen."""

    def __init__(self, frame: Frame | None = None, facts: ThreadData | None = None) -> None:
        self.frame = frame
        self._facts = facts or ThreadData(frame or NO_THREAD)
        self.log: dict[tuple[int, View], tuple[Sym, Hashable]] = {}

    def look(self, value: Sym, view: View) -> Hashable:
        """What `view` makes of the data, or else the Gap, HIDDEN or Raised in its place."""
        if value.read is None or (self.frame is None and value.depth):
            return UNPROVEN
        question = (value.origin, view)
        if question not in self.log:
            self.log[question] = (value, _see(self._facts, value, view))
        return self.log[question][1]

    def saw_hidden(self) -> bool:
        return any(answer is HIDDEN for _, answer in self.log.values())


def _see(facts: ThreadData, value: Sym, view: View) -> Hashable:
    data = facts.of(value)
    return data if is_gap(data) else view(data)


@dataclass(slots=True)
class _Question(Generic[T]):
    value: Sym
    view: View
    next: dict[Hashable, _Question[T] | tuple[T]] = field(default_factory=dict)


class Memo(Generic[T]):
    """A decision tree: a million threads mostly stand in a few dozen different situations."""

    def __init__(self) -> None:
        self._roots: dict[Hashable, _Question[T] | tuple[T]] = {}
        self._size = 0

    def recall(self, key: Hashable, frame: Frame, work: Callable[[Lens], T]) -> T:
        """`work` may depend on the frame only through `key` and the lens."""
        node, facts = self._roots.get(key), ThreadData(frame)
        while isinstance(node, _Question):
            node = node.next.get(_see(facts, node.value, node.view))
        if node is not None:
            return node[0]
        lens = Lens(frame, facts)
        result = work(lens)
        if self._size < MAX_REMEMBERED:
            self._remember(key, lens, result)
        return result

    def _remember(self, key: Hashable, lens: Lens, result: T) -> None:
        branches = self._roots
        for (_, view), (value, answer) in lens.log.items():
            node = branches.setdefault(key, _Question(value, view))
            assert isinstance(node, _Question)
            branches, key = node.next, answer
        branches[key] = (result,)
        self._size += 1
