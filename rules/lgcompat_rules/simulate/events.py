"""What a run does that LangGraph or the world can notice, and what a replay is handed back."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, Protocol

from lgcompat_rules.model import body as ir
from lgcompat_rules.simulate.values import Path, Sym, Value

NONDETERMINISTIC: Path = ("outside",)  # the source of a clock's, a die's or a network's answer
HANDED_BACK: Path = ("subgraph",)  # the state that a subgraph returns to its caller

Kind = Literal["ask", "task", "graph", "outside", "unfollowed", "raise"]
# The positions of the enclosing `@task` calls, then the step's own among those of its kind.
Slot = tuple[int, ...]
Guards = tuple[tuple[Value, bool], ...]
RAISES = "raise"  # ends the path of a failure that the code itself raises


@dataclass(slots=True, eq=False)
class Event:
    kind: Kind
    step: ir.Step
    slot: Slot
    value: Value  # the question, the arguments or the input
    guards: Guards  # the undecided tests that lead to it
    chain: tuple[str, ...]  # the helpers that it is called through
    label: str | None = None  # kept here by the function of that name

    @property
    def may_hide_pause(self) -> bool:
        return isinstance(self.step, ir.Unfollowed) and self.step.may_pause

    @property
    def may_pause(self) -> bool:
        return self.kind in ("ask", "task", "graph") or self.may_hide_pause


class Saved(Protocol):
    """What LangGraph would hand back to a run that it replays."""

    def answer(self, slot: Slot) -> Value | None: ...
    def result(self, slot: Slot, name: str) -> Sym | None: ...
    def was_asked(self, slot: Slot) -> bool: ...
    def covers(self, used: int) -> bool:
        """Whether more is saved than a run has used after this many pauses and calls."""
        ...
