"""What one run did, put together from the events that the sandbox sent.

Everything here but `failure` and `place` can hold state values, so none of it has a `repr`.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lgcompat.rehearse.inside.plain import leaves
from lgcompat.rehearse.worker import Crash, Reply
from lgcompat_rules.model.place import Place

GIVEN, COMPARED, GUESSED = "given", "compared", "guessed"  # see `inside.answers`


class GivenAnswer(NamedTuple):
    node: str
    position: int
    question: str
    value: Any
    source: str


class WatchedLine(NamedTuple):
    place: Place
    replaced: frozenset[str]  # the keys that had lost their stored value by then


class Supplied(NamedTuple):
    """A line used a value that a person or a model gave."""

    place: Place
    holders: frozenset[str]  # the stored keys that hold it


@dataclass(repr=False)
class RunTrace:
    ending: str  # "finished", "paused", "unknown", or how a `Reply` ends without a result
    failure: Crash | None = None
    place: Place | None = None  # where it reached outside
    # On loading.
    loaded: dict[str, Any] = field(default_factory=dict)  # values, by subgraph
    pending: int = 0
    shown: dict[str, list[Any]] = field(default_factory=dict)  # open questions, by interrupt id
    channels: frozenset[str] = frozenset()
    # What the driver did, and could have done instead.
    answers: list[GivenAnswer] = field(default_factory=list)
    candidates: list[list[Any]] = field(default_factory=list)  # for each answer
    alternatives: list[tuple[int, Any, str]] = field(default_factory=list)
    keys: dict[str, list[str]] = field(default_factory=dict)  # read from each question's answer
    turns: int = 0  # inputs to choose from
    words: list[str] = field(default_factory=list)  # that the code looked for in made-up text
    made_up: list[str] = field(default_factory=list)  # by the stand-in model
    tools: list[str | None] = field(default_factory=list)  # that it chose
    variants: int = 1
    inferred: set[str] = field(default_factory=set)  # past replies, from what their nodes wrote
    # What the code did. Each is keyed by the task that did it.
    received: dict[tuple[str, int], tuple[str, bool]] = field(default_factory=dict)
    calls: list[tuple[str, str, str, bool]] = field(default_factory=list)
    unsaved: set[str] = field(default_factory=set)  # slots, or kinds of call, with no saved result
    effects: list[tuple[str, str]] = field(default_factory=list)
    uses: list[tuple[str, str]] = field(default_factory=list)
    writes: list[tuple[str, str, Any]] = field(default_factory=list)
    ran: list[tuple[str, WatchedLine]] = field(default_factory=list)
    done: dict[str, str] = field(default_factory=dict)  # the node of each task that came to rest
    failed: set[str] = field(default_factory=set)
    sites: dict[str, tuple[object, object]] = field(default_factory=dict)  # of each effect
    final: Any = None
    supplied: set[Supplied] = field(default_factory=set)
    open: bool = False  # its path could depend on something that the sandbox does not have
    identified: bool = False  # it used the thread's id

    @property
    def whole(self) -> bool:
        return self.ending in ("finished", "paused")

    def _counts(self, task: str) -> bool:
        """A run that was cut short counts up to the last task that it completed."""
        return self.ending != "outside" or not task or task in self.done

    def acts(self) -> Counter[str]:
        return Counter(text for task, text in self.effects if self._counts(task))

    def used(self) -> set[str]:
        return {text for task, text in self.uses if self._counts(task)}

    def times_used(self, text: str) -> int:
        return sum(each == text for _, each in self.uses)

    def written(self) -> set[tuple[str, str]]:
        own = ((key, value) for task, key, value in self.writes if self._counts(task))
        return {leaf for key, value in own for leaf in leaves(value, key)}

    def lines(self) -> set[WatchedLine]:
        return {line for task, line in self.ran if self._counts(task)}

    def questions(self) -> set[str]:
        asked = {answer.question for answer in self.answers}
        return asked | {question for question, _ in self.received.values()}


def trace_of(reply: Reply) -> RunTrace:
    returned = reply.ending == "returned"
    trace = RunTrace(str(reply.result) if returned else reply.ending, reply.failure, reply.place)
    for event in reply.events:
        _note_driving(trace, event)
        _note_doing(trace, event)
    return trace


def _note_driving(trace: RunTrace, event: list[Any]) -> None:
    match event:
        case ["loaded", dict(values), int(pending), dict(shown), list(channels)]:
            trace.loaded, trace.pending, trace.shown = values, pending, shown
            trace.channels = frozenset(map(str, channels))
        case ["answered", str(node), int(at), str(question), value, str(source), list(others)]:
            trace.answers.append(GivenAnswer(node, at, question, value, source))
            trace.candidates.append([o for o in others if isinstance(o, list) and len(o) == 2])
        case ["alternative", int(turn), value, str(source)] if 0 <= turn < len(trace.answers):
            trace.alternatives.append((turn, value, source))
        case ["asking", str(question), list(keys), path, line]:
            trace.keys |= {question: keys} if keys else {}
            trace.sites[f"asks {question}"] = path, line
        case ["word", str(word)]:
            trace.words.append(word)
        case ["inferred", str(text)]:
            trace.inferred.add(text)
        case ["turns", int(count)]:
            trace.turns = count
        case ["model", str(text), list(tools), int(variants)]:
            trace.made_up.append(text)
            trace.tools += tools
            trace.variants, trace.open = max(trace.variants, variants), True


def _note_doing(trace: RunTrace, event: list[Any]) -> None:
    match event:
        case ["received", str(task), int(position), str(question), bool(stored)]:
            trace.received.setdefault((task, position), (question, stored))
        case ["call", str(task), str(slot), str(call), bool(replayed)]:
            trace.calls.append((task, slot, call, replayed))
        case ["unsaved", str(slot)]:
            trace.unsaved.add(slot)
        case ["effect", str(task), str(text), path, line]:
            trace.effects.append((task, text))
            trace.sites[text] = path, line
        case ["question", str(text)]:
            trace.effects.append(("", f"asks {text}"))
        case ["use", str(task), str(text), *_]:
            trace.uses.append((task, text))
        case ["write", str(task), str(key), value]:
            trace.writes.append((task, key, value))
        case ["line", str(path), int(line), str(task), list(replaced)]:
            trace.ran.append((task, WatchedLine(Place(path, line), frozenset(map(str, replaced)))))
        case ["done", str(task), str(node)]:
            trace.done[task] = node
        case ["failed", str(task), _]:
            trace.failed.add(task)
        case ["final", values, unset]:
            trace.final = values
            trace.open |= bool(unset)
        case ["supplied", str(path), int(line), list(holders)]:
            trace.supplied.add(Supplied(Place(path, line), frozenset(map(str, holders))))
        case ["open", *_]:
            trace.open = True
        case ["identified"]:
            trace.identified = True
