"""The answers that a question's own code shows it to take, and whether other code takes them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from lgcompat_rules.model import body as ir
from lgcompat_rules.model.schema import Type
from lgcompat_rules.simulate.access import Setting
from lgcompat_rules.simulate.blank_runs import code_of
from lgcompat_rules.simulate.events import RAISES, Event, Slot
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.simulate.lens import Lens
from lgcompat_rules.simulate.lifting import NO_THREAD
from lgcompat_rules.simulate.run import Run
from lgcompat_rules.simulate.trace import Failure
from lgcompat_rules.simulate.validation import Classes, accepts
from lgcompat_rules.simulate.values import (
    ANSWER,
    PREVIOUS,
    STATE,
    ListValue,
    Path,
    Sym,
    is_scalar,
    origin,
    stored,
)

MAX_SAMPLES = 12
_ANY_TEXT = "1"  # it is a number too, for code that converts it
_OF_THE_WRONG_KIND = ("TypeError", "AttributeError", "KeyError", "ValidationError")


@dataclass(frozen=True)
class _Reply:
    """Gives one question a sample for its answer, and leaves all else unknown."""

    slot: Slot
    sample: object

    def answer(self, slot: Slot) -> Sym | None:
        return stored((ANSWER, str(slot)), lambda _: self.sample) if slot == self.slot else None

    def result(self, slot: Slot, name: str) -> None:
        return None

    def was_asked(self, slot: Slot) -> bool:
        return False

    def covers(self, used: int) -> bool:
        return used <= self.slot[-1]


def failure_on(
    sample: object, body: ir.Body, ask: Event, graph: GraphIndex, exact: bool
) -> Failure | None:
    """Unless the sample is `exact`, only its kind counts, and not what it says."""
    root: Path = (ANSWER, str(ask.slot))
    schema = ask.step.answer if isinstance(ask.step, ir.Ask) else None
    if schema and accepts(schema, sample, graph.classes) is False:
        return Failure(root, place=getattr(ask.step, "place", None))
    watched = frozenset({root})

    def failures(classes: Classes) -> list[Failure]:
        run = Run(Lens(NO_THREAD), Setting(classes, watched), saved=_Reply(ask.slot, sample))
        return run.of(body, stored((STATE,)), stored((PREVIOUS,))).failures

    found = code_of(body).once((root, repr(sample)), graph.classes, failures)
    own = (failure for failure in found if failure.blames(root, watched))
    by_kind = (
        f
        for f in own
        if exact or (f.error in _OF_THE_WRONG_KIND and f.path[-1] not in ("lookup", RAISES))
    )
    return next(by_kind, None)


def sample_answers(
    run: Run, body: ir.Body, ask: Event, graph: GraphIndex
) -> tuple[list[object], bool]:
    """Answers that the code takes, and whether it names them. If not, they are only of its kind."""
    root: Path = (ANSWER, str(ask.slot))
    schema = ask.step.answer if isinstance(ask.step, ir.Ask) else None
    fields = dict.fromkeys(
        path[2] for path in sorted(run.touched, key=str) if path[:2] == root and _is_key(path)
    )
    values = {name: next(_named(run, (*root, name)), _ANY_TEXT) for name in fields}
    candidates = [
        (list(_named(run, root)), True),
        ([_example(schema, graph)] if schema else [values] * bool(values), False),
        ([_ANY_TEXT], False),
        ([1], False),
    ]
    for samples, named in candidates:
        taken = [s for s in samples[:MAX_SAMPLES] if not failure_on(s, body, ask, graph, named)]
        if taken:
            return taken, named
    return [], False


def _is_key(path: Path) -> bool:
    return (
        len(path) > 2
        and isinstance(path[2], str)
        and path[2].isidentifier()
        and path[2] not in ("slice", "concat")
    )


def _named(run: Run, part: Path) -> Iterator[object]:
    """The constants that a part of an answer is compared with, or True if it is only tested."""
    compared = False
    for use in run.trace.operations.values():
        if use.name in ("==", "!=", "in", "is") and part in use.sources:
            for operand in use.operands:
                items = operand.items if isinstance(operand, ListValue) else (operand,)
                named = [item for item in items if is_scalar(item) and item is not None]
                compared |= bool(named)
                yield from named
    tested = (test for test in run.tests if isinstance(test, Sym) and test.path == part)
    if not compared and any(origin(test) for test in tested) and len(part) > 2:
        yield True


def _example(declared: Type, graph: GraphIndex, depth: int = 4) -> object:
    known = graph.classes.get(declared.ref)
    if known and known.kind == "enum":
        return next((value for _, value in known.members), None)
    if known and depth:
        return {f.name: _example(f.type, graph, depth - 1) for f in known.fields if f.required}
    if declared.name == "union":
        return _example(declared.args[0], graph, depth)
    plain: dict[str, object] = {"bool": True, "int": 1, "float": 1.0, "list": [], "dict": {}}
    return declared.values[0] if declared.values else plain.get(declared.name, _ANY_TEXT)
