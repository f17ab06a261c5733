"""A hash of a value and everything that it depends on: code, constants and data files.

Two revisions that give the same digest would compute the same thing from the same environment.
"""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from lgcompat.reader.python import environment
from lgcompat.reader.python.dependencies import parts_of, settled
from lgcompat.reader.python.guards import ALWAYS, Guard
from lgcompat.reader.python.interpreter import Interpreter, Split
from lgcompat.reader.python.named_files import named_blobs
from lgcompat.reader.python.scopes import Site
from lgcompat.reader.python.syntax import mentions
from lgcompat.reader.python.values import (
    ClassValue,
    Const,
    External,
    Function,
    Lazy,
    Module,
    Native,
    Unknown,
    Value,
)

_MAX_CASES = 32
_NO_LABELS: list[str] = []
_NO_PARTS: Iterator[object] = iter(())
_LEAVES = (Const, External, str, int, type(None))


@dataclass(eq=False, slots=True)
class Hashed:
    """One part on its way to a digest, which it keeps: most parts are met many times."""

    part: object  # held, so that its id is not used again
    inner: Iterator[object]
    low: int  # the earliest open part that it leads back to
    labels: list[str]
    digest: str = ""
    deferred: frozenset[Value] = frozenset()  # those within it whose later code is left out
    attributes: int = 0  # those that its code names, as bits: see `_bit`


def built(py: Interpreter, parts: Sequence[object]) -> tuple[str, frozenset[Value]]:
    """The digest without the code that runs only later, and the values that have such code."""
    found = hashed(py, parts)
    if not found.deferred:
        return found.digest, found.deferred
    if (key := (built, found.deferred, found.attributes)) not in py.facts:
        py.facts[key] = _named_methods(py, found.deferred, found.attributes)
    named, deferred = py.facts[key]
    return _hash([found.digest, *named]) if named else found.digest, deferred


def _named_methods(
    py: Interpreter, deferred: frozenset[Value], attributes: int
) -> tuple[list[str], frozenset[Value]]:
    digests: dict[tuple[Value, str], str] = {}
    while waiting := [
        (value, name)
        for value in _in_order(py, deferred)
        for name in _split(py, value).if_named
        if attributes & _bit(py, name) and (value, name) not in digests
    ]:
        for value, name in waiting:
            method = hashed(py, _split(py, value).if_named[name])
            digests[value, name] = method.digest
            deferred, attributes = deferred | method.deferred, attributes | method.attributes
    return sorted(digests.values()), deferred


def _bit(py: Interpreter, name: str) -> int:
    """Sets of names are joined for every part, which an integer makes cheap."""
    return 1 << py.attribute_numbers.setdefault(name, len(py.attribute_numbers))


def _split(py: Interpreter, value: Value) -> Split:
    split: Split = py.facts[_split, value]
    return split


def _in_order(py: Interpreter, values: Iterable[Value]) -> list[Value]:
    """One that does not rest on addresses, since hashing runs modules."""
    return sorted(values, key=lambda each: py.hashed[id(each)].digest)


def whole(py: Interpreter, parts: Sequence[object]) -> str:
    found = hashed(py, parts)
    if not found.deferred:
        return found.digest
    return _hash([found.digest, of_later_code(py, found.deferred)])


def of_later_code(py: Interpreter, values: frozenset[Value]) -> str:
    """Of the code that `Library.split` leaves out of these, and of all that it leads to."""
    if (key := (of_later_code, values)) not in py.facts:
        digests: dict[Value, str] = {}
        waiting = set(values)
        while waiting:
            for value in _in_order(py, waiting):
                later = hashed(py, _split(py, value).later)
                digests[value] = later.digest
                waiting |= later.deferred
            waiting -= digests.keys()
        py.facts[key] = _hash(sorted(digests.values()))
    return str(py.facts[key])


def hashed(py: Interpreter, parts: Sequence[object]) -> Hashed:
    """Tarjan's walk: code that calls itself is hashed as a whole, wherever it is entered."""
    root = Hashed(parts, iter(parts), 0, [])
    unfinished: dict[object, Hashed] = {None: root}
    path = [(root, 0)]
    with py.under(ALWAYS), py.fresh_allowance():
        while path:
            current, position = path[-1]
            for written in current.inner:
                part = settled(py, written) if py.effort.comparable else _shallow(written)
                if isinstance(part, _LEAVES):
                    current.labels.append(_label(part))
                    if isinstance(part, Const) and isinstance(text := part.value, str):
                        current.labels += named_blobs(py.files, text)
                        if text.isidentifier():
                            current.attributes |= _bit(py, text)
                            if values := list(environment.values_of(py, [text])):
                                current.inner = itertools.chain(values, current.inner)
                                break
                elif known := py.hashed.get(key := part if isinstance(part, Site) else id(part)):
                    current.labels.append(known.digest)
                    _pass_on(known, current)
                elif key in unfinished:
                    current.labels.append("cycle")
                    current.low = min(current.low, unfinished[key].low)
                else:
                    unfinished[key] = _opened(py, part, len(unfinished))
                    path.append((unfinished[key], len(unfinished) - 1))
                    break
            else:
                path.pop()
                if current.deferred and isinstance(current.part, Guard):
                    # A test hands on its outcome, and not the tools that it has looked at.
                    current.deferred = frozenset(
                        v for v in current.deferred if _split(py, v).if_named
                    )
                if current.low == position:
                    _finish(py, [unfinished.popitem() for _ in range(len(unfinished) - position)])
                if path:
                    path[-1][0].labels.append(current.digest or "cycle")
                    path[-1][0].low = min(path[-1][0].low, current.low)
                    _pass_on(current, path[-1][0])
    return root


def _opened(py: Interpreter, part: object, position: int) -> Hashed:
    kind = type(part).__name__
    if isinstance(part, ClassValue | Native) and (split := py.split(py, part)):
        py.facts[_split, part] = split
        return Hashed(part, iter(split.now), position, [kind], deferred=frozenset({part}))
    opened = Hashed(part, iter(list(parts_of(py, part))), position, [kind])
    if isinstance(part, Site):
        used = mentions(part.node)
        for name in (*used.attributes, *(used.strings if "getattr" in used.names else ())):
            opened.attributes |= _bit(py, name)
    return opened


def _pass_on(inner: Hashed, outer: Hashed) -> None:
    outer.attributes |= inner.attributes
    if inner.deferred and inner.deferred is not outer.deferred:
        outer.deferred = outer.deferred | inner.deferred if outer.deferred else inner.deferred


def _finish(py: Interpreter, group: list[tuple[object, Hashed]]) -> None:
    """Gives digests to parts that all lead to one another."""
    labels = [_hash(member.labels) for _, member in group]
    if group[1:]:
        joint = _hash(sorted(labels))
        labels = [_hash([own, joint]) for own in labels]
    first = group[-1][1]  # the first to open was passed all the rest
    for (key, member), label in zip(group, labels, strict=True):
        member.digest, member.labels, member.inner = label, _NO_LABELS, _NO_PARTS
        member.deferred, member.attributes = first.deferred, first.attributes
        py.hashed[key] = member


def _hash(labels: list[str]) -> str:
    return hashlib.sha256("\0".join(labels).encode(errors="backslashreplace")).hexdigest()[:16]


def _shallow(part: object) -> object:
    """Enough to tell it from other values of this reading, without reading a file."""
    if isinstance(part, Site):
        return id(part.node)
    return id(part) if isinstance(part, Lazy | Function | ClassValue | Module | Unknown) else part


def _label(part: Const | External | str | int | None) -> str:
    if isinstance(part, External):
        return part.key
    value = part.value if isinstance(part, Const) else part
    return hex(value) if type(value) is int else repr(value)


def of_guard(py: Interpreter, guard: Guard) -> str:
    """The same for the same conditions, in whichever order they were tested."""
    if guard not in py.conditions:
        subjects = {subject: built(py, [subject])[0] for subject in guard.subjects()}
        cases = list(itertools.islice(guard.cases(), _MAX_CASES + 1))
        if len(cases) > _MAX_CASES:
            spelt = sorted(subjects.values())
        else:
            spelt = sorted(str(sorted((subjects[s], a) for s, a in case)) for case in cases)
        py.conditions[guard] = _hash(spelt)
    return py.conditions[guard]
