"""What a run does with stored data: what it computes, decides, falls back on and hands out."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field

from lgcompat_rules.model.place import Place
from lgcompat_rules.model.schema import Scalar
from lgcompat_rules.simulate.values import (
    MORE,
    STATE,
    Compound,
    ListValue,
    OneOf,
    Path,
    RecordValue,
    Sym,
    Text,
    Value,
    root_of,
)

MAX_LEAVES = 2_000
# They take any value and put it into words, or pass it on, without making anything of it.
_INTO_TEXT = frozenset({"format", "str", "repr", "json.dumps", ".join", "log"})
_PASS_ON = frozenset(
    {"either", "entry", "merge", "concat", "dump", "variable", "store", "fields", MORE}
)
_READ_BY_PEOPLE = frozenset({"ask", "print", "reply"})
_READ_BY_MODELS = frozenset({"invoke", "stream", "batch", "stream_events"})
WHOLE_STATE = "<state>"


@dataclass(frozen=True, slots=True)
class Failure:
    """Code would raise on a thread's data."""

    path: Path  # of what it was reading
    sure: bool = field(default=True, compare=False)  # false: the key is absent on some runs only
    hidden: bool = field(default=False, compare=False)  # the store does not show whether
    place: Place | None = field(default=None, compare=False)
    tool: str = ""  # it happens only if the model calls this tool
    sources: frozenset[Path] = field(default=frozenset(), compare=False)  # all that went into it
    error: str = field(default="", compare=False)  # the name of the exception's class

    @property
    def lines(self) -> tuple[Place, ...]:
        return (self.place,) if self.place else ()

    def blames(self, root: Path, watched: Container[Path]) -> bool:
        """What it was reading, or where that is no suspect, whatever else went into it."""
        own = root_of(self.path)
        return own == root or (own not in watched and root in map(root_of, self.sources))


@dataclass(slots=True)
class Leaf:
    """One of the values that an operation or a call is really given."""

    value: Value
    field: Scalar = None  # the keyword or key that it goes under
    in_text: bool = False
    words: tuple[str, str] = ("", "")  # on either side of it there
    position: int = 0  # among the arguments


@dataclass(slots=True, eq=False)
class Use:
    """An operation on stored data, or a call that hands values to the world."""

    name: str
    operands: tuple[Value, ...]
    place: Place | None
    sources: frozenset[Path]
    computed: bool = False  # its result or its failure is known for this thread

    @property
    def is_prompt(self) -> bool:
        return self.name in _READ_BY_MODELS

    def leaves(self) -> list[Leaf]:
        found: list[Leaf] = []
        as_text = self.is_prompt or self.name in _READ_BY_PEOPLE
        seen: set[int] = set()
        for position, operand in enumerate(self.operands):
            start = len(found)
            _gather(Leaf(operand, None, as_text), found, seen, self.is_prompt)
            if position and not (isinstance(operand, RecordValue) and operand.fields):
                for leaf in found[start:]:
                    leaf.position = position
        return found


@dataclass(frozen=True, slots=True, eq=False)
class Decision:
    """A test that the thread's data settles."""

    test: Sym
    outcome: bool
    place: Place | None


@dataclass
class Trace:
    operations: dict[int, Use] = field(default_factory=dict)  # by the origin of the result
    outputs: dict[tuple[int, int], Use] = field(default_factory=dict)  # by step and origin
    decisions: dict[int, Decision] = field(default_factory=dict)
    # Parts that were looked for in vain, or failed under a handler.
    fallbacks: dict[Path, Place | None] = field(default_factory=dict)

    def uses(self) -> Iterator[Use]:
        """Where values go beyond what can be computed."""
        yield from self.outputs.values()
        yield from (use for use in self.operations.values() if not use.computed)


def joined(traces: Iterable[Trace]) -> Trace:
    """As if one run after the other had written to the same."""
    whole = Trace()
    for trace in traces:
        # The order is that of the first mention, and so is the entry.
        whole.operations = whole.operations | trace.operations | whole.operations
        whole.decisions = whole.decisions | trace.decisions | whole.decisions
        whole.outputs |= trace.outputs
        whole.fallbacks |= trace.fallbacks
    return whole


def carries(result: Sym) -> bool:
    if result.operation == ".join" and isinstance(whole := result.operands[-1], Sym):
        return whole.path is None and whole.kind == "list"  # it would take a stored string apart
    return result.operation in _PASS_ON or _is_wording(result.operation)


def _is_wording(operation: str) -> bool:
    return operation in _INTO_TEXT or operation.endswith("Message")


def _gather(leaf: Leaf, found: list[Leaf], seen: set[int], prompt: bool) -> None:
    value = leaf.value
    if not isinstance(value, Compound) or len(found) > MAX_LEAVES or len(seen) > MAX_LEAVES:
        found.append(leaf)
        return
    if id(value) in seen:
        return
    if isinstance(value, Text):
        parts = list(_text_parts(value))
        inner = [Leaf(part, None, True, _around(parts, at)) for at, part in enumerate(parts)]
    elif isinstance(value, RecordValue) and value.path == (STATE,) and (prompt or not leaf.in_text):
        # What takes the whole state is a template or a chain, which knows its keys by name.
        inner = [Leaf(part, WHOLE_STATE) for part in value.fields.values()]
    elif isinstance(value, RecordValue):
        entries = (*value.fields.items(), (leaf.field, value.rest))
        inner = [Leaf(part, name, leaf.in_text) for name, part in entries]
    elif isinstance(value, (ListValue, OneOf)):
        items = value.items if isinstance(value, ListValue) else value.options
        inner = [Leaf(item, leaf.field, leaf.in_text, leaf.words) for item in items]
    elif isinstance(value, Sym) and value.path is None and carries(value):
        as_text = leaf.in_text or _is_wording(value.operation)
        inner = [Leaf(part, leaf.field, as_text, leaf.words) for part in value.operands]
    else:
        found.append(leaf)
        return
    seen.add(id(value))
    for part in inner:
        if part.value is not None:
            _gather(part, found, seen, prompt)


def _text_parts(text: Text) -> Iterator[Value]:
    for part in text.operands:
        yield from _text_parts(part) if isinstance(part, Text) else (part,)


def _around(parts: list[Value], at: int) -> tuple[str, str]:
    left, right = parts[at - 1] if at else None, parts[at + 1] if at + 1 < len(parts) else None
    before = left.rsplit(None, 1) if isinstance(left, str) else []
    after = right.split(None, 1) if isinstance(right, str) else []
    return "".join(before[-1:]).casefold(), "".join(after[:1]).strip(".,;:?!").casefold()
